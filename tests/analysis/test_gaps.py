import itertools
import random

import pytest

import fuzzylang
from fuzzylang import analysis
from fuzzylang.analysis import Interval
from fuzzylang.analysis.context import AnalysisContext
from tests.analysis.test_agreement import assert_gaps_match_engine, assert_suggestions_close_gaps

OUTPUT = "output y in [0, 10]\n  a = triangle(0, 2, 4)\n  b = triangle(6, 8, 10)\n"
PAIR = (
    "input x in [0, 1]\n lo, hi = partition(0, 1)\ninput z in [0, 1]\n lo, hi = partition(0, 1)\n"
)
GRID = "table y\n| x \\ z | lo | hi |\n| lo | a | a |\n| hi | a | b |\n"


def build_single_input(terms, *premises, options="", output=OUTPUT):
    rules = "\n".join(f"If {premise} Then y is a" for premise in premises)
    terms = terms.replace(";", "\n")
    return fuzzylang.loads(f"system s {options}\ninput x in [0, 10]\n{terms}\n{output}{rules}")


def verify_gap_regions(rulebase, output="y"):
    result = analysis.gaps(rulebase)[output]
    assert not result.unproved
    assert all(gap.exact for gap in result.gaps)
    assert_gaps_match_engine(rulebase, count=15)
    assert bool(assert_suggestions_close_gaps(rulebase)) == bool(result.gaps)
    return sorted(" ".join(f"{n}{part}" for n, part in g.region.items()) for g in result.gaps)


@pytest.mark.parametrize(
    ("terms", "premises", "expected"),
    [
        ("p = ramp(6, 0); q = ramp(4, 10)", ["x is p", "x is q"], []),
        ("p = ramp(5, 0); q = ramp(5, 10)", ["x is p or x is q"], ["x[5, 5]"]),
        ("p = ramp(5, 0); q = ramp(5.00001, 10)", ["x is p", "x is q"], ["x[5, 5.00001]"]),
        ("p = triangle(0, 5, 10)", ["x is very p"], ["x[0, 0]", "x[10, 10]"]),
        ("p = trapezoid(0, 0, 10, 10)", ["x is p"], []),
        ("p = rectangle(0, 3); q = rectangle(4, 10)", ["x is p", "x is q"], ["x(3, 4)"]),
        ("p = rectangle(0, 0.3); q = rectangle(0.1 + 0.2, 10)", ["x is p", "x is q"], []),
        ("p = singleton(0)", ["x is p"], ["x(0, 10]"]),
        ("p = trapezoid(1, 2, 3, 4)", ["x is not p"], ["x[2, 3]"]),
        ("p = trapezoid(1, 2, 3, 4) with height = 0.5", ["x is not p"], []),
        ("p = trapezoid(1, 2, 3, 4)", ["x is not scale(0.5) p"], []),
        ("p = trapezoid(1, 2, 3, 4)", ["x is any p"], []),
        ("p = ramp(0, 4); q = ramp(10, 6)", ["not (x is p and x is q)"], ["x[4, 6]"]),
        ("p = ramp(1, 0); q = ramp(8, 9)", ["not (x is p or x is q)"], ["x[0, 0]", "x[9, 10]"]),
        ("p = s-curve(2, 4); q = cosine(0, 2)", ["x is p", "x is q"], ["x[1, 2]"]),
        ("p = points(0, 1, 2, 0, 3, 0, 4, 1)", ["x is p"], ["x[2, 3]"]),
        ("p = gaussian(0, 0.001)", ["x is p"], []),
        ("p = gaussian(5, 1)", ["x is not p"], ["x[5, 5]"]),
    ],
)
def test_gaps_single_input_gives_exact_regions(terms, premises, expected):
    assert verify_gap_regions(build_single_input(terms, *premises)) == expected


@pytest.mark.parametrize("hedges", ["not", "not very"])
def test_gaps_complement_of_term_that_rounds_to_one_has_no_false_gap(hedges):
    rulebase = build_single_input("p = sigmoid(0, 10)", f"x is {hedges} p")
    assert not analysis.gaps(rulebase)["y"].gaps
    assert fuzzylang.compile(rulebase, jit=False)(9) > 0
    [gap] = analysis.gaps(build_single_input("p = bell(4, 3, 9)", f"x is {hedges} p"))["y"].gaps
    assert gap.region["x"].low == gap.region["x"].high == 4


def test_gaps_underflowing_strengths_match_engine():
    narrow = "output y in [0, 100]\n a = gaussian(50, 1)\n"
    rulebase = build_single_input("p = gaussian(0, 0.1)", "x is p", output=narrow)
    [gap] = analysis.gaps(rulebase)["y"].gaps
    assert 3.7 < gap.region["x"].low < 3.8
    with pytest.raises(fuzzylang.NoRuleFired):
        fuzzylang.compile(rulebase, jit=False)(**gap.example)
    options = "with implication = product"
    assert (
        verify_gap_regions(
            build_single_input("p = gaussian(0, 0.1)", "x is p", output=narrow, options=options)
        )
        == []
    )


@pytest.mark.parametrize(
    ("conclusion", "expected"),
    [
        ("a with weight = 0", ["x[0, 0]"]),
        ("a with weight = 1e-9", []),
        ("dot", ["x[0, 0]"]),
        ("far", ["x[0, 0]"]),
        ("not all", ["x[0, 0]"]),
    ],
)
def test_gaps_rule_without_effect_covers_nothing(conclusion, expected):
    terms = "dot = triangle(1, 1, 1)\nfar = ramp(10, 11)\nall = rectangle(0, 10)\n"
    rules = f"If x is hi Then y is b\nIf x is lo Then y is {conclusion}"
    assert verify_gap_regions(fuzzylang.loads(PAIR + OUTPUT + terms + rules)) == expected


def test_gaps_bounded_implication_requires_minimum_strength():
    output = "output y in [0, 1]\n a = triangle(0, 0.5, 1) with height = 0.75\n"
    options = "with implication = bounded"
    assert verify_gap_regions(
        build_single_input("p = ramp(0, 8)", "x is p", output=output, options=options)
    ) == ["x[0, 2]"]


def build_grid(inputs, terms, has_rule=lambda cell: True):
    names, peaks = (", ".join(f"{p}{k}" for k in range(terms)) for p in ("t", ""))
    lines = [f"input x{i} in [0, {terms - 1}]\n{names} = partition({peaks})" for i in range(inputs)]
    lines += [OUTPUT] + [
        f"If {' and '.join(f'x{i} is t{k}' for i, k in enumerate(cell))} Then y is a"
        for cell in filter(has_rule, itertools.product(range(terms), repeat=inputs))
    ]
    return fuzzylang.loads("\n".join(lines))


def test_gaps_adjacent_empty_cells_are_merged():
    empty_cells = {(1, 1), (1, 2), (2, 1), (2, 2), (4, 4)}
    assert verify_gap_regions(build_grid(2, 6, lambda cell: cell not in empty_cells)) == [
        "x0[1, 2] x1[1, 2]",
        "x0[4, 4] x1[4, 4]",
    ]
    assert verify_gap_regions(build_grid(3, 4, lambda cell: cell[1] != 2)) == ["x1[2, 2]"]


def test_gaps_one_empty_cell_in_large_grid_is_found():
    [gap] = analysis.gaps(build_grid(4, 7, lambda cell: cell != (3, 1, 4, 1)))["y"].gaps
    assert list(gap.example.values()) == [3, 1, 4, 1]


def test_check_sparse_rulebase_reports_search_limit():
    rng = random.Random(0)
    text = "".join(f"input x{i} in [0, 2]\nt0, t1, t2 = partition(0, 1, 2)\n" for i in range(16))
    for _ in range(80):
        tests = (f"x{i} is t{rng.randrange(3)}" for i in rng.sample(range(16), 4))
        text += f"If {' and '.join(tests)} Then y is a\n"
    result = fuzzylang.check(fuzzylang.loads(OUTPUT + text), reach=False)
    assert 1 < sum(d.code == "gap" for d in result) < 10
    assert "stopped at its limit" in result[-1].message


@pytest.mark.parametrize("norm", ["bounded", "nilpotent", "drastic"])
def test_gaps_threshold_norm_gives_inexact_gap(norm):
    rulebase = fuzzylang.loads(f"system s with and = {norm}\n{PAIR}{OUTPUT}{GRID}")
    gap = analysis.gaps(rulebase)["y"].gaps[0]
    assert (gap.example, gap.exact) == ({"x": 0.5, "z": 0.5}, False)
    assert assert_suggestions_close_gaps(rulebase)


def test_gaps_threshold_norm_with_wide_terms_is_proved():
    wide = PAIR.replace("lo, hi = partition(0, 1)", "lo = ramp(1, 0.4)\n hi = ramp(0, 0.6)")
    assert (
        verify_gap_regions(fuzzylang.loads(f"system s with and = bounded\n{wide}{OUTPUT}{GRID}"))
        == []
    )


def test_gaps_formula_terms_are_proved_refuted_or_unproved():
    assert verify_gap_regions(build_single_input("p = 1/(1 + x^2)", "x is p")) == []
    [gap] = analysis.gaps(build_single_input("p = abs(x - 7) - 0.01", "x is p"))["y"].gaps
    assert abs(gap.example["x"] - 7) <= 0.01
    assert verify_gap_regions(build_single_input("p = sin(x)^2 + cos(x)^2", "x is p")) == []
    oscillating = build_single_input("p = sin(1e6*x)^2 + cos(1e6*x)^2", "x is p")
    *_, note = fuzzylang.check(oscillating, reach=False)
    assert (note.code, note.severity) == ("unproved", "note")
    assert "p of x is a formula" in note.message


def build_chain(terms, *premises):
    rules = "\n".join(f"If {premise} Then w is 1" for premise in premises)
    first = "If x is lo Then y is a\nIf x is hi Then y is b\n"
    return fuzzylang.loads(f"{PAIR}{OUTPUT}{terms}\noutput w\n{first}{rules}")


def test_gaps_chain_with_covering_terms_is_proved():
    assert verify_gap_regions(build_chain("p = triangle(0, 5, 10)", "y is p"), "w") == []
    assert verify_gap_regions(build_chain("", "y is concluded a", "y is concluded b"), "w") == []
    assert verify_gap_regions(build_chain("", "y is concluded a"), "w") == ["x[1, 1]"]


def test_gaps_narrow_gap_in_chain_is_found():
    rulebase = build_chain("p = ramp(3.3, 0)\nq = ramp(3.30001, 10)", "y is p", "y is q")
    [gap] = analysis.gaps(rulebase)["w"].gaps
    assert gap.region == {"y": Interval(3.3, 3.30001)}
    with pytest.raises(fuzzylang.NoRuleFired, match="for w"):
        fuzzylang.compile(rulebase, jit=False)(**gap.example)


def test_gaps_undecided_chain_is_unproved():
    result = analysis.gaps(build_chain("p = triangle(1, 5, 10)", "y is p"))["w"]
    assert (result.gaps, result.unproved) == ((), ({"y": Interval(0, 1, False, True)},))


def get_suggested_rules(text):
    result = fuzzylang.check(fuzzylang.loads(text), reach=False)
    return [finding.rule for finding in result if finding.code == "gap"]


def test_check_empty_cells_suggested_rule_names_only_those():
    inputs = "".join(f"input {x} in [0, 2]\n lo, mid, hi = partition(0, 1, 2)\n" for x in "xz")
    rows = "| x \\ z | lo | mid | hi |\n| lo | a | a | a |\n| mid | a | | |\n| hi | a | a | a |"
    assert get_suggested_rules(f"{inputs}{OUTPUT}table y\n{rows}") == [
        "If x is mid and (z is mid or z is hi) Then y is a"
    ]


def test_check_gap_in_chain_suggested_rule_tests_earlier_output():
    first = "If x is lo and z is any lo Then y is a\nIf x is hi Then y is b\n"
    second = "output u\nIf y is a Then u is 1\nIf y is b Then u is 2"
    assert get_suggested_rules(PAIR + OUTPUT + first + second)[0].startswith(
        "If y is not a and y is not b Then"
    )


def test_gaps_many_terms_of_one_input_share_cells():
    terms = ";".join(
        f"t{i} = triangle({i / 100 - 0.01}, {i / 100}, {i / 100 + 0.01})" for i in range(1001)
    )
    rulebase = build_single_input(
        terms, *(f"x is t{i}" for i in range(1001) if i not in (500, 501))
    )
    [gap] = analysis.gaps(rulebase)["y"].gaps
    assert gap.region["x"].bounds == pytest.approx((5, 5.01))
    assert len(AnalysisContext(rulebase).outputs[0].cells.cuts[0]) == 4


def test_check_gaps_with_many_inputs_shows_three():
    inputs = "".join(f"input x{i} in [0, 1]\n lo, hi = partition(0, 1)\n" for i in range(12))
    rules = "".join(f"If x{i} is lo and x{i + 1} is lo Then y is a\n" for i in range(0, 12, 2))
    *shown, summary = get_suggested_rules(inputs + OUTPUT + rules)
    assert (len(shown), summary) == (3, None)
