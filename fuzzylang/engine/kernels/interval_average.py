"""The Karnik-Mendel problem for the crisp conclusions of a block of rows at once.

`karnik_mendel` searches one row at a time. Here every row takes the same passes over the rules,
so that the loops vectorise. A pass is a Karnik-Mendel step that also updates the average after
each rule, so that one pass suffices if the rules are sorted by position.
"""

from collections.abc import Sequence

from fuzzylang.engine.program import RegisterFile
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import EPSILON, INFINITY, divide, select_max, select_min


@kernel_record
class WeightedPosition:
    """The registers of a rule's lower strength, upper strength and conclusion."""

    lower: int
    upper: int
    position: int


@kernel_record
class AverageExtreme:
    """`weight` to `last_raised` are temporary registers, in which positions are times `sign`."""

    out: int
    weight: int
    moment: int
    switch: int
    """Only a rule below it can have its upper strength. -INFINITY once the row is solved."""
    last_raised: int
    """The greatest position that has its upper strength."""
    lower_weight: int
    lower_moment: int
    """Σ lower strength * position."""
    sign: float
    """1.0 for the least average, and -1.0 for the greatest."""
    rules: Sequence[WeightedPosition]


def _start_pass(operation: AverageExtreme, registers: RegisterFile) -> None:
    for row in range(registers.row_count):
        registers[operation.weight][row] = registers[operation.lower_weight][row]
        registers[operation.moment][row] = operation.sign * registers[operation.lower_moment][row]


def find_sorted_extreme(operation: AverageExtreme, registers: RegisterFile) -> None:
    """As `find_average_extreme`, for positions that increase in the order of `sign`."""
    if registers.row_count == 1:
        # Local variables are faster than registers, and one row has no vector loop to break.
        weight = registers[operation.lower_weight][0]
        moment = operation.sign * registers[operation.lower_moment][0]
        for rule in operation.rules:
            position = operation.sign * registers[rule.position][0]
            if position * weight > moment:
                break
            excess = registers[rule.upper][0] - registers[rule.lower][0]
            weight += excess
            moment += excess * position
        registers[operation.out][0] = operation.sign * divide(moment, weight)
        return
    _start_pass(operation, registers)
    for rule in operation.rules:
        for row in range(registers.row_count):
            position = operation.sign * registers[rule.position][row]
            excess = registers[rule.upper][row] - registers[rule.lower][row]
            weight, moment = registers[operation.weight][row], registers[operation.moment][row]
            excess *= 0.0 if position * weight > moment else 1.0
            registers[operation.weight][row] = weight + excess
            registers[operation.moment][row] = moment + excess * position
    for row in range(registers.row_count):
        average = divide(registers[operation.moment][row], registers[operation.weight][row])
        registers[operation.out][row] = operation.sign * average


def _raise_strengths(operation: AverageExtreme, registers: RegisterFile) -> None:
    """Give its upper strength to each rule that is below the switch point."""
    _start_pass(operation, registers)
    for row in range(registers.row_count):
        registers[operation.last_raised][row] = -INFINITY
    for rule in operation.rules:
        for row in range(registers.row_count):
            position = operation.sign * registers[rule.position][row]
            excess = registers[rule.upper][row] - registers[rule.lower][row]
            weight, moment = registers[operation.weight][row], registers[operation.moment][row]
            switch, last = registers[operation.switch][row], registers[operation.last_raised][row]
            # A formula that is NaN must reach the moment, unless its rule does not fire.
            excess *= 0.0 if position >= switch else 1.0
            excess *= 0.0 if position * weight > moment else 1.0
            raised = position if excess > 0.0 else 0.0
            registers[operation.weight][row] = weight + excess
            registers[operation.moment][row] = moment + excess * raised
            registers[operation.last_raised][row] = select_max(
                raised if excess > 0.0 else last, last
            )


def find_average_extreme(operation: AverageExtreme, registers: RegisterFile) -> None:
    """Write the extreme of Σ w·position / Σ w, where each w is between a rule's strengths."""
    for row in range(registers.row_count):
        registers[operation.out][row] = INFINITY
        registers[operation.switch][row] = INFINITY
    # A strong rule that is above the average only by rounding must not hide a weak one below it.
    rounding = EPSILON * float(8 + len(operation.rules))
    unsolved_count = 1
    while unsolved_count > 0:
        _raise_strengths(operation, registers)
        unsolved_count = 0
        for row in range(registers.row_count):
            weight, switch = registers[operation.weight][row], registers[operation.switch][row]
            quotient = divide(registers[operation.moment][row], weight)
            average = quotient if weight > 0.0 and switch > -INFINITY else INFINITY
            minimum, last = registers[operation.out][row], registers[operation.last_raised][row]
            next_switch = average - rounding * abs(average)
            is_unsolved = average < switch and last >= next_switch
            registers[operation.out][row] = (
                select_min(minimum, average) if minimum == minimum else minimum
            )
            registers[operation.switch][row] = next_switch if is_unsolved else -INFINITY
            unsolved_count += int(is_unsolved)
    for row in range(registers.row_count):
        registers[operation.out][row] *= operation.sign
