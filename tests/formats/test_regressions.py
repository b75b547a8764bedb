"""Ordinary files of other tools, against values computed by hand."""

from pathlib import Path

import pytest

import fuzzylang
from fuzzylang.formats import fcl
from tests.formats.files import replace_parts
from tests.formats.helpers import evaluate_point, evaluate_points, get_first_diagnostic

REGRESSIONS = Path(__file__).with_name("regressions")
CHAINED = (REGRESSIONS / "chained.fcl").read_text()
# At 0.3, triangles at 2 and 8 are cut at 0.7 and 0.3, which leaves areas in the ratio 91 : 51.
CENTROID = (2 * 91 + 8 * 51) / 142


def test_load_fis_centroid_integral_gives_centroid():
    rulebase = fuzzylang.load(REGRESSIONS / "octave-centroid-integral.fis")
    assert evaluate_point(rulebase, 0.3) == pytest.approx(CENTROID, abs=1e-12)


def test_load_fll_repeated_term_uses_first():
    with pytest.warns(UserWarning, match='"on" twice'):
        assert evaluate_point(fuzzylang.load(REGRESSIONS / "term-twice.fll"), 0.3) == pytest.approx(
            4
        )


def test_load_fispro_file_names_fispro():
    assert "FisPro" in get_first_diagnostic(fuzzylang.load, REGRESSIONS / "fispro.fis").message


def test_loads_jfuzzylogic_premise_on_output_reads_value():
    with pytest.warns(UserWarning, match="current value of the output mould"):
        rulebase = fcl.loads(CHAINED)
    # At 0.3, mould is between its terms, so fan takes its default.
    assert evaluate_points(rulebase, [[1], [0.3]]) == [
        pytest.approx([8, 8]),
        pytest.approx([CENTROID, 0]),
    ]


def test_loads_jfuzzylogic_premise_on_singleton_output_reads_value():
    text = replace_parts(
        CHAINED, "(0,0) (2,1) (4,0)", "2", "(6,0) (8,1) (10,0); METHOD : COG", "8; METHOD : COGS"
    )
    with pytest.warns(UserWarning, match="current value"):
        rulebase = fcl.loads(text)
    assert evaluate_points(rulebase, [[1], [0.3]]) == [
        pytest.approx([8, 8]),
        pytest.approx([3.8, 0]),
    ]


def test_loads_pyfuzzy_premise_on_output_reads_activation():
    rulebase = fcl.loads(CHAINED.replace("METHOD", "ACCU : MAX; METHOD"))
    assert evaluate_points(rulebase, [[0.3]]) == [pytest.approx([CENTROID, CENTROID])]
