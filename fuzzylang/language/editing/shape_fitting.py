"""Choosing the parameters with which one shape resembles a term of another."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise, product

from fuzzylang.shapes import Shape

_RANGE_SAMPLES, _FIT_SAMPLES = 401, 31
_PEAK_WEIGHT = 10
"""The number of times that the peak is sampled, so that a one-sided shape is high there too."""
_WIDTH_FACTORS = (0.85, 1.0, 2.0, 4.0, 14.0)
"""Multiples of the half-width at half height: that of a Gaussian, a bell, up to a spike."""


def round_position(value: float, scale: float) -> float:
    """Round `value` to about a hundredth of `scale`."""
    is_scale_valid = 0 < scale < math.inf
    return round(value, 2 - math.floor(math.log10(scale))) + 0.0 if is_scale_valid else value


def fit_shape(
    shape: Shape, membership: Callable[[float], float], bounds: tuple[float, float]
) -> tuple[float, ...]:
    """Return round parameters of `shape`, by least squares among landmarks of `membership`."""
    low, high = bounds
    step = (high - low) / (_RANGE_SAMPLES - 1)
    samples = [(x := low + i * step, membership(x)) for i in range(_RANGE_SAMPLES)]
    height = max(y for _, y in samples)
    core = [x for x, y in samples if y >= 0.9999 * height]
    upper_half = [x for x, y in samples if y >= 0.4999 * height]
    # A term that is 1 at an end of the range has no slope there: mirror the other one.
    left, right = core[0] - upper_half[0], upper_half[-1] - core[-1]
    left, right = left or right or 40 * step, right or left or 40 * step
    half_width = (core[-1] - core[0] + left + right) / 2
    positions = [
        (core[0] + core[-1]) / 2,
        *(core[0] - factor * left for factor in (0, 0.5, 1, 2)),
        *(core[-1] + factor * right for factor in (0, 0.5, 1, 2)),
    ]
    positions = list(dict.fromkeys(round_position(x, 2 * half_width) for x in positions))
    if len(shape.kinds) == 1:
        return (positions[0],)
    start, stop = max(low, core[0] - 3 * left), min(high, core[-1] + 3 * right)
    grid = (start + i * (stop - start) / (_FIT_SAMPLES - 1) for i in range(_FIT_SAMPLES))
    targets = [(x, membership(x) / (height or 1)) for x in grid]
    targets += [(positions[0], 1.0)] * _PEAK_WEIGHT
    return min(
        _iterate_candidates(shape, positions, half_width, (left + right) / 2),
        key=lambda p: sum((shape.compute_membership(x, p) - y) ** 2 for x, y in targets),
    )


def _iterate_candidates(
    shape: Shape, positions: list[float], half_width: float, slope_width: float
) -> Iterator[tuple[float, ...]]:
    if shape.is_variadic:
        for a, b, c, d in product(sorted(positions), repeat=4):
            if a < b < c < d:
                yield a, 0.0, b, 1.0, c, 1.0, d, 0.0
        return
    width = half_width if shape.kinds.count("position") == 1 else slope_width
    choices = {
        "position": positions,
        "width": [float(f"{factor * width:.2g}") for factor in _WIDTH_FACTORS],
        "rate": [float(f"{factor / slope_width:.2g}") for factor in (2.5, -2.5)],
        "exponent": [2.0],
    }
    for parameters in product(*(choices[kind] for kind in shape.kinds)):
        xs = [x for x, kind in zip(parameters, shape.kinds, strict=True) if kind == "position"]
        # Distinct positions give each parameter a handle of its own.
        if all(a < b if shape.is_ordered else a != b for a, b in pairwise(xs)):
            yield parameters
