import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fuzzylang
from fuzzylang import FuzzyClassifier, FuzzyRegressor, FuzzyWarning, InputError, MissingExtra
from tests.integrations.support import get_adder_engine

X = np.random.default_rng(0).uniform(1, 99, (60, 2))
FRAME = pd.DataFrame({"Load": X[:, 1], "spare": 1.0, "air_speed": X[:, 0]})
GRADES = """
input mark in [0, 100]
  low, middling, high = partition(20, 50, 80)
output grade in [0, 4]
  fail, merit, top = partition(1, 2, 3)
If mark is low Then grade is fail
If mark is middling Then grade is merit
If mark is high Then grade is top
"""


@pytest.mark.parametrize("kind", [FuzzyRegressor, FuzzyClassifier])
@pytest.mark.parametrize("options", [{"rules": 2}, {}, {"method": "sparse"}], ids=str)
def test_estimator_passes_sklearn_checks(kind, options):
    results = check_estimator(kind(**options), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_regressor_in_grid_search_selects_rule_count():
    y = np.sin(X[:, 0] / 15) + X[:, 1] / 50
    pipeline = make_pipeline(StandardScaler(), FuzzyRegressor())
    search = GridSearchCV(pipeline, {"fuzzyregressor__rules": [1, 4]}, cv=2).fit(X, y)
    assert len(search.best_estimator_[-1].rulebase_.rules) == 4
    assert search.best_score_ > 0.95


def test_regressor_saved_rulebase_matches_predictions():
    y = pd.Series(np.sqrt(X[:, 0]) + X[:, 1], name="price")
    model = pickle.loads(pickle.dumps(FuzzyRegressor(rules=2).fit(FRAME, y)))
    engine = fuzzylang.compile(fuzzylang.loads(str(model.rulebase_)), jit=False)
    np.testing.assert_allclose(engine.batch(FRAME)["price"], model.predict(FRAME))


def test_regressor_given_rulebase_matches_columns_by_name():
    y = pd.DataFrame({"margin": X[:, 0] - X[:, 1], "total": 5 * X[:, 0] + X[:, 1]})
    model = FuzzyRegressor(get_adder_engine(2).rulebase).fit(FRAME, y)
    np.testing.assert_allclose(model.predict(FRAME), y, atol=0.1)
    assert model.engine_(10, 1) == pytest.approx((51, 9), abs=0.1)
    with pytest.raises(InputError, match="leave out rules"):
        FuzzyRegressor(get_adder_engine().rulebase, rules=3).fit(X, X[:, 0])


def test_regressor_named_target_fits_one_output():
    y = pd.Series(3 * X[:, 0] - X[:, 1], name="Margin")
    model = FuzzyRegressor(get_adder_engine(2).rulebase).fit(FRAME, y)
    np.testing.assert_allclose(model.predict(FRAME), y, atol=0.1)
    assert model.engine_(10, 1) == pytest.approx((21, 29), abs=0.1)
    with pytest.raises(InputError, match="the outputs are total, margin"):
        model.fit(FRAME, y.rename("other"))


def test_regressor_arrow_targets_are_matched_by_name():
    y = pa.table({"margin": X[:, 0] - X[:, 1], "total": 2 * X[:, 0] + X[:, 1]})
    model = FuzzyRegressor(get_adder_engine(2).rulebase).fit(FRAME, y)
    assert model.engine_(10, 1) == pytest.approx((21, 9), abs=0.1)


@pytest.mark.parametrize("kind", [FuzzyRegressor, FuzzyClassifier])
def test_fit_invalid_data_raises_input_error(kind):
    for rows in (np.ma.masked_less(X, 10), FRAME.assign(spare="a"), X * np.nan, X[1:]):
        with pytest.raises(InputError):
            kind(rules=1).fit(rows, X[:, 0] > 50)


def test_predict_no_rule_fires_warns_and_returns_mean():
    model = FuzzyRegressor(get_adder_engine().rulebase).fit(X, X[:, 0])
    with pytest.warns(FuzzyWarning, match="mean of the training targets"):
        assert model.predict([[1e6, 0]]) == pytest.approx(X[:, 0].mean())
    assert model.engine_(1e6, 0) == pytest.approx(X[:, 0].mean())
    model = FuzzyClassifier(get_adder_engine().rulebase).fit(X, X[:, 0] > 20)
    with pytest.warns(FuzzyWarning):
        assert model.predict([[1e6, 0]]).tolist() == [True]


def test_classifier_nonlinear_boundary_is_accurate():
    points, labels = make_moons(300, noise=0.1, random_state=0)
    words = np.array(["upper", "lower"])[labels]
    model = FuzzyClassifier().fit(points[:200], words[:200])
    assert model.score(points[200:], words[200:]) > 0.95
    assert np.isfinite(model.predict_proba([[1e9, -1e9]])).all()


@pytest.mark.parametrize(
    "classes", [[5, 6], [5, 6, 7], [-1, 0, 1], [1.0, 2.0, 10.0], ["A", "a", "+"]]
)
def test_classifier_learned_rulebase_can_be_tuned(classes):
    points, indices = make_blobs(90, centers=len(classes), cluster_std=0.4, random_state=0)
    labels = np.array(classes)[indices]
    learnt = FuzzyClassifier(rules=len(classes)).fit(points, labels).rulebase_
    learnt = learnt.replace(outputs=learnt.outputs[::-1])
    model = FuzzyClassifier(learnt, move="terms").fit(points, labels)
    assert model.score(points, labels) == 1


@pytest.mark.parametrize(
    "classes",
    [
        *([False, True], [0, 1], [-1, 1], ["weak", "top"], ["fail", "able"]),
        *([True, False], [1, 0], [3, 1], ["good", "bad"], ["bad", "good"]),
    ],
)
def test_classifier_two_classes_use_outer_terms(classes):
    labels = np.array(classes)[(X[:, 0] > 50) * 1]
    model = FuzzyClassifier(fuzzylang.loads(GRADES), move="terms").fit(X[:, :1], labels)
    assert model.predict([[10], [90]]).tolist() == classes
    assert model.engine_(10) < 2 < model.engine_(90)


def test_classifier_unmatched_classes_raises():
    points, labels = make_blobs(30, centers=3, random_state=0)
    learnt = FuzzyClassifier(rules=1).fit(points, labels).rulebase_
    with pytest.raises(InputError, match="an output named after each"):
        FuzzyClassifier(learnt).fit(points, labels + 1)


@pytest.mark.parametrize("classes", [["c", "a", "b"], [300, 100, 200], [3, 2, 1], [1, 2, 3]])
def test_classifier_learns_class_order_from_data(classes):
    labels = np.array(classes)[np.digitize(X[:, 0], [35, 65])]
    model = FuzzyClassifier(fuzzylang.loads(GRADES)).fit(X[:, :1], labels)
    assert model.predict([[10], [50], [90]]).tolist() == classes
    assert model.engine_(10) < model.engine_(50) < model.engine_(90)


def test_classifier_with_constant_rulebase_orders_classes_by_inputs():
    text = GRADES.split("output")[0] + "output grade\n"
    text += "".join(f"If mark is {term} Then grade is 0\n" for term in ("low", "middling", "high"))
    labels = np.array(["c", "a", "b"])[np.digitize(X[:, 0], [35, 65])]
    model = FuzzyClassifier(fuzzylang.loads(text)).fit(X[:, :1], labels)
    assert model.score(X[:, :1], labels) > 0.9


def test_classifier_matches_unnamed_outputs_to_classes_from_data():
    text = GRADES.split("output")[0]
    for name, term in (("p", "low"), ("q", "middling"), ("r", "high")):
        text += f"output {name} in [0, 100]\n no, yes = partition(20, 80)\n"
        text += f"If mark is {term} Then {name} is yes\nIf mark is not {term} Then {name} is no\n"
    labels = np.array(["c", "a", "b"])[np.digitize(X[:, 0], [35, 65])]
    model = FuzzyClassifier(fuzzylang.loads(text), move="terms").fit(X[:, :1], labels)
    assert model.predict([[10], [50], [90]]).tolist() == ["c", "a", "b"]


def test_regressor_passes_width_limits_to_tune():
    rulebase = fuzzylang.loads(
        "input x in [0, 100]\n near = gaussian(50, 40)\n"
        "output y with defuzzifier = weighted-sum\nIf x is near Then y is 1"
    )
    y = np.exp(-0.5 * ((X[:, 0] - 50) / 8) ** 2)
    for width_limits, expected in ((True, 40 / 3), (False, 8)):
        model = FuzzyRegressor(rulebase, move="terms", width_limits=width_limits).fit(X[:, :1], y)
        assert model.rulebase_.inputs[0].terms[0].parameters[1] == pytest.approx(expected, rel=0.02)


def test_classifier_classes_named_as_terms_are_matched():
    grades = np.array(["fail", "merit", "top"])[np.digitize(X[:, 0], [45, 75])]
    model = FuzzyClassifier(fuzzylang.loads(GRADES)).fit(X[:, :1], grades)
    assert model.predict([[38], [68], [90]]).tolist() == ["fail", "merit", "top"]


def test_import_without_sklearn_raises_with_install_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "fuzzylang.integrations.sklearn")
    with pytest.raises(MissingExtra, match="pip install scikit-learn"):
        importlib.import_module("fuzzylang.integrations.sklearn")
