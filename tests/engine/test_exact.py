"""Known values, and the kinds of input on which sampling or careless arithmetic fails."""

import itertools
import math
from fractions import Fraction
from importlib.resources import files

import mpmath
import numpy as np
import pytest

import fuzzylang as fz
from fuzzylang.model.options import CHOICES


@pytest.fixture(params=[True, False], ids=["compiled", "python"])
def compile_text(request):
    return lambda text: fz.compile(fz.loads(text), jit=request.param)


def load_shipped(name, **options):
    rulebase = fz.load(files("fuzzylang.rulebases") / f"{name}.fz")
    [output] = rulebase.outputs
    return fz.compile(rulebase.replace(outputs=[output.replace(options=options)]))


def format_two_rules(limits, first, second, options="and = min", inputs="partition(0, 1)"):
    return f"""
        input x in [0, 1]
          low, high = {inputs}
        output y in {limits} with {options}
          a = {first}
          b = {second}
        If x is low Then y is a
        If x is high Then y is b
    """


@pytest.mark.parametrize(
    ("defuzzifier", "expected"),
    [("cog", -75 / 11), ("center-average", -7.5), ("centroid", -135 / 19)],
)
def test_engine_textbook_pendulum_gives_exact_fractions(defuzzifier, expected):
    engine = load_shipped("pendulum", defuzzifier=defuzzifier, and_="min", implication="min")
    assert engine(0, 3 * math.pi / 32) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [(101, [7.0169, 14.4585, 20.3414]), (None, [7.0151, 14.4530, 20.3445])],
)
def test_engine_tipper_gives_published_values(samples, expected):
    tips = load_shipped("tipper", samples=samples).batch([[2, 1], [4, 5], [7, 8]])
    assert tips.round(4).tolist() == expected


@pytest.mark.parametrize("width", [1e-3, 1e-7, 1e-10, 1e-12])
@pytest.mark.parametrize("aggregation", ["max", "sum", "probor"])
def test_centroid_narrow_triangles_is_exact(compile_text, width, aggregation):
    a, b = (0.3 - width, 0.3, 0.3 + 2 * width), (0.8 - width, 0.8, 0.8 + width)
    text = format_two_rules([0, 1], f"triangle{a}", f"triangle{b}", f"aggregation = {aggregation}")
    areas = [(Fraction(t[2]) - Fraction(t[0])) * w * (2 - w) for t, w in ((a, 0.75), (b, 0.25))]
    expected = (areas[0] * 0.3 + areas[1] * 0.8) / sum(areas)
    assert compile_text(text)(0.25) == pytest.approx(expected, abs=1e-9 + width / 2)


@pytest.mark.parametrize("width", [1e-2, 1e-5, 1e-9, 1e-12])
@pytest.mark.parametrize("implication", ["min", "product", "einstein"])
def test_centroid_narrow_gaussians_is_exact(compile_text, width, implication):
    sets = f"gaussian(0.3, {width})", f"gaussian(0.8, {2 * width})"
    implied = {
        "min": min,
        "product": lambda w, f: w * f,
        "einstein": lambda w, f: w * f / (1 + (1 - w) * (1 - f)),
    }[implication]

    def compute_area(w):
        knee = math.sqrt(-2 * math.log(w))
        return float(mpmath.quad(lambda z: implied(w, mpmath.exp(-z * z / 2)), [0, knee, 12]))

    expected = (0.3 * compute_area(0.75) + 0.8 * 2 * compute_area(0.25)) / (
        compute_area(0.75) + 2 * compute_area(0.25)
    )
    engine = compile_text(format_two_rules([0, 1], *sets, f"implication = {implication}"))
    assert engine(0.25) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("defuzzifier", ["centroid", "cog", "bisector", "mom", "center-average"])
@pytest.mark.parametrize(("origin", "unit"), [(0, 2.0**-700), (0, 2.0**700), (-(2.0**30), 1.0)])
def test_engine_scaled_and_shifted_range_gives_same_result(compile_text, defuzzifier, origin, unit):
    def compute_result(origin, unit):
        low, a, b, high = (origin + unit * y for y in (0, 0.25, 0.625, 1))
        sets = f"triangle({low}, {a}, {high})", f"gaussian({b}, {unit / 8})"
        engine = compile_text(format_two_rules([low, high], *sets, f"defuzzifier = {defuzzifier}"))
        return (engine(0.375) - origin) / unit

    assert compute_result(origin, unit) == pytest.approx(
        compute_result(0, 1), abs=1e-12 + math.ulp(origin) / unit
    )


@pytest.mark.parametrize("x", [1e-20, 1e-200, 1e-300])
@pytest.mark.parametrize(("implication", "expected"), [("min", 5.0), ("product", 4.0)])
def test_engine_weak_rule_fires(compile_text, x, implication, expected):
    text = format_two_rules(
        [0, 10], "triangle(20, 21, 22)", "triangle(1, 2, 9)", f"implication = {implication}"
    )
    assert compile_text(text)(x) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("sigma", [0.1, 1e-3])
@pytest.mark.parametrize("aggregation", ["max", "probor"])
def test_centroid_weak_rule_clips_distant_tail(compile_text, sigma, aggregation):
    sets = "triangle(20, 21, 22)", f"right-gaussian(9, {sigma})"
    knee = math.sqrt(-2 * math.log(1e-200))
    area = 1 + sigma * (
        knee + float(mpmath.sqrt(mpmath.pi / 2) * mpmath.erfc(knee / 2**0.5)) * 1e200
    )
    moment = 0.5 - sigma**2 * (knee**2 / 2 + 1)
    engine = compile_text(format_two_rules([0, 10], *sets, f"aggregation = {aggregation}"))
    assert engine(1e-200) == pytest.approx(9 + moment / area, abs=1e-8)


FAR = """
    input x in [0, 100]
      a = gaussian(5, 0.5)
      b = gaussian(95, 0.5)
    input z in [0, 100]
      c = sigmoid(0, -30)
    output y in [0, 10] with {options}
      p = triangle(1, 2, 3)
      q = triangle(6, 7, 8)
    If {premise} Then y is p
    If {other} Then y is q with weight = 0.5
"""


@pytest.mark.parametrize(
    ("premise", "options", "power"),
    [
        ("x is a", "and = min", 1),
        ("x is very a", "and = min", 2),
        ("x is somewhat a", "and = min", 0.5),
        ("x is intensify a", "and = min", 2),
        ("x is power(1.5) a", "and = min", 1.5),
        ("x is a and z is c", "and = product", 1),
        ("x is a and z is c", "and = einstein", 1),
        ("x is a and x is a", "and = hamacher", 1),
        ("x is a or x is very a", "or = probor", 1),
        ("x is a or x is a", "or = einstein", 1),
    ],
)
@pytest.mark.parametrize("method", ["center-average", "centroid", "cog"])
def test_engine_all_strengths_underflow_uses_logarithms(
    compile_text, premise, options, power, method
):
    other = premise.replace(" a ", " b ").removesuffix(" a") + (" b" if premise[-1] == "a" else "")
    text = FAR.format(premise=premise, other=other, options=f"{options}, defuzzifier = {method}")
    x = 50.004
    odds = 0.5 * math.exp(power * ((x - 5) ** 2 - (x - 95) ** 2) / (2 * 0.5**2))
    assert compile_text(text)(x, 60) == pytest.approx((2 + 7 * odds) / (1 + odds), abs=1e-9)


def test_weighted_sum_underflowed_strengths_gives_zero(compile_text):
    text = FAR.format(premise="x is a", other="x is b", options="defuzzifier = weighted-sum")
    assert compile_text(text)(50, 0) == 0


@pytest.mark.parametrize(
    ("method", "first", "second", "x", "expected"),
    [
        ("bisector", "triangle(0, 1, 2)", "triangle(6, 7, 8)", 0.5, 4),
        ("bisector", "triangle(0, 1, 2)", "triangle(2, 3, 4)", 0.5, 2),
        ("bisector", "cosine(1, 2)", "cosine(9, 2)", 0.5, 5),
        ("mom", "rectangle(0, 1)", "rectangle(5, 8)", 0.5, (0.5 + 3 * 6.5) / 4),
        ("mom", "singleton(1)", "singleton(8)", 0.5, 4.5),
        ("mom", "bell(3, 1, 4)", "gaussian(8, 1)", 0, 3),
        ("som", "sigmoid(2, 50)", "gaussian(8, 1)", 0, 10),
        ("lom", "triangle(10, 10, 12)", "triangle(0, 1, 2)", 0.25, 10),
        ("tsukamoto", "ramp(4, 0)", "sigmoid(5, 2)", 0.25, 0.75 + (5 - math.log(3) / 2) / 4),
        ("tsukamoto", "triangle(0, 0, 4)", "s-curve(6, 8)", 0.5, 4.5),
        ("tsukamoto", "ramp(4, 0)", "ramp(6, 8)", 1, 8),
        ("center-average", "trapezoid(-9, -4, 2, 3)", "gaussian(12, 1)", 0.5, 5.5),
        ("bisector, aggregation = sum", "gaussian(1, 0.1)", "gaussian(9, 0.1)", 0.5, 5),
        ("center-average", "sigmoid-difference(2, 20, 8, 20)", "0", 0, 5),
        ("center-average", "sigmoid-difference(2, 10, 8, 10)", "0", 0, 5),
        ("center-average", "sigmoid-product(2, 900, 8, -900)", "0", 0, 5),
        ("center-average", "bell(9.9, 3, 6)", "0", 0, 9.9),
        ("mom", "bell(9, 5, 12)", "0", 0, 9),
        ("mom, samples = 101", "3.01", "10", 0.1, 3),
        ("centroid", "bell(4, 2, 200)", "ramp(0, 1)", 0, 4),
        ("centroid", "gaussian(4, 1e200)", "ramp(0, 1)", 0, 5),
        ("centroid", "ramp(1e-30, 2e-30)", "concave(2e-30, 1e-30)", 0, 5),
        ("tsukamoto", "points(0, 0, 5, 0, 5, 1, 10, 1)", "ramp(6, 8)", 0, 5),
        ("cogs", "singleton(2)", "singleton(6)", 0.25, 3),
    ],
)
def test_engine_worked_examples_give_expected_values(
    compile_text, method, first, second, x, expected
):
    engine = compile_text(format_two_rules([0, 10], first, second, f"defuzzifier = {method}"))
    assert engine(x) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("method", ["centroid", "center-average", "cog", "mom"])
@pytest.mark.parametrize("norm", CHOICES["and"])
def test_engine_rule_grid_equals_individual_rules(method, norm):
    rng = np.random.default_rng(1)
    sizes = {"u": 20, "v": 4, "w": 3}
    lines = [f"output y in [0, 9] with defuzzifier = {method}, and = {norm}, default = -1"]
    lines.append("a, b, c = partition(1, 4, 8)")
    for name, size in sizes.items():
        lines.append(f"input {name} in [0, 1]")
        # Feet that miss the neighbours' peaks by rounding.
        step = 1 / (size - 1)
        peaks = [i * step for i in range(size)]
        lines += [f"t{i} = triangle({p - step}, {p}, {p + step})" for i, p in enumerate(peaks)]
    for cell in itertools.product(*map(range, sizes.values())):
        premise = " and ".join(f"{name} is HEDGE t{i}" for name, i in zip(sizes, cell, strict=True))
        lines.append(f"If {premise} Then y is {rng.choice(list('abc'))}")
    text = "\n".join(lines)
    X = rng.uniform(-0.1, 1.1, (500, 3))
    grid, plain = (fz.compile(fz.loads(text.replace("HEDGE", h))) for h in ("", "scale(1)"))
    with pytest.warns(fz.FuzzyWarning, match="outside its range"):
        np.testing.assert_allclose(grid.batch(X), plain.batch(X), atol=1e-9)


def test_engine_concluded_premise_reads_aggregated_strength(compile_text):
    text = (
        format_two_rules([0, 10], "triangle(0, 1, 2)", "triangle(5, 6, 7)")
        + """
        output z with defuzzifier = weighted-sum
        If x is very high Then y is a
        If y is concluded a Then z is 1
    """
    )
    assert [compile_text(text)(x).z for x in (0.25, 0.75)] == [0.75, 0.75**2]


def compile_far_tail(first, second, *rules, options="and = min"):
    lines = ["input x in [0, 100]", f"a = {first}", f"b = {second}", f"output y with {options}"]
    return "\n".join([*lines, *rules])


@pytest.mark.parametrize("x", [50, 57, 60, 900])
@pytest.mark.parametrize(("hedge", "power"), [("", 1), ("very", 2), ("somewhat", 0.5)])
def test_not_curve_rounding_to_one_keeps_precision(compile_text, x, hedge, power):
    rules = f"If x is not {hedge} a Then y is 0", "If x is not b Then y is 10"
    engine = compile_text(compile_far_tail("sigmoid(20, 1)", "sigmoid(22, 1)", *rules))
    assert engine(x) == pytest.approx(10 / (1 + power * math.exp(-2)), abs=1e-10)


def test_sigmoid_difference_underflow_keeps_result(compile_text):
    rules = "If x is a Then y is 0", "If x is b Then y is 10"
    engine = compile_text(
        compile_far_tail("sigmoid-difference(0, 20, 10, 20)", "gaussian(100, 1)", *rules)
    )
    assert engine(48) == pytest.approx(0, abs=1e-100)


def test_cogs_underflowed_strengths_aggregate_as_small_values(compile_text):
    rules = [f"If x is a Then y is {y}" for y in (0, 10, 10)]
    options = "defuzzifier = cogs, aggregation = probor"
    engine = compile_text(compile_far_tail("gaussian(0, 1)", "ramp(0, 1)", *rules, options=options))
    assert [engine(30), engine(45)] == pytest.approx([20 / 3] * 2)


def test_maxima_near_tie_selects_stronger_rule(compile_text):
    text = format_two_rules([0, 10], "triangle(0, 2, 4)", "triangle(6, 8, 10)", "defuzzifier = mom")
    text = text.replace("x is high", "x is low") + f"with weight = {1 - 3e-14}"
    assert compile_text(text)(0) == 5


@pytest.mark.parametrize(
    ("term", "hedge", "density"),
    [
        ("sigmoid(-25, 1)", "not", lambda y: 1 / (1 + mpmath.exp(y + 25))),
        ("gaussian(4, 1e6)", "not", lambda y: (y - 4) ** 2),
        ("sigmoid-difference(4, 5, 4.000000001, 5)", "", lambda y: mpmath.sech(2.5 * (y - 4)) ** 2),
    ],
)
def test_engine_sets_of_small_differences_keep_precision(compile_text, term, hedge, density):
    text = format_two_rules([0, 10], term, term, "aggregation = probor").replace(
        "y is a", f"y is {hedge} a"
    )
    area, moment = (mpmath.quad(lambda y, n=n: y**n * density(y), [0, 4, 10]) for n in (0, 1))
    assert compile_text(text)(0) == pytest.approx(float(moment / area), abs=1e-7)
