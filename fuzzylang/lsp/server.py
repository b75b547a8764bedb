"""The protocol layer: position conversion, request handlers and debounced diagnostics."""

import asyncio
import functools
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import unquote

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from fuzzylang.analysis import Finding, check
from fuzzylang.diagnostics import Diagnostic, FuzzyError, RuleBaseError, SourceSpan
from fuzzylang.language import Document, Occurrence, build, format_text, occurrence_at
from fuzzylang.language.completion import get_completions
from fuzzylang.language.editing.renaming import find_references, find_rename_spans
from fuzzylang.language.hover import get_hover
from fuzzylang.language.statement_splitter import LINE_END
from fuzzylang.lsp.symbols import Symbol, get_symbols
from fuzzylang.model import RuleBase
from fuzzylang.version import VERSION
lazy from fuzzylang.analysis.requirement_checks import check_requirements
lazy from fuzzylang.analysis.verification import Progress, SearchOptions

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}
_UNNECESSARY_CODES = ("unused-term", "unused-variable", "dead-rule", "duplicate-rule")
_DEBOUNCE_SECONDS_PER_CHARACTER = 1e-6
_MAX_DEBOUNCE_SECONDS = 0.5
_MAX_PROOF_STEPS = 1_000_000
"""A few seconds for each requirement. The search is interpreted, since compiling cannot stop."""

# Full synchronization, because pygls applies an incremental edit to the wrong line after a form
# feed or U+2028.
language_server = LanguageServer("fuzzylang", VERSION, types.TextDocumentSyncKind.Full)
_uris_being_checked: set[str] = set()


class _Snapshot:
    """One version of an open file.

    A `Document` counts characters from 1. The protocol counts code units from 0.
    """

    def __init__(self, source: str) -> None:
        self.source, self.lines = source, LINE_END.split(source)
        codec = language_server.workspace.position_codec
        self._count_units: Callable[[str], int] = codec.client_num_units

    @functools.cached_property
    def document(self) -> Document:
        """The parsed text. If it exceeds a limit, an empty document with that diagnostic."""
        try:
            return Document(self.source)
        except RuleBaseError as error:
            empty = Document("")
            empty.lines, empty.diagnostics = self.lines, list(error.diagnostics)
            return empty

    @property
    def end_position(self) -> types.Position:
        """The position after the last character."""
        return types.Position(len(self.lines) - 1, self._count_units(self.lines[-1]))

    @property
    def line_end(self) -> str:
        """The file's first line terminator, or LF if it has none."""
        return match[0] if (match := LINE_END.search(self.source)) else "\n"

    def to_line_and_column(self, position: types.Position) -> tuple[int, int]:
        """Convert a protocol position.

        Parameters
        ----------
        position
            A position, which is clamped to the text.

        Returns
        -------
        tuple[int, int]
            The one-based line and column.
        """
        line_index = min(position.line, len(self.lines) - 1)
        line, column, unit_count = self.lines[line_index], 0, 0
        while column < len(line) and unit_count < position.character:
            column, unit_count = column + 1, unit_count + self._count_units(line[column])
        return line_index + 1, column + 1

    def to_range(self, span: SourceSpan | None) -> types.Range:
        """Convert a source span.

        Parameters
        ----------
        span
            The span. None, or a span of the whole file, selects the first line.

        Returns
        -------
        types.Range
            The protocol range.
        """
        span = span if span and span.line else SourceSpan("", 1, 1, len(self.lines[0]))
        line, start = self.lines[span.line - 1], span.column - 1
        offsets = (self._count_units(line[:stop]) for stop in (start, start + span.length))
        return types.Range(*(types.Position(span.line - 1, offset) for offset in offsets))

    def find_occurrence(self, position: types.Position) -> Occurrence | None:
        """Find the name at a cursor.

        Parameters
        ----------
        position
            The cursor position.

        Returns
        -------
        Occurrence | None
            The variable or term named there, if any.
        """
        return occurrence_at(self.document, *self.to_line_and_column(position))


_get_cached_snapshot = functools.lru_cache(maxsize=4)(_Snapshot)


def _get_snapshot(uri: str) -> _Snapshot:
    return _get_cached_snapshot(language_server.workspace.get_text_document(uri).source)


def _compute_diagnostics(
    snapshot: _Snapshot, is_current: Callable[[], bool]
) -> tuple[RuleBase | None, list[Diagnostic]]:
    try:
        rulebase = build(snapshot.document)
        return rulebase, check(rulebase, reach=False, requirements=False) if is_current() else []
    except RuleBaseError as error:
        return None, list(error.diagnostics)


def _compute_verdicts(rulebase: RuleBase, is_current: Callable[[], bool]) -> list[Diagnostic]:
    """Verify the requirements, and stop as soon as the text changes."""

    def raise_if_superseded(_: Progress) -> None:
        if not is_current():
            raise InterruptedError

    options = SearchOptions(_MAX_PROOF_STEPS, jit=False, progress=raise_if_superseded)
    try:
        verdicts = list(check_requirements(rulebase, options))
    except InterruptedError:
        return []
    hint = "an editor's search is short. `fuzzylang check` searches further."
    return [replace(item, hint=hint) if _reached_step_limit(item) else item for item in verdicts]


def _reached_step_limit(verdict: Finding) -> bool:
    result = verdict.requirement
    return verdict.code == "undecided" and result is not None and result.held_point is None


def _convert_diagnostic(diagnostic: Diagnostic, snapshot: _Snapshot) -> types.Diagnostic:
    return types.Diagnostic(
        snapshot.to_range(diagnostic.span),
        f"{diagnostic.message}\n{diagnostic.hint}".strip(),
        _SEVERITIES[diagnostic.severity],
        diagnostic.code,
        source="fuzzylang",
        tags=[types.DiagnosticTag.Unnecessary] if diagnostic.code in _UNNECESSARY_CODES else None,
        data=diagnostic.rule if isinstance(diagnostic, Finding) else None,
    )


async def _publish_latest_diagnostics(uri: str) -> None:
    """Check the file until the result matches its current text. Superseded versions are skipped."""
    open_files, key = language_server.workspace.text_documents, unquote(uri)
    while file := open_files.get(key):
        source = file.source

        def is_current(source: str = source) -> bool:
            return (file := open_files.get(key)) is not None and file.source == source

        await asyncio.sleep(
            min(_MAX_DEBOUNCE_SECONDS, len(source) * _DEBOUNCE_SECONDS_PER_CHARACTER)
        )
        if not is_current():
            continue
        snapshot = _get_cached_snapshot(source)
        rulebase, diagnostics = await asyncio.to_thread(_compute_diagnostics, snapshot, is_current)
        if rulebase and rulebase.requirements and is_current():
            _publish_diagnostics(uri, diagnostics, snapshot)
            diagnostics += await asyncio.to_thread(_compute_verdicts, rulebase, is_current)
        if is_current():
            return _publish_diagnostics(uri, diagnostics, snapshot)


def _publish_diagnostics(uri: str, diagnostics: list[Diagnostic], snapshot: _Snapshot) -> None:
    version = language_server.workspace.text_documents[unquote(uri)].version
    converted = [_convert_diagnostic(diagnostic, snapshot) for diagnostic in diagnostics]
    params = types.PublishDiagnosticsParams(uri, converted, version)
    language_server.text_document_publish_diagnostics(params)


@language_server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@language_server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
async def _handle_change(params: types.DidOpenTextDocumentParams) -> None:
    uri = params.text_document.uri
    if uri not in _uris_being_checked:
        _uris_being_checked.add(uri)
        try:
            await _publish_latest_diagnostics(uri)
        finally:
            _uris_being_checked.remove(uri)


@language_server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _handle_close(params: types.DidCloseTextDocumentParams) -> None:
    no_diagnostics = types.PublishDiagnosticsParams(params.text_document.uri, [])
    language_server.text_document_publish_diagnostics(no_diagnostics)


@language_server.feature(types.TEXT_DOCUMENT_COMPLETION)
def _handle_completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    snapshot = _get_snapshot(params.text_document.uri)
    line, column = snapshot.to_line_and_column(params.position)
    start, completions = get_completions(snapshot.document, line, column)
    replaced_range = snapshot.to_range(SourceSpan("", line, start, column - start))
    return [
        types.CompletionItem(
            label,
            kind=types.CompletionItemKind[kind],
            detail=detail or None,
            sort_text=f"{rank:06}",
            text_edit=types.TextEdit(replaced_range, label),
        )
        for rank, (label, kind, detail) in enumerate(completions)
    ]


@language_server.feature(types.TEXT_DOCUMENT_HOVER)
def _handle_hover(params: types.HoverParams) -> types.Hover | None:
    snapshot = _get_snapshot(params.text_document.uri)
    if not (hover := get_hover(snapshot.document, *snapshot.to_line_and_column(params.position))):
        return None
    span, markdown = hover
    content = types.MarkupContent(types.MarkupKind.Markdown, markdown)
    return types.Hover(content, snapshot.to_range(span))


def _find_locations(
    params: types.DefinitionParams | types.ReferenceParams, predicate: Callable[[Occurrence], bool]
) -> list[types.Location]:
    uri = params.text_document.uri
    snapshot = _get_snapshot(uri)
    target = snapshot.find_occurrence(params.position)
    references = find_references(snapshot.document, target) if target else []
    return [
        types.Location(uri, snapshot.to_range(item.span)) for item in filter(predicate, references)
    ]


@language_server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _handle_definition(params: types.DefinitionParams) -> list[types.Location]:
    return _find_locations(params, lambda occurrence: occurrence.is_declaration)


@language_server.feature(types.TEXT_DOCUMENT_REFERENCES)
def _handle_references(params: types.ReferenceParams) -> list[types.Location]:
    include_declaration = params.context.include_declaration
    return _find_locations(params, lambda item: include_declaration or not item.is_declaration)


@language_server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _handle_symbols(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    snapshot = _get_snapshot(params.text_document.uri)

    def convert_symbol(symbol: Symbol) -> types.DocumentSymbol:
        children = list(map(convert_symbol, symbol.children))
        name_range = snapshot.to_range(symbol.span)
        full_range = types.Range(
            name_range.start, (children[-1].range if children else name_range).end
        )
        kind = types.SymbolKind[symbol.kind]
        return types.DocumentSymbol(symbol.name, kind, full_range, name_range, children=children)

    return list(map(convert_symbol, get_symbols(snapshot.document)))


@language_server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _handle_prepare_rename(params: types.PrepareRenameParams) -> types.Range | None:
    snapshot = _get_snapshot(params.text_document.uri)
    target = snapshot.find_occurrence(params.position)
    return snapshot.to_range(target.span) if target else None


@language_server.feature(types.TEXT_DOCUMENT_RENAME)
def _handle_rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
    snapshot = _get_snapshot(params.text_document.uri)
    if not (target := snapshot.find_occurrence(params.position)):
        return None
    try:
        spans = find_rename_spans(snapshot.document, target, params.new_name)
    except FuzzyError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None
    edits = [types.TextEdit(snapshot.to_range(span), params.new_name) for span in spans]
    return types.WorkspaceEdit({params.text_document.uri: edits})


@language_server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _handle_formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    snapshot = _get_snapshot(params.text_document.uri)
    try:
        formatted = format_text(snapshot.source).replace("\n", snapshot.line_end)
    except RuleBaseError:
        return []  # The errors are already published as diagnostics.
    full_range = types.Range(types.Position(0, 0), snapshot.end_position)
    return [types.TextEdit(full_range, formatted)] if formatted != snapshot.source else []


@language_server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
def _handle_code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
    uri = params.text_document.uri
    snapshot = _get_snapshot(uri)

    def make_append_edit(rule: str) -> types.WorkspaceEdit:
        text = snapshot.line_end * bool(snapshot.lines[-1]) + rule + snapshot.line_end
        end_range = types.Range(snapshot.end_position, snapshot.end_position)
        return types.WorkspaceEdit({uri: [types.TextEdit(end_range, text)]})

    return [
        types.CodeAction(
            f"Add: {diagnostic.data}",
            types.CodeActionKind.QuickFix,
            [diagnostic],
            edit=make_append_edit(diagnostic.data),
        )
        for diagnostic in params.context.diagnostics
        if diagnostic.code == "gap" and isinstance(diagnostic.data, str)
    ]
