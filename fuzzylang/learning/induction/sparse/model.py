"""The learner's column descriptions and its result, which evaluates itself with NumPy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.floating[Any]]
type IndexArray = NDArray[np.intp]


@dataclass(frozen=True)
class Column:
    """A numeric input, or one with the category codes `0 .. category_count - 1`.

    `monotonicity` is 1 if the prediction (of two classes, the probability of class 1) must never
    decrease as the input increases, and -1 if it must never increase.
    """

    category_count: int = 0
    monotonicity: Literal[-1, 0, 1] = 0


@dataclass(frozen=True)
class Condition:
    """`x is t`, `x is not t` or, where `term` is None, `x is missing`.

    `term` is an index into the column's partition, or a category code.
    """

    column: int
    term: int | None
    negated: bool = False


@dataclass(frozen=True)
class SparseRule:
    """A conjunction whose product, times `weight`, is added to a score.

    In a classifier, `weight` is in (0, 1]. In a regressor it is the concluded number, and
    `class_index` is None.
    """

    conditions: tuple[Condition, ...]
    weight: float
    class_index: int | None


@dataclass(frozen=True)
class SparseModel:
    """Rules, the peaks of each numeric column that they use, and a constant for each score.

    A regressor has one score and no `temperature`. A classifier has a score for each class; its
    `intercepts` are in [0, 1], and at least one is positive, so some rule always fires.
    """

    partitions: Mapping[int, tuple[float, ...]]
    rules: tuple[SparseRule, ...]
    intercepts: tuple[float, ...]
    temperature: float | None

    def compute_scores(self, inputs: ArrayLike) -> FloatArray:
        """The sums of the rules' weighted strengths, with shape (rows, scores)."""
        matrix = np.asarray(inputs, dtype=float)
        scores = np.tile(self.intercepts, (len(matrix), 1))
        for rule in self.rules:
            strength = compute_strength(rule.conditions, self.partitions, matrix)
            scores[:, rule.class_index or 0] += rule.weight * strength
        return scores

    def predict(self, inputs: ArrayLike) -> FloatArray | IndexArray:
        """A number or a class index for each row."""
        scores = self.compute_scores(inputs)
        return scores[:, 0] if self.temperature is None else scores.argmax(axis=1)

    def predict_probabilities(self, inputs: ArrayLike) -> FloatArray:
        """softmax(scores / temperature), with shape (rows, classes)."""
        if self.temperature is None:
            raise ValueError("a regressor has no class probabilities; call predict")
        scores = self.compute_scores(inputs)
        odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / self.temperature)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def compute_strength(
    conditions: Sequence[Condition], partitions: Mapping[int, Sequence[float]], inputs: FloatArray
) -> FloatArray:
    """The product of the conditions' degrees. A missing cell satisfies only `is missing`."""
    strength = np.ones(len(inputs))
    for condition in conditions:
        values = np.ascontiguousarray(inputs[:, condition.column])
        if condition.term is None:
            strength *= np.isnan(values)
            continue
        if peaks := partitions.get(condition.column):
            degree = np.interp(values, peaks, np.eye(len(peaks))[condition.term])
        else:
            degree = (values == condition.term).astype(float)
        strength *= np.where(np.isnan(values), 0, 1 - degree if condition.negated else degree)
    return strength
