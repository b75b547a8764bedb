"""Compiled functions that run a program as part of their own work, such as a simulation loop."""

import functools
from array import array
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import NativeValue, unbox

from fuzzylang.data.arrays import FloatArray
from fuzzylang.engine.numba_backend.compiler import compile_function
from fuzzylang.engine.numba_backend.record_types import (
    WORD_SIZE,
    RecordType,
    RegisterFileType,
    get_field_hints,
    to_numba_type,
)
from fuzzylang.engine.program import Program

_BUFFER_TYPES: dict[Any, Any] = {
    array[float]: types.PyArray(types.float64, 1, "C"),
    FloatArray: types.Array(types.float64, 2, "C"),
}


@unbox(RecordType)  # type: ignore[untyped-decorator]
def _unbox_record(_: Any, address: Any, unboxer: Any) -> Any:
    return NativeValue(unboxer.pyapi.long_as_voidptr(address))


@unbox(RegisterFileType)  # type: ignore[untyped-decorator]
def _unbox_register_file(value_type: Any, address: Any, unboxer: Any) -> Any:
    pointer_type = unboxer.context.get_value_type(value_type).as_pointer()
    pointer = unboxer.builder.bitcast(unboxer.pyapi.long_as_voidptr(address), pointer_type)
    return NativeValue(unboxer.builder.load(pointer))


@functools.cache
def _compile_entry_point(kernel: Callable[..., Any]) -> Any:
    """Return the compiled function itself, which takes each record and register file by address."""
    hints = get_field_hints(kernel).values()
    *parameters, result = (_BUFFER_TYPES.get(hint) or to_numba_type(hint) for hint in hints)
    signature = result(*parameters)
    return compile_function(kernel, signature, nogil=False).get_overload(signature)


def bind_kernel(
    kernel: Callable[..., Any], program: Program, address: int, owner: object, *arguments: Any
) -> Callable[..., Any]:
    """As `ProgramExecutor.bind_kernel`, for a program that `owner` keeps packed at `address`."""
    memory = array("d", bytes(WORD_SIZE * (program.register_count + program.scratch_size)))
    base = memory.buffer_info()[0]
    registers = array("q", (base, 1, base + WORD_SIZE * program.register_count))
    function = functools.partial(
        _compile_entry_point(kernel), address, registers.buffer_info()[0], *arguments
    )
    vars(function)["buffers"] = owner, memory, registers
    return function
