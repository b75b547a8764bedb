"""Translating a kernel, and every function that it calls, statement by statement.

The C computes one row, so a loop over the rows becomes its body, and a register a number.
"""

import ast
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fuzzylang import scalar_math
from fuzzylang.export.c_syntax import format_comment, format_declaration, indent_lines
from fuzzylang.export.c_types import (
    KernelType,
    TableType,
    TranslationError,
    get_annotated_types,
    get_closure_variables,
    is_named_tuple,
    parse_source,
)
from fuzzylang.export.expressions import (
    ADDITIVE,
    PRIMARY,
    ROW_COUNT,
    ROW_INDEX,
    CExpression,
    ExpressionTranslator,
)
from fuzzylang.export.translation_unit import TranslationUnit, escape_keyword

_AUGMENTED: dict[type, str] = {ast.Add: "+=", ast.Sub: "-=", ast.Mult: "*=", ast.Div: "/="}


def translate_function(unit: TranslationUnit, function: Callable[..., Any]) -> str:
    """Return the C name of a function, which the unit then defines after those that it calls."""
    if function not in unit.functions:
        unit.functions[function] = ""
        name = unit.names.allocate_name(_build_function_name(function))
        unit.definitions.append(_FunctionTranslator(unit, function).format_definition(name))
        unit.functions[function] = name
    if not unit.functions[function]:
        raise TranslationError(f"{function.__qualname__} calls itself")
    return unit.functions[function]


def _build_function_name(function: Callable[..., Any]) -> str:
    """Return the function's name, followed by the names of the functions in its closure."""
    inner = () if function in scalar_math.PRIMITIVES else get_closure_variables(function).values()
    return "_".join(
        [function.__name__, *map(_build_function_name, filter(inspect.isfunction, inner))]
    )


def _collect_names(nodes: Iterable[ast.AST], context: type) -> set[str]:
    names = (inner for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}


def _has_loop_exit(statements: Iterable[ast.stmt]) -> bool:
    """Return whether a loop's body has a `break` or `continue` of its own."""
    return any(
        isinstance(s, ast.Break | ast.Continue)
        or (isinstance(s, ast.If) and _has_loop_exit([*s.body, *s.orelse]))
        for s in statements
    )


@dataclass
class _Variable:
    code: CExpression
    is_read: bool = False


class _RestartTranslation(Exception):
    """A variable was hoisted or renamed, which invalidates the lines emitted so far."""


class _FunctionTranslator(ExpressionTranslator):
    """A variable is declared where it is first assigned, unless it is read outside that block."""

    def __init__(self, unit: TranslationUnit, function: Callable[..., Any]) -> None:
        super().__init__(unit, function)
        self.tree, self.source_lines = parse_source(function)
        self.value_types: dict[str, KernelType] = {}
        self.hoisted: list[str] = []
        self.reserved_names = set(function.__code__.co_varnames)
        self.c_names = {name: escape_keyword(name) for name in self.reserved_names}
        self.scopes: list[dict[str, _Variable]] = []
        self.lines: list[str] = []
        self.callees: set[str] = set()

    def format_definition(self, name: str) -> list[str]:
        annotated_types = get_annotated_types(self.function)
        expected = [*inspect.signature(self.function).parameters, "return"]
        if not isinstance(self.tree, ast.FunctionDef) or list(annotated_types) != expected:
            self.raise_untranslatable("a function that is not fully annotated")
        while True:
            try:
                parameters = self._translate_body(
                    {key: value for key, value in annotated_types.items() if key != "return"}
                )
                break
            except _RestartTranslation:
                continue
        counts = self.unit.stack_variable_counts
        counts[name] = len(self.value_types) + max(map(counts.__getitem__, self.callees), default=0)
        head = format_declaration(
            self.unit.get_variable_type(annotated_types["return"]),
            f"{name}({parameters or 'void'})",
        )
        return [*format_comment(ast.get_docstring(self.tree)), f"static {head}", *self.lines]

    def _translate_body(self, parameters: dict[str, KernelType]) -> str:
        self.scopes, self.lines = [], []
        self.reserved_names = set(self.c_names.values())
        with self._open_block(""):
            declared = [
                self._declare_variable(name, value_type) for name, value_type in parameters.items()
            ]
            for name in self.hoisted:
                value_type = self.value_types[name]
                zeros = (
                    ", ".join("0" for _ in get_annotated_types(value_type))
                    if is_named_tuple(value_type)
                    else "0, 0"
                )
                zero = (
                    f"{{{zeros}}}"
                    if is_named_tuple(value_type) or isinstance(value_type, TableType)
                    else "0"
                )
                self.lines.append(f"{self._declare_variable(name, value_type)} = {zero};")
            self._translate_statements(self.tree.body)
        return ", ".join(declared)

    def translate_callee(self, function: Callable[..., Any]) -> str:
        name = translate_function(self.unit, function)
        self.callees.add(name)
        if self.c_names.get(name) == name:
            self.c_names[name] = self._allocate_temporary(name)
            raise _RestartTranslation
        return name

    def translate_variable(self, name: str) -> CExpression:
        if variable := self._find_variable(name):
            variable.is_read = True
            return variable.code
        if name not in self.value_types or name in self.hoisted:
            self.raise_untranslatable(f"`{name}`, which is read before it is set,")
        self.hoisted.append(name)
        raise _RestartTranslation

    def _find_variable(self, name: str) -> _Variable | None:
        return next((scope[name] for scope in reversed(self.scopes) if name in scope), None)

    def _declare_variable(self, name: str, value_type: KernelType) -> str:
        self.value_types[name] = value_type
        self.scopes[-1][name] = _Variable(CExpression(self.c_names[name], value_type))
        return format_declaration(self.unit.get_variable_type(value_type), self.c_names[name])

    def _allocate_temporary(self, preferred_name: str) -> str:
        while preferred_name in self.reserved_names:
            preferred_name += "_" if preferred_name[-1] != "_" else "1"
        self.reserved_names.add(preferred_name)
        return preferred_name

    def _store_temporary(self, preferred_name: str, value: CExpression) -> CExpression:
        """Copy `value` to a temporary, so that later assignments cannot change it."""
        name = self._allocate_temporary(preferred_name)
        declaration = format_declaration(self.unit.get_variable_type(value.value_type), name)
        self.lines.append(f"{declaration} = {value.text};")
        return CExpression(name, value.value_type)

    @contextmanager
    def _open_block(self, head: str, tail: str = "") -> Iterator[None]:
        outer, self.lines = self.lines, []
        self.scopes.append({})
        yield
        unread = [f"(void){v.code.text};" for v in self.scopes.pop().values() if not v.is_read]
        insert_index = len(self.lines) - (bool(self.lines) and self.lines[-1].startswith("return"))
        self.lines[insert_index:insert_index] = unread
        self.lines = [*outer, f"{head} {{".lstrip(), *indent_lines(self.lines), f"}}{tail}"]

    def _translate_statements(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            preceding_lines, comment_lines = self.source_lines[: statement.lineno - 1], list[str]()
            while preceding_lines[-1].lstrip().startswith("#"):
                comment_lines.insert(0, preceding_lines.pop().strip("# "))
            self.lines += format_comment("\n".join(comment_lines))
            self._translate_statement(statement)

    def _translate_statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                pass
            case ast.Expr(value=ast.Call() as call):
                self.lines.append(f"{self.translate_expression(call).text};")
            case ast.Break() | ast.Continue() | ast.Return(value=None):
                self.lines.append(f"{type(node).__name__.lower()};")
            case ast.Return(value=ast.expr() as value):
                result = self.convert_type(
                    self.translate_expression(value), get_annotated_types(self.function)["return"]
                )
                self.lines.append(f"return {result.text};")
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=value):
                self._translate_unpacking(targets, value)
            case ast.Assign(targets=[target], value=value):
                self._emit_assignment(target, self.translate_expression(value))
            case ast.Assign(targets=targets, value=value):
                shared = self._store_temporary("shared", self.translate_expression(value))
                for target in targets:
                    self._emit_assignment(target, shared)
            case ast.AugAssign(target=target, op=operator, value=value):
                current, operand = (
                    self.translate_expression(target),
                    self.translate_expression(value),
                )
                result = self.convert_type(
                    self.translate_arithmetic(current, operator, operand), current.value_type
                )
                symbol = _AUGMENTED.get(type(operator))
                c_text = self.convert_type(operand, current.value_type) if symbol else result
                self.lines.append(
                    f"{self._translate_lvalue(target).text} {symbol or '='} {c_text.text};"
                )
            case ast.If():
                self._translate_if(node, "if")
            case ast.While(test=test, body=body, orelse=[]):
                with self._open_block(f"while ({self.translate_condition(test).text})"):
                    self._translate_statements(body)
            case ast.For(target=ast.Name() as target, iter=iterable, body=body, orelse=[]):
                self._translate_for(target, iterable, body)
            case _:
                self.raise_untranslatable(node)

    def _translate_if(self, node: ast.If, keyword: str) -> None:
        with self._open_block(f"{keyword} ({self.translate_condition(node.test).text})"):
            self._translate_statements(node.body)
        if node.orelse:
            self.lines.pop()
        match node.orelse:
            case [ast.If() as elif_node]:
                self._translate_if(elif_node, "} else if")
            case [_, *_]:
                with self._open_block("} else"):
                    self._translate_statements(node.orelse)

    def _translate_lvalue(self, target: ast.expr) -> CExpression:
        """Return the target of an assignment: a variable, a register or scratch memory."""
        variable = self._find_variable(target.id) if isinstance(target, ast.Name) else None
        lvalue = variable.code if variable else self.translate_expression(target)
        if lvalue.field or lvalue == ROW_INDEX or not isinstance(target, ast.Name | ast.Subscript):
            self.raise_untranslatable(f"an assignment to `{ast.unparse(target)}`")
        return lvalue

    def _emit_assignment(self, target: ast.expr, value: CExpression) -> None:
        if isinstance(target, ast.Name) and not self._find_variable(target.id):
            self.lines.append(
                f"{self._declare_variable(target.id, value.value_type)} = {value.text};"
            )
        else:
            lvalue = self._translate_lvalue(target)
            self.lines.append(
                f"{lvalue.text} = {self.convert_type(value, lvalue.value_type).text};"
            )

    def _translate_unpacking(self, targets: list[ast.expr], value: ast.expr) -> None:
        if isinstance(value, ast.Tuple) and len(value.elts) == len(targets):
            values = [self.translate_expression(item) for item in value.elts]
            # Python computes every value before it assigns any.
            for index, item in enumerate(value.elts):
                are_names = all(isinstance(target, ast.Name) for target in targets[:index])
                if not are_names or _collect_names(targets[:index], ast.Store) & _collect_names(
                    [item], ast.Load
                ):
                    preferred_name = f"next_{getattr(targets[index], 'id', 'value')}"
                    values[index] = self._store_temporary(preferred_name, values[index])
        else:
            tuple_value = self._store_temporary("unpacked", self.translate_expression(value))
            if not is_named_tuple(tuple_value.value_type) or len(
                get_annotated_types(tuple_value.value_type)
            ) != len(targets):
                self.raise_untranslatable(value)
            fields = get_annotated_types(tuple_value.value_type).items()
            values = [
                CExpression(f"{tuple_value.text}.{escape_keyword(name)}", value_type)
                for name, value_type in fields
            ]
        for target, code in zip(targets, values, strict=True):
            self._emit_assignment(target, code)

    def _translate_for(self, target: ast.Name, iterable: ast.expr, body: list[ast.stmt]) -> None:
        match iterable:
            case ast.Call(func=ast.Name(id="range"), args=[stop]) if (
                self.translate_expression(stop) is ROW_COUNT
            ):
                self._translate_row_loop(target.id, body)
            case ast.Call(func=ast.Name(id="range"), args=[_, *_] as arguments, keywords=[]):
                self._translate_range_loop(target, arguments, body)
            case _:
                table = self._translate_loop_invariant("items", iterable, body)
                if not isinstance(table.value_type, TableType):
                    self.raise_untranslatable(f"a loop over `{ast.unparse(iterable)}`")
                i = self._allocate_temporary(
                    next((c for c in "ijklm" if c not in self.reserved_names), "i")
                )
                with self._open_block(
                    f"for (int {i} = 0; {i} < {table.format_operand(PRIMARY)}.count; {i}++)"
                ):
                    self._emit_assignment(
                        target, self.translate_subscript(table, CExpression(i, int))
                    )
                    self._translate_statements(body)
                self.reserved_names.remove(i)

    def _translate_row_loop(self, row: str, body: list[ast.stmt]) -> None:
        self.scopes[-1][row] = _Variable(ROW_INDEX, is_read=True)
        if _has_loop_exit(body):
            with self._open_block("do", " while (0);"):
                self._translate_statements(body)
        else:
            self._translate_statements(body)

    def _translate_loop_invariant(
        self, preferred_name: str, node: ast.expr, body: list[ast.stmt]
    ) -> CExpression:
        """Evaluate `node` once, as Python does: into a temporary if `body` could change it."""
        code = self.translate_expression(node)
        calls = (n.func for n in ast.walk(node) if isinstance(n, ast.Call))
        reassigned_names = _collect_names([node], ast.Load) & _collect_names(body, ast.Store)
        if reassigned_names or any(ast.unparse(function) != "len" for function in calls):
            return self._store_temporary(preferred_name, code)
        return code

    def _translate_range_loop(
        self, target: ast.Name, arguments: list[ast.expr], body: list[ast.stmt]
    ) -> None:
        zero, one = ast.Constant(0), ast.Constant(1)
        first, last, stride = [*([zero] if len(arguments) == 1 else []), *arguments, one][:3]
        start, step = (
            self.convert_type(self.translate_expression(first), int),
            self.translate_expression(stride).text,
        )
        stop = self.convert_type(
            self._translate_loop_invariant(f"{target.id}_end", last, body), int
        )
        if not step.removeprefix("-").isdigit():
            self.raise_untranslatable(f"a range in steps of `{step}`")
        owns_counter = not self._find_variable(target.id) and target.id not in _collect_names(
            body, ast.Store
        )
        i = (
            self.c_names[target.id]
            if owns_counter
            else self._allocate_temporary(f"next_{target.id}")
        )
        test = f"{i} {'>' if step.startswith('-') else '<'} {stop.format_operand(ADDITIVE)}"
        increment = {"1": "++", "-1": "--"}.get(step, f" += {step}")
        with self._open_block(f"for (int {i} = {start.text}; {test}; {i}{increment})"):
            if owns_counter:
                self._declare_variable(target.id, int)
                self.translate_variable(target.id)
            else:
                self._emit_assignment(target, CExpression(i, int))
            self._translate_statements(body)
