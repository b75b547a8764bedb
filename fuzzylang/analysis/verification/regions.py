"""A few boxes that cover the part of a domain in which an objective exceeds a threshold."""

import math

import numpy as np

from fuzzylang.analysis.verification.domains import BoxSpace, Region
from fuzzylang.analysis.verification.evaluator import FloatArray
from fuzzylang.analysis.verification.search import Objective

# The most boxes that are cut further, compiled and as plain Python.
_MAX_BOX_COUNTS = {True: 4096, False: 32}


def find_regions(objective: Objective, threshold: float) -> tuple[Region, ...]:
    """Cut the domain at its breakpoints, drop the cells within `threshold`, and merge the rest."""
    space = objective.space
    lows, highs = space.low[None], space.high[None]
    is_changing = True
    while is_changing:
        is_changing = False
        for axis in (axis for axis in range(len(space.axes)) if objective.input_mask >> axis & 1):
            low, high = lows[:, axis], highs[:, axis]
            has_cut = (
                low < high
                if space.axes[axis].codes
                else ~np.isnan(space.find_cuts(low, high, axis))
            )
            if has_cut.any() and len(lows) < _MAX_BOX_COUNTS[objective.counter.options.jit]:
                halves = space.split_boxes(
                    lows[has_cut], highs[has_cut], np.full(has_cut.sum(), axis)
                )
                with np.errstate(all="ignore"):
                    is_open = objective.bound_boxes(*halves, threshold).uppers > threshold
                lows = np.vstack([lows[~has_cut], halves[0][is_open]])
                highs = np.vstack([highs[~has_cut], halves[1][is_open]])
                is_changing = True
    boxes = _merge_boxes(space, np.stack([lows, highs], axis=2).tolist())
    return tuple(_decode_box(space, np.array(box)) for box in boxes)


def _merge_boxes(space: BoxSpace, boxes: list[list[list[float]]]) -> list[list[list[float]]]:
    """Join the boxes that are adjacent along one axis and equal along the others."""
    previous_count = math.inf
    while len(boxes) < previous_count:
        previous_count = len(boxes)
        for index, axis in enumerate(space.axes):
            merged: list[list[list[float]]] = []
            for box in sorted(boxes, key=lambda box: (box[:index], box[index + 1 :], box[index])):
                last = merged[-1] if merged else []
                if last and last[:index] + last[index + 1 :] == box[:index] + box[index + 1 :]:
                    later = (code for code in axis.codes if code > last[index][1])
                    if box[index][0] <= next(later, math.nextafter(last[index][1], math.inf)):
                        last[index][1] = box[index][1]
                        continue
                merged.append(box)
            boxes = merged
    return sorted(boxes)


def _decode_box(space: BoxSpace, box: FloatArray) -> Region:
    """Return the region. One that starts an ulp past a breakpoint is extended to it."""
    previous = np.nextafter(box[:, 0], -np.inf).tolist()
    lows = [
        min(low, before, key=lambda x: len(repr(x)))
        for low, before in zip(box[:, 0].tolist(), previous, strict=True)
    ]
    return space.decode_region(np.array(lows), box[:, 1])
