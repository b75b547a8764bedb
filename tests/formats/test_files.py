"""Encodings, truncated and corrupted files, and the entry points."""

import contextlib
import re

import pytest
import typer
from hypothesis import given, settings, strategies as st
from typer.testing import CliRunner

import fuzzylang
from fuzzylang.cli.convert import command
from fuzzylang.formats import fcl, fis, fll, fml, json
from tests.formats.files import FILES, FIS
from tests.formats.helpers import ROOT, get_first_diagnostic

MODULES = {"fis": fis, "fll": fll, "fcl": fcl, "fml": fml, "json": json}
TEXTS = FILES | {"json": json.dumps(fis.loads(FIS))}
REPLACEMENT_TOKENS = [
    "",
    "\n",
    "nan",
    "inf",
    "-1",
    "0",
    "1e999",
    "(",
    ")",
    "'",
    '"',
    ";",
    ":",
    "<",
    "is",
    "\0",
    "é",
]


@pytest.mark.parametrize("format", TEXTS)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_load_any_encoding_and_line_end_gives_same_rulebase(format, encoding, end, tmp_path):
    text = TEXTS[format].replace("high", "élevé")
    path = tmp_path / f"RULES.{format.upper()}"
    path.write_bytes(text.replace("\n", end).encode(encoding))
    assert fuzzylang.load(path) == MODULES[format].loads(text)


@pytest.mark.parametrize("format", ["fis", "fcl", "fml", "json"])
def test_loads_truncated_file_raises_located_error(format):
    # A .fis file's missing rules give only a warning, since NumRules is often wrong.
    end = TEXTS[format].find("[Rules]") + 6 if format == "fis" else len(TEXTS[format]) - 2
    for length in range(0, end, 7):
        assert get_first_diagnostic(MODULES[format].loads, TEXTS[format][:length]).span


@pytest.mark.parametrize("format", TEXTS)
@settings(max_examples=100)
@given(data=st.data())
def test_loads_corrupted_file_succeeds_or_raises_rulebase_error(format, data):
    tokens = re.findall(r"\w+|\s+|.", TEXTS[format])
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(tokens)))
        end = start + data.draw(st.sampled_from([0, 1, 1, 4, 10_000]))
        tokens[start:end] = [data.draw(st.sampled_from(REPLACEMENT_TOKENS + tokens))]
    with contextlib.suppress(fuzzylang.RuleBaseError):
        assert MODULES[format].loads("".join(tokens)).outputs


def test_json_round_trip_gives_equal_rulebase():
    for path in (ROOT / "rulebases").glob("*.fz"):
        rulebase = fuzzylang.load(path)
        assert json.loads(json.dumps(rulebase)) == rulebase


@pytest.mark.parametrize("name", ["rules.txt", "rules"])
def test_load_unknown_suffix_lists_supported_suffixes(name):
    assert ".fis" in get_first_diagnostic(fuzzylang.load, name).hint


def test_convert_grid_to_fz_prints_table(tmp_path):
    fuzzylang.convert(ROOT / "rulebases" / "pendulum-cog.fz", tmp_path / "a.fis")
    head, rules = (tmp_path / "a.fis").read_text().split("[Rules]\n")
    (tmp_path / "b.fis").write_text(f"{head}[Rules]\n" + "\n".join(rules.splitlines()[::-1]))
    fuzzylang.convert(tmp_path / "b.fis", tmp_path / "c.fz")
    assert "table force" in (tmp_path / "c.fz").read_text()


def test_convert_target_is_source_raises(tmp_path):
    (path := tmp_path / "a.fis").write_text(FIS)
    with pytest.raises(fuzzylang.FuzzyError, match="also the source"):
        fuzzylang.convert(path, path)
    assert path.read_text() == FIS


def test_convert_command_with_dialect_writes_that_dialect(tmp_path):
    (source := tmp_path / "a.fis").write_text(FIS)
    app = typer.Typer()
    app.command()(command)
    arguments = [str(source), str(tmp_path / "a.fcl"), "--dialect", "jFuzzyLogic"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert "IF x IS low THEN y IS none;" in (tmp_path / "a.fcl").read_text()
    assert CliRunner().invoke(app, [str(source), str(source)]).exit_code == 2


@pytest.mark.parametrize("kind", ["path", "text path", "engine"])
def test_entry_points_path_or_engine_give_same_result_as_rulebase(kind, tmp_path):
    path = ROOT / "rulebases" / "pendulum-cog.fz"
    rulebase = fuzzylang.load(path)
    engine = fuzzylang.compile(rulebase, jit=False)
    source = {"path": path, "text path": str(path), "engine": engine}[kind]
    assert fuzzylang.dumps(source) == fuzzylang.language.dumps(source) == str(rulebase)
    assert fuzzylang.language.tidy(source) == fuzzylang.language.tidy(rulebase)
    assert fuzzylang.language.rewrite(path.read_text(), source) == path.read_text()
    for write in (fuzzylang.save, fuzzylang.convert):
        write(source, target := tmp_path / f"{write.__name__}.fll")
        assert target.read_text() == fll.dumps(rulebase)


def test_dumps_fis_path_is_accepted_only_at_top_level(tmp_path):
    (path := tmp_path / "a.fis").write_text(FIS)
    assert fuzzylang.loads(fuzzylang.dumps(path)) == fis.loads(FIS)
    with pytest.raises(fuzzylang.InputError, match=r"fuzzylang\.load reads other formats"):
        fuzzylang.language.dumps(path)


def test_save_path_onto_itself_raises_and_keeps_comments(tmp_path):
    (path := tmp_path / "a.fz").write_text(text := f"# A comment.\n{fis.loads(FIS)}")
    with pytest.raises(fuzzylang.InputError, match="also the source"):
        fuzzylang.save(path, path)
    assert path.read_text() == text
