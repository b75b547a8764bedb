"""Rounding of tuned parameters to few digits."""

from collections.abc import Callable

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import RuleBaseError
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.levenberg_marquardt import LinearConstraints
from fuzzylang.learning.core.results import iterate_precisions, round_to_precision


def round_parameters(
    model: Approximator,
    initial: Approximator,
    scales: FloatArray,
    constraints: LinearConstraints,
    compute_cost: Callable[[Approximator], float],
    tolerance: float,
) -> Approximator:
    """Return `model` with the fewest digits that keep its cost within a relative `tolerance`.

    If `model` is no better than `initial`, return that.
    """
    best_cost, initial_cost = compute_cost(model), compute_cost(initial)
    if not best_cost < initial_cost - 1e-9 * abs(initial_cost):
        return initial
    max_cost = min(best_cost + tolerance * abs(best_cost), (initial_cost + best_cost) / 2)
    for precision in iterate_precisions():
        steps = precision * scales
        theta = np.array(list(map(round_to_precision, model.theta, steps, strict=True)))
        theta = np.where(np.abs(model.theta - initial.theta) < steps / 2, initial.theta, theta)
        try:
            rounded = initial.with_theta(theta)
        except RuleBaseError:
            continue
        if constraints.is_feasible(theta) and compute_cost(rounded) <= max_cost:
            return rounded
    return model
