"""The detection of a loop that diverges or keeps oscillating."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fuzzylang.control.kernels import OUTPUT
from fuzzylang.control.response import SETTLING_BAND, Response
from fuzzylang.control.scenario import Scenario
from fuzzylang.data.arrays import FloatArray


class Instability(NamedTuple):
    """When the evidence of an instability starts, and its description."""

    time: float
    reason: str


class _Extension(NamedTuple):
    """How far a simulation continues beyond its duration."""

    factors: tuple[int, ...]
    """The successive multiples of the duration."""
    max_sample_count: int
    max_variation: float
    """A decaying signal needs no extension if its last quarter spans this fraction of its range."""


_COMPILED_EXTENSION = _Extension((3, 16, 64, 256), 2_000_000, 1e-3)
_INTERPRETED_EXTENSION = _Extension((3, 16), 50_000, SETTLING_BAND)


def find_instability(scenario: Scenario, response: Response) -> Instability | None:
    """Return the evidence within `response` that the loop diverges or keeps oscillating."""
    if not len(response.time):
        return None
    reference, disturbance, noise = np.abs(scenario.signals[:OUTPUT]).max(axis=1)
    # A disturbance or a state is in another unit than the error, so its bound is wide.
    other_scale = max(disturbance, np.abs(scenario.plant.x0).max(initial=0.0))
    scale = max(reference, noise, abs(response.output[0]))
    max_error = 10 * scale if scale and not disturbance else max(10 * scale, 1e6 * other_scale)
    dt = scenario.plant.dt
    if max_error and (index := _find_divergence(response, max_error)) is not None:
        return Instability(index * dt, f"the error exceeds {max_error:g}, and keeps growing")
    signals = {"output": response.output, "control": response.control}
    for name, signal in signals.items() if scenario.is_unforced else ():
        if _has_sustained_oscillation(signal):
            reason = f"the {name} oscillates, and does not decay from then on"
            return Instability(len(signal) // 2 * dt, reason)
    return None


def find_late_instability(
    scenario: Scenario,
    response: Response,
    run_loop: Callable[[Scenario], Response],
    is_compiled: bool,
) -> Instability | None:
    """Simulate beyond the duration until the loop converges, and return any instability.

    This finds a slow divergence, and an oscillation that noise or a varying signal hides.
    """
    extension = _COMPILED_EXTENSION if is_compiled else _INTERPRETED_EXTENSION
    max_variation = extension.max_variation
    for factor in extension.factors:
        signals = response.output, response.control
        # The output is also constant while the delay lasts.
        is_past_delay = len(response.time) > 2 * scenario.plant.delay_samples
        if is_past_delay and all(_has_converged(signal, max_variation) for signal in signals):
            break
        if factor * len(scenario.time) > extension.max_sample_count:
            break
        extended = scenario.extend_duration(factor)
        # In an extension, the fast modes no longer hide a slow one, so the bound is wider.
        response, max_variation = run_loop(extended), SETTLING_BAND
        if instability := find_instability(extended, response):
            note = f" (simulated beyond the duration, {scenario.time[-1]:g}, with constant signals)"
            return instability._replace(reason=instability.reason + note)
        if len(response.time) < len(extended.time):
            break
    return None


def _has_converged(signal: FloatArray, max_variation: float) -> bool:
    """Return whether the last quarter is constant, or varies little and less than the third."""
    if len(signal) < 8:
        return False
    third, fourth = map(np.ptp, np.array_split(signal[len(signal) // 2 :], 2))
    size = np.ptp(signal)
    return bool(fourth <= 1e-9 * size or fourth <= min(0.7 * third, max_variation * size))


def _find_divergence(response: Response, max_error: float) -> int | None:
    """Return the first sample whose error exceeds `max_error`, if the error is still growing."""
    magnitudes = np.abs(response.error)
    if not len(magnitudes) or (peak_index := magnitudes.argmax()) < 0.75 * len(magnitudes):
        return None
    return int(np.argmax(magnitudes > max_error)) if magnitudes[peak_index] > max_error else None


def _has_sustained_oscillation(signal: FloatArray) -> bool:
    """Return whether the second half has two periods that exceed the band and do not decay."""
    half = signal[len(signal) // 2 :]
    first, second = half[: len(half) // 2], half[len(half) // 2 :]
    if len(half) < 8 or (size := np.ptp(second)) <= SETTLING_BAND * np.ptp(signal):
        return False
    low, high = (first.min() + fraction * np.ptp(first) for fraction in (0.25, 0.75))
    levels = (half > high)[(half > high) | (half < low)]
    return bool(size >= 0.99 * np.ptp(first) and np.count_nonzero(np.diff(levels)) >= 4)
