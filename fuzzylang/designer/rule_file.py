"""The file behind a session: reading it, detecting its changes, and saving to it."""

from difflib import SequenceMatcher
from pathlib import Path

from fuzzylang import files, formats, language
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.language.statement_splitter import LINE_END


class FileConflict(FuzzyError):
    """Saving would overwrite content that the session has not loaded."""


class RuleFile:
    """The origin of a text, which has LF line endings whatever the file has.

    Only a .fz file is written. One of another format is converted and watched.
    """

    def __init__(self, name: str, text: str, path: Path | None = None, data: bytes = b"") -> None:
        self.name, self.path = name, path
        self.text, self._data = text, data
        """The content when it was last loaded or saved."""

    @classmethod
    def from_path(cls, path: Path) -> RuleFile:
        """Read a file. Raises `RuleBaseError` if it is unreadable, or invalid and not .fz."""
        data = files.read_bytes(path)
        if path.suffix.lower() == ".fz":
            text = LINE_END.sub("\n", files.decode_text(data, str(path)))
        else:
            text = language.dumps(language.tidy(formats.load(path)))
        return cls(path.name, text, path, data)

    @property
    def is_writable(self) -> bool:
        """Whether `save_text` has a file to write."""
        return self.path is not None and self.path.suffix.lower() == ".fz"

    def copy_state(self, other: RuleFile) -> None:
        """Take the path and content of `other`, also for the undo steps that refer to this file."""
        vars(self).update(vars(other))

    def get_stamp(self) -> tuple[int, ...] | None:
        """Return a value that changes with the file, or None if there is no file."""
        try:
            status = self.path.stat() if self.path else None
        except OSError:
            return None
        return status and (status.st_mtime_ns, status.st_size, status.st_ino)

    def has_changed(self) -> bool:
        """Whether the file exists, with other content than was last loaded or saved."""
        return bool(self.path and self.path.exists() and files.read_bytes(self.path) != self._data)

    def save_text(self, text: str, *, overwrite: bool = False) -> None:
        """Replace the file atomically. Unchanged lines keep their bytes.

        Raises `FileConflict` if the file has changed, unless `overwrite`.
        """
        assert self.path
        if not overwrite and self.has_changed():
            raise FileConflict(f"{self.name} has changed on disk.")
        try:
            data = files.edit_text(
                self._data or b"\n", self.name, lambda raw: _merge_lines(raw, self.text, text)
            )
        except UnicodeEncodeError as error:
            raise FuzzyError(
                f'the encoding of {self.name} has no "{error.object[error.start]}": '
                'use "Save as" to write a UTF-8 file.'
            ) from None
        files.write_bytes(self.path, data)
        self.text, self._data = text, data


def _merge_lines(raw: str, old: str, new: str) -> str:
    """Return `new`, with each line that is also in `old` taken from `raw`, the form in the file."""
    raw_lines, line_ends = LINE_END.split(raw), LINE_END.findall(raw)
    default_end = line_ends[0] if line_ends else "\n"
    line_ends.append(default_end)
    new_lines = new.split("\n")
    lines = [(line, default_end) for line in new_lines]
    for start, new_start, count in SequenceMatcher(
        None, old.split("\n"), new_lines
    ).get_matching_blocks():
        block = slice(start, start + count)
        lines[new_start : new_start + count] = zip(raw_lines[block], line_ends[block], strict=True)
    return "".join(line + end for line, end in lines).removesuffix(lines[-1][1])
