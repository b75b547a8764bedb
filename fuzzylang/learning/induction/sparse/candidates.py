"""The predicates that a new rule may use, given the partitions of the existing rules."""

from collections.abc import Sequence

import numpy as np

from fuzzylang.learning.induction.sparse.model import IndexArray
from fuzzylang.learning.induction.sparse.problem import (
    MISSING,
    Conjunction,
    Predicate,
    Problem,
    collect_partitions,
    compute_ramps,
)

MAX_TERMS = 5
_MAX_CATEGORIES = 32
_INITIAL_SHAPES = (
    (0.02, 0.98),
    (0.02, 0.5),
    (0.5, 0.98),
    (0.3, 0.7),
    (0.02, 0.25),
    (0.75, 0.98),
    (0.1, 0.5, 0.9),
)
_MIN_EXTENSION = 0.1

type Shape = tuple[float, ...]


def list_shapes(peaks: Sequence[float], used: set[Shape]) -> list[Shape]:
    """A partition's terms, and those of extensions that leave the `used` shapes as terms.

    A partition has ramps only at its two ends, so it cannot be extended beyond a ramp in use,
    unless that is its only one.
    """
    first, last, spare = peaks[0], peaks[-1], MAX_TERMS - len(peaks)
    low_ramp, high_ramp = tuple(peaks[:2]), tuple(peaks[-2:])
    shapes = [low_ramp, high_ramp, *zip(peaks, peaks[1:], peaks[2:], strict=False)]
    is_single = len(peaks) == 2
    if spare and last < 1 - _MIN_EXTENSION and (is_single or high_ramp not in used):
        end = last + 0.9 * (1 - last)
        shapes += [(last, end), (*high_ramp, end)] + [((last + end) / 2, end)] * (spare > 1)
    if spare and first > _MIN_EXTENSION and (is_single or low_ramp not in used):
        start = 0.1 * first
        shapes += [(start, first), (start, *low_ramp)] + [(start, (start + first) / 2)] * (
            spare > 1
        )
    return list(dict.fromkeys(shapes))


class CandidatePool:
    """The degrees of all candidate predicates, with shape (candidates, rows).

    A numeric column has a fixed block of slots, which `update_partitions` rewrites in place.
    `allowed[direction, candidate]` excludes empty slots, and enforces monotonicity: in a
    constrained column, a rule may only use a ramp that moves its score the required way.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._blocks: dict[int, range] = {}
        self._shapes: dict[int, Sequence[Shape]] = {}
        self.predicates = self._list_crisp_predicates()
        crisp_count = len(self.predicates)
        for index, column in enumerate(problem.dataset.columns):
            distinct_count = problem.scale.distinct_counts[index]
            if not column.category_count and distinct_count > 1:
                start, size = len(self.predicates), 2 * len(self._list_initial_shapes(index))
                self._blocks[index] = range(start, start + size, 2)
                self.predicates += [Predicate(index)] * size
        self.columns = np.array([item.column for item in self.predicates], np.intp)
        self.degrees = np.zeros((len(self.predicates), problem.row_count), np.float32)
        for index, predicate in enumerate(self.predicates[:crisp_count]):
            self.degrees[index] = problem.evaluate_crisp(predicate)
        self.squares = self.degrees.copy()
        self.allowed = np.ones((len(problem.loss.signs), len(self.predicates)), bool)

    def _list_crisp_predicates(self) -> list[Predicate]:
        dataset, predicates = self._problem.dataset, []
        for index, column in enumerate(dataset.columns):
            present = self._problem.presence[index] > 0
            if present.any() and not present.all():
                predicates.append(Predicate(index, category=MISSING))
            if column.category_count:
                codes = dataset.inputs[present, index].astype(np.intp)
                mass = np.bincount(codes, dataset.weights[present])
                frequent = np.argsort(-mass, kind="stable")[: np.count_nonzero(mass)]
                predicates += [
                    Predicate(index, (), category, negated)
                    for category in frequent[:_MAX_CATEGORIES].tolist()
                    for negated in ((False, True) if len(frequent) > 2 else (False,))
                ]
        return predicates

    def find_redundant_candidates(self, predicate: Predicate) -> IndexArray:
        """The candidates that must not share a rule with `predicate`.

        A column is tested twice only by `is not` on two different categories.
        """
        indices = np.flatnonzero(self.columns == predicate.column)
        if predicate.peaks or not predicate.negated:
            return indices
        candidates = (self.predicates[index] for index in indices)
        return indices[[item == predicate or not item.negated for item in candidates]]

    def _list_initial_shapes(self, column: int) -> Sequence[Shape]:
        return [(0.0, 1.0)] if self._problem.scale.distinct_counts[column] == 2 else _INITIAL_SHAPES

    def update_partitions(self, rules: Sequence[Conjunction]) -> None:
        """Rewrite the blocks of the columns whose partitions have changed."""
        problem, partitions = self._problem, collect_partitions(rules)
        predicates = [item for rule in rules for item in rule.predicates]
        slots: list[int] = []
        for column, block in self._blocks.items():
            shapes = self._list_initial_shapes(column)
            if column in partitions:
                used = {item.peaks for item in predicates if item.column == column}
                shapes = list_shapes(partitions[column], used)
            if shapes == self._shapes.get(column):
                continue
            self._shapes[column] = shapes
            self.allowed[:, block.start : block.stop] = False
            monotonicity = problem.dataset.columns[column].monotonicity
            for slot, shape in zip(block, shapes, strict=False):
                self.predicates[slot] = Predicate(column, shape)
                self.predicates[slot + 1] = Predicate(column, shape, MISSING, True)
                slots.append(slot)
                if not monotonicity:
                    self.allowed[:, slot : slot + 2] = True
                elif len(shape) == 2:
                    self.allowed[:, slot] = problem.loss.signs == monotonicity
                    self.allowed[:, slot + 1] = problem.loss.signs != monotonicity
        if slots:
            self._evaluate_slots(slots)

    def _evaluate_slots(self, slots: list[int]) -> None:
        problem, columns = self._problem, self.columns[slots]
        shapes = [self.predicates[slot].peaks for slot in slots]
        ranks = np.array([(shape[0], shape[1], shape[-1]) for shape in shapes])
        peaks, _ = problem.scale.interpolate_ranks(columns[:, None], ranks)
        degrees = compute_ramps(problem.values[columns], peaks[:, 0], peaks[:, 1])
        triangles = ranks[:, 2] > ranks[:, 1]
        degrees[triangles] -= compute_ramps(
            problem.values[columns[triangles]], peaks[triangles, 1], peaks[triangles, 2]
        )
        for offset, block in enumerate((degrees, problem.presence[columns] - degrees)):
            self.degrees[np.add(slots, offset)] = block
            self.squares[np.add(slots, offset)] = block * block
