"""What differs between the declarations of two rule-bases, whatever their formats."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple

from fuzzylang import ir
from fuzzylang.analysis.intervals import Interval
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.language.grids import get_term_indices
from fuzzylang.language.printer import (
    format_formula,
    format_number,
    format_requirement,
    format_rule,
)
from fuzzylang.model import RuleBase
from fuzzylang.model.constants import inline_constants
from fuzzylang.model.names import normalize_category, normalize_name

type ChangeKind = Literal["constant", "variable", "option", "term", "rule", "requirement"]

_INTERFACE_OPTIONS = ("missing", "unknown", "hold", "temperature")


@dataclass(frozen=True, slots=True)
class Change:
    """A declaration that was added, removed or changed.

    Attributes
    ----------
    kind
        "constant", "variable", "option", "term", "rule" or "requirement".
    old, new
        Its text in each rule-base, with the values of constants; None where it is absent.
    changes_interface
        Whether it changes which arguments are valid or which results there are, a unit, the
        temperature of class probabilities, or how a missing input or a held output is treated.
        `compare_rulebases` does not measure those.
    """

    kind: ChangeKind
    old: str | None
    new: str | None
    changes_interface: bool = False


class _Item(NamedTuple):
    """A declaration. Two with the same `kind` and `key` differ if their `value` does."""

    kind: ChangeKind
    key: Hashable
    value: Hashable
    text: str
    is_interface: bool = False


def list_changes(old: RuleBaseLike, new: RuleBaseLike) -> list[Change]:
    """List the changes in constants, variables, options, terms, rules and requirements.

    Comments, layout, labels, the spelling of names and the order of rules are ignored.

    Parameters
    ----------
    old, new
        Each a rule-base, an engine or a path, in any format.

    Returns
    -------
    list of Change
        In the old order, followed by the additions. Two rules are paired if they have the same
        premise and output.

    Raises
    ------
    RuleBaseError
        If a file cannot be loaded.
    """
    groups: dict[Hashable, tuple[list[_Item], list[_Item]]] = defaultdict(lambda: ([], []))
    for side, rulebase in enumerate((old, new)):
        for item in _iterate_items(to_rulebase(rulebase)):
            groups[item.kind, item.key][side].append(item)
    changes = []
    for before, after in groups.values():
        for a, b in zip_longest(_subtract_items(before, after), _subtract_items(after, before)):
            # The options of an added or removed variable are not changes of their own.
            if (a and b) or (a or b).kind != "option":
                item = a or b
                changes.append(Change(item.kind, a and a.text, b and b.text, item.is_interface))
    return changes


def _subtract_items(items: Iterable[_Item], others: Iterable[_Item]) -> Iterator[_Item]:
    counts = Counter(item.value for item in others)
    for item in items:
        counts[item.value] -= 1
        if counts[item.value] < 0:
            yield item


def _iterate_items(rulebase: RuleBase) -> Iterator[_Item]:
    for constant in rulebase.constants:
        text = f"const {constant.name} = {format_number(constant.value)}"
        yield _Item("constant", normalize_name(constant.name), float(constant.value), text)
    system, rulebase = ir.resolve_rulebase(rulebase), inline_constants(rulebase)
    declarations = rulebase.get_variables()
    for variable in system.variables:
        yield from _iterate_variable_items(variable, declarations[variable.name].partitions)
    terms = get_term_indices(rulebase)
    for output in system.outputs:
        for rule in output.rules:
            written = rulebase.rules[rule.index]
            conclusions = (written.conclusions[rule.conclusion_index],)
            text = format_rule(written.replace_unchecked(conclusions=conclusions), terms)
            key = normalize_name(output.name), _get_premise_key(system, rule.premise)
            yield _Item("rule", key, _get_rule_value(output, rule), text)
    for requirement in rulebase.requirements:
        text = format_requirement(requirement.replace(label=None))
        yield _Item("requirement", requirement.label or text, text, format_requirement(requirement))


def _iterate_variable_items(
    variable: ir.Variable, partitions: Sequence[Sequence[str]]
) -> Iterator[_Item]:
    key, keyword = normalize_name(variable.name), type(variable).__name__.lower()
    text = f"{keyword} {variable.name}"
    if variable.categories:
        text += f" in {{{', '.join(variable.categories)}}}"
    elif variable.range:
        text += f" in {Interval(*variable.range)}"
    is_derived = isinstance(variable, ir.Derived)
    yield _Item("variable", (key, keyword), None, text, not is_derived)
    domain = frozenset(map(normalize_category, variable.categories)) or variable.range
    yield _Item("option", (key, "range"), domain, text, isinstance(variable, ir.Input))
    for name, value in _get_options(variable).items():
        text = f"{variable.name}: {name} = {value}"
        yield _Item("option", (key, name), value, text, name in _INTERFACE_OPTIONS)
    if variable.unit:
        text = f'{variable.name}: unit = "{variable.unit}"'
        yield _Item("option", (key, "unit"), variable.unit, text, not is_derived)
    foot_indices = {names[end]: index for names in partitions for end, index in ((0, 0), (-1, 2))}
    for term in variable.terms[len(variable.categories) :]:
        definition = _format_term(term)
        text = f"{variable.name}: {term.name} = {_format_term(term, foot_indices.get(term.name))}"
        yield _Item("term", (key, normalize_name(term.name)), _normalize_text(definition), text)


def _format_formulas(item: ir.FormulaTerm | ir.FormulaConclusion) -> str:
    text = ", ".join(format_formula(expression.formula) for expression in item.expressions)
    return f"[{text}]" if item.upper_expression else text


def _format_term(term: ir.Term, foot_index: int | None = None) -> str:
    """Return a term's definition, without the rounding error of a partition's derived foot."""

    def format_shape(name: str, parameters: Iterable[float]) -> str:
        return f"{name}({', '.join(map(format_number, parameters))})"

    if isinstance(term, ir.FormulaTerm):
        return _format_formulas(term)
    function, bound = term.function, term.lower_bound
    options = [f"height = {format_number(function.height)}"] * (function.height != 1)
    if bound and bound.shape:
        options.append(f"lower = {format_shape(bound.shape.name, bound.parameters)}")
    if bound and bound.height != function.height:
        options.append(f"lower-height = {format_number(bound.height)}")
    if bound and bound.lag:
        options.append(f"lower-lag = {format_number(bound.lag)}")
    parameters = list(function.parameters)
    if foot_index is not None and function.shape.name == "triangle":
        exponent = math.floor(math.log10(max(map(abs, parameters))))
        parameters[foot_index] = round(parameters[foot_index], 13 - exponent)
    shape = format_shape(function.shape.name, parameters)
    return f"{shape} with {', '.join(options)}" if options else shape


def _normalize_text(text: str) -> str:
    """Return a formula's text in a form that ignores the spelling of its names."""
    return text.casefold().replace("_", "-")


def _get_options(variable: ir.Variable) -> dict[str, str]:
    def format_value(value: float | None) -> str:
        names = dict(zip(variable.codes, variable.categories, strict=True))
        return "none" if value is None else names.get(value) or format_number(value)

    options = {"outside": variable.outside}
    match variable:
        case ir.Input():
            options["missing"] = (
                "skip" if variable.skips_missing else format_value(variable.missing_value)
            )
            options["unknown"] = "missing" if variable.accepts_unknown else "error"
        case ir.Derived():
            options["formula"] = format_formula(variable.expression.formula)
        case ir.Output():
            options |= {
                "and": variable.t_norm,
                "or": variable.s_norm,
                "implication": variable.implication,
                "aggregation": variable.aggregation,
                "defuzzifier": variable.defuzzifier.name,
                "type-reduction": variable.type_reduction.value,
                "samples": str(variable.samples).lower(),
                "default": format_value(variable.default),
                "temperature": str(variable.temperature).lower(),
                "hold": str(variable.hold).lower(),
            }
    return options


def _get_premise_key(system: ir.System, node: ir.Premise) -> Hashable:
    """Return a value that is equal for premises that test the same names, in any order."""

    def get_name(index: int) -> str:
        return normalize_name(system.variables[index].name)

    match node:
        case ir.Membership() | ir.Concluded():
            term = normalize_category(system.get_term(node).name)
            return type(node).__name__, get_name(node.variable), term, node.hedges
        case ir.Comparison(variable, operator, threshold):
            return get_name(variable), operator, threshold
        case ir.IsMissing(inputs):
            return frozenset(map(get_name, inputs))
        case ir.IfMissing():
            return _get_premise_key(system, node.operand)
        case ir.Hedged(hedge, operand):
            return hedge, _get_premise_key(system, operand)
        case ir.Conjunction() | ir.Disjunction():
            counts = Counter(_get_premise_key(system, operand) for operand in node.operands)
            return type(node).__name__, frozenset(counts.items())
        case ir.Otherwise() | ir.Always():
            return type(node).__name__


def _get_rule_value(output: ir.Output, rule: ir.Rule) -> Hashable:
    """Return the conclusion, the weight, and the operators that differ from the output's."""
    conclusion = rule.conclusion
    value: Hashable
    if conclusion.term is not None:
        hedges = conclusion.hedges if isinstance(conclusion, ir.SetConclusion) else ()
        value = normalize_category(output.terms[conclusion.term].name), hedges
    else:
        value = _normalize_text(_format_formulas(conclusion))
    nodes = ir.iterate_nodes(rule.premise)
    norms = {(type(n), n.norm) for n in nodes if isinstance(n, ir.Conjunction | ir.Disjunction)}
    norms -= {(ir.Conjunction, output.t_norm), (ir.Disjunction, output.s_norm)}
    implication = conclusion.implication if conclusion.implication != output.implication else None
    return value, rule.weight, frozenset(norms), implication
