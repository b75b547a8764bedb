"""Proofs that a class never has the highest score."""

from collections import deque

from fuzzylang import ir
from fuzzylang.analysis.context import OutputAnalysis
from fuzzylang.analysis.gap_search import SUBDIVISION_BUDGET
from fuzzylang.analysis.intervals import Box
from fuzzylang.analysis.premise_bounds import BoundsCache, NormNode
from fuzzylang.operators import AGGREGATIONS

_RELATIVE_MARGIN = 1e-9
"""Scores that are this close may tie in the engine, where the first class wins."""


def is_class_dominated(analysis: OutputAnalysis, class_index: int) -> bool:
    """Return True if it is proved that another class wins wherever this one has a score."""
    output, analyzer = analysis.output, analysis.context.analyzer
    space, norm = analysis.context.space, AGGREGATIONS[output.aggregation]
    rules: list[list[ir.Rule]] = [[] for _ in output.categories]
    for analyzed in analysis.live_rules:
        assert analyzed.rule.conclusion.term is not None
        rules[analyzed.rule.conclusion.term].append(analyzed.rule)
    if output.aggregation == "max" or len(rules[class_index]) == 1:
        competitors = [r.rule for r in analysis.live_rules if r.rule.conclusion.term != class_index]
        rules[class_index] = _remove_subsumed_rules(rules[class_index], competitors)
    scores = [NormNode(norm, False, tuple(map(analyzer.build_strength, group))) for group in rules]
    variables = analyzer.find_variables(*scores)

    def is_beaten(box: Box) -> bool:
        cache: BoundsCache = {}
        bounds = [analyzer.compute_bounds(score, box, cache) for score in scores]
        high = bounds[class_index][1]
        # With logarithms, a score that underflows to 0 can still win.
        return (not high and analysis.min_level > 0) or any(
            low > high * (1 + _RELATIVE_MARGIN) or (index < class_index and low >= high and low > 0)
            for index, (low, _) in enumerate(bounds)
        )

    queue = deque([analysis.box] if rules[class_index] else [])
    for _ in range(SUBDIVISION_BUDGET // (len(analysis.box) + len(analysis.live_rules)) // 4):
        if not queue:
            break
        if is_beaten(box := queue.popleft()):
            continue
        halves = space.split_box(box, variables, analysis.cells.cuts)
        if not halves or _wins_at_point(analysis, space.get_midpoint(box), class_index):
            return False
        queue.extend(filter(None, (space.narrow_box(half, {}) for half in halves)))
    return not queue


def _wins_at_point(analysis: OutputAnalysis, point: list[float], class_index: int) -> bool:
    values = analysis.context.evaluate_point(point)
    return values[analysis.output.index] == analysis.output.codes[class_index]


def _remove_subsumed_rules(rules: list[ir.Rule], competitors: list[ir.Rule]) -> list[ir.Rule]:
    """Return the rules, without those that a more general rule of another class always beats.

    Bounds cannot show this where both strengths tend to 0.
    """
    if len(rules) * len(competitors) > SUBDIVISION_BUDGET:
        return rules
    return [rule for rule in rules if not any(_is_subsumed(rule, other) for other in competitors)]


def _is_subsumed(rule: ir.Rule, other: ir.Rule) -> bool:
    assert rule.conclusion.term is not None and other.conclusion.term is not None
    if (other.weight, -other.conclusion.term) <= (rule.weight, -rule.conclusion.term):
        return False
    specific, general = rule.premise, other.premise
    if not isinstance(specific, ir.Conjunction):
        return specific == general
    if isinstance(general, ir.Conjunction) and general.norm == specific.norm:
        count = general.operands.count
        return all(count(x) <= specific.operands.count(x) for x in general.operands)
    return general in specific.operands
