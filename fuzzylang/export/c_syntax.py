"""C syntax: identifiers, literals, comments and line wrapping."""

import math
import re
import struct
import textwrap
import unicodedata
from collections.abc import Iterable

from fuzzylang.diagnostics import make_printable
from fuzzylang.scalar_math import PRIMITIVES, PrecisionConstant, clip

FLOAT_MAX = 3.4028e38
INT16_MAX = 32767
WIDTH = 100
INDENT = "    "
_RESERVED = """
    alignas alignof asm auto bitand bitor bool case catch char compl concept const constexpr default
    delete do double enum explicit export extern false float friend goto inline int long main
    mutable namespace new noexcept nullptr operator private protected public real register requires
    restrict short signed sizeof static struct switch template this throw true typedef typeid
    typename typeof union unsigned using virtual void volatile xor
    DOMAIN EOF FILE HUGE HUGE_VAL NULL OVERFLOW SING UNDERFLOW errno linux stderr stdin stdout unix
    M_1_PI M_2_PI M_2_SQRTPI M_PI_2 M_PI_4 M_SQRT1_2 NOT_A_PIN NOT_A_PORT NOT_AN_INTERRUPT
"""
# Of the functions in math.h and stdio.h, those that are plausible names for a kernel.
_LIBRARY = """
    cbrt copysign erf exp2 fdim finite fma fmax fmin gamma hypot index isfinite isinf isnan logb nan
    remainder remove rename rewind rint signbit significand square trunc y0 y1
"""
KEYWORDS = frozenset(_RESERVED.split())


class IdentifierScope:
    """The identifiers of one scope."""

    def __init__(self, reserved_names: Iterable[str] = ()) -> None:
        library = [*_LIBRARY.split(), *PRIMITIVES.values()]
        self._counts = dict.fromkeys(
            [*KEYWORDS, *library, *(f"{n}f" for n in library), *reserved_names], 1
        )

    def allocate_name(self, preferred_name: str) -> str:
        """Return `preferred_name` as an unused identifier, with a numeric suffix if needed."""
        name = base_name = to_identifier(preferred_name)
        while name in self._counts:
            self._counts[base_name] += 1
            name = f"{base_name}_{self._counts[base_name]}"
        self._counts[name] = 1
        return name


def to_identifier(text: str) -> str:
    """Return the ASCII letters and digits of a text, its words joined by underscores."""
    characters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "_".join(re.findall("[A-Za-z0-9]+", "".join(characters)))


def round_to_float32(x: float) -> float:
    """Return the nearest float32. Finite values saturate, so that they stay finite."""
    if isinstance(x, PrecisionConstant):
        x = x.float32
    x = x if math.isinf(x) else clip(x, -FLOAT_MAX, FLOAT_MAX)
    return float(struct.unpack("<f", struct.pack("<f", x))[0])


def format_float(x: float, is_float32: bool) -> str:
    """Return the shortest literal that reads back as the nearest double or float."""
    x = round_to_float32(x) if is_float32 else float(x)
    if not math.isfinite(x):
        return "NAN" if math.isnan(x) else "INFINITY" if x > 0 else "-INFINITY"
    if not is_float32:
        return repr(x)
    candidates = (float(f"{x:.{digits}g}") for digits in range(6, 10))
    return f"{next(candidate for candidate in candidates if round_to_float32(candidate) == x)}f"


def escape_comment(text: str) -> str:
    """Return text on one line that can neither end a comment, nor open one, nor hold a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)|(?<=\\)$", " ", make_printable(text))


def format_inline_comment(text: str) -> str:
    """Return a comment of one line."""
    return f"/* {escape_comment(text)} */"


def format_comment(text: str | None) -> list[str]:
    """Return the lines of a block comment, with the line breaks of `text` preserved."""
    lines = [
        escape_comment(part)
        for line in (text or "").split("\n")
        for part in textwrap.wrap(line, WIDTH - 6, break_on_hyphens=False) or [""]
    ]
    if len(lines) == 1:
        return [format_inline_comment(lines[0])] if text else []
    # A backslash at the end of a line would join the next to it.
    lines = [f"{line}." if line.rstrip().endswith("\\") else line for line in lines]
    return [f"/* {lines[0]}", *(f" * {line}".rstrip() for line in lines[1:]), " */"]


def format_declaration(value_type: str, name: str) -> str:
    return f"{value_type}{name}" if value_type.endswith("*") else f"{value_type} {name}"


def indent_lines(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else "" for line in lines]


def wrap_line(line: str) -> list[str]:
    """Wrap a line longer than `WIDTH`, breaking at the lowest parenthesis depth."""
    if len(line) <= WIDTH or re.search(r'/\*|^\s*\* |"|#', line):
        return [line]
    continuation_indent = " " * (len(line) - len(line.lstrip()) + 2 * len(INDENT))
    lines = []
    while len(line) > WIDTH:
        break_points = [
            (line.count("(", 0, index) - line.count(")", 0, index), -index)
            for match in re.finditer(r"(?<=,) | (?=(&&|\|\||[?:+*/-]) )", line[: WIDTH + 4])
            if WIDTH // 2 < (index := match.start()) <= WIDTH
        ]
        if not break_points:
            break
        index = -min(break_points)[1]
        lines.append(line[:index])
        line = continuation_indent + line[index + 1 :]
    return [*lines, line]


def join_sections(*sections: Iterable[str]) -> str:
    """Return sections of lines as one text, with an empty line between them."""
    texts = ("\n".join(part for line in lines for part in wrap_line(line)) for lines in sections)
    return "\n\n".join(filter(None, texts)) + "\n"
