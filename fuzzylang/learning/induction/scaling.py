"""Standardization of a dataset, so that learning does not depend on its scale or offset."""

import math
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.learning.core.datasets import Dataset, compute_standard_deviation
from fuzzylang.learning.core.results import round_to_precision
from fuzzylang.model.names import sanitize_name, sanitize_names

_QUANTUM = 2.0**-30
"""Standardized values are rounded to this, so a change of unit gives identical results."""


class ColumnScale(NamedTuple):
    """A column's variable name, mean (`origin`), standard deviation (`unit`) and extremes."""

    name: str
    origin: float
    unit: float
    low: float
    high: float
    distinct_count: int
    percentiles: FloatArray

    def compute_rank(self, value: float) -> float:
        """Return the fraction of the column that is below `value`, with half of what equals it."""
        return float(np.mean(np.sign(value - self.percentiles)) + 1) / 2

    def to_column_units(self, z: float, precision: float) -> float:
        """Convert a standardized value to the column's unit, rounded to a relative `precision`."""
        return round_to_precision(self.origin + self.unit * z, self.unit * precision)

    def compute_range(self) -> tuple[float, float]:
        """Return round numbers that enclose the data."""
        span = self.high - self.low if self.distinct_count > 1 else abs(self.low) or 1.0
        step = 10.0 ** math.floor(math.log10(span / 4))
        margin = 0 if self.distinct_count > 1 else span / 2
        low = math.floor((self.low - margin) / step + 1e-9) * step
        high = math.ceil((self.high + margin) / step - 1e-9) * step
        return min(round_to_precision(low, step / 2), self.low), max(
            round_to_precision(high, step / 2), self.high
        )


class StandardizedData(NamedTuple):
    """Standardized inputs Z (the non-constant ones) and outputs Y, as variables by samples."""

    Z: FloatArray
    Y: FloatArray
    inputs: list[ColumnScale]
    outputs: list[ColumnScale]

    @property
    def varying_inputs(self) -> list[ColumnScale]:
        """The input of each row of Z."""
        return [scale for scale in self.inputs if scale.distinct_count > 1]

    def select_rows(self, rows: Any) -> StandardizedData:
        """Return a subset of the samples, with the same scales."""
        return self._replace(Z=np.take(self.Z, rows, axis=1), Y=np.take(self.Y, rows, axis=1))


def _make_variable_name(label: str, kind: str) -> str:
    """Return a valid name that still matches the column: `_2nd` for "2nd", `_if` for "if"."""
    name = sanitize_name(label, "")
    return f"_{name[1:]}" if name.startswith("-") else name or kind


def make_variable_names(data: Dataset) -> list[str]:
    """Return a distinct, valid name for each input, and then for each output."""
    # The outputs come first, to keep their names if two collide.
    outputs = [_make_variable_name(label, "output") for label in data.output_names]
    inputs = [_make_variable_name(label, "input") for label in data.input_names]
    names = sanitize_names([*outputs, *inputs], "input", variables=True)
    return [*names[len(outputs) :], *names[: len(outputs)]]


def measure_column(name: str, x: FloatArray) -> ColumnScale:
    """Return the scale of a column that has no missing values."""
    unit, low, high = compute_standard_deviation(x), float(x.min()), float(x.max())
    origin, distinct_count = low + float(np.mean(x - low)), len(np.unique(x)) if unit else 1
    percentiles = np.quantile(x[:: len(x) // 50_000 + 1], np.linspace(0, 1, 101))
    return ColumnScale(
        name, origin, unit or abs(origin) or 1.0, low, high, distinct_count, percentiles
    )


def standardize_dataset(data: Dataset) -> StandardizedData:
    """Standardize a dataset that has no missing values."""
    columns, count = [*data.X.T, *data.Y.T], len(data.input_names)
    scales = list(map(measure_column, make_variable_names(data), columns, strict=True))
    rows = [
        np.round((x - scale.origin) / scale.unit / _QUANTUM) * _QUANTUM
        for x, scale in zip(columns, scales, strict=True)
    ]
    Z = [row for row, scale in zip(rows[:count], scales, strict=False) if scale.distinct_count > 1]
    return StandardizedData(np.array(Z), np.array(rows[count:]), scales[:count], scales[count:])
