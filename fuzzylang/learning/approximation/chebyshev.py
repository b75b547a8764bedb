"""Minimax (Chebyshev) fitting: the conclusions θ* that minimize the maximum error."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy import sparse
lazy from scipy.optimize import linprog

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError
from fuzzylang.formats import RuleBaseLike
from fuzzylang.ir import resolve_rulebase
from fuzzylang.learning.adaptation.regressors import create_linear_approximator
from fuzzylang.learning.approximation.grid import (
    ErrorSamples,
    InterpolationGrid,
    iterate_check_stages,
)
from fuzzylang.learning.approximation.target_function import (
    DEFAULT_SAMPLE_COUNT,
    FunctionLike,
    TargetFunction,
)
from fuzzylang.learning.core.datasets import validate_integer
from fuzzylang.model import RuleBase

MAX_GRID_RULES, MAX_PARAMETERS = 2000, 300
_OPTIMALITY_GAP = 2e-3
"""The relative distance from the lower bound at which the iteration stops."""
_MAX_ITERATIONS = 30

Predictor = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True)
class MinimaxResult:
    """The result of `minimax`.

    Attributes
    ----------
    rulebase
        The rule-base with θ* as its conclusions.
    names, theta
        The name and the value of each parameter.
    error
        The maximum error W, as the dense check measures it.
    """

    rulebase: RuleBase
    names: tuple[str, ...]
    theta: FloatArray
    error: float


def minimax(
    rulebase: RuleBaseLike,
    function: FunctionLike,
    *,
    pin: str | Iterable[str] = (),
    samples: int = DEFAULT_SAMPLE_COUNT,
) -> MinimaxResult:
    """Fit the conclusions of a rule-base to a function, minimizing the maximum error.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path. Its one output must be linear in its conclusions.
        The ranges of its inputs are the domain.
    function
        A formula, or a callable with one argument for each input.
    pin
        The parameters that keep their values.
    samples
        The approximate number of points in the dense check.

    Returns
    -------
    MinimaxResult
        The fitted rule-base, its parameters and its maximum error.

    Raises
    ------
    InputError
        If the rule-base is not linear, has several outputs, more than 300 free parameters or a
        gap; or if the function is not finite on the domain.
    """
    model = create_linear_approximator(rulebase, pin)
    system = resolve_rulebase(model.rulebase)
    if len(system.outputs) > 1:
        raise InputError("minimax fits one function, so the rule-base must have one output")
    _validate_parameter_count(len(model.theta), MAX_PARAMETERS)
    if categorical := [variable.name for variable in system.inputs if variable.categories]:
        raise InputError(f"minimax needs numeric inputs, but {categorical[0]} has categories")
    domain = {variable.name: variable.range for variable in system.inputs}
    target = TargetFunction(function, domain, validate_integer("samples", samples, 100))

    def make_predictor(theta: FloatArray) -> Predictor:
        def predict_values(points: FloatArray) -> FloatArray:
            if np.isnan(predictions := fitted(points)).any():
                location = target.box.format_point(points[np.isnan(predictions).argmax()])
                raise InputError(f"the rule-base has no result at {location}: add a rule there")
            return np.asarray(predictions)

        fitted = model.with_theta(theta)
        return predict_values

    def compute_zeta(points: FloatArray) -> FloatArray:
        return np.asarray(model.zeta(points) * scales)

    # Starting at the least-squares fit, in an orthogonal basis, conditions the linear program.
    scales = np.array([parameter.scale for parameter in model.parameters])
    points, values = target.sample_points(target.generate_jittered_points(8192))
    errors = values - make_predictor(model.theta)(points)
    left, singular_values, right = np.linalg.svd(compute_zeta(points), full_matrices=False)
    if not (is_significant := singular_values > 1e-9 * singular_values[0]).any():
        raise InputError("no rule that fires has a conclusion that is free to move")
    column_maxima = abs(left[:, is_significant]).max(axis=0)
    directions = right[is_significant].T / (singular_values[is_significant] * column_maxima)
    start = model.theta + scales * (directions @ (errors @ left[:, is_significant] * column_maxima))
    step, error = _run_exchange_algorithm(
        target,
        lambda step: make_predictor(start + scales * (directions @ step)),
        lambda points: compute_zeta(points) @ directions,
        len(column_maxima),
    )
    ideal = model.with_theta(start + scales * (directions @ step))
    return MinimaxResult(ideal.rulebase, ideal.names, ideal.theta, error)


def _validate_parameter_count(count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{count:,} conclusions are over the minimax fit's limit of {limit:,}")


def fit_grid_minimax(target: TargetFunction, grid: InterpolationGrid) -> None:
    """Replace the values of `grid` with their minimax fit."""
    _validate_parameter_count(len(start := grid.values), MAX_GRID_RULES)

    def apply_step(step: FloatArray) -> Predictor:
        grid.values = start + step
        return grid

    def compute_zeta(points: FloatArray) -> Any:
        rules, shares = map(np.concatenate, zip(*grid.iterate_active_rules(points), strict=True))
        rows = np.arange(len(rules)) % len(points)
        return sparse.csr_array((shares, (rows, rules)), shape=(len(points), len(start)))

    step, _ = _run_exchange_algorithm(
        target, apply_step, compute_zeta, len(start), grid.get_probe_points
    )
    apply_step(step)


def _run_exchange_algorithm(
    target: TargetFunction,
    apply_step: Callable[[FloatArray], Predictor],
    compute_zeta: Callable[[FloatArray], Any],
    count: int,
    get_probe_points: Callable[[], FloatArray] | None = None,
) -> tuple[FloatArray, float]:
    """Return the minimax step of the parameters, and its error.

    Each iteration solves a linear program on a set of points, then adds the points at which the
    dense check finds a larger error.
    """
    step, lower_bound, best = np.zeros(count), 0.0, (np.zeros(count), np.inf)
    points = get_probe_points() if get_probe_points else target.generate_jittered_points(4 * count)
    rounding_error = 1e-12 * abs(target.sparse_samples.values).max()
    for _ in range(_MAX_ITERATIONS):
        stages = list(iterate_check_stages(target, apply_step(step), get_probe_points))
        if (error := max(measured.max_error for measured in stages)) < best[1]:
            best = step, error
        if best[1] <= lower_bound * (1 + _OPTIMALITY_GAP) + rounding_error:
            break
        points = np.vstack(
            [
                points,
                *(_select_violating_points(measured, lower_bound, count) for measured in stages),
            ]
        )
        errors = target(points) - apply_step(np.zeros(count))(points)
        if not (solution := _solve_minimax_program(compute_zeta(points), errors)):
            break
        step, lower_bound = solution
    return best


def _select_violating_points(measured: ErrorSamples, lower_bound: float, count: int) -> FloatArray:
    rows = measured.find_largest_errors(count + 16)
    return np.asarray(
        measured.points[rows[measured.errors[rows] > lower_bound * (1 + _OPTIMALITY_GAP / 2)]]
    )


def _solve_minimax_program(zeta: Any, errors: FloatArray) -> tuple[FloatArray, float] | None:
    """Return the step that minimizes max |errors - ζ·step|, and that maximum.

    A small L1 penalty keeps the parameters that do not affect the maximum unchanged.
    """
    (rows, count), error_scale = zeta.shape, float(abs(errors).max())
    zeta, bound_column = sparse.csr_array(zeta), sparse.csr_array(-np.ones((rows, 1)))
    matrix: Any = sparse.block_array([[zeta, -zeta, bound_column], [-zeta, zeta, bound_column]])
    solution = linprog(
        np.append(np.full(2 * count, _OPTIMALITY_GAP / 10 / count), 1.0),
        A_ub=matrix,
        b_ub=np.append(errors, -errors) / error_scale,
        method="highs-ipm",
    )
    if solution.x is None:
        return None
    step = solution.x[:count] - solution.x[count:-1]
    return error_scale * step, error_scale * float(solution.x[-1])
