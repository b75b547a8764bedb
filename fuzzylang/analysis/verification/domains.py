"""Domains: a box of input values, and how to split it and pick points in it."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis.intervals import Interval
from fuzzylang.analysis.verification.evaluator import BoolArray, FloatArray, IndexArray
from fuzzylang.diagnostics import InputError, format_suggestion
from fuzzylang.model.names import find_category, normalize_name

type Restriction = float | str | tuple[float, float] | Interval | Collection[str]
"""A value, a closed interval, an `Interval` that may have open ends, or some categories."""
type Domain = Mapping[str, Restriction]
"""Restrictions by input name. An input that is left out takes its whole range."""
type Point = dict[str, float | str]
"""A number or a category for each input."""
type Region = dict[str, tuple[float, float] | tuple[str, ...]]
"""A closed interval, or some categories, for each input."""


class Axis(NamedTuple):
    """The values that one input takes."""

    variable: ir.Input
    low: float
    high: float
    codes: tuple[float, ...] = ()
    """The sorted codes of the allowed categories, if the input has any."""


def find_variable[V: ir.Variable](variables: Sequence[V], name: str, kind: str) -> V:
    """Return the variable called `name`, or raise `InputError`."""
    matches = [v for v in variables if v.name == name] or [
        v for v in variables if normalize_name(v.name) == normalize_name(str(name))
    ]
    if len(matches) != 1:
        hint = format_suggestion(str(name), (variable.name for variable in variables))
        raise InputError(f'there is no {kind} "{name}"; {hint}')
    return matches[0]


def find_category_index(variable: ir.Variable, category: str | float) -> int:
    """Return the index of a category or a class, or raise `InputError`."""
    if isinstance(category, bool) and len(variable.categories) == 2:
        indices = (find_category(variable.categories, word) for word in _BOOLEAN_WORDS[category])
        index = next((index for index in indices if index is not None), None)
    else:
        index = find_category(variable.categories, category)
    if index is None:
        hint = format_suggestion(str(category), variable.categories)
        raise InputError(f'"{variable.name}" has no category "{category}"; {hint}'.rstrip("; "))
    return index


_BOOLEAN_WORDS = {False: ("no", "false", "0"), True: ("yes", "true", "1")}


def resolve_domain(
    inputs: Sequence[ir.Input], domain: Domain | None, *, may_exceed_range: bool = False
) -> list[Axis]:
    """Return an axis for each input. An infinite end is the end of the input's range."""
    if not isinstance(domain, Mapping | None):
        raise InputError(f"domain must be a mapping from input names, got {domain!r}")
    restrictions = {find_variable(inputs, n, "input").name: r for n, r in (domain or {}).items()}
    return [_resolve_axis(v, restrictions.get(v.name), may_exceed_range) for v in inputs]


def _resolve_axis(variable: ir.Input, restriction: Restriction | None, may_exceed: bool) -> Axis:
    codes, (low, high) = variable.codes, variable.range
    if isinstance(restriction, str) or (codes and isinstance(restriction, bool)):
        codes = ((codes or (0.0,))[find_category_index(variable, restriction)],)
    elif isinstance(restriction, set | frozenset) or _has_text(restriction):
        assert isinstance(restriction, Iterable)
        indices = {find_category_index(variable, category) for category in restriction}
        codes = tuple(codes[index] for index in indices)
    elif restriction is not None:
        start, stop = _to_interval(variable, restriction).bounds
        low = start if may_exceed and abs(start) < 1e308 else max(low, start)
        high = stop if may_exceed and abs(stop) < 1e308 else min(high, stop)
    codes = tuple(sorted(code for code in codes if low <= code <= high))
    if low > high or (variable.categories and not codes):
        raise InputError(f'no value of the input "{variable.name}" lies in {restriction}')
    return Axis(variable, codes[0], codes[-1], codes) if codes else Axis(variable, low, high)


def _has_text(restriction: object) -> bool:
    return isinstance(restriction, Iterable) and any(isinstance(x, str) for x in restriction)


def _to_interval(variable: ir.Input, restriction: object) -> Interval:
    if isinstance(restriction, Interval):
        return restriction
    ends: list[Any] = list(restriction) if isinstance(restriction, Iterable) else [restriction] * 2
    if len(ends) != 2 or not all(isinstance(end, Real) and not math.isnan(end) for end in ends):
        raise InputError(
            f'the domain of "{variable.name}" must be a number, (low, high) or categories,'
            f" got {restriction!r}"
        )
    return Interval(float(ends[0]), float(ends[1]))


def decode_value(variable: ir.Variable, value: float) -> float | str | None:
    """Return the category that `value` stands for, or the number; None for NaN."""
    if math.isnan(value):
        return None
    return variable.categories[variable.codes.index(value)] if variable.categories else value + 0.0


class BoxSpace:
    """The boxes within some axes. A box is a row of `lows` and a row of `highs`.

    Splitting gives halves with no float in common, except along the axes in `connected`, where the
    halves share an end so that no jump or pole falls between them.
    """

    def __init__(
        self,
        axes: Sequence[Axis],
        cuts: Sequence[Iterable[float]] = (),
        connected: Collection[int] = (),
    ) -> None:
        self.axes = axes
        self.low, self.high = np.array([(axis.low, axis.high) for axis in axes]).reshape(-1, 2).T
        self.widths = np.where(self.low < self.high, self.high - self.low, 1.0)
        self._cuts = [np.array([-np.inf, *sorted(values), np.inf]) for values in cuts]
        self._is_connected = np.array([i in connected and not a.codes for i, a in enumerate(axes)])
        self._random = np.random.default_rng(0)

    def can_split(self, lows: FloatArray, highs: FloatArray) -> BoolArray:
        """Return, for each box and axis, whether both halves would be smaller."""
        return np.where(self._is_connected, np.nextafter(lows, np.inf), lows) < highs

    def find_cuts(self, lows: FloatArray, highs: FloatArray, axis: int) -> FloatArray:
        """Return the breakpoint of `axis` nearest the middle of each interval, or NaN if none."""
        cuts, middles = self._cuts[axis], lows / 2 + highs / 2
        after = np.searchsorted(cuts, middles)
        is_nearer = cuts[after] - middles < middles - cuts[after - 1]
        nearest = cuts[after - 1 + is_nearer]
        return np.where((lows < nearest) & (nearest < highs), nearest, np.nan)

    def split_boxes(
        self, lows: FloatArray, highs: FloatArray, axes: IndexArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return all lower halves followed by all upper halves, cut at a breakpoint if possible."""
        first_highs, second_lows = highs.copy(), lows.copy()
        for axis in set(axes.tolist()):
            rows = np.flatnonzero(axes == axis)
            low, high = lows[rows, axis], highs[rows, axis]
            middle = np.clip(low / 2 + high / 2, low, np.nextafter(high, -np.inf))
            if codes := self.axes[axis].codes:
                after = np.searchsorted(codes, middle, side="right")
                stop, start = np.take(codes, after - 1), np.take(codes, after)
            else:
                stop = self.find_cuts(low, high, axis)
                stop = np.where(np.isnan(stop), middle, stop)
                start = stop if self._is_connected[axis] else np.nextafter(stop, np.inf)
            first_highs[rows, axis], second_lows[rows, axis] = stop, start
        return np.vstack([lows, second_lows]), np.vstack([first_highs, highs])

    def snap_points(self, points: FloatArray) -> FloatArray:
        """Return the nearest points of the domain."""
        points = np.clip(points, self.low, self.high)
        for index, axis in enumerate(self.axes):
            if len(codes := np.array(axis.codes)):
                points[:, index] = codes[
                    np.searchsorted(codes[:-1] / 2 + codes[1:] / 2, points[:, index])
                ]
        return points

    def pick_short_points(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        """Return a point of each box, with as few digits as possible."""
        points = middles = lows / 2 + highs / 2
        decimals = -np.floor(np.log10(np.maximum(highs - lows, 1e-300)))
        for candidates in (round_decimals(middles, decimals - extra) for extra in (0, 1)):
            points = np.where((lows <= candidates) & (candidates <= highs), candidates, points)
        return self.snap_points(np.clip(points, lows, highs))

    def pick_corners(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        """Return one corner of each box, at random but the same in every run."""
        return np.where(self._random.random(lows.shape) < 0.5, lows, highs)

    def pick_random_points(self, count: int) -> FloatArray:
        """Return points all over the domain, of which some are on its faces."""
        shares = self._random.uniform(-0.1, 1.1, (count, len(self.axes)))
        return self.snap_points(self.low + shares * self.widths)

    def pick_neighbors(self, point: FloatArray, count: int) -> FloatArray:
        """Return points at distances of all scales from `point`, some along only a few axes."""
        shape = (count, len(self.axes))
        scales = 10 ** self._random.uniform(-6, 0, (count, 1)) * (self._random.random(shape) < 0.6)
        return self.snap_points(point + scales * self.widths * self._random.normal(size=shape))

    def measure_volume(self, lows: FloatArray, highs: FloatArray) -> float:
        """Return the share of the domain that disjoint boxes cover."""
        shares = np.where(self.low < self.high, (highs - lows) / self.widths, 1.0)
        for index, axis in enumerate(self.axes):
            if axis.codes:
                counts = np.searchsorted(axis.codes, highs[:, index], side="right")
                counts -= np.searchsorted(axis.codes, lows[:, index])
                shares[:, index] = counts / len(axis.codes)
        return min(float(shares.prod(axis=1).sum()), 1.0)

    def decode_point(self, values: FloatArray) -> Point:
        """Return the point by input name."""
        pairs = zip(self.axes, values.tolist(), strict=True)
        decoded = {axis.variable.name: decode_value(axis.variable, x) for axis, x in pairs}
        return {name: value for name, value in decoded.items() if value is not None}

    def decode_region(self, low: FloatArray, high: FloatArray) -> Region:
        """Return the box by input name."""
        region: Region = {}
        for (variable, _, _, codes), a, b in zip(
            self.axes, low.tolist(), high.tolist(), strict=True
        ):
            names = (variable.categories[variable.codes.index(c)] for c in codes if a <= c <= b)
            region[variable.name] = tuple(names) if codes else (a, b)
        return region


def round_decimals(values: FloatArray, decimals: FloatArray) -> FloatArray:
    """Round each value to its own number of decimals, which may be negative."""
    factors = 10.0 ** np.minimum(np.abs(decimals), 300)
    return np.where(
        decimals > 0, np.rint(values * factors) / factors, np.rint(values / factors) * factors
    )
