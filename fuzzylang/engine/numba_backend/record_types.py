"""Numba types that read records, sequences and registers directly from memory.

A record is laid out like a C struct of 8-byte fields, a sequence is a pointer and a length, and a
function is its address. Nothing is reference-counted or bounds-checked, so loops vectorize.
"""

import collections.abc
import dataclasses
import functools
import operator
import typing
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

from fuzzylang.engine.program import RegisterFile, ScratchBuffer

WORD_SIZE = 8
# The frame stays within one page, so it needs no stack probe.
STACK_WORDS = 480
_FLOAT_POINTER = types.CPointer(types.float64)
_BYTE_POINTER = ir.IntType(8).as_pointer()
ADDRESS = types.int64

# The raw allocator is part of the stable ABI, and does not need the GIL.
allocate_memory = types.ExternalFunction("PyMem_RawMalloc", ADDRESS(types.int64))
free_memory = types.ExternalFunction("PyMem_RawFree", types.void(ADDRESS))


class RecordType(types.Type):  # type: ignore[misc]
    def __init__(self, record_class: type) -> None:
        self.record_class = record_class
        super().__init__(f"{record_class.__module__.rpartition('.')[2]}.{record_class.__name__}")


class SpanIteratorType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, span: SpanType) -> None:
        self.span = span
        super().__init__(f"iterator[{span.item_type}]", span.item_type)


class SpanType(types.IterableType):  # type: ignore[misc]
    def __init__(self, item_type: Any) -> None:
        self.item_type = item_type
        super().__init__(f"span[{item_type}]")

    @property
    def iterator_type(self) -> SpanIteratorType:
        return SpanIteratorType(self)


class RegisterFileType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("registers")


_REGISTER_FILE = RegisterFileType()
_TYPES_BY_HINT: dict[Any, Any] = {
    **dict.fromkeys([int, bool, Any], types.int64),
    **dict.fromkeys([None, type(None)], types.void),
    float: types.float64,
    RegisterFile: _REGISTER_FILE,
    ScratchBuffer: _FLOAT_POINTER,
}


def _register_struct_model(type_class: type, get_members: Any) -> None:
    def initialize_model(self: Any, manager: Any, frontend_type: Any) -> None:
        models.StructModel.__init__(self, manager, frontend_type, get_members(frontend_type))

    register_model(type_class)(type("Model", (models.StructModel,), {"__init__": initialize_model}))


register_model(RecordType)(models.OpaqueModel)
_register_struct_model(SpanType, lambda _: [("data", types.voidptr), ("size", types.int64)])
_register_struct_model(
    SpanIteratorType, lambda t: [("span", t.span), ("index", types.EphemeralPointer(types.int64))]
)
_register_struct_model(
    RegisterFileType,
    lambda _: [("base", _FLOAT_POINTER), ("rows", types.int64), ("scratch", _FLOAT_POINTER)],
)
for _name, _hint in typing.get_type_hints(RegisterFile).items():
    make_attribute_wrapper(RegisterFileType, {int: "rows", ScratchBuffer: "scratch"}[_hint], _name)


def to_numba_type(hint: Any) -> Any:
    """The Numba type for an annotation in the Python subset of the kernels."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is collections.abc.Sequence:
        return SpanType(to_numba_type(arguments[0]))
    if origin is collections.abc.Callable:
        return types.ExternalFunctionPointer(to_numba_signature(hint), get_pointer=None)
    if hint in _TYPES_BY_HINT:
        return _TYPES_BY_HINT[hint]
    if dataclasses.is_dataclass(hint):
        return RecordType(typing.cast(type, hint))
    return types.BaseTuple.from_types(
        [to_numba_type(h) for h in get_field_hints(hint).values()], hint
    )


def to_numba_signature(hint: Any) -> Any:
    arguments, result = typing.get_args(hint)
    return to_numba_type(result)(*map(to_numba_type, arguments))


@functools.cache
def get_field_hints(owner: Any) -> dict[str, Any]:
    return typing.get_type_hints(owner)


@functools.cache
def _compute_layout(record_class: type) -> tuple[dict[str, tuple[int, Any]], int]:
    """The offset and type of each field, and the size of the record."""
    fields, size = {}, 0
    for name, hint in get_field_hints(record_class).items():
        fields[name] = size, (value_type := to_numba_type(hint))
        size += 2 * WORD_SIZE if isinstance(value_type, SpanType) else WORD_SIZE
    return fields, size


def _emit_load(context: Any, builder: Any, pointer: Any, offset: Any, value_type: Any) -> Any:
    """An invariant load, which the optimizer may hoist out of any loop."""
    address = builder.gep(pointer, [offset], inbounds=True)
    if isinstance(value_type, SpanType):
        span = cgutils.create_struct_proxy(value_type)(context, builder)
        span.data = _emit_load(context, builder, address, offset.type(0), types.voidptr)
        span.size = _emit_load(context, builder, address, offset.type(WORD_SIZE), types.int64)
        return span._getvalue()
    value = builder.load(builder.bitcast(address, context.get_value_type(value_type).as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@infer_getattr
class _RecordFields(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return _compute_layout(record.record_class)[0][name][1]


@lower_getattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _get_field(context: Any, builder: Any, record: RecordType, value: Any, name: str) -> Any:
    offset, value_type = _compute_layout(record.record_class)[0][name]
    return _emit_load(
        context, builder, value, context.get_constant(types.int64, offset), value_type
    )


def _emit_item_load(context: Any, builder: Any, value_type: SpanType, span: Any, index: Any) -> Any:
    data = builder.extract_value(span, 0)
    if isinstance(value_type.item_type, RecordType):
        offset = builder.mul(
            index, index.type(_compute_layout(value_type.item_type.record_class)[1]), flags=["nsw"]
        )
        return builder.gep(data, [offset], inbounds=True)
    return _emit_load(
        context, builder, data, builder.mul(index, index.type(WORD_SIZE)), value_type.item_type
    )


@lower_builtin("getiter", SpanType)  # type: ignore[untyped-decorator]
def _create_iterator(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.span = arguments[0]
    iterator.index = cgutils.alloca_once_value(builder, context.get_constant(types.int64, 0))
    return iterator._getvalue()


@lower_builtin("iternext", SpanIteratorType)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance_iterator(
    context: Any, builder: Any, signature: Any, arguments: Any, result: Any
) -> None:
    iterator = context.make_helper(builder, signature.args[0], arguments[0])
    index = builder.load(iterator.index)
    is_valid = builder.icmp_signed("<", index, builder.extract_value(iterator.span, 1))
    result.set_valid(is_valid)
    with builder.if_then(is_valid):
        result.yield_(
            _emit_item_load(context, builder, signature.args[0].span, iterator.span, index)
        )
        builder.store(builder.add(index, index.type(1), flags=["nsw"]), iterator.index)


@type_callable(operator.getitem)  # type: ignore[untyped-decorator]
def _infer_item_type(context: Any) -> Any:
    def infer_signature(container: Any, index: Any) -> Any:
        if isinstance(container, SpanType):
            return container.item_type(container, types.int64)
        return _FLOAT_POINTER(_REGISTER_FILE, types.int64) if container == _REGISTER_FILE else None

    return infer_signature


@lower_builtin(operator.getitem, SpanType, types.Integer)  # type: ignore[untyped-decorator]
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _emit_item_load(context, builder, signature.args[0], *arguments)


@lower_builtin(operator.getitem, RegisterFileType, types.Integer)  # type: ignore[untyped-decorator]
def _get_register(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    registers = context.make_helper(builder, _REGISTER_FILE, arguments[0])
    return builder.gep(registers.base, [builder.mul(arguments[1], registers.rows)], inbounds=True)


@type_callable(len)  # type: ignore[untyped-decorator]
def _infer_length_type(context: Any) -> Any:
    return lambda span: types.int64 if isinstance(span, SpanType) else None


@lower_builtin(len, SpanType)  # type: ignore[untyped-decorator]
def _get_length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


def make_record_cast(record_class: type) -> Any:
    """An intrinsic that casts an address to a record of `record_class`."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], _BYTE_POINTER)

    def cast_address(_: Any, address: Any) -> Any:
        return RecordType(record_class)(types.int64), generate_ir

    return intrinsic(cast_address)


@intrinsic  # type: ignore[untyped-decorator]
def make_register_file(_: Any, address: Any, row_count: Any, register_count: Any) -> Any:
    """`register_count` registers of `row_count` rows at `address`, followed by scratch memory."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        registers = context.make_helper(builder, _REGISTER_FILE)
        registers.base = base = builder.inttoptr(
            arguments[0], context.get_value_type(_FLOAT_POINTER)
        )
        registers.rows = arguments[1]
        registers.scratch = builder.gep(base, [builder.mul(arguments[1], arguments[2])])
        return registers._getvalue()

    return _REGISTER_FILE(types.int64, types.int64, types.int64), generate_ir


@intrinsic  # type: ignore[untyped-decorator]
def allocate_stack_memory(_: Any) -> Any:
    """The address of `STACK_WORDS` words in the frame of the calling function."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            words = builder.alloca(ir.DoubleType(), STACK_WORDS)
        return builder.ptrtoint(words, ir.IntType(64))

    return ADDRESS(), generate_ir


@intrinsic  # type: ignore[untyped-decorator]
def assume_single_row(_: Any, registers: Any) -> Any:
    """The same registers, known at compile time to have one row."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_value(arguments[0], ir.IntType(64)(1), 1)

    return _REGISTER_FILE(_REGISTER_FILE), generate_ir
