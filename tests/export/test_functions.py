"""The translator, on functions of its own: C must give what Python gives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pytest

from fuzzylang import scalar_math
from fuzzylang.engine.program import (
    ALWAYS,
    Instruction,
    Program,
    RegisterFile,
    interpret_program,
    make_kernel_loop,
)
from fuzzylang.export import avr_support, c_syntax
from fuzzylang.export.c_types import RecordUsage, TranslationError
from fuzzylang.export.float32_emulation import make_float32_interpreter
from fuzzylang.export.functions import translate_function
from fuzzylang.export.translation_unit import TranslationUnit
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import PrecisionConstant
from tests.export.support import C99, CPP, build_and_run

LIMIT = 3
HUGE = 1e60
THRESHOLD = PrecisionConstant(1e-200, float32=1e-20)


class Pair(NamedTuple):
    default: float
    count: int


def halve_value(x: float) -> float:
    return x / 2


def swap_variables(x: float) -> float:
    a, b = x, 1.0
    for _ in range(LIMIT):
        a, b = b, a + 2.0 * b
    return a - b / 7


def assign_in_branches(x: float) -> float:
    if x < 0.0:
        y = 1.0
    elif 0.0 <= x < 1.0:
        y = 2.0
    else:
        y = 3.0
    return y


def modify_range_bound(x: float) -> float:
    last, index = 4, 0
    for index in range(last):
        last -= 1
        index += 2
    for down in range(6, 0, -2):
        x += down
    return x + 10 * last + index


def mix_operator_precedence(x: float) -> float:
    n = int(abs(x)) + 5
    bits = (n & 6 == 4) | (not x > 1.0)
    return (
        -(1.0 - x)
        - -x
        - (x - 1.0)
        + n / 2
        + n // 2 * 2
        + n % 3
        + int(bits)
        + (x * x) ** 0.5
        + min(n, 6)
    )


def unpack_tuple(x: float) -> float:
    register, _unused = Pair(x, 2)
    new = kept = Pair(register * math.pi, 3)
    return new.default + kept.count


def bind_function(function):
    def shadow_function(x: float) -> float:
        halve_value = x + 1.0
        return function(halve_value)

    return shadow_function


FUNCTIONS = [
    swap_variables,
    assign_in_branches,
    modify_range_bound,
    mix_operator_precedence,
    unpack_tuple,
    bind_function(halve_value),
]


@pytest.mark.parametrize("compiler", [C99, CPP])
def test_translate_function_supported_subset_matches_python(tmp_path, compiler):
    unit, xs = (
        TranslationUnit(RecordUsage([]), False, c_syntax.IdentifierScope()),
        [-2.5, 0.25, 1.0, 7.0],
    )
    calls = [f'printf("%a\\n", {translate_function(unit, f)}({x}));' for f in FUNCTIONS for x in xs]
    source = tmp_path / "functions.c"
    head = ["#include <math.h>", "#include <stdio.h>", "typedef double real;", *unit.constants]
    main = ["int main(void) {", *calls, "}"]
    source.write_text(c_syntax.join_sections(head, *unit.format_types(), *unit.definitions, main))
    actual = map(float.fromhex, build_and_run(source, *compiler).stdout.split())
    assert list(actual) == [f(x) for f in FUNCTIONS for x in xs]


def skip_rows(source: int, registers: RegisterFile) -> None:
    column = registers[source]
    for row in range(registers.row_count):
        if column[row] < 0.0:
            continue
        column[row] *= 2.0


def test_translate_function_row_loop_runs_once():
    unit = TranslationUnit(RecordUsage([]), False, c_syntax.IdentifierScope())
    translate_function(unit, skip_rows)
    code = " ".join(c_syntax.join_sections(*unit.definitions).split())
    assert "do { if (column[0] < 0.0) { continue; } column[0] *= 2.0; } while (0);" in code


@kernel_record
class Repetition:
    row_count: int
    accumulate_step: float


def add_to_register(registers: RegisterFile, sample_index: int, increment: float) -> None:
    registers[0][sample_index] += increment


def accumulate_step(operation: Repetition, registers: RegisterFile) -> None:
    """Its record has fields named like `RegisterFile.row_count` and like this function."""
    for sample_index in range(registers.row_count):
        for _ in range(operation.row_count):
            add_to_register(
                registers, sample_index, operation.accumulate_step * scalar_math.EPSILON
            )


def test_translate_and_emulation_misleading_identifiers_give_float32_result(tmp_path):
    operation, expected = Repetition(3, 4.0), 1 + 12 * 2.0**-23
    program = Program(
        [Instruction(make_kernel_loop(accumulate_step), [operation], ALWAYS)], 1, [0], [], 1, 0
    )
    assert interpret_program(program, [1.0]) == ([1 + 12 * 2.0**-52], 0)
    assert make_float32_interpreter(program)([1.0]) == ([expected], 0)

    unit = TranslationUnit(RecordUsage([operation]), True, c_syntax.IdentifierScope())
    kernel = translate_function(unit, accumulate_step)
    call = f"{kernel}({unit.define_table([operation], Repetition, 'operations')}, registers);"
    head = ["#include <stdio.h>", "typedef float real;", avr_support.FLASH_ACCESS, *unit.constants]
    main = ["int main(void) {", "real registers[] = {1};", call, 'printf("%a", registers[0]);', "}"]
    source = tmp_path / "accumulate.c"
    source.write_text(
        c_syntax.join_sections(head, *unit.format_types(), *unit.definitions, *unit.tables, main)
    )
    assert float.fromhex(build_and_run(source).stdout) == expected


def add_threshold(x: float) -> float:
    return x + THRESHOLD


@pytest.mark.parametrize(("is_float32", "expected"), [(False, "1e-200"), (True, "1e-20f")])
def test_translate_precision_constant_emits_value_of_that_precision(is_float32, expected):
    unit = TranslationUnit(RecordUsage([]), is_float32, c_syntax.IdentifierScope())
    translate_function(unit, add_threshold)
    assert unit.constants == [f"static const real THRESHOLD = {expected};"]


def call_recursively(x: float) -> float:
    return call_recursively(x)


def allocate_list(x: float) -> float:
    return [x, x][0]


def raise_error(x: float) -> float:
    raise ValueError(x)


def change_type(x: float) -> float:
    total = 0
    total += x
    return total


def use_negative_index(x: Sequence[float]) -> float:
    return x[-1]


def use_float_modulo(x: float) -> float:
    return x % 2.0


def omit_annotation(x) -> float:
    return x


def overflow_float32(x: float) -> float:
    return x * HUGE


@pytest.mark.parametrize(
    "function",
    [
        call_recursively,
        allocate_list,
        raise_error,
        change_type,
        use_negative_index,
        use_float_modulo,
        omit_annotation,
        overflow_float32,
    ],
)
def test_translate_function_unsupported_construct_raises_with_name(function):
    with pytest.raises(TranslationError, match=function.__name__):
        translate_function(
            TranslationUnit(RecordUsage([]), True, c_syntax.IdentifierScope()), function
        )
