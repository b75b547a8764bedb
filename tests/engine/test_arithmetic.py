"""Formulas, compiled and plain, against NumPy."""

import numpy as np
import pytest

import fuzzylang as fz
from fuzzylang.operators import FUNCTIONS

NUMPY = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negate": np.negative,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "min": np.minimum,
    "max": np.maximum,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "neq": np.not_equal,
}


def compile_formula(*postfix, jit):
    everywhere = fz.Term(name="all", shape="points", parameters=(0, 1))
    inputs = [fz.Input(name=name, range=(0, 1), terms=[everywhere]) for name in "ab"]
    then = fz.Conclusion(variable="y", formula=fz.Formula(postfix=postfix))
    rule = fz.Rule(premise=fz.Is(variable="a", term="all"), conclusions=[then])
    rulebase = fz.RuleBase(inputs=inputs, outputs=[fz.Output(name="y")], rules=[rule])
    return fz.compile(rulebase, jit=jit)


def assert_function_matches(name, rows, jit):
    count = FUNCTIONS[name][1]
    with np.errstate(all="ignore"):
        expected = (NUMPY.get(name) or getattr(np, name))(*rows.T[:count]).astype(float)
    actual = compile_formula(*"ab"[:count], f"{name}()", jit=jit).evaluate(rows)[0][:, 0]
    expected[~np.isfinite(expected)] = np.nan
    np.testing.assert_allclose(actual, expected, rtol=1e-15, atol=1e-323)


@pytest.mark.parametrize("jit", [True, False])
@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"pi"}))
def test_formula_each_function_matches_reference(name, jit):
    values = [-1e300, -800, -3, -2.5, -1, -0.3, 0, 1e-300, 0.5, 1, 2.5, 800, 1e300]
    assert_function_matches(name, np.array([(a, b) for a in values for b in values]), jit)


def test_exp_and_log_whole_domain_match_reference():
    rng = np.random.default_rng(0)
    powers = np.r_[rng.uniform(-760, 720, 100_000), rng.normal(0, 1, 100_000), 709.78, -745.1]
    assert_function_matches("exp", np.c_[powers, powers], jit=True)
    numbers = np.r_[2.0 ** rng.uniform(-1074, 1024, 100_000), 1 + rng.normal(0, 1e-3, 100_000)]
    assert_function_matches("log", np.c_[numbers, numbers], jit=True)


@pytest.mark.parametrize("name", ["min", "max", "lt", "eq", "ge"])
def test_formula_undefined_argument_stays_undefined(name):
    for postfix in (("a", "sqrt()", 1.0), (1.0, "a", "sqrt()")):
        with pytest.raises(fz.UndefinedResult):
            compile_formula(*postfix, f"{name}()", jit=False)(-1, 0)
