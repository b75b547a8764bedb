"""The difference between two rule-bases in one output, sampled over one or two inputs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis import OutputDifference
from fuzzylang.data.arrays import FloatArray
from fuzzylang.model import RuleBase
from fuzzylang.model.names import find_category, normalize_name
from fuzzylang.plot.data.response import (
    ResponseGrid,
    ResponseSlice,
    find_gaps,
    select_axes,
    to_engine,
)
from fuzzylang.plot.data.variables import get_default_values


class DifferenceSlice:
    """New minus old, or 1 where a class changes. The slice contains the largest change."""

    def __init__(self, old: RuleBase, new: RuleBase, name: str, change: OutputDifference) -> None:
        system = ir.resolve_rulebase(old)
        output = system.get_output(system.variable_indices[name])
        self.point = dict(change.point) if change.is_different and change.point else {}
        self.tolerance = change.tolerance
        numbers = [x for x in (change.old_value, change.new_value) if isinstance(x, float)]
        self.point_value = numbers[1] - numbers[0] if numbers[1:] else float(not numbers)
        held = {v.name: self.point[v.name] for v in system.inputs if self.point}
        axes = select_axes(system, output, [key for key, value in held.items() if value is None])
        self.response = ResponseSlice(to_engine(old), output, axes, held, find_gaps(old)[name])
        grid = self.response.sample_grid(601 if len(axes) == 1 else 161)
        # A narrow change may lie between the samples.
        coordinates = [
            x if v.categories or held.get(v.name) is None else np.union1d(x, [held[v.name]])
            for v, x in zip(axes, grid.coordinates, strict=True)
        ]
        before = self.response.evaluate_grid(self.response.engine, coordinates)
        after = self._evaluate_new(new, coordinates)
        values = after - before
        if output.categories:
            values = ((after != before) & ~(np.isnan(after) & np.isnan(before))).astype(float)
        self.grid = ResponseGrid(coordinates, values, np.isnan(values))

    def _evaluate_new(self, new: RuleBase, coordinates: Sequence[FloatArray]) -> FloatArray:
        """Return the new results, with the old codes for classes."""
        response, system = self.response, ir.resolve_rulebase(new)
        meshes = np.broadcast_arrays(*np.meshgrid(*coordinates))
        columns = response.held | {v.name: x for v, x in zip(response.axes, meshes, strict=True)}
        old_inputs = {normalize_name(v.name): v for v in response.system.inputs}
        arguments: list[Any] = []
        for variable, default in zip(system.inputs, get_default_values(system), strict=False):
            if source := old_inputs.get(normalize_name(variable.name)):
                arguments.append(_convert_codes(columns[source.name], source, variable, math.nan))
            else:
                value = self.point.get(variable.name, default)
                is_category = isinstance(value, str)
                arguments.append(
                    variable.codes[variable.categories.index(str(value))] if is_category else value
                )
        results, _ = to_engine(new).evaluate_columns(
            [np.broadcast_to(x, meshes[0].shape) for x in arguments]
        )
        index = [normalize_name(y.name) for y in system.outputs].index(
            normalize_name(response.output.name)
        )
        return _convert_codes(results[index], system.outputs[index], response.output, math.inf)


def _convert_codes(
    values: Any, source: ir.Variable, target: ir.Variable, unknown: float
) -> FloatArray:
    """Return `values` with each code of `source` replaced by that of the category in `target`."""
    converted = np.array(values, float)
    for category, code in zip(source.categories, source.codes, strict=True):
        index = find_category(target.categories, category)
        converted[np.asarray(values) == code] = unknown if index is None else target.codes[index]
    return converted
