"""Rule-bases and rows for the tests of learning."""

from importlib.resources import files

import numpy as np

SUGENO = """
system demo with and = product
input x in [0, 10]
  low  = gaussian(2, 3)
  high = bell(8, 3, 2)
input y in [-1, 1]
  near, mid, far = partition(-1, 0, 1)
output z
  gentle = 0.5*x - 2*y + 1
If x is low and y is near Then z is gentle
If x is high and y is mid Then z is 4
If y is far Then z is 3 - 1.5*x with weight = 0.5
If x is low and y is mid Then z is gentle
"""

MIXED = """
input x in [0, 10]
  a = trapezoid(0, 0, 2, 6)
  b = pi-curve(1, 4, 5, 9)
  c = sigmoid(7, 2)
  d = points(0, 0.2, 5, 0.9, 10, 0.1)
output u in [0, 10] with defuzzifier = center-average
  small = triangle(0, 2, 4)
  large = ramp(5, 8)
output v
  one = singleton(1)
If x is a Then u is small and v is one
If x is b Then u is large and v is 2*x
If x is c Then u is small
If x is d Then v is -3
"""


def read_shipped_text(name):
    """The text of a shipped rule-base without its requirements, which would constrain a fit."""
    text = files("fuzzylang.rulebases").joinpath(f"{name}.fz").read_text(encoding="utf-8")
    return text.partition("\n# `fuzzylang check` proves")[0]


def sample_rows(rulebase, count, beyond=0.0, seed=0):
    low, high = np.array([variable.range for variable in rulebase.inputs]).T
    shares = np.random.default_rng(seed).uniform(-beyond, 1 + beyond, (count, len(low)))
    return low + shares * (high - low)
