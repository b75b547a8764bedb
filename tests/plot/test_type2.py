"""Plots of interval type-2 rule-bases."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import fuzzylang
from fuzzylang import ir, plot
from fuzzylang.plot.data.inference import InferenceData
from fuzzylang.plot.data.terms import build_term_plot
from tests.plot.support import find_gap_artists, get_texts

STEERING = Path(__file__).parents[2] / "rulebases" / "steering.fz"
SUGENO = fuzzylang.loads("""
input x in [0, 10]
  low  = triangle(0, 2, 8) with lower = triangle(1, 2, 6), lower-height = 0.5
  high = [x/20, x/10]
output y
  small = [0, 1.5]
  big   = [x, x + 2]
If x is not low Then y is [2, 3]
If x is high    Then y is big
""")


def compute_area(x, y):
    return abs(np.dot(x, np.roll(y, 1)) - np.dot(y, np.roll(x, 1))) / 2


def build_inference_data(rulebase, *point):
    explanation = fuzzylang.compile(rulebase, jit=False).explain(*point)
    return InferenceData(rulebase, explanation, ir.resolve_rulebase(rulebase).outputs[0], 9)


def test_terms_type2_shades_the_area_between_the_memberships():
    (ax,) = plot.terms(SUGENO, "x").axes
    areas = [compute_area(*patch.get_xy().T) for patch in ax.patches]
    assert areas == pytest.approx([4 - 1.25, 5 - 2.5])


def test_build_term_plot_constant_interval_is_a_rectangle_within_the_limits():
    term_plot = build_term_plot(ir.resolve_rulebase(SUGENO).outputs[0], [5, 0])
    assert compute_area(*term_plot.curves[0].footprint) == pytest.approx(1.5)
    assert term_plot.limits[0] < 0 and term_plot.limits[1] > 1.5
    assert "big = [x, x + 2]" in get_texts(plot.terms(SUGENO, "y"))


def test_inference_data_sugeno_has_swapped_degrees_and_value_intervals():
    data = build_inference_data(SUGENO, 4)
    degrees = [(row.clauses[0].lower_degree, row.clauses[0].degree) for row in data.rows]
    np.testing.assert_allclose(degrees, [(1 - 2 / 3, 1 - 0.25), (0.2, 0.4)])
    (values,) = data.build_defuzzifier_inputs()
    np.testing.assert_allclose(np.transpose([values.lower.y, values.y]), degrees)
    assert values.intervals == [(2, 3), (4, 6)]


def test_inference_data_mamdani_sets_reproduce_the_centroid_interval():
    data = build_inference_data(fuzzylang.load(STEERING), 6, -5)
    (aggregate,) = data.build_defuzzifier_inputs()
    y = np.linspace(-45, 45, 1801)
    upper, lower = np.interp(y, aggregate.x, aggregate.y), np.interp(y, *aggregate.lower)
    centroids = [
        np.average(y, weights=np.where(y < switch, *bounds))
        for switch in y
        for bounds in ((upper, lower), (lower, upper))
    ]
    assert data.interval == pytest.approx((min(centroids), max(centroids)), abs=0.05)


def test_inference_type2_writes_both_strengths_and_the_interval():
    texts = get_texts(plot.inference(SUGENO, 4))
    # The ends are (2*0.75 + 4*0.2)/0.95 and (3/3 + 6*0.4)/(1/3 + 0.4).
    assert {"0.33", "0.75", "0.2", "0.4", "y = 3.529 in [2.421, 4.636]"} <= set(texts)


def test_overview_type2_shows_interval_cells_and_marks_gaps():
    assert "[2, 3]" in get_texts(plot.overview(SUGENO))
    text = "input x in [0, 2]\na = ramp(1, 0) with lower-lag = 0.5\noutput y\nIf x is a Then y is 1"
    assert find_gap_artists(plot.surface(fuzzylang.loads(text)).axes[0])


def test_repr_html_type2_fills_each_footprint():
    root = ElementTree.fromstring(SUGENO._repr_html_())
    filled = [line for line in root.iter("polyline") if line.get("fill") != "none"]
    assert len(filled) == 3
