"""Membership functions on the evenly spaced points of the `samples` option."""

from collections.abc import Sequence

from fuzzylang.geometry.fuzzy_set import compute_membership
from fuzzylang.geometry.membership import MembershipFunction


def compute_sample_points(ends: tuple[float, float], count: int) -> list[float]:
    """Return `count` evenly spaced points, including both ends."""
    low, high = ends
    return [*(low + index * (high - low) / (count - 1) for index in range(count - 1)), high]


def sample_membership(function: MembershipFunction, points: Sequence[float]) -> list[float]:
    """Return the membership at each of the sample points. A singleton counts at the nearest."""
    heights = [compute_membership(function, y) for y in points]
    low, high = points[0], points[-1]
    if function.shape.name == "singleton" and low <= (position := function.parameters[0]) <= high:
        nearest = round((position - low) / (high - low) * (len(points) - 1))
        heights[nearest] = compute_membership(function, position)
    return heights
