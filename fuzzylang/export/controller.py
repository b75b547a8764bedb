"""The C file of a program: the kernels that it reaches, its tables, and the function to call."""

import copy
from collections.abc import Iterator, Sequence

from fuzzylang import ir
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.program import ALWAYS, Instruction, Program
from fuzzylang.export import avr_support, c_syntax
from fuzzylang.export.c_syntax import format_inline_comment, indent_lines
from fuzzylang.export.c_types import RecordUsage
from fuzzylang.export.functions import translate_function
from fuzzylang.export.interface import Interface, Port, Status
from fuzzylang.export.memory import format_memory_summary
from fuzzylang.export.rescaling import rescale_system
from fuzzylang.export.translation_unit import TranslationUnit
from fuzzylang.language.printer import format_premise
from fuzzylang.model import Rule

_MAX_NAMED_RULES = 1000


def _format_heading(title: str) -> list[str]:
    return [format_inline_comment(f"{title} ".ljust(c_syntax.WIDTH - 6, "-"))]


def _format_static_assertion(condition: str, name: str) -> str:
    """Return a declaration that fails to compile, naming `name`, if `condition` is false."""
    return f"typedef char {name}[{condition} ? 1 : -1];"


def _describe_registers(
    compiler: Compiler, program: Program, written_rules: Sequence[Rule]
) -> Iterator[tuple[int, str, str]]:
    """Yield each register's index, a description to derive its name from, and a comment."""
    system, values = compiler.system, compiler.context.values
    for variable in system.inputs:
        yield variable.index, variable.name, ""
        yield values[variable.index], f"{variable.name} effective", ""
    held = (output.name for output in system.outputs if output.hold)
    for register, name in enumerate(held, len(system.inputs)):
        yield register, f"{name} previous", ""
    yield program.status_registers[0], "bad input", ""
    for stage, status in zip(system.stages, program.status_registers[1:], strict=True):
        yield values[stage.index], stage.name, ""
        yield status, f"{stage.name} status", ""
    # The builder returns the existing register, or a new index beyond `program.register_count`.
    for output in system.outputs:
        for leaf in output.leaves:
            if isinstance(leaf, ir.Membership) and not leaf.hedges:
                name = f"{system.variables[leaf.variable].name} is {system.get_term(leaf).name}"
                yield compiler.strengths.emit_premise(leaf), name, ""
    for output in system.outputs if 0 < len(written_rules) <= _MAX_NAMED_RULES else ():
        for rule, strength in zip(output.rules, compiler.emit_strengths(output), strict=True):
            written = written_rules[rule.index]
            label = f"{written.label}: " if written.label else ""
            premise = ("If " if written.get_conditions() else "") + format_premise(written.premise)
            yield strength, f"rule {rule.index + 1}", label + premise


def _translate_program(program: Program, interface: Interface) -> tuple[TranslationUnit, list[str]]:
    """Return the functions that a program reaches, and the name of each instruction's kernel.

    The reachable records depend on the fields that functions read, and the reachable functions on
    those records. So start with all records, and iterate to a fixed point.
    """
    records = [record for instruction in program.instructions for record in instruction.records]
    usage = RecordUsage(records)
    while True:
        unit = TranslationUnit(usage, interface.is_float32, copy.deepcopy(interface.names))
        kernels = [
            translate_function(unit, vars(instruction.kernel_loop)["kernel"])
            for instruction in program.instructions
        ]
        usage = RecordUsage(records, unit.used_fields)
        if usage.get_function_fields() == unit.usage.get_function_fields():
            return unit, kernels


class ControllerCode:
    """The C of a system. `written_rules` only label the registers of the firing strengths."""

    def __init__(
        self, interface: Interface, header_name: str, written_rules: Sequence[Rule] = ()
    ) -> None:
        self.interface, self.header_name = interface, header_name
        compiler = Compiler(
            rescale_system(interface.system, interface.transforms),
            is_float32=interface.is_float32,
            held=[port.variable.name for port in interface.held],
        )
        self.scaled_system = compiler.system
        self.program = program = compiler.build_program()
        unit, kernels = _translate_program(program, interface)
        self._unit = unit
        register_enum = self._name_registers(_describe_registers(compiler, program, written_rules))
        calls = [
            line
            for instruction, kernel in zip(program.instructions, kernels, strict=True)
            for line in self._format_instruction(instruction, kernel)
        ]
        self.sections = [
            interface.format_banner(),
            [f'#include "{header_name}"', "", "#include <math.h>"],
            self._format_target_checks(),
            [f"typedef {interface.real} real;"],
            avr_support.FLASH_ACCESS.split("\n") if interface.is_float32 else [],
            avr_support.format_missing_functions(unit.primitives) if interface.is_float32 else [],
            _format_heading("The index in `registers` of each value that one call computes"),
            register_enum,
            _format_heading("The engine's records and functions"),
            unit.constants,
            *unit.format_types(),
            *unit.definitions,
            _format_heading("The rule-base"),
            *unit.tables,
            [interface.format_signature(), "{", *indent_lines(self._format_body(calls)), "}"],
        ]
        """The parts of the source file, in order."""
        self.memory_summary = format_memory_summary(unit, program)
        self.header = interface.format_header(self.memory_summary)

    def _format_target_checks(self) -> list[str]:
        program, usage, interface = self.program, self._unit.usage, self.interface
        lines = [
            "#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__",
            '#error "This code needs NaN and infinity: compile it without -ffast-math."',
            "#endif",
        ]
        if any(port.c_type == "double" for port in interface.ports):
            hint = "Export again with --float."
            if interface.is_float32:
                hint = "Even with --float, a range so far from zero needs them."
            lines += [
                "#if defined(__DBL_MANT_DIG__) && __DBL_MANT_DIG__ < 53",
                f'#error "The double of this target has fewer than 64 bits. {hint}"',
                "#endif",
                _format_static_assertion(
                    "sizeof(double) >= 8", "double_needs_64_bits_or_export_with_float"
                ),
            ]
        max_index = max(program.register_count + program.scratch_size, usage.max_table_length)
        if max_index > c_syntax.INT16_MAX // 2:
            lines.append(
                _format_static_assertion("sizeof(int) >= 4", "these_tables_need_an_int_of_32_bits")
            )
        return lines

    def _name_registers(self, descriptions: Iterator[tuple[int, str, str]]) -> list[str]:
        names, lines = dict[int, str](), dict[int, str]()
        for register, description, note in descriptions:
            if register < self.program.register_count and register not in names:
                name = names[register] = self._unit.names.allocate_name(f"reg {description}")
                note = note or ("" if description.isascii() else description)
                comment = note and format_inline_comment(note[:200])
                lines[register] = f"{name} = {register}, {comment}".rstrip()
        self._unit.register_names = names
        count = f"REGISTER_COUNT = {self.program.register_count}"
        return ["enum {", *indent_lines([*map(lines.__getitem__, sorted(lines)), count]), "};"]

    def _format_register(self, register: int) -> str:
        return f"registers[{self._unit.register_names.get(register, register)}]"

    def _format_instruction(self, instruction: Instruction, kernel: str) -> list[str]:
        records = instruction.records
        table = self._unit.define_table(records, type(records[0]), f"{kernel}_operations")
        lines = [f"{kernel}(&{table}[0], registers);"]
        if len(records) > 1:
            call = f"{kernel}(&{table}[i], registers);"
            lines = [f"for (int i = 0; i < {len(records)}; i++) {{", *indent_lines([call]), "}"]
        if instruction.guard == ALWAYS:
            return lines
        return [
            f"if ({self._format_register(instruction.guard)} > 0) {{",
            *indent_lines(lines),
            "}",
        ]

    def _format_body(self, calls: list[str]) -> Iterator[str]:
        program, interface = self.program, self.interface
        scratch = f" + {program.scratch_size}" if program.scratch_size else ""
        yield f"real registers[REGISTER_COUNT{scratch}] = {{0}};"
        for register, argument in enumerate(interface.inputs):
            yield f"{self._format_register(register)} = {_format_scaled_value(argument)};"
        for register, port in enumerate(interface.held, len(interface.inputs)):
            default = self._unit.format_number(port.scaled_default)
            previous = f"isnan(*{port.name}) ? {default} : {_format_scaled_value(port)}"
            yield f"{self._format_register(register)} = {previous};"
        yield from ["", *calls, ""]
        for register, port in zip(program.result_registers, interface.outputs, strict=True):
            yield from self._format_output(port, self._format_register(register))
        input_status, *stage_statuses = map(self._format_register, program.status_registers)
        yield f"if ({input_status} > 0) return {Status.BAD_INPUT.constant};"
        for status in stage_statuses:
            yield f"if ({status} > 0) return (fuzzylang_status)(int){status};"
        yield f"return {Status.OK.constant};"

    def _format_output(self, port: Port[ir.Output], register: str) -> list[str]:
        value, conditions = register, [f"!isnan({register})"]
        if port.transform:
            value = f"{port.transform.origin!r} + {port.transform.unit!r} * (double){register}"
            # A default or a held value may lie far outside the range, where floats are coarse.
            conditions.append(f"{register} != {_format_scaled_value(port)}")
            if (default := port.variable.default) is not None:
                scaled_default = self._unit.format_number(port.scaled_default)
                literal = c_syntax.format_float(default, is_float32=False)
                value = f"{register} == {scaled_default} ? (double){literal} : {value}"
        line = f"*{port.name} = {value};"
        if not port.variable.hold:
            return [line]
        return [f"if ({' && '.join(conditions)}) {{", *indent_lines([line]), "}"]


def _format_scaled_value(port: Port[ir.Input] | Port[ir.Output]) -> str:
    """Return the C expression that converts a parameter to the kernels' coordinates."""
    value = f"*{port.name}" if isinstance(port.variable, ir.Output) else port.name
    if port.transform is None:
        return value
    return f"(real)(({value} - {port.transform.origin!r}) / {port.transform.unit!r})"
