"""`per_rule`, `symmetric`, and the derivatives of a centroid."""

import numpy as np
import pytest

import fuzzylang
from fuzzylang import Approximator, InputError, tune
from tests.cli.support import run_command
from tests.learning.cases import read_shipped_text, sample_rows

PENDULUM = read_shipped_text("pendulum")
MAMDANI = PENDULUM.replace(" with defuzzifier = center-average", "")
EVEN = """
input x in [0, 10]
  low, middle, high = partition(1, 5, 9)
input mode in [0, 1]
  off, on = partition(0.1, 0.6)
output y
If x is low Then y is 4
If x is middle and mode is on Then y is 1
If x is middle and mode is off Then y is 2
If x is high Then y is 4
"""


def compute_force(X):
    return -12 * np.tanh(X[:, 0] + 0.2) - 6 * X[:, 1] + 2


@pytest.mark.parametrize("implication", ["min", "product"])
@pytest.mark.parametrize(
    ("terms", "tolerance"),
    [
        (("triangle(-1, 2, 6)", "trapezoid(3, 4, 5, 9) with height = 0.8", "ramp(4, 8)"), 1e-6),
        (("rectangle(1, 4)", "trapezoid(3, 3, 5, 9)", "points(2, 0, 6, 0.7, 9, 0.2)"), 1e-6),
        (("gaussian(2, 1)", "bell(5, 1, 2)", "sigmoid(7, 3)"), 1e-3),
    ],
    ids=["straight", "vertical", "curved"],
)
def test_zeta_centroid_matches_finite_differences(terms, tolerance, implication):
    rulebase = fuzzylang.loads(f"""
        input x in [0, 10]
          low = gaussian(1, 3)
          high = triangle(2, 8, 13)
        output y in [0, 10] with implication = {implication}
          a = {terms[0]}
          b = {terms[1]}
          c = {terms[2]}
        If x is low Then y is a
        If x is high Then y is c
        If x is very low or x is somewhat high Then y is b with weight = 0.6
    """)
    model, rows = Approximator(rulebase), sample_rows(rulebase, 50)
    values, zeta = model(rows), model.zeta(rows)
    for index, name in enumerate(model.names):
        expected = model.compute_difference(index, rows, values[:, None])[:, 0]
        np.testing.assert_allclose(zeta[:, index], expected, atol=tolerance, err_msg=name)
    np.testing.assert_allclose(model.assume_usable_rows()(rows), values, rtol=1e-12)


@pytest.mark.parametrize("text", [PENDULUM, MAMDANI], ids=["average", "centroid"])
def test_tune_symmetric_odd_rulebase_stays_odd(text):
    rulebase = fuzzylang.loads(text)
    X = sample_rows(rulebase, 200)
    fit = tune(rulebase, X, compute_force(X), symmetric=True, steps=8)
    engine, points = fuzzylang.compile(fit.rulebase), sample_rows(rulebase, 500, beyond=0.2, seed=1)
    np.testing.assert_allclose(engine.evaluate(points)[0], -engine.evaluate(-points)[0], atol=1e-10)
    assert fit.after.training["force"] < 0.8 * fit.before.training["force"]
    assert fit.rulebase.inputs != rulebase.inputs
    assert fit.notes == ("kept force odd in error, rate",)


def test_tune_symmetric_even_in_one_input_stays_even():
    rulebase = fuzzylang.loads(EVEN)
    X = sample_rows(rulebase, 200)
    fit = tune(rulebase, X, np.abs(X[:, 0] - 4.6).clip(0, 3) + X[:, 1], symmetric=True)
    low, middle, high = fit.rulebase.inputs[0].get_term_declarations()[0].peaks
    assert (low + high, middle) == (10, 5) and low > 1.5
    assert fit.rulebase.rules[0].conclusions == fit.rulebase.rules[3].conclusions
    assert fit.rulebase.inputs[1] != rulebase.inputs[1]


def test_tune_symmetric_asymmetric_rulebase_raises():
    rulebase = fuzzylang.loads(EVEN.replace("high Then y is 4", "high Then y is 5"))
    with pytest.raises(InputError, match="odd or even"):
        tune(rulebase, [[1, 1]], [1], symmetric=True)


def test_tune_per_rule_average_is_least_squares_solution():
    rulebase = fuzzylang.loads(PENDULUM)
    X = sample_rows(rulebase, 600)
    y = compute_force(X)
    fit = tune(rulebase, X, y, move="conclusions", per_rule=True, holdout=0)
    strengths = fuzzylang.compile(rulebase).compute_strengths(X, normalized=True)
    actual = [rule.conclusions[0].formula.compute_value({}) for rule in fit.rulebase.rules]
    np.testing.assert_allclose(actual, np.linalg.lstsq(strengths, y)[0], atol=1e-3)


def test_tune_per_rule_centroid_copies_unpinned_terms():
    rulebase = fuzzylang.loads(MAMDANI)
    X = sample_rows(rulebase, 200)
    options = {"move": "conclusions", "pin": "force.Z.peak", "steps": 8}
    shared, separate = (
        tune(rulebase, X, compute_force(X), per_rule=flag, **options) for flag in (False, True)
    )
    assert separate.before.training == pytest.approx(shared.before.training)
    assert separate.after.training["force"] < shared.after.training["force"]
    terms = [rule.conclusions[0].term for rule in separate.rulebase.rules]
    assert terms[0] == "PL-rule1" and terms.count("Z") == 5


def test_tune_command_per_rule_and_symmetric_writes_odd_table(tmp_path):
    rules, data, output = (tmp_path / name for name in ("rules.fz", "data.csv", "tuned.fz"))
    rules.write_text(PENDULUM, encoding="utf-8")
    X = sample_rows(fuzzylang.load(rules), 300)
    np.savetxt(
        data, np.c_[X, compute_force(X)], delimiter=",", header="error,rate,force", comments=""
    )
    assert run_command("tune", rules, data, "--per-rule", "--in-place").code == 2
    assert run_command("tune", rules, data, "--per-rule", "--symmetric", "-o", output).code == 0
    values = [
        rule.conclusions[0].formula.compute_value({}) for rule in fuzzylang.load(output).rules
    ]
    assert values == [-value for value in values[::-1]] and len(set(values)) == 25
