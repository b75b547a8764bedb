"""Minimization of a user's cost, such as that of a closed-loop simulation, without derivatives."""

import math
from collections.abc import Callable

import numpy as np
lazy from scipy.optimize import LinearConstraint, minimize

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, NoRuleFired, RuleBaseError, UndefinedResult
from fuzzylang.engine import Engine
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.levenberg_marquardt import LinearConstraints
from fuzzylang.learning.core.results import Errors, Fit, ProgressCallback
from fuzzylang.learning.tuning.rounding import round_parameters


class _CachedCost:
    """The user's cost of a model. It is infinite if the engine has no result."""

    def __init__(self, cost: Callable[[Engine], float], initial: Approximator) -> None:
        result = cost(initial.engine)
        try:
            self.initial_value = float(result)
        except TypeError, ValueError:
            self.initial_value = math.nan
        if not math.isfinite(self.initial_value):
            raise InputError(
                f"the cost of the given rule-base must be a finite number, got {result!r:.60}"
            )
        self._cost, self._values = cost, {initial.theta.tobytes(): self.initial_value}
        self.engine_errors: list[Exception] = []
        self.cost_error: Exception | None = None

    def __call__(self, model: Approximator) -> float:
        if (key := model.theta.tobytes()) not in self._values:
            try:
                value = float(self._cost(model.engine))
            except (NoRuleFired, UndefinedResult) as error:
                self.engine_errors.append(error.with_traceback(None))
                value = math.inf
            except Exception as error:
                error.add_note("tune called cost with a candidate. To reject one, return math.inf.")
                self.cost_error = self.cost_error or error
                raise
            self._values[key] = value if math.isfinite(value) else math.inf
        return self._values[key]


def minimize_cost(
    initial: Approximator,
    constraints: LinearConstraints,
    cost: Callable[[Engine], float],
    max_calls: int | None,
    progress: ProgressCallback | None,
) -> Fit:
    """Return the best feasible rule-base that SciPy's COBYQA finds.

    A candidate for which the engine has no result is rejected. Any other exception propagates.
    """
    compute_cost, scales = _CachedCost(cost, initial), initial.parameter_map.scales
    max_calls = max_calls or min(100 + 40 * len(scales), 2000)
    best = _search_minimum(initial, constraints, compute_cost, max_calls, progress)
    tuned = round_parameters(best, initial, scales, constraints, compute_cost, 1e-4)
    after, before = (Errors(cost=compute_cost(model)) for model in (tuned, initial))
    count = len(compute_cost.engine_errors)
    notes = tuple(
        f"rejected {count:,} candidate{'s' * (count != 1)} with no result, such as: {error}"
        for error in compute_cost.engine_errors[:1]
    )
    return Fit(tuned.rulebase, "derivative-free search", after, before, notes=notes)


def _search_minimum(
    initial: Approximator,
    constraints: LinearConstraints,
    compute_cost: _CachedCost,
    max_calls: int,
    progress: ProgressCallback | None,
) -> Approximator:
    scales, best, call_count = initial.parameter_map.scales, initial, 1
    metric = np.diag(scales**-2.0)

    def compute_objective(shift: FloatArray, origin: FloatArray) -> float:
        nonlocal best, call_count
        call_count += 1
        try:
            model = initial.with_theta(constraints.solve_step(origin, shift / scales, metric))
        except RuleBaseError, InputError, np.linalg.LinAlgError:
            value = math.inf
        else:
            value = compute_cost(model)
        if value < compute_cost(best):
            best = model
        if progress:
            message = f"call {call_count}, cost {compute_cost(best):.4g}"
            progress(min(call_count / max_calls, 1.0), message)
        # The logarithm keeps a diverging simulation from dominating COBYQA's quadratic model.
        excess = (value - compute_cost.initial_value) / (abs(compute_cost.initial_value) or 1.0)
        return excess if excess < 1 else 1 + math.log(min(excess, 1e6))

    while initial.names and call_count < max_calls:
        origin, previous_cost = best.theta, compute_cost(best)
        lengths = np.abs(constraints.matrix) @ scales
        lower_bounds = (constraints.lower_bounds - constraints.matrix @ origin) / lengths
        scaled = LinearConstraint(constraints.matrix * scales / lengths[:, None], lower_bounds)
        minimize(
            compute_objective,
            np.zeros(len(scales)),
            args=(origin,),
            method="COBYQA",
            constraints=[scaled] if len(lower_bounds) else [],
            options={
                "maxfev": max_calls - call_count,
                "initial_tr_radius": 0.3,
                "final_tr_radius": 1e-4,
            },
        )
        if compute_cost.cost_error:
            # COBYQA catches some exception types, such as `LinAlgError`.
            raise compute_cost.cost_error
        if compute_cost(best) >= previous_cost - 1e-3 * abs(previous_cost):
            break
    return best
