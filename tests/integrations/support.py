"""A rule-base whose outputs are known in closed form."""

import functools

import fuzzylang

_INPUTS = """
input air-speed in [0, 100]
  any-speed = rectangle(0, 100)
input load in [0, 100]
output total "kW"
"""
_ONE = "If air-speed is any-speed Then total is 2*air-speed + load"
_TWO = f"output margin\n{_ONE} and margin is air-speed - load"


@functools.cache
def get_adder_engine(outputs=1, jit=False):
    """total = 2 air-speed + load, and margin = air-speed - load. No rule fires beyond 100."""
    return fuzzylang.compile(fuzzylang.loads(_INPUTS + (_ONE if outputs == 1 else _TWO)), jit=jit)
