"""Search for points at which no rule fires, or else for a proof that a region has none."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from fuzzylang.analysis.context import AnalyzedRule, OutputAnalysis
from fuzzylang.analysis.domains import MISSING, IndexedRegion, Point
from fuzzylang.analysis.intervals import Bounds, Box
from fuzzylang.analysis.premise_bounds import BoundsCache

SUBDIVISION_BUDGET = 12_000
"""The number of rule bounds that the subdivision of boxes may compute for one question."""


class SearchResult(NamedTuple):
    """A point of a gap; or else whether the region is proved to contain none."""

    example: Point | None
    is_proved: bool = False


class GapSearch:
    """Searches one region for a point at which the engine has no result for one output."""

    def __init__(self, analysis: OutputAnalysis, region: IndexedRegion) -> None:
        self._analysis, self._context, self._region = analysis, analysis.context, region
        self._space = space = analysis.context.space
        box = analysis.box | {index: side.bounds for index, side in region.items()}
        # A derived variable has a value only where its sources are present.
        for index in (index for index in region if not space.is_input(index)):
            for source in space.skipped_sources.get(index, ()):
                low, high = box[source]
                box[source] = low, min(high, space.domains[source].interval.high)
        is_empty = any(low > high for low, high in box.values())
        self._box = None if is_empty else space.narrow_box(box, region)

    @property
    def is_empty(self) -> bool:
        """Whether no values of the inputs lead into the region."""
        return self._box is None

    def _iterate_landmarks(self, box: Box) -> Iterator[list[float]]:
        return chain([self._space.get_midpoint(box)], self._space.iterate_corners(box))

    def confirm_gap(self) -> Point | None:
        """Return an example in a region of inputs that is known to be a gap."""
        for point in islice(self._iterate_landmarks(self._box), 9) if self._box else ():
            values = self._context.evaluate_point(point)
            if self._analysis.is_default(values) and self._is_in_region(values):
                return self._space.to_point(point)
        return None

    def _is_in_region(self, values: list[float]) -> bool:
        return all(values[index] in side for index, side in self._region.items())

    def _is_gap(self, point: list[float], rules: Iterable[AnalyzedRule]) -> bool:
        """Return whether a point is in the region, and has no result because no rule fires."""
        analysis, values = self._analysis, self._context.evaluate_point(point)
        return (
            analysis.is_default(values)
            and not any(math.isnan(values[index]) for index in analysis.tested_variables)
            and self._is_in_region(values)
            and not analysis.has_firing_rule(values, rules)
        )

    def search_region(self, region_count: int) -> SearchResult:
        """Subdivide the region until a rule is proved to fire in each part, or a gap is found.

        The budgets are shared among `region_count` regions.
        """
        if self._box is None:
            return SearchResult(None, is_proved=True)
        analysis, context, space = self._analysis, self._context, self._space
        analyzer, live_rules = context.analyzer, analysis.live_rules
        evaluation_budget = max(2, context.get_evaluation_budget(8, 600) // region_count)
        budget = SUBDIVISION_BUDGET // region_count + len(live_rules)
        reads_only_inputs = all(
            map(space.is_input, space.replace_derived(analysis.tested_variables))
        )
        queue, is_proved = deque([(self._box, live_rules)]), True
        while queue and budget > 0:
            box, rules = queue.popleft()
            budget -= len(box) + len(rules)
            cache: BoundsCache = {}
            bounds = [(r, *analyzer.compute_bounds(r.strength, box, cache)) for r in rules]
            if any(low > rule.level for rule, low, _ in bounds):
                continue
            # A strength that underflows to 0 may still fire as a logarithm.
            rules = [rule for rule, _, high in bounds if high > rule.level or not rule.level]
            variables = analyzer.find_variables(*(rule.premise for rule in rules[:20]))
            variables += [index for index in self._region if not space.is_input(index)]
            halves = space.split_box(box, variables, analysis.cells.cuts)
            if (evaluation_budget := evaluation_budget - 1) > 0 or not halves:
                if self._is_gap(point := space.get_midpoint(box), rules or live_rules):
                    return SearchResult(space.to_point(point))
                budget -= 20 * (evaluation_budget <= 0)
            # The midpoint decides an indivisible box, unless it holds a value of another output.
            is_proved &= bool(halves) or reads_only_inputs
            narrowed = (space.narrow_box(half, self._region) for half in halves)
            queue.extend((half, rules) for half in narrowed if half)
        if is_proved and not queue:
            return SearchResult(None, is_proved=True)
        count = max(3, context.get_evaluation_budget(8, 200) // region_count)
        points = (p for p in self._generate_points(self._box, count) if self._is_gap(p, live_rules))
        return SearchResult(next(map(space.to_point, points), None))

    def _generate_points(self, box: Box, count: int) -> Iterator[list[float]]:
        """Yield points throughout a box, then ones that bring each computed variable into it."""
        points = [
            *islice(self._iterate_landmarks(box), count // 2),
            *islice(self._space.generate_sample_points(box), count // 2),
        ]
        yield from points
        for index in self._analysis.tested_variables:
            yield from islice(self._bisect_inputs(index, box[index], points), min(count, 60))

    def _bisect_inputs(
        self, index: int, target: Bounds, points: list[list[float]]
    ) -> Iterator[list[float]]:
        """Bisect between two points at which the variable is on either side of `target`."""

        def get_value(point: list[float]) -> float:
            return self._context.evaluate_point(point)[index]

        below = max((p for p in points if get_value(p) < target[0]), key=get_value, default=None)
        above = min(
            (p for p in points if target[1] < get_value(p) < MISSING), key=get_value, default=None
        )
        while below and above:
            box = {
                i: (min(a, b), max(a, b)) for i, (a, b) in enumerate(zip(below, above, strict=True))
            }
            yield (point := self._space.get_midpoint(box))
            below, above = (point, above) if get_value(point) < target[0] else (below, point)
