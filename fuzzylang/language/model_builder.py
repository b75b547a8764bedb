"""Conversion of one statement's parse tree to model objects."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from fuzzylang.diagnostics import RuleBaseError, format_suggestion
from fuzzylang.language.aliases import get_foreign_name_hint
from fuzzylang.language.nodes import Node
from fuzzylang.language.option_builder import build_options, get_categories, to_model_fields
from fuzzylang.language.requirement_builder import build_requirement
from fuzzylang.language.rule_builder import build_row, build_rule, build_table
from fuzzylang.language.statement import PI_ALIASES, ConstantValues, Statement
from fuzzylang.language.syntax_errors import diagnose_failure
from fuzzylang.language.type2_errors import LOWER_SHAPE_HINT
from fuzzylang.model import Constant, Formula, LowerShape, Partition, Term
from fuzzylang.operators import FUNCTIONS
from fuzzylang.shapes import SHAPES

PLACEHOLDER_RANGE = (0, 1)
PLACEHOLDER_FORMULA = Formula(postfix=(0.0,))
"""These replace what is invalid, so that the rest of the file is still validated."""


@lru_cache(maxsize=1 << 14)
def build_statement(text: str, constants: ConstantValues = None) -> Statement:
    """Parse a statement and convert it to model objects.

    Parameters
    ----------
    text
        The source text of one statement.
    constants
        The constants of its file, in a hashable mapping.

    Returns
    -------
    Statement
        The statement, with `value` and `errors` set. It is cached, so do not modify it.
    """
    statement = Statement(text, constants)
    if statement.failure:
        statement.errors.append(diagnose_failure(statement, statement.failure))
        return statement
    try:
        statement.value = _BUILDERS[statement.tree.kind](statement, statement.tree)
    except RuleBaseError as error:
        for diagnostic in error.diagnostics:
            statement.add_error(
                statement.tree, diagnostic.code, diagnostic.message, diagnostic.hint
            )
    return statement


def _build_system(statement: Statement, node: Node) -> dict[str, Any]:
    name = statement.get_name(node.name) if node.name else None
    return {"name": name, **to_model_fields(build_options(statement, node.options, "system"))}


def _build_constant(statement: Statement, node: Node) -> Constant | None:
    value = statement.evaluate_constant(node.value)
    return None if value is None else Constant(name=statement.get_name(node.name), value=value)


def _build_variable(statement: Statement, node: Node) -> dict[str, Any]:
    """With `like` and no range, the fields have neither `range` nor `categories`."""
    keyword, name = statement.tokens[0].lower(), statement.get_name(node.name)
    fields = {
        "name": name,
        "unit": statement.get_string(node.unit) if node.unit else "",
        "like": statement.get_name(node.like.variable) if node.like else None,
        **to_model_fields(build_options(statement, node.options, keyword)),
    }
    formula_hint = f"write: derived {name} in [low, high] = FORMULA"
    if categories := get_categories(statement):
        fields["categories"] = categories
    elif node.range:
        fields["range"] = _build_range(statement, node.range) or PLACEHOLDER_RANGE
    elif keyword != "output" and not node.like:
        hint = f"write: input {name} in [low, high]" if keyword == "input" else formula_hint
        statement.add_error(node.name, "bad-range", f"{name} needs a range", hint)
        fields["range"] = PLACEHOLDER_RANGE
    if keyword != "derived":
        if node.definition:
            message = f"an {keyword} takes no formula"
            statement.add_error(node.definition, "syntax", message, formula_hint)
    elif node.definition:
        fields["formula"] = statement.build_formula(node.definition.value)
    else:
        statement.add_error(node.name, "bad-formula", f"{name} needs a formula", formula_hint)
        fields["formula"] = PLACEHOLDER_FORMULA
    return fields


def _build_range(statement: Statement, node: Node) -> tuple[float, ...] | None:
    names = [statement.get_name(bound) for bound in node.children if bound.kind == "name"]
    if len(names) == 2 and not any(statement.is_constant(n) or n in PI_ALIASES for n in names):
        hint = (
            f"for categories, write: in {{{', '.join(names)}}}\nFor a number: const {names[0]} = 0"
        )
        bounds = Node("range", node.start + 1, node.stop)
        statement.add_error(bounds, "bad-range", "a range takes numbers or constants", hint)
        return None
    return _evaluate_constants(statement, node.children)


def get_category_nodes(argument: Node) -> tuple[Node, Node | None]:
    """Return the category and the degree, which is optional, of an argument of `categories`."""
    return (
        (argument.name, argument.value) if argument.kind == "named_argument" else (argument, None)
    )


def _build_category_term(statement: Statement, name: str, call: Node) -> Term | None:
    pairs = list(map(get_category_nodes, call.arguments.children))
    if not pairs or not all(node.kind == "name" or node.is_number for node, _ in pairs):
        hint = "write: categories(a = 1, b = 0.5)"
        statement.add_error(call, "bad-parameters", "expected categories and their degrees", hint)
        return None
    degrees = [statement.evaluate_constant(degree) if degree else 1.0 for _, degree in pairs]
    names = [statement.get_term_name(node) for node, _ in pairs]
    categories = tuple((n, d) for n, d in zip(names, degrees, strict=True) if d is not None)
    return Term(name=name, categories=categories) if len(categories) == len(pairs) else None


def _build_term(statement: Statement, node: Node) -> Term | Partition | None:
    name, value = statement.get_name(node.names), node.value
    is_shape = value.kind == "call" and statement.get_builtin_name(value) not in FUNCTIONS
    shape = statement.get_builtin_name(value) if is_shape else None
    if node.options and shape in (None, "categories"):
        kind = "an interval" if value.kind == "bounds" else "a formula"
        message = f"{'a list of categories' if shape else kind} takes no options"
        hint = "only a shape has a height and a lower membership."
        if not shape and statement.get_builtin_name(node.options.children[0]).startswith("lower"):
            hint = f"for an interval, write: {name} = [low, high]"
        statement.add_error(node.options, "bad-option", message, hint)
    if shape == "partition":
        return _build_partition(statement, node)
    if len(node.names.children) > 1:
        message = "only a partition declares several terms at once"
        hint = "declare each term on its own line, or write partition(peak, peak, ...)."
        statement.add_error(node.names, "syntax", message, hint)
    elif shape is None:
        return Term(name=name, **statement.build_formula_fields(value))
    elif shape == "categories":
        return _build_category_term(statement, name, value)
    else:
        fields = _build_shape_fields(statement, value, ("partition", "categories"))
        options = _build_term_options(statement, node.options, "term")
        return Term(name=name, **fields, **options) if fields else None
    return None


def _build_shape_fields(
    statement: Statement, call: Node, other_names: Sequence[str] = ()
) -> dict[str, Any] | None:
    """Return `shape` and `parameters`, or None after an error. Hints also list `other_names`."""
    shape = statement.get_builtin_name(call)
    if shape not in SHAPES:
        message = f'there is no shape "{statement.get_name(call)}"'
        hint = get_foreign_name_hint(shape) or format_suggestion(
            shape, [*SHAPES, *other_names], "The shapes are", unlisted=FUNCTIONS
        )
        statement.add_error(call.name, "unknown-shape", message, hint)
        return None
    parameters = _evaluate_constants(statement, _validate_arguments(statement, call, shape))
    return None if parameters is None else {"shape": shape, "parameters": parameters}


def _build_term_options(statement: Statement, node: Node, scope: str) -> dict[str, Any]:
    """Convert a `with` list to fields of `Term` or `Partition`."""
    options = build_options(statement, node, scope)
    if lower := options.pop("lower", None):
        if lower.kind != "call":
            hint = LOWER_SHAPE_HINT
            if lower.is_number:
                factor = "".join(statement.tokens[lower.start : lower.stop])
                hint = f"to scale the term's own shape, write: lower-height = {factor}"
            statement.add_error(lower, "bad-option", "lower takes a shape", hint)
        elif fields := _build_shape_fields(statement, lower):
            options["lower"] = LowerShape(**fields)
    return {name.replace("-", "_"): value for name, value in options.items()}


def _evaluate_constants(
    statement: Statement, nodes: Sequence[Node] | None
) -> tuple[float, ...] | None:
    values = [value for value in map(statement.evaluate_constant, nodes or ()) if value is not None]
    return tuple(values) if nodes is not None and len(values) == len(nodes) else None


def _build_partition(statement: Statement, node: Node) -> Partition | None:
    names, call = node.names, node.value
    options = _build_term_options(statement, node.options, "partition")
    nodes, name_count = _validate_arguments(statement, call, "partition"), len(names.children)
    if nodes is not None and (name_count != len(nodes) or name_count < 2):
        plural = "s" * (name_count > 1)
        message = f"this partition has {name_count} name{plural} and {len(nodes)} peaks"
        hint = "give two or more names, and a peak for each: low, high = partition(0, 1)"
        statement.add_error(call, "bad-parameters", message, hint)
    elif peaks := _evaluate_constants(statement, nodes):
        term_names = tuple(map(statement.get_name, names.children))
        partition = Partition(names=term_names, peaks=peaks, **options)
        # Expand now, so that an overflow in the outer triangles is reported at this statement.
        partition.build_terms(shoulders=False)
        return partition
    return None


def get_parameter_nodes(statement: Statement, call: Node) -> list[Node]:
    """Order a shape's positional and named arguments.

    Parameters
    ----------
    statement
        A term declaration.
    call
        Its shape call, whose arguments are valid.

    Returns
    -------
    list[Node]
        The value nodes, in the order of `Term.parameters`.
    """
    arguments = call.arguments.children
    named = {
        statement.get_builtin_name(node): node.value
        for node in arguments
        if node.kind == "named_argument"
    }
    order = SHAPES[statement.get_builtin_name(call)].parameters if named else ()
    positional = arguments[: len(arguments) - len(named)]
    return [*positional, *(named[name] for name in order if name in named)]


def _validate_arguments(statement: Statement, call: Node, shape: str) -> list[Node] | None:
    """Return the value nodes in parameter order, or None after adding an error."""
    arguments = call.arguments.children
    named_indices = (index for index, node in enumerate(arguments) if node.kind == "named_argument")
    if (first_named := next(named_indices, None)) is None:
        return list(arguments)
    if shape == "partition" or SHAPES[shape].is_variadic:
        message = f"{shape} takes no named parameters"
        statement.add_error(arguments[first_named], "bad-parameters", message, "list the numbers.")
        return None
    names = SHAPES[shape].parameters
    missing, hint = list(names[first_named:]), f"write {shape}({', '.join(names)})."
    for node in arguments[first_named:]:
        name = statement.get_builtin_name(node)
        if node.kind == "named_argument" and name in missing:
            missing.remove(name)
            continue
        if node.kind != "named_argument":
            message = "a positional parameter cannot follow a named one"
        elif name in names:
            message = f'the parameter "{name}" is given twice'
        else:
            message = f'{shape} has no parameter "{name}"'
            hint = format_suggestion(name, names, "Its parameters are")
        statement.add_error(node, "bad-parameters", message, hint)
        return None
    if missing:
        message = f'{shape} is missing the parameter "{missing[0]}"'
        statement.add_error(call, "bad-parameters", message, hint)
        return None
    return get_parameter_nodes(statement, call)


_BUILDERS: dict[str, Callable[[Statement, Node], object]] = {
    "system": _build_system,
    "constant": _build_constant,
    "variable": _build_variable,
    "term": _build_term,
    "rule": build_rule,
    "table": build_table,
    "row": build_row,
    "requirement": build_requirement,
}
