"""Checks and workarounds that writers share, for tools that depart from their format."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise

from fuzzylang.diagnostics import InputError, RuleBaseError, format_suggestion
from fuzzylang.formats import term_conversion
from fuzzylang.formats.coverage import is_covered
from fuzzylang.formats.writer_ir import ExportSystem, ExportVariable
from fuzzylang.model import RuleBase, Term
from fuzzylang.shapes import SHAPES

type DialectWriters = Mapping[str, Callable[[RuleBase], str]]
"""The writer of each dialect. The last one follows the format itself, with no workarounds."""

_RESOLUTION_STEPS = 200


def write_dialect(writers: DialectWriters, dialect: str, rulebase: RuleBase) -> str:
    """Return the text in `dialect`. An error names the last dialect if that one would succeed."""
    if dialect.lower() not in writers:
        raise InputError(f'there is no dialect "{dialect}": {format_suggestion(dialect, writers)}')
    *_, standard = writers
    try:
        return writers[dialect.lower()](rulebase)
    except RuleBaseError as error:
        if dialect.lower() == standard:
            raise
        try:
            writers[standard](rulebase)
        except RuleBaseError:
            raise error from None
        remedy = f'The dialect "{standard}" writes it, for tools without this limit.'
        raise RuleBaseError(
            replace(diagnostic, hint=f"{diagnostic.hint} {remedy}")
            for diagnostic in error.diagnostics
        ) from None


def validate_term_widths(system: ExportSystem, output: ExportVariable, sample_count: int) -> None:
    """Raise for a concluded term under 1% of the range, which `sample_count` cannot resolve."""
    assert output.range
    low, high = output.range
    grid = [low + (high - low) * i / _RESOLUTION_STEPS for i in range(_RESOLUTION_STEPS + 1)]
    for name in dict.fromkeys(output.get_term(c).name for _, c in system.get_conclusions(output)):
        term = output.terms[name]
        membership = partial(term_conversion.compute_membership, term)
        inner_knots = (x for x in term_conversion.compute_knots(term) if low < x < high)
        threshold = max(map(membership, inner_knots), default=0.0) / 100
        is_above = (membership(x) > threshold for x in grid)
        if threshold and not any(map(all, pairwise(is_above))):
            feature = f"a term as narrow as {output.name} is {name}"
            hint = f"the tool takes {sample_count} samples. Widen the term to 1% of the range."
            raise system.make_unsupported_error(feature, hint, output.term_paths[name])


def validate_no_underflow(system: ExportSystem, output: ExportVariable, min_degree: float) -> None:
    """Raise if, within the ranges, only degrees below the tool's `min_degree` cover some gap."""
    shapes = {term.shape for variable in system.inputs for term in variable.terms.values()}
    if not any(shape and SHAPES[shape].has_unbounded_support for shape in shapes):
        return
    is_output_covered = partial(is_covered, system, output, within_ranges=True)
    if not is_output_covered(min_degree=min_degree) and is_output_covered():
        feature = f"{output.name} at inputs where every firing strength is below {min_degree:.0e}"
        hint = "the tool would underflow to 0. Widen the terms of the inputs."
        raise system.make_unsupported_error(feature, hint, output.path)


def slant_rising_edges(variable: ExportVariable, get_previous: Callable[[float], float]) -> None:
    """Move the foot of each rising vertical edge in a list of points to `get_previous(x)`.

    At a repeated x, JFML and jFuzzyLogic take the first point, and fuzzylang the highest.
    """

    def slant_term(term: Term) -> Term:
        points = term_conversion.compute_corners(term)
        if not points or (
            term_conversion.simplify_shape(term).shape != "points" and term.height == 1
        ):
            return term
        slanted: list[term_conversion.Point] = []
        for x, edge in groupby(points, key=lambda point: point[0]):
            degrees = [y for _, y in edge]
            if degrees[0] < max(degrees):
                slanted.append((get_previous(x), degrees[0]))
            slanted += [(x, y) for y in dict.fromkeys([max(degrees), degrees[-1]])]
        return term if slanted == points else term_conversion.make_points_term(term.name, slanted)

    variable.terms = {name: slant_term(term) for name, term in variable.terms.items()}
