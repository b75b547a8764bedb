import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_star_import_without_extras_gives_public_names():
    script = """
import sys
sys.modules["sklearn"] = sys.modules["control"] = None
import fuzzylang
assert not {"numpy", "pydantic"} & sys.modules.keys()
from fuzzylang import *
import pydoc
help_text = pydoc.plain(pydoc.render_doc(fuzzylang))
print(compile.__module__, tables.read.__name__, "class RuleBase" in help_text)
"""
    actual = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert actual.split() == ["fuzzylang.engine.entry_points", "read", "True"]


def test_wheel_contains_every_file_and_runs_outside_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    destinations = {
        "fuzzylang": "fuzzylang",
        "grammar": "fuzzylang/grammar",
        "rulebases": "fuzzylang/rulebases",
    }
    for directory in destinations:
        shutil.copytree(
            ROOT / directory, source / directory, ignore=shutil.ignore_patterns("__pycache__")
        )
    expected = {
        f"{destination}/{path.relative_to(source / directory).as_posix()}"
        for directory, destination in destinations.items()
        for path in (source / directory).rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert expected <= set(wheel.namelist())
        wheel.extractall(site)
    command = [sys.executable, "-m", "fuzzylang"]
    subprocess.run([*command, "new", "mine", "--from", "cruise"], cwd=site, check=True)
    assert "0.86486" in subprocess.check_output(
        [*command, "eval", "mine.fz", "2"], cwd=site, text=True
    )
