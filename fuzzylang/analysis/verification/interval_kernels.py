"""Interval arithmetic, in the kernel subset of `engine/program.py`.

A slot is the index in `memory` of an interval: its low end, followed by its high end. A value that
may be NaN or infinite has an infinite end.

IEEE arithmetic is monotone, so evaluating it at the ends of intervals encloses what the engine
computes in floats. `memory[ROUNDING]` widens each result so that it also encloses the real value.
"""

from collections.abc import Callable, Sequence

from fuzzylang.engine.kernels.karnik_mendel import WEIGHT_STRIDE, solve_weighted_average
from fuzzylang.engine.program import RegisterFile, ScratchBuffer
from fuzzylang.geometry.monotone_segments import Curve, evaluate_curve
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import EPSILON, INFINITY, clip, floor, select_max, select_min

ROUNDING = 0
"""The index in memory of the relative amount by which results are widened."""
ACCURACY = 1
"""The index in memory of the relative error that integration may add to an area."""
TINY = 1e-300
"""An end that is nearer to 0 is moved outward, so that underflow never makes a value 0."""


@kernel_record
class ImpliedSet:
    """A conclusion under its implication."""

    curve: Curve
    curvatures: Sequence[float]
    """A bound on the second derivative in each base cell; negative where the set is 0."""
    implication: Callable[[float, float], float]
    kind: int
    min_center: float
    max_center: float
    """Bounds on the middle of each interval in which the set exceeds some level."""


@kernel_record
class Aggregate:
    """The conclusions of an output, on an axis that is cut into base cells at their knots."""

    sets: Sequence[ImpliedSet]
    """One for each operand."""
    edges: Sequence[float]
    """The start and the stop of each base cell."""
    aggregation: Callable[[float, float], float]
    kind: int
    max_cell_count: int
    is_area: bool
    """Whether the result is the area instead of the centroid."""


@kernel_record
class Operation:
    """One step of an interval computation. Each kernel says which fields it reads."""

    kernel: Callable[[Operation, ScratchBuffer], None]
    out: int
    """The slot of the result. The operation's workspace follows it."""
    operands: Sequence[int]
    numbers: Sequence[float]
    function: Callable[[float, float], float]
    curves: Sequence[Curve]
    aggregates: Sequence[Aggregate]


@kernel_record
class Tape:
    """Operations in evaluation order, on a memory that starts with the inputs and `constants`."""

    input_count: int
    constants: Sequence[float]
    operations: Sequence[Operation]
    results: Sequence[int]


def run_tape(tape: Tape, registers: RegisterFile) -> None:
    """Evaluate `tape` for each row. The results follow the inputs in the registers."""
    memory = registers.scratch
    for index in range(len(tape.constants)):
        memory[tape.input_count + index] = tape.constants[index]
    for row in range(registers.row_count):
        for index in range(tape.input_count):
            memory[index] = registers[index][row]
        for operation in tape.operations:
            operation.kernel(operation, memory)
        for index in range(len(tape.results)):
            registers[tape.input_count + index][row] = memory[tape.results[index]]


def store_interval(memory: ScratchBuffer, slot: int, low: float, high: float) -> None:
    """Store an interval, rounded outward."""
    low -= memory[ROUNDING] * abs(low)
    high += memory[ROUNDING] * abs(high)
    if not abs(low) > TINY:
        low = 0.0 if low >= 0.0 else -TINY if low < 0.0 else -INFINITY
    if not abs(high) > TINY:
        high = 0.0 if high <= 0.0 else TINY if high > 0.0 else INFINITY
    memory[slot], memory[slot + 1] = low, high


def multiply_ends(a: float, b: float) -> float:
    """a·b, where 0·∞ is 0 and underflow keeps the sign."""
    if a == 0.0 or b == 0.0:
        return 0.0
    return a * b if a * b != 0.0 else TINY if (a > 0.0) == (b > 0.0) else -TINY


def multiply_intervals(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """[a, b]·[c, d]"""
    if a >= 0.0 and c >= 0.0:
        return multiply_ends(a, c), multiply_ends(b, d)
    p, q, r, s = multiply_ends(a, c), multiply_ends(a, d), multiply_ends(b, c), multiply_ends(b, d)
    return (
        select_min(select_min(p, q), select_min(r, s)),
        select_max(select_max(p, q), select_max(r, s)),
    )


def enclose_sum(op: Operation, memory: ScratchBuffer) -> None:
    """Σ numbers[i]·operands[i], where each number is 1 or -1."""
    low, high = 0.0, 0.0
    for index in range(len(op.operands)):
        slot = op.operands[index]
        if op.numbers[index] > 0.0:
            low, high = low + memory[slot], high + memory[slot + 1]
        else:
            low, high = low - memory[slot + 1], high - memory[slot]
    store_interval(memory, op.out, low, high)


def enclose_product(op: Operation, memory: ScratchBuffer) -> None:
    """The product of two operands."""
    a, b = op.operands[0], op.operands[1]
    low, high = multiply_intervals(memory[a], memory[a + 1], memory[b], memory[b + 1])
    store_interval(memory, op.out, low, high)


def enclose_reciprocal(op: Operation, memory: ScratchBuffer) -> None:
    """1 / operand in real numbers, which keeps its sign where an end is 0."""
    low, high = memory[op.operands[0]], memory[op.operands[0] + 1]
    is_positive, is_negative = low >= 0.0 and high > 0.0, high <= 0.0 and low < 0.0
    store_interval(
        memory,
        op.out,
        1.0 / high if is_positive or high < 0.0 else -INFINITY,
        1.0 / low if is_negative or low > 0.0 else INFINITY,
    )


def enclose_extremum(op: Operation, memory: ScratchBuffer) -> None:
    """The greatest operand if numbers[0] is 1; the least if it is -1."""
    sign, low, high = op.numbers[0], -INFINITY, -INFINITY
    for slot in op.operands:
        low, high = select_max(low, sign * memory[slot]), select_max(high, sign * memory[slot + 1])
    memory[op.out], memory[op.out + 1] = sign * low, sign * high


def enclose_extremum_slope(op: Operation, memory: ScratchBuffer) -> None:
    """The hull of the slopes of the values that can be the extremum. Operands: value, slope, ..."""
    sign = op.numbers[0]
    worst, best = (0, 1) if sign > 0.0 else (1, 0)
    best_index = 0
    for index in range(2, len(op.operands), 2):
        if (
            sign * memory[op.operands[index] + worst]
            > sign * memory[op.operands[best_index] + worst]
        ):
            best_index = index
    lower_bound = sign * memory[op.operands[best_index] + worst]
    low, high = INFINITY, -INFINITY
    for index in range(0, len(op.operands), 2):
        if index == best_index or sign * memory[op.operands[index] + best] > lower_bound:
            slope = op.operands[index + 1]
            low, high = select_min(low, memory[slope]), select_max(high, memory[slope + 1])
    memory[op.out], memory[op.out + 1] = low, high


def enclose_choice(op: Operation, memory: ScratchBuffer) -> None:
    """For operands a, b, p, q: p if a <= b throughout, q if a >= b throughout, else their hull."""
    a, b, p, q = op.operands[0], op.operands[1], op.operands[2], op.operands[3]
    if memory[a + 1] <= memory[b]:
        q = p
    elif memory[a] >= memory[b + 1]:
        p = q
    memory[op.out] = select_min(memory[p], memory[q])
    memory[op.out + 1] = select_max(memory[p + 1], memory[q + 1])


def enclose_jump(op: Operation, memory: ScratchBuffer) -> None:
    """[0, ∞] if the operand can change within the box, else 0."""
    slot = op.operands[0]
    memory[op.out] = 0.0
    memory[op.out + 1] = INFINITY if memory[slot] < memory[slot + 1] else 0.0


def enclose_failure(op: Operation, memory: ScratchBuffer) -> None:
    """[0, 1] if any operand can be NaN or infinite, else 0."""
    memory[op.out], memory[op.out + 1] = 0.0, 0.0
    for slot in op.operands:
        if not (memory[slot] > -INFINITY and memory[slot + 1] < INFINITY):
            memory[op.out + 1] = 1.0


def enclose_upper_end(op: Operation, memory: ScratchBuffer) -> None:
    """The high end of the operand, as a single number."""
    memory[op.out] = memory[op.out + 1] = memory[op.operands[0] + 1]


def enclose_function(op: Operation, memory: ScratchBuffer) -> None:
    """A function of two operands that is monotone in each, on either side of 0.

    Numbers: its relative error; then phase, period and value of each periodic extremum.
    """
    a, b = op.operands[0], op.operands[1]
    low, high, is_defined = INFINITY, -INFINITY, True
    for i in range(3 if memory[a] < 0.0 and memory[a + 1] > 0.0 else 2):
        for j in range(1 + int(memory[b] < memory[b + 1]) + int(memory[b] < 0.0 < memory[b + 1])):
            y = op.function(memory[a + i] if i < 2 else 0.0, memory[b + j] if j < 2 else 0.0)
            low, high, is_defined = select_min(low, y), select_max(high, y), is_defined and y == y
    low, high = low - op.numbers[0] * abs(low), high + op.numbers[0] * abs(high)
    for index in range(1, len(op.numbers) if memory[a] < memory[a + 1] else 0, 3):
        first = (memory[a] - op.numbers[index]) / op.numbers[index + 1]
        last = (memory[a + 1] - op.numbers[index]) / op.numbers[index + 1]
        error = 4.0 * EPSILON * (1.0 + abs(first) + abs(last))
        if floor(last + error) >= first - error:
            y = op.numbers[index + 2]
            low, high = select_min(low, y), select_max(high, y)
    store_interval(
        memory, op.out, low if is_defined else -INFINITY, high if is_defined else INFINITY
    )


def _store_degree(op: Operation, memory: ScratchBuffer, low: float, high: float) -> None:
    """Numbers: the relative error of a small degree, and that of any degree."""
    low *= 1.0 - op.numbers[0] * (1.0 - low) - op.numbers[1]
    high *= 1.0 + op.numbers[0] * (1.0 - high) + op.numbers[1]
    memory[op.out] = low if low > TINY else 0.0
    memory[op.out + 1] = select_min(high, 1.0)


def enclose_norm(op: Operation, memory: ScratchBuffer) -> None:
    """A norm or a hedge. Numbers: two errors, and the least high end for positive operands."""
    a, b = op.operands[0], op.operands[1]
    first = op.function(clip(memory[a], 0.0, 1.0), memory[b])
    last = op.function(clip(memory[a + 1], 0.0, 1.0), memory[b + 1])
    minimum = op.numbers[2] if memory[a + 1] > 0.0 and memory[b + 1] > 0.0 else 0.0
    _store_degree(op, memory, select_min(first, last), select_max(select_max(first, last), minimum))


def enclose_curve(op: Operation, memory: ScratchBuffer) -> None:
    """A membership function.

    Numbers: two errors, the least high end, then (x, y) for each knot and its adjacent floats.
    """
    start, stop = memory[op.operands[0]], memory[op.operands[0] + 1]
    first = evaluate_curve(op.curves[0], clip(start, -1e308, 1e308))
    last = evaluate_curve(op.curves[0], clip(stop, -1e308, 1e308))
    low, high = select_min(first, last), select_max(first, last)
    for index in range(3, len(op.numbers), 2):
        if op.numbers[index] >= start and op.numbers[index] <= stop:
            y = op.numbers[index + 1]
            low, high = select_min(low, y), select_max(high, y)
    if first != first or last != last:
        low, high = 0.0, 1.0
    _store_degree(op, memory, low, select_max(high, op.numbers[2]))


def enclose_lookup(op: Operation, memory: ScratchBuffer) -> None:
    """The hull of the rows that the operand overlaps. Numbers: start, stop, low, high, ..."""
    start, stop = memory[op.operands[0]], memory[op.operands[0] + 1]
    low, high = INFINITY, -INFINITY
    for row in range(0, len(op.numbers), 4):
        overlap = select_min(stop, op.numbers[row + 1]) - select_max(start, op.numbers[row])
        if overlap > 0.0 or (overlap == 0.0 and start == stop):
            low, high = select_min(low, op.numbers[row + 2]), select_max(high, op.numbers[row + 3])
    memory[op.out], memory[op.out + 1] = low, high


def enclose_average(op: Operation, memory: ScratchBuffer) -> None:
    """Σ weight·value / Σ weight, wherever Σ weight > 0. Operands: weight, value, ..."""
    first = op.out + 2
    for side in range(2):
        end = first
        for index in range(0, len(op.operands), 2):
            weight = op.operands[index]
            if memory[weight + 1] > 0.0:
                memory[end] = memory[op.operands[index + 1] + side]
                memory[end + 1], memory[end + 2] = memory[weight], memory[weight + 1]
                end += WEIGHT_STRIDE
        memory[op.out + side] = (
            solve_weighted_average(memory, first, end, 2.0 * side - 1.0) if end > first else 0.0
        )


def enclose_deviation_sum(op: Operation, memory: ScratchBuffer) -> None:
    """Σ factor·(value - mean). Operands: mean, factor, value, ...

    The sum is linear in the mean, so its extremes are at the ends of the mean.
    """
    low, high = INFINITY, -INFINITY
    for side in range(2):
        mean, total_low, total_high = memory[op.operands[0] + side], 0.0, 0.0
        for index in range(1, len(op.operands), 2):
            factor, value = op.operands[index], op.operands[index + 1]
            if memory[factor] != 0.0 or memory[factor + 1] != 0.0:
                below = memory[value] - mean if abs(mean) < INFINITY else -INFINITY
                above = memory[value + 1] - mean if abs(mean) < INFINITY else INFINITY
                term = multiply_intervals(memory[factor], memory[factor + 1], below, above)
                total_low, total_high = total_low + term[0], total_high + term[1]
        store_interval(memory, op.out, total_low, total_high)
        low, high = select_min(low, memory[op.out]), select_max(high, memory[op.out + 1])
    memory[op.out], memory[op.out + 1] = low, high
