"""`Always` and `temperature`, in each package that reads a rule-base."""

import contextlib
import math

import numpy as np
import pytest

import fuzzylang
from fuzzylang import plot
from fuzzylang.analysis.verification import compute_bounds
from fuzzylang.cli import main
from fuzzylang.learning import Approximator

CLASSIFIER = """\
input x in [0, 10]
  low, high = partition(2, 8)
output y in {no, yes} with aggregation = sum, temperature = 0.25

If x is high Then y is yes with weight = 0.9
base: Always y is no with weight = 0.4
Always y is yes with weight = 0.1
"""
REGRESSOR = """\
input x in [0, 10]
  low, high = partition(2, 8)
output y with defuzzifier = weighted-sum

If x is high Then y is 6
Always y is 3
"""
POINTS = np.array([0.0, 3.5, 5.0, 9.0])
HIGH = np.array([0, 0.25, 0.5, 1])


def test_batch_temperature_gives_logistic_probabilities():
    result = fuzzylang.compile(fuzzylang.loads(CLASSIFIER)).batch(POINTS, probabilities=True)
    expected = 1 / (1 + np.exp(-(0.9 * HIGH + 0.1 - 0.4) / 0.25))
    assert list(result) == ["y", "y-no-probability", "y-yes-probability"]
    assert result["y"].tolist() == ["no", "no", "yes", "yes"]
    assert result["y-yes-probability"] == pytest.approx(expected)
    assert result["y-no-probability"] == pytest.approx(1 - expected)


def test_batch_no_temperature_gives_score_shares():
    rulebase = fuzzylang.loads(CLASSIFIER.replace(", temperature = 0.25", ""))
    result = fuzzylang.compile(rulebase).batch({"x": POINTS}, probabilities=True)
    assert result["y-no-probability"] == pytest.approx(0.4 / (0.5 + 0.9 * HIGH))


def test_batch_no_rule_fires_gives_default_class_or_nan():
    text = CLASSIFIER.split("base:")[0].replace("= sum", "= sum, default = yes")
    with pytest.warns(fuzzylang.FuzzyWarning, match="missing"):
        result = fuzzylang.compile(fuzzylang.loads(text)).batch([0, math.nan], probabilities=True)
    np.testing.assert_array_equal(result["y-yes-probability"], [1, math.nan])


def test_batch_probabilities_without_classes_raises():
    with pytest.raises(fuzzylang.InputError, match="output with classes"):
        fuzzylang.compile(fuzzylang.loads(REGRESSOR)).batch(POINTS, probabilities=True)


def test_eval_probabilities_prints_columns(tmp_path, capsys):
    (path := tmp_path / "rules.fz").write_text(CLASSIFIER)
    with contextlib.suppress(SystemExit):
        main(["eval", str(path), "x=4", "--probabilities"])
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("0.25", "0", "must be positive"), (" in {no, yes}", "", "output with classes")],
)
def test_loads_invalid_temperature_raises(old, new, message):
    with pytest.raises(fuzzylang.RuleBaseError, match=message):
        fuzzylang.loads(CLASSIFIER.replace(old, new))


def test_loads_always_as_name_is_not_keyword():
    text = "input always in [0, 1]\n  always = ramp(0, 1)\noutput y\n"
    rulebase = fuzzylang.loads(text + "always: If always is always Then y is 2\nALWAYS, y is 4")
    assert fuzzylang.compile(rulebase)(1) == 3
    assert str(rulebase).endswith("\nAlways y is 4\n")


@pytest.mark.parametrize("suffix", [".fz", ".json"])
def test_save_native_format_round_trips(tmp_path, suffix):
    fuzzylang.save(rulebase := fuzzylang.loads(CLASSIFIER), path := tmp_path / f"rules{suffix}")
    assert fuzzylang.load(path) == rulebase


@pytest.mark.parametrize("suffix", [".fll", ".fis"])
def test_save_always_in_foreign_format_keeps_results(tmp_path, suffix):
    fuzzylang.save(fuzzylang.loads(REGRESSOR), path := tmp_path / f"rules{suffix}")
    assert fuzzylang.compile(fuzzylang.load(path)).batch(POINTS) == pytest.approx(3 + 6 * HIGH)


@pytest.mark.parametrize("text", [CLASSIFIER, REGRESSOR])
def test_check_always_leaves_no_gap_or_conflict(text):
    findings = fuzzylang.check(fuzzylang.loads(text))
    assert not {finding.code for finding in findings} & {"gap", "conflict", "dead-rule"}


def test_compute_bounds_always_adds_constant():
    bounds = compute_bounds(fuzzylang.loads(REGRESSOR), {"x": (0, 5)})["y"]
    assert bounds == pytest.approx((3, 6), abs=1e-2)


def test_jacobian_temperature_matches_finite_differences():
    approximator = Approximator(fuzzylang.loads(CLASSIFIER), move=("terms", "weights"))
    rows = POINTS[:, None]
    values = approximator(rows)
    assert values[:, 1] == pytest.approx(1 / (1 + np.exp(-(0.9 * HIGH - 0.3) / 0.25)))
    for index in range(len(approximator.theta)):
        expected = approximator.compute_difference(index, rows, values)
        assert approximator.zeta(rows)[..., index] == pytest.approx(expected, abs=1e-5)


def test_explain_always_lists_rule():
    assert "Always y is no" in str(fuzzylang.compile(fuzzylang.loads(CLASSIFIER)).explain(5))


def test_plot_rule_table_always_has_row():
    figure = plot.rules(fuzzylang.loads(CLASSIFIER))
    assert "Always" in {text.get_text() for ax in figure.axes for text in ax.texts}


SCALED = CLASSIFIER.split("base:")[0] + "Always y is scale(0.4) no and y is scale(0.1) yes\n"


def test_batch_scaled_classes_equal_weighted_rules():
    scaled, weighted = (
        fuzzylang.compile(fuzzylang.loads(text)).batch(POINTS, degrees=True)
        for text in (SCALED, CLASSIFIER)
    )
    np.testing.assert_equal(scaled, weighted)


def test_save_scaled_classes_in_fll_keeps_classes(tmp_path):
    with pytest.warns(fuzzylang.FuzzyWarning, match="written as a number|option temperature"):
        fuzzylang.save(fuzzylang.loads(SCALED), path := tmp_path / "rules.fll")
    codes = fuzzylang.compile(fuzzylang.load(path)).batch(POINTS)
    assert codes == pytest.approx([0, 0, 1, 1], abs=0.02)


def test_plot_inference_scaled_classes_draws_each_rule():
    text = SCALED + "If x is low and x > 1 Then y is scale(0.5) no"
    assert plot.inference(fuzzylang.loads(text), x=5).axes
    texts = {t.get_text() for ax in plot.rules(fuzzylang.loads(text)).axes for t in ax.texts}
    assert "scale(0.5) no" in {text.replace("\n", " ") for text in texts}


def test_loads_other_hedge_on_class_raises():
    with pytest.raises(fuzzylang.RuleBaseError, match="no hedge but scale"):
        fuzzylang.loads(SCALED.replace("scale(0.4)", "very"))


def test_call_unknown_word_with_option_is_missing():
    text = "input x in {a, b} with missing = b, unknown = missing\noutput y\n"
    text += "If x is a Then y is 1\nIf x is b Then y is 2"
    engine = fuzzylang.compile(fuzzylang.loads(text))
    assert [engine("c"), *engine.batch({"x": ["a", "c"]})["y"]] == [2, 1, 2]
    with pytest.raises(fuzzylang.RuleBaseError, match="input with categories"):
        fuzzylang.loads(CLASSIFIER.replace("10]", "10] with unknown = missing"))


SCALED = CLASSIFIER.replace(
    "base: Always y is no with weight = 0.4\nAlways y is yes with weight = 0.1",
    "Always y is scale(0.4) no and y is scale(0.1) yes",
)


def test_explain_shows_probabilities_and_class_of_each_conclusion():
    explanation = fuzzylang.compile(fuzzylang.loads(SCALED), jit=False).explain(5)
    expected = 1 / (1 + math.exp(-(0.55 - 0.4) / 0.25))
    probabilities = explanation.to_dict()["outputs"]["y"]["probabilities"]
    assert probabilities == pytest.approx({"no": 1 - expected, "yes": expected})
    rows = [line.split()[:4] for line in str(explanation).splitlines()]
    assert ["yes", "0.55", f"{expected:.4g}"] in [row[:3] for row in rows]
    assert [row[::2] for row in rows if "Always" in row] == [["0.4", "no"], ["0.1", "yes"]]


def test_save_foreign_format_warns_of_temperature(tmp_path):
    with pytest.warns(fuzzylang.FuzzyWarning) as records:
        fuzzylang.save(fuzzylang.loads(CLASSIFIER), tmp_path / "y.fll")
    assert sum("temperature of y is left out" in str(item.message) for item in records) == 1


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0.25", "0.5", "y: temperature = 0.5"),
        ("skip", "skip, unknown = missing", "job: unknown = missing"),
    ],
)
def test_list_changes_temperature_and_unknown_change_interface(old, new, expected):
    text = "input job in {a, b} with missing = skip\n" + CLASSIFIER
    before, after = fuzzylang.loads(text), fuzzylang.loads(text.replace(old, new))
    [change] = fuzzylang.analysis.list_changes(before, after)
    assert (change.new, change.changes_interface) == (expected, True)
