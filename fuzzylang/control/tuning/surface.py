"""The joint search for the numbers of the rule-base and the gains."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
lazy from scipy.linalg import block_diag

from fuzzylang.control.pid import FuzzyPID
from fuzzylang.control.settings import write_settings
from fuzzylang.control.tuning.gains import GainSpace
from fuzzylang.control.tuning.objective import Objective
from fuzzylang.control.tuning.requirements import RequirementChecker
from fuzzylang.control.tuning.trust_region import Measurement, iterate_improvements
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, RuleBaseError
from fuzzylang.engine.executor import ProgramExecutor
from fuzzylang.engine.parametric import ParametricEngine
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.results import round_to_precision
from fuzzylang.learning.tuning import symmetry
from fuzzylang.learning.tuning.constraints import constrain_model
from fuzzylang.model import RuleBase

_ROUNDING_TOLERANCE = 1e-3
"""The relative increase in cost that shorter numbers may cause."""


class SurfaceSearch:
    """The free numbers of a rule-base. Those of an odd surface are tied, so that it stays odd."""

    def __init__(self, pid: FuzzyPID, move: Sequence[str], pin: Sequence[str]) -> None:
        self._pid, self._checker = pid, RequirementChecker(pid.rulebase, pid.executor)
        model = Approximator(pid.rulebase, move, pin)
        symmetries = _find_odd_symmetry(model)
        self.is_odd = bool(symmetries)
        if symmetries and model.names:
            model = symmetry.tie_parameters(model, symmetries)
        self._model, constraints = constrain_model(model, width_limits=True)
        check = symmetry.add_symmetry_check(self._model, symmetries, constraints.find_violations)
        self._constraints = constraints._replace(find_violations=check)
        self._find_term_violations = constraints.find_violations
        self._engine = ParametricEngine(self._model.parameter_map.system)
        # The finite differences of the gains share one surface.
        self._build_surface = functools.lru_cache(2)(self._compile_surface)

    def find_controller(
        self,
        objective: Objective,
        space: GainSpace,
        max_steps: int,
        target_cost: float,
        report_cost: Callable[[float], None],
    ) -> tuple[FuzzyPID, float] | None:
        """Return the best controller that is feasible, and whose requirements hold, and its cost.

        Rounding does not raise its cost above `target_cost`.
        """
        count, initial = len(space.names), self._model.theta
        scales = self._model.parameter_map.scales

        def measure_point(x: FloatArray) -> Measurement | None:
            surface = self._build_surface((initial + scales * x[count:]).tobytes())
            if surface is None:
                return None
            executor, margins = surface
            result = objective.measure_controller(executor, space.get_settings(x[:count]))
            return result and result._replace(margins=np.concatenate([result.margins, margins]))

        matrix = self._constraints.matrix * scales
        lengths = np.abs(matrix).sum(axis=1)
        bounds = (self._constraints.lower_bounds - self._constraints.matrix @ initial) / lengths
        points = iterate_improvements(
            measure_point,
            np.r_[space.origin, np.zeros(len(initial))],
            block_diag(np.eye(count), matrix / lengths[:, None]),
            np.r_[np.zeros(count), bounds],
            max_steps,
        )
        feasible = []
        for step, (x, measurement) in enumerate(points):
            report_cost(measurement.cost)
            if step == 0 or measurement.is_feasible:
                feasible.append((measurement.cost, step, x))
        feasible.sort(key=lambda item: item[0])
        # Each proof takes time, so the distance from the best point doubles. The start is last.
        tried = [item for rank, item in enumerate(feasible) if rank & (rank + 1) == 0 and item[1]]
        for cost, _, x in (*tried, *(item for item in feasible if not item[1])):
            max_cost = cost * (1 + _ROUNDING_TOLERANCE)
            max_cost = min(max_cost, target_cost) if cost <= target_cost else max_cost
            for rulebase in self._iterate_roundings(space, x):
                pid = self._pid.with_rulebase(rulebase)
                result = objective.measure_controller(pid.executor, pid.settings)
                is_acceptable = result and result.is_feasible and result.cost <= max_cost
                if not (result and is_acceptable and result.confirm_stability()):
                    continue
                if self._checker.is_preserved(rulebase):
                    return pid, result.cost
        return None

    def _compile_surface(self, theta_bytes: bytes) -> tuple[ProgramExecutor, FloatArray] | None:
        """Return the program at θ and the margins of its requirements, or None if θ is invalid."""
        theta, parameter_map = np.frombuffer(theta_bytes), self._model.parameter_map
        vector = parameter_map.compute_vector(theta)
        if not parameter_map.is_valid(vector) or self._find_term_violations(theta):
            return None
        if parameter_map.system.outputs[0].hold or parameter_map.structural_indices:
            executor = FuzzyPID(self._model.with_theta(theta).rulebase).executor
        else:
            executor = self._engine.with_parameters(vector.tolist()).get_executor()
        return executor, self._checker.compute_margins(executor)

    def _iterate_roundings(self, space: GainSpace, x: FloatArray) -> Iterator[RuleBase]:
        """Yield the rule-base at a point, with its numbers rounded to more and more digits."""
        initial, scales = self._model.theta, self._model.parameter_map.scales
        gain_x, shifts = np.split(x, [len(space.names)])
        # A linear program satisfies its constraints only within its own tolerance.
        theta = self._constraints.project_point(initial + scales * shifts, np.diag(scales**-2.0))
        for digits in (3, 4, 6, 9, 16):
            steps = scales * 10.0**-digits
            rounded = np.array(list(map(round_to_precision, theta, steps, strict=True)))
            rounded = np.where(np.abs(theta - initial) < steps / 2, initial, rounded)
            settings = space.get_settings(gain_x * (gain_x > 10.0**-digits))
            gains = {name: float(f"{getattr(settings, name):.{digits}g}") for name in space.names}
            try:
                if self._constraints.is_feasible(rounded):
                    yield write_settings(self._model.with_theta(rounded).rulebase, gains)
            except RuleBaseError:
                continue


def _find_odd_symmetry(model: Approximator) -> list[symmetry.Symmetry]:
    try:
        return symmetry.find_symmetries(model)
    except InputError:
        return []
