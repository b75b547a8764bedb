"""Editing of variables, and of the options of variables and of the system."""

from collections.abc import Sequence

from fuzzylang.diagnostics import FuzzyError
from fuzzylang.language.editing.buffer import TextBuffer, get_stop_line, validate_source
from fuzzylang.language.editing.numbers import validate_formula
from fuzzylang.language.editing.renaming import validate_name
from fuzzylang.language.editing.rules import delete_references
from fuzzylang.language.editing.shape_fitting import round_position
from fuzzylang.language.printer import format_number, format_term_name
from fuzzylang.language.statement_splitter import quote_string
from fuzzylang.model import Derived

_PRECEDING_FIELDS = {
    "input": ("inputs",),
    "derived": ("inputs", "derived"),
    "output": ("inputs", "derived", "outputs"),
}


def add_variable(
    text: str,
    keyword: str,
    name: str,
    bounds: tuple[float, float],
    terms: Sequence[str],
    definition: str | None = None,
) -> str:
    """Declare an "input", "output" or "derived" variable, whose `terms` partition `bounds`.

    `definition` is the formula of a derived variable.
    """
    low, high = bounds
    head = f"{keyword} {validate_name(name)} in [{format_number(low)}, {format_number(high)}]"
    lines = [head if definition is None else f"{head} = {validate_formula(definition)}"]
    if len(terms) == 1:
        raise FuzzyError("a partition takes two or more terms, or else none.")
    if terms:
        # The outer terms of an output are whole triangles, which must fit in its range.
        margin = int(keyword == "output")
        step = (high - low) / (len(terms) - 1 + 2 * margin)
        peaks = (round_position(low + (i + margin) * step, step) for i in range(len(terms)))
        names = ", ".join(validate_name(term, is_term=True) for term in terms)
        lines.append(f"  {names} = partition({', '.join(map(format_number, peaks))})")
    return _insert_declaration(text, keyword, lines)


def add_categorical_variable(text: str, keyword: str, name: str, categories: Sequence[str]) -> str:
    """Declare an "input" with categories, or an "output" with classes."""
    names = ", ".join(map(format_category, categories))
    return _insert_declaration(text, keyword, [f"{keyword} {validate_name(name)} in {{{names}}}"])


def format_category(name: str) -> str:
    """Return the source of a category: a name, a number or a quoted text."""
    if '"' in name:
        raise FuzzyError(f"a category has no double quote, got {name!r:.60}")
    return validate_source(format_term_name(name.strip()))


def _insert_declaration(text: str, keyword: str, lines: list[str]) -> str:
    buffer = TextBuffer(text)
    line = max(
        get_stop_line([declaration.located, *declaration.term_statements][-1])
        for field in _PRECEDING_FIELDS[keyword]
        for declaration in buffer.document.declarations[field]
    )
    buffer.insert_lines(line, lines, is_block=True)
    return buffer.commit_edits()


def delete_variable(text: str, variable: str) -> str:
    """Delete a variable, and the rules, conclusions and requirements that use it."""
    buffer = TextBuffer(text)
    declaration = buffer.get_declaration(variable)
    for other in buffer.rulebase.get_variables().values():
        if other.like == variable:
            raise FuzzyError(f"{other.name} takes its terms from {variable}: delete it first.")
        formulas = [formula for term in other.terms for formula in term.get_formulas().values()]
        formulas += [other.formula] if isinstance(other, Derived) else []
        if other.name != variable and any(variable in item.get_variables() for item in formulas):
            raise FuzzyError(f"a formula of {other.name} reads {variable}: change it first.")
    buffer.delete_statements([declaration.located, *declaration.term_statements])
    delete_references(buffer, variable)
    return buffer.commit_edits()


def set_range(text: str, variable: str, low: str, high: str) -> str:
    """Set the range of a numeric variable to the sources `low` and `high`. Its terms stay."""
    buffer = TextBuffer(text)
    located = buffer.get_declaration(variable).located
    tree, sources = located.statement.tree, (validate_formula(low), validate_formula(high))
    if buffer.document.categories.get(variable):
        raise FuzzyError(f"{variable} has categories, and so no range.")
    if tree.range:
        for node, source in zip(tree.range.children, sources, strict=True):
            buffer.replace_node(located, node, source)
    else:
        buffer.insert_after(located, tree.name, f" in [{', '.join(sources)}]")
    return buffer.commit_edits()


def set_unit(text: str, variable: str, unit: str) -> str:
    """Set the unit of a variable, or remove it if `unit` is blank."""
    buffer = TextBuffer(text)
    located = buffer.get_declaration(variable).located
    tree, literal = located.statement.tree, quote_string(" ".join(unit.splitlines()).strip())
    if tree.unit and unit.strip():
        buffer.replace_node(located, tree.unit, literal)
    elif tree.unit:
        buffer.delete_node(located, tree.unit)
    elif unit.strip():
        buffer.insert_after(located, tree.range or tree.name, f" {literal}")
    return buffer.commit_edits()


def set_option(text: str, variable: str | None, name: str, source: str | None) -> str:
    """Set an option of `variable`, or of the system if that is None. No `source` removes it."""
    buffer = TextBuffer(text)
    source = None if source is None else validate_formula(source)
    located = buffer.get_declaration(variable).located if variable else buffer.document.system
    if located:
        buffer.set_option(located, located.statement.tree, name, source)
    elif source is not None:
        line = buffer.document.statements[0].line
        buffer.insert_lines(line, [f"system with {name} = {source}"], is_block=True)
    return buffer.commit_edits()
