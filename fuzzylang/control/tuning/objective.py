"""The closed-loop cost of a controller, and its constraints."""

import copy
import functools
import math
from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np

from fuzzylang.control.kernels import PIDSettings
from fuzzylang.control.plants import LinearPlant
from fuzzylang.control.response import Response
from fuzzylang.control.scenario import Scenario
from fuzzylang.control.stability import find_instability, find_late_instability
from fuzzylang.control.tuning.trust_region import TARGET_MARGIN, Measurement
from fuzzylang.engine.executor import ProgramExecutor

_MAX_RESIDUALS = 150
"""Consecutive samples are grouped into this many residuals, to keep each linear program small."""
_GUARD_COST_RATIO = 1.05
_GUARD_OVERSHOOT = 2.0
"""The percentage points of overshoot that a guarded response may gain."""


class Objective:
    """The mean of ITAE / |scale| + effort_weight * effort / scale² over the scaled references."""

    def __init__(
        self, scenarios: Mapping[float, Scenario], max_overshoot: float | None, effort_weight: float
    ) -> None:
        self.scenarios, self._effort_weight = scenarios, effort_weight
        self._max_overshoot = max_overshoot
        first = next(iter(scenarios.values()))
        self.duration = float(first.time[-1])
        self.is_compiled = isinstance(first.plant, LinearPlant)
        """Otherwise a simulation takes a hundred times as long, so the search has fewer starts."""
        self._weights = first.time * first.plant.dt
        self._weights[-1] /= 2
        group_size = math.ceil(len(first.time) * len(scenarios) / _MAX_RESIDUALS)
        self._group_starts = np.arange(0, len(first.time), group_size)
        self._guards: list[tuple[Objective, float]] = []
        """Objectives at other references, each with its greatest cost."""

    def add_guards(
        self, scales: Iterable[float], executor: ProgramExecutor, settings: PIDSettings
    ) -> Self:
        """Return a copy that keeps a controller's responses to other references from worsening.

        A surface that is tuned on one reference is otherwise free to be poor on every other.
        """
        guarded = copy.copy(self)
        guarded._guards = []
        for scale in scales:
            scenario = self.scenarios[1].scale_reference(scale)
            guard = Objective({scale: scenario}, None, self._effort_weight)
            start = guard.measure_controller(executor, settings)
            if start and start.is_stable and start.cost:
                if scenario.is_step:
                    overshoot = scenario.simulate_settings(executor, settings).overshoot
                    guard._max_overshoot = max(
                        self._max_overshoot or 0, overshoot + _GUARD_OVERSHOOT
                    )
                guarded._guards.append((guard, _GUARD_COST_RATIO * start.cost))
        return guarded

    def measure_controller(
        self, executor: ProgramExecutor, settings: PIDSettings
    ) -> Measurement | None:
        """Return the cost, or None if a simulation fails."""
        cost = effort = 0.0
        residuals, margins, is_stable = [], [np.zeros(0)], True
        for scale, scenario in self.scenarios.items():
            response = scenario.simulate_settings(executor, settings)
            error, share = response.error, 1 / len(self.scenarios)
            if len(error) < len(scenario.time) or np.abs([error, response.control]).max() > 1e100:
                return None
            weighted = error * self._weights * (share / abs(scale))
            cost += float(np.abs(weighted).sum())
            residuals.append(np.add.reduceat(weighted, self._group_starts))
            if self._effort_weight:
                effort += self._effort_weight * response.effort * share / scale**2
            if self._max_overshoot is not None:
                overshoots = np.maximum.reduceat(-error / response.step_size, self._group_starts)
                margins.append(max(self._max_overshoot, 2 * TARGET_MARGIN) - 100 * overshoots)
            is_stable = is_stable and not find_instability(scenario, response)
        for guard, max_cost in self._guards:
            if (result := guard.measure_controller(executor, settings)) is None:
                return None
            margins += [result.margins, np.array([5 * (1 - result.cost / max_cost)])]
            is_stable = is_stable and result.is_stable
        return Measurement(
            cost + effort,
            np.concatenate(residuals),
            effort,
            np.concatenate(margins),
            is_stable,
            functools.partial(self._confirm_stability, executor, settings),
        )

    def _confirm_stability(self, executor: ProgramExecutor, settings: PIDSettings) -> bool:
        def run_loop(scenario: Scenario) -> Response:
            return scenario.simulate_settings(executor, settings)

        return not any(
            find_late_instability(scenario, run_loop(scenario), run_loop, self.is_compiled)
            for scenario in self.scenarios.values()
        )
