"""Parsing the terms of FCL files."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from fuzzylang.formats import fuzzylite
from fuzzylang.formats.name_mappings import NAME_MAPPINGS
from fuzzylang.formats.reader_ir import ImportedVariable
from fuzzylang.formats.rule_parser import parse_formula
from fuzzylang.formats.source_text import Offsets, SourceText, replace_delimiters
from fuzzylang.formats.terms import ImportedTerm, import_shape

_FUZZYLITE_CLASSES = {mapping.external_name for mapping in NAME_MAPPINGS["shape"]["fll"].values()}
_FUZZYLITE_CLASSES |= {"Constant", "Linear", "Function", "Binary"}
_POINT = re.compile(r"\(\s*([^\s(),]+)\s*[,\s]\s*([^\s(),]+)\s*\)[\s,]*")
_RAMP_TEMPLATE = "min(max((_ - {0}) / ({1} - {0}), 0), 1)"
_SIGMOID_TEMPLATE = "1 / (1 + exp(-{} * (_ - {})))"
_SHAPE_TEMPLATES = {
    "GAUSS": "exp(-0.5 * ((_ - {0}) / {1}) ^ 2)",
    "GBELL": "1 / (1 + abs((_ - {2}) / {0}) ^ (2 * {1}))",
    "SIGM": _SIGMOID_TEMPLATE,
    "DSIGM": f"{_SIGMOID_TEMPLATE} - {_SIGMOID_TEMPLATE}",
    "TRIAN": "min((_ - {0}) / ({1} - {0}), ({2} - _) / ({2} - {1}))",
    "TRAPE": "min((_ - {0}) / ({1} - {0}), ({3} - _) / ({3} - {2}))",
}
"""The formula of each shape whose parameters may be variables. _ is the term's own variable."""


def is_fuzzylite_term(definition: str) -> bool:
    """Return whether only fuzzylite writes a term in this way."""
    return _get_first_token(definition) in _FUZZYLITE_CLASSES - {"Function", "Cosine"}


def _get_first_token(definition: str) -> str:
    return re.split(r"[\s(]", definition, maxsplit=1)[0]


def parse_term(
    text: SourceText,
    variable: ImportedVariable,
    name: str,
    definition: str,
    span: Offsets,
    inputs: Sequence[str],
    is_fuzzylite: bool,
) -> ImportedTerm:
    """Parse the `definition` after ":=", which ends with `span`."""
    head = _get_first_token(definition)
    kind, body = head.upper(), definition[len(head) :].lstrip()
    if is_fuzzylite and head in _FUZZYLITE_CLASSES:
        body = body if kind == "FUNCTION" else replace_delimiters(body)
        return fuzzylite.parse_term(text, name, head, body, inputs, span)
    if kind == "FUNCTION":
        return ImportedTerm(name, span, formula=parse_formula(text, body, span, "function"))
    if head and not body:
        if head.isidentifier() and not variable.is_input:
            return ImportedTerm(name, span, formula=[head])
        value = text.parse_number(head, span)
        if is_fuzzylite or not math.isfinite(value):
            return ImportedTerm(name, span, formula=[value])
        return ImportedTerm(name, span, "singleton", (value,))
    if kind in ("", "SINGLETONS"):
        if _POINT.sub("", body):
            raise text.make_error("these points are not understood", "write (0, 1) (5, 0)", span)
        if kind and not variable.is_input:
            raise text.make_unsupported_error(
                f'"{head}" on an output', "give each singleton a term.", span
            )
        points = ((x, "0", x, y, x, "0") if kind else (x, y) for x, y in _POINT.findall(body))
        kind, tokens = "POINTS", [token for point in points for token in point]
    else:
        tokens = replace_delimiters(body).split()
    mapping = text.get_mapping("shape", "fcl", kind, span)
    values = [1.0 if token.isidentifier() else text.parse_number(token, span) for token in tokens]
    term = import_shape(text, name, mapping, values, span)
    if kind == "COSINE":
        term.parameters = (values[1], 2 * values[0])
    # jFuzzyLogic clips a difference of sigmoids at 0; `sigmoid-difference` takes its magnitude.
    is_negative = kind == "DSIGM" and (
        values[0] != values[2] or values[0] * (values[3] - values[1]) < 0
    )
    if is_negative or any(token.isidentifier() for token in tokens):
        return _convert_to_formula(text, variable, name, kind, tokens, span)
    return term


def _convert_to_formula(
    text: SourceText,
    variable: ImportedVariable,
    name: str,
    kind: str,
    tokens: list[str],
    span: Offsets,
) -> ImportedTerm:
    if not variable.is_input or kind not in (*_SHAPE_TEMPLATES, "POINTS"):
        feature = f"this {kind} term, which equals no fixed shape,"
        hint = "give numbers as parameters, and DSIGM equal slopes."
        raise text.make_unsupported_error(feature, hint, span)
    operands = [f"({token})" for token in tokens]
    if kind == "POINTS":
        segments = pairwise(zip(operands[::2], operands[1::2], strict=True))
        ramps = (f"({v} - {u}) * {_RAMP_TEMPLATE.format(a, b)}" for (a, u), (b, v) in segments)
        source = " + ".join([operands[1], *ramps])
    else:
        source = _SHAPE_TEMPLATES[kind].format(*operands)
    postfix = parse_formula(text, source, (span[0], span[0] + len(source)))
    return ImportedTerm(name, span, formula=[variable.name if x == "_" else x for x in postfix])
