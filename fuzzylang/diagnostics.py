"""Diagnostics, their source locations, and the exception classes."""

import difflib
import unicodedata
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

Severity = Literal["error", "warning", "note"]
ModelPath = tuple[str | int, ...]
"""The fields and indices of a model node: ("rules", 3, "conclusions", 0, "term")."""

_MAX_EXCERPT_WIDTH = 120
_MAX_LIST_ITEMS = 12


@dataclass(frozen=True, slots=True)
class SourceSpan:
    """A range of characters in one line of a file.

    Attributes
    ----------
    file
        The file name.
    line
        The line number, from 1. Zero refers to the whole file.
    column
        The position of the first character, from 1.
    length
        The number of characters.
    text
        The text of the whole line.
    """

    file: str
    line: int = 0
    column: int = 1
    length: int = 1
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file

    def format_excerpt(self) -> list[str]:
        """Format the span for a terminal.

        Returns
        -------
        list of str
            The numbered source line, and a line of carets under the span.
        """
        start = self.column - 1
        is_truncated = len(self.text) > _MAX_EXCERPT_WIDTH
        offset = max(0, start - _MAX_EXCERPT_WIDTH // 2) if is_truncated else 0
        text = make_printable(self.text[offset : offset + _MAX_EXCERPT_WIDTH])
        prefix, highlighted = text[: start - offset], text[start - offset :][: self.length]
        carets = " " * get_display_width(prefix) + "^" * max(1, get_display_width(highlighted))
        return [f"{self.line:5} | {text}".rstrip(), f"      | {carets}"]


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """An error, warning or note about a rule-base. `str` formats it as a compiler message.

    Attributes
    ----------
    code
        A stable identifier of the kind of problem.
    severity
        `"error"`, `"warning"` or `"note"`.
    message
        The description of the problem.
    hint
        The suggested fix, or an empty string.
    span
        The source location, if the rule-base was read from text.
    path
        The field names and indices that lead from the rule-base to the node concerned.
    """

    code: str
    severity: Severity
    message: str
    hint: str = ""
    span: SourceSpan | None = None
    path: ModelPath = ()

    def __str__(self) -> str:
        location = self.span or "".join(
            f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path
        ).lstrip(".")
        lines = [f"{location}{': ' if location else ''}{self.severity}: {self.message}"]
        if self.span and self.span.text:
            lines += self.span.format_excerpt()
        lines += [f"      = {line}" for line in self.hint.splitlines()]
        return "\n".join(map(make_printable, lines))


class FuzzyError(Exception):
    """The base class of all errors that are caused by arguments, files or data."""


class RuleBaseError(FuzzyError):
    """A rule-base is invalid, or its file cannot be read.

    Parameters
    ----------
    diagnostics
        All the errors. The attribute `diagnostics` holds them as a tuple.
    """

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    @classmethod
    def from_message(
        cls, code: str, message: str, hint: str = "", span: SourceSpan | None = None
    ) -> Self:
        """Create an error with a single diagnostic.

        Parameters
        ----------
        code, message, hint, span
            The fields of the `Diagnostic`.

        Returns
        -------
        RuleBaseError
            The error, for the caller to raise.
        """
        return cls([Diagnostic(code, "error", message, hint, span)])


class InputError(FuzzyError, ValueError):
    """An argument or an input value is missing, has an unknown name, or is invalid."""


class NoRuleFired(FuzzyError):
    """No rule gives an output a value at this point, and the output has no `default`."""


class UndefinedResult(FuzzyError):
    """The formula of a rule that fires has no finite value at this point."""


class MissingExtra(FuzzyError, ImportError):
    """An optional library is not installed."""

    @classmethod
    def for_library(cls, library: str, extra: str) -> Self:
        """Create an error that gives the installation command.

        Parameters
        ----------
        library
            The name of the missing distribution.
        extra
            The extra of fuzzylang that installs it.

        Returns
        -------
        MissingExtra
            The error, for the caller to raise.
        """
        return cls(
            f"this needs {library}: run `pip install {library}`, "
            f'or `pip install ".[{extra}]"` in a clone of fuzzylang'
        )


class FuzzyWarning(UserWarning):
    """The category of all warnings, such as that for rows of an array that have no result."""


@dataclass(frozen=True, slots=True)
class SourceMap:
    """The source location of each node of a rule-base.

    It is stored outside the model, so that formatting does not affect `==` on rule-bases.
    """

    file: str
    find_span: Callable[[ModelPath], SourceSpan | None]

    def get_span(self, path: ModelPath) -> SourceSpan:
        """Return the span of the node at `path`, or of its nearest ancestor that has one."""
        for length in range(len(path), -1, -1):
            if span := self.find_span(path[:length]):
                return span
        return SourceSpan(self.file)

    def locate_diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        """Return `diagnostic` with its `span` filled in from its `path`, unless it has one."""
        return replace(diagnostic, span=diagnostic.span or self.get_span(diagnostic.path))

    def attach_to(self, rulebase: object) -> None:
        """Register this source map for the lifetime of `rulebase`."""
        _SOURCE_MAPS[id(rulebase)] = self
        weakref.finalize(rulebase, _SOURCE_MAPS.pop, id(rulebase), None)


_SOURCE_MAPS: dict[int, SourceMap] = {}


def get_source_map(rulebase: object) -> SourceMap | None:
    """Return the source map of `rulebase`, or None if it was not read from text."""
    return _SOURCE_MAPS.get(id(rulebase))


def format_suggestion(
    word: str, choices: Iterable[str], lead: str = "The choices are", unlisted: Iterable[str] = ()
) -> str:
    """Return a hint for a misspelt `word`: 'did you mean "x"? The choices are x, y.'

    `lead` precedes the list of `choices`. An `unlisted` word can be suggested, but is not listed.
    """
    listed = list(choices)
    by_casefold = {choice.casefold(): choice for choice in (*listed, *unlisted)}
    # difflib is quadratic in a word's length, and linear in the number of choices.
    matches = difflib.get_close_matches(word[:80].casefold(), list(by_casefold)[:1000], n=1)
    suggestion = f'did you mean "{by_casefold[matches[0]]}"? ' if matches else ""
    return f"{suggestion}{lead} {format_list(listed)}." if listed else ""


def make_type_error(expected: str, actual: object) -> InputError:
    """Create the error for an argument `actual` that is not of the `expected` type."""
    hint = ": pass its .rulebase" if hasattr(actual, "rulebase") else ""
    return InputError(f"expected {expected}, got {type(actual).__name__}{hint}")


def format_list(items: Iterable[object], max_count: int = _MAX_LIST_ITEMS) -> str:
    """Join `items` with commas. A long list is truncated to `max_count` items and a count."""
    words = [str(item) for item in items]
    suffix = f" and {len(words) - max_count} more" if len(words) > max_count + 2 else ""
    return ", ".join(words[:max_count] if suffix else words) + suffix


def make_printable(text: str) -> str:
    """Replace each control character by a space or U+FFFD, which preserves column numbers."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\u200c\u200d" else " " if c.isspace() else "\ufffd"
        for c in text
    )


def get_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
