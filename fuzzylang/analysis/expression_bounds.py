"""Bounds on one formula over a box. Only a nonlinear formula needs the prover's arithmetic."""

import functools
from collections.abc import Callable

lazy import numpy as np

from fuzzylang.analysis.intervals import UNBOUNDED, Bounds
from fuzzylang.ir import Expression
from fuzzylang.model import Formula
lazy from fuzzylang.analysis.verification.evaluator import Evaluator
lazy from fuzzylang.analysis.verification.functions import build_function
lazy from fuzzylang.analysis.verification.graph import Graph


def compute_expression_bounds(
    expression: Expression, get_bounds: Callable[[int], Bounds]
) -> Bounds:
    """Return bounds on an expression wherever it is defined. They are tight if it is linear."""
    box = {index: get_bounds(index) for index in expression.variables}
    if all(low == high for low, high in box.values()):
        low = high = expression.compute_value({index: ends[0] for index, ends in box.items()})
    elif form := expression.to_affine():
        slopes = form.coefficients
        low, high = (
            expression.compute_value(
                {i: ends[side ^ (slopes.get(i, 0) < 0)] for i, ends in box.items()}
            )
            for side in (0, 1)
        )
    else:
        rows = np.array([box[expression.indices[x]] for x in expression.formula.get_variables()]).T
        lows, highs = _build_evaluator(expression.formula).enclose_boxes(rows[:1], rows[1:])
        low, high = lows.item(), highs.item()
    return (low, high) if low <= high else UNBOUNDED


@functools.lru_cache(maxsize=256)
def _build_evaluator(formula: Formula) -> Evaluator:
    names = formula.get_variables()
    graph = Graph(len(names))
    inputs = dict(zip(names, graph.inputs, strict=True))
    apply = functools.partial(build_function, graph)
    return Evaluator([formula.reduce_postfix(graph.to_node, inputs.__getitem__, apply)], jit=False)
