"""Written files, evaluated by fuzzylite and by Octave's toolkit."""

import pytest

import fuzzylang
from tests.formats.helpers import (
    EDGE_CASES,
    evaluate_points,
    find_mismatches,
    get_tolerances,
    make_grid,
    read_manifest,
    read_reference_table,
)
from tests.formats.samples import FORMATS, load_sample
from tests.formats.tools import needs_fuzzylite, run_fuzzylite, run_octave

CASES = {entry["file"]: entry for entry in read_manifest(EDGE_CASES)}
# fuzzylite compares with a tolerance of 1e-6, and takes the first plateau and the edge of a gap.
INEXACT_IN_FUZZYLITE = {
    "gaussian_underflow.fis",
    "vertical_input_edges.fis",
    "mom_plateaus.fis",
    "bisector_gap.fis",
}


def scale_output_ranges(rulebase, fraction):
    return [fraction * (v.range[1] - v.range[0] if v.range else 1) for v in rulebase.outputs]


@needs_fuzzylite
@pytest.mark.parametrize("name", [name for name in FORMATS if "fll" in FORMATS[name]])
def test_save_fll_and_fcl_fuzzylite_gives_same_results(name, tmp_path):
    rulebase = load_sample(name)
    points = make_grid(rulebase, (-0.1, 0.23, 0.58, 0.83))
    expected = evaluate_points(rulebase, points)
    # An .fcl file cannot set a resolution, so fuzzylite takes 100 samples.
    for suffix, fraction in ((".fll", 2e-4), (".fcl", 1.5e-2)):
        fuzzylang.save(rulebase, path := tmp_path / f"ours{suffix}")
        assert not find_mismatches(
            run_fuzzylite(path, points), expected, scale_output_ranges(rulebase, fraction)
        ), suffix


@needs_fuzzylite
@pytest.mark.parametrize("name", sorted(set(CASES) - INEXACT_IN_FUZZYLITE))
def test_convert_edge_case_to_fll_fuzzylite_gives_reference_results(name, tmp_path):
    fuzzylang.convert(EDGE_CASES / name, tmp_path / "ours.fll")
    points, expected = (rows[:8] for rows in read_reference_table(EDGE_CASES, CASES[name]))
    actual = run_fuzzylite(tmp_path / "ours.fll", points)
    assert not find_mismatches(actual, expected, get_tolerances(CASES[name], minimum=2e-4))


def test_save_fis_octave_gives_same_results(tmp_path):
    names = [name for name in FORMATS if "fis" in FORMATS[name] and name != "bisector"]
    cases = [(r, make_grid(r, (0.23, 0.66))[-2:]) for r in map(load_sample, names)]
    for name, (rulebase, points), actual in zip(
        names, cases, run_octave(cases, tmp_path), strict=True
    ):
        expected = evaluate_points(rulebase, points)
        assert not find_mismatches(actual, expected, scale_output_ranges(rulebase, 4e-3)), name


def test_save_fis_with_one_mamdani_rule_octave_gives_centroid(tmp_path):
    text = """
        input x in [0, 1]
          high = triangle(0, 1, 2)
        output y in [0, 10] with aggregation = {}
          small = triangle(0, 2, 4)
        If x is high Then y is small
    """
    cases = [(fuzzylang.loads(text.format(name)), [(0.5,)]) for name in ("max", "sum")]
    assert [rows[0][0] for rows in run_octave(cases, tmp_path)] == pytest.approx([2, 2], abs=1e-3)
