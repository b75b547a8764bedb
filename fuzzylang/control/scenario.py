"""A plant with its signals, against which any number of controllers can run."""

import copy
import math
from array import array
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from fuzzylang.control import kernels
from fuzzylang.control.kernels import (
    CONTROL,
    DISTURBANCE,
    NOISE,
    OUTPUT,
    REFERENCE,
    PIDSettings,
    PIDState,
)
from fuzzylang.control.plants import Dynamics, LinearPlant, create_plant, raise_integration_warnings
from fuzzylang.control.response import Response
from fuzzylang.control.signals import SignalLike, sample_signal
from fuzzylang.control.validation import validate_number
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError
from fuzzylang.engine.executor import ProgramExecutor
from fuzzylang.learning.core.datasets import validate_integer

type ControlLaw = Callable[[float, FloatArray, float, float], float]
"""The control, or NaN, from the time, the plant's state, the reference and the measurement."""

_DEFAULT_SAMPLE_COUNT = 1000
_MAX_SAMPLE_COUNT = 20_000_000


class Scenario:
    """Everything in a loop except the controller. The parameters are those of `simulate`."""

    def __init__(
        self,
        plant: Any,
        dt: float,
        *,
        reference: SignalLike = 1.0,
        duration: float | None = None,
        disturbance: SignalLike = 0.0,
        noise: float = 0.0,
        delay: float = 0.0,
        x0: Any = None,
        output: Dynamics | None = None,
        seed: int = 0,
    ) -> None:
        count = float(_DEFAULT_SAMPLE_COUNT)
        if duration is not None:
            count = validate_number("duration", duration, "positive") / dt + 1e-9
        if not 1 <= count <= _MAX_SAMPLE_COUNT:
            raise InputError(
                f"duration must be from 1 to {_MAX_SAMPLE_COUNT:,} times dt = {dt:g}, "
                f"got {duration:g}"
            )
        self.plant = create_plant(plant, dt, delay, x0, output)
        self.time: FloatArray = dt * np.arange(math.floor(count) + 1, dtype=np.float64)
        self.signals = np.zeros((CONTROL + 1, len(self.time)))
        self.signals[REFERENCE] = sample_signal("reference", reference, self.time)
        self.signals[DISTURBANCE] = sample_signal("disturbance", disturbance, self.time)
        generator = np.random.default_rng(validate_integer("seed", seed, 0))
        if validate_number("noise", noise, "non-negative"):
            self.signals[NOISE] = generator.normal(0.0, noise, len(self.time))
        inputs = self.signals[:OUTPUT]
        self.is_unforced = bool((inputs == inputs[:, :1]).all())
        """Whether the signals are constant in the second half, and drive no oscillation."""

    @property
    def noise(self) -> FloatArray:
        """What each measurement adds to the output."""
        return np.asarray(self.signals[NOISE])

    @property
    def is_step(self) -> bool:
        """Whether the reference is constant, and differs from the initial output."""
        reference, output = self.signals[REFERENCE], self.plant.compute_output(0, self.plant.x0, 0)
        return bool((reference == reference[0]).all() and reference[0] != output)

    def scale_reference(self, factor: float) -> Self:
        """Return the scenario with the reference multiplied by `factor`."""
        other = copy.copy(self)
        other.signals = self.signals.copy()
        other.signals[REFERENCE] *= factor
        return other

    def extend_duration(self, factor: int) -> Self:
        """Return a longer scenario, in which the time and the signals keep their last values.

        So a function of the time is not called beyond the duration. The noise ends.
        """
        other, padding = copy.copy(self), (0, (factor - 1) * len(self.time))
        other.time = np.pad(self.time, padding, "edge")
        other.signals = np.pad(self.signals, ((0, 0), padding), "edge")
        other.signals[NOISE, len(self.time) :] = 0.0
        other.is_unforced = True
        return other

    def simulate_settings(self, executor: ProgramExecutor, settings: PIDSettings) -> Response:
        """Return the response of a controller from rest, which ends early if a sample fails."""
        return self.create_response(*self.run_pid(executor, array("d", (*settings, *PIDState()))))

    def run_pid(self, executor: ProgramExecutor, memory: array[float]) -> tuple[FloatArray, int]:
        """Return the signals and the number of complete samples. `memory` is for `step_pid`."""
        plant = self.plant
        if not isinstance(plant, LinearPlant):
            step = executor.bind_kernel(kernels.step_pid, memory)
            return self.run_law(lambda t, x, reference, measurement: step(reference, measurement))
        signals, states = self.signals.copy(), np.array([plant.x0, plant.x0])
        run_loop = executor.bind_kernel(kernels.run_linear_loop, memory)
        return signals, run_loop(plant.matrix, plant.delay_samples, states, signals)

    def run_law(self, compute_control: ControlLaw) -> tuple[FloatArray, int]:
        """As `run_pid`, in Python, for any plant and controller."""
        plant, signals, state = self.plant, self.signals.copy(), self.plant.x0.copy()
        columns = zip(self.time.tolist(), *signals[[REFERENCE, NOISE]].tolist(), strict=True)
        later = 0.0
        with raise_integration_warnings(), np.errstate(all="ignore"):
            for index, (time, reference, noise) in enumerate(columns):
                earlier = later
                signals[OUTPUT, index] = output = float(plant.compute_output(time, state, earlier))
                if not math.isfinite(output):
                    return signals, index
                signals[CONTROL, index] = compute_control(time, state, reference, output + noise)
                if math.isnan(signals[CONTROL, index]):
                    return signals, index
                later = float(kernels.get_plant_input(signals, index - plant.delay_samples))
                state = plant.advance_state(time, state, earlier, later)
        return signals, len(self.time)

    def create_response(self, signals: FloatArray, count: int) -> Response:
        """Return the first `count` samples."""
        rows = (signals[row, :count] for row in (REFERENCE, OUTPUT, CONTROL))
        return Response(self.time[:count], *rows)
