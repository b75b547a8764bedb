"""The C of a fuzzy PID, which follows that of its rule-base in the same two files."""

from collections.abc import Iterator

from fuzzylang.control.kernels import PIDSettings, PIDState
from fuzzylang.export.c_syntax import format_comment, format_float, indent_lines, join_sections
from fuzzylang.export.interface import Interface, Status
from fuzzylang.export.pid.equations import Notation, translate_equations

_STATE_COMMENT = "The state of one control loop. All zeros, as in `= {0}`, is a loop at rest."
_STEP_COMMENT = """\
Advances the fuzzy PID by one sample, and sets *control. Call it every {dt:g} units of time.

Unless the status is FUZZYLANG_OK, the state does not change, and *control is its last value."""


class PIDCode:
    """Create it before the rule-base's code, so that its names are reserved."""

    def __init__(self, interface: Interface, settings: PIDSettings) -> None:
        self._interface, self._settings = interface, settings
        self._state_type, step = (
            interface.names.allocate_name(f"{interface.name}_{word}") for word in ("state", "step")
        )
        real = interface.real
        self._signature = (
            f"fuzzylang_status {step}({self._state_type} *state, {real} reference, "
            f"{real} measurement, {real} *control)"
        )

    def format_header(self) -> str:
        """Return the text that follows the rule-base's header."""
        guard = f"FUZZYLANG_{self._interface.name}_PID_H"
        fields = [f"{self._interface.real} {', '.join(PIDState._fields)};"]
        struct = ["typedef struct {", *indent_lines(fields), f"}} {self._state_type};"]
        return "\n" + join_sections(
            [f"#ifndef {guard}", f"#define {guard}"],
            ["#ifdef __cplusplus", 'extern "C" {', "#endif"],
            [*format_comment(_STATE_COMMENT), *struct],
            [*format_comment(_STEP_COMMENT.format(dt=self._settings.dt)), f"{self._signature};"],
            ["#ifdef __cplusplus", "}", "#endif"],
            ["#endif"],
        )

    def format_definition(self) -> list[str]:
        """Return the lines of the step function."""
        return [self._signature, "{", *indent_lines(self._format_body()), "}"]

    def _format_body(self) -> Iterator[str]:
        interface, suffix = self._interface, "f" * self._interface.is_float32
        functions = {
            "select_min": f"fmin{suffix}({{}}, {{}})",
            "select_max": f"fmax{suffix}({{}}, {{}})",
            "clip": f"fmin{suffix}(fmax{suffix}({{}}, {{}}), {{}})",
        }
        before, (*inputs, previous), after = translate_equations(
            Notation("next_{}", "{}", "state->{}", functions)
        )
        for name, value in self._settings._asdict().items():
            yield f"const real {name} = {format_float(value, interface.is_float32)};"
        yield from ["", "*control = state->control;", "real next_error = reference - measurement;"]
        yield from (f"real next_{name} = {expression};" for name, expression in before)
        yield f"if (!isfinite(next_rate)) return {Status.BAD_INPUT.constant};"
        # Even in float code, a variable whose range is far from 0 is a double.
        arguments = (
            text if port.c_type == interface.real else f"({port.c_type})({text})"
            for port, text in zip(interface.ports, (*inputs, previous), strict=True)
        )
        *inputs, previous = arguments
        yield f"{interface.outputs[0].c_type} result = {previous};"
        yield f"fuzzylang_status status = {interface.function}({', '.join(inputs)}, &result);"
        yield f"if (status != {Status.OK.constant}) return status;"
        yield "real next_value = (real)result;"
        yield from (f"real next_{name} = {expression};" for name, expression in after)
        yield f"if (!isfinite(next_value + next_control)) return {Status.UNDEFINED.constant};"
        yield ""
        yield from (f"state->{name} = next_{name};" for name in PIDState._fields)
        yield from ["*control = next_control;", f"return {Status.OK.constant};"]
