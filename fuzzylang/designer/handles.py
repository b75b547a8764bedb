"""The points of a term plot that can be dragged, and the number that each one changes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fuzzylang.diagnostics import ModelPath
from fuzzylang.model import Partition, Variable
from fuzzylang.shapes import SHAPES, Shape

_OFFSET_FACTORS = (1.0, -1.0, 0.25, 0.1)
"""Where a width's handle may be, in widths from the center. The first on a slope is used."""
_RATE_OFFSET = 2.0
"""The handle of a sigmoid's slope is at center + _RATE_OFFSET / slope."""


@dataclass(frozen=True)
class Handle:
    """A point on a curve. Its `x` determines the number at `path`."""

    label: str
    term: str
    path: ModelPath
    x: float
    y: float
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """The values of `x` that keep the term valid."""
    origin: float = 0.0
    factor: float = 1.0
    exponent: int = 1
    """x = origin + factor * number ** exponent, where the exponent is 1 or -1."""

    def compute_number(self, x: float) -> float:
        """Return the number that puts the handle at `x`, or as near to it as is valid."""
        x = min(max(x, self.bounds[0]), self.bounds[1])
        number = ((x - self.origin) / self.factor) ** self.exponent
        return float(f"{number:.{12 if self.exponent == 1 else 3}g}")


def find_handles(variable: Variable, path: ModelPath, step: float) -> Iterator[Handle]:
    """Yield the handles of the terms that `variable`, which is at `path`, declares.

    `step` is the least distance between two positions that must differ.
    """
    indices = {term.name: index for index, term in enumerate(variable.terms)}
    for item in variable.get_term_declarations():
        if isinstance(item, Partition):
            peaks = (-math.inf, *item.peaks, math.inf)
            for index, name in enumerate(item.names):
                before, peak, after = peaks[index : index + 3]
                bounds = min(before + step, peak), max(after - step, peak)
                number_path = (*path, "terms", indices[name], "parameters", 1)
                yield Handle(f"{name} peak", name, number_path, peak, 1.0, bounds)
            continue
        term_path = (*path, "terms", indices[item.name])
        if item.shape:
            shape = SHAPES[item.shape]
            yield from _find_shape_handles(
                item.name, "", term_path, shape, item.parameters, item.height, step
            )
        if item.lower:
            shape, parameters = SHAPES[item.lower.shape], item.lower.parameters
            height = item.height if item.lower_height is None else item.lower_height
            yield from _find_shape_handles(
                item.name, "lower ", (*term_path, "lower"), shape, parameters, height, step
            )


def _find_shape_handles(
    term: str,
    prefix: str,
    path: ModelPath,
    shape: Shape,
    parameters: Sequence[float],
    height: float,
    step: float,
) -> Iterator[Handle]:
    kinds = shape.get_parameter_kinds(parameters)
    positions = [index for index, kind in enumerate(kinds) if kind == "position"]
    corners = list(shape.corners(*parameters)) if shape.corners and shape.is_ordered else []
    center = 0.0
    for index, (value, kind) in enumerate(zip(parameters, kinds, strict=True)):
        name = f"x{index // 2 + 1}" if shape.is_variadic else shape.parameters[index]
        identity = f"{term} {prefix}{name}", term, (*path, "parameters", index)
        if kind == "position":
            center, rank = value, positions.index(index)
            # At a vertical edge the membership is that of the top corner, for both handles.
            has_corner = len(corners) == len(positions)
            y = corners[rank][1] if has_corner else shape.compute_membership(value, parameters)
            neighbors = (-math.inf, *(parameters[i] for i in positions), math.inf)
            gap = step * shape.has_distinct_positions
            bounds = neighbors[rank] + gap, neighbors[rank + 2] - gap
            if not shape.is_ordered:
                bounds = -math.inf, math.inf
            yield Handle(*identity, value, height * y, bounds)
        elif kind in ("width", "rate"):
            exponent = 1 if kind == "width" else -1
            factors = _OFFSET_FACTORS if kind == "width" else (_RATE_OFFSET,)
            xs = {factor: center + factor * value**exponent for factor in factors}
            points = [(f, x, shape.compute_membership(x, parameters)) for f, x in xs.items()]
            factor, x, y = next((point for point in points if 0.1 < point[2] < 0.9), points[0])
            bounds = (center + step, math.inf) if x > center else (-math.inf, center - step)
            yield Handle(*identity, x, height * y, bounds, center, factor, exponent)
