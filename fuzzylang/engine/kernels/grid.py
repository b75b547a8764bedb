"""Kernels that visit only the cells of a grid of rules that can fire."""

from collections.abc import Sequence

from fuzzylang.engine.program import RegisterFile
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import select_max
from fuzzylang.shapes import trapezoid


@kernel_record
class WindowSearch:
    out: int
    x: int
    ends: Sequence[float]


def find_window_by_bisection(operation: WindowSearch, registers: RegisterFile) -> None:
    """How many terms end before x, by a bisection that takes the same steps in every row."""
    for row in range(registers.row_count):
        registers[operation.out][row] = 0.0
    size = len(operation.ends) + 1
    while size > 1:
        half = size // 2
        for row in range(registers.row_count):
            cumulative = (
                registers[operation.x][row]
                > operation.ends[int(registers[operation.out][row]) + half - 1]
            )
            registers[operation.out][row] += float(half * int(cumulative))
        size -= half


def find_window_by_scan(operation: WindowSearch, registers: RegisterFile) -> None:
    """As `locate`, and faster where there are few terms."""
    for row in range(registers.row_count):
        registers[operation.out][row] = 0.0
    for end in operation.ends:
        for row in range(registers.row_count):
            registers[operation.out][row] += 1.0 if registers[operation.x][row] > end else 0.0


@kernel_record
class Trapezoid:
    a: float
    b: float
    c: float
    d: float


@kernel_record
class WindowMembership:
    out: int
    x: int
    first: int
    offset: int
    terms: Sequence[Trapezoid]


def compute_window_membership(operation: WindowMembership, registers: RegisterFile) -> None:
    """The membership of the term that is `offset` after the first that can hold x."""
    for row in range(registers.row_count):
        term = operation.terms[int(registers[operation.first][row]) + operation.offset]
        registers[operation.out][row] = trapezoid(
            registers[operation.x][row], term.a, term.b, term.c, term.d
        )


@kernel_record
class TableLookup:
    out: int
    cell: int
    offset: int
    table: Sequence[float]


def look_up_cell(operation: TableLookup, registers: RegisterFile) -> None:
    for row in range(registers.row_count):
        registers[operation.out][row] = operation.table[
            int(registers[operation.cell][row]) + operation.offset
        ]


@kernel_record
class CellCorner:
    strength: int
    offset: int


@kernel_record
class ScatterOperation:
    out: int
    """The first of `sets` registers."""
    sets: int
    cell: int
    corners: Sequence[CellCorner]
    table: Sequence[int]


def scatter_max_strengths(operation: ScatterOperation, registers: RegisterFile) -> None:
    """For each output set, the greatest strength among the cells that conclude it."""
    for index in range(operation.sets):
        for row in range(registers.row_count):
            registers[operation.out + index][row] = 0.0
    for corner in operation.corners:
        for row in range(registers.row_count):
            out = (
                operation.out + operation.table[int(registers[operation.cell][row]) + corner.offset]
            )
            registers[out][row] = select_max(registers[out][row], registers[corner.strength][row])
