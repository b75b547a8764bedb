"""Conversion of a sparse model to a rule-base, and to a file with a comment on each rule."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.language.formatter import format_text
from fuzzylang.language.printer import dumps, format_requirement, format_rule
from fuzzylang.learning.core.datasets import Dataset
from fuzzylang.learning.induction.rulebase_builder import PRODUCT_OPTIONS, choose_term_names
from fuzzylang.learning.induction.scaling import make_variable_names, measure_column
from fuzzylang.learning.induction.sparse.model import (
    Column,
    Condition,
    SparseModel,
    SparseRule,
    compute_strength,
)
from fuzzylang.model import (
    Always,
    And,
    Conclusion,
    Formula,
    Hedge,
    Input,
    Is,
    Options,
    Output,
    Partition,
    Rule,
    RuleBase,
)
from fuzzylang.model.options import SKIP
from fuzzylang.model.requirements import Constraint, Requirement
from fuzzylang.model.rules import MISSING

_LEGENDS = {
    False: "# Each rule adds its number, times the degree of its premise, to the result.",
    True: "# Each rule adds its weight, times the degree of its premise, to the score of a class.",
}


class AnnotatedRuleBase(NamedTuple):
    """A rule-base, its `.fz` text with comments, and the column of each of its inputs."""

    rulebase: RuleBase
    text: str
    input_columns: list[int]


def declare_rulebase(
    model: SparseModel, data: Dataset, columns: Sequence[Column], weights: FloatArray
) -> AnnotatedRuleBase:
    """Return the rule-base that computes what `model` does. `weights` are for the comments."""
    *input_names, output_name = make_variable_names(data)
    [classes] = data.get_output_categories()
    used = {condition.column for rule in model.rules for condition in rule.conditions}
    used |= {index for index, column in enumerate(columns) if column.monotonicity}
    indices = list(range(len(columns))) if data.has_fixed_inputs else sorted(used) or [0]
    inputs = {index: _declare_input(input_names[index], data, index, model) for index in indices}
    groups: dict[tuple[Condition, ...], list[SparseRule]] = {}
    for rule in model.rules:
        groups.setdefault(rule.conditions, []).append(rule)
    groups = dict(sorted(groups.items(), key=lambda item: _rank_group(item[1])))
    groups[()] = [
        SparseRule((), intercept, index if classes else None)
        for index, intercept in enumerate(model.intercepts)
        if intercept or not classes
    ]
    options = Options(defuzzifier="weighted-sum")
    if classes:
        options = Options(aggregation="sum", temperature=model.temperature)
    output = Output(name=output_name, categories=classes, options=options)
    requirements = (
        Requirement(
            claim=Constraint(
                variable=output_name,
                operator="increases" if column.monotonicity > 0 else "decreases",
            ),
            input=name,
        )
        for name, column in zip(input_names, columns, strict=True)
        if column.monotonicity
    )
    rulebase = RuleBase(
        inputs=tuple(inputs.values()),
        outputs=(output,),
        rules=tuple(_declare_rule(group, inputs, output) for group in groups.values()),
        requirements=tuple(requirements),
        options=PRODUCT_OPTIONS,
    )
    rulebase = data.select_inputs(indices).assign_units(rulebase)
    comments = [_describe_rule(group, model, data, weights) for group in groups.values()]
    return AnnotatedRuleBase(rulebase, _format_rulebase(rulebase, comments), indices)


def _rank_group(group: Sequence[SparseRule]) -> tuple[int, float]:
    """Order rules by their main class, and then by decreasing weight."""
    main = max(group, key=lambda member: member.weight)
    return main.class_index or 0, -abs(main.weight)


def _declare_input(name: str, data: Dataset, index: int, model: SparseModel) -> Input:
    values, categories = data.X[:, index], data.get_input_categories()[index]
    is_missing = np.isnan(values)
    fields: dict[str, Any] = {"options": Options(missing=SKIP if is_missing.any() else None)}
    if categories:
        # A variable needs two categories, and the input of an array cannot be left out.
        padding = ("other" if categories != ("other",) else "another",) * (len(categories) < 2)
        return Input(name=name, categories=(*categories, *padding), **fields)
    scale = measure_column(name, np.zeros(1) if is_missing.all() else values[~is_missing])
    if peaks := model.partitions.get(index):
        names = choose_term_names(peaks, scale, is_partition=True)
        fields["terms"] = [Partition(names=tuple(names), peaks=peaks)]
    return Input(name=name, range=scale.compute_range(), **fields)


def _declare_clause(condition: Condition, variable: Input) -> Is:
    if condition.term is None:
        return Is(variable=variable.name, term=MISSING)
    names = variable.categories or [term.name for term in variable.terms]
    hedges = (Hedge(name="not"),) * condition.negated
    return Is(variable=variable.name, term=names[condition.term], hedges=hedges)


def _declare_rule(group: Sequence[SparseRule], inputs: dict[int, Input], output: Output) -> Rule:
    """Return one rule for `group`, whose members have the same conditions."""
    first = group[0]
    clauses = [_declare_clause(item, inputs[item.column]) for item in first.conditions]
    premise = And(operands=tuple(clauses)) if len(clauses) > 1 else next(iter(clauses), Always())
    if first.class_index is None:
        formula = Formula.from_coefficients({}, first.weight)
        return Rule(
            premise=premise, conclusions=(Conclusion(variable=output.name, formula=formula),)
        )
    is_uniform = all(member.weight == first.weight for member in group)
    conclusions = (
        Conclusion(
            variable=output.name,
            term=output.categories[member.class_index or 0],
            hedges=()
            if is_uniform or member.weight == 1
            else (Hedge(name="scale", amount=member.weight),),
        )
        for member in sorted(group, key=lambda member: -member.weight)
    )
    return Rule(
        premise=premise, conclusions=tuple(conclusions), weight=first.weight if is_uniform else 1
    )


def _describe_rule(
    group: Sequence[SparseRule], model: SparseModel, data: Dataset, weights: FloatArray
) -> str:
    """Return a rule's coverage, and its precision or the mean target of the rows that it covers."""
    mass = compute_strength(group[0].conditions, model.partitions, data.X) * weights
    coverage, target = mass.sum() / weights.sum(), data.Y[:, 0]
    mass /= mass.sum() or 1
    if group[0].class_index is None:
        digits = 2 - math.floor(math.log10(float(target.std()) or 1))
        measure = f"mean target {round(float(mass @ target), digits):.15g}"
    else:
        is_concluded = np.isin(target, [member.class_index or 0 for member in group])
        measure = f"precision {mass @ is_concluded:.0%}"
    prefix = "" if group[0].conditions else "the baseline: "
    return f"{prefix}coverage {coverage:.{0 if coverage >= 0.01 else 2}%}, {measure}"


def _format_rulebase(rulebase: RuleBase, comments: Sequence[str]) -> str:
    lines = [
        dumps(rulebase.replace(rules=(), requirements=())),
        _LEGENDS[bool(rulebase.outputs[0].categories)],
    ]
    for rule, comment in zip(rulebase.rules, comments, strict=True):
        lines += ["", f"# {comment}", format_rule(rule)]
    lines += ["", *map(format_requirement, rulebase.requirements)]
    return format_text("\n".join(lines))
