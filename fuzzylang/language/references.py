"""The declarations of, and references to, each constant, variable, term and category."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzzylang.diagnostics import SourceSpan
from fuzzylang.language.document import Document
from fuzzylang.language.keywords import DECLARATION_KINDS, NAME_TOKEN_TYPES
from fuzzylang.language.model_builder import get_category_nodes
from fuzzylang.language.nodes import Node
from fuzzylang.language.option_builder import (
    SUBSTITUTE_KEYWORDS,
    get_categories,
    read_substitute_name,
)
from fuzzylang.language.requirement_builder import get_requirement_nodes
from fuzzylang.language.statement import LocatedStatement, Statement, get_postfix_nodes
from fuzzylang.language.table_builder import get_axis_nodes
from fuzzylang.model.options import CHOICES
from fuzzylang.model.rules import MISSING

_References = Iterator[tuple[Node, str, str | None]]
"""The node, the variable name and the optional term name of each reference."""


class Occurrence(NamedTuple):
    """The name of a variable or constant in the text or, if `term` is set, of a term or category.

    For an inherited term, `variable` is the one that declares it. `span` excludes quotes.
    """

    span: SourceSpan
    variable: str
    term: str | None
    is_declaration: bool


def occurrences(document: Document, line: int | None = None) -> list[Occurrence]:
    """List where each variable and term is declared and used.

    Parameters
    ----------
    document
        The parsed text, which may contain errors.
    line
        A one-based line number to restrict the result to.

    Returns
    -------
    list[Occurrence]
        The occurrences in source order.
    """
    result: list[Occurrence] = []
    variable_by_term_statement = {
        located: declaration.fields["name"]
        for declaration in document.all_declarations
        for located in declaration.term_statements
    }
    table_by_row = {row: (table, rows[0]) for table, *rows in document.tables for row in rows}
    for located in document.statements:
        statement = located.statement
        if line is not None and not 0 < line - located.line <= statement.text.count("\n") + 1:
            continue
        owner = variable_by_term_statement.get(located)
        declarations = list(_find_declarations(statement, owner))
        if located in table_by_row:
            uses = _find_row_references(document, located, *table_by_row[located])
        else:
            uses = _find_statement_references(document, statement, owner)
        numbers = _find_number_references(document, statement)
        for reference in sorted([*declarations, *uses, *numbers], key=lambda item: item[0].start):
            node, variable, term = reference
            if term is not None:
                owners = document.terms_by_variable.get(variable, {})
                if term == MISSING and term not in owners:
                    continue
                variable = owners.get(term, variable)
            span = document.get_span(located, node)
            if statement.tokens[node.start][0] in "\"'":
                span = replace(span, column=span.column + 1, length=span.length - 2)
            result.append(Occurrence(span, variable, term, reference in declarations))
    return [occurrence for occurrence in result if line in (None, occurrence.span.line)]


def occurrence_at(document: Document, line: int, column: int) -> Occurrence | None:
    """Find the name under a cursor, or immediately before it.

    Parameters
    ----------
    document
        The parsed text, which may contain errors.
    line, column
        The one-based cursor position, in characters.

    Returns
    -------
    Occurrence | None
        The occurrence, or None if no variable or term is named there.
    """
    for occurrence in occurrences(document, line):
        if 0 <= column - occurrence.span.column <= occurrence.span.length:
            return occurrence
    return None


def _find_declarations(statement: Statement, variable: str | None) -> _References:
    """Yield the declared names. `variable` is the owner if the statement declares terms."""
    if variable is not None:
        for node in statement.tree.names.children:
            yield node, variable, statement.get_name(node)
    elif DECLARATION_KINDS.get(statement.tokens[0].lower()) in ("variable", "constant"):
        token_types = statement.token_types
        if len(token_types) > 1 and token_types[1] in NAME_TOKEN_TYPES:
            yield (node := Node.from_token(1)), (name := statement.get_name(node)), None
            for index, category in enumerate(get_categories(statement)):
                yield statement.tree.range.children[index], name, category


def _find_number_references(document: Document, statement: Statement) -> _References:
    """Yield the names in ranges, definitions, comparisons, hedge amounts and options."""
    tree = statement.tree
    for node in tree.iterate_subtree():
        formulas: Sequence[Node] = ()
        if node.kind in ("range", "definition", "comparison"):
            formulas = node.children
        elif node.kind == "constant":
            formulas = [node.value]
        elif node.kind in ("hedged", "hedged_term"):
            formulas = [hedge for hedge in node.hedges or [node.hedge] if hedge.kind == "call"]
        elif node.kind == "option":
            option, value = statement.get_builtin_name(node), node.value
            if option in SUBSTITUTE_KEYWORDS and (value.kind == "name" or value.is_number):
                name = statement.get_term_name(value)
                if value.is_number or read_substitute_name(statement, option, value):
                    variable = statement.get_name(tree.name) if tree.kind == "variable" else ""
                    if name in document.categories.get(variable, ()):
                        yield value, variable, name
                    continue
            formulas = [] if option in CHOICES or option == "hold" else [value]
        for formula in formulas:
            yield from _find_formula_references(document, statement, formula)


def _find_statement_references(
    document: Document, statement: Statement, owner: str | None
) -> _References:
    tree = statement.tree
    if statement.failure and statement.failure.expected_types:
        yield from _infer_references(statement)
    elif tree.kind == "term":
        value = tree.value
        if owner and value.kind == "call" and statement.get_builtin_name(value) == "categories":
            for category, degree in map(get_category_nodes, value.arguments.children):
                yield category, owner, statement.get_term_name(category)
                if degree:
                    yield from _find_formula_references(document, statement, degree)
        else:
            yield from _find_formula_references(document, statement, value)
    elif tree.kind == "requirement":
        yield from _find_requirement_references(document, statement)
    elif tree.kind == "table":
        yield tree.variable, statement.get_name(tree.variable), None
    elif tree.kind == "variable" and tree.like:
        yield tree.like.variable, statement.get_name(tree.like.variable), None
    for node in tree.iterate_subtree():
        if node.kind in ("clause", "conclusion"):
            variable, is_conclusion = statement.get_name(node), node.kind == "conclusion"
            yield node.variable, variable, None
            yield from _find_value_references(
                document, statement, node.value, variable, is_conclusion
            )


def _find_requirement_references(document: Document, statement: Statement) -> _References:
    constraints = get_requirement_nodes(statement)
    # The two halves of `a < x < b` share their variable.
    roots = (node for item in constraints for node in (item.variable, item.input, *item.values))
    for root in dict.fromkeys(filter(None, roots)):
        yield from _find_formula_references(document, statement, root)
    for item in constraints:
        for node in item.categories:
            yield node, statement.get_name(item.variable), statement.get_term_name(node)


def _find_value_references(
    document: Document, statement: Statement, node: Node, variable: str, is_conclusion: bool
) -> _References:
    if (
        (node.is_number and variable in document.categories)
        or node.kind == "hedged_term"
        or (
            node.kind == "name"
            and not (is_conclusion and document.is_formula_name(variable, statement.get_name(node)))
        )
    ):
        yield node.term, variable, statement.get_term_name(node.term)
    else:
        yield from _find_formula_references(document, statement, node)


def _find_formula_references(document: Document, statement: Statement, root: Node) -> _References:
    for node in get_postfix_nodes(root):
        if (
            node.kind == "name"
            and (name := statement.get_name(node)) != "pi"
            and name in document.value_names
        ):
            yield node, name, None


def _find_row_references(
    document: Document, row: LocatedStatement, table: LocatedStatement, header: LocatedStatement
) -> _References:
    statement, axes = row.statement, get_axis_nodes(header.statement)
    row_variable, column_variable = map(header.statement.get_name, axes)
    for index, cell in enumerate(statement.tree.children):
        if row == header and not index:
            yield from ((node, statement.get_name(node), None) for node in axes)
        elif cell.children:
            is_conclusion = row != header and index > 0
            heading_variable = column_variable if index else row_variable
            variable = table.statement.value.output if is_conclusion else heading_variable
            yield from _find_value_references(
                document, statement, cell.value, variable, is_conclusion
            )


def _infer_references(statement: Statement) -> _References:
    """Without a parse tree, yield the name before each `is` and the last name after it."""
    types = (*statement.token_types, "", "")
    for index in range(1, len(statement.tokens)):
        if types[index] == "IS" and types[index - 1] in NAME_TOKEN_TYPES:
            variable = statement.get_name(node := Node.from_token(index - 1))
            yield node, variable, None
            term_index = index
            while (
                types[term_index + 1] in (*NAME_TOKEN_TYPES, "NOT")
                and types[term_index + 2] != "IS"
            ):
                term_index += 1
            if types[term_index] in NAME_TOKEN_TYPES:
                yield (node := Node.from_token(term_index)), variable, statement.get_name(node)
