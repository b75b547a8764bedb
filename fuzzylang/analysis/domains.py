"""The values that each variable can take, and boxes and points made of them.

A missing input is one more coordinate on that input's axis, `MISSING`, above all of its numbers.
The bounds (x, MISSING) therefore stand for the numbers from x upward, and for a missing value.
"""

import math
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from fuzzylang import ir
from fuzzylang.analysis.expression_bounds import compute_expression_bounds
from fuzzylang.analysis.intervals import (
    Bounds,
    Box,
    Interval,
    format_rounded,
    round_midpoint,
)
from fuzzylang.geometry.float_search import next_float_down, next_float_up
from fuzzylang.scalar_math import clip

MISSING = sys.float_info.max
_MAX_MAGNITUDE = 1e300
_MISSING_SAMPLE_RATE = 0.2

type Point = dict[str, float | str | None]
"""A value for each input, as an engine accepts it: a number, a category, or None if missing."""


@dataclass(frozen=True, slots=True)
class ValueSet:
    """Some categories of a variable, its missing value, or both. `x in values` tests a value.

    Attributes
    ----------
    categories
        The names of the categories or classes.
    codes
        The number that stands for each of them.
    missing
        Whether the set contains the missing value, which is None or NaN.
    """

    categories: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    missing: bool = False

    @property
    def bounds(self) -> Bounds:
        """The smallest and the largest coordinate of a value in the set."""
        coordinates = (*self.codes, *[MISSING] * self.missing)
        return min(coordinates), max(coordinates)

    def __contains__(self, value: float | str | None) -> bool:
        if isinstance(value, str):
            return value in self.categories
        is_missing = value is None or math.isnan(value) or value == MISSING
        return self.missing if is_missing else value in self.codes

    def __str__(self) -> str:
        return " or ".join((*self.categories, *["missing"] * self.missing))


type IndexedRegion = Mapping[int, Interval | ValueSet]
"""A constraint on some of the variables, by index."""


@dataclass(frozen=True, slots=True)
class Domain:
    """The values of one variable."""

    interval: Interval
    codes: tuple[float, ...] = ()
    """For categories and classes: the only numbers of `interval` that occur, in ascending order."""
    has_missing: bool = False
    """Whether a missing value can behave unlike every number of the domain."""
    missing_value: float | None = None
    """The number that the rules see in place of a missing value; None if they skip it."""

    @property
    def bounds(self) -> Bounds:
        """The smallest and the largest coordinate."""
        low, high = self.interval.bounds
        return low, MISSING if self.has_missing else high

    def get_value_bounds(self, bounds: Bounds) -> Bounds:
        """Return bounds on the number that the rules see, given bounds on the coordinate."""
        low, high = bounds
        if high != MISSING:
            return bounds
        values = [] if low == MISSING else [low, self.interval.high]
        values += [] if self.missing_value is None else [self.missing_value]
        return (min(values), max(values)) if values else self.interval.bounds

    def get_endpoints(self, bounds: Bounds) -> list[float]:
        """Return the smallest and the largest number in `bounds`, and `MISSING` if included."""
        low, high = bounds
        numbers = () if low == MISSING else (low, min(high, self.interval.high))
        return list(dict.fromkeys((*numbers, high)))

    def get_midpoint(self, bounds: Bounds) -> float:
        """Return a central value in `bounds`, which is `MISSING` only if there is no other."""
        low, high = bounds
        if codes := [code for code in self.codes if low <= code <= high]:
            return codes[(len(codes) - 1) // 2]
        return low if low == MISSING else round_midpoint(low, min(high, self.interval.high))

    def draw_sample(self, bounds: Bounds, rng: random.Random) -> float:
        """Return a random value in `bounds` that has few digits."""
        low, high = bounds
        if low == MISSING or (high == MISSING and rng.random() < _MISSING_SAMPLE_RATE):
            return MISSING
        if self.codes:
            return rng.choice([code for code in self.codes if low <= code <= high])
        high = min(high, self.interval.high)
        return clip(float(format_rounded(rng.uniform(low, high), 100 * (high - low))), low, high)


class VariableSpace:
    """The domains of a system's variables. Those of computed variables are added in stage order."""

    def __init__(self, system: ir.System) -> None:
        self.system = system
        self.domains: dict[int, Domain] = {}
        self.bounds: dict[int, Bounds] = {}
        """The bounds of each domain. Unlike the result of `create_box`, it must not be modified."""
        self.skipped_sources: dict[int, frozenset[int]] = {}
        """For each input and derived variable, its sources with `missing = skip`."""
        leaves = (leaf for output in system.outputs for leaf in output.leaves)
        tested = {i for leaf in leaves if isinstance(leaf, ir.IsMissing) for i in leaf.inputs}
        for variable in system.inputs:
            interval, value = Interval(*variable.range), variable.missing_value
            if value is not None and variable.outside == "clamp":
                value = clip(value, *variable.range)
            is_distinct = value is not None and (variable.index in tested or value not in interval)
            self.domains[variable.index] = Domain(
                interval,
                tuple(sorted(variable.codes)),
                variable.skips_missing or is_distinct,
                value,
            )
            self.bounds[variable.index] = self.domains[variable.index].bounds
            self.skipped_sources[variable.index] = frozenset(
                [variable.index] * variable.skips_missing
            )

    def add_domain(self, index: int, interval: Interval, codes: Sequence[float] = ()) -> None:
        """Add the domain of a computed variable, limited to finite numbers."""
        low, high = (
            clip(x, -_MAX_MAGNITUDE, _MAX_MAGNITUDE) for x in (interval.low, interval.high)
        )
        finite = Interval(low, high, interval.low_closed, interval.high_closed)
        self.domains[index] = Domain(finite, tuple(sorted(codes)))
        self.bounds[index] = self.domains[index].bounds

    def add_derived(self, variable: ir.Derived) -> None:
        """Add the domain of a derived variable, from the domains of those that it reads."""
        bounds = self._compute_derived_bounds(variable, self.bounds)
        self.add_domain(variable.index, Interval(*bounds))
        sources = (self.skipped_sources.get(i, ()) for i in variable.expression.variables)
        self.skipped_sources[variable.index] = frozenset().union(*sources)

    def is_input(self, index: int) -> bool:
        """Return whether the variable at `index` is an input."""
        return index < len(self.system.inputs)

    def create_box(self, region: IndexedRegion | None = None) -> dict[int, Bounds]:
        """Return the smallest box that contains `region`, or else all of the domains."""
        return self.bounds | {index: side.bounds for index, side in (region or {}).items()}

    def compute_bounds(self, expression: ir.Expression, box: Box) -> Bounds:
        """Return bounds on an expression over a box."""
        return compute_expression_bounds(
            expression, lambda index: self.domains[index].get_value_bounds(box[index])
        )

    def _compute_derived_bounds(self, variable: ir.Derived, box: Box) -> Bounds:
        low, high = self.compute_bounds(variable.expression, box)
        if variable.outside == "keep":
            return low, high
        return clip(low, *variable.range), clip(high, *variable.range)

    def narrow_box(self, box: Box, region: IndexedRegion) -> dict[int, Bounds] | None:
        """Shrink a box to the categories of `region` and the values that derived variables take.

        Return None if no point remains.
        """
        result = dict(box)
        # The domains are in stage order, so a variable is narrowed before those that read it.
        for index, domain in self.domains.items():
            if index not in result:
                continue
            (low, high), variable = result[index], self.system.variables[index]
            if domain.codes:
                candidates = (*domain.codes, *[MISSING] * domain.has_missing)
                allowed = region.get(index, candidates)
                values = [x for x in candidates if low <= x <= high and x in allowed]
                low, high = min(values, default=math.inf), max(values, default=-math.inf)
            elif isinstance(variable, ir.Derived) and all(
                result[source][1] != MISSING for source in self.skipped_sources[index]
            ):
                ends = self._compute_derived_bounds(variable, result)
                first, last = (clip(x, -_MAX_MAGNITUDE, _MAX_MAGNITUDE) for x in ends)
                low, high = max(low, first), min(high, last)
            if low > high:
                return None
            result[index] = low, high
        return result

    def replace_derived(self, indices: Sequence[int]) -> list[int]:
        """Replace each derived variable by the inputs and outputs that it reads."""
        stack, visited = list(indices[::-1]), dict[int, bool]()
        while stack:
            if (index := stack.pop()) not in visited:
                variable = self.system.variables[index]
                visited[index] = not isinstance(variable, ir.Derived)
                if isinstance(variable, ir.Derived):
                    stack += variable.expression.variables[::-1]
        return [index for index, is_source in visited.items() if is_source]

    def split_box(
        self, box: Box, indices: Sequence[int], cuts: Mapping[int, Sequence[float]]
    ) -> list[dict[int, Bounds]]:
        """Split a box in two on one of the variables: at one of `cuts`, or else its longest side.

        Return no boxes if each of the variables has a single value.
        """
        candidates = [i for i in self.replace_derived(indices) if box[i][0] < box[i][1]]
        if not candidates:
            return []

        def find_inner_cuts(index: int) -> list[float]:
            low, high = box[index]
            points = self.domains[index].codes or cuts.get(index, ())
            return [MISSING] if high == MISSING else [x for x in points if low < x <= high]

        def compute_priority(index: int) -> tuple[int, float]:
            (low, high), (first, last) = box[index], self.domains[index].bounds
            return len(find_inner_cuts(index)), (high - low) / (last - first)

        index = max(candidates, key=compute_priority)
        (low, high), inner = box[index], find_inner_cuts(index)
        cut = inner[len(inner) // 2] if inner else max(low / 2 + high / 2, next_float_up(low))
        below = min(next_float_down(cut), self.domains[index].interval.high)
        return [{**box, index: (low, below)}, {**box, index: (cut, high)}]

    def get_midpoint(self, box: Box) -> list[float]:
        """Return the coordinate of each input at the center of a box."""
        return [self.domains[i].get_midpoint(box[i]) for i in range(len(self.system.inputs))]

    def iterate_corners(self, box: Box) -> Iterator[list[float]]:
        """Yield the coordinates of the inputs at each corner of a box."""
        sides = (self.domains[i].get_endpoints(box[i]) for i in range(len(self.system.inputs)))
        return map(list, product(*sides))

    def generate_sample_points(self, box: Box) -> Iterator[list[float]]:
        """Yield random coordinates of the inputs in a box, endlessly and reproducibly."""
        rng = random.Random(0)
        while True:
            yield [self.domains[i].draw_sample(box[i], rng) for i in range(len(self.system.inputs))]

    def to_point(self, coordinates: Sequence[float]) -> Point:
        """Return the coordinates of the inputs by name, with categories by name too."""
        point: Point = {}
        for variable, x in zip(self.system.inputs, coordinates, strict=True):
            categories = dict(zip(variable.codes, variable.categories, strict=True))
            point[variable.name] = None if x == MISSING else categories.get(x, x)
        return point

    def to_coordinates(self, point: Point) -> list[float]:
        """Invert `to_point`."""
        coordinates = []
        for variable in self.system.inputs:
            value = point[variable.name]
            if isinstance(value, str):
                value = variable.codes[variable.categories.index(value)]
            coordinates.append(MISSING if value is None else value)
        return coordinates

    def create_value_set(self, index: int, coordinates: Sequence[float]) -> ValueSet:
        """Return the set of some codes of a variable, and `MISSING`, in declared order."""
        variable = self.system.variables[index]
        pairs = zip(variable.categories, variable.codes, strict=True)
        members = {category: code for category, code in pairs if code in coordinates}
        return ValueSet(tuple(members), tuple(members.values()), MISSING in coordinates)
