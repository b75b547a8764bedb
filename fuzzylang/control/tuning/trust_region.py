"""Minimization of a sum of absolute values, by linear programs in a trust region (Madsen, 1975).

ITAE is not differentiable where the error is 0, which is where a good controller keeps it.
Quasi-Newton methods stall there, while a linear program models each absolute value exactly.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import Bounds, milp

from fuzzylang.data.arrays import FloatArray

TARGET_MARGIN = 0.005
"""Each step aims at this margin, so that the linearization error does not make it negative."""
_PENALTY = 1.0
"""The relative increase in cost that equals a unit of violation."""
_DIFFERENCE_STEPS = (0.03, 1e-5)
"""They alternate at each stall. The wide one spans the stairs that saturation causes in the cost,
as it ends at one sample or the next."""
_MIN_DECREASE = 1e-3
_MIN_RADIUS, _INITIAL_RADIUS, _MAX_RADIUS = 1e-4, 0.2, 1.0


class Measurement(NamedTuple):
    """The cost at one point, and its parts."""

    cost: float
    residuals: FloatArray
    """The sum of their absolute values, plus `smooth_cost`, approximates `cost`."""
    smooth_cost: float
    margins: FloatArray
    """The constraints, of which none may be negative."""
    is_stable: bool
    """Whether the loop is stable within the duration."""
    confirm_stability: Callable[[], bool]
    """Returns whether it is stable beyond the duration, which takes longer simulations."""

    @property
    def is_feasible(self) -> bool:
        """Whether the point is acceptable as a result."""
        return self.is_stable and bool((self.margins >= 0).all())

    @property
    def violation(self) -> float:
        """The distance of the least margin from its target."""
        return TARGET_MARGIN - float(self.margins.min(initial=TARGET_MARGIN))

    @property
    def merit(self) -> float:
        """The logarithm of the cost, with penalties."""
        penalty = _PENALTY * math.log1p(self.violation) + (0.0 if self.is_stable else 5.0)
        return math.log(self.cost or 1e-300) + penalty

    def to_vector(self) -> FloatArray:
        """Return the smooth cost, the residuals and the margins."""
        return np.concatenate([[self.smooth_cost], self.residuals, self.margins])


type Measure = Callable[[FloatArray], Measurement | None]
"""Returns None for a point that has no cost."""


def iterate_improvements(
    measure: Measure, x: FloatArray, matrix: FloatArray, lower_bounds: FloatArray, max_steps: int
) -> Iterator[tuple[FloatArray, Measurement]]:
    """Yield `x` and then points of decreasing merit, subject to `matrix @ x >= lower_bounds`."""
    if (current := measure(x)) is None:
        return
    yield x, current
    difference_steps, stall_count = itertools.cycle(_DIFFERENCE_STEPS), 0
    difference_step, radius, merits = next(difference_steps), _INITIAL_RADIUS, [current.merit]
    for _ in range(max_steps if len(x) and current.cost else 0):
        jacobian = _estimate_jacobian(measure, x, current, difference_step)
        slacks = np.maximum(matrix @ x - lower_bounds, 0.0)
        while radius > max(_MIN_RADIUS, difference_step / 10):
            step, predicted = _solve_step(current, jacobian, matrix, slacks, radius)
            if predicted < 1e-6:
                radius = 0.0
                break
            candidate = measure(x + step)
            decrease = current.merit - candidate.merit if candidate else -math.inf
            if decrease < 0.25 * predicted:
                radius = np.abs(step).max() / 3
            elif decrease > 0.5 * predicted:
                radius = min(2 * radius, _MAX_RADIUS)
            if candidate and decrease > 0:
                x, current = x + step, candidate
                yield x, current
                break
        merits.append(current.merit)
        is_slow = len(merits) > 4 and merits[-5] - merits[-1] < _MIN_DECREASE
        if is_slow or radius <= max(_MIN_RADIUS, difference_step / 10):
            stall_count = 0 if merits[0] - merits[-1] > _MIN_DECREASE else stall_count + 1
            if stall_count == len(_DIFFERENCE_STEPS):
                return
            difference_step, radius, merits = next(difference_steps), _INITIAL_RADIUS, merits[-1:]


def _estimate_jacobian(
    measure: Measure, x: FloatArray, current: Measurement, size: float
) -> FloatArray:
    """Return forward differences of `to_vector`, or backward ones where those have no cost."""
    values = current.to_vector()
    jacobian = np.zeros((len(values), len(x)))
    for index, direction in enumerate(np.eye(len(x))):
        for step in (size, -size):
            if shifted := measure(x + step * direction):
                jacobian[:, index] = (shifted.to_vector() - values) / step
                break
    return jacobian


def _solve_step(
    current: Measurement,
    jacobian: FloatArray,
    matrix: FloatArray,
    slacks: FloatArray,
    radius: float,
) -> tuple[FloatArray, float]:
    """Return the step that minimizes the linearized merit, and the predicted decrease."""
    count, residuals = jacobian.shape[1], current.residuals / current.cost
    gradient, slopes, margin_slopes = np.split(jacobian, [1, 1 + len(residuals)])
    gradient, slopes = gradient[0] / current.cost, slopes / current.cost
    # A residual that cannot change its sign within the radius is linear.
    is_linear = np.abs(residuals) >= radius * np.abs(slopes).sum(axis=1)
    gradient = gradient + np.sign(residuals[is_linear]) @ slopes[is_linear]
    residuals, slopes = residuals[~is_linear], slopes[~is_linear]
    margins = current.margins - TARGET_MARGIN
    is_active = margins < radius * np.abs(margin_slopes).sum(axis=1)
    penalty = _PENALTY / (1 + current.violation)
    # The unknowns are the step, the violation, and p >= 0 with |r| = 2p - r for each residual r.
    # The small costs of the step's two signs keep a parameter that has no effect where it is.
    rows = np.vstack([slopes, -margin_slopes[is_active], -matrix])
    is_margin = np.repeat([0.0, -1.0, 0.0], [len(slopes), is_active.sum(), len(matrix)])
    step_cost = gradient - slopes.sum(axis=0)
    # With no integer unknown, `milp` runs the solver of `linprog` with less overhead.
    solution = milp(
        np.r_[step_cost + 1e-5, 1e-5 - step_cost, penalty, np.full(len(slopes), 2.0)],
        constraints=(
            np.c_[rows, -rows, is_margin, -np.eye(len(rows), len(slopes))],
            -np.inf,
            np.r_[-residuals, margins[is_active], slacks],
        ),
        bounds=Bounds(0, np.repeat([radius, np.inf], [2 * count, 1 + len(slopes)])),
        options={"presolve": False},
    )
    if solution.x is None or solution.fun is None:
        return np.zeros(count), 0.0
    initial = 2 * np.maximum(residuals, 0).sum() + penalty * current.violation
    return solution.x[:count] - solution.x[count : 2 * count], float(initial - solution.fun)
