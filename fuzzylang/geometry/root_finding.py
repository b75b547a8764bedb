"""Finding where a monotone function is 0, as a loop that the caller drives:

search = start_root_search(a, f(a), b, f(b))
while search.steps > 0:
    search = advance_root_search(search, f(search.x))
"""

from typing import NamedTuple

from fuzzylang.scalar_math import EPSILON, MIN_DIVISOR, clip, log, select_max, select_min, sqrt

_STEPS = 200
_SECANT_STEPS = 8


class RootSearch(NamedTuple):
    x: float
    """The next point to try, and at last the root."""
    steps: int
    near: float
    near_residual: float
    far: float
    far_residual: float
    tolerance: float


def compute_secant_root(a: float, residual_a: float, b: float, residual_b: float) -> float:
    """Return where the line through two residuals of opposite sign is 0."""
    return clip(
        a + (b - a) * (residual_a / (residual_a - residual_b)), select_min(a, b), select_max(a, b)
    )


def compute_log_ratio(a: float, b: float) -> float:
    """Return log(a / b), kept finite: a residual that is nearly linear on an exponential tail."""
    return log(clip(a / select_max(b, MIN_DIVISOR), EPSILON * EPSILON, 1.0 / (EPSILON * EPSILON)))


def start_root_search(a: float, residual_a: float, b: float, residual_b: float) -> RootSearch:
    """Start a search. With no change of sign, the root is the end with the smaller residual."""
    if not (select_min(residual_a, residual_b) < 0.0 and select_max(residual_a, residual_b) > 0.0):
        return RootSearch(
            a if abs(residual_a) <= abs(residual_b) else b, 0, a, residual_a, b, residual_b, 0.0
        )
    # The step after a residual this small is exact to rounding, or nearly.
    tolerance = sqrt(EPSILON) * select_min(select_min(abs(residual_a), abs(residual_b)), 1.0)
    return RootSearch(
        compute_secant_root(a, residual_a, b, residual_b),
        _STEPS,
        a,
        residual_a,
        b,
        residual_b,
        tolerance,
    )


def loosen_tolerance(s: RootSearch) -> RootSearch:
    """Return a search with half the digits, which suffices to locate where two integrands meet."""
    tolerance = s.tolerance / sqrt(sqrt(EPSILON))
    return RootSearch(s.x, s.steps, s.near, s.near_residual, s.far, s.far_residual, tolerance)


def advance_root_search(search: RootSearch, residual: float) -> RootSearch:
    """Return one step of Anderson and Björck's method, or of bisection if that proves slow."""
    x, far, far_residual = search.x, search.near, search.near_residual
    if (residual > 0.0) == (search.near_residual > 0.0):
        shrink = 1.0 - residual / search.near_residual
        far, far_residual = search.far, search.far_residual * (shrink if shrink > 0.0 else 0.5)
    middle = 0.5 * (x + far)
    if not abs(residual) > EPSILON or select_min(abs(middle - x), abs(middle - far)) == 0.0:
        return RootSearch(x, 0, x, residual, far, far_residual, 0.0)
    steps = search.steps - 1 if abs(residual) > search.tolerance else 0
    slow = steps < _STEPS - _SECANT_STEPS and steps % 2 == 1
    guess = middle if slow else compute_secant_root(x, residual, far, far_residual)
    return RootSearch(guess, steps, x, residual, far, far_residual, search.tolerance)
