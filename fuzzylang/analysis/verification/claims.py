"""Claims about an output, and the verdicts on them."""

import math
from dataclasses import dataclass, field

from fuzzylang.analysis.verification.domains import Point, Region
from fuzzylang.analysis.verification.problem import Status


@dataclass(frozen=True, slots=True)
class BoundClaim:
    """low <= output <= high. With equal ends, it claims a value."""

    output: str
    low: float = -math.inf
    high: float = math.inf
    score: str | None = field(default=None, kw_only=True)
    """For an output with classes: the class whose score the claim is about."""


@dataclass(frozen=True, slots=True)
class SlopeClaim:
    """low <= Δoutput / Δinput <= high, between any two points that differ only in that input."""

    output: str
    input: str
    low: float = -math.inf
    high: float = math.inf
    score: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class MonotonicityClaim:
    """As the input rises, the output never falls; or, unless `is_increasing`, never rises."""

    output: str
    input: str
    is_increasing: bool = True
    score: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class ClassClaim:
    """The output is the class `category`."""

    output: str
    category: str


type Claim = BoundClaim | SlopeClaim | MonotonicityClaim | ClassClaim


@dataclass(frozen=True, slots=True)
class Verdict:
    """The result of verifying a claim."""

    status: Status
    tolerance: float
    """The tolerance that was used, in the claim's own unit."""
    step_count: int
    counterexample: list[Point] = field(default_factory=list)
    """If refuted: one point, or two in rising order for a slope or monotonicity."""
    values: list[float | str | None] = field(default_factory=list)
    """The engine's result at each point of the counterexample; None where it has none."""
    remaining_region: Region | None = None
    """If undecided: a box around all points at which the claim is not yet proved."""
    remaining_fraction: float = 0.0
    """The share of the domain that those points take up."""
    held_point: Point | None = None
    """If undecided because of `hold`: a point at which the result depends on an earlier call."""
