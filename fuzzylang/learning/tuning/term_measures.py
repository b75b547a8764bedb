"""Measurements of a membership function: its α-cuts, peak and width."""

import math
from collections.abc import Callable
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from fuzzylang import ir

Interval = tuple[float, float]

MAX_WIDTH_RATIO = 3.0
"""Tuning keeps a term's width within this factor of its initial width."""
NEARLY_ONE = 0.999
"""A membership above this fraction of the peak counts as 1, which a sigmoid only approaches."""
SATURATED = 1 - 1e-9
"""A membership may fall to this fraction of the peak and still count as unchanged."""

_FORMULA_SAMPLE_COUNT = 257


class MembershipCurve:
    """A term's membership function, sampled so that it is monotone between samples.

    For a shape that is exact. A formula is sampled evenly over the range of `variable`, with any
    other variable at the middle of its range.
    """

    def __init__(self, system: ir.System, variable: ir.Variable, term: ir.Term) -> None:
        assert variable.range
        self.range = low, high = variable.range
        self.evaluate: Callable[[float], float]
        if isinstance(term, ir.FormulaTerm):
            point = {v.index: sum(v.range or (0.0,)) / 2 for v in system.variables}
            ends = [expression.compute_value for expression in term.expressions]
            self.evaluate = lambda x: min(
                max(0.0, *(compute_end(point | {variable.index: x}) for compute_end in ends)), 1.0
            )
            self.knots = self.xs = np.linspace(low, high, _FORMULA_SAMPLE_COUNT).tolist()
        else:
            shape, parameters = term.function.shape, term.function.parameters
            self.evaluate = lambda x: shape.compute_membership(x, parameters)
            self.knots = shape.compute_knots(parameters)
            first, last = min(low, self.knots[0]), max(high, self.knots[-1])
            margin = 1e4 * (last - first)
            midpoints = ((a + b) / 2 for a, b in pairwise(self.knots))
            self.xs = sorted([first - margin, *self.knots, *midpoints, last + margin])
        self.ys = list(map(self.evaluate, self.xs))
        self.peak = max(self.ys)

    def find_cut(self, level: float) -> list[Interval]:
        """Return the intervals in which μ >= `level`. That of a shoulder is unbounded."""
        intervals = []
        for is_inside, run in groupby(range(len(self.xs)), lambda i: self.ys[i] >= level):
            if is_inside:
                indices = list(run)
                first, last = indices[0], indices[-1]
                intervals.append((self._find_end(first, -1, level), self._find_end(last, 1, level)))
        return intervals

    def _find_end(self, index: int, direction: int, level: float) -> float:
        if not 0 <= index + direction < len(self.xs):
            return direction * math.inf
        inside, outside = self.xs[index], self.xs[index + direction]
        # Beside a smooth peak, the membership rounds to the peak's value.
        if self.ys[index] == level == self.peak and inside in self.knots:
            return inside
        for _ in range(64):
            middle = (inside + outside) / 2
            if self.evaluate(middle) >= level:
                inside = middle
            else:
                outside = middle
        return inside

    def measure_widths(self, level: float) -> Interval:
        """Return the length of the cut at `level`: in total, and within the range."""
        (low, high), cut = self.range, self.find_cut(level)
        clipped = (max(min(b, high) - max(a, low), 0.0) for a, b in cut)
        return sum(b - a for a, b in cut), sum(clipped)

    def has_peak_in_range(self) -> bool:
        """Return whether the membership reaches its maximum within the range."""
        low, high = self.range
        inside = (y for x, y in zip(self.xs, self.ys, strict=True) if low <= x <= high)
        return max(*map(self.evaluate, self.range), *inside) >= SATURATED * self.peak

    def get_end_levels(self) -> dict[float, float]:
        """Return the level to keep at each end of the range at which the term is 1."""
        levels = {end: self.evaluate(end) for end in self.range}
        return {
            end: min(level, SATURATED * self.peak)
            for end, level in levels.items()
            if level >= NEARLY_ONE * self.peak > 0
        }


class TermInvariants(NamedTuple):
    """What tuning must preserve of one term, for checking a candidate by measurement."""

    peak: float
    has_peak_in_range: bool
    end_levels: dict[float, float]
    widths: Interval | None

    @classmethod
    def from_curve(cls, curve: MembershipCurve, width_limits: bool) -> TermInvariants:
        """Return the invariants of a term's initial curve."""
        widths = curve.measure_widths(curve.peak / 2) if width_limits else None
        return cls(curve.peak, curve.has_peak_in_range(), curve.get_end_levels(), widths)

    def are_satisfied_by(self, curve: MembershipCurve) -> bool:
        """Return whether a tuned curve satisfies the invariants."""
        if self.has_peak_in_range and not curve.has_peak_in_range():
            return False
        if any(curve.evaluate(end) < level - 1e-12 for end, level in self.end_levels.items()):
            return False
        return self.widths is None or all(
            initial / MAX_WIDTH_RATIO <= width <= initial * MAX_WIDTH_RATIO
            for peak in {self.peak, curve.peak}
            for initial, width in zip(self.widths, curve.measure_widths(peak / 2), strict=True)
            if 0 < initial < math.inf
        )
