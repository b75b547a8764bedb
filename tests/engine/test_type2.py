"""Interval type-2 inference: published and hand-computed values, edge cases, and the interface."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import fuzzylang as fz
from tests.engine.test_type2_reference import assert_matches_reference

CONSTANTS = """
    input x in [0, 1]
      low, high = partition(0, 1) with lower-height = 0.5
    output y
    a: If x is low Then y is [1, 2]
    b: If x is high Then y is 10
"""
GAP = """
    input x in [0, 1]
      low, high = partition(0, 1) with lower-lag = 0.6
    output y in [0, 10]
      a = {}
      b = {}
    If x is low Then y is a
    If x is high Then y is b
"""


@pytest.fixture(params=[False, True], ids=["python", "jit"])
def compile_text(request):
    return lambda text: fz.compile(fz.loads(text), jit=request.param)


def compile_python(text):
    return fz.compile(fz.loads(text), jit=False)


@pytest.mark.parametrize(
    ("left", "right", "expected"), [(4.5, 5.5, (4.49285, 5.50715)), (3.5, 6.5, (3.15053, 6.84947))]
)
def test_compute_interval_uncertain_mean_matches_mendel(compile_text, left, right, expected):
    """Mendel, Uncertain Rule-Based Fuzzy Logic Systems (2001), example 9-4."""
    engine = compile_text(f"""
        input x in [0, 1]
        output y in [0, 10] with samples = 101
          a = two-gaussians({left}, 1, {right}, 1) with lower = gaussian-overlap({left}, {right}, 1)
        If x >= 0 Then y is a
    """)
    assert engine.compute_interval(0.5) == pytest.approx(expected, abs=5e-6)


def test_compute_interval_rectangles_matches_closed_form(compile_text):
    """Between the heights h and 1 on [0, 1], the left end is √h / (1 + √h)."""
    engine = compile_text("""
        input x in [0, 1]
          uncertain = [x, 1]
        output y in [0, 1]
          flat = rectangle(0, 1)
        If x is uncertain Then y is flat
    """)
    heights = np.array([0, 1e-200, 1e-30, 1e-12, 1e-4, 0.3, 1])
    expected = np.sqrt(heights) / (1 + np.sqrt(heights))
    low, high = engine.compute_interval(heights)
    assert low == pytest.approx(expected, abs=1e-9)
    assert high == pytest.approx(1 - expected, abs=1e-9)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", (2 / 0.875, 3.25 / 0.625)),
        ("with defuzzifier = weighted-sum", (1.625, 4)),
        ("with type-reduction = nie-tan", (3.625, 3.625)),
    ],
)
def test_compute_interval_constants_matches_hand_computation(compile_text, options, expected):
    """At 0.25 the strengths are [0.375, 0.75] and [0.125, 0.25]."""
    engine = compile_text(CONSTANTS.replace("output y", f"output y {options}"))
    assert engine.compute_interval(0.25) == pytest.approx(expected)
    assert engine(0.25) == pytest.approx(sum(expected) / 2)


@pytest.mark.parametrize("options", ["", "implication = product", "aggregation = probor"])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("triangle(1, 2, 3)", "triangle(4, 7, 8)", (1, 8)),
        ("gaussian(3, 0.01)", "triangle(4, 7, 8)", (0, 10)),
    ],
)
def test_compute_interval_no_lower_strength_is_hull(options, first, second, expected):
    text = GAP.format(first, second).replace("10]", f"10] with {options}" if options else "10]")
    assert compile_python(text).compute_interval(0.5) == pytest.approx(expected)


def test_compute_interval_no_lower_strength_is_hull_of_constants(compile_text):
    assert compile_text(GAP.format(2, "[7, 8]")).compute_interval(0.5) == (2, 8)


@pytest.mark.parametrize("conclusions", [(1, 2), ("1 + 0*x", "2 + 0*x")])
def test_compute_interval_weak_rule_behind_strong_one_counts(compile_text, conclusions):
    engine = compile_text(
        """
        input x in [0, 1]
          weak = [0, 1e-40]
          strong = [0, x]
        output y
        If x is strong Then y is {1}
        If x is weak Then y is {0}
        """.format(*conclusions)
    )
    low, _ = engine.compute_interval(np.linspace(0.01, 1, 100))
    assert low == pytest.approx(1)


@pytest.mark.parametrize("terms", [(0, 1), ("rectangle(0, 1)", "rectangle(1, 2)")])
@pytest.mark.parametrize("x", [0.5, 30, 50, 500])
def test_compute_interval_underflow_depends_only_on_ratios(compile_text, terms, x):
    """Both rules have the strengths [w / 2, w], however small w is."""
    engine = compile_text(
        """
        input x in [0, 1000]
          near = gaussian(0, 1) with lower-height = 0.5
        output y in [0, 2]
          a = {}
          b = {}
        If x is near Then y is a
        If x is near Then y is b
        """.format(*terms)
    )
    end = 2 / (1 + math.sqrt(2))
    expected = (1 / 3, 2 / 3) if terms == (0, 1) else (end, 2 - end)
    assert engine.compute_interval(x) == pytest.approx(expected, abs=1e-9)


def test_compute_interval_only_lower_strengths_underflow_uses_their_ratios(compile_text):
    """At 20 the lower strength of the first rule, e^-800, equals the upper one of the second."""
    engine = compile_text("""
        input x in [-50, 50]
          a = gaussian(0, 1) with lower = gaussian(0, 0.5)
          b = gaussian(-20, 1) with lower = gaussian(-20, 0.5)
        output y
        If x is a Then y is 1
        If x is b Then y is 0
    """)
    assert engine.compute_interval(20) == pytest.approx((0.5, 1))


@pytest.mark.parametrize("implication", ["min", "product"])
@pytest.mark.parametrize("shape", ["gaussian({}, 0.3)", "triangle({0} - 2, {0}, {0} + 1)"])
def test_compute_interval_tiny_lower_set_matches_reference(implication, shape):
    rulebase = fz.loads(f"""
        input x in [0, 1]
          uncertain = [x, 1]
        output y in [0, 10] with implication = {implication}
          a = {shape.format(4)} with lower-height = 0.7
          b = {shape.format(5)} with lower-height = 0.9
        If x is uncertain Then y is a
        If x is very uncertain Then y is b with weight = 0.5
    """)
    assert assert_matches_reference(rulebase, [[1e-5], [1e-12], [1e-25]], jit=False) == 3


@pytest.mark.parametrize("conclusion", ["t{}", "[{0}, {0} + 1]", "[{}*x - z, x]"])
def test_compute_interval_rule_grid_matches_reference(conclusion):
    rules = "\n".join(
        f"If x is t{i} and z is t{j} Then y is {conclusion.format((i * j + i) % 5)}"
        f" with weight = {1 - i / 10}"
        for i in range(5)
        for j in range(5)
    )
    rulebase = fz.loads(f"""
        input x in [0, 4]
          t0, t1, t2, t3, t4 = partition(0, 1, 2, 3, 4) with lower-lag = 0.3, lower-height = 0.9
        input z in [0, 4]
          t0 = ramp(1, 0)
          t1 = triangle(0, 1, 2) with lower = triangle(0.2, 1, 1.5), lower-height = 0.5
          t2 = triangle(1, 2, 3) with lower-height = 0.7
          t3 = triangle(2, 3, 4) with lower-lag = 0.6
          t4 = ramp(3, 4) with lower = ramp(3.5, 4.5)
        output y in [0, 10]
          t0, t1, t2, t3, t4 = partition(0, 2, 5, 7, 10) with lower-lag = 0.1
        {rules}
        Otherwise y is {conclusion.format(4)}
    """)
    instructions = fz.compile(rulebase, jit=False).evaluator.executor.program.instructions
    assert "look_up_cell" in {item.kernel_loop.kernel.__name__ for item in instructions}
    points = np.random.default_rng(0).uniform(0, 4, (6, 2)).tolist()
    assert assert_matches_reference(rulebase, points, jit=True) == 6


def test_compute_interval_chained_outputs_match_reference():
    rulebase = fz.loads("""
        input x in [0, 1]
          low, high = partition(0, 1) with lower-lag = 0.2
        output y in [0, 10]
          a, b = partition(0, 10) with lower-height = 0.6
        output z in [0, 10]
        If x is low Then y is a
        If x is not low Then y is b
        If y is concluded a Then z is 1
        If not (y is concluded b) and y is a Then z is [2, 3]
        Otherwise z is 9
    """)
    assert assert_matches_reference(rulebase, [[0.1], [0.45], [0.9]], jit=False) == 6
    result = fz.compile(rulebase, jit=False).compute_interval(x=0.45)
    assert result._fields == ("y", "z")


def test_compute_interval_missing_input_is_skipped_or_nan(compile_text):
    engine = compile_text(CONSTANTS + "If x is missing Then y is [4, 5]")
    assert engine.compute_interval(None) == (4, 5)
    engine = compile_text(CONSTANTS)
    with pytest.warns(fz.FuzzyWarning):
        low, high = engine.compute_interval(pd.Series([0, None], index=["p", "q"]))
    assert [low["p"], high["p"]] == [1, 2]
    assert np.isnan([low["q"], high["q"]]).all()
    with pytest.raises(fz.InputError):
        engine.compute_interval(None)


def test_compute_interval_default_clamp_and_type1_give_expected_ends():
    engine = compile_python("""
        input x in [0, 1]
          high = ramp(0.5, 1) with lower-height = 0.5
        output y in [0, 1] with default = 0.25, outside = clamp
        output z
        output c in {no, yes}
        If x is high Then y is [0.5, 2]
        If x >= 0 Then z is 3 and c is yes
    """)
    assert engine.compute_interval(0) == ((0.25, 0.25), (3, 3), ("yes", "yes"))
    assert engine.compute_interval(1).y == (0.5, 1)
    assert np.array(engine.compute_interval(np.array([0, 1])).y).tolist() == [
        [0.25, 0.5],
        [0.25, 1],
    ]


def test_engine_undefined_formula_raises_only_where_its_rule_fires(compile_text):
    engine = compile_text("""
        input x in [-1, 1]
          any-x = rectangle(-1, 1)
          far = ramp(-0.5, -1) with lower-lag = 0.9
        output y
        If x is any-x Then y is 1
        If x is far Then y is sqrt(x)
    """)
    assert engine(-0.25) == 1
    with pytest.raises(fz.UndefinedResult):
        engine(-0.6)


def test_center_average_type2_shape_is_between_its_peaks():
    text = GAP.format("triangle(0, 2, 6) with lower = triangle(1, 3, 5), lower-height = 0.5", 9)
    assert compile_python(text).compute_interval(0) == (2, 3)


def test_batch_details_use_middles_of_intervals(compile_text):
    engine = compile_text(GAP.format("triangle(1, 2, 3)", "triangle(4, 7, 8)"))
    columns = engine.batch([[0.2]], labels=True, degrees=True, reasons=1)
    assert [columns["y-a"][0], columns["y-b"][0]] == pytest.approx([0.65, 0.1])
    assert columns["y-label"][0] == "a"
    assert columns["y-reasons"][0] == "If x is low Then y is a"
    assert engine.compute_strengths([[0.2]])[0] == pytest.approx([0.65, 0.1])


def test_explain_shows_intervals():
    explanation = compile_python(CONSTANTS).explain(0.25)
    first = explanation.outputs["y"].rules[0]
    assert (first.strength_interval, first.value_interval) == ((0.375, 0.75), (1, 2))
    assert explanation.membership_intervals["x"]["high"] == (0.125, 0.25)
    assert explanation.outputs["y"].interval == pytest.approx((16 / 7, 5.2))
    assert "[0.375, 0.75]" in str(explanation)
    assert "in [2.285714286, 5.2]" in str(explanation)
    data = json.loads(json.dumps(explanation.to_dict()))
    assert data["outputs"]["y"]["rules"][1]["lower_points"] == [[10, 0.125]]


def test_explain_sets_have_both_bounds():
    text = GAP.format("triangle(1, 2, 3) with lower-height = 0.4", "triangle(4, 7, 8)")
    output = compile_python(text).explain(0.2).outputs["y"]
    heights = [
        max(height for _, height in points) for points in (output.lower_points, output.points)
    ]
    assert heights == pytest.approx([0.4, 0.8])


@pytest.mark.parametrize("x", [1, 36, 40, 700, 1000])
def test_compute_interval_complement_of_lagged_tail_still_fires(compile_text, x):
    """Both bounds of `not high` are positive, even where the sigmoid rounds to 1."""
    engine = compile_text("""
        input x in [0, 1000]
          high = sigmoid(0, 1) with lower-lag = 0.4
        output y
        If x is not high Then y is [1, 2]
    """)
    assert engine.compute_interval(x) == pytest.approx((1, 2))
