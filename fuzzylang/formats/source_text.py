"""The text of a file that is being read, with parsers for its values and located errors."""

import math
import re
import unicodedata
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from fuzzylang.defuzzifiers import Defuzzifier, get_defuzzifier
from fuzzylang.diagnostics import RuleBaseError, SourceSpan, format_suggestion
from fuzzylang.files import validate_text_size
from fuzzylang.formats.name_mappings import NAME_MAPPINGS, NameMapping
from fuzzylang.model.base import MAX_RULES, make_rule_limit_error
lazy from fuzzylang.language.statement_splitter import normalize_text

type Offsets = tuple[int, int]
"""The start and end of a part of the text."""

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_MAX_TOKEN_LENGTH = 200


class SourceText:
    """A file's text with "\\n" line ends. `normalize` replaces typographic characters too."""

    def __init__(self, content: str, file: str, *, normalize: bool = True) -> None:
        validate_text_size(len(content), SourceSpan(file))
        content = content.removeprefix("\ufeff")
        if normalize and not content.isascii():
            content = unicodedata.normalize("NFC", normalize_text(content))
        # DOS editors end a file with Ctrl-Z.
        self.content = content.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")
        self.file = file
        if not self.content.strip():
            raise self.make_error("the file is empty", "check that it was saved.", None)

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line."""
        return [0, *(match.end() for match in re.finditer("\n", self.content))]

    def iterate_lines(self) -> Iterator[tuple[str, Offsets]]:
        """Yield the lines that are not blank, stripped."""
        return ((match[0], match.span()) for match in _LINE.finditer(self.content))

    def locate_span(self, span: Offsets | None, token: str = "") -> SourceSpan:
        """Return the line and column of `token` if it occurs in `span`, or else of `span`."""
        if span is None:
            return SourceSpan(self.file)
        if 0 < len(token) < _MAX_TOKEN_LENGTH:
            pattern = re.compile(rf"(?<!\w){re.escape(token)}(?!\w)")
            span = match.span() if (match := pattern.search(self.content, *span)) else span
        line = bisect_right(self.line_starts, span[0])
        start = self.line_starts[line - 1]
        end = self.line_starts[line] - 1 if line < len(self.line_starts) else len(self.content)
        length = max(1, min(span[1], end) - span[0])
        return SourceSpan(self.file, line, span[0] - start + 1, length, self.content[start:end])

    def make_error(
        self, message: str, hint: str, span: Offsets | None, code: str = "syntax"
    ) -> RuleBaseError:
        """Return an error at the first token that `message` quotes, or else at `span`."""
        token = message.split('"')[1] if '"' in message else ""
        return RuleBaseError.from_message(code, message, hint, self.locate_span(span, token))

    def make_unsupported_error(
        self, feature: str, hint: str, span: Offsets | None
    ) -> RuleBaseError:
        """Return the error for a valid feature that has no exact equivalent."""
        return self.make_error(f"{feature} is not supported", hint, span, "unsupported")

    def make_truncation_error(self, missing_part: str) -> RuleBaseError:
        """Return the error for a file that lacks its last part."""
        end = len(self.content.rstrip())
        return self.make_error(
            f"the file ends before {missing_part}", "is it truncated?", (end, end)
        )

    def make_unknown_error(
        self, kind: str, token: str, choices: Iterable[str], span: Offsets
    ) -> RuleBaseError:
        """Return the error for a token that is not among `choices`."""
        hint = format_suggestion(token, choices)
        return self.make_error(f'unknown {kind} "{token[:80]}"', hint, span)

    def emit_warning(self, message: str, hint: str, span: Offsets) -> None:
        """Warn of an irregularity that the format's own tool tolerates."""
        warnings.warn(f"{self.locate_span(span)}: {message}: {hint}", stacklevel=1)

    def validate_rule_count(self, pattern: str, content: str = "") -> None:
        """Raise if `pattern` matches too many rules in `content`, by default the whole text."""
        for match in islice(re.finditer(pattern, content or self.content), MAX_RULES, None):
            raise make_rule_limit_error(self.locate_span((match.end(), match.end())))

    def get_mapping(self, kind: str, format: str, name: str, span: Offsets) -> NameMapping:
        """Look up a format's name for a shape, norm or defuzzifier."""
        mappings = NAME_MAPPINGS[kind][format]
        if name.casefold() not in mappings:
            choices = (mapping.external_name for mapping in mappings.values())
            kind = f"{kind} method" if kind in ("and", "or") else kind
            raise self.make_unknown_error(kind, name, choices, span)
        return mappings[name.casefold()]

    def parse_norm(self, kind: str, format: str, name: str, span: Offsets) -> str:
        """Return the internal name of a norm. `kind` is the option that it is a value of."""
        return self.get_mapping(kind, format, name, span).internal_name

    def parse_defuzzifier(self, format: str, name: str, span: Offsets) -> Defuzzifier:
        """Return the defuzzifier that a format calls `name`."""
        return get_defuzzifier(self.get_mapping("defuzzifier", format, name, span).internal_name)

    def parse_number(self, token: str, span: Offsets) -> float:
        """Parse a number, which may be infinite or NaN."""
        try:
            return float(token)
        except ValueError:
            hint = "write a number such as -2.5, with a decimal point."
            raise self.make_error(f'"{token[:80]}" is not a number', hint, span) from None

    def parse_numbers(self, tokens: str, span: Offsets) -> list[float]:
        """Parse numbers that are separated by spaces."""
        return [self.parse_number(token, span) for token in tokens.split()]

    def parse_range(self, tokens: str, span: Offsets) -> tuple[float, float]:
        """Parse exactly two numbers."""
        values = self.parse_numbers(tokens, span)
        if len(values) != 2:
            raise self.make_error("a range takes two numbers", "give its low and high end.", span)
        return values[0], values[1]

    def parse_default(self, token: str, span: Offsets) -> float | None:
        """Parse a default value. Other tools write NaN for None."""
        value = self.parse_number(token, span)
        if math.isinf(value):
            raise self.make_unsupported_error("an infinite default", "give a number, or nan.", span)
        return None if math.isnan(value) else value

    def parse_boolean(self, token: str, span: Offsets) -> bool:
        """Parse true, false, 1 or 0."""
        if token.lower() not in ("true", "false", "1", "0"):
            raise self.make_unknown_error("value", token, ("true", "false"), span)
        return token.lower() in ("true", "1")


def replace_delimiters(numbers: str) -> str:
    """Replace brackets and separators by spaces. In "0,5 1" the decimal comma stays, an error."""
    has_decimal_comma = re.search(r"\d,\d", numbers) and re.search(r"\d\s+[-\d]", numbers)
    return re.sub(r"[][();]" if has_decimal_comma else r"[][();,]", " ", numbers)
