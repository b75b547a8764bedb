from pathlib import Path

from tests.cli.support import run_command
from tests.export.support import build_and_run

TIPPER = Path(__file__).parents[2] / "rulebases/tipper.fz"


def test_export_default_options_writes_source_and_header(tmp_path):
    result = run_command("export", TIPPER, "-o", tmp_path / "tip.c")
    assert (result.code, result.out) == (0, "")
    *summary, last_line = result.err.splitlines()
    assert last_line == f"wrote {tmp_path / 'tip.c'} and {tmp_path / 'tip.h'}"
    assert [line.split()[0] for line in summary] == ["Memory", "static", "flash", "stack"]
    assert all(line in (tmp_path / "tip.h").read_text("utf-8") for line in summary)
    assert "tip_evaluate(double in_service" in (tmp_path / "tip.h").read_text("utf-8")


def test_export_all_options_builds_passing_self_test(tmp_path):
    options = "--float", "--self-test", "--name", "waiter", "--tolerance", "1e-3"
    assert run_command("export", TIPPER, "-o", tmp_path / "tip.c", *options).code == 0
    assert "waiter_evaluate(float in_service" in (tmp_path / "tip.h").read_text("utf-8")
    assert build_and_run(tmp_path / "tip.c").stdout.startswith("waiter: 34 of 34 points agree")


def test_export_syntax_error_writes_nothing(tmp_path):
    (tmp_path / "bad.fz").write_text("input x in [0, 1\n")
    result = run_command("export", tmp_path / "bad.fz", "-o", tmp_path / "bad.c")
    assert result.code == 1
    assert "bad.fz:1" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["bad.fz"]


def test_export_without_output_exits_2():
    assert run_command("export", TIPPER).code == 2
