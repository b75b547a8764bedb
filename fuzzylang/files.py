"""Text decoding and atomic file writes."""

import codecs
import math
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
lazy from importlib import resources

lazy import charset_normalizer

from fuzzylang.diagnostics import FuzzyError, RuleBaseError, SourceSpan, make_type_error

StrPath = str | os.PathLike[str]
MAX_TEXT_SIZE = 50_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BOM_CODECS = {
    codecs.BOM_UTF8: "utf_8",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}
_STRING_OR_COMMENT = re.compile(r'"[^"\r\n]*"|(#[^\r\n]*)')
_BLANK_BYTE_ESCAPES = {0xA0: 0xDCA0, 0xAD: 0xDCAD}
"""The no-break space and soft hyphen of Windows-1252, as `surrogateescape` encodes their bytes."""


def to_path(path: StrPath) -> Path:
    """Convert `path` to a `Path`, or raise `InputError` if it has another type."""
    if not isinstance(path, str | os.PathLike):
        raise make_type_error("a path", path)
    return Path(path)


def detect_charset(data: bytes) -> charset_normalizer.CharsetMatch | None:
    """Return the first of `ENCODINGS` that decodes `data`, or None."""
    # On mostly numeric text, `matches.best()` is unreliable: it decodes "5 €" as "5 â‚¬".
    matches = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf)
    return min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)


def read_examples() -> dict[str, str]:
    """Return the text of each bundled rule-base, by file name."""
    files = sorted(resources.files("fuzzylang.rulebases").iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text("utf-8") for file in files if file.name.endswith(".fz")}


def read_bytes(path: StrPath) -> bytes:
    """Read at most `MAX_TEXT_SIZE + 1` bytes of a rule file, enough to detect an oversized one."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_TEXT_SIZE + 1)
    except OSError as error:
        message, hint = f"cannot read the file: {error.strerror}", "check the path."
        if isinstance(error, FileNotFoundError) and Path(path).name in read_examples():
            name = Path(path).stem
            hint += f" To copy the bundled example here, run: fuzzylang new {name} --from {name}"
        raise RuleBaseError.from_message(
            "unreadable", message, hint, SourceSpan(str(path))
        ) from None


def read_text(path: StrPath) -> str:
    """Read and decode a rule file."""
    return decode_text(read_bytes(path), str(path))


def decode_text(data: bytes, file_name: str) -> str:
    """Decode the bytes of a rule file. A byte that Windows-1252 does not define becomes U+FFFD."""
    bom, codec = _detect_encoding(data, file_name)
    return data.removeprefix(bom).decode(codec, "replace")


def edit_text(data: bytes, file_name: str, edit: Callable[[str], str]) -> bytes:
    """Apply `edit` to the .fz text in `data`, and encode the result with the same codec and BOM.

    Every legacy code page is read as Windows-1252, and its comments keep their bytes.
    """
    bom, codec = _detect_encoding(data, file_name)
    text = data.removeprefix(bom).decode(codec, "surrogateescape")
    if codec == "cp1252":
        # `edit` may trim blanks from a comment, but in Shift-JIS or GBK they are half a character.
        text = _STRING_OR_COMMENT.sub(
            lambda match: match[1].translate(_BLANK_BYTE_ESCAPES) if match[1] else match[0], text
        )
    return bom + edit(text).encode(codec, "surrogateescape")


def _detect_encoding(data: bytes, file_name: str) -> tuple[bytes, str]:
    """Return the byte-order mark, which may be empty, and the codec of the bytes after it."""
    validate_text_size(len(data), SourceSpan(file_name))
    match = detect_charset(data)
    if match is None and b"\0" in data:
        hint = "save it as plain text, in UTF-8."
        raise RuleBaseError.from_message(
            "unreadable", "this is not a text file", hint, SourceSpan(file_name)
        )
    if match is None or match.encoding == "cp1252":
        return b"", "cp1252"
    bom = next(filter(data.startswith, _BOM_CODECS), b"")
    return bom, _BOM_CODECS.get(bom, "utf_8")


def validate_text_size(size: int, span: SourceSpan) -> None:
    """Raise `RuleBaseError` at `span` if `size` exceeds `MAX_TEXT_SIZE`."""
    if size > MAX_TEXT_SIZE:
        message = f"the rule text is over the limit of {MAX_TEXT_SIZE // 10**6} MB"
        raise RuleBaseError.from_message("limit", message, "split the rule-base.", span)


@contextmanager
def replace_atomically(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block raises no exception."""
    try:
        # A pipe or a device cannot be replaced, only written to.
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)
            return
        target = Path(path).resolve()
        temporary_path = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
        try:
            temporary_path.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary_path)
            yield temporary_path
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise FuzzyError(f"cannot write {path}: {error.strerror}") from None


def write_bytes(path: StrPath, data: bytes) -> None:
    """Replace the file atomically."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)


def write_text(path: StrPath, text: str) -> None:
    """Replace the file atomically with UTF-8 text, without translating line endings."""
    write_bytes(path, text.encode())
