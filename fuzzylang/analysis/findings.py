"""The diagnostic that carries an analysis result, and the text of regions and points."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fuzzylang import ir
from fuzzylang.analysis.coverage import Gap, Region
from fuzzylang.analysis.domains import ValueSet
from fuzzylang.analysis.intervals import Interval
from fuzzylang.analysis.output_range import Reach
from fuzzylang.diagnostics import Diagnostic
from fuzzylang.language.printer import format_number

if TYPE_CHECKING:
    # `dataclass` would resolve a lazy import, and so import NumPy.
    from fuzzylang.analysis.requirements import RequirementResult


@dataclass(frozen=True, slots=True)
class Finding(Diagnostic):
    """A diagnostic about the values of one variable, with the data that its message describes.

    Attributes
    ----------
    output
        The name of the output or derived variable.
    gap
        For the code "gap": the gap.
    rule
        For the code "gap": the text of a rule that would close it.
    reach
        For the code "reach": the range that the output reaches.
    requirement
        For the codes "proved", "refuted" and "undecided": the result.
    """

    output: str = ""
    gap: Gap | None = None
    rule: str | None = None
    reach: Reach | None = None
    requirement: RequirementResult | None = None


def format_region(region: Region) -> str:
    """Format a region as a clause: "where x is in [0, 1] and job is retired"."""

    def format_side(name: str, side: Interval | ValueSet) -> str:
        if isinstance(side, ValueSet):
            return f"{name} is {side}"
        if side.low == side.high:
            return f"{name} = {format_number(side.low)}"
        return f"{name} is in {side}"

    sides = " and ".join(format_side(name, side) for name, side in region.items())
    return f"where {sides}" if sides else "anywhere"


def format_box(box: Mapping[str, tuple[float, float] | tuple[str, ...]], system: ir.System) -> str:
    """Format a region of the prover as `format_region` does, without the unrestricted inputs."""
    whole = {variable.name: variable.categories or variable.range for variable in system.inputs}
    region: Region = {}
    for name, side in box.items():
        if side != whole.get(name):
            is_numeric = not isinstance(side[0], str)
            bounds = map(float, side) if is_numeric else ()
            region[name] = Interval(*bounds) if is_numeric else ValueSet(tuple(map(str, side)))
    return format_region(region)


def format_point(point: Mapping[str, float | str | None]) -> str:
    """Format a point as arguments of `eval` and `explain`. A missing value is `nan`."""

    def format_value(value: float | str | None) -> str:
        if value is None:
            return "nan"
        return shlex.quote(value) if isinstance(value, str) else format_number(value)

    return " ".join(f"{name}={format_value(value)}" for name, value in point.items())
