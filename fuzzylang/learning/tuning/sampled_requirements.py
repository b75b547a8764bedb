"""Requirements at sample points, as nonlinear constraints on θ."""

from collections.abc import Sequence

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis.requirements import RequirementResult
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, RuleBaseError
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.levenberg_marquardt import LinearConstraints

_SAMPLE_COUNT = 1024
_PAIR_DISTANCE = 0.02
"""Between the two points of a sampled slope, as a fraction of the input's domain."""
_CLASS_MARGIN = 0.01
_MAX_PROJECTIONS = 8
_MAX_FAILURES = 10
"""After this many projections fail, as they do at kinks, a fit takes only steps that need none."""
_MAX_NEW_CONSTRAINTS = 32

type PairIndices = list[int] | slice


class SampledRequirement:
    """A requirement as margins that must not be negative, in units of the allowed violation.

    A margin is taken at a pair of points, which are equal unless the claim is about a slope.
    """

    def __init__(self, system: ir.System, result: RequirementResult) -> None:
        self._system, self._requirement = system, system.requirements[result.index]
        requirement, self.output = self._requirement, system.get_output(self._requirement.output)
        self.output_position = system.outputs.index(self.output)
        # The rest of the tolerance is for the points between the samples.
        (low, high), self._unit = requirement.bounds, result.tolerance / 4
        if requirement.kind == "class":
            low, self._unit = _CLASS_MARGIN, _CLASS_MARGIN / 4
        elif requirement.kind in ("increases", "decreases"):
            low, high = (0.0, high) if requirement.kind == "increases" else (low, 0.0)
            self._unit /= float(np.ptp(system.inputs[requirement.input or 0].range)) or 1.0
        self._limits = [(sign, x) for sign, x in ((1, low), (-1, high)) if np.isfinite(x)]
        self._pairs = np.empty((0, 2, len(system.inputs)))
        self._add_pairs(self._draw_pairs())

    def _draw_pairs(self) -> FloatArray:
        random, columns = np.random.default_rng(0), []
        for variable in self._system.inputs:
            whole = (*variable.range, variable.categories)
            low, high, categories = self._requirement.domain.get(variable.index, whole)
            if categories:
                codes = [variable.codes[variable.categories.index(name)] for name in categories]
                values = np.sort(random.choice(codes, (_SAMPLE_COUNT, 2)))
            else:
                shares = random.uniform(-0.1, 1.1, (_SAMPLE_COUNT, 1)) + np.array(
                    [0, _PAIR_DISTANCE]
                )
                values = np.clip(low + shares * (high - low), low, high)
            columns.append(
                values if variable.index == self._requirement.input else values[:, [1, 1]]
            )
        return np.dstack(columns)

    def add_counterexample(self, result: RequirementResult) -> None:
        """Add the points of a refuted requirement to the samples."""
        rows = [
            [
                variable.codes[variable.categories.index(x)] if isinstance(x, str) else x
                for variable, x in zip(self._system.inputs, point.values(), strict=True)
            ]
            for point in result.counterexample
        ]
        if rows:
            self._add_pairs(np.array([[rows[0], rows[-1]]]))

    def _add_pairs(self, pairs: FloatArray) -> None:
        self._reserves: FloatArray | None = None
        if (axis := self._requirement.input) is not None:
            pairs = pairs[pairs[:, 0, axis] < pairs[:, 1, axis]]
        # The order of classes has no derivative, so only the prover checks it.
        if not self.output.categories or self._requirement.kind == "class":
            self._pairs = np.unique(np.vstack([self._pairs, pairs]), axis=0)

    def reserve_margins(self, initial: Approximator, fraction: float) -> None:
        """Require `fraction` of each margin of `initial`, until more pairs are added."""
        self._reserves = None
        [margins] = _evaluate_margins(initial, [(self, slice(None))])
        self._reserves = fraction * np.fmax(margins, 0.0)

    def get_points(self, indices: PairIndices) -> FloatArray:
        """Return the distinct points of the pairs at `indices`, as rows by inputs."""
        pairs = self._pairs[indices]
        if self._requirement.input is None:
            return pairs[:, 1]
        return np.vstack([pairs[:, 0], pairs[:, 1]])

    def compute_margins(self, values: FloatArray, indices: PairIndices) -> FloatArray:
        """Return pairs by limits by (margin, *∂margin/∂θ), for the pairs at `indices`.

        `values` is `get_points(indices)` by the output's columns by (F, *ζ). ζ may be empty.
        """
        if not len(values):
            return np.empty((0, 1, values.shape[2]))
        if (category := self._requirement.category) is not None:
            values = values[:, [category]] - np.delete(values, category, axis=1)
        elif (axis := self._requirement.input) is not None:
            start, end = np.split(values, 2)
            values = (end - start) / np.diff(self._pairs[indices][:, :, axis])[:, :, None]
        is_value = np.arange(values.shape[2]) == 0
        margins = np.hstack([sign * (values - x * is_value) for sign, x in self._limits])
        reserves = 0.0 if self._reserves is None else self._reserves[indices] * is_value
        return np.asarray(margins / self._unit - reserves)


def _evaluate_margins(
    model: Approximator,
    selection: Sequence[tuple[SampledRequirement, PairIndices]],
    *,
    with_derivatives: bool = False,
) -> list[FloatArray]:
    """Return `compute_margins` of each sample, from one evaluation of `model`.

    A finite difference builds an engine, which costs much more than evaluating the points.
    """
    blocks = [sample.get_points(indices) for sample, indices in selection]
    model = model.select_outputs(sample.output.name for sample, _ in selection)
    points, slices = np.vstack(blocks), model.column_slices
    shape = len(points), slices[-1].stop
    values = model(points).reshape(*shape, 1)
    if with_derivatives:
        values = np.dstack([values, np.nan_to_num(model.zeta(points)).reshape(*shape, -1)])
    parts = np.split(values, np.cumsum([len(block) for block in blocks[:-1]], dtype=int))
    return [
        sample.compute_margins(part[:, slices[sample.output_position]], indices)
        for (sample, indices), part in zip(selection, parts, strict=True)
    ]


def _select_violated_pairs(margins: FloatArray) -> list[int]:
    """Return the indices of some violated pairs, at evenly spaced ranks from the worst."""
    margins = margins.min(axis=(1, 2), initial=0.0)
    violated = np.argsort(margins)[: np.count_nonzero(margins < -1)]
    return list(violated[:: 1 + len(violated) // _MAX_NEW_CONSTRAINTS])


class RequirementConstraints(LinearConstraints):
    """Linear constraints, and sampled requirements that each projection linearizes anew."""

    model: Approximator
    samples: Sequence[SampledRequirement]
    failure_count = 0

    @classmethod
    def extend_constraints(
        cls, base: LinearConstraints, model: Approximator, samples: Sequence[SampledRequirement]
    ) -> LinearConstraints:
        """Return `base` together with `samples`, for the parameters of `model`."""
        constraints = cls(*base)
        constraints.model, constraints.samples = model, samples
        return constraints

    def is_feasible(self, theta: FloatArray) -> bool:
        """Return whether θ satisfies the linear constraints and every sample."""
        return super().is_feasible(theta) and not any(
            self._find_violated_pairs(self.model.with_theta(theta))
        )

    def _find_violated_pairs(self, model: Approximator) -> list[list[int]]:
        margins = _evaluate_margins(model, [(sample, slice(None)) for sample in self.samples])
        return list(map(_select_violated_pairs, margins))

    def project_point(self, theta: FloatArray, metric: FloatArray) -> FloatArray:
        """Return a feasible point near θ, by Newton's method on the violated samples."""
        target = super().project_point(theta, metric)
        active: list[list[int]] = [[] for _ in self.samples]
        for _ in range(_MAX_PROJECTIONS):
            try:
                model = self.model.with_theta(target)
                violated = self._find_violated_pairs(model)
            except (RuleBaseError, InputError) as error:
                raise np.linalg.LinAlgError(error) from error
            if not any(violated):
                return target
            if self.failure_count >= _MAX_FAILURES:
                break
            active = [sorted({*old, *new}) for old, new in zip(active, violated, strict=True)]
            selection = [(s, i) for s, i in zip(self.samples, active, strict=True) if i]
            parts = _evaluate_margins(model, selection, with_derivatives=True)
            rows = np.vstack([part.reshape(-1, 1 + len(theta)) for part in parts])
            # A margin that no parameter moves would make the projection singular.
            is_movable = np.abs(rows[:, 1:]) @ model.parameter_map.scales > 1
            rows = rows[is_movable & np.isfinite(rows[:, 0])]
            bounds = rows[:, 1:] @ target - rows[:, 0] - 0.01
            target = LinearConstraints(
                np.vstack([self.matrix, rows[:, 1:]]), np.append(self.lower_bounds, bounds)
            ).project_point(theta if model.linear else target, metric)
        self.failure_count += 1
        raise np.linalg.LinAlgError("no step satisfies the requirements")
