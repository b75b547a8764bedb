"""The area and moment of a clipped, piecewise linear set, as polynomials in the clipping level."""

from itertools import pairwise

from fuzzylang.engine.kernels.area_defuzzifiers import LevelBand
from fuzzylang.geometry.fuzzy_set import FuzzySet

# Construction visits each segment for each band, so the number of bands must be bounded.
_MAX_LEVELS = 16
# A coefficient is divided by the square of a segment's rise, and must fit in single precision.
_MIN_RISE = 1e-15


def has_few_levels(term: FuzzySet) -> bool:
    """Return whether `build_level_bands` supports `term`."""
    return (
        term.is_piecewise_linear
        and len(_list_levels(term)) <= _MAX_LEVELS
        and not any(0 < abs(a - b) < _MIN_RISE for _, _, a, b in term.segment_endpoints)
    )


def build_level_bands(term: FuzzySet) -> list[LevelBand]:
    """Return a band for each pair of consecutive levels at which `term` has a corner."""
    return [_build_band(term, low, high) for low, high in pairwise(_list_levels(term))]


def _list_levels(term: FuzzySet) -> list[float]:
    return sorted({0.0, *(level for _, _, *ends in term.segment_endpoints for level in ends)})


def _build_band(term: FuzzySet, low: float, high: float) -> LevelBand:
    """At the level low + h, a segment covers `width + slope * h` from its top towards its foot."""
    band = LevelBand(low, high - low, 0.0, 0.0, 0.0, 0.0, 0.0)
    for start, stop, left, right in term.segment_endpoints:
        top, sign = (stop, -1.0) if left < right else (start, 1.0)
        if (peak := max(left, right)) >= high:
            slope = (start - stop) / abs(right - left) if min(left, right) <= low else 0.0
            width = slope * (low - peak) if slope else stop - start
            band.area_1 += width
            band.area_2 += slope / 2
            band.moment_1 += width * (top + sign * width / 2)
            band.moment_2 += slope * (top + sign * width) / 2
            band.moment_3 += sign * slope * slope / 6
    return band
