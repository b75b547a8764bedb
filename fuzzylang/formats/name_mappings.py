"""Each format's names for shapes, norms, defuzzifiers and hedges.

The columns are: fuzzylang, FIS, FLL, FCL (jFuzzyLogic's dialect), FML. The first name in a cell is
the one that is written; a name in brackets is only read.
"""

from collections.abc import Sequence
from dataclasses import dataclass

FORMATS = ("fis", "fll", "fcl", "fml")

# The digits after ":" are the internal index of each external parameter. "<" is as ":", and also
# requires the external parameters to ascend.
_SHAPES = """
triangle           | trimf               | Triangle               | TRIAN      | triangularShape
trapezoid          | trapmf              | Trapezoid              | TRAPE      | trapezoidShape
ramp               | (rampmf)            | Ramp                   |            |
ramp               | (linsmf<01)         |                        |            | rightLinearShape<01
ramp               | (linzmf<10)         |                        |            | leftLinearShape<10
rectangle          | (rectmf)            | Rectangle              |            | rectangularShape
singleton          |                     |                        |            | singletonShape
points             | (discretemf)        | Discrete               | POINTS     | pointSetShape
gaussian           | gaussmf:10          | Gaussian               | GAUSS      | gaussianShape
left-gaussian      |                     |                        |            | leftGaussianShape
right-gaussian     |                     |                        |            | rightGaussianShape
two-gaussians      | gauss2mf:1032       | GaussianProduct        | GAUSS2     |
bell               | gbellmf:120         | Bell                   | GBELL:120  |
sigmoid            | sigmf:10            | Sigmoid                | SIGM:10    |
sigmoid-product    | psigmf:1032         | SigmoidProduct:0132    |            |
sigmoid-difference | dsigmf:1032         | SigmoidDifference:0132 | (DSIGM:1032) |
s-curve            | smf<01              | SShape<01              |            | sShape<01
s-curve            | zmf<10              | ZShape<10              |            | zShape<10
pi-curve           | pimf                | PiShape                |            |
cosine             | (cosinemf)          | Cosine                 | (COSINE:10) |
concave            | (concavemf)         | Concave                |            |
spike              | (spikemf)           | Spike                  |            |
arc                |                     | Arc                    |            |
semi-ellipse       |                     | SemiEllipse            |            |
"""
_T_NORMS = """
min       | min                      | Minimum           | MIN                 | MIN
product   | prod (algebraic_product) | AlgebraicProduct  | PROD                | PROD
bounded   | bounded_difference       | BoundedDifference | BDIF                | BDIF
drastic   | drastic_product          | DrasticProduct    | DPROD DMIN          | DRP
einstein  | einstein_product         | EinsteinProduct   | EPROD               | EPROD
hamacher  | hamacher_product         | HamacherProduct   | HPROD HAMACHER      | HPROD
hamacher  | (hamasher_product)       |                   |                     |
nilpotent | (nilpotent_minimum)      | NilpotentMinimum  | NMIN NIPMIN         | NILMIN
"""
_S_NORMS = """
max       | max                          | Maximum                  | MAX            | MAX
probor    | probor (algebraic_sum)       | AlgebraicSum             | ASUM PROBOR    | PROBOR
bounded   | bounded_sum (normalized_sum) | BoundedSum NormalizedSum | BSUM NSUM      | BSUM
drastic   | drastic_sum                  | DrasticSum               | DSUM DMAX      | DRS
einstein  | einstein_sum                 | EinsteinSum              | ESUM EINSTEIN  | ESUM
hamacher  | hamacher_sum                 | HamacherSum              | HSUM           | HSUM
nilpotent | (nilpotent_maximum)          | NilpotentMaximum         | NMAX NIPMAX    | NILMAX
"""
_SUM = """
sum       | sum                          | UnboundedSum             | UnboundedSum SUM |
"""
_DEFUZZIFIERS = """
centroid       | centroid | Centroid          | COG       | COG
centroid       | (centroid_integral) |        |           |
bisector       | bisector | Bisector          | COA       | COA
mom            | mom      | MeanOfMaximum     | MM MOM    | MOM MM
som            | som      | SmallestOfMaximum | LM        | LM
lom            | lom      | LargestOfMaximum  | RM        | RM
center-average | wtaver   | WeightedAverage   | COGS COGF | (WA)
weighted-sum   | wtsum    | WeightedSum       | COGSS     |
"""


@dataclass(frozen=True)
class NameMapping:
    """One format's name for a shape, norm or defuzzifier."""

    internal_name: str
    external_name: str
    is_writable: bool
    order: tuple[int, ...]
    """The internal index of each external parameter; empty if the orders are the same."""
    is_ascending: bool

    def to_internal_order(self, values: Sequence[float]) -> list[float]:
        """Reorder the format's parameters as fuzzylang lists them."""
        return [value for _, value in sorted(zip(self.order, values, strict=False))] or [*values]

    def to_external_order[T](self, values: Sequence[T]) -> list[T]:
        """Reorder fuzzylang's parameters as the format lists them."""
        return [values[index] for index in self.order] or [*values]


def _parse_table(table: str) -> dict[str, dict[str, NameMapping]]:
    mappings: dict[str, dict[str, NameMapping]] = {format: {} for format in FORMATS}
    for row in filter(None, table.splitlines()):
        internal_name, *cells = row.split("|")
        for format, cell in zip(FORMATS, cells, strict=True):
            for entry in cell.split():
                name, _, order = entry.strip("()").replace("<", ":").partition(":")
                mappings[format][name.casefold()] = NameMapping(
                    internal_name.strip(), name, "(" not in entry, (*map(int, order),), "<" in entry
                )
    return mappings


NAME_MAPPINGS = {
    "shape": _parse_table(_SHAPES),
    "and": _parse_table(_T_NORMS),
    "or": _parse_table(_S_NORMS),
    "implication": _parse_table(_T_NORMS),
    "aggregation": _parse_table(_S_NORMS + _SUM),
    "defuzzifier": _parse_table(_DEFUZZIFIERS),
}
"""Indexed by kind, format, and the external name in lower case."""

FLL_HEDGES = {
    **{name: name for name in ("not", "very", "somewhat", "seldom", "any")},
    "extremely": "intensify",
}
"""The internal name of each of fuzzylite's hedges."""
HEDGE_EXPONENTS = {"very": 2.0, "extremely": 3.0, "somewhat": 0.5}
FML_HEDGE_EXPONENTS = {**HEDGE_EXPONENTS, "plus": 1.25, "more_or_less": 1 / 3}
FML_HEDGES = ("not", "intensify", "seldom", "any")
"""FML's modifiers that are not powers. Each has its internal name."""

INFINITY_SUBSTITUTE = 1e30
"""Replaces infinity where a format takes only finite numbers. It fits single precision."""


def get_writable_mappings(kind: str, format: str, internal_name: str) -> list[NameMapping]:
    """Return the names that a writer may use, the preferred one first."""
    mappings = NAME_MAPPINGS[kind][format].values()
    return [m for m in mappings if m.internal_name == internal_name and m.is_writable]
