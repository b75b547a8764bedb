"""Intervals, and the bounds of expressions over them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from fuzzylang.geometry.float_search import next_float_down, next_float_up
from fuzzylang.language.printer import format_number

type Bounds = tuple[float, float]
"""The minimum and the maximum, both inclusive."""
type Box = Mapping[int, Bounds]
"""The bounds of each variable, by its index in `System.variables`."""

UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True, slots=True)
class Interval:
    """The numbers from `low` to `high`. `x in interval` tests a value.

    Attributes
    ----------
    low, high
        The endpoints.
    low_closed, high_closed
        Whether each endpoint belongs to the interval.
    """

    low: float
    high: float
    low_closed: bool = True
    high_closed: bool = True

    @property
    def bounds(self) -> Bounds:
        """The smallest and the largest float in the interval."""
        return (
            self.low if self.low_closed else next_float_up(self.low),
            self.high if self.high_closed else next_float_down(self.high),
        )

    def __contains__(self, value: float | str | None) -> bool:
        first, last = self.bounds
        return value is not None and not isinstance(value, str) and first <= value <= last

    def __str__(self) -> str:
        low, high = (format_rounded(x, self.high - self.low) for x in (self.low, self.high))
        return f"{'[' if self.low_closed else '('}{low}, {high}{']' if self.high_closed else ')'}"


def compute_hull(intervals: Collection[Interval]) -> Interval:
    """Return the smallest interval that contains all of `intervals`."""
    first = min(intervals, key=lambda interval: interval.bounds[0])
    last = max(intervals, key=lambda interval: interval.bounds[1])
    return Interval(first.low, last.high, first.low_closed, last.high_closed)


def format_rounded(value: float, scale: float) -> str:
    """Format `value` with the precision that gives `scale` six significant digits."""
    if not (math.isfinite(value) and 0 < scale < math.inf):
        return format_number(value)
    decimals = 5 - math.floor(math.log10(scale))
    return format_number(round(value, decimals) if abs(value) < 1e300 else value)


def format_outward(low: float, high: float, scale: float) -> str:
    """Format an interval as `format_rounded` would, but so that it still contains both ends."""

    def format_end(value: float, sign: int) -> str:
        text = format_rounded(value, scale)
        if sign * (value - float(text)) > 0:
            return format_rounded(value + sign * 10.0 ** (math.floor(math.log10(scale)) - 5), scale)
        return text

    return f"[{format_end(low, -1)}, {format_end(high, 1)}]"


def round_midpoint(low: float, high: float) -> float:
    """Return a number with few digits that is within (high - low) / 8 of the midpoint."""
    midpoint = low / 2 + high / 2 if low < high else low
    tolerance = high / 8 - low / 8
    candidates = (0.0, *(float(f"{midpoint:.{digits}e}") for digits in range(16)))
    return next((x for x in candidates if abs(x - midpoint) <= tolerance), midpoint)
