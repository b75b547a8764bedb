"""Fitting the intercepts, weights and peaks of fixed rules by Levenberg-Marquardt."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fuzzylang.learning.induction.sparse.losses import Expansion
from fuzzylang.learning.induction.sparse.model import FloatArray, IndexArray
from fuzzylang.learning.induction.sparse.problem import (
    MIN_RAMP_WIDTH,
    Conjunction,
    Problem,
    collect_partitions,
    compute_ramps,
)

_INTERCEPT_RIDGE = 1e-3
_BARRIER_WEIGHT = 1.5
_TOLERANCE = 0.1
_MAX_EXTRA_ITERATIONS = 6
_MAX_GAP_SHRINKAGE = 0.7
_MAX_DAMPING_INCREASES = 4


@dataclass(frozen=True)
class Solution:
    """Fitted rules. `coefficients` are the intercepts, then the rules' weights.

    Each coefficient has a score index, a prior precision in `ridges` and a signed row of
    `features`. `cofactors[i, r]` is the product of rule r's predicates other than the i-th.
    `objective` is the negative log posterior.
    """

    rules: Sequence[Conjunction]
    coefficients: FloatArray
    score_indices: IndexArray
    ridges: FloatArray
    features: FloatArray
    cofactors: FloatArray
    expansion: Expansion
    objective: float

    def solve_newton_step(self) -> tuple[FloatArray, FloatArray]:
        """The inverse Hessian in the coefficients, and the step to the expansion's minimum."""
        features, scores = self.features, self.score_indices
        hessian = self.expansion.project_hessian(features, scores, features, scores)
        covariance = np.linalg.inv(hessian + np.diag(self.ridges + 1e-5 * hessian.diagonal()))
        gradient = self.expansion.project_gradient(features, scores)
        return covariance, -covariance @ (gradient + self.ridges * self.coefficients)


@dataclass(frozen=True)
class _Evaluation:
    parameters: FloatArray
    ramps: FloatArray
    degrees: FloatArray
    features: FloatArray
    expansion: Expansion
    objective: float

    def compute_cofactors(self) -> FloatArray:
        cofactors = np.ones_like(self.degrees)
        for shift in range(1, len(cofactors)):
            cofactors[shift:] *= self.degrees[:-shift]
            cofactors[:-shift] *= self.degrees[shift:]
        return cofactors


class _Network:
    """The scores as a function of the parameter vector: the coefficients, then the peaks' ranks.

    There is one ramp between each two adjacent peaks. A predicate is an offset plus or minus at
    most two ramps, so one matrix product gives all the degrees.
    """

    def __init__(self, problem: Problem, rules: Sequence[Conjunction]) -> None:
        self.problem, self.rules, loss = problem, rules, problem.loss
        partitions = collect_partitions(rules)
        peaks = [(column, rank) for column, ranks in partitions.items() for rank in ranks]
        self.peaks = peaks
        self.columns = np.array([column for column, _ in peaks], np.intp)
        self.initial_ranks = np.array([rank for _, rank in peaks])
        self.starts = np.flatnonzero(self.columns[:-1] == self.columns[1:])
        ramp_indices = {peaks[start]: index for index, start in enumerate(self.starts.tolist())}
        self.values = problem.values[self.columns[self.starts]]
        self.differences = np.diff(np.eye(len(peaks)), axis=0)[self.starts]

        depth = max((len(rule.predicates) for rule in rules), default=1)
        self.offsets = np.zeros((depth, len(rules), problem.row_count), np.float32)
        mixing = np.zeros((depth, len(rules), len(self.starts)), np.float32)
        for index, rule in enumerate(rules):
            self.offsets[len(rule.predicates) :, index] = 1
            for slot, predicate in enumerate(rule.predicates):
                if not predicate.peaks:
                    self.offsets[slot, index] = problem.evaluate_crisp(predicate)
                elif predicate.negated:
                    self.offsets[slot, index] = problem.presence[predicate.column]
                for side, (start, _) in enumerate(pairwise(predicate.peaks)):
                    ramp = ramp_indices[predicate.column, start]
                    mixing[slot, index, ramp] = 1 if side == predicate.negated else -1
        self.mixing = mixing.reshape(depth * len(rules), len(self.starts))

        directions = [rule.direction for rule in rules]
        self.signs = loss.signs[directions].astype(np.float32)
        self.scores = np.concatenate([np.arange(loss.score_count), loss.score_indices[directions]])
        self.routing = self.scores == np.arange(loss.score_count)[:, None]
        self.ridges = np.repeat(
            [_INTERCEPT_RIDGE, problem.hyperparameters.ridge], [loss.score_count, len(rules)]
        )
        # The Jacobian needs a pair of rows for each ramp and each score that it affects.
        rule_routing = np.tile(self.routing[:, loss.score_count :], depth)
        self.path_scores, self.path_ramps = np.nonzero(rule_routing @ (self.mixing != 0))
        self.path_mixing = self.mixing.T[self.path_ramps] * rule_routing[self.path_scores]

    def evaluate_objective(self, parameters: FloatArray) -> _Evaluation:
        problem, score_count = self.problem, self.problem.loss.score_count
        coefficients, ranks = parameters[: len(self.scores)], parameters[len(self.scores) :]
        peaks, _ = problem.scale.interpolate_ranks(self.columns, ranks)
        ramps = compute_ramps(self.values, peaks[self.starts], peaks[self.starts + 1])
        degrees = (self.mixing @ ramps).reshape(self.offsets.shape)
        degrees += self.offsets
        features = np.ones((len(coefficients), problem.row_count), np.float32)
        np.multiply(degrees.prod(axis=0), self.signs[:, None], out=features[score_count:])
        expansion = problem.loss.compute_expansion(
            (self.routing * coefficients).astype(np.float32) @ features
        )
        # The logarithmic barrier keeps the peaks in order, and favors wide ramps.
        barrier = -_BARRIER_WEIGHT * np.log(self.differences @ ranks).sum()
        objective = expansion.value + self.ridges @ coefficients**2 / 2 + barrier
        return _Evaluation(parameters, ramps, degrees, features, expansion, float(objective))

    def linearize_objective(self, point: _Evaluation) -> tuple[FloatArray, FloatArray]:
        """The objective's gradient and its Gauss-Newton Hessian."""
        count, path_count = len(self.scores), len(self.path_ramps)
        coefficients, ranks = point.parameters[:count], point.parameters[count:]
        peaks, slopes = self.problem.scale.interpolate_ranks(self.columns, ranks)
        weights = np.tile(self.signs * coefficients[len(self.routing) :], len(self.offsets))
        cofactors = point.compute_cofactors().reshape(-1, self.problem.row_count)
        sensitivity = (self.path_mixing * weights).astype(np.float32) @ cofactors
        ramps = point.ramps[self.path_ramps]
        sensitivity *= (ramps > 0) & (ramps < 1)
        by_end = sensitivity * ramps
        jacobian = np.concatenate([point.features, sensitivity - by_end, by_end])
        scores = np.concatenate([self.scores, self.path_scores, self.path_scores])

        starts = self.starts[self.path_ramps]
        moved = np.concatenate([starts, starts + 1])
        widths = np.tile(np.maximum(peaks[starts + 1] - peaks[starts], MIN_RAMP_WIDTH), 2)
        chain = np.eye(len(jacobian), len(point.parameters))
        chain[count:] = 0
        chain[count + np.arange(2 * path_count), count + moved] = -slopes[moved] / widths
        gradient = point.expansion.project_gradient(jacobian, scores) @ chain
        hessian = point.expansion.project_hessian(jacobian, scores, jacobian, scores)
        hessian = chain.T @ hessian @ chain

        gradient[:count] += self.ridges * coefficients
        hessian[:count, :count] += np.diag(self.ridges)
        log_gap_jacobian = self.differences / (self.differences @ ranks)[:, None]
        gradient[count:] -= _BARRIER_WEIGHT * log_gap_jacobian.sum(axis=0)
        hessian[count:, count:] += _BARRIER_WEIGHT * log_gap_jacobian.T @ log_gap_jacobian
        return gradient, hessian

    def build_solution(self, point: _Evaluation) -> Solution:
        count = len(self.scores)
        ranks = dict(zip(self.peaks, point.parameters[count:].tolist(), strict=True))
        return Solution(
            [rule.move_peaks(ranks) for rule in self.rules],
            point.parameters[:count],
            self.scores,
            self.ridges,
            point.features,
            point.compute_cofactors(),
            point.expansion,
            point.objective,
        )


def refine_rules(
    problem: Problem,
    rules: Sequence[Conjunction],
    coefficients: FloatArray,
    iterations: int,
    *,
    goal: float = np.inf,
    move_peaks: bool = True,
) -> Solution:
    """Minimize the objective from `coefficients`, with weights >= 0 and ranks in [0, 1].

    It runs a few more than `iterations` steps if those are likely to bring it below `goal`.
    """
    network = _Network(problem, rules)
    point = network.evaluate_objective(np.concatenate([coefficients, network.initial_ranks]))
    count = len(coefficients)
    indices = np.arange(len(point.parameters))
    lower = np.where(indices < problem.loss.score_count, -np.inf, 0)
    upper = np.where(indices < count, np.inf, 1)
    damping = 1.0
    for iteration in range(1, iterations + _MAX_EXTRA_ITERATIONS + 1):
        gradient, hessian = network.linearize_objective(point)
        is_free = np.where(gradient > 0, point.parameters > lower, point.parameters < upper)
        is_free[count:] &= move_peaks
        # Only the peaks make the scores nonlinear, so they take most of the damping.
        diagonal = hessian.diagonal()
        metric = np.where(indices < count, 1e-3 * diagonal, 0.03 * diagonal + 10)
        hessian *= np.outer(is_free, is_free)
        gaps = network.differences @ point.parameters[count:]
        for attempt in range(_MAX_DAMPING_INCREASES):
            step = np.linalg.solve(hessian + np.diag(damping * metric), -gradient * is_free)
            step = (point.parameters + step).clip(lower, upper) - point.parameters
            shrinkage = (-network.differences @ step[count:] / gaps).max(initial=0)
            trial = network.evaluate_objective(
                point.parameters + step / max(2**attempt, shrinkage / _MAX_GAP_SHRINKAGE)
            )
            if trial.objective < point.objective:
                break
            damping *= 4
        else:
            break
        improvement, point, damping = point.objective - trial.objective, trial, damping / 4
        is_approaching_goal = 0 < point.objective - goal < 2 * improvement
        if not is_approaching_goal and (iteration >= iterations or improvement < _TOLERANCE):
            break
    return network.build_solution(point)


def fit_intercepts(problem: Problem) -> Solution:
    """The solution with no rules."""
    return refine_rules(problem, [], np.zeros(problem.loss.score_count), 10)
