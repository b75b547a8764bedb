import csv
import itertools
import math
from pathlib import Path

import pytest

import fuzzylang
from fuzzylang.formats import fcl, fis, fll, fml

ROOT = Path(__file__).parents[2]
EDGE_CASES = ROOT / "tests" / "edge-cases"
WRITERS = [
    (fll, ()),
    *((fis, (dialect,)) for dialect in ("common", "octave", "matlab")),
    *((fcl, (dialect,)) for dialect in ("fuzzylite", "jfuzzylogic", "generic")),
    *((fml, (dialect,)) for dialect in ("jfml", "ieee1855")),
]
"""Each module, with the dialect argument of its `dumps`."""


def read_manifest(directory):
    with open(directory / "manifest.tsv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_reference_table(directory, entry):
    """Return the inputs and the expected outputs of a manifest's entry."""
    lines = (directory / f"{entry['file']}.csv").read_text("utf-8", "replace").splitlines()
    rows = [[float(cell) for cell in line.split(",")] for line in lines[1:]]
    inputs = int(entry["n_inputs"])
    return [row[:inputs] for row in rows], [row[inputs:] for row in rows]


def get_tolerances(entry, minimum=0):
    return [max(minimum, float(entry["tolerance"])) * float(s) for s in entry["span"].split(",")]


def evaluate_points(rulebase, points):
    """Return the outputs at each point, from a fresh state, and NaN where no rule fires."""
    values, _ = fuzzylang.compile(rulebase, jit=False).evaluate(points)
    return [list(map(float, row)) for row in values]


def find_mismatches(actual, expected, tolerances):
    """Return the rows that are out of tolerance."""
    return [
        (index, row, expected_row)
        for index, (row, expected_row) in enumerate(zip(actual, expected, strict=True))
        if not all(
            abs(a - b) <= tolerance or (math.isnan(a) and math.isnan(b))
            for a, b, tolerance in zip(row, expected_row, tolerances, strict=True)
        )
    ]


def make_grid(rulebase, fractions=(-0.21, 0.03, 0.37, 0.58, 0.91, 1.17)):
    """Return points within the ranges of the inputs, and beyond."""
    axes = [
        [v.range[0] + t * (v.range[1] - v.range[0]) for t in fractions] for v in rulebase.inputs
    ]
    return [list(point) for point in itertools.product(*axes)]


def assert_same_results(first, second):
    points = make_grid(first)
    spans = [v.range[1] - v.range[0] if v.range else 1 for v in first.outputs]
    expected = evaluate_points(first, points)
    assert not all(math.isnan(value) for row in expected for value in row)
    assert not find_mismatches(
        evaluate_points(second, points), expected, [2e-7 * span for span in spans]
    )


def evaluate_point(rulebase, *point):
    """Return the first output at one point."""
    return evaluate_points(rulebase, [list(point)])[0][0]


def get_first_diagnostic(function, *arguments):
    """Return the first diagnostic of a call that must fail."""
    with pytest.raises(fuzzylang.RuleBaseError) as caught:
        function(*arguments)
    return caught.value.diagnostics[0]
