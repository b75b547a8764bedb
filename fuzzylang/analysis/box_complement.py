"""The complement of a union of cubes, on axes that are divided into cells.

A cube is one integer. Its low bits flag the axes that it constrains. Above them each axis has a
field, with a bit for each cell that the cube excludes. So 0 is the whole space, and `a | b` is an
intersection.
"""

import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

type CellBox = dict[int, int]
"""For each constrained axis, the mask of the cells that the box includes."""

_BASE_STEP_BUDGET = 250_000
_STEP_BUDGET_PER_CUBE = 60
_MAX_DEPTH = 600


def iterate_bits(mask: int) -> Iterator[int]:
    """Yield the index of each set bit, in ascending order."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def make_mask(start: int, stop: int) -> int:
    """Return the mask of the cells from `start`, inclusive, to `stop`, exclusive."""
    return (1 << stop) - (1 << start)


class CubeSpace:
    """The bit layout of cubes.

    Each axis has ordered cells, of which a box includes a contiguous run, followed by unordered
    cells, of which it includes any subset. A box that constrains an axis includes only one kind.
    """

    def __init__(self, cell_counts: Sequence[int], ordered_counts: Sequence[int]) -> None:
        self.ordered_counts = ordered_counts
        self.axis_flags = make_mask(0, len(cell_counts))
        self.full_masks = [make_mask(0, count) for count in cell_counts]
        self._shifts = list(accumulate(cell_counts, initial=len(cell_counts)))
        self.fields = [self.encode_box({axis: 0}) for axis in range(len(cell_counts))]
        self._lowest_bits = sum(1 << shift for shift in self._shifts[:-1])
        self._highest_bits = sum(1 << shift - 1 for shift in self._shifts[1:])

    def encode_box(self, box: CellBox) -> int:
        """Return the cube of a box."""
        excluded = ((axis, self.full_masks[axis] & ~mask) for axis, mask in box.items())
        return sum(mask << self._shifts[axis] | 1 << axis for axis, mask in excluded if mask)

    def decode_cube(self, cube: int) -> CellBox:
        """Return the box of a cube."""
        return {axis: self.get_cells(cube, axis) for axis in iterate_bits(cube & self.axis_flags)}

    def get_cells(self, cube: int, axis: int) -> int:
        """Return the mask of the cells that a cube includes on one axis."""
        return self.full_masks[axis] & ~(cube >> self._shifts[axis])

    def is_empty(self, cube: int) -> bool:
        """Return whether a cube excludes all cells of some axis."""
        # Adding 1 carries into the highest bit of exactly the fields whose other bits are all set.
        return bool((cube & ~self._highest_bits) + self._lowest_bits & cube & self._highest_bits)


class _BudgetExhaustedError(Exception):
    """The search has reached its limit of steps, depth or boxes."""


class ComplementSearch:
    """Finds up to `max_boxes` maximal boxes that intersect none of the cubes. They may overlap."""

    def __init__(self, space: CubeSpace, cubes: Collection[int], max_boxes: int) -> None:
        self._space, self._cubes, self._max_boxes = space, frozenset(cubes), max_boxes
        self._box_cubes: list[int] = []
        self._covering_sets: set[frozenset[int]] = set()
        self._remaining_steps = _BASE_STEP_BUDGET + _STEP_BUDGET_PER_CUBE * len(cubes)
        self.boxes: list[CellBox] = []
        self.is_complete = True
        """Whether `boxes` contain the whole complement."""
        try:
            self._search_box({}, self._cubes)
        except _BudgetExhaustedError:
            self.is_complete = False

    def _count_steps(self, step_count: int) -> None:
        self._remaining_steps -= step_count
        if self._remaining_steps < 0:
            raise _BudgetExhaustedError

    def _search_box(self, box: CellBox, cubes: frozenset[int]) -> bool:
        """Return whether `cubes`, which constrain only the other axes, cover the box."""
        if 0 in cubes or cubes in self._covering_sets:
            return True
        self._count_steps(20 + len(cubes) + len(self._box_cubes) // 4)
        box_cube = self._space.encode_box(box)
        if any(not known & ~box_cube for known in self._box_cubes):
            return False
        if len(box) > _MAX_DEPTH or (not cubes and len(self.boxes) == self._max_boxes):
            raise _BudgetExhaustedError
        if not cubes:
            self.boxes.append(self._expand_box(box))
            self._box_cubes.append(self._space.encode_box(self.boxes[-1]))
            return False
        axis = self._select_axis(cubes)
        field, groups = self._space.fields[axis], defaultdict(list)
        for cube in cubes:
            groups[cube & field].append(cube & ~field)
        cofactors, covering_masks, is_covered = list(groups.values()), list[int](), True
        for group_mask, cells in self._find_branches(axis, groups):
            # A superset of a covering set of groups also covers.
            self._count_steps(len(covering_masks) // 8)
            if any(not mask & ~group_mask for mask in covering_masks):
                continue
            remaining = frozenset[int]().union(*(cofactors[i] for i in iterate_bits(group_mask)))
            self._count_steps(len(remaining) // 4)
            if self._search_box(box | {axis: cells}, remaining):
                covering_masks.append(group_mask)
            else:
                is_covered = False
        if is_covered:
            self._covering_sets.add(cubes)
        return is_covered

    def _select_axis(self, cubes: Iterable[int]) -> int:
        """Return the axis that is most frequent among the cubes with the fewest constraints."""
        axis_flags, scores = self._space.axis_flags, defaultdict[int, float](float)
        counts = Counter(cube & axis_flags for cube in cubes)
        for axes in sorted(counts, key=int.bit_count)[:16]:
            self._count_steps(axes.bit_count())
            for axis in iterate_bits(axes):
                scores[axis] += counts[axes] * 8.0 ** -axes.bit_count()
        return max(scores, key=scores.__getitem__)

    def _find_branches(self, axis: int, groups: dict[int, list[int]]) -> list[tuple[int, int]]:
        """Return (mask of groups, mask of cells) for each run of cells that is not yet covered.

        The runs that the fewest groups include come first.
        """
        toggles, covered = defaultdict[int, int](int), 0
        for group_index, (field, cofactors) in enumerate(groups.items()):
            cells = self._space.get_cells(field, axis)
            if 0 in cofactors:
                covered |= cells
            else:
                for cell in iterate_bits(cells ^ cells << 1):
                    toggles[cell] |= 1 << group_index
        ends = (0, self._space.ordered_counts[axis], self._space.full_masks[axis].bit_length())
        boundaries = sorted({*ends, *toggles, *iterate_bits(covered ^ covered << 1)})
        self._count_steps(2 * len(boundaries))
        group_mask, branches = 0, []
        for start, stop in pairwise(boundaries):
            group_mask ^= toggles[start]
            if not covered >> start & 1:
                branches.append((group_mask, make_mask(start, stop)))
        return sorted(branches, key=lambda branch: branch[0].bit_count())

    @functools.cached_property
    def _cubes_by_cells(self) -> list[dict[int, int]]:
        """For each axis and each mask of cells that occurs on it, a bit for each such cube."""
        result = []
        for axis, field in enumerate(self._space.fields):
            bitmaps = defaultdict[int, bytearray](lambda: bytearray(len(self._cubes) // 8 + 1))
            for index, cube in enumerate(self._cubes):
                bitmaps[cube & field][index >> 3] |= 1 << (index & 7)
            result.append(
                {
                    self._space.get_cells(value, axis): int.from_bytes(bitmap, "little")
                    for value, bitmap in bitmaps.items()
                }
            )
        return result

    def _expand_box(self, box: CellBox) -> CellBox:
        """Remove the redundant constraints of a box, and then relax each of the others."""
        box = dict(box)

        def find_intersecting_cubes(axis: int) -> int:
            groups = self._cubes_by_cells[axis]
            self._remaining_steps -= (len(groups) + len(box)) // 2
            return _unite_masks(cubes for cells, cubes in groups.items() if cells & box[axis])

        def find_blocking_cubes(axis: int) -> int:
            others = (cubes for other, cubes in intersecting.items() if other != axis)
            return functools.reduce(operator.and_, others, make_mask(0, len(self._cubes)))

        intersecting = {axis: find_intersecting_cubes(axis) for axis in box}
        for axis in sorted(box, reverse=True):
            if not find_blocking_cubes(axis):
                del box[axis], intersecting[axis]
        for axis in box:
            blocking, groups = find_blocking_cubes(axis), self._cubes_by_cells[axis]
            blocked = _unite_masks(cells for cells, cubes in groups.items() if cubes & blocking)
            first, ordered_count = next(iterate_bits(box[axis])), self._space.ordered_counts[axis]
            if first >= ordered_count:
                box[axis] = self._space.full_masks[axis] & ~make_mask(0, ordered_count) & ~blocked
            else:
                below, above = blocked & make_mask(0, first), blocked & ~make_mask(0, first)
                stop = next(iterate_bits(above | 1 << ordered_count))
                box[axis] = make_mask(below.bit_length(), stop)
            intersecting[axis] = find_intersecting_cubes(axis)
        return box


def _unite_masks(masks: Iterable[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)
