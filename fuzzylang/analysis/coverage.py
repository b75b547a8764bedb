"""Gaps: the regions of the inputs' domains in which no rule gives an output a result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from fuzzylang.analysis.box_complement import ComplementSearch
from fuzzylang.analysis.context import AnalysisContext, OutputAnalysis
from fuzzylang.analysis.domains import IndexedRegion, Point, ValueSet, VariableSpace
from fuzzylang.analysis.gap_search import SUBDIVISION_BUDGET, GapSearch
from fuzzylang.analysis.intervals import Interval
from fuzzylang.formats import RuleBaseLike, to_rulebase

type Region = dict[str, Interval | ValueSet]
"""A constraint on some variables, by name. The others may have any value, or be missing."""

_MAX_GAP_COUNT = 500
_MAX_UNDECIDED_COUNT = 40


@dataclass(frozen=True)
class Gap:
    """A region in which no rule fires for an output. `point in gap` tests a mapping of values.

    Attributes
    ----------
    region
        For each constrained variable, an `Interval` of numbers, or a `ValueSet` of categories
        and the missing value.
    example
        A value for each input, at which the engine has given no result: a number, a category, or
        None for a missing value.
    exact
        Whether the whole region is a gap. If not, only a part is known to be, and the region may
        constrain a derived variable or another output.
    """

    region: Region
    example: Point
    exact: bool = True

    def __contains__(self, point: Mapping[str, float | str | None]) -> bool:
        return all(point[name] in side for name, side in self.region.items() if name in point)


@dataclass(frozen=True)
class Coverage:
    """The gaps of one output. Some rule fires everywhere outside these regions.

    Attributes
    ----------
    gaps
        The gaps, the largest first. They may overlap.
    unproved
        The regions in which a gap was neither found nor excluded. `{}` is the whole space.
    """

    gaps: tuple[Gap, ...]
    unproved: tuple[Region, ...]


def gaps(rulebase: RuleBaseLike) -> dict[str, Coverage]:
    """Find where no rule fires, with the inputs in their ranges.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.

    Returns
    -------
    dict of str to Coverage
        The coverage of each output, by name.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    """
    analyses = AnalysisContext(to_rulebase(rulebase)).outputs
    return {analysis.output.name: compute_coverage(analysis) for analysis in analyses}


def compute_coverage(analysis: OutputAnalysis) -> Coverage:
    """Return the gaps of one output."""
    context, space = analysis.context, analysis.context.space
    uncovered, undecided, is_complete = _find_candidate_regions(analysis)
    if not uncovered and not undecided and not is_complete:
        undecided, is_complete = [{}], True

    def name_region(region: IndexedRegion) -> Region:
        return {context.system.variables[index].name: side for index, side in region.items()}

    result: list[Gap] = []
    if uncovered:
        uncovered.sort(key=lambda region: _measure_region(region, space), reverse=True)
        budget = context.get_evaluation_budget(10, _MAX_GAP_COUNT)
        is_complete &= len(uncovered) <= budget
        for region in uncovered[:budget]:
            has_only_inputs = all(map(space.is_input, region))
            if has_only_inputs and (example := GapSearch(analysis, region).confirm_gap()):
                result.append(Gap(name_region(region), example))
            else:
                undecided.append(region)
    unproved: list[Region] = [] if is_complete else [{}]
    searches = [(region, GapSearch(analysis, region)) for region in undecided]
    searches = [(region, search) for region, search in searches if not search.is_empty]
    search_count = min(len(searches), 1 + SUBDIVISION_BUDGET // (1 + len(analysis.live_rules)))
    for region, search in searches[:search_count]:
        example, is_proved = search.search_region(search_count)
        if example:
            result.append(Gap(name_region(region), example, exact=False))
        elif not is_proved:
            unproved.append(name_region(region))
    unproved += [name_region(region) for region, _ in searches[search_count:]]
    return Coverage(tuple(result), tuple(unproved))


def _find_candidate_regions(
    analysis: OutputAnalysis,
) -> tuple[list[IndexedRegion], list[IndexedRegion], bool]:
    """Return the regions where no rule fires, those where none may, and whether that is all."""
    cells, cube_space = analysis.cells, analysis.cells.cube_space
    search = ComplementSearch(cube_space, analysis.outer_cubes, _MAX_GAP_COUNT)
    uncovered, undecided = cells.add_missing_boxes(search.boxes), []
    if analysis.inner_cubes != analysis.outer_cubes and search.is_complete:
        decided = analysis.inner_cubes | set(map(cube_space.encode_box, uncovered))
        search = ComplementSearch(cube_space, decided, _MAX_UNDECIDED_COUNT)
        undecided = cells.add_missing_boxes(search.boxes)
    to_region = cells.to_region
    return list(map(to_region, uncovered)), list(map(to_region, undecided)), search.is_complete


def _measure_region(region: IndexedRegion, space: VariableSpace) -> tuple[int, float]:
    """Return minus the number of sides that are single points, and the volume of the others."""
    fractions = []
    for index, side in region.items():
        domain = space.domains[index]
        if isinstance(side, ValueSet):
            fractions.append(len(side.codes) / (len(domain.codes) or 1))
        else:
            width = domain.interval.high - domain.interval.low
            fractions.append((side.high - side.low) / (width or 1))
    return -fractions.count(0), math.prod(fraction for fraction in fractions if fraction)
