"""Results that a rounding error must not decide, in every way of evaluating a rule-base."""

import math
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest

import fuzzylang as fz
from fuzzylang.operators import THRESHOLD_T_NORMS
from tests.engine.test_exact import format_two_rules
from tests.export.support import ExportedController

RULEBASES = Path(__file__).with_name("rulebases")
PARTITION_POINTS = [[x] for x in np.linspace(0, 10, 101)]


@pytest.fixture(params=["jit", "python", "batch", "double", "float"])
def check_results(request, tmp_path):
    """Assert that every point gives `expected`, to `tolerance`, or to 1e-4 of it in float."""

    def assert_results(rulebase, points, expected, tolerance=1e-9):
        if request.param in ("double", "float"):
            controller = ExportedController(rulebase, tmp_path, precision=request.param)
            actual = [controller(*point)[1][0] for point in points]
        elif request.param == "batch":
            actual = fz.compile(rulebase).batch(points).tolist()
        else:
            engine = fz.compile(rulebase, jit=request.param == "jit")
            actual = [engine(*point) for point in points]
        relative = 1e-4 if request.param == "float" else 0
        assert actual == pytest.approx([expected] * len(points), abs=tolerance, rel=relative)

    return assert_results


@pytest.mark.parametrize(
    ("name", "points", "expected"),
    [
        ("faint-default", [[x] for x in range(45, 90, 5)], 0.48),
        ("faint-bisector", [[x] for x in range(45, 101, 5)], 0.48),
        ("faint-cosine", [[x] for x in range(0, 101, 5)], 60),
        ("bounded-two-inputs", [[i / 100, (100 - i) / 100] for i in range(101)], 0),
        ("bounded-rounding", PARTITION_POINTS, 0),
        ("nilpotent-and", PARTITION_POINTS, 0),
        ("nilpotent-agg", [[1]], 3.41064798998),
        ("mom-sum-edge", [[1], [0.3]], 0.5),
    ],
)
def test_rulebase_sensitive_to_rounding_gives_exact_result(check_results, name, points, expected):
    check_results(fz.load(RULEBASES / f"{name}.fz"), points, expected)


def compile_premise(premise, options, jit=False):
    """The result is 1 if the rule fires at all, and otherwise 0."""
    text = f"""
        input x in [-1, 50]
          a, b, c = partition(-1, 0, 3)
          near = gaussian(0, 1)
          above = sigmoid(0, 2)
          below = sigmoid(0, -2)
          rising = s-curve(0, 1)
          falling = s-curve(1, 0)
          third = ramp(0, 0.30000000000000004)
          on = ramp(1, 2)
        output y with default = 0, {options}
        If {premise} Then y is 1
    """
    return fz.compile(fz.loads(text), jit=jit)


@pytest.mark.parametrize("norm", THRESHOLD_T_NORMS)
@pytest.mark.parametrize(
    "premise",
    [
        "x is b and x is c",
        "x is near and x is not near",
        "x is above and x is below",
        "x is rising and x is falling",
    ],
)
def test_and_of_complementary_degrees_never_fires(premise, norm):
    engine = compile_premise(premise, f"and = {norm}")
    points = [0.1 + 0.2 - 0.3, 1e-300, 1e-9, *np.linspace(0, 50, 501)]
    assert {engine(x) for x in points} == {0}


@pytest.mark.parametrize("norm", THRESHOLD_T_NORMS)
@pytest.mark.parametrize("x", [2, 20, 50])
def test_and_with_degree_of_exactly_one_keeps_weak_degree(norm, x):
    assert compile_premise("x is near and x is on", f"and = {norm}")(x) == 1


@pytest.mark.parametrize("norm", ["bounded", "nilpotent"])
def test_and_with_small_excess_fires(norm):
    assert compile_premise("x is b and x is rising", f"and = {norm}")(0.2) == 1
    assert compile_premise("x is b and x is third", f"and = {norm}")(1e-12) == 1


@pytest.mark.parametrize("norm", ["bounded", "nilpotent"])
def test_not_of_complementary_or_never_fires(norm):
    engine = compile_premise("not (x is b or x is c)", f"or = {norm}")
    assert {engine(x) for x in np.linspace(0, 3, 301)} == {0}


def test_degree_of_one_up_to_rounding_counts_as_one():
    assert compile_premise("x is not third", "and = min")(0.3) == 0
    assert compile_premise("x is third and x is near", "and = drastic")(0.3) == 1


@pytest.mark.parametrize("implication", ["bounded", "nilpotent"])
@pytest.mark.parametrize("term", ["triangle(1, 2, 4)", "trapezoid(1, 2, 3, 4)", "gaussian(2, 1)"])
@pytest.mark.parametrize("defuzzifier", ["centroid", "mom"])
def test_implication_where_strength_and_height_sum_to_one_gives_default(
    implication, term, defuzzifier
):
    options = f"{implication=}, {defuzzifier=}, default = -1".replace("'", "")
    text = format_two_rules([0, 10], "triangle(20, 21, 22)", f"{term} with height = 0.9", options)
    assert fz.compile(fz.loads(text), jit=False)(0.1) == -1


@pytest.mark.parametrize("strength", [1e-5, 1e-12, 1e-20, 1e-200, 1e-300])
@pytest.mark.parametrize("implication", ["bounded", "nilpotent"])
def test_weak_implication_weighs_peaks_by_width(strength, implication):
    """The implied triangles have areas in the ratio 3 : 4 · (1/2)²."""
    text = format_two_rules(
        [0, 10], "triangle(0.5, 2, 3.5)", "triangle(5.1, 7.1, 9.1)", f"implication = {implication}"
    )
    text = text.replace("x is low", "x is high") + "with weight = 0.5"
    assert fz.compile(fz.loads(text))(strength) == pytest.approx((3 * 2 + 7.1) / 4, abs=1e-9)


@pytest.mark.parametrize("width", [1e-9, 1e-13, 1e-15])
@pytest.mark.parametrize("weight", [0.3, 1e-4, 1e-200])
@pytest.mark.parametrize("defuzzifier", ["centroid", "cog"])
def test_clipped_triangles_few_ulps_wide_keep_their_areas(width, weight, defuzzifier):
    a, b = (0.3 - width, 0.3, 0.3 + 2 * width), (0.8 - width, 0.8, 0.8 + width)
    text = format_two_rules([0, 1], f"triangle{a}", f"triangle{b}", f"defuzzifier = {defuzzifier}")
    text = text.replace("x is low", "x is high") + "with weight = 0.5"
    strengths = Fraction(weight), Fraction(weight) / 2
    areas = [
        (Fraction(t[2]) - Fraction(t[0])) * w * (2 - w)
        for t, w in zip((a, b), strengths, strict=True)
    ]
    expected = (areas[0] * Fraction(0.3) + areas[1] * Fraction(0.8)) / sum(areas)
    assert fz.compile(fz.loads(text), jit=False)(weight) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("sigma", [1e-14, 1e-20, 1e-60])
def test_clipped_gaussians_narrower_than_one_ulp_keep_their_areas(sigma):
    def compute_area(w):
        knee = math.sqrt(-2 * math.log(w))
        return w * knee + math.sqrt(math.pi / 2) * math.erfc(knee / math.sqrt(2))

    text = format_two_rules([0, 1], f"gaussian(0.3, {sigma})", f"gaussian(0.8, {2 * sigma})")
    a, b = compute_area(0.75), 2 * compute_area(0.25)
    expected = (0.3 * a + 0.8 * b) / (a + b)
    assert fz.compile(fz.loads(text), jit=False)(0.25) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("options", "first", "second", "expected"),
    [
        ("som, aggregation = sum", "rectangle(4, 5)", "rectangle(5, 10)", 5),
        ("lom, aggregation = probor", "rectangle(4, 5)", "triangle(5, 5, 10)", 5),
        ("mom, aggregation = sum", "rectangle(-1, 0)", "rectangle(0, 3)", 0),
        ("mom, aggregation = sum", "singleton(2)", "rectangle(2, 3)", 2),
        ("som, aggregation = sum, implication = product", "bell(9, 5, 12)", "bell(9, 3, 8)", 9),
        (
            "mom, aggregation = probor, implication = product",
            "bell(2.1, 1, 9)",
            "triangle(20, 21, 22)",
            2.1,
        ),
        (
            "som, aggregation = sum, implication = product",
            "gaussian(4, 300)",
            "gaussian(6, 300)",
            5,
        ),
        ("centroid, aggregation = drastic", "gaussian(1, 0.01)", "gaussian(2, 0.01)", 5),
        ("centroid, implication = drastic", "sigmoid(5, 90)", "pi-curve(0, 1, 2, 5)", 1.5),
        ("mom, implication = drastic, aggregation = sum", "gaussian(3, 1)", "cosine(3, 2)", 3),
    ],
)
def test_vertical_edges_flat_tops_and_tails_give_exact_result(options, first, second, expected):
    text = format_two_rules([0, 10], first, second, f"defuzzifier = {options}")
    assert fz.compile(fz.loads(text), jit=False)(0.5) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("excess", [1e-3, 1e-5, 1e-7])
def test_nilpotent_aggregation_finds_narrow_interval_where_sum_exceeds_one(excess):
    def compute_terms(y):
        return mpmath.exp(-((y - 3) ** 2) / 18), 0.4 * mpmath.exp(-((y - 6.1) ** 2) / 32)

    def compute_sum(y):
        return sum(compute_terms(y))

    peak = mpmath.findroot(lambda y: mpmath.diff(compute_sum, y), 3.5)
    w = float((1 + excess) / compute_sum(peak))
    left, right = (
        mpmath.findroot(lambda y: w * compute_sum(y) - 1, (peak, end), solver="bisect", maxsteps=99)
        for end in (0, 10)
    )
    crossing = mpmath.findroot(lambda y: compute_terms(y)[0] - compute_terms(y)[1], 7)

    def evaluate_aggregate(y):
        return 1 if left < y < right else w * max(compute_terms(y))

    knots = [0, left, right, crossing, 10]
    area, moment = (mpmath.quad(lambda y, n=n: y**n * evaluate_aggregate(y), knots) for n in (0, 1))
    options = "implication = product, aggregation = nilpotent"
    text = format_two_rules([0, 10], "gaussian(3, 3)", "gaussian(6.1, 4)", options)
    text = text.replace("x is low", "x is high") + "with weight = 0.4"
    assert fz.compile(fz.loads(text), jit=False)(w) == pytest.approx(float(moment / area), abs=1e-6)
