"""Validation of requirements."""

from collections.abc import Iterator, Mapping

from fuzzylang.diagnostics import Diagnostic, ModelPath, format_list, format_suggestion
from fuzzylang.model import names
from fuzzylang.model.requirements import DIRECTIONS, Constraint, Requirement, compute_domain
from fuzzylang.model.validation.declarations import make_error, validate_label
from fuzzylang.model.variables import Input, Output, Variable

type Errors = Iterator[Diagnostic]


def validate_requirement(
    requirement: Requirement, variables: Mapping[str, Variable], path: ModelPath
) -> Errors:
    """Yield the errors of a requirement whose constants are inlined."""
    yield from validate_label(requirement.label, (*path, "label"))
    claim, claim_path = requirement.claim, (*path, "claim")
    errors = list(_validate_constraint(claim, Output, variables, claim_path))
    if requirement.input is not None:
        errors += _validate_role(requirement.input, Input, variables, (*path, "input"))
    yield from errors or _validate_claim(requirement, variables, path)
    for index, condition in enumerate(requirement.conditions):
        condition_path = (*path, "conditions", index)
        if errors := list(_validate_constraint(condition, Input, variables, condition_path)):
            yield from errors
            break
        variable = variables[condition.variable]
        if compute_domain(variable, requirement.conditions[: index + 1]) is None:
            low, high = variable.range or (0, 0)
            values = format_list(variable.categories) or f"[{low:g}, {high:g}]"
            hint = f"{variable.name} takes {values}. For alternatives, write one requirement each."
            yield _make_error(condition_path, f"no value of {variable.name} satisfies this", hint)
            break
    if (tolerance := requirement.tolerance) is not None:
        if claim.categories:
            yield _make_error((*path, "tolerance"), "a class has no tolerance", "remove it.")
        elif tolerance < 0:
            message = f"tolerance cannot be negative, got {tolerance:g}"
            yield _make_error((*path, "tolerance"), message, "remove the sign.")


def _make_error(path: ModelPath, message: str, hint: str) -> Diagnostic:
    return make_error("bad-requirement", path, message, hint)


def _validate_role(
    name: str, role: type[Variable], variables: Mapping[str, Variable], path: ModelPath
) -> Errors:
    """Yield an error unless `name` is a variable of the class `role`."""
    if isinstance(variables.get(name), role):
        return
    kind = role.__name__.lower()
    candidates = [key for key, variable in variables.items() if isinstance(variable, role)]
    if name in variables:
        hint = "a requirement claims something about an output, over values of the inputs."
        hint += f"\nThe {kind}s are {format_list(candidates)}."
        yield _make_error(path, f"{name} is not an {kind}", hint)
    else:
        hint = format_suggestion(name, candidates, f"The {kind}s are")
        yield make_error("unknown-variable", path, f'there is no variable "{name}"', hint)


def _validate_constraint(
    constraint: Constraint, role: type[Variable], variables: Mapping[str, Variable], path: ModelPath
) -> Errors:
    name = constraint.variable
    if errors := list(_validate_role(name, role, variables, (*path, "variable"))):
        yield from errors
        return
    categories = variables[name].categories
    if constraint.categories and not categories:
        hint = f"a requirement is crisp, so it tests no term. Write: {name} in [LOW, HIGH]"
        if names.parse_category_number(value := constraint.categories[0]) is not None:
            hint = f"write: {name} = {value}"
        yield _make_error((*path, "categories", 0), f"{name} is a number, not a category", hint)
    elif constraint.values and any(names.parse_category_number(c) is None for c in categories):
        message = f"{name} has categories, which are not numbers"
        yield _make_error(path, message, f"write: {name} is {categories[0]}")
    elif list(constraint.values) != sorted(constraint.values):
        yield _make_error(path, "the bounds are out of order", "write the lower bound first.")
    for index, category in enumerate(constraint.categories if categories else ()):
        if names.find_category(categories, category) is None:
            message = f'{name} has no category "{category}"'
            hint = format_suggestion(category, categories, "Its categories are")
            yield make_error("unknown-term", (*path, "categories", index), message, hint)


def _validate_claim(
    requirement: Requirement, variables: Mapping[str, Variable], path: ModelPath
) -> Errors:
    claim, path = requirement.claim, (*path, "claim")
    if claim.operator in ("<", ">"):
        message = "a claim holds within a tolerance, so it cannot be strict"
        yield _make_error(path, message, f'write "{claim.operator}=".')
    if claim.operator == "is not" or len(claim.categories) > 1:
        yield _make_error(path, "a claim names one class", f"write: {claim.variable} is CLASS")
    if requirement.input is not None and claim.operator not in DIRECTIONS:
        for name in (claim.variable, requirement.input):
            if variables[name].categories:
                hint = f"write: {claim.variable} increases with {requirement.input}"
                yield _make_error(path, f"{name} has categories, so there is no slope", hint)
