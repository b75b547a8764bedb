"""Constructs that no other format has: written as an exact equivalent, or refused by name."""

import itertools
import warnings

import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.formats import fis, fll
from fuzzylang.ir import resolve_rulebase
from tests.cli.support import run_command
from tests.formats.helpers import WRITERS, evaluate_points, find_mismatches, get_first_diagnostic
from tests.formats.tools import needs_fuzzylite, run_fuzzylite, run_octave

X = "input x in [0, 10]\n  low, high = partition(2, 8)\n"
Z = "input z in [0, 10]\n  low, high = partition(1, 7)\n"
JOB = "input job in {employed, self-employed, unemployed}\n"
Y = "output y in [0, 10]\n  small = triangle(0, 2, 5)\n  big = triangle(4, 8, 10)\n"
BASE_RULES = "If x is low Then y is small\nIf x is high Then y is big with weight = 0.3\n"
CLASSES = "output y in {approve, refer, decline}\n"
ALL, NO_FIS, FUZZYLITE_ONLY = "fis fll fcl xml", "fll fcl xml", "fll fcl"


def make_text(declarations, premise):
    return f"{X}{declarations}{Y}{BASE_RULES}If {premise} Then y is big\n"


CASES = {
    "constant": (
        make_text("const c = 4\ninput z in [0, 10]\n  t = ramp(c / 2, 2 * c)\n", "z is t"),
        ALL,
    ),
    "like": (make_text("input z in [-5, 95] like x\n", "z is high"), ALL),
    "category": (make_text(JOB, "job is self-employed"), ALL),
    "negated category": (make_text(JOB, "job is not employed and x is low"), ALL),
    "numeric category": (
        make_text("input gear in {5, -1, 0.5}\n", "gear is 0.5 or gear is 5"),
        ALL,
    ),
    "category ramp": (
        make_text(f"{JOB}  t = categories(employed = 1, self-employed = 0.5)\n", "job is t"),
        ALL,
    ),
    "category points": (
        make_text(f"{JOB}  t = categories(employed = 1, unemployed = 0.3)\n", "job is t"),
        NO_FIS,
    ),
    **{
        f"x {operator} 5": (make_text("", f"x {operator} 5"), ALL)
        for operator in ("<", "<=", ">", ">=")
    },
    "negated comparison": (make_text("", "not (x > 5)"), ALL),
    "interval": (make_text("", "x > 2.5 and x <= 7.5"), NO_FIS),
    "clamped comparison": (
        make_text("input z in [0, 10] with outside = clamp\n", "z >= 10 or x < 0"),
        ALL,
    ),
    "increasing derived": (
        make_text("derived f in [32, 50] = 1.8*x + 32\n  t = gaussian(40, 3)\n", "f is t"),
        ALL,
    ),
    "decreasing derived": (
        make_text("derived f in [0, 20] = 20 - 2*x\n  t = triangle(1, 4, 15)\n", "f is t"),
        ALL,
    ),
    "nonlinear derived": (
        make_text("derived f in [0, 100] = x^2\n  t = triangle(9, 30, 80)\n", "f is not t"),
        FUZZYLITE_ONLY,
    ),
    "derived comparison": (make_text("derived f in [0, 100] = x*x\n", "f > 25"), FUZZYLITE_ONLY),
    "clamped derived": (
        make_text("derived f in [0, 8] = 2*x with outside = clamp\n  t = ramp(2, 14)\n", "f is t"),
        FUZZYLITE_ONLY,
    ),
    "derived conclusion": (
        f"{X}{Z}derived d in [-10, 10] = x - z\nderived e in [-20, 20] = 2*d\noutput y\n"
        "If x is low Then y is e + 1\nIf x is high Then y is d\n",
        ALL,
    ),
    "otherwise": (f"{X}{Z}{Y}If x is high and z > 5 Then y is big\nOtherwise y is small\n", ALL),
    "weighted otherwise": (
        f"{X}{Z}{Y}If x is high Then y is big with weight = 0.6\n"
        "If x is low and z is low Then y is big\nOtherwise y is small with weight = 0.5\n",
        NO_FIS,
    ),
    "product otherwise": (
        f"{X}{Z}output y with and = product\nOtherwise y is 1\n"
        "If x is high and z is low Then y is 3 with weight = 0.6\nIf z is high Then y is 2\n",
        NO_FIS,
    ),
    "comparison otherwise": (
        f"{X}{Y}If x > 5 Then y is big with weight = 0.5\nOtherwise y is small\n",
        FUZZYLITE_ONLY,
    ),
    "only otherwise": (f"{X}{Y}Otherwise y is small\nOtherwise y is big\n", ALL),
    "classes": (
        f"{X}{JOB}{CLASSES}If x is high Then y is decline\nIf x is low Then y is refer\n"
        "If job is employed Then y is approve with weight = 0.5\n",
        ALL,
    ),
    "summed classes": (
        f"{X}{Z}output y in {{1, 3}} with aggregation = probor\nIf x is high Then y is 3\n"
        "If z is high Then y is 3\nIf x is low Then y is 1\n",
        ALL,
    ),
}
pytestmark = pytest.mark.filterwarnings("ignore:.*is written as a number")


def make_points(rulebase, fractions=(-0.2, 0, 0.25, 0.43, 0.5, 0.75, 1, 1.2)):
    """Return every category, and points that include each threshold and a tie of classes."""
    axes = [
        v.codes or [v.range[0] + t * (v.range[1] - v.range[0]) for t in fractions]
        for v in resolve_rulebase(rulebase).inputs
    ]
    return [list(point) for point in itertools.product(*axes)]


@pytest.mark.parametrize("suffix", ALL.split())
@pytest.mark.parametrize("name", CASES)
def test_save_construct_keeps_results_or_names_it(name, suffix, tmp_path):
    text, suffixes = CASES[name]
    rulebase, path = fuzzylang.loads(text), tmp_path / f"a.{suffix}"
    if suffix not in suffixes:
        diagnostic = get_first_diagnostic(fuzzylang.save, rulebase, path)
        assert diagnostic.span.line and not path.exists()
        assert "in the expansion of" in diagnostic.message or "input twice" in diagnostic.message
        return
    fuzzylang.save(rulebase, path)
    points = make_points(rulebase)
    actual = evaluate_points(fuzzylang.load(path), points)
    assert not find_mismatches(actual, evaluate_points(rulebase, points), [1e-9])


@needs_fuzzylite
@pytest.mark.parametrize(("suffix", "tolerance"), [("fll", 2e-3), ("fcl", 4e-2)])
@pytest.mark.parametrize("name", CASES)
def test_save_construct_fuzzylite_gives_same_results(name, suffix, tolerance, tmp_path):
    rulebase = fuzzylang.loads(CASES[name][0])
    fuzzylang.save(rulebase, path := tmp_path / f"a.{suffix}")
    points = make_points(rulebase, (0.25, 0.5, 0.75, 1))
    expected = evaluate_points(rulebase, points)
    assert not find_mismatches(run_fuzzylite(path, points), expected, [tolerance])


def test_save_construct_octave_gives_same_results(tmp_path):
    names = [name for name, (_, suffixes) in CASES.items() if "fis" in suffixes]
    rulebases = [fuzzylang.loads(CASES[name][0]) for name in names]
    cases = [(rulebase, make_points(rulebase, (0.5, 0.75))[:4]) for rulebase in rulebases]
    for name, case, actual in zip(names, cases, run_octave(cases, tmp_path), strict=True):
        assert not find_mismatches(actual, evaluate_points(*case), [2e-2]), name


_CONDITIONS = st.sampled_from(
    [
        *("x is low", "x is very high", "z is not low", "job is employed", "job is not unemployed"),
        *("x > 5", "z <= 2.5", "z < 7.5", "not (x >= 2.5 and z is high)"),
    ]
)
_RULES = st.builds(
    "If {} {} {} Then y is {} with weight = {}\n".format,
    _CONDITIONS,
    st.sampled_from(["and", "or"]),
    _CONDITIONS,
    st.sampled_from(["small", "big"]),
    st.sampled_from([1, 1, 0.5, 0]),
)


@settings(max_examples=20)
@given(st.lists(_RULES, min_size=1, max_size=3), st.sampled_from([Y, "output y in {big, small}\n"]))
def test_dumps_random_decision_keeps_results_or_is_unsupported(rules, output):
    rulebase = fuzzylang.loads(f"{X}{Z}{JOB}{output}{''.join(rules)}Otherwise y is small\n")
    points = make_points(rulebase, (0.25, 0.5, 0.75))
    expected, written_count = evaluate_points(rulebase, points), 0
    for module, dialect in WRITERS:
        try:
            text = module.dumps(rulebase, *dialect)
        except fuzzylang.RuleBaseError as error:
            assert error.diagnostics[0].code == "unsupported"
            continue
        written_count += 1
        assert not find_mismatches(evaluate_points(module.loads(text), points), expected, [1e-9])
    assert written_count


@pytest.mark.parametrize(
    ("text", "feature", "line"),
    [
        (make_text("input z in [0, 1] with missing = 0.5\n", "z > 0"), "missing on z", 3),
        (make_text("input z in [0, 1] with missing = skip\n", "z > 0"), "missing on z", 3),
        (make_text("", "x is missing"), '"is missing"', 8),
        (make_text(f"{Z}derived d in [0, 1] = x * z\n", "d > 1"), "derived variable d", 5),
        (
            make_text("derived d in [0, 1] = x^2\n  t = gaussian(0, 1)\n", "d is t"),
            "t is curved",
            3,
        ),
        (f"{X}{Y}output w\n{BASE_RULES}If y > 5 Then w is 1\n", "comparison y > 5", 9),
        (f"{X}output y in {{2, 1}}\nIf x is low Then y is 1\n", "classes of y", 3),
    ],
)
def test_dumps_construct_without_equivalent_names_it_at_its_line(text, feature, line):
    for module, dialect in WRITERS:
        diagnostic = get_first_diagnostic(module.dumps, fuzzylang.loads(text), *dialect)
        assert feature in diagnostic.message and diagnostic.span.line == line


def test_dumps_nested_derived_variables_raises_before_exponential_growth():
    derived = "".join(f"derived d{i + 1} in [0, 1] = d{i} * d{i}\n" for i in range(60))
    rulebase = fuzzylang.loads(make_text(f"input d0 in [0, 1]\n{derived}", "d60 > 0.5"))
    assert "too long" in get_first_diagnostic(fll.dumps, rulebase).message


def test_dumps_fis_default_is_accepted_if_rules_cover_every_category():
    text = "input a in {no, yes}\noutput y with default = 0\nIf a is no Then y is 1\n"
    assert "default" in get_first_diagnostic(fis.dumps, fuzzylang.loads(text)).message
    assert "NumRules=2" in fis.dumps(fuzzylang.loads(f"{text}If a is yes Then y is 2\n"))


def test_convert_command_categories_warns_once_with_codes(tmp_path):
    (tmp_path / "a.fz").write_text(CASES["classes"][0])
    with warnings.catch_warnings(action="default"):
        exit_code, _, stderr = run_command("convert", tmp_path / "a.fz", tmp_path / "a.fll")
    assert exit_code == 0
    assert stderr.count("0 = employed, 1 = self-employed, 2 = unemployed") == 1
    assert stderr.count("0 = approve, 1 = refer, 2 = decline") == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["fz", "json"])
def test_save_native_format_keeps_every_construct(suffix, tmp_path):
    for text, _ in CASES.values():
        fuzzylang.save(rulebase := fuzzylang.loads(text), path := tmp_path / f"a.{suffix}")
        assert fuzzylang.load(path) == rulebase
