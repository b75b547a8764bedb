"""The explanation of one point: memberships, the rules that fire, and the output sets."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

lazy import numpy as np

from fuzzylang import ir
from fuzzylang.defuzzifiers import Position
from fuzzylang.engine.compiler.defuzzifiers import compute_rule_weights
from fuzzylang.engine.explanation_format import format_html, format_text
from fuzzylang.engine.polylines import ImpliedTerm, Points, compute_aggregated_points
from fuzzylang.engine.row_errors import get_category
from fuzzylang.engine.trace import Trace
from fuzzylang.geometry.fuzzy_set import compute_membership
from fuzzylang.language.printer import format_rule
from fuzzylang.model import RuleBase
from fuzzylang.operators import select_max_or_nan, select_min_or_nan
from fuzzylang.scalar_math import clip
from fuzzylang.shapes import SHAPES
lazy from fuzzylang.engine.probabilities import compute_probabilities

type Interval = tuple[float, float]

_MIN_STRENGTH = 1e-100
"""Below it, areas are computed from rescaled strengths, so that they do not underflow."""


@dataclass(frozen=True)
class FiredRule:
    """A rule that fires for one output.

    Attributes
    ----------
    index
        Its index in `rulebase.rules`, from 0.
    label, text
        Its label, if any, and its text.
    strength
        Its firing strength. For a type-2 output, the middle of `strength_interval`.
    share
        Its strength over that of all the output's rules; for `cog`, its area over theirs.
    value
        Its conclusion, if that is a formula, a number, a singleton or the code of a class.
    strength_interval, value_interval
        (lower, upper) for a type-2 output, where `value` is the middle of the latter; else None.
    """

    index: int
    label: str | None
    text: str
    strength: float
    share: float
    value: float | None
    implied: ImpliedTerm | None = field(repr=False)
    strength_interval: Interval | None = None
    value_interval: Interval | None = None
    lower_implied: ImpliedTerm | None = field(default=None, repr=False)

    @functools.cached_property
    def points(self) -> Points:
        """Its implied set, as (value, membership) pairs. That of a crisp value is one pair.

        For type-2 it is the upper set.
        """
        return self._compute_points(self.implied, 1)

    @functools.cached_property
    def lower_points(self) -> Points:
        """As `points`, of the lower set. For type-1 they are equal."""
        return self._compute_points(self.lower_implied or self.implied, 0)

    def _compute_points(self, implied: ImpliedTerm | None, side: int) -> Points:
        if implied and self.value is None:
            return implied.compute_points()
        strength = self.strength_interval[side] if self.strength_interval else self.strength
        return ((self.value or 0.0, strength),)


@dataclass(frozen=True)
class OutputExplanation:
    """How the result of one output is computed.

    Attributes
    ----------
    value
        A float, or NaN if there is no result. For classes, a `str`, or None.
    label
        The term that best names the result, as for `Engine.batch`; or None.
    degrees
        The aggregated strength of each term. For type-2, the middle of its interval.
    defuzzifier, aggregation
        The names of the methods.
    rules
        The rules that fire, in written order.
    lacks
        The variables that its rules need, and that are missing or have no result.
    interval
        The type-reduced interval of a type-2 output; else None.
    probabilities
        The probability of each class, if the output has classes and a result; else None.
    """

    value: Any
    label: str | None
    degrees: dict[str, float]
    defuzzifier: str
    aggregation: str
    rules: tuple[FiredRule, ...]
    lacks: tuple[str, ...] = ()
    interval: Interval | None = None
    probabilities: dict[str, float] | None = None

    @functools.cached_property
    def points(self) -> Points:
        """The aggregated set, as (value, membership) pairs; for crisp conclusions, one for each.

        For type-2 it is the upper set.
        """
        if any(rule.implied is None for rule in self.rules):
            return tuple(sorted(rule.points[0] for rule in self.rules if rule.value is not None))
        sets = [rule.implied for rule in self.rules if rule.implied]
        return compute_aggregated_points(sets, self.aggregation)

    @functools.cached_property
    def lower_points(self) -> Points:
        """As `points`, of the lower set. For type-1 they are equal."""
        if any(rule.implied is None for rule in self.rules):
            return tuple(sorted(r.lower_points[0] for r in self.rules if r.value is not None))
        sets = [implied for rule in self.rules if (implied := rule.lower_implied or rule.implied)]
        return compute_aggregated_points(sets, self.aggregation)


@dataclass(frozen=True)
class Explanation:
    """The explanation of one point. `print` shows it as tables.

    Attributes
    ----------
    inputs
        Each input as the rules see it, after clamping and `missing = VALUE`. A category is a `str`.
        With no value it is NaN, or None for a categorical input.
    missing
        The inputs that were given as missing.
    derived
        The value of each derived variable.
    memberships
        By variable and term: of each input, derived variable, and output that a premise tests.
        For a type-2 term it is the middle of its interval.
    membership_intervals
        As `memberships`, with the (lower, upper) of each type-2 term.
    outputs
        An `OutputExplanation` for each output, in evaluation order.
    values
        Every variable as a float. A category or class is its code.
    """

    inputs: dict[str, Any]
    missing: tuple[str, ...]
    derived: dict[str, float]
    memberships: dict[str, dict[str, float]]
    outputs: dict[str, OutputExplanation]
    values: dict[str, float] = field(repr=False)
    system: ir.System = field(repr=False, compare=False)
    membership_intervals: dict[str, dict[str, Interval]] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Convert the explanation to data for JSON.

        Returns
        -------
        dict
            With the keys `inputs`, `missing`, `derived`, `memberships` and `outputs`. For type-2 it
            also has the intervals and `lower_points`.
        """
        keys = ("index", "label", "text", "strength", "share", "value", "points")
        type2_keys = (*keys, "strength_interval", "value_interval", "lower_points")
        outputs = {
            name: {
                "value": output.value,
                "label": output.label,
                "degrees": output.degrees,
                "defuzzifier": output.defuzzifier,
                "rules": [
                    {key: getattr(rule, key) for key in (type2_keys if output.interval else keys)}
                    for rule in output.rules
                ],
                "points": output.points,
                "lacks": output.lacks,
                **({"probabilities": output.probabilities} if output.probabilities else {}),
                **(
                    {"interval": output.interval, "lower_points": output.lower_points}
                    if output.interval
                    else {}
                ),
            }
            for name, output in self.outputs.items()
        }
        return {
            "inputs": self.inputs,
            "missing": self.missing,
            "derived": self.derived,
            "memberships": self.memberships,
            **({"membership_intervals": self.membership_intervals} if self.system.is_type2 else {}),
            "outputs": outputs,
        }

    def __str__(self) -> str:
        return format_text(self)

    def _repr_html_(self) -> str:
        return format_html(self)


def build_explanation(rulebase: RuleBase, point: Sequence[float], trace: Trace) -> Explanation:
    """Return the explanation of `point`, which has a number for each input, from its trace."""
    system = ir.resolve_rulebase(rulebase)
    values = [trace.values[variable.name] for variable in system.variables]
    leaves = (leaf for output in system.outputs for leaf in output.leaves)
    tested = {leaf.variable for leaf in leaves if isinstance(leaf, ir.Membership)}
    bounds = {
        variable.name: {
            term: _compute_term_membership(term, values, variable.index)
            for term in variable.terms
            if isinstance(term, ir.ShapeTerm) or not isinstance(variable, ir.Output)
        }
        for variable in system.variables
        if variable.index in tested or not isinstance(variable, ir.Output)
    }
    memberships = {
        name: {term.name: (low + high) / 2 for term, (low, high) in terms.items()}
        for name, terms in bounds.items()
    }
    intervals = {
        name: {term.name: interval for term, interval in terms.items() if term.is_type2}
        for name, terms in bounds.items()
        if any(term.is_type2 for term in terms)
    }
    outputs = (stage for stage in system.stages if isinstance(stage, ir.Output))
    return Explanation(
        {variable.name: _decode_value(variable, values) for variable in system.inputs},
        tuple(v.name for v, x in zip(system.inputs, point, strict=True) if math.isnan(x)),
        {variable.name: values[variable.index] for variable in system.derived},
        memberships,
        {output.name: _explain_output(rulebase, output, values, trace) for output in outputs},
        trace.values,
        system,
        intervals,
    )


def _decode_value(variable: ir.Variable, values: Sequence[float]) -> float | str | None:
    value = values[variable.index]
    return get_category(variable, value) if variable.categories else value


def _compute_term_membership(term: ir.Term, values: Sequence[float], variable: int) -> Interval:
    match term:
        case ir.FormulaTerm():
            if any(math.isnan(values[index]) for index in term.variables):
                return math.nan, math.nan
            low, high = _compute_ends(term.expressions, values)
            return clip(low, 0.0, 1.0), clip(high, 0.0, 1.0)
        case ir.ShapeTerm():
            x = values[variable]
            low, high = (
                x if math.isnan(x) else compute_membership(f, x) for f in term.get_bounds()
            )
            return low, high


def _compute_ends(expressions: Sequence[ir.Expression], values: Sequence[float]) -> Interval:
    ends = [expression.compute_value(values) for expression in expressions]
    return select_min_or_nan(ends[0], ends[-1]), select_max_or_nan(ends[0], ends[-1])


def _explain_output(
    rulebase: RuleBase, output: ir.Output, values: Sequence[float], trace: Trace
) -> OutputExplanation:
    system, name = ir.resolve_rulebase(rulebase), output.name
    lacks = (
        _find_unavailable(system, output.index, values)
        if math.isnan(values[output.index])
        else set()
    )
    fired: dict[int, FiredRule] = {}
    activations = zip(output.rules, trace.strengths[name], trace.shares[name], strict=True)
    for position, (rule, strength, share) in enumerate(activations):
        if not lacks and (strength > 0 or share > 0):
            written = rulebase.rules[rule.index]
            text = format_rule(written, system.term_names)
            bounds = trace.strength_intervals[name][position] if output.is_type2 else None
            ends, implied = _explain_conclusion(
                output, rule.conclusion, bounds or [strength], values
            )
            value = ends and (ends[0] if ends[0] == ends[1] else ends[0] / 2 + ends[1] / 2)
            intervals = (bounds, ends, implied[0]) if bounds else (None, None, None)
            fired[position] = FiredRule(
                rule.index, written.label, text, strength, share, value, implied[-1], *intervals
            )
    rules = list(fired.values())
    if output.defuzzifier.position is Position.CENTROID and fired:
        is_tiny = max(rule.strength for rule in rules) < _MIN_STRENGTH
        strengths = [
            (i, _MIN_STRENGTH * r.share if is_tiny else r.strength) for i, r in fired.items()
        ]
        areas = compute_rule_weights(system, output, strengths)
        total = sum(areas) or 1.0
        rules = [replace(rule, share=area / total) for rule, area in zip(rules, areas, strict=True)]
    probabilities = None
    if output.categories and not math.isnan(code := values[output.index]):
        scores = np.array(trace.degrees[name][: len(output.categories)])
        fractions = compute_probabilities(output, np.array(code), scores).tolist()
        probabilities = dict(zip(output.categories, fractions, strict=True))
    return OutputExplanation(
        _decode_value(output, values),
        trace.labels[name],
        dict(zip(output.term_indices, trace.degrees[name], strict=True)),
        output.defuzzifier.name,
        output.aggregation,
        tuple(rules),
        tuple(sorted(lacks)),
        trace.intervals.get(name),
        probabilities,
    )


def _find_unavailable(system: ir.System, stage: int, values: Sequence[float]) -> set[str]:
    """Return the variables that block a stage. A derived variable is traced to its inputs."""
    names = set()
    for index in system.get_direct_reads(stage):
        variable, inputs = system.variables[index], system.get_input_reads(index)
        if not math.isnan(values[index]):
            continue
        if isinstance(variable, ir.Derived) and (
            causes := _find_unavailable(system, index, values)
        ):
            names |= causes
        elif isinstance(variable, ir.Output) or not any(
            system.inputs[i].skips_missing and math.isnan(values[i]) for i in inputs
        ):
            names.add(variable.name)
    return names


def _explain_conclusion(
    output: ir.Output,
    conclusion: ir.Conclusion,
    strengths: Sequence[float],
    values: Sequence[float],
) -> tuple[Interval | None, Sequence[ImpliedTerm | None]]:
    """Return a conclusion's crisp interval, and its implied set for each bound in `strengths`."""
    match conclusion:
        case ir.FormulaConclusion():
            return _compute_ends(conclusion.expressions, values), [None]
        case ir.SetConclusion(_, function, implication, lower):
            is_singleton = function.shape is SHAPES["singleton"] and not function.hedges
            ends = (function.parameters[0], function.parameters[0]) if is_singleton else None
            if output.range is None or (is_singleton and output.defuzzifier.is_crisp):
                return ends, [None]
            bounds = zip((lower or function, function), strengths, strict=False)
            return ends, [ImpliedTerm(f, implication, w, output.range) for f, w in bounds]
