"""Files that release 0.1.0 wrote, with its results. Their names are later keywords."""

import json
from pathlib import Path

import numpy as np
import pytest

import fuzzylang

DIRECTORY = Path(__file__).parent / "version1"


@pytest.mark.parametrize("name", ["stored.fz", "stored.json", "model_dump.json"])
def test_load_version_1_file_gives_recorded_results(name):
    rulebase = fuzzylang.load(DIRECTORY / name)
    assert rulebase == fuzzylang.load(DIRECTORY / "stored.fz")
    assert fuzzylang.loads(fuzzylang.dumps(rulebase)) == rulebase
    engine = fuzzylang.compile(rulebase, jit=False)
    for row in np.loadtxt(DIRECTORY / "stored.csv", delimiter=",", skiprows=1):
        assert engine(*row[:2]) == pytest.approx(tuple(row[2:]), rel=1e-12)


def test_save_json_writes_format_version(tmp_path):
    fuzzylang.convert(DIRECTORY / "stored.json", tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text())["format_version"] == 2
