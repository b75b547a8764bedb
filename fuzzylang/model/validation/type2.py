"""Validation of lower memberships, intervals, and the defuzzifiers of type-2 outputs."""

from collections.abc import Iterator

from fuzzylang.defuzzifiers import DEFUZZIFIERS
from fuzzylang.diagnostics import Diagnostic, ModelPath, format_list
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.model.formula import Formula
from fuzzylang.model.validation.declarations import make_error, validate_shape
from fuzzylang.model.variables import Output, Term
from fuzzylang.shapes import SHAPES
lazy from fuzzylang.geometry.footprint import find_lower_excess


def validate_lower_membership(term: Term, path: ModelPath) -> Iterator[Diagnostic]:
    """Yield the errors in the lower membership of a term whose shape and height are valid."""
    height = term.height if term.lower_height is None else term.lower_height
    if not 0 < height <= 1:
        message = f"a lower-height of {height:g} is not a membership"
        hint = "keep it above 0 and at most 1."
        yield make_error("bad-value", (*path, "lower_height"), message, hint)
    elif term.lower_lag is not None and not 0 <= term.lower_lag < 1:
        message = f"lower-lag must be at least 0 and below 1, got {term.lower_lag:g}"
        hint = "it is the upper membership at which the lower one leaves 0."
        yield make_error("bad-value", (*path, "lower_lag"), message, hint)
    elif term.lower is None:
        if height > term.height:
            message = f"the lower-height of {term.name}, {height:g}, is above its height"
            hint = f"keep it at most {term.height:g}."
            yield make_error("bad-value", (*path, "lower_height"), message, hint)
    elif term.lower_lag is not None:
        message = f"{term.name} has both lower and lower-lag"
        hint = "remove one: lower-lag derives the lower membership from the upper one."
        yield make_error("bad-option", (*path, "lower_lag"), message, hint)
    elif errors := list(validate_shape(term.lower.shape, term.lower.parameters, (*path, "lower"))):
        yield from errors
    else:
        assert term.shape is not None
        lower = MembershipFunction(SHAPES[term.lower.shape], term.lower.parameters, height)
        upper = MembershipFunction(SHAPES[term.shape], term.parameters, term.height)
        if (x := find_lower_excess(lower, upper)) is not None:
            message = f"the lower membership of {term.name} is above its upper one near {x:.6g}"
            hint = "make lower narrower than the term's own shape, or reduce lower-height."
            yield make_error("bad-parameters", (*path, "lower"), message, hint)


def validate_interval(low: Formula, high: Formula, path: ModelPath) -> Iterator[Diagnostic]:
    """Yield an error if the ends of an interval are numbers in decreasing order."""
    if not (low.get_variables() or high.get_variables()):
        ends = low.compute_value({}), high.compute_value({})
        if ends[0] > ends[1]:
            message = "the ends of [{:g}, {:g}] are out of order".format(*ends)
            yield make_error("bad-range", path, message, "write [low, high].")


def validate_type2_defuzzifier(
    output: Output, defuzzifier: str, path: ModelPath
) -> Iterator[Diagnostic]:
    """Yield an error unless the defuzzifier of a type-2 output has a type-2 meaning."""
    if output.categories:
        message = f"{output.name} has classes, which have no interval type-2 meaning"
        hint = "use type-1 terms in its rules, or conclude numbers."
        yield make_error("bad-option", path, message, hint)
    elif defuzzifier in DEFUZZIFIERS and not DEFUZZIFIERS[defuzzifier].accepts_type2:
        message = f"{defuzzifier} has no interval type-2 meaning, and {output.name} is type-2"
        names = [name for name, other in DEFUZZIFIERS.items() if other.accepts_type2]
        hint = f"the type-2 defuzzifiers are {format_list(names)}."
        yield make_error("bad-option", path, message, hint)
