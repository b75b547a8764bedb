"""The FMU of a fuzzy PID. Its outputs are the fields of the controller's state."""

from collections.abc import Mapping

from fuzzylang.control.kernels import PIDState
from fuzzylang.control.pid import FuzzyPID
from fuzzylang.export.fmu.description import Unit, UnitVariable
from fuzzylang.export.interface import Status

_INPUTS = ("reference", "measurement")
_OUTPUTS = ("control", *(name for name in PIDState._fields if name != "control"))
_WARNING = "An input is not finite, or the rules have no result, so the control keeps its value."


def make_pid_unit(pid: FuzzyPID, identifier: str, sources: Mapping[str, str]) -> Unit:
    """Return the unit that calls the step function of `sources`."""
    outputs = list(enumerate(_OUTPUTS, len(_INPUTS)))
    body = [
        f"{identifier}_state state;",
        "fuzzylang_status status;",
        *(f"state.{name} = isnan(previous[{i}]) ? 0 : previous[{i}];" for i, name in outputs),
        f"status = {identifier}_step(&state, values[0], values[1], &values[2]);",
        *(f"values[{index}] = state.{name};" for index, name in outputs),
        f'return status == {Status.OK.constant} ? NULL : "{_WARNING}";',
    ]
    return Unit(
        identifier=identifier,
        name=pid.rulebase.name or identifier,
        variables=(
            *(UnitVariable(name=name, causality="input", start=0.0) for name in _INPUTS),
            *(UnitVariable(name=n, causality="output", dependencies=(0, 1)) for n in _OUTPUTS),
        ),
        sources=sources,
        body=tuple(body),
        sample_time=pid.settings.dt,
    )
