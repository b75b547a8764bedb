"""Warnings about rules that contradict or repeat another, or that never fire."""

from collections import Counter
from collections.abc import Hashable, Iterator

from fuzzylang import ir
from fuzzylang.analysis.box_complement import ComplementSearch
from fuzzylang.analysis.cell_decomposition import CellDecomposition
from fuzzylang.analysis.context import AnalyzedRule, OutputAnalysis
from fuzzylang.analysis.level_sets import ConditionTable
from fuzzylang.analysis.premise_bounds import HedgeNode, Node, NormNode
from fuzzylang.diagnostics import Diagnostic, get_source_map
from fuzzylang.language.printer import format_formula, format_interval, format_premise
from fuzzylang.model import RuleBase


def _make_warning(code: str, rule: ir.Rule, message: str, hint: str) -> Diagnostic:
    return Diagnostic(code, "warning", message, hint, path=("rules", rule.index))


def check_repeated_premises(analysis: OutputAnalysis) -> Iterator[Diagnostic]:
    """Yield the conflicts and duplicates, each at the later rule."""
    rulebase = analysis.context.rulebase
    rules_by_premise: dict[Hashable, dict[Hashable, ir.Rule]] = {}
    for rule, premise, *_ in analysis.rules:
        if not rule.weight:
            continue
        previous = rules_by_premise.setdefault((rule.is_fallback, _normalize_premise(premise)), {})
        key = _get_conclusion_key(rule.conclusion)
        first = previous.get(key) or next(iter(previous.values()), rule)
        if key in previous:
            message = f"this rule repeats {_describe_rule(rulebase, first)}"
            yield _make_warning("duplicate-rule", rule, message, "remove one of them.")
        # With a temperature, scores are log odds: one premise may support several classes.
        elif first.index != rule.index and analysis.output.temperature is None:
            message = (
                f"this rule concludes {_quote_conclusion(rulebase, rule)}, "
                f"but {_describe_rule(rulebase, first)} "
                f"concludes {_quote_conclusion(rulebase, first)} from the same premise"
            )
            effect = (
                "one class always wins" if analysis.output.categories else "their conclusions blend"
            )
            hint = f"both fire together, so {effect}. Remove one, or change its premise."
            yield _make_warning("conflict", rule, message, hint)
        previous.setdefault(key, rule)


def _get_conclusion_key(conclusion: ir.Conclusion) -> Hashable:
    if isinstance(conclusion, ir.SetConclusion):
        return conclusion.term, conclusion.hedges
    formulas = tuple(expression.formula.postfix for expression in conclusion.expressions)
    return formulas if conclusion.term is None else conclusion.term


def _normalize_premise(node: Node) -> Hashable:
    """Return a key that is equal for premises that differ only in the order of their operands."""
    if isinstance(node, HedgeNode):
        return node.function, node.amount, _normalize_premise(node.operand)
    if isinstance(node, NormNode):
        operands = list(map(_normalize_premise, node.operands))
        if len(distinct := frozenset(operands)) == len(operands):
            return node.norm, distinct
        return node.norm, frozenset(Counter(operands).items())
    return node


def _quote_conclusion(rulebase: RuleBase, rule: ir.Rule) -> str:
    written = rulebase.rules[rule.index].conclusions[rule.conclusion_index]
    value = format_formula(written.formula) if written.formula else written.term
    value = format_interval(written) if written.upper_formula else value
    hedges = "".join(f"{hedge.name} " for hedge in written.hedges)
    return f'"{written.variable} is {hedges}{value}"'


def _describe_rule(rulebase: RuleBase, rule: ir.Rule) -> str:
    source_map = get_source_map(rulebase)
    line = source_map.get_span(("rules", rule.index)).line if source_map else 0
    if label := rulebase.rules[rule.index].label:
        return f"rule {label}" + (f" (line {line})" if line else "")
    return f"the rule on line {line}" if line else f"rule {rule.index + 1}"


def check_dead_rules(analysis: OutputAnalysis) -> Iterator[Diagnostic]:
    """Yield the rules that never fire, except those whose term is reported for having no area."""
    for analyzed, can_fire in zip(analysis.rules, analysis.can_fire, strict=True):
        rule = analyzed.rule
        if can_fire and not (rule.is_fallback and _is_fallback_dead(analysis, analyzed)):
            continue
        has_hedges = isinstance(rule.conclusion, ir.SetConclusion) and rule.conclusion.hedges
        if analyzed.bounds.max_membership or has_hedges:
            cause, hint = _explain_dead_rule(analysis, analyzed)
            yield _make_warning("dead-rule", rule, f"this rule never fires: {cause}", hint)


def _is_fallback_dead(analysis: OutputAnalysis, analyzed: AnalyzedRule) -> bool:
    """Return True if it is proved that an `Otherwise` rule is nowhere above its level."""
    analyzer = analysis.context.analyzer
    table, strength = ConditionTable(analyzer), analyzer.build_strength(analyzed.rule)
    index = table.add_level_set(strength, analyzed.level, is_inner=True, is_above=False)
    cells = CellDecomposition(table, [index])
    return ComplementSearch(cells.cube_space, cells.inner_cubes[index], max_boxes=0).is_complete


def _explain_dead_rule(analysis: OutputAnalysis, analyzed: AnalyzedRule) -> tuple[str, str]:
    """Return the cause and the hint."""
    rulebase, rule = analysis.context.rulebase, analyzed.rule
    if not rule.weight:
        return "its weight is 0", "remove it, or give it a weight."
    if not analyzed.bounds.max_membership:
        cause = f"{_quote_conclusion(rulebase, rule)} has no area in the range"
        return cause, "change the hedge, or the term."
    if analyzed.level > analysis.min_level:
        hint = "raise its weight, or choose: with implication = min"
        return "its implication makes its term 0 everywhere", hint
    if rule.is_fallback:
        return "another rule has strength 1 for all inputs in their ranges", "remove it."
    written = rulebase.rules[rule.index]
    premise = format_premise(written.premise)
    subject = f'"{premise}"' if len(premise) < 100 else "its premise"
    tested = [clause.variable for clause in written.get_clauses()]
    hint = "remove it, or widen its terms."
    if len(set(tested)) < len(tested):
        hint = 'terms of one variable that do not overlap need "or", not "and".'
    elif len(written.get_conditions()) > len(tested):
        hint = "remove it, or change its comparisons."
    return f"{subject} is 0 for all inputs in their ranges", hint
