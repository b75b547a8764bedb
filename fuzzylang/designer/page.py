"""The layout of the page."""

from functools import partial
from pathlib import Path
from typing import override

from nicegui import ui

from fuzzylang.designer.session import Session
from fuzzylang.designer.views.base import View, add_button, add_empty_state, run_action
from fuzzylang.designer.views.control import ControlView
from fuzzylang.designer.views.data import DataView
from fuzzylang.designer.views.editor import EditorView
from fuzzylang.designer.views.inference import InferenceView
from fuzzylang.designer.views.problems import ProblemsView
from fuzzylang.designer.views.rules import RulesView
from fuzzylang.designer.views.start import add_start_choices
from fuzzylang.designer.views.surface import SurfaceView
from fuzzylang.designer.views.toolbar import ToolbarView
from fuzzylang.designer.views.variables import VariablesView

ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" fill="none" stroke-width="4">'
    '<path d="M2 28 11 6l9 22" stroke="#0072b2"/>'
    '<path d="m12 28 9-22 9 22" stroke="#d55e00"/></svg>'
)
_STATIC_DIRECTORY = Path(__file__).with_name("static")


def build_page(session: Session) -> None:
    """Add the whole designer to the current page."""
    ui.colors(primary="#0072b2")
    for path in sorted(_STATIC_DIRECTORY.glob("*.css")):
        ui.add_css(path)
    ui.add_body_html(f"<script>{(_STATIC_DIRECTORY / 'shortcuts.js').read_text('utf-8')}</script>")
    toolbar = ToolbarView(session)
    ui.on("save", lambda: run_action(toolbar.save_file))
    ui.on("undo", session.undo_change)
    ui.on("redo", session.redo_change)
    _Workspace(session)


class _Workspace(View):
    """The editor beside the tabs, with the banners; or the start screen if nothing is open."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "workspace")
        with self.root:
            with ui.element().classes("start") as self._start:
                ui.label("Design a fuzzy system").classes("title")
                add_start_choices(session)
            with ui.element().classes("banner").props("role=alert") as self._conflict_banner:
                ui.icon("warning")
                ui.label("The file has changed on disk, and differs from this text.")
                add_button("Load the file", session.reload_file).classes("trailing")
                overwrite = partial(session.save_file, overwrite=True)
                self._overwrite_button = add_button("Overwrite the file", overwrite)
            with ui.splitter(value=36, limits=(0, 70)) as self._splitter:
                with self._splitter.before:
                    editor = EditorView(session)
                with self._splitter.after:
                    self._add_tabs(editor)
        for element in self._start, self._splitter, self._conflict_banner:
            element.visible = False

    def _add_tabs(self, editor: EditorView) -> None:
        session = self.session
        self._tabs = ui.tabs(on_change=lambda event: session.select_tab(str(event.value)))
        with ui.element().classes("banner").props("role=alert") as self._stale_banner:
            ui.icon("history")
            self._stale_message = ui.label()
            add_button("Undo last change", session.undo_change).classes("trailing")
        self._invalid_state = add_empty_state(
            "error_outline",
            "The text has errors",
            "The Problems tab lists them, with their remedies.",
        )
        self._views = {
            "variables": VariablesView(session),
            "rules": RulesView(session),
            "inference": InferenceView(session),
            "surface": SurfaceView(session),
            "data": DataView(session),
            "control": ControlView(session),
            "problems": ProblemsView(session, editor.reveal_line),
        }
        with self._tabs.props("dense no-caps inline-label align=left active-color=primary"):
            tabs = [ui.tab(name, name.title()) for name in self._views]
        with tabs[-1]:
            self._problem_count = ui.label().classes("count")

    @override
    def get_dependencies(self) -> object:
        session = self.session
        return (
            bool(session.file),
            bool(session.snapshot),
            session.tab,
            session.diagnostics,
            session.has_conflict,
        )

    @override
    async def draw_content(self) -> None:
        session = self.session
        self._start.visible, self._splitter.visible = not session.file, bool(session.file)
        self._conflict_banner.visible, self._tabs.value = session.has_conflict, session.tab
        self._overwrite_button.visible = bool(session.file and session.file.is_writable)
        needs_snapshot = session.tab != "problems"
        is_stale = bool(session.errors) and needs_snapshot
        self._stale_banner.visible = is_stale and bool(session.snapshot)
        self._invalid_state.visible = is_stale and not session.snapshot
        for name, view in self._views.items():
            view.root.visible = name == session.tab and (
                bool(session.snapshot) or not needs_snapshot
            )
            view.root.props["data-stale"] = str(is_stale).lower()
        if session.errors:
            error = session.errors[0]
            location = f"Line {error.span.line}: " if error.span and error.span.line else ""
            self._stale_message.text = (
                f"Stale: showing the last valid text. {location}{error.message}"
            )
        severities = [item.severity for item in session.diagnostics if item.severity != "note"]
        self._problem_count.text = str(len(severities) or "")
        self._problem_count.props["data-severity"] = min(severities, default="")
