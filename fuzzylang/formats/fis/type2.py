"""MATLAB's lower memberships: `LowerScale` and `LowerLag`, after a term's upper parameters.

A lag is the upper membership at which the lower one leaves 0. That determines a straight side, but
not a curved one, so a curved shape must have the lag 0.
"""

import math
import re
from collections.abc import Sequence

from fuzzylang.defuzzifiers import CENTER_AVERAGE, CENTROID, TypeReduction
from fuzzylang.formats import term_conversion
from fuzzylang.formats.name_mappings import NameMapping
from fuzzylang.formats.source_text import SourceText, replace_delimiters
from fuzzylang.formats.terms import ImportedTerm, import_shape
from fuzzylang.formats.writer_ir import ExportSystem, ExportVariable, format_numbers
from fuzzylang.model import LowerShape, Term

DEFUZZIFIERS = (CENTROID, CENTER_AVERAGE)
TYPE_REDUCTION_METHODS = ("karnikmendel", "ekm", "iasc", "eiasc")
"""Algorithms that all compute the Karnik-Mendel interval."""

_SIDES = {
    "trimf": ((0, 1), (2, 1)),
    "trapmf": ((0, 1), (3, 2)),
    "linsmf": ((0, 1),),
    "linzmf": ((1, 0),),
}
"""For each straight side, from left to right, the parameter indices of its foot and its top."""
_LOWER_NUMBERS = re.compile(r",\s*(\[[^]]*]|[^,\s[]+)\s*,\s*(\[[^]]*]|[^,\s[;]+)[\s;,]*")
_LOWER_NUMBERS_HINT = "write MF1='low':'trimf',[0 1 2],[1],[0.2 0.2], with LowerScale and LowerLag."


def add_lower_membership(
    text: SourceText, term: ImportedTerm, mapping: NameMapping, values: list[float], suffix: str
) -> None:
    """Set the lower membership of `term` from `suffix`, the text after its upper `values`."""
    kind, span = mapping.external_name, term.span
    groups = match.groups() if (match := _LOWER_NUMBERS.fullmatch(suffix)) else ("", "")
    scales, lags = (text.parse_numbers(replace_delimiters(group), span) for group in groups)
    if len(scales) != 1 or len(lags) not in (1, 2):
        message = "a type-2 term takes one LowerScale and one or two lags"
        raise text.make_error(message, _LOWER_NUMBERS_HINT, span, "bad-parameters")
    if not (0 < scales[0] <= 1 and all(0 <= lag <= 1 for lag in lags)):
        hint = "LowerScale is above 0 and at most 1, and LowerLag is from 0 to 1."
        raise text.make_error("LowerScale or LowerLag is out of range", hint, span, "bad-value")
    if term.is_complement and (scales[0] != 1 or any(lags)):
        feature = f'a type-2 "{kind}" with a negative slope'
        raise text.make_unsupported_error(feature, "use a positive slope, and not.", span)
    term.lower_height = None if scales[0] == 1 else scales[0]
    if not any(lags):
        return
    if kind not in _SIDES or values != sorted(values):
        hint = (
            "its meaning is known only for straight sides that are in order. Set it to 0, convert "
            "to .fz, and give the term its lower shape there: with lower = ..."
        )
        raise text.make_unsupported_error(f'a LowerLag on "{kind}"', hint, span)
    if lags[0] == lags[-1] < 1:
        term.lower_lag = lags[0]
        return
    if len(_SIDES[kind]) < len(set(lags)):
        feature = f'a different LowerLag for each side of "{kind}"'
        raise text.make_unsupported_error(feature, "it has one side: give one lag.", span)
    moved = list(values)
    for (foot, top), lag in zip(_SIDES[kind], (lags[0], lags[-1]), strict=False):
        if math.isfinite(width := values[top] - values[foot]):
            moved[foot] = values[top] - (1 - lag) * width if lag else values[foot]
    lower = import_shape(text, term.name, mapping, moved, span)
    assert lower.shape
    term.lower = LowerShape(shape=lower.shape, parameters=tuple(lower.parameters))


def validate_outputs(system: ExportSystem, dialect: str) -> None:
    """Raise unless a type-2 system of MATLAB has the options of every output."""
    for output in system.outputs:
        assert output.defuzzifier
        if dialect == "octave":
            feature, hint = "a type-2 system for Octave", "its toolkit is type-1 only."
        elif output.defuzzifier not in DEFUZZIFIERS:
            feature = f"defuzzifier = {output.defuzzifier.name} in a type-2 system"
            hint = "use centroid or center-average."
        elif output.type_reduction is not TypeReduction.KARNIK_MENDEL:
            feature, hint = f"type-reduction = {output.type_reduction.value}", "remove the option."
        else:
            continue
        raise system.make_unsupported_error(feature, hint, output.path)


def format_lower_numbers(
    system: ExportSystem, variable: ExportVariable, term: Term, kind: str, values: Sequence[float]
) -> str:
    """Return `,[LowerScale],[LowerLag]` for a term whose upper shape is `kind` with `values`."""
    sides = _SIDES.get(kind, ())
    lags: list[float] | None = [term.lower_lag or 0.0] * (len(sides) or 1)
    if term.lower:
        lags = _compute_lags(term.lower, kind, values)
    if lags is None or (any(lags) and not sides):
        feature = f"the lower membership of {variable.name} is {term.name}"
        hint = (
            "it takes a lower-height on any shape, and narrower feet under the same top on a "
            "triangle, trapezoid or ramp."
        )
        raise system.make_unsupported_error(feature, hint, variable.term_paths[term.name])
    return f",[{format_numbers([term.lower_height or 1])}],[{format_numbers(lags)}]"


def _compute_lags(lower: LowerShape, kind: str, values: Sequence[float]) -> list[float] | None:
    """Return the lag of each side, or None if `lower` differs in more than its feet."""
    term = Term(name="lower", shape=lower.shape, parameters=lower.parameters)
    mapping, lower_values = term_conversion.convert_term(term, "fis") or (None, [])
    if mapping is None or mapping.external_name != kind:
        return None
    lags = []
    for foot, top in _SIDES.get(kind, ()):
        if width := values[top] - values[foot]:
            # Remove the rounding error of the division, so that 0.1 is written as 0.1.
            lags.append(round((lower_values[foot] - values[foot]) / width, 14))
            lower_values[foot] = values[foot]
        else:
            lags.append(0.0)
    is_valid = lower_values == list(values) and all(0 <= lag <= 1 for lag in lags)
    return (lags or [0.0]) if is_valid else None
