"""A rule-base that is linear in its conclusions, as F = base(x) + θ·ζ(x)."""

from collections.abc import Iterable
from typing import NamedTuple

from fuzzylang import ir
from fuzzylang.defuzzifiers import CENTER_AVERAGE
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.kernels.elementwise import weigh_value
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.conclusions import convert_to_numbers, split_conclusions
from fuzzylang.learning.core.formulas import find_unit_factor, replace_items
from fuzzylang.learning.core.jacobian import (
    find_expression_regressors,
    find_free_numbers,
    find_outputs_read,
)
from fuzzylang.model import Formula


def create_linear_approximator(
    rulebase: RuleBaseLike, pin: str | Iterable[str] = (), per_rule: bool = False
) -> Approximator:
    """Return the same function, with numbers and formulas as conclusions and θ made of those.

    An average reads only the center of a shape. As a number, that center may pass its neighbours
    and leave the range. With `per_rule`, each rule has its own copy of the term that it concludes.

    Raises
    ------
    InputError
        If an output is not linear in its conclusions, or no parameter is free.
    """
    rulebase = to_rulebase(rulebase)
    system = ir.resolve_rulebase(rulebase)
    system.reject_type2("adaptation")
    for output in system.outputs:
        if reason := _describe_nonlinearity(system, output):
            raise InputError(f"{output.name} is not linear in its conclusions: {reason}")
    rulebase = convert_to_numbers(rulebase)
    model = Approximator(split_conclusions(rulebase) if per_rule else rulebase, "conclusions", pin)
    if names := {p.name.rpartition(".")[0]: None for p in model.parameters if not p.is_linear}:
        raise InputError(
            f"the formula of {format_list(names)} is not linear in its numbers: write it as a sum "
            f'of numbers times functions, exclude it with pin="{next(iter(names))}", or use tune'
        )
    if not model.parameters:
        raise InputError("no conclusion has a number that is free to move")
    return model


def _describe_nonlinearity(system: ir.System, output: ir.Output) -> str | None:
    if output.categories:
        return "it has classes. Use tune"
    if not output.defuzzifier.accepts_formulas:
        remedy = f"Declare it `with defuzzifier = {CENTER_AVERAGE.name}`, or use tune"
        return f"its defuzzifier is {output.defuzzifier.name}. {remedy}"
    if output.outside == "clamp":
        return "it is clamped. Remove `outside = clamp`, and bound the conclusions instead"
    nodes = ir.iterate_nodes(*(rule.premise for rule in output.rules))
    concluded = {system.variables[n.variable].name for n in nodes if isinstance(n, ir.Concluded)}
    if names := sorted(find_outputs_read(system, output.index) | concluded):
        return f"it reads {format_list(names)}. Make each stage a rule-base of its own, or use tune"
    return None


class OutputRegressors(NamedTuple):
    """One output's part of θ, and the registers of its ζ."""

    theta_indices: list[int]
    registers: list[int]
    """A number that is positive if a rule fires, the result at the initial θ, the base, then ζ."""
    factors: list[tuple[int, str | None]]
    """For each parameter, the offset of its formula and the variable that it multiplies: "" for
    the constant, and None for any other function."""


def emit_regressors(compiler: Compiler, model: Approximator, output: ir.Output) -> OutputRegressors:
    """Add one output's ζ to the program of `model.parameter_map.system`."""
    builder, slopes = compiler.builder, model.parameter_map.initial_slopes

    def emit_product(strength: int, formula: Formula) -> int:
        if formula.postfix == (1.0,):
            return strength
        expression = ir.Expression(formula, compiler.system.variable_indices, 0)
        return builder.emit_call(
            weigh_value, strength, compiler.context.emit_expression(expression)
        )

    def emit_total(registers: Iterable[int]) -> int:
        return builder.emit_sum((register, 1.0) for register in registers)

    shares = compiler.emit_shares(output)
    strengths = shares if output.defuzzifier.is_normalized else compiler.emit_strengths(output)
    # A term that no rule concludes still has parameters.
    terms = (term.expression for term in output.terms if isinstance(term, ir.FormulaTerm))
    users: dict[int, tuple[ir.Expression, list[int]]] = {
        e.offset: (e, []) for e in terms if e.numbers
    }
    bases = []
    for rule, strength in zip(output.rules, strengths, strict=True):
        assert isinstance(rule.conclusion, ir.FormulaConclusion)
        expression = rule.conclusion.expression
        if expression.numbers:
            users.setdefault(expression.offset, (expression, []))[1].append(strength)
        else:
            bases.append(emit_product(strength, expression.formula))
    result = OutputRegressors([], [], [])
    for expression, registers in users.values():
        strength, slots = emit_total(registers), find_free_numbers(expression, slopes)
        base = replace_items(expression.formula, dict.fromkeys(slots, 0.0))
        if not (form := base.to_affine()) or any(form.values()):
            bases.append(emit_product(strength, base))
        for index, regressor in find_expression_regressors(expression, slopes) or ():
            factor = find_unit_factor(regressor)
            name = factor[0] if factor and factor[1] == 1 else None
            formula = regressor if name is None else Formula(postfix=(name or 1.0,))
            result.theta_indices.append(index)
            result.registers.append(emit_product(strength, formula))
            result.factors.append((expression.offset, name))
    header = [emit_total(shares), compiler.emit_value(output), emit_total(bases)]
    return result._replace(registers=[*header, *result.registers])
