"""An engine or a fuzzy PID as a block of python-control."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import control

from fuzzylang.control.kernels import PIDState
from fuzzylang.control.pid import FuzzyPID
from fuzzylang.diagnostics import FuzzyError, InputError, MissingExtra, format_list
from fuzzylang.engine import Engine, EngineLike, to_engine
from fuzzylang.engine.evaluator import Evaluator
from fuzzylang.engine.row_errors import make_point_error


class _Block(NamedTuple):
    name: str | None
    inputs: Sequence[str]
    outputs: Sequence[str]
    states: Sequence[str]
    advance: Callable[[list[float], list[float]], tuple[Any, Any]]
    """Returns the next state and the outputs, given the state and the inputs."""


def io_system(
    engine: EngineLike | FuzzyPID,
    *,
    name: str | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    dt: float | bool | None = None,
) -> Any:
    """Wrap a rule-base or a fuzzy PID as a python-control system.

    Parameters
    ----------
    engine
        An engine, a rule-base, or the path of a rule file. A `FuzzyPID` becomes a discrete system
        with the inputs `reference` and `measurement`, and the output `control`.
    name
        The name of the system; by default, that of the rule-base.
    inputs, outputs
        The names of the signals; by default, those of the variables. A signal carries a category
        or a class as its code.
    dt
        The sample time. With None, the system fits both continuous and sampled loops.
        An output with `hold = true` needs one, and is then a state.

    Returns
    -------
    control.NonlinearIOSystem

    Raises
    ------
    InputError
        If an output has `hold = true` and there is no `dt`, or a name is invalid.
    MissingExtra
        If python-control is not installed.
    """
    try:
        create_system = control.nlsys
    except ImportError:
        raise MissingExtra.for_library("control", "control") from None
    if isinstance(engine, FuzzyPID):
        if dt not in (None, True, engine.settings.dt):
            raise InputError(f"dt must be the controller's, {engine.settings.dt:g}, got {dt!r}")
        block, dt = _create_pid_block(engine), engine.settings.dt
    else:
        block = _create_engine_block(to_engine(engine), is_discrete=bool(dt))

    def run_block(t: float, x: Any, u: Any) -> tuple[Any, Any]:
        try:
            return block.advance(np.ravel(x).tolist(), np.ravel(u).tolist())
        except FuzzyError as error:
            error.add_note(
                f"At time {t}. python-control starts each pass through a loop with its signals "
                "at 0, so the rule-base needs a result there too."
            )
            raise

    signals = {
        "inputs": _validate_signal_names(inputs, block.inputs),
        "outputs": _validate_signal_names(outputs, block.outputs),
        "states": list(block.states) or None,
    }
    try:
        return create_system(
            (lambda t, x, u, params: np.array(run_block(t, x, u)[0])) if block.states else None,
            lambda t, x, u, params: run_block(t, x, u)[1],
            name=name or block.name,
            dt=dt,
            **signals,
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"python-control refuses the block: {error}") from None


def _create_pid_block(pid: FuzzyPID) -> _Block:
    controller = FuzzyPID(pid)

    def advance_pid(state: list[float], signals: list[float]) -> tuple[Any, Any]:
        controller.state = PIDState(*state)
        output = controller.step(*signals)
        return controller.state, output

    signals = ("reference", "measurement"), ("control",)
    return _Block(pid.rulebase.name, *signals, PIDState._fields, advance_pid)


def _create_engine_block(engine: Engine, is_discrete: bool) -> _Block:
    system, signals = engine.system, (engine.inputs, engine.outputs)
    held = [output for output in system.outputs if output.hold]
    names = [output.name for output in held]
    if not held:
        return _Block(system.name, *signals, (), lambda _, u: ((), engine.evaluate_codes(*u)))
    if not is_discrete:
        raise InputError(
            f"{format_list(names)} has hold = true, but a continuous solver does not take its "
            "steps in order. Give dt for a discrete block, or give the output a default instead."
        )
    executor = Evaluator(engine.rulebase, engine.jit, names).executor
    defaults = np.array([output.default for output in held], dtype=float)
    positions = [system.outputs.index(output) for output in held]

    def advance_engine(state: list[float], signals: list[float]) -> tuple[Any, Any]:
        values, has_values = np.reshape(state, (2, -1))
        point = engine.validate_inputs(*signals) + np.where(has_values, values, defaults).tolist()
        results, status_code = executor.evaluate_point(point)
        if status_code:
            raise make_point_error(system, point, status_code)
        values = np.take(results, positions)
        return np.r_[np.nan_to_num(values), ~np.isnan(values)], results

    states = [f"{prefix}_{name}" for prefix in ("held", "has") for name in names]
    return _Block(system.name, *signals, states, advance_engine)


def _validate_signal_names(signals: Sequence[str] | None, variables: Sequence[str]) -> list[str]:
    if signals is None:
        return list(variables)
    names = list(signals) if np.iterable(signals) and not isinstance(signals, str) else [signals]
    are_strings = all(isinstance(name, str) for name in names)
    # python-control merges signals that have the same name.
    if not (are_strings and len(variables) == len(names) == len(set(names))):
        raise InputError(
            f"name one signal for each of {format_list(variables)}, all different, not {signals!r}"
        )
    return names
