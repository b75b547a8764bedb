"""Turning a solution into a model with short numbers and indexed terms."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fuzzylang.learning.induction.sparse.model import (
    Condition,
    FloatArray,
    SparseModel,
    SparseRule,
)
from fuzzylang.learning.induction.sparse.problem import (
    MISSING,
    Predicate,
    Problem,
    collect_partitions,
    group_by_premise,
)
from fuzzylang.learning.induction.sparse.refinement import Solution, fit_intercepts, refine_rules

# The greatest rounding error of a peak, relative to the distance to its nearest neighbor.
_PEAK_TOLERANCE = 0.02


def round_within(value: float, low: float, high: float) -> float:
    """The number in [low, high] with the fewest digits, and of those the nearest to `value`."""
    first = -math.floor(math.log10(max(abs(low), abs(high)) or 1)) - 1
    options = (
        round(point, digits) + 0.0
        for digits in range(first, first + 17)
        for point in (value, (low + high) / 2)
    )
    return next((option for option in options if low <= option <= high), value)


def _round_peaks(
    ranks: Sequence[float], quantiles: FloatArray, values: FloatArray
) -> tuple[float, ...]:
    peaks = np.interp(ranks, np.linspace(0, 1, len(quantiles)), quantiles)
    gaps = np.diff(peaks, prepend=-np.inf, append=np.inf)
    tolerances = _PEAK_TOLERANCE * np.minimum(gaps[:-1], gaps[1:])
    if not (values % 1 > 0).any():
        # In a column of counts or ranks, a peak at 1 reads better than one at 1.1.
        tolerances = np.maximum(tolerances, np.minimum(0.25, 8 * tolerances))
    lows = np.maximum(peaks - tolerances, quantiles[0])
    highs = np.minimum(peaks + tolerances, quantiles[-1])
    return tuple(map(round_within, peaks.tolist(), lows.tolist(), highs.tolist(), strict=True))


def _build_condition(predicate: Predicate, partitions: Mapping[int, list[float]]) -> Condition:
    column, peaks, category, negated = predicate
    if not peaks:
        return Condition(column, None if category == MISSING else category, negated)
    ranks = partitions[column]
    if len(peaks) == 2 and peaks[0] == ranks[0] and (negated or len(ranks) > 2):
        # The first term is the complement of the first ramp.
        return Condition(column, 0, not negated)
    return Condition(column, ranks.index(peaks[1]), negated)


def _round_significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _shrink_coefficients(problem: Problem, solution: Solution) -> FloatArray:
    """Calibrate: rules selected on the training rows are overconfident on others.

    The factor is van Houwelingen and le Cessie's (1990), 1 - degrees of freedom / chi-squared.
    """
    null = fit_intercepts(problem)
    chi_squared = 2 * (null.expansion.value - solution.expansion.value)
    groups = group_by_premise(solution.rules)
    freedom = sum(len(solution.rules[first].predicates) + len(others) for first, *others in groups)
    factor = max(0.5, 1 - freedom / max(chi_squared, 1))
    prior = np.pad(null.coefficients, (0, len(solution.rules)))
    return prior + factor * (solution.coefficients - prior)


def build_model(
    problem: Problem, solution: Solution, target_mean: float, target_scale: float
) -> SparseModel:
    """Round the peaks, and then refit and round the weights."""
    quantiles, score_count = problem.scale.quantiles, problem.loss.score_count
    is_kept = solution.coefficients > 0
    is_kept[:score_count] = True
    rules = [rule for index, rule in enumerate(solution.rules) if is_kept[score_count + index]]
    ranks = collect_partitions(rules)
    values = problem.dataset.inputs.T
    partitions = {i: _round_peaks(ranks[i], quantiles[i], values[i]) for i in ranks}
    grid = np.linspace(0, 1, quantiles.shape[1])
    rounded_ranks = {
        (column, rank): float(np.interp(peak, quantiles[column], grid))
        for column in ranks
        for rank, peak in zip(ranks[column], partitions[column], strict=True)
    }
    rounded_rules = [rule.move_peaks(rounded_ranks) for rule in rules]
    refitted = refine_rules(
        problem, rounded_rules, solution.coefficients[is_kept], 2, move_peaks=False
    )
    if not refitted.coefficients[score_count:].all():
        return build_model(problem, refitted, target_mean, target_scale)

    intercepts, weights = np.split(refitted.coefficients, [score_count])
    temperature = None
    if problem.dataset.class_count:
        intercepts, weights = np.split(_shrink_coefficients(problem, refitted), [score_count])
        intercepts = np.append(0, intercepts) if score_count == 1 else intercepts
        intercepts = intercepts - intercepts.min()
        largest = float(max(intercepts.max(), weights.max(initial=1)))
        temperature = _round_significant(1 / largest, 3)
        intercepts, weights, digits = np.round(intercepts / largest, 3), weights / largest, 3
        if not intercepts.any():
            intercepts += 0.001
    else:
        signs = problem.loss.signs[[rule.direction for rule in rules]]
        weights, digits = weights * signs * target_scale, 4
        intercept, tolerance = float(target_mean + target_scale * intercepts[0]), target_scale / 2e3
        intercepts = np.array(
            [round_within(intercept, intercept - tolerance, intercept + tolerance)]
        )

    results = []
    for rule, weight in zip(rules, weights, strict=True):
        conditions = tuple(_build_condition(item, ranks) for item in sorted(rule.predicates))
        class_index = rule.direction if problem.dataset.class_count else None
        results.append(SparseRule(conditions, _round_significant(weight, digits), class_index))
    return SparseModel(partitions, tuple(results), tuple(intercepts.tolist()), temperature)
