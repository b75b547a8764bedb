"""Heuristics for parse failures in lower memberships and intervals."""

from fuzzylang.language.aliases import get_canonical_name
from fuzzylang.language.failure_context import Causes, FailureContext
from fuzzylang.shapes import SHAPES

LOWER_SHAPE_HINT = "a type-2 term reads: zero = triangle(-2, 0, 2) with lower = triangle(-1, 0, 1)"
_NUMBER_LIST_TYPES = {"NUMBER", "MINUS", "COMMA", "RSQB", ""}


def match_type2_syntax(context: FailureContext) -> Causes:
    """Match an interval where none is valid, and a second shape without `with lower =`."""
    index, tokens, types = context.index, context.tokens, context.types
    is_term = context.keyword == "="
    if context.token == "[" and context.previous == "=" and "WITH" in types[:index]:
        option = get_canonical_name(tokens[index - 2])
        if option in ("lower", "lower-lag"):
            message = f"{option} takes {'a shape' if option == 'lower' else 'one number'}"
            yield index, message, LOWER_SHAPE_HINT
        if option == "height":
            yield index, "height takes one number", "write: with height = 1, lower-height = 0.8"
    is_pair = tokens[index + 2 : index + 3] == (",",) and tokens[index + 4 : index + 5] == ("]",)
    if is_term and context.token == "[" and is_pair and context.previous in ("(", ",", "="):
        hint = f"a shape's parameters need no square brackets.\nFor uncertainty, {LOWER_SHAPE_HINT}"
        yield index, "", hint
    follows_call = is_term and types[index - 1] == "RPAR" and context.token in (",", "and")
    if follows_call and get_canonical_name(context.next) in SHAPES:
        yield index, "a term has one shape", LOWER_SHAPE_HINT
    joined_name = f"{context.previous}-{context.token}".lower()
    if is_term and joined_name in ("lower-height", "lower-lag"):
        yield index, "", f"write: {joined_name}"
    is_in_interval = is_term and index > 3 and types[2] == "LSQB" and "RSQB" not in types[:index]
    if is_in_interval and set(types[3:]) <= _NUMBER_LIST_TYPES and types.count("NUMBER") > 2:
        yield 2, "an interval has two ends", "for a shape, write: triangle(0, 5, 10)"
    if context.token == "[" and context.previous.lower() == "is" and not context.in_conclusions:
        variable = tokens[index - 2]
        yield index, "an interval is not a premise", f"write: LOW <= {variable} <= HIGH"
    if context.in_conclusions and types[index : index + 2] == ("IN", "LSQB"):
        yield index, "", f"write: {context.previous} is [low, high]"
