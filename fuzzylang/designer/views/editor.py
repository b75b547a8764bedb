"""The text editor, with highlighting, completion and diagnostics."""

import asyncio
from typing import Any, override

from nicegui.elements import (
    codemirror as codemirror,
)  # Registers the module that editor.js imports.
from nicegui.events import GenericEventArguments

from fuzzylang.designer.history import TYPING
from fuzzylang.designer.session import Session
from fuzzylang.designer.views.base import Component, View
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.language.completion import get_completions
from fuzzylang.language.editing.buffer import parse_document
from fuzzylang.language.keywords import DECLARATION_KINDS
from fuzzylang.model.names import KEYWORDS
from fuzzylang.operators import HEDGES

_WORD_CLASSES = (
    dict.fromkeys(HEDGES, "hedge")
    | dict.fromkeys((*KEYWORDS, "in", "like", "otherwise", "always", "when"), "keyword")
    | dict.fromkeys((*DECLARATION_KINDS, "require"), "declaration")
)


class _CodeEditor(Component, component="../static/editor.js"):
    """CodeMirror."""


class EditorView(View):
    """Keeps the browser's text equal to the session's, by exchanging ranges of lines.

    Each change that the server sends has a new `revision`. A change from the browser that was made
    before the latest one arrived is rejected, and the whole text is sent again.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session, "editor-view")
        self._browser_text: str | None = None
        self._revision = 0
        self._is_mounted = False
        with self.root:
            self._editor = _CodeEditor()
        self._editor.props["words"] = _WORD_CLASSES
        self._editor.on("ready", self._send_whole_text)
        self._editor.on("splice", self._receive_change)
        self._editor.on("complete", self._send_completions)

    @override
    def get_dependencies(self) -> object:
        return self.session.text, self.session.diagnostics

    @override
    async def draw_content(self) -> None:
        if not self._is_mounted:
            return
        if self._browser_text != self.session.text:
            self._send_change()
        self._editor.show_data(
            [
                {"line": span.line, "column": span.column, "length": span.length}
                | {"severity": item.severity, "text": f"{item.message}\n{item.hint}".strip()}
                for item in self.session.diagnostics
                if (span := item.span) and span.line and item.severity != "note"
            ]
        )

    def reveal_line(self, line: int) -> None:
        """Put the cursor on the one-based `line`."""
        self._editor.run_method("revealLine", line)

    def _send_whole_text(self) -> None:
        self._is_mounted, self._browser_text = True, None
        self.request_redraw()

    def _send_change(self) -> None:
        lines = self.session.text.split("\n")
        change: dict[str, Any] = {"start": 0, "stop": None, "lines": lines}
        if self._browser_text is not None:
            old_lines = self._browser_text.split("\n")
            # Both ranges keep at least one line, which spares the browser two special cases.
            limit = min(len(old_lines), len(lines)) - 1
            start = next((i for i in range(limit) if old_lines[i] != lines[i]), limit)
            tail = next(
                (i for i in range(limit - start) if old_lines[~i] != lines[~i]), limit - start
            )
            change = {"start": start, "stop": len(old_lines) - tail}
            change["lines"] = lines[start : len(lines) - tail]
        self._browser_text = self.session.text
        self._revision += 1
        self._editor.run_method("applyChange", change | {"revision": self._revision})

    def _receive_change(self, event: GenericEventArguments) -> None:
        change = event.args
        if change["revision"] != self._revision or self._browser_text != self.session.text:
            self._send_whole_text()
            return
        lines = self.session.text.split("\n")
        lines[change["start"] : change["stop"]] = change["lines"]
        self._browser_text = "\n".join(lines)
        self.session.set_text(self._browser_text, TYPING)

    async def _send_completions(self, event: GenericEventArguments) -> None:
        text, line, column = self.session.text, event.args["line"], event.args["column"]
        try:
            start, items = await asyncio.to_thread(
                lambda: get_completions(parse_document(text), line, column)
            )
        except FuzzyError, IndexError:  # The text is over a limit, or has changed since.
            start, items = column, []
        options = [{"label": item.label, "detail": item.detail} for item in items]
        self._editor.run_method("resolveCompletion", event.args["id"], start, options)
