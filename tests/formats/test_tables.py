"""Whole files against independent reference tables."""

import pytest

import fuzzylang
from tests.formats.helpers import (
    EDGE_CASES,
    evaluate_points,
    find_mismatches,
    get_first_diagnostic,
    get_tolerances,
    read_manifest,
    read_reference_table,
)

CASES = {entry["file"]: entry for entry in read_manifest(EDGE_CASES)}
REFUSED = {
    ("declared_default.fll", ".fis"): "default = 7.5",
    ("input_locked_to_range.fll", ".fis"): "the shape points",
    ("precedence.fll", ".fis"): "mixes and with or",
    ("sum_aggregation.fis", ".xml"): "aggregation = sum",
}
NEEDS_DIALECT = {
    ("bisector_gap.fis", ".fis"): "matlab",
    ("gaussian_underflow.fis", ".xml"): "ieee1855",
    ("huge_offset.fis", ".xml"): "ieee1855",
    ("mom_plateaus.fis", ".xml"): "ieee1855",
    ("narrow_triangles.fis", ".xml"): "ieee1855",
}


@pytest.mark.parametrize("suffix", [None, ".fz", ".json", ".fis", ".fll", ".fcl", ".xml"])
@pytest.mark.parametrize("name", CASES)
def test_convert_edge_case_gives_reference_results(name, suffix, tmp_path):
    path = EDGE_CASES / name
    if suffix:
        source, path = path, tmp_path / f"converted{suffix}"
        if (name, suffix) in REFUSED:
            diagnostic = get_first_diagnostic(fuzzylang.convert, source, path)
            assert REFUSED[name, suffix] in diagnostic.message
            assert diagnostic.span.line and not path.exists()
            return
        if dialect := NEEDS_DIALECT.get((name, suffix)):
            assert dialect in get_first_diagnostic(fuzzylang.convert, source, path).hint
        fuzzylang.convert(source, path, dialect=dialect)
    points, expected = read_reference_table(EDGE_CASES, CASES[name])
    assert not find_mismatches(
        evaluate_points(fuzzylang.load(path), points), expected, get_tolerances(CASES[name])
    )


@pytest.mark.parametrize("format", ["fis", "fll", "fcl", "fml"])
def test_load_corpus_file_and_its_fz_give_reference_results(format, corpus, tmp_path):
    entries = [entry for entry in read_manifest(corpus) if entry["file"].startswith(f"{format}/")]
    assert entries
    failures = {}
    for entry in entries:
        points, expected = read_reference_table(corpus, entry)
        fuzzylang.convert(corpus / entry["file"], tmp_path / "converted.fz")
        for path in (corpus / entry["file"], tmp_path / "converted.fz"):
            if mismatches := find_mismatches(
                evaluate_points(fuzzylang.load(path), points), expected, get_tolerances(entry)
            ):
                failures[entry["file"], path.suffix] = mismatches[0]
    assert not failures


def test_load_broken_corpus_file_raises_located_error(corpus):
    paths = list((corpus / "broken").iterdir())
    assert paths
    for path in paths:
        diagnostic = get_first_diagnostic(fuzzylang.load, path)
        assert diagnostic.span.line and diagnostic.hint


def test_load_corpus_file_without_reference_succeeds_or_names_feature(corpus):
    entries = [entry for entry in read_manifest(corpus) if entry["file"].startswith("load-only/")]
    assert entries
    for entry in entries:
        try:
            rulebase = fuzzylang.load(corpus / entry["file"])
        except fuzzylang.RuleBaseError as error:
            assert error.diagnostics[0].code == "unsupported"
        else:
            assert len(rulebase.outputs) == int(entry["n_outputs"])
            assert len(rulebase.rules) == int(entry["n_rules"])
