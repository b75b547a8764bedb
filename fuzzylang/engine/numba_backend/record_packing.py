"""Packing records into memory, in the layout that `record_types` reads."""

import collections.abc
import functools
import struct
import typing
from array import array
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, Literal

from fuzzylang.engine.numba_backend.compiler import compile_function
from fuzzylang.engine.numba_backend.math_intrinsics import IR_GENERATORS
from fuzzylang.engine.numba_backend.record_types import (
    assume_single_row,
    get_field_hints,
    to_numba_signature,
)
from fuzzylang.engine.program import Instruction, Kernel, RegisterFile

type _FieldKind = Literal["number", "sequence", "kernel", "function", "record"]

_FORMAT_CODES = {int: "q", bool: "q", float: "d"}


@functools.cache
def _wrap_intrinsic(intrinsic: Callable[[float, float], float]) -> Callable[[float, float], float]:
    """An intrinsic is expanded inline, so only a wrapper around it has an address."""

    def call_intrinsic(a: float, b: float) -> float:
        return intrinsic(a, b)

    return call_intrinsic


@functools.cache
def _compile_function_pointer(function: Callable[..., Any], hint: Any) -> int:
    function = _wrap_intrinsic(function) if function in IR_GENERATORS else function
    return int(compile_function(function, to_numba_signature(hint), pointer=True).address)


@functools.cache
def _compile_kernel_loop(kernel: Kernel, record_class: Any) -> int:
    """Apply `kernel` to a table of records, with a loop-free specialization for a single row."""

    def run_kernel(operations: Sequence[Any], registers: RegisterFile) -> None:
        if registers.row_count == 1:
            for operation in operations:
                kernel(operation, assume_single_row(registers))
        else:
            for operation in operations:
                kernel(operation, registers)

    return _compile_function_pointer(
        run_kernel, Callable[[Sequence[record_class], RegisterFile], None]
    )


def _compile_step(step: Instruction) -> int:
    """The kernel of a step is generic in Python, and is specialized here for its record class."""
    return _compile_kernel_loop(step.kernel_loop.kernel, step.records[0].__class__)  # type: ignore[attr-defined]


@functools.cache
def _get_record_layout(
    record_class: type,
) -> tuple[struct.Struct, list[tuple[Callable[[Any], Any], _FieldKind, Any]]]:
    """The format of a record; and each field's getter, kind and type hint, or that of its items."""
    codes = ""
    fields: list[tuple[Callable[[Any], Any], _FieldKind, Any]] = []
    for name, hint in get_field_hints(record_class).items():
        origin = typing.get_origin(hint)
        kind: _FieldKind = "number" if hint in _FORMAT_CODES else "record"
        codes += "qq" if origin is collections.abc.Sequence else _FORMAT_CODES.get(hint, "q")
        if origin is collections.abc.Sequence:
            kind, [hint] = "sequence", typing.get_args(hint)
        elif origin is collections.abc.Callable:
            kind = "kernel" if record_class is Instruction else "function"
        fields.append((attrgetter(name), kind, hint))
    return struct.Struct(codes), fields


class RecordArena:
    """Owns packed records. Their addresses are valid for the lifetime of the arena."""

    def __init__(self) -> None:
        self._buffers: dict[int, tuple[object, array[int]]] = {}

    def pack_record(self, record: Any) -> int:
        """Pack `record` and all that it refers to, and return its address."""
        return self._pack_sequence(record, [record], type(record))

    def _pack_sequence(self, owner: object, items: Sequence[Any], item_hint: Any) -> int:
        """The address of `items`, which are packed once for each `owner`."""
        if not items:
            return 0
        if id(owner) not in self._buffers:
            if item_hint in _FORMAT_CODES:
                buffer = array(_FORMAT_CODES[item_hint], items)
            else:
                packer, fields = _get_record_layout(items[0].__class__)
                columns = [c for field in fields for c in self._pack_field(items, *field)]
                buffer = array("q", b"".join(map(packer.pack, *columns, strict=True)))
            self._buffers[id(owner)] = owner, buffer
        return self._buffers[id(owner)][1].buffer_info()[0]

    def _pack_field(
        self, records: Sequence[Any], get_value: Callable[[Any], Any], kind: _FieldKind, hint: Any
    ) -> tuple[Iterable[Any], ...]:
        """For each word of one field: its value in each record."""
        values = map(get_value, records)
        match kind:
            case "number":
                return (values,)
            case "sequence":
                tables = list(values)
                addresses = [self._pack_sequence(t, t, hint) if t else 0 for t in tables]
                return addresses, map(len, tables)
            case "kernel":
                return (map(_compile_step, records),)
            case "function":
                return ([_compile_function_pointer(function, hint) for function in values],)
            case "record":
                return (map(self.pack_record, values),)
