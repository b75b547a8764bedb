"""Shape functions with one signature, so that kernels can take any of them."""

import functools
from collections.abc import Callable, Sequence

from fuzzylang.shapes import Shape

ShapeFunction = Callable[[float, Sequence[float]], float]


def pack_shape_function(shape: Shape, tail: bool = False) -> ShapeFunction:
    """Return a shape's function, or its tail's, taking the parameters as one sequence."""
    return pack_parameters(
        shape, shape.log_membership if tail and shape.log_membership else shape.function
    )


@functools.cache
def pack_parameters(shape: Shape, function: Callable[..., float]) -> ShapeFunction:
    """Return a function of x and the shape's parameters, taking those as one sequence."""

    def call_with_one(x: float, p: Sequence[float]) -> float:
        return function(x, p[0])

    def call_with_two(x: float, p: Sequence[float]) -> float:
        return function(x, p[0], p[1])

    def call_with_three(x: float, p: Sequence[float]) -> float:
        return function(x, p[0], p[1], p[2])

    def call_with_four(x: float, p: Sequence[float]) -> float:
        return function(x, p[0], p[1], p[2], p[3])

    return (
        function
        if shape.is_variadic
        else (call_with_one, call_with_two, call_with_three, call_with_four)[len(shape.kinds) - 1]
    )
