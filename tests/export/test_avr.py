"""Exported float code on a simulated ATmega328P."""

import math
import random
import re
from pathlib import Path

import pytest

import fuzzylang
from fuzzylang import export_c
from fuzzylang.export import avr_support
from fuzzylang.export.c_syntax import format_float, round_to_float32
from tests.export import avr
from tests.export.support import OK, STRICT, run_checked

ROOT = Path(__file__).parents[2]
RULEBASES = Path(__file__).parent / "rulebases"
SKETCH_DIRECTORY = ROOT / "examples/arduino_fan"


def measure_rulebase(rulebase, output_directory, point_count=100):
    """Run uniformly random points in the simulator, and compare each with the engine."""
    source, header = export_c(rulebase, output_directory / "rules.c", precision="float")
    rng = random.Random(1)
    points = [[rng.uniform(*v.range) for v in rulebase.inputs] for _ in range(point_count)]
    measurement = avr.measure_on_avr(source, points, len(rulebase.outputs), "float")
    expected = fuzzylang.compile(rulebase, jit=False).evaluate(points)[0]
    assert measurement.results == [(OK, pytest.approx(row, abs=1e-4)) for row in expected]
    return measurement, header.read_text("utf-8")


def read_memory_figures(header, label):
    """Return the computed and the estimated bytes in one line of the header."""
    match = re.search(rf"{label} +([\d,]+) bytes .* \+ ([\d,]+) of", header)
    return [int(figure.replace(",", "")) for figure in match.groups()]


def test_evaluate_25_rules_takes_27000_cycles_and_300_bytes_at_most(tmp_path):
    measurement, _ = measure_rulebase(fuzzylang.load(RULEBASES / "mamdani-25.fz"), tmp_path)
    assert measurement.mean_cycles <= 27_000
    assert measurement.ram_bytes <= 300


@pytest.mark.parametrize("name", ["uno-pid", "avr-gaussian-7x7"])
def test_evaluate_large_tables_runs_in_the_memory_that_the_header_states(tmp_path, name):
    measurement, header = measure_rulebase(fuzzylang.load(RULEBASES / f"{name}.fz"), tmp_path, 20)
    register_bytes, frame_bytes = read_memory_figures(header, "stack")
    assert register_bytes < measurement.ram_bytes <= register_bytes + frame_bytes
    flash_bytes = sum(read_memory_figures(header, "flash"))
    assert flash_bytes == pytest.approx(measurement.flash_bytes, rel=0.25)


@pytest.mark.parametrize(
    ("precision", "compiler"),
    [
        ("float", ["avr-gcc", "-mmcu=atmega328p", "-std=c99"]),
        ("float", ["avr-g++", "-mmcu=atmega328p", "-std=c++11", "-x", "c++"]),
        ("double", ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-std=c99"]),
    ],
)
def test_export_c_table_bytes_in_header_equal_object_file(tmp_path, precision, compiler):
    source, header = export_c(ROOT / "rulebases/credit.fz", tmp_path / "c.c", precision=precision)
    # Without optimization no table is folded into the code.
    run_checked(*compiler, *STRICT, "-O0", "-c", source, "-o", tmp_path / "c.o")
    tables = re.findall(r"^static const .* (\w+)\[\]", source.read_text("utf-8"), re.MULTILINE)
    symbols = [line.split() for line in run_checked("nm", "-SC", tmp_path / "c.o").splitlines()]
    table_bytes = sum(int(symbol[1], 16) for symbol in symbols if symbol[-1] in tables)
    assert table_bytes == read_memory_figures(header.read_text("utf-8"), "flash")[0]


def test_evaluate_gaussian_outputs_without_samples_matches_engine(tmp_path):
    rulebase = fuzzylang.loads("""
        input x in [0, 1]
          low = sigmoid(0.4, -8)
          high = sigmoid(0.6, 8)
        output y in [0, 10]
          small = gaussian(3, 1)
          large = gaussian(7, 1.5)
        If x is low Then y is small
        If x is high Then y is large
    """)
    measure_rulebase(rulebase, tmp_path, 20)
    assert "avr_erfcf" in (tmp_path / "rules.c").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "arguments", "special_values"),
    [
        ("erfc", [-3, -0.3, 0, 1e-9, 0.1, 0.5, 1, 1.5, 2, 3, 4], {math.inf: 0, -math.inf: 2}),
        ("log2", [1e-30, 0.3, 1.001, 8, 1e30], {0: -math.inf, -1: math.nan}),
        ("log1p", [-0.999, -1e-5, 1e-20, 2e-7, 0.4, 1e30], {-1: -math.inf, math.inf: math.inf}),
        ("asinh", [-1e30, -2, -1e-20, 1e-3, 4000, 5000], {-math.inf: -math.inf}),
        ("acosh", [1, 1.00001, 2, 4000, 5000, 1e30], {0.5: math.nan, -3: math.nan}),
        ("atanh", [-0.9999, -1e-20, 1e-3, 0.5], {1: math.inf, 2: math.nan, 1e30: math.nan}),
    ],
)
def test_format_missing_functions_matches_math_module(tmp_path, name, arguments, special_values):
    expected = {x: getattr(math, name)(x) for x in map(round_to_float32, arguments)}
    expected |= {**special_values, math.nan: math.nan}
    signature = "int libm_evaluate(float x, float *y)"
    (tmp_path / "libm.h").write_text(f"#include <math.h>\n{signature};\n")
    lines = ['#include "libm.h"', *avr_support.format_missing_functions({name}), signature]
    (source := tmp_path / "libm.c").write_text(
        "\n".join([*lines, f"{{ *y = {name}f(x); return 0; }}\n"])
    )
    points = [[format_float(x, is_float32=True)] for x in expected]
    actual = [y for _, [y] in avr.measure_on_avr(source, points, c_type="float").results]
    assert actual == pytest.approx(list(expected.values()), rel=1e-6, abs=0, nan_ok=True)


ARDUINO_STUB = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <math.h>
#define LOW 0
#define OUTPUT 1
#define INPUT_PULLUP 2
#define A0 14
static const struct Case { int reading, level; }
    cases[] = {{123, 1}, {160, 1}, {160, 0}, {200, 0}, {0, 1}};
static unsigned case_index;
static void print(char c) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = c; }
static void pinMode(int, int) {}
static void delay(long) {}
static int analogRead(int) { return cases[case_index].reading; }
static int digitalRead(int) { return cases[case_index].level; }
static void analogWrite(int, int duty) {
    print('=');
    for (int unit = 100; unit; unit /= 10) print('0' + duty / unit % 10);
    print('\\n');
}
#include "arduino_fan.ino"
int main() {
    UCSR0B = _BV(TXEN0);
    for (setup(); case_index < 5; case_index++) loop();
    cli();
    sleep_mode();
}
"""


@pytest.mark.parametrize(("suffix", "standard"), [(".c", "gnu11"), (".cpp", "gnu++11")])
def test_arduino_sketch_with_stubbed_pins_writes_engine_results(tmp_path, suffix, standard):
    rules = SKETCH_DIRECTORY / "fan.fz"
    source, _ = export_c(rules, tmp_path / f"fan{suffix}", precision="float")
    flags = ["-mmcu=atmega328p", "-Os", *STRICT]
    run_checked("avr-gcc", *flags, f"-std={standard}", "-c", source, "-o", tmp_path / "fan.o")
    sections = run_checked("avr-size", "-A", tmp_path / "fan.o")
    assert not re.search(r"^\.(rodata|data|bss)\S* +[1-9]", sections, re.MULTILINE)
    (tmp_path / "main.cpp").write_text(ARDUINO_STUB)
    includes, program = [f"-I{SKETCH_DIRECTORY}", f"-I{tmp_path}"], tmp_path / "fan.elf"
    objects = [tmp_path / "main.cpp", tmp_path / "fan.o"]
    run_checked("avr-g++", *flags, "-std=gnu++11", *includes, *objects, "-o", program)

    duties = [int(duty) for duty in re.findall(r"=(\d{3})", avr.run_simulator(program))]
    engine = fuzzylang.compile(rules, jit=False)
    warm = [round(2.55 * y) for [y] in engine.evaluate([[28.125, 1], [28.125, 0]])[0]]
    assert duties == [0, *warm, 255, 255]
