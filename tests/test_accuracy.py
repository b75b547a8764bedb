"""Accuracy of `learn`, with its default settings, on published regression data sets."""

import numpy as np
import pytest

import fuzzylang


def read_split(path):
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    return rows[:, :-1], rows[:, -1]


@pytest.mark.parametrize("name", ["auto_mpg", "concrete", "mackey_glass", "three_input", "sinc"])
@pytest.mark.filterwarnings("ignore:.*outside its range:fuzzylang.FuzzyWarning")
def test_learn_nonlinear_data_has_lower_test_error_than_linear_regression(datasets, name):
    training_inputs, training_targets = read_split(datasets / f"{name}.train.csv")
    inputs, expected = read_split(datasets / f"{name}.test.csv")
    design_matrix = np.insert(training_inputs, 0, 1, axis=1)
    intercept, *slopes = np.linalg.lstsq(design_matrix, training_targets)[0]
    linear_error = np.linalg.norm(intercept + inputs @ slopes - expected)

    engine = fuzzylang.compile(fuzzylang.learn(training_inputs, training_targets).rulebase)
    assert np.linalg.norm(engine.batch(inputs) - expected) < linear_error
