"""Error messages for arguments of the wrong type or in the wrong order."""

import io

import pytest

import fuzzylang
from fuzzylang import FuzzyError, NoRuleFired, plot

TEXT = "input x in [0, 1]\n  a = triangle(0, 0.5, 1)\noutput y\nIf x is a Then y is 0.5\n"
RULEBASE = fuzzylang.loads(TEXT)
ENGINE = fuzzylang.compile(RULEBASE, jit=False)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (fuzzylang.load, [TEXT], "fuzzylang.loads reads"),
        (fuzzylang.compile, [TEXT], "fuzzylang.loads reads"),
        (fuzzylang.load, [io.StringIO(TEXT)], "a path, got StringIO"),
        (fuzzylang.save, ["a.fis", RULEBASE], "a path, got RuleBase"),
        (plot.save, ["a.png", None], "a Figure as the first argument, got str"),
    ],
)
def test_public_function_wrong_argument_type_names_expected_type(function, arguments, message):
    with pytest.raises(FuzzyError, match=message):
        function(*arguments)


def test_compile_and_save_engine_argument_use_its_rulebase(tmp_path):
    fuzzylang.save(ENGINE, tmp_path / "a.fz")
    assert fuzzylang.load(tmp_path / "a.fz") == RULEBASE
    assert fuzzylang.compile(ENGINE, jit=False).rulebase == RULEBASE


def test_engine_no_rule_fired_names_input_outside_range():
    with pytest.raises(NoRuleFired, match=r"x = 50 \(outside its range \[0, 1\]\)"):
        ENGINE(50)
    with pytest.raises(NoRuleFired, match="x = 1, or"):
        ENGINE(1)
