"""Rule-bases that together use every feature that a writer must rewrite."""

import re

import fuzzylang
from fuzzylang.operators import DUALS
from tests.formats.helpers import ROOT

INPUTS = """
input a in [0, 10]
  low, mid, high = partition(1, 5, 9)
input b in [-1, 1]
  neg = left-gaussian(-0.5, 0.4)
  pos = right-gaussian(0.6, 0.5)
"""
SETS = """
  small = triangle(0, 2, 5)
  big = trapezoid(4, 7, 8, 12)
"""
RULES = """
If a is low and b is neg Then y is small
If a is mid or b is pos Then y is big with weight = 0.7
If a is not low and b is very neg Then y is small with weight = 0.25
"""


def make_mamdani_text(options="", rules=RULES, sets=SETS, inputs=INPUTS):
    return f"{inputs}output y in [0, 10] {options and 'with ' + options}{sets}{rules}"


def make_sugeno_text(options="", rules=RULES, terms="\n  small = 1\n  big = 2*a - 3*b + 1e-7\n"):
    return f"{INPUTS}output y {options and 'with ' + options}{terms}{rules}"


def make_shape_text(definition):
    """Return a rule-base with one shape on an input and on an output."""
    return (
        f"input a in [0, 10]\n  t = {definition}\n  u = gaussian(3, 4)\n"
        f"output y in [0, 10]\n  t = {definition}\n  u = triangle(0, 1, 3)\n"
        "If a is t Then y is u\nIf a is u Then y is t\n"
    )


ALL, NO_FIS, NO_XML, FUZZYLITE_ONLY = "fis fll fcl xml", "fll fcl xml", "fis fll fcl", "fll fcl"
SHAPES = {
    "ramp(6, 2)": ALL,
    "rectangle(2, 6)": ALL,
    "points(1, 0, 4, 1, 8, 0)": ALL,
    "points(1, 0.2, 4, 1, 6, 0.3, 8, 0.5)": NO_FIS,
    "triangle(1, 4, 8) with height = 0.6": NO_FIS,
    "gaussian(4, 2)": ALL,
    "two-gaussians(3, 1, 6, 2)": NO_XML,
    "bell(4, 2, 3)": NO_XML,
    "sigmoid(4, -2)": NO_XML,
    "sigmoid-product(3, 2, 7, -1)": NO_XML,
    "sigmoid-difference(3, 2, 7, 2)": NO_XML,
    "s-curve(2, 7)": ALL,
    "s-curve(7, 2)": ALL,
    "pi-curve(1, 3, 5, 9)": NO_XML,
    "cosine(4, 6)": FUZZYLITE_ONLY,
    "concave(3, 6)": FUZZYLITE_ONLY,
    "spike(4, 9)": FUZZYLITE_ONLY,
}
TEXTS = {
    **{
        definition: (make_shape_text(definition), formats) for definition, formats in SHAPES.items()
    },
    **{
        norm: (
            make_mamdani_text(f"and = {norm}, or = {dual}"),
            NO_FIS if norm == "nilpotent" else ALL,
        )
        for norm, dual in DUALS.items()
    },
    **{
        name: (make_mamdani_text(f"defuzzifier = {name}"), ALL)
        for name in ("bisector", "som", "lom")
    },
    "sum": (make_mamdani_text("aggregation = sum, implication = product"), ALL),
    "cog": (make_mamdani_text("defuzzifier = cog, implication = product"), ALL),
    "peaks": (make_mamdani_text("defuzzifier = center-average"), ALL),
    "linear": (make_sugeno_text(), ALL),
    "weighted-sum": (make_sugeno_text("defuzzifier = weighted-sum"), NO_XML),
    "unnamed": (
        make_sugeno_text(rules="If a is low Then y is 3\nIf b is pos Then y is a/4 - b\n"),
        ALL,
    ),
    "nonlinear": (
        make_sugeno_text(terms="\n  small = -a^2 - 2e-5*exp(-b)\n  big = 3/(2 - b)*pi\n"),
        FUZZYLITE_ONLY,
    ),
    "clamped-output": (
        make_sugeno_text().replace("output y", "output y in [0, 4] with outside = clamp"),
        FUZZYLITE_ONLY,
    ),
    "clamped-input": (
        make_mamdani_text().replace("[0, 10]", "[0, 10] with outside = clamp", 1),
        ALL,
    ),
    "cogs": (
        make_mamdani_text(
            "defuzzifier = cogs",
            "If a is low Then y is p\nIf b is neg Then y is p\nIf a is high Then y is q\n",
            "\n  p = singleton(2)\n  q = singleton(7)\n",
        ),
        ALL,
    ),
    "tsukamoto": (
        make_mamdani_text(
            "defuzzifier = tsukamoto", sets="\n  small = ramp(5, 1)\n  big = ramp(4, 9)\n"
        ),
        NO_FIS,
    ),
    "default": (make_mamdani_text("default = 3", "If a is mid Then y is big\n"), NO_FIS),
    "unused-default": (make_mamdani_text("default = 3"), ALL),
    "nested": (
        make_mamdani_text(
            rules="If (a is low or a is high) and b is neg or a is mid Then y is big" + RULES
        ),
        ALL,
    ),
    "de-morgan": (
        make_mamdani_text(rules="If not (a is low and b is neg) Then y is big" + RULES),
        ALL,
    ),
    "hedged-bracket": (
        make_sugeno_text("or = probor", "If very (a is low or b is neg) Then y is big" + RULES),
        ALL,
    ),
    "hedged-sets": (
        make_mamdani_text("or = probor", "If very (a is low or b is neg) Then y is big" + RULES),
        NO_FIS,
    ),
    "own-norms": (make_mamdani_text(rules=RULES.replace("weight = 0.25", "and = product")), NO_FIS),
    "cube": (make_mamdani_text(rules=RULES.replace("a is mid", "a is extremely mid")), ALL),
    "odd-power": (make_mamdani_text(rules=RULES.replace("b is pos", "b is power(1.37) pos")), ALL),
    "hedge-chain": (
        make_mamdani_text(rules=RULES.replace("a is mid", "a is seldom not mid")),
        NO_FIS,
    ),
    "complement": (make_mamdani_text(rules=RULES.replace("y is big", "y is not big")), ALL),
    "formula-term": (
        make_mamdani_text(inputs=INPUTS.replace("right-gaussian(0.6, 0.5)", "b^2 + 0.3*b")),
        FUZZYLITE_ONLY,
    ),
    "concluded": (
        make_mamdani_text(
            sets=f"{SETS}output z in [0, 10]{SETS}",
            rules="If y is concluded big Then z is small\nIf a is low Then z is big" + RULES,
        ),
        ALL,
    ),
    "names": (
        make_mamdani_text()
        .replace("small", "très-petit")
        .replace("big", "max")
        .replace("neg", "минус"),
        ALL,
    ),
}
SHIPPED = {
    "cruise": ALL,
    "pendulum": ALL,
    "pendulum-cog": ALL,
    "tipper": ALL,
    "gain-schedule": FUZZYLITE_ONLY,
    "greenhouse": "xml",
}
FORMATS = {name: formats.split() for name, (_, formats) in TEXTS.items()}
FORMATS |= {name: formats.split() for name, formats in SHIPPED.items()}
"""The suffixes that can express each sample."""
NEEDS_DIALECT = {
    ("bisector", "fis"): "matlab",
    ("hamacher", "xml"): "ieee1855",
    ("hedged-bracket", "xml"): "ieee1855",
    ("hedge-chain", "xml"): "ieee1855",
}
"""The samples that the format can express, but that its tool would evaluate wrongly."""


def load_sample(name):
    if name in SHIPPED:
        # Removing them from the text keeps the source locations, which `replace` would drop.
        text = (ROOT / "rulebases" / f"{name}.fz").read_text(encoding="utf-8")
        return fuzzylang.loads(re.sub(r"(?m)^([\w-]+: )?require .*\n", "", text))
    return fuzzylang.loads(TEXTS[name][0])
