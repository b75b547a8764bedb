"""The types, constants and tables of one C file. Only those in use are declared."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fuzzylang import scalar_math
from fuzzylang.engine.program import RegisterFile, ScratchBuffer
from fuzzylang.export import c_syntax
from fuzzylang.export.c_syntax import format_comment, format_declaration, indent_lines
from fuzzylang.export.c_types import (
    FieldKey,
    KernelType,
    RecordUsage,
    Signature,
    TableType,
    get_annotated_types,
    get_docstrings,
    is_named_tuple,
    is_record,
)

_SCALAR_TYPE_NAMES = {
    None: "void",
    int: "int",
    bool: "int",
    float: "real",
    RegisterFile: "real *",
    ScratchBuffer: "real *",
}


def _select_integer_type(magnitude: int) -> str:
    # Signed, so that no comparison changes its meaning where int has 16 bits.
    return (
        "signed char" if magnitude < 128 else "short" if magnitude <= c_syntax.INT16_MAX else "int"
    )


class TranslationUnit:
    """Populated by `translate_function`. Define tables last: they hold only `used_fields`."""

    def __init__(
        self, usage: RecordUsage, is_float32: bool, names: c_syntax.IdentifierScope
    ) -> None:
        self.usage, self.is_float32, self.names = usage, is_float32, names
        self._integer_types: dict[FieldKey, str] = {}
        self.functions: dict[Any, str] = {}
        self.definitions: list[list[str]] = []
        self.used_fields: set[FieldKey] = set()
        self.registers: set[FieldKey] = set()
        """The fields that index `registers`."""
        self.register_names: Mapping[int, str] = {}
        self.constants: list[str] = []
        self.tables: list[list[str]] = []
        self.layouts: list[tuple[list[str], int]] = []
        """For each table, the scalar types that make up an item, and the item count."""
        self.primitives: set[str] = set()
        """The math.h functions that are called, by their names for double."""
        self.stack_variable_counts: dict[str, int] = {}
        """By function: the variables of its frame and of the deepest chain of calls from it."""
        self._types: dict[KernelType, str] = {}
        self._constants: dict[tuple[str, float], str] = {}
        self._by_identity: dict[int, str] = {}
        self._by_content: dict[tuple[str, ...], str] = {}

    def format_number(self, value: float) -> str:
        return c_syntax.format_float(value, self.is_float32)

    def get_primitive_name(self, function: Callable[..., float]) -> str:
        """Return the name of a math.h function in this precision, and record its use."""
        self.primitives.add(scalar_math.PRIMITIVES[function])
        return scalar_math.PRIMITIVES[function] + "f" * self.is_float32

    def format_table_read(self, lvalue: str) -> str:
        """Return the expression that reads from a table, which float code may keep in flash."""
        return f"READ({lvalue})" if self.is_float32 else lvalue

    def define_constant(self, name: str, value: float) -> str:
        """Return the C name of a module's constant."""
        if (name, value) not in self._constants:
            c_name = self._constants[name, value] = self.names.allocate_name(name)
            self.constants.append(
                f"static const real {c_name} = {self.format_number(value)};"
                if isinstance(value, float)
                else f"enum {{ {c_name} = {int(value)} }};"
            )
        return self._constants[name, value]

    def get_variable_type(self, value_type: KernelType) -> str:
        """Return the type of a variable. One that holds a record points into a table."""
        return (
            f"const {self.get_type_name(value_type)} *"
            if is_record(value_type)
            else self.get_type_name(value_type)
        )

    def get_type_name(self, value_type: KernelType) -> str:
        if value_type in _SCALAR_TYPE_NAMES:
            return _SCALAR_TYPE_NAMES[value_type]
        if value_type not in self._types:
            if isinstance(value_type, TableType):
                preferred_name = f"{self.get_type_name(value_type.item)}_table"
            elif isinstance(value_type, Signature):
                preferred_name = "_".join(
                    [
                        self.get_type_name(value_type.result),
                        "of",
                        *map(self.get_type_name, value_type.parameters),
                    ]
                )
            else:
                preferred_name = value_type.__name__
                for field_type in (
                    get_annotated_types(value_type).values() if is_named_tuple(value_type) else ()
                ):
                    self.get_type_name(field_type)
            self._types[value_type] = self.names.allocate_name(preferred_name)
        return self._types[value_type]

    def _get_used_fields(self, value_type: type) -> dict[str, KernelType]:
        fields = get_annotated_types(value_type)
        return {
            name: field_type
            for name, field_type in fields.items()
            if is_named_tuple(value_type) or (value_type, name) in self.used_fields
        }

    def _get_item_type(self, value_type: KernelType) -> str:
        """Return the type of a table's items."""
        return (
            _select_integer_type(self.usage.max_table_integer)
            if value_type is int
            else self.get_type_name(value_type)
        )

    def format_types(self) -> list[list[str]]:
        """Return the declarations of all types that are used."""
        for value_type, name in sorted(
            self.used_fields, key=lambda field: (field[0].__name__, field[1])
        ):
            # Naming a type registers it for declaration.
            self.get_type_name(value_type)
            self.get_type_name(get_annotated_types(value_type)[name])
        records = [value_type for value_type in self._types if is_record(value_type)]
        forward_declarations = [
            f"typedef struct {self.get_type_name(value_type)} {self.get_type_name(value_type)};"
            for value_type in records
        ]
        structs = []
        for value_type, name in self._types.items():
            if isinstance(value_type, TableType):
                members = f"const {self._get_item_type(value_type.item)} *items; int count;"
                forward_declarations.append(f"typedef struct {{ {members} }} {name};")
            elif isinstance(value_type, Signature):
                parameters = ", ".join(map(self.get_variable_type, value_type.parameters)) or "void"
                forward_declarations.append(
                    f"typedef {self.get_variable_type(value_type.result)} (*{name})({parameters});"
                )
            elif is_named_tuple(value_type):
                forward_declarations += self._format_struct(
                    value_type, "typedef struct {", f"}} {name};"
                )
            else:
                structs.append(self._format_struct(value_type, f"struct {name} {{", "};"))
        return [forward_declarations, *structs]

    def _get_field_type(self, owner: type, name: str) -> str:
        """Return the C type of a field. An integer in a table is as narrow as its values allow."""
        field_type = get_annotated_types(owner)[name]
        if is_record(owner) and field_type in (int, bool):
            if (key := (owner, name)) not in self._integer_types:
                magnitude = max(map(abs, self.usage.values.get(key, [0])))
                self._integer_types[key] = _select_integer_type(magnitude)
            return self._integer_types[key]
        return self.get_variable_type(field_type)

    def _get_scalar_types(self, item_type: KernelType) -> list[str]:
        """Return the C types that make up an item of a table, with "*" for any pointer."""
        if not is_record(item_type):
            return [self._get_item_type(item_type)]
        scalar_types = []
        for name, field_type in self._get_used_fields(item_type).items():
            if field_type in (bool, int, float):
                scalar_types.append(self._get_field_type(item_type, name))
            else:
                scalar_types += ["*", "int"] if isinstance(field_type, TableType) else ["*"]
        return scalar_types or ["signed char"]

    def _format_struct(self, value_type: type, opening: str, closing: str) -> list[str]:
        docstrings_by_field, members = get_docstrings(value_type), []
        for name in self._get_used_fields(value_type):
            c_text = self._get_field_type(value_type, name)
            members += [
                *format_comment(docstrings_by_field.get(name)),
                f"{format_declaration(c_text, escape_keyword(name))};",
            ]
        return [
            *format_comment(docstrings_by_field[""]),
            opening,
            *indent_lines(members or ["char unused;"]),
            closing,
        ]

    def define_table(
        self,
        items: Sequence[Any],
        value_type: KernelType,
        preferred_name: str,
        is_register: bool = False,
    ) -> str:
        """Return the name of a constant array. Arrays with equal content share one definition."""
        rows = [self._format_initializer(item, value_type, is_register) for item in items]
        key = (self._get_item_type(value_type), *rows)
        if key not in self._by_content:
            name = self._by_content[key] = self.names.allocate_name(preferred_name)
            section = " FLASH" if self.is_float32 else ""
            declaration = f"static const {self._get_item_type(value_type)} {name}[]{section} = {{"
            self.layouts.append((self._get_scalar_types(value_type), len(rows)))
            lines = [f"{declaration}{', '.join(rows)}}};"]
            if is_record(value_type):
                column_comment = c_syntax.format_inline_comment(
                    ", ".join(self._get_used_fields(value_type))
                )
                lines = [
                    declaration,
                    *indent_lines([column_comment, *(f"{row}," for row in rows)]),
                    "};",
                ]
            elif len(lines[0]) > c_syntax.WIDTH:
                items_per_line = max(1, (c_syntax.WIDTH - 4) // (max(map(len, rows)) + 2))
                row_groups = (
                    ", ".join(rows[index : index + items_per_line]) + ","
                    for index in range(0, len(rows), items_per_line)
                )
                lines = [declaration, *indent_lines(row_groups), "};"]
            self.tables.append(lines)
        return self._by_content[key]

    def _format_initializer(self, value: Any, value_type: KernelType, is_register: bool) -> str:
        if value_type is float:
            return self.format_number(value)
        if value_type in (int, bool):
            return (is_register and self.register_names.get(value)) or str(int(value))
        if isinstance(value_type, Signature):
            return self.functions[value]
        fields = (
            self._format_field(value, name, field_type)
            for name, field_type in self._get_used_fields(value_type).items()
        )
        return f"{{{', '.join(fields) or 0}}}"

    def _format_field(self, record: Any, name: str, value_type: KernelType) -> str:
        value, is_register = getattr(record, name), (type(record), name) in self.registers
        if not isinstance(value_type, TableType) and not is_record(value_type):
            return self._format_initializer(value, value_type, is_register)
        if id(value) not in self._by_identity:
            preferred_name = f"{type(record).__name__.lower()}_{name}"
            if is_record(value_type):
                c_text = self.define_table([value], value_type, preferred_name)
            else:
                array = (
                    self.define_table(value, value_type.item, preferred_name, is_register)
                    if len(value)
                    else 0
                )
                c_text = f"{{{array}, {len(value)}}}"
            self._by_identity[id(value)] = c_text
        return self._by_identity[id(value)]


def escape_keyword(name: str) -> str:
    """Return `name`, with an underscore appended if it is a C or C++ keyword."""
    return f"{name}_" if name in c_syntax.KEYWORDS else name
