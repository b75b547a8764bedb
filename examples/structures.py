"""Compare the error of several approximator structures against their number of parameters."""

import matplotlib.pyplot as plt
import numpy as np

import fuzzylang
from fuzzylang.learning import Perceptron, radial_basis, train

DOMAIN = (-1, 1)
x, test_points = np.linspace(*DOMAIN, 201), np.random.default_rng(0).uniform(*DOMAIN, 1000)


def compute_target(x):
    return np.sin(x) ** 2 + 2 * np.cos(4 * x) ** 2 + abs(x - 0.3)


def fit_conclusions(rulebase):
    return train(fuzzylang.Approximator(rulebase, "conclusions"), x, compute_target(x), steps=30)


def fit_grid_models(kind, errors):
    approximations = (
        fuzzylang.approximate(compute_target, DOMAIN, error, kind=kind, samples=5000)
        for error in errors
    )
    return [fit_conclusions(result.rulebase) for result in approximations]


structures = {
    "steps": fit_grid_models("steps", (1.0, 0.6, 0.4, 0.25)),
    "triangles": fit_grid_models("linear", (0.6, 0.3, 0.1, 0.03)),
    "radial basis": [fit_conclusions(radial_basis(DOMAIN, size)) for size in (7, 10, 20, 40)],
    "normalised": [
        fit_conclusions(radial_basis(DOMAIN, size, normalised=True)) for size in (7, 10, 20, 40)
    ],
    "perceptron": [Perceptron(DOMAIN, size).fit(x, compute_target(x)) for size in (2, 4, 7, 13)],
}

figure, axes = plt.subplots(layout="constrained")
for name, models in structures.items():
    sizes = [len(model.theta) for model in models]
    errors = [
        np.sqrt(np.mean((model(test_points) - compute_target(test_points)) ** 2))
        for model in models
    ]
    print(
        f"{name}:",
        ", ".join(f"{error:.4f} with {size}" for error, size in zip(errors, sizes, strict=True)),
    )
    axes.semilogy(sizes, errors, marker="o", label=name)
axes.set(xlabel="parameters", ylabel="test RMSE", title="sin²x + 2 cos²4x + |x − 0.3|")
axes.legend()
figure.savefig("structures.png")
