"""Plots of categories, classes, derived variables, comparisons and missing inputs."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgba

import fuzzylang
from fuzzylang import InputError, plot
from fuzzylang.plot.data.colors import RED, get_class_colors
from tests.plot.samples import load_sample
from tests.plot.support import find_gap_artists, get_texts

APPLICANT = {
    "income": 60000,
    "savings": 11000,
    "debt": 16000,
    "age": 35,
    "job": "self-employed",
    "defaulted": "no",
}


def get_heights(bars):
    return [bar.get_height() for bar in bars]


def get_tick_labels(axis):
    return [label.get_text().replace("\n", "") for label in axis.get_ticklabels()]


def test_terms_categorical_input_draws_degree_of_each_category():
    (ax,) = plot.terms(load_sample("credit"), "job").axes
    assert get_tick_labels(ax.xaxis) == ["employed", "self-employed", "unemployed"]
    assert [get_heights(bars) for bars in ax.containers] == [[1, 1, 1], [1, 0.5, 0]]


def test_terms_default_includes_derived_and_like_but_not_classes():
    axes = {ax.get_xlabel(): ax for ax in plot.terms(load_sample("credit")).axes}
    assert list(axes) == ["income (EUR)", "savings (EUR)", "job", "defaulted", "burden"]
    x, y = axes["savings (EUR)"].lines[1].get_data()
    assert x[np.nanargmax(y)] == 12500


def test_surface_class_output_matches_closed_form_and_legend():
    figure = plot.surface(load_sample("credit"))
    (ax,) = figure.axes
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("income (EUR)", "debt (EUR)")
    (mesh,), (legend,) = ax.collections, ax.artists
    colors = dict(zip((t.get_text() for t in legend.texts), legend.legend_handles, strict=True))
    corners = mesh.get_coordinates()
    income, debt = np.moveaxis((corners[:-1, :-1] + corners[1:, 1:]) / 2, -1, 0)
    # The boundaries are where a term crosses 0.5: a burden of 0.3, and an income of 75,000.
    burden = debt / (income + 1)
    regions = {
        "approve": (burden < 0.29) & (income > 5000),
        "decline": (burden > 0.31) & (income < 74500) & (income > 5000),
        "refer": (burden > 0.31) & (income > 75500),
    }
    for name, inside in regions.items():
        (color,) = np.unique(mesh.to_rgba(mesh.get_array()[inside]), axis=0)
        assert tuple(color) == colors[name].get_facecolor()
    assert "job = employed" in ax.get_title()


def test_surface_numeric_categories_keep_declared_order():
    ax = plot.surface(load_sample("modes"), "gear", "mode", at={"load": 3}).axes[0]
    assert get_tick_labels(ax.xaxis) == ["5", "1", "3"]
    sport = (1 * 6 + 0.5 * 2) / 1.5
    expected = [[1, 1, 1], [6, 0, 0], [sport, 0, 2]]
    np.testing.assert_allclose(ax.collections[0].get_array(), expected)
    (gaps,) = find_gap_artists(ax)
    cells = [
        (x, y) for x, y in np.ndindex(3, 3) for p in gaps.get_paths() if p.contains_point((x, y))
    ]
    assert cells == [(1, 1), (1, 2), (2, 1)]


def test_surface_one_categorical_input_draws_bars():
    (ax,) = plot.surface(load_sample("modes"), "mode", at={"load": 5}).axes
    assert get_heights(ax.containers[0]) == [1, 10, 10]


def test_surface_missing_held_input_uses_missing_rule():
    (ax,) = plot.surface(load_sample("modes"), "mode", at={"load": None}).axes
    assert get_heights(ax.containers[0]) == [0.5] * 3
    assert ax.get_title() == "at gear = 5, load is missing"
    assert not find_gap_artists(ax)


def test_surface_comparison_jumps_at_threshold():
    mesh = plot.surface(load_sample("crisp"), output="y").axes[0].collections[0]
    edges, is_empty = mesh.get_coordinates()[0, :, 0], np.ma.getmaskarray(mesh.get_array())
    assert edges[is_empty[0].argmax()] == pytest.approx(0.3, abs=1e-8)
    assert (is_empty[0] != is_empty[1]).all()


def test_surface_class_default_marks_gap_with_class_name():
    text = "input x in [0, 1]\noutput y in {a, b} with default = b\nIf x < 0.25 Then y is a"
    figure = plot.surface(fuzzylang.loads(text))
    x = find_gap_artists(figure.axes[0])[0].get_paths()[0].vertices[:, 0]
    assert (x.min(), x.max()) == (0.25, 1)
    assert "no rule fires: default b" in get_texts(figure)


def test_rules_list_shows_comparisons_missing_and_otherwise():
    ax = plot.rules(load_sample("credit")).axes[0]
    columns = get_tick_labels(ax.xaxis)
    cells = {(int(t.get_position()[1]), t.get_position()[0]): t.get_text() for t in ax.texts}
    assert cells[1, columns.index("income") + 0.5] == "not high"
    assert cells[2, columns.index("income") + 0.5] == "missing"
    assert cells[2, columns.index("age") + 0.5] == "or >= 80"
    assert cells[6, 3] == "Otherwise"
    assert ax.collections[1].get_array().ravel().tolist() == [0, 0, 1, 2, 2, 1, 1]
    assert {"> 1 and < 4", "boost ×0.5"} <= set(get_texts(plot.rules(load_sample("modes"))))


def test_rules_grid_with_otherwise_leaves_cell_empty_and_states_fallback():
    figure = plot.rules(load_sample("classes"), "fruit")
    assert figure.axes[0].collections[0].get_array().tolist() == [[0, 1], [2, None]]
    assert "Otherwise fruit is unknown" in get_texts(figure)


def test_rules_cell_with_two_classes_has_neither_color():
    rulebase = fuzzylang.loads("""
        input x in {p, q}
        output y in {a, b, c}
        If x is p Then y is a
        If x is p Then y is c
        If x is q Then y is b
    """)
    assert plot.rules(rulebase).axes[0].collections[0].get_array().tolist() == [[None], [1]]


def test_inference_class_output_draws_scores_and_winner():
    figure = plot.inference(load_sample("credit"), at=APPLICANT)
    bars = figure.axes[0].child_axes[-1].containers[-1]
    heavy = (16000 / 60001 - 0.2) / 0.2
    heights = np.array(get_heights(bars))
    # The Otherwise rule ties with the strongest rule at 0.5, and refer is declared first.
    np.testing.assert_allclose(0.5 * heights / heights.max(), [heavy, 0.5, 0.5])
    assert [bar.get_facecolor() == to_rgba(RED) for bar in bars] == [False, True, False]
    expected = {"decision = refer", "job = self-employed", "burden = 0.2667"}
    assert expected <= set(get_texts(figure))


def test_inference_missing_inputs_are_labeled():
    point = APPLICANT | {"income": None, "age": None}
    texts = get_texts(plot.inference(load_sample("credit"), at=point))
    assert {"income is missing", "is missing", "age = 40 (missing)", "0.7", "0.3"} <= set(texts)


def test_inference_missing_required_input_names_it():
    texts = get_texts(plot.inference(load_sample("credit"), at=APPLICANT | {"savings": None}))
    assert {"It needs savings", "decision has no result"} <= set(texts)


@pytest.mark.parametrize("name", ["output", "most", "ax", "at"])
def test_inference_input_named_like_a_parameter_is_read_from_at(name):
    rulebase = fuzzylang.loads("input x in [0, 1]\noutput y\nIf x > 0.1 Then y is 4*x")
    text = rulebase.model_dump_json().replace('"x"', f'"{name}"')
    figure = plot.inference(fuzzylang.RuleBase.model_validate_json(text), at={name: 0.5})
    assert {f"{name} = 0.5", "y = 2"} <= set(get_texts(figure))


def test_inference_keyword_for_input_named_at_is_its_value():
    rulebase = fuzzylang.loads("input at in [0, 1]\noutput y\nIf at > 0.1 Then y is 4*at")
    assert "y = 2" in get_texts(plot.inference(rulebase, at=0.5))


def test_fit_class_output_draws_confusion_matrix():
    x = np.linspace(0.05, 0.95, 10)
    figure = plot.fit(load_sample("crisp"), x, {"y": np.where(x > 0.5, "high", "low")})
    assert figure.axes[0].images[0].get_array().tolist() == [[3, 0], [2, 5]]
    assert "rule-base, accuracy 80.0% on 10 rows" in get_texts(figure)


@pytest.mark.parametrize("name", ["credit", "modes", "classes", "crisp"])
def test_overview_decision_rulebase_fits_on_page(name):
    figure = plot.overview(load_sample(name))
    figure.draw_without_rendering()
    page, content = figure.bbox_inches.padded(0.02), figure.get_tightbbox()
    assert page.contains(*content.p0) and page.contains(*content.p1)


@pytest.mark.parametrize(
    "name, call, message",
    [
        ("credit", lambda r: plot.surface(r, kind="surface"), "decision has categories"),
        ("modes", lambda r: plot.surface(r, kind="surface"), "mode has categories"),
        ("credit", lambda r: plot.surface(r, "burden"), "derived, not an input: use income"),
        ("credit", lambda r: plot.surface(r, at={"job": "emploied"}), 'mean "employed"'),
        ("crisp", plot.terms, "no variable has terms"),
    ],
)
def test_plot_meaningless_request_raises_input_error(name, call, message):
    with pytest.raises(InputError, match=message):
        call(load_sample(name))


@pytest.mark.parametrize("count", [1, 7, 8, 60])
def test_get_class_colors_any_count_are_distinct(count):
    assert len({to_rgba(color) for color in get_class_colors(count)}) == count


def test_render_html_decisions_lists_every_declaration():
    texts = set(ElementTree.fromstring(load_sample("credit")._repr_html_()).itertext())
    assert {
        "const limit = 0.4",
        "input, missing = skip",
        "input, missing = 40",
        "{employed, self-employed, unemployed}",
        "derived, as debt/(income + 1)",
        "no-clear-case: Otherwise decision is refer",
    } <= texts


def test_plot_data_and_html_do_not_import_matplotlib():
    code = """if True:
        import sys, fuzzylang
        from fuzzylang.plot.data import inference, response, rule_tables, terms
        fuzzylang.load("rulebases/credit.fz")._repr_html_()
        sys.exit("matplotlib" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
