"""MATLAB's type-2 .fis files, and .t2fis files."""

import pytest

import fuzzylang
from fuzzylang import RuleBaseError
from fuzzylang.formats import fis
from fuzzylang.model import LowerShape

from .helpers import assert_same_results, evaluate_point

SUGENO = """\
[System]
Name='vent'
Type='sugeno'
Version=3.0
NumInputs=1
NumOutputs=1
NumRules=2
AndMethod='min'
OrMethod='max'
ImpMethod='prod'
AggMethod='sum'
DefuzzMethod='wtaver'
TypeReductionMethod='karnikmendel'

[Input1]
Name='damp'
Range=[0 1]
NumMFs=2
MF1='dry':'trimf',[-1 0 1],[1],[0.2 0.2]
MF2='wet':'trimf',[0 1 2],[1],[0.2 0.2]

[Output1]
Name='fan'
Range=[0 10]
NumMFs=2
MF1='slow':'constant',[0]
MF2='fast':'constant',[10]

[Rules]
1, 1 (1) : 1
2, 2 (1) : 1
"""
MAMDANI = (
    SUGENO.replace("sugeno", "mamdani")
    .replace("wtaver", "centroid")
    .replace("'constant',[0]", "'trapmf',[0 1 2 5],[0.8],[0.1 0.5]")
    .replace("'constant',[10]", "'gaussmf',[1.5 8],[0.6],[0]")
)
DRY = "'trimf',[-1 0 1],[1],[0.2 0.2]"
T2FIS = """\
[System]
Name='vent'
Type='sugeno'
NumInputs=1
NumOutputs=1
NumRules=2
AndMethod='prod'
TypeRedMethod='Karnik-Mendel'
outputType='interval'

[Input1]
Name='damp'
Range=[0 1]
NumMFs=2
MF1U='dry':'trimf',[-1 0 1 1]
MF1L='dryL':'trimf',[-1 0 1 0.5]
MF2U='wet':'trapmf',[0 1 2 3 0.8]
MF2L='wetL':'trimf',[0.25 1 2 0.6]

[Output1]
Name='fan'
CrispInterval='interval'
Range=[0 10]
NumMFs=2
MF1='slow':'constant',[0 1]
MF2='fast':'linear',[2 7 4 8]

[Rules]
1, 1 (1) : 1
2, 2 (1) : 1
"""


def test_loads_sugeno_file_gives_the_middle_of_the_interval():
    # At 0.3, dry is [0.625, 0.7] and wet is [0.125, 0.3].
    expected = (10 * 0.125 / 0.825 + 10 * 0.3 / 0.925) / 2
    assert expected == pytest.approx(2.379197, abs=1e-6)
    assert evaluate_point(fis.loads(SUGENO), 0.3) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("'trimf',[-1 0 1],[0.7],[0.25]",
         "triangle(-1, 0, 1) with lower-height = 0.7, lower-lag = 0.25"),
        ("'trimf',[-1 0 1],0.7,[0, 0];", "triangle(-1, 0, 1) with lower-height = 0.7"),
        ("'trimf',[-1 0 1],[1],[0.25 0.5]",
         "triangle(-1, 0, 1) with lower = triangle(-0.75, 0, 0.5)"),
        ("'trapmf',[0 1 2 4],[1],[1 1]",
         "trapezoid(0, 1, 2, 4) with lower = trapezoid(1, 1, 2, 2)"),
        ("'trapmf',[-inf -inf 2 4],[1],[0.1 0.5]", "ramp(4, 2) with lower = ramp(3, 2)"),
        ("'linzmf',[0 1],[1],[0.5]", "ramp(1, 0) with lower-lag = 0.5"),
        ("'gaussmf',[2 0],[0.5],[0]", "gaussian(0, 2) with lower-height = 0.5"),
        ("'gaussmf',[2 0],[1],[0]", "gaussian(0, 2)"),
    ],
)  # fmt: skip
def test_loads_scale_and_lag_give_the_lower_membership(source, expected):
    assert f"dry = {expected}\n" in fuzzylang.dumps(fis.loads(SUGENO.replace(DRY, source)))


@pytest.mark.parametrize("text", [SUGENO, MAMDANI], ids=["sugeno", "mamdani"])
def test_dumps_loaded_file_gives_the_same_text(text):
    assert fis.dumps(fis.loads(text)) == text


RULES = """
input x in [0, 1]
  low, high = partition(0, 1) with lower-lag = 0.2
  near = triangle(0, 0.4, 1) with lower = triangle(0.1, 0.4, 0.7), lower-height = 0.9
input v in [0, 2] like x
output y in [0, 10]
  small = triangle(0, 2, 6) with lower-height = 0.5
  large = trapezoid(4, 6, 8, 10)
If x is low and v is not near Then y is small
If x is high or v is high Then y is large with weight = 0.5
"""


def test_dumps_type2_rulebase_keeps_the_results():
    rulebase = fuzzylang.loads(RULES)
    assert_same_results(rulebase, fis.loads(fis.dumps(rulebase)))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0.4, 0.7), lower-height = 0.9", "0.45, 0.7), lower-height = 0.5", "of x is near"),
        ("triangle(0, 2, 6) with lower-height", "gaussian(2, 1) with lower-lag", "of y is small"),
        ("[0, 10]", "[0, 10] with type-reduction = nie-tan", "nie-tan"),
        ("[0, 10]", "[0, 10] with defuzzifier = center-average", "type-2 shape"),
        ("y is large", "y is [1, 2]", "type-2"),
        ("x is low", "x is very low", "hedges"),
        ("y is small", "y is very small", "hedges"),
        ("x in [0, 1]", "x in [0, 0.8] with outside = clamp", "outside = clamp"),
    ],
)  # fmt: skip
def test_dumps_feature_that_matlab_lacks_is_refused(old, new, expected):
    rulebase = fuzzylang.loads(RULES.replace(old, new))
    with pytest.raises(RuleBaseError, match=expected):
        fis.dumps(rulebase)


@pytest.mark.parametrize(
    ("suffix", "dialect"), [(".fll", None), (".fcl", None), (".xml", None), (".fis", "octave")]
)
def test_save_type2_in_a_type1_format_is_refused(tmp_path, suffix, dialect):
    with pytest.raises(RuleBaseError, match="type-2"):
        fuzzylang.save(fuzzylang.loads(RULES), tmp_path / f"a{suffix}", dialect=dialect)
    assert not list(tmp_path.iterdir())


def test_save_t2fis_is_refused(tmp_path):
    with pytest.raises(RuleBaseError, match="not written"):
        fuzzylang.save(fuzzylang.loads(RULES), tmp_path / "a.t2fis")


def test_load_t2fis_gives_the_hand_computed_results(tmp_path):
    # At 0.5, dry is [0.25, 0.5], wet is [0.2, 0.4], slow is [0, 1] and fast is [8, 10].
    (path := tmp_path / "vent.t2fis").write_text(T2FIS)
    expected = (8 * 0.2 / 0.7 + (0.25 + 10 * 0.4) / 0.65) / 2
    assert evaluate_point(fuzzylang.load(path), 0.5) == pytest.approx(expected)
    nie_tan = fis.loads(T2FIS.replace("Karnik-Mendel", "NT"))
    assert evaluate_point(nie_tan, 0.5) == pytest.approx((0.5 * 0.75 + 9 * 0.6) / 1.35)


def test_loads_t2fis_lower_above_upper_outside_the_range_crops_it():
    with pytest.warns(UserWarning, match="outside the input's range"):
        rulebase = fis.loads(T2FIS.replace("[-1 0 1 0.5]", "[-2 0 1 0.5]"))
    # The sides (x + 2)/4 and x + 1 cross at -2/3.
    expected = (-1, 0, -2 / 3, 1 / 3, 0, 0.5, 1, 0)
    lower = rulebase.inputs[0].terms[0].lower
    assert isinstance(lower, LowerShape) and lower.parameters == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "old", "new", "line", "expected"),
    [
        (SUGENO, DRY, "'gaussmf',[1 0],[1],[0.2]", 19, 'LowerLag on "gaussmf"'),
        (SUGENO, DRY, "'trimf',[-1 0 1]", 19, "LowerScale"),
        (SUGENO, DRY, "'trimf',[-1 0 1],[1],[0,2 0,2]", 19, "not a number"),
        (SUGENO, DRY, "'trimf',[-1 0 1],[0],[0.2]", 19, "out of range"),
        (SUGENO, DRY, "'linsmf',[0 1],[1],[0.1 0.2]", 19, "one side"),
        (SUGENO, "[10]", "[10],[1],[0]", 27, "only a shape"),
        (SUGENO, "karnikmendel", "custom", 13, "custom"),
        (MAMDANI, "centroid", "bisector", 12, "bisector"),
        (T2FIS, "Karnik-Mendel", "BMM(0.5,0.5)", 8, "BMM"),
        (T2FIS, "'prod'", "'min'", 7, "AndMethod"),
        (T2FIS, "2, 2 (1)", "-2, 2 (1)", 30, "1/m"),
        (T2FIS, "2, 2 (1)", "2, 2 (0.5)", 30, "weight"),
        (T2FIS, "[2 7 4 8]", "[6 7 4 8]", 26, "first end exceeds"),
        (T2FIS, "[2 7 4 8]", "[2 7]", 26, "4 numbers"),
        (T2FIS, "[-1 0 1 1]", "[-1 0 1]", 15, "height"),
        (T2FIS, "[-1 0 1 0.5]", "[-1 0 2 0.5]", 15, "above its upper"),
        (T2FIS, "MF1L", "MF2U", 16, "expected MF1L"),
        (T2FIS, "MF2L", "%", 17, "no lower membership"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_loads_unknown_or_invalid_feature_is_refused_at_its_line(text, old, new, line, expected):
    with pytest.raises(RuleBaseError, match=expected) as caught:
        fis.loads(text.replace(old, new))
    assert caught.value.diagnostics[0].span.line == line
