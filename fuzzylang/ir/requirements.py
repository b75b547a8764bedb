"""Resolved requirements."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from fuzzylang import model
from fuzzylang.model.names import find_category
from fuzzylang.model.requirements import DIRECTIONS, InputDomain, compute_domain


@dataclass(frozen=True, eq=False, kw_only=True)
class Requirement:
    """A claim about an output, over a box of the inputs."""

    kind: Literal["value", "slope", "increases", "decreases", "class"]
    output: int
    """In `System.variables`, as `input` and the keys of `domain` are."""
    input: int | None
    """For a slope or a direction."""
    bounds: tuple[float, float]
    """For a value or a slope. One end may be infinite."""
    category: int | None
    """For a class: its index among the output's categories."""
    domain: Mapping[int, InputDomain]
    """The values of each input that a condition narrows."""
    tolerance: float | None


def resolve_requirement(
    requirement: model.Requirement, variables: Mapping[str, model.Variable]
) -> Requirement:
    """Resolve a valid requirement. `variables` is in the order of `System.variables`."""
    claim, names = requirement.claim, list(variables)
    kind: Literal["value", "slope", "increases", "decreases", "class"]
    if claim.operator in DIRECTIONS:
        kind = "increases" if claim.operator == "increases" else "decreases"
    else:
        kind = "class" if claim.categories else "slope" if requirement.input else "value"
    domains = {
        names.index(name): compute_domain(variables[name], requirement.conditions)
        for name in (condition.variable for condition in requirement.conditions)
    }
    classes = variables[claim.variable].categories
    return Requirement(
        kind=kind,
        output=names.index(claim.variable),
        input=names.index(requirement.input) if requirement.input else None,
        bounds=claim.get_interval(),
        category=find_category(classes, claim.categories[0]) if claim.categories else None,
        domain={index: domain for index, domain in domains.items() if domain},
        tolerance=requirement.tolerance,
    )
