"""Linear inequalities that keep a lower membership below its upper one, and an interval in order.

They suffice where the two memberships are nested shapes of one kind. For other pairs,
`footprints.has_valid_footprint` rejects the steps that cross.
"""

from collections.abc import Container, Iterator
from itertools import pairwise, product

from fuzzylang import ir
from fuzzylang.learning.core.footprints import (
    get_number_kinds,
    get_shape_numbers,
    iterate_constant_intervals,
)
from fuzzylang.learning.core.formulas import find_regressors
from fuzzylang.learning.tuning.term_inequalities import Inequality, LinearForm

_ZERO, _ONE = LinearForm(0.0), LinearForm(1.0)


def iterate_footprint_inequalities(
    system: ir.System, moving: Container[int]
) -> Iterator[Inequality]:
    """Yield the inequalities on the entries of the parameter vector at the indices `moving`."""
    if not system.is_type2:
        return
    for term in (term for variable in system.variables for term in variable.terms):
        if isinstance(term, ir.ShapeTerm) and term.lower_bound:
            yield from _constrain_lower_bound(term, term.lower_bound, moving)
    for low, high in iterate_constant_intervals(system):
        yield Inequality(_linearize_number(low, moving), _linearize_number(high, moving), 0.0)


def _constrain_lower_bound(
    term: ir.ShapeTerm, bound: ir.LowerBound, moving: Container[int]
) -> Iterator[Inequality]:
    forms = [
        LinearForm(value, {index: 1.0} if index in moving else {})
        for index, value in enumerate(get_shape_numbers(term), term.offset)
    ]
    start = len(term.function.parameters)
    stop = start + len(bound.parameters)
    height, *lags = forms[stop:]
    yield Inequality(_ZERO, height)
    yield Inequality(height, LinearForm(max(term.function.height, height.value)), 0.0)
    for lag in lags:
        yield from (Inequality(_ZERO, lag, 0.0), Inequality(lag, _ONE))

    numbers = list(zip(forms, get_number_kinds(term), strict=True))
    upper, lower = numbers[:start], numbers[start:stop]
    for form, kind in lower:
        if kind != "position":
            yield Inequality(_ZERO, form * (-1.0 if form.value < 0 else 1.0))
        if kind == "level":
            yield Inequality(form, _ONE, 0.0)
    positions = [form for form, kind in lower if kind == "position"]
    for left, right in pairwise(sorted(positions, key=lambda form: form.value)):
        yield Inequality(left, right)
    # Each number of the lower shape stays on its side of the upper shape's numbers of its kind.
    for (inner, kind), (outer, outer_kind) in product(lower, upper):
        if kind == outer_kind and kind != "level":
            is_below = inner.value <= outer.value
            yield Inequality(*((inner, outer) if is_below else (outer, inner)), 0.0)


def _linearize_number(expression: ir.Expression, moving: Container[int]) -> LinearForm:
    """Return an expression of numbers alone. If it is not linear, the form has no slopes."""
    slots = (i for i, item in enumerate(expression.formula.postfix) if not isinstance(item, str))
    indices = {slot: i for i, slot in enumerate(slots, expression.offset) if i in moving}
    regressors = (find_regressors(expression.formula, indices) if indices else None) or {}
    slopes = {indices[slot]: formula.compute_value({}) for slot, formula in regressors.items()}
    return LinearForm(expression.compute_value(), slopes)
