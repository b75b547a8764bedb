"""Categories, classes, missing inputs and the other decision constructs in C."""

import math
from pathlib import Path

import pytest

import fuzzylang
from fuzzylang import FuzzyError, export_c
from tests.export.support import (
    BAD_INPUT,
    C99,
    CPP,
    OK,
    UNDEFINED,
    ExportedController,
    build_and_run,
)

precisions = pytest.mark.parametrize("precision", ["double", "float"])
MISSING = math.nan
ALL_CONSTRUCTS = """
const start = {start}
input a in [start, start + 8] with missing = skip
  low, high = partition(start, start + 8)
input b in [start, start + 16] like a with missing = start + 4
input job in {{employed, self-employed, unemployed}} with missing = unemployed
  secure = categories(employed = 1, self-employed = 0.5)
input gear in {{-1, 2, 7}}
derived mean in [start, start + 8] like a = (a + b) / 2
output decision in {{approve, refer, decline}}
output score
If job is secure and a is high Then decision is approve
If a is missing or b >= start + 12 Then decision is refer with weight = 0.7
Otherwise decision is decline
If mean is high Then score is 10 * gear
Otherwise score is 2
"""


def approximate_row(*values):
    return pytest.approx(list(values), abs=1e-5, nan_ok=True)


@pytest.mark.parametrize(("precision", "start"), [("double", 0), ("float", 0), ("float", 1e9)])
def test_evaluate_every_construct_matches_hand_computed_values(tmp_path, precision, start):
    rulebase = fuzzylang.loads(ALL_CONSTRUCTS.format(start=start))
    c = ExportedController(rulebase, tmp_path, precision=precision, self_test=True)
    assert c(start + 6, start + 2, 0, 2) == (OK, approximate_row(0, 11))
    assert c(start + 2, start + 2, 0, -1) == (OK, approximate_row(2, -1))
    assert c(start + 8, start + 12, 1, 7) == (OK, approximate_row(1, 70))
    assert c(MISSING, start, 0, 2) == (OK, approximate_row(1, 2))
    assert c(start + 8, MISSING, MISSING, 2) == (OK, approximate_row(2, 15.5))
    for gear in (MISSING, 3, math.inf):
        assert c(start + 6, start + 2, 0, gear) == (BAD_INPUT, approximate_row(0, math.nan))
    for job in (-1, 0.5, 3):
        assert c(start + 6, start + 2, job, 2) == (BAD_INPUT, approximate_row(math.nan, 11))
    assert build_and_run(c.source).returncode == 0
    assert "{NAN, " in c.source.read_text("utf-8")


@precisions
def test_evaluate_missing_input_keeps_outputs_that_do_not_read_it(tmp_path, precision):
    rules = Path(__file__).parent / "rulebases/dead-sensor.fz"
    c = ExportedController(rules, tmp_path, precision=precision)
    assert c(1, MISSING, 25, previous=40) == (BAD_INPUT, approximate_row(40, 75))
    assert c(1, 0.5, MISSING, previous=40) == (BAD_INPUT, approximate_row(75, math.nan))


@precisions
def test_evaluate_undefined_derived_variable_returns_undefined(tmp_path, precision):
    rulebase = fuzzylang.loads("""
        input x in [-1, 1]
        derived root in [0, 1] = sqrt(x)
        output size in {small, large} with hold = true, default = large
        If root < 0.5 Then size is small
    """)
    c = ExportedController(rulebase, tmp_path, precision=precision, self_test=True)
    assert c(-1) == (UNDEFINED, approximate_row(math.nan))
    assert [c(0.1), c(0.9), c(0.9, previous=0)] == [(OK, [0]), (OK, [1]), (OK, [0])]
    assert build_and_run(c.source).returncode == 0


@precisions
@pytest.mark.parametrize("compiler", [C99, CPP])
def test_export_c_category_constants_select_their_categories(tmp_path, precision, compiler):
    rulebase = fuzzylang.loads("""
        input PI in {-2, 2}
        input dose in {0.1, 90210}
        input mode in {int, HIGH, 温, é, e}
        output class in {default, switch}
        If PI is 2 and dose is 0.1 and mode is e Then class is switch
        Otherwise class is default
    """)
    source, _ = export_c(rulebase, tmp_path / "m.c", precision=precision)
    (main := tmp_path / "main.c").write_text(f"""
        #include <math.h>
        #include "m.h"
        int main(void) {{
            {precision} y, z;
            int status = m_evaluate(M_PI_2_2, M_DOSE_0_1, M_MODE_E_2, &y);
            status += m_evaluate(M_PI_MINUS_2, M_DOSE_90210, M_MODE_3, &z);
            return status || (int)y != M_CLASS_SWITCH || (int)z != M_CLASS_DEFAULT;
        }}
    """)
    assert build_and_run(main, *compiler, "-D_GNU_SOURCE", source).returncode == 0


def test_export_c_categories_equal_as_floats_raises(tmp_path):
    rules = "input id in {20000000, 20000001}\noutput y\nIf id is 20000000 Then y is 1"
    with pytest.raises(FuzzyError, match="two categories of id are the same number as a float"):
        export_c(fuzzylang.loads(rules), tmp_path / "rules.c", precision="float")
