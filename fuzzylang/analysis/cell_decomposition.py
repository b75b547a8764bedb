"""Division of the variables' domains into cells, so that each condition is a union of cubes."""

import functools
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from fuzzylang import ir
from fuzzylang.analysis.box_complement import CellBox, CubeSpace, iterate_bits, make_mask
from fuzzylang.analysis.domains import MISSING, IndexedRegion, ValueSet
from fuzzylang.analysis.intervals import Bounds, Interval
from fuzzylang.analysis.level_sets import Condition, ConditionTable, RangeCondition
from fuzzylang.analysis.premise_bounds import find_shape_knots
from fuzzylang.geometry.float_search import next_float_down, next_float_up

_MAX_CUBE_COUNT = 512
"""A conjunction of disjunctions that would expand to more cubes is approximated instead."""


class CellDecomposition:
    """The cells and cubes of the conditions at `indices` in a table, and of their operands."""

    def __init__(self, table: ConditionTable, indices: Iterable[int]) -> None:
        self._space, self._thresholds = table.analyzer.space, table.thresholds
        required, boundaries = set(indices), defaultdict[int, set[float]](set)
        for index, condition in reversed(list(enumerate(table.conditions))):
            if index not in required:
                continue
            if isinstance(condition, RangeCondition):
                boundaries[condition.variable].update(*condition.spans)
            else:
                required.update(condition.operands)
        self._variables = [index for index in self._space.domains if index in boundaries]
        self._axes = {index: axis for axis, index in enumerate(self._variables)}
        self.cuts: dict[int, list[float]] = {}
        """For each variable, the first coordinate of each cell, and the stop of the last."""
        ordered_counts = []
        for index in self._variables:
            domain = self._space.domains[index]
            first, last = domain.interval.bounds
            inner = (x for x in boundaries[index] if first < x <= last)
            starts = domain.codes or sorted({first, *inner})
            ends = [MISSING, math.inf] if domain.has_missing else [next_float_up(last)]
            self.cuts[index] = [*starts, *ends]
            ordered_counts.append(0 if domain.codes else len(starts))
        self.cube_space = CubeSpace([len(cuts) - 1 for cuts in self.cuts.values()], ordered_counts)
        self.inner_cubes: dict[int, list[int]] = {}
        """For each condition, cubes in which it holds."""
        self.outer_cubes: dict[int, list[int]] = {}
        """For each condition, cubes outside which it does not hold. Usually the same list."""
        for index in sorted(required):
            cubes = self._build_cubes(table.conditions[index])
            self.inner_cubes[index], self.outer_cubes[index] = cubes
        self._get_knots = functools.cache(self._find_knots)

    def _build_cubes(self, condition: Condition) -> tuple[list[int], list[int]]:
        if isinstance(condition, RangeCondition):
            cuts = self.cuts[condition.variable]
            mask = sum(
                make_mask(*(min(bisect_left(cuts, x), len(cuts) - 1) for x in span))
                for span in condition.spans
            )
            box = {self._axes[condition.variable]: mask}
            cubes = [self.cube_space.encode_box(box)] if mask else []
            return cubes, cubes
        inner = [self.inner_cubes[operand] for operand in condition.operands]
        outer = [self.outer_cubes[operand] for operand in condition.operands]
        if not condition.is_conjunction:
            cubes = self._unite_cubes(inner)
            return cubes, cubes if inner == outer else self._unite_cubes(outer)
        cubes, is_exact = self._intersect_cubes(inner, is_inner=True)
        if is_exact and inner == outer:
            return cubes, cubes
        return cubes, self._intersect_cubes(outer, is_inner=False)[0]

    def _intersect_cubes(self, operands: list[list[int]], is_inner: bool) -> tuple[list[int], bool]:
        """Return the cubes of an intersection of unions, and whether they are exact."""
        cubes, is_exact, is_empty = [0], True, self.cube_space.is_empty
        for operand in operands:
            if len(operand) == 1 == len(cubes):
                cubes[0] |= operand[0]
                continue
            if min(len(cubes), len(operand)) > 1 and len(cubes) * len(operand) > _MAX_CUBE_COUNT:
                operand, is_exact = operand[:1] if is_inner else [0], False
            cubes = [cube for cube in {a | b for a in cubes for b in operand} if not is_empty(cube)]
        return [cube for cube in cubes if not is_empty(cube)], is_exact

    def _unite_cubes(self, operands: list[list[int]]) -> list[int]:
        """Return the cubes of a union. Those that constrain the same single axis are merged."""
        single_axis, cubes = dict[int, int](), set()
        for cube in (cube for operand in operands for cube in operand):
            if (axes := cube & self.cube_space.axis_flags).bit_count() == 1:
                single_axis[axes] = single_axis.get(axes, cube) & cube
            else:
                cubes.add(cube)
        cubes.update(cube if cube != axes else 0 for axes, cube in single_axis.items())
        return [0] if 0 in cubes else list(cubes)

    def add_missing_boxes(self, boxes: list[CellBox]) -> list[CellBox]:
        """Return the boxes, and each part of one in which a derived variable is missing.

        No rule depends on its value there, so that part extends along its whole axis.
        """
        result, encode_box = list(boxes), self.cube_space.encode_box
        sources = [self._space.skipped_sources.get(i, frozenset()) for i in self._variables]
        for box in result:
            derived_axes = (a for a in box if not self._space.is_input(self._variables[a]))
            for source in frozenset().union(*(sources[axis] for axis in derived_axes)):
                source_axis, missing_cell = self._axes[source], 1 << len(self.cuts[source]) - 2
                if box.get(source_axis, missing_cell) & missing_cell:
                    part = {axis: mask for axis, mask in box.items() if source not in sources[axis]}
                    cube = encode_box(part := part | {source_axis: missing_cell})
                    if all(encode_box(other) & ~cube for other in result):
                        result.append(part)
        return result

    def get_bounds(self, box: CellBox) -> dict[int, Bounds]:
        """Return the smallest and the largest coordinate of each variable that a box constrains."""
        result = {}
        for axis, mask in sorted(box.items()):
            cuts = self.cuts[index := self._variables[axis]]
            first, last = cuts[next(iterate_bits(mask))], next_float_down(cuts[mask.bit_length()])
            maximum = MISSING if last == MISSING else self._space.domains[index].interval.high
            result[index] = first, min(last, maximum)
        return result

    def to_region(self, box: CellBox) -> IndexedRegion:
        """Return a box as intervals and sets. An end beside a knot becomes that knot, open."""
        region: dict[int, Interval | ValueSet] = {}
        for index, (first, last) in self.get_bounds(box).items():
            if self._space.domains[index].codes or first == MISSING:
                values = [self.cuts[index][cell] for cell in iterate_bits(box[self._axes[index]])]
                region[index] = self._space.create_value_set(index, values)
                continue
            knots, below, above = (
                self._get_knots(index),
                next_float_down(first),
                next_float_up(last),
            )
            low = below if first not in knots and below in knots else first
            high = above if last not in knots and above in knots else last
            region[index] = Interval(low + 0.0, high + 0.0, low == first, high == last)
        return region

    def _find_knots(self, index: int) -> set[float]:
        interval, variable = (
            self._space.domains[index].interval,
            self._space.system.variables[index],
        )
        ends = {interval.low, interval.high}
        shapes = (term for term in variable.terms if isinstance(term, ir.ShapeTerm))
        functions = {function for term in shapes for function in (term.lower, term.function)}
        return ends.union(self._thresholds[index], *map(find_shape_knots, functions))
