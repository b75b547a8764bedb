"""The premises of a Takagi-Sugeno model: their parameter vector θ, and its initialization."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.ir import resolve_membership
from fuzzylang.learning.core.memberships import compute_log_membership, compute_log_slope
from fuzzylang.model import Partition
from fuzzylang.shapes import SHAPES

_DIFFERENCE_STEP = 1e-7
_HALF_HEIGHT = math.sqrt(2 * math.log(2))
"""The distance from its center, in sigmas, at which a Gaussian equals 1/2."""

CURVE_PARAMETERS = {"gaussian": (1.0,), "bell": (_HALF_HEIGHT, 2.0)}
"""The parameters, after the center, that make each curve about as wide as gaussian(0, 1)."""
LEARNABLE_SHAPES = (*CURVE_PARAMETERS, "triangle")


class PremiseLayout:
    """Terms, listed input by input, and the term of each input that each rule tests.

    θ holds the terms' centers, then the logarithms of each further parameter. Triangles are
    partitions, and have only their peaks.
    """

    def __init__(
        self,
        shape: str,
        centers: Sequence[FloatArray],
        sigmas: FloatArray,
        cells: Any,
        bounds: FloatArray,
    ) -> None:
        self.shape = shape
        counts = [len(row) for row in centers]
        self.term_inputs = np.repeat(np.arange(len(counts)), counts)
        self.term_slices = [slice(a, b) for a, b in pairwise([0, *np.cumsum(counts)])]
        """For each input, the indices of its terms."""
        self.rule_terms = np.array(cells) + [term_slice.start for term_slice in self.term_slices]
        """The index of the term that each rule tests, by rule and input."""
        self.incidence = np.zeros((len(self.rule_terms), len(self.term_inputs)))
        np.put_along_axis(self.incidence, self.rule_terms, 1.0, axis=1)
        self.center_bounds = bounds[self.term_inputs].T
        """The least and the greatest center of each term, given `bounds` by input."""
        self.sigmas = sigmas
        log_parameters = [
            np.full(len(sigmas), math.log(value)) for value in CURVE_PARAMETERS.get(shape, ())
        ]
        if log_parameters:
            log_parameters[0] += np.log(sigmas)
        self.initial_theta = np.concatenate([*centers, *log_parameters])
        self.damping_weights = np.append(
            sigmas**-2.0, np.full(len(log_parameters) * len(sigmas), 5.0)
        )
        """1/scale² of each entry of θ."""

    def to_term_parameters(self, theta: FloatArray) -> FloatArray:
        """Return the shape parameters for θ, as an array of parameters by terms."""
        table = theta.reshape(-1, len(self.term_inputs))
        return np.vstack([table[:1], np.exp(table[1:])])

    def clip_centers(self, theta: FloatArray) -> FloatArray:
        """Return θ with each center within its bounds."""
        count = len(self.term_inputs)
        return np.concatenate([theta[:count].clip(*self.center_bounds), theta[count:]])

    def is_valid(self, theta: FloatArray) -> bool:
        """Return whether θ is within bounds, and keeps the peaks of partitions in order."""
        if self.shape in CURVE_PARAMETERS:
            return bool(np.abs(theta - self.initial_theta).max() < 30)
        return all(
            (np.diff(theta[term_slice]) > 0.05 * self.sigmas[term_slice.start]).all()
            for term_slice in self.term_slices
        )

    def compute_log_memberships(self, theta: FloatArray, Z: FloatArray) -> FloatArray:
        """Return the log membership of each term, for Z of shape (inputs, samples)."""
        if self.shape in CURVE_PARAMETERS:
            parameters = list(self.to_term_parameters(theta)[..., None])
            return compute_log_membership(SHAPES[self.shape], Z[self.term_inputs], parameters)
        log_memberships = []
        for z, term_slice in zip(Z, self.term_slices, strict=True):
            names = ("term",) * (term_slice.stop - term_slice.start)
            for term in Partition(names=names, peaks=tuple(theta[term_slice])).build_terms(
                shoulders=True
            ):
                function = resolve_membership(term)
                log_memberships.append(
                    compute_log_membership(function.shape, z, function.parameters)
                )
        return np.array(log_memberships)

    def compute_normalized_strengths(self, log_memberships: FloatArray) -> FloatArray:
        """Return each rule's firing strength divided by the sum over all rules."""
        strengths = self.incidence @ (
            log_memberships if self.shape in CURVE_PARAMETERS else log_memberships.clip(-1e3)
        )
        strengths -= strengths.max(axis=0)
        # Subnormal numbers are slow, and negligible here.
        shares: FloatArray = np.exp(np.maximum(strengths, -100.0))
        return np.asarray(shares / shares.sum(axis=0))

    def iterate_log_slopes(
        self, theta: FloatArray, Z: FloatArray, log_memberships: FloatArray
    ) -> Iterator[tuple[Any, FloatArray]]:
        """Yield groups of θ entries that share no term, with the slope of each log membership.

        One forward difference serves a whole group.
        """
        term_count = len(self.term_inputs)
        if self.shape in CURVE_PARAMETERS:
            groups: list[Any] = [slice(i, i + term_count) for i in range(0, len(theta), term_count)]
        else:
            max_term_count = max(
                term_slice.stop - term_slice.start for term_slice in self.term_slices
            )
            groups = [
                [r.start + i for r in self.term_slices if r.start + i < r.stop]
                for i in range(max_term_count)
            ]
        for group in groups:
            shifted_theta = theta.copy()
            shifted_theta[group] += _DIFFERENCE_STEP
            yield (
                group,
                compute_log_slope(
                    log_memberships,
                    self.compute_log_memberships(shifted_theta, Z),
                    _DIFFERENCE_STEP,
                ),
            )

    def write_zeta(
        self,
        slopes: list[tuple[Any, FloatArray]],
        log_strength_gradients: FloatArray,
        out: FloatArray,
    ) -> None:
        """Write ∂F/∂θ into `out`, given ∂F/∂log w for each rule."""
        term_gradients = self.incidence.T @ log_strength_gradients
        for group, slope in slopes:
            if self.shape in CURVE_PARAMETERS:
                np.multiply(slope, term_gradients, out=out[group])
            else:
                input_gradients = np.add.reduceat(
                    slope * term_gradients, [term_slice.start for term_slice in self.term_slices]
                )
                out[group] = input_gradients[self.term_inputs[group]]


def compute_uniform_terms(
    bounds: FloatArray, counts: Sequence[int]
) -> tuple[list[FloatArray], FloatArray]:
    """Return evenly spaced centers, and the sigmas at which adjacent terms cross at 1/2."""
    centers = [np.linspace(a, b, count) for (a, b), count in zip(bounds, counts, strict=True)]
    sigmas = [(row[1] - row[0]) / (2 * _HALF_HEIGHT) for row in centers]
    return centers, np.repeat(sigmas, counts)


def initialize_grid(
    bounds: FloatArray, counts: Sequence[int], shape: str, width_factor: float
) -> PremiseLayout:
    """Create a rule for every combination of evenly spaced terms."""
    centers, sigmas = compute_uniform_terms(bounds, counts)
    return PremiseLayout(
        shape, centers, 1.5 * width_factor * sigmas, list(product(*map(range, counts))), bounds
    )


def initialize_clusters(
    Z: FloatArray, rule_count: int, shape: str, rng: np.random.Generator, width_factor: float
) -> PremiseLayout:
    """Create a rule, with its own terms, at each k-means center of the samples."""
    input_count, row_count = Z.shape
    centers = _compute_k_means(Z.T[rng.permutation(row_count)[: 200 * rule_count]], rule_count, rng)
    # The distance between centers grows with the dimension and shrinks with the rule count.
    sigmas = np.full(
        centers.size, 1.1 * width_factor * input_count**0.25 * rule_count ** (-0.5 / input_count)
    )
    cells = [[rule] * input_count for rule in range(rule_count)]
    return PremiseLayout(
        shape, list(centers.T), sigmas, cells, np.column_stack([Z.min(axis=1), Z.max(axis=1)])
    )


def _compute_k_means(points: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
    """Run Lloyd's algorithm from k-means++. Importing SciPy's takes longer than a fit."""
    centers = points[:1]
    min_distances = np.full(len(points), np.inf)
    while len(centers) < count:
        min_distances = np.minimum(min_distances, ((points - centers[-1]) ** 2).sum(axis=1) + 1e-12)
        centers = np.vstack(
            [centers, points[rng.choice(len(points), p=min_distances / min_distances.sum())]]
        )
    for _ in range(15):
        distances = (centers**2).sum(axis=1) - 2 * points @ centers.T
        is_member = distances.round(6).argmin(axis=1) == np.arange(count)[:, None]
        sizes = is_member.sum(axis=1, keepdims=True)
        centers = np.where(sizes, is_member @ points / np.maximum(sizes, 1), centers)
    return centers
