"""Validation, normalization and sanitization of names."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

KEYWORDS = frozenset({"if", "then", "is", "and", "or", "not", "with"})
BOOLEAN_CATEGORIES = (("no", "yes"), ("false", "true"))
"""The pairs of categories that stand for false and true."""
LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆ"
# The parser replaces or removes these characters, so no name may contain them.
_TYPOGRAPHY = {ord(c): unicodedata.normalize("NFKC", c) for c in LIGATURES} | dict.fromkeys(
    (0x200C, 0x200D), ""
)
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_UNIT = re.compile(r"(?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])$")


def is_name(text: str) -> bool:
    """Return whether text is a word of any script, with single hyphens, and not a keyword."""
    first, *others = text.split("-")
    return (
        first.isidentifier()
        and all(word and f"_{word}".isidentifier() for word in others)
        and text.casefold() not in KEYWORDS
        and unicodedata.is_normalized("NFC", text)
        and text.translate(_TYPOGRAPHY) == text
    )


def normalize_name(name: str) -> str:
    """Return the form by which keyword arguments and column headers are matched."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def parse_category_number(category: str) -> float | None:
    """Return the number that a category spells, or None if it is not a number."""
    number = float(category) if _NUMBER.fullmatch(category) else math.inf
    return number if math.isfinite(number) else None


def format_category_number(number: float) -> str:
    """Return the canonical text of a category that is a number."""
    return str(number).removesuffix(".0") if number else "0"


def normalize_category(category: str) -> str | float:
    """Return the form by which categories are matched: a number, or a normalized name."""
    number = parse_category_number(category.strip())
    if number is not None:
        return number
    # The grades "A" and "A-" differ.
    name = normalize_name(sanitize_category(category))
    return f"{name}-" if name and category.rstrip().endswith("-") else name


def sanitize_category(text: str) -> str:
    """Return a valid category that matches `text`: with no space, quote or control character."""
    return "-".join("".join(c if c.isprintable() and c not in '"\\' else " " for c in text).split())


def find_category(categories: Sequence[str], value: str | float) -> int | None:
    """Return the index of the category that `value` names, or None."""
    value_key = normalize_category(value) if isinstance(value, str) else value
    return _index_categories(tuple(categories)).get(value_key)


@functools.lru_cache(maxsize=64)
def _index_categories(categories: tuple[str, ...]) -> dict[str | float, int]:
    """Return the first index of each normalized category."""
    return {normalize_category(name): index for index, name in reversed([*enumerate(categories)])}


def split_unit(header: str) -> tuple[str, str]:
    """Split a header such as `speed (m/s)` into the name and the unit, which may be empty."""
    match = _UNIT.search(header) if len(header) < 500 else None
    return (header[: match.start()].strip(), match[0][1:-1].strip()) if match else (header, "")


def to_python_identifier(name: str) -> str:
    """Return the name as a Python identifier."""
    return unicodedata.normalize("NFKC", name).replace("-", "_")


def sanitize_name(text: str, fallback: str) -> str:
    """Return a valid name for any text, with the prefix `fallback` if the text needs one."""
    text = unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY))
    name = "-".join("".join(c if f"_{c}".isidentifier() else " " for c in text).split())
    if is_name(name) and name != "pi" and normalize_name(name):
        return name
    return f"{fallback}-{name}" if normalize_name(name) else fallback


def sanitize_names(texts: Iterable[str], fallback: str, *, variables: bool = False) -> list[str]:
    """Return a distinct name for each text; with `variables`, distinct after normalization."""
    identity = normalize_name if variables else str
    names = [sanitize_name(text, fallback) for text in texts]
    taken = set(map(identity, names))
    counts: dict[str, int] = {}
    for index, name in enumerate(names):
        count = counts[identity(name)] = counts.get(identity(name), 0) + 1
        if count > 1:
            while identity(f"{name}-{count}") in taken:
                count = counts[identity(name)] = count + 1
            names[index] = f"{name}-{count}"
            taken.add(identity(names[index]))
    return names
