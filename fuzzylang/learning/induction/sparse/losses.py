"""Negative log-likelihoods of scores, with their first and second derivatives.

A rule has a positive weight and a *direction*: its class or, in regression, 0 to lower the
prediction and 1 to raise it. A loss maps each direction to a score index and a sign. Two classes
share one score, their log odds. Scores have shape (scores, rows).
"""

from dataclasses import dataclass

import numpy as np

from fuzzylang.learning.induction.sparse.dataset import Dataset
from fuzzylang.learning.induction.sparse.model import FloatArray, IndexArray

# Relative to the target's variance. It ends the search on data without noise.
_VARIANCE_FLOOR = 1e-5


@dataclass(frozen=True)
class Expansion:
    """A loss's second-order expansion in the scores.

    A row's Hessian is diag(`diagonal`), minus the outer product of `coupling` if there is one.
    """

    value: float
    gradient: FloatArray
    diagonal: FloatArray
    coupling: FloatArray | None = None

    def compute_curvature(self) -> FloatArray:
        """The second derivative in each score."""
        if self.coupling is None:
            return self.diagonal
        return np.maximum(self.diagonal - self.coupling**2, 0)

    def project_directions(self, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each row's first and second derivative along each of some vectors of scores."""
        # With one score, broadcasting is faster than a matrix product.
        if self.coupling is None:
            return directions * self.gradient, directions**2 * self.diagonal
        curvatures = directions**2 @ self.diagonal - (directions @ self.coupling) ** 2
        return directions @ self.gradient, np.maximum(curvatures, 0)

    def project_gradient(self, features: FloatArray, scores: IndexArray) -> FloatArray:
        """The gradient in the coefficients of `features`, each added to its entry of `scores`."""
        return np.asarray((features @ self.gradient.T)[np.arange(len(scores)), scores], float)

    def project_hessian(
        self, left: FloatArray, left_scores: IndexArray, right: FloatArray, right_scores: IndexArray
    ) -> FloatArray:
        """The Hessian block between the coefficients of two sets of features."""
        if self.coupling is None:
            return np.asarray((left * self.diagonal) @ right.T, float)
        block = (left * self.diagonal[left_scores]) @ right.T
        block *= left_scores[:, None] == right_scores
        coupled = (left * self.coupling[left_scores]) @ (right * self.coupling[right_scores]).T
        return np.asarray(block - coupled, float)


class Loss:
    """Gaussian with its variance profiled out, logistic or softmax, by `class_count`."""

    def __init__(self, dataset: Dataset) -> None:
        self.class_count = dataset.class_count
        self.total_weight = float(dataset.weights.sum())
        self.weights = dataset.weights.astype(np.float32)
        if self.class_count > 2:
            self.score_count = self.class_count
            self.score_indices, self.signs = np.arange(self.class_count), np.ones(self.class_count)
            self.target = (dataset.target == self.score_indices[:, None]).astype(np.float32)
        else:
            self.score_count = 1
            self.score_indices, self.signs = np.zeros(2, np.intp), np.array([-1.0, 1.0])
            self.target = dataset.target[None].astype(np.float32)

    def compute_expansion(self, scores: FloatArray) -> Expansion:
        """The loss and its derivatives at `scores`."""
        weights = self.weights
        if not self.class_count:
            residuals = scores - self.target
            variance = float(residuals[0] ** 2 @ weights) / self.total_weight + _VARIANCE_FLOOR
            precision = weights[None] / variance
            value = self.total_weight / 2 * np.log(variance)
            return Expansion(value, precision * residuals, precision)
        # The clipping keeps float32 products out of the slow subnormal range.
        if self.class_count == 2:
            odds = np.exp(np.clip(scores, -15, 15))
            probabilities = odds / (1 + odds)
            losses = (np.maximum(np.log1p(odds), scores) - self.target * scores)[0]
            gradient = weights * (probabilities - self.target)
            curvature = weights * probabilities / (1 + odds)
            return Expansion(float(losses @ weights), gradient, curvature)
        scores = scores - scores.max(axis=0)
        odds = np.exp(np.maximum(scores, -15))
        totals = odds.sum(axis=0)
        probabilities = odds / totals
        losses = np.log(totals) - (self.target * scores).sum(axis=0)
        gradient = weights * (probabilities - self.target)
        coupling = np.sqrt(weights) * probabilities
        return Expansion(float(losses @ weights), gradient, weights * probabilities, coupling)
