"""`tune_pid`, and its result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fuzzylang.control.pid import FuzzyPID
from fuzzylang.control.plants import LinearPlant
from fuzzylang.control.response import Response, SimulationError, format_metrics
from fuzzylang.control.scenario import Scenario
from fuzzylang.control.simulation import simulate_pid
from fuzzylang.control.tuning.objective import Objective
from fuzzylang.control.tuning.search import ControllerSearch
from fuzzylang.control.tuning.surface import SurfaceSearch
from fuzzylang.control.validation import validate_number
from fuzzylang.diagnostics import FuzzyError, InputError
from fuzzylang.formats import RuleBaseLike
from fuzzylang.learning.core.conclusions import split_conclusions
from fuzzylang.learning.core.datasets import validate_integer
from fuzzylang.learning.core.parameters import DEFAULT_MOVE, split_names
from fuzzylang.learning.core.results import ProgressCallback
from fuzzylang.model.pid_constants import find_settings, get_setting_name

_GUARD_SCALES = (0.5, 0.1)


@dataclass(frozen=True, eq=False)
class PIDTuning:
    """A tuned controller, beside the given one and the best linear PID. `print` shows a report.

    Attributes
    ----------
    controller : FuzzyPID
        The result.
    response, initial_response, linear_response : Response or None
        The responses of the result, of the given controller, and of the linear PID. The last two
        are None if that loop is unstable.
    cost, initial_cost, linear_cost : float
        Their costs, which are infinite for an unstable loop.
    linear_gains : dict
        `kp`, `ki` and `kd` of the linear PID, which has the same sample time, filter and limits.
    notes : tuple of str
        Remarks on the result.
    """

    controller: FuzzyPID
    response: Response
    initial_response: Response | None = field(repr=False)
    linear_response: Response | None = field(repr=False)
    cost: float
    initial_cost: float
    linear_cost: float
    linear_gains: dict[str, float]
    notes: tuple[str, ...]

    @property
    def responses(self) -> dict[str, Response | None]:
        """The three responses by label, as `plot.step_response` takes them."""
        return {
            "before": self.initial_response,
            "linear PID": self.linear_response,
            "tuned": self.response,
        }

    def __str__(self) -> str:
        costs = self.initial_cost, self.linear_cost, self.cost
        table = format_metrics(self.responses, dict(zip(self.responses, costs, strict=True)))
        values = ", ".join(f"{name} = {gain:.4g}" for name, gain in self.linear_gains.items())
        return f"{table}\nthe best linear PID has {values}" if values else table


def tune_pid(
    controller: FuzzyPID | RuleBaseLike,
    plant: Any,
    *,
    max_overshoot: float | None = None,
    effort_weight: float = 0.0,
    scales: Sequence[float] | None = None,
    move: str | Iterable[str] = DEFAULT_MOVE,
    pin: str | Iterable[str] = (),
    per_rule: bool = False,
    steps: int = 40,
    progress: ProgressCallback | None = None,
    **scenario: Any,
) -> PIDTuning:
    """Tune the gains and then the surface, to minimize ITAE + `effort_weight` * effort.

    An odd surface stays odd, and the requirements that are proved stay proved. The result is never
    worse than the given controller. Nor is it worse than the best linear PID: rules that cannot
    match that are replaced by those of `FuzzyPID.from_pid`, unless requirements, `pin` or `move`
    forbid it. A note reports either case.

    Parameters
    ----------
    controller
        A `FuzzyPID`, or its file. The sample time, the filter and the limits do not change.
    plant
        As for `simulate`.
    max_overshoot
        The limit on the overshoot, in percent. A limit below 0.01 counts as 0.01.
    effort_weight
        The weight of the integral of the squared control.
    scales
        Factors of the reference, such as (1, 0.2, -1). The cost is the mean over these references,
        each normalized by its factor. The default is 1, and also -1 if only the surface makes the
        loop asymmetric. With the default, the costs at the factors 0.5 and 0.1 are limited too.
    move, pin, per_rule
        As for `tune`. `pin` also takes the names of gains, and `move=()` tunes only the gains.
    steps
        The maximum number of steps on the surface.
    progress
        A function that receives the fraction of the work that is done, and a status message.
    **scenario
        `reference`, `duration`, `disturbance`, `noise`, `delay`, `x0`, `output` and `seed`, as for
        `simulate`.

    Returns
    -------
    PIDTuning
        The tuned controller, and the comparison.

    Raises
    ------
    InputError
        If an argument is invalid, or a requirement is refuted before tuning.
    FuzzyError
        If no controller is found that is stable and within `max_overshoot`.
    """
    given = FuzzyPID(controller)
    steps, move, pins = validate_integer("steps", steps, 1), split_names(move), split_names(pin)
    pinned_gains = {
        name: getattr(given.settings, name) for name in map(get_setting_name, pins) if name
    }
    surface_pins = [name for name in pins if not get_setting_name(name)]
    surface_pins += [constant.name for constant in find_settings(given.rulebase.constants).values()]
    pid = given
    if per_rule:
        if len(pinned_gains) < len(pins) or "conclusions" not in move:
            raise InputError('per_rule needs "conclusions" in move, and only gains in pin')
        pid = given.with_rulebase(split_conclusions(given.rulebase))
    surface = SurfaceSearch(pid, move, surface_pins)
    nominal = Scenario(plant, given.settings.dt, **scenario)
    guard_scales = _GUARD_SCALES if scales is None else ()
    if scales is None:
        is_loop_symmetric = isinstance(nominal.plant, LinearPlant) and (
            given.settings.min_control == -given.settings.max_control
        )
        scales = (1, -1) if is_loop_symmetric and not surface.is_odd else (1,)
    objective = _create_objective(nominal, scales, max_overshoot, effort_weight)
    search = ControllerSearch(objective, given, guard_scales, pinned_gains, steps, progress)
    notes = []
    search.tune_controller(pid, surface)
    if search.is_behind_linear_pid:
        if given.rulebase.requirements or pins or not set(DEFAULT_MOVE) <= set(move):
            notes.append("the linear PID is better than the requirements, pin and move allow")
        else:
            notes.append("replaced the rules, which could not match the linear PID")
            pid = search.convert_linear_pid()
            search.tune_controller(pid, SurfaceSearch(pid, DEFAULT_MOVE, ()))
    if not search.results:
        limit = "" if max_overshoot is None else f" with at most {max_overshoot:g}% of overshoot"
        raise FuzzyError(
            f"found no stable controller{limit}: check the plant, the limits and the sample time"
        )
    tuned = min(search.results, key=search.results.__getitem__)
    return PIDTuning(
        controller=tuned,
        response=simulate_pid(tuned, nominal),
        initial_response=_simulate_if_stable(given, nominal),
        linear_response=_simulate_if_stable(search.linear_pid, nominal),
        cost=search.results[tuned],
        initial_cost=search.initial_cost,
        linear_cost=search.linear_cost,
        linear_gains=search.linear_gains,
        notes=tuple(notes),
    )


def _create_objective(
    nominal: Scenario, scales: Any, max_overshoot: float | None, effort_weight: float
) -> Objective:
    factors = [validate_number("each of scales", scale) for scale in np.ravel(scales).tolist()]
    if not (factors and all(factors)):
        raise InputError(f"scales must be numbers other than 0, got {scales!r:.60}")
    scenarios = {factor: nominal.scale_reference(factor) for factor in factors}
    if max_overshoot is not None:
        max_overshoot = validate_number("max_overshoot", max_overshoot, "non-negative")
        if not all(scenario.is_step for scenario in scenarios.values()):
            raise InputError(
                "max_overshoot needs a constant reference that is not the initial output"
            )
    effort_weight = validate_number("effort_weight", effort_weight, "non-negative")
    return Objective(scenarios, max_overshoot, effort_weight)


def _simulate_if_stable(pid: FuzzyPID | None, scenario: Scenario) -> Response | None:
    try:
        return simulate_pid(pid, scenario) if pid else None
    except SimulationError:
        return None
