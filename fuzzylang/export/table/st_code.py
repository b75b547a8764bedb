"""A lookup table as an IEC 61131-3 Structured Text function block."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator

import numpy as np

from fuzzylang.diagnostics import FuzzyError, make_printable
from fuzzylang.export.c_syntax import WIDTH, indent_lines, round_to_float32, to_identifier
from fuzzylang.export.interface import Status
from fuzzylang.export.table.builder import LookupTable, OutputTable
from fuzzylang.export.table.encoding import MAX_CODE, RESERVED_CODE, Codes, Encoding
from fuzzylang.version import VERSION

BANNER_PATTERN = re.compile(r"\(\* The fuzzy rule-base.*?Written by fuzzylang export ", re.DOTALL)
REAL_MAX = 3.0e38
_SCRATCH = {
    "position, weight, total": "REAL",
    "low, high, middle, first, offset, corner": "DINT",
    "entry": "INT",
    "has_result": "BOOL",
    "fractions": "ARRAY[0..3] OF REAL",
}
_DOCUMENTATION = """\
An input outside its range counts as the nearest end. An output that has no result keeps its last \
value, and its valid_ flag is FALSE. status is 0, or the first cause: 3 for an input that is not \
finite or not allowed, 1 if no rule fired, 2 for an undefined formula."""


def format_real(x: float) -> str:
    """Return a REAL literal, which needs a decimal point even with an exponent."""
    return np.format_float_scientific(np.float32(x), trim="0").upper().removesuffix("E+00")


def format_comment(text: str) -> list[str]:
    """Return a comment that `text` can neither end, nor nest a comment or a pragma in."""
    lines = []
    for line in text.split("\n"):
        safe = re.sub(r"(?<=[(/])(?=[*/])|(?<=\*)(?=[)/])", " ", make_printable(line))
        lines += textwrap.wrap(safe.translate(str.maketrans("{}", "[]")), WIDTH - 6) or [""]
    lines = [f"(* {lines[0]}", *(f"   {line}".rstrip() for line in lines[1:])]
    return [*lines[:-1], f"{lines[-1]} *)"]


def _format_block(opening: str, lines: Iterable[str], closing: str) -> list[str]:
    return [opening, *indent_lines(lines), closing]


def _format_array(name: str, values: Codes) -> list[str]:
    items = textwrap.wrap(", ".join(map(str, values.ravel())), WIDTH - 8, break_on_hyphens=False)
    return _format_block(f"{name} : ARRAY[0..{values.size - 1}] OF INT := [", items, "];")


class FunctionBlock:
    """The text of the block. Users' names follow a prefix, so none is a keyword."""

    def __init__(self, table: LookupTable, name: str) -> None:
        self.table, self.name = table, f"FB_{name}"
        self._encodings = [*table.inputs, *(output.grid.output for output in table.outputs)]
        self.words: list[str] = []
        """By the variable's index: its name after `in_` or `out_`, unique in any letter case."""
        for encoding in self._encodings:
            _validate_real_range(encoding, table.tolerance)
            word = base = to_identifier(encoding.variable.name) or str(len(self.words) + 1)
            suffix = 1
            while word.lower() in map(str.lower, self.words):
                word = f"{base}_{(suffix := suffix + 1)}"
            self.words.append(word)

    def format_text(self) -> str:
        """Return the whole file."""
        table = self.table
        banner = (
            f"The fuzzy rule-base {table.system.name or self.name}, as a lookup table.\n"
            f"Written by fuzzylang export {VERSION}. "
            "To change it, edit the rules and export again."
        )
        scratch = [f"{names} : {kind};" for names, kind in _SCRATCH.items()]
        for encoding in table.inputs:
            word = self.words[encoding.variable.index]
            scratch += [f"code_{word} : INT;", f"accepted_{word} : BOOL;"]
        held = (
            self.words[output.variable.index] for output in table.outputs if output.variable.hold
        )
        scratch += [f"held_{word} : BOOL;" for word in held]
        lines = [
            *format_comment(f"{banner}\n\n{table.format_summary()}\n\n{_DOCUMENTATION}"),
            f"FUNCTION_BLOCK {self.name}",
            *_format_block("VAR_INPUT", self._declare_inputs(), "END_VAR"),
            *_format_block("VAR_OUTPUT", self._declare_outputs(), "END_VAR"),
            *_format_block("VAR CONSTANT", self._declare_tables(), "END_VAR"),
            *_format_block("VAR", scratch, "END_VAR"),
            "",
            "status := 0;",
            *(line for encoding in table.inputs for line in self._format_input(encoding)),
            *(line for output in table.stages for line in self._format_output(output)),
            "END_FUNCTION_BLOCK",
        ]
        return "\n".join(lines) + "\n"

    def _declare_port(self, prefix: str, encoding: Encoding) -> list[str]:
        variable = encoding.variable
        if encoding.is_discrete:
            pairs = zip(encoding.category_codes, variable.categories, strict=True)
            kind, description = "INT", ": " + ", ".join(f"{code} = {name}" for code, name in pairs)
        else:
            kind, description = (
                "REAL",
                f" in [{encoding.low:.7g}, {encoding.high:.7g}] {variable.unit}",
            )
        declaration = f"{prefix}_{self.words[variable.index]} : {kind};"
        return [*format_comment(variable.name + description), declaration]

    def _declare_inputs(self) -> Iterator[str]:
        for encoding in self.table.inputs:
            yield from self._declare_port("in", encoding)
            if encoding.is_optional:
                yield f"missing_{self.words[encoding.variable.index]} : BOOL;"

    def _declare_outputs(self) -> Iterator[str]:
        for output in self.table.outputs:
            yield from self._declare_port("out", output.grid.output)
            yield f"valid_{self.words[output.variable.index]} : BOOL;"
        yield "status : INT;"

    def _declare_tables(self) -> Iterator[str]:
        for output in self.table.outputs:
            word = self.words[output.variable.index]
            for axis, breakpoints in enumerate(output.grid.breakpoints):
                yield from _format_array(f"breakpoints{axis}_{word}", breakpoints)
            yield from _format_array(f"values_{word}", output.grid.values)

    def _format_input(self, encoding: Encoding) -> Iterator[str]:
        """Yield the statements that validate an input and compute its code."""
        word = self.words[encoding.variable.index]
        x, code, accepted = f"in_{word}", f"code_{word}", f"accepted_{word}"
        if encoding.is_discrete:
            condition = " OR ".join(f"({x} = {category})" for category in encoding.category_codes)
            statements = [f"{code} := {x};"]
        else:
            is_strict = encoding.variable.outside == "error"
            low, high = format_real(encoding.low), format_real(encoding.high)
            limits = (low, high) if is_strict else (format_real(-REAL_MAX), format_real(REAL_MAX))
            condition = f"({x} >= {limits[0]}) AND ({x} <= {limits[1]})"
            # The offset makes up for the rounding of the origin.
            origin = round_to_float32(encoding.center)
            offset = (origin - encoding.center) / encoding.step
            statements = [
                f"position := (LIMIT({low}, {x}, {high}) - ({format_real(origin)})) * "
                f"{format_real(1 / encoding.step)} + ({format_real(offset)});",
                f"{code} := REAL_TO_INT(LIMIT({-MAX_CODE}.0, position, {MAX_CODE}.0));",
            ]
        yield from ["", f"{accepted} := {condition};"]
        if encoding.is_optional:
            missing = [f"{accepted} := TRUE;", f"{code} := {RESERVED_CODE};"]
            yield from [f"IF missing_{word} THEN", *indent_lines(missing)]
        yield f"{'ELS' * encoding.is_optional}IF {accepted} THEN"
        yield from indent_lines(statements)
        yield from _format_block("ELSE", [f"status := {Status.BAD_INPUT.value};"], "END_IF;")

    def _format_output(self, output: OutputTable) -> Iterator[str]:
        word, grid = self.words[output.variable.index], output.grid
        accepted = (f"accepted_{self.words[encoding.variable.index]}" for encoding in grid.inputs)
        yield from ["", *format_comment(output.variable.name)]
        yield f"has_result := {' AND '.join(accepted) or 'TRUE'};"
        yield from _format_block("IF has_result THEN", self._format_lookup(output), "END_IF;")
        encoding = grid.output
        value = f"total * {format_real(encoding.step)} + ({format_real(encoding.center)})"
        assignment = f"out_{word} := {'entry' if encoding.is_discrete else value};"
        yield from _format_block("IF has_result THEN", [assignment], "END_IF;")
        if output.variable.hold:
            if not math.isnan(initial := output.initial_value):
                code = encoding.encode(np.array([initial]))[0]
                statements = [
                    f"out_{word} := {code if encoding.is_discrete else format_real(initial)};",
                    "has_result := TRUE;",
                ]
                condition = f"IF NOT (has_result OR held_{word}) THEN"
                yield from _format_block(condition, statements, "END_IF;")
            yield f"held_{word} := held_{word} OR has_result;"
        yield f"valid_{word} := {f'held_{word}' if output.variable.hold else 'has_result'};"
        if status := output.no_result_status.value:
            condition = f"IF (NOT valid_{word}) AND (status = 0) THEN"
            yield from _format_block(condition, [f"status := {status};"], "END_IF;")

    def _format_lookup(self, output: OutputTable) -> Iterator[str]:
        """Yield the statements that set `has_result`, and `total` or, for a class, `entry`."""
        word, grid, fractions = self.words[output.variable.index], output.grid, dict[str, int]()
        yield "first := 0;"
        for axis, encoding in enumerate(grid.inputs):
            array, code = f"breakpoints{axis}_{word}", f"code_{self.words[encoding.variable.index]}"
            yield from ["low := 0;", f"high := {len(grid.breakpoints[axis])};"]
            bisection = [
                "middle := (low + high) / 2;",
                f"IF {array}[middle] <= {code} THEN low := middle; ELSE high := middle; END_IF;",
            ]
            yield from _format_block("WHILE high - low > 1 DO", bisection, "END_WHILE;")
            if not encoding.is_discrete:
                left, right = (f"INT_TO_REAL({array}[{end}])" for end in ("low", "high"))
                fraction = f"position := (INT_TO_REAL({code}) - {left}) / ({right} - {left});"
                yield "position := 0.0;"
                yield from _format_block(f"IF {code} > {array}[low] THEN", [fraction], "END_IF;")
                if grid.output.is_discrete:
                    yield "IF position >= 0.5 THEN low := high; END_IF;"
                else:
                    element = f"fractions[{len(fractions)}]"
                    fractions[element] = grid.strides[axis]
                    yield f"{element} := position;"
            yield f"first := first + low * {grid.strides[axis]};"
        read = [
            f"entry := values_{word}[offset];",
            f"has_result := has_result AND (entry >= {-MAX_CODE});",
        ]
        if not fractions:
            yield from ["offset := first;", *read, "total := INT_TO_REAL(entry);"]
            return
        corner = ["weight := 1.0;", "offset := first;"]
        for bit, (fraction, stride) in enumerate(fractions.items()):
            corner += [
                f"IF ((corner / {2**bit}) MOD 2) = 1 THEN",
                f"    weight := weight * {fraction};",
                f"    offset := offset + {stride};",
                *_format_block("ELSE", [f"weight := weight * (1.0 - {fraction});"], "END_IF;"),
            ]
        accumulation = [*read, "total := total + weight * INT_TO_REAL(entry);"]
        corner += _format_block("IF weight > 0.0 THEN", accumulation, "END_IF;")
        yield "total := 0.0;"
        last_corner = 2 ** len(fractions) - 1
        yield from _format_block(f"FOR corner := 0 TO {last_corner} DO", corner, "END_FOR;")


def _validate_real_range(encoding: Encoding, tolerance: float) -> None:
    if encoding.is_discrete:
        return
    magnitude, width = max(abs(encoding.low), abs(encoding.high)), encoding.high - encoding.low
    if magnitude > 1e30 or width < 1e-30 or magnitude * 2.0**-24 > width * tolerance / 10:
        raise FuzzyError(
            f"a REAL cannot resolve the range [{encoding.low:.15g}, {encoding.high:.15g}] of "
            f"{encoding.variable.name}. Shift or scale the variable."
        )
