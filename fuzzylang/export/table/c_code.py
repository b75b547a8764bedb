"""A lookup table as integer C."""

from collections.abc import Iterable, Iterator
from string import Template

import numpy as np

from fuzzylang.diagnostics import FuzzyError
from fuzzylang.export import c_syntax
from fuzzylang.export.c_syntax import format_comment, format_inline_comment, indent_lines
from fuzzylang.export.interface import Status
from fuzzylang.export.table.builder import LookupTable, OutputTable
from fuzzylang.export.table.encoding import MAX_CODE, RESERVED_CODE, Codes, Encoding
from fuzzylang.export.table.grid import compute_reciprocals
from fuzzylang.version import VERSION

_AVR_MAX_ARRAY_BYTES = 32767
_AVR_MAX_TABLE_BYTES = 60_000
"""`pgm_read_word` addresses the first 64 KiB of flash."""

_STORAGE = """\
#ifdef __AVR__
#include <avr/pgmspace.h>
#define FLASH PROGMEM
#define READ_16(address) ((int16_t)pgm_read_word(address))
#define READ_32(address) pgm_read_dword(address)
#else
#define FLASH
#define READ_16(address) (*(address))
#define READ_32(address) (*(address))
#endif"""

_SEARCH = """\
/* The index of the last breakpoint that is not above x. */
static size_t search(const int16_t *breakpoints, size_t count, int16_t x)
{
    const int16_t *low = breakpoints;
    while (count > 1) {
        size_t half = count / 2;
        const int16_t *middle = low + half;
        if (READ_16(middle) <= x) low = middle;
        count -= half;
    }
    return (size_t)(low - breakpoints);
}"""

_FRACTION = """\
/* The position of x in its interval, in 65536ths. The reciprocal is 2^32 / width, and the offset
 * is less than the width, so their product fits in 32 bits.
 */
static uint16_t compute_fraction(const int16_t *breakpoint, const uint32_t *reciprocal, int16_t x)
{
    uint16_t offset = (uint16_t)((uint16_t)x - (uint16_t)READ_16(breakpoint));
    return (uint16_t)((offset * READ_32(reciprocal)) >> 16);
}"""

_BLEND = Template("""\
/* Interpolates at a fraction above 0. The result lies between a and b, so it cannot overflow. */
static int16_t blend(int16_t a, int16_t b, uint16_t fraction)
{
    uint16_t distance;
    if (a > b) {
        int16_t lower = b;
        b = a;
        a = lower;
        fraction = (uint16_t)(0u - fraction);
    }
    if (a == $none) return a;
    distance = (uint16_t)((uint16_t)b - (uint16_t)a);
    return (int16_t)(a + (int32_t)(((uint32_t)distance * fraction + 0x8000u) >> 16));
}""")

_QUANTIZE = Template("""\
/* Rounds a scaled input and saturates it. Only the _FROM_REAL macros call it. */
static inline int16_t $function(double x, int is_strict)
{
    if (x > -32767.001 && x < 32767.001) return (int16_t)((int32_t)(x + 32767.5) - 32767);
    if (is_strict || !(x - x <= 0)) return $none;
    return (int16_t)(x < 0 ? -32767 : 32767);
}""")

_DOCUMENTATION = """\
The integers -32767..32767 span each range. {none} is a missing input, or an output with no \
result. The function returns {ok}, or the first of: {bad_input} if a required input is missing, \
or an input is not one of its categories; {no_rule_fired} or {undefined} if an output has no \
result. The other outputs are still valid.

It keeps no state, and uses no heap and no division. The tables take {size:,} bytes, in flash on \
AVR."""
_HOLD_DOCUMENTATION = """\
A held output is also read: where it has no result it keeps its value. Before the first call, set \
it to a starting value, or to {none}."""


def format_array(c_type: str, name: str, rows: Iterable[Iterable[object]]) -> list[str]:
    """Return the definition of a constant array in flash. Each row starts a line."""
    lines = [", ".join(map(str, row)) + "," for row in rows]
    return [f"static const {c_type} {name}[] FLASH = {{", *indent_lines(lines), "};"]


class TableCode:
    """The header and source of a table. Users' names follow a prefix, so none is reserved."""

    def __init__(self, table: LookupTable, name: str) -> None:
        self.table, self.name = table, name
        self.function = f"{name}_evaluate"
        self._macros = c_syntax.IdentifierScope(status.constant for status in Status)
        self.none = self._macros.allocate_name(f"{name.upper()}_NO_VALUE")
        self._quantize = f"{name}_quantize"
        self.encodings = [*table.inputs, *(output.grid.output for output in table.outputs)]
        scope = c_syntax.IdentifierScope([self.function, self._quantize])
        self.parameters: list[str] = []
        """The name of each input's and output's parameter, by the variable's index."""
        for index, encoding in enumerate(self.encodings):
            is_input = index < len(table.inputs)
            number = index + 1 if is_input else index + 1 - len(table.inputs)
            word = c_syntax.to_identifier(encoding.variable.name) or number
            self.parameters.append(scope.allocate_name(f"{'in' if is_input else 'out'}_{word}"))
        self._conversions = [list(self._format_conversions(e)) for e in self.encodings]

    @property
    def byte_count(self) -> int:
        """The size of all arrays."""
        grids = [output.grid for output in self.table.outputs]
        return sum(2 * grid.values.size for grid in grids) + sum(
            len(breakpoints) * (2 if encoding.is_discrete else 6)
            for grid in grids
            for encoding, breakpoints in zip(grid.inputs, grid.breakpoints, strict=True)
        )

    def format_header(self) -> str:
        """Return the text of the header."""
        guard = f"FUZZYLANG_{self.name}_H"
        statuses = ", ".join(f"{status.constant} = {status.value}" for status in Status)
        enum = ["typedef enum {", *indent_lines([statuses]), "} fuzzylang_status;"]
        quantize = _QUANTIZE.substitute(function=self._quantize, none=self.none)
        return c_syntax.join_sections(
            self._format_banner(),
            [f"#ifndef {guard}", f"#define {guard}"],
            ["#include <stdint.h>"],
            ["#ifdef __cplusplus", 'extern "C" {', "#endif"],
            ["#ifndef FUZZYLANG_STATUS", "#define FUZZYLANG_STATUS", *enum, "#endif"],
            [f"#define {self.none} INT16_MIN"],
            quantize.split("\n"),
            *self._conversions,
            [*format_comment(self._format_documentation()), f"{self._format_signature()};"],
            ["#ifdef __cplusplus", "}", "#endif"],
            ["#endif"],
        )

    def format_sections(self, header_name: str) -> list[list[str]]:
        """Return the sections of the source file, to which a caller may append its own."""
        grids = [output.grid for output in self.table.outputs]
        numeric = [grid for grid in grids if not all(e.is_discrete for e in grid.inputs)]
        helpers = [
            _STORAGE,
            _SEARCH * any(grid.inputs for grid in grids),
            _FRACTION * bool(numeric),
            _BLEND.substitute(none=self.none) * any(not g.output.is_discrete for g in numeric),
        ]
        largest = max(2 * grid.values.size for grid in grids)
        if largest > _AVR_MAX_ARRAY_BYTES or self.byte_count > _AVR_MAX_TABLE_BYTES:
            message = "These tables are too large for an AVR. Export with a larger tolerance."
            helpers.append(f'#ifdef __AVR__\n#error "{message}"\n#endif')
        return [
            self._format_banner(),
            [f'#include "{header_name}"', "", "#include <stddef.h>"],
            *(helper.split("\n") for helper in helpers),
            *(section for output in self.table.outputs for section in self._format_table(output)),
            [self._format_signature(), "{", *indent_lines(self._format_body()), "}"],
        ]

    def _format_banner(self) -> list[str]:
        return format_comment(
            f"The fuzzy rule-base {self.table.system.name or self.name}, as a lookup table.\n"
            f"Written by fuzzylang export {VERSION}. "
            "To change it, edit the rules and export again."
        )

    def _format_signature(self) -> str:
        parameters = (
            f"int16_t {'*' * (index >= len(self.table.inputs))}{name}"
            for index, name in enumerate(self.parameters)
        )
        return f"int {self.function}({', '.join(parameters)})"

    def _format_documentation(self) -> str:
        statuses = {status.name.lower(): status.constant for status in Status}
        paragraphs = [
            "Evaluates the tables at one point.",
            self.table.format_summary(),
            _DOCUMENTATION.format(none=self.none, size=self.byte_count, **statuses),
        ]
        if any(output.variable.hold for output in self.table.outputs):
            paragraphs.append(_HOLD_DOCUMENTATION.format(none=self.none))
        return "\n\n".join(paragraphs)

    def _format_conversions(self, encoding: Encoding) -> Iterator[str]:
        variable = encoding.variable
        parameter = self.parameters[variable.index]
        word = c_syntax.to_identifier(variable.name) or parameter
        prefix = f"{self.name}_{word}".upper()
        if encoding.is_discrete:
            yield from format_comment(f"{parameter}: {variable.name}")
            yield "enum {"
            categories = zip(variable.categories, encoding.category_codes, strict=True)
            for number, (category, code) in enumerate(categories, 1):
                suffix = c_syntax.to_identifier(category.replace("-", "minus ", code < 0))
                constant = self._macros.allocate_name(f"{prefix}_{suffix.upper() or number}")
                comma = "," * (number < len(variable.categories))
                yield f"    {constant} = {code}{comma} {format_inline_comment(category)}"
            yield "};"
            return
        extent = f"[{encoding.low:.10g}, {encoding.high:.10g}] {variable.unit}".strip()
        yield from format_comment(f"{parameter}: {variable.name} in {extent}")
        is_strict = variable.outside == "error" and variable.index < len(self.table.inputs)
        if is_strict and encoding.is_optional:
            raise FuzzyError(
                f"a table has one reserved code, and {variable.name} needs it both for a missing "
                "value and for outside = error. Use outside = clamp, or export exact C."
            )
        scaled = f"((x) - ({encoding.center!r})) * {1 / encoding.step!r}"
        from_real, to_real = (
            self._macros.allocate_name(f"{prefix}_{s}_REAL") for s in ("FROM", "TO")
        )
        yield f"#define {from_real}(x) {self._quantize}({scaled}, {is_strict:d})"
        yield f"#define {to_real}(code) ((code) * {encoding.step!r} + ({encoding.center!r}))"

    def _get_number(self, output: OutputTable) -> int:
        return self.table.outputs.index(output) + 1

    def _format_table(self, output: OutputTable) -> Iterator[list[str]]:
        """Yield an output's arrays, then the functions that read them."""
        grid, number = output.grid, self._get_number(output)
        yield format_comment(output.format_summary())
        body = [f"const int16_t *entry = values_{number};"]
        body += ["size_t index;"] * bool(grid.inputs)
        fractions = dict[str, int]()
        for axis, (encoding, codes) in enumerate(zip(grid.inputs, grid.breakpoints, strict=True)):
            breakpoints, reciprocals = (
                f"{s}_{number}_{axis}" for s in ("breakpoints", "reciprocals")
            )
            yield format_comment(encoding.variable.name) + format_array(
                "int16_t", breakpoints, [codes]
            )
            x = self.parameters[encoding.variable.index]
            body.append(f"index = search({breakpoints}, {len(codes)}, {x});")
            if not encoding.is_discrete:
                literals = (f"{reciprocal}u" for reciprocal in compute_reciprocals(codes))
                yield format_array("uint32_t", reciprocals, [literals])
                fraction = f"compute_fraction({breakpoints} + index, {reciprocals} + index, {x})"
                if grid.output.is_discrete:
                    body.append(f"if ({fraction} >= 0x8000u) index++;")
                else:
                    fractions[f"fraction_{axis}"] = grid.strides[axis]
                    body.append(f"uint16_t fraction_{axis} = {fraction};")
            body.append(f"entry += index * {grid.strides[axis]}u;")
        values: Codes = np.atleast_1d(grid.values)
        yield format_array("int16_t", f"values_{number}", values.reshape(-1, values.shape[-1]))

        # One function for each axis. At a fraction of 0 the next entry, if any, is not read.
        read, arguments = "READ_16({})", list[str]()
        for fraction, stride in reversed(fractions.items()):
            arguments.insert(0, fraction)
            function = f"interpolate_{number}_{len(arguments)}"
            parameters = ", ".join(f"uint16_t {argument}" for argument in arguments)
            blended = f"blend(first, {read.format(f'entry + {stride}')}, {fraction})"
            yield [
                f"static int16_t {function}(const int16_t *entry, {parameters})",
                "{",
                f"    int16_t first = {read.format('entry')};",
                f"    return {fraction} ? {blended} : first;",
                "}",
            ]
            read = f"{function}({{}}, {', '.join(arguments)})"
        parameters = ", ".join(f"int16_t {self.parameters[e.variable.index]}" for e in grid.inputs)
        signature = f"static int16_t look_up_{number}({parameters or 'void'})"
        yield [signature, "{", *indent_lines([*body, f"return {read.format('entry')};"]), "}"]

    def _format_validity(self, encoding: Encoding) -> str:
        x = self.parameters[encoding.variable.index]
        if encoding.is_discrete:
            return " || ".join(f"{x} == {code}" for code in encoding.required_codes)
        return f"{x} >= {-MAX_CODE}"

    def _format_body(self) -> Iterator[str]:
        yield f"int status = {Status.OK.constant};"
        yield "int16_t result;"
        checks = dict[int, str]()
        for index, encoding in enumerate(self.table.inputs):
            if encoding.is_optional and not encoding.is_discrete:
                yield f"(void){self.parameters[index]};"
                continue
            checks[index] = f"is_valid_{index}"
            yield f"const int {checks[index]} = {self._format_validity(encoding)};"
            yield f"if (!{checks[index]}) status = {Status.BAD_INPUT.constant};"
        for output in self.table.stages:
            reads = [encoding.variable.index for encoding in output.grid.inputs]
            arguments = ", ".join(self.parameters[index] for index in reads)
            call = f"look_up_{self._get_number(output)}({arguments})"
            condition = " && ".join(checks[index] for index in reads if index in checks)
            yield ""
            yield (
                f"result = {condition} ? {call} : {self.none};"
                if condition
                else f"result = {call};"
            )
            target = f"*{self.parameters[output.variable.index]}"
            if output.variable.hold:
                yield f"if (result == {self.none}) result = {target};"
                initial = output.grid.output.encode(np.array([output.initial_value]))[0]
                if initial != RESERVED_CODE:
                    yield f"if (result == {self.none}) result = {initial};"
            if output.no_result_status:
                constant = output.no_result_status.constant
                yield f"if (result == {self.none} && !status) status = {constant};"
            yield f"{target} = result;"
        yield "return status;"
