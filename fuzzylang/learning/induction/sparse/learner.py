"""Local search over rule sets, to minimize the negative log posterior plus a cost per rule."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from fuzzylang.learning.induction.sparse.dataset import Dataset, QuantileScale
from fuzzylang.learning.induction.sparse.group_search import GroupSearch
from fuzzylang.learning.induction.sparse.model import Column, SparseModel
from fuzzylang.learning.induction.sparse.problem import Problem
from fuzzylang.learning.induction.sparse.refinement import Solution, fit_intercepts, refine_rules
from fuzzylang.learning.induction.sparse.rounding import build_model
from fuzzylang.learning.induction.sparse.search import RuleSearch

_MIN_SEARCH_ROWS = 4_000
_MAX_SEARCH_ROWS = 30_000
_MAX_REFINEMENT_ROWS = 200_000
_STEPS_PER_RULE = 3
_MAX_ATTEMPTS = 8
_TRIAL_ITERATIONS = 2
_FINAL_ITERATIONS = 8
_MIN_IMPROVEMENT = 0.3
_PRUNING_PENALTY = 0.45


def fit_sparse_model(
    inputs: ArrayLike,
    target: ArrayLike,
    columns: Sequence[Column],
    *,
    class_count: int = 0,
    sample_weight: ArrayLike | None = None,
    max_rules: int = 11,
    max_conditions: int = 3,
    seed: int = 0,
    progress: Callable[[float], object] = lambda fraction: None,
) -> SparseModel:
    """Learn intercepts, and at most `max_rules` premises of at most `max_conditions` conditions.

    `inputs` has a column for each of `columns`, with NaN for a missing cell. `target` holds class
    indices below `class_count`, or numbers if that is 0. A `sample_weight` of k equals k copies of
    its row; weights with a mean below 1 are scaled to a mean of 1. `seed` selects the rows that
    are sampled from a large table. `progress` receives the completed fraction, ending with 1.
    """
    target = np.asarray(target, float)
    weights = np.ones(target.size) if sample_weight is None else np.asarray(sample_weight, float)
    dataset = Dataset(np.asarray(inputs, float), target, weights, columns, class_count)
    dataset.validate_arguments()
    dataset = dataset.merge_duplicates()

    mean, deviation = 0.0, 1.0
    if not class_count:
        mean = float(np.average(dataset.target, weights=dataset.weights))
        deviation = float(np.average((dataset.target - mean) ** 2, weights=dataset.weights)) ** 0.5
        dataset = replace(dataset, target=(dataset.target - mean) / (deviation or 1))

    search_rows = min(max(_MIN_SEARCH_ROWS, len(dataset.target) // 20), _MAX_SEARCH_ROWS)
    sample = dataset.sample_rows(_MAX_REFINEMENT_ROWS, seed)
    scale = QuantileScale(sample)
    problem = Problem(sample.sample_rows(search_rows, seed + 1), scale)
    search_class = GroupSearch if class_count > 2 else RuleSearch
    solution = _search_rules(search_class(problem, max_rules, max_conditions), progress)
    problem = Problem(sample, scale)
    solution = refine_rules(problem, solution.rules, solution.coefficients, _FINAL_ITERATIONS)
    model = build_model(problem, solution, mean, deviation)
    progress(1.0)
    return model


def _search_rules(search: RuleSearch, progress: Callable[[float], object]) -> Solution:
    """Grow with a low penalty, since some rules only help together, then prune with a high one."""
    solution = fit_intercepts(search.problem)
    max_steps = _STEPS_PER_RULE * search.max_rules
    # While growing, a move with no predicted gain may still succeed once its peaks are refined.
    phases = ((search.problem.hyperparameters.growth_penalty, 3), (_PRUNING_PENALTY, 1))
    for phase, (penalty, min_attempts) in enumerate(phases):
        for step in range(max_steps):
            progress(0.45 * (phase + step / max_steps))
            improved = _improve_solution(search, solution, penalty, min_attempts)
            if improved is None:
                break
            solution = improved
    return solution


def _improve_solution(
    search: RuleSearch, solution: Solution, penalty: float, min_attempts: int
) -> Solution | None:
    """The result of the first proposed move that lowers the criterion, if any."""
    criterion = solution.objective + search.compute_costs(solution.rules, penalty).sum()
    for attempt, move in enumerate(islice(search.propose_moves(solution, penalty), _MAX_ATTEMPTS)):
        if attempt >= min_attempts and move.gain < 1:
            break
        goal = criterion - search.compute_costs(move.rules, penalty).sum() - _MIN_IMPROVEMENT
        trial = refine_rules(
            search.problem, move.rules, move.coefficients, _TRIAL_ITERATIONS, goal=float(goal)
        )
        if trial.objective < goal:
            return trial
    return None
