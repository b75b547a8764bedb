"""The weights of training rows, from `sample_weight` and `class_weight`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from fuzzylang.data.arrays import FloatArray, fill_masked, to_real_array
from fuzzylang.data.categories import find_code
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.model.variables import compute_category_codes

type ClassWeight = Literal["balanced"] | Mapping[Any, float] | None

MAX_REPETITIONS = 10
"""Weights that are multiples of the smallest, up to this multiple, count repetitions of rows."""


def read_sample_weight(sample_weight: Any, row_count: int) -> FloatArray:
    """Return a weight for each row. Raise `InputError` unless `sample_weight` is valid."""
    if sample_weight is None:
        return np.ones(row_count)
    weights = np.array(
        fill_masked(to_real_array(np.asanyarray(sample_weight), "sample_weight")), float
    )
    if weights.shape != (row_count,):
        raise InputError(f"sample_weight must have the shape ({row_count},), not {weights.shape}")
    if len(invalid := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
        raise InputError(
            f"sample_weight must be finite and not negative, got {weights[invalid[0]]} "
            f"at index {invalid[0]}"
        )
    if row_count and not weights.any():
        raise InputError("sample_weight is zero for every row")
    return weights


def normalize_weights(weights: FloatArray) -> FloatArray:
    """Return positive weights as numbers of rows: small counts, or else with a mean of 1.

    The total decides how many rules the data supports, so it must not depend on the weights' unit.
    """
    ratios = weights / weights.min()
    counts = np.rint(ratios)
    if counts.max() <= MAX_REPETITIONS and np.allclose(ratios, counts, rtol=1e-9):
        return counts
    return np.asarray(weights / weights.mean())


def repeat_rows(weights: FloatArray) -> Any:
    """Return row indices, each in proportion to its weight, by systematic resampling."""
    rows = np.flatnonzero(weights)
    ends = np.rint(np.cumsum(normalize_weights(weights[rows]))).astype(np.intp)
    return np.repeat(rows, np.diff(ends, prepend=0))


def compute_class_factors(
    class_weight: ClassWeight, classes: Sequence[str], indices: Any, weights: FloatArray
) -> FloatArray:
    """Return the factor on each row's weight, whose class is `classes[indices[row]]`.

    The weighted mean of the factors is 1.
    """
    if class_weight is None:
        return np.ones(len(indices))
    totals = np.bincount(indices, weights, len(classes))
    factors = np.ones(len(classes))
    if isinstance(class_weight, Mapping):
        codes = compute_category_codes(classes)
        for label, factor in class_weight.items():
            if (code := find_code(str(label), tuple(classes))) not in codes:
                raise InputError(
                    f'class_weight has "{label}", but the classes are {format_list(classes)}'
                )
            if not isinstance(factor, int | float | np.number) or not 0 < factor < np.inf:
                raise InputError(f'the class_weight of "{label}" must be positive, got {factor!r}')
            factors[codes.index(code)] = factor
    elif class_weight == "balanced":
        np.divide(1, totals, out=factors, where=totals > 0)
    else:
        raise InputError(f'class_weight must be "balanced" or a mapping, got {class_weight!r}')
    return np.asarray(factors[indices] * totals.sum() / (factors @ totals))
