"""A program as a CPython builtin function, which needs no Python frame; and hashing of objects.

This is the only module that handles Python objects through the C API. A mistake here corrupts
memory, so it is used only where `is_supported` is true.
"""

import ctypes
import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from fuzzylang.engine.numba_backend.compiler import compile_function
from fuzzylang.engine.numba_backend.record_packing import RecordArena
from fuzzylang.engine.numba_backend.record_types import (
    ADDRESS,
    STACK_WORDS,
    WORD_SIZE,
    allocate_memory,
    allocate_stack_memory,
    free_memory,
    make_record_cast,
    make_register_file,
)
from fuzzylang.engine.program import Program, execute_program, get_status_code
from fuzzylang.kernel_records import kernel_record

# The interpreter, its version, whether it is free-threaded, its pointer size, Numba's version.
_TESTED_PLATFORM = ("cpython", (3, 15), False, 8, (0, 68))
_METH_VARARGS, _METH_KEYWORDS = 1, 2


def is_supported() -> bool:
    """Whether this interpreter and this Numba are the versions that the tests cover."""
    return (
        sys.implementation.name,
        sys.version_info[:2],
        "t" in getattr(sys, "abiflags", "") or sys.flags.gil == 0,
        ctypes.sizeof(ctypes.c_void_p),
        numba.version_info.short,
    ) == _TESTED_PLATFORM


def _declare_function(name: str, return_type: Any, argument_count: int = 1) -> Any:
    return types.ExternalFunction(name, return_type(*[ADDRESS] * argument_count))


_set_tuple_item = _declare_function("PyTuple_SetItem", types.int32, 3)
_allocate_instance = _declare_function("PyType_GenericAlloc", ADDRESS, 2)
_is_instance = _declare_function("PyObject_IsInstance", types.int32, 2)
_unbox_float = _declare_function("PyFloat_AsDouble", types.float64)
_box_float = types.ExternalFunction("PyFloat_FromDouble", ADDRESS(types.float64))
_get_pending_error = _declare_function("PyErr_Occurred", ADDRESS, 0)
_clear_error = _declare_function("PyErr_Clear", types.void, 0)
_get_type = _declare_function("Py_TYPE", ADDRESS)
_hash_object = _declare_function("PyObject_Hash", types.int64)
_call_object = _declare_function("PyObject_Call", ADDRESS, 3)


@kernel_record
class _CallContext:
    """All fields but `program` are addresses of Python objects."""

    program: Program
    float_type: int
    int_type: int
    result_type: int
    fallback: int


@kernel_record
class _Float:
    """CPython's PyFloatObject. Every object starts with its first two fields."""

    reference_count: int
    object_type: int
    value: float


@kernel_record
class _Tuple:
    """CPython's PyTupleObject, whose other items follow the first."""

    reference_count: int
    object_type: int
    size: int
    cached_hash: int
    first_item: int


_cast_to_context = make_record_cast(_CallContext)
_cast_to_float = make_record_cast(_Float)
_cast_to_tuple = make_record_cast(_Tuple)
_BYTES_HEADER_SIZE = bytes.__basicsize__ - 1


def _evaluate_call(state: int, arguments: int, keywords: int) -> int:
    """The C function. It calls the fallback unless the arguments are positional floats or ints,
    one for each input, and every output has a result."""
    context = _cast_to_context(_cast_to_tuple(state).first_item + _BYTES_HEADER_SIZE)
    program = context.program
    is_valid = keywords == 0 and _cast_to_tuple(arguments).size == program.input_count
    word_count = program.register_count + program.scratch_size
    uses_heap = is_valid and word_count > STACK_WORDS
    memory = allocate_memory(WORD_SIZE * word_count) if uses_heap else allocate_stack_memory()
    registers = make_register_file(memory, 1, program.register_count)
    is_valid = is_valid and memory != 0
    for index in range(program.input_count if is_valid else 0):
        item = _cast_to_tuple(arguments + WORD_SIZE * index).first_item
        if _cast_to_float(item).object_type == context.float_type:
            registers[index][0] = _cast_to_float(item).value
            continue
        is_valid = is_valid and (
            _is_instance(item, context.float_type) == 1 or _is_instance(item, context.int_type) == 1
        )
        registers[index][0] = _unbox_float(item) if is_valid else -1.0
        if registers[index][0] == -1.0 and _get_pending_error() != 0:
            _clear_error()
            is_valid = False
    if is_valid:
        execute_program(program, registers)
        is_valid = get_status_code(program, registers, 0) == 0
    if not is_valid:
        result: int = _call_object(context.fallback, arguments, keywords)
    elif len(program.result_registers) == 1:
        result = _box_float(registers[program.result_registers[0]][0])
    else:
        result = _allocate_instance(context.result_type, len(program.result_registers))
        for index in range(len(program.result_registers) if result else 0):
            _set_tuple_item(
                result, index, _box_float(registers[program.result_registers[index]][0])
            )
    if uses_heap:
        free_memory(memory)
    return result


class _PyMethodDef(ctypes.Structure):
    _fields_ = (
        ("ml_name", ctypes.c_char_p),
        ("ml_meth", ctypes.c_void_p),
        ("ml_flags", ctypes.c_int),
        ("ml_doc", ctypes.c_char_p),
    )


@functools.cache
def _build_method_definition() -> _PyMethodDef:
    address = compile_function(
        _evaluate_call, ADDRESS(ADDRESS, ADDRESS, ADDRESS), pointer=True
    ).address
    return _PyMethodDef(b"engine", address, _METH_VARARGS | _METH_KEYWORDS, None)


def make_builtin(
    arena: RecordArena,
    program: Program,
    result_type: type[tuple[float, ...]],
    fallback: Callable[..., Any],
) -> Callable[..., Any]:
    """A builtin function that evaluates `program`, which `arena` holds in packed form."""
    context = _CallContext(program, id(float), id(int), id(result_type), id(fallback))
    # The builtin owns `state`, which keeps alive every object that `context` points to.
    packed = ctypes.string_at(
        arena.pack_record(context), WORD_SIZE * len(dataclasses.fields(context))
    )
    state = (packed, arena, result_type, fallback)
    prototype = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    new_function = prototype(("PyCFunction_NewEx", ctypes.pythonapi))
    return new_function(ctypes.addressof(_build_method_definition()), state, None)  # type: ignore[no-any-return]


def _hash_addresses(addresses: Any, str_type: int, float_type: int, keys: Any) -> None:
    for row in range(len(addresses)):
        key = address = addresses[row]
        item_type = _get_type(address) if address else 0
        if item_type == str_type:
            key = _hash_object(address)
        elif item_type == float_type and np.isnan(_unbox_float(address)):
            key = float_type
        keys[row] = key


def hash_objects(cells: Any) -> Any:
    """Return a uint64 key for each item of a flat object array.

    A `str` is keyed by its hash, all NaNs share one key, and any other item is keyed by identity.
    """
    cells, keys = np.ascontiguousarray(cells), np.empty(len(cells), np.int64)
    signature = "void(Array(intp, 1, 'C', readonly=True), intp, intp, int64[::1])"
    # The loop holds the GIL and runs no Python code, so no item can be freed during it.
    hash_addresses = compile_function(_hash_addresses, signature, nogil=False)
    hash_addresses(np.frombuffer(cells, np.intp), id(str), id(float), keys)
    return keys.view(np.uint64)
