"""Writing the parameters of a tuned rule-base back into its source text."""

from collections.abc import Iterator, Mapping
from typing import Any

from fuzzylang.diagnostics import FuzzyError, ModelPath
from fuzzylang.language.document import Document
from fuzzylang.language.formatter import align_table
from fuzzylang.language.nodes import Node
from fuzzylang.language.printer import format_formula, format_number, format_written_number
from fuzzylang.language.reader import build
from fuzzylang.language.source_map import find_node, get_formula_item_nodes
from fuzzylang.language.sources import RuleBaseLike, extract_rulebase
from fuzzylang.language.statement import LocatedStatement, Statement
from fuzzylang.language.statement_splitter import LINE_END
from fuzzylang.language.table_builder import CellOrigin
from fuzzylang.model import ConstantExpression, Formula, RuleBase, Variable
from fuzzylang.model.base import Model
from fuzzylang.model.numbers import to_formula

_Edit = tuple[int, int, str]
"""The start offset, the stop offset and the replacement of a range of a statement's text."""
_OMITTABLE_OPTIONS = ("weight", "height", "lower_height", "lower_lag")
_OPPOSITE_OPERATORS = {"+()": "-()", "-()": "+()"}


def rewrite(text: str, tuned: RuleBaseLike) -> str:
    """Replace the numbers in .fz text, preserving its comments, tables and layout.

    Parameters
    ----------
    text
        The .fz source text.
    tuned
        A rule-base that differs from `loads(text)` only in numbers and formulas, or an
        engine or the path of a .fz file that holds one.

    Returns
    -------
    str
        The text with the values of `tuned`. In formulas, `+ -3*x` is written as `- 3*x`.
        An expression of constants stays as written, unless `tuned` has another value there.

    Raises
    ------
    RuleBaseError
        If `text` is invalid.
    FuzzyError
        If `tuned` has a different structure.
    """
    tuned, document = extract_rulebase(tuned), Document(text)
    edits_by_statement: dict[LocatedStatement, set[_Edit]] = {}
    original = build(document)
    constants = {constant.name: float(constant.value) for constant in tuned.constants}
    if list(constants) != [constant.name for constant in original.constants]:
        raise _make_structure_error(("constants",))
    differences = _find_differences(original, tuned, (), constants)
    all_edits = [_compute_edits(document, *difference) for difference in differences]
    for located, edits in (*all_edits, *_compute_inherited_range_edits(document, tuned)):
        edits_by_statement.setdefault(located, set()).update(edits)
    lines = list(document.lines)
    line_ends = [*LINE_END.findall(text), ""]
    for (line, statement), statement_edits in edits_by_statement.items():
        # The new text goes into the first entry and the others are emptied, so indices stay valid.
        break_count = statement.text.count("\n")
        new_text = _apply_edits(statement, statement_edits).replace("\n", line_ends[line] or "\n")
        lines[line : line + break_count + 1] = [new_text, *[""] * break_count]
        line_ends[line : line + break_count] = [""] * break_count
    for _, *rows in document.tables:
        if any(row in edits_by_statement for row in rows):
            table_lines = slice(rows[0].line, rows[-1].line + 1)
            lines[table_lines] = align_table(lines[table_lines])
    return "".join(code + line_end for code, line_end in zip(lines, line_ends, strict=True))


def _find_differences(
    old: Any, new: Any, path: ModelPath, constants: Mapping[str, float]
) -> Iterator[tuple[ModelPath, Any, Any]]:
    """Yield the path, the old value and the new value of each number or formula that differs.

    `constants` has the new values. With constants, equal models may be written differently.
    """
    if old is new or (not constants and old == new):
        return
    if isinstance(old, float) and isinstance(new, float):
        if isinstance(new, ConstantExpression):
            is_changed = to_formula(old) != new.formula
        else:
            is_changed = to_formula(old).compute_value(constants) != new
        if is_changed:
            yield path, old, new
    elif old is None and isinstance(new, float) and path[-1] in _OMITTABLE_OPTIONS:
        yield path, old, new
    elif isinstance(old, Formula) and isinstance(new, Formula):
        if old != new:
            yield path, old, new
    elif isinstance(old, Model) and type(new) is type(old):
        for name, value in old.__dict__.items():
            differences = _find_differences(value, getattr(new, name), (*path, name), constants)
            for full_path, old_value, new_value in differences:
                if not _is_implicit_parameter(old, full_path[len(path) :]):
                    yield full_path, old_value, new_value
    elif isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        for index, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
            yield from _find_differences(old_item, new_item, (*path, index), constants)
    elif old != new:
        raise _make_structure_error(path)


def _compute_inherited_range_edits(
    document: Document, tuned: RuleBase
) -> Iterator[tuple[LocatedStatement, list[_Edit]]]:
    """Write out the range of `input a like b` where it no longer equals that of b."""
    variables = tuned.get_variables()
    for declaration in document.all_declarations:
        statement, variable = declaration.located.statement, variables[declaration.fields["name"]]
        if not variable.like or not variable.range or statement.tree.range:
            continue
        if variable.range != variables[variable.like].range:
            _, stop = statement.get_offsets(statement.tree.name)
            bounds = ", ".join(map(format_written_number, variable.range))
            yield declaration.located, [(stop, stop, f" in [{bounds}]")]


def _is_implicit_parameter(model: Model, path: ModelPath) -> bool:
    """Whether `path` is an endpoint of a partition's term, which is derived from the peaks."""
    match model, path:
        case Variable(), ("terms", int(term_index), "parameters", 0 | 2):
            return any(model.terms[term_index].name in names for names in model.partitions)
    return False


def _make_structure_error(path: ModelPath) -> FuzzyError:
    location = ".".join(map(str, path))
    return FuzzyError(f"the rule-base differs from its text in more than numbers, at {location}")


def _compute_edits(
    document: Document, path: ModelPath, old: Any, new: Any
) -> tuple[LocatedStatement, list[_Edit]]:
    location = find_node(document, path)
    if path[-1] in _OMITTABLE_OPTIONS:
        owner = find_node(document, path[:-1])
        assert owner
        located, node = owner
        # The option is absent, or inherited from the table: append it to the term, rule or cell.
        if not location or location[0] != located:
            node = node if located.statement.tree.kind == "row" else located.statement.tree
            _, stop = located.statement.get_offsets(node)
            separator, option = "," if node.options else " with", str(path[-1]).replace("_", "-")
            return located, [(stop, stop, f"{separator} {option} = {format_written_number(new)}")]
    if not location:
        raise _make_structure_error(path)
    located, node = location
    if isinstance(new, Formula):
        return located, _compute_formula_edits(located.statement, node, old, normalize_signs(new))
    match path:
        case (_, _, "range", _) if not located.statement.tree.range:
            return located, []  # See `_compute_inherited_range_edits`.
        case (*_, "categories", _, 1) if located.statement.tokens[node.start - 1] != "=":
            _, stop = located.statement.get_offsets(node)
            return located, [(stop, stop, f" = {format_written_number(new)}")]
        case ("rules", int(index), "premise", *_) if isinstance(
            document.rule_origins[index], CellOrigin
        ):
            raise _make_structure_error(path)  # Other rules share the heading or the condition.
    return located, [(*located.statement.get_offsets(node), format_written_number(new))]


def normalize_signs(formula: Formula) -> Formula:
    """Move the sign of a negative coefficient into the operator before it.

    Parameters
    ----------
    formula
        The formula to normalize.

    Returns
    -------
    Formula
        An equivalent formula, with `a + -3*b` replaced by `a - 3*b`.
    """
    items = list(formula.postfix)
    indices = iter(range(len(items)))

    def visit_operation(name: str, coefficient_indices: list[int | None]) -> int | None:
        """Return the index in `items` of the subexpression's leading coefficient, if any."""
        index = next(indices)
        if items[index] in _OPPOSITE_OPERATORS and (right := coefficient_indices[1]) is not None:
            coefficient = float(items[right])
            if coefficient < 0:
                items[right], items[index] = -coefficient, _OPPOSITE_OPERATORS[f"{name}()"]
        return coefficient_indices[0] if name in ("*", "/") else None

    formula.reduce_postfix(
        lambda _: next(indices), lambda _: visit_operation("", []), visit_operation
    )
    return Formula(postfix=tuple(items))


def _compute_formula_edits(
    statement: Statement, root: Node, old: Formula, new: Formula
) -> list[_Edit]:
    """Edit single numbers and signs if the structure is the same, or else replace the formula."""
    tokens, nodes = statement.tokens, get_formula_item_nodes(statement, root)
    edits: list[_Edit] = []
    for node, old_item, new_item in zip(nodes, old.postfix, new.postfix, strict=False):
        if old_item == new_item:
            continue
        if isinstance(old_item, float) and isinstance(new_item, float):
            follows_operator = tokens[node.start - 1] in ("+", "-", "*", "/")
            is_power_base = tokens[node.stop : node.stop + 1] in (("^",), ("**",))
            is_negated = tokens[node.start - 1] == "-" and node.kind == "unary_operation"
            needs_parentheses = is_negated or (new_item < 0 and (follows_operator or is_power_base))
            text = format_number(new_item)
            edits.append((*statement.get_offsets(node), f"({text})" if needs_parentheses else text))
        elif isinstance(old_item, str) and _OPPOSITE_OPERATORS.get(old_item) == new_item:
            operator = Node.from_token(node.operator_index)
            edits.append((*statement.get_offsets(operator), " + " if new_item == "+()" else " - "))
        else:
            break
    else:
        if len(old.postfix) == len(new.postfix):
            return edits
    text = format_formula(new)
    is_bare_name = new.postfix in ((text,), ("pi()",))
    return [(*statement.get_offsets(root), f"({text})" if is_bare_name else text)]


def _apply_edits(statement: Statement, edits: set[_Edit]) -> str:
    """Return the edited text. Comments inside a replaced range move above the statement."""
    text, parts, offset = statement.text, [""], 0
    for start, stop, replacement in sorted(edits):
        if start == offset and parts[-1].startswith((" with ", ", ")):
            replacement = replacement.replace(" with ", ", ", 1)  # A further appended option.
        # An operator needs spaces, since x-3 is a name. Add them only where the text has none.
        replacement = replacement.lstrip() if text[start - 1].isspace() else replacement
        replacement = replacement.rstrip() if text[stop : stop + 1].isspace() else replacement
        parts += [text[offset:start], replacement]
        offset = stop
    moved_comments = [
        text[lexeme_start:lexeme_stop] + "\n"
        for lexeme_start, lexeme_stop, is_comment in statement.iterate_lexemes()
        if is_comment and any(start <= lexeme_start < stop for start, stop, _ in edits)
    ]
    return "".join([*moved_comments, *parts, text[offset:]])
