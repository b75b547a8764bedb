"""Compilation cost is linear in the number of output terms, and large outputs stay exact."""

import ctypes
import dataclasses
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.engine.compiler import Compiler, aggregated_sets, alpha_cuts
from fuzzylang.ir import resolve_rulebase

SHAPES = {
    "gaussian": lambda c, w: f"gaussian({c}, {w / 3})",
    "bell": lambda c, w: f"bell({c}, {w / 3}, 2)",
    "sigmoid": lambda c, w: f"sigmoid({c}, {(-1) ** int(c * 1000) * 9 / w})",
    "cosine": lambda c, w: f"cosine({c}, {2 * w})",
    "triangle": lambda c, w: f"triangle({c - w}, {c}, {c + 0.7 * w})",
    "rectangle": lambda c, w: f"rectangle({c - w / 4}, {c + w / 4})",
}


def make_source(shapes, count, options="", hedge="", seed=0):
    """Wide terms of irregular position and width, so that most pairs cross. Rule i has input i."""
    generator = random.Random(seed)
    terms = [
        SHAPES[generator.choice(shapes)](generator.uniform(0, 10), generator.uniform(2, 5))
        for _ in range(count)
    ]
    return "\n".join(
        [
            *(f"input x{i} in [0, 1]\n  on = ramp(0, 1)" for i in range(count)),
            f"output y in [0, 10] {options}",
            *(f"  t{i} = {term}" for i, term in enumerate(terms)),
            *(f"If x{i} is on Then y is {hedge} t{i}" for i in range(count)),
        ]
    )


def count_records(value, seen):
    """The number of table rows reachable from `value`, counting a shared table once."""
    if id(value) in seen:
        return 0
    seen.add(id(value))
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return sum(count_records(getattr(value, field.name), seen) for field in fields)
    if isinstance(value, list | tuple):
        return len(value) + sum(count_records(item, seen) for item in value)
    return 0


def measure_compilation(source):
    """The counts of executed Python lines, of table rows and registers, and of scratch words."""
    rulebase, line_count = fuzzylang.loads(source), 0

    def count_line(code, line_number):
        nonlocal line_count
        line_count += 1

    tool = sys.monitoring.PROFILER_ID
    sys.monitoring.use_tool_id(tool, "growth")
    sys.monitoring.register_callback(tool, sys.monitoring.events.LINE, count_line)
    sys.monitoring.set_events(tool, sys.monitoring.events.LINE)
    try:
        program = Compiler(resolve_rulebase(rulebase)).build_program()
    finally:
        sys.monitoring.free_tool_id(tool)
    return line_count, count_records(program, set()) + program.register_count, program.scratch_size


@pytest.mark.parametrize(
    ("shape", "options", "hedge"),
    [
        *((shape, "", "") for shape in SHAPES),
        ("triangle", "", "very"),
        ("cosine", "with implication = product", "not"),
        ("triangle", "with implication = product", ""),
        ("bell", "with defuzzifier = bisector", ""),
        ("triangle", "with implication = einstein", ""),
        ("sigmoid", "with aggregation = probor", ""),
        ("cosine", "with aggregation = sum, defuzzifier = mom", ""),
        ("triangle", "with defuzzifier = lom", ""),
        ("triangle", "with defuzzifier = cog", ""),
    ],
)
def test_compile_ten_times_the_terms_costs_at_most_thirty_times(shape, options, hedge):
    small, large = (measure_compilation(make_source([shape], n, options, hedge)) for n in (20, 200))
    assert large[0] <= 30 * small[0]
    assert large[1] <= 30 * small[1]
    assert large[2] <= 200 * 1000  # words of scratch memory per term


def compute_by_sampling(rulebase, strengths, implication, aggregate):
    """The centroid by the midpoint rule, from formulas that are independent of the engine."""
    y = (np.arange(400_000) + 0.5) / 40_000
    formulas = {
        "gaussian": lambda c, s: np.exp(-0.5 * ((y - c) / s) ** 2),
        "bell": lambda c, w, k: 1 / (1 + (((y - c) / w) ** 2) ** k),
        "triangle": lambda a, b, c: np.interp(y, [a, b, c], [0, 1, 0]),
    }
    height = np.zeros_like(y)
    for term, strength in zip(rulebase.outputs[0].terms, strengths, strict=True):
        height = aggregate(height, implication(strength, formulas[term.shape](*term.parameters)))
    return (y * height).sum() / height.sum()


@pytest.mark.parametrize(
    ("options", "implication", "aggregate"),
    [
        ("", np.minimum, np.maximum),
        ("with implication = product", np.multiply, np.maximum),
        ("with aggregation = probor", np.minimum, lambda a, b: a + b - a * b),
    ],
)
def test_centroid_of_many_overlapping_terms_matches_integral(options, implication, aggregate):
    rulebase = fuzzylang.loads(make_source(["gaussian", "bell", "triangle"], 60, options))
    strengths = np.random.default_rng(1).random(60) ** 6
    expected = compute_by_sampling(rulebase, strengths, implication, aggregate)
    assert fuzzylang.compile(rulebase)(*strengths) == pytest.approx(expected, abs=1e-9)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    implication=st.sampled_from(["min", "product"]),
    defuzzifier=st.sampled_from(["centroid", "bisector"]),
    hedge=st.sampled_from(["", "very", "somewhat", "not"]),
)
def test_overlay_agrees_with_table_of_crossings(seed, implication, defuzzifier, hedge):
    options = f"with implication = {implication}, defuzzifier = {defuzzifier}"
    rulebase = fuzzylang.loads(make_source(list(SHAPES), 6, options, hedge, seed))
    generator = np.random.default_rng(seed)
    rows = np.vstack(
        [
            generator.random((100, 6)),
            10 ** generator.uniform(-30, 0, (100, 6)),
            generator.choice([0.25, 0.5, 1.0], (50, 6)),
        ]
    )
    expected = fuzzylang.compile(rulebase)(*rows.T)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(aggregated_sets, "_BASE_PAIR_LIMIT", 0)
        patch.setattr(aggregated_sets, "_PAIR_LIMIT_PER_SEGMENT", 0)
        patch.setattr(alpha_cuts, "plan_alpha_cuts", lambda *_: None)
        actual = fuzzylang.compile(rulebase)(*rows.T)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("implication", ["min", "product"])
def test_overlay_of_terms_equal_to_rounding_gives_their_center(implication):
    terms = [f"  t{i} = gaussian({5 + i * 1e-15}, {0.1 + i * 1e-17})" for i in range(40)]
    rules = [f"If x is on Then y is t{i}" for i in range(40)]
    output = f"output y in [0, 11] with defuzzifier = bisector, implication = {implication}"
    source = "\n".join(["input x in [0, 1]", "  on = ramp(0, 1)", output, *terms, *rules])
    assert fuzzylang.compile(fuzzylang.loads(source))(0.7) == pytest.approx(5, abs=1e-11)


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-10), ("float", 1e-4)])
def test_export_of_many_overlapping_terms_agrees_with_engine(tmp_path, precision, tolerance):
    rulebase = fuzzylang.loads(make_source(["bell", "triangle"], 30))
    source, _ = fuzzylang.export_c(rulebase, tmp_path / "many.c", precision=precision)
    library = tmp_path / "many.so"
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, source, "-lm", "-o", library], check=True)
    number = getattr(ctypes, f"c_{precision}")
    point, result = np.random.default_rng(2).random(30), number()
    assert ctypes.CDLL(str(library)).many_evaluate(*map(number, point), ctypes.byref(result)) == 0
    assert result.value == pytest.approx(fuzzylang.compile(rulebase)(*point), abs=tolerance)


@pytest.mark.parametrize("implication", ["min", "product"])
@pytest.mark.parametrize("term", ["gaussian({c}, 0.02)", "gaussian({c}, 0.2)", "cosine({c}, 1)"])
def test_overlay_bisector_of_two_distant_terms_is_their_midpoint(implication, term):
    terms = [term.format(c=3), term.format(c=8), *(f"bell({i / 5}, 1, 2)" for i in range(50))]
    source = [
        "input x in [0, 1]\n  on = ramp(0, 1)\n  off = ramp(0.9, 1)",
        f"output y in [0, 12] with defuzzifier = bisector, implication = {implication}",
        *(f"  t{i} = {term}" for i, term in enumerate(terms)),
        *(f"If x is {'on' if i < 2 else 'off'} Then y is t{i}" for i in range(len(terms))),
    ]
    engine = fuzzylang.compile(fuzzylang.loads("\n".join(source)))
    assert engine(0.7) == pytest.approx(5.5, abs=1e-9)


def test_compile_80_narrow_gaussians_costs_at_most_thirty_times_8():
    def make_partition(count):
        step = 10 / (count - 1)
        inputs = [f"  a{i} = gaussian({i * step}, {step / 2})" for i in range(count)]
        outputs = [f"  t{i} = gaussian({i * step}, {step * 0.45})" for i in range(count)]
        rules = [f"If x is a{i} Then y is t{i}" for i in range(count)]
        return "\n".join(["input x in [0, 10]", *inputs, "output y in [0, 10]", *outputs, *rules])

    small, large = (measure_compilation(make_partition(count))[0] for count in (8, 80))
    assert large <= 30 * small


@settings(max_examples=30, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), shape=st.sampled_from(["gaussian", "triangle"]))
def test_alpha_cut_centroid_of_terms_equal_to_rounding_is_that_of_one(seed, shape):
    generator = np.random.default_rng(seed)
    parameters = np.array({"gaussian": [3.1, 1.3], "triangle": [0.7, 3.1, 9.3]}[shape])
    perturbed = parameters * (1 + generator.integers(-3, 4, (6, len(parameters))) * 2.0**-52)
    source = [
        *(f"input x{i} in [0, 1]\n  on = ramp(0, 1)" for i in range(6)),
        "output y in [0, 10]",
        *(f"  t{i} = {shape}{tuple(row)}" for i, row in enumerate(perturbed.tolist())),
        *(f"If x{i} is on Then y is t{i}" for i in range(6)),
    ]
    rulebase, strengths = fuzzylang.loads("\n".join(source)), generator.random(6)
    engine = fuzzylang.compile(rulebase, jit=False)
    assert engine(*strengths) == pytest.approx(engine(strengths.max(), 0, 0, 0, 0, 0), abs=1e-12)
