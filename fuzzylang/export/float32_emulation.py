"""Emulating a program in float32, by evaluating the kernels' source on NumPy scalars."""

import ast
import copy
import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fuzzylang import scalar_math
from fuzzylang.engine.program import Program, interpret_program
from fuzzylang.export.c_syntax import round_to_float32
from fuzzylang.export.c_types import is_record, parse_source


def make_float32_interpreter(
    program: Program,
) -> Callable[[Sequence[float]], tuple[list[float], int]]:
    """Return a function like `interpret_program` that rounds every operation to float32."""
    convert = _Float32Converter()
    float32_program = convert(program)

    def interpret_point(point: Sequence[float]) -> tuple[list[float], int]:
        with np.errstate(all="ignore"):
            values, status_code = interpret_program(float32_program, [convert(x) for x in point])
        return list(map(float, values)), status_code

    return interpret_point


class _Float32Converter:
    """Deep-copies numbers and records, and translates functions, with every float as float32."""

    def __init__(self) -> None:
        self._copies: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, float):
            return np.float32(round_to_float32(value))
        if isinstance(value, int | type):
            return value
        if id(value) not in self._copies:
            self._copies[id(value)] = self._convert_object(value)
        return self._copies[id(value)]

    def _convert_object(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return [self(item) for item in value]
        if is_record(type(value)):
            return type(value)(*(self(getattr(value, name)) for name in value.__slots__))
        if isinstance(value, types.ModuleType):
            return _Float32Module(value, self)
        if not inspect.isfunction(value):
            return value
        if value in scalar_math.PRIMITIVES:
            return lambda *arguments: np.float32(value(*arguments))
        return self._translate_function(value)

    def _translate_function(self, function: types.FunctionType) -> Any:
        """Compile the source again, with its literals and free names converted as in the C."""
        references = inspect.getclosurevars(function)
        free_names = {**references.globals, **references.nonlocals}
        namespace = {name: self(item) for name, item in free_names.items()} | {"float": np.float32}
        tree = _LiteralHoister(namespace).visit(copy.deepcopy(parse_source(function)[0]))
        tree.decorator_list = []
        definitions: dict[str, Any] = {}
        module = ast.fix_missing_locations(ast.Module([tree]))
        exec(compile(module, f"<float32 {tree.name}>", "exec"), namespace, definitions)
        return definitions[tree.name]


class _LiteralHoister(ast.NodeTransformer):
    """Replaces each float literal by a name that `namespace` binds to its float32."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, float):
            return node
        name = f"<{node.value!r}>"
        self._namespace[name] = np.float32(round_to_float32(node.value))
        return ast.Name(name)


class _Float32Module:
    """A module whose attributes are converted on access, like names imported from it."""

    def __init__(self, module: types.ModuleType, convert: _Float32Converter) -> None:
        self._module, self._convert = module, convert

    def __getattr__(self, name: str) -> Any:
        return self._convert(getattr(self._module, name))
