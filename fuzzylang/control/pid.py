"""The fuzzy PID controller."""

import math
import os
from array import array
from collections.abc import Callable
from typing import Any, NoReturn, Self

from fuzzylang import files, formats, ir, language
from fuzzylang.control.kernels import STATE_OFFSET, PIDSettings, PIDState, step_pid
from fuzzylang.control.linear_pid import format_linear_pid
from fuzzylang.control.settings import parse_limits, read_settings, rewrite_source, write_settings
from fuzzylang.control.validation import validate_number
from fuzzylang.diagnostics import FuzzyError, InputError, UndefinedResult, format_list
from fuzzylang.engine.evaluator import Evaluator
from fuzzylang.engine.executor import ProgramExecutor
from fuzzylang.engine.program import create_registers, get_status_code
from fuzzylang.engine.row_errors import make_point_error
from fuzzylang.formats import RuleBaseLike
from fuzzylang.model import RuleBase
from fuzzylang.model.pid_constants import find_settings


class FuzzyPID:
    """A discrete-time controller around a rule-base with two inputs and one output.

    With `error = reference - measurement`, and `rate` as its filtered derivative:

        value   = rulebase(error_gain * error, rate_gain * rate)
        control = output_gain * value + ∫(integral_gain * value + error_integral_gain * error) dt

    A setting that is not given comes from the rule-base's constant of that name, such as
    `const error-gain = 2`. A controller has a state, so it serves one loop and one thread.

    Parameters
    ----------
    rulebase
        A rule-base, an engine, a controller, or the path of a rule file.
    dt
        The sample time.
    error_gain, rate_gain, output_gain
        The scaling of the rule-base's inputs and of its output. The default is 1.
    integral_gain, error_integral_gain
        The gains of the integrals of the rule-base's output and of the error. The default is 0.
    filter_time
        The time constant of the derivative's first-order filter. The default is `dt`.
    limits
        The least and the greatest control, of which either may be None. The integral stops where
        the control reaches one. The constants are `min-control` and `max-control`.

    Raises
    ------
    InputError
        If a setting is invalid, there is no `dt`, or the rule-base has other variables.
    RuleBaseError
        If the file cannot be loaded.
    """

    __slots__ = ("_executor", "_memory", "_rulebase", "_source", "_step")

    _source: bytes | None
    """The content of the `.fz` file that the controller comes from."""

    def __init__(
        self,
        rulebase: RuleBaseLike | FuzzyPID,
        *,
        dt: float | None = None,
        error_gain: float | None = None,
        rate_gain: float | None = None,
        output_gain: float | None = None,
        integral_gain: float | None = None,
        error_integral_gain: float | None = None,
        filter_time: float | None = None,
        limits: tuple[float | None, float | None] | None = None,
    ) -> None:
        source = rulebase._source if isinstance(rulebase, FuzzyPID) else None
        if isinstance(rulebase, str | os.PathLike) and str(rulebase).lower().endswith(".fz"):
            source = files.read_bytes(rulebase)
        given = dt, error_gain, rate_gain, output_gain, integral_gain, error_integral_gain
        pairs = zip(PIDSettings._fields, (*given, filter_time), strict=False)
        values = {name: value for name, value in pairs if value is not None} | parse_limits(limits)
        rules = formats.to_rulebase(rulebase)
        _validate_variables(ir.resolve_rulebase(rules))
        self.__setstate__((write_settings(rules, values), source, PIDState()))

    def __getstate__(self) -> tuple[RuleBase, bytes | None, PIDState]:
        return self.rulebase, self._source, self.state

    def __setstate__(self, fields: tuple[RuleBase, bytes | None, PIDState]) -> None:
        rulebase, self._source, state = fields
        settings = read_settings(rulebase)
        if "error_gain" not in find_settings(rulebase.constants):
            # A file with `dt` and no gain would not be recognized as a controller.
            rulebase = write_settings(rulebase, {"error_gain": settings.error_gain})
        self._rulebase = rulebase
        self._memory = array("d", (*settings, *state))
        self._executor: ProgramExecutor | None = None
        self._step: Callable[[float, float], float] = self._compile_and_step

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={x:g}" for name, x in self.settings._asdict().items())
        return f"<FuzzyPID of {len(self.rulebase.rules)} rules: {settings}>"

    @classmethod
    def from_pid(
        cls,
        kp: float,
        ki: float = 0.0,
        kd: float = 0.0,
        *,
        dt: float,
        max_error: float,
        limits: tuple[float | None, float | None] | None = None,
        filter_time: float | None = None,
    ) -> Self:
        """Build 25 rules and the gains that equal a linear PID, as a start for `tune_pid`.

        Parameters
        ----------
        kp, ki, kd
            The gains of `kp + ki/s + kd*s/(filter_time*s + 1)`.
        dt, limits
            As for the class.
        max_error
            The two controllers are equal while the magnitude of the error is at most this.
        filter_time
            The default is a tenth of `kd/kp`, and at least `dt`.

        Returns
        -------
        FuzzyPID

        Raises
        ------
        InputError
            If an argument is invalid, or `kp` is 0 and `kd` is not.
        """
        text = format_linear_pid(kp, ki, kd, dt, max_error, limits, filter_time)
        controller = cls(language.loads(text))
        controller._source = text.encode()
        return controller

    @property
    def rulebase(self) -> RuleBase:
        """The rule-base, with the settings as constants."""
        return self._rulebase

    @property
    def settings(self) -> PIDSettings:
        """The settings, as a named tuple. The limits are `min_control` and `max_control`."""
        return PIDSettings(*self._memory[:STATE_OFFSET])

    @property
    def state(self) -> PIDState:
        """The last `error`, `rate`, `value`, `integral` and `control`. It may be assigned."""
        return PIDState(*self._memory[STATE_OFFSET:])

    @state.setter
    def state(self, state: PIDState) -> None:
        values = map(validate_number, PIDState._fields, state, strict=True)
        self._memory[STATE_OFFSET:] = array("d", values)

    @property
    def executor(self) -> ProgramExecutor:
        """The program of the rule-base, which is compiled on first use."""
        if self._executor is None:
            held = [y.name for y in ir.resolve_rulebase(self.rulebase).outputs if y.hold]
            self._executor = Evaluator(self.rulebase, True, held).executor
        return self._executor

    def step(self, reference: float, measurement: float) -> float:
        """Advance by one sample.

        Parameters
        ----------
        reference
            The set point.
        measurement
            The output of the plant.

        Returns
        -------
        float
            The control.

        Raises
        ------
        FuzzyError
            If an argument is not finite, or the rule-base has no result. The state does not change.
        """
        try:
            control = self._step(reference, measurement)
        except TypeError, ValueError, OverflowError:
            self._raise_step_error(reference, measurement)
        if control != control:
            self._raise_step_error(reference, measurement)
        return control

    def reset(self) -> None:
        """Set the state to 0, as in a loop at rest."""
        self.state = PIDState()

    def with_rulebase(self, rulebase: RuleBase) -> Self:
        """Return the controller of another rule-base, which keeps this one's comments if it can.

        Parameters
        ----------
        rulebase
            A rule-base with its settings as constants.

        Returns
        -------
        FuzzyPID
            At rest.
        """
        controller = type(self)(rulebase)
        controller._source = self._source
        return controller

    def save(self, path: files.StrPath) -> None:
        """Write the rule-base and the settings to one file, which `FuzzyPID(path)` loads.

        Parameters
        ----------
        path
            A `.fz` or `.json` file. A controller that comes from a `.fz` file keeps its comments
            and layout, if only numbers have changed.

        Raises
        ------
        FuzzyError
            If `path` has another suffix, or cannot be written.
        """
        match files.to_path(path).suffix.lower():
            case ".fz":
                files.write_bytes(path, self.to_bytes())
            case ".json":
                formats.save(self.rulebase, path)
            case _:
                raise InputError(f"{path} cannot hold the settings: end the name in .fz or .json")

    def to_bytes(self) -> bytes:
        """Format the controller as `save` does.

        Returns
        -------
        bytes
            The content of a `.fz` file.
        """
        if self._source:
            try:
                return files.edit_text(
                    self._source, "<controller>", lambda text: rewrite_source(text, self.rulebase)
                )
            except FuzzyError:
                pass  # More than numbers have changed.
        return language.dumps(self.rulebase).encode()

    def _compile_and_step(self, reference: float, measurement: float) -> float:
        self._step = self.executor.bind_kernel(step_pid, self._memory)
        return float(self._step(reference, measurement))

    def _raise_step_error(self, reference: Any, measurement: Any) -> NoReturn:
        """Repeat the step in Python, where the registers show the cause of its failure."""
        reference = validate_number("reference", reference)
        measurement = validate_number("measurement", measurement)
        program = self.executor.program
        registers = create_registers(program)
        step_pid(program, registers, self._memory[:], reference, measurement)
        point = [registers[index][0] for index in range(program.input_count)]
        status_code = get_status_code(program, registers, 0)
        if status_code and math.isfinite(sum(point)):
            raise make_point_error(self.executor.system, point, status_code) from None
        raise UndefinedResult(
            f"the control is not finite at reference = {reference:g}, measurement = {measurement:g}"
        ) from None


def _validate_variables(system: ir.System) -> None:
    variables = (*system.inputs, *system.outputs)
    if (len(system.inputs), len(system.outputs)) != (2, 1) or any(v.categories for v in variables):
        inputs, outputs = (
            format_list(v.name for v in side) for side in (system.inputs, system.outputs)
        )
        raise InputError(
            "a fuzzy PID needs two numeric inputs, the error and then its rate, and one numeric "
            f"output; got {inputs} -> {outputs}"
        )
