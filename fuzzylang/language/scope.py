"""What statements take from the rest of their file: constants, and what `like` inherits."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from fuzzylang.diagnostics import Diagnostic, RuleBaseError
from fuzzylang.language.keywords import FOREIGN_CONSTANT_KEYWORDS, NAME_TOKEN_TYPES
from fuzzylang.language.model_builder import PLACEHOLDER_RANGE, build_statement
from fuzzylang.language.statement import Statement, parse_name
from fuzzylang.language.statement_splitter import normalize_text
from fuzzylang.model import Constant, Variable
from fuzzylang.model.constants import evaluate_constants

_CONSTANT_START = re.compile(
    rf"""\s*(?:const|{"|".join(FOREIGN_CONSTANT_KEYWORDS)})[\s"']""", re.IGNORECASE
)


def get_constant_name(statement: Statement) -> str | None:
    """Return the name that a statement declares as a constant, or is meant to, or else None."""
    tokens = statement.tokens
    if statement.failure and not _CONSTANT_START.match(normalize_text(statement.text)):
        return None
    if statement.tree.kind not in ("constant", "invalid") or len(tokens) < 2:
        return None
    return parse_name(tokens[1]) if statement.token_types[1] in NAME_TOKEN_TYPES else None


def read_constants(texts: Iterable[str]) -> tuple[Mapping[str, float], dict[str, Diagnostic]]:
    """Evaluate the `const` statements among `texts`, before any other statement is built.

    Returns the value of each constant, which is NaN if it is invalid, and the error of one
    constant in each cycle.
    """
    declared: dict[str, Constant | None] = {}
    for text in texts:
        if _CONSTANT_START.match(normalize_text(text)):
            statement = build_statement(text)
            if (name := get_constant_name(statement)) is not None:
                declared[name] = statement.value
    constants = list(filter(None, declared.values()))
    cycle_errors: dict[str, Diagnostic] = {}
    while True:
        try:
            values = evaluate_constants(constants)
            break
        except RuleBaseError as error:
            (diagnostic,) = error.diagnostics
            cycle_errors[constants.pop(int(diagnostic.path[1])).name] = diagnostic
    finite = {name: value for name, value in values.items() if math.isfinite(value)}
    return frozendict({name: finite.get(name, math.nan) for name in declared}), cycle_errors


def inherit_domain(
    fields: dict[str, Any], declared: Mapping[str, dict[str, Any]]
) -> dict[str, Any]:
    """Return the `range` or `categories` field of a variable, or else that of its `like`."""
    visited = set()
    keys: tuple[str, ...] = ("range", "categories")
    while not (domain := {key: fields[key] for key in keys if key in fields}):
        source = fields.get("like")
        if source is None:
            break
        if source in visited or source not in declared:
            return {"range": PLACEHOLDER_RANGE}
        visited.add(source)
        fields = declared[source]
    return domain


def find_term_owners(variables: Iterable[Variable]) -> dict[str, dict[str, str]]:
    """Map each variable's categories, inherited terms and own terms to the declaring variable."""
    by_name = {variable.name: variable for variable in variables}
    owners: dict[str, dict[str, str]] = {}
    for name in by_name:
        chain: dict[str, Variable] = {}
        source: str | None = name
        while source in by_name and source not in chain and source not in owners:
            chain[source] = by_name[source]
            source = by_name[source].like
        inherited = owners.get(source or "", {})
        for variable in reversed(chain.values()):
            own = (*variable.categories, *(term.name for term in variable.terms))
            inherited = inherited | {term: inherited.get(term, variable.name) for term in own}
            owners[variable.name] = inherited
    return owners
