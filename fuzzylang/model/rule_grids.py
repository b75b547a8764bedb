"""Detection of rules that form a grid: one axis for each variable, one rule in each cell.

The printer, the compiler and the plots each decide which rules qualify and how full a grid must be.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property


@dataclass
class RuleGrid[Key: Hashable, Heading: Hashable, Item]:
    """Rules that have the same `key`, by the heading that each has on every axis."""

    key: Key
    cells: dict[tuple[Heading, ...], Item] = field(default_factory=dict)
    """In the order of the rules."""

    @cached_property
    def axes(self) -> list[list[Heading]]:
        """The distinct headings of each axis, in order of appearance."""
        return [list(dict.fromkeys(column)) for column in zip(*self.cells, strict=True)]

    @property
    def size(self) -> int:
        """The number of cells, including the empty ones."""
        return math.prod(map(len, self.axes))

    @property
    def fill_ratio(self) -> float:
        """The fraction of the cells that have a rule."""
        return len(self.cells) / self.size


def find_rule_grids[Key: Hashable, Heading: Hashable, Item](
    items: Iterable[Item], locate_cell: Callable[[Item], tuple[Key, tuple[Heading, ...]] | None]
) -> tuple[list[RuleGrid[Key, Heading, Item]], list[Item]]:
    """Group rules into grids.

    Parameters
    ----------
    items
        The rules, in any representation.
    locate_cell
        Returns what a rule must share with the others of its grid, and its heading on each axis;
        or None for a rule that cannot be in a grid.

    Returns
    -------
    grids, remaining
        The grids, and the rules that have no cell or whose cell an earlier rule occupies.
    """
    grids: dict[Key, RuleGrid[Key, Heading, Item]] = {}
    remaining = []
    for item in items:
        if (location := locate_cell(item)) is None:
            remaining.append(item)
            continue
        key, cell = location
        grid = grids.get(key) or grids.setdefault(key, RuleGrid(key))
        if cell in grid.cells:
            remaining.append(item)
        else:
            grid.cells[cell] = item
    return list(grids.values()), remaining
