"""Kernels for rows whose strengths underflow, and must be compared as logarithms."""

import functools
from collections.abc import Callable, Sequence

from fuzzylang.engine.program import RegisterFile
from fuzzylang.kernel_records import kernel_record
from fuzzylang.operators import Norm, probor
from fuzzylang.scalar_math import (
    INFINITY,
    UNDERFLOW_THRESHOLD,
    exp,
    log,
    pow,
    select_max,
    select_min,
)

# e^-40 is below the rounding of 1, and far from underflow.
NEGLIGIBLE_LOG_DEGREE = -40.0


@kernel_record
class UnderflowCheck:
    has_underflow: int
    guard: int
    total_weight: int
    weight_exponent: float
    """Below 1 where a hedge takes a root, which makes an underflowed membership significant."""
    memberships: Sequence[int]
    membership_exponent: float
    """A strength can underflow only if a membership is below this power of the threshold."""


def _raise_threshold(exponent: float) -> float:
    """UNDERFLOW_THRESHOLD^exponent, without a call into the C library as `pow` makes."""
    return exp(exponent * log(UNDERFLOW_THRESHOLD))


def detect_underflow(operation: UnderflowCheck, registers: RegisterFile) -> None:
    limit = (
        UNDERFLOW_THRESHOLD
        if operation.weight_exponent == 1.0
        else _raise_threshold(operation.weight_exponent)
    )
    candidate_count = 0
    for row in range(registers.row_count):
        registers[operation.has_underflow][row] = 0.0
        candidate_count += int(registers[operation.total_weight][row] < limit)
    registers[operation.guard][0] = 0.0
    if candidate_count > 0:
        tiny = _raise_threshold(operation.membership_exponent)
        for row in range(registers.row_count):
            for index in range(
                len(operation.memberships) if registers[operation.total_weight][row] < limit else 0
            ):
                if registers[operation.memberships[index]][row] < tiny:
                    registers[operation.has_underflow][row] = 1.0
                    registers[operation.guard][0] = 1.0


@kernel_record
class LogDomainSelection:
    out: int
    has_underflow: int
    direct: int
    rescaled: int


def select_log_domain_result(operation: LogDomainSelection, registers: RegisterFile) -> None:
    """Write the log-domain result in the rows that underflow, else the direct one."""
    for row in range(registers.row_count):
        direct, rescaled = registers[operation.direct][row], registers[operation.rescaled][row]
        registers[operation.out][row] = (
            rescaled if registers[operation.has_underflow][row] > 0.0 else direct
        )


def select_log_membership(membership: float, tail: float) -> float:
    return log(membership) if membership > UNDERFLOW_THRESHOLD else tail


def normalize_log_strength(logarithm: float, top: float) -> float:
    """Return a strength divided by the greatest, from their logarithms."""
    return exp(logarithm - top) if top > -INFINITY else 0.0


def normalize_interval_strength(logarithm: float, reference: float) -> float:
    """As `normalize_log_strength`, for a strength that may be far above the reference.

    The ratio is limited to one beside which the reference is negligible.
    """
    limit = -0.39 * log(UNDERFLOW_THRESHOLD)
    return exp(select_min(logarithm - reference, limit)) if logarithm > -INFINITY else 0.0


def rescale_strength(ratio: float, exponent: float) -> float:
    """Return a strength that cannot underflow, yet clips a set as a smaller one would."""
    return ratio * pow(UNDERFLOW_THRESHOLD, exponent)


@functools.cache
def make_log_s_norm(norm: Norm) -> Callable[[float, float], float]:
    """Return an s-norm of two small arguments scales with them, unless it is 1."""

    def apply_log_norm(a: float, b: float) -> float:
        if select_min(a, b) == -INFINITY:
            return select_max(a, b)
        shift = select_min(select_max(a, b) - NEGLIGIBLE_LOG_DEGREE, 0.0)
        high, low = (
            select_max(a, b) - shift,
            select_max(select_min(a, b) - shift, 2.0 * NEGLIGIBLE_LOG_DEGREE),
        )
        rescaled = norm(exp(high), exp(low))
        return log(rescaled) + (shift if rescaled < 1.0 else 0.0)

    return apply_log_norm


@functools.cache
def make_log_t_norm(norm: Norm) -> Callable[[float, float], float]:
    """Every t-norm but Hamacher's scales with each argument that is small."""

    def apply_log_norm(a: float, b: float) -> float:
        rescaled = norm(
            exp(select_max(a, NEGLIGIBLE_LOG_DEGREE)), exp(select_max(b, NEGLIGIBLE_LOG_DEGREE))
        )
        return (
            log(rescaled)
            + select_min(a - NEGLIGIBLE_LOG_DEGREE, 0.0)
            + select_min(b - NEGLIGIBLE_LOG_DEGREE, 0.0)
        )

    return apply_log_norm


log_probor = make_log_s_norm(probor)


def log_hamacher_product(a: float, b: float) -> float:
    return a + b - log_probor(a, b) if select_min(a, b) > -INFINITY else -INFINITY
