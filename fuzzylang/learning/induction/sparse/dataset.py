"""Validated training rows, weighted samples of them, and the columns' quantile scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fuzzylang.learning.induction.sparse.model import Column, FloatArray, IndexArray

QUANTILE_INTERVALS = 32


@dataclass(frozen=True)
class Dataset:
    """Weighted rows. A weight counts repetitions of its row. `class_count` is 0 for regression."""

    inputs: FloatArray
    target: FloatArray
    weights: FloatArray
    columns: Sequence[Column]
    class_count: int

    def validate_arguments(self) -> None:
        """Raise ValueError for the first argument that is invalid."""
        row_count = self.target.size
        for name, array, shape in (
            ("target", self.target, (row_count,)),
            ("inputs", self.inputs, (row_count, len(self.columns))),
            ("sample_weight", self.weights, (row_count,)),
        ):
            if array.shape != shape:
                raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
        if np.isinf(self.inputs).any() or not np.isfinite(self.target).all():
            raise ValueError("inputs must be finite or NaN, and target must be finite")
        if not (self.weights >= 0).all() or not 0 < self.weights.sum() < np.inf:
            raise ValueError("sample_weight must be finite and non-negative, with a positive sum")
        if self.class_count < 0 or self.class_count == 1:
            raise ValueError(f"class_count must be 0 or at least 2, got {self.class_count}")
        if self.class_count:
            _validate_codes("target", self.target, self.class_count)
        for index, column in enumerate(self.columns):
            if column.category_count:
                _validate_codes(f"column {index}", self.inputs[:, index], column.category_count)
            if column.monotonicity and (column.category_count or self.class_count > 2):
                raise ValueError(
                    f"monotonicity on column {index} requires a numeric column, "
                    "and a target that is numeric or has two classes"
                )

    def select_rows(self, indices: IndexArray, weights: FloatArray) -> Self:
        """The rows at `indices`, with new `weights`."""
        inputs, target = self.inputs[indices], self.target[indices]
        return type(self)(inputs, target, weights, self.columns, self.class_count)

    def merge_duplicates(self) -> Self:
        """Distinct rows of positive weight, in an order that depends only on their values.

        Rows are compared by a 64-bit hash; among a million, a collision has probability 3e-8.
        """
        indices = np.flatnonzero(self.weights)
        hashes = np.zeros(len(self.target), np.uint64)
        for values in (*self.inputs.T, self.target):
            # Adding 0 and replacing NaN give equal values equal bits.
            hashes ^= np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
            for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
                hashes ^= hashes >> np.uint64(31)
                hashes = hashes * np.uint64(multiplier) + np.uint64(1)
        _, first, inverse = np.unique(hashes[indices], return_index=True, return_inverse=True)
        # Weights that were normalized to a small sum must not count as fewer rows than there are.
        weights = self.weights[indices] / min(1.0, float(self.weights[indices].mean()))
        return self.select_rows(indices[first], np.bincount(inverse, weights))

    def sample_rows(self, row_count: int, seed: int) -> Self:
        """A priority sample (Duffield, Lund and Thorup 2007) that oversamples rare classes.

        The weights are unbiased up to one factor, which reflects the smaller number of rows.
        """
        if len(self.target) <= row_count:
            return self
        importance = self.weights
        if self.class_count:
            classes = self.target.astype(np.intp)
            importance = importance / np.sqrt(np.bincount(classes, importance))[classes]
        priority = importance / (1 - np.random.default_rng(seed).random(len(importance)))
        threshold = np.partition(priority, -row_count - 1)[-row_count - 1]
        indices = np.flatnonzero(priority > threshold)
        weights = self.weights[indices] * np.maximum(1, threshold / importance[indices])
        return self.select_rows(indices, weights * row_count / len(self.target))


def _validate_codes(name: str, values: FloatArray, count: int) -> None:
    invalid = values[(values < 0) | (values >= count) | (values % 1 > 0)]
    if len(invalid):
        raise ValueError(f"{name} must hold integers from 0 to {count - 1}, got {invalid[0]:g}")


class QuantileScale:
    """A piecewise linear map from ranks in [0, 1] to each numeric column's values.

    Peaks are optimized as ranks, so skewed columns behave like uniform ones, and no peak leaves
    the data's range. Values are centered and scaled so that float32 resolves them.
    """

    def __init__(self, dataset: Dataset) -> None:
        ranks = np.linspace(0, 1, QUANTILE_INTERVALS + 1)
        self.quantiles = np.tile(ranks, (len(dataset.columns), 1))
        self.distinct_counts = np.zeros(len(dataset.columns), np.intp)
        for index, values in enumerate(dataset.inputs.T):
            present = ~np.isnan(values)
            distinct, inverse = np.unique(values[present], return_inverse=True)
            # Values that differ only by rounding error leave no room for peaks between them.
            is_new = np.diff(distinct, prepend=-np.inf) > 1e-12 * np.abs(distinct)
            distinct, inverse = distinct[is_new], (np.cumsum(is_new) - 1)[inverse]
            self.distinct_counts[index] = len(distinct)
            if len(distinct) > 1 and not dataset.columns[index].category_count:
                mass = np.bincount(inverse, dataset.weights[present])
                midranks = np.cumsum(mass) - (mass + mass[0]) / 2
                self.quantiles[index] = np.interp(ranks, midranks / midranks[-1], distinct)
        self._centers = self.quantiles[:, QUANTILE_INTERVALS // 2, None]
        self._spans = np.ptp(self.quantiles, axis=1, keepdims=True)
        self._table = (self.quantiles - self._centers) / self._spans

    def normalize_inputs(self, inputs: FloatArray) -> FloatArray:
        """Shape (columns, rows). A missing cell lies below every peak, where every ramp is 0."""
        values = np.clip((inputs.T - self._centers) / self._spans, -2, 2)
        return np.ascontiguousarray(np.where(np.isnan(values), -2, values), dtype=np.float32)

    def interpolate_ranks(
        self, columns: IndexArray, ranks: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The normalized values at `ranks`, and their derivatives."""
        positions = ranks * QUANTILE_INTERVALS
        cells = np.minimum(positions.astype(np.intp), QUANTILE_INTERVALS - 1)
        start = self._table[columns, cells]
        rise = self._table[columns, cells + 1] - start
        return start + rise * (positions - cells), rise * QUANTILE_INTERVALS
