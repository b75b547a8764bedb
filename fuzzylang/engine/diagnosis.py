"""Finding the causes of a chunk's errors. A chunk with no errors never runs this code."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.compiler.context import CompilationContext
from fuzzylang.engine.compiler.inputs import compile_input
from fuzzylang.engine.executor import ProgramExecutor
from fuzzylang.engine.row_errors import RowError, RowStatus


class ErrorDiagnoser:
    """Checks the inputs of every row, and evaluates again only the rows with other errors."""

    def __init__(self, compiler: Compiler, jit: bool) -> None:
        self._system = system = compiler.system
        context = CompilationContext(system)
        checks = [
            context.builder.emit_range_check([compile_input(context, v)]) for v in system.inputs
        ]
        self._input_checks = ProgramExecutor(system, context.builder.build_program(checks, []), jit)
        statuses = [
            compiler.emit_output_status(stage) if isinstance(stage, ir.Output) else own_status
            for stage, own_status in zip(system.stages, compiler.status_registers[1:], strict=True)
        ]
        self._stage_statuses = ProgramExecutor(system, compiler.build_program(statuses), jit)
        self._dependents = {variable.index: {variable.index} for variable in system.variables}
        """For each variable, itself and those that read it, through any stages."""
        for index in reversed(system.stage_order):
            for source in system.get_direct_reads(index):
                self._dependents[source] |= self._dependents[index]

    def find_errors(self, rows: FloatArray, results: FloatArray) -> Iterator[tuple[RowError, Any]]:
        """Yield each error with a mask of its rows. `results` starts with the outputs."""
        system = self._system
        is_explained = np.zeros((len(system.variables), len(rows)), bool)
        inputs = rows[:, : len(system.inputs)]
        is_invalid = self._input_checks.batch_runner.evaluate_chunk(inputs) > 0
        for variable in system.inputs:
            if (mask := is_invalid[variable.index]).any():
                is_missing = mask & np.isnan(rows[:, variable.index])
                yield from self._record_error(
                    RowStatus.MISSING_INPUT, variable, is_missing, is_explained
                )
                yield from self._record_error(
                    RowStatus.BAD_INPUT, variable, mask ^ is_missing, is_explained
                )
        needs_status = np.zeros(len(rows), bool)
        for position, output in enumerate(system.outputs):
            needs_status |= np.isnan(results[:, position]) & ~is_explained[output.index]
        if not len(indices := np.flatnonzero(needs_status)):
            return
        statuses = self._stage_statuses.batch_runner.evaluate_chunk(rows[indices])
        for stage, codes in zip(system.stages, statuses, strict=True):
            for status in RowStatus.NO_RULE_FIRED, RowStatus.UNDEFINED:
                mask = np.zeros(len(rows), bool)
                mask[indices] = codes == status
                mask &= ~is_explained[stage.index]
                yield from self._record_error(status, stage, mask, is_explained)

    def _record_error(
        self, status: RowStatus, variable: ir.Variable, mask: Any, is_explained: Any
    ) -> Iterator[tuple[RowError, Any]]:
        dependents = self._dependents[variable.index]
        outputs = tuple(v.name for v in self._system.outputs if v.index in dependents)
        if outputs and mask.any():
            for index in dependents:
                is_explained[index] |= mask
            yield RowError(status, variable.name, outputs), mask
