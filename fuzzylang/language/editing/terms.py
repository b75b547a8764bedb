"""Editing of terms, partitions and categories."""

from collections.abc import Callable
from itertools import pairwise

from fuzzylang.diagnostics import FuzzyError
from fuzzylang.geometry.fuzzy_set import compute_peak_center
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.language.document import VariableDeclaration
from fuzzylang.language.editing.buffer import (
    TextBuffer,
    get_indent,
    get_source,
    get_stop_line,
    validate_source,
)
from fuzzylang.language.editing.numbers import validate_formula
from fuzzylang.language.editing.renaming import validate_name
from fuzzylang.language.editing.rules import delete_references
from fuzzylang.language.editing.shape_fitting import fit_shape, round_position
from fuzzylang.language.editing.variables import format_category
from fuzzylang.language.model_builder import get_category_nodes
from fuzzylang.language.printer import format_number, format_written_number
from fuzzylang.language.statement import LocatedStatement
from fuzzylang.model import Partition, Term, Variable
from fuzzylang.shapes import SHAPES


def find_term(declaration: VariableDeclaration, term: str) -> tuple[LocatedStatement, int]:
    """Return the statement that declares `term`, and its index among that statement's names."""
    for located, index in declaration.term_origins:
        if located.statement.get_name(located.statement.tree.names.children[index]) == term:
            return located, index
    raise FuzzyError(f'{declaration.fields["name"]} declares no term "{term}".')


def add_term(text: str, variable: str, name: str) -> str:
    """Add a term where the variable has most room for one.

    It joins the variable's partition, if that declares all its terms. Otherwise it is a triangle,
    a number on an output with no range, or a set of categories.
    """
    buffer, name = TextBuffer(text), validate_name(name, is_term=True)
    declaration, model = buffer.get_declaration(variable), buffer.rulebase.get_variables()[variable]
    match model.get_term_declarations():
        case [Partition(peaks=peaks)]:
            located = declaration.term_statements[0]
            tree, (low, high) = located.statement.tree, _get_bounds(model)
            points = [min(low, peaks[0]), *peaks, max(high, peaks[-1])]
            index, position, _ = _find_widest_interval(points)
            buffer.insert_item(located, tree.names, index, name)
            buffer.insert_item(located, tree.value.arguments, index, format_number(position))
            return buffer.commit_edits()
    if model.categories:
        source = f"categories({format_category(model.categories[0])} = 1)"
    elif model.range:
        low, high = model.range
        peaks = tuple(_find_peak(term, model) for term in model.terms if term.shape)
        _, position, width = _find_widest_interval(sorted([low, *peaks, high]))
        corners = (round_position(position + side * width / 2, width) for side in (-1, 0, 1))
        source = f"triangle({', '.join(map(format_number, corners))})"
    else:
        source = "0"
    last = [declaration.located, *declaration.term_statements][-1]
    indent = get_indent(last.statement) if declaration.term_statements else "  "
    buffer.insert_lines(get_stop_line(last), [f"{indent}{name} = {source}"])
    return buffer.commit_edits()


def _find_widest_interval(points: list[float]) -> tuple[int, float, float]:
    """Return the index, the rounded middle and the width of the widest interval of `points`."""
    widths = [high - low for low, high in pairwise(points)]
    index = widths.index(width := max(widths))
    return index, round_position(points[index] + width / 2, width), width


def _get_bounds(variable: Variable) -> tuple[float, float]:
    """Return the range or, for an output with none, an interval around its singletons."""
    positions = [term.parameters[0] for term in variable.terms if term.shape] or [0.0]
    return variable.range or (min(positions) - 1, max(positions) + 1)


def _get_membership(term: Term, variable: Variable) -> Callable[[float], float]:
    """Return the function of a shape. A crisp or formula term is given a narrow triangle."""
    low, high = _get_bounds(variable)
    if term.shape and len(term.parameters) > 1:
        shape = SHAPES[term.shape]
        return lambda x: shape.compute_membership(x, term.parameters)
    is_number = term.formula and not term.formula.get_variables()
    value = term.formula.compute_value({}) if term.formula and is_number else (low + high) / 2
    center = term.parameters[0] if term.parameters else value
    return lambda x: max(0.0, 1 - 8 * abs(x - center) / (high - low))


def _find_peak(term: Term, variable: Variable) -> float:
    assert term.shape
    function = MembershipFunction(SHAPES[term.shape], term.parameters)
    return compute_peak_center(function, _get_bounds(variable))


def add_category(text: str, variable: str, name: str) -> str:
    """Append a category to an input, or a class to an output."""
    buffer = TextBuffer(text)
    located = buffer.get_declaration(variable).located
    if (categories := located.statement.tree.range).kind != "categories":
        raise FuzzyError(f"{variable} declares no categories.")
    buffer.insert_item(located, categories, len(categories.children), format_category(name))
    return buffer.commit_edits()


def delete_term(text: str, variable: str, term: str) -> str:
    """Delete a term or category, and the rules, conclusions and requirements that use it."""
    buffer = TextBuffer(text)
    declaration = buffer.get_declaration(variable)
    if term in buffer.document.categories.get(variable, ()):
        _delete_category(buffer, declaration, term)
    else:
        located, index = find_term(declaration, term)
        tree = located.statement.tree
        if len(tree.names.children) == 1:
            buffer.delete_statements([located])
        elif len(tree.names.children) == 2:
            return delete_term(split_partition(text, variable, term), variable, term)
        else:
            buffer.delete_item(located, tree.names, index)
            buffer.delete_item(located, tree.value.arguments, index)
    delete_references(buffer, variable, term)
    return buffer.commit_edits()


def _delete_category(buffer: TextBuffer, declaration: VariableDeclaration, category: str) -> None:
    located, variable = declaration.located, declaration.fields["name"]
    if not (categories := located.statement.tree.range):
        raise FuzzyError(f"{variable} takes its categories from another variable.")
    buffer.delete_item(located, categories, buffer.document.categories[variable].index(category))
    for located in declaration.term_statements:
        names = [name for name, _ in located.statement.value.categories]
        if names == [category]:
            raise FuzzyError(
                f"{located.statement.value.name} has only {category}: delete it first."
            )
        if category in names:
            buffer.delete_item(
                located, located.statement.tree.value.arguments, names.index(category)
            )


def split_partition(text: str, variable: str, term: str) -> str:
    """Replace the partition that contains `term` by equal terms that move independently."""
    buffer = TextBuffer(text)
    located, _ = find_term(buffer.get_declaration(variable), term)
    statement, terms = (
        located.statement,
        buffer.rulebase.get_variables()[variable].get_terms_by_name(),
    )
    names = list(map(statement.get_name, statement.tree.names.children))
    if len(names) == 1:
        return text
    width, options = max(map(len, names)), get_source(located, statement.tree.options)
    lines = (
        f"{name:{width}} = {terms[name].shape}"
        f"({', '.join(map(format_written_number, terms[name].parameters))}) {options}".rstrip()
        for name in names
    )
    buffer.replace_node(located, statement.tree, f"\n{get_indent(statement)}".join(lines))
    return buffer.commit_edits()


def set_shape(text: str, variable: str, term: str, shape: str) -> str:
    """Give a term another shape, with the parameters at which it resembles the present one."""
    buffer = TextBuffer(text)
    located, _ = find_term(buffer.get_declaration(variable), term)
    model = buffer.rulebase.get_variables()[variable]
    if len(located.statement.tree.names.children) > 1:
        raise FuzzyError(f"{term} is part of a partition: split the partition first.")
    membership = _get_membership(model.get_terms_by_name()[term], model)
    parameters = fit_shape(SHAPES[shape], membership, _get_bounds(model))
    source = f"{shape}({', '.join(map(format_number, parameters))})"
    buffer.replace_node(located, located.statement.tree.value, source)
    return buffer.commit_edits()


def set_definition(text: str, variable: str, term: str, source: str) -> str:
    """Replace what follows the `=` of a term, apart from its options."""
    buffer = TextBuffer(text)
    located, _ = find_term(buffer.get_declaration(variable), term)
    buffer.replace_node(located, located.statement.tree.value, validate_source(source))
    return buffer.commit_edits()


def set_term_option(text: str, variable: str, term: str, name: str, source: str | None) -> str:
    """Set an option, such as "lower-lag", of the statement of `term`. None removes it."""
    buffer = TextBuffer(text)
    located, _ = find_term(buffer.get_declaration(variable), term)
    source = None if source is None else validate_source(source)
    buffer.set_option(located, located.statement.tree, name, source)
    return buffer.commit_edits()


def set_category_degree(text: str, variable: str, term: str, category: str, source: str) -> str:
    """Set the membership of `category` in a `categories(...)` term."""
    buffer, source = TextBuffer(text), validate_formula(source)
    located, _ = find_term(buffer.get_declaration(variable), term)
    names = [name for name, _ in located.statement.value.categories]
    arguments = located.statement.tree.value.arguments
    if category not in names:
        buffer.insert_item(
            located, arguments, len(names), f"{format_category(category)} = {source}"
        )
        return buffer.commit_edits()
    node, degree = get_category_nodes(arguments.children[names.index(category)])
    if degree:
        buffer.replace_node(located, degree, source)
    else:
        buffer.insert_after(located, node, f" = {source}")
    return buffer.commit_edits()
