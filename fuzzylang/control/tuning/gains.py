"""The search for gains: of a linear PID, and of a fuzzy PID with a fixed surface."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from fuzzylang import language
from fuzzylang.control.kernels import PIDSettings
from fuzzylang.control.pid import FuzzyPID
from fuzzylang.control.tuning.objective import Objective
from fuzzylang.control.tuning.trust_region import Measurement, iterate_improvements
from fuzzylang.data.arrays import FloatArray
from fuzzylang.engine.executor import ProgramExecutor
from fuzzylang.model.pid_constants import GAIN_NAMES

_LINEAR_RULES = """
input error in [-1, 1]
  negative, positive = partition(-1, 1)
input rate in [-1, 1]
output action
If error is negative Then action is error + rate
If error is positive Then action is error + rate
"""
LINEAR_GAIN_NAMES = ("rate_gain", "output_gain", "error_integral_gain")
"""With `_LINEAR_RULES` and an error gain of 1, these are kd/kp, kp and ki."""
_MAX_STEPS = 40


class Candidate(NamedTuple):
    """Settings, and their measurement with some surface."""

    settings: PIDSettings
    measurement: Measurement

    @property
    def rank(self) -> tuple[bool, float]:
        """The sort key: feasible candidates by cost, and then the others by merit."""
        measurement = self.measurement
        is_feasible = measurement.is_feasible
        return not is_feasible, measurement.cost if is_feasible else measurement.merit


class GainSpace:
    """Coordinates x >= 0 with gain = unit * sinh(x): logarithmic, but able to reach 0.

    A gain keeps its sign, and one that starts at 0 takes the sign that gives negative feedback.
    """

    def __init__(
        self, start: PIDSettings, names: Collection[str], slopes: FloatArray, duration: float
    ) -> None:
        self._start, self.names = start, [name for name in GAIN_NAMES if name in names]
        error_slope, rate_slope = (slope or 1.0 for slope in slopes.tolist())
        error_gain = start.error_gain or 1.0
        output_gain = start.output_gain or start.integral_gain * start.dt or 1.0
        units = {
            "error_gain": error_gain / 100,
            "rate_gain": error_gain * error_slope / rate_slope * start.dt,
            "output_gain": output_gain / 100,
            "integral_gain": output_gain / duration / 3,
            "error_integral_gain": output_gain * error_gain * error_slope / duration / 3,
        }
        values = np.array([getattr(start, name) for name in self.names])
        self._units = np.array([units[name] for name in self.names])
        self._units = np.where(values, np.copysign(self._units, values), self._units)
        self.origin = np.arcsinh(values / self._units)

    def get_settings(self, x: FloatArray) -> PIDSettings:
        """Return the settings at a point."""
        gains = self._units * np.sinh(x) * (x > 1e-9) + 0.0
        return self._start._replace(**dict(zip(self.names, gains.tolist(), strict=True)))


def refine_gains(
    objective: Objective,
    executor: ProgramExecutor,
    start: PIDSettings,
    names: Collection[str],
    slopes: FloatArray,
) -> Candidate | None:
    """Return the best point of a local search from `start`, or None if that has no cost."""
    space = GainSpace(start, names, slopes, objective.duration)
    points = iterate_improvements(
        lambda x: objective.measure_controller(executor, space.get_settings(x)),
        space.origin,
        np.eye(len(space.names)),
        np.zeros(len(space.names)),
        _MAX_STEPS,
    )
    return select_best(Candidate(space.get_settings(x), measurement) for x, measurement in points)


def select_best(candidates: Iterable[Candidate | None]) -> Candidate | None:
    """Return the candidate of the least rank, skipping those that become unstable later."""
    for candidate in sorted(filter(None, candidates), key=lambda candidate: candidate.rank):
        if not candidate.measurement.is_feasible or candidate.measurement.confirm_stability():
            return candidate
    return None


def estimate_slopes(pid: FuzzyPID) -> FloatArray:
    """Return the slopes of the surface at the origin, or 0 where it has no result."""
    executor = pid.executor
    steps = 0.005 * np.array([np.ptp(variable.range) for variable in executor.system.inputs])
    rows = np.zeros((4, executor.program.input_count))
    rows[:, :2] = np.vstack([np.diag(steps), -np.diag(steps)])
    after, before = executor.batch_runner.evaluate_rows(rows).reshape(2, 2)
    return np.asarray(np.nan_to_num((after - before) / (2 * steps)))


def create_linear_controller(settings: PIDSettings) -> FuzzyPID:
    """Return a controller whose surface is error + rate everywhere."""
    return FuzzyPID(
        language.loads(_LINEAR_RULES),
        dt=settings.dt,
        rate_gain=settings.rate_gain,
        output_gain=settings.output_gain,
        error_integral_gain=settings.error_integral_gain,
        filter_time=settings.filter_time,
        limits=(settings.min_control, settings.max_control),
    )


def find_linear_pid(objective: Objective, pid: FuzzyPID, slopes: FloatArray) -> Candidate | None:
    """Return the best linear PID with the sample time, filter and limits of `pid`.

    The starts are the linearization of `pid`, and random gains over many decades and both signs.
    """
    given, duration = pid.settings, objective.duration
    error_slope, rate_slope = (slopes * (given.error_gain, given.rate_gain)).tolist()
    kp = given.output_gain * error_slope + given.integral_gain * rate_slope or 1.0
    base = given._replace(
        error_gain=1.0,
        rate_gain=max(given.output_gain * rate_slope / kp, 0.0),
        output_gain=kp,
        integral_gain=0.0,
        error_integral_gain=given.integral_gain * error_slope + given.error_integral_gain,
    )
    sample_count, start_count = (600, 4) if objective.is_compiled else (90, 2)
    generator = np.random.default_rng(0)

    def draw_log_uniform(low: float, high: float) -> FloatArray:
        return np.exp(generator.uniform(math.log(low), math.log(high), sample_count))

    gains = kp * draw_log_uniform(1e-3, 1e3) * generator.choice([1, 1, 1, 1, -1], sample_count)
    integral_times = draw_log_uniform(min(5 * given.dt, duration), 30 * duration)
    derivative_times = draw_log_uniform(given.dt / 5, duration / 4)
    executor = create_linear_controller(base).executor

    def refine_rows(rows: FloatArray, count: int, *others: PIDSettings) -> Candidate | None:
        starts = (
            base._replace(**dict(zip(LINEAR_GAIN_NAMES, row, strict=True))) for row in rows.tolist()
        )
        measurements = {s: objective.measure_controller(executor, s) for s in (*others, *starts)}
        candidates = [Candidate(start, result) for start, result in measurements.items() if result]
        candidates.sort(key=lambda candidate: candidate.measurement.merit)
        refined = (
            refine_gains(objective, executor, start, LINEAR_GAIN_NAMES, np.ones(2))
            for start, _ in candidates[:count]
        )
        # Under a tight limit, only a start with a high cost may be feasible.
        return select_best([*refined, *candidates])

    rows = np.column_stack([derivative_times, gains, gains / integral_times])
    best = refine_rows(rows, start_count, base)
    # Saturation makes many local minima, which lie close together.
    for spread in (0.3, 0.1, 0.03) if best else ():
        assert best
        center = [getattr(best.settings, name) for name in LINEAR_GAIN_NAMES]
        factors = generator.lognormal(0.0, spread, (sample_count // 3, 3))
        best = select_best([best, refine_rows(center * factors, start_count // 2)])
    return best


def match_linear_pid(
    pid: FuzzyPID, slopes: FloatArray, linear: PIDSettings, max_error: float
) -> list[PIDSettings]:
    """Return settings with which `pid` has the gains of `linear` near the origin.

    They differ in how much of the surface errors up to `max_error` cover: all of it, more, and
    so little that a surface that is linear near the origin gives the same response.
    """
    error_slope, rate_slope = slopes.tolist()
    if not (error_slope and max_error):
        return []
    ratio = linear.rate_gain * error_slope / rate_slope if rate_slope else 0.0
    error_limit, rate_limit = (np.abs(v.range).max() for v in pid.executor.system.inputs)
    # The filtered rate cannot exceed 2 * max_error / (filter_time + dt).
    max_rate = 2 * abs(ratio) / (linear.filter_time + linear.dt) * error_limit / rate_limit
    coverages = (1, 2, 0.25 / max(1, max_rate))
    return [
        linear._replace(
            error_gain=gain,
            rate_gain=gain * ratio,
            output_gain=linear.output_gain / (gain * error_slope),
        )
        for gain in (float(coverage * error_limit / max_error) for coverage in coverages)
    ]
