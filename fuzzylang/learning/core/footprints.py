"""The numbers of resolved interval type-2 terms and conclusions, and their validity."""

import functools
from collections.abc import Iterator

from fuzzylang import ir
from fuzzylang.geometry.footprint import find_lower_excess
from fuzzylang.model.validation.declarations import validate_shape
from fuzzylang.shapes import ParameterKind


def get_shape_numbers(term: ir.ShapeTerm) -> tuple[float, ...]:
    """Return a term's part of the parameter vector: its parameters, then its lower bound's."""
    return term.function.parameters + (term.lower_bound.numbers if term.lower_bound else ())


def get_number_kinds(term: ir.ShapeTerm) -> list[ParameterKind]:
    """Return the kind of each of `get_shape_numbers`. A lower height and a lag are levels."""
    kinds = list(term.function.shape.get_parameter_kinds(term.function.parameters))
    if bound := term.lower_bound:
        kinds += bound.shape.get_parameter_kinds(bound.parameters) if bound.shape else ()
        for _ in bound.numbers[len(bound.parameters) :]:
            kinds.append("level")
    return kinds


@functools.lru_cache(maxsize=1024)
def has_valid_footprint(term: ir.ShapeTerm) -> bool:
    """Return whether the lower membership of a term is valid, and nowhere above the upper one."""
    if not (bound := term.lower_bound):
        return True
    if not (0 < bound.height <= 1 and 0 <= (bound.lag or 0.0) < 1):
        return False
    if not bound.shape:
        return bound.height <= term.function.height
    functions = term.lower, term.function
    if any(any(validate_shape(f.shape.name, f.parameters, ())) for f in functions):
        return False
    return find_lower_excess(*functions) is None


def iterate_constant_intervals(system: ir.System) -> Iterator[tuple[ir.Expression, ir.Expression]]:
    """Yield the ends of each interval of numbers, which must be in ascending order."""
    terms = (term for variable in system.variables for term in variable.terms)
    conclusions = (rule.conclusion for output in system.outputs for rule in output.rules)
    for item in (*terms, *(conclusion for conclusion in conclusions if conclusion.term is None)):
        if (
            isinstance(item, ir.FormulaTerm | ir.FormulaConclusion)
            and item.upper_expression
            and not item.variables
        ):
            yield item.expression, item.upper_expression


def has_valid_footprints(system: ir.System) -> bool:
    """Return whether every lower membership and every interval of `system` is valid."""
    terms = (term for variable in system.variables for term in variable.terms)
    return all(has_valid_footprint(t) for t in terms if isinstance(t, ir.ShapeTerm)) and all(
        low.compute_value() <= high.compute_value()
        for low, high in iterate_constant_intervals(system)
    )
