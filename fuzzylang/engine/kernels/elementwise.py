"""Kernels that treat every row alike, and so vectorise: terms, norms and sums."""

import functools
from collections.abc import Callable, Sequence

from fuzzylang.engine.program import Kernel, RegisterFile
from fuzzylang.geometry.shape_functions import ShapeFunction
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import EPSILON


@kernel_record
class MembershipOperation:
    out: int
    x: int
    parameters: Sequence[float]


@functools.cache
def make_membership_kernel(shape: ShapeFunction) -> Kernel:
    def compute_memberships(operation: MembershipOperation, registers: RegisterFile) -> None:
        for row in range(registers.row_count):
            registers[operation.out][row] = shape(registers[operation.x][row], operation.parameters)

    return compute_memberships


def get_degree_limit(x: float, intervals: Sequence[float]) -> float:
    """Return the largest degree of x: below 1 in the open intervals (start, stop, start, ...)."""
    for index in range(0, len(intervals), 2):
        if x > intervals[index] and x < intervals[index + 1]:
            return 1.0 - EPSILON
    return 1.0


@kernel_record
class ConstantOperation:
    out: int
    value: float


def fill_constant(operation: ConstantOperation, registers: RegisterFile) -> None:
    for row in range(registers.row_count):
        registers[operation.out][row] = operation.value


@kernel_record
class UnaryOperation:
    out: int
    a: int


@functools.cache
def make_unary_kernel(function: Callable[[float], float]) -> Kernel:
    def apply_unary(operation: UnaryOperation, registers: RegisterFile) -> None:
        for row in range(registers.row_count):
            registers[operation.out][row] = function(registers[operation.a][row])

    return apply_unary


@kernel_record
class BinaryOperation:
    out: int
    a: int
    b: int


@functools.cache
def make_binary_kernel(function: Callable[[float, float], float]) -> Kernel:
    def apply_binary(operation: BinaryOperation, registers: RegisterFile) -> None:
        for row in range(registers.row_count):
            registers[operation.out][row] = function(
                registers[operation.a][row], registers[operation.b][row]
            )

    return apply_binary


@kernel_record
class ScalarOperation:
    out: int
    a: int
    amount: float


@functools.cache
def make_scalar_kernel(function: Callable[[float, float], float]) -> Kernel:
    def apply_with_scalar(operation: ScalarOperation, registers: RegisterFile) -> None:
        for row in range(registers.row_count):
            registers[operation.out][row] = function(registers[operation.a][row], operation.amount)

    return apply_with_scalar


@kernel_record
class ReduceOperation:
    out: int
    registers: Sequence[int]


@functools.cache
def make_reduce_kernel(function: Callable[[float, float], float]) -> Kernel:
    def reduce_registers(operation: ReduceOperation, registers: RegisterFile) -> None:
        for row in range(registers.row_count):
            registers[operation.out][row] = function(
                registers[operation.registers[0]][row], registers[operation.registers[1]][row]
            )
        for index in range(2, len(operation.registers)):
            for row in range(registers.row_count):
                registers[operation.out][row] = function(
                    registers[operation.out][row], registers[operation.registers[index]][row]
                )

    return reduce_registers


@kernel_record
class Summand:
    source: int
    factor: float


@kernel_record
class SumOperation:
    out: int
    summands: Sequence[Summand]


def compute_weighted_sum(operation: SumOperation, registers: RegisterFile) -> None:
    """Σ factor · source. Four at a time, since a pass over the total costs more than a product."""
    rest = len(operation.summands) % 4
    for row in range(registers.row_count):
        registers[operation.out][row] = 0.0
    for index in range(rest):
        a = operation.summands[index]
        for row in range(registers.row_count):
            registers[operation.out][row] += a.factor * registers[a.source][row]
    for index in range(rest, len(operation.summands), 4):
        a, b = operation.summands[index], operation.summands[index + 1]
        c, d = operation.summands[index + 2], operation.summands[index + 3]
        for row in range(registers.row_count):
            first = a.factor * registers[a.source][row] + b.factor * registers[b.source][row]
            second = c.factor * registers[c.source][row] + d.factor * registers[d.source][row]
            registers[operation.out][row] += first + second


def weigh_value(strength: float, value: float) -> float:
    """Return a rule that does not fire adds nothing, even where its formula is undefined."""
    return strength * value if strength > 0.0 else 0.0
