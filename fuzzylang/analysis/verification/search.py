"""Branch and bound: the maximum of an objective over a box, with a proved upper bound."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fuzzylang.analysis.verification.domains import BoxSpace, round_decimals
from fuzzylang.analysis.verification.evaluator import BoolArray, FloatArray, IndexArray


class Progress(NamedTuple):
    """The state of a search."""

    step_count: int
    max_steps: int
    remaining_fraction: float
    """The share of the domain that is not yet decided."""


@dataclass(frozen=True, slots=True)
class SearchOptions:
    """The limits of a search. They count steps, so each run gives the same result.

    Attributes
    ----------
    max_steps
        A step is one interval operation on one box. Compiled, 1e8 steps take a few seconds; as
        plain Python, 1e5 steps take a few tenths of a second.
    jit
        Whether to run as machine code. Without it, Numba is not imported and nothing compiles.
    progress
        Called with a `Progress` after each round. An exception that it raises ends the search.
    """

    max_steps: int = 400_000_000
    jit: bool = True
    progress: Callable[[Progress], None] | None = None


DEFAULT_OPTIONS = SearchOptions()
QUICK_OPTIONS = SearchOptions(max_steps=60_000, jit=False)
"""For a small rule-base, a result in a fraction of a second, even with no compile cache."""


@dataclass(slots=True)
class StepCounter:
    """The steps that the searches for one result have taken."""

    options: SearchOptions
    step_count: int = 0

    @property
    def remaining_count(self) -> int:
        """The number of steps that are left."""
        return self.options.max_steps - self.step_count


class Boxes(NamedTuple):
    """Boxes, each with an upper bound on the objective."""

    lows: FloatArray
    highs: FloatArray
    uppers: FloatArray
    gains: FloatArray
    """For each axis, how much a split would help, from 0 to 1. NaN where it must be tried."""

    def select_rows(self, rows: BoolArray | IndexArray) -> Boxes:
        """Return some of the boxes."""
        return Boxes(*(column[rows] for column in self))

    def concatenate_boxes(self, other: Boxes) -> Boxes:
        """Return these boxes followed by `other`."""
        return Boxes(*map(np.concatenate, zip(self, other, strict=True)))


@dataclass
class Objective(ABC):
    """A function to maximize. A witness is a vector at which the engine gives its value."""

    space: BoxSpace
    counter: StepCounter
    input_mask: int
    """The axes that the function depends on."""
    witness_space: BoxSpace = field(init=False)
    min_gain: float = field(default=0.01, kw_only=True)
    """The gain that every axis is taken to have, so that each is split eventually."""

    def __post_init__(self) -> None:
        self.witness_space = self.space

    @abstractmethod
    def compute_uppers(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        """Return an upper bound in each box."""

    @abstractmethod
    def measure_witnesses(self, witnesses: FloatArray) -> FloatArray:
        """Return the value at each witness, from the engine."""

    def bound_boxes(self, lows: FloatArray, highs: FloatArray, cutoff: float) -> Boxes:
        """Return the boxes, or parts of them that hold their maxima, with the best upper bounds."""
        return Boxes(lows, highs, self.compute_uppers(lows, highs), np.full(lows.shape, np.nan))

    def pick_witnesses(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        """Return promising witnesses within the boxes."""
        space = self.space
        return np.vstack([space.pick_short_points(lows, highs), space.pick_corners(lows, highs)])


class Search:
    """A search that ends when no box can exceed the cutoff.

    With a `threshold`, that is the cutoff, and a witness above it ends the search too. Otherwise
    the cutoff is `gap` above the best witness, but not above `boundary` until a witness is.
    """

    def __init__(
        self,
        objective: Objective,
        *,
        threshold: float | None = None,
        gap: float = 0.0,
        boundary: float = math.inf,
    ) -> None:
        self._objective, self._threshold, self._gap = objective, threshold, gap
        self._boundary = boundary
        self._space, self._counter = objective.space, objective.counter
        self._min_batch_size = 32 if self._counter.options.jit else 2
        # What the array operations of one round cost, in steps.
        self._round_step_count = 20_000 if self._counter.options.jit else 100
        self._is_relevant = np.array(
            [bool(objective.input_mask >> axis & 1) for axis in range(len(self._space.axes))], bool
        )
        self.best_value = -math.inf
        self.witness: FloatArray | None = None
        self._discarded_upper = -math.inf
        whole = self._space.low[None], self._space.high[None]
        self._open = Boxes(*whole, np.array([math.inf]), np.full(whole[0].shape, np.nan))
        self._unsplittable = self._open.select_rows(np.array([False]))
        self._is_started = False

    @property
    def cutoff(self) -> float:
        """The upper bound at or below which a box is discarded."""
        if self._threshold is not None:
            return self._threshold
        cutoff = self.best_value + self._gap
        return min(cutoff, self._boundary) if self.best_value <= self._boundary else cutoff

    @property
    def is_exceeded(self) -> bool:
        """Whether a witness is above the threshold."""
        return self.best_value > self.cutoff

    @property
    def remaining_boxes(self) -> Boxes:
        """The boxes that may exceed the cutoff."""
        boxes = self._open.concatenate_boxes(self._unsplittable)
        return boxes.select_rows(boxes.uppers > self.cutoff)

    @property
    def remaining_fraction(self) -> float:
        """The share of the domain that `remaining_boxes` take up."""
        return self._space.measure_volume(*self.remaining_boxes[:2])

    @property
    def upper(self) -> float:
        """A proved upper bound on the objective."""
        uppers = self._open.concatenate_boxes(self._unsplittable).uppers
        return max(self._discarded_upper, self.best_value, float(uppers.max(initial=-math.inf)))

    def try_witnesses(self, witnesses: FloatArray) -> None:
        """Keep the best of `witnesses` if it is the best so far."""
        if len(witnesses):
            with np.errstate(all="ignore"):
                values = self._objective.measure_witnesses(witnesses)
            if values[index := values.argmax()] > self.best_value:
                self.best_value, self.witness = float(values[index]), witnesses[index]

    def sample_domain(self) -> None:
        """Search for a witness at random, then near the best one."""
        space = self._objective.witness_space
        self.try_witnesses(space.pick_random_points(8 * self._min_batch_size))
        for _ in range(self._min_batch_size // 4):
            self._sample_neighbors(self._min_batch_size)

    def _sample_neighbors(self, count: int) -> None:
        if self.witness is not None and self.best_value < math.inf:
            self.try_witnesses(self._objective.witness_space.pick_neighbors(self.witness, count))

    def run_rounds(self, step_share: float = 1.0) -> None:
        """Search until the result is decided, or `step_share` of the remaining steps is used."""
        counter = self._counter
        limit = counter.step_count + step_share * counter.remaining_count
        with np.errstate(all="ignore"):
            if not self._is_started:
                self._is_started, whole, self._open = True, self._open, self._unsplittable
                self.sample_domain()
                self._add_boxes(whole.lows, whole.highs)
            round_index, steps_per_box = 0, math.inf
            while len(self._open.uppers) and not self.is_exceeded and counter.step_count < limit:
                start = counter.step_count
                affordable = int(min(limit - start, 2e7) / steps_per_box) + 1
                size = min(max(self._min_batch_size, len(self._open.uppers) // 4), affordable)
                batch = self._take_batch(size, prefers_small=round_index % 2 == 0)
                self._split_batch(batch)
                counter.step_count += self._round_step_count
                steps_per_box = (counter.step_count - start) / len(batch.uppers)
                round_index += 1
                if progress := counter.options.progress:
                    fraction = self.remaining_fraction
                    progress(Progress(counter.step_count, counter.options.max_steps, fraction))

    def _take_batch(self, size: int, prefers_small: bool) -> Boxes:
        """Remove and return the boxes with the highest bounds. Ties alternate between depths."""
        boxes = self._open
        shares = np.maximum((boxes.highs - boxes.lows) / self._space.widths, 1e-30)
        depths = -np.log(shares).sum(axis=1)
        order = np.lexsort((-depths if prefers_small else depths, -boxes.uppers))
        self._open = boxes.select_rows(order[size:])
        return boxes.select_rows(order[:size])

    def _split_batch(self, batch: Boxes) -> None:
        can_split = self._space.can_split(batch.lows, batch.highs) & self._is_relevant
        is_splittable = can_split.any(axis=1)
        if not is_splittable.all():
            self._unsplittable = self._unsplittable.concatenate_boxes(
                batch.select_rows(~is_splittable)
            )
            batch, can_split = batch.select_rows(is_splittable), can_split[is_splittable]
        if len(batch.uppers):
            shares = (batch.highs - batch.lows) / self._space.widths
            for axis, (low, high) in enumerate(zip(batch.lows.T, batch.highs.T, strict=True)):
                # However narrow, an interval with a breakpoint can hide a whole term.
                shares[~np.isnan(self._space.find_cuts(low, high, axis)), axis] = 1.0
            gains = self._try_splits(batch, can_split) + self._objective.min_gain
            axes = np.where(can_split, gains * shares**0.25, -1.0).argmax(axis=1)
            self._add_boxes(*self._space.split_boxes(batch.lows, batch.highs, axes))

    def _try_splits(self, batch: Boxes, can_split: BoolArray) -> FloatArray:
        """Return the gains, measuring the unknown ones by the bounds of the halves."""
        gains = np.nan_to_num(batch.gains)
        has_choice = can_split.sum(axis=1, keepdims=True) > 1
        rows, axes = np.nonzero(np.isnan(batch.gains) & can_split & has_choice)
        if len(rows):
            halves = self._space.split_boxes(batch.lows[rows], batch.highs[rows], axes)
            excesses = self._objective.compute_uppers(*halves).reshape(2, -1) - self.cutoff
            ratios = np.nan_to_num(excesses / (batch.uppers[rows] - self.cutoff), nan=1.0)
            gains[rows, axes] = 1 - np.clip(ratios, 0.0, 1.0).mean(axis=0)
        return gains

    def _add_boxes(self, lows: FloatArray, highs: FloatArray) -> None:
        boxes = self._objective.bound_boxes(lows, highs, self.cutoff)
        boxes.uppers[np.isnan(boxes.uppers)] = np.inf
        if not self.is_exceeded and (is_open := boxes.uppers > self.cutoff).any():
            self.try_witnesses(self._objective.pick_witnesses(*boxes.select_rows(is_open)[:2]))
            self._sample_neighbors(len(lows) // 2)
        boxes = self._open.concatenate_boxes(boxes)
        is_open = boxes.uppers > self.cutoff
        self._discarded_upper = float(boxes.uppers[~is_open].max(initial=self._discarded_upper))
        self._open = boxes.select_rows(is_open)

    def shorten_witness(self, min_value: float) -> FloatArray:
        """Round each number of the witness as far as its value stays at least `min_value`."""
        space, witness = self._objective.witness_space, self.witness
        assert witness is not None
        for axis in range(len(witness)):
            decimals = np.arange(-1.0, 16.0) - math.floor(math.log10(space.widths[axis]))
            with np.errstate(all="ignore"):
                numbers = round_decimals(witness[axis], decimals).tolist()
                numbers = [x for x in dict.fromkeys(numbers) if x != witness[axis]]
                # Most witnesses need few digits, so the first candidates are tried on their own.
                for group in (numbers[:4], numbers[4:]):
                    candidates = np.tile(witness, (len(group), 1))
                    candidates[:, axis] = group
                    candidates = space.snap_points(candidates)
                    is_kept = self._objective.measure_witnesses(candidates) >= min_value
                    if is_kept.any():
                        witness = candidates[is_kept.argmax()]
                        break
        return witness
