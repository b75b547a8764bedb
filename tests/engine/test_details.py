"""Labels, degrees, reasons, row statuses and constants."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings

import fuzzylang as fz
from fuzzylang import RowError, RowStatus
from fuzzylang.engine.compiler import Compiler
from tests.data.credit import CREDIT
from tests.engine.strategies import make_random_points, make_random_rulebase, seeds

TWO_STAGES = """
input a in [0, 10]
  low = rectangle(0, 4)
input b in [0, 10] with outside = error
  all = rectangle(0, 10)
input unused in [0, 1]
derived root in [0, 4] = sqrt(b - 1)
output first
output second
output third
If a is low Then first is a
If b is all Then second is root
If b is all Then third is first + 1
"""
RISK = """
input x in [0, 10]
  low, high = partition(0, 10)
output risk in [0, 10]
  small, medium, large = partition(0, 5, 10)
calm: If x is low Then risk is small
If x is high Then risk is large
"""


@pytest.mark.parametrize("jit", [False, True])
def test_evaluate_with_each_kind_of_error_reports_status_and_cause(jit):
    nan = math.nan
    rows = [[1, 5, nan], [nan, 5, 0], [9, 5, 0], [1, 0, 0], [1, 11, 0], [9, nan, 0]]
    values, errors = fz.compile(fz.loads(TWO_STAGES), jit=jit).evaluate(rows * 100)
    ok, unfired, undefined, bad, missing = RowStatus
    expected = [
        [ok, ok, ok],
        [missing, ok, missing],
        [unfired, ok, unfired],
        [ok, undefined, ok],
        [ok, bad, bad],
        [unfired, missing, missing],
    ]
    assert errors.status.tolist() == expected * 100
    assert (np.isnan(values) == (errors.status != ok)).all()
    assert errors.get_errors(594) == []
    assert errors.get_errors(597) == [RowError(undefined, "root", ("second",))]
    assert errors.counts[RowError(unfired, "first", ("first", "third"))] == 200
    assert "a is missing." in errors.message()
    assert "This affects only first, third." in errors.message()


def test_evaluate_with_only_an_unread_input_missing_has_no_errors():
    _, errors = fz.compile(fz.loads(TWO_STAGES), jit=False).evaluate([[1, 5, math.nan]])
    assert not errors
    assert errors.status.tolist() == [[0, 0, 0]]


def test_batch_with_fuzzy_terms_labels_by_membership_at_the_result():
    result = fz.compile(fz.loads(RISK)).batch([0, 4], labels=True, degrees=True, reasons=9)
    # At x = 4 no rule concludes medium, but the centroid is nearest to it.
    assert result["risk-label"].tolist() == ["small", "medium"]
    assert result["risk-small"].tolist() == [1, 0.6]
    assert result["risk-medium"].tolist() == [0, 0]
    assert result["risk-reasons"].tolist() == ["calm", "calm; If x is high Then risk is large"]


def test_batch_with_crisp_terms_labels_by_degree_even_if_strengths_underflow():
    text = """
        input x in [0, 100]
          near = gaussian(0, 1)
          far = gaussian(1, 1)
        output y
          label = singleton(0)
          other = singleton(10)
        first: If x is near Then y is label
        second: If x is far Then y is other
    """
    result = fz.compile(fz.loads(text)).batch([0.4, 90], labels=True, degrees=True, reasons=2)
    assert result["y-label"].tolist() == ["label", "other"]
    assert result["y-reasons"].tolist() == ["first; second", "second; first"]
    assert result["y-label-result"].tolist() == pytest.approx([math.exp(-0.08), 0])


@settings(max_examples=25, deadline=None)
@given(seeds)
@pytest.mark.filterwarnings("ignore::fuzzylang.FuzzyWarning")
def test_batch_reasons_on_random_rulebases_equal_sorted_strengths(seed):
    rulebase = make_random_rulebase(seed)
    rules = [rule.replace(label=f"r{index}") for index, rule in enumerate(rulebase.rules)]
    engine, points = (
        fz.compile(rulebase.replace(rules=rules), jit=False),
        make_random_points(rulebase, seed, 3),
    )
    result = engine.batch(points, reasons=2)
    for row, point in enumerate(points):
        for name, output in engine.explain(*point).outputs.items():
            shares = engine.compute_trace(*point).shares[name]
            resolved = engine.system.outputs[engine.outputs.index(name)].rules
            by_label = {
                f"r{rule.index}": x for rule, x in zip(resolved, shares, strict=True) if x > 0
            }
            text = result[f"{name}-reasons"][row]
            actual = [by_label[label] for label in text.split("; ")] if text else []
            expected = (
                [] if math.isnan(output.value) else sorted(by_label.values(), reverse=True)[:2]
            )
            assert actual == pytest.approx(expected)


def test_batch_reasons_on_a_large_grid_need_no_memory_for_each_rule():
    names = [f"t{index}" for index in range(20)]
    terms = f"{', '.join(names)} = partition({', '.join(map(str, range(20)))})"
    lines = [f"input {x} in [0, 19]\n  {terms}" for x in "ab"] + ["output y with and = product"]
    lines += [f"{a}-{b}: If a is {a} and b is {b} Then y is {b[1:]}" for a in names for b in names]
    engine = fz.compile(fz.loads("\n".join(lines)))
    rows = np.random.default_rng(0).uniform(0, 19, (200_000, 2))
    rows[0] = 2.1, 7.6
    engine.batch(rows[:1], reasons=3)
    tracemalloc.start()
    reasons = engine.batch(rows, reasons=3)["y-reasons"]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reasons[0] == "t2-t8; t2-t7; t3-t8"
    assert peak_bytes < 200 * len(rows)  # A strength for each rule would take 3,200 bytes a row.


@pytest.mark.parametrize("reasons", [-1, 1.5, "3", True])
def test_batch_with_invalid_reasons_raises(reasons):
    with pytest.raises(fz.InputError, match="reasons must be"):
        fz.compile(fz.loads(RISK), jit=False).batch([1], reasons=reasons)


def test_compile_with_constants_overrides_them():
    point = 50000, 0, 25000, 30, "employed", "no"
    engine = fz.compile(CREDIT, jit=False)
    assert engine(*point) == "decline"
    assert fz.compile(engine, constants={"limit": 1}, jit=False)(*point) == "approve"
    with pytest.raises(fz.InputError, match='did you mean "limit"'):
        fz.compile(CREDIT, constants={"limt": 1})


def test_controller_with_held_class_returns_the_previous_class():
    text = """
        input button in {start, stop} with missing = skip
        output motor in {off, on} with hold = true, default = off
        If button is start Then motor is on
        If button is stop Then motor is off
    """
    controller = fz.Controller(fz.loads(text))
    buttons = [None, "start", None, "stop"]
    assert list(map(controller, buttons)) == ["off", "on", "on", "off"]
    assert controller.evaluate({"button": buttons})[0][:, 0].tolist() == [0, 1, 1, 0]


def test_compute_trace_and_strengths_reuse_the_compilation(monkeypatch):
    engine = fz.compile(fz.loads(RISK), jit=False)
    monkeypatch.setattr(Compiler, "__init__", None)
    assert engine.compute_trace(4).strengths == {"risk": [0.6, 0.4]}
    assert engine.compute_strengths([[4]], normalized=True).tolist() == [[0.6, 0.4]]
