"""Converting a text to each format that can be written or exported."""

import io
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fuzzylang.diagnostics import FuzzyWarning
from fuzzylang.language.editing.buffer import parse_rulebase
from fuzzylang.model import RuleBase
lazy from fuzzylang import formats
lazy from fuzzylang.export import export_c, export_fmu, export_st

type _Writer = Callable[[RuleBase, Path, Callable[[str], None]], object]


def _save_rulebase(rulebase: RuleBase, path: Path, report: Callable[[str], None]) -> None:
    with warnings.catch_warnings(record=True, action="always", category=FuzzyWarning) as caught:
        formats.save(rulebase, path)
    for warning in caught:
        report(str(warning.message))


DOWNLOAD_FORMATS: dict[str, tuple[str, _Writer]] = {
    "JSON": (".json", _save_rulebase),
    "MATLAB": (".fis", _save_rulebase),
    "FuzzyLite": (".fll", _save_rulebase),
    "Fuzzy Control Language": (".fcl", _save_rulebase),
    "Fuzzy Markup Language": (".xml", _save_rulebase),
    "C, exact": (".c", lambda rules, path, report: export_c(rules, path, report=report)),
    "C, integer table": (
        ".c",
        lambda rules, path, report: export_c(rules, path, table=True, report=report),
    ),
    "Structured Text": (".st", lambda rules, path, report: export_st(rules, path, report=report)),
    "FMI unit": (".fmu", lambda rules, path, report: export_fmu(rules, path, report=report)),
}
"""The suffix and the writer of each format, by its title."""


class Download(NamedTuple):
    """A file for the browser, and the messages of its writer."""

    name: str
    content: bytes
    messages: list[str]


def build_download(text: str, title: str, stem: str, parent_directory: Path) -> Download:
    """Convert a valid text to the format `title`. Several files become one ZIP archive."""
    suffix, write_file = DOWNLOAD_FORMATS[title]
    messages: list[str] = []
    with TemporaryDirectory(dir=parent_directory) as directory:
        write_file(parse_rulebase(text), Path(directory, stem + suffix), messages.append)
        paths = sorted(Path(directory).iterdir())
        if len(paths) == 1:
            return Download(paths[0].name, paths[0].read_bytes(), messages)
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path in paths:
                archive.write(path, path.name)
    return Download(f"{stem}.zip", content.getvalue(), messages)
