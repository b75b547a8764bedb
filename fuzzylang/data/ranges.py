"""Reporting values outside an input's range, which often indicate a wrong unit."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from fuzzylang.data.columns import ColumnSpec

_RELATIVE_TOLERANCE = 1e-3
"""An end such as pi/2 is often typed or saved with few digits."""


class OutsideCount(NamedTuple):
    """The values of one input, in one chunk of rows, that are outside its range."""

    input_index: int
    first_row: int
    """The index of the chunk's first row."""
    row_count: int
    first_value: float


def get_warning_bounds(spec: ColumnSpec) -> tuple[float, float]:
    """Return the bounds beyond which a value of the column is reported."""
    if not (spec.warn_outside and spec.range):
        return -math.inf, math.inf
    low, high = spec.range
    tolerance = _RELATIVE_TOLERANCE * (high - low)
    return low - tolerance, high + tolerance


def describe_outside(spec: ColumnSpec, first_value: float, count: int = 1, total: int = 1) -> str:
    """Return the message for `count` of `total` rows that are outside the range."""
    low, high = spec.range or (-math.inf, math.inf)
    limits = f"[{low:.10g}, {high:.10g}] {spec.unit or ''}".rstrip()
    rows = f"in {count:,} of {total:,} rows, first " if total > 1 else ""
    location = f"{rows}at {first_value:.10g}"
    return f"{spec.name} is outside its range {limits} {location}, and is used as given."


def count_outside(specs: Sequence[ColumnSpec], rows: Any, first_row: int = 0) -> list[OutsideCount]:
    """Count the finite values outside each range, in a chunk of rows that starts at `first_row`."""
    counts = []
    for index, spec in enumerate(specs):
        low, high = get_warning_bounds(spec)
        column = rows[:, index]
        outside = column[(column < low) | (column > high)]
        if len(outside := outside[abs(outside) < math.inf]):
            counts.append(OutsideCount(index, first_row, len(outside), float(outside[0])))
    return counts


def describe_counts(
    specs: Sequence[ColumnSpec], counts: Iterable[OutsideCount], total: int
) -> list[str]:
    """Return a message for each input that has counts, from the chunks of `total` rows."""
    messages = []
    for index, group in groupby(sorted(counts), lambda count: count.input_index):
        chunks = list(group)
        row_count = sum(chunk.row_count for chunk in chunks)
        messages.append(describe_outside(specs[index], chunks[0].first_value, row_count, total))
    return messages
