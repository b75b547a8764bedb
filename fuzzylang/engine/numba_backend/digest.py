"""The cache key of compiled code: a hash of everything that the compiler reads.

Numba's own key covers only the file of the entry function. This one follows references from the
function to its callees, constants and record types, wherever they are defined.
"""

import functools
import hashlib
import typing
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numpy as np
from numba import types
from numba.core.extending import _Intrinsic
from numba.core.typing import Signature

from fuzzylang.engine.numba_backend import math_intrinsics, pipeline, record_types
from fuzzylang.engine.program import RegisterFile

type _Description = tuple[str, list[Any]]
"""The text of one object, and the objects that it refers to."""


def compute_digest(*roots: object) -> str:
    """A hash of `roots`, of all that they refer to, and of the code generators."""
    parts, pending = [_hash_code_generators()], list(roots)
    # Holding each visited object keeps its id unique.
    visited: dict[int, tuple[int, object]] = {}
    while pending:
        value = pending.pop()
        if not isinstance(value, FunctionType | type):
            text, references = _describe_value(value)
        elif id(value) in visited:
            text, references = f"reference {visited[id(value)][0]}", []
        else:
            visited[id(value)] = len(visited), value
            text, references = _describe_definition(value)
        parts.append(f"{text} {len(references)}")
        pending += references
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:20]


def find_references(function: FunctionType) -> list[object]:
    """The values of the free variables and globals that `function` names."""
    names, namespace = _list_names(function.__code__), function.__globals__
    free_variables = [cell.cell_contents for cell in function.__closure__ or ()]
    return free_variables + [namespace[name] for name in names if name in namespace]


def _find_module_attributes(values: list[object], names: list[str]) -> Iterator[object]:
    """The attributes in `names` of each module in `values`, and of its submodules."""
    for module in values:
        for name in names if isinstance(module, ModuleType) else ():
            if name in vars(module):
                yield (value := vars(module)[name])
                yield from _find_module_attributes([value], [n for n in names if n != name])


def _list_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_names(constant)


@functools.cache
def _hash_code_generators() -> str:
    """These modules emit LLVM IR through Numba's registries, so no function refers to them."""
    modules = (math_intrinsics, pipeline, record_types)
    source = b"".join(Path(str(module.__file__)).read_bytes() for module in modules)
    return f"{llvmlite.__version__} {hashlib.sha256(source).hexdigest()}"


@functools.cache
def _describe_definition(value: FunctionType | type) -> _Description:
    name = f"{value.__module__}.{value.__name__}"
    if isinstance(value, type):
        fields = record_types.get_field_hints(value)
        return f"class {name} {list(fields)}", list(fields.values())
    if value in math_intrinsics.IR_GENERATORS:
        return f"intrinsic {name}", []
    references = find_references(value)
    attributes = _find_module_attributes(references, list(_list_names(value.__code__)))
    return f"def {name}", [value.__code__, value.__defaults__, *references, *attributes]


def _describe_value(value: object) -> _Description:
    match value:
        case None | int() | float() | complex() | str() | bytes() | slice() | np.generic():
            return repr(value), []
        case tuple() | list():
            return "sequence", [type(value), *value]
        case set() | frozenset():
            return "set", sorted(value, key=repr)
        case np.ndarray():
            return f"array {value.dtype} {value.shape}", [value.tobytes()]
        case CodeType():
            names = value.co_names, value.co_varnames, value.co_freevars
            return f"{value.co_code.hex()} {value.co_argcount} {names}", list(value.co_consts)
        case _Intrinsic():
            return f"intrinsic {value._name}", [
                cell.cell_contents for cell in value._defn.__closure__ or ()
            ]
        case Signature():
            return "signature", [value.return_type, *value.args]
        case types.Type():
            return str(value), _list_type_components(value)
    if origin := typing.get_origin(value):
        return "generic", [origin, *typing.get_args(value)]
    # Modules and builtins have a name. Numba cannot read any other object.
    return f"{type(value).__name__} {getattr(value, '__name__', '')}", []


def _list_type_components(numba_type: Any) -> list[Any]:
    match numba_type:
        case record_types.RecordType():
            return [numba_type.record_class]
        case record_types.SpanType():
            return [numba_type.item_type]
        case record_types.RegisterFileType():
            return [RegisterFile]
        case types.BaseNamedTuple():
            return [numba_type.instance_class]
        case types.ExternalFunction() | types.ExternalFunctionPointer():
            return [numba_type.sig]
    return []
