"""Tsukamoto's conclusion: the point where a monotone term equals the rule's strength."""

from collections.abc import Sequence

from fuzzylang.engine.program import RegisterFile
from fuzzylang.geometry.monotone_segments import Curve, evaluate_curve
from fuzzylang.geometry.root_finding import (
    advance_root_search,
    compute_log_ratio,
    start_root_search,
)
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import INFINITY


@kernel_record
class MonotoneTerm:
    """A term that rises from `foot` to `top`. Its limits are `min_degree` and `max_degree`."""

    curve: Curve
    foot: float
    top: float
    min_degree: float
    max_degree: float


@kernel_record
class InverseOperation:
    out: int
    strength: int
    set: int
    terms: Sequence[MonotoneTerm]


def _invert_term(term: MonotoneTerm, level: float) -> float:
    foot, top = term.foot, term.top
    if level >= term.max_degree or foot == top:
        return top
    if level <= term.min_degree:
        return foot
    while evaluate_curve(term.curve, top) < level and abs(4.0 * top) < INFINITY:
        foot, top = top, top + 2.0 * (top - foot)
    while evaluate_curve(term.curve, foot) > level and abs(4.0 * foot) < INFINITY:
        foot, top = foot - 2.0 * (top - foot), foot
    below = compute_log_ratio(evaluate_curve(term.curve, foot), level)
    search = start_root_search(
        foot, below, top, compute_log_ratio(evaluate_curve(term.curve, top), level)
    )
    while search.steps > 0:
        search = advance_root_search(
            search, compute_log_ratio(evaluate_curve(term.curve, search.x), level)
        )
    return search.x


def invert_terms(operation: InverseOperation, registers: RegisterFile) -> None:
    for row in range(registers.row_count):
        term = operation.terms[int(registers[operation.set][row])]
        strength = registers[operation.strength][row]
        u = _invert_term(term, strength) if strength > 0.0 else term.foot
        registers[operation.out][row] = term.curve.anchor + u
