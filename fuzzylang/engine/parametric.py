"""An engine whose parameters are data: another vector needs no validation and no compilation."""

import copy
import functools
from collections.abc import Sequence
from typing import Self

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.compiler.context import ParameterValues
from fuzzylang.engine.executor import ProgramExecutor


class ParametricEngine:
    """Evaluates one system for many parameter vectors; see `ir.get_parameters`. It is immutable.

    `with_parameters` keeps the instructions and fills in their numbers again. An output's tables
    are cached by its shapes, so only those that change are rebuilt. The program has none of the
    optimizations that depend on parameter values, such as rule grids, so `Engine` is faster.

    Rows hold one number for each input: the code of a category, or NaN for a missing value.
    """

    def __init__(self, system: ir.System, *, jit: bool = True) -> None:
        self.system, self._jit = system, jit
        self._compiler = Compiler(system, is_parametric=True)
        self._values = ParameterValues(system, ir.get_parameters(system))
        self._get_registers = functools.cache(self._emit_registers)
        self._executors: dict[tuple[str, int], ProgramExecutor] = {}

    def with_parameters(self, vector: Sequence[float]) -> Self:
        """Return the engine for another parameter vector, which must keep every shape valid."""
        system = ir.replace_parameters(self.system, vector)
        if any(compute(system) != value for compute, value in self._compiler.context.assumptions):
            # For example, two singletons that `cogs` had merged are now apart.
            return type(self)(system, jit=self._jit)
        other = copy.copy(self)
        other.system, other._executors = system, {}
        other._values = ParameterValues(system, [float(value) for value in vector])
        return other

    def evaluate_rows(self, rows: FloatArray) -> FloatArray:
        """Return the outputs as (rows, outputs), with NaN where there is no result."""
        return self._execute_program("outputs", 0, rows)

    def compute_values(self, rows: FloatArray) -> FloatArray:
        """Return (rows, variables): each of `System.variables` as the rules see it."""
        return self._execute_program("values", 0, rows)

    def compute_strengths(
        self, rows: FloatArray, output: int, *, normalized: bool = False
    ) -> FloatArray:
        """Return (rows, rules): the firing strengths of `System.variables[output]`.

        If `normalized`, they are divided by their sum, even where all underflow.
        """
        return self._execute_program("shares" if normalized else "strengths", output, rows)

    def _emit_registers(self, quantity: str, output: int) -> list[int]:
        compiler, system = self._compiler, self._compiler.system
        if quantity in ("outputs", "values"):
            variables = system.outputs if quantity == "outputs" else system.variables
            return [compiler.emit_value(variable) for variable in variables]
        emit = compiler.emit_shares if quantity == "shares" else compiler.emit_strengths
        return emit(system.get_output(output))

    def _execute_program(self, quantity: str, output: int, rows: FloatArray) -> FloatArray:
        return self.get_executor(quantity, output).batch_runner.evaluate_rows(rows)

    def get_executor(self, quantity: str = "outputs", output: int = 0) -> ProgramExecutor:
        """Return the program of the outputs, or of another quantity, with these parameters."""
        if (quantity, output) not in self._executors:
            program = self._compiler.build_program(
                self._get_registers(quantity, output), self._values
            )
            self._executors[quantity, output] = ProgramExecutor(self.system, program, self._jit)
        return self._executors[quantity, output]
