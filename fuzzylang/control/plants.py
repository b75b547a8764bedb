"""Plants with one input and one output, sampled with a zero-order hold."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.integrate import ODEintWarning, odeint
lazy from scipy.linalg import expm, matrix_balance

from fuzzylang.control.transfer_function import parse_transfer_function
from fuzzylang.control.validation import validate_number
from fuzzylang.data.arrays import FloatArray, to_real_array
from fuzzylang.diagnostics import InputError, make_type_error

type Dynamics = Callable[[float, FloatArray, float], Any]
"""A function of the time, the state and the input."""
type Plant = LinearPlant | NonlinearPlant

_MAX_INFERRED_ORDER = 20


class _SampledPlant:
    """The delay is `delay_samples` samples and a remainder.

    So each interval has two inputs: an earlier one for the remainder, and then a later one.
    """

    def __init__(self, dt: float, delay: float, is_discrete: bool) -> None:
        self.dt, self.is_discrete = dt, is_discrete
        self.delay_samples = math.floor(min(delay / dt, 2**40) + 1e-9)
        remainder = min(delay - self.delay_samples * dt, dt)
        self.remainder = remainder if remainder > 1e-9 * dt else 0.0
        if is_discrete and self.remainder:
            raise InputError(
                f"the delay of a discrete plant must be a multiple of dt = {dt:g}, got {delay:g}"
            )


class LinearPlant(_SampledPlant):
    """An exact discretization. `matrix` is [[Φ, Γ_earlier, Γ_later], [C, D, 0]]."""

    def __init__(
        self, matrices: Any, x0: Any, dt: float, delay: float, is_discrete: bool = False
    ) -> None:
        super().__init__(dt, delay, is_discrete)
        a, b, c, d = map(to_real_array, matrices, "ABCD", strict=True)
        order = b.size
        if (a.size, c.size, d.size) != (order**2, order, 1):
            raise InputError(
                "the plant must have one input and one output, got A, B, C and D of the shapes "
                f"{a.shape}, {b.shape}, {c.shape} and {d.shape}"
            )
        self.x0 = np.zeros(order) if x0 is None else to_real_array(x0, "x0").ravel()
        if len(self.x0) != order:
            raise InputError(f"x0 must have {order} items, one for each state, got {len(self.x0)}")
        augmented = np.zeros((order + 1, order + 1))
        augmented[:order] = np.column_stack([a.reshape(order, order), b.ravel()])
        self.matrix = np.zeros((order + 1, order + 2))
        self.matrix[order, :-1] = *c.ravel(), d.item()
        with np.errstate(all="ignore"):
            if is_discrete:
                self._set_discrete_dynamics(augmented[:order])
            else:
                earlier, later = (
                    _compute_exponential(augmented * interval)[:order]
                    for interval in (self.remainder, dt - self.remainder)
                )
                self.matrix[:order] = np.column_stack([later[:, :order] @ earlier, later[:, order]])
        if not np.isfinite(self.matrix).all():
            raise InputError(f"the plant has no finite discretization at dt = {dt:g}")

    def _set_discrete_dynamics(self, dynamics: FloatArray) -> None:
        """Set the rows of the state from [A, B]."""
        has_feedthrough = bool(self.matrix[-1, -2])
        if has_feedthrough and not self.delay_samples:
            raise InputError(
                "a discrete plant with D other than 0 makes an algebraic loop: give the continuous "
                f"plant, discretize it with a zero-order hold, or give delay = {self.dt:g}"
            )
        # The output reads the earlier input, so with feedthrough the state must read it too.
        self.delay_samples -= has_feedthrough
        self.matrix[:-1, :-2] = dynamics[:, :-1]
        self.matrix[:-1, -2 if has_feedthrough else -1] = dynamics[:, -1]

    def compute_output(self, time: float, state: FloatArray, earlier: float) -> float:
        """Return the output just before the input changes."""
        return float(self.matrix[-1, :-2] @ state + self.matrix[-1, -2] * earlier)

    def advance_state(
        self, time: float, state: FloatArray, earlier: float, later: float
    ) -> FloatArray:
        """Return the state one sample after `time`."""
        return np.asarray(self.matrix[:-1] @ (*state, earlier, later))


class NonlinearPlant(_SampledPlant):
    """A function that gives the state's derivative or, if `is_discrete`, the next state."""

    def __init__(
        self,
        dynamics: Dynamics,
        output: Dynamics,
        x0: Any,
        dt: float,
        delay: float,
        is_discrete: bool = False,
    ) -> None:
        super().__init__(dt, delay, is_discrete)
        self._dynamics, self.compute_output = dynamics, output
        self.x0 = _infer_zero_state(dynamics) if x0 is None else to_real_array(x0, "x0").ravel()
        if (size := np.size(dynamics(0.0, self.x0.copy(), 0.0))) != len(self.x0):
            raise InputError(f"x0 has {len(self.x0)} items, but the plant returns {size}")

    def advance_state(
        self, time: float, state: FloatArray, earlier: float, later: float
    ) -> FloatArray:
        """Return the state one sample after `time`, which is NaN if the integration fails."""
        if self.is_discrete:
            return np.ravel(self._dynamics(time, state, later))
        if self.remainder:
            state = self._integrate_interval(time, time + self.remainder, state, earlier)
        return self._integrate_interval(time + self.remainder, time + self.dt, state, later)

    def _integrate_interval(self, start: float, stop: float, x: FloatArray, u: float) -> FloatArray:
        # LSODA handles stiff plants too, and `odeint` starts much faster than `solve_ivp`.
        try:
            states = odeint(self._dynamics, x, (start, stop), (u,), tfirst=True, mxstep=5000)
            return np.asarray(states[1])
        except ODEintWarning, OverflowError:
            return np.full_like(x, np.nan)


def _compute_exponential(matrix: FloatArray) -> FloatArray:
    """Balance first, since the entries of a canonical form span many orders of magnitude."""
    if not np.isfinite(matrix).all():
        return matrix
    balanced, transform = matrix_balance(matrix, permute=False)
    scales = np.diag(transform)
    return np.asarray(expm(balanced) * scales[:, None] / scales)


def raise_integration_warnings() -> warnings.catch_warnings[None]:
    """Return the context in which `NonlinearPlant.advance_state` detects a failed integration."""
    return warnings.catch_warnings(action="error", category=ODEintWarning)


def _infer_zero_state(dynamics: Dynamics) -> FloatArray:
    """Return the shortest zero vector for which `dynamics` returns a vector of that length."""
    last_error = None
    for order in range(1, _MAX_INFERRED_ORDER + 1):
        try:
            if np.size(dynamics(0.0, np.zeros(order), 0.0)) == order:
                return np.zeros(order)
        except (IndexError, ValueError) as error:
            last_error = error
    raise InputError("cannot start the plant from a state of zeros: give x0") from last_error


def create_plant(plant: Any, dt: float, delay: float, x0: Any, output: Dynamics | None) -> Plant:
    """Return the sampled form of any plant that `simulate` accepts."""
    delay = validate_number("delay", delay, "non-negative")
    is_system = hasattr(plant, "ninputs")
    if callable(plant) and not is_system:
        return NonlinearPlant(plant, output or (lambda t, x, u: x[0]), x0, dt, delay)
    if output is not None:
        raise InputError("output applies only to a plant that is a function")
    if isinstance(plant, str) or hasattr(plant, "to_ss"):
        if x0 is not None:
            raise InputError("a transfer function has no x0: give the plant in state-space form")
        if isinstance(plant, str):
            return _discretize_text(plant, dt, delay)
    if is_system:
        return _convert_system(plant, dt, delay, x0)
    if isinstance(plant, tuple | list) and len(plant) == 4:
        return LinearPlant(plant, x0, dt, delay)
    raise make_type_error(
        "a plant: text such as 2/(s + 1), (A, B, C, D), a python-control system or a function",
        plant,
    )


@functools.lru_cache(maxsize=16)
def _discretize_text(text: str, dt: float, delay: float) -> LinearPlant:
    """Return the plant of a transfer function. It is cached, since this takes as long as a run."""
    function = parse_transfer_function(text)
    return LinearPlant(function.to_state_space(), None, dt, delay + function.delay)


def _convert_system(system: Any, dt: float, delay: float, x0: Any) -> Plant:
    """Convert a system of python-control."""
    if (system.ninputs, system.noutputs) != (1, 1):
        raise InputError(
            f"the plant must have one input and one output, got {system.ninputs} and "
            f"{system.noutputs}"
        )
    is_discrete = bool(system.dt)
    if is_discrete and system.dt is not True and not math.isclose(system.dt, dt):
        raise InputError(f"the plant has dt = {system.dt:g}, but the controller has dt = {dt:g}")
    try:
        system = system.to_ss() if hasattr(system, "to_ss") else system
    except ValueError as error:
        raise InputError(f"the plant has no state-space form: {error}") from None
    if hasattr(system, "A"):
        return LinearPlant((system.A, system.B, system.C, system.D), x0, dt, delay, is_discrete)
    return NonlinearPlant(
        lambda t, x, u: system.dynamics(t, x, np.array([u])),
        lambda t, x, u: system.output(t, x, np.array([u])).item(),
        np.zeros(system.nstates) if x0 is None else x0,
        dt,
        delay,
        is_discrete,
    )
