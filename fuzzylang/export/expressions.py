"""Translating the expressions of a kernel, each with its type."""

import ast
import builtins
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from fuzzylang import scalar_math
from fuzzylang.engine.program import RegisterFile, ScratchBuffer
from fuzzylang.export.c_syntax import format_declaration, indent_lines, round_to_float32
from fuzzylang.export.c_types import (
    FieldKey,
    KernelType,
    Signature,
    TableType,
    TranslationError,
    get_annotated_types,
    get_closure_variables,
    is_named_tuple,
    is_record,
)
from fuzzylang.export.translation_unit import TranslationUnit, escape_keyword

CONDITIONAL, LOGICAL, COMPARISON, ADDITIVE, MULTIPLICATIVE, UNARY, PRIMARY = range(7)
"""Operator precedence levels, from lowest to highest."""
_ARITHMETIC: dict[type, tuple[str, int]] = {
    ast.Add: ("+", ADDITIVE),
    ast.Sub: ("-", ADDITIVE),
    ast.Mult: ("*", MULTIPLICATIVE),
    ast.Div: ("/", MULTIPLICATIVE),
    ast.FloorDiv: ("/", MULTIPLICATIVE),
    ast.Mod: ("%", MULTIPLICATIVE),
    # Their precedence differs between Python and C, so they are always parenthesized.
    ast.BitAnd: ("&", CONDITIONAL),
    ast.BitOr: ("|", CONDITIONAL),
    ast.BitXor: ("^", CONDITIONAL),
    ast.LShift: ("<<", CONDITIONAL),
    ast.RShift: (">>", CONDITIONAL),
}
_COMPARISONS: dict[type, str] = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_NUMERIC_TYPES = (bool, int, float)


class CExpression(NamedTuple):
    """A C expression."""

    text: str
    value_type: KernelType
    precedence: int = PRIMARY
    field: FieldKey | None = None
    """The field of a record that it reads."""

    def format_operand(self, precedence: int) -> str:
        """Return the text, in parentheses if its own precedence is below `precedence`."""
        return self.text if self.precedence >= precedence else f"({self.text})"


class CompileTimeValue(NamedTuple):
    """A function, class or module that is resolved during translation."""

    value: Any


ROW_INDEX = CExpression("0", int)
ROW_COUNT = CExpression("1", int)
"""The value of `RegisterFile.row_count`, recognised by identity: the C evaluates one row."""


class ExpressionTranslator:
    """A subclass implements `translate_variable` and `translate_callee`."""

    def __init__(self, unit: TranslationUnit, function: Callable[..., Any]) -> None:
        self.unit, self.function = unit, function
        self.namespace = vars(builtins) | function.__globals__ | get_closure_variables(function)

    def translate_variable(self, name: str) -> CExpression:
        raise NotImplementedError

    def translate_callee(self, function: Callable[..., Any]) -> str:
        raise NotImplementedError

    def raise_untranslatable(self, construct: ast.AST | str) -> NoReturn:
        construct = construct if isinstance(construct, str) else f"`{ast.unparse(construct)}`"
        qualified_name = f"{self.function.__module__}.{self.function.__qualname__}"
        raise TranslationError(f"{qualified_name}: cannot translate {construct} to C")

    def translate_expression(self, node: ast.expr) -> CExpression:
        result = self._evaluate_node(node)
        return result if isinstance(result, CExpression) else self.raise_untranslatable(node)

    def convert_type(self, code: CExpression, value_type: KernelType) -> CExpression:
        """Convert `code` to `value_type`. A narrowing conversion raises."""
        if code.value_type == value_type or (code.value_type, value_type) == (bool, int):
            return code._replace(value_type=value_type)
        if value_type is not float or code.value_type not in _NUMERIC_TYPES:
            self.raise_untranslatable(f"`{code.text}` as {value_type}")
        if code.text.isdigit():
            return CExpression(self.unit.format_number(int(code.text)), float)
        return CExpression(f"(real){code.format_operand(UNARY)}", float, UNARY)

    def translate_condition(self, node: ast.expr) -> CExpression:
        if isinstance(node, ast.BoolOp):
            separator = " && " if isinstance(node.op, ast.And) else " || "
            parts = (
                self.translate_condition(value).format_operand(COMPARISON) for value in node.values
            )
            return CExpression(separator.join(parts), bool, LOGICAL)
        code = self.translate_expression(node)
        return (
            code
            if code.value_type is bool
            else self._build_comparison(code, "!=", CExpression("0", int))
        )

    def _evaluate_node(self, node: ast.expr) -> CExpression | CompileTimeValue:
        match node:
            case ast.Constant(value=bool(value) | int(value) | float(value)):
                return self._translate_literal(value)
            case ast.Name(id=name) if name in self.function.__code__.co_varnames:
                return self.translate_variable(name)
            case ast.Name(id=name) if name in self.namespace:
                return self._translate_global(name, self.namespace[name])
            case ast.Attribute(value=owner, attr=name):
                return self._translate_attribute(self._evaluate_node(owner), name)
            case ast.Subscript(value=owner, slice=index):
                return self.translate_subscript(
                    self.translate_expression(owner),
                    self.convert_type(self.translate_expression(index), int),
                )
            case ast.Call(func=function, args=arguments, keywords=[]):
                return self._translate_call(
                    self._evaluate_node(function), [self.translate_expression(a) for a in arguments]
                )
            case ast.BinOp(left=left, op=operator, right=right):
                return self.translate_arithmetic(
                    self.translate_expression(left), operator, self.translate_expression(right)
                )
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                (code,) = self._promote_operands(self.translate_expression(operand), min_type=int)
                return CExpression(f"-{code.format_operand(PRIMARY)}", code.value_type, UNARY)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                # Compilers warn of a bare `!` beside a comparison.
                return CExpression(
                    f"!{self.translate_condition(operand).format_operand(PRIMARY)}",
                    bool,
                    COMPARISON,
                )
            case ast.BoolOp(values=values) if all(
                self.translate_expression(v).value_type is bool for v in values
            ):
                return self.translate_condition(node)
            case ast.Compare(left=left, ops=operators, comparators=comparators) if all(
                type(operator) in _COMPARISONS for operator in operators
            ):
                codes = [self.translate_expression(operand) for operand in (left, *comparators)]
                tests = [
                    self._build_comparison(a, _COMPARISONS[type(operator)], b).text
                    for a, operator, b in zip(codes, operators, codes[1:], strict=False)
                ]
                return CExpression(" && ".join(tests), bool, LOGICAL if tests[1:] else COMPARISON)
            case ast.IfExp(test=test, body=body, orelse=else_node):
                return self._build_conditional(
                    self.translate_condition(test),
                    self.translate_expression(body),
                    self.translate_expression(else_node),
                )
        self.raise_untranslatable(node)

    def _translate_literal(self, value: float) -> CExpression:
        if not isinstance(value, float):
            return CExpression(str(int(value)), type(value))
        if self.unit.is_float32 and abs(round_to_float32(value) - value) > 1e-4 * abs(value):
            self.raise_untranslatable(f"{value}, which is outside the float32 range,")
        c_text = self.unit.format_number(value)
        return CExpression(c_text, float, UNARY if c_text.startswith("-") else PRIMARY)

    def _translate_global(self, name: str, value: Any) -> CExpression | CompileTimeValue:
        if isinstance(value, scalar_math.PrecisionConstant):
            value = value.float32 if self.unit.is_float32 else float(value)
        if type(value) not in _NUMERIC_TYPES:
            return CompileTimeValue(value)
        literal = self._translate_literal(value)
        return (
            CExpression(self.unit.define_constant(name, value), type(value))
            if math.isfinite(value)
            else literal
        )

    def _translate_attribute(
        self, owner: CExpression | CompileTimeValue, name: str
    ) -> CExpression | CompileTimeValue:
        if isinstance(owner, CompileTimeValue):
            return self._translate_global(name, getattr(owner.value, name))
        if owner.value_type is RegisterFile and name == "row_count":
            return ROW_COUNT
        if owner.value_type is RegisterFile and name == "scratch":
            return CExpression(f"{owner.text} + REGISTER_COUNT", ScratchBuffer, ADDITIVE)
        return self.translate_field(owner, name)

    def translate_field(self, owner: CExpression, name: str) -> CExpression | CompileTimeValue:
        if not (is_record(owner.value_type) or is_named_tuple(owner.value_type)):
            self.raise_untranslatable(f"`{owner.text}.{name}`")
        field, value_type = (owner.value_type, name), get_annotated_types(owner.value_type)[name]
        if isinstance(value_type, Signature):
            functions = list(self.unit.usage.values.get(field, ()))
            if len(functions) == 1:
                return CompileTimeValue(functions[0])
            for function in functions:
                self._define_function_pointer(function, value_type)
        self.unit.used_fields.add(field)
        if is_named_tuple(owner.value_type):
            access = f"{owner.format_operand(PRIMARY)}."
        elif owner.precedence == UNARY and owner.text.startswith("&"):
            access = f"{owner.text[1:]}."
        else:
            access = f"{owner.format_operand(PRIMARY)}->"
        c_text = access + escape_keyword(name)
        if is_record(owner.value_type):
            c_text = self.unit.format_table_read(c_text)
        return CExpression(c_text, value_type, PRIMARY, field)

    def _define_function_pointer(self, function: Callable[..., Any], signature: Signature) -> None:
        """Define an addressable C function. math.h functions may be macros, so they are wrapped."""
        if function not in scalar_math.PRIMITIVES and function is not scalar_math.divide:
            self.translate_callee(function)
        elif function not in self.unit.functions:
            name = self.unit.functions[function] = self.unit.names.allocate_name(
                f"call_{function.__name__}"
            )
            arguments = [
                CExpression(letter, float) for letter in "abc"[: len(signature.parameters)]
            ]
            parameters = ", ".join(f"real {argument.text}" for argument in arguments)
            body = f"return {self._translate_call(CompileTimeValue(function), arguments).text};"
            self.unit.definitions.append(
                [f"static real {name}({parameters})", "{", f"    {body}", "}"]
            )

    def translate_subscript(self, owner: CExpression, index: CExpression) -> CExpression:
        if index.text.startswith("-"):
            self.raise_untranslatable(f"the index `{index.text}`")
        if owner.value_type is RegisterFile:
            if index.field:
                self.unit.registers.add(index.field)
            return CExpression(f"&{owner.text}[{index.text}]", ScratchBuffer, UNARY)
        if owner.value_type == ScratchBuffer:
            if owner.precedence == UNARY and index.text == ROW_INDEX.text:
                return CExpression(owner.text.removeprefix("&"), float)
            return CExpression(f"{owner.format_operand(PRIMARY)}[{index.text}]", float)
        if not isinstance(owner.value_type, TableType):
            self.raise_untranslatable(f"`{owner.text}[{index.text}]`")
        value_type, c_text = (
            owner.value_type.item,
            f"{owner.format_operand(PRIMARY)}.items[{index.text}]",
        )
        return (
            CExpression(f"&{c_text}", value_type, UNARY)
            if is_record(value_type)
            else CExpression(self.unit.format_table_read(c_text), value_type, PRIMARY, owner.field)
        )

    def _promote_operands(self, *codes: CExpression, min_type: type = bool) -> list[CExpression]:
        """Convert numeric expressions to the widest of their types and `min_type`."""
        if any(code.value_type not in _NUMERIC_TYPES for code in codes):
            self.raise_untranslatable(f"arithmetic on `{'`, `'.join(code.text for code in codes)}`")
        value_type = max([min_type, *(code.value_type for code in codes)], key=_NUMERIC_TYPES.index)
        return [self.convert_type(code, value_type) for code in codes]

    def translate_arithmetic(
        self, a: CExpression, operator: ast.operator, b: CExpression
    ) -> CExpression:
        if isinstance(operator, ast.Pow) and float in (a.value_type, b.value_type):
            return self._translate_call(CompileTimeValue(scalar_math.pow), [a, b])
        symbol, precedence = _ARITHMETIC.get(type(operator)) or self.raise_untranslatable(
            type(operator).__name__
        )
        min_type = float if isinstance(operator, ast.Div) else bool if symbol in "&|^" else int
        a, b = self._promote_operands(a, b, min_type=min_type)
        if a.value_type is float and not isinstance(
            operator, ast.Add | ast.Sub | ast.Mult | ast.Div
        ):
            self.raise_untranslatable(f"{type(operator).__name__} on floats")
        left, right = (UNARY, UNARY) if precedence == CONDITIONAL else (precedence, precedence + 1)
        return CExpression(
            f"{a.format_operand(left)} {symbol} {b.format_operand(right)}", a.value_type, precedence
        )

    def _build_comparison(self, a: CExpression, symbol: str, b: CExpression) -> CExpression:
        a, b = self._promote_operands(a, b)
        return CExpression(
            f"{a.format_operand(ADDITIVE)} {symbol} {b.format_operand(ADDITIVE)}", bool, COMPARISON
        )

    def _build_conditional(self, test: CExpression, a: CExpression, b: CExpression) -> CExpression:
        if a.value_type != b.value_type:
            a, b = self._promote_operands(a, b)
        c_text = f"{test.format_operand(LOGICAL)} ? {a.format_operand(LOGICAL)} : {b.text}"
        return CExpression(c_text, a.value_type, CONDITIONAL)

    def _translate_call(
        self, target: CExpression | CompileTimeValue, arguments: list[CExpression]
    ) -> CExpression:
        if isinstance(target, CExpression):
            if not isinstance(target.value_type, Signature):
                self.raise_untranslatable(f"a call of `{target.text}`")
            return self._build_call(target.text, arguments, *target.value_type)
        function = target.value
        if function is scalar_math.divide:
            return self.translate_arithmetic(arguments[0], ast.Div(), arguments[1])
        if function in scalar_math.PRIMITIVES:
            name = self.unit.get_primitive_name(function)
            return self._build_call(name, arguments, [float] * len(arguments), float)
        if is_named_tuple(function):
            value_types = list(get_annotated_types(function).values())
            return self._build_call(
                self._define_constructor(function), arguments, value_types, function
            )
        if not inspect.isfunction(function):
            return self._translate_builtin(function, arguments)
        name, parameters = self.translate_callee(function), dict(get_annotated_types(function))
        result = parameters.pop("return")
        return self._build_call(name, arguments, list(parameters.values()), result)

    def _build_call(
        self,
        name: str,
        arguments: list[CExpression],
        value_types: Sequence[KernelType],
        result: KernelType,
    ) -> CExpression:
        if len(arguments) != len(value_types):
            self.raise_untranslatable(f"a call of {name} with {len(arguments)} arguments")
        c_text = (
            self.convert_type(*pair).text for pair in zip(arguments, value_types, strict=True)
        )
        return CExpression(f"{name}({', '.join(c_text)})", result)

    def _translate_builtin(self, function: Any, arguments: list[CExpression]) -> CExpression:
        match function, arguments:
            case builtins.len, [CExpression(value_type=TableType()) as table]:
                return CExpression(f"{table.format_operand(PRIMARY)}.count", int)
            case builtins.float, [x]:
                return self.convert_type(x, float)
            case builtins.int, [x] if x.value_type is float:
                return CExpression(f"(int){x.format_operand(UNARY)}", int, UNARY)
            case builtins.int, [x]:
                return self.convert_type(x, int)
            case builtins.abs, [x] if x.value_type is float:
                return self._translate_call(CompileTimeValue(scalar_math.fabs), [x])
            case builtins.abs, [x]:
                negative = self._build_comparison(x, "<", CExpression("0", int))
                return self._build_conditional(
                    negative, CExpression(f"-{x.format_operand(PRIMARY)}", int, UNARY), x
                )
            case builtins.min | builtins.max, [a, b]:
                return self._build_conditional(
                    self._build_comparison(b, "<" if function is min else ">", a), b, a
                )
        self.raise_untranslatable(f"a call of {function}")

    def _define_constructor(self, value_type: type) -> str:
        """Define a function that builds a NamedTuple, since C++ has no compound literals."""
        unit, fields = self.unit, get_annotated_types(value_type)
        if value_type not in unit.functions:
            name = unit.functions[value_type] = unit.names.allocate_name(
                f"make_{value_type.__name__}"
            )
            parameters = ", ".join(
                format_declaration(unit.get_variable_type(field_type), escape_keyword(field))
                for field, field_type in fields.items()
            )
            members = ", ".join(map(escape_keyword, fields))
            body = [
                f"{unit.get_type_name(value_type)} instance = {{{members}}};",
                "return instance;",
            ]
            declaration = f"static {unit.get_type_name(value_type)} {name}({parameters})"
            unit.definitions.append([declaration, "{", *indent_lines(body), "}"])
        return unit.functions[value_type]
