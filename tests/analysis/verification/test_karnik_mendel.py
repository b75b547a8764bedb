"""The Karnik-Mendel solvers against enumeration, closed forms and published values."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

from fuzzylang.engine.kernels.karnik_mendel import solve_band_centroid, solve_weighted_average
from fuzzylang.export import c_syntax
from fuzzylang.export.c_types import RecordUsage
from fuzzylang.export.functions import translate_function
from fuzzylang.export.translation_unit import TranslationUnit
from tests.export.support import C99, build_and_run

weights = st.sampled_from([0.0, 1e-200, 1e-30, 1.0]) | st.floats(1e-9, 1)


@given(
    st.lists(
        st.tuples(st.floats(-9, 9).map(lambda x: round(x, 3)), weights, weights),
        min_size=1,
        max_size=6,
    )
)
def test_solve_weighted_average_any_rows_equals_best_corner(rows):
    rows = [(position, *sorted(ends)) for position, *ends in rows]
    assume(any(upper for _, _, upper in rows))
    averages = [
        sum(w * Fraction(row[0]) for w, row in zip(corner, rows, strict=True)) / sum(corner)
        for corner in itertools.product(*(map(Fraction, row[1:]) for row in rows))
        if any(corner)
    ]
    scratch = [number for row in rows for number in row]
    ends = [
        solve_weighted_average(scratch, 0, len(scratch), direction) for direction in (-1.0, 1.0)
    ]
    assert ends == pytest.approx([float(min(averages)), float(max(averages))], abs=1e-13)


@pytest.mark.parametrize(
    ("means", "expected"), [((4.5, 5.5), (4.49285, 5.50715)), ((3.5, 6.5), (3.15053, 6.84947))]
)
def test_solve_weighted_average_uncertain_gaussian_equals_published_centroid(means, expected):
    """Mendel 2001, example 9-4."""
    y = np.linspace(0, 10, 101)
    lower = np.exp(-0.5 * np.maximum(y - means[0], means[1] - y) ** 2)
    upper = np.exp(-0.5 * (y - np.clip(y, *means)) ** 2)
    scratch = np.column_stack([y, lower, upper]).ravel().tolist()
    ends = [
        solve_weighted_average(scratch, 0, len(scratch), direction) for direction in (-1.0, 1.0)
    ]
    assert ends == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("lower", [1.0, 0.25, 1e-12, 0.0])
def test_solve_band_centroid_rectangles_equals_closed_form(lower):
    # lower·c² = (1 - c)² at the greatest centroid c.
    expected = 1 / (1 + math.sqrt(lower))
    scratch = [0.3, 1.0, lower, lower, 1.0, 1.0, 0, 0, 0.0, 0.3, lower, lower, 1.0, 1.0, 0, 0]
    assert solve_band_centroid(scratch, 0, 16, 1.0) == pytest.approx(expected, abs=1e-13)
    assert solve_band_centroid(scratch, 0, 16, -1.0) == pytest.approx(1 - expected, abs=1e-13)


def test_solve_band_centroid_equal_triangles_equals_their_centroid():
    scratch = [0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0, 0, 1.0, 5.0, 1.0, 0.0, 1.0, 0.0, 0, 0]
    assert [solve_band_centroid(scratch, 0, 16, d) for d in (-1.0, 1.0)] == pytest.approx([2, 2])


@pytest.mark.parametrize(
    ("solver", "scratch"),
    [
        (solve_weighted_average, [1.0, 0.2, 0.9, 4.0, 0.0, 0.5, 2.0, 0.3, 0.4]),
        (solve_band_centroid, [0.0, 1.0, 0.0, 0.5, 0.1, 1.0, 0.0, 0.0]),
    ],
)
def test_solvers_translated_to_c_match_python(tmp_path, solver, scratch):
    unit = TranslationUnit(RecordUsage([]), False, c_syntax.IdentifierScope())
    name = translate_function(unit, solver)
    head = ["#include <math.h>", "#include <stdio.h>", "typedef double real;", *unit.constants]
    calls = [f'printf("%a\\n", {name}(rows, 0, {len(scratch)}, {d}));' for d in (-1.0, 1.0)]
    main = ["int main(void) {", f"real rows[] = {{{str(scratch)[1:-1]}}};", *calls, "}"]
    source = tmp_path / "solver.c"
    source.write_text(c_syntax.join_sections(head, *unit.format_types(), *unit.definitions, main))
    actual = list(map(float.fromhex, build_and_run(source, *C99).stdout.split()))
    assert actual == pytest.approx([solver(scratch, 0, len(scratch), d) for d in (-1.0, 1.0)])
