import gc
import io
import pickle
import re
import warnings
import weakref
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import fuzzylang
from fuzzylang import FuzzyError, InputError, plot
from fuzzylang.shapes import SHAPES
from tests.plot.samples import load_sample
from tests.plot.support import find_gap_artists, get_text_artists, get_texts


def get_line_points(figure, label):
    (matching_line,) = (x for ax in figure.axes for x in ax.lines if x.get_label() == label)
    points = matching_line.get_xydata()
    return list(dict.fromkeys(map(tuple, points[~np.isnan(points[:, 1])].round(9).tolist())))


def test_terms_narrow_or_vertical_edges_are_exact():
    figure = plot.terms(load_sample("gaps"), "x")
    assert get_line_points(figure, "needle") == [(7.00001, 0), (7.00002, 1), (7.00003, 0)]
    assert get_line_points(figure, "mid") == [(4.00001, 0), (5, 1), (6, 1), (6, 0)]


def test_terms_gaussian_matches_closed_form():
    x, y = np.transpose(get_line_points(plot.terms("rulebases/tipper.fz", "Service"), "good"))
    fine = np.linspace(x[0], x[-1], 500)
    np.testing.assert_allclose(np.interp(fine, x, y), np.exp(-((fine - 5) ** 2) / 4.5), atol=2e-3)


def test_surface_one_input_matches_closed_form():
    (ax,) = plot.surface(load_sample("gain-schedule"), "speed_error", at={"speed": 20}).axes
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, 0.04 * x + 0.2, atol=1e-12)
    assert (ax.get_xlabel(), ax.get_title()) == ("speed-error (m/s)", "at speed = 20 m/s")
    assert not find_gap_artists(ax)


def test_surface_narrow_gap_is_marked():
    ax = plot.surface(load_sample("gaps"), "x", at={"y": 1}).axes[0]
    narrow, wide = find_gap_artists(ax)
    assert narrow.get_xdata().tolist() == [4, 4.00001]
    spans = sorted((p.vertices[:, 0].min(), p.vertices[:, 0].max()) for p in wide.get_paths())
    assert spans == [(6, 7.00001), (7.00003, 8)]
    x, z = ax.lines[0].get_data()
    assert z[x == 7.00002] == pytest.approx(2.500001)


def test_surface_gap_outside_slice_is_not_marked():
    assert find_gap_artists(plot.surface(load_sample("gaps"), "y", at={"x": 9}).axes[0])
    assert not find_gap_artists(plot.surface(load_sample("gaps"), "y", at={"x": 1}).axes[0])


@pytest.mark.parametrize("low", ["ramp(4, 0)", "1 - x/4"])
def test_surface_output_with_default_marks_gap(low):
    text = f"input x in [0, 10]\nlow = {low}\noutput y with default = 3\nIf x is low Then y is 1"
    figure = plot.surface(fuzzylang.loads(text))
    (gap,) = find_gap_artists(figure.axes[0])
    x = gap.get_paths()[0].vertices[:, 0]
    assert (x.min(), x.max()) == pytest.approx((4, 10), abs=0.03)
    assert "no rule fires: default 3" in get_texts(figure)


def test_surface_contour_has_first_input_on_x_axis():
    figure = plot.surface(load_sample("gain-schedule"), "speed-error", "speed", kind="contour")
    (bands,) = figure.axes[0].collections
    # The throttle is 0.04*5 + 0.01*20 there.
    (band,) = (i for i, path in enumerate(bands.get_paths()) if path.contains_point((5.2, 20)))
    assert bands.levels[band] <= 0.408 <= bands.levels[band + 1]


def test_rules_full_grid_matches_written_table():
    ax = plot.rules(load_sample("greenhouse"), "vents").axes[0]
    assert ax.collections[0].get_array().tolist() == [[0, 0, 0], [50, 50, 0], [100, 100, 50]]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["calm", "breezy", "stormy"]
    assert {t.get_position(): t.get_text() for t in ax.texts}[2.5, 1.5] == "shut"


def test_rules_many_inputs_are_nested_or_listed():
    values = plot.rules(load_sample("cube")).axes[0].collections[0].get_array()
    np.testing.assert_allclose(values, np.indices((3, 3, 3)).sum(axis=0).reshape(9, 3) // 3)
    conditions = plot.rules(load_sample("sparse")).axes[0].collections[0].get_array()
    assert (conditions.shape, conditions.count()) == ((80, 16), 240)


def test_rules_irregular_premises_keep_operators():
    texts = get_texts(plot.rules(load_sample("mixed"), "u"))
    assert {"very low", "or not big", "not (x is high or y is big)", "on ×0.5"} <= set(texts)


def test_inference_many_rules_shows_fired_rules_and_result():
    texts = get_texts(plot.inference(load_sample("pendulum-cog"), 0, rate=3 * np.pi / 32))
    assert [text for text in texts if " If " in text] == [
        "13. If error is Z and rate is Z Then force is Z",
        "14. If error is Z and rate is PS Then force is NS",
    ]
    assert {"0.25", "0.75", f"force = {-75 / 11:.4g} N"} <= set(texts)


def test_inference_close_degrees_do_not_overlap():
    rulebase = fuzzylang.loads("""
        input x in [0, 1]
          lo, hi = partition(0, 1)
        output y in [0, 1]
          up = ramp(0, 1)
        If x is lo or x is hi Then y is up
    """)
    figure = plot.inference(rulebase, 0.49)
    degrees = [text for text in get_text_artists(figure) if text.get_text() in ("0.49", "0.51")]
    boxes = [text.get_window_extent() for text in degrees]
    assert len(boxes) == 3
    for box in boxes:
        assert not box.count_overlaps([ax.bbox for ax in figure.axes[0].child_axes])
        assert box.count_overlaps(boxes) == 1
        assert box.x1 < figure.bbox.x1


def test_inference_huge_value_raises_input_error():
    with pytest.raises(InputError, match="error is too large to draw"):
        plot.inference(load_sample("pendulum-cog"), 1e308, 0)


def test_save_missing_glyphs_warns_once(tmp_path, monkeypatch):
    monkeypatch.setattr("fuzzylang.plot.text._find_fallback_family", lambda character, font: None)
    text = "input 温度 in [0, 1]\n жар = ramp(0, 1)\noutput y\nIf 温度 is жар Then y is 1"
    with pytest.warns(fuzzylang.FuzzyWarning, match="no font has 温度: install") as caught:
        plot.save(plot.terms(fuzzylang.loads(text)), tmp_path / "terms.png")
    assert len(caught) == 1


def test_inference_omitted_rules_or_no_result_is_stated():
    texts = get_texts(plot.inference(load_sample("bells"), {"x0": 3, "x1": 3}, most=1))
    share = 1 - 1 / np.exp(-np.maximum(*np.square(np.mgrid[-3:4, -3:4])) / 0.72).sum()
    assert any(f"48 not shown carry {share:.1%}" in text for text in texts)
    assert {"No rule fires", "z has no result"} <= set(
        get_texts(plot.inference(load_sample("gaps"), [6.5, 0]))
    )


@pytest.mark.parametrize("name", ["bells", "long-names", "mixed"])
def test_overview_and_inference_long_texts_fit_without_overlap(name):
    rulebase = load_sample(name)
    point = [0.4 * v.range[0] + 0.6 * v.range[1] for v in rulebase.inputs]
    with warnings.catch_warnings(action="error"):
        for figure in (plot.overview(rulebase), plot.inference(rulebase, point)):
            figure.draw_without_rendering()
            page_box = figure.bbox.padded(1)
            for ax in figure.axes:
                visible_texts = [t for t in ax.texts if t.get_visible()]
                boxes = [text.get_window_extent() for text in visible_texts]
                assert all(text.get_fontsize() >= 4.5 for text in visible_texts)
                assert all(
                    page_box.contains(*box.p0) and page_box.contains(*box.p1) for box in boxes
                )
                assert all(box.padded(-1).count_overlaps(boxes) == 1 for box in boxes)


def test_overview_dollar_in_unit_is_literal():
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot.overview(load_sample("long-names")).savefig(buffer, format="svg")
    assert "($/$)" in buffer.getvalue()
    assert "спрос (τόνοι)" in buffer.getvalue()


def test_terms_glyph_missing_from_default_font_uses_fallback():
    # Matplotlib's own STIX fonts have it, and DejaVu Sans does not.
    text = 'input x in [0, 1] "ⓐ"\nup = ramp(0, 1)\noutput y\nIf x is up Then y is 1'
    with warnings.catch_warnings(action="error"):
        assert "x (ⓐ)" in get_texts(plot.terms(fuzzylang.loads(text)))


@pytest.mark.parametrize("name", ["terms", "surface", "rules", "inference"])
def test_plot_given_axes_draws_only_there(name):
    figure = matplotlib.figure.Figure()
    target_axes, other = figure.subfigures(1, 2)[0].subplots(2)
    point = (20, 50, 5) if name == "inference" else ()
    assert getattr(plot, name)(load_sample("greenhouse"), *point, ax=target_axes) is figure
    assert target_axes.has_data() or target_axes.child_axes
    assert not other.has_data()
    pickle.loads(pickle.dumps(figure)).draw_without_rendering()


def test_surface_3d_axes_draws_surface():
    ax = matplotlib.figure.Figure().add_subplot(projection="3d")
    plot.surface(load_sample("pendulum"), ax=ax)
    assert (ax.get_zlabel(), ax.get_zlim()) == ("force (N)", pytest.approx((-22, 22)))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda r: plot.terms(r, "servise"), 'did you mean "service"'),
        (lambda r: plot.rules(r, "food"), "no output"),
        (lambda r: plot.surface(r, "food", "food"), "only one of these"),
        (lambda r: plot.surface(r, "food", at={"food": 1}), "only one of these"),
        (lambda r: plot.surface(r, at={"food": np.nan}), "finite number"),
        (lambda r: plot.surface(r, kind="wire"), "kind must be"),
        (lambda r: plot.surface(r, kind="surface", ax=plot.terms(r).axes[0]), "projection"),
        (lambda r: plot.terms(r, ax=plot.terms(r).axes[:2]), "3 panels"),
        (lambda r: plot.inference(r, 1), "no value for food"),
    ],
)
def test_plot_invalid_argument_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call(load_sample("tipper"))


def test_figure_is_registered_with_pyplot_only_when_shown(monkeypatch, tmp_path):
    before, shown = pyplot.get_fignums(), []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    figure = plot.terms(load_sample("cruise"))
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(FuzzyError, match=r"\.png, \.svg or \.pdf"):
        plot.save(figure, tmp_path / "a.doc")
    assert (pyplot.get_fignums(), shown) == (before, [])
    figure.show()
    assert shown == [figure]
    pyplot.close(shown.pop())
    figure = weakref.ref(plot.terms(load_sample("cruise")))
    gc.collect()
    assert figure() is None


def test_rulebase_repr_str_and_html_describe_it():
    rulebase = load_sample("pendulum")
    assert repr(rulebase) == "<RuleBase pendulum: error, rate -> force, 25 rules>"
    assert fuzzylang.loads(str(rulebase)) == rulebase
    rows = ElementTree.fromstring(rulebase._repr_html_()).findall("table")[1]
    assert " ".join(rows[1].itertext()) == "NL PL PL PL PS Z"


def test_render_html_markup_and_many_rules_are_escaped_and_truncated():
    rulebase = load_sample("mixed")
    first = rulebase.inputs[0].replace(unit="<script>&")
    html = rulebase.replace(inputs=(first, rulebase.inputs[1]))._repr_html_()
    assert "x (<script>&)" in ElementTree.fromstring(html).itertext()
    html = rulebase.replace(rules=rulebase.rules[1:] * 100)._repr_html_()
    assert re.search("and 150 more rules", html)


@pytest.mark.parametrize("name", SHAPES)
def test_docs_each_shape_has_image(name):
    page_box = Path("docs/shapes.md").read_text(encoding="utf-8")
    assert SHAPES[name].is_variadic or f"`{name}({', '.join(SHAPES[name].parameters)})`" in page_box
    assert f"(images/shapes/{name}.png)" in page_box
    assert Path(f"docs/images/shapes/{name}.png").is_file()


def test_plots_single_rule_use_singular_and_plain_number():
    text = (
        "input x in [0, 1]\n high = ramp(0.5, 1)\noutput alarm with default = 0\n"
        "If x is high Then alarm is 12345"
    )
    rulebase = fuzzylang.loads(text)
    table = plot.rules(rulebase)
    assert len(table.axes) == 1
    assert "12345" in [text.get_text() for text in get_text_artists(table)]
    joined = " ".join(text.get_text() for text in get_text_artists(plot.inference(rulebase, 1)))
    assert "1 of 1 rule fires" in joined
    assert "alarm = 12345" in joined


def test_surface_overlapping_gaps_are_opaque():
    rulebase = fuzzylang.loads(
        "input a in [0, 1]\n high = ramp(0.5, 1)\ninput b in [0, 1]\n high = ramp(0.5, 1)\n"
        "output y with default = 0\nIf a is high and b is high Then y is 1"
    )
    (boxes,) = plot.surface(rulebase, kind="contour").findobj(
        lambda artist: artist.get_gid() == "gap"
    )
    assert len(boxes.get_paths()) == 2
    assert boxes.get_facecolor().tolist() == [[1, 1, 1, 1]]
