"""The program that a rule-base compiles to, and the loop that executes it.

A program is a list of instructions over registers. A register is a column of numbers, one for each
row of a block. An instruction applies one kernel to a table of records, which name registers and
hold constants. Kernels use a small subset of Python, so that one source is interpreted, compiled by
Numba, and translated to C:

- records have fields of type int, float, bool, record, Sequence or Callable;
- a NamedTuple is a value that a kernel makes and passes on;
- a function that returns a kernel binds other functions into it, and nothing else;
- `//` and `%` take no negative number;
- a constant that depends on the precision is a `scalar_math.PrecisionConstant`;
- nothing raises, recurses or allocates.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import NAN

ScratchBuffer = list[float]
"""Temporary memory that a kernel may use while it evaluates one row."""


class RegisterFile(list[list[float]]):
    """The registers of one block of rows: `registers[register][row]`."""

    row_count: int
    scratch: ScratchBuffer


Kernel = Callable[[Any, RegisterFile], None]
ALWAYS = -1


@kernel_record
class Instruction:
    kernel_loop: Callable[[Sequence[Any], RegisterFile], None]
    records: Sequence[Any]
    guard: int
    """A register whose first row says whether the block needs this instruction, or ALWAYS."""
    skip_count: int = 1
    """The number of consecutive instructions, from this one on, that have its guard."""


@kernel_record
class Program:
    instructions: Sequence[Instruction]
    input_count: int
    """The first registers hold the inputs."""
    result_registers: Sequence[int]
    status_registers: Sequence[int]
    """Registers that are not 0 where a row has no result. The first has the cause."""
    register_count: int
    scratch_size: int


@functools.cache
def make_kernel_loop(kernel: Kernel) -> Callable[[Sequence[Any], RegisterFile], None]:
    """The kernel, applied to a table of records."""

    def run_kernel(operations: Sequence[Any], registers: RegisterFile) -> None:
        for operation in operations:
            kernel(operation, registers)

    run_kernel.kernel = kernel  # type: ignore[attr-defined]
    return run_kernel


def execute_program(program: Program, registers: RegisterFile) -> None:
    index = 0
    while index < len(program.instructions):
        instruction = program.instructions[index]
        if instruction.guard == ALWAYS or registers[instruction.guard][0] > 0.0:
            instruction.kernel_loop(instruction.records, registers)
            index += 1
        else:
            index += instruction.skip_count


def get_status_code(program: Program, registers: RegisterFile, row: int) -> int:
    """Return 2 * index + value (1 or 2) of the first status register that is not 0; else 0."""
    for index in range(len(program.status_registers)):
        status = registers[program.status_registers[index]][row]
        if status > 0.0:
            return 2 * index + int(status)
    return 0


def create_registers(program: Program, point: Sequence[float] = ()) -> RegisterFile:
    """Return the registers of one row, of which the first hold `point`."""
    registers = RegisterFile([x] for x in (*point, *[NAN] * (program.register_count - len(point))))
    registers.row_count, registers.scratch = 1, [NAN] * program.scratch_size
    return registers


def interpret_program(program: Program, point: Sequence[float]) -> tuple[list[float], int]:
    """Return the results and the status code of one row, without Numba."""
    registers = create_registers(program, point)
    execute_program(program, registers)
    return [registers[register][0] for register in program.result_registers], get_status_code(
        program, registers, 0
    )
