from itertools import product

import numpy as np
import pytest

import fuzzylang
from fuzzylang import InputError
from fuzzylang.learning import Perceptron, radial_basis, train
from fuzzylang.learning.approximation.perceptron import ACTIVATIONS, MAPPINGS

SQUARE = [(-1, 1), (-1, 1)]
X = np.random.default_rng(0).uniform(-1, 1, (40, 2))


@pytest.mark.parametrize("normalised", [False, True])
def test_radial_basis_given_centers_matches_closed_form(normalised):
    centers, weights = np.array([[0, 0], [0.5, -1], [0.5, 0.3]]), np.array([1.0, -2.0, 0.5])
    network = radial_basis(SQUARE, centers, 0.7, weights, normalised=normalised)
    nodes = np.exp(-((X[:, None] - centers) ** 2).sum(axis=2) / 0.7**2)
    nodes /= nodes.sum(axis=1, keepdims=True) if normalised else 1
    model = fuzzylang.Approximator(fuzzylang.loads(fuzzylang.dumps(network)), "conclusions")
    np.testing.assert_allclose(model(X), nodes @ weights)
    np.testing.assert_allclose(model.zeta(X), nodes)


def test_radial_basis_unequal_ranges_fits_target():
    rows = np.random.default_rng(1).uniform(0, 1, (400, 2))
    y, rows = np.sin(3 * rows[:, 0]) * rows[:, 1], rows * [1e-3, 500] + [0, 1000]
    network = radial_basis({"gap": (0, 1e-3), "heat": (1000, 1500)}, 6, normalised=True)
    assert len(network.rules) == 36
    assert (
        abs(train(fuzzylang.Approximator(network, "conclusions"), rows, y)(rows) - y).max() < 0.01
    )


REFERENCE_ACTIVATIONS = {
    "threshold": lambda s: float(s >= 0),
    "linear": lambda s: s,
    "saturated": lambda s: max(-1, min(1, s)),
    "tanh": np.tanh,
    "sigmoid": lambda s: 1 / (1 + np.exp(-2 * s)),
    "radial": lambda s: np.exp(-(s**2)),
}
REFERENCE_MAPPINGS = {
    "inner": np.dot,
    "average": lambda w, x: np.dot(w, x) / (1 + abs(x).sum()),
    "euclidean": lambda w, x: np.linalg.norm(w - x),
}


@pytest.mark.parametrize(("mapping", "activation"), list(product(MAPPINGS, ACTIVATIONS)))
def test_perceptron_each_structure_matches_closed_form_and_finite_differences(mapping, activation):
    model = Perceptron(SQUARE, 3, mapping, activation)
    model = model.with_theta(np.random.default_rng(2).normal(size=13))
    parameters = dict(zip(model.names, model.theta, strict=True))

    def evaluate_neuron(j, x):
        s = (
            REFERENCE_MAPPINGS[mapping](
                np.array([parameters[f"w{j}.x1"], parameters[f"w{j}.x2"]]), x
            )
            + parameters[f"b{j}"]
        )
        return parameters[f"c{j}"] * REFERENCE_ACTIVATIONS[activation](s)

    np.testing.assert_allclose(
        model(X), [parameters["d"] + sum(evaluate_neuron(j, x) for j in "123") for x in X]
    )
    forward, backward = (
        np.array([model.with_theta(model.theta + side * step)(X) for step in np.eye(13)])
        for side in (1e-6, -1e-6)
    )
    np.testing.assert_allclose(model.zeta(X), (forward - backward).T / 2e-6, atol=1e-7)
    assert np.isnan(model([[np.nan, 0], [0, np.inf]])).all()


@pytest.mark.parametrize(
    ("mapping", "activation"), [("inner", "tanh"), ("average", "sigmoid"), ("euclidean", "radial")]
)
def test_perceptron_fit_large_offset_converges(mapping, activation):
    x = np.linspace(1000, 1002, 100)
    y = 5e6 + 1e4 * np.sin(3 * x)
    y[7] = np.nan
    model = Perceptron((1000, 1002), 6, mapping, activation).fit(x, y)
    assert np.nanstd(model(x) - y) < 0.03 * np.nanstd(y)


def test_train_perceptron_converges():
    x = np.linspace(-1, 1, 50)
    assert abs(train(Perceptron((-1, 1), 4), x, x**2)(x) - x**2).max() < 1e-3


@pytest.mark.parametrize(
    ("create_model", "message"),
    [
        (lambda: radial_basis(SQUARE, 1), "at least 2"),
        (lambda: radial_basis(SQUARE, 1000), "over the limit"),
        (lambda: radial_basis(SQUARE, [[0, np.nan]]), "finite"),
        (lambda: radial_basis(SQUARE, 2, gamma=0), "positive"),
        (lambda: radial_basis(SQUARE, 2, weights=[1, 2]), "or 4 of them"),
        (lambda: Perceptron(SQUARE, 0), "at least 1"),
        (lambda: Perceptron(SQUARE, 10**6), "over the limit"),
        (lambda: Perceptron(SQUARE, 2, activation="tan"), 'did you mean "tanh"'),
        (lambda: Perceptron(SQUARE, 2).with_theta([1]), "9 finite numbers"),
        (lambda: Perceptron(SQUARE, 2).fit(X, X), "one target"),
    ],
)
def test_network_invalid_argument_raises_input_error(create_model, message):
    with pytest.raises(InputError, match=message):
        create_model()
