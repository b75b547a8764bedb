"""Statuses, names, files, the self-test and other targets."""

import math
import re
from pathlib import Path

import pytest

import fuzzylang
from fuzzylang import FuzzyError, export_c
from tests.export.support import (
    BAD_INPUT,
    C99,
    CPP,
    NO_RULE_FIRED,
    OK,
    STRICT,
    UNDEFINED,
    ExportedController,
    build_and_run,
    run_checked,
    run_process,
)

RULEBASES = Path(__file__).parents[2] / "rulebases"
PENDULUM = RULEBASES / "pendulum.fz"
NAN = pytest.approx(math.nan, nan_ok=True)
ALL_STATUSES_RULEBASE = fuzzylang.loads("""
    input x in [-4, 4] with outside = error
      near = rectangle(-2, 2)
    output root
    output safe with default = 7
    If x is near Then root is sqrt(x) and safe is x
""")


def test_evaluate_each_error_returns_status_and_nan(tmp_path):
    c = ExportedController(ALL_STATUSES_RULEBASE, tmp_path)
    assert c(0.25, previous=5) == (OK, [0.5, 0.25])
    assert c(3, previous=5) == (NO_RULE_FIRED, [NAN, 7])
    assert c(-1, previous=5) == (UNDEFINED, [NAN, -1])
    for x in (math.nan, math.inf, 4.5):
        assert c(x, previous=5) == (BAD_INPUT, [NAN, NAN])


@pytest.mark.parametrize(("precision", "start"), [("double", 0), ("float", 0), ("float", 1e9)])
@pytest.mark.parametrize("default", [None, 0.5])
def test_evaluate_held_output_without_rule_keeps_previous_value(
    tmp_path, precision, start, default
):
    option = f", default = {default}" if default else ""
    rulebase = fuzzylang.loads(f"""
        input x in [0, 2]
          on = rectangle(0, 1)
        output y in [{start}, {start + 4}] with hold = true{option}
        If x is on Then y is {start + 3}
    """)
    c = ExportedController(rulebase, tmp_path, precision=precision)
    assert c(0.5, previous=1.25) == (OK, [start + 3])
    assert c(1.5, previous=1.25) == (OK, [1.25])
    assert c(math.nan, previous=1.25) == (BAD_INPUT, [1.25])
    assert c(1.5) == ((OK, [default]) if default else (NO_RULE_FIRED, [NAN]))


@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.parametrize("default", ["", ", default = 7", ", default = nan"])
def test_evaluate_chained_held_outputs_matches_controller(tmp_path, precision, default):
    rulebase = fuzzylang.loads(f"""
        input x in [0, 10]
          lo = ramp(4, 2)
          hi = ramp(6, 8)
        output last with hold = true
        output sum
        output first in [0, 10] with hold = true{default}
          small = triangle(0, 1, 4)
          large = triangle(6, 9, 10)
        If x is lo Then first is small
        If x is hi Then first is large
        If first is large Then last is first - x
        If x is any lo Then sum is first + last
    """)
    rows = [[x] for x in (5, 3, 5, 7, 4.5, math.nan, 5.5, 1, 5, 9, 5)]
    expected, _ = fuzzylang.Controller(fuzzylang.compile(rulebase, jit=False)).evaluate(rows)
    c, outputs = (
        ExportedController(rulebase, tmp_path, precision=precision, self_test=True),
        math.nan,
    )
    for [x], expected_row in zip(rows, expected, strict=True):
        status, outputs = c(x, previous=outputs)
        if math.isnan(x):
            assert status == BAD_INPUT
        else:
            assert outputs == pytest.approx(expected_row, abs=1e-5, nan_ok=True), x
    assert status == OK
    assert build_and_run(c.source).returncode == 0


@pytest.mark.parametrize("precision", ["double", "float"])
def test_self_test_all_statuses_covers_each_status(tmp_path, precision):
    source, _ = export_c(
        ALL_STATUSES_RULEBASE, tmp_path / "statuses.c", precision=precision, self_test=True
    )
    statuses = set(re.findall(r"FUZZYLANG_(\w+)\},", source.read_text("utf-8")))
    assert statuses == {"OK", "NO_RULE_FIRED", "UNDEFINED", "BAD_INPUT"}
    checks = "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"
    assert build_and_run(source, *C99, *checks).returncode == 0


@pytest.mark.parametrize(
    ("original", "replacement", "report"),
    [
        ("return a * b;", "return a * b + 1e-7;", "output 0 is"),
        ("return FUZZYLANG_BAD_INPUT;", "return FUZZYLANG_OK;", "status 0, not 3"),
        ("*out_force = registers[reg_force];", "*out_force = NAN;", "output 0 is nan"),
    ],
)
def test_self_test_mutated_source_reports_failure(tmp_path, original, replacement, report):
    source, _ = export_c(PENDULUM, tmp_path / "pendulum.c", self_test=True)
    source.write_text(source.read_text("utf-8").replace(original, replacement), "utf-8")
    process = build_and_run(source)
    assert process.returncode == 1
    assert report in process.stdout


def test_self_test_discontinuous_rulebase_passes(tmp_path):
    # A float cannot tell the edges apart, and many points fall between them.
    rulebase = fuzzylang.loads("""
        input x in [0, 1]
          low = rectangle(0, 0.3)
          high = rectangle(0.300000001, 1)
        input mode in [0, 1]
          on = singleton(0.1)
        output y
        If x is low and mode is on Then y is 1
        If x is high and mode is on Then y is 2
    """)
    source, _ = export_c(rulebase, tmp_path / "jump.c", precision="float", self_test=True)
    assert source.read_text("utf-8").count("FUZZYLANG_OK},") > 20
    assert build_and_run(source).returncode == 0


@pytest.mark.parametrize("compiler", [C99, CPP])
def test_export_c_special_characters_compiles(tmp_path, compiler):
    names = ["int", "class", "NAN", "y1", "HIGH", "registers", "READ", "abs", "min"]
    names += ["温度", "गति", "é", "e", "_7", "a-b"]
    special_characters = '*/ "/* ??/ %s /*/ ???/ #error \\'
    term = {"name": "温度", "shape": "ramp", "parameters": (-1, 1)}
    rulebase = fuzzylang.RuleBase(
        name="système",
        inputs=[
            {"name": n, "range": (0, 1), "unit": special_characters, "terms": [term]} for n in names
        ],
        outputs=[{"name": "выход", "range": (-1, 1), "unit": "\\", "terms": [term]}],
        rules=[
            {
                "label": f"規則-{name}",
                "weight": 0.5,
                "premise": {"kind": "is", "variable": name, "term": "温度"},
                "conclusions": [{"variable": "выход", "term": "温度"}],
            }
            for name in names
        ],
    )
    source, header = export_c(rulebase, tmp_path / "2 régler.c", self_test=True)
    assert "温度 in [0, 1]" in header.read_text("utf-8")
    assert build_and_run(source, *compiler, "-DHIGH=1").returncode == 0


def test_export_c_two_controllers_link_into_one_cpp_program(tmp_path):
    for name, precision in ("pendulum", "double"), ("pendulum-cog", "float"):
        source, _ = export_c(RULEBASES / f"{name}.fz", tmp_path / f"{name}.c", precision=precision)
        run_checked(*C99, "-c", source, "-o", source.with_suffix(".o"))
        symbols = run_checked("nm", source.with_suffix(".o"))
        assert re.findall(r" [A-TV-Zb] (\w+)", symbols) == [f"{name.replace('-', '_')}_evaluate"]
    main = tmp_path / "main.cpp"
    main.write_text("""
        #include <stdio.h>
        #include "pendulum.h"
        #include "pendulum-cog.h"
        int main() {
            double a; float b;
            int status = pendulum_evaluate(0, 0.294524, &a);
            status += pendulum_cog_evaluate(0, 0.294524f, &b);
            printf("%d %.3f %.3f", status, a, b);
        }
    """)
    assert build_and_run(main, "g++", *tmp_path.glob("*.o")).stdout == "0 -7.500 -6.818"


def test_export_c_unused_kernels_are_omitted(tmp_path):
    code = export_c(PENDULUM, tmp_path / "p.c", precision="float")[0].read_text("utf-8")
    assert re.findall("#include (.*)", code) == ['"p.h"', "<math.h>", "<avr/pgmspace.h>"]
    assert not re.search(r"gaussian|centroid|\bexpf?\(|\bdouble\b", code)


def test_export_c_unread_records_emit_no_function(tmp_path):
    # The monotone segments of y point to a curve, which only the kernel of z would read.
    rulebase = fuzzylang.loads("""
        input x in [0, 1]
          on = ramp(0, 1)
        output y in [0, 1] with defuzzifier = lom
          up = ramp(0, 1)
        output z in [0, 1] with defuzzifier = tsukamoto
          up = s-curve(0, 1)
        If x is on Then y is up and z is up
    """)
    assert ExportedController(rulebase, tmp_path)(0.5) == (OK, pytest.approx([1, 0.5]))


@pytest.mark.parametrize("precision", ["double", "float"])
def test_export_c_pendulum_on_cortex_m_fits_4_kb(tmp_path, precision):
    source, _ = export_c(PENDULUM, tmp_path / "pendulum.c", precision=precision)
    target, object_file = ["-mcpu=cortex-m0plus", "-mthumb", "-Os"], tmp_path / "pendulum.o"
    run_checked("arm-none-eabi-gcc", "-std=c99", *STRICT, *target, "-c", source, "-o", object_file)
    code, data, bss = map(
        int, run_checked("arm-none-eabi-size", object_file).splitlines()[1].split()[:3]
    )
    assert (code < 4000, data, bss) == (True, 0, 0)
    doubles = re.findall(r"__aeabi_(?:d\w+|\w+2d)", run_checked("arm-none-eabi-nm", object_file))
    assert bool(doubles) == (precision == "double")


def test_export_c_32_bit_double_target_requires_float(tmp_path):
    avr = ["avr-gcc", "-std=c99", *STRICT, "-mmcu=atmega328p", "-c", "-o", tmp_path / "rules.o"]
    process = run_process(*avr, export_c(PENDULUM, tmp_path / "double.c")[0])
    assert process.returncode and "--float" in process.stderr
    run_checked(
        *avr, export_c(RULEBASES / "cruise.fz", tmp_path / "single.c", precision="float")[0]
    )


def test_export_c_fast_math_fails_to_compile(tmp_path):
    source, _ = export_c(PENDULUM, tmp_path / "pendulum.c")
    assert "without -ffast-math" in run_process(*C99, "-ffast-math", "-fsyntax-only", source).stderr


@pytest.mark.parametrize("blocked", ["rules.c", "rules.h"])
def test_export_c_one_path_unwritable_writes_nothing(tmp_path, blocked):
    (tmp_path / blocked).mkdir()
    with pytest.raises(FuzzyError, match=f"cannot write .*{blocked}"):
        export_c(PENDULUM, tmp_path / "rules.c")
    assert [path.name for path in tmp_path.iterdir()] == [blocked]


def test_export_c_handwritten_header_writes_nothing(tmp_path):
    paths = export_c(PENDULUM, tmp_path / "rules.c", self_test=True)
    first = [path.read_bytes() for path in paths]
    assert [path.read_bytes() for path in export_c(PENDULUM, paths[0], self_test=True)] == first
    paths[1].write_text("int mine;")
    with pytest.raises(FuzzyError, match="export did not write it"):
        export_c(PENDULUM, paths[0])
    assert [path.read_bytes() for path in paths] == [first[0], b"int mine;"]


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("rules.h", {}, "ends in .c"),
        ("math.c", {}, "C's own header"),
        ("what??.c", {}, "cannot #include"),
        ("absent/rules.c", {}, "cannot write"),
        ("rules.c", {"name": "2 fans"}, "cannot name a C function"),
        ("rules.c", {"precision": "half"}, '"double" or "float"'),
        ("rules.c", {"tolerance": math.nan}, "tolerance must be between 0 and 1"),
    ],
)
def test_export_c_invalid_argument_raises(tmp_path, file, options, message):
    with pytest.raises(FuzzyError, match=message):
        export_c(PENDULUM, tmp_path / file, **options)
    assert not list(tmp_path.iterdir())
