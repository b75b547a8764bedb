"""The options in force for each variable, after inheritance from the system and the defaults."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fuzzylang.defuzzifiers import CENTER_AVERAGE, CENTROID, HIGHEST_SCORE, TypeReduction
from fuzzylang.model.variables import Input, Output, Term, Variable

if TYPE_CHECKING:
    from fuzzylang.model.rulebase import RuleBase


@dataclass(frozen=True, slots=True)
class EffectiveOptions:
    """As `Options`, with the default of each. None means that the feature is off."""

    and_: str = "min"
    or_: str = "max"
    implication: str = "min"
    aggregation: str = "max"
    defuzzifier: str = CENTROID.name
    default: float | str | None = None
    hold: bool = False
    samples: int | None = None
    outside: str = "keep"
    missing: float | str | None = None
    type_reduction: str = TypeReduction.KARNIK_MENDEL.value
    unknown: str = "error"
    temperature: float | None = None


def inherit_options(
    rulebase: RuleBase, terms: Mapping[str, Sequence[Term]]
) -> dict[str, EffectiveOptions]:
    """Return the effective options of each variable, given the result of `expand_terms`."""
    concluded: dict[str, set[str | None]] = defaultdict(set)
    for rule in rulebase.rules:
        for conclusion in rule.conclusions:
            concluded[conclusion.variable].add(conclusion.term)
    return {
        name: _inherit_variable_options(rulebase, variable, terms[name], concluded[name])
        for name, variable in rulebase.get_variables().items()
    }


def _inherit_variable_options(
    rulebase: RuleBase, variable: Variable, terms: Sequence[Term], concluded: set[str | None]
) -> EffectiveOptions:
    inherited: tuple[str, ...] = ()
    if isinstance(variable, Input):
        inherited = ("outside", "missing")
    elif isinstance(variable, Output):
        inherited = ("and_", "or_", "implication", "aggregation", "hold", "type_reduction")
        inherited += () if variable.categories else ("defuzzifier", "default", "samples")
    values = {name: getattr(rulebase.options, name) for name in inherited}
    if isinstance(variable, Output) and not values.get("defuzzifier"):
        values["defuzzifier"] = _choose_defuzzifier(variable, terms, concluded)
    layers = (*values.items(), *vars(variable.options).items())
    return EffectiveOptions(**{name: value for name, value in layers if value is not None})


def _choose_defuzzifier(output: Output, terms: Sequence[Term], concluded: set[str | None]) -> str:
    """`concluded` has the concluded term names, and None if a rule concludes a formula."""
    if output.categories:
        return HIGHEST_SCORE.name
    shapes = [term.shape for term in terms if term.name in concluded or not concluded]
    is_crisp = None in concluded or not shapes or None in shapes or "singleton" in shapes
    return (CENTER_AVERAGE if is_crisp else CENTROID).name
