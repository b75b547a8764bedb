"""Defuzzifiers as sums over a grid of points, to reproduce tools that sample."""

import functools
from collections.abc import Callable, Sequence

from fuzzylang.engine.kernels.aggregated_set import RuleActivation
from fuzzylang.engine.program import Kernel, RegisterFile, ScratchBuffer
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import select_max


@kernel_record
class SampledSet:
    implication: Callable[[float, float], float]
    first: int
    heights: Sequence[float]
    """From the sample `first` on, as far as they are not 0."""


@kernel_record
class SampledOperation:
    value: int
    total_weight: int
    activations: Sequence[RuleActivation]
    sets: Sequence[SampledSet]
    aggregation: Callable[[float, float], float]
    points: Sequence[float]


def compute_sampled_centroid(
    points: Sequence[float], heights: ScratchBuffer, total: float, top: float
) -> float:
    moment = 0.0
    for index in range(len(points)):
        moment += points[index] * heights[index]
    return moment / total


def compute_sampled_bisector(
    points: Sequence[float], heights: ScratchBuffer, total: float, top: float
) -> float:
    cumulative = 0.0
    for index in range(len(points) - 1):
        cumulative += heights[index]
        if cumulative >= 0.5 * total:
            return points[index]
    return points[len(points) - 1]


def compute_sampled_mom(
    points: Sequence[float], heights: ScratchBuffer, total: float, top: float
) -> float:
    moment, count = 0.0, 0.0
    for index in range(len(points)):
        if heights[index] == top:
            moment += points[index]
            count += 1.0
    return moment / count


def compute_sampled_som(
    points: Sequence[float], heights: ScratchBuffer, total: float, top: float
) -> float:
    index = 0
    while heights[index] < top:
        index += 1
    return points[index]


def compute_sampled_lom(
    points: Sequence[float], heights: ScratchBuffer, total: float, top: float
) -> float:
    index = len(points) - 1
    while heights[index] < top:
        index -= 1
    return points[index]


def aggregate_samples(
    operation: SampledOperation, registers: RegisterFile, row: int, first: int, stride: int
) -> None:
    """Write the height of the aggregated set at point i to scratch[first + stride * i]."""
    heights = registers.scratch
    for index in range(len(operation.points)):
        heights[first + stride * index] = 0.0
    for activation in operation.activations:
        strength = registers[activation.strength][row]
        if strength > 0.0:
            term = operation.sets[int(registers[activation.set][row])]
            for index in range(len(term.heights)):
                implied = term.implication(strength, term.heights[index])
                offset = first + stride * (term.first + index)
                heights[offset] = operation.aggregation(heights[offset], implied)


@functools.cache
def make_sampled_kernel(
    choose: Callable[[Sequence[float], ScratchBuffer, float, float], float],
) -> Kernel:
    def defuzzify_samples(operation: SampledOperation, registers: RegisterFile) -> None:
        heights = registers.scratch
        for row in range(registers.row_count):
            aggregate_samples(operation, registers, row, 0, 1)
            total, top = 0.0, 0.0
            for index in range(len(operation.points)):
                total += heights[index]
                top = select_max(top, heights[index])
            registers[operation.value][row] = (
                choose(operation.points, heights, total, top) if total > 0.0 else 0.0
            )
            registers[operation.total_weight][row] = total

    return defuzzify_samples
