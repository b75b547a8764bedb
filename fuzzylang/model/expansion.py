"""Expansion of `like` and of categories into ordinary terms."""

import math
from collections.abc import Iterator
from fractions import Fraction
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

from fuzzylang.model.formula import Formula
from fuzzylang.model.variables import LowerShape, Output, Term, Variable, compute_category_codes
from fuzzylang.shapes import SHAPES

if TYPE_CHECKING:
    from fuzzylang.model.rulebase import RuleBase

type Range = tuple[float, float]

# Keeps a mapped number finite, so that validation can report the term instead of overflowing.
_MAX_MAGNITUDE = Fraction(1e308)


def expand_terms(rulebase: RuleBase) -> dict[str, tuple[Term, ...]]:
    """Return all terms of each variable, as shapes and formulas.

    The order is: a singleton for each category, the terms taken by `like`, the declared terms.
    The constants of `rulebase` must be inlined.
    """
    variables = rulebase.get_variables()
    graph = {name: [v.like] if v.like else [] for name, v in variables.items()}
    declared: dict[str, list[Term]] = {}
    for name in TopologicalSorter(graph).static_order():
        variable = variables[name]
        inherited = declared[variable.like] if variable.like else []
        source = variables[variable.like or name]
        declared[name] = [*(_map_term(t, source, variable) for t in inherited), *variable.terms]
    return {name: tuple(_expand_categories(v, declared[name])) for name, v in variables.items()}


def _expand_categories(variable: Variable, terms: list[Term]) -> Iterator[Term]:
    categories = variable.categories
    codes = dict(zip(categories, compute_category_codes(categories), strict=True))
    for category, code in codes.items():
        yield Term(name=category, shape="singleton", parameters=(code,))
    for term in terms:
        if term.categories and categories:
            degrees = dict(term.categories)
            points = sorted((code, degrees.get(category, 0.0)) for category, code in codes.items())
            term = Term(name=term.name, shape="points", parameters=sum(points, ()))
        yield term


def _map_term(term: Term, source: Variable, target: Variable) -> Term:
    """Return a term of `source`, mapped linearly onto the range of `target`."""
    if term.categories or source.range is None or target.range is None:
        return term
    formulas, ranges = term.get_formulas().items(), (source.range, target.range)
    if term.formula and isinstance(target, Output):
        return term.replace(**{field: _map_formula(f, *ranges) for field, f in formulas})
    if term.formula:
        argument = {source.name: _map_formula(Formula(postfix=(target.name,)), *ranges[::-1])}
        return term.replace(**{field: f.substitute_names(argument) for field, f in formulas})
    lower = term.lower and term.lower.replace(parameters=_map_parameters(term.lower, *ranges))
    return term.replace(parameters=_map_parameters(term, *ranges), lower=lower)


def _map_parameters(term: Term | LowerShape, source: Range, target: Range) -> list[float]:
    assert term.shape is not None
    scale, offset = _compute_linear_map(source, target)
    factors = {"position": scale, "width": scale, "rate": 1 / scale}
    kinds = SHAPES[term.shape].get_parameter_kinds(term.parameters)
    return [
        _round_fraction(Fraction(value) * factors.get(kind, 1) + offset * (kind == "position"))
        for value, kind in zip(term.parameters, kinds, strict=True)
    ]


def _compute_linear_map(source: Range, target: Range) -> tuple[Fraction, Fraction]:
    """Return (scale, offset) exactly, so that the ends of the range map to the ends."""
    source_low, source_high, target_low, target_high = map(Fraction, (*source, *target))
    scale = (target_high - target_low) / (source_high - source_low)
    return scale, target_low - scale * source_low


def _map_formula(formula: Formula, source: Range, target: Range) -> Formula:
    if source == target:
        return formula
    scale, offset = _compute_linear_map(source, target)
    if not formula.get_variables() and math.isfinite(value := formula.compute_value({})):
        return Formula(postfix=(_round_fraction(Fraction(value) * scale + offset),))
    operations = (source[0], "-()", _round_fraction(scale), "*()", target[0], "+()")
    return Formula(postfix=(*formula.postfix, *operations))


def _round_fraction(value: Fraction) -> float:
    return float(max(-_MAX_MAGNITUDE, min(value, _MAX_MAGNITUDE)))
