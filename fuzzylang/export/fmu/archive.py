"""Compiling a unit, and writing its zip archive."""

import re
import subprocess
import sys
import tempfile
import uuid
import zipfile
from collections.abc import Mapping
from pathlib import Path

from fuzzylang import files
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.export.evaluators import find_c_compiler
from fuzzylang.export.fmu.description import Unit, format_description
from fuzzylang.export.fmu.wrapper import format_wrapper

SIGNATURE_PATTERN = re.compile(
    r'PK.{0,40}modelDescription\.xml<\?xml[^>]*>\n<fmiModelDescription [^>]*Tool="fuzzylang ',
    re.DOTALL,
)
"""Matches the start of an archive of `write_unit`, whose first member is not compressed."""
_BINARY_PATHS = {
    "linux": "linux64/{}.so",
    "darwin": "darwin64/{}.dylib",
    "win32": "win64/{}.dll",
}


def write_unit(unit: Unit, path: Path) -> str | None:
    """Write the archive, and return the name of its binary; None if there is no C compiler."""
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, repr(unit))}}}"
    sources = {**unit.sources, f"{unit.identifier}_fmi.c": format_wrapper(unit, guid)}
    source_names = [name for name in sources if name.endswith(".c")]
    members = {"modelDescription.xml": format_description(unit, guid, source_names)}
    members |= {f"sources/{name}": text.encode() for name, text in sources.items()}
    binary_name = None
    compiler = find_c_compiler()
    if compiler and sys.platform in _BINARY_PATHS:
        binary_name = f"binaries/{_BINARY_PATHS[sys.platform].format(unit.identifier)}"
        members[binary_name] = _compile_library(compiler, sources, Path(binary_name).name)
    with files.replace_atomically(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for index, (name, data) in enumerate(members.items()):
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED if index else zipfile.ZIP_STORED)
    return binary_name


def _compile_library(compiler: str, sources: Mapping[str, str], library_name: str) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        for name, text in sources.items():
            Path(directory, name).write_text(text, encoding="utf-8")
        flags = ["-std=c99", "-O2", "-ffp-contract=off", "-shared", "-fPIC", "-fvisibility=hidden"]
        inputs = [name for name in sources if name.endswith(".c")]
        command = [compiler, *flags, *inputs, "-lm", "-o", library_name]
        process = subprocess.run(
            command, cwd=directory, capture_output=True, text=True, errors="replace"
        )
        if process.returncode:
            raise FuzzyError(f"{compiler} cannot compile the FMU:\n{process.stderr.strip()}")
        return Path(directory, library_name).read_bytes()
