"""The equations of the fuzzy PID and of its loop with a linear plant, in the kernels' subset."""

from array import array
from typing import NamedTuple

from fuzzylang.engine.program import Program, RegisterFile, execute_program, get_status_code
from fuzzylang.scalar_math import INFINITY, NAN, clip, select_max, select_min
lazy from fuzzylang.data.arrays import FloatArray

# The rows of the array of signals, which has a column for each sample.
REFERENCE, DISTURBANCE, NOISE, OUTPUT, CONTROL = range(5)


class PIDSettings(NamedTuple):
    """The numbers that make a controller of a rule-base; see `FuzzyPID`."""

    dt: float
    error_gain: float = 1.0
    rate_gain: float = 1.0
    output_gain: float = 1.0
    integral_gain: float = 0.0
    error_integral_gain: float = 0.0
    filter_time: float = 0.0
    min_control: float = -INFINITY
    max_control: float = INFINITY


class PIDState(NamedTuple):
    """What a controller keeps of the last sample. `value` is the result of the rule-base."""

    error: float = 0.0
    rate: float = 0.0
    value: float = 0.0
    integral: float = 0.0
    control: float = 0.0


STATE_OFFSET = len(PIDSettings._fields)
"""A controller's memory holds its settings, and then its state."""


def evaluate_rules(
    program: Program, registers: RegisterFile, error: float, rate: float, previous: float
) -> float:
    """Return the result of the rule-base, or NaN. An output with `hold` reads `previous`."""
    registers[0][0] = error
    registers[1][0] = rate
    if program.input_count > 2:
        registers[2][0] = previous
    execute_program(program, registers)
    has_result = get_status_code(program, registers, 0) == 0
    return registers[program.result_registers[0]][0] if has_result else NAN


def update_pid(
    program: Program, registers: RegisterFile, settings: PIDSettings, state: PIDState, error: float
) -> PIDState:
    """Return the state after one sample, by the backward Euler method.

    The integral moves only until the control reaches a limit, which prevents windup.
    `export/pid` translates this function, so it consists of assignments only.
    """
    difference = settings.filter_time * state.rate + (error - state.error)
    rate = difference / (settings.filter_time + settings.dt)
    value = evaluate_rules(
        program, registers, settings.error_gain * error, settings.rate_gain * rate, state.value
    )
    direct = settings.output_gain * value
    integrand = settings.integral_gain * value + settings.error_integral_gain * error
    min_integral = select_min(state.integral, settings.min_control - direct)
    max_integral = select_max(state.integral, settings.max_control - direct)
    integral = clip(state.integral + settings.dt * integrand, min_integral, max_integral)
    control = clip(direct + integral, settings.min_control, settings.max_control)
    return PIDState(error, rate, value, integral, control)


def step_pid(
    program: Program,
    registers: RegisterFile,
    memory: array[float],
    reference: float,
    measurement: float,
) -> float:
    """Update the state in `memory`, and return the control. On an error, only return NaN."""
    m, i = memory, STATE_OFFSET
    settings = PIDSettings(m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8])
    previous = PIDState(m[i], m[i + 1], m[i + 2], m[i + 3], m[i + 4])
    state = update_pid(program, registers, settings, previous, reference - measurement)
    if not abs(state.rate) + abs(state.value) + abs(state.control) < INFINITY:
        return NAN
    m[i], m[i + 1], m[i + 2], m[i + 3], m[i + 4] = state
    return state.control


def get_plant_input(signals: FloatArray, index: int) -> float:
    """Return the control plus the disturbance at a sample, or 0 before the first."""
    return signals[CONTROL, index] + signals[DISTURBANCE, index] if index >= 0 else 0.0


def run_linear_loop(
    program: Program,
    registers: RegisterFile,
    memory: array[float],
    matrix: FloatArray,
    delay_samples: int,
    states: FloatArray,
    signals: FloatArray,
) -> int:
    """Fill in the output and the control, and return the number of samples that have both.

    `matrix` is `LinearPlant.matrix`. `states` has two rows, which alternate as the current state.
    """
    order = states.shape[1]
    for index in range(signals.shape[1]):
        current = index % 2
        earlier_input = get_plant_input(signals, index - delay_samples - 1)
        output = matrix[order, order] * earlier_input
        for column in range(order):
            output += matrix[order, column] * states[current, column]
        signals[OUTPUT, index] = output
        measurement = output + signals[NOISE, index]
        control = step_pid(program, registers, memory, signals[REFERENCE, index], measurement)
        if control != control:
            return index
        signals[CONTROL, index] = control
        later_input = get_plant_input(signals, index - delay_samples)
        for row in range(order):
            total = matrix[row, order] * earlier_input + matrix[row, order + 1] * later_input
            for column in range(order):
                total += matrix[row, column] * states[current, column]
            states[1 - current, row] = total
    return int(signals.shape[1])
