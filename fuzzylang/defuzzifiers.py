"""The registry of defuzzifiers.

Validation, checks, plots, tuning and the editor read the properties declared here, and never
compare names. The arithmetic of each defuzzifier is a kernel of the engine.
"""

from dataclasses import dataclass
from enum import Enum, auto


class Position(Enum):
    """Where on the output's axis a defuzzifier locates the conclusions."""

    AGGREGATE = auto()
    """The implied sets are aggregated first, and the result is a point of that one set."""
    CENTROID = auto()
    """Each rule is at the centroid of its term."""
    PEAK = auto()
    """Each rule is at its number, its formula's value, or the middle of its term's peak."""
    INVERSE = auto()
    """Each rule is at the point where its term equals its firing strength."""


class Weight(Enum):
    """The quantity that decides how much a conclusion counts."""

    AREA = auto()
    """The area of the implied set, so a singleton does not count."""
    HEIGHT = auto()
    """The height of the implied sets, after aggregation."""
    STRENGTH = auto()
    """The firing strength of the rule. Implication and aggregation have no effect."""


class TypeReduction(Enum):
    """The values of the `type-reduction` option, for an interval type-2 output."""

    KARNIK_MENDEL = "karnik-mendel"
    """The interval of the results of all type-1 systems within the bounds."""
    NIE_TAN = "nie-tan"
    """The result of the one type-1 system that is the mean of the bounds."""


@dataclass(frozen=True, slots=True, eq=False)
class Defuzzifier:
    """A method that reduces the conclusions of an output to one number."""

    name: str
    description: str
    position: Position
    weight: Weight
    is_normalized: bool = True
    """Whether the result lies between the positions of the conclusions, unlike a sum."""
    accepts_type2: bool = False
    """Whether it has a meaning for interval strengths and interval type-2 conclusions."""

    def __reduce__(self) -> tuple[object, ...]:
        # Defuzzifiers compare by identity, which a copy must keep.
        return get_defuzzifier, (self.name,)

    @property
    def reads_aggregate(self) -> bool:
        """Whether it reads the aggregated set, and so accepts the `samples` option."""
        return self.position is Position.AGGREGATE

    @property
    def is_crisp(self) -> bool:
        """Whether it reduces each conclusion to a number that does not depend on the strength."""
        return self.position is Position.PEAK

    @property
    def accepts_formulas(self) -> bool:
        """Whether it is linear in the conclusions, which may then be Takagi-Sugeno formulas."""
        return self.is_crisp and self.weight is Weight.STRENGTH

    @property
    def needs_range(self) -> bool:
        """Whether it is defined only on an output that declares a range."""
        return self.position in (Position.AGGREGATE, Position.CENTROID)


DEFUZZIFIERS: dict[str, Defuzzifier] = {}
"""The values of the `defuzzifier` option."""


def _register_defuzzifier(
    name: str, description: str, position: Position, weight: Weight, **properties: bool
) -> Defuzzifier:
    DEFUZZIFIERS[name] = Defuzzifier(name, description, position, weight, **properties)
    return DEFUZZIFIERS[name]


CENTROID = _register_defuzzifier(
    "centroid",
    "The centre of gravity of the aggregated set.",
    Position.AGGREGATE,
    Weight.AREA,
    accepts_type2=True,
)
BISECTOR = _register_defuzzifier(
    "bisector", "The point that halves the aggregated set's area.", Position.AGGREGATE, Weight.AREA
)
MEAN_OF_MAXIMA = _register_defuzzifier(
    "mom", "The mean of the aggregated set's maxima.", Position.AGGREGATE, Weight.HEIGHT
)
SMALLEST_OF_MAXIMA = _register_defuzzifier(
    "som", "The smallest of the aggregated set's maxima.", Position.AGGREGATE, Weight.HEIGHT
)
LARGEST_OF_MAXIMA = _register_defuzzifier(
    "lom", "The largest of the aggregated set's maxima.", Position.AGGREGATE, Weight.HEIGHT
)
CENTER_AVERAGE = _register_defuzzifier(
    "center-average",
    "The mean of the concluded peaks or formulas, weighted by strength.",
    Position.PEAK,
    Weight.STRENGTH,
    accepts_type2=True,
)
WEIGHTED_SUM = _register_defuzzifier(
    "weighted-sum",
    "The sum of the concluded peaks or formulas, weighted by strength.",
    Position.PEAK,
    Weight.STRENGTH,
    is_normalized=False,
    accepts_type2=True,
)
CENTER_OF_GRAVITY = _register_defuzzifier(
    "cog",
    "The mean of the terms' centres, weighted by the area of each implied set.",
    Position.CENTROID,
    Weight.AREA,
)
CENTER_OF_SINGLETONS = _register_defuzzifier(
    "cogs",
    "The mean of singletons, weighted by their aggregated heights.",
    Position.PEAK,
    Weight.HEIGHT,
)
TSUKAMOTO = _register_defuzzifier(
    "tsukamoto",
    "The mean of the points at which each term equals its rule's strength.",
    Position.INVERSE,
    Weight.STRENGTH,
)

HIGHEST_SCORE = Defuzzifier(
    "highest-score",
    "The class with the highest aggregated strength; on a tie, the first declared.",
    Position.PEAK,
    Weight.HEIGHT,
)
"""The defuzzifier of every output that declares classes. It is not a value of the option."""


def get_defuzzifier(name: str) -> Defuzzifier:
    """Return the defuzzifier called `name`, which may be that of `HIGHEST_SCORE`."""
    return HIGHEST_SCORE if name == HIGHEST_SCORE.name else DEFUZZIFIERS[name]
