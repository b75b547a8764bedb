"""A rule-base with units, whose result is known in closed form."""

import functools

import fuzzylang

RULES = """
input speed in [0, 40] "m/s"
  any-speed = rectangle(-1000, 1000)
input load in [0, 100] "%"
output power "kW"
If speed is any-speed Then power is 2*speed + 0.5*load
"""


@functools.cache
def get_engine(jit=False):
    """power = 2 speed + load / 2"""
    return fuzzylang.compile(fuzzylang.loads(RULES), jit=jit)
