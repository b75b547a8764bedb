"""`tune`, `Approximator` and `Adapter` on constants, categories, classes and missing values."""

import re

import numpy as np
import pandas as pd
import pint
import pytest

import fuzzylang
from fuzzylang import Adapter, Approximator, FuzzyClassifier, FuzzyRegressor, InputError, tune
from fuzzylang.learning.core.memberships import compute_memberships
from fuzzylang.shapes import SHAPES
from tests.cli.support import run_command

ALL_GROUPS = "conclusions,terms,weights,constants"
PREMISES = """
const limit = 0.4
const retirement = 70
input income in [0, 200] with missing = skip
  low, high = partition(20, 100)
input savings in [0, 50] like income
input age in [18, 90] with missing = 40
input job in {employed, freelance, unemployed}
  secure = categories(employed = 1, freelance = 0.5)  # a comment
derived burden in [0, 1] = savings / (income + 50)
  light, heavy = partition(limit^2, limit)
"""
SCORE = f"""{PREMISES}
output score in [0, 100] with defuzzifier = center-average
  bad, fair, good = partition(10, 50, 90)
If income is missing or age >= retirement Then score is bad with weight = 0.7
If job is secure and burden is light and savings is not low Then score is good
If income is very high Then score is 60 + 0.1*income - limit*age
Otherwise score is fair
"""
DECISION = f"""{PREMISES}
output decision in {{refer, approve, decline}}
If job is unemployed Then decision is decline with weight = 0.9
If income is high and savings is high Then decision is approve with weight = 0.95
If job is secure and burden is light Then decision is approve with weight = 0.55
Otherwise decision is refer
"""
CONSTANTS = """
const a = 1
const gain = 2
input x in [-3, 3]
  N, Z, P = partition(-a, 0, a)
output y
If x is N Then y is -gain
If x is Z Then y is 0
If x is P Then y is gain
"""
INHERITED_FORMULAS = """
input x in [0, 10]
  near = exp(-0.1*(x - 4)^2)
  wide = gaussian(6, 3)
input z in [-1, 1] like x
output u in [0, 10]
  fixed = 3
  sloped = 2 - x
output v in [100, 300] like u
If x is near Then u is fixed and v is sloped
If z is near or z is wide Then u is sloped and v is fixed
"""


def create_applicants(row_count=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": rng.uniform(0, 200, row_count),
            "savings": rng.uniform(0, 50, row_count),
            "age": rng.uniform(18, 90, row_count),
            "job": rng.choice(["employed", "Freelance", "unemployed"], row_count),
        }
    )
    frame.loc[::9, "income"] = frame.loc[::7, "age"] = np.nan
    return frame


def evaluate_text(text, frame):
    return fuzzylang.compile(fuzzylang.loads(text)).batch(frame).iloc[:, -1]


def remove_numbers(text):
    return re.sub(r"[-+\d. ]", "", text)


@pytest.mark.parametrize(
    "text",
    [SCORE, DECISION, DECISION.replace("decline}", "decline} with aggregation = probor")],
    ids=["score", "max", "probor"],
)
def test_zeta_decision_constructs_matches_finite_differences(text):
    model, frame = Approximator(fuzzylang.loads(text), ALL_GROUPS), create_applicants(60)
    model = model.with_theta(model.theta * np.linspace(0.97, 0.99, len(model.theta)))
    zeta = model.zeta(frame)
    for index, parameter in enumerate(model.parameters):
        step = np.eye(len(model.theta))[index] * 1e-6 * parameter.scale
        # A separate rule-base, so that neither the parameter map nor the chain rule is used.
        after, before = (
            Approximator(model.with_theta(model.theta + s).rulebase, ())(frame)
            for s in (step, -step)
        )
        tolerance = 1e-5 * np.abs(after).max() / parameter.scale
        expected = (after - before) / (2 * step[index])
        np.testing.assert_allclose(
            zeta[..., index], expected, atol=tolerance, err_msg=parameter.name
        )


@pytest.mark.parametrize("text", [SCORE, CONSTANTS, INHERITED_FORMULAS], ids=range(3))
def test_with_theta_any_construct_matches_compiled_rulebase(text):
    model = Approximator(fuzzylang.loads(text), ALL_GROUPS)
    model = model.with_theta(model.theta * np.linspace(0.8, 0.95, len(model.theta)))
    bounds = np.array([variable.range for variable in model.rulebase.inputs]).T
    rows = np.random.default_rng(0).uniform(*bounds, (80, bounds.shape[1])).round()
    expected = fuzzylang.compile(fuzzylang.loads(str(model.rulebase))).evaluate(rows)[0]
    np.testing.assert_allclose(model(rows).reshape(expected.shape), expected, atol=1e-11)


def test_tune_constants_recovers_them_and_keeps_expressions():
    x = np.linspace(-3, 3, 200)
    fit = tune(fuzzylang.loads(CONSTANTS), x, 5 * np.clip(x / 1.5, -1, 1), move="constants")
    expected = CONSTANTS.replace("a = 1", "a = 1.5").replace("gain = 2", "gain = 5")
    assert fuzzylang.language.rewrite(CONSTANTS, fit.rulebase) == expected


def test_tune_default_move_keeps_constants_with_note():
    x = np.linspace(-3, 3, 200)
    fit = tune(fuzzylang.loads(CONSTANTS), x, np.tanh(x - 0.3))
    text = fuzzylang.language.rewrite(CONSTANTS, fit.rulebase)
    assert text != CONSTANTS and remove_numbers(text) == remove_numbers(CONSTANTS)
    assert "const a = 1\nconst gain = 2\n" in text and "y is -gain\n" in text
    assert fit.notes == ('did not move a, gain: add "constants" to move',)


# The limit on a² is linearized at a = 1, which gives a >= 2/3.
@pytest.mark.parametrize(("peak", "expected"), [("a", 1 / 3), ("a^2", 4 / 9)])
def test_tune_constant_in_term_obeys_width_limits(peak, expected):
    rulebase = fuzzylang.loads(CONSTANTS.replace("-a, 0, a", f"-({peak}), 0, {peak}"))
    x = np.linspace(-3, 3, 200)
    fit = tune(rulebase, x, 2 * np.sign(x), move="constants", pin="gain")
    assert expected <= fit.rulebase.inputs[0].terms[2].parameters[1] < expected + 0.01


def test_approximator_constant_in_range_or_pinned_term_is_excluded():
    assert Approximator(fuzzylang.loads(CONSTANTS), "constants", "x.P").names == ("gain",)
    rulebase = fuzzylang.loads(CONSTANTS.replace("[-3, 3]", "[-3*a, 3*a]"))
    assert Approximator(rulebase, "constants").names == ("gain",)


def test_approximator_pinned_inherited_term_pins_source():
    names = Approximator(fuzzylang.loads(SCORE), "terms", "savings").names
    assert names == ("job.secure.freelance",)


def test_tune_command_words_and_blanks_changes_only_numbers(tmp_path):
    rules, data, output = (tmp_path / name for name in ("rules.fz", "data.csv", "tuned.fz"))
    frame = create_applicants()
    truth = SCORE.replace("(20, 100)", "(30, 120)").replace("freelance = 0.5", "freelance = 0.3")
    frame.assign(score=evaluate_text(truth, frame)).to_csv(data, index=False)
    rules.write_text(SCORE)
    result = run_command("tune", rules, data, "-o", output, "--move", "terms")
    assert "on the 400 training rows" in result.out
    assert output.read_text() == truth


@pytest.mark.parametrize("convert", [pd.Series, list, np.asarray])
def test_tune_class_output_improves_accuracy(convert):
    frame = create_applicants()
    labels = evaluate_text(DECISION.replace("(20, 100)", "(70, 150)"), frame).astype(str).tolist()
    fit = tune(fuzzylang.loads(DECISION), frame, convert(labels))
    for errors, text in ((fit.before, DECISION), (fit.after, str(fit.rulebase))):
        assert errors.accuracy == {"decision": np.mean(evaluate_text(text, frame) == labels)}
    assert fit.after.accuracy["decision"] > max(0.96, fit.before.accuracy["decision"])
    assert "accuracy of decision on the 400 training rows" in str(fit)


@pytest.mark.parametrize("seed", range(4))
def test_tune_class_output_noisy_labels_never_loses_accuracy(seed):
    frame, rng = create_applicants(80), np.random.default_rng(seed)
    labels = np.array(evaluate_text(DECISION, frame), dtype=object)
    labels[rng.choice(80, 8)] = "refer"
    fit = tune(fuzzylang.loads(DECISION), frame, labels, move="terms,weights", steps=8)
    accuracy = np.mean(evaluate_text(str(fit.rulebase), frame) == labels)
    assert accuracy >= np.mean(evaluate_text(DECISION, frame) == labels)


@pytest.mark.parametrize("convert", [pd.DataFrame, pd.DataFrame.to_numpy])
def test_classifier_class_output_predicts_as_its_rulebase(convert):
    frame = create_applicants(120)
    labels = np.where(frame["savings"] > 20, "approve", "refer")
    model = FuzzyClassifier(fuzzylang.loads(DECISION)).fit(convert(frame), labels)
    assert model.classes_.tolist() == ["approve", "decline", "refer"]
    expected = evaluate_text(str(model.rulebase_), frame).tolist()
    assert model.predict(convert(frame)).tolist() == expected
    probabilities = model.predict_proba(convert(frame))
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == expected
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_regressor_categorical_columns_fits():
    frame = create_applicants(120)
    y = evaluate_text(SCORE.replace("(10, 50, 90)", "(15, 45, 80)"), frame)
    model = FuzzyRegressor(fuzzylang.loads(SCORE), move="conclusions").fit(frame, y)
    np.testing.assert_allclose(model.predict(frame), y, atol=1e-3)
    with pytest.raises(InputError, match="use FuzzyClassifier"):
        FuzzyRegressor(fuzzylang.loads(DECISION)).fit(frame, y.to_numpy())


def test_adapter_decision_constructs_converges():
    frame = create_applicants(300)
    y = evaluate_text(SCORE.replace("(10, 50, 90)", "(15, 45, 80)"), frame)
    adapter, rows = Adapter(fuzzylang.loads(SCORE), forgetting=1), frame.to_numpy().tolist()
    for row, target in zip(rows, y, strict=True):
        adapter.update(row, target)
    np.testing.assert_allclose([adapter(*row) for row in rows], y, atol=0.02)
    assert "limit*age" in str(adapter.rulebase).replace(" ", "")
    with pytest.raises(InputError, match="it has classes"):
        Adapter(fuzzylang.loads(DECISION))


def test_adapter_quantities_are_converted():
    rulebase = fuzzylang.loads("""
        input load in [0, 100] "%"
          any-load = ramp(-2, -1)
        output heat "degC"
        If load is any-load Then heat is 2*load + 0
    """)
    adapter = Adapter(rulebase, "gradient", gain=1)
    assert adapter(pint.Quantity(10, "%")) == 20
    assert adapter.update(pint.Quantity(10, "%"), pint.Quantity(68, "degF")) == pytest.approx(0)
    adapter.correct((pint.Quantity(10, "%"),), pint.Quantity(9, "degF"))
    assert adapter(10) == pytest.approx(25, abs=0.01)


@pytest.mark.parametrize("name", SHAPES)
def test_compute_memberships_any_shape_matches_scalar_function(name):
    shape, x = SHAPES[name], np.linspace(-2, 8, 81)
    parameters = (1, 0.2, 3, 0.9) if shape.is_variadic else (1, 2, 3, 5)[: len(shape.kinds)]
    expected = [shape.compute_membership(value, parameters) for value in x.tolist()]
    np.testing.assert_allclose(compute_memberships(shape, x, parameters), expected, atol=1e-15)


def test_tune_constant_in_height_recovers_it():
    rulebase = fuzzylang.loads("""
        const level = 0.9
        input x in [0, 10]
          near = gaussian(5, 2) with height = level
        output y with defuzzifier = weighted-sum
        If x is near Then y is 1
    """)
    x = np.linspace(0, 10, 40)
    fit = tune(rulebase, x, 0.6 * np.exp(-((x - 5) ** 2) / 8), move="constants")
    assert fit.rulebase.constants[0].value == 0.6
