"""Markdown descriptions of the token at a cursor position."""

import inspect
import math
import re

from fuzzylang.defuzzifiers import DEFUZZIFIERS
from fuzzylang.diagnostics import SourceSpan, format_list
from fuzzylang.language.aliases import get_canonical_name
from fuzzylang.language.document import Document
from fuzzylang.language.printer import format_number
from fuzzylang.language.references import Occurrence, occurrence_at
from fuzzylang.language.statement import LocatedStatement
from fuzzylang.model.options import CHOICES
from fuzzylang.shapes import SHAPES

BUILTIN_DESCRIPTIONS = {
    **{
        name: f"`{name}({', '.join(shape.parameters)}{', ...' * shape.is_variadic})`\n\n"
        + (inspect.getdoc(shape.function) or "")
        for name, shape in SHAPES.items()
    },
    "partition": "`partition(peak, peak, ...)`\n\nTriangles that sum to 1, one for each name.",
    "very": "Squares the degree.",
    "extremely": "Cubes the degree.",
    "somewhat": "Takes the degree's square root.",
    "intensify": "Increases contrast: moves the degree away from 1/2.",
    "seldom": "Reduces contrast: moves the degree towards 1/2.",
    "any": "Always 1.",
    "power": "`power(p)`\n\nRaises the degree to the power p.",
    "scale": "`scale(k)`\n\nMultiplies the degree by k.",
    "concluded": "The aggregated firing strength of the rules that conclude the term.",
    "implication": "The operator that applies a rule's firing strength to its term.",
    "aggregation": "The operator that combines the rules' implied sets.",
    "defuzzifier": "The method that converts the rules' conclusions to a crisp value.",
    "default": "The result where no rule fires.",
    "hold": "Whether a Controller keeps its last result where no rule fires.",
    "type-reduction": "How an interval type-2 output becomes one number.",
    "samples": "Defuzzify on this number of sample points, as MATLAB does, instead of exactly.",
    "outside": "How a value outside the variable's range is handled.",
    "weight": "Multiplies the rule's strength: from 0 to 1.",
    "height": "Multiplies the term's membership: up to 1.",
    "lower": "`lower = shape(...)`\n\nThe lower membership of an interval type-2 term.",
    "lower-height": "Multiplies the lower membership of an interval type-2 term.",
    "lower-lag": "The upper membership, from 0 to below 1, at which the lower one leaves 0.",
    "karnik-mendel": "The middle of the interval of all results between the bounds.",
    "nie-tan": "Defuzzifies the mean of the lower and the upper bound.",
    "missing": "As an option, the value that replaces a missing input, or skip.\n\n"
    "In a rule, `x is missing` is 1 where x has no value.",
    "skip": "A missing input gives each premise the least degree that it could have.",
    "categories": "`categories(a = 1, b = 0.5)`\n\nThe degree of each category. The others have 0.",
    "const": "Declares a constant, which can stand wherever a number can.",
    "derived": "Declares a variable that a formula computes from other variables.",
    "like": "Takes the terms of another variable, mapped linearly onto this one's range.",
    "otherwise": "A rule whose strength is 1 minus the greatest of the output's other rules.",
    "always": "A rule with no premise. Its strength is its weight.",
    "unknown": "Whether a word that is none of the categories is an error, or a missing value.",
    "temperature": "The probabilities of the classes are softmax(scores / temperature).",
    "require": "Declares a claim about an output, which `fuzzylang check` proves or refutes.",
    "when": "Narrows the inputs for which a requirement must hold.",
    "slope": "`slope(output, input)`\n\nThe output's change for each unit of the input.",
    "increases": "The output never falls as the input rises.",
    "decreases": "The output never rises as the input rises.",
    "tolerance": "By how much a claim may be violated. By default, 1e-4 of the output's range.",
    **{name: defuzzifier.description for name, defuzzifier in DEFUZZIFIERS.items()},
}
"""Markdown for each built-in name. The first line of each is a summary."""

_MAX_TERM_STATEMENTS = 30


def get_hover(document: Document, line: int, column: int) -> tuple[SourceSpan, str] | None:
    """Describe the constant, variable, term or built-in name at a cursor.

    Parameters
    ----------
    document
        The parsed text, which may contain errors.
    line, column
        The one-based cursor position, in characters.

    Returns
    -------
    tuple[Place, str] | None
        The token's span and its description in Markdown, or None if there is no description.
    """
    if occurrence := occurrence_at(document, line, column):
        text = _format_declaration(document, occurrence)
        return (occurrence.span, text) if text else None
    for match in re.finditer(r"[\w-]+", document.lines[line - 1].partition("#")[0]):
        name = get_canonical_name(match[0]).lower()
        if match.start() < column <= match.end() + 1 and name in BUILTIN_DESCRIPTIONS:
            choices = f"\n\nOne of {format_list(CHOICES[name])}." if name in CHOICES else ""
            span = SourceSpan("", line, match.start() + 1, len(match[0]))
            return span, BUILTIN_DESCRIPTIONS[name] + choices
    return None


def _format_declaration(document: Document, occurrence: Occurrence) -> str | None:
    """Quote the variable's declaration, with all its terms or only with `occurrence.term`."""

    def is_included(located: LocatedStatement) -> bool:
        names = map(located.statement.get_name, located.statement.tree.names.children)
        return occurrence.term is None or occurrence.term in names

    for constant, located in zip(document.constants, document.constant_origins, strict=True):
        if (constant.name, None) == (occurrence.variable, occurrence.term):
            value, text = (
                document.constant_values[constant.name],
                _quote_code(located.statement.text.strip()),
            )
            return text if math.isnan(value) else f"{text}\n\nValue: {format_number(value)}"
    is_category = occurrence.term in document.categories.get(occurrence.variable, ())
    for declaration in document.all_declarations:
        if declaration.fields["name"] == occurrence.variable:
            terms = [
                f"  {located.statement.text.strip()}"
                for located in filter(is_included, declaration.term_statements)
            ]
            if terms or is_category or occurrence.term is None:
                header = declaration.located.statement.text.strip()
                return _quote_code("\n".join([header, *terms[:_MAX_TERM_STATEMENTS]]))
    return None


def _quote_code(text: str) -> str:
    # The fence is longer than any backtick run in `text`, so a comment cannot close it.
    fence = "```" + max(re.findall("`*", text), key=len)
    return f"{fence}fuzzylang\n{text}\n{fence}"
