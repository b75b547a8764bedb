"""A perceptron with one hidden layer, to compare with rule-bases."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from fuzzylang.data.arrays import FloatArray, to_real_array
from fuzzylang.diagnostics import InputError, format_suggestion
from fuzzylang.learning.approximation.target_function import DomainBox
from fuzzylang.learning.core.datasets import read_dataset, read_matrix, validate_integer
from fuzzylang.learning.core.levenberg_marquardt import train

MAX_PARAMETERS = 5000

_ValueAndGradient = tuple[FloatArray, FloatArray]


def _compute_inner_product(w: FloatArray, x: FloatArray) -> _ValueAndGradient:
    return x @ w.T, x[:, None]


def _compute_scaled_product(w: FloatArray, x: FloatArray) -> _ValueAndGradient:
    return _compute_inner_product(w, x / (1 + abs(x).sum(axis=1, keepdims=True)))


def _compute_distance(w: FloatArray, x: FloatArray) -> _ValueAndGradient:
    offsets = w - x[:, None]
    distance = np.linalg.norm(offsets, axis=2)
    return distance, offsets / np.where(distance > 0, distance, 1.0)[..., None]


MAPPINGS: dict[str, Callable[[FloatArray, FloatArray], _ValueAndGradient]] = {
    "inner": _compute_inner_product,
    "average": _compute_scaled_product,
    "euclidean": _compute_distance,
}
"""Each function returns w ⊙ x, as rows by neurons, and its gradient in w."""

ACTIVATIONS: dict[str, Callable[[Any], _ValueAndGradient]] = {
    "threshold": lambda s: (np.heaviside(s, 1.0), 0 * s),
    "linear": lambda s: (s, np.ones_like(s)),
    "saturated": lambda s: (s.clip(-1, 1), 1.0 * (abs(s) < 1)),
    "tanh": lambda s: (t := np.tanh(s), 1 - t * t),
    "sigmoid": lambda s: (p := (1 + np.tanh(s)) / 2, 2 * p * (1 - p)),
    "radial": lambda s: (g := np.exp(-s * s), -2 * s * g),
}
"""Each function returns ψ(s) and its slope. The sigmoid is 1 / (1 + exp(-2s))."""


class Perceptron:
    """F = d + Σ cⱼ ψ(wⱼ ⊙ x + bⱼ), where x is the inputs with each range mapped to [-1, 1].

    It is immutable, and has the `names`, `theta`, `with_theta` and `zeta` of an `Approximator`.

    Parameters
    ----------
    domain
        (low, high), a list of such pairs, or a mapping of input names to them.
    hidden
        The number of hidden neurons.
    mapping
        The operation ⊙: "inner", "average" or "euclidean".
    activation
        ψ: "threshold", "linear", "saturated", "tanh", "sigmoid" or "radial".
    seed
        The seed of the initial hidden weights.

    Raises
    ------
    InputError
        If an argument is invalid, or there are more than 5,000 parameters.
    """

    def __init__(
        self,
        domain: Any,
        hidden: int,
        mapping: str = "inner",
        activation: str = "tanh",
        seed: int = 0,
    ) -> None:
        for name, value, choices in (
            ("mapping", mapping, MAPPINGS),
            ("activation", activation, ACTIVATIONS),
        ):
            if value not in choices:
                raise InputError(
                    f'unknown {name} "{value}": {format_suggestion(str(value), choices)}'
                )
        self._box = DomainBox.from_domain(domain)
        self.hidden = validate_integer("hidden", hidden, 1)
        self.inputs, self.mapping, self.activation = self._box.names, mapping, activation
        if (count := 1 + hidden * (2 + len(self.inputs))) > MAX_PARAMETERS:
            raise InputError(f"{count:,} parameters are over the limit of {MAX_PARAMETERS:,}")
        neurons = range(1, hidden + 1)
        self.names = (
            "d",
            *(f"{letter}{j}" for letter in "cb" for j in neurons),
            *(f"w{j}.{input_name}" for j in neurons for input_name in self.inputs),
        )
        self.theta = self._initialize_theta(
            np.random.default_rng(validate_integer("seed", seed, 0))
        )
        self.theta.flags.writeable = False

    def _initialize_theta(self, rng: np.random.Generator) -> FloatArray:
        """Center each neuron's steepest region on one point of a Latin hypercube sample."""
        shape = self.hidden, len(self.inputs)
        strata = rng.permuted(np.indices(shape)[0], axis=0) + rng.random(shape)
        points, w = 2 * strata / self.hidden - 1, rng.normal(size=shape)
        w *= 0.7 * self.hidden ** (1 / shape[1]) / np.linalg.norm(w, axis=1, keepdims=True)
        if self.mapping == "euclidean":
            w, b = points, -rng.random(self.hidden)
        else:
            b = -MAPPINGS[self.mapping](w, points)[0].diagonal()
        return np.concatenate([np.zeros(1 + self.hidden), b, w.ravel()])

    def __repr__(self) -> str:
        return (
            f"<Perceptron of {self.hidden} {self.activation} neurons, {len(self.names)} parameters>"
        )

    def with_theta(self, theta: Any) -> Self:
        """Return a copy with other parameters.

        Parameters
        ----------
        theta
            One number for each of `names`.

        Returns
        -------
        Perceptron
            The copy.

        Raises
        ------
        InputError
            If `theta` has the wrong length or is not finite.
        """
        result = copy.copy(self)
        result.theta = np.array(to_real_array(theta, "θ"), dtype=float)
        result.theta.flags.writeable = False
        if result.theta.shape != self.theta.shape or not np.isfinite(result.theta).all():
            raise InputError(f"θ must be {len(self.theta)} finite numbers, one for each of `names`")
        return result

    def _compute_hidden_layer(self, X: Any) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return ψ, ∂F/∂b, and the gradient of the mapping."""
        rows = read_matrix(X, self.inputs, "X")[0]
        x = np.where(np.isfinite(rows), 2 * (rows - self._box.low) / self._box.width - 1, np.nan)
        c, b, w = np.split(self.theta[1:], [self.hidden, 2 * self.hidden])
        s, gradient = MAPPINGS[self.mapping](w.reshape(self.hidden, -1), x)
        value, slope = ACTIVATIONS[self.activation](s + b)
        return value, c * slope, gradient

    def __call__(self, X: Any) -> FloatArray:
        """Evaluate F.

        Parameters
        ----------
        X
            Rows of inputs: an array or a table.

        Returns
        -------
        numpy.ndarray
            One value for each row; NaN for a row that is not finite.

        Raises
        ------
        InputError
            If the columns of `X` do not match the inputs.
        """
        return np.asarray(
            self.theta[0] + self._compute_hidden_layer(X)[0] @ self.theta[1 : 1 + self.hidden]
        )

    def zeta(self, X: Any) -> FloatArray:
        """Compute ζ = ∂F/∂θ.

        Parameters
        ----------
        X
            Rows of inputs: an array or a table.

        Returns
        -------
        numpy.ndarray
            Of shape (rows, parameters).

        Raises
        ------
        InputError
            If the columns of `X` do not match the inputs.
        """
        value, slope, gradient = self._compute_hidden_layer(X)
        weight_gradients = (slope[..., None] * gradient).reshape(-1, self.hidden * len(self.inputs))
        return np.column_stack([np.ones(len(value)), value, slope, weight_gradients])

    def fit(self, X: Any, y: Any, *, steps: int = 200) -> Self:
        """Fit the output layer by least squares, then all of θ by `train`.

        Parameters
        ----------
        X, y
            Rows of inputs, and their targets. Rows with a missing value are skipped. The result
            does not depend on the scale or offset of `y`.
        steps
            The maximum number of Levenberg-Marquardt steps.

        Returns
        -------
        Perceptron
            A trained copy.

        Raises
        ------
        InputError
            If `y` has several columns, or no row is complete.
        """
        data = read_dataset(X, y, self.inputs)
        data = data.select_rows(np.isfinite(np.hstack([data.X, data.Y])).all(axis=1))
        if data.Y.shape[1] != 1 or not len(data.Y):
            raise InputError("a perceptron needs one target, and some rows with no missing value")
        mean = data.Y.mean()
        target_scale = data.Y.std() or 1.0
        output_layer = slice(1 + self.hidden)
        targets, theta = (data.Y[:, 0] - mean) / target_scale, self.theta.copy()
        theta[output_layer] = np.linalg.lstsq(
            self.zeta(data.X)[:, output_layer], targets, rcond=1e-3
        )[0]
        theta = train(self.with_theta(theta), data.X, targets, steps=steps).theta.copy()
        theta[output_layer] *= target_scale
        theta[0] += mean
        return self.with_theta(theta)
