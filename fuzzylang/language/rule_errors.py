"""Heuristics for parse failures in the clauses, connectives and weight of a rule."""

import difflib
from itertools import chain

from fuzzylang.language.aliases import get_canonical_name
from fuzzylang.language.failure_context import Causes, FailureContext
from fuzzylang.language.keywords import NAME_TOKEN_TYPES
from fuzzylang.model.names import is_name
from fuzzylang.operators import HEDGES

_EQUALITY_HINT = (
    "declare a triangle that peaks at {1}, or write {1} <= {0} <= {1} for exactly that value. "
    "For a category, write: {0} is {1}"
)
_FOREIGN_CONNECTIVES = {
    **dict.fromkeys(("&&", "&", "∧", "but", "also", "while"), "and"),
    **dict.fromkeys(("||", "|", "∨"), "or"),
    **dict.fromkeys(("->", "=>", "→", "⇒", ":", "implies", "do", "set"), "Then"),
}
"""The keyword for each name or symbol that other notations put between two clauses."""
_COMPARISONS = {
    **dict.fromkeys(
        ("above", "over", "greater", "more", "exceeds"), ("{} > {}", "high = ramp(5, 10)")
    ),
    **dict.fromkeys(("below", "under", "less"), ("{} < {}", "low = ramp(10, 5)")),
    "least": ("{} >= {}", "high = ramp(5, 10)"),
    "most": ("{} <= {}", "low = ramp(10, 5)"),
    "between": ("{1} <= {0} <= {2}", "medium = trapezoid(3, 4, 6, 7)"),
}
"""For each word that compares, the crisp condition and an example of a gradual term."""
_CLAUSE_SEPARATORS = ("IF", "THEN", "AND", "OR", "LPAR", "COMMA", "")


def match_rule_syntax(context: FailureContext) -> Causes:
    """Apply the heuristics for rules.

    Parameters
    ----------
    context
        The tokens around the failure.

    Returns
    -------
    Causes
        The matching causes, most likely first.
    """
    return chain(_match_weight(context), _match_connectives(context), _match_clause(context))


def _match_weight(context: FailureContext) -> Causes:
    """Match a number at the end of a rule that is not written as `with weight = number`."""
    index, tokens, types = context.index, context.tokens, context.types
    if not context.in_conclusions or "NUMBER" not in types[index : index + 2]:
        return
    number_index = types.index("NUMBER", index)
    if not set(tokens[number_index + 1 :]) <= {"", ")", "]", ".", ";"}:
        return
    hint = f"a weight is written: with weight = {tokens[number_index]}"
    if "weight" in (context.previous.lower(), context.token.lower()):
        if context.token == "=" and "WITH" not in types:
            yield index - 1, f'missing "with" before "{context.previous}"', hint
        yield index, "", hint
    if types[index - 1] == "WITH" or context.token in ("(", "[", ":", "@"):
        yield index, "", hint
    if "WITH" not in types and types[index - 2 : index + 1] == ("IS", "NAME", "NUMBER"):
        yield index, "", hint


def _match_connectives(context: FailureContext) -> Causes:
    """Match a missing or foreign keyword between two clauses."""
    index, tokens, types = context.index, context.tokens, context.types
    if "IS" not in types[:index]:
        return
    # A connective that is a valid name parses as a hedge or a term, so the failure is later.
    last_is = max(position for position in range(index) if types[position] == "IS")
    for position in range(last_is + 2, index + 1):
        if types[position + 1] != "IS" or not is_name(tokens[position]):
            yield from _match_foreign_connective(context, position)
    if types[index] == "IS" and types[index - 2] in NAME_TOKEN_TYPES and "IS" in types[: index - 2]:
        name = tokens[index - 2]
        matches = difflib.get_close_matches(name[:20].lower(), ["and", "or", "then"], 1)
        if matches and types[index - 3] != "IS":
            yield index - 2, f'"{name}" is not a keyword', f'did you mean "{matches[0]}"?'
        is_last = (
            not context.has_then and "IS" not in types[index + 1 :] and context.keyword == "if"
        )
        missing = '"Then"' if is_last else '"and"' if context.in_conclusions else "and/or"
        hint = f"put {missing.replace('/', ' or ')} between the two clauses."
        yield index - 1, f'missing {missing} before "{context.previous}"', hint
    if types[index] == "OR" and context.in_conclusions:
        yield index, 'conclusions cannot be joined by "or"', 'write "and", or two rules.'
    if types[index] == "IF" and context.in_conclusions:
        if "THEN" not in types[index:]:
            yield index, "", 'move the condition before "Then", joined by "and".'
        yield index, "", "put each rule on its own line."
    if types[index - 1] == "COMMA" and "THEN" in context.expected and types[index + 1] == "IS":
        if not context.has_then and "IS" not in types[index + 2 :]:
            yield index, f'missing "Then" before "{context.token}"', 'write "Then" for the comma.'
        yield index - 1, "a comma cannot join clauses", 'write "and" or "or".'


def _match_foreign_connective(context: FailureContext, index: int) -> Causes:
    text = context.tokens[index]
    for start in (index - 1, index):
        if (pair := "".join(context.tokens[start : start + 2])) in _FOREIGN_CONNECTIVES:
            index, text = (start, pair) if not pair.isalpha() else (index, text)
    lowercase, message = text.lower(), f'"{text}" is not a keyword'
    keyword = _FOREIGN_CONNECTIVES.get(lowercase)
    if lowercase in ("else", "otherwise"):
        hint = 'start a new line with "Otherwise", which applies where no other rule does.'
        yield index, "a rule has no else", hint
    if lowercase in ("unless", "except"):
        yield (
            index,
            message,
            "put the exception in the premise: If (...) and not (...) Then ...",
        )
    if lowercase in ("when", "where", "while", "provided") and context.in_conclusions:
        yield index, message, 'move the condition before "Then", joined by "and".'
    if lowercase == "nor":
        yield index, message, "write: not (a or b), for the clauses a and b."
    if lowercase == "xor":
        yield index, message, "write: (a and not b) or (b and not a), for the clauses a and b."
    if keyword == "Then" and (context.has_then or context.keyword != "if"):
        return
    if keyword == "or" and context.in_conclusions:
        yield index, 'conclusions cannot be joined by "or"', 'write "and", or two rules.'
    if keyword:
        yield index, message, f'write "{keyword}" for "{text}".'


def _match_clause(context: FailureContext) -> Causes:
    """Match a clause that does not have the form `variable is term`."""
    index, tokens, types = context.index, context.tokens, context.types
    previous, token = context.previous, context.token
    if context.keyword not in ("if", "table"):
        return
    start = index
    while types[start - 1] not in _CLAUSE_SEPARATORS:
        start -= 1
    if not context.in_conclusions:
        yield from _match_comparison(context, start)
    if types[index - 2 : index] == ("IS", "NUMBER") and token and not context.in_conclusions:
        text = context.get_source_from(index - 1).split()[0]
        hint = _EQUALITY_HINT.format(tokens[index - 3], previous)
        yield index, "", f'{hint}\nA category that is not a name is quoted: "{text}"'
    if types[index - 2 : index] == ("IS", "NAME") and token in ("+", "/", "&", ".", "-"):
        text = context.get_source_from(index - 1).split()[0]
        if text != previous:
            yield index, "", f'a category that is not a name is quoted: "{text}"'
    if "IS" in context.expected and token + context.next in ("!=", "~="):
        yield index, "", f"write: {previous} is not ..."
    if token in ("!", "~") and context.next:
        yield index, "", f'write "not" for "{token}".'
    if [text.lower() for text in tokens[max(0, start - 2) : start + 1]] == ["more", "or", "less"]:
        yield start - 2, '"more or less" is not a hedge', 'write "somewhat".'
    if previous.lower() == "isn":
        yield index, "", "write: is not"
    if types[index] == "EQUAL" and types[index - 1] == "IS":
        yield index, "", 'remove the "=".'
    if "IS" in context.expected:
        yield from _match_missing_is(context, start)


def _match_comparison(context: FailureContext, start: int) -> Causes:
    """Match a comparison in words or in foreign symbols, in the clause that begins at `start`."""
    index, tokens, types = context.index, context.tokens, context.types
    variable, symbols = tokens[start], context.token + context.next
    # Without "is", `x between 1` parses as arithmetic, so the failure follows the number.
    number_index = index - (types[index - 1] == "NUMBER")
    if types[number_index] == "NUMBER":
        for word in tokens[start + 1 : number_index]:
            if word.lower() in _COMPARISONS:
                template, term = _COMPARISONS[word.lower()]
                condition = template.format(
                    variable, tokens[number_index], tokens[number_index + 2]
                )
                hint = f"write {condition}, or for a gradual change declare a term: {term}"
                yield index, "", hint
    if symbols in ("=<", "=>") and types[index + 2] == "NUMBER":
        yield index, "", f'write "{symbols[::-1]}" for "{symbols}".'
    if context.previous + context.token == "<>":
        yield index - 1, 'there is no operator "<>"', f"write: {variable} is not ..."
    if types[index] == "COMPARATOR" and types[index - 1] == "NOT":
        yield index, "", f"write: not {variable} {context.token} {context.next}"
    if types[index] == "COMPARATOR" and types[index - 1] in ("AND", "OR"):
        yield index, "", "each comparison names its variable: x > 1 and x < 5"


def _match_missing_is(context: FailureContext, start: int) -> Causes:
    """Match the clause that begins at the token index `start`."""
    index, tokens, types = context.index, context.tokens, context.types
    previous = context.previous
    while types[start] == "NOT":
        start += 1
    first = tokens[start]
    if first.lower() in ("the", "a", "an", "set") and start == index - 1 and types[index] == "NAME":
        if first.lower() == "set" and types[index + 1] != "IS":
            yield start, '"set" is not a keyword', f"write: {context.token} is ..."
        yield start, f'"{first}" cannot precede a name', "remove it."
    if types[index] == "EQUAL" or context.token + context.next == ":=":
        value_index = index + 1 + (types[index + 1] == "EQUAL")
        if types[value_index] == "NUMBER" and not context.in_conclusions:
            yield index, "", _EQUALITY_HINT.format(previous, tokens[value_index])
        yield index, "", f"write: {previous} is ..."
    is_clause_end = types[index] in ("AND", "OR", "THEN", "RPAR", "")
    if start < index - 1 and types[start] in NAME_TOKEN_TYPES and types[start + 1] != "LPAR":
        second = tokens[start + 1]
        if start < index - 2 and get_canonical_name(second) not in HEDGES:
            yield start + 1, f'"{second}" is not a keyword', f"write: {first} is ..."
        if is_clause_end or types[start + 1] == "NOT":
            hint = f"write: {first} is {' '.join(tokens[start + 1 : index])}"
            yield start + 1, f'missing "is" before "{second}"', hint
    if is_clause_end and context.in_conclusions:
        yield index, "", f"each conclusion names its output: Then y is {previous}"
    if is_clause_end:
        yield index, "", "each clause names its variable: x is low or x is high"
    if context.in_conclusions and types[index] == "NAME" and types[index + 1] != "IS":
        yield index, "", f"write: {previous} is ..."
