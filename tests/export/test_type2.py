"""Exported C of interval type-2 rule-bases."""

import numpy as np
import pytest

import fuzzylang as fz
from tests.export.support import ExportedController, build_and_run

TEMPLATE = """
    input x in [{offset}, {offset} + 1]
      low = ramp({offset} + 1, {offset}) with lower = ramp({offset} + 0.7, {offset})
      high = gaussian({offset} + 1, 0.3) with lower-lag = 0.1
    output y in [{offset}, {offset} + 10] {options}
      a = {0}
      b = {1}
    If x is low Then y is a
    If x is high Then y is b
    If x is not high Then y is b with weight = 0.1
"""
TRIANGLES = (
    "triangle({0}, {0} + 2, {0} + 6) with lower-lag = 0.2",
    "triangle({0} + 3, {0} + 7, {0} + 9) with lower = triangle({0} + 4, {0} + 7, {0} + 8)",
)
CURVES = (
    "two-gaussians({0} + 2, 1, {0} + 3, 1) with lower = gaussian-overlap({0} + 2, {0} + 3, 1)",
    "bell({0} + 7, 1, 2) with lower-lag = 0.2",
)
CASES = {
    "triangles": (TRIANGLES, ""),
    "curves": (CURVES, ""),
    "probor": (TRIANGLES, "with aggregation = probor"),
    "samples": (CURVES, "with samples = 101"),
    "nie-tan": (TRIANGLES, "with type-reduction = nie-tan"),
    "constants": (("[{0} + 1, {0} + 2]", "{0} + 8"), ""),
    "formulas": (("[x, x + 2]", "x + 8"), ""),
}


@pytest.mark.parametrize(("precision", "offset"), [("double", 0), ("float", 5000)])
@pytest.mark.parametrize("case", CASES)
def test_export_c_type2_matches_engine(case, precision, offset, tmp_path):
    terms, options = CASES[case]
    terms = [term.format(offset) for term in terms]
    rulebase = fz.loads(TEMPLATE.format(*terms, offset=offset, options=options))
    engine = fz.compile(rulebase, jit=False)
    controller = ExportedController(rulebase, tmp_path, precision=precision)
    for x in offset + np.linspace(0, 1, 17):
        expected = pytest.approx(engine(x), abs=1e-9 if precision == "double" else 1e-3)
        assert controller(x) == (0, [expected])


@pytest.mark.parametrize("precision", ["double", "float"])
def test_export_c_type2_self_test_passes(precision, tmp_path):
    terms = [term.format(0) for term in TRIANGLES]
    rulebase = fz.loads(TEMPLATE.format(*terms, offset=0, options=""))
    source, _ = fz.export_c(rulebase, tmp_path / "rules.c", precision=precision, self_test=True)
    assert build_and_run(source).returncode == 0
