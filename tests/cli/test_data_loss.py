"""No command changes a comment's bytes, or replaces a file that the user did not ask it to."""

import codecs
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import fuzzylang
from tests.cli.support import run_command

UNFORMATTED = """\
#{0}
input x in [0,1] #{0}
  a,b=partition(0,1)
input z in [0,1]
  c,d=partition(0,1)
output y
If x is a #{0}
  Then y is 0.25 #{0}
table y
| x \\ z | c | d |
| b | 0.5 | 0.75 | #{0}
"""
COMMENT_COUNT = UNFORMATTED.count("{0}")
ENCODED_COMMENTS = [
    (b"", "utf-8", "température 温度"),
    (codecs.BOM_UTF8, "utf-8", "température 温度"),
    (codecs.BOM_UTF16_LE, "utf-16-le", "température 温度"),
    (codecs.BOM_UTF16_BE, "utf-16-be", "température 温度"),
    (b"", "cp1252", "“température” 5 €"),
    (b"", "cp1251", "Температура Ѓ ђ"),  # 0x81 and 0x90 are undefined in cp1252.
    (b"", "cp866", "температура"),  # Ends in 0xA0, a no-break space in cp1252.
    (b"", "shift_jis", "温度、表示あ"),
    (b"", "gbk", "温度循环循"),  # Ends in 0xAD, a soft hyphen in cp1252.
]
encodings = pytest.mark.parametrize(("bom", "codec", "comment"), ENCODED_COMMENTS)
line_ends = pytest.mark.parametrize("line_end", ["\n", "\r\n"])
RULES = Path("rules.fz")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RULES.write_text(UNFORMATTED.format(""))
    rows = (f"{x / 5},{z / 5},{(x + z) / 7}\n" for x in range(6) for z in range(6))
    Path("data.csv").write_text("x,z,y\n" + "".join(rows))


def read_directory():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def encode_template(template, bom, codec, comment, line_end):
    return bom + template.replace("{0}", comment).replace("\n", line_end).encode(codec)


@encodings
@line_ends
def test_fmt_any_encoding_changes_only_layout(bom, codec, comment, line_end):
    formatted = run_command("fmt", "-", stdin=UNFORMATTED).out
    assert formatted != UNFORMATTED
    original = encode_template(UNFORMATTED, bom, codec, comment, line_end)
    expected = encode_template(formatted, bom, codec, comment, line_end)
    RULES.write_bytes(original)
    assert run_command("fmt", RULES).code == 0
    assert RULES.read_bytes() == expected
    assert run_command("fmt", "--check", RULES).code == 0
    assert (
        run_command("fmt", "-", stdin=original, encoding="latin-1").out.encode("latin-1")
        == expected
    )


@given(st.text(st.characters(min_codepoint=0x21, max_codepoint=0xFF), min_size=1))
def test_fmt_arbitrary_comment_bytes_keeps_them(comment):
    comment = f"\xff{comment}"  # Not valid UTF-8.
    result = run_command(
        "fmt", "-", stdin=UNFORMATTED.format(comment).encode("latin-1"), encoding="latin-1"
    )
    assert result.out.count(f"#{comment}\n") == COMMENT_COUNT


@encodings
def test_tune_any_encoding_changes_only_numbers(bom, codec, comment):
    arguments = ("tune", RULES, "data.csv", "--steps", 2, "--move", "conclusions")
    RULES.write_text(UNFORMATTED)
    tuned = run_command(*arguments).out
    assert "0.75" not in tuned and tuned.count("{0}") == COMMENT_COUNT
    expected = encode_template(tuned, bom, codec, comment, "\r\n")
    RULES.write_bytes(encode_template(UNFORMATTED, bom, codec, comment, "\r\n"))
    assert run_command(*arguments, encoding="latin-1").out.encode("latin-1") == expected
    assert (
        run_command(*arguments, "-o", "tuned.fz").code
        == run_command(*arguments, "--in-place").code
        == 0
    )
    assert Path("tuned.fz").read_bytes() == RULES.read_bytes() == expected


def test_tune_in_place_file_edited_meanwhile_keeps_edit(monkeypatch):
    from fuzzylang import learning

    tune = learning.tune

    def edit_and_tune(*arguments, **options):
        RULES.write_text(UNFORMATTED.format("edited"))
        return tune(*arguments, **options)

    monkeypatch.setattr(learning, "tune", edit_and_tune)
    result = run_command("tune", RULES, "data.csv", "--in-place", "--steps", 1)
    assert result.code == 1 and "changed during tuning" in result.err
    assert RULES.read_text() == UNFORMATTED.format("edited")


@pytest.mark.parametrize(
    "command",
    [
        "convert rules.fz other.fll",
        "convert rules.fz rules.fz --force",
        "convert rules.fz -o link.fz",
        "export rules.fz -o main.c",
        "export rules.fz -o main.c --self-test",
        "export rules.fz -o motor.c",
        "export rules.fz -o pasted.c",
        "new rules",
        "tune other.fll data.csv --in-place",
        "tune rules.fz data.csv -o link.fz",
        "tune rules.fz data.csv -o data.json",
        "learn data.csv --target y -o data.json",
        "eval rules.fz data.csv -o data.csv",
        "eval rules.json data.csv -o rules.json",
        "plot rules.fz -o rules.svg",
    ],
)
def test_command_output_holds_other_content_writes_nothing(command):
    fuzzylang.convert(RULES, "rules.json")
    fuzzylang.convert(RULES, "other.fll")
    Path("other.fll").write_text("# By hand.\n" + Path("other.fll").read_text())
    source, _ = fuzzylang.export_c(RULES, "pasted.c")
    source.write_text("/* By hand. */\nint main(void) { return 0; }\n" + source.read_text())
    Path("main.c").write_text("int main(void) { return 0; }\n")
    Path("motor.h").write_text("/* Written by fuzzylang export is what motor.c says. */\n")
    for link, target in [("link.fz", RULES), ("rules.svg", RULES), ("data.json", "data.csv")]:
        Path(link).symlink_to(target)
    before = read_directory()
    result = run_command(*command.split())
    assert result.code in (1, 2)
    assert any(cause in result.err for cause in ("exists", "also an input", "would drop"))
    assert read_directory() == before


@pytest.mark.parametrize("arguments", [["out.json", "--force"], ["-o", "out.json"]])
def test_convert_explicit_option_replaces_output(arguments):
    Path("out.json").write_text("old")
    assert run_command("convert", RULES, *arguments).code == 0
    assert fuzzylang.load("out.json") == fuzzylang.load(RULES)


def test_convert_empty_or_identical_output_succeeds():
    Path("out.json").touch()
    assert [run_command("convert", RULES, "out.json").code for _ in range(2)] == [0, 0]
    assert fuzzylang.load("out.json") == fuzzylang.load(RULES)


@line_ends
def test_export_files_of_version_0_1_replaces_them(line_end):
    banner = (
        "/* The fuzzy rule-base old.\n"
        " * Written by fuzzylang export 0.1.0. To change it, edit the rules and export again.\n"
        " */\n"
    )
    for name in ("old.c", "old.h"):
        Path(name).write_text(banner, newline=line_end)
    assert run_command("export", RULES, "-o", "old.c", "--self-test").code == 0
    assert all("old_evaluate" in Path(name).read_text() for name in ("old.c", "old.h"))
    assert run_command("export", RULES, "-o", "old.c").code == 0


def test_convert_existing_output_of_unknown_format_names_that_file():
    assert run_command("convert", RULES, "data.csv").err.startswith(
        'data.csv: error: ".csv" is not'
    )
