"""A packed program with its two entry points: a table of rows, and a call with scalars."""

import struct
from array import array
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from fuzzylang.engine.numba_backend import bound_kernel, builtin_call
from fuzzylang.engine.numba_backend.compiler import compile_function
from fuzzylang.engine.numba_backend.record_packing import RecordArena
from fuzzylang.engine.numba_backend.record_types import (
    WORD_SIZE,
    allocate_memory,
    free_memory,
    make_record_cast,
    make_register_file,
)
from fuzzylang.engine.program import Program, execute_program, get_status_code

_CPU_CACHE_WORDS = 96_000
# A multiple of the widest vector loop, and not a power of 2, which would cause cache aliasing.
_MAX_BLOCK_ROWS = 112
_NUMBER_TYPES = frozenset({float, int, np.float64})

_cast_to_program = make_record_cast(Program)


def _evaluate_rows(address: int, block_rows: int, rows: Any, out: Any) -> bool:
    program = _cast_to_program(address)
    # Unlike `min`, a conditional expression needs no compilation of its own.
    block_rows = block_rows if block_rows < rows.shape[0] else rows.shape[0]
    memory = allocate_memory(
        WORD_SIZE * (program.register_count * block_rows + program.scratch_size)
    )
    if memory == 0:
        raise MemoryError
    error_count = 0
    for start in range(0, rows.shape[0], block_rows):
        row_count = block_rows if start + block_rows < rows.shape[0] else rows.shape[0] - start
        registers = make_register_file(memory, row_count, program.register_count)
        offset = np.uint64(start)  # unsigned, so that Numba does not test for a negative index
        for column in range(program.input_count):
            for row in range(row_count):
                registers[column][row] = rows[offset + np.uint64(row), column]
        execute_program(program, registers)
        for column in range(len(program.result_registers)):
            for row in range(row_count):
                out[offset + np.uint64(row), column] = registers[program.result_registers[column]][
                    row
                ]
        for register in program.status_registers:
            for row in range(row_count):
                error_count += registers[register][row] > 0.0
    free_memory(memory)
    return error_count > 0


def _evaluate_point(address: int, values: Any) -> int:
    """`values` holds the inputs, and receives the results after them. Return the status code."""
    program = _cast_to_program(address)
    memory = allocate_memory(WORD_SIZE * (program.register_count + program.scratch_size))
    if memory == 0:
        raise MemoryError
    registers = make_register_file(memory, 1, program.register_count)
    for index in range(program.input_count):
        registers[index][0] = values[index]
    execute_program(program, registers)
    for index in range(len(program.result_registers)):
        values[program.input_count + index] = registers[program.result_registers[index]][0]
    status_code = get_status_code(program, registers, 0)
    free_memory(memory)
    return status_code


_EVALUATE_POINT_SIGNATURE = types.int64(types.int64, types.PyArray(types.float64, 1, "C"))
_EVALUATE_ROWS_SIGNATURE = types.boolean(
    types.int64,
    types.int64,
    types.Array(types.float64, 2, "A", readonly=True),
    types.Array(types.float64, 2, "A"),
)


class NativeProgram:
    """A program packed in memory and linked to its compiled kernels."""

    def __init__(self, program: Program) -> None:
        self._program, self._arena = program, RecordArena()
        self._address = self._arena.pack_record(program)
        cached_rows = _CPU_CACHE_WORDS // program.register_count // 16 * 16
        self._block_rows = max(16, min(_MAX_BLOCK_ROWS, cached_rows))
        self._result_padding = (0.0,) * len(program.result_registers)

    def __deepcopy__(self, _: object) -> NativeProgram:
        # It is immutable, and the addresses in a copy would point into the original's arena.
        return self

    @cached_property
    def _evaluate_point(self) -> Callable[[int, array[float]], int]:
        """The compiled function itself, without the dispatcher's type inference."""
        dispatcher = compile_function(_evaluate_point, _EVALUATE_POINT_SIGNATURE, nogil=False)
        return dispatcher.get_overload(_EVALUATE_POINT_SIGNATURE)  # type: ignore[no-any-return]

    @cached_property
    def evaluate_rows(self) -> Callable[[NDArray[np.float64], NDArray[np.float64]], bool]:
        """A function that evaluates one or more rows into `out`, and tells if any has an error."""
        dispatcher = compile_function(_evaluate_rows, _EVALUATE_ROWS_SIGNATURE)
        function = partial(dispatcher, self._address, self._block_rows)
        # The address is valid only while the arena is alive.
        vars(function)["arena"] = self._arena
        return function

    def evaluate_point(self, point: Sequence[float]) -> tuple[list[float], int]:
        """As `interpret_program`. `point` must have a number for each input."""
        assert len(point) == self._program.input_count
        values = array("d", (*point, *self._result_padding))
        status_code = self._evaluate_point(self._address, values)
        return values[len(point) :].tolist(), status_code

    def bind_kernel(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        """As `ProgramExecutor.bind_kernel`."""
        return bound_kernel.bind_kernel(kernel, self._program, self._address, self, *arguments)

    def make_scalar_function(
        self, result_type: type[tuple[float, ...]], fallback: Callable[..., Any]
    ) -> Callable[..., Any]:
        """Return the fastest supported function of the inputs.

        Several outputs form a `result_type`. `fallback` receives every call that does not have a
        positional float or int for each input, and every call that has no result.
        """
        if builtin_call.is_supported():
            return builtin_call.make_builtin(self._arena, self._program, result_type, fallback)
        evaluate_point, address = self._evaluate_point, self._address
        input_count, has_one_output = self._program.input_count, len(self._result_padding) == 1
        template = array("d", (0.0,) * input_count + self._result_padding)
        pack_inputs, new_tuple = struct.Struct(f"{input_count}d").pack_into, tuple.__new__

        def evaluate_call(*arguments: Any, **keywords: Any) -> Any:
            for argument in arguments:
                if type(argument) not in _NUMBER_TYPES:
                    return fallback(*arguments, **keywords)
            if not keywords:
                values = template[:]
                try:
                    pack_inputs(values, 0, *arguments)
                except struct.error, OverflowError:
                    pass
                else:
                    if evaluate_point(address, values) == 0:
                        return (
                            values[-1]
                            if has_one_output
                            else new_tuple(result_type, values[input_count:])
                        )
            return fallback(*arguments, **keywords)

        # The function uses `address`, which is valid only while the arena is alive.
        vars(evaluate_call)["arena"] = self._arena
        return evaluate_call
