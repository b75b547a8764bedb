"""The cost of evaluating a point in the interpreter.

Searches count this cost instead of time, so that every run gives the same result.
"""

from fuzzylang import ir
from fuzzylang.engine.program import Program

_QUADRATURE_FACTOR = 80


def estimate_evaluation_cost(system: ir.System, program: Program) -> int:
    """Return the cost of one point in elementary steps, each of which takes under a microsecond."""
    return program.register_count + sum(map(_estimate_defuzzification_cost, system.outputs))


def estimate_step_weight(output: ir.Output) -> int:
    """Return the relative cost of an interpreted step of the prover on `output`."""
    sets = [c for c in output.conclusions if isinstance(c, ir.SetConclusion)]
    is_simple = output.aggregation in ("max", "sum") and all(
        c.implication in ("min", "product") and not c.hedges for c in sets
    )
    return 1 if is_simple or not output.defuzzifier.needs_range else 6


def _estimate_defuzzification_cost(output: ir.Output) -> int:
    if not output.defuzzifier.needs_range:
        return 0
    set_count = len(output.conclusions)
    if output.samples:
        return output.samples * (1 + set_count) // 4
    closed_form_cost = set_count * (20 + 3 * set_count)
    if {conclusion.implication for conclusion in output.conclusions} not in ({"min"}, {"product"}):
        return _QUADRATURE_FACTOR * closed_form_cost
    if output.aggregation in ("max", "sum"):
        return closed_form_cost
    functions = (c.function for c in output.conclusions if isinstance(c, ir.SetConclusion))
    is_curved = any(function.hedges or not function.shape.corners for function in functions)
    return (_QUADRATURE_FACTOR if is_curved else 4) * closed_form_cost
