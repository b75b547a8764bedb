"""The requirements of a rule-base: as constraints that guide the search, and as a proof."""

from collections.abc import Iterator

import numpy as np

from fuzzylang import analysis, ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError
from fuzzylang.engine.executor import ProgramExecutor
from fuzzylang.model import RuleBase

_UNIFORM_POINTS = 7
_DEFAULT_TOLERANCE = 1e-4


class RequirementChecker:
    """Compares tuned versions of a rule-base with what holds for the given one."""

    def __init__(self, rulebase: RuleBase, executor: ProgramExecutor) -> None:
        self._results = analysis.verify_requirements(rulebase)
        for result in self._results:
            if result.status == "refuted":
                raise InputError(
                    f'"{result.text}" does not hold before tuning: see `fuzzylang check`, and '
                    "correct the rules or the requirement"
                )
        self._has_gaps = _has_gaps(rulebase)
        system = executor.system
        self._breakpoint_indices = [
            np.unique(_list_positions(variable), return_index=True)[1] for variable in system.inputs
        ]
        values = _evaluate_grid(executor, [np.linspace(*v.range, 9) for v in system.inputs])
        extent = system.outputs[0].range or np.nan_to_num(values)
        self._output_scale = float(np.ptp(extent)) or 1.0

    def is_preserved(self, rulebase: RuleBase) -> bool:
        """Return whether what was proved is still proved, nothing is refuted, and no gap opens."""
        pairs = zip(self._results, analysis.verify_requirements(rulebase), strict=True)
        is_proved = all(after.status in (before.status, "proved") for before, after in pairs)
        return is_proved and (self._has_gaps or not _has_gaps(rulebase))

    def compute_margins(self, executor: ProgramExecutor) -> FloatArray:
        """Return by how much the requirements hold on a grid, in percent of the output's range.

        The grid includes the terms' breakpoints, where a table of rules has its extremes.
        """
        system, margins = executor.system, [np.zeros(0)]
        for requirement in system.requirements:
            axes = []
            for variable, indices in zip(system.inputs, self._breakpoint_indices, strict=True):
                low, high = requirement.domain.get(variable.index, variable.range)[:2]
                breakpoints = _list_positions(variable)[indices].clip(low, high)
                axes.append(np.sort(np.r_[breakpoints, np.linspace(low, high, _UNIFORM_POINTS)]))
            values = _evaluate_grid(executor, axes)
            margins += map(np.ravel, self._iterate_margins(requirement, axes, values))
        return np.nan_to_num(100 * np.concatenate(margins) / self._output_scale, nan=-100.0)

    def _iterate_margins(
        self, requirement: ir.Requirement, axes: list[FloatArray], values: FloatArray
    ) -> Iterator[FloatArray]:
        """Yield the distances from each bound. Half of the tolerance is left for the proof."""
        bounds = {"increases": (0, np.inf), "decreases": (-np.inf, 0)}.get(
            requirement.kind, requirement.bounds
        )
        widths: FloatArray | float = 1.0
        slack: FloatArray | float = 0.5 * _DEFAULT_TOLERANCE * self._output_scale
        if (axis := requirement.input) is not None:
            values = np.diff(values, axis=axis)
            widths = np.expand_dims(np.diff(axes[axis]), 1 - axis)
        if requirement.tolerance is not None:
            slack = 0.5 * requirement.tolerance * (widths if requirement.kind == "slope" else 1.0)
        for sign, bound in zip((1, -1), bounds, strict=True):
            if np.isfinite(bound):
                yield sign * (values - bound * widths) + slack


def _list_positions(variable: ir.Input) -> FloatArray:
    functions = (term.function for term in variable.terms if isinstance(term, ir.ShapeTerm))
    return np.array(
        [
            value
            for f in functions
            for value, kind in zip(
                f.parameters, f.shape.get_parameter_kinds(f.parameters), strict=True
            )
            if kind == "position"
        ]
    )


def _evaluate_grid(executor: ProgramExecutor, axes: list[FloatArray]) -> FloatArray:
    # A third input is the previous result of an output with `hold`.
    rows = np.zeros((*map(len, axes), executor.program.input_count))
    rows[..., 0], rows[..., 1] = axes[0][:, None], axes[1]
    values = executor.batch_runner.evaluate_rows(rows.reshape(-1, rows.shape[-1]))
    return values.reshape(rows.shape[:2])


def _has_gaps(rulebase: RuleBase) -> bool:
    return any(coverage.gaps for coverage in analysis.gaps(rulebase).values())
