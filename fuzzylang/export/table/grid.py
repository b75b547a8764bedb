"""One output's table, and the integer arithmetic that the exported code does on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzylang.export.table.encoding import RESERVED_CODE, Codes, Encoding, FloatArray

type Evaluate = Callable[[FloatArray], FloatArray]
"""Maps an array with one row for each point to the exact results; NaN where there is none."""

HALF = 0x8000
"""One half, as a fraction with 16 bits."""


def compute_reciprocals(breakpoints: Codes) -> Codes:
    """Return 2³² / width for each interval, so that the target needs no division.

    It is 0 where the offset is always 0: for a width of 1, and at the last breakpoint.
    """
    return np.append((2**32 // np.diff(breakpoints)) % 2**32, 0)


def locate_codes(breakpoints: Codes, codes: Codes) -> tuple[Codes, Codes]:
    """Return the interval of each code, and the 16-bit fraction of it that lies below the code."""
    indices = np.searchsorted(breakpoints, codes, side="right") - 1
    offsets = codes - breakpoints[indices]
    return indices, (offsets * compute_reciprocals(breakpoints)[indices]) >> 16


def encode_points(inputs: Sequence[Encoding], points: FloatArray) -> Codes:
    """Encode an array with one column for each input."""
    codes = np.empty(points.shape, np.int64)
    for axis, encoding in enumerate(inputs):
        codes[:, axis] = encoding.encode(points[:, axis])
    return codes


def decode_points(inputs: Sequence[Encoding], codes: Codes) -> FloatArray:
    """Decode an array with one column for each input."""
    points = np.empty(codes.shape)
    for axis, encoding in enumerate(inputs):
        points[:, axis] = encoding.decode(codes[:, axis])
    return points


def make_product(axes: Sequence[Codes]) -> Codes:
    """Return the Cartesian product, with one row for each point and the last axis fastest."""
    if not axes:
        return np.empty((1, 0), np.int64)
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


@dataclass(frozen=True, eq=False)
class Grid:
    """The codes of one output at the breakpoints of the inputs that it reads."""

    inputs: tuple[Encoding, ...]
    output: Encoding
    breakpoints: tuple[Codes, ...]
    values: Codes
    """With one dimension for each input."""

    @property
    def strides(self) -> list[int]:
        """The distance in the flattened `values` between neighbours along each axis."""
        return [int(np.prod(self.values.shape[axis + 1 :])) for axis in range(len(self.inputs))]

    def look_up(self, codes: Codes) -> Codes:
        """Return what the exported C returns for each row of input codes, bit for bit."""
        starts, cells = np.zeros(len(codes), np.int64), []
        for axis, stride in enumerate(self.strides):
            indices, fractions = locate_codes(self.breakpoints[axis], codes[:, axis])
            starts += stride * (indices + (self.output.is_discrete & (fractions >= HALF)))
            if not self.output.is_discrete and not self.inputs[axis].is_discrete:
                cells.append((np.where(fractions > 0, stride, 0), fractions))
        return _interpolate_cells(self.values.ravel(), starts, cells)


def _interpolate_cells(values: Codes, starts: Codes, cells: list[tuple[Codes, Codes]]) -> Codes:
    if not cells:
        return values[starts]
    (strides, fractions), *rest = cells
    left, right = (
        _interpolate_cells(values, starts, rest),
        _interpolate_cells(values, starts + strides, rest),
    )
    blended = left + (((right - left) * fractions + HALF) >> 16)
    return np.where(np.minimum(left, right) == RESERVED_CODE, RESERVED_CODE, blended)
