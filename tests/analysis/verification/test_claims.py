"""Verdicts on claims, against closed forms, planted faults, dense sampling and optimization."""

import math
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import optimize

import fuzzylang
from fuzzylang import InputError, ir
from fuzzylang.analysis import Interval
from fuzzylang.analysis.verification import (
    BoundClaim,
    ClassClaim,
    MonotonicityClaim,
    SearchOptions,
    SlopeClaim,
    Status,
    compute_bounds,
    enclose_output,
    verify_claim,
)
from fuzzylang.analysis.verification.defuzzification import is_provable
from fuzzylang.analysis.verification.evaluator import Evaluator
from fuzzylang.analysis.verification.graph import Graph
from fuzzylang.analysis.verification.system_graph import SystemGraph
from fuzzylang.defuzzifiers import Defuzzifier, Position, Weight
from tests.analysis.verification.rulebases import LOAN, MOTOR, SIGN_SLIP, TIPPER, evaluate_point
from tests.engine.strategies import make_random_rulebase, seeds

INTERPRETED = SearchOptions(max_steps=600_000, jit=False)


def verify_text(text, claim, domain=None, tolerance=None, options=INTERPRETED):
    """Return the verdict, after checking that the engine reproduces its counterexample."""
    rulebase = fuzzylang.loads(text)
    verdict = verify_claim(rulebase, claim, domain, tolerance, options=options)
    if not getattr(claim, "score", None):
        results = [evaluate_point(rulebase, claim.output, p) for p in verdict.counterexample]
        assert results == pytest.approx(verdict.values)
    return verdict


def build_spike(defuzzifier, spike, level="singleton(2)", peak="singleton(9)"):
    return f"""
        input x in [0, 10]
          all = trapezoid(0, 0, 10, 10)
          spike = {spike}
        input z in [0, 1]
          low, high = partition(0, 1)
        output y in [0, 10] with defuzzifier = {defuzzifier}
          level = {level}
          peak = {peak}
        If x is all and (z is low or z is high) Then y is level
        If x is spike and z is high Then y is peak
    """


SPIKES = [
    "triangle(3.712345, 3.71235, 3.712355)",
    "gaussian(3.71235, 0.000002)",
    "rectangle(3.712345, 3.712355)",
    "max(0, 1 - abs(x - 3.71235) * 200000)",
]
SETS = ("triangle(1, 2, 3)", "triangle(8, 9, 10)")


@pytest.mark.parametrize("spike", SPIKES)
@pytest.mark.parametrize(
    ("defuzzifier", "sets"),
    [("centroid", SETS), ("cog", SETS), ("center-average", ()), ("cogs", ()), ("weighted-sum", ())],
)
def test_verify_claim_narrow_spike_is_refuted_inside_it(defuzzifier, sets, spike):
    text = build_spike(defuzzifier, spike, *sets)
    verdict = verify_text(text, BoundClaim("y", high=3))
    assert verdict.status is Status.REFUTED
    assert verdict.counterexample[0]["x"] == pytest.approx(3.71235, abs=6e-6)
    assert verdict.values[0] > 3
    assert verify_text(text, BoundClaim("y", high=3), {"x": (3.7124, 10)}).status is Status.PROVED


@pytest.mark.parametrize("spike", SPIKES)
@pytest.mark.parametrize("claim", [MonotonicityClaim("y", "x"), SlopeClaim("y", "x", -1000, 1000)])
def test_verify_claim_narrow_spike_breaks_slope(spike, claim):
    verdict = verify_text(build_spike("center-average", spike), claim)
    first, second = verdict.counterexample
    assert first["z"] == second["z"] and first["x"] < second["x"]
    change = verdict.values[1] - verdict.values[0]
    is_steep = abs(change) / (second["x"] - first["x"]) > 1000
    assert is_steep if isinstance(claim, SlopeClaim) else change < -verdict.tolerance


@pytest.mark.parametrize(
    ("claim", "domain", "expected"),
    [
        (MonotonicityClaim("u", "e"), None, Status.PROVED),
        (MonotonicityClaim("u", "de", is_increasing=False), None, Status.REFUTED),
        (SlopeClaim("u", "e", 0, 1), None, Status.PROVED),
        (SlopeClaim("u", "e", 0, 0.99), None, Status.REFUTED),
        (SlopeClaim("u", "e", 1, 1), {"e": 0.1, "de": (-0.5, 0.5)}, Status.PROVED),
        (BoundClaim("u", -1, 1), None, Status.PROVED),
        (BoundClaim("u", -1, 0.999), None, Status.REFUTED),
        (BoundClaim("u", low=0.1), {"e": (0.1, math.inf), "de": (0, 7)}, Status.PROVED),
        (BoundClaim("u", 0.5, 0.5), {"e": 0.25, "de": 0.25}, Status.PROVED),
        (BoundClaim("u", 1, 1), {"e": (0.5, 1), "de": (0.5, 1)}, Status.PROVED),
    ],
)
def test_verify_claim_bilinear_table_matches_closed_form(claim, domain, expected):
    assert verify_text(MOTOR, claim, domain).status is expected


@pytest.mark.parametrize("defuzzifier", ["center-average", "centroid", "bisector"])
def test_verify_claim_wrong_cell_is_refuted_at_short_numbers(defuzzifier):
    verdict = verify_text(
        SIGN_SLIP.replace("center-average", defuzzifier), MonotonicityClaim("u", "e")
    )
    assert verdict.values[1] < verdict.values[0] - 0.1
    assert all(x == round(x, 2) for point in verdict.counterexample for x in point.values())


def test_verify_claim_dip_within_tolerance_is_proved():
    text = """
        input x in [0, 3]
          a, b, c, d = partition(0, 1, 1.01, 3)
        output y in [0, 10]
        If x is a Then y is 0
        If x is b Then y is 5
        If x is c Then y is 4.9
        If x is d Then y is 10
    """
    assert verify_text(text, MonotonicityClaim("y", "x"), tolerance=0.11).status is Status.PROVED
    assert verify_text(text, MonotonicityClaim("y", "x"), tolerance=0.09).status is Status.REFUTED


def test_verify_claim_monotone_centroid_is_proved():
    text = """
        input x in [0, 1]
          low, high = partition(0.2, 0.8)
        output y in [0, 10]
          small = triangle(0, 3, 6)
          large = triangle(4, 7, 10)
        If x is low Then y is small
        If x is high Then y is large
    """
    assert verify_text(text, MonotonicityClaim("y", "x")).status is Status.PROVED


STEP = """
    input x in [0, 10]
    output y in [0, 1]
    If x > 6.5 Then y is 1
    Otherwise y is 0
"""


@pytest.mark.parametrize(
    ("claim", "domain", "expected"),
    [
        (MonotonicityClaim("y", "x"), None, Status.PROVED),
        (SlopeClaim("y", "x", 0, 1e12), None, Status.REFUTED),
        (BoundClaim("y", 1, 1), {"x": Interval(6.5, 10, low_closed=False)}, Status.PROVED),
        (BoundClaim("y", 1, 1), {"x": Interval(6.5, 10)}, Status.REFUTED),
    ],
)
def test_verify_claim_jump_respects_direction_and_open_ends(claim, domain, expected):
    assert verify_text(STEP, claim, domain).status is expected


def test_verify_claim_point_with_no_result_is_counterexample():
    text = """
        input x in [0, 10]
          a = ramp(4.56789, 0)
          b = ramp(4.56789, 10)
        output y in [0, 1]
        If x is a or x is b Then y is 1
    """
    for claim in BoundClaim("y", 0, 1), MonotonicityClaim("y", "x"):
        verdict = verify_text(text, claim)
        assert (verdict.counterexample, verdict.values) == ([{"x": 4.56789}], [None])


def test_verify_claim_underflowing_gaussians_are_proved_to_fire():
    text = """
        input x in [0, 100]
          a = gaussian(0, 0.5)
          b = gaussian(100, 0.5)
        output y in [0, 1]
        If x is a Then y is 0
        If x is b Then y is 1
    """
    assert verify_text(text, BoundClaim("y", 0, 1)).status is Status.PROVED
    assert verify_text(text, MonotonicityClaim("y", "x")).status is Status.PROVED
    assert verify_text(text, BoundClaim("y", 0, 0), {"x": (0, 49.9)}).status is Status.PROVED
    assert verify_text(text, BoundClaim("y", 0, 0), {"x": (0, 50)}).status is Status.REFUTED


@pytest.mark.parametrize(
    ("claim", "domain", "expected"),
    [
        (
            ClassClaim("decision", "decline"),
            {"defaulted": "yes", "job": "unemployed"},
            Status.PROVED,
        ),
        # With a light burden the scores tie at 1, and the first class wins.
        (ClassClaim("decision", "decline"), {"defaulted": True}, Status.REFUTED),
        (
            ClassClaim("decision", "decline"),
            {"defaulted": "yes", "job": {"self-employed", "unemployed"}},
            Status.PROVED,
        ),
        (
            ClassClaim("decision", "approve"),
            {"job": "employed", "debt": (0, 100), "income": (1000, 9e9)},
            Status.PROVED,
        ),
        (ClassClaim("decision", "refer"), {"defaulted": "no", "job": "unemployed"}, Status.PROVED),
        (MonotonicityClaim("decision", "debt", False, score="approve"), None, Status.PROVED),
        (MonotonicityClaim("decision", "debt", True, score="approve"), None, Status.REFUTED),
        (MonotonicityClaim("decision", "defaulted", score="decline"), None, Status.PROVED),
        (
            BoundClaim("decision", high=0.5, score="approve"),
            {"job": "self-employed"},
            Status.PROVED,
        ),
    ],
)
def test_verify_claim_classes_and_categories_are_decided(claim, domain, expected):
    assert verify_text(LOAN, claim, domain).status is expected


def test_compute_bounds_class_output_gives_possible_classes():
    bounds = compute_bounds(fuzzylang.loads(LOAN), {"defaulted": "yes"}, options=INTERPRETED)
    assert bounds == {"decision": ("approve", "decline")}


@pytest.mark.parametrize("test", ["is", "is concluded"])
def test_compute_bounds_chained_outputs_match_closed_form(test):
    text = f"""
        system chain with and = product
        input x in [0, 1]
          low, high = partition(0, 1)
        output a in [0, 1] with defuzzifier = center-average
          off, on = partition(0, 1)
        output b in [0, 1] with defuzzifier = weighted-sum, default = 0
        If x is low Then a is off
        If x is high Then a is on
        If a {test} on and x is low Then b is 1
    """
    low, high = compute_bounds(fuzzylang.loads(text), options=INTERPRETED)["b"]
    assert -1e-4 <= low <= 0 and 0.25 <= high <= 0.25 + 1e-4


def test_compute_bounds_tipper_encloses_engine_tightly():
    engine = fuzzylang.compile(TIPPER)
    low, high = compute_bounds(engine, {"service": (2, 4), "food": 7})["tip"]
    tips = engine(np.linspace(2, 4, 2001), 7)
    assert low <= tips.min() <= low + 0.003 and high - 0.003 <= tips.max() <= high


@pytest.mark.parametrize(
    "implication", ["min", "product", "bounded", "einstein", "hamacher", "nilpotent", "drastic"]
)
@pytest.mark.parametrize(
    "aggregation",
    ["max", "sum", "probor", "bounded", "einstein", "hamacher", "nilpotent", "drastic"],
)
def test_enclose_output_any_norms_is_tight_around_engine(implication, aggregation):
    rulebase = fuzzylang.loads(f"""
        input x in [0, 1]
          low = trapezoid(0, 0, 0.6, 1)
          high = trapezoid(0, 0.3, 0.4, 0.9)
        output y in [0, 10] with implication = {implication}, aggregation = {aggregation}
          small = trapezoid(0, 1, 3, 7)
          large = trapezoid(3, 6, 8, 10)
        If x is low Then y is small
        If x is high Then y is large with weight = 0.8
    """)
    result = enclose_output(rulebase, "y", {"x": (0.1, 0.8)})
    engine = fuzzylang.compile(rulebase, jit=False)
    values = [engine(x) for x in np.linspace(0.1, 0.8, 15)]
    assert result.is_tight
    assert result.low <= min(values) and max(values) <= result.high


@settings(max_examples=25)
@given(seeds)
def test_enclose_output_random_rulebase_contains_sampled_and_optimized_results(seed):
    defuzzifier = random.Random(seed).choice(["center-average", "weighted-sum", "cogs", "centroid"])
    is_smooth = {"implication": "min", "aggregation": "max"} if defuzzifier == "centroid" else {}
    rulebase = make_random_rulebase(seed, defuzzifier=defuzzifier, **is_smooth)
    result = enclose_output(rulebase, "y", options=SearchOptions(max_steps=150_000, jit=False))
    engine, names = fuzzylang.compile(rulebase, jit=False), [v.name for v in rulebase.inputs]
    ranges = [variable.range for variable in rulebase.inputs]

    def evaluate_output(x):
        return evaluate_point(engine, "y", dict(zip(names, x, strict=True)))

    points = np.random.default_rng(seed).uniform(*np.transpose(ranges), (100, len(ranges)))
    samples = {y: x for x in points if (y := evaluate_output(x)) is not None}
    for sign, end in ((1, result.low), (-1, result.high)) if samples else ():
        start = min(samples, key=lambda y, sign=sign: sign * y)
        optimum = optimize.minimize(
            lambda x, sign=sign, start=start: (
                sign * (start if (y := evaluate_output(x)) is None else y)
            ),
            samples[start],
            method="Nelder-Mead",
            bounds=ranges,
            options={"maxfev": 60},
        )
        assert sign * end <= min(optimum.fun, sign * start)


def test_verify_claim_step_limit_is_undecided_and_repeatable():
    reports = []
    options = SearchOptions(max_steps=20_000, jit=False, progress=reports.append)
    first, second = (
        verify_claim(TIPPER, MonotonicityClaim("tip", "food"), options=options) for _ in "12"
    )
    assert first == second and first.status is Status.UNDECIDED
    assert 0 < first.remaining_fraction <= 1 and list(first.remaining_region) == ["service", "food"]
    assert reports[-1].step_count == first.step_count < 40_000


@pytest.mark.parametrize("defuzzifier", ["bisector", "mom", "tsukamoto"])
def test_verify_claim_searched_defuzzifier_is_not_proved_beyond_its_hull(defuzzifier):
    text = f"""
        input x in [0, 1]
          all = ramp(-1, 2)
        output y in [0, 10] with defuzzifier = {defuzzifier}
          big = ramp(2, 10)
        If x is all Then y is big
    """
    assert verify_text(text, BoundClaim("y", high=9)).status is Status.UNDECIDED
    assert verify_text(text, BoundClaim("y", high=5)).status is Status.REFUTED


def test_system_graph_unknown_defuzzifier_is_unbounded_and_may_fail():
    system = ir.resolve_rulebase(fuzzylang.loads(MOTOR))
    median = Defuzzifier("median", "", Position.PEAK, Weight.STRENGTH)
    output = replace(system.outputs[0], defuzzifier=median)
    system, graph = replace(system, outputs=(output,)), Graph(2)
    nodes = SystemGraph(graph, system, graph.inputs, jit=False)
    value = nodes.get_value(output.index)
    roots = [value, graph.build_partial_derivative(value, 0), nodes.get_failure(output.index)]
    _, highs = Evaluator(roots, jit=False).enclose_boxes(np.full((1, 2), 0.1), np.full((1, 2), 0.2))
    assert highs[0, 1:].tolist() == [math.inf, 1.0] and highs[0, 0] >= 1.5
    assert not is_provable(system, output)


@pytest.mark.parametrize(
    ("claim", "domain", "tolerance", "message"),
    [
        (BoundClaim("decison", score="refer"), None, None, 'did you mean "decision"'),
        (ClassClaim("decision", "accept"), None, None, 'has no category "accept"'),
        (ClassClaim("decision", "refer"), {"job": "retired"}, None, 'has no category "retired"'),
        (ClassClaim("decision", "refer"), {"debt": "high"}, None, 'has no category "high"'),
        (ClassClaim("decision", "refer"), {"dept": 1}, None, 'did you mean "debt"'),
        (ClassClaim("decision", "refer"), {"debt": (5, 1)}, None, "no value"),
        (ClassClaim("decision", "refer"), {"debt": math.nan}, None, "must be a number"),
        (SlopeClaim("decision", "job", score="refer"), None, None, "has no slope"),
        (BoundClaim("decision", 1, 0, score="refer"), None, None, "no number lies"),
        (BoundClaim("decision", 0, 1, score="refer"), None, -1, "tolerance"),
    ],
)
def test_verify_claim_bad_argument_raises_input_error(claim, domain, tolerance, message):
    with pytest.raises(InputError, match=message):
        verify_text(LOAN, claim, domain, tolerance)


def test_enclose_output_quick_options_does_not_import_numba():
    code = f"""
import sys
from fuzzylang.analysis.verification import QUICK_OPTIONS, enclose_output
result = enclose_output({str(TIPPER)!r}, "tip", options=QUICK_OPTIONS)
assert 4.9 < result.low <= result.minimum.value and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
