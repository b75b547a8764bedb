from pathlib import Path

import pytest

import fuzzylang
from tests.cli.support import run_command

TEMPLATES = sorted(Path(__file__).parents[2].glob("rulebases/*.fz"))


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda path: path.stem)
def test_new_each_template_writes_renamed_copy(tmp_path, template):
    assert run_command("new", tmp_path / "my plant", "--from", template.stem).code == 0
    actual = fuzzylang.load(tmp_path / "my plant.fz")
    assert actual == fuzzylang.load(template).replace(name="my-plant")
    assert template.name not in (tmp_path / "my plant.fz").read_text("utf-8")
    assert template.stem in "".join(run_command("new", "--help").out.split())


def test_new_existing_file_is_not_overwritten(tmp_path):
    path = tmp_path / "mine.fz"
    path.write_text("existing text")
    code, _, err = run_command("new", path)
    assert (code, path.read_text()) == (1, "existing text")
    assert "already exists" in err


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["a", "--from", "pendulim"], 2, 'did you mean "pendulum"'),
        (["a.fis"], 2, "fuzzylang convert"),
        (["."], 2, "give a name"),
        (["nowhere/a"], 1, "cannot write"),
    ],
)
def test_new_invalid_argument_fails_and_writes_nothing(tmp_path, monkeypatch, args, code, message):
    monkeypatch.chdir(tmp_path)
    result = run_command("new", *args)
    assert (result.code, list(tmp_path.iterdir())) == (code, [])
    assert message in result.err
