"""`learn(method="sparse")`, from a table to the file, the command and the estimators."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import FuzzyClassifier, FuzzyRegressor, InputError, learn
from fuzzylang.analysis import verify_requirements
from tests.cli.support import run_command


def make_loans(row_count=240, seed=0):
    rng = np.random.default_rng(seed)
    job = rng.choice(["employed", "Self employed", "none"], row_count)
    income, owns_home = rng.uniform(10, 90, row_count).round(1), rng.random(row_count) < 0.5
    income[::20] = 50
    risk = (60 - income) / 10 + 4 * (job == "none") - 2 * owns_home + rng.normal(0, 0.3, row_count)
    income[::20] = np.nan
    return pd.DataFrame(
        {
            "customer": [f"C{index}" for index in range(row_count)],
            "LoanId": rng.permutation(row_count) + 1000,
            "job": job,
            "income (kEUR)": income,
            "owns home": owns_home,
            "noise": rng.random(row_count),
            "risk": risk,
        }
    )


LOANS = make_loans()
X, RISK = LOANS.drop(columns="risk"), LOANS.risk
DEFAULTED = pd.Series(np.where(RISK > 1, "yes", "no"), name="defaulted")
GRADE = pd.Series(np.array(["A", "A-", "B+", "none"])[np.digitize(RISK, [-1, 1, 4])], name="grade")


def evaluate_table(rulebase, table, **options):
    return fuzzylang.compile(rulebase, jit=False).batch(table, **options)


@pytest.mark.parametrize("target", [RISK, DEFAULTED, GRADE], ids=lambda target: target.name)
def test_learn_mixed_table_gives_file_with_reported_error(target):
    fit = learn(X, target, cross_validate=False)
    rulebase = fuzzylang.loads(fit.text)
    assert (fit.method, fit.rows, rulebase) == ("sparse", len(X), fit.rulebase)
    assert [v.name for v in rulebase.inputs][:3] == ["job", "income", "owns-home"]
    assert "identifiers: customer, LoanId" in fit.notes[0]
    assert not [d for d in fuzzylang.check(rulebase) if d.severity != "note" or d.code == "gap"]
    predicted = evaluate_table(rulebase, X)[target.name]
    if target is RISK:
        assert fit.after.training["risk"] == pytest.approx(np.mean((predicted - RISK) ** 2) ** 0.5)
        assert fit.after.training["risk"] < 0.7
    else:
        assert fit.after.accuracy[target.name] == pytest.approx(np.mean(predicted == target))
        assert fit.after.accuracy[target.name] > 0.85


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda f: f.to_dict("list")])
def test_learn_other_table_type_gives_same_rulebase(convert):
    table = X.assign(defaulted=DEFAULTED)
    expected = learn(table, "defaulted", cross_validate=False).rulebase
    assert learn(convert(table), "defaulted", cross_validate=False).rulebase == expected


def test_learn_unlabeled_rows_keeps_every_input():
    rows = X.iloc[:, 2:].to_numpy().tolist()
    fit = learn(rows, DEFAULTED.tolist(), cross_validate=False)
    assert [variable.name for variable in fit.rulebase.inputs] == ["x1", "x2", "x3", "x4"]
    assert np.mean(evaluate_table(fit.rulebase, rows) == DEFAULTED) > 0.9


def test_learn_comments_state_coverage_and_precision():
    table = {"sky": ["clear"] * 100 + ["grey"] * 300}
    rain = ["no"] * 90 + ["yes"] * 10 + ["no"] * 60 + ["yes"] * 240
    fit = learn(table, rain)
    assert (
        "# coverage 25%, precision 90%\nIf sky is clear Then y is no" in fit.text
        or "# coverage 75%, precision 80%\nIf sky is grey Then y is yes" in fit.text
    )
    assert fit.after.confusion == {
        "y": {"no": {"no": 90, "yes": 60}, "yes": {"no": 10, "yes": 240}}
    }
    assert str(fit).splitlines()[-2].split() == ["no", "90", "60", "0.600"]
    result = evaluate_table(fit.rulebase, {"sky": ["clear", "grey"]}, probabilities=True)
    assert result["y-yes-probability"] == pytest.approx([0.1, 0.8], abs=0.01)


@settings(max_examples=12)
@given(st.integers(0, 99), st.sampled_from([2, 3, 7]), st.integers(1, 12), st.integers(1, 3))
def test_learn_limits_include_always_rule(seed, class_count, max_rules, max_conditions):
    table = make_loans(120, seed)
    y = table.pop("risk").rank().mul(class_count).floordiv(121)
    limits = {"max_rules": max_rules, "max_conditions": max_conditions}
    fit = learn(table, y, classes=True, cross_validate=False, **limits)
    assert len(fit.rulebase.rules) <= max_rules
    assert max(len(rule.get_conditions()) for rule in fit.rulebase.rules) <= max_conditions
    predicted = evaluate_table(fuzzylang.loads(fit.text), table)["risk"].astype(float)
    assert np.mean(predicted == y) == pytest.approx(fit.after.accuracy["risk"])


@pytest.mark.parametrize("target", [RISK, DEFAULTED], ids=lambda target: target.name)
def test_learn_monotone_writes_provable_requirements(target):
    monotone = {"income": "decreasing", "noise": "increasing"}
    rulebase = learn(X, target, monotone=monotone, cross_validate=False).rulebase
    assert f"require {target.name} decreases with income" in str(rulebase)
    assert [result.status for result in verify_requirements(rulebase)] == ["proved"] * 2


def test_learn_balanced_class_weight_raises_rare_recall():
    x = np.random.default_rng(0).normal(size=1000)
    y = np.arange(1000) < 50
    fits = (learn({"x": x + 1.5 * y}, y, class_weight=weight) for weight in (None, "balanced"))
    plain, balanced = (fit.after.confusion["y"]["true"]["true"] for fit in fits)
    assert plain < 20 < 33 < balanced


def test_learn_sample_weight_in_any_unit_gives_same_rulebase():
    weights = np.random.default_rng(0).uniform(1, 30, len(X))
    first, second, unweighted = (
        learn(X, RISK, sample_weight=w, cross_validate=False).rulebase
        for w in (weights / 1024, weights * 1024, None)
    )
    assert first == second != unweighted


def test_learn_clusters_with_sample_weight_equals_repeated_rows():
    x, counts = np.linspace(0, 3, 40), np.arange(40) % 3
    expected = learn(x.repeat(counts), np.sin(x).repeat(counts), rules=2).rulebase
    assert learn(x, np.sin(x), sample_weight=counts, rules=2).rulebase == expected


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (GRADE, {"monotone": {"income": "increasing"}}, "grade has 4 classes"),
        (RISK, {"monotone": {"job": "increasing"}}, "job has categories"),
        (RISK, {"monotone": {"incom": "increasing"}}, 'did you mean "income"'),
        (RISK, {"monotone": {"income": "up"}}, '"increasing" or "decreasing"'),
        (GRADE, {"rules": 3}, "grade holds classes"),
        (RISK, {"rules": 3, "max_rules": 3}, "does not take rules"),
        (RISK, {"method": "grid", "max_rules": 3}, 'only the method "sparse" takes max_rules'),
        (RISK, {"max_conditions": 0}, "max_conditions must be an integer"),
        (RISK, {"sample_weight": -np.ones(240)}, "not negative"),
        (RISK, {"class_weight": "balanced"}, "240 classes"),
        (GRADE, {"class_weight": {"C": 2}}, 'class_weight has "C"'),
        (["same"] * 240, {}, "one class"),
    ],
)
def test_learn_invalid_argument_raises_input_error(target, options, message):
    with pytest.raises(InputError, match=message):
        learn(X, target, **options)


def test_learn_command_text_target_writes_file_that_eval_reproduces(tmp_path):
    data, rules = tmp_path / "loans.csv", tmp_path / "loans.fz"
    X.assign(grade=GRADE, weight=2).to_csv(data, index=False, sep=";", decimal=",")
    options = ["--target", "grade", "--sample-weight", "weight", "--json", "-o", rules]
    result = run_command("learn", data, *options, "--plot", tmp_path / "fit.png")
    assert fuzzylang.load(rules) == learn(X, GRADE, cross_validate=False).rulebase
    assert "look like identifiers" in result.err
    assert "# coverage" in rules.read_text()
    rows = json.loads(run_command("eval", rules, data, "--json").out)
    accuracy = np.mean([row["grade"] == row["grade-result"] for row in rows])
    assert json.loads(result.out)["after"]["accuracy"]["grade"] == pytest.approx(accuracy)


def test_learn_command_numbers_beside_repeated_word_are_categories():
    cells = ["1", "2", "more"] * 10
    table = "doors,price\n" + "".join(f"{cell},{len(cell) * 3.5}\n" for cell in cells)
    rulebase = fuzzylang.loads(run_command("learn", "-", "--target", "price", stdin=table).out)
    assert rulebase.inputs[0].categories == ("1", "2", "more")
    result = evaluate_table(rulebase, {"doors": [1, 2, "more"]})["price"]
    assert result == pytest.approx([3.5, 3.5, 14], abs=0.01)


@pytest.mark.parametrize(("kind", "target"), [(FuzzyRegressor, RISK), (FuzzyClassifier, GRADE)])
def test_estimator_unseen_category_and_missing_cell_match_saved_rulebase(kind, target):
    model, table = kind().fit(X, target), make_loans(30, seed=1).drop(columns="risk")
    table["owns home"] = table["owns home"].astype(object).mask(table.index < 3)
    table.loc[::4, "job"] = "retired"
    table["income (kEUR)"] = table["income (kEUR)"].clip(11, 89)
    rulebase = fuzzylang.loads(str(model.rulebase_))
    result = evaluate_table(rulebase, table, probabilities=kind is FuzzyClassifier)
    assert model.predict(table).tolist() == pytest.approx(result[target.name].tolist())
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict(table.to_numpy()).tolist() == model.predict(table).tolist()
    if kind is FuzzyClassifier:
        assert model.predict_proba(table) == pytest.approx(result.iloc[:, 1:].to_numpy())


@pytest.mark.parametrize(
    "labels", [[-1, 2, 10], [0.0, 1.0, 2.0], ["a", "A", "?"], ["1", "b c", 'x"']]
)
def test_classifier_any_labels_are_predicted(labels):
    x = np.linspace(0, 3, 90, endpoint=False)[:, None]
    model = FuzzyClassifier().fit(x, np.array(labels)[x[:, 0].astype(int)])
    assert model.predict([[0.5], [1.5], [2.5]]).tolist() == labels
    assert fuzzylang.loads(str(model.rulebase_)) == model.rulebase_


def test_tune_learned_classifier_keeps_temperature_and_accuracy():
    fit = learn(X, GRADE, cross_validate=False)
    tuned = fuzzylang.tune(fit.rulebase, X, GRADE, move=("terms", "weights"))
    assert tuned.rulebase.outputs == fit.rulebase.outputs
    assert tuned.after.accuracy["grade"] > fit.after.accuracy["grade"] - 0.02


@pytest.mark.parametrize("seed", range(4))
def test_learn_rule_never_repeats_condition(seed):
    rng = np.random.default_rng(seed)
    kind, x = rng.choice(list("abcdefg"), 300), rng.normal(size=300)
    y = 3 * np.isin(kind, ["a", "b"]) - 3 * (kind == "c") + 2 * x > 1
    for rule in learn({"kind": kind, "x": x}, y, cross_validate=False).rulebase.rules:
        clauses = getattr(rule.premise, "operands", ())
        tests = [
            (clause.term, bool(clause.hedges)) for clause in clauses if clause.variable == "kind"
        ]
        assert len(set(tests)) == len(tests)
        assert len(tests) < 2 or all(is_negated for _, is_negated in tests)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
@pytest.mark.parametrize("container", [list, pd.Series])
def test_classifier_missing_label_names_row(blank, container):
    with pytest.raises(InputError, match="y contains NaN or a null, first in row 2"):
        FuzzyClassifier().fit(np.arange(5.0)[:, None], container(["a", "b", blank, "a", "b"]))
