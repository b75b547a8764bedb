import json
import math
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings

import fuzzylang
from tests.cli.support import run_command
from tests.data.credit import APPLICANTS, CREDIT
from tests.engine.strategies import make_random_points, make_random_rulebase, seeds

RULEBASES = Path(__file__).parents[2] / "rulebases"
TEXT = """\
input x in [0, 10] "<b>$"
  lo = ramp(4, 0)
  hi = ramp(2, 6) with height = 0.5
output y in [0, 10]
  a = triangle(0, 2, 4)
  b = rectangle(3, 8)
R1: If x is lo Then y is a
If x is very hi Then y is b with weight = 0.5
"""


def explain_text(text, *point):
    return fuzzylang.compile(fuzzylang.loads(text), jit=False).explain(*point)


def compute_centroid(points):
    area = sum((b - a) * (p + q) / 2 for (a, p), (b, q) in pairwise(points))
    parts = (
        (b - a) * (p * (2 * a + b) + q * (a + 2 * b)) / 6 for (a, p), (b, q) in pairwise(points)
    )
    return sum(parts) / area


def test_explain_at_worked_point_matches_hand_calculation():
    explanation = explain_text(TEXT, 3)
    assert explanation.memberships == {"x": {"lo": 0.25, "hi": 0.125}}
    first, second = explanation.outputs["y"].rules
    assert (first.label, first.text) == ("R1", "R1: If x is lo Then y is a")
    assert (first.strength, second.strength) == (0.25, 1 / 128)
    assert (first.share, second.share) == pytest.approx((32 / 33, 1 / 33))
    assert second.points == ((0, 0), (3, 0), (3, 1 / 128), (8, 1 / 128), (8, 0), (10, 0))
    assert first.points[1] == pytest.approx((0.5, 0.25))


def test_explain_where_no_rule_fires_says_so():
    text = TEXT.replace("ramp(4, 0)", "ramp(1, 0)")
    explanation = explain_text(text, 1.5)
    output = explanation.outputs["y"]
    assert (math.isnan(output.value), output.rules, output.points) == (True, (), ())
    assert "y has no result\n  No rule fires." in str(explanation)
    assert "its default" in str(explain_text(text.replace("10]\n", "10] with default = 1\n"), 1.5))


def test_explain_with_no_result_names_the_cause():
    text = TEXT.replace("ramp(4, 0)", "ramp(1, 0)") + "output z\nIf y is any a Then z is 1/x"
    assert "z has no result\n  It needs y." in str(explain_text(text, 1.5))
    assert "z has no result: a formula has no finite value" in str(explain_text(text, 0))


def test_explain_with_formulas_gives_values_that_average_to_result():
    output = fuzzylang.compile(RULEBASES / "gain-schedule.fz", jit=False).explain(25, 2)
    throttle = output.outputs["throttle"]
    assert throttle.rules[0].value == pytest.approx(0.33)
    assert sum(rule.share * rule.value for rule in throttle.rules) == pytest.approx(throttle.value)


@pytest.mark.parametrize(
    ("implication", "areas"), [("min", (15 / 16, 35 / 2)), ("product", (3 / 4, 10))]
)
def test_explain_with_cog_gives_shares_of_area(implication, areas):
    text = f"""
        input x in [0, 1]
          lo, hi = partition(0, 1)
        output y in [0, 100] with defuzzifier = cog, implication = {implication}
          thin = triangle(0, 1, 2)
          wide = triangle(20, 60, 100)
        If x is lo Then y is thin
        If x is hi Then y is wide
    """
    explanation = explain_text(text, 0.25)
    thin, wide = (rule.share for rule in explanation.outputs["y"].rules)
    assert (thin, wide) == pytest.approx([area / sum(areas) for area in areas])
    assert thin * 1 + wide * 60 == pytest.approx(explanation.outputs["y"].value)
    assert "share of area" in str(explanation)


def test_explain_with_underflowed_strength_keeps_its_share():
    text = "input x in [0, 100]\n t = gaussian(0, 1)\noutput y\nIf x is t Then y is 3"
    [rule] = explain_text(text, 90).outputs["y"].rules
    assert (rule.strength, rule.share) == (0, 1)


def test_explain_with_chained_output_lists_its_memberships():
    explanation = fuzzylang.compile(RULEBASES / "greenhouse.fz", jit=False).explain(31, 70, 4)
    assert sum(explanation.memberships["stress"].values()) == pytest.approx(1)
    assert "vents" not in explanation.memberships


def test_repr_html_with_markup_in_unit_escapes_it():
    assert "x = 3 &lt;b&gt;$" in explain_text(TEXT, 3)._repr_html_()


@settings(max_examples=30)
@given(seeds)
def test_points_of_random_rulebases_have_the_engine_centroid(seed):
    rulebase = make_random_rulebase(
        seed, defuzzifier="centroid", samples=None, implication="min", aggregation="max"
    )
    explanation = fuzzylang.compile(rulebase, jit=False).explain(
        *make_random_points(rulebase, seed, 1)[0]
    )
    for output in rulebase.outputs:
        result, (low, high) = explanation.outputs[output.name], output.range
        if not output.options.samples and max((y for _, y in result.points), default=0) > 1e-3:
            assert compute_centroid(result.points) == pytest.approx(
                result.value, abs=0.01 * (high - low)
            )


def test_explain_command_prints_table_or_json():
    path = RULEBASES / "cruise.fz"
    table = run_command("explain", path, "speed-error=-2").out
    assert "0.4       43.2%          If speed-error is negative Then" in table
    data = json.loads(run_command("explain", path, "-2", "--json").out)
    assert data["outputs"]["change-in-throttle"]["value"] == pytest.approx(-32 / 37)
    assert run_command("explain", path).code == 2


def test_explain_with_path_and_table_row_gives_class_label_and_degrees():
    explanation = fuzzylang.explain(CREDIT, APPLICANTS, row=3)
    decision = explanation.outputs["decision"]
    assert (explanation.inputs["job"], decision.value, decision.label) == (
        "self-employed",
        "refer",
        "refer",
    )
    assert decision.degrees == {"decline": 0, "refer": 0.6, "approve": 0.4}
    with pytest.raises(fuzzylang.InputError, match="row must be an index below 5"):
        fuzzylang.explain(CREDIT, APPLICANTS, row=5)


def test_explain_fired_rule_without_area_names_that_cause():
    text = (
        "input x in [0, 1]\noutput y in [0, 1]\n  far = triangle(2, 3, 4)\nIf x < 2 Then y is far"
    )
    explanation = fuzzylang.compile(fuzzylang.loads(text), jit=False).explain(0.5)
    assert "y has no result: the rules that fire have no area" in str(explanation)
