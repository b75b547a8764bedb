"""Online adaptation of the conclusions of a rule-base, one sample at a time."""

import functools
import math
import struct
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fuzzylang.data.arrays import FloatArray, fill_masked, to_real_array
from fuzzylang.data.libraries import is_quantity
from fuzzylang.data.scalars import convert_scalar, read_record
from fuzzylang.diagnostics import InputError, NoRuleFired, format_list, format_suggestion
from fuzzylang.engine import Engine
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.engine import pack_outputs
from fuzzylang.formats import RuleBaseLike
from fuzzylang.learning.adaptation import kernels
from fuzzylang.learning.adaptation.kernels import INITIAL_OUTPUT, THETA, TOTAL_STRENGTH, ZETA
from fuzzylang.learning.adaptation.regressors import create_linear_approximator, emit_regressors
from fuzzylang.learning.adaptation.settings import (
    create_law_state,
    validate_bounds,
    validate_settings,
)
from fuzzylang.model import RuleBase
lazy from fuzzylang.engine.numba_backend import NativeProgram, compile_function

METHODS = {"rls": kernels.step_least_squares, "gradient": kernels.step_gradient}
MAX_LEAST_SQUARES_PARAMETERS = 2000
"""For one output. Time and memory grow with the square of the count."""

_SEQUENCE_TYPES = (tuple, list)
_NUMBER_TYPES = frozenset({float, int, np.float64})
"""Any other type may have a unit or be a category, so it needs the engine's conversion."""
_DRY_RUN_ARGUMENTS = np.array([np.inf]), np.zeros((2, 0, 0))
"""With an infinite dead zone, a kernel only reports whether it accepts a sample."""


class _FastMathFlags(set[str]):
    """Numba's `fastmath` flags, in the hashable form that `compile_function` needs."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


@functools.cache
def _compile_kernels(method: str) -> tuple[Any, Any]:
    """Return the compiled step of a law, and the compiled `compute_output`."""
    row, state, matrices = "float64[::1]", "float64[:, ::1]", "float64[:, :, ::1]"
    signature = f"float64({row}, {state}, {row}, {matrices}, float64, boolean)"
    # These flags let sums vectorize, and still propagate NaN.
    flags = _FastMathFlags({"reassoc", "contract"})
    return (
        compile_function(METHODS[method], signature, fastmath=flags),
        compile_function(kernels.compute_output, f"float64({row}, {state})"),
    )


class Adapter:
    """A rule-base whose conclusions θ learn from one sample at a time. Call it like an engine.

    Every output must be linear in its conclusions. Use an adapter on one thread at a time.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    method
        The law of `update`: "rls" for recursive least squares, or "gradient".
    forgetting
        For "rls": the forgetting factor, from 0.5 to 1. By default 0.995.
    covariance
        For "rls": the initial P. By default 100, or 10,000 if `forgetting` is 1.
    gain
        For "gradient": the step size. By default 0.5.
    leakage
        For "gradient": σ of the σ-modification, which pulls θ towards its initial value.
    normalised
        For "gradient": whether the step is divided by |ζ|².
    bounds
        (low, high) for all parameters, or a mapping from items of `names` to such pairs.
    dead_zone
        The largest error that does not change θ.
    pin
        The outputs, terms, rules or parameters that do not change.
    per_rule
        Whether each rule has its own copy of the term that it concludes.

    Attributes
    ----------
    names : tuple of str
        The name of each parameter.
    inputs, outputs : tuple of str
        The names of the variables.

    Raises
    ------
    InputError
        If a setting is invalid, or an output is not linear in its conclusions.
    """

    def __init__(
        self,
        rulebase: RuleBaseLike,
        method: str = "rls",
        *,
        forgetting: float | None = None,
        covariance: float | None = None,
        gain: float | None = None,
        leakage: float = 0.0,
        normalised: bool = True,
        bounds: Any = (-math.inf, math.inf),
        dead_zone: float = 0.0,
        pin: str | Iterable[str] = (),
        per_rule: bool = False,
    ) -> None:
        if method not in METHODS:
            raise InputError(
                f'there is no method "{method}": {format_suggestion(str(method), METHODS)}'
            )
        self.method, self._model = method, create_linear_approximator(rulebase, pin, per_rule)
        self.names = self._model.names
        self.inputs = tuple(variable.name for variable in self._model.rulebase.inputs)
        self.outputs = tuple(variable.name for variable in self._model.rulebase.outputs)
        self._settings = validate_settings(
            method, dead_zone, forgetting, covariance, gain, leakage, normalised
        )
        self._bounds = validate_bounds(self._model, bounds)
        self._compile_program()

    def _compile_program(self) -> None:
        system = self._model.parameter_map.system
        compiler = Compiler(system)
        self._parts = [emit_regressors(compiler, self._model, output) for output in system.outputs]
        max_count = max(len(part.theta_indices) for part in self._parts)
        if self.method == "rls" and max_count > MAX_LEAST_SQUARES_PARAMETERS:
            raise InputError(
                f"{max_count:,} parameters are over the limit of {MAX_LEAST_SQUARES_PARAMETERS:,} "
                'for recursive least squares: use method="gradient"'
            )
        registers = [register for part in self._parts for register in part.registers]
        self._run_program = NativeProgram(compiler.build_program(registers)).evaluate_rows
        self._pack_point = struct.Struct(f"{len(self.inputs)}d").pack_into
        self._point_bytes = bytearray(8 * len(self.inputs))
        # The last element stays 0: it is an output's ζ for the parameters of the others.
        self._registers = np.zeros(len(registers) + 1)
        point, results = np.frombuffer(self._point_bytes)[None], self._registers[None, :-1]
        point.flags.writeable = False
        self._buffers = point, results
        offsets = np.cumsum([0, *(len(part.registers) for part in self._parts[:-1])])
        self._rows = np.split(results[0], offsets[1:])
        indices = np.full((len(self.outputs), len(self.names)), -1)
        for row, part, offset in zip(indices, self._parts, offsets, strict=True):
            row[part.theta_indices] = offset + ZETA + np.arange(len(part.theta_indices))
        self._zeta_indices: NDArray[np.intp] = indices[0] if len(indices) == 1 else indices
        self._update_step, self._compute_output = _compile_kernels(self.method)
        self._correct_step = _compile_kernels("gradient")[0]
        self.reset()

    def reset(self) -> None:
        """Restore the initial θ and covariance."""
        self._laws = [
            (row, *create_law_state(self._model, part, self._bounds, self._settings))
            for row, part in zip(self._rows, self._parts, strict=True)
        ]

    def __getstate__(self) -> tuple[dict[str, Any], list[Any]]:
        names = ["method", "names", "inputs", "outputs", "_model", "_settings", "_bounds"]
        return {name: getattr(self, name) for name in names}, [law[1:] for law in self._laws]

    def __setstate__(self, state: tuple[dict[str, Any], list[Any]]) -> None:
        vars(self).update(state[0])
        self._compile_program()
        for law, arrays in zip(self._laws, state[1], strict=True):
            for array, values in zip(law[1:], arrays, strict=True):
                array[...] = values

    def __repr__(self) -> str:
        return f"<Adapter by {self.method} of {len(self.names)} parameters>"

    @property
    def theta(self) -> FloatArray:
        """A copy of θ, in the order of `names`. An assigned value is clipped to the bounds."""
        theta = np.empty(len(self.names))
        for part, law in zip(self._parts, self._laws, strict=True):
            theta[part.theta_indices] = law[1][THETA]
        return theta

    @theta.setter
    def theta(self, values: Any) -> None:
        theta = fill_masked(to_real_array(values, "theta"))
        if theta.shape != (len(self.names),) or not np.isfinite(theta).all():
            raise InputError(
                f"theta must be {len(self.names)} finite numbers, one for each of `names`"
            )
        theta = theta.clip(*self._bounds)
        for part, law in zip(self._parts, self._laws, strict=True):
            law[1][THETA] = theta[part.theta_indices]

    @property
    def covariance(self) -> FloatArray:
        """P of recursive least squares: the covariance of θ, divided by the noise variance."""
        if self.method != "rls":
            raise AttributeError('only method="rls" has a covariance')
        matrix = np.zeros((len(self.names),) * 2)
        for part, (*_, matrices) in zip(self._parts, self._laws, strict=True):
            matrix[np.ix_(part.theta_indices, part.theta_indices)] = matrices[0] @ matrices[0].T
        return matrix

    @property
    def rulebase(self) -> RuleBase:
        """The rule-base with the current θ. Its conclusions are numbers and formulas."""
        return self._model.with_theta(self.theta).rulebase

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Evaluate F at one point, with the current θ.

        Parameters
        ----------
        *arguments, **keywords
            One value for each input, by position or by name.

        Returns
        -------
        float or named tuple

        Raises
        ------
        InputError, NoRuleFired, UndefinedResult
            As for an engine.
        """
        point = self._load_point(
            self._engine.validate_inputs(*arguments, **keywords) if keywords else arguments
        )
        values = [self._compute_output(law[0], law[1]) for law in self._laws]
        if not math.isfinite(sum(values)):
            # The engine raises the right error, unless NaN is the declared default.
            self._engine(*self._engine.validate_inputs(*point))
        return pack_outputs(self.outputs, values)

    def zeta(self, x: Any) -> FloatArray:
        """Evaluate the regressor ζ = ∂F/∂θ at one point.

        Parameters
        ----------
        x
            A number, a sequence, or a mapping by name.

        Returns
        -------
        numpy.ndarray
            Of shape (parameters,), or (outputs, parameters). It is 0 for an output that takes its
            default at `x`.

        Raises
        ------
        InputError, NoRuleFired, UndefinedResult
            As for a call.
        """
        point = self._load_point(x)
        for row in self._rows:
            if not row[TOTAL_STRENGTH] > 0.0 or math.isnan(row[INITIAL_OUTPUT]):
                self._engine(*self._engine.validate_inputs(*point))
                row[ZETA:] = 0.0
        return self._registers[self._zeta_indices]

    def update(self, x: Any, target: Any) -> Any:
        """Take one step of `method` towards F(x) = target.

        Parameters
        ----------
        x, target
            Each a number, a sequence, or a mapping by name.

        Returns
        -------
        float or named tuple
            The error before the step, target - F(x).

        Raises
        ------
        InputError, NoRuleFired
            If the sample is not finite, or no rule fires at `x`. Nothing changes.
        """
        return self._apply_step(self._update_step, x, target, True)

    def correct(self, x: Any, error: Any) -> None:
        """Take one gradient step that increases F(x) by `error`, where no target is known.

        Under "rls" it is a normalized gradient step with a gain of 1. Least squares would treat
        F(x) + `error` as a true target, and its gain would decay before the tracking error did.

        Parameters
        ----------
        x, error
            Each a number, a sequence, or a mapping by name.

        Raises
        ------
        InputError, NoRuleFired
            As for `update`.
        """
        self._apply_step(self._correct_step, x, error, False)

    def _apply_step(self, step: Any, x: Any, signal: Any, is_target: bool) -> Any:
        point = self._load_point(x)
        if isinstance(signal, (float, int)) and len(self._laws) == 1:
            error = step(*self._laws[0], float(signal), is_target)
            return error if error == error else self._raise_sample_error(point, [signal])
        signals = self._read_signals(signal, is_target)
        # No output may learn from a sample that another rejects.
        for (row, state, *_), value in zip(self._laws, signals, strict=True):
            if math.isnan(step(row, state, *_DRY_RUN_ARGUMENTS, value, is_target)):
                self._raise_sample_error(point, signals)
        pairs = zip(self._laws, signals, strict=True)
        return pack_outputs(self.outputs, [step(*law, value, is_target) for law, value in pairs])

    def _load_point(self, x: Any) -> Any:
        """Run the engine's program at x, and return x as a sequence of numbers."""
        point = x.tolist() if type(x) is np.ndarray else x
        if type(point) not in _SEQUENCE_TYPES:
            point = (point,)
        try:
            for value in point:
                if type(value) not in _NUMBER_TYPES:
                    raise TypeError
            self._pack_point(self._point_bytes, 0, *point)
        except struct.error, TypeError, OverflowError:
            if hasattr(x, "keys") and all(isinstance(name, str) for name in x.keys()):  # noqa: SIM118
                point = self._engine.validate_inputs(**x)
            else:
                point = self._engine.validate_inputs(*_to_sequence(x))
            self._pack_point(self._point_bytes, 0, *point)
        self._run_program(*self._buffers)
        return point

    def _read_signals(self, signal: Any, is_target: bool) -> list[float]:
        """Return a target or an error for each output, in the output's unit."""
        specs = self._engine.output_specs
        is_record = hasattr(signal, "keys")
        items = dict(signal.items() if is_record else enumerate(_to_sequence(signal)))
        if not is_record and len(items) != len(specs):
            raise InputError(f"give one target or error for each of {format_list(self.outputs)}")

        def convert_items(items: dict[Any, Any]) -> list[float]:
            if is_record:
                return read_record(items, specs)
            return [convert_scalar(v, "", s) for v, s in zip(items.values(), specs, strict=True)]

        values = convert_items(items)
        if is_target or not (is_record or any(map(is_quantity, items.values()))):
            return values
        # An error is a difference, so the offset of a temperature scale does not apply.
        zeros = {k: type(v)(0.0, v.units) if is_quantity(v) else 0.0 for k, v in items.items()}
        return [value - zero for value, zero in zip(values, convert_items(zeros), strict=True)]

    @functools.cached_property
    def _engine(self) -> Engine:
        """An engine for conversions and error messages, which do not depend on θ."""
        return Engine(self._model.rulebase, jit=False)

    def _raise_sample_error(self, point: Any, signals: list[float]) -> NoReturn:
        point = self._engine.validate_inputs(*point)
        self._engine(*point)
        where = ", ".join(f"{name} = {x:.15g}" for name, x in zip(self.inputs, point, strict=True))
        for name, row in zip(self.outputs, self._rows, strict=True):
            if not row[TOTAL_STRENGTH] > 0:
                raise NoRuleFired(f"no rule fires for {name} at {where}, so none can learn from it")
        raise InputError(
            f"cannot learn from {format_list(signals)} at {where}: not finite, or too large"
        )


def _to_sequence(x: Any) -> Any:
    """Return the items of a container, or a scalar as the only item."""
    values = x.magnitude if is_quantity(x) else x
    is_container = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return x if is_container and getattr(values, "ndim", 1) > 0 else [x]
