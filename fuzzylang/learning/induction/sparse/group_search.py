"""The search for three or more classes, in which one premise may support several of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from fuzzylang.learning.induction.sparse.model import FloatArray, IndexArray
from fuzzylang.learning.induction.sparse.problem import Conjunction, group_by_premise
from fuzzylang.learning.induction.sparse.refinement import Solution
from fuzzylang.learning.induction.sparse.search import (
    MAX_INITIAL_LOG_ODDS,
    Move,
    Node,
    RuleSearch,
)

MAX_CONCLUSIONS = 4
_CONCLUSION_COST = 0.25
"""The cost of a further conclusion, relative to that of a premise with one predicate."""
_GROUP_SEED_COUNT = 6


class GroupSearch(RuleSearch):
    """Conjunctions with the same predicates form one rule, which is added or removed as a whole."""

    @property
    def _group_size(self) -> int:
        # Raising the score of every class would change no probability.
        return min(MAX_CONCLUSIONS, self.problem.loss.class_count - 1)

    def _compute_conclusion_cost(self, penalty: float) -> float:
        return _CONCLUSION_COST * self.compute_premise_cost(1, penalty)

    def compute_costs(self, rules: Sequence[Conjunction], penalty: float) -> FloatArray:
        """The first conjunction of a rule bears the cost of its premise."""
        costs = np.full(len(rules), self._compute_conclusion_cost(penalty))
        for first, *_ in group_by_premise(rules):
            costs[first] = self.compute_premise_cost(len(rules[first].predicates), penalty)
        return costs

    def _list_seeds(self, solution: Solution) -> list[Node]:
        """Each class alone, and the groups of classes that single predicates support most."""
        seeds = super()._list_seeds(solution)
        gains = np.maximum(self._compute_gains(solution, seeds), 0)
        gains[gains < np.sort(gains, axis=0)[-self._group_size]] = 0
        norms = np.linalg.norm(gains, axis=0)
        groups: dict[bytes, Node] = {}
        for candidate in np.argsort(-norms, kind="stable")[: np.count_nonzero(norms)][:100]:
            direction = gains[:, candidate] / norms[candidate]
            key = (direction > direction.max() / 2).tobytes()
            groups.setdefault(key, seeds[direction.argmax()]._replace(direction=direction))
        return seeds + list(groups.values())[:_GROUP_SEED_COUNT]

    def propose_moves(self, solution: Solution, penalty: float) -> Iterator[Move]:
        """Moves that each add or exchange a different rule, or remove one, by decreasing gain."""
        loss, expansion, size = self.problem.loss, solution.expansion, self._group_size
        first, groups = loss.score_count, group_by_premise(solution.rules)
        premises = {frozenset(solution.rules[g[0]].predicates): i for i, g in enumerate(groups)}
        nodes = {frozenset(n.rule.predicates): n for n in self._screen_conjunctions(solution)}
        # An existing premise may exchange its classes.
        nodes |= {frozenset(n.rule.predicates): n for n in self._list_rule_nodes(solution)}
        if not nodes:
            return
        strengths = np.array([node.strength for node in nodes.values()])
        classes = self._choose_classes(solution, list(nodes.values()), strengths)
        covariance, newton_step = solution.solve_newton_step()

        # The Schur complement of each node's features, one for each of its classes.
        new, new_scores = np.repeat(strengths, size, axis=0), classes.ravel()
        cross = expansion.project_hessian(
            solution.features, solution.score_indices, new, new_scores
        )
        cross = cross.T.reshape(len(nodes), size, -1)
        assert expansion.coupling is not None
        coupled = (new * expansion.coupling[new_scores]).reshape(len(nodes), size, -1)
        diagonal = np.take_along_axis(strengths**2 @ expansion.diagonal.T, classes, axis=1)
        ridges = (1 + 1e-4) * diagonal + self.problem.hyperparameters.ridge
        projections = cross @ covariance
        inverse = np.linalg.inv(
            np.eye(size) * ridges[..., None] - coupled @ coupled.mT - projections @ cross.mT
        )
        slopes = expansion.project_gradient(new, new_scores).reshape(-1, size) + cross @ newton_step
        weights = -np.matvec(inverse, slopes)
        conclusion_cost = self._compute_conclusion_cost(penalty)
        gains = conclusion_cost - np.vecdot(weights, slopes) / 2
        gains -= [self.compute_premise_cost(len(premise), penalty) for premise in nodes]
        refitted = solution.coefficients + newton_step - np.vecmat(weights, projections)
        costs = self.compute_costs(solution.rules, penalty)

        # Row 0 removes nothing, and each further row constrains one rule's weights to 0.
        removals = [np.empty(0, np.intp), *(np.add(group, first) for group in groups)]
        table, is_kept = [], []
        for removed in removals:
            shifts = inverse @ projections[..., removed]
            block = covariance[np.ix_(removed, removed)] + projections[..., removed].mT @ shifts
            precision = np.linalg.inv(block)
            multipliers = np.matvec(precision, refitted[:, removed])
            final_weights = weights + np.matvec(shifts, multipliers)
            variances = np.diagonal(inverse - shifts @ precision @ shifts.mT, axis1=1, axis2=2)
            benefits = final_weights**2 / (2 * np.maximum(variances, 1e-12))
            is_kept.append((final_weights > 0) & (benefits > conclusion_cost))
            losses = np.vecdot(multipliers, refitted[:, removed]) / 2
            losses += np.where(is_kept[-1], conclusion_cost, benefits).sum(axis=1)
            total = gains - losses + costs[removed - first].sum()
            table.append(np.where(is_kept[-1].any(axis=1), total, -np.inf))
        move_gains = np.array(table).T
        if len(groups) >= self.max_rules:
            move_gains[:, 0] = -np.inf
        for index, premise in enumerate(nodes):
            if premise in premises:
                move_gains[index, np.arange(len(removals)) != premises[premise] + 1] = -np.inf

        optimum = solution.coefficients + newton_step
        candidates: list[tuple[float, IndexArray, list[tuple[Conjunction, FloatArray]]]] = []
        for removed in removals[1:]:
            multipliers = np.linalg.solve(covariance[np.ix_(removed, removed)], optimum[removed])
            gain = costs[removed - first].sum() - multipliers @ optimum[removed] / 2
            candidates.append((float(gain), removed, []))
        for index, (node, row) in enumerate(zip(nodes.values(), move_gains, strict=True)):
            if row[choice := int(row.argmax())] > -np.inf:
                kept = classes[index, is_kept[choice][index]].tolist()
                added = [(Conjunction(node.rule.predicates, k), node.strength) for k in kept]
                candidates.append((row[choice], removals[choice], added))
        for gain, removed, added in sorted(candidates, key=lambda item: -item[0]):
            rules = [r for i, r in enumerate(solution.rules, first) if i not in removed]
            rules += [rule for rule, _ in added]
            if set(rules) != set(solution.rules):
                yield Move(
                    rules, self._estimate_coefficients(solution, removed, added), float(gain)
                )

    def _choose_classes(
        self, solution: Solution, nodes: Sequence[Node], strengths: FloatArray
    ) -> IndexArray:
        """For each node, the classes whose weights would be the most significant."""
        curvature = solution.expansion.compute_curvature()
        means = strengths @ curvature.T
        variances = strengths**2 @ curvature.T - means**2 / (curvature.sum(axis=1) + 1e-9)
        variances = np.maximum(variances, 0) + self.problem.hyperparameters.ridge
        replaced = np.array([node.replaced_weight * node.direction for node in nodes])
        statistics = replaced * variances - strengths @ solution.expansion.gradient.T
        return np.argsort(-statistics / np.sqrt(variances), kind="stable")[:, : self._group_size]

    def _estimate_coefficients(
        self,
        solution: Solution,
        removed: IndexArray,
        added: Sequence[tuple[Conjunction, FloatArray]],
    ) -> FloatArray:
        """Minimize the quadratic expansion with the coefficients `removed` at 0."""
        expansion, count = solution.expansion, len(solution.coefficients)
        features = np.vstack([solution.features, *(strength for _, strength in added)])
        scores = np.append(solution.score_indices, [r.direction for r, _ in added]).astype(np.intp)
        ridges = np.append(solution.ridges, [self.problem.hyperparameters.ridge] * len(added))
        start = np.append(solution.coefficients, np.zeros(len(added)))
        hessian = expansion.project_hessian(features, scores, features, scores)
        hessian += np.diag(ridges + 1e-5 * hessian.diagonal())
        gradient = expansion.project_gradient(features, scores) + ridges * start
        gradient -= hessian[:, removed] @ start[removed]
        kept = np.delete(np.arange(len(start)), removed)
        step = -np.linalg.solve(hessian[np.ix_(kept, kept)], gradient[kept])
        if not len(removed):
            # Newton's step overshoots where a class is still improbable.
            step /= max(1.0, float(step[count:].max()) / MAX_INITIAL_LOG_ODDS)
        coefficients = start[kept] + step
        first = self.problem.loss.score_count
        coefficients[first:] = np.maximum(coefficients[first:], 0)
        return np.asarray(coefficients)
