"""The stages of `tune_pid`: the best linear PID, then the gains, then the surface."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fuzzylang.control.kernels import PIDSettings
from fuzzylang.control.pid import FuzzyPID
from fuzzylang.control.simulation import simulate_pid
from fuzzylang.control.tuning import gains
from fuzzylang.control.tuning.objective import Objective
from fuzzylang.control.tuning.surface import SurfaceSearch
from fuzzylang.learning.core.results import ProgressCallback
from fuzzylang.model.pid_constants import GAIN_NAMES

_OUTPUT_GAINS = ("output_gain", "integral_gain", "error_integral_gain")
_COST_TOLERANCE = 1e-9
"""Equal controllers in different forms differ in cost by rounding."""


class ControllerSearch:
    """Finds the best linear PID, and collects the feasible fuzzy controllers in `results`."""

    def __init__(
        self,
        objective: Objective,
        given: FuzzyPID,
        guard_scales: Sequence[float],
        pinned_gains: Mapping[str, float],
        max_steps: int,
        progress: ProgressCallback | None,
    ) -> None:
        self._objective, self._guard_scales, self._max_steps = objective, guard_scales, max_steps
        self._pinned_gains, self._progress = pinned_gains, progress
        self._gain_names = [name for name in GAIN_NAMES if name not in pinned_gains]
        self._report_count = 0
        initial = objective.measure_controller(given.executor, given.settings)
        if initial and not (initial.is_stable and initial.confirm_stability()):
            initial = None
        self.initial_cost = initial.cost if initial else math.inf
        self.results = {given: initial.cost} if initial and initial.is_feasible else {}
        self._report_progress("the linear PID")
        self.linear_pid: FuzzyPID | None = None
        self.linear_cost, self._max_error = math.inf, 0.0
        linear = gains.find_linear_pid(objective, given, gains.estimate_slopes(given))
        if linear and linear.measurement.is_feasible:
            self.linear_pid = gains.create_linear_controller(linear.settings)
            self.linear_cost = linear.measurement.cost
            self._max_error = max(
                float(np.abs(simulate_pid(self.linear_pid, scenario).error - scenario.noise).max())
                for scenario in objective.scenarios.values()
            )
        self._target_cost = self.linear_cost * (1 + _COST_TOLERANCE)

    @property
    def linear_gains(self) -> dict[str, float]:
        """`kp`, `ki` and `kd` of the linear PID, if there is one."""
        if not self.linear_pid:
            return {}
        settings = self.linear_pid.settings
        kp = settings.output_gain
        return {"kp": kp, "ki": settings.error_integral_gain, "kd": kp * settings.rate_gain}

    @property
    def is_behind_linear_pid(self) -> bool:
        """Whether the linear PID has a lower cost than every result."""
        return min(self.results.values(), default=math.inf) > self._target_cost

    def convert_linear_pid(self) -> FuzzyPID:
        """Return the linear PID as a table of rules."""
        assert self.linear_pid
        settings = self.linear_pid.settings
        return FuzzyPID.from_pid(
            **self.linear_gains,
            dt=settings.dt,
            max_error=self._max_error or 1.0,
            limits=(settings.min_control, settings.max_control),
            filter_time=settings.filter_time,
        )

    def tune_controller(self, pid: FuzzyPID, surface: SurfaceSearch) -> None:
        """Tune from several sets of gains, and add the results.

        The guards first compare with the linear PID. If the rules cannot match that, they compare
        with the rules' own best gains.
        """
        objective, slopes, starts = self._objective, gains.estimate_slopes(pid), [pid.settings]

        def refine_starts(objective: Objective) -> list[gains.Candidate]:
            self._report_progress("the gains")
            names = self._gain_names
            candidates = (
                gains.refine_gains(objective, pid.executor, start, names, slopes)
                for start in starts
            )
            return list(filter(None, candidates))

        def tune_surface(objective: Objective, start: PIDSettings, max_steps: int) -> None:
            result = surface.find_controller(
                objective,
                gains.GainSpace(start, self._gain_names, slopes, objective.duration),
                max_steps,
                self._target_cost,
                lambda cost: self._report_progress(f"the surface, cost {cost:.4g}"),
            )
            self.results.update([result] if result else [])

        if linear := self.linear_pid:
            matched = gains.match_linear_pid(pid, slopes, linear.settings, self._max_error)
            starts[:0] = [start._replace(**self._pinned_gains) for start in matched]
            guarded = objective.add_guards(self._guard_scales, linear.executor, linear.settings)
            candidates = refine_starts(guarded)
            best = gains.select_best(candidates)
            for index, candidate in enumerate(candidates):
                # The first starts spread the signals over the surface, which can then shape them.
                is_promising = index < (2 if objective.is_compiled else 1)
                if is_promising or candidate is best:
                    has_steps = is_promising or objective.is_compiled
                    tune_surface(guarded, candidate.settings, self._max_steps * has_steps)
            # The best gains are often a narrow local minimum, so also start from lower ones.
            if objective.is_compiled and candidates:
                start = candidates[0].settings
                lower = {n: 0.8 * getattr(start, n) for n in _OUTPUT_GAINS if n in self._gain_names}
                tune_surface(guarded, start._replace(**lower), self._max_steps)
            if not self.is_behind_linear_pid:
                return
        if best := gains.select_best(refine_starts(objective)):
            guarded = objective.add_guards(self._guard_scales, pid.executor, best.settings)
            tune_surface(guarded, best.settings, self._max_steps)

    def _report_progress(self, message: str) -> None:
        # The number of steps is not known in advance, so the fraction only approaches 1.
        self._report_count += 1
        if self._progress:
            self._progress(1 - math.exp(-self._report_count / self._max_steps), message)
