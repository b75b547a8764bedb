"""Copies of a system in which some inputs are missing, since the prover knows only values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from fuzzylang import ir
from fuzzylang.analysis.domains import Point
from fuzzylang.geometry.membership import Hedge
from fuzzylang.scalar_math import clip

MAX_COMBINED_INPUTS = 4
"""With more optional inputs than this, `list_missing_cases` is not exhaustive."""


def find_optional_inputs(system: ir.System, variables: Collection[ir.Variable]) -> list[ir.Input]:
    """Return the inputs whose absence can give `variables` a result that no value would."""
    premises = (rule.premise for output in system.outputs for rule in output.rules)
    nodes = ir.iterate_nodes(*premises) if any(v.is_optional for v in system.inputs) else ()
    tested = {i for n in nodes if isinstance(n, ir.IsMissing | ir.IfMissing) for i in n.inputs}
    reads = set[int]().union(*(system.get_input_reads(variable.index) for variable in variables))

    def is_special(variable: ir.Input) -> bool:
        value, (low, high) = variable.missing_value, variable.range
        return variable.index in tested or (value is not None and not low <= value <= high)

    return [v for v in system.inputs if v.index in reads and v.is_optional and is_special(v)]


def list_missing_cases(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each subset of `names`, the empty one first; or if there are too many, some."""
    if len(names) > MAX_COMBINED_INPUTS:
        return [(), *combinations(names, 1), tuple(names)]
    return [case for size in range(len(names) + 1) for case in combinations(names, size)]


def assume_missing(system: ir.System, names: Collection[str]) -> ir.System:
    """Return a system whose results are those of `system` where the inputs `names` are missing."""
    if not names:
        return system
    missing = {system.variable_indices[name] for name in names}

    def make_constant(degree: float) -> ir.Premise:
        return ir.Hedged(Hedge("scale", degree) if degree else Hedge("not", 0.0), ir.Always())

    def rewrite_premise(node: ir.Premise) -> ir.Premise:
        match node:
            case ir.IsMissing(inputs) if missing.intersection(inputs):
                return make_constant(1.0)
            case ir.IfMissing(inputs, degree) if missing.intersection(inputs):
                return make_constant(degree)
            case ir.Hedged() | ir.IfMissing():
                return replace(node, operand=rewrite_premise(node.operand))
            case ir.Conjunction() | ir.Disjunction():
                return replace(node, operands=tuple(map(rewrite_premise, node.operands)))
        return node

    def rewrite_rule(rule: ir.Rule) -> ir.Rule:
        return replace(rule, premise=rewrite_premise(rule.premise))

    def pin_input(variable: ir.Input) -> ir.Input:
        if variable.index not in missing or (value := variable.missing_value) is None:
            return variable
        value = clip(value, *variable.range) if variable.outside == "clamp" else value
        return replace(variable, range=(value, value))

    outputs = (replace(y, rules=tuple(map(rewrite_rule, y.rules))) for y in system.outputs)
    return replace(system, inputs=tuple(map(pin_input, system.inputs)), outputs=tuple(outputs))


def mark_missing(point: Mapping[str, float | str], names: Collection[str]) -> Point:
    """Return the point of the original system, given one of `assume_missing(system, names)`."""
    return {name: None if name in names else value for name, value in point.items()}
