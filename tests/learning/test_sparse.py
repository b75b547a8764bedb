import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.special import expit

from fuzzylang.learning.induction.sparse import (
    Column,
    Condition,
    SparseModel,
    SparseRule,
    fit_sparse_model,
    learner,
)
from fuzzylang.learning.induction.sparse.rounding import round_within

NUMERIC = [Column()] * 4


def generate_inputs(row_count, seed=0):
    return np.random.default_rng(seed).uniform(0, 10, (row_count, 4))


def compute_planted_target(inputs):
    first = np.interp(inputs[:, 0], [3, 6], [0, 1]) * np.interp(inputs[:, 1], [2, 8], [1, 0])
    return 2 + 5 * first - 3 * np.interp(inputs[:, 2], [6, 9], [0, 1])


def generate_table(seed, class_count, row_count=150):
    """A nonmonotone target of three numeric columns and a categorical one, with missing cells."""
    rng = np.random.default_rng(seed)
    inputs = generate_inputs(row_count, seed)
    inputs[:, 3] = rng.integers(3, size=row_count)
    target = np.sin(inputs[:, 0]) + np.cos(inputs[:, 1] / 2) * (inputs[:, 0] - 4) / 3
    target += (inputs[:, 3] == 1) + rng.normal(0, 0.2, row_count)
    if class_count:
        target = target.argsort().argsort() * class_count // row_count
    inputs[rng.random(inputs.shape) < 0.05] = np.nan
    return inputs, target, [Column(), Column(), Column(), Column(category_count=3)]


def test_regression_recovers_planted_rules():
    inputs = generate_inputs(1000)
    noise = np.random.default_rng(1).normal(0, 0.1, 1000)
    model = fit_sparse_model(inputs, compute_planted_target(inputs) + noise, NUMERIC)
    weights = {rule.conditions: rule.weight for rule in model.rules}
    assert len(weights) == 2
    assert weights[Condition(0, 1), Condition(1, 0)] == pytest.approx(5, abs=0.1)
    for column, peaks in {0: (3, 6), 1: (2, 8), 2: (6, 9)}.items():
        assert model.partitions[column] == pytest.approx(peaks, abs=0.15)
    unseen = generate_inputs(500, seed=2)
    assert np.std(model.predict(unseen) - compute_planted_target(unseen)) < 0.03


def test_classification_recovers_planted_probabilities():
    inputs, unseen = generate_inputs(3000), generate_inputs(500, seed=2)
    classes = np.random.default_rng(1).random(3000) < expit(compute_planted_target(inputs) - 3)
    model = fit_sparse_model(inputs, classes, NUMERIC, class_count=2)
    expected = expit(compute_planted_target(unseen) - 3)
    assert np.abs(model.predict_probabilities(unseen)[:, 1] - expected).mean() < 0.03


def test_sampled_search_finds_rare_class(monkeypatch):
    monkeypatch.setattr(learner, "_MIN_SEARCH_ROWS", 300)
    inputs = generate_inputs(5000)
    classes = (inputs[:, 0] > 9) & (inputs[:, 1] < 1)
    model = fit_sparse_model(inputs, classes, NUMERIC, class_count=2)
    assert model.predict(inputs)[classes].mean() > 0.8
    assert model.predict_probabilities(inputs)[:, 1].mean() == pytest.approx(classes.mean(), 0.1)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([0, 2]), st.sampled_from([-1, 1]))
def test_monotonicity_holds_against_nonmonotone_data(seed, class_count, sign):
    inputs, target, columns = generate_table(seed, class_count)
    columns[0] = Column(monotonicity=sign)
    model = fit_sparse_model(inputs, target, columns, class_count=class_count)
    sweep = np.repeat(inputs, 61, axis=0)
    sweep[:, 0] = np.tile(np.linspace(-1, 11, 61), len(inputs))
    values = model.predict_probabilities(sweep)[:, 1] if class_count else model.predict(sweep)
    assert (sign * np.diff(values.reshape(-1, 61))).min() >= -1e-12


def test_monotonicity_keeps_effect_in_required_direction():
    inputs = generate_inputs(300)
    columns = [Column(monotonicity=sign) for sign in (1, -1, -1, 0)]
    target = compute_planted_target(inputs)
    assert np.std(fit_sparse_model(inputs, target, columns).predict(inputs) - target) < 0.1


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_sample_weight_equals_repeated_rows_in_any_order(class_count):
    inputs, target, columns = generate_table(0, class_count)
    rng = np.random.default_rng(0)
    counts = rng.integers(4, size=len(target))
    rows = rng.permutation(np.repeat(np.arange(len(target)), counts))
    model = fit_sparse_model(inputs, target, columns, class_count=class_count, sample_weight=counts)
    assert model == fit_sparse_model(inputs[rows], target[rows], columns, class_count=class_count)
    assert model != fit_sparse_model(inputs, target, columns, class_count=class_count)


def test_seed_determines_sampled_model(monkeypatch):
    monkeypatch.setattr(learner, "_MIN_SEARCH_ROWS", 100)
    table = generate_table(0, 0, row_count=400)
    first, second, other = (fit_sparse_model(*table, seed=seed) for seed in (1, 1, 2))
    assert first == second != other


def test_missing_cells_and_categories_become_conditions():
    inputs = generate_inputs(200)
    inputs[:, 3] = np.arange(200) % 4
    inputs[::5, 0] = np.nan
    target = 4 * np.isnan(inputs[:, 0]) + 2.0 * (inputs[:, 3] == 2)
    model = fit_sparse_model(inputs, target, [*NUMERIC[:3], Column(category_count=4)])
    assert {(c.column, c.term) for rule in model.rules for c in rule.conditions} == {
        (0, None),
        (3, 2),
    }
    assert model.predict(inputs) == pytest.approx(target, abs=0.01)


@pytest.mark.parametrize("term", [0, 1])
@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize("partitions", [{}, {0: (0.0, 1.0)}])
def test_missing_cell_gives_zero_degree(term, negated, partitions):
    rule = SparseRule((Condition(0, term, negated),), 1.0, None)
    model = SparseModel(partitions, (rule,), (0.0,), None)
    assert model.predict([[np.nan], [term]]).tolist() == [0, 1 - negated]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([0, 2, 4]), st.integers(1, 12), st.integers(1, 4))
def test_model_respects_limits(seed, class_count, max_rules, max_conditions):
    inputs, target, columns = generate_table(seed, class_count)
    limits, fractions = {"max_rules": max_rules, "max_conditions": max_conditions}, []
    model = fit_sparse_model(
        inputs, target, columns, class_count=class_count, progress=fractions.append, **limits
    )
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert 1 <= len({rule.conditions for rule in model.rules}) <= max_rules
    assert all(1 <= len(rule.conditions) <= max_conditions for rule in model.rules)
    for column, peaks in model.partitions.items():
        assert 2 <= len(peaks) <= 5
        assert np.diff(peaks).min() > 0
        assert np.nanmin(inputs[:, column]) <= peaks[0] < peaks[-1] <= np.nanmax(inputs[:, column])
    if class_count:
        assert all(0 < rule.weight <= 1 for rule in model.rules)
        assert min(model.intercepts) >= 0
        assert 0 < max(model.intercepts) <= 1


@pytest.mark.parametrize("class_count", [0, 2, 3])
@pytest.mark.parametrize("inputs", [[[1.0]], [[1.0]] * 5, [[np.nan]] * 5, [[]] * 5, [[1], [2]]])
def test_constant_target_gives_no_rules(inputs, class_count):
    columns = [Column()] * len(inputs[0])
    model = fit_sparse_model(inputs, [1] * len(inputs), columns, class_count=class_count)
    assert model.rules == ()
    assert model.predict(inputs).tolist() == [1] * len(inputs)


@pytest.mark.parametrize(("offset", "factor"), [(1.7e9, 1), (0, 1e-12), (0, 1e15)])
def test_fit_is_accurate_in_any_unit(offset, factor):
    inputs = generate_inputs(300)
    target, inputs = compute_planted_target(inputs) * factor + offset, inputs * factor + offset
    errors = fit_sparse_model(inputs, target, NUMERIC).predict(inputs) - target
    assert np.abs(errors).mean() < 0.05 * factor


@pytest.mark.parametrize(
    ("value", "low", "high", "expected"),
    [
        (203.4, 199, 208, 200),
        (0.1234, 0.1234, 0.131, 0.13),
        (-0.01, -0.1, 0.1, 0),
        (7.3, 7.3, 7.3, 7.3),
    ],
)
def test_round_within_returns_shortest_number(value, low, high, expected):
    assert round_within(value, low, high) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inputs": [[0], [np.inf]]}, "inputs must be finite or NaN"),
        ({"inputs": [[0]]}, r"inputs must have shape \(2, 1\)"),
        ({"sample_weight": [1, -1]}, "sample_weight must be finite and non-negative"),
        ({"target": [0, 2], "class_count": 2}, "target must hold integers from 0 to 1"),
        ({"columns": [Column(category_count=1)]}, "column 0 must hold integers"),
        ({"columns": [Column(monotonicity=1)], "class_count": 3}, "monotonicity on column 0"),
    ],
)
def test_invalid_argument_raises_value_error(arguments, message):
    defaults = {"inputs": [[0], [1]], "target": [0, 1], "columns": [Column()]}
    with pytest.raises(ValueError, match=message):
        fit_sparse_model(**defaults | arguments)


def test_fit_sparse_model_shared_premises_separate_more_classes_than_rules():
    bits = np.random.default_rng(0).integers(2, size=(400, 3))
    classes = bits @ [1, 2, 4]
    model = fit_sparse_model(bits, classes, [Column(2)] * 3, class_count=8, max_rules=5)
    # With one class for each rule, five rules and the intercepts could name only six.
    assert len(set(classes[model.predict(bits) == classes])) > 6
