"""`simulate`: a controller in closed loop with a plant."""

import copy
import math
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from fuzzylang.control.kernels import NOISE, OUTPUT, REFERENCE, STATE_OFFSET, PIDState
from fuzzylang.control.pid import FuzzyPID
from fuzzylang.control.plants import Dynamics, LinearPlant
from fuzzylang.control.response import Response, SimulationError
from fuzzylang.control.scenario import Scenario
from fuzzylang.control.signals import SignalLike
from fuzzylang.control.stability import Instability, find_instability, find_late_instability
from fuzzylang.control.validation import validate_number
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import FuzzyError, InputError, format_list
from fuzzylang.engine import Controller, Engine, EngineLike, to_engine
from fuzzylang.formats import to_rulebase
from fuzzylang.model.pid_constants import declares_pid

type InputFunction = Callable[[float, FloatArray, float, float], Sequence[float]]


def simulate(
    controller: FuzzyPID | EngineLike,
    plant: Any,
    *,
    reference: SignalLike = 1.0,
    duration: float | None = None,
    disturbance: SignalLike = 0.0,
    noise: float = 0.0,
    delay: float = 0.0,
    x0: Any = None,
    output: Dynamics | None = None,
    seed: int = 0,
    dt: float | None = None,
    inputs: InputFunction | None = None,
) -> Response:
    """Simulate a controller in closed loop with a plant, from rest. The controller is unchanged.

    Parameters
    ----------
    controller
        A `FuzzyPID` or its file; or an engine, rule-base or path whose only output is the control.
    plant
        A transfer function as text, such as "4/(0.25*s^2 + s)"; matrices (A, B, C, D); a
        python-control system; or a function `dx = f(t, x, u)`. It has one input and one output.
    reference
        A number for a step; a formula such as "sin(2*t)"; a function of the time; or rows of
        (time, value), which are joined by straight lines.
    duration
        The simulated time. The default is 1,000 samples.
    disturbance
        A load that adds to the control, in any form of `reference`.
    noise
        The standard deviation of the Gaussian noise on each measurement.
    delay
        The dead time at the plant's input. It need not be a multiple of the sample time.
    x0
        The initial state of the plant. The default is 0.
    output
        For a plant that is a function: `y = output(t, x, u)`. The default is `x[0]`.
    seed
        Selects the noise.
    dt
        The sample time, which a plain engine needs.
    inputs
        For a plain engine: `inputs(t, x, reference, measurement)` returns its arguments. An engine
        with one input receives the error by default.

    Returns
    -------
    Response
        The signals and their metrics.

    Raises
    ------
    SimulationError
        If the loop is unstable, or the controller has no result at some sample.
    InputError
        If an argument is invalid.
    """
    if not isinstance(controller, FuzzyPID):
        rulebase = to_rulebase(controller)
        if inputs is None and declares_pid(rulebase.constants):
            controller = FuzzyPID(rulebase)
        else:
            controller = controller if isinstance(controller, Engine) else to_engine(rulebase)
    if isinstance(controller, FuzzyPID):
        if inputs is not None:
            raise InputError("inputs applies only to a plain engine, and not to a FuzzyPID")
        controller = controller if dt is None else FuzzyPID(controller, dt=dt)
        dt = controller.settings.dt
    scenario = Scenario(
        plant,
        validate_number("dt, the sample time,", dt, "positive"),
        reference=reference,
        duration=duration,
        disturbance=disturbance,
        noise=noise,
        delay=delay,
        x0=x0,
        output=output,
        seed=seed,
    )
    if isinstance(controller, FuzzyPID):
        return simulate_pid(controller, scenario)
    return _simulate_engine(controller, scenario, inputs)


def simulate_pid(pid: FuzzyPID, scenario: Scenario) -> Response:
    """Return the response of a controller, or raise `SimulationError`."""
    memory = array("d", (*pid.settings, *PIDState()))
    signals, count = scenario.run_pid(pid.executor, memory)
    cause = None
    if count < len(scenario.time) and math.isfinite(signals[OUTPUT, count]):
        probe = copy.copy(pid)
        probe.state = PIDState(*memory[STATE_OFFSET:])
        try:
            probe.step(signals[REFERENCE, count], signals[OUTPUT, count] + signals[NOISE, count])
        except FuzzyError as error:
            cause = error
    response = scenario.create_response(signals, count)
    _validate_response(scenario, response, cause)
    late_instability = find_late_instability(
        scenario,
        response,
        lambda extended: extended.simulate_settings(pid.executor, pid.settings),
        is_compiled=isinstance(scenario.plant, LinearPlant),
    )
    _raise_if_unstable(late_instability, response)
    return response


def _simulate_engine(engine: Engine, scenario: Scenario, inputs: InputFunction | None) -> Response:
    if len(engine.outputs) > 1 or engine.system.outputs[0].categories:
        raise InputError(f"the control must be one number, got {format_list(engine.outputs)}")
    if inputs is None and len(engine.inputs) != 1:
        raise InputError(
            f"the rule-base has the inputs {format_list(engine.inputs)}: give inputs=, a function "
            "of (t, x, reference, measurement) that returns them, or make it a FuzzyPID"
        )

    response, cause = _run_engine(engine, scenario, inputs)
    _validate_response(scenario, response, cause)
    # `inputs` may have a state or side effects, so it is called only once for each sample.
    if inputs is None:
        late_instability = find_late_instability(
            scenario,
            response,
            lambda extended: _run_engine(engine, extended, None)[0],
            is_compiled=False,
        )
        _raise_if_unstable(late_instability, response)
    return response


def _run_engine(
    engine: Engine, scenario: Scenario, inputs: InputFunction | None
) -> tuple[Response, FuzzyError | None]:
    """Return the response, and the error that ends it early, if there is one."""
    controller, cause = Controller(engine), None

    def compute_control(time: float, x: FloatArray, reference: float, measurement: float) -> float:
        nonlocal cause
        values: Any = inputs(time, x, reference, measurement) if inputs else reference - measurement
        try:
            return float(controller(*(values if hasattr(values, "__len__") else [values])))
        except FuzzyError as error:
            cause = error
            return math.nan

    response = scenario.create_response(*scenario.run_law(compute_control))
    return response, cause


def _validate_response(scenario: Scenario, response: Response, cause: FuzzyError | None) -> None:
    """Raise `SimulationError` if the response is unstable or incomplete."""
    _raise_if_unstable(find_instability(scenario, response), response)
    if len(response.time) == len(scenario.time):
        return
    problem = "the controller has no result" if cause else "the simulation fails"
    reason = cause or "the plant or the control has no finite value"
    time = float(scenario.time[len(response.time)])
    raise SimulationError(f"{problem} at t = {time:g}: {reason}", time, response) from cause


def _raise_if_unstable(instability: Instability | None, response: Response) -> None:
    if instability:
        time, reason = instability
        raise SimulationError(f"the loop is unstable at t = {time:g}: {reason}", time, response)
