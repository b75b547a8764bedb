"""Files, history and the data of the views, without a browser."""

import codecs
import io
import zipfile

import pytest
from hypothesis import given

import fuzzylang
from fuzzylang.designer.handles import find_handles
from fuzzylang.designer.history import History
from fuzzylang.designer.rule_draft import RuleDraft
from fuzzylang.designer.rule_file import FileConflict, RuleFile
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.tasks import fitting
from fuzzylang.designer.tasks.downloads import DOWNLOAD_FORMATS, build_download
from fuzzylang.designer.tasks.surface import SurfaceRequest, build_surface_figure
from fuzzylang.designer.views.inference import build_diagram
from fuzzylang.language.editing import numbers, rules, terms
from fuzzylang.shapes import SHAPES
from tests.language.samples import read_shipped_file
from tests.language.strategies import ANY_RULEBASES

TEXT = "input x in [0, 1]  # °\r\noutput y\n\nIf x > 0.5 Then y is 1"
GAP_TEXT = """\
input x in [0, 10] "<b>m</b>"
  low = triangle(-4, 0, 4)
input v in [0, 1]
output y
If x is low Then y is x + v
"""


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.encode("cp1252"),
        TEXT.replace("°", "温度、寒い").encode("shift-jis"),
    ],
)
def test_save_text_any_encoding_changes_only_edited_bytes(tmp_path, data):
    (path := tmp_path / "a.fz").write_bytes(data)
    file = RuleFile.from_path(path)
    for old, new in ("0.5", "0.75"), ("0.75", "0.25"):
        file.save_text(file.text.replace(old, new))
    assert path.read_bytes() == data.replace(b"0.5", b"0.25")
    assert list(tmp_path.iterdir()) == [path]


def test_save_text_character_outside_encoding_raises_and_keeps_file(tmp_path):
    (path := tmp_path / "a.fz").write_bytes(data := TEXT.encode("cp1252"))
    file = RuleFile.from_path(path)
    with pytest.raises(fuzzylang.FuzzyError, match="Ω"):
        file.save_text(file.text + " # Ω")
    assert path.read_bytes() == data


def test_save_text_file_changed_on_disk_raises_unless_overwrite(tmp_path):
    (path := tmp_path / "a.fz").write_text("old\n")
    file = RuleFile.from_path(path)
    path.write_text("theirs\n")
    with pytest.raises(FileConflict):
        file.save_text("mine\n")
    assert path.read_text() == "theirs\n"
    file.save_text("mine\n", overwrite=True)
    assert path.read_text() == "mine\n"


def test_history_changes_of_one_gesture_are_one_step():
    history = History()
    for previous, gesture in ("a", 1), ("b", 1), ("c", 2), ("d", None), ("e", None):
        history.record_change(previous, gesture)
    states = ["f"]
    for _ in range(5):
        states.append(history.step_back(states[-1]))
    assert states == ["f", "e", "d", "c", "a", "a"]
    assert history.step_forward("a") == "c"


@pytest.mark.parametrize("shape", SHAPES)
def test_find_handles_every_shape_handle_follows_drag(shape):
    text = "input x in [0, 100]\n  t = triangle(20, 40, 60)\noutput y\n"
    text = terms.set_shape(text, "x", "t", shape)

    def get_handles(source):
        return list(find_handles(fuzzylang.loads(source).inputs[0], ("inputs", 0), 0.1))

    assert get_handles(text)
    for index, handle in enumerate(get_handles(text)):
        moved = numbers.move_number(text, handle.path, handle.compute_number(handle.x + 0.5))
        assert get_handles(moved)[index].x == pytest.approx(handle.x + 0.5, abs=0.05)


@given(ANY_RULEBASES)
def test_rule_draft_unchanged_form_keeps_rule(rulebase):
    snapshot = Snapshot(text := fuzzylang.dumps(rulebase))
    for index, rule in list(enumerate(rulebase.rules))[:3]:
        draft = RuleDraft.from_rule(rule, snapshot.document.terms_by_variable)
        actual = fuzzylang.loads(rules.replace_rule(text, index, str(draft)))
        assert actual.rules == rulebase.rules


@given(ANY_RULEBASES)
def test_build_diagram_random_rulebase_has_cell_for_each_column(rulebase):
    snapshot = Snapshot(fuzzylang.dumps(rulebase))
    for output in snapshot.system.outputs:
        diagram = build_diagram(snapshot, output, snapshot.complete_point({}))
        assert all(len(row["cells"]) == len(diagram["columns"]) for row in diagram["rows"])
        assert "nan" not in "".join(curve["line"] for curve in diagram["aggregate"]["curves"])


def test_build_surface_figure_gap_is_marked_and_unit_is_escaped():
    request = SurfaceRequest(GAP_TEXT, "y", ("x", "v"), "contour", {"x": 1.0, "v": 0.5})
    figure = build_surface_figure(request)
    field, gaps, marker = figure["data"]
    x, v = field["x"], field["y"]
    assert field["z"][:, x < 4] == pytest.approx(x[x < 4] + v[:, None])
    assert ((gaps["z"] == gaps["z"]) == (x >= 4)).all()
    assert (marker["x"], marker["y"]) == ([1], [0.5])
    assert figure["layout"]["xaxis"]["title"]["text"] == "x (&lt;b&gt;m&lt;/b&gt;)"


@pytest.mark.parametrize(
    "content",
    ["a,b c\n1,2\n", "a;b c\n1,5;2\n", "a\tb c\nred\tblue\n", "Log of May\n\na,b c\n1,2\n"],
)
def test_read_column_names_any_layout_gives_header(tmp_path, content):
    (path := tmp_path / "t.csv").write_text(content)
    assert fitting.read_column_names(path) == ["a", "b c"]


def test_learn_text_table_with_words_gives_rules_that_classify_it(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "report_progress", lambda *_: None)
    rows = (
        f"{size},{color},{'ripe' if color == 'red' else 'raw'}\n"
        for size in range(20)
        for color in ("red", "green")
    )
    (path := tmp_path / "t.csv").write_text("size,color,state\n" + "".join(rows))
    text = fitting.learn_text(path, "state", None).text
    assert (
        fitting.measure_errors({"new": text}, path, "state").summary
        == "40 rows · new: accuracy 100.0%"
    )


@pytest.mark.parametrize("title", DOWNLOAD_FORMATS)
def test_build_download_every_format_gives_equivalent_file(tmp_path, title):
    text, suffix = read_shipped_file("cruise.fz"), DOWNLOAD_FORMATS[title][0]
    name, content, _ = build_download(text, title, "a", tmp_path)
    assert list(tmp_path.iterdir()) == []
    if suffix in (".c", ".fmu"):
        expected = {"a.c", "a.h"} if suffix == ".c" else {"modelDescription.xml"}
        assert expected <= set(zipfile.ZipFile(io.BytesIO(content)).namelist())
    elif suffix == ".st":
        assert b"END_FUNCTION_BLOCK" in content
    else:
        (path := tmp_path / name).write_bytes(content)
        opened = fuzzylang.loads(RuleFile.from_path(path).text)
        expected = fuzzylang.compile(fuzzylang.loads(text), jit=False)(2)
        assert fuzzylang.compile(opened, jit=False)(2) == pytest.approx(expected)
