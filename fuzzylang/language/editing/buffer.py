"""A parsed text that collects edits of its statements, and applies them all at once."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice

from fuzzylang.diagnostics import FuzzyError, SourceSpan
from fuzzylang.language.document import Document, VariableDeclaration
from fuzzylang.language.formatter import align_table
from fuzzylang.language.nodes import Node
from fuzzylang.language.reader import build
from fuzzylang.language.statement import LocatedStatement, Statement
from fuzzylang.language.statement_splitter import LINE_END, split_comment
from fuzzylang.model import RuleBase

type Edit = tuple[int, int, str]
"""The start offset, the stop offset and the replacement of a range of a statement's text."""


@lru_cache(maxsize=3)
def parse_document(text: str) -> Document:
    """Return the document of `text`. The cache lets a chain of edits parse each version once."""
    return Document(text)


@lru_cache(maxsize=3)
def parse_rulebase(text: str) -> RuleBase:
    """Return the rule-base of `text`, which is cached too. Raises `RuleBaseError`."""
    return build(parse_document(text))


def validate_source(source: str) -> str:
    """Return `source` stripped, unless it is blank or could alter the text that follows it."""
    if not (source := source.strip()):
        raise FuzzyError("the value is empty: type a number, a name or a formula.")
    if LINE_END.search(source) or split_comment(source)[1]:
        raise FuzzyError(f"a value has no line break and no comment, got {source!r:.60}")
    return source


class TextBuffer:
    """The pending edits of a valid text. They must not overlap."""

    def __init__(self, text: str) -> None:
        self.document, self.rulebase = parse_document(text), parse_rulebase(text)
        self._line_ends: list[str] = LINE_END.findall(text)
        self._edits: dict[LocatedStatement, set[Edit]] = {}
        self._deleted: set[LocatedStatement] = set()
        self._insertions: dict[int, list[str]] = {}

    @property
    def end_line(self) -> int:
        """The line index at which `insert_lines` appends to the text."""
        return len(self.document.lines) - (self.document.lines[-1] == "")

    def get_declaration(self, variable: str) -> VariableDeclaration:
        """Return the declaration of `variable`, or raise `FuzzyError` if there is none."""
        for declaration in self.document.all_declarations:
            if declaration.fields["name"] == variable:
                return declaration
        raise FuzzyError(f'there is no variable "{variable}".')

    def replace_range(self, located: LocatedStatement, start: int, stop: int, text: str) -> None:
        """Replace the offsets from `start` to `stop` of a statement."""
        self._edits.setdefault(located, set()).add((start, stop, text))

    def replace_node(self, located: LocatedStatement, node: Node, text: str) -> None:
        """Replace a node that is not empty."""
        self.replace_range(located, *located.statement.get_offsets(node), text)

    def replace_span(self, span: SourceSpan, text: str) -> None:
        """Replace a span that is inside a statement."""
        statements, line = self.document.statements, span.line - 1
        located = statements[bisect_right(statements, line, key=lambda item: item.line) - 1]
        preceding = self.document.lines[located.line : line]
        start = sum(map(len, preceding)) + len(preceding) + span.column - 1
        self.replace_range(located, start, start + span.length, text)

    def insert_after(self, located: LocatedStatement, node: Node, text: str) -> None:
        """Insert `text` directly after a node that is not empty."""
        _, stop = located.statement.get_offsets(node)
        self.replace_range(located, stop, stop, text)

    def delete_node(self, located: LocatedStatement, node: Node) -> None:
        """Delete a node that does not start the statement, and the space before it."""
        _, start = located.statement.get_offsets(Node.from_token(node.start - 1))
        self.replace_range(located, start, located.statement.get_offsets(node)[1], "")

    def insert_item(self, located: LocatedStatement, parent: Node, index: int, text: str) -> None:
        """Insert `text` at `index` among the comma-separated children of `parent`."""
        if index:
            self.insert_after(located, parent.children[index - 1], f", {text}")
        else:
            start, _ = located.statement.get_offsets(parent.children[0])
            self.replace_range(located, start, start, f"{text}, ")

    def delete_item(self, located: LocatedStatement, parent: Node, index: int) -> None:
        """Delete one of two or more children of `parent`, and its separator."""
        offsets = list(map(located.statement.get_offsets, parent.children))
        if index:
            self.replace_range(located, offsets[index - 1][1], offsets[index][1], "")
        else:
            self.replace_range(located, offsets[0][0], offsets[1][0], "")

    def set_option(
        self, located: LocatedStatement, owner: Node, name: str, source: str | None
    ) -> None:
        """Set the option `name` of a statement or table cell, or remove it if `source` is None."""
        options = owner.options
        names = list(map(located.statement.get_builtin_name, options.children))
        if name not in names:
            if source is not None:
                separator = "," if options else " with"
                self.insert_after(located, owner, f"{separator} {name} = {source}")
        elif source is not None:
            self.replace_node(located, options.children[names.index(name)].value, source)
        elif len(names) > 1:
            self.delete_item(located, options, names.index(name))
        else:
            self.delete_node(located, options)

    def delete_statements(self, statements: Iterable[LocatedStatement]) -> None:
        """Delete statements, but not their comments. This overrides their other edits."""
        self._deleted.update(statements)

    def delete_table(self, statements: Sequence[LocatedStatement]) -> None:
        """Delete one of `document.tables`, including its divider lines, which are no statements."""
        lines = self.document.lines
        indices = range(statements[1].line, statements[-1].line + 1)
        rows = (LocatedStatement(index, Statement(lines[index])) for index in indices)
        self.delete_statements([statements[0], *rows])

    def insert_lines(self, line: int, lines: Sequence[str], *, is_block: bool = False) -> None:
        """Insert `lines` before the index `line`. A block is set apart by blank lines."""
        source = self.document.lines
        before = [""] if is_block and line and source[line - 1].strip() else []
        after = [""] if is_block and line < len(source) and source[line].strip() else []
        self._insertions.setdefault(line, []).extend([*before, *lines, *after])

    def render_text(self) -> str:
        """Return the edited text, without validating it."""
        source = self.document.lines
        # Each entry holds the lines that replace one source line, so that indices stay valid.
        entries = [[line] for line in source[: self.end_line]]
        for located, edits in self._edits.items():
            _replace_entries(entries, located, _apply_edits(located.statement, edits).split("\n"))
        for located in self._deleted:
            indent = get_indent(located.statement)
            comments = _find_comments(located.statement, [(0, len(located.statement.text), "")])
            _replace_entries(entries, located, [indent + comment for comment in comments])
        for _, *rows in self.document.tables:
            if any(row in self._edits or row in self._deleted for row in rows):
                table = slice(rows[0].line, rows[-1].line + 1)
                aligned = iter(align_table([*chain.from_iterable(entries[table])]))
                entries[table] = [list(islice(aligned, len(entry))) for entry in entries[table]]
        if self._deleted:
            _remove_redundant_blanks(entries)
        line_end = self._line_ends[0] if self._line_ends else "\n"
        parts: list[str] = []
        for index, entry in enumerate([*entries, []]):
            if index < len(self._line_ends):
                line_end = self._line_ends[index]
            parts += (line + line_end for line in (*self._insertions.get(index, ()), *entry))
        text = "".join(parts)
        return text.removesuffix(line_end) if source[-1] else text

    def commit_edits(self) -> str:
        """Return the edited text. Raises `RuleBaseError` if it is invalid."""
        parse_rulebase(text := self.render_text())
        return text


def get_stop_line(located: LocatedStatement) -> int:
    """Return the index of the line after a statement."""
    return located.line + located.statement.text.count("\n") + 1


def get_indent(statement: Statement) -> str:
    """Return the whitespace before a statement."""
    return statement.text[: len(statement.text) - len(statement.text.lstrip())]


def get_source(located: LocatedStatement, node: Node) -> str:
    """Return the text of a node on one line, without comments. It is "" for an empty node."""
    if not node:
        return ""
    start, stop = located.statement.get_offsets(node)
    lines = located.statement.text[start:stop].split("\n")
    return " ".join(split_comment(line)[0].strip() for line in lines)


def get_option_sources(located: LocatedStatement) -> dict[str, str]:
    """Return the text of each option of a statement, by its canonical name."""
    return {
        located.statement.get_builtin_name(option): get_source(located, option.value)
        for option in located.statement.tree.options.children
    }


def _replace_entries(entries: list[list[str]], located: LocatedStatement, lines: list[str]) -> None:
    stop = get_stop_line(located)
    entries[located.line : stop] = [lines, *([] for _ in range(located.line + 1, stop))]


def _remove_redundant_blanks(entries: list[list[str]]) -> None:
    """Remove one of the two blank lines around each deleted block."""
    follows_blank, follows_deletion = True, False
    for entry in entries:
        if not entry:
            follows_deletion = True
            continue
        is_blank = not entry[-1].strip()
        if is_blank and follows_blank and follows_deletion:
            entry.clear()
        follows_blank, follows_deletion = is_blank, False


def _find_comments(statement: Statement, edits: Iterable[Edit]) -> list[str]:
    """Return the comments that are inside the range of any of `edits`."""
    return [
        statement.text[comment_start:comment_stop]
        for comment_start, comment_stop, is_comment in statement.iterate_lexemes()
        if is_comment and any(start <= comment_start < stop for start, stop, _ in edits)
    ]


def _apply_edits(statement: Statement, edits: set[Edit]) -> str:
    """Return the edited text. Comments inside a replaced range move above the statement."""
    parts, offset = [comment + "\n" for comment in _find_comments(statement, edits)], 0
    for start, stop, replacement in sorted(edits):
        parts += [statement.text[offset:start], replacement]
        offset = stop
    return "".join([*parts, statement.text[offset:]])
