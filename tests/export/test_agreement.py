"""Exported C against the engine, and against the edge cases' own tables."""

import csv
import math
import random
from pathlib import Path

import numpy as np
import pytest

import fuzzylang
from fuzzylang import Formula, FuzzyError, export_c
from fuzzylang.export import evaluators
from fuzzylang.export.c_syntax import round_to_float32
from fuzzylang.export.controller import ControllerCode
from fuzzylang.export.interface import Interface
from fuzzylang.ir import resolve_rulebase
from fuzzylang.operators import FUNCTIONS
from tests.engine.strategies import make_random_points, make_random_rulebase
from tests.export.support import (
    C99,
    CPP,
    NO_RULE_FIRED,
    OK,
    ExportedController,
    build_and_run,
    get_engine_status,
    run_checked,
)

ROOT = Path(__file__).parents[2]
EDGE_CASES = ROOT / "tests/edge-cases"
MANIFEST = list(
    csv.DictReader((EDGE_CASES / "manifest.tsv").read_text().splitlines(), delimiter="\t")
)
TOLERANCE = {"double": 1e-9, "float": 1e-4}
precisions = pytest.mark.parametrize("precision", TOLERANCE)


def assert_agrees(rulebase, c, precision, points):
    engine = fuzzylang.compile(rulebase, jit=False)
    for point, row in zip(points, engine.evaluate(points)[0], strict=True):
        status, values = c(*point)
        assert status == get_engine_status(engine, point)
        for output, actual, expected in zip(rulebase.outputs, values, row, strict=True):
            low, high = output.range or (0, 1)
            relative_tolerance = TOLERANCE[precision]
            allowed = relative_tolerance * max(
                high - low, abs(expected - low) if status == OK else 0
            )
            assert actual == pytest.approx(expected, abs=allowed, nan_ok=True), point


def generate_points(rulebase, count):
    rng, inputs = random.Random(0), resolve_rulebase(rulebase).inputs
    return [
        [rng.choice(v.codes) if v.codes else rng.uniform(*v.range) for v in inputs]
        for _ in range(count)
    ]


@precisions
@pytest.mark.parametrize("path", sorted(ROOT.glob("rulebases/*.fz")), ids=lambda path: path.stem)
def test_evaluate_shipped_rulebase_matches_engine(tmp_path, path, precision):
    rulebase = fuzzylang.load(path)
    c = ExportedController(rulebase, tmp_path, "-O2", precision=precision)
    assert_agrees(rulebase, c, precision, generate_points(rulebase, 100))


def test_evaluate_pendulum_matches_closed_form(tmp_path):
    c = ExportedController(ROOT / "rulebases/pendulum-cog.fz", tmp_path)
    assert c(0, 3 * math.pi / 32) == (OK, [pytest.approx(-75 / 11, abs=1e-12)])


@precisions
@pytest.mark.parametrize("entry", MANIFEST, ids=lambda entry: entry["file"])
def test_evaluate_edge_case_matches_table(tmp_path, entry, precision):
    c = ExportedController(EDGE_CASES / entry["file"], tmp_path, precision=precision)
    variables = fuzzylang.load(EDGE_CASES / entry["file"]).inputs
    knots = {x for v in variables for t in v.terms for x in t.parameters if abs(x) < 1e6}
    inputs, relative_tolerance = (
        int(entry["n_inputs"]),
        max(float(entry["tolerance"]), TOLERANCE[precision]),
    )
    for line in (EDGE_CASES / f"{entry['file']}.csv").read_text().splitlines()[1:]:
        row = [float(cell) for cell in line.split(",")]
        if precision == "float" and any(x != round_to_float32(x) in knots for x in row[:inputs]):
            continue  # As a float, a point just beside an edge is on it.
        status, values = c(*row[:inputs])
        assert status == (NO_RULE_FIRED if any(map(math.isnan, row)) else OK)
        for actual, expected, span in zip(
            values, row[inputs:], entry["span"].split(","), strict=True
        ):
            assert actual == pytest.approx(
                expected, abs=relative_tolerance * float(span), nan_ok=True
            ), row


@pytest.mark.parametrize("seed", range(20))
def test_evaluate_random_rulebase_matches_engine(tmp_path, seed):
    rulebase = make_random_rulebase(seed)
    c = ExportedController(rulebase, tmp_path, "-O2" if seed % 4 == 0 else "-O0")
    assert_agrees(rulebase, c, "double", make_random_points(rulebase, seed, 6))


@pytest.mark.parametrize(
    ("seed", "defuzzifier"),
    list(
        enumerate(["centroid", "bisector", "cog", "center-average", "cogs", "som", "tsukamoto"], 1)
    ),
)
def test_self_test_random_float_rulebase_passes(tmp_path, seed, defuzzifier):
    rulebase = make_random_rulebase(
        seed, defuzzifier=defuzzifier, aggregation="max", implication="min"
    )
    source, _ = export_c(rulebase, tmp_path / "random.c", precision="float", self_test=True)
    assert build_and_run(source, *(CPP if seed % 2 else C99), "-Wdouble-promotion").returncode == 0


@precisions
def test_evaluate_every_formula_function_matches_engine(tmp_path, precision):
    arguments = {name: ["x", 0.7][:count] for name, (_, count) in FUNCTIONS.items()}
    arguments["acosh"] = ["x", 1.0, "+()"]
    rulebase = fuzzylang.RuleBase(
        inputs=[{"name": "x", "range": (0.1, 0.9), "terms": [ALWAYS]}],
        outputs=[{"name": f"y{index}"} for index in range(len(arguments))],
        rules=[
            {
                "premise": {"kind": "is", "variable": "x", "term": "always"},
                "conclusions": [
                    {"variable": f"y{index}", "formula": Formula(postfix=[*on, f"{name}()"])}
                    for index, (name, on) in enumerate(arguments.items())
                ],
            }
        ],
    )
    c = ExportedController(rulebase, tmp_path, precision=precision)
    assert_agrees(rulebase, c, precision, generate_points(rulebase, 10))


ALWAYS = {"name": "always", "shape": "rectangle", "parameters": (0, 1)}
OFFSET_RULES = """
input x in [{0}, {0} + {1}]
  low, high = partition({0}, {0} + {1})
output y in [{0}, {0} + {1}]
  small, large = partition({0} + {1}/4, {0} + {1}/2)
output z in [-2, 2]
If x is low Then y is small and z is (x - {0})/{1}
If x is high Then y is large and z is 1
"""


@pytest.mark.parametrize(("start", "width"), [(1e9, 1), (-5e4, 2), (0, 1e-60), (1e80, 3e80)])
def test_export_c_range_beyond_float_resolution_uses_double_parameters(tmp_path, start, width):
    rulebase = fuzzylang.loads(OFFSET_RULES.format(start, width))
    c = ExportedController(rulebase, tmp_path, precision="float")
    assert "(double in_x, double *out_y, float *out_z)" in c.header.read_text()
    assert_agrees(rulebase, c, "float", generate_points(rulebase, 20))


def test_evaluate_parameters_beyond_float_range_matches_engine(tmp_path):
    rulebase = fuzzylang.loads("""
        input x in [0, 1]
          low = trapezoid(-1e300, 1e-70, 0.2, 1)
          high = trapezoid(0, 0.8, 1e99, 1e100)
        output y
        If x is low Then y is 1e-60*x
        If x is high Then y is 1
    """)
    c = ExportedController(rulebase, tmp_path, precision="float")
    assert_agrees(rulebase, c, "float", [[-5], *generate_points(rulebase, 20), [5]])


@pytest.mark.parametrize(
    ("formula", "message"),
    [("1e50*x", "y needs the number 1e\\+50"), ("sin(x + 1e6)", "too few digits for y: at x = ")],
)
@pytest.mark.parametrize("has_compiler", [True, False])
def test_export_c_inaccurate_in_float_raises(tmp_path, monkeypatch, formula, message, has_compiler):
    if not has_compiler:
        monkeypatch.setenv("PATH", "")
    rules = f"input x in [0, 1]\n on = ramp(-1, 0)\noutput y\nIf x is on Then y is {formula}"
    with pytest.raises(FuzzyError, match=message):
        export_c(fuzzylang.loads(rules), tmp_path / "rules.c", precision="float")
    assert not list(tmp_path.iterdir())


def test_export_c_inaccurate_in_a_narrow_interval_raises(tmp_path):
    run_checked("gcc", "--version")
    rulebase = fuzzylang.loads("""
        input x in [0, 1]
          on = ramp(-1, 0)
        output y in [-1, 1]
        If x is on Then y is sin(x + 1e6) * exp(-((x - 0.7) / 0.0005)^2)
    """)
    with pytest.raises(FuzzyError, match=r"too few digits for y: at x = 0\.(69|70)"):
        export_c(rulebase, tmp_path / "rules.c", precision="float")


@pytest.mark.parametrize(
    ("seed", "defuzzifier"), list(enumerate(["centroid", "bisector", "cog", "som", "tsukamoto"], 1))
)
def test_make_emulated_evaluator_random_rulebase_matches_compiled_float(
    tmp_path, seed, defuzzifier
):
    rulebase = make_random_rulebase(
        seed, defuzzifier=defuzzifier, aggregation="max", implication="min"
    )
    code = ControllerCode(Interface(resolve_rulebase(rulebase), "rules", True), "rules.h")
    points = np.array(generate_points(rulebase, 20))
    run_checked("gcc", "--version")
    compiled = evaluators.make_compiled_evaluator(code, "gcc", tmp_path / "build")(points)
    emulated = evaluators.make_emulated_evaluator(code)(points)
    np.testing.assert_array_equal(emulated.statuses, compiled.statuses)
    np.testing.assert_allclose(emulated.values, compiled.values, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", ["credit", "pendulum-cog", "tipper"])
def test_export_c_broken_compiler_checks_by_emulation(tmp_path, monkeypatch, name):
    (tmp_path / "cc").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "cc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    reports, rules = [], ROOT / f"rulebases/{name}.fz"
    export_c(rules, tmp_path / "rules.c", precision="float", report=reports.append)
    assert "2,000 emulated sample points" in reports[0]


def test_export_c_ten_thousand_rule_grid_stays_under_200_kb(tmp_path):
    names, peaks = [f"t{i}" for i in range(100)], list(range(100))
    terms = [fuzzylang.Partition(names=names, peaks=peaks)]
    clauses = {x: [fuzzylang.Is(variable=x, term=name) for name in names] for x in "ab"}
    conclusions = [fuzzylang.Conclusion(variable="y", term=name) for name in names]
    rulebase = fuzzylang.RuleBase(
        inputs=[{"name": x, "range": (0, 99), "terms": terms} for x in "ab"],
        outputs=[{"name": "y", "range": (-1, 100), "terms": terms}],
        rules=[
            fuzzylang.Rule(
                premise=fuzzylang.And(operands=[clauses["a"][i], clauses["b"][j]]),
                conclusions=[conclusions[i * j % 100]],
            )
            for i in peaks
            for j in peaks
        ],
    )
    c = ExportedController(rulebase, tmp_path, "-O2")
    assert c(7, 9) == (OK, [pytest.approx(63)])
    assert c.source.stat().st_size < 200_000
