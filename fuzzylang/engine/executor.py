"""A program that is ready to run on points and arrays."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

from fuzzylang import ir
from fuzzylang.engine.program import Program, create_registers, interpret_program
lazy from fuzzylang.engine.batch import BatchRunner, interpret_rows
lazy from fuzzylang.engine.numba_backend import NativeProgram


class ProgramExecutor:
    """Runs a program as machine code if `jit`, else as Python, where a point needs no NumPy."""

    def __init__(self, system: ir.System, program: Program, jit: bool) -> None:
        self.system, self.program = system, program
        is_compiled = jit and os.environ.get("NUMBA_DISABLE_JIT", "0") == "0"
        self.native = NativeProgram(program) if is_compiled else None

    @functools.cached_property
    def batch_runner(self) -> BatchRunner:
        """The runner for arrays."""
        evaluate_rows = (
            self.native.evaluate_rows
            if self.native
            else functools.partial(interpret_rows, self.program)
        )
        names = [variable.name for variable in self.system.inputs]
        names += ["the previous result"] * (self.program.input_count - len(names))
        return BatchRunner(evaluate_rows, names, len(self.program.result_registers))

    def evaluate_point(self, point: Sequence[float]) -> tuple[list[float], int]:
        """Return the results of one row, and its `program.get_status_code`."""
        if self.native:
            return self.native.evaluate_point(point)
        return interpret_program(self.program, point)

    def bind_kernel(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        """Return `kernel(program, registers, *arguments, ...)` with registers for one row.

        Its further parameters are numbers, `array[float]`, or contiguous 2-D `FloatArray`. The
        result owns its registers, so it is not thread-safe.
        """
        if self.native:
            return self.native.bind_kernel(kernel, *arguments)
        return functools.partial(kernel, self.program, create_registers(self.program), *arguments)
