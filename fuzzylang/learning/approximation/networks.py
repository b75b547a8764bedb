"""Radial-basis networks, as rule-bases."""

import math
from typing import Any

import numpy as np
lazy from scipy.spatial import KDTree

from fuzzylang.data.arrays import FloatArray, to_real_array
from fuzzylang.defuzzifiers import CENTER_AVERAGE, WEIGHTED_SUM
from fuzzylang.diagnostics import InputError
from fuzzylang.learning.approximation.grid import build_grid_rulebase
from fuzzylang.learning.approximation.target_function import DomainBox, build_lattice
from fuzzylang.learning.core.datasets import read_matrix, validate_integer
from fuzzylang.model import Options, Output, RuleBase, Term
from fuzzylang.model.base import MAX_RULES


def radial_basis(
    domain: Any,
    centers: Any,
    gamma: Any = None,
    weights: Any = 0.0,
    *,
    normalised: bool = False,
    output: str | None = None,
) -> RuleBase:
    """Build the network Σ wᵢ exp(-|x - cᵢ|² / γ²) as a rule-base with one rule per center.

    Parameters
    ----------
    domain
        (low, high), a list of such pairs, or a mapping of input names to them.
    centers
        Rows of points, or the number of centers on each axis of a uniform grid.
    gamma
        The width: one number, or one for each input. The default is 1.5 times the mean
        distance between neighboring centers.
    weights
        One number, or one for each center.
    normalised
        Whether to divide by the sum of the Gaussians.
    output
        The name of the output. The default is "y", unless an input has that name.

    Returns
    -------
    RuleBase
        The network.

    Raises
    ------
    InputError
        If an argument is invalid, or the grid has more than 200,000 centers.
    """
    box = DomainBox.from_domain(domain)
    if np.isscalar(centers):
        centers_per_axis = validate_integer("centers", centers, 2)
        if centers_per_axis ** len(box.names) > MAX_RULES:
            raise InputError(
                f"{centers_per_axis} centers on each axis are over the limit of {MAX_RULES:,} rules"
            )
        centers = build_lattice(list(np.linspace(box.low, box.high, centers_per_axis).T))
    points = read_matrix(centers, box.names, "centers")[0]
    if not len(points) or not np.isfinite(points).all():
        raise InputError("centers must be one or more points of finite numbers")
    gammas = _broadcast_argument(
        _compute_default_gamma(box, points) if gamma is None else gamma, len(box.names), "gamma"
    )
    if not (gammas > 0).all():
        raise InputError(f"gamma must be positive, got {gamma!r}")
    terms, term_indices = [], []
    for name, column, sigma in zip(box.names, points.T, gammas / math.sqrt(2), strict=True):
        peaks, indices = np.unique(column, return_inverse=True)
        shapes = enumerate(((peak, float(sigma)) for peak in peaks.tolist()), 1)
        terms.append([Term(name=f"{name}-{i}", shape="gaussian", parameters=p) for i, p in shapes])
        term_indices.append(indices.tolist())
    options = Options(defuzzifier=(CENTER_AVERAGE if normalised else WEIGHTED_SUM).name)
    output_variable = Output(name=output or box.choose_output_name(), options=options)
    values = _broadcast_argument(weights, len(points), "weights")
    return build_grid_rulebase(
        box, terms, list(zip(*term_indices, strict=True)), values, output_variable
    )


def _compute_default_gamma(box: DomainBox, points: FloatArray) -> FloatArray:
    """Return 1.5 times the mean nearest-neighbor distance, in the unit of each input."""
    relative_points = np.unique((points - box.low) / box.width, axis=0)
    mean_distance = (
        np.mean(KDTree(relative_points).query(relative_points, [2])[0])
        if len(relative_points) > 1
        else 0.5
    )
    return np.asarray(1.5 * mean_distance * box.width)


def _broadcast_argument(value: Any, count: int, name: str) -> FloatArray:
    values = to_real_array(value, name).astype(float).ravel()
    if len(values) not in (1, count) or not np.isfinite(values).all():
        raise InputError(f"{name} must be a finite number, or {count} of them")
    return np.broadcast_to(values, count)
