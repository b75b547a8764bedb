"""A proof that some rule fires at every input, so that a tool's handling of gaps has no effect."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import chain, pairwise, product
from operator import or_

from fuzzylang.formats import term_conversion
from fuzzylang.formats.name_mappings import INFINITY_SUBSTITUTE
from fuzzylang.formats.premises import NOT, compute_exponent, distribute_hedges
from fuzzylang.formats.writer_ir import ExportSystem, ExportVariable
from fuzzylang.model import Conclusion, Hedge, Is, Premise, Term
from fuzzylang.shapes import SHAPES

MAX_CASES = 10_000
_ZERO_DIVISOR_NORMS = ("bounded", "drastic", "nilpotent")
"""The t-norms that can give 0 for two positive degrees."""


def is_covered(
    system: ExportSystem, output: ExportVariable, *, within_ranges: bool, min_degree: float = 0.0
) -> bool:
    """Return whether a rule on `output` provably fires at every input, or every one in range.

    A clause whose degree is at most `min_degree` counts as 0.
    """
    midpoints = _list_test_points(output, output.range or (0, 1))[1::2]

    @cache
    def has_area(conclusion: Conclusion) -> bool:
        term = output.get_term(conclusion)
        return not term.shape or any(_is_positive(term, conclusion.hedges, x) for x in midpoints)

    cases: list[list[Is]] = []
    for rule, conclusion in system.get_conclusions(output):
        if rule.weight and has_area(conclusion) and rule.implication not in _ZERO_DIVISOR_NORMS:
            cases += _list_firing_cases(rule.premise)
    # Sets of cases are bit masks.
    case_masks: dict[str, Counter[Is]] = defaultdict(Counter)
    for bit, case in enumerate(cases):
        for clause in case:
            case_masks[clause.variable][clause] |= 1 << bit
    states: Iterable[int] = [(1 << len(cases)) - 1]
    for name, masks in case_masks.items():
        failing_masks = _find_failing_masks(
            system.variables[name], masks, within_ranges, min_degree
        )
        states = set(states)
        if len(states) > MAX_CASES:
            return False
        states = (state & ~failing for state, failing in product(states, failing_masks))
    return all(states)


def _find_failing_masks(
    variable: ExportVariable, masks: Counter[Is], within_ranges: bool, min_degree: float
) -> list[int]:
    """Return the maximal sets of cases that one value of `variable` makes 0."""
    unbounded = (-INFINITY_SUBSTITUTE, INFINITY_SUBSTITUTE)
    bounds = variable.range if within_ranges and variable.range else unbounded

    def is_zero(clause: Is, x: float) -> bool:
        term = variable.terms[clause.term]
        return (
            not _is_positive(term, clause.hedges, x, min_degree)
            if term.shape
            else variable.is_input
        )

    failing = {
        reduce(or_, (mask for clause, mask in masks.items() if is_zero(clause, x)), 0)
        for x in variable.codes or _list_test_points(variable, bounds)
    }
    return [mask for mask in failing if not any(mask & other == mask != other for other in failing)]


def _list_firing_cases(node: Premise) -> list[list[Is]]:
    """Return lists of clauses such that `node` is positive wherever all those of one list are."""
    if node.kind == "is":
        return [[node]]
    if node.kind == "hedged":
        operand = distribute_hedges(node) if node.hedge == NOT else node.operand
        return _list_firing_cases(operand) if operand else []
    assert node.kind == "and" or node.kind == "or"
    operand_cases = [_list_firing_cases(operand) for operand in node.operands]
    if node.kind == "or":
        return [*chain(*operand_cases)]
    if node.norm in _ZERO_DIVISOR_NORMS or math.prod(map(len, operand_cases)) > MAX_CASES:
        return []
    return [[*chain(*choice)] for choice in product(*operand_cases)]


def _is_positive(term: Term, hedges: Sequence[Hedge], x: float, min_degree: float = 0.0) -> bool:
    assert term.shape
    is_never_zero = SHAPES[term.shape].has_unbounded_support and term.shape != "sigmoid-difference"
    if is_never_zero and not min_degree and compute_exponent(hedges):
        return True
    return term_conversion.compute_membership(term, x, hedges) > min_degree


def _list_test_points(variable: ExportVariable, bounds: term_conversion.Range) -> list[float]:
    """Return the bounds and the knots between them, alternating with their midpoints."""
    low, high = bounds
    knots = chain.from_iterable(map(term_conversion.compute_knots, variable.terms.values()))
    edges = sorted({low, high, *(x for x in knots if low < x < high)})
    return [low, *(x for a, b in pairwise(edges) for x in ((a + b) / 2, b))]
