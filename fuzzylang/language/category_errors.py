"""Heuristics for parse failures in lists of categories, and in tests against a list."""

import re

from fuzzylang.language.failure_context import Causes, FailureContext
from fuzzylang.language.keywords import NAME_TOKEN_TYPES
from fuzzylang.model.names import is_name, parse_category_number

_LIST = re.compile(r"[{\[(]([^{}\[\]()]*)[}\])]")


def match_category_syntax(context: FailureContext) -> Causes:
    """Apply the heuristics for lists in brackets.

    Parameters
    ----------
    context
        The tokens around the failure.

    Returns
    -------
    Causes
        The matching causes, most likely first.
    """
    tokens, types = context.tokens, context.types
    openings = [i for i in range(2, context.index + 1) if tokens[i] in ("{", "[", "(")]
    if not openings:
        return
    opening = openings[-1]
    match = _LIST.match(context.get_source_from(opening))
    if not match:
        return
    is_open = not {"}", "]", ")"} & set(tokens[opening : context.index])
    items = [_quote_category(item.strip()) for item in re.split("[,;|]", match[1]) if item.strip()]
    is_declaration = context.keyword in ("input", "output")
    if is_declaration and is_open and items and (opening == 2 or types[opening - 1] == "IN"):
        has_words = not any(
            item.strip('"')[:1] in "0123456789.-+" or "pi" in item for item in items
        )
        if tokens[opening] == "{" or (has_words and len(items) > 1):
            hint = f"categories are written: {tokens[0]} {tokens[1]} in {{{', '.join(items)}}}"
            yield context.index, "", hint
    if context.keyword in ("if", "table") and not context.in_conclusions and items:
        prefix = [token.lower() for token in tokens[:opening]]
        if prefix[-1] != "in" and tokens[opening] != "{":
            return
        stop = opening - (prefix[-1] == "in")
        is_negated = prefix[stop - 1] == "not"
        stop -= is_negated
        stop -= prefix[stop - 1] == "is"
        if types[stop - 1] in NAME_TOKEN_TYPES:
            variable = tokens[stop - 1]
            test = " or ".join(f"{variable} is {item}" for item in items)
            if tokens[opening] != "{" and len(items) == 2 and not is_name(items[0].strip('"')):
                test = f"{items[0]} <= {variable} <= {items[1]}"
            message = "a rule cannot test against a list or a range"
            yield opening, message, f"write: {'not ' * is_negated}({test})"


def _quote_category(text: str) -> str:
    is_plain = is_name(text) or parse_category_number(text) is not None
    return text if is_plain or text[0] in "\"'" else f'"{text}"'
