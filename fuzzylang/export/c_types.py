"""The types of the kernels' subset of Python, read from its annotations."""

import ast
import dataclasses
import functools
import inspect
import textwrap
import typing
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from fuzzylang.engine.program import RegisterFile, ScratchBuffer

KernelType = Any
"""A scalar type, None, a buffer type, a record, a NamedTuple, `TableType` or `Signature`."""
FieldKey = tuple[type, str]


class TranslationError(NotImplementedError):
    """A kernel uses Python outside the subset. This is a bug in the engine, not in a rule-base."""


class TableType(NamedTuple):
    item: KernelType


class Signature(NamedTuple):
    parameters: tuple[KernelType, ...]
    result: KernelType


def is_record(value_type: KernelType) -> bool:
    return isinstance(value_type, type) and dataclasses.is_dataclass(value_type)


def is_named_tuple(value_type: KernelType) -> bool:
    return isinstance(value_type, type) and issubclass(value_type, tuple)


def resolve_type(annotation: Any) -> KernelType:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is None or annotation is type(None):
        return None
    if (
        annotation in (int, float, bool, RegisterFile, ScratchBuffer)
        or is_record(annotation)
        or is_named_tuple(annotation)
    ):
        return annotation
    if origin is Sequence:
        return TableType(resolve_type(arguments[0]))
    if origin is Callable and isinstance(arguments[0], list):
        return Signature(tuple(map(resolve_type, arguments[0])), resolve_type(arguments[1]))
    raise TranslationError(f"the type {annotation} has no C equivalent")


@functools.cache
def get_annotated_types(owner: Any) -> dict[str, KernelType]:
    """Return the types of a class's fields, or of a function's parameters and its "return"."""
    return {
        name: resolve_type(annotation) for name, annotation in typing.get_type_hints(owner).items()
    }


@functools.cache
def parse_source(owner: Any) -> tuple[Any, list[str]]:
    """Return the syntax tree of a function or class, and its lines."""
    text = textwrap.dedent(inspect.getsource(owner))
    return ast.parse(text).body[0], text.split("\n")


def get_docstrings(value_type: type) -> dict[str, str]:
    """Return the docstring of each field by name, and that of the class under the key ""."""
    tree = parse_source(value_type)[0]
    return {"": ast.get_docstring(tree) or ""} | {
        field.target.id: inspect.cleandoc(next_statement.value.value)
        for field, next_statement in pairwise(tree.body)
        if isinstance(field, ast.AnnAssign) and isinstance(next_statement, ast.Expr)
        if isinstance(field.target, ast.Name) and isinstance(next_statement.value, ast.Constant)
        if isinstance(next_statement.value.value, str)
    }


def get_closure_variables(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the free variables of a closure, by name."""
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    return dict(zip(function.__code__.co_freevars, cells, strict=True))


class RecordUsage:
    """The integers and functions stored in each field of a program's records.

    With `read_fields`, records that are reachable only through other fields are skipped.
    """

    def __init__(self, records: Sequence[Any], read_fields: set[FieldKey] | None = None) -> None:
        self._read_fields = read_fields
        self.values: dict[FieldKey, dict[Any, None]] = {}
        self.max_table_integer = 0
        """The largest absolute value in any table of integers."""
        self.max_table_length = 0
        self._visited_ids: set[int] = set()
        for record in records:
            self._visit_value(record, type(record))

    def _visit_value(self, value: Any, value_type: KernelType) -> None:
        if id(value) in self._visited_ids:
            return
        self._visited_ids.add(id(value))
        if isinstance(value_type, TableType):
            self.max_table_length = max(self.max_table_length, len(value))
            if value_type.item is int:
                self.max_table_integer = max([self.max_table_integer, *map(abs, value)])
            elif value_type.item not in (float, bool):
                for item in value:
                    self._visit_value(item, value_type.item)
            return
        for name, field_type in get_annotated_types(value_type).items():
            if field_type is int or isinstance(field_type, Signature):
                self.values.setdefault((value_type, name), {})[getattr(value, name)] = None
            elif field_type not in (float, bool) and (
                self._read_fields is None or (value_type, name) in self._read_fields
            ):
                self._visit_value(getattr(value, name), field_type)

    def get_function_fields(self) -> set[tuple[FieldKey, Any]]:
        return {(field, v) for field, values in self.values.items() for v in values if callable(v)}
