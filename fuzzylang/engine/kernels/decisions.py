"""Kernels for missing values, categories and classes."""

from collections.abc import Sequence

from fuzzylang.engine.program import RegisterFile
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import NAN, TIE_TOLERANCE, floor


def detect_missing(x: float) -> float:
    """Return 1 if x is NaN, else 0."""
    return 1.0 if x != x else 0.0


def replace_missing(x: float, replacement: float) -> float:
    """Return `replacement` if x is NaN, else x."""
    return replacement if x != x else x


def require_integer(x: float) -> float:
    """Return x if it is an integer, else NaN."""
    return x if floor(x) == x else NAN


def require_code(x: float, codes: Sequence[float]) -> float:
    """Return x if it is one of `codes`, else NaN."""
    result = NAN
    for code in codes:
        result = x if x == code else result
    return result


@kernel_record
class MaskOperation:
    out: int
    source: int
    mask: int
    replacement: float


def apply_mask(operation: MaskOperation, registers: RegisterFile) -> None:
    """Write `replacement` where the mask is set, else the source."""
    for row in range(registers.row_count):
        value = registers[operation.source][row]
        is_masked = registers[operation.mask][row] > 0.0
        registers[operation.out][row] = operation.replacement if is_masked else value


@kernel_record
class ClassScore:
    score: int
    code: float


@kernel_record
class ClassSelection:
    code: int
    score: int
    classes: Sequence[ClassScore]


def select_class(operation: ClassSelection, registers: RegisterFile) -> None:
    """Write the code and score of the first class whose score is highest, up to rounding."""
    for row in range(registers.row_count):
        registers[operation.code][row] = 0.0
        registers[operation.score][row] = 0.0
    for candidate in operation.classes:
        for row in range(registers.row_count):
            score, best_score = registers[candidate.score][row], registers[operation.score][row]
            is_better = score > best_score * (1.0 + TIE_TOLERANCE)
            best_code = registers[operation.code][row]
            registers[operation.code][row] = candidate.code if is_better else best_code
            registers[operation.score][row] = score if is_better else best_score
