"""The centroid of straight-sided sets, as a by-product of the integration for its derivatives."""

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.learning.core import centroid_gradient
from fuzzylang.learning.core.jacobian import (
    MIN_CENTROID_LEVEL,
    find_clipped_sets,
    group_rules_by_conclusion,
)
from fuzzylang.learning.core.memberships import compute_memberships
from fuzzylang.learning.core.premise_gradients import (
    PremiseDifferentiator,
    UnsupportedOperatorError,
    compute_columns,
)


def compute_linear_centroids(
    system: ir.System, output: ir.Output, rows: FloatArray
) -> tuple[FloatArray, FloatArray] | None:
    """Return the centroids and the strengths (rules by rows), without the engine's tables.

    For few rows, those tables take longer to build than the integration takes. `output` is a
    centroid for which `supports_chain_rule` holds. The result is None unless it is exact: the sets
    must have straight sides, and a rule must fire in every row.
    """
    groups = group_rules_by_conclusion(output)
    functions = [c.function for c, _ in groups if isinstance(c, ir.SetConclusion)]
    if output.outside == "error" or not all(function.shape.corners for function in functions):
        return None
    try:
        with np.errstate(all="ignore"):
            premises = PremiseDifferentiator(system, output, rows, compute_columns(system, rows))
            strengths = premises.compute_strengths()
    except UnsupportedOperatorError:
        return None
    assert output.range
    boundaries = centroid_gradient.divide_range(functions, *output.range)
    points = centroid_gradient.get_sample_points(boundaries)
    samples = np.array(
        [[f.height * compute_memberships(f.shape, points, f.parameters)] for f in functions]
    )
    levels = np.array([strengths[indices].max(axis=0) for _, indices in groups])
    middles = np.full(len(rows), sum(output.range) / 2)
    _, centroids = centroid_gradient.differentiate_centroid(
        boundaries, samples, find_clipped_sets(groups), levels.T, middles
    )
    is_exact = np.isfinite(centroids).all() and (levels.max(axis=0) > MIN_CENTROID_LEVEL).all()
    return (centroids, strengths) if is_exact else None
