"""The integer lookup table."""

import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang import FuzzyError, export_c, loads
from fuzzylang.export import c_syntax
from fuzzylang.export.table.builder import tabulate_rulebase
from fuzzylang.export.table.c_code import TableCode
from fuzzylang.export.table.grid import encode_points, locate_codes
from tests.export.avr import COMPILER, measure_on_avr, run_simulator
from tests.export.support import BAD_INPUT, CPP, NO_RULE_FIRED, OK, build_and_run, run_checked
from tests.export.table_support import (
    AWKWARD_NAMES,
    DECISIONS,
    EXTREME_CODES,
    GAP,
    HELD_CLASS,
    MAMDANI,
    NO_VALUE,
    run_codes,
    run_program,
    run_reals,
)

RULEBASES = Path(__file__).parents[2] / "rulebases"
FOUR_INPUTS = "".join(f"input {x} in [-1, 1]\n  any = rectangle(-1, 1)\n" for x in "abcd")
FULL_SWING = f"{FOUR_INPUTS}output y in [-1, 1]\nIf a is any Then y is a * b * c * d"
UART_STDOUT = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <stdio.h>
static int send(char c, FILE *file) { (void)file; while (!(UCSR0A & 32)); UDR0 = c; return 0; }
static FILE uart = FDEV_SETUP_STREAM(send, NULL, _FDEV_SETUP_WRITE);
__attribute__((constructor)) static void start(void) { UCSR0B = 8; stdout = &uart; }
__attribute__((destructor)) static void stop(void) { cli(); sleep_mode(); }
"""


def export_table(text, directory, **options):
    reports = []
    source, _ = export_c(
        loads(text), directory / "t.c", table=True, report=reports.append, **options
    )
    return source, reports[0]


def write_code(table, directory):
    code, source = TableCode(table, "t"), directory / "t.c"
    source.write_text(c_syntax.join_sections(*code.format_sections("t.h")))
    source.with_suffix(".h").write_text(code.format_header())
    return source


def make_codes(input_count, random_count):
    extremes = list(itertools.product(EXTREME_CODES, repeat=input_count))
    random = np.random.default_rng(5).integers(-32767, 32768, (random_count, input_count))
    return np.vstack([extremes, random])


@pytest.mark.parametrize("tolerance", [0.01, 0.002])
def test_export_c_table_proved_error_is_just_above_the_sampled_one(tmp_path, tolerance):
    source, summary = export_table(MAMDANI, tmp_path, tolerance=tolerance)
    points = np.random.default_rng(7).uniform(-1, 1, (60_000, 2))
    statuses, actual = run_reals(source, points, ["E", "DE"], "U")
    error = abs(actual - fuzzylang.compile(loads(MAMDANI)).batch(points)).max() / 3
    stated = float(re.search(r"worst error at most (\S+)% .*\(proved\)", summary)[1]) / 100
    assert not statuses.any()
    assert 0.8 * stated < error <= stated <= tolerance


@pytest.mark.parametrize("text", [MAMDANI, FULL_SWING, GAP.format(options="")], ids=range(3))
def test_extreme_inputs_do_not_overflow_and_match_the_error_search(tmp_path, text):
    table = tabulate_rulebase(loads(text))
    codes = make_codes(len(table.inputs), 5000)
    statuses, actual = run_codes(write_code(table, tmp_path), codes).T
    is_valid = (codes != NO_VALUE).all(axis=1)
    assert (actual[is_valid] == table.outputs[0].grid.look_up(codes[is_valid])).all()
    assert (statuses[~is_valid] == BAD_INPUT).all()
    assert (actual[~is_valid] == NO_VALUE).all()


@given(st.lists(st.integers(-32767, 32767), min_size=3, max_size=3).map(sorted))
def test_fraction_is_within_two_units_of_the_quotient(codes):
    left, x, right = codes
    if x < right:
        (fraction,) = locate_codes(np.array([left, right]), np.array([x]))[1]
        assert 0 <= 65536 * (x - left) / (right - left) - fraction < 2
        assert (fraction > 0) == (x > left)


@pytest.mark.parametrize("text", [MAMDANI, FULL_SWING], ids=range(2))
def test_avr_results_equal_those_with_a_32_bit_int(tmp_path, text):
    source, _ = export_table(text, tmp_path)
    codes = make_codes(len(loads(text).inputs), 200)[-500:].tolist()
    expected = [(status, [y]) for status, y in run_codes(source, codes)]
    assert measure_on_avr(source, codes).results == expected


def test_avr_cycles_and_ram_are_within_budget(tmp_path):
    source, _ = export_table(MAMDANI, tmp_path)
    measurement = measure_on_avr(source, make_codes(2, 200)[-200:].tolist())
    assert 100 < measurement.mean_cycles <= 800
    assert 2 < measurement.ram_bytes <= 64


@pytest.mark.parametrize(
    "term", ["triangle(3.3, 3.301, 3.302)", "gaussian(3.301, 0.05)", "singleton(3.301)"]
)
def test_narrow_term_is_kept(tmp_path, term):
    source, _ = export_table(
        f"input x in [0, 10]\n  all = rectangle(0, 10)\n  narrow = {term}\n"
        "output y in [0, 1] with defuzzifier = weighted-sum\n"
        "If x is all Then y is 0\nIf x is narrow Then y is 1",
        tmp_path,
    )
    assert run_reals(source, [3.301, 3, 3.6], ["X"], "Y")[1] == pytest.approx([1, 0, 0], abs=0.01)


@pytest.mark.parametrize(
    ("options", "in_gap", "status"),
    [
        ("", math.nan, NO_RULE_FIRED),
        ("with default = nan", math.nan, OK),
        ("with default = -9", -9, OK),
    ],
)
def test_gap_edges_are_exact(tmp_path, options, in_gap, status):
    source, summary = export_table(GAP.format(options=options), tmp_path, self_test=True)
    statuses, actual = run_reals(source, [0, 3, 3.0003, 6, 6.0003, 9.9997, 10], ["X"], "Y")
    assert actual == pytest.approx([1, 1, in_gap, in_gap, 3, 3, in_gap], abs=1e-3, nan_ok=True)
    assert statuses.tolist() == [OK, OK, status, status, OK, OK, status]
    assert "jump" in summary
    assert build_and_run(source).returncode == 0


@pytest.mark.parametrize(("default", "first"), [("", math.nan), (", default = 2", 2)])
def test_held_output_keeps_its_value(tmp_path, default, first):
    text = GAP.format(options=f"with hold = true{default}")
    source, _ = export_table(text, tmp_path, self_test=True)
    statuses, actual = run_reals(source, [5, 1, 5, 8, 5], ["X"], "Y")
    assert actual == pytest.approx([first, 1, 1, 3, 3], abs=1e-3, nan_ok=True)
    assert statuses.tolist() == [OK if default else NO_RULE_FIRED, OK, OK, OK, OK]
    assert build_and_run(source).returncode == 0


def test_jump_between_breakpoints_is_located_with_few_entries(tmp_path):
    source, summary = export_table(
        "input x in [0, 1]\n  a = ramp(1, 0)\n  b = ramp(0.2, 0.9)\n"
        "output y in [0, 4] with defuzzifier = mom\n  p = triangle(0, 1, 2)\n"
        "  q = triangle(2, 3, 4)\nIf x is a Then y is p\nIf x is b Then y is q",
        tmp_path,
    )
    crossing = 0.9 / 1.7
    actual = run_reals(source, [crossing - 3e-5, crossing + 3e-5], ["X"], "Y")[1]
    assert actual == pytest.approx([1, 3], abs=1e-3)
    assert int(re.match(r"y: (\d+) entries", summary)[1]) <= 6


@pytest.mark.parametrize(("outside", "beyond"), [("keep", [0, 1]), ("error", [math.nan] * 2)])
def test_from_real_handles_values_outside_the_range(tmp_path, outside, beyond):
    text = f"input x in [0, 1] with outside = {outside}\n  a = rectangle(0, 1)\noutput y\n"
    source, _ = export_table(text + "If x is a Then y is x", tmp_path)
    actual = run_reals(source, [0, 1, -1e300, 1.0001, math.nan, math.inf], ["X"], "Y")[1]
    assert actual == pytest.approx([0, 1, *beyond, math.nan, math.nan], abs=1e-4, nan_ok=True)


def test_each_output_has_only_the_inputs_that_it_reads(tmp_path):
    text = (RULEBASES / "greenhouse.fz").read_text(encoding="utf-8")
    source, summary = export_table(text, tmp_path, tolerance=0.03, self_test=True)
    assert re.match(r"stress: \d+ x \d+ entries.*\nvents: \d+ x \d+ x \d+ entries", summary)
    ((status, stress, vents),) = run_codes(source, [[0, 0, NO_VALUE]], 2)
    assert (status, stress != NO_VALUE, vents) == (BAD_INPUT, True, NO_VALUE)
    assert build_and_run(source).returncode == 0


def test_self_test_fails_on_a_wrong_table(tmp_path):
    source, _ = export_table(MAMDANI, tmp_path, self_test=True)
    assert build_and_run(source).stdout == "t: 200 of 200 points agree with the engine\n"
    source.write_text(source.read_text().replace("-21845,", "-20845,"))
    assert build_and_run(source).returncode == 1


def test_categories_classes_and_missing_inputs(tmp_path):
    source, summary = export_table(DECISIONS, tmp_path, self_test=True)
    calls = [
        "T_JOB_EMPLOYED, T_AGE_FROM_REAL(54), T_GEAR_2",
        "T_JOB_SELF_EMPLOYED, T_AGE_FROM_REAL(79.998), T_GEAR_MINUS_1",
        "T_JOB_SELF_EMPLOYED, T_AGE_FROM_REAL(80), T_GEAR_2",
        "T_JOB_EMPLOYED, T_NO_VALUE, T_GEAR_2",
        "T_JOB_UNEMPLOYED, 32767, 3",
        "3, 0, T_GEAR_2",
    ]
    statements = "int16_t y[3]; int status;" + "".join(
        f"status = t_evaluate({call}, y, y + 1, y + 2);"
        'printf("%d %d %d %d\\n", status, y[0], y[1], y[2]);'
        for call in calls
    )
    limit, fee = round(0.08 * 32767), round(0.4 * 32767)
    expected = [
        [OK, 0, limit, fee],
        [NO_RULE_FIRED, 0, NO_VALUE, NO_VALUE],
        [NO_RULE_FIRED, 1, NO_VALUE, fee],
        [NO_RULE_FIRED, 1, NO_VALUE, fee],
        [BAD_INPUT, 2, NO_VALUE, NO_VALUE],
        [BAD_INPUT, NO_VALUE, NO_VALUE, fee],
    ]
    actual = run_program(source, statements)
    assert (abs(actual - expected) <= [0, 0, 1, 0]).all()
    assert "(proved)" in summary.splitlines()[2]
    assert len(run_codes(source, make_codes(3, 0), 3)) == len(EXTREME_CODES) ** 3
    assert build_and_run(source).returncode == 0


def test_export_c_table_held_class_and_derived_variable_follow_the_rules(tmp_path):
    source, _ = export_table(HELD_CLASS, tmp_path, self_test=True)
    xs, ys = [1.5, 1, 1.5, math.nan, 1.999, 0], [0, 1, 0, 1, 1, 0]
    codes = [NO_VALUE if math.isnan(x) else round((x - 5) / 5 * 32767) for x in xs]
    statuses, modes, levels = run_codes(source, list(zip(codes, ys, strict=True)), 2).T
    assert not statuses.any()
    assert modes.tolist() == [1, 0, 0, 1, 1, 0]
    assert 7.5 + 12.5 * levels / 32767 == pytest.approx([3, -3, 3, 15, -1.002, 0], abs=1e-3)
    assert build_and_run(source).returncode == 0


def test_export_c_table_spike_in_a_formula_is_found_by_the_proof(tmp_path):
    # Random points miss the spike, whose width is 1e-3 along each of three inputs.
    inputs = "".join(f"input {x} in [0, 1]\n" for x in "abc")
    spike = "max(0, 0.02 - 20 * max(abs(a - 0.317), max(abs(b - 0.613), abs(c - 0.781))))"
    table = tabulate_rulebase(loads(f"{inputs}output y in [0, 1]\nAlways y is {spike}"))
    output = table.outputs[0]
    codes = encode_points(table.inputs, np.array([[0.317, 0.613, 0.781]]))
    assert output.report.is_proved
    assert abs(output.grid.output.decode(output.grid.look_up(codes)) - 0.02) <= output.error <= 0.01


def test_export_c_table_type2_error_is_within_the_proved_bound(tmp_path):
    text = MAMDANI.replace("0.5, 1)", "0.5, 1) with lower-height = 0.7")
    source, summary = export_table(text, tmp_path, tolerance=0.03)
    points = np.random.default_rng(7).uniform(-1, 1, (5000, 2))
    actual = run_reals(source, points, ["E", "DE"], "U")[1]
    error = abs(actual - fuzzylang.compile(loads(text)).batch(points)).max() / 3
    assert error <= float(re.search(r"at most (\S+)% .*\(proved\)", summary)[1]) / 100 <= 0.03


def test_export_c_table_unprovable_defuzzifier_says_searched(tmp_path):
    text = MAMDANI.replace("1.5]", "1.5] with defuzzifier = bisector")
    assert "(searched, not proved)" in export_table(text, tmp_path, tolerance=0.05)[1]


def test_export_c_table_self_test_passes_on_avr(tmp_path):
    source, _ = export_table(DECISIONS, tmp_path, self_test=True)
    (uart := tmp_path / "uart.c").write_text(UART_STDOUT)
    run_checked(*COMPILER, source, uart, "-o", tmp_path / "t.elf")
    assert re.search(r"t: (\d{3}) of \1 points agree", run_simulator(tmp_path / "t.elf"))


def test_oblique_class_boundary_moves_less_than_the_tolerance(tmp_path):
    text = """
        input a in [0, 1]
          up = ramp(0, 1)
        input b in [0, 1] like a
        output y in {p, q} with default = p
        If a is up Then y is p
        If b is up Then y is q
    """
    source, summary = export_table(text, tmp_path)
    codes = make_codes(2, 20_000)[-20_000:]
    actual = run_codes(source, codes)[:, 1]
    stated = float(re.search(r"at most (\S+)%", summary)[1]) / 100
    offsets = (codes[:, 1] - codes[:, 0]) / 65534 / 2
    assert set(actual) == {0, 1}
    assert abs(offsets[actual != (offsets > 0)]).max(initial=0) <= stated <= 0.01


def test_reserved_names_compile_as_c_and_cpp(tmp_path):
    source, _ = export_table(AWKWARD_NAMES, tmp_path, self_test=True, name="int")
    assert build_and_run(source).returncode == 0
    assert build_and_run(source, *CPP, "-DHIGH=1", "-DLED_BUILTIN=13").returncode == 0


def test_table_links_beside_an_exact_export(tmp_path):
    export_c(loads(MAMDANI), tmp_path / "exact.c")
    source, _ = export_table(MAMDANI, tmp_path)
    run_checked(*CPP, "-include", tmp_path / "exact.h", "-fsyntax-only", source)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MAMDANI, {"tolerance": 1e-5}, r"\d+ x \d+ entries \([\d,]+ bytes\) is off by"),
        (GAP.format(options="with default = 1e6"), {}, "Declare a range that holds the results"),
        (MAMDANI, {"precision": "float"}, "either a table or float"),
        (f"input e in [0, 1]\n{FULL_SWING} * e", {}, "reads 5 numeric inputs"),
        (
            GAP.format(options="with hold = true") + "output z\nIf x is low Then z is y",
            {},
            "z reads the held value of y",
        ),
    ],
    ids=range(5),
)
def test_refusal_writes_nothing(tmp_path, text, options, message):
    with pytest.raises(FuzzyError, match=message):
        export_table(text, tmp_path, **options)
    assert not list(tmp_path.iterdir())
