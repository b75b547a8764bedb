"""Diagnosis of a parse failure: its most likely cause, and a hint that corrects it."""

import difflib
import re
from itertools import chain

from fuzzylang.language.aliases import get_canonical_name, get_foreign_name_hint
from fuzzylang.language.category_errors import match_category_syntax
from fuzzylang.language.failure_context import Causes, FailureContext
from fuzzylang.language.keywords import (
    DECLARATION_KINDS,
    FOREIGN_CONSTANT_KEYWORDS,
    FOREIGN_REQUIREMENT_KEYWORDS,
    NAME_TOKEN_TYPES,
    PREMISE_KEYWORDS,
    STATEMENT_KINDS,
)
from fuzzylang.language.nodes import Node
from fuzzylang.language.parser import (
    CLOSING_TYPES,
    ParseFailure,
    compute_bracket_depths,
    get_literal_text,
)
from fuzzylang.language.requirement_errors import match_requirement_syntax
from fuzzylang.language.rule_errors import match_rule_syntax
from fuzzylang.language.statement import PI_ALIASES, ParseError, Statement
from fuzzylang.language.type2_errors import match_type2_syntax
from fuzzylang.model.base import make_nesting_error
from fuzzylang.model.names import KEYWORDS, is_name
from fuzzylang.operators import FUNCTIONS, HEDGES

_USAGE_HINTS = {
    "if": "a rule reads: If speed is high and gap is small Then brake is hard",
    "input": 'write: input speed in [0, 40] "m/s"',
    "output": 'write: output force in [-30, 30] "N" with defuzzifier = centroid',
    "derived": "write: derived ratio in [0, 1] = debt/income",
    "const": "write: const limit = 0.4",
    "require": "write: require force <= 0 when error >= 0.1 and rate in [0, 1]",
    "system": "write: system cruise with and = product",
    "table": "write: table force if mode is fast",
    "|": r"a table's first row reads | error \ rate | low | high |, and a cell holds one term.",
    "=": "a term reads: low = triangle(0, 5, 10)",
    "": f"a line starts with {', '.join(DECLARATION_KINDS)} or If, or reads: term = shape(...)",
}
"""The default hint for each result of `infer_statement_keyword`."""

_COMMENT_HINT = "a comment starts with #."
_SYMBOL_HINTS = {
    "%": _COMMENT_HINT,
    "{": "use parentheses. A variable's terms need no brackets.",
    **dict.fromkeys("\"'", "close the quotation on the same line."),
}


def infer_statement_keyword(statement: Statement) -> str:
    """Infer which kind of statement was intended.

    Parameters
    ----------
    statement
        A statement, which need not parse.

    Returns
    -------
    str
        A key of `STATEMENT_KINDS`, or "" if none is plausible.
    """
    tokens = [token.lower() for token in statement.tokens[:1000]]
    if tokens[1:3] == ["=", "="]:
        return "if"
    if tokens[1:2] in (["="], [","]):
        return "="
    if "REQUIRE" in statement.token_types[:4] or tokens[0] in FOREIGN_REQUIREMENT_KEYWORDS:
        return "require"
    if tokens[0] in STATEMENT_KINDS:
        return tokens[0]
    if "then" in tokens or "is" in tokens or tokens[0] in (*PREMISE_KEYWORDS, "else"):
        return "if"
    if tokens[0] in FOREIGN_CONSTANT_KEYWORDS:
        return "const"
    matches = difflib.get_close_matches(tokens[0][:20], [*DECLARATION_KINDS, "require"], 1, 0.7)
    if matches and tokens[1:2] != ["("] and tokens[2:3] != ["("]:
        return matches[0]
    return "|" if "|" in tokens else "=" if "=" in tokens or "(" in tokens else ""


def diagnose_failure(statement: Statement, failure: ParseFailure, usage: str = "") -> ParseError:
    """Select the most likely cause of a parse failure.

    Parameters
    ----------
    statement
        The statement that failed to parse.
    failure
        The parser's result.
    usage
        The hint if no specific one applies. By default, an example of the intended statement.

    Returns
    -------
    ParseError
        The error, located at one token.
    """
    if not failure.expected_types:
        (limit,) = make_nesting_error().diagnostics
        return ParseError(
            Node.from_token(failure.token_index), limit.code, limit.message, limit.hint
        )
    context = FailureContext(statement, failure, infer_statement_keyword(statement))
    causes = chain(
        match_requirement_syntax(context),
        _match_statement_start(context),
        _match_foreign_syntax(context),
        match_type2_syntax(context),
        _match_brackets(context),
        match_category_syntax(context),
        match_rule_syntax(context),
        _match_number(context),
        _match_punctuation(context),
    )
    index, message, hint = next(causes, (failure.token_index, "", ""))
    message = message or _format_default_message(context)
    hint = hint or usage or _USAGE_HINTS[context.keyword]
    return ParseError(Node.from_token(index), "syntax", message, hint)


def _format_default_message(context: FailureContext) -> str:
    token = context.token[:40]
    actual = f"not {token}" if '"' in token else f'not "{token}"'
    expected = _format_expected_types(context.expected)
    return f"expected {expected}, {actual if token else 'but the statement ends'}"


def _match_statement_start(context: FailureContext) -> Causes:
    tokens, types, keyword = context.tokens, context.types, context.keyword
    first = tokens[0]
    message = f'a statement cannot start with "{first[:40]}"'
    if first in ("%", "/", ";") or tokens[:2] == ("-", "-"):
        yield 0, message, _COMMENT_HINT
    if keyword.isalpha() and keyword not in (first.lower(), "if", "require"):
        yield 0, message, f'did you mean "{keyword}"?'
    if keyword == "if" and first.lower() in (*PREMISE_KEYWORDS, "else", "elif", "elseif"):
        if "THEN" in types and ("IF" in types[:2] or first.lower() in ("elif", "elseif")):
            hint = 'rules have no order: start with "If", and state the whole condition.'
            yield 0, f'"{first}" takes no condition', hint
        if first.lower() not in PREMISE_KEYWORDS:
            yield 0, message, f'write "Otherwise" for "{first}".'
    if types[context.index - 1 : context.index + 1] in (("OTHERWISE", "THEN"), ("ALWAYS", "THEN")):
        yield context.index, "", f'remove "{context.token}".'
    if keyword == "if" and {"IF", "OTHERWISE", "ALWAYS"}.isdisjoint(types):
        hints = {
            "unless": "write: If not (...) Then ...",
            "default": f'write "Otherwise" for "{first}".',
        }
        yield 0, 'a rule starts with "If"', hints.get(first.lower(), "")
    if keyword == "if" and "IF" in types and context.index < (if_index := types.index("IF")):
        if "THEN" not in types[if_index:]:
            yield 0, "the premise comes before the conclusion", ""
        hint = 'remove the text before "If", or write a label: R1: If ...'
        yield 0, 'only a label can precede "If"', hint
    if keyword == "|" and first != "|":
        yield 0, 'a row of a table starts with "|"', ""
    if not keyword:
        is_terminator = first.lower().startswith("end") or first == "}"
        yield 0, "this is not a statement", "remove it." if is_terminator else ""
    if keyword == "=" and types[0] == "NUMBER":
        yield 0, "a name cannot start with a digit", "put a letter first."
    if keyword == "=" and tokens[1] == ":":
        yield 1, 'expected "=", not ":"', ""
    if first.lower() in ("and", "or") and tokens[1] == "=" and types[3] != "LPAR":
        yield 0, f'missing "with" before the option {first}', _USAGE_HINTS["system"]
    index = context.index if first.lower() != "if" else 0
    if tokens[index].lower() in KEYWORDS and tokens[index + 1].lower() in ("=", ",", "in"):
        message = f'"{tokens[index]}" is a keyword, so it cannot be a name'
        yield index, message, "choose another name."


def _match_foreign_syntax(context: FailureContext) -> Causes:
    """Match syntax that is valid in MATLAB, Python, C or FCL."""
    index, tokens, types = context.index, context.tokens, context.types
    previous, token = context.previous, context.token
    shape = tokens[2].strip("'\"")
    if context.keyword == "=" and shape.endswith("mf") and get_foreign_name_hint(shape):
        yield 2, f'there is no shape "{shape}"', get_foreign_name_hint(shape)
    if token == "." and "." in (previous, context.next):
        hint = 'remove it: a statement continues after "and", "or", "Then" or an operator.'
        yield index, '"..." does not continue a line', hint
    if previous == "." and token in ("^", "*", "/"):
        yield index - 1, f'there is no operator ".{token}"', f'write {token}, without the ".".'
    if previous == "." and tokens[index - 2] in ("np", "numpy", "math") and types[index] == "NAME":
        yield index - 2, f'"{tokens[index - 2]}." cannot precede a name', f"write just {token}."
    if previous == "/" and token in ("/", "*"):
        yield index - 1, f'"/{token}" does not start a comment', _COMMENT_HINT
    if token == "]" and "COMMA" in context.expected and tokens[index - 2] in ("-", "+"):
        yield index - 2, "the range has only one number", "put a comma between its bounds."
    if context.keyword == "=" and index == 1 and previous.lower() == "term":
        yield 0, "a term needs no keyword", f"write: {token} = ..."
    if context.keyword in ("input", "output") and tokens[1] == ":":
        yield 1, f'"{tokens[0]}" takes no colon', ""


def _match_brackets(context: FailureContext) -> Causes:
    token_type = context.types[context.index]
    depths = [0, *compute_bracket_depths(context.types[: context.index])]
    if depths[-1] > 0 and token_type in ("", "THEN") and context.expected & {*CLOSING_TYPES}:
        opening = max(index for index in range(context.index) if depths[index] < depths[-1])
        closing = ")]}"["([{".index(context.tokens[opening])]
        yield opening, "this bracket is never closed", f'add the missing "{closing}".'
    if token_type == "RPAR" and not depths[-1]:
        yield context.index, "this bracket was never opened", 'remove it, or add the missing "(".'


def _match_number(context: FailureContext) -> Causes:
    """Match a number followed by a unit, a digit separator or an implicit product."""
    index, tokens, types = context.index, context.tokens, context.types
    previous, token = context.previous, context.token
    if token.startswith(".") and "STAR" in context.expected and re.search(r"-\d+$", previous):
        hint = "names can contain hyphens, so a subtraction needs a space on each side."
        yield index - 1, f'"{previous}" is parsed as one name', hint
    # In a range, the comma is rejected. Elsewhere, the number after it is.
    comma = index if token == "," else index - 1
    is_pair = types[comma - 2] == "LPAR" and context.keyword == "="
    if not is_pair and types[comma - 1 : comma + 2] == ("NUMBER", "COMMA", "NUMBER"):
        left, right = tokens[comma - 1], tokens[comma + 1]
        hint = f"a decimal separator is a point: {left}.{right}"
        if types[comma - 3 : comma - 1] == ("NUMBER", "COMMA"):
            hint = "a decimal separator is a point: write 0.5, not 0,5"  # Either comma may be it.
        if len(right) == 3 and left != "0":
            hint = f"write {left}{right} without a separator, or the decimal {left}.{right}"
        yield comma, "", hint
    if types[index - 1] != "NUMBER" or "STAR" not in context.expected:
        return
    unit_hint = f"write just {previous}, and declare the unit after the variable's range"
    if token == "%" and tokens[index - 3].lower() == "weight":
        yield index, "", f"write a plain number from 0 to 1: {float(previous) / 100:g}"
    if token == "%" and context.next.lower() in (",", ")", "]", "", "and", "or", "then"):
        yield index, "", f'{unit_hint}: in [0, 100] "%"'
    if types[index] == "NUMBER" and "COMMA" in context.expected:
        yield index, "", "put commas between the numbers."
    if (
        "RSQB" not in context.expected
        and types[index - 2] == "LSQB"
        and types[index + 1] == "NUMBER"
    ):
        yield index, "", "put a comma between the bounds: [0, 10]"
    if re.fullmatch(r"(_\d+)+", token):
        yield (
            index,
            "",
            f"write the digits without separators: {previous}{token.replace('_', '')}",
        )
    if types[index] in ("LPAR", *NAME_TOKEN_TYPES) and context.next != "=":
        product_hint = f"to multiply, write {previous}*{token}"
        is_call = context.next == "(" and get_canonical_name(token) in FUNCTIONS
        if token in ("(", "pi", *PI_ALIASES) or is_call:
            yield index, "", product_hint
        hint = f'if "{token}" is a unit, {unit_hint}.'
        # Declarations and shape parameters are constant, so they cannot contain a variable.
        is_shape = types[3] == "LPAR" or "partition" in tokens
        is_shape = (
            context.keyword == "=" and is_shape and get_canonical_name(tokens[2]) not in FUNCTIONS
        )
        is_constant = is_shape or "COMPARATOR" in types[index - 3 : index]
        if is_name(token) and not is_constant and context.keyword not in DECLARATION_KINDS:
            hint += f"\nIf it is a variable, write {previous}*{token}"
        yield index, "", hint


def _match_punctuation(context: FailureContext) -> Causes:
    index, tokens, types = context.index, context.tokens, context.types
    previous, token = context.previous, context.token
    token_type, previous_type, is_term = types[index], types[index - 1], context.keyword == "="
    if is_term and token_type == "LSQB":
        yield index, "", "a shape's parameters need no square brackets: triangle(0, 5, 10)"
    if is_term and token_type == "COMMA" and types[2:5] == ("NAME", "LPAR", "LPAR"):
        yield index, "", "list the numbers without inner parentheses: points(0, 0, 5, 1)"
    if is_term and index == 1 and token_type == "NAME" and "partition" in tokens:
        yield index, "", "put commas between the names."
    if previous_type == "RSQB" and token_type != "STRING" and "STRING" in context.expected:
        stop = types.index("WITH") if "WITH" in types else types.index("")
        unit = "".join(tokens[index:stop]).strip("()[]")
        if context.keyword == "derived" and "EQUAL" not in types:
            yield index, "", _USAGE_HINTS["derived"]
        if unit.strip(":,{") and not set("=\"'") & set(unit):
            yield index, "", f'write the unit in quotes: "{unit}"'
    hedge = previous if token_type == "NAME" else token
    if is_term and index in (2, 3) and hedge.lower() in HEDGES:
        yield (
            index,
            "",
            f"a hedge belongs in a rule, not in a term: If x is {hedge} low Then ...",
        )
    if token in ("!", "?", ":", ",", "\\", "{") and not context.next and "$END" in context.expected:
        yield index, "", f'remove the "{token}".'
    if previous == "," and not token and context.keyword != "=":
        yield index - 1, 'a statement cannot end with ","', 'remove the ",".'
    if token in _SYMBOL_HINTS:
        yield index, "", _SYMBOL_HINTS[token]
    name_index = index - 1 if token == "=" else index if context.next == "=" else 0
    if name_index > 1 and types[name_index] in ("NAME", "AND", "OR") and "$END" in context.expected:
        missing = "," if "WITH" in types[:name_index] else "with"
        hint = 'options follow "with" and are separated by commas: with a = 1, b = 2'
        yield name_index, f'missing "{missing}" before "{tokens[name_index]}"', hint
    if (
        "EQUAL" in context.expected
        and "WITH" in types[:index]
        and types[index - 2] in ("WITH", "COMMA")
    ):
        yield index, "", f"an option is written: with {previous} = ..."
    is_declared_name = context.keyword != "if" and (index < 3 or types[index - 2] == "EQUAL")
    has_space = token_type in NAME_TOKEN_TYPES and previous_type in NAME_TOKEN_TYPES
    if is_declared_name and has_space and types[index + 1] not in ("LPAR", "LSQB", "NUMBER"):
        yield index, "", f"a name has no spaces: write {previous}-{token}"


def _format_expected_types(expected: frozenset[str]) -> str:
    """Describe a set of token types for an error message."""
    if "DIRECTION" in expected:
        return 'a comparison, "in", "is", "increases" or "decreases"'
    if "IS" in expected:
        return '"is" or a comparison'
    items = ["a name"] * ("NAME" in expected) + ["a number"] * ("NUMBER" in expected)
    if not items or "EQUAL" in expected:
        punctuation = {"DOT", "SEMICOLON", "PLUS", "MINUS", "STAR", "SLASH", "COLON"}
        listed_types = sorted(expected - (NAME_TOKEN_TYPES - {"IN", "LIKE"}) - punctuation)
        items = [f'"{text}"' for text in map(get_literal_text, listed_types) if text]
        items += ['"when"'] * ("WHEN" in expected)
        items += ['"<"', '">"'] * ("COMPARATOR" in expected)
        items += ["a unit in quotes"] * ("STRING" in expected)
    elif "THEN" in expected:
        items = ['"and"', '"or"', '"Then"']
    items += ["the end of the line"] * ("$END" in expected)
    return " or ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) or '":"'
