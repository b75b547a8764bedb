"""The validated settings of an adaptive law, and the kernel arguments that they give."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray, to_real_array
from fuzzylang.data.libraries import is_quantity
from fuzzylang.diagnostics import InputError, format_suggestion
from fuzzylang.learning.adaptation import kernels
from fuzzylang.learning.adaptation.kernels import (
    HIGH,
    INITIAL,
    INTERCEPT,
    LOW,
    MIDDLE,
    SCALE,
    THETA,
)
from fuzzylang.learning.adaptation.regressors import OutputRegressors
from fuzzylang.learning.core.approximator import Approximator


def _validate_number(name: str, value: Any, low: float, high: float, expected: str) -> float:
    if (
        is_quantity(value)
        or (number := to_real_array(value, name)).ndim
        or not low <= number <= high
    ):
        raise InputError(f"{name} must be {expected}, got {value!r}")
    return float(number)


def validate_bounds(model: Approximator, bounds: Any) -> FloatArray:
    """Return the lower and upper bound of each parameter, is_given the `bounds` of an `Adapter`."""
    result = np.array([[-np.inf], [np.inf]]).repeat(len(model.names), axis=1)
    for name, pair in bounds.items() if isinstance(bounds, Mapping) else [("", bounds)]:
        is_selected = [not name or f".{name}." in f".{path}." for path in model.names]
        if not any(is_selected):
            raise InputError(
                f'there is no "{name}" to bound: {format_suggestion(name, model.names)}'
            )
        try:
            for side, bound in zip(result, pair, strict=True):
                if is_quantity(bound):
                    raise TypeError
                side[is_selected] = to_real_array(bound, "bounds")
        except TypeError, ValueError:
            expected = "(low, high), each a plain number or one for each parameter"
            raise InputError(f"bounds must be {expected}, got {pair!r:.60}") from None
    for name, value, (low, high) in zip(model.names, model.theta, result.T, strict=True):
        if not low <= value <= high:
            raise InputError(f"{name} starts at {value:g}, outside [{low:g}, {high:g}]")
    return result


class LawSettings(NamedTuple):
    """The settings of a law. The defaults are those of `correct` on a least-squares adapter."""

    dead_zone: float
    forgetting: float = 1.0
    covariance: float | None = None
    """None if there is no least squares."""
    gain: float = 1.0
    leakage: float = 0.0
    normalised: bool = True


def validate_settings(
    method: str,
    dead_zone: float,
    forgetting: float | None,
    covariance: float | None,
    gain: float | None,
    leakage: float,
    normalised: bool,
) -> LawSettings:
    """Return the validated arguments of `Adapter`, with their defaults."""
    dead_zone = _validate_number("dead_zone", dead_zone, 0, 1e300, "a number >= 0")
    if method == "rls":
        is_given = {"gain": gain is not None, "leakage": leakage != 0, "normalised": not normalised}
        for name in filter(is_given.get, is_given):
            raise InputError(f'{name} is for method="gradient": least squares takes forgetting')
        forgetting = 0.995 if forgetting is None else forgetting
        forgetting = _validate_number(
            "forgetting", forgetting, 0.5, 1, "from 0.5 to 1, such as 0.99"
        )
        covariance = (1e4 if forgetting == 1 else 1e2) if covariance is None else covariance
        covariance = _validate_number("covariance", covariance, 1e-20, 1e20, "from 1e-20 to 1e20")
        return LawSettings(dead_zone, forgetting, covariance)
    if forgetting is not None or covariance is not None:
        raise InputError('forgetting and covariance are for method="rls": give a gain')
    max_gain, expected = (
        (math.nextafter(2, 0), "between 0 and 2") if normalised else (1e100, "positive")
    )
    gain = _validate_number("gain", 0.5 if gain is None else gain, 1e-300, max_gain, expected)
    leakage = _validate_number("leakage", leakage, 0, 1 / gain, f"from 0 to 1/gain = {1 / gain:g}")
    return LawSettings(dead_zone, gain=gain, leakage=leakage, normalised=bool(normalised))


def create_law_state(
    model: Approximator, part: OutputRegressors, bounds: FloatArray, law: LawSettings
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the initial state, settings and matrices of one output's kernels."""
    count = len(part.theta_indices)
    state = np.zeros((kernels.VECTOR_COUNT, count))
    state[[THETA, INITIAL]] = model.theta[part.theta_indices]
    state[[LOW, HIGH]] = bounds[:, part.theta_indices]
    state[[SCALE, MIDDLE, INTERCEPT]] = _compute_coordinates(model, part, np.full(count, True))
    # The gradient law clips, which is a projection only if that mixes no bounded parameters.
    is_unbounded = np.isinf(state[LOW]) & np.isinf(state[HIGH])
    state[[kernels.GRADIENT_SCALE, kernels.GRADIENT_MIDDLE, kernels.GRADIENT_INTERCEPT]] = (
        _compute_coordinates(model, part, is_unbounded)
        if law.normalised
        else [np.ones(count), np.zeros(count), np.arange(count)]
    )
    matrices = np.zeros((2, count, count) if law.covariance else (0, 0, 0))
    if law.covariance:
        diagonal, deviations = np.arange(count), math.sqrt(law.covariance) * state[SCALE]
        matrices[0, state[INTERCEPT].astype(int), diagonal] = -state[MIDDLE] * deviations
        matrices[0, diagonal, diagonal] = deviations
    # Each parameter is checked for wind-up before its variance can double.
    check_count = math.ceil(-count * math.log2(law.forgetting))
    least_squares = [law.forgetting, law.covariance or 0.0, check_count, 0.0]
    settings = np.array([law.dead_zone, *least_squares, law.gain, law.leakage, law.normalised])
    return state, settings, matrices


def _compute_coordinates(model: Approximator, part: OutputRegressors, can_mix: Any) -> FloatArray:
    """Return each parameter's scale, the middle of its variable's range, and its intercept's index.

    Centering the variables makes the convergence independent of their offsets.
    """
    scales = [model.parameters[index].scale for index in part.theta_indices]
    coordinates = np.array([scales, np.zeros(len(scales)), np.arange(len(scales))])
    ranges = {v.name: v.range for v in model.parameter_map.system.variables if v.range}
    constants = {key: i for i, key in enumerate(part.factors) if can_mix[i]}
    for i, (offset, factor) in enumerate(part.factors):
        if factor and can_mix[i] and (intercept := constants.get((offset, ""))) is not None:
            low, high = ranges[factor]
            coordinates[:, i] = 2 / (high - low), (low + high) / 2, intercept
    return coordinates
