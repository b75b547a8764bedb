"""The real page in Chromium. The tests share one server and one page, to stay quick."""

import re
import signal
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import fuzzylang
from fuzzylang.designer.guard import MAX_UPLOAD_SIZE
from tests.designer.support import CHROMIUM, TIMEOUT, launch_browser, run_designer, wait_until

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
expect.set_options(timeout=1000 * TIMEOUT)

TEXT = """\
const a = 4  # half-width

input x in [-10, 10]
  N, Z, P = partition(-a, 0, a)
input v in [0, 1]
  slow, fast = partition(0, 1)  # keep me
output y in [0, 10] with defuzzifier = center-average, and = product
  low, mid, high = partition(2, 5, 8)

table y
  | x \\ v | slow | fast |
  | N     | low  | low  |
  | Z     | mid  | mid  |
  | P     | high | high |
"""
MARKUP = "<img/src=x/onerror=alert(1)>{{1+1}}"


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


def open_page(browser, url):
    """Return the page, and the list of its script errors, dialogs and requests to other hosts."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 720}), []
    origin = url.rsplit("/", 2)[0]
    page.set_default_timeout(1000 * TIMEOUT)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: origin in request.url or faults.append(request.url))
    page.goto(url)
    return page, faults


@pytest.fixture(scope="module")
def shared_designer(browser, tmp_path_factory):
    (path := tmp_path_factory.mktemp("designer") / "rules.fz").write_text(TEXT)
    with run_designer(path, "x=1", "--variable", "y") as (_, url):
        page, faults = open_page(browser, url)
        expect(page.get_by_label("Result", exact=True)).to_have_text("y = 5.75")
        yield SimpleNamespace(page=page, path=path, faults=faults)
        page.close()


@pytest.fixture
def path(shared_designer):
    return shared_designer.path


@pytest.fixture
def page(shared_designer, path):
    page = shared_designer.page
    type_text(page, TEXT)
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    wait_until(lambda: path.read_text() == TEXT)
    select_tab(page, "Variables")
    click_button(page, "Show x")
    expect(page.get_by_label("N peak", exact=True)).to_have_value("-a")
    yield page
    faults = shared_designer.faults[:]
    shared_designer.faults.clear()
    assert faults == []


def type_text(page, text):
    page.get_by_label("Rule-base text").focus()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def expect_text(page, text):
    read_lines = "lines => lines.map(line => line.textContent).join('\\n')"
    wait_until(lambda: page.locator(".cm-line").evaluate_all(read_lines) == text)


def expect_line(page, text):
    expect(page.get_by_label("Rule-base text")).to_contain_text(text)


def select_tab(page, name):
    page.get_by_role("tab", name=name).click()


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fill_field(page, name, value):
    field = page.get_by_label(name, exact=True).locator("visible=true")
    field.fill(value)
    field.press("Enter")


def upload_file(page, button, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).locator("visible=true").click()
    chooser.value.set_files(path)


def get_traces(page, name):
    plot = page.get_by_role("figure", name=name).locator("[data-draw-count]")
    return plot.evaluate("plot => plot.data.map(({ type, name, x }) => ({ type, name, x }))")


def test_drag_handle_of_constant_edits_constant_as_one_undo_step(page, path):
    handle = page.get_by_role("slider", name="P peak handle")
    area = handle.locator("..").bounding_box()
    handle.hover()
    page.mouse.down()
    page.mouse.move(area["x"] + 0.85 * area["width"], area["y"], steps=6)
    page.mouse.up()
    expect_text(page, dragged := TEXT.replace("a = 4", "a = 7"))
    expect(page.get_by_role("slider", name="N peak handle")).to_have_attribute(
        "aria-valuenow", "-7"
    )
    wait_until(lambda: 7 in get_traces(page, "Preview")[0]["x"])
    page.keyboard.press("Control+z")
    expect_text(page, TEXT)
    click_button(page, "Redo")
    expect_text(page, dragged)
    assert path.read_text() == TEXT
    click_button(page, "Save")
    wait_until(lambda: path.read_text() == dragged)


def test_variable_fields_valid_and_invalid_values_edit_or_revert(page):
    page.get_by_role("slider", name="Z peak handle").press("ArrowRight")
    expect_line(page, "partition(-a, 1, a)")
    fill_field(page, "Name of term Z", "zero")
    expect_line(page, "| zero  | mid  | mid  |")
    fill_field(page, "Maximum", "-20")
    expect(page.locator(".q-notification").last).to_contain_text("range")
    expect(page.get_by_label("Maximum")).to_have_value("10")
    page.get_by_label("Shape of zero").select_option("separate terms")
    expect_line(page, "zero = triangle(-a, 1, a)")
    page.get_by_label("Shape of zero").select_option("gaussian")
    expect(page.get_by_role("slider", name="zero sigma handle")).to_be_visible()
    click_button(page, "Delete term P")
    expect(page.get_by_text("Also deleted 2 rules")).to_be_visible()
    expect_line(page, "# keep me")


def test_editor_broken_text_marks_error_keeps_plots_and_completes(page):
    page.get_by_label("Rule-base text").press("Control+End")
    page.keyboard.type("If v is f")
    expect(page.get_by_role("option", name="fast")).to_be_visible()
    page.get_by_role("option", name="fast").click()
    page.keyboard.insert_text(" Then y is huge")
    expect(page.locator(".mark-error")).to_have_text("huge")
    expect(page.get_by_text("Stale: showing the last valid text. Line 15")).to_be_visible()
    expect(page.get_by_role("slider", name="P peak handle")).to_be_visible()
    expect(page.locator(".token-keyword").last).to_have_text("is")
    page.reload()
    expect_text(page, TEXT + "If v is fast Then y is huge")
    expect(page.get_by_text("Unsaved changes")).to_be_visible()


def test_rule_table_cell_and_suggested_rule_edit_table(page):
    select_tab(page, "Rules")
    click_button(page, "N, fast: low")
    page.get_by_role("menuitem", name="No rule").click()
    expect_line(page, "| N     | low  |      |")
    select_tab(page, "Problems")
    expect(page.get_by_text("no rule fires for y")).to_be_visible()
    click_button(page, "Show point")
    expect(page.get_by_label("Result", exact=True)).to_have_text("y has no result")
    select_tab(page, "Problems")
    click_button(page, "Add this rule")
    expect(page.get_by_text("No problems found")).to_be_visible()
    expect_line(page, re.compile(r"\| N     \| low  \| (low|mid)  \|"))


def test_surface_click_on_contour_moves_inputs(page):
    select_tab(page, "Surface")
    wait_until(lambda: get_traces(page, "Surface")[0]["type"] == "surface")
    click_button(page, "Contour")
    wait_until(lambda: get_traces(page, "Surface")[0]["type"] == "contour")
    area = page.get_by_role("figure", name="Surface").locator(".nsewdrag").bounding_box()
    page.mouse.click(area["x"] + 0.9 * area["width"], area["y"] + 0.5 * area["height"])
    expect(page.get_by_label("Value of x").locator("visible=true")).to_have_value("8")
    select_tab(page, "Inference")
    expect(page.get_by_label("Result", exact=True)).to_have_text("y = 8")
    expect(page.locator(".diagram .badge")).to_have_text("high")
    fill_field(page, "Value of x", "-2")
    expect(page.get_by_label("Result", exact=True)).to_have_text("y = 3.5")
    expect(page.locator(".diagram-row")).to_have_count(4)
    type_text(
        page, TEXT.replace("input v in [0, 1]", "input w in [40, 60]").replace("\\ v", "\\ w")
    )
    expect(slider := page.get_by_role("slider", name="w", exact=True)).to_have_value("50")
    slider.press("End")
    expect(page.get_by_label("Value of w").locator("visible=true")).to_have_value("60")


def test_problems_tab_requirements_show_verdicts_and_counterexample(page):
    type_text(page, TEXT + "require y <= 8\nrequire y <= 7 when v = 0\n")
    select_tab(page, "Problems")
    expect(page.get_by_text("proved: require y <= 8")).to_be_visible()
    expect(page.get_by_text("refuted: require y <= 7")).to_be_visible()
    click_button(page, "Show point")
    expect(page.get_by_label("Result", exact=True)).to_have_text(re.compile(r"y = (7\.\d+|8)"))
    select_tab(page, "Surface")
    wait_until(lambda: "counterexample" in [trace["name"] for trace in get_traces(page, "Surface")])


def test_type2_term_lower_handle_edits_lower_shape(page):
    term = "  t = triangle(0, 0.5, 1) with lower = triangle(0.2, 0.5, 0.8)\n"
    term += "  beyond = ramp(-a/20, 0.5)\n"  # A constant then gives the end of the axis.
    type_text(page, TEXT.replace("output y", f"{term}output y"))
    click_button(page, "Show v")
    page.get_by_role("slider", name="t lower left handle").press("ArrowRight")
    expect_line(page, "lower = triangle(0.21, 0.5, 0.8)")
    expect(page.locator(".term-plot .solid")).to_have_count(1)


def test_file_changed_on_disk_is_loaded_or_else_asks(page, path):
    path.write_text(first := TEXT.replace("a = 4", "a = 5"))
    expect_text(page, first)
    fill_field(page, "Unit", "m")
    expect_line(page, '"m"')
    path.write_text(second := TEXT.replace("a = 4", "a = 6"))
    expect(page.get_by_text("The file has changed on disk")).to_be_visible()
    click_button(page, "Save")
    click_button(page, "Load the file")
    expect_text(page, second)
    assert path.read_text() == second
    click_button(page, "Undo")
    expect_line(page, '"m"')


def test_user_markup_in_every_view_stays_text(page):
    extra = f'input k in {{"{MARKUP}", b}}\nIf k is "{MARKUP}" Then y is low  # {MARKUP}\n'
    type_text(page, TEXT.replace("[-10, 10]", f'[-10, 10] "{MARKUP}"') + extra)
    expect(page.get_by_role("figure", name="Preview")).to_contain_text(f"x ({MARKUP})")
    fill_field(page, "Variable name", MARKUP)
    expect(page.locator(".q-notification").last).to_contain_text(MARKUP)
    click_button(page, "Show k")
    expect(page.locator(".variables-view .tick").first).to_have_text(MARKUP)
    for tab in "Rules", "Inference":
        select_tab(page, tab)
        expect(page.locator(".view:visible")).to_contain_text(MARKUP)
    assert page.locator("img[src^=x]").count() == 0


def test_data_tab_tune_cancel_discard_keep_and_learn(page, tmp_path):
    rows = [(x, v / 4, 5 + 0.5 * max(-4, min(4, x))) for x in range(-10, 11) for v in range(5)]
    (table := tmp_path / "log.csv").write_text(
        "x,v,y\n" + "".join(f"{x},{v},{y}\n" for x, v, y in rows)
    )
    select_tab(page, "Data")
    upload_file(page, "Load a table", table)
    squares = [(0.25 * min(4, abs(x))) ** 2 for x, _, _ in rows]
    expect(
        page.get_by_text(f"current: RMSE {(sum(squares) / len(rows)) ** 0.5:.4g}")
    ).to_be_visible()
    click_button(page, "Tune")
    click_button(page, "Cancel")
    expect(page.locator(".job")).to_be_hidden()
    click_button(page, "Tune")
    expect(page.get_by_text("tuned: RMSE")).to_be_visible()
    click_button(page, "Discard")
    expect_text(page, TEXT)
    click_button(page, "Tune")
    click_button(page, "Keep")
    expect_line(page, "partition(3, 5, 7)")
    expect_line(page, "# keep me")
    page.get_by_label("Method").select_option("wang-mendel")
    click_button(page, "Learn")
    click_button(page, "Keep")
    expect(page.locator(".file-name")).to_have_text("learned.fz")
    click_button(page, "Undo")
    expect(page.locator(".file-name")).to_have_text("rules.fz")


def test_control_tab_step_response_matches_simulate_and_follows_handle(page):
    def expect_overshoot(figure, text):
        pid = fuzzylang.FuzzyPID(fuzzylang.loads(text), dt=0.01, output_gain=0.1)
        overshoot = fuzzylang.simulate(pid, "2/(s^2 + s + 1)", duration=10).overshoot
        assert overshoot > 1
        expect(page.get_by_role("figure", name=figure)).to_contain_text(
            f"overshoot {overshoot:.3g}%"
        )

    select_tab(page, "Control")
    click_button(page, "Use it as a fuzzy PID")
    fill_field(page, "Plant", "2/(s^2 + s + 1)")
    fill_field(page, "output-gain", "0.1")
    expect_overshoot("Step response", TEXT)
    select_tab(page, "Variables")
    page.get_by_role("slider", name="Z peak handle").press("ArrowLeft")
    expect_overshoot("Preview", TEXT.replace("-a, 0, a", "-a, -1, a"))


def test_download_then_open_other_format_keeps_rules(page, path, tmp_path):
    click_button(page, "Download")
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="FuzzyLite (.fll)").click()
    assert download.value.suggested_filename == "rules.fll"
    download.value.save_as(copy := tmp_path / "copy.fll")
    click_button(page, "Open")
    with open(large := tmp_path / "large.fz", "wb") as file:
        file.truncate(MAX_UPLOAD_SIZE + 1)
    upload_file(page, "Open a copy of a file", large)
    expect(page.get_by_text("over the upload limit of 50 MB")).to_be_visible()
    upload_file(page, "Open a copy of a file", copy)
    expect(page.locator(".file-name")).to_have_text("copy.fz")
    select_tab(page, "Rules")
    expect(page.get_by_role("button", name="P, slow: high")).to_be_visible()
    click_button(page, "Undo")
    expect_text(page, TEXT)
    assert list(path.parent.iterdir()) == [path]


def test_blank_system_built_with_mouse_is_saved_under_chosen_name(browser, tmp_path):
    (existing := tmp_path / "untitled.fz").write_text("precious")
    with run_designer(cwd=tmp_path) as (process, url):
        page, faults = open_page(browser, url)
        expect(page.get_by_role("button", name="tipper")).to_be_visible()
        page.get_by_role("button", name="Blank system").click()
        click_button(page, "Add variable")
        page.get_by_text("Input with categories").click()
        expect_line(page, "input input2 in {no, yes}")
        select_tab(page, "Rules")
        click_button(page, "Fill in every combination")
        click_button(page, "Fill in")
        click_button(page, "high, yes: medium")
        page.get_by_role("menuitem", name="high").click()
        click_button(page, "Add rule")
        page.get_by_label("Kind of rule").select_option("If any of these holds")
        page.get_by_label("Relation of condition 1").select_option("<")
        expect(page.locator(".rule-preview")).to_contain_text("input1 < 5 or")
        click_button(page, "Apply")
        expect_line(page, "If input1 < 5 or input2 is no Then output1 is low")
        process.send_signal(signal.SIGINT)  # With unsaved changes, the first one only warns.
        click_button(page, "Save")
        click_button(page, "Save file")
        expect(page.get_by_text("already exists")).to_be_visible()
        fill_field(page, "File name", "mine.fz")
        expect(page.get_by_text("Saved", exact=True)).to_be_visible()
        page.close()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert faults == [] and existing.read_text() == "precious"
    assert fuzzylang.compile(tmp_path / "mine.fz", jit=False)(10, "yes") == pytest.approx(7.5)
