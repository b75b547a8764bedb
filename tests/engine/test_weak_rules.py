"""Results at firing strengths drawn log-uniformly from 1 to below the smallest float."""

import functools
import math
import random

import mpmath
import pytest
from hypothesis import given, settings
from mpmath import mpf

import fuzzylang as fz
from fuzzylang.model.options import CHOICES
from fuzzylang.shapes import SHAPES
from tests.engine import mpmath_reference as exact
from tests.engine.strategies import STRAIGHT, seeds
from tests.export.support import ExportedController

HEDGE_CHAINS = [*exact.HEDGES, "not very", "not intensify", "not seldom", "somewhat not"]
RULE_BASE = """
    input x in [0, 60]
      near = gaussian(0, 1)
    input z in [0, 60]
      near = gaussian(0, 1)
    output y in [0, 10] with default = nan, {options}
      a = {shape}{parameters}
      b = rectangle{rectangle}
    If x is near Then y is {hedges} a
"""


def find_input(strength):
    """An input that gives about this strength, and the strength that it gives."""
    x = float(mpmath.sqrt(-2 * mpmath.log(strength)))
    return x, exact.evaluate_gaussian(mpf(x), 0, 1)


def check_weak_rule(shape, hedges, implication, aggregation, defuzzifier, decades, build):
    x, strength = find_input(mpf(10) ** -decades)
    implied = exact.ImpliedSet(shape, hedges.split(), implication, strength)
    options = f"{implication=}, {aggregation=}, {defuzzifier=}".replace("'", "")
    parameters = exact.TERMS[shape][0]
    text = RULE_BASE.format(
        options=options,
        shape=shape,
        parameters=parameters,
        rectangle=exact.RECTANGLE,
        hedges=hedges,
    )
    tolerance = 1e-8 if shape in STRAIGHT and not hedges else 1e-6
    if defuzzifier in ("som", "mom", "lom"):
        expected = [implied.find_maxima(tie).get(defuzzifier, math.nan) for tie in (0, 1e-12)]
        actual = build(fz.loads(text))(x, 0)
        assert actual in [pytest.approx(float(y), abs=tolerance, nan_ok=True) for y in expected]
        return
    # With a similar area, the rectangle shows any error in the area of the first term.
    own_area = exact.integrate_moments(implied, implied.knots)[0]
    z, other = find_input(min(own_area, 0.45) if own_area > 1e-240 else strength / 3)
    actual = build(fz.loads(text + "If z is near Then y is b"))(x, z)
    left, right = map(mpf, exact.RECTANGLE)
    if defuzzifier == "cog":
        area, moment = exact.integrate_moments(implied.compute_membership, implied.term_knots)
        other_area = other * (right - left)
        total = own_area * moment / area + other_area * (left + right) / 2
        assert actual == pytest.approx(float(total / (own_area + other_area)), abs=tolerance)
        return

    def evaluate_aggregate(y):
        return exact.AGGREGATIONS[aggregation](implied(y), other if left < y < right else 0)

    implied.add_crossings(implied, [other, 1 - other])
    knots = sorted({*implied.knots, left, right})
    area, moment = exact.integrate_moments(evaluate_aggregate, knots)
    if defuzzifier == "centroid":
        assert actual == pytest.approx(float(moment / area), abs=tolerance)
        return
    low, high = mpf(actual) - tolerance, mpf(actual) + tolerance
    below = exact.integrate_moments(evaluate_aggregate, [*(y for y in knots if y < low), low])[0]
    within = exact.integrate_moments(
        evaluate_aggregate, [low, *(y for y in knots if low < y < high), high]
    )[0]
    assert below <= area / 2 * (1 + 1e-12)
    assert below + within >= area / 2 * (1 - 1e-12)


def draw_case(rng, shape):
    def draw_option(option, *common):
        return rng.choice(common if rng.random() < 0.5 else CHOICES[option])

    implication, aggregation = draw_option("implication", "min"), draw_option("aggregation", "max")
    hedges = rng.choice(HEDGE_CHAINS) if rng.random() < 0.5 else ""
    defuzzifier = rng.choice(["centroid", "centroid", "bisector", "cog", "som", "mom", "lom"])
    # Where a tail is clipped depends on the strength itself, which must then be a float.
    limit = 300 if SHAPES[shape].has_unbounded_support else 400
    decades = rng.uniform(0.01, rng.choice([20, limit]))
    if SHAPES[shape].has_unbounded_support and "drastic" in (implication, aggregation):
        # The reference cannot hold enough digits to tell a far tail from 0 or 1.
        hedges = hedges.replace("not", "").strip()
        implication = "min" if shape == "sigmoid" else implication
    return shape, hedges, implication, aggregation, defuzzifier, decades


def get_digits(hedges, implication, decades):
    """1 - μ must resolve the strength, or its square under a root."""
    subtracts = "not" in hedges or implication in ("bounded", "nilpotent", "drastic", "hamacher")
    return (
        200 + int(decades) * (2 if "seldom" in hedges or "somewhat" in hedges else 1)
        if subtracts
        else 80
    )


def test_mpmath_reference_covers_every_shape_and_operator():
    assert exact.TERMS.keys() == SHAPES.keys() - {"singleton"}
    assert exact.IMPLICATIONS.keys() == set(CHOICES["implication"])
    assert exact.AGGREGATIONS.keys() == set(CHOICES["aggregation"])


@pytest.mark.parametrize("shape", exact.TERMS)
@settings(max_examples=3)
@given(seed=seeds)
def test_defuzzifier_at_any_strength_matches_mpmath(shape, seed):
    rng = random.Random(f"{shape} {seed}")
    _, hedges, implication, *_, decades = case = draw_case(rng, shape)
    with mpmath.workdps(get_digits(hedges, implication, decades)):
        check_weak_rule(*case, functools.partial(fz.compile, jit=rng.random() < 0.5))


@pytest.mark.parametrize(
    "case",
    [
        ("cosine", "", "min", "max", "centroid", 290),
        ("s-curve", "not intensify", "min", "max", "bisector", 60),
        ("triangle", "not seldom", "hamacher", "probor", "centroid", 330),
        ("semi-ellipse", "", "bounded", "sum", "centroid", 45),
        ("bell", "", "nilpotent", "max", "som", 20),
        ("right-gaussian", "seldom", "min", "max", "cog", 264),
    ],
)
def test_exported_c_with_weak_rule_matches_mpmath(tmp_path, case):
    def build_controller(rulebase):
        controller = ExportedController(rulebase, tmp_path)
        return lambda *point: controller(*point)[1][0]

    _, hedges, implication, *_, decades = case
    with mpmath.workdps(get_digits(hedges, implication, decades)):
        check_weak_rule(*case, build_controller)


@pytest.mark.parametrize("shape", ["ramp", "sigmoid", "s-curve", "concave", "arc", "left-gaussian"])
@settings(max_examples=5)
@given(seed=seeds)
def test_tsukamoto_at_any_strength_matches_mpmath(shape, seed):
    rng = random.Random(seed)
    parameters, function = exact.TERMS[shape]
    text = RULE_BASE.format(
        options="defuzzifier = tsukamoto",
        shape=shape,
        parameters=parameters,
        rectangle=exact.RECTANGLE,
        hedges="",
    )
    with mpmath.workdps(700):
        x, strength = find_input(mpf(10) ** -rng.uniform(0.01, 300))
        actual = mpf(fz.compile(fz.loads(text), jit=False)(x, 0))
        margin, parameters = 1e-8 * max(abs(actual), 1), list(map(mpf, parameters))
        assert function(actual - margin, *parameters) > strength
        assert function(actual + margin, *parameters) < strength
