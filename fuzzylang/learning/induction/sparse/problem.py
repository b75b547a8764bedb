"""The rules during the search, and the rows and priors that they are fitted to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from fuzzylang.learning.induction.sparse.dataset import Dataset, QuantileScale
from fuzzylang.learning.induction.sparse.losses import Loss
from fuzzylang.learning.induction.sparse.model import FloatArray

MISSING = -1
MIN_RAMP_WIDTH = 1e-30


class Hyperparameters(NamedTuple):
    """The settings that differ by task, chosen on the benchmark's development tables."""

    # The precision of a Gaussian prior on the weights, in log odds or standard deviations.
    ridge: float
    # The cost of a predicate while rules are added, in units of log(candidate count).
    growth_penalty: float
    # Each further predicate multiplies a new rule's gain by this, so main effects come first.
    length_discount: float


_CLASSIFICATION = Hyperparameters(ridge=0.2, growth_penalty=0.08, length_discount=1.0)
_REGRESSION = Hyperparameters(ridge=0.5, growth_penalty=0.27, length_discount=0.6)


class Predicate(NamedTuple):
    """A condition that does not depend on how its column's terms are numbered.

    Two `peaks` are a rising ramp and three are a triangle, as ranks. With none, it tests for
    `category`, which may be MISSING.
    """

    column: int
    peaks: tuple[float, ...] = ()
    category: int = MISSING
    negated: bool = False


class Conjunction(NamedTuple):
    """A rule without its weight."""

    predicates: tuple[Predicate, ...]
    direction: int

    def move_peaks(self, ranks: Mapping[tuple[int, float], float]) -> Conjunction:
        """The rule with each peak replaced by `ranks[column, peak]`."""
        predicates = tuple(
            Predicate(column, tuple([ranks[column, peak] for peak in peaks]), category, negated)
            for column, peaks, category, negated in self.predicates
        )
        return Conjunction(predicates, self.direction)


def group_by_premise(rules: Iterable[Conjunction]) -> list[list[int]]:
    """The indices of the `rules` that have each distinct set of predicates."""
    groups = defaultdict[frozenset[Predicate], list[int]](list)
    for index, rule in enumerate(rules):
        groups[frozenset(rule.predicates)].append(index)
    return list(groups.values())


def collect_partitions(rules: Iterable[Conjunction]) -> dict[int, list[float]]:
    """The sorted peaks that `rules` use in each column."""
    peaks = defaultdict[int, set[float]](set)
    for rule in rules:
        for predicate in rule.predicates:
            peaks[predicate.column].update(predicate.peaks)
    return {column: sorted(ranks) for column, ranks in sorted(peaks.items()) if ranks}


def compute_ramps(values: FloatArray, starts: FloatArray, ends: FloatArray) -> FloatArray:
    """For each row of `values`, 0 up to its start, rising linearly to 1 at its end."""
    ramps: FloatArray = values - starts.astype(np.float32)[:, None]
    ramps /= np.maximum(ends - starts, MIN_RAMP_WIDTH).astype(np.float32)[:, None]
    return ramps.clip(0, 1, out=ramps)


class Problem:
    """A dataset as float32 arrays of shape (columns, rows), with its loss and priors."""

    def __init__(self, dataset: Dataset, scale: QuantileScale) -> None:
        self.dataset, self.scale, self.loss = dataset, scale, Loss(dataset)
        self.row_count = len(dataset.target)
        self.values = scale.normalize_inputs(dataset.inputs)
        self.presence = np.ascontiguousarray(~np.isnan(dataset.inputs.T), dtype=np.float32)
        self.hyperparameters = _CLASSIFICATION if dataset.class_count else _REGRESSION

    def evaluate_crisp(self, predicate: Predicate) -> FloatArray:
        """The degrees of a predicate that has no peaks."""
        present: FloatArray = self.presence[predicate.column]
        if predicate.category == MISSING:
            return 1 - present
        matches: FloatArray = self.dataset.inputs[:, predicate.column] == predicate.category
        return present - matches if predicate.negated else present * matches
