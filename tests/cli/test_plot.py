import matplotlib
import pytest

from tests.cli.support import run_command

RULES = "rulebases/greenhouse.fz"


@pytest.mark.parametrize(
    "suffix, start", [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")]
)
def test_plot_output_suffix_selects_format(tmp_path, suffix, start):
    assert run_command("plot", "rulebases/cruise.fz", "-o", tmp_path / f"a.{suffix}") == (0, "", "")
    assert [file.read_bytes()[: len(start)] for file in tmp_path.iterdir()] == [start]


@pytest.mark.parametrize(
    "arguments, present, absent",
    [
        ("", "greenhouse · 18 rules", "rules fire"),
        ("31 70 4 --variable stress", "temperature = 31 °C", "vents"),
        ("-x temperature -y wind Humidity=70", "at humidity = 70 %", "membership"),
        ("--kind contour wind=3", "at wind = 3 m/s", "membership"),
        ("--kind terms --variable wind", "stormy", "temperature"),
        ("--kind rules", "shut", "membership"),
    ],
)
def test_plot_arguments_select_content(tmp_path, arguments, present, absent):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert run_command("plot", RULES, *arguments.split(), "-o", tmp_path / "a.svg").code == 0
    svg = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert present in svg
    assert absent not in svg


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("-x income job=Self_Employed defaulted=yes", "job = self-employed"),
        ("income=NA savings=0 debt=0 age=30 job=employed defaulted=no", "income is missing"),
        ("60000 20000 30000 35 employed no", "decision = decline"),
        ("60000 20000 30000 35 employed no --set limit=1", "decision = approve"),
    ],
)
def test_plot_categories_missing_values_and_constants_reach_the_figure(
    tmp_path, arguments, expected
):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        result = run_command(
            "plot", "rulebases/credit.fz", *arguments.split(), "-o", tmp_path / "a.svg"
        )
    assert (result.code, result.err) == (0, "")
    assert expected in (tmp_path / "a.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "arguments, name, code, message",
    [
        ("", "a.doc", 1, ".png, .svg or .pdf"),
        ("--kind rules", "nowhere/a.png", 1, "cannot write"),
        ("wind=3", "a.png", 2, "give temperature=NUMBER"),
        ("-x wind humdity=3", "a.png", 2, 'did you mean "humidity"'),
        ("-x wnd", "a.png", 1, 'did you mean "wind"'),
        ("--kind terms -x wind", "a.png", 2, "-x and -y go with"),
        ("--kind terms wind=1", "a.png", 2, "values go with"),
        ("--variable wind", "a.png", 2, "needs a --kind"),
    ],
)
def test_plot_invalid_argument_fails_without_writing(tmp_path, arguments, name, code, message):
    result = run_command("plot", RULES, *arguments.split(), "-o", tmp_path / name)
    assert (result.code, list(tmp_path.iterdir())) == (code, [])
    assert message in result.err
