"""Likely causes of a parse failure in a `require` statement."""

from fuzzylang.language.failure_context import Causes, FailureContext
from fuzzylang.model.requirements import DIRECTIONS

_CLAIM_HINT = (
    "a claim reads: y <= 1, y in [0, 1], y increases with x, slope(y, x) >= 0, or y is CLASS"
)
_CONDITION_WORDS = ("if", "where", "for", "given", "whenever", "at", "while")


def match_requirement_syntax(context: FailureContext) -> Causes:
    """Match what other specification languages, or plain English, would write."""
    if context.keyword != "require":
        return
    index, token, types = context.index, context.token.lower(), context.types
    if types[0] != "REQUIRE" and "REQUIRE" not in types and context.tokens[0].lower() != "require":
        yield 0, f'a statement cannot start with "{context.tokens[0][:40]}"', 'write "require".'
    words = [word.lower() for word in context.tokens]
    if "IF" in types:
        hint = "write: require CLAIM when CONDITION"
        yield types.index("IF"), 'a requirement has no "if"', hint
    has_conditions = "WHEN" in types[:index]
    if token in _CONDITION_WORDS and not has_conditions:
        yield index, "", f'write "when" for "{context.token}".'
    if token == "or":
        hint = "write one requirement for each alternative, or: x in {a, b}"
        yield index, 'a requirement has no "or"', hint
    if token == "and" and not has_conditions:
        yield index, "a requirement has one claim", "write one requirement for each claim."
    if token in (",", "&") and has_conditions:
        yield index, "", 'join the conditions with "and".'
    if token == context.previous == "=":
        yield index, "", 'write one "=".'
    if token == ":" and types[0] == "REQUIRE":
        yield index, "", f"a label comes first: {context.previous}: require ..."
    if token in ("within", "tolerance", "±") or words[index : index + 2] == ["/", "-"]:
        yield index, "", "write: with tolerance = 0.01"
    if token == "between" or (context.previous.lower() == "in" and token != "["):
        yield index, "", "write an interval as: in [LOW, HIGH]"
    if context.previous.lower() in DIRECTIONS:
        yield index, "", f"write: OUTPUT {context.previous} with INPUT"
    if not has_conditions and "WHEN" not in context.expected:
        yield index, "", _CLAIM_HINT
    if types[index - 2] == "IS" and not has_conditions:
        yield index, "", _CLAIM_HINT
