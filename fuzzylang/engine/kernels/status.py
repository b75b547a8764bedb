"""Kernels that validate values, and turn a defuzzified value into a result and a status."""

from collections.abc import Sequence

from fuzzylang.engine.program import RegisterFile
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import INFINITY, MIN_DIVISOR, NAN, clip

# The values of a status register. 0 means no error.
NO_RULE_FIRED = 1.0
UNDEFINED = 2.0
BAD_INPUT = 3.0


@kernel_record
class ValidRange:
    source: int
    low: float
    high: float


@kernel_record
class RangeCheck:
    out: int
    ranges: Sequence[ValidRange]


def check_ranges(operation: RangeCheck, registers: RegisterFile) -> None:
    """Write 1 where any source is not finite or is outside its range, else 0."""
    for row in range(registers.row_count):
        registers[operation.out][row] = 0.0
    for valid in operation.ranges:
        for row in range(registers.row_count):
            x = registers[valid.source][row]
            is_valid = abs(x) < INFINITY and x >= valid.low and x <= valid.high
            registers[operation.out][row] = registers[operation.out][row] if is_valid else 1.0


@kernel_record
class OutputFinalization:
    out: int
    status: int
    value: int
    total_weight: int
    is_blocked: int
    """1 where something that the output reads has no value."""
    origin: float
    unit: float
    low: float
    high: float
    default: float
    unfired_status: float
    """The status where no rule fires: 0 if the output declares a default."""


def finalize_output(operation: OutputFinalization, registers: RegisterFile) -> None:
    """Write origin + unit * value, clipped to [low, high]; or the default where no rule fires.

    A blocked row is NaN with status 0, since the stage that blocks it has the error.
    """
    for row in range(registers.row_count):
        value = operation.origin + operation.unit * registers[operation.value][row]
        has_fired = registers[operation.total_weight][row] > MIN_DIVISOR
        is_finite = abs(value) < INFINITY
        clipped = clip(value, operation.low, operation.high) if is_finite else NAN
        result = clipped if has_fired else operation.default
        status = (0.0 if is_finite else UNDEFINED) if has_fired else operation.unfired_status
        is_blocked = registers[operation.is_blocked][row] > 0.0
        registers[operation.out][row] = NAN if is_blocked else result
        registers[operation.status][row] = 0.0 if is_blocked else status


@kernel_record
class OutputHold:
    out: int
    status: int
    current: int
    current_status: int
    previous: int
    """NaN if there is no previous result yet."""
    unfired_status: float


def hold_previous_output(operation: OutputHold, registers: RegisterFile) -> None:
    """Write the previous result where no rule fires, else the current one."""
    for row in range(registers.row_count):
        previous = registers[operation.previous][row]
        status = registers[operation.current_status][row]
        is_held = status == NO_RULE_FIRED
        held_status = operation.unfired_status if previous != previous else 0.0
        registers[operation.out][row] = previous if is_held else registers[operation.current][row]
        registers[operation.status][row] = held_status if is_held else status


def select_first_error(first: float, second: float) -> float:
    """Return the first status that is not 0."""
    return first if first > 0.0 else second
