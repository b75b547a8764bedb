"""Alternative spellings of built-in names, and hints for the names that other tools use."""

from functools import lru_cache

from fuzzylang.model.options import CHOICES, SCOPES
from fuzzylang.operators import FUNCTIONS, HEDGES
from fuzzylang.shapes import SHAPES

_BUILTIN_NAMES = {
    *(
        "partition",
        "categories",
        "skip",
        "concluded",
        "weight",
        "height",
        "lower",
        "lower-height",
        "lower-lag",
        "nan",
        "true",
        "false",
        "yes",
        "no",
    ),
    *(*SHAPES, *HEDGES, *FUNCTIONS, *SCOPES["system"]),
    *(parameter for shape in SHAPES.values() for parameter in shape.parameters),
    *(choice for choices in CHOICES.values() for choice in choices),
}

NUMERIC_OPTIONS = ("default", "samples", "weight", "height")
"""On a line of its own, `default = 0` parses as a term declaration."""

_SYNONYMS = {
    "prod": "product",
    "minimum": "min",
    "maximum": "max",
    "centre": "center",
    "centre-average": "center-average",
    "ln": "log",
}

_FOREIGN_NAME_HINTS = {
    "trimf": "write triangle(left, peak, right).",
    "trapmf": "write trapezoid(a, b, c, d).",
    "gaussmf": "write gaussian(center, sigma): gaussmf takes them in reverse order.",
    "gauss2mf": "write two-gaussians(left, left-sigma, right, right-sigma): centers come first.",
    "gbellmf": "write bell(center, width, slope): gbellmf has the center last.",
    "sigmf": "write sigmoid(center, slope): sigmf takes them in reverse order.",
    "dsigmf": "write sigmoid-difference(center1, slope1, center2, slope2): centers come first.",
    "psigmf": "write sigmoid-product(center1, slope1, center2, slope2): centers come first.",
    "smf": "write s-curve(start, end).",
    "zmf": "write s-curve(start, end), with start, where it is 0, to the right of end.",
    "pimf": "write pi-curve(a, b, c, d).",
    "linsmf": "write ramp(start, end).",
    "linzmf": "write ramp(start, end), with start, where it is 0, to the right of end.",
    "constant": "write just the number.",
    "linear": "write the formula itself, such as 2*x + 1.",
    "type": "remove it: numbers and formulas as conclusions make an output Sugeno.",
    "andmethod": "write and.",
    "ormethod": "write or.",
    "impmethod": "write implication.",
    "aggmethod": "write aggregation.",
    "defuzzmethod": "write defuzzifier.",
    "method": "write defuzzifier.",
    "defuzzification": "write defuzzifier.",
    "accumulation": "write aggregation.",
    "activation": "write implication.",
    "resolution": "write samples, or omit it for the exact result.",
    "pow": "write x^y.",
    "wtaver": "write center-average.",
    "weighted-average": "write center-average.",
    "wtsum": "write weighted-sum.",
    "coa": "write centroid, or bisector: tools differ on which of them this means.",
    **dict.fromkeys(("lowerscale", "lower-scale", "scale"), "write lower-height."),
    **dict.fromkeys(("lowerlag", "lag"), "write lower-lag."),
    **dict.fromkeys(("lmf", "lower-mf", "lower-shape"), "write lower."),
    **dict.fromkeys(
        ("upper", "umf", "upper-mf", "fou", "footprint", "uncertainty"),
        "the term's shape is the upper membership. Set lower, lower-height or lower-lag.",
    ),
    "upper-height": "write height.",
    "typereductionmethod": "write type-reduction.",
    **dict.fromkeys(("type2", "type-2", "it2"), "remove it: a term with lower is type-2."),
}
_FOREIGN_TYPE_REDUCTION_HINTS = {
    **dict.fromkeys(
        ("km", "karnikmendel", "ekm", "iasc", "eiasc", "eods"),
        "write karnik-mendel: these algorithms compute the same interval.",
    ),
    **dict.fromkeys(("cos", "center-of-sets"), "write: defuzzifier = center-average"),
    "centroid": "write: defuzzifier = centroid",
    "nt": "write nie-tan.",
}


@lru_cache(maxsize=1024)
def get_canonical_name(name: str) -> str:
    """Resolve the case, underscores and synonyms of a built-in name.

    Parameters
    ----------
    name
        A shape, parameter, hedge, function, option or option value, as written.

    Returns
    -------
    str
        The canonical spelling, or `name` unchanged if it is not built in.
    """
    normalized = name.lower().replace("_", "-")
    return _SYNONYMS.get(normalized, normalized if normalized in _BUILTIN_NAMES else name)


def get_foreign_name_hint(name: str) -> str:
    """Look up the replacement for a name from another tool.

    Parameters
    ----------
    name
        A name such as "trimf".

    Returns
    -------
    str
        The hint, or "" if there is none.
    """
    return _FOREIGN_NAME_HINTS.get(name.lower().replace("_", "-"), "")


def get_foreign_value_hint(option: str, value: str) -> str:
    """Return the replacement for another tool's `value` of `option`, or "" if there is none."""
    if option == "type-reduction":
        return _FOREIGN_TYPE_REDUCTION_HINTS.get(value.lower().replace("_", "-"), "")
    return get_foreign_name_hint(value) if option == "defuzzifier" else ""
