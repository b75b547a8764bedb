"""The public interface of an exported controller: its parameters, status codes and header."""

import math
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from fuzzylang import ir
from fuzzylang.engine.kernels import status as engine_status
from fuzzylang.export import avr_support, c_syntax
from fuzzylang.export.c_syntax import format_comment, format_inline_comment, indent_lines
from fuzzylang.export.rescaling import apply_transform, choose_float32_transforms
from fuzzylang.geometry.fuzzy_set import AxisTransform
from fuzzylang.language.printer import format_number
from fuzzylang.version import VERSION

_SIGNATURE = "Written by fuzzylang export"
BANNER_PATTERN = re.compile(rf"/\* The fuzzy rule-base(?:(?!\*/).)*\* {_SIGNATURE} ", re.DOTALL)
"""Matches the start of every file that any version has exported."""


class Status(IntEnum):
    """The C status codes, which have the values of the engine's."""

    OK = 0
    NO_RULE_FIRED = int(engine_status.NO_RULE_FIRED)
    UNDEFINED = int(engine_status.UNDEFINED)
    BAD_INPUT = int(engine_status.BAD_INPUT)

    @property
    def constant(self) -> str:
        """The name in C."""
        return f"FUZZYLANG_{self.name}"


_STATUS_DESCRIPTIONS = {
    Status.OK: "Every output has its result, its default or its held value.",
    Status.NO_RULE_FIRED: "No rule fired for an output, and it has no default.",
    Status.UNDEFINED: "A derived variable, or the formula of a rule that fired, is not finite.",
    Status.BAD_INPUT: "An input is missing, infinite or not allowed, or a term is undefined at it.",
}


class Port[V: ir.Input | ir.Output](NamedTuple):
    """An input or output as a parameter. One with a transform is a double even in float code."""

    variable: V
    name: str
    c_type: str
    transform: AxisTransform | None
    category_constants: Sequence[str]

    @property
    def scaled_default(self) -> float:
        """The default in the kernels' coordinates, or NaN if there is none."""
        default = self.variable.default if isinstance(self.variable, ir.Output) else None
        return math.nan if default is None else apply_transform(self.transform, default)

    def format_value(self, value: float) -> str:
        """Return a value for a comment: the constant of its category, or else the number."""
        constants = dict(zip(self.variable.codes, self.category_constants, strict=True))
        return constants.get(value) or f"{value:g}"

    def format_description(self) -> str:
        """Return the name, range, unit and options as one line of a comment."""
        variable = self.variable
        words = [variable.name]
        if variable.categories:
            words.append("as one of the constants above")
        elif variable.range:
            words.append("in [{}, {}]".format(*map(format_number, variable.range)))
        notes = [" ".join([*words, variable.unit]).strip()]
        if variable.outside != "keep" and not variable.categories:
            notes.append("clamped" if variable.outside == "clamp" else "an error if out of range")
        if isinstance(variable, ir.Output):
            if variable.default is not None:
                notes.append(f"default {self.format_value(variable.default)}")
            if variable.hold:
                notes.append("held")
        elif variable.missing_value is not None:
            notes.append(f"{self.format_value(variable.missing_value)} if missing")
        elif variable.skips_missing:
            notes.append("skipped if missing")
        if self.transform:
            notes.append("a double, since a float cannot resolve this range")
        return c_syntax.escape_comment("; ".join(notes))


class Interface:
    """Users' names come after a prefix, so that none is a keyword or another header's macro."""

    def __init__(self, system: ir.System, name: str, is_float32: bool) -> None:
        self.system, self.name, self.is_float32 = system, name, is_float32
        self.transforms = choose_float32_transforms(system) if is_float32 else {}
        self.real = "float" if is_float32 else "double"
        self.function = f"{name}_evaluate"
        self.names = c_syntax.IdentifierScope(
            [
                *(self.function, "fuzzylang_status", "registers", "REGISTER_COUNT"),
                *(status.constant for status in Status),
                *avr_support.FLASH_ACCESS_NAMES,
            ]
        )
        self.inputs = list(self._make_ports(system.inputs, "in"))
        self.outputs = list(self._make_ports(system.outputs, "out"))
        self.ports: list[Port[ir.Input] | Port[ir.Output]] = [*self.inputs, *self.outputs]
        self.held = [port for port in self.outputs if port.variable.hold]

    def _make_ports[V: ir.Input | ir.Output](
        self, variables: Sequence[V], direction: str
    ) -> Iterator[Port[V]]:
        for number, variable in enumerate(variables, 1):
            word = c_syntax.to_identifier(variable.name)
            name = self.names.allocate_name(f"{direction}_{word or number}")
            constants = []
            for index, category in enumerate(variable.categories):
                signed = category.replace("-", "minus ", variable.codes[index] < 0)
                suffix = c_syntax.to_identifier(signed) or index + 1
                constant = f"{self.name}_{word or name}_{suffix}".upper()
                constants.append(self.names.allocate_name(constant))
            transform = self.transforms.get(variable.index)
            yield Port(variable, name, "double" if transform else self.real, transform, constants)

    def format_banner(self) -> list[str]:
        """Return the comment that starts both files."""
        title = f"The fuzzy rule-base {self.system.name or self.name}."
        instruction = "To change it, edit the rules and export again."
        return format_comment(f"{title}\n{_SIGNATURE} {VERSION}. {instruction}")

    def format_signature(self) -> str:
        """Return the declarator of the exported function."""
        parameters = [f"{port.c_type} {port.name}" for port in self.inputs]
        parameters += [f"{port.c_type} *{port.name}" for port in self.outputs]
        return f"fuzzylang_status {self.function}({', '.join(parameters) or 'void'})"

    def format_header(self, memory_summary: str) -> str:
        """Return the text of the header. `memory_summary` ends the function's comment."""
        guard = f"FUZZYLANG_{self.name}_H"
        statuses = []
        for status, description in _STATUS_DESCRIPTIONS.items():
            comma = "," * (status != max(Status))
            statuses += [
                format_inline_comment(description),
                f"{status.constant} = {status.value}{comma}",
            ]
        enum = ["typedef enum {", *indent_lines(statuses), "} fuzzylang_status;"]
        documentation = format_comment(self._format_documentation(memory_summary))
        return c_syntax.join_sections(
            self.format_banner(),
            [f"#ifndef {guard}", f"#define {guard}"],
            ["#ifdef __cplusplus", 'extern "C" {', "#endif"],
            ["#ifndef FUZZYLANG_STATUS", "#define FUZZYLANG_STATUS", *enum, "#endif"],
            *(self._format_categories(port) for port in self.ports if port.category_constants),
            [*documentation, f"{self.format_signature()};"],
            ["#ifdef __cplusplus", "}", "#endif"],
            ["#endif"],
        )

    def _format_categories(self, port: Port[ir.Input] | Port[ir.Output]) -> list[str]:
        """Return an enum of the codes, or macros if any code is not a 16-bit integer."""
        variable = port.variable
        comments = map(format_inline_comment, variable.categories)
        rows = list(zip(port.category_constants, variable.codes, comments, strict=True))
        title = format_comment(f"The values of {port.name}.")
        if all(code.is_integer() and abs(code) <= c_syntax.INT16_MAX for code in variable.codes):
            members = (
                f"{constant} = {int(code)}{',' * (number < len(rows))} {comment}"
                for number, (constant, code, comment) in enumerate(rows, 1)
            )
            return [*title, "enum {", *indent_lines(members), "};"]
        return title + [
            f"#define {constant} ({c_syntax.format_float(code, self.is_float32)}) {comment}"
            for constant, code, comment in rows
        ]

    def _format_documentation(self, memory_summary: str) -> str:
        width = max((len(port.name) for port in self.ports), default=0)
        paragraphs = [
            "Evaluates the rules at one point.",
            "\n".join(f"  {port.name:{width}}  {port.format_description()}" for port in self.ports),
            "Pass NAN for a missing input. An output that has no result is set to NaN, as is any "
            "that depends on it, and the status gives the first cause. The other outputs are "
            f"still valid, even after {Status.BAD_INPUT.constant}.",
        ]
        if self.held:
            paragraphs.append(
                "A held output is also read: where no rule fires it keeps the value that it has, "
                "and the status is OK. An error does not overwrite it either. Before the first "
                "call, set it to a starting value, or to NAN for none."
            )
        paragraphs.append(f"It keeps no state, and uses no heap or recursion.\n{memory_summary}")
        return "\n\n".join(paragraphs)
