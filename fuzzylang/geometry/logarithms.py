"""Shapes and hedges in terms of log μ, which keeps the precision of both μ and 1 - μ."""

import functools
from collections.abc import Sequence

from fuzzylang.geometry.shape_functions import ShapeFunction
from fuzzylang.scalar_math import (
    evaluate_log_logistic,
    exp,
    interpolate_linear,
    log,
    log1p,
    one_minus_exp,
    sqrt,
)
from fuzzylang.shapes import points

LOG_TWO = 0.6931471805599453


@functools.cache
def make_log_shape(function: ShapeFunction, complement: ShapeFunction) -> ShapeFunction:
    def log_shape(x: float, parameters: Sequence[float]) -> float:
        degree = function(x, parameters)
        return log(degree) if degree < 0.5 else log1p(-complement(x, parameters))

    return log_shape


def points_complement(x: float, xy: Sequence[float]) -> float:
    """1 - points(x, xy)"""
    for i in range(0, len(xy) - 2, 2):
        if x > xy[i] and x < xy[i + 2]:
            return interpolate_linear(x, xy[i], 1.0 - xy[i + 1], xy[i + 2], 1.0 - xy[i + 3])
    return 1.0 - points(x, xy)


def log_from_odds(odds: float, _: float) -> float:
    return evaluate_log_logistic(odds)


def degree_from_log(logarithm: float, _: float) -> float:
    return exp(logarithm)


def log_complement(logarithm: float, _: float) -> float:
    return log1p(-exp(logarithm)) if logarithm < -LOG_TWO else log(one_minus_exp(logarithm))


def log_intensify(logarithm: float, _: float) -> float:
    rest = one_minus_exp(logarithm)
    return LOG_TWO + 2.0 * logarithm if logarithm < -LOG_TWO else log1p(-2.0 * rest * rest)


def log_seldom(logarithm: float, _: float) -> float:
    rest = one_minus_exp(logarithm)
    return 0.5 * (logarithm - LOG_TWO) if logarithm < -LOG_TWO else log1p(-sqrt(0.5 * rest))


def log_anything(logarithm: float, _: float) -> float:
    return 0.0
