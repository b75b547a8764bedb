"""Matching one value to a category of a variable."""

import functools
import math
from numbers import Real
from typing import Any

from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.libraries import is_instance
from fuzzylang.diagnostics import format_list, format_suggestion
from fuzzylang.model.names import BOOLEAN_CATEGORIES, normalize_category
from fuzzylang.model.variables import compute_category_codes

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-", "--"}
)
_FALSE_WORDS, _TRUE_WORDS = ("no", "n", "false", 0.0), ("yes", "y", "true", 1.0)


@functools.lru_cache(maxsize=1024)
def _get_code_table(categories: tuple[str, ...]) -> dict[str | float, float]:
    """Return the code for each normalized text. Two boolean categories have synonyms."""
    keys = map(normalize_category, categories)
    table = dict(zip(keys, compute_category_codes(categories), strict=True))
    for false, true in (*BOOLEAN_CATEGORIES, (0.0, 1.0)):
        if table.keys() == {false, true}:
            table |= dict.fromkeys(_FALSE_WORDS, table[false])
            table |= dict.fromkeys(_TRUE_WORDS, table[true])
    return table


@functools.lru_cache(maxsize=4096)
def _find_text_code(text: str, categories: tuple[str, ...]) -> float | None:
    code = _get_code_table(categories).get(normalize_category(text.replace("−", "-")))
    return math.nan if code is None and text.strip().lower() in MISSING_WORDS else code


def is_null(value: Any) -> bool:
    """Return whether `value` is None, or the null of pandas or of a masked array."""
    return (
        value is None
        or is_instance(value, "pandas.api.typing", "NAType")
        or is_instance(value, "numpy.ma.core", "MaskedConstant")
    )


def find_code(value: Any, categories: tuple[str, ...]) -> float | None:
    """Return the code of the category that `value` names.

    Parameters
    ----------
    value
        Text, which is matched by name; a boolean; a number, which is already a code; or a null.
    categories
        The categories of a variable. One of them takes precedence over a missing-value word.

    Returns
    -------
    float or None
        NaN for a missing value, and None if no category matches.
    """
    if isinstance(value, (str, bool)) or is_instance(value, "numpy", "bool"):
        return _find_text_code(str(value), categories)
    if isinstance(value, (float, int, Real)) or is_instance(value, "decimal", "Decimal"):
        is_valid = value != value or value in _get_code_table(categories).values()
        return float(value) if is_valid else None
    return math.nan if is_null(value) else None


def describe_unknown_category(value: Any, spec: ColumnSpec) -> tuple[str, str]:
    """Return the message and the hint for a value that matches no category of `spec`."""
    text = " ".join(str(value)[:60].splitlines())
    hint = format_suggestion(text.strip(), spec.categories, "The categories are")
    if type(value) in (int, float) and isinstance(normalize_category(spec.categories[0]), str):
        codes = compute_category_codes(spec.categories)
        hint += f" Their codes are {format_list(f'{code:g}' for code in codes)}."
    return f'"{text}" is not a category of {spec.name}', hint


def find_column_code(value: Any, spec: ColumnSpec) -> float | None:
    """As `find_code`, but return NaN for an unknown word if `spec` accepts those."""
    code = find_code(value, spec.categories)
    return math.nan if code is None and spec.accepts_unknown and isinstance(value, str) else code
