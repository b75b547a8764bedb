import re
from importlib.resources import files

import pytest
from hypothesis import given, strategies as st

from fuzzylang import RuleBaseError, dumps, loads
from fuzzylang.language import format_text
from tests.language.samples import DECLARATIONS, read_shipped_file
from tests.language.strategies import generate_rulebases

UNFORMATTED = """\ufeff#top


SYSTEM  s WITH And=Prod;
INPUT a IN[−1,1]“m−s²”   # range
      # about low
Low=Triangle(-1,-.5,Right=0) #one
温度=ramp(0 ,pi / 4)with height=.5 # two
output y
g=-2 * a+ a**2/3 - SIN(a)
R1:if a is VERY Low and not(a is Low or # why
 # more
 a is 温度) , then y is g.
if a is Low then y is 1
if a is not Low then y is 2
table y IF a is Low
|a/a|Low|温度
|-|-|-|
|very 温度||2*a| # row

"""
CANONICAL = r"""#top

system s with and = product
input a in [-1, 1] "m−s²"  # range
  # about low
  Low  = triangle(-1, -.5, right = 0)    #one
  温度 = ramp(0, pi/4) with height = .5  # two
output y
  g = -2*a + a^2/3 - sin(a)
R1: If a is very Low and not (a is Low or  # why
      # more
      a is 温度) Then y is g
If a is Low     Then y is 1
If a is not Low Then y is 2
table y if a is Low
  | a \ a     | Low | 温度 |
  |-----------|-----|------|
  | very 温度 |     | 2*a  |  # row
"""


def test_format_text_unformatted_text_returns_canonical_layout():
    assert format_text(UNFORMATTED) == CANONICAL
    assert loads(UNFORMATTED) == loads(CANONICAL)


def test_format_text_long_statement_wraps():
    rule = f"If {' and '.join(['x is low'] * 9)} Then z is {' + '.join(['0.123456*x'] * 9)}"
    assert format_text(rule).splitlines() == [
        "If " + " and ".join(["x is low"] * 7),
        "    and x is low and x is low",
        "  Then z is " + " + ".join(["0.123456*x"] * 6),
        "    + 0.123456*x + 0.123456*x + 0.123456*x",
    ]


def test_format_text_shipped_files_are_unchanged():
    for path in files("fuzzylang.rulebases").iterdir():
        if path.name.endswith(".fz"):
            assert format_text(read_shipped_file(path.name)) == read_shipped_file(path.name)


def test_format_text_unresolved_names_raises_only_for_syntax_errors():
    assert format_text("If Some_ x is  y Then z is w") == "If Some_ x is y Then z is w\n"
    assert format_text("\n \n") == ""
    with pytest.raises(RuleBaseError, match=r"(?s)f\.fz:9.*no term.*f\.fz:10"):
        format_text(DECLARATIONS + "If x is lo Then y is big\nIf x is", "f.fz")


@given(generate_rulebases(), st.randoms(use_true_random=True))
def test_format_text_random_layout_preserves_model_and_comments_and_is_idempotent(rulebase, rng):
    def append_whitespace(match):
        comment = f" #{rng.random()}\n"
        return match[0] + rng.choice(["", "", " \t", comment, "\n" + comment, "\n\n"])

    lines = dumps(rulebase).splitlines()
    break_pattern = r" (and|or|Then|with) (?!=)|\(|$"
    text = "\n".join(
        re.sub("$" if re.search('["|]', line) else break_pattern, append_whitespace, line)
        for line in lines
    )
    result = format_text(text)
    assert loads(result) == rulebase
    assert re.findall(r"#\d.*", result) == re.findall(r"#\d.*", text)
    assert format_text(result) == result
