"""Finding the categories of a column that no variable declares yet."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzylang.data.categories import MISSING_WORDS, is_null
from fuzzylang.model.names import (
    format_category_number,
    normalize_category,
    parse_category_number,
    sanitize_category,
)

MAX_LEVELS = 12
"""A column of numbers and words, such as 1, 2, more, has at most this many distinct cells."""
_MIN_WORD_COUNT = 3
"""Among numbers, a word that occurs less often is a typing error, and not a category."""


class Factorization(NamedTuple):
    """Sorted categories, and the index of each cell's category, or NaN for a missing cell."""

    categories: tuple[str, ...]
    indices: NDArray[np.float64]


def name_category(cell: Any) -> str | None:
    """Return the category that matches a cell, or None if the cell is missing."""
    if is_null(cell) or cell != cell:
        return None
    text = str(cell).replace("−", "-").strip()
    if (number := parse_category_number(text)) is not None:
        return format_category_number(number)
    # In a column of words, "none" is a level like "mild" or "severe".
    if (text.lower() in MISSING_WORDS and text.lower() != "none") or not normalize_category(text):
        return None
    return text.lower() if text.lower() in ("true", "false") else sanitize_category(text)


class CategoryCollector:
    """Collects a column's cells, block by block. Spellings that match each other are merged."""

    def __init__(self) -> None:
        self._cell_indices: dict[Any, int] = {}
        self._rows: list[int] = []

    @property
    def distinct_count(self) -> int:
        """The number of distinct cells so far."""
        return len(self._cell_indices)

    def add_cells(self, cells: Iterable[Any]) -> None:
        """Append cells. Raises `TypeError` if one is a collection."""
        indices = self._cell_indices
        self._rows += [indices.setdefault(cell, len(indices)) for cell in cells]

    def _count_names(self) -> Counter[str]:
        counts = Counter[str]()
        for cell, count in zip(self._cell_indices, np.bincount(self._rows).tolist(), strict=True):
            if name := name_category(cell):
                counts[name] += count
        return counts

    def has_levels(self) -> bool:
        """Return whether there are few distinct cells, and each word among them is repeated."""
        return self.distinct_count <= MAX_LEVELS and all(
            count >= _MIN_WORD_COUNT or parse_category_number(name) is not None
            for name, count in self._count_names().items()
        )

    def is_mostly_text(self) -> bool:
        """Return whether at least half of the cells that are not missing are words."""
        counts = self._count_names()
        numbers = sum(n for name, n in counts.items() if parse_category_number(name) is not None)
        return 2 * numbers <= counts.total()

    def factorize_cells(self) -> Factorization:
        """Return the categories, each in its most frequent spelling: numbers, then words."""
        spellings = {
            normalize_category(name): name for name, _ in self._count_names().most_common()[::-1]
        }
        keys = sorted(spellings, key=lambda key: (isinstance(key, str), key))
        positions = {key: index for index, key in enumerate(keys)}
        names = map(name_category, self._cell_indices)
        table = np.array(
            [positions[normalize_category(n)] if n else math.nan for n in names], float
        )
        return Factorization(tuple(map(spellings.__getitem__, keys)), table[self._rows])


def collect_categories(values: Any) -> CategoryCollector | None:
    """Collect a flat sequence, array or series; or return None unless it holds text or numbers."""
    methods = (getattr(values, name, None) for name in ("to_pylist", "to_list", "tolist"))
    cells = next((method() for method in methods if method), values)
    if not isinstance(cells, list | tuple):
        return None
    examples = dict(zip(map(type, cells), cells, strict=True)).values()
    if not all(
        isinstance(c, str | int | float | np.bool | np.number) or is_null(c) for c in examples
    ):
        return None
    collector = CategoryCollector()
    collector.add_cells(cells)
    return collector
