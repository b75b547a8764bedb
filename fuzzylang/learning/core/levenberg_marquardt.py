"""Levenberg-Marquardt with linear constraints, for any model that has F, θ and ζ."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
lazy from scipy.linalg import solve_triangular
lazy from scipy.optimize import nnls

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, RuleBaseError

_MAX_JACOBIAN_ENTRIES = 4_000_000
"""The size of the blocks in which ζ is computed."""
_MAX_STALLED_STEPS = 3


class Parametric(Protocol):
    """An immutable function F(x, θ), with the Jacobian ζ = ∂F/∂θ."""

    @property
    def theta(self) -> FloatArray:
        """The parameters."""

    def with_theta(self, theta: Any) -> Self:
        """Return a copy with another θ.

        Parameters
        ----------
        theta
            The new parameters.

        Returns
        -------
        Parametric
            The copy.
        """

    def __call__(self, X: Any) -> FloatArray:
        """Return F, of shape (rows,) or (rows, outputs).

        Parameters
        ----------
        X
            Rows by inputs.

        Returns
        -------
        numpy.ndarray
            The values.
        """

    def zeta(self, X: Any) -> FloatArray:
        """Return ζ, of shape (rows, parameters) or (rows, outputs, parameters).

        Parameters
        ----------
        X
            Rows by inputs.

        Returns
        -------
        numpy.ndarray
            The derivatives.
        """


class LinearConstraints(NamedTuple):
    """The convex set `matrix @ θ >= lower_bounds`, and an additional nonlinear check."""

    matrix: FloatArray
    lower_bounds: FloatArray
    tolerance: FloatArray | float = 0.0
    """The amount by which rounding may violate each inequality."""
    find_violations: Callable[[FloatArray], list[int]] = lambda theta: []
    """Returns the indices of the parameters that fail the nonlinear check at θ."""

    def is_feasible(self, theta: FloatArray) -> bool:
        """Return whether θ is in the set, within the tolerance."""
        return self._is_in_convex_set(theta) and not self.find_violations(theta)

    def _is_in_convex_set(self, theta: FloatArray) -> bool:
        return bool((self.matrix @ theta >= self.lower_bounds - self.tolerance).all())

    def solve_step(self, theta: FloatArray, vector: FloatArray, hessian: FloatArray) -> FloatArray:
        """Return the feasible θ + δ that minimizes `δ·hessian·δ - 2 vector·δ`, for a feasible θ.

        Parameters that fail the nonlinear check are damped, so that the others can still move.

        Raises
        ------
        numpy.linalg.LinAlgError
            If there is no such step.
        """
        hessian = hessian.copy()
        for attempt in range(1, 9):
            target = self.project_point(theta + np.linalg.solve(hessian, vector), hessian)
            if not self._is_in_convex_set(target):
                # An ill-conditioned system leaves a small violation.
                target = self.project_point(target, np.diag(hessian.diagonal()))
            if not self._is_in_convex_set(target):
                break
            if not (violations := self.find_violations(target)):
                return target
            hessian[violations, violations] *= 3.0**attempt
        raise np.linalg.LinAlgError("no step satisfies the constraints")

    def project_point(self, theta: FloatArray, metric: FloatArray) -> FloatArray:
        """Return the point of the convex set that is nearest to θ, in the norm of `metric`.

        This is Lawson and Hanson's least-distance problem, solved through its dual.
        """
        violations = self.lower_bounds - self.matrix @ theta
        if not (violations > 0).any():
            return theta
        factor = np.linalg.cholesky(metric)
        normals = solve_triangular(factor, self.matrix.T, lower=True, check_finite=False)
        lengths = np.linalg.norm(normals, axis=0)
        max_distance = (violations / lengths).max()
        dual = np.vstack([normals, violations / max_distance]) / lengths
        right_side = np.append(np.zeros(len(theta)), 1.0)
        try:
            residual = dual @ nnls(dual, right_side, maxiter=30 * len(violations))[0] - right_side
        except (RuntimeError, ValueError) as error:
            raise np.linalg.LinAlgError(error) from error
        if not residual[-1] < 0:
            raise np.linalg.LinAlgError("the constraints are inconsistent")
        step = solve_triangular(factor.T, -max_distance * residual[:-1] / residual[-1])
        return np.asarray(theta + step)


class QuadraticModel(NamedTuple):
    """A sum of squares near θ: `cost - 2 negative_half_gradient·δ + δ·gauss_newton_matrix·δ`."""

    theta: FloatArray
    cost: float
    negative_half_gradient: FloatArray
    gauss_newton_matrix: FloatArray


def iterate_levenberg_marquardt[State](
    state: State,
    linearize: Callable[[State], QuadraticModel],
    evaluate_candidate: Callable[[FloatArray], tuple[State, float]],
    damping_weights: FloatArray,
    constraints: LinearConstraints | None = None,
    damping: float = 1e-2,
    tolerance: float = 1e-8,
    has_kinks: bool = False,
) -> Iterator[State]:
    """Yield each accepted state, until the relative decrease of the cost is below `tolerance`.

    `evaluate_candidate(θ)` returns a state and its cost, which is infinite or NaN to reject θ.
    `damping_weights` has the relative damping of each parameter, usually 1/scale².
    If the cost `has_kinks`, then after the first rejected step a small decrease always counts as
    convergence: at a kink, only short steps succeed.
    """
    stalled_steps, damping_unit, is_damped = 0, 0.0, damping_weights > 0
    is_near_kink = False
    while stalled_steps < _MAX_STALLED_STEPS:
        theta, cost, vector, matrix = linearize(state)
        diagonal = matrix.diagonal()
        if not damping_unit:
            damping_unit = float((diagonal[is_damped] / damping_weights[is_damped]).max(initial=0))
        if not (damping_unit and cost > 0):
            return
        for growth in 2.0 ** np.arange(1, 10):
            hessian = matrix + np.diag(damping * damping_unit * damping_weights + 1e-15 * diagonal)
            try:
                if constraints:
                    target = constraints.solve_step(theta, vector, hessian)
                else:
                    target = theta + np.linalg.solve(hessian, vector)
                candidate, new_cost = evaluate_candidate(target)
            except np.linalg.LinAlgError:
                new_cost = np.inf
            if new_cost < cost:
                break
            damping *= growth
            is_near_kink = has_kinks
        else:
            return
        step, decrease = target - theta, cost - new_cost
        curvature = float(step @ matrix @ step)
        gain_ratio = decrease / max(2 * float(step @ vector) - curvature, decrease)
        # A small decrease does not indicate convergence while the damping limits the step.
        is_damping_limited = (
            gain_ratio > 0.9 and damping > 1e-12 and step @ hessian @ step > 2 * curvature
        )
        min_factor = 0.1 if gain_ratio > 0.99 else 1 / 3
        damping = max(damping * max(min_factor, 1 - (2 * gain_ratio - 1) ** 3), 1e-18)
        is_stalled = decrease < tolerance * cost and (is_near_kink or not is_damping_limited)
        stalled_steps = stalled_steps + 1 if is_stalled else 0
        state = candidate
        yield state


def iterate_least_squares[Model: Parametric](
    model: Model,
    X: FloatArray,
    y: FloatArray,
    *,
    scales: FloatArray | None = None,
    constraints: LinearConstraints | None = None,
    units: FloatArray | float = 1.0,
    tolerance: float = 1e-8,
    has_kinks: bool = False,
) -> Iterator[Model]:
    """Yield copies of a model with a decreasing squared error on the rows X with targets y.

    `scales` has the size of a significant change in each parameter, and `units` that of an error
    in each output. A NaN target is ignored.
    """
    targets = y.reshape(len(y), -1)
    has_target = ~np.isnan(targets)

    def compute_state(model: Model) -> tuple[Model, FloatArray]:
        residuals = (targets - model(X).reshape(targets.shape)) / units
        return model, np.where(has_target, residuals, 0.0)

    def evaluate_candidate(theta: FloatArray) -> tuple[Any, float]:
        try:
            state = compute_state(model.with_theta(theta))
        except RuleBaseError, InputError:
            return None, np.inf
        return state, float(np.vdot(state[1], state[1]))

    def linearize_model(state: tuple[Model, FloatArray]) -> QuadraticModel:
        current, residuals = state
        count = len(current.theta)
        vector, matrix = np.zeros(count), np.zeros((count, count))
        for rows in split_rows(len(X), count * targets.shape[1], _MAX_JACOBIAN_ENTRIES):
            zeta = current.zeta(X[rows]).reshape(*residuals[rows].shape, count)
            zeta = (zeta * (has_target[rows] / units)[..., None]).reshape(-1, count)
            zeta[~np.isfinite(zeta)] = 0.0
            vector += residuals[rows].ravel() @ zeta
            matrix += zeta.T @ zeta
        return QuadraticModel(current.theta, float(np.vdot(residuals, residuals)), vector, matrix)

    damping_weights = np.ones(len(model.theta)) if scales is None else scales**-2.0
    states = iterate_levenberg_marquardt(
        compute_state(model),
        linearize_model,
        evaluate_candidate,
        damping_weights,
        constraints,
        tolerance=tolerance,
        has_kinks=has_kinks,
    )
    return (improved for improved, _ in states)


def train[Model: Parametric](
    model: Model, X: Any, y: Any, *, steps: int = 200, **options: Any
) -> Model:
    """Fit a model to data by Levenberg-Marquardt, with no constraints on θ.

    Parameters
    ----------
    model
        Any object with `theta`, `with_theta`, `zeta` and a call.
    X, y
        Arrays of rows, and of their targets. A NaN target is ignored.
    steps
        The maximum number of steps.
    **options
        `scales`, the size of a significant change in each parameter; `units`, that of an error in
        each output; and `tolerance`, the relative decrease of the error at which to stop.

    Returns
    -------
    Parametric
        A copy of `model` with the fitted θ.

    Raises
    ------
    InputError
        If the model does not accept `X`.
    """
    rows, targets = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    for improved in islice(iterate_least_squares(model, rows, targets, **options), steps):
        model = improved
    return model


def split_rows(row_count: int, row_width: int, max_entries: int) -> Iterator[slice]:
    """Yield slices of at least 64 rows, each with about `max_entries` entries."""
    size = max(max_entries // max(row_width, 1), 64)
    return (slice(start, start + size) for start in range(0, row_count, size))
