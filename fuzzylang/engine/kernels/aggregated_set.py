"""The tables of an output's aggregated set, and its state for one row.

A *piece* is a fixed interval of the output's range, and a *layer* is a term's monotone segment
within a piece. A *part* is an interval on which the aggregated set of one row is smooth.

The scratch memory of a row holds the number of rules that fire, the greatest strength of each
set, the set and strength of each rule that fires, and the parts.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzylang.engine.program import RegisterFile, ScratchBuffer
from fuzzylang.geometry.monotone_segments import AreaMoment, Curve, MonotoneSegment, QuadratureNode
from fuzzylang.kernel_records import kernel_record
from fuzzylang.scalar_math import select_max

FLAT = -1
PART_SIZE = 5


class Part(NamedTuple):
    """An interval of the aggregated set. `source` and `weight` depend on the integration method."""

    start: float
    stop: float
    source: int
    weight: float
    area: float


@kernel_record
class ImpliedSetRecord:
    """A set and its implication. It has the segments [first_segment, stop_segment)."""

    first_segment: int
    stop_segment: int
    peak: float
    area: float
    """What absolute tolerances are relative to. With 0, only relative ones apply."""
    implication: Callable[[float, float], float]
    clips: bool
    """Whether the implied set is constant where the term is above the strength."""
    undercuts: bool
    """Whether it is 0 where the term is below 1 - strength."""
    is_drastic: bool
    """Whether it is 0 where the term slopes, unless the strength is 1."""
    stays_positive: bool
    """Whether the aggregation must see it as above 0 where it underflows."""


@kernel_record
class Layer:
    """A segment within a piece, with its heights at the piece's ends."""

    set: int
    segment: int
    left: float
    right: float


@kernel_record
class Piece:
    """An interval that no segment ends in, with its layers from the highest down."""

    start: float
    stop: float
    inset: float
    """For `envelope`, how far inside the ends the layers' heights were taken."""
    layers: Sequence[Layer]
    origin: float
    """The position from which the parts in this piece are measured."""


@kernel_record
class AggregatedSet:
    sets: Sequence[ImpliedSetRecord]
    segments: Sequence[MonotoneSegment]
    complements: Sequence[Curve]
    """1 - μ for each segment, anchored at its top. Empty unless a set undercuts."""
    pieces: Sequence[Piece]
    nodes: Sequence[QuadratureNode]
    aggregation: Callable[[float, float], float]
    build_parts: Callable[[AggregatedSet, ScratchBuffer], int]
    """Write the parts from left to right, and count them."""
    integrate_part: Callable[[AggregatedSet, ScratchBuffer, Part, float], AreaMoment]
    """The integral of a part from its start up to a point."""
    first_step: float
    """The longest step with which numerical integration may leave an origin; 0 if traced."""
    parts_offset: int
    """Where the parts begin in scratch memory."""


@kernel_record
class RuleActivation:
    strength: int
    set: int
    """A register, since in a grid the set depends on the row."""


def clear_activations(aggregate: AggregatedSet, scratch: ScratchBuffer) -> None:
    for index in range(1 + len(aggregate.sets)):
        scratch[index] = 0.0


def add_activation(
    aggregate: AggregatedSet, scratch: ScratchBuffer, index: int, strength: float
) -> None:
    offset = 1 + len(aggregate.sets) + 2 * get_fired_count(scratch)
    scratch[offset] = float(index)
    scratch[offset + 1] = strength
    scratch[0] += 1.0
    scratch[1 + index] = select_max(scratch[1 + index], strength)


def load_activations(
    aggregate: AggregatedSet,
    activations: Sequence[RuleActivation],
    registers: RegisterFile,
    row: int,
) -> None:
    clear_activations(aggregate, registers.scratch)
    for activation in activations:
        if registers[activation.strength][row] > 0.0:
            add_activation(
                aggregate,
                registers.scratch,
                int(registers[activation.set][row]),
                registers[activation.strength][row],
            )


def get_fired_count(scratch: ScratchBuffer) -> int:
    return int(scratch[0])


def get_fired_set(aggregate: AggregatedSet, scratch: ScratchBuffer, rule: int) -> int:
    return int(scratch[1 + len(aggregate.sets) + 2 * rule])


def get_fired_strength(aggregate: AggregatedSet, scratch: ScratchBuffer, rule: int) -> float:
    return scratch[2 + len(aggregate.sets) + 2 * rule]


def get_max_strength(scratch: ScratchBuffer, index: int) -> float:
    return scratch[1 + index]


def get_part(aggregate: AggregatedSet, scratch: ScratchBuffer, index: int) -> Part:
    offset = aggregate.parts_offset + PART_SIZE * index
    return Part(
        scratch[offset],
        scratch[offset + 1],
        int(scratch[offset + 2]),
        scratch[offset + 3],
        scratch[offset + 4],
    )


def get_origin(aggregate: AggregatedSet, part: Part) -> float:
    """Return the position from which a part's start and stop are measured."""
    return aggregate.pieces[part.source].origin if aggregate.first_step > 0.0 else 0.0


def set_part(aggregate: AggregatedSet, scratch: ScratchBuffer, index: int, part: Part) -> None:
    offset = aggregate.parts_offset + PART_SIZE * index
    scratch[offset] = part.start
    scratch[offset + 1] = part.stop
    scratch[offset + 2] = float(part.source)
    scratch[offset + 3] = part.weight
    scratch[offset + 4] = part.area


def insert_part(
    aggregate: AggregatedSet, scratch: ScratchBuffer, first: int, count: int, part: Part
) -> None:
    """Add a part to those from `first` to before `count`, which are sorted by their start."""
    while count > first and get_part(aggregate, scratch, count - 1).start > part.start:
        set_part(aggregate, scratch, count, get_part(aggregate, scratch, count - 1))
        count -= 1
    set_part(aggregate, scratch, count, part)
