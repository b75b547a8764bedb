"""What the table, Structured Text and FMU targets share: the command, and overwriting."""

import sys
import zipfile
from pathlib import Path

import pytest

from fuzzylang import FuzzyError, export_c, export_fmu, export_st
from tests.export.support import run_process

CRUISE = Path(__file__).parents[2] / "rulebases" / "cruise.fz"
EXPORTERS = {
    "x.c": lambda *arguments: export_c(*arguments, table=True),
    "x.st": export_st,
    "x.fmu": export_fmu,
}


@pytest.mark.parametrize("name", EXPORTERS)
def test_export_replaces_only_its_own_files(tmp_path, name):
    path = tmp_path / name
    EXPORTERS[name](CRUISE, path)
    first = path.read_bytes()
    EXPORTERS[name](CRUISE, path)
    assert path.read_bytes() == first
    path.write_text("(* written by hand *)")
    with pytest.raises(FuzzyError, match="export did not write it"):
        EXPORTERS[name](CRUISE, path)
    assert path.read_text() == "(* written by hand *)"


def test_fmu_of_another_tool_is_kept(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "x.fmu", "w") as archive:
        text = '<?xml version="1.0"?>\n<fmiModelDescription generationTool="other 1.0"/>'
        archive.writestr("modelDescription.xml", text)
    with pytest.raises(FuzzyError, match="export did not write it"):
        export_fmu(CRUISE, path)


@pytest.mark.parametrize(("name", "option"), [("x.st", "--float"), ("x.fmu", "--table")])
def test_command_refuses_an_option_of_another_target(tmp_path, name, option):
    process = run_process(
        sys.executable, "-m", "fuzzylang", "export", CRUISE, "-o", tmp_path / name, option
    )
    assert process.returncode == 2
    assert option in process.stderr
    assert not list(tmp_path.iterdir())
