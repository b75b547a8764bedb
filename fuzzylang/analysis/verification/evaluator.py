"""Evaluation of nodes over boxes, and of the engine at points: compiled, or as plain Python."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzylang.analysis.verification.graph import Node, list_ancestors
from fuzzylang.analysis.verification.interval_kernels import Operation, Tape, run_tape
from fuzzylang.analysis.verification.max_min import enclose_max_min, enclose_max_min_slope
from fuzzylang.engine.program import (
    ALWAYS,
    Instruction,
    Program,
    RegisterFile,
    execute_program,
    make_kernel_loop,
)
from fuzzylang.scalar_math import EPSILON
lazy from fuzzylang.engine.numba_backend import NativeProgram

type FloatArray = NDArray[np.float64]
type BoolArray = NDArray[np.bool_]
type IndexArray = NDArray[np.intp]

# ROUNDING and ACCURACY precede the inputs in memory.
_SETTING_COUNT = 2
# What a centroid costs for each base cell, in units of a simple operation.
_STEPS_PER_CELL = 25


class ProgramRunner:
    """Runs a program that has no status registers."""

    def __init__(self, program: Program, jit: bool) -> None:
        self._program = program
        self._native = NativeProgram(program) if jit else None

    def evaluate_rows(self, rows: FloatArray) -> FloatArray:
        """Return rows by results, given rows by inputs."""
        program = self._program
        out = np.empty((len(rows), len(program.result_registers)))
        if len(rows) and self._native:
            self._native.evaluate_rows(rows, out)
        elif len(rows):
            registers = RegisterFile(rows.T.tolist())
            registers += ([0.0] * len(rows) for _ in range(program.register_count - len(registers)))
            registers.row_count, registers.scratch = len(rows), [math.nan] * program.scratch_size
            execute_program(program, registers)
            out.T[:] = [registers[register] for register in program.result_registers]
        return out


class Evaluator:
    """Encloses `roots`. Its kernels are those of every other graph, so nothing compiles twice."""

    def __init__(self, roots: Sequence[Node], jit: bool) -> None:
        inputs = roots[0].graph.inputs
        nodes = list_ancestors(roots, lambda node: node.index < 0)
        slots = {node: _SETTING_COUNT + 2 * index for index, node in enumerate(inputs)}
        size = input_count = _SETTING_COUNT + 2 * len(inputs)
        for node in sorted(nodes, key=lambda node: node.kernel is not None):
            slots[node], size = size, size + 2 + node.workspace_size
        operations = [
            Operation(
                node.kernel,
                slots[node],
                [slots[operand] for operand in node.operands],
                node.numbers,
                node.function,
                node.curves,
                node.aggregates,
            )
            for node in nodes
            if node.kernel
        ]
        constants = [number for node in nodes if not node.kernel for number in node.numbers]
        results = [slots[root] + side for root in roots for side in (0, 1)]
        tape = Tape(input_count, constants, operations, results)
        instructions = [Instruction(make_kernel_loop(run_tape), [tape], ALWAYS)]
        end = input_count + len(results)
        program = Program(instructions, input_count, list(range(input_count, end)), [], end, size)
        self._runner = ProgramRunner(program, jit)
        self.step_count = 10 + sum(map(_count_steps, nodes))
        """The cost of one box."""

    def enclose_boxes(
        self,
        lows: FloatArray,
        highs: FloatArray,
        *,
        is_real: bool | BoolArray = False,
        accuracy: float | FloatArray = 1e-6,
    ) -> tuple[FloatArray, FloatArray]:
        """Return the low and the high ends, as boxes by roots, given those of boxes by inputs.

        With `is_real`, they also enclose the results of exact arithmetic. `accuracy` is the
        relative error that integration may add.
        """
        rows = np.empty((len(lows), _SETTING_COUNT + 2 * lows.shape[1]))
        rows[:, 0], rows[:, 1] = np.where(is_real, EPSILON, 0.0), accuracy
        rows[:, _SETTING_COUNT::2], rows[:, _SETTING_COUNT + 1 :: 2] = lows, highs
        out = self._runner.evaluate_rows(rows)
        return out[:, ::2], out[:, 1::2]


def _count_steps(node: Node) -> int:
    if node.kernel in (enclose_max_min, enclose_max_min_slope):
        # They skip most of their operands.
        return len(node.operands) // 16
    cell_count = sum(len(aggregate.edges) // 2 for aggregate in node.aggregates)
    return max(len(node.operands) // 2, int(node.kernel is not None)) + _STEPS_PER_CELL * cell_count
