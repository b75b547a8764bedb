"""The canonical layout. Formatting changes whitespace and spellings, and never the meaning."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest
from typing import NamedTuple

from fuzzylang.diagnostics import get_display_width
from fuzzylang.language.aliases import get_canonical_name
from fuzzylang.language.document import Document
from fuzzylang.language.keywords import DECLARATION_KINDS
from fuzzylang.language.nodes import Node
from fuzzylang.language.option_builder import SUBSTITUTE_KEYWORDS, read_substitute_name
from fuzzylang.language.parser import (
    CLOSING_TYPES,
    OPENING_TYPES,
    compute_bracket_depths,
    get_literal_text,
)
from fuzzylang.language.reader import build
from fuzzylang.language.statement import Statement
from fuzzylang.language.statement_splitter import (
    TABLE_DIVIDER,
    normalize_text,
    quote_string,
    split_comment,
)
from fuzzylang.language.table_builder import get_axis_nodes
from fuzzylang.model.names import KEYWORDS
from fuzzylang.model.options import CHOICES

MAX_LINE_WIDTH = 100
_MAX_ALIGNMENT_PADDING = 32
_MAX_INDENT_DEPTH = 4
"""Deeper brackets affect neither line breaks nor indentation."""

_BREAK_PENALTIES = {"THEN": 0, "WHEN": 0, "WITH": 1, "OR": 2, "AND": 3}
_OPERATOR_PENALTY = 4
_COMMA_PENALTY = 5
_PENALTY_PER_DEPTH = 6
_NO_BREAK = 99

_CANONICAL_TEXT = {keyword.upper(): keyword for keyword in KEYWORDS} | {
    "IF": "If",
    "THEN": "Then",
    "OTHERWISE": "Otherwise",
    "ALWAYS": "Always",
    "REQUIRE": "require",
    "WHEN": "when",
    "POWER": "^",
}
_CELL = re.compile(r"""\|((?:"[^"]*"|'[^']*'|[^|])*)""")


class _TokenLayout(NamedTuple):
    """How one token of a statement is printed."""

    leading_space: str
    replacement: str | None
    """The text to print, or None to keep the source text."""
    break_penalty: int
    """The cost of a line break before the token. Lines break at the lowest cost."""
    indent: int
    """The indentation of a continuation line that starts with the token."""


class _Line(NamedTuple):
    """An output line. Consecutive lines of one `kind` are padded so that each `suffix` aligns."""

    kind: str
    prefix: str
    suffix: str = ""
    comment: str = ""


def format_text(text: str, file: str = "<text>") -> str:
    """Format .fz text in the canonical layout.

    Parameters
    ----------
    text
        The .fz source text. Its names need not resolve.
    file
        The file name for diagnostics.

    Returns
    -------
    str
        The formatted text, with comments preserved and LF line terminators.

    Raises
    ------
    RuleBaseError
        If `text` does not parse. Its `diagnostics` lists every error.
    """
    document = Document(text, file)
    if any(error.code in ("syntax", "limit", "bad-table") for error in document.diagnostics):
        build(document)
    return format_statements(document.lines, document.statements)


def format_statements(source_lines: list[str], statements: Sequence[tuple[int, Statement]]) -> str:
    """Format parsed statements and the comments between them.

    Parameters
    ----------
    source_lines
        The lines of the source text.
    statements
        Each statement, with the zero-based index of its first line.

    Returns
    -------
    str
        The formatted text.
    """
    lines: list[_Line] = []
    next_line = 0
    for first_line, statement in statements:
        indent = "  " if statement.tree.kind in ("term", "row") else ""
        lines += _format_separator_lines(source_lines[next_line:first_line], indent)
        lines += _format_statement(statement, indent)
        next_line = first_line + statement.text.count("\n") + 1
    lines += _format_separator_lines(source_lines[next_line:], "")
    text = "\n".join(line for block in _align_blocks(lines) for line in _append_comments(*block))
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n") + "\n" * bool(text.strip())


def _format_separator_lines(source_lines: list[str], indent: str) -> list[_Line]:
    """Format dividers, comments and blank lines. Comments adjoining a statement get `indent`."""
    lines = []
    for code, comment in map(split_comment, reversed(source_lines)):
        if normalize_text(code).strip():
            lines.append(_Line("row", f"  {code.strip()}", comment=comment))
        elif comment:
            lines.append(_Line("comment", indent + comment))
        else:
            lines.append(_Line("blank", indent := ""))
    return lines[::-1]


def _align_blocks(lines: list[_Line]) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the aligned code and the trailing comments of each block of lines of one kind."""
    kinds, kind = [], ""
    for line in lines:
        # A comment does not end a block, and a blank line does not end a table.
        continues_block = line.kind == "comment" or (line.kind == "blank" and kind == "row")
        kinds.append(kind := kind if continues_block else line.kind)
    for kind, pairs in groupby(zip(kinds, lines, strict=True), key=lambda pair: pair[0]):
        block = [line for _, line in pairs]
        prefix_widths = [get_display_width(line.prefix) for line in block if line.suffix] or [0]
        column, suffix_width = (
            max(prefix_widths),
            max(get_display_width(line.suffix) for line in block),
        )
        if (
            column + suffix_width > MAX_LINE_WIDTH
            or column - min(prefix_widths) > _MAX_ALIGNMENT_PADDING
        ):
            column = 0
        texts = [
            _pad_right(line.prefix, column) + line.suffix if line.suffix else line.prefix
            for line in block
        ]
        yield align_table(texts) if kind == "row" else texts, [line.comment for line in block]


def _append_comments(texts: list[str], comments: list[str]) -> list[str]:
    pairs = list(zip(texts, comments, strict=True))
    column = max((get_display_width(text) for text, comment in pairs if comment), default=0)
    return [
        f"{_pad_right(text, column)}  {comment}" if comment else text for text, comment in pairs
    ]


def _pad_right(text: str, width: int) -> str:
    return text + " " * (width - get_display_width(text))


def align_table(lines: list[str]) -> list[str]:
    """Pad the cells of a table so that its columns align.

    Parameters
    ----------
    lines
        The rows of one table, and any other lines between them.

    Returns
    -------
    list[str]
        The same lines, of which only the rows are changed.
    """
    rows: dict[int, list[str]] = {}
    for index, line in enumerate(lines):
        parts = split_comment(line)[0].split('"')
        parts[::2] = map(normalize_text, parts[::2])  # A quoted category keeps its typography.
        if (code := '"'.join(parts).strip()).startswith("|"):
            cells = _CELL.findall(code.removesuffix("|") or code)
            rows[index] = [] if TABLE_DIVIDER.fullmatch(code) else [cell.strip() for cell in cells]
    widths = [
        max(map(get_display_width, cells)) for cells in zip_longest(*rows.values(), fillvalue="")
    ]
    result = list(lines)
    for index, cells in rows.items():
        code, comment = split_comment(lines[index])
        padded = [
            f" {_pad_right(cell, width)} " for cell, width in zip(cells, widths, strict=False)
        ]
        text = "|".join(padded or ["-" * (width + 2) for width in widths])
        indent, trailing_space = code[: len(code) - len(code.lstrip())], code[len(code.rstrip()) :]
        result[index] = f"{indent}|{text}|{trailing_space}{comment}"
    return result


@lru_cache(maxsize=4096)
def _compute_layouts(tree: Node, types: tuple[str, ...]) -> tuple[list[_TokenLayout], list[Node]]:
    """Return the layout of each token, and the nodes that may be built-in names."""
    replacements = [_CANONICAL_TEXT.get(token_type) for token_type in types]
    penalties = [_BREAK_PENALTIES.get(token_type, _NO_BREAK) for token_type in types]
    unspaced = {0}
    for index, token_type in enumerate(types):
        if token_type in (*CLOSING_TYPES, "COMMA", "COLON"):
            unspaced.add(index)
        elif token_type in OPENING_TYPES:
            unspaced.add(index + 1)
    builtin_nodes: list[Node] = []
    for node in tree.iterate_subtree():
        match node.kind:
            case "binary_operation" if types[node.operator_index] in ("PLUS", "MINUS"):
                penalties[node.operator_index] = _OPERATOR_PENALTY
            case "binary_operation":
                unspaced |= {node.operator_index, node.right.start}
            case "unary_operation":
                unspaced.add(node.operand.start)
            case "call":
                unspaced.add(node.name.stop)
                builtin_nodes.append(node.name)
            case "hedged_term":
                builtin_nodes += node.hedges
            case "hedged":
                builtin_nodes.append(node.hedge)
            case "named_argument":
                builtin_nodes.append(node)
            case "option":
                penalties[node.name.start] = _NO_BREAK
                builtin_nodes.append(node)
            case "term" if len(node.names.children) > 1:
                penalties[node.value.start] = _OPERATOR_PENALTY
            case "premise_keyword" if node.stop - node.start > 1:
                replacements[node.stop - 1] = ""
                unspaced.add(node.stop - 1)
            case "like" if node:
                replacements[node.start] = "like"
            case "range" | "categories" if node:
                replacements[node.start] = "in"
            case "interval" | "category_test" if types[node.children[0].stop] == "IN":
                replacements[node.children[0].stop] = "in"
            case "monotonicity":
                builtin_nodes.append(Node.from_token(node.start + 1))
                penalties[node.start + 2] = _NO_BREAK
            case "table_condition" if node:
                replacements[node.start] = "if"
    if tree.kind in DECLARATION_KINDS.values():
        replacements[0] = get_literal_text(types[0])
    indents = []
    for index, depth_after in enumerate(compute_bracket_depths(types)):
        depth = min(depth_after - (types[index] == "LPAR"), _MAX_INDENT_DEPTH)
        if (
            index
            and types[index - 1] == "COMMA"
            and types[index] not in ("THEN", "AND", "OR")
            and replacements[index - 1] != ""
        ):
            penalties[index] = _COMMA_PENALTY
        penalties[index] += _PENALTY_PER_DEPTH * depth
        indents.append(2 if penalties[index] <= _BREAK_PENALTIES["WITH"] else 4 + 2 * depth)
        # Drop the optional terminator, and the optional comma before "Then".
        if index >= tree.stop or types[index : index + 2] == ("COMMA", "THEN"):
            replacements[index] = ""
            unspaced.add(index)
    spaces = ["" if index in unspaced else " " for index in range(len(types))]
    layouts = list(map(_TokenLayout, spaces, replacements, penalties, indents, strict=False))
    return layouts, builtin_nodes


def _format_tokens(statement: Statement) -> tuple[list[_TokenLayout], list[str]]:
    """Return the layouts, and each token's canonical text including its leading space."""
    tree, tokens = statement.tree, list(statement.tokens)
    layouts, builtin_nodes = _compute_layouts(tree, statement.token_types)
    is_category_term = (
        tree.kind == "term" and statement.get_builtin_name(tree.value) == "categories"
    )
    for node in builtin_nodes:
        if node.kind == "named_argument" and is_category_term:
            continue
        tokens[node.start] = get_canonical_name(tokens[node.start])
        if node.kind == "option" and _has_builtin_value(statement, node):
            tokens[node.value.start] = get_canonical_name(tokens[node.value.start])
    if tree.kind == "variable" and tree.unit:
        tokens[tree.unit.start] = quote_string(statement.get_string(tree.unit))
    return layouts, [
        space + (token if replacement is None else replacement)
        for (space, replacement, _, _), token in zip(layouts, tokens, strict=True)
    ]


def _has_builtin_value(statement: Statement, option: Node) -> bool:
    """Whether an option's value is a built-in name, rather than a category or a constant."""
    name, value = statement.get_builtin_name(option), option.value
    if name in SUBSTITUTE_KEYWORDS and value.kind == "name":
        return read_substitute_name(statement, name, value) == SUBSTITUTE_KEYWORDS[name]
    return name in CHOICES or name == "hold"


def _collect_comments(statement: Statement) -> dict[int, list[str]]:
    """Map a count of preceding tokens to the trailing comment (or ""), then whole-line comments."""
    comments: dict[int, list[str]] = {}
    text, token_count, previous_stop = statement.text, 0, 0
    for start, stop, is_comment in (
        statement.iterate_lexemes() if "#" in normalize_text(text) else ()
    ):
        if is_comment:
            comments.setdefault(token_count, [""] * ("\n" in text[previous_stop:start]))
            comments[token_count].append(text[start:stop].rstrip())
        token_count, previous_stop = token_count + (not is_comment), stop
    return comments


def _format_statement(statement: Statement, indent: str) -> list[_Line]:
    layouts, tokens = _format_tokens(statement)
    comments, kind = _collect_comments(statement), statement.tree.kind
    final_comment = comments.pop(len(tokens), [""])[0]
    text = indent + "".join(tokens)
    if kind == "row":
        if get_axis_nodes(statement) and statement.tokens[2] == "/":
            text = text.replace("/", " \\ ", 1)
        return [_Line(kind, text, comment=final_comment)]
    if not comments and get_display_width(text) <= MAX_LINE_WIDTH:
        is_single_term = kind == "term" and statement.tokens[1] == "="
        if kind == "rule" and statement.tree.premise.kind == "premise_keyword":
            return [_Line(kind, text, comment=final_comment)]
        if is_single_term or kind in ("rule", "constant"):
            # Terms and constants align at "=", and rules at "Then".
            if kind == "rule":
                split = [layout.break_penalty for layout in layouts].index(_BREAK_PENALTIES["THEN"])
            else:
                split = statement.tokens.index("=")
            return [
                _Line(
                    kind, indent + "".join(tokens[:split]), "".join(tokens[split:]), final_comment
                )
            ]
        return [_Line("other", text, comment=final_comment)]
    lines = []
    max_width = MAX_LINE_WIDTH - len(indent) - max(layout.indent for layout in layouts)
    for start, stop in zip([0, *comments], [*comments, len(tokens)], strict=True):
        for line_start, line_stop in _wrap_tokens(layouts, tokens, start, stop, max_width):
            extra_indent = " " * layouts[line_start].indent if line_start else ""
            code = "".join(tokens[line_start:line_stop]).strip()
            lines.append(_Line("other", indent + extra_indent + code))
        trailing_comment, *line_comments = comments.get(stop, [final_comment])
        lines[-1] = lines[-1]._replace(comment=trailing_comment)
        for comment in line_comments:
            lines.append(_Line("comment", indent + " " * layouts[stop].indent + comment))
    return lines


def _wrap_tokens(
    layouts: list[_TokenLayout], tokens: list[str], start: int, stop: int, max_width: int
) -> list[tuple[int, int]]:
    """Split `tokens[start:stop]` at the lowest penalties into ranges no wider than `max_width`."""
    penalty = min((layout.break_penalty for layout in layouts[start + 1 : stop]), default=_NO_BREAK)
    if penalty >= _NO_BREAK or get_display_width("".join(tokens[start:stop])) <= max_width:
        return [(start, stop)]
    breaks = [index for index in range(start + 1, stop) if layouts[index].break_penalty == penalty]
    ranges: list[tuple[int, int]] = []
    remaining_width = 0
    for end in [*breaks, stop]:
        width = get_display_width("".join(tokens[start:end]))
        if width <= remaining_width:
            ranges[-1], remaining_width = (ranges[-1][0], end), remaining_width - width
        else:
            ranges += _wrap_tokens(layouts, tokens, start, end, max_width)
            remaining_width = max_width - width
        start = end
    return ranges
