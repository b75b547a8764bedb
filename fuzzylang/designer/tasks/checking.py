"""Checking a text."""

from fuzzylang.diagnostics import Diagnostic
from fuzzylang.language.editing.buffer import parse_rulebase
lazy from fuzzylang.analysis import check


def check_text(text: str) -> list[Diagnostic]:
    """Return what `fuzzylang check` reports for a valid text."""
    return check(parse_rulebase(text))
