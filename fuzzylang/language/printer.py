"""Conversion of model objects to .fz text."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from fuzzylang.language.aliases import NUMERIC_OPTIONS, get_canonical_name
from fuzzylang.language.formatter import format_statements
from fuzzylang.language.grids import RuleTable, get_term_indices, group_rules
from fuzzylang.language.keywords import PREMISE_KEYWORDS
from fuzzylang.language.option_builder import SUBSTITUTE_KEYWORDS
from fuzzylang.language.sources import RuleBaseLike, extract_rulebase
from fuzzylang.language.statement import Statement
from fuzzylang.language.statement_splitter import quote_string
from fuzzylang.model import (
    And,
    Conclusion,
    ConstantExpression,
    Constraint,
    Derived,
    Formula,
    Hedge,
    Input,
    Is,
    LowerShape,
    Or,
    Partition,
    Premise,
    Requirement,
    Rule,
    RuleBase,
    Term,
    Variable,
)
from fuzzylang.model.names import format_category_number, is_name, parse_category_number
from fuzzylang.model.numbers import to_formula
from fuzzylang.model.requirements import DIRECTIONS, SLOPE

TermsByOutput = Mapping[str, Container[str]]
"""The names of each output's terms."""

_SUM, _PRODUCT, _UNARY, _POWER, _ATOM = range(5)
_PRECEDENCES = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER}


def dumps(rulebase: RuleBaseLike) -> str:
    """Serialize a rule-base as .fz text.

    Parameters
    ----------
    rulebase
        A rule-base, an engine, or the path of a .fz file.

    Returns
    -------
    str
        Text in the canonical layout, from which `loads` builds an equal rule-base. Consecutive
        rules that form a grid are printed as a table.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    InputError
        If `rulebase` is not a rule-base, an engine or the path of a .fz file.
    """
    rulebase = extract_rulebase(rulebase)
    lines = [line for block in _format_blocks(rulebase) for line in (*block, "")]
    statements = [(index, Statement(line)) for index, line in enumerate(lines) if line]
    return format_statements(lines, statements)


def _format_blocks(rulebase: RuleBase) -> Iterator[list[str]]:
    if header := _join_nonempty(
        rulebase.name, _format_options(rulebase.options.get_explicit_options())
    ):
        yield [f"system {header}"]
    yield [
        f"const {item.name} = {format_written_number(item.value)}" for item in rulebase.constants
    ]
    for variable in (*rulebase.inputs, *rulebase.derived, *rulebase.outputs):
        yield [_format_variable(variable), *map(_format_term, variable.get_term_declarations())]
    terms = get_term_indices(rulebase)
    for group in group_rules(rulebase):
        if isinstance(group, RuleTable):
            yield _format_table(group, terms)
        else:
            yield [format_rule(rule, terms) for rule in group]
    yield list(map(format_requirement, rulebase.requirements))


def _join_nonempty(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def format_number(number: float) -> str:
    """Format a number as a literal.

    Parameters
    ----------
    number
        A finite number.

    Returns
    -------
    str
        The shortest text that parses to the same value. Negative zero is printed as 0.
    """
    text = repr(float(number) + 0.0).removesuffix(".0")
    return re.sub(r"e\+?(-?)0*", r"e\1", text) if "e" in text else text


def format_written_number(number: float) -> str:
    """Format a number as it is written.

    Parameters
    ----------
    number
        A finite number, or a `ConstantExpression`.

    Returns
    -------
    str
        The literal, or the expression's formula.
    """
    is_expression = isinstance(number, ConstantExpression)
    return format_formula(to_formula(number)) if is_expression else format_number(number)


@lru_cache(maxsize=1 << 14)
def format_term_name(name: str, allow_number: bool = True) -> str:
    """Format the name of a term or category.

    Parameters
    ----------
    name
        The name.
    allow_number
        Whether the grammar accepts a number at this position.

    Returns
    -------
    str
        The name, in quotes unless it is a plain name or a number in canonical form.
    """
    number = parse_category_number(name) if allow_number else None
    is_number = number is not None and format_category_number(number) == name
    return name if is_number or is_name(name) else f'"{name}"'


def _format_numbers(numbers: Sequence[float]) -> str:
    return ", ".join(map(format_written_number, numbers))


def _format_option_value(name: str, value: Any, categories: Sequence[str] = ()) -> str:
    if isinstance(value, str | bool):
        return format_term_name(value) if isinstance(value, str) else str(value).lower()
    text = format_written_number(value)
    # Without parentheses, this constant would be read as the keyword or as a category.
    is_ambiguous = (
        is_name(text)
        and name in SUBSTITUTE_KEYWORDS
        and (categories or get_canonical_name(text) == SUBSTITUTE_KEYWORDS[name])
    )
    return f"({text})" if is_ambiguous else text


def _format_options(options: Mapping[str, Any], categories: Sequence[str] = ()) -> str:
    return join_options({n: _format_option_value(n, v, categories) for n, v in options.items()})


def join_options(texts: Mapping[str, str]) -> str:
    """Format the texts of options as a `with` list, or as "" if there are none."""
    pairs = ", ".join(f"{name} = {text}" for name, text in texts.items())
    return pairs and f"with {pairs}"


def _omit_unit_factor(name: str, factor: float) -> dict[str, float]:
    """Return a weight or height as an option, unless it is the literal 1."""
    return {name: factor} if factor != 1 or isinstance(factor, ConstantExpression) else {}


def _format_variable(variable: Variable) -> str:
    domain = variable.range and f"in [{_format_numbers(variable.range)}]"
    if variable.categories:
        domain = f"in {{{', '.join(map(format_term_name, variable.categories))}}}"
    formula = variable.formula if isinstance(variable, Derived) else None
    return _join_nonempty(
        "input" if isinstance(variable, Input) else "derived" if formula else "output",
        variable.name,
        domain,
        variable.unit and quote_string(variable.unit),
        variable.like and f"like {variable.like}",
        f"= {format_formula(formula)}" if formula else None,
        _format_options(variable.options.get_explicit_options(), variable.categories),
    )


def _format_term(term: Term | Partition) -> str:
    lower_numbers = {"lower-height": term.lower_height, "lower-lag": term.lower_lag}
    lower_options = {n: format_written_number(v) for n, v in lower_numbers.items() if v is not None}
    if isinstance(term, Partition):
        text = f"{', '.join(term.names)} = partition({_format_numbers(term.peaks)})"
        return _join_nonempty(text, join_options(lower_options))
    if term.categories:
        pairs = (f"{format_term_name(c)} = {format_written_number(d)}" for c, d in term.categories)
        return f"{term.name} = categories({', '.join(pairs)})"
    if term.upper_formula:
        return f"{term.name} = {format_interval(term)}"
    if term.formula:
        text = format_formula(term.formula)
        is_option_name = get_canonical_name(term.name) in (*NUMERIC_OPTIONS, *lower_numbers)
        return f"{term.name} = {f'({text})' if is_option_name else text}"
    height = _omit_unit_factor("height", term.height)
    options = {name: format_written_number(value) for name, value in height.items()}
    if term.lower:
        options["lower"] = _format_shape(term.lower)
    text = f"{term.name} = {_format_shape(term)}"
    return _join_nonempty(text, join_options(options | lower_options))


def _format_shape(owner: Term | LowerShape) -> str:
    return f"{owner.shape}({_format_numbers(owner.parameters)})"


def format_interval(owner: Term | Conclusion) -> str:
    """Return `[formula, upper_formula]` of a term or conclusion that has both."""
    return f"[{', '.join(map(format_formula, owner.get_formulas().values()))}]"


class _Subexpression(NamedTuple):
    """The text fragments of a subexpression, and the precedence of its root operator."""

    precedence: int
    parts: list[str]


def _parenthesize_below(min_precedence: int, operand: _Subexpression) -> list[str]:
    return operand.parts if operand.precedence >= min_precedence else ["(", *operand.parts, ")"]


def format_formula(formula: Formula) -> str:
    """Format a formula in infix notation.

    Parameters
    ----------
    formula
        The formula to format.

    Returns
    -------
    str
        Text with only the necessary parentheses, and those around a negative right operand.
    """
    expression = formula.reduce_postfix(
        lambda number: _Subexpression(_UNARY if number < 0 else _ATOM, [format_number(number)]),
        lambda name: _Subexpression(_ATOM, [name]),
        _format_operation,
    )
    return "".join(expression.parts)


def _format_operation(name: str, operands: list[_Subexpression]) -> _Subexpression:
    if name in _PRECEDENCES:
        precedence, (left, right) = _PRECEDENCES[name], operands
        parts = _parenthesize_below(_ATOM if name == "^" else precedence, left)
        parts.append(f" {name} " if precedence == _SUM else name)
        right_parts = _parenthesize_below(_UNARY if name == "^" else precedence + 1, right)
        is_negative = right_parts[0].startswith("-")
        parts += ["(", *right_parts, ")"] if is_negative and name != "^" else right_parts
        return _Subexpression(precedence, parts)
    if name == "negate":
        (operand,) = operands
        # Without parentheses, the negation of 3 would parse as the literal -3.
        is_literal = len(operand.parts) == 1 and operand.parts[0][0].isdigit()
        parts = _parenthesize_below(_ATOM + 1 if is_literal else _POWER, operand)
        return _Subexpression(_UNARY, ["-", *parts])
    arguments = ", ".join("".join(operand.parts) for operand in operands)
    return _Subexpression(_ATOM, [f"{name}({arguments})" if operands else name])


def _format_hedge(hedge: Hedge) -> str:
    amount = hedge.amount
    return hedge.name if amount is None else f"{hedge.name}({format_written_number(amount)})"


def format_hedged_term(clause: Is | Conclusion) -> str:
    """Format a term with its hedges, such as `not very low`."""
    concluded = "concluded" if isinstance(clause, Is) and clause.concluded else ""
    prefix = _join_nonempty(*map(_format_hedge, clause.hedges), concluded)
    return _join_nonempty(prefix, format_term_name(clause.term or "", prefix in ("", "not")))


def format_premise(premise: Premise) -> str:
    """Format a premise.

    Parameters
    ----------
    premise
        The premise to format.

    Returns
    -------
    str
        The text between `If` and `Then`, or "Otherwise" or "Always".
    """
    if premise.kind == "is":
        return f"{premise.variable} is {format_hedged_term(premise)}"
    if premise.kind == "comparison":
        return f"{premise.variable} {premise.operator} {format_written_number(premise.value)}"
    if premise.kind == "otherwise" or premise.kind == "always":
        return premise.kind.title()
    if premise.kind == "hedged":
        operand = premise.operand
        is_delimited = operand.kind == "hedged" or (isinstance(operand, And | Or) and operand.norm)
        text = format_premise(operand)
        return _join_nonempty(_format_hedge(premise.hedge), text if is_delimited else f"({text})")
    text = f" {premise.kind} ".join([_format_operand(operand) for operand in premise.operands])
    return f"({text} {_format_options({premise.kind: premise.norm})})" if premise.norm else text


def _format_operand(premise: Premise) -> str:
    text = format_premise(premise)
    return (
        f"({text})"
        if (premise.kind == "and" or premise.kind == "or") and not premise.norm
        else text
    )


def format_conclusion_value(conclusion: Conclusion, terms: TermsByOutput | None) -> str:
    """Format what follows `is` in a conclusion. `terms` is as for `format_rule`."""
    if not conclusion.formula:
        return format_hedged_term(conclusion)
    if conclusion.upper_formula:
        return format_interval(conclusion)
    text = format_formula(conclusion.formula)
    is_bare_name = conclusion.formula.postfix in ((text,), ("pi()",))
    is_ambiguous = is_bare_name and (terms is None or text in terms[conclusion.variable])
    return f"({text})" if is_ambiguous else text


def get_rule_options(rule: Rule) -> dict[str, str]:
    """Return the text of each option, which tells a constant from an equal literal."""
    options = _omit_unit_factor("weight", rule.weight) | rule.options.get_explicit_options()
    return {name: _format_option_value(name, value) for name, value in options.items()}


def format_rule(rule: Rule, terms: TermsByOutput | None = None) -> str:
    """Format a rule on one line.

    Parameters
    ----------
    rule
        The rule to format.
    terms
        The term names of each output. A conclusion that is a single variable is parenthesized if a
        term has the same name, or if `terms` is None.

    Returns
    -------
    str
        The rule, with its label and options.
    """
    conclusions = " and ".join(
        f"{conclusion.variable} is {format_conclusion_value(conclusion, terms)}"
        for conclusion in rule.conclusions
    )
    label = rule.label and f"{rule.label}:"
    premise, options = format_premise(rule.premise), join_options(get_rule_options(rule))
    start = premise if rule.premise.kind in PREMISE_KEYWORDS else f"If {premise} Then"
    return _join_nonempty(label, start, conclusions, options)


def format_requirement(requirement: Requirement) -> str:
    """Format a requirement on one line.

    Parameters
    ----------
    requirement
        The requirement to format.

    Returns
    -------
    str
        The statement, with its label and options.
    """
    claim, tolerance = requirement.claim, requirement.tolerance
    if claim.operator in DIRECTIONS:
        text = f"{claim.variable} {claim.operator} with {requirement.input}"
    else:
        slope = requirement.input and f"{SLOPE}({claim.variable}, {requirement.input})"
        text = f"{slope or claim.variable} {_format_test(claim)}"
    conditions = " and ".join(map(_format_condition, requirement.conditions))
    return _join_nonempty(
        requirement.label and f"{requirement.label}:",
        f"require {text}",
        conditions and f"when {conditions}",
        _format_options({} if tolerance is None else {"tolerance": tolerance}),
    )


def _format_condition(condition: Constraint) -> str:
    return f"{condition.variable} {_format_test(condition)}"


def _format_test(constraint: Constraint) -> str:
    """Return what follows the variable of a constraint."""
    categories = list(map(format_term_name, constraint.categories))
    if len(categories) > 1:
        return f"in {{{', '.join(categories)}}}"
    operand = categories[0] if categories else _format_numbers(constraint.values)
    return f"in [{operand}]" if constraint.operator == "in" else f"{constraint.operator} {operand}"


def _format_table(table: RuleTable, terms: TermsByOutput) -> list[str]:
    rules = list(table.cells.values())
    shared = get_rule_options(rules[0])
    for rule in rules:
        options = get_rule_options(rule)
        shared = {name: value for name, value in shared.items() if options.get(name) == value}

    def format_cell(rule: Rule | None) -> str:
        if not rule:
            return ""
        options = {
            name: value for name, value in get_rule_options(rule).items() if name not in shared
        }
        value = format_conclusion_value(rule.conclusions[0], terms)
        return _join_nonempty(value, join_options(options))

    axes = f"{table.rows[0].variable} \\ {table.columns[0].variable}"
    rows = [[axes, *map(format_hedged_term, table.columns)]]
    for row_index, row in enumerate(table.rows):
        cells = (table.cells.get((row_index, index)) for index in range(len(table.columns)))
        rows.append([format_hedged_term(row), *map(format_cell, cells)])
    output = rules[0].conclusions[0].variable
    condition = " and ".join(map(_format_operand, table.conditions))
    return [
        _join_nonempty("table", output, condition and f"if {condition}", join_options(shared)),
        *(f"| {' | '.join(row)} |" for row in rows),
    ]
