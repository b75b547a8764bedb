"""Conversion of a `with` list to option values."""

from collections.abc import Sequence
from typing import Any

from fuzzylang.diagnostics import format_suggestion
from fuzzylang.language.aliases import get_foreign_name_hint, get_foreign_value_hint
from fuzzylang.language.nodes import Node
from fuzzylang.language.statement import PI_ALIASES, Statement
from fuzzylang.model import Options
from fuzzylang.model.names import find_category
from fuzzylang.model.options import CHOICES, NO_OPTIONS, SCOPES, SKIP

SUBSTITUTE_KEYWORDS = {"default": "nan", "missing": SKIP}
"""The options whose value is a number, a category, or this keyword."""
OPTIONS_BY_SCOPE = SCOPES | {
    "rule": ("weight", *SCOPES["rule"]),
    "term": ("height", "lower", "lower-height", "lower-lag"),
    "partition": ("lower-height", "lower-lag"),
    "requirement": ("tolerance",),
    "and": ("and",),
    "or": ("or",),
}
"""The valid options of each kind of statement, and of a parenthesized `and` or `or`."""
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


def build_options(statement: Statement, node: Node, scope: str) -> dict[str, Any]:
    """Return the valid options of a `with` list, and add an error for each of the others."""
    options: dict[str, Any] = {}
    for option in node.children:
        name = statement.get_builtin_name(option.name)
        if name not in OPTIONS_BY_SCOPE[scope]:
            scopes = [
                key for key, names in OPTIONS_BY_SCOPE.items() if name in names and key != name
            ]
            hint = get_foreign_name_hint(name) or format_suggestion(
                name, OPTIONS_BY_SCOPE[scope], "The options here are"
            )
            hint = f"set it on the {' or '.join(scopes)}." if scopes else hint
            if scope == "partition" and "term" in scopes:
                hint = "it needs a single shape: a partition takes lower-height and lower-lag."
            statement.add_error(option.name, "bad-option", f'"{name}" is not an option here', hint)
        elif name in options:
            statement.add_error(option.name, "bad-option", f"{name} is set twice", "remove one.")
        elif (value := _build_option_value(statement, name, option.value)) is not None:
            options[name] = value
    return options


def _build_option_value(statement: Statement, name: str, node: Node) -> Any:
    if name == "lower":
        return node  # The term's builder converts the shape.
    if node.kind == "name":
        text = statement.get_builtin_name(node)
    else:
        text = " ".join(statement.tokens[node.start : node.stop])
    if name in CHOICES or name == "hold":
        choices = CHOICES.get(name, ("true", "false"))
        if text in (_BOOLEANS if name == "hold" else choices):
            return _BOOLEANS.get(text, text)
        hint = get_foreign_value_hint(name, text) or format_suggestion(text, choices)
        statement.add_error(node, "bad-option", f'{name} cannot be "{text}"', hint)
        return None
    is_substitute_name = name in SUBSTITUTE_KEYWORDS and node.kind == "name"
    if is_substitute_name and (word := read_substitute_name(statement, name, node)) is not None:
        return word
    number = statement.evaluate_constant(node)
    if name == "samples" and type(number) is float:
        if number.is_integer():
            return int(number)
        message = f"samples must be an integer, got {number}"
        statement.add_error(node, "bad-option", message, "for example: samples = 101")
        return None
    return number


def get_categories(statement: Statement) -> Sequence[str]:
    """Return the categories that a statement lists between braces."""
    tree = statement.tree
    if tree.kind != "variable" or tree.range.kind != "categories":
        return ()
    return tuple(map(statement.get_term_name, tree.range.children))


def read_substitute_name(statement: Statement, option: str, node: Node) -> str | None:
    """Return the category or keyword that `default` or `missing` names, or None for a number."""
    name, categories = statement.get_name(node), get_categories(statement)
    if name not in categories and statement.get_builtin_name(node) == SUBSTITUTE_KEYWORDS[option]:
        return SUBSTITUTE_KEYWORDS[option]
    if find_category(categories, name) is not None:
        return name
    if statement.is_constant(name) or name in PI_ALIASES:
        return None
    may_have_categories = categories or (statement.tree.kind == "variable" and statement.tree.like)
    return name if may_have_categories or option == "missing" else None


def to_model_fields(options: dict[str, Any]) -> dict[str, Any]:
    """Convert the values of a `with` list to keyword arguments of a model class.

    Parameters
    ----------
    options
        The values by option name.

    Returns
    -------
    dict[str, Any]
        `weight`, if present, and the other values as `options`. Empty if `options` is empty.
    """
    if not options:
        return {}
    others = {name: value for name, value in options.items() if name != "weight"}
    weight = {"weight": options["weight"]} if "weight" in options else {}
    return weight | {"options": Options(**others) if others else NO_OPTIONS}
