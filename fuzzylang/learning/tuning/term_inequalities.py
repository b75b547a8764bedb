"""Linear inequalities on the parameter vector that keep the terms valid and meaningful.

Terms stay valid, and their peaks in order. Where a term starts before another ends, it continues
to, and likewise for the ends of the range. The terms that are 0 together at some point were then 0
together somewhere before, so no gap opens, whatever the rules are.

A peak stays in the range, a term that is 1 at an end of the range stays 1 there, and a width stays
within `MAX_WIDTH_RATIO` of its initial value. For a term whose geometry is not linear in its
parameters the inequalities are approximate, and `constraints` also measures each candidate.
"""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise, product
from typing import NamedTuple

from fuzzylang import ir, operators, shapes
from fuzzylang.geometry.fuzzy_set import compute_membership
from fuzzylang.learning.core.memberships import find_peak_indices, find_position_indices
from fuzzylang.learning.core.parameters import find_tested_variables
from fuzzylang.learning.tuning.term_measures import MAX_WIDTH_RATIO, MembershipCurve

_MIN_FRACTION = 0.05
"""The fraction of a distance, width or weight that must remain."""
_WIDTH_MARGIN = 0.004
"""The fraction of the distance to a width limit that is left for rounding the result."""
_MIN_CLIPPED_WIDTH = 1e-6
"""A cut that covers less than this fraction of the range counts as outside it."""


@dataclass(slots=True)
class LinearForm:
    """A number that is linear in the parameter vector: its initial value, and slopes by index."""

    value: float
    slopes: dict[int, float] = field(default_factory=dict)

    def __add__(self, other: LinearForm) -> LinearForm:
        return self._add_multiple(other, 1.0)

    def __sub__(self, other: LinearForm) -> LinearForm:
        return self._add_multiple(other, -1.0)

    def __mul__(self, factor: float) -> LinearForm:
        return LinearForm(self.value * factor, {i: s * factor for i, s in self.slopes.items()})

    def _add_multiple(self, other: LinearForm, factor: float) -> LinearForm:
        slopes = dict(self.slopes)
        for index, slope in other.slopes.items():
            slopes[index] = slopes.get(index, 0.0) + factor * slope
        return LinearForm(self.value + factor * other.value, slopes)


class Inequality(NamedTuple):
    """`upper - lower` stays at least `min_fraction` of its initial value."""

    lower: LinearForm
    upper: LinearForm
    min_fraction: float = _MIN_FRACTION


class _SupportBoundary(NamedTuple):
    position: LinearForm
    is_closed: bool = False
    """Whether the membership is positive at the position itself, as on a vertical edge."""
    center: float = math.nan
    """Its term's center, if the order of the term's positions keeps it on its side of that."""


class _TermForms:
    """The parameters of a shape, as linear forms."""

    def __init__(self, term: ir.ShapeTerm, moving: Container[int]) -> None:
        self.term, self.function, self.shape = term, term.function, term.function.shape
        self.forms = [
            LinearForm(value, {index: 1.0} if index in moving else {})
            for index, value in enumerate(term.function.parameters, term.offset)
        ]
        self.kinds = self.shape.get_parameter_kinds(term.function.parameters)
        self.position_indices = find_position_indices(term.function)
        self.positions = [self.forms[index] for index in self.position_indices]
        self.sorted_positions = sorted(self.positions, key=lambda form: form.value)
        self.peaks = [self.forms[index] for index in find_peak_indices(term.function)]
        self.center = (self.peaks[0] + self.peaks[-1]) * 0.5

    def find_nearest_index(self, x: float) -> int:
        """Return the index of the position that is nearest to x."""
        return min(self.position_indices, key=lambda index: abs(self.forms[index].value - x))


def iterate_inequalities(
    system: ir.System, moving: Container[int], width_limits: bool
) -> Iterator[Inequality]:
    """Yield the inequalities on the entries of the parameter vector at the indices `moving`."""
    for rule in (rule for output in system.outputs for rule in output.rules):
        if rule.index in moving:
            yield from _bound_value(0.0, LinearForm(rule.weight, {rule.index: 1.0}), 1.0)
    tested, negated = find_tested_variables(system), _find_negated_variables(system)
    for variable in system.variables:
        terms = [_TermForms(t, moving) for t in variable.terms if isinstance(t, ir.ShapeTerm)]
        moving_terms = [term for term in terms if any(form.slopes for form in term.forms)]
        if variable.categories:
            # Only the degrees of `categories` terms move. They stay strictly between 0 and 1.
            for form in (form for term in moving_terms for form in term.forms if form.slopes):
                yield from (Inequality(LinearForm(0.0), form), Inequality(form, LinearForm(1.0)))
        elif moving_terms:
            for term in moving_terms:
                yield from _preserve_validity(variable, term)
                if variable.range:
                    curve = MembershipCurve(system, variable, term.term)
                    yield from _preserve_meaning(variable, term, curve)
                    yield from _limit_widths(term, curve) if width_limits else ()
            yield from _preserve_order(terms)
            if width_limits:
                yield from _separate_peaks(
                    [t for t in terms if t.shape.function is not shapes.singleton]
                )
            if variable.index in tested:
                yield from _preserve_overlaps(variable, terms, variable.index in negated)


def _find_negated_variables(system: ir.System) -> set[int]:
    negated = set()
    premises = (rule.premise for output in system.outputs for rule in output.rules)
    for node in ir.iterate_nodes(*premises):
        if isinstance(node, ir.Membership | ir.Hedged):
            hedges = node.hedges if isinstance(node, ir.Membership) else (node.hedge,)
            if any(hedge.function is operators.complement for hedge in hedges):
                negated |= {
                    n.variable for n in ir.iterate_nodes(node) if isinstance(n, ir.Membership)
                }
    return negated


def _bound_value(
    low: float, form: LinearForm, high: float, min_fraction: float = _MIN_FRACTION
) -> Iterator[Inequality]:
    """Keep a number between bounds. One that starts beyond a bound goes no further."""
    yield Inequality(LinearForm(min(low, form.value)), form, min_fraction)
    yield Inequality(form, LinearForm(max(high, form.value)), 0.0)


def _preserve_validity(variable: ir.Variable, term: _TermForms) -> Iterator[Inequality]:
    yield from (Inequality(a, b) for a, b in pairwise(term.sorted_positions))
    is_output = isinstance(variable, ir.Output)
    if not variable.range or (is_output and term.shape.function is shapes.singleton):
        return
    low, high = variable.range
    span = high - low
    for form, kind in zip(term.forms, term.kinds, strict=True):
        if kind == "position":
            yield from _bound_value(low - 2 * span, form, high + 2 * span, 0.0)
        else:
            size = form * (-1.0 if form.value < 0 else 1.0)
            yield from _bound_value(
                0.0, size, 1.0 if kind == "level" else size.value / _MIN_FRACTION
            )
    # An output's range clips its terms, so a peak beyond it has no effect.
    margin = 0.0 if is_output else span / 2
    yield from _bound_value(low - margin, term.center, high + margin, 0.0)


def _preserve_meaning(
    variable: ir.Variable, term: _TermForms, curve: MembershipCurve
) -> Iterator[Inequality]:
    low, high = curve.range
    is_crisp = term.shape.function in (shapes.singleton, shapes.rectangle)
    is_fixed = is_crisp and not isinstance(variable, ir.Output)
    for form, kind in zip(term.forms, term.kinds, strict=True):
        if is_fixed or (kind == "level" and form.value in (0, curve.peak)):
            yield from _bound_value(form.value, form, form.value, 0.0)
        elif kind == "level":
            half = curve.peak / 2
            bottom, top = (0.0, half) if form.value < half else (half, curve.peak)
            yield from (Inequality(LinearForm(bottom), form), Inequality(form, LinearForm(top)))
    peaks = term.positions if term.shape.has_unbounded_support else term.peaks
    for peak in (*peaks, term.center):
        if low <= peak.value <= high:
            yield from _bound_value(low, peak, high, 0.0)
    for end, level in curve.get_end_levels().items():
        yield from _preserve_end_level(term, curve, end, level)


def _preserve_end_level(
    term: _TermForms, curve: MembershipCurve, end: float, level: float
) -> Iterator[Inequality]:
    """Keep `end` in the core; or, if the term only approaches 1 there, in the cut at `level`."""
    has_rate = "rate" in term.kinds
    core = [] if has_rate else [c for c in curve.find_cut(curve.peak) if c[0] <= end <= c[1]]
    cuts = core or sorted(curve.find_cut(level), key=lambda cut: max(cut[0] - end, end - cut[1]))
    for x, side in zip(cuts[0], (-1, 1), strict=True):
        if math.isinf(x):
            continue
        boundary = _linearize_boundary(term, x, side, 1.0)
        boundaries = [boundary]
        if has_rate:
            # The boundary lies offset·rate₀/rate from a center. Two chords bound that hyperbola.
            index = term.find_nearest_index(x)
            rate, offset = term.forms[index + 1], x - term.forms[index].value
            change = LinearForm(1.0) - rate * (1 / rate.value)
            factors = (MAX_WIDTH_RATIO, 1 / MAX_WIDTH_RATIO)
            boundaries = [boundary + change * (offset * factor) for factor in factors]
        yield from (Inequality(LinearForm(side * end), form * side, 0.0) for form in boundaries)
    if not core and "exponent" in term.kinds:
        exponent = term.forms[term.kinds.index("exponent")]
        yield Inequality(LinearForm(exponent.value), exponent, 0.0)


def _limit_widths(term: _TermForms, curve: MembershipCurve) -> Iterator[Inequality]:
    """Limit the scale parameters, the support and the width at half height.

    The last two are limited both in total and within the range, which is all that a shoulder has.
    """
    (low, high), ordered = curve.range, term.sorted_positions
    pairs = zip(term.forms, term.kinds, strict=True)
    sizes = [form for form, kind in pairs if kind not in ("position", "level")]
    for size in sizes or [ordered[-1] - ordered[0]]:
        yield from _limit_ratio(size * math.copysign(1.0, size.value))
    # One side must not take all of the allowed width, far beyond the range.
    for side in (ordered[1] - ordered[0], ordered[-1] - ordered[-2]) if len(ordered) > 2 else ():
        if side.value > 0:
            yield Inequality(side, LinearForm(side.value * MAX_WIDTH_RATIO), _WIDTH_MARGIN)
    for fraction in (0.5,) if term.shape.has_unbounded_support else (0.5, 1e-30):
        for a, b in curve.find_cut(fraction * curve.peak) if curve.peak else ():
            starts = [_linearize_boundary(term, a, -1, fraction)] if a > -math.inf else []
            stops = [_linearize_boundary(term, b, 1, fraction)] if b < math.inf else []
            if starts and stops:
                yield from _limit_ratio(stops[0] - starts[0])
            # The width within the range is the minimum of these differences.
            ends = product([*starts, LinearForm(low)], [*stops, LinearForm(high)])
            clipped, *others = sorted((q - p for p, q in ends), key=lambda form: form.value)
            if clipped.value > _MIN_CLIPPED_WIDTH * (high - low):
                yield from _limit_ratio(clipped)
                minimum = LinearForm(clipped.value / MAX_WIDTH_RATIO)
                yield from (Inequality(minimum, other, _WIDTH_MARGIN) for other in others)


def _limit_ratio(width: LinearForm) -> Iterator[Inequality]:
    yield Inequality(LinearForm(width.value / MAX_WIDTH_RATIO), width, _WIDTH_MARGIN)
    yield Inequality(width, LinearForm(width.value * MAX_WIDTH_RATIO), _WIDTH_MARGIN)


def _linearize_boundary(term: _TermForms, x: float, side: int, fraction: float) -> LinearForm:
    """Return the left (`side` = -1) or right (1) end x of the cut at `fraction` of the peak."""
    if "width" in term.kinds:
        index = term.position_indices[0 if side < 0 else -1]
        center, width = term.forms[index : index + 2]
        linear = center + width * round((x - center.value) / width.value, 9)
    elif "rate" in term.kinds or len(term.positions) == 1:
        linear = term.forms[term.find_nearest_index(x)]
    else:
        # The end lies at a fixed ratio on the outermost segment that contains it.
        segments = list(pairwise(term.sorted_positions[::-side]))
        outer, inner = next((s for s in segments if side * (x - s[1].value) >= 0), segments[-1])
        length = inner.value - outer.value
        ratio = (x - outer.value) / length if length else fraction
        linear = outer + (inner - outer) * round(ratio, 9)
    return LinearForm(x, linear.slopes)


def _preserve_order(terms: list[_TermForms]) -> Iterator[Inequality]:
    centers = sorted((term.center for term in terms), key=lambda center: center.value)
    groups = [list(group) for _, group in groupby(centers, key=lambda center: center.value)]
    for lower, upper in pairwise(groups):
        yield from (Inequality(a, b) for a, b in product(lower, upper))


def _separate_peaks(terms: list[_TermForms]) -> Iterator[Inequality]:
    """Keep peaks apart, since two terms whose peaks nearly coincide would have one meaning."""
    for lower, upper, _ in _preserve_order(terms):
        distance = upper - lower
        yield Inequality(LinearForm(distance.value / MAX_WIDTH_RATIO), distance, _WIDTH_MARGIN)


def _preserve_overlaps(
    variable: ir.Variable, terms: list[_TermForms], is_negated: bool
) -> Iterator[Inequality]:
    starts = [_SupportBoundary(LinearForm(x)) for x in variable.range or ()]
    ends = list(starts)
    # The complement of a term is 0 where the term is 1.
    for term, false_level in product(terms, (0.0, 1.0) if is_negated else (0.0,)):
        if term.shape.has_unbounded_support and not false_level:
            continue
        knots = term.shape.compute_knots(term.function.parameters)
        extent = knots[-1] - knots[0] or abs(knots[0]) or 1.0
        probes = [knots[0] - extent, *((a + b) / 2 for a, b in pairwise(knots)), knots[-1] + extent]
        for x, (before, after) in zip(knots, pairwise(probes), strict=True):
            left, at_knot, right = (
                compute_membership(term.function, u) != false_level for u in (before, x, after)
            )
            knot, peaks = _linearize_knot(term, x), [peak.value for peak in term.peaks]
            center = term.center.value if set(term.kinds) == {"position"} else math.nan
            if (right or at_knot) and not (left and at_knot):
                is_before = knot.value < min(peaks)
                starts.append(_SupportBoundary(knot, at_knot, center if is_before else math.nan))
            if (left or at_knot) and not (right and at_knot):
                is_after = knot.value > max(peaks)
                ends.append(_SupportBoundary(knot, at_knot, center if is_after else math.nan))
    for start, end in product(starts, ends):
        # Most pairs follow from the order of the centers, and would make the count quadratic.
        if start.center < end.center:
            continue
        overlap = end.position.value - start.position.value
        if overlap > 0 or (overlap == 0 and (start.is_closed or end.is_closed)):
            yield Inequality(start.position, end.position)


def _linearize_knot(term: _TermForms, x: float) -> LinearForm:
    """Return a knot, which is a position or a multiple of a width from one."""
    nearest = term.forms[term.find_nearest_index(x)]
    if "width" not in term.kinds:
        return nearest
    width = term.forms[term.kinds.index("width")]
    return nearest + width * ((x - nearest.value) / width.value)
