"""The closed forms that replace searches and library calls, against mpmath."""

import mpmath
import numba
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.engine.numba_backend import compile_function
from fuzzylang.scalar_math import erfc
from fuzzylang.shapes import SHAPES


def call_erfc(x):
    return erfc(x)


def test_compiled_erfc_matches_mpmath():
    compiled = compile_function(call_erfc, numba.float64(numba.float64))
    for x in np.linspace(-6, 26, 1001).tolist():
        # The condition number of erfc is about 2x².
        assert compiled(x) == pytest.approx(float(mpmath.erfc(x)), rel=1e-15 * (1 + x * x), abs=0)
    assert [compiled(x) for x in (-np.inf, 30.0, np.inf)] == [2, 0, 0]
    assert np.isnan(compiled(np.nan))


@pytest.mark.parametrize("name", [name for name, shape in SHAPES.items() if shape.radius])
@pytest.mark.parametrize("level", [1e-300, 1e-20, 0.01, 0.5, 0.9, 1 - 1e-12])
def test_radius_inverts_its_shape(name, level):
    shape = SHAPES[name]
    parameters = (0.0, 1.7, 2.3)[: len(shape.kinds)]
    radius = shape.radius(level, *parameters)
    assert radius >= 0
    assert pytest.approx(level, rel=1e-12, abs=0) in [
        shape.function(x, *parameters) for x in (-radius, radius)
    ]


def compile_one_term(term, options):
    """One rule, whose strength is the input."""
    return fuzzylang.compile(
        fuzzylang.loads(
            f"input x in [0, 1]\n  on = ramp(0, 1)\noutput y in [0, 10] with {options}\n"
            f"  t = {term}\nIf x is on Then y is t"
        )
    )


@pytest.mark.parametrize(
    ("term", "cumulative_area"),
    [
        ("gaussian(1, 2)", lambda y: mpmath.erf((y - 1) / mpmath.sqrt(8))),
        ("gaussian(-20, 1)", lambda y: -mpmath.erfc((y + 20) / mpmath.sqrt(2)) * 1e88),
        ("bell(9, 2, 1)", lambda y: mpmath.atan((y - 9) / 2)),
        ("sigmoid(8, 0.7)", lambda y: mpmath.log1p(mpmath.exp(0.7 * (y - 8)))),
        ("s-curve(0, 40)", lambda y: y**3),
        ("ramp(-5, 20)", lambda y: (y + 5) ** 2),
        ("ramp(20, -5)", lambda y: -((y - 20) ** 2)),
    ],
)
@pytest.mark.parametrize("strength", [1, 0.3, 1e-100])
def test_bisector_of_scaled_term_halves_its_area(term, cumulative_area, strength):
    half = (cumulative_area(0) + cumulative_area(10)) / 2
    expected = mpmath.findroot(lambda y: cumulative_area(y) - half, (0, 10), solver="bisect")
    engine = compile_one_term(term, "defuzzifier = bisector, implication = product")
    assert engine(strength) == pytest.approx(float(expected), abs=1e-10)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    levels=st.lists(st.sampled_from([0, 0.2, 0.5, 0.7, 1]), min_size=5, max_size=5).filter(any),
    strength=st.sampled_from([1e-30, 0.1, 0.2, 0.6, 1]),
)
def test_sum_centroid_of_clipped_polyline_matches_trapezoid_rule(levels, strength):
    corners = [0, 1, 4, 8, 10]
    term = f"points({', '.join(f'{x}, {y}' for x, y in zip(corners, levels, strict=True))})"
    y = (np.arange(200_000) + 0.5) / 20_000
    heights = np.minimum(np.interp(y, corners, levels), strength)
    actual = compile_one_term(term, "aggregation = sum")(strength)
    assert actual == pytest.approx((y * heights).sum() / heights.sum(), abs=1e-8)
