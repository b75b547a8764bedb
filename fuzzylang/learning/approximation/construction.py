"""Construction of a rule-base that approximates a function within a given error."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fuzzylang.data.arrays import to_real_array
from fuzzylang.diagnostics import InputError, format_list, format_suggestion
from fuzzylang.learning.approximation.chebyshev import fit_grid_minimax
from fuzzylang.learning.approximation.grid import (
    ErrorSamples,
    InterpolationGrid,
    count_rules,
    iterate_check_stages,
)
from fuzzylang.learning.approximation.lipschitz import describe_singularity, estimate_max_slope
from fuzzylang.learning.approximation.target_function import (
    DEFAULT_SAMPLE_COUNT,
    FunctionLike,
    TargetFunction,
    round_to_digits,
)
from fuzzylang.learning.core.datasets import validate_integer
from fuzzylang.model import RuleBase
from fuzzylang.model.base import MAX_RULES

KINDS = ("linear", "steps")
SIZES = ("measured", "theorem")

_ROUNDING_FACTOR = 1 + 1e-9
"""An error is accepted up to this multiple of the requested error."""
_LINEAR_SEARCH_LIMIT = 100
_BACKTRACK_COUNT = 24


@dataclass(frozen=True)
class TheoremBound:
    """The grid size that the approximation theorem gives for these Lipschitz constants."""

    lipschitz: tuple[float, ...]
    intervals: tuple[int, ...]
    rules: int
    proved: bool
    """Whether the caller gave the constants. Estimated constants prove nothing."""

    def __str__(self) -> str:
        constants = format_list(f"{constant:.6g}" for constant in self.lipschitz)
        size = _format_size(self.intervals, self.rules)
        if self.proved:
            return f"proved: {size} are sufficient, given the Lipschitz constant L = {constants}"
        return f"estimated, not proved: the theorem requires {size}, if L = {constants}"


@dataclass(frozen=True)
class Approximation:
    """The result of `approximate`.

    Attributes
    ----------
    rulebase
        The rule-base.
    intervals
        The number of intervals on each input.
    error
        The largest error that the dense check found. It is measured, not proved.
    worst
        The point at which that error occurs.
    theorem
        The size that the theorem gives, or None if the function's slope is unbounded.
    proved
        Whether the theorem guarantees the error of this rule-base.
    """

    rulebase: RuleBase = field(repr=False)
    intervals: tuple[int, ...]
    error: float
    worst: dict[str, float]
    theorem: TheoremBound | None
    proved: bool

    def __str__(self) -> str:
        size = _format_size(self.intervals, len(self.rulebase.rules))
        theorem = self.theorem or "not proved: the slope has no bound, so the theorem gives no size"
        return f"measured: error {self.error:.4g} on a dense check, with {size}\n{theorem}"


def _format_size(intervals: Sequence[int], rules: int) -> str:
    counts = " by ".join(f"{count:,}" for count in intervals)
    return f"{rules:,} rule{'s' * (rules > 1)} on {counts} interval{'s' * (counts != '1')}"


def approximate(
    function: FunctionLike,
    domain: Any,
    error: float,
    *,
    kind: str = "linear",
    lipschitz: float | Sequence[float] | None = None,
    size: str = "measured",
    minimax: bool = False,
    output: str | None = None,
    samples: int = DEFAULT_SAMPLE_COUNT,
) -> Approximation:
    """Build a rule-base that stays within `error` of a function on a domain.

    Parameters
    ----------
    function
        A formula, or a callable with one argument for each input.
    domain
        (low, high), a list of such pairs, or a mapping of input names to them.
    error
        The maximum absolute error.
    kind
        "linear" for multilinear interpolation, or "steps" for a piecewise constant result.
    lipschitz
        A bound on the slope along every axis, or one for each axis. By default it is estimated.
    size
        "measured" for a small grid that passes a dense check, or "theorem" for the size that
        the theorem gives, which is proved if `lipschitz` is given.
    minimax
        Whether to fit the conclusions afterwards to minimize the maximum error.
    output
        The name of the output. The default is "y", unless an input has that name.
    samples
        The approximate number of points in the dense check.

    Returns
    -------
    Approximation
        The rule-base, its measured error, and the size that the theorem gives.

    Raises
    ------
    InputError
        If an argument is invalid, the function has a singularity, the samples contradict
        `lipschitz`, or the grid would have more than 200,000 rules.
    """
    for name, value, choices in (("kind", kind, KINDS), ("size", size, SIZES)):
        if value not in choices:
            raise InputError(f'unknown {name} "{value}": {format_suggestion(str(value), choices)}')
    max_error = to_real_array(error, "the error")
    if max_error.ndim or not 0 < max_error < math.inf:
        raise InputError(f"error must be a positive number, got {error!r}")
    target = TargetFunction(function, domain, validate_integer("samples", samples, 100))
    search = _GridSearch(target, kind == "steps", float(max_error))
    if reason := describe_singularity(target, search.error):
        raise InputError(
            f"the function {reason}, so it has no Lipschitz constant and no grid comes within "
            f"{error:g} of it: exclude that point from the domain"
        )
    bound = _compute_theorem_bound(search, lipschitz)
    grid = search.find_smallest_grid() if size == "measured" else _build_theorem_grid(search, bound)
    if minimax:
        fit_grid_minimax(target, grid)
        grid.values = round_to_digits(grid.values, search.error)
    measured = max(
        iterate_check_stages(target, grid, grid.get_probe_points),
        key=lambda measured: measured.max_error,
    )
    point = measured.points[measured.errors.argmax()]
    if size == "theorem" and measured.max_error > search.error * _ROUNDING_FACTOR:
        raise InputError(
            f"the theorem's size leaves an error of {measured.max_error:.4g} at "
            f"{target.box.format_point(point)}: the slope there exceeds the Lipschitz constant"
        )
    return Approximation(
        grid.build_rulebase(output or target.box.choose_output_name()),
        grid.intervals,
        measured.max_error,
        dict(zip(target.box.names, point.tolist(), strict=True)),
        bound,
        bool(size == "theorem" and bound and bound.proved and not minimax),
    )


def _compute_theorem_bound(search: _GridSearch, lipschitz: Any) -> TheoremBound | None:
    """Compute m >= (b - a) L / ε for steps, or half of it for lines. Axes share ε equally."""
    target, box = search.target, search.target.box
    estimates = [estimate_max_slope(target, axis) for axis in range(target.input_count)]
    slopes, proved = np.array([slope for slope, _ in estimates]), False
    if lipschitz is not None:
        constants = to_real_array(lipschitz, "the Lipschitz constant").astype(float).ravel()
        if (
            len(constants) not in (1, target.input_count)
            or not ((constants >= 0) & (constants < np.inf)).all()
        ):
            raise InputError("the Lipschitz constant must be a number >= 0, or one for each input")
        constants = np.broadcast_to(constants, target.input_count)
        for name, constant, (slope, point) in zip(box.names, constants, estimates, strict=True):
            if slope > 1.01 * constant:
                slope_text = f"reaches {slope:g}" if slope < np.inf else "has no bound"
                raise InputError(
                    f"{constant:g} is not a Lipschitz constant: the slope along {name} "
                    f"{slope_text} at {box.format_point(point)}. Give a true bound, or none"
                )
        # A constant that is up to 1% too small is replaced by the estimate, and proves nothing.
        proved = bool((slopes <= constants * (1 + 1e-5)).all())
        slopes = constants if proved else np.maximum(slopes, constants)
    counts = (
        np.count_nonzero(slopes)
        * box.width
        * slopes
        / search.error
        / (2 - search.is_piecewise_constant)
    )
    if not np.isfinite(counts).all():
        return None
    intervals = tuple(max(1, math.ceil(count * (1 - 1e-14))) for count in counts)
    return TheoremBound(
        tuple(slopes.tolist()),
        intervals,
        count_rules(intervals, search.is_piecewise_constant),
        proved,
    )


def _build_theorem_grid(search: _GridSearch, bound: TheoremBound | None) -> InterpolationGrid:
    remedy = "use the measured size"
    if bound is None:
        raise InputError(f"the slope has no bound, so the theorem gives no size: {remedy}")
    if bound.rules > MAX_RULES:
        raise InputError(
            f"the theorem requires {_format_size(bound.intervals, bound.rules)}, over the limit of "
            f"{MAX_RULES:,} rules: allow a larger error, or {remedy}"
        )
    return InterpolationGrid(search.target, bound.intervals, search.is_piecewise_constant, None)


@dataclass
class _GridSearch:
    """The search for a small grid that passes the dense check."""

    target: TargetFunction
    is_piecewise_constant: bool
    error: float

    def check_grid(self, intervals: Sequence[int]) -> tuple[InterpolationGrid, ErrorSamples | None]:
        """Return a grid, and the first stage of the dense check that it fails, if any."""
        grid = InterpolationGrid(self.target, intervals, self.is_piecewise_constant, self.error)
        stages = iterate_check_stages(self.target, grid, grid.get_probe_points)
        failures = (stage for stage in stages if stage.max_error > self.error * _ROUNDING_FACTOR)
        return grid, next(failures, None)

    def find_smallest_grid(self) -> InterpolationGrid:
        grid = self._refine_until_accurate()
        for axis in range(self.target.input_count):
            grid = self._coarsen_axis(grid, axis)
        return grid

    def _refine_until_accurate(self) -> InterpolationGrid:
        """Refine the axis that causes the largest error until the grid passes the check."""
        intervals, box = [1] * self.target.input_count, self.target.box
        max_resolvable = box.width / np.spacing(np.maximum(abs(box.low), abs(box.high))) / 4
        while True:
            grid, measured = self.check_grid(intervals)
            if measured is None:
                return grid
            axis = grid.find_worst_axis(self.target, measured)
            count = intervals[axis]
            other_axes_size = len(grid.values) // grid.shape[axis]
            max_count = min(
                MAX_RULES // other_axes_size - (not self.is_piecewise_constant),
                int(max_resolvable[axis]),
            )
            if count >= max_count:
                location = box.format_point(measured.points[measured.errors.argmax()])
                raise InputError(
                    f"an error of {self.error:g} needs more than the limit of {MAX_RULES:,} rules: "
                    f"{_format_size(intervals, len(grid.values))} leave an error of "
                    f"{measured.max_error:.3g} at {location}. Increase error, or reduce the domain"
                )
            is_far_from_target = measured.max_error > 4 * len(intervals) * self.error
            growth = 1.5 if is_far_from_target else 1.1
            if intervals == [count] and count < _LINEAR_SEARCH_LIMIT:
                growth = 1.0
            intervals[axis] = min(max(count + 1, int(count * growth)), max_count)

    def _coarsen_axis(self, grid: InterpolationGrid, axis: int) -> InterpolationGrid:
        """Reduce the intervals on one axis by bisection, then by a short linear search."""
        before, after = grid.intervals[:axis], grid.intervals[axis + 1 :]

        def try_count(count: int) -> bool:
            nonlocal grid
            candidate, measured = self.check_grid((*before, count, *after))
            grid = grid if measured else candidate
            return not measured

        min_count = _bisect_count(try_count, grid.intervals[axis])
        # The error is not monotonic in the count, so also try the counts just below.
        smaller_counts = range(
            min_count - 2, max(min_count - _BACKTRACK_COUNT // len(grid.intervals) ** 2, 0), -1
        )
        any(map(try_count, reversed(smaller_counts)))
        return grid


def _bisect_count(try_count: Callable[[int], bool], high: int) -> int:
    """Return a count that passes `try_count` while the next lower count fails."""
    low = 0
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if try_count(middle) else (middle, high)
    return high
