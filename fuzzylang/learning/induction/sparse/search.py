"""Proposing the addition, exchange or removal of a rule, from the loss's quadratic expansion."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzylang.learning.induction.sparse.candidates import CandidatePool
from fuzzylang.learning.induction.sparse.model import FloatArray
from fuzzylang.learning.induction.sparse.problem import Conjunction, Problem, group_by_premise
from fuzzylang.learning.induction.sparse.refinement import Solution

_BEAM_WIDTH = 6
_CHILDREN_PER_PARENT = 2
# A rule must lower the mean loss by this, so large tables do not fill up with negligible rules.
_MIN_GAIN_PER_ROW = 1e-3
MAX_INITIAL_LOG_ODDS = 4.0


class Move(NamedTuple):
    """New rules, initial coefficients for them, and the predicted decrease of the criterion."""

    rules: list[Conjunction]
    coefficients: FloatArray
    gain: float


class Node(NamedTuple):
    """A conjunction, its strengths, and the unit vector along which it moves the scores."""

    rule: Conjunction
    strength: FloatArray
    direction: FloatArray
    replaced_weight: float = 0.0
    """The norm of the weights of the rule that it is meant to replace, if any."""
    replaced_index: int = 0
    """That rule's row of `Solution.features`."""


@dataclass
class RuleSearch:
    """Beam search screens conjunctions; the best are scored with all weights refitted."""

    problem: Problem
    max_rules: int
    max_conditions: int

    def __post_init__(self) -> None:
        self._pool = CandidatePool(self.problem)

    def compute_costs(self, rules: Sequence[Conjunction], penalty: float) -> FloatArray:
        """The log-likelihood that each rule must add in order to be kept."""
        return np.array([self.compute_premise_cost(len(r.predicates), penalty) for r in rules])

    def compute_premise_cost(self, length: int, penalty: float) -> float:
        """The cost of a premise with `length` predicates."""
        predicate_cost = penalty * math.log(2 + len(self._pool.predicates))
        return _MIN_GAIN_PER_ROW * self.problem.loss.total_weight + predicate_cost * length

    def propose_moves(self, solution: Solution, penalty: float) -> Iterator[Move]:
        """Moves that each add a different rule, or only remove one, in decreasing order of gain."""
        loss, expansion = self.problem.loss, solution.expansion
        ridge, _, length_discount = self.problem.hyperparameters
        nodes = self._screen_conjunctions(solution)
        if not nodes:
            return
        first = loss.score_count
        features, scores = solution.features, solution.score_indices
        covariance, newton_step = solution.solve_newton_step()

        # Each new feature, less its projection on the existing ones (a Schur complement).
        directions = [node.rule.direction for node in nodes]
        new_scores = loss.score_indices[directions]
        new = np.array([node.strength for node in nodes])
        new *= loss.signs[directions].astype(np.float32)[:, None]
        cross = expansion.project_hessian(features, scores, new, new_scores).T
        projections = cross @ covariance
        curvatures = np.vecdot(new * new, expansion.compute_curvature()[new_scores])
        curvatures = np.maximum(curvatures - np.vecdot(projections, cross), 0) + ridge
        weights = -(expansion.project_gradient(new, new_scores) + cross @ newton_step) / curvatures
        gains = weights**2 * curvatures / 2 - self.compute_costs(
            [node.rule for node in nodes], penalty
        )

        # A last candidate with no effect turns an exchange into a removal.
        projections = np.vstack([projections, np.zeros(len(scores))])
        curvatures, weights, gains = np.r_[curvatures, np.inf], np.r_[weights, 0], np.r_[gains, 0]
        refitted = solution.coefficients + newton_step - projections * weights[:, None]
        variances = covariance.diagonal() + projections**2 / curvatures[:, None]
        multipliers = refitted / variances
        # Column j removes coefficient j. An intercept is never removed, so column 0 is an addition.
        table = gains[:, None] - np.maximum(refitted, 0) * multipliers / 2
        table[:, first:] += self.compute_costs(solution.rules, penalty)
        table[:, :first], multipliers[:, :first] = -np.inf, 0
        if len(solution.rules) < self.max_rules:
            lengths = np.array([len(node.rule.predicates) for node in nodes])
            table[:-1, 0] = np.minimum(gains[:-1], gains[:-1] * length_discount ** (lengths - 1))
        weights = weights[:, None] + projections * multipliers / curvatures[:, None]
        table[:-1][weights[:-1] <= 0] = -np.inf

        for index in np.argsort(-table.max(axis=1), kind="stable"):
            removed = int(table[index].argmax())
            if table[index, removed] == -np.inf:
                return
            weight = weights[index, removed]
            if not removed and loss.class_count:
                # Newton's step overshoots where a class is still improbable.
                weight = min(weight, MAX_INITIAL_LOG_ODDS)
            coefficients = solution.coefficients + newton_step - projections[index] * weight
            coefficients -= covariance[removed] * multipliers[index, removed]
            rules = list(solution.rules)
            if removed:
                del rules[removed - first]
                coefficients = np.delete(coefficients, removed)
            if index < len(nodes):
                rules.append(nodes[index].rule)
                coefficients = np.append(coefficients, weight)
            coefficients[first:] = np.maximum(coefficients[first:], 0)
            yield Move(rules, coefficients, float(table[index, removed]))

    def _screen_conjunctions(self, solution: Solution) -> list[Node]:
        """New conjunctions, and existing ones with a predicate added, replaced or removed."""
        self._pool.update_partitions(solution.rules)
        if not self._pool.predicates:
            return []
        first, parents = self.problem.loss.score_count, []
        for node in self._list_rule_nodes(solution):
            predicates, index = node.rule.predicates, node.replaced_index - first
            if len(predicates) < self.max_conditions:
                parents.append(node)
            for slot in range(len(predicates)):
                shorter = node.rule._replace(predicates=predicates[:slot] + predicates[slot + 1 :])
                parents.append(
                    node._replace(rule=shorter, strength=solution.cofactors[slot, index])
                )
        nodes = [node for node in parents if node.rule.predicates]
        beam = self._list_seeds(solution)
        for _ in range(self.max_conditions):
            gains = self._compute_gains(solution, beam + parents)
            for parent, parent_gains in zip(parents, gains[len(beam) :], strict=True):
                nodes += self._select_children([parent], parent_gains[None], _CHILDREN_PER_PARENT)
            children = self._select_children(beam, gains[: len(beam)], 2 * _BEAM_WIDTH)
            nodes += children
            beam, parents = children[:_BEAM_WIDTH], []
            if not beam:
                break
        unique = {(frozenset(node.rule.predicates), node.rule.direction): node for node in nodes}
        for rule in solution.rules:
            unique.pop((frozenset(rule.predicates), rule.direction), None)
        return list(unique.values())

    def _list_rule_nodes(self, solution: Solution) -> list[Node]:
        """A node for each distinct premise of the solution."""
        loss, nodes = self.problem.loss, []
        for group in group_by_premise(solution.rules):
            indices, rule = np.add(group, loss.score_count), solution.rules[group[0]]
            weights = np.zeros(loss.score_count)
            weights[solution.score_indices[indices]] = solution.coefficients[indices] + 1e-12
            norm = float(np.linalg.norm(weights))
            direction = loss.signs[rule.direction] * weights / norm
            strength = np.abs(solution.features[indices[0]])
            nodes.append(Node(rule, strength, direction, norm, indices[0]))
        return nodes

    def _list_seeds(self, solution: Solution) -> list[Node]:
        """The empty conjunctions from which the beam starts."""
        loss, ones = self.problem.loss, solution.features[0]
        vectors = np.eye(loss.score_count)[loss.score_indices] * loss.signs[:, None]
        return [Node(Conjunction((), index), ones, vector) for index, vector in enumerate(vectors)]

    def _compute_gains(self, solution: Solution, nodes: Sequence[Node]) -> FloatArray:
        """The score statistic of each node times each candidate, with only the intercept refit."""
        pool, vectors = self._pool, np.array([node.direction for node in nodes], np.float32)
        gradients, hessians = solution.expansion.project_directions(vectors)
        totals = hessians.sum(axis=1, keepdims=True) + 1e-9
        # A node that replaces a rule is scored on the gradient without that rule.
        replaced = np.abs(solution.features[[node.replaced_index for node in nodes]])
        replaced *= np.array([[node.replaced_weight] for node in nodes], np.float32)
        gradients -= hessians * replaced
        gradients -= hessians * (gradients.sum(axis=1, keepdims=True) / totals)
        strengths = np.array([node.strength for node in nodes])
        hessians *= strengths
        products = (pool.degrees @ np.concatenate([gradients * strengths, hessians]).T).T
        slopes, means = products[: len(nodes)], products[len(nodes) :]
        variances = (pool.squares @ (hessians * strengths).T).T - means**2 / totals
        gains = -slopes / np.sqrt(
            np.maximum(variances, 0) + self.problem.hyperparameters.ridge + 1e-6 * totals
        )
        gains *= pool.allowed[[node.rule.direction for node in nodes]]
        for index, node in enumerate(nodes):
            for predicate in node.rule.predicates:
                gains[index, pool.find_redundant_candidates(predicate)] = 0
        return np.asarray(gains)

    def _select_children(self, nodes: Sequence[Node], gains: FloatArray, count: int) -> list[Node]:
        """The best `count` extensions of `nodes`, no two with the same columns and direction."""
        pool, flat = self._pool, gains.ravel()
        best = np.argpartition(-flat, min(6 * count, flat.size - 1))[: 6 * count]
        children: dict[object, Node] = {}
        for position in best[np.argsort(-flat[best], kind="stable")].tolist():
            if len(children) == count or flat[position] <= 0:
                break
            index, candidate = divmod(position, gains.shape[1])
            node = nodes[index]
            predicates = (*node.rule.predicates, pool.predicates[candidate])
            tests = [(item.column, item.category, item.negated) for item in predicates]
            key = (frozenset(tests), node.rule.direction)
            if key not in children:
                rule = Conjunction(predicates, node.rule.direction)
                children[key] = node._replace(
                    rule=rule, strength=node.strength * pool.degrees[candidate]
                )
        return list(children.values())
