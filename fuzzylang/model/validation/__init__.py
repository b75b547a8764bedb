"""Validation of a rule-base. Each error has the path of the invalid part, and a hint."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from fuzzylang.diagnostics import Diagnostic, ModelPath
from fuzzylang.model import names
from fuzzylang.model.constants import inline_constants
from fuzzylang.model.dependencies import find_dependencies
from fuzzylang.model.expansion import expand_terms
from fuzzylang.model.validation.declarations import (
    make_error,
    validate_name,
    validate_options,
    validate_value_name,
)
from fuzzylang.model.validation.references import ReferenceValidator
from fuzzylang.model.validation.requirements import validate_requirement
from fuzzylang.model.validation.variables import validate_like, validate_variable
from fuzzylang.model.variables import Variable

if TYPE_CHECKING:
    from fuzzylang.model.rulebase import RuleBase

_FIELD_BY_KIND = {"input": "inputs", "derived": "derived", "output": "outputs"}


def validate_rulebase(rulebase: RuleBase) -> Iterator[Diagnostic]:
    """Yield every error of a rule-base whose constants are bound."""
    if rulebase.name is not None:
        yield from validate_name(rulebase.name, ("name",))
    duplicates = list(_validate_unique_names(rulebase))
    yield from duplicates
    for index, constant in enumerate(rulebase.constants):
        yield from validate_value_name(constant.name, ("constants", index, "name"))
    constant_names = [constant.name for constant in rulebase.constants]
    rulebase = inline_constants(rulebase)
    yield from validate_options(rulebase.options, "system", ())
    for kind, example in (("input", "x"), ("output", "y")):
        if not getattr(rulebase, _FIELD_BY_KIND[kind]):
            hint = f"declare one, such as: {kind} {example} in [0, 1]"
            yield make_error("incomplete", (), f"the rule-base has no {kind}", hint)

    declaration_errors = list(_validate_declarations(rulebase))
    yield from declaration_errors
    unresolved = _find_unresolved_likes(rulebase, [*duplicates, *declaration_errors])
    if unresolved:
        rulebase = _remove_likes(rulebase, unresolved)
    terms = expand_terms(rulebase)
    validator = ReferenceValidator(rulebase, terms, constant_names, unresolved)
    for variable, _, path in _iterate_variables(rulebase):
        yield from validator.validate_variable(variable, path)
    for index, rule in enumerate(rulebase.rules):
        yield from validator.validate_rule(rule, ("rules", index))
    for index, requirement in enumerate(() if declaration_errors else rulebase.requirements):
        path = ("requirements", index)
        yield from validate_requirement(requirement, rulebase.get_variables(), path)
    if not duplicates:
        hint = "to feed a result back, declare an input for its previous value."
        subject = "a variable" if rulebase.derived else "an output"
        graph = find_dependencies(rulebase, terms)
        yield from _validate_acyclic(graph, f"{subject} depends on itself", hint)


def _iterate_variables(rulebase: RuleBase) -> Iterator[tuple[Variable, str, ModelPath]]:
    """Yield each variable with the keyword of its statement and its path."""
    for kind, field in _FIELD_BY_KIND.items():
        for index, variable in enumerate(getattr(rulebase, field)):
            yield variable, kind, (field, index)


def _find_unresolved_likes(rulebase: RuleBase, errors: list[Diagnostic]) -> set[str]:
    """Return the variables whose inherited terms cannot be computed, because of `errors`."""
    if not errors:
        return set()
    invalid_paths = {error.path[:2] for error in errors}
    items = list(_iterate_variables(rulebase))
    invalid = {variable.name for variable, _, path in items if path in invalid_paths}
    while heirs := {v.name for v, *_ in items if v.like in invalid} - invalid:
        invalid |= heirs
    return {variable.name for variable, *_ in items if variable.like and variable.name in invalid}


def _remove_likes(rulebase: RuleBase, variable_names: set[str]) -> RuleBase:
    changes = {
        field: tuple(
            variable.replace_unchecked(like=None) if variable.name in variable_names else variable
            for variable in getattr(rulebase, field)
        )
        for field in _FIELD_BY_KIND.values()
    }
    return rulebase.replace_unchecked(**changes)


def _validate_unique_names(rulebase: RuleBase) -> Iterator[Diagnostic]:
    declared: dict[str, str] = {}
    for field in ("constants", *_FIELD_BY_KIND.values()):
        for index, item in enumerate(getattr(rulebase, field)):
            if (key := names.normalize_name(item.name)) in declared:
                message = f'"{item.name}" is already declared, as "{declared[key]}"'
                hint = "rename one. Case, hyphens and underscores do not tell variables apart."
                yield make_error("duplicate-name", (field, index, "name"), message, hint)
            declared.setdefault(key, item.name)


def _validate_declarations(rulebase: RuleBase) -> Iterator[Diagnostic]:
    variables = rulebase.get_variables()
    like_graph = {}
    for variable, kind, path in _iterate_variables(rulebase):
        yield from validate_variable(variable, path)
        yield from validate_options(variable.options, kind, path, variable.categories)
        if variable.like is not None:
            yield from validate_like(variable, variable.like, variables, (*path, "like"))
            like_graph[variable.name] = {variable.like: (*path, "like")}
    hint = "declare the terms on one of them, and remove its `like`."
    yield from _validate_acyclic(like_graph, "a variable is like itself", hint)


def _validate_acyclic(
    graph: Mapping[str, Mapping[str, ModelPath]], message: str, hint: str
) -> Iterator[Diagnostic]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1]
        path = graph[cycle[1]][cycle[0]]
        yield make_error("cycle", path, f"{message}: {' -> '.join(cycle)}", hint)
