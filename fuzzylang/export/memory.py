"""The memory that exported code takes on a reference target.

Tables and registers are computed from the target's type sizes. Code and call frames depend on the
compiler, so they are estimated by linear models, fitted to GCC's output at -Os. The model
of the frames was at or above every measurement of the fit.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fuzzylang.engine.program import Program
from fuzzylang.export.translation_unit import TranslationUnit


class _Target(NamedTuple):
    name: str
    type_sizes: Mapping[str, int]
    """By C type. "*" is any pointer."""
    max_alignment: int
    code_model: tuple[float, ...]
    """A constant, then the bytes of each operator, and of each math.h function."""
    frame_model: tuple[float, ...]
    """The bytes of the outermost frame, and of each variable in the deepest chain of calls."""


_FLOAT_TARGET = _Target(
    "an ATmega328P",
    {"signed char": 1, "short": 2, "int": 2, "real": 4, "*": 2},
    max_alignment=1,
    code_model=(0, 20.5, 170),
    frame_model=(10, 5.2),
)
_DOUBLE_TARGET = _Target(
    "a Cortex-M4",
    {"signed char": 1, "short": 2, "int": 4, "real": 8, "*": 4},
    max_alignment=8,
    code_model=(2300, 10, 1800),
    frame_model=(110, 7.5),
)


def format_memory_summary(unit: TranslationUnit, program: Program) -> str:
    """Return the static RAM, flash and stack of a unit whose tables are all defined."""
    target = _FLOAT_TARGET if unit.is_float32 else _DOUBLE_TARGET
    table_bytes = sum(count * _compute_size(members, target) for members, count in unit.layouts)
    register_bytes = (program.register_count + program.scratch_size) * target.type_sizes["real"]
    operator_count = sum(
        len(re.findall(r" (?:[-+*/<>?]|[-+*/<>=!]?=) |\w\(", line))
        for definition in unit.definitions
        for line in definition
        if not line.lstrip().startswith(("/*", "*"))
    )
    function_count = len(unit.primitives - {"fabs"})
    variable_count = max(unit.stack_variable_counts.values(), default=0)
    code_bytes = _evaluate_model(target.code_model, operator_count, function_count)
    frame_bytes = _evaluate_model(target.frame_model, variable_count)
    return (
        f"Memory on {target.name}, at -Os:\n"
        "  static RAM  0 bytes\n"
        f"  flash       {table_bytes:,} bytes of tables (computed) + "
        f"{round(code_bytes, -2):,} of code and libraries (estimated)\n"
        f"  stack       {register_bytes:,} bytes of registers (computed) + "
        f"{round(frame_bytes, -1):,} of call frames (estimated)"
    )


def _evaluate_model(coefficients: tuple[float, ...], *counts: int) -> int:
    return round(sum(a * b for a, b in zip(coefficients, (1, *counts), strict=True)))


def _compute_size(member_types: list[str], target: _Target) -> int:
    """Return the size of a struct, with its padding."""
    size, struct_alignment = 0, 1
    for member_type in member_types:
        alignment = min(target.type_sizes[member_type], target.max_alignment)
        struct_alignment = max(struct_alignment, alignment)
        size += -size % alignment + target.type_sizes[member_type]
    return size + -size % struct_alignment
