"""The state of the designer. It lives on the server, so it survives a reload of the page."""

import asyncio
from collections.abc import Callable, Hashable
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzylang.designer.concurrency import CoalescingTask, Worker
from fuzzylang.designer.history import History
from fuzzylang.designer.rule_file import FileConflict, RuleFile
from fuzzylang.designer.snapshot import Point, Snapshot
from fuzzylang.designer.tasks.checking import check_text
from fuzzylang.designer.tasks.step_response import Loop
from fuzzylang.designer.training import Training
from fuzzylang.diagnostics import Diagnostic, FuzzyError, RuleBaseError

_POLL_INTERVAL = 0.25
_CHECK_DELAY = 0.3
"""In seconds: how long the text must stay the same before it is checked."""


class Session:
    """One text, its file and its history. Every page shows the same session."""

    def __init__(
        self, file: RuleFile | None = None, point: Point | None = None, output: str | None = None
    ) -> None:
        self.file = file
        """None until the user has chosen what to open."""
        self.text = file.text if file else ""
        self.history = History[tuple[str, RuleFile | None]]()
        self.snapshot: Snapshot | None = None
        """The last valid version of the text."""
        self.errors: tuple[Diagnostic, ...] = ()
        """Those of the last parsed text. If there are any, `snapshot` is stale."""
        self.findings: list[Diagnostic] = []
        self.checked_snapshot: Snapshot | None = None
        """The version that `findings` describe."""
        self.has_conflict = False
        """Whether the file has changed on disk in a way that could not be loaded unasked."""
        self.point, self.output = dict(point or {}), output
        self.tab = "inference" if point or output else "variables"
        self.loop = Loop()
        self.is_dark: bool | None = None
        self.listeners: set[Callable[[], None]] = set()
        self.plot_worker, self.export_worker, self._check_worker = Worker(), Worker(), Worker()
        self.training = Training(self.notify_listeners)
        self._directory = TemporaryDirectory(prefix="fuzzylang-")
        self._edit_lock = asyncio.Lock()
        self._parse_task = CoalescingTask(self._parse_text)
        self._check_task = CoalescingTask(self._check_snapshot)

    @property
    def is_modified(self) -> bool:
        """Whether the text differs from what was last opened or saved."""
        return self.file is not None and self.text != self.file.text

    @property
    def has_unsaved_changes(self) -> bool:
        """Whether this text, or one that was open before it, is modified."""
        states = (*self.history.past, (self.text, self.file))
        return any(text != file.text for file, text in {f: t for t, f in states if f}.items())

    @property
    def is_checking(self) -> bool:
        """Whether `findings` describe an earlier version of a valid text."""
        return not self.errors and self.checked_snapshot is not self.snapshot

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The errors of an invalid text, or else the latest findings."""
        return list(self.errors or self.findings)

    @property
    def temporary_directory(self) -> Path:
        """A private directory for uploads and exports, which is deleted at exit."""
        return Path(self._directory.name)

    async def start_tasks(self) -> None:
        """Parse the initial text, and watch the file until the server stops."""
        self._parse_task.request_run()
        self._watch_task = asyncio.create_task(self._watch_file())

    def release_resources(self) -> None:
        """Stop the workers, and delete the temporary directory."""
        for worker in (
            self.plot_worker,
            self.export_worker,
            self._check_worker,
            self.training.worker,
        ):
            worker.kill_process()
        self._directory.cleanup()

    def notify_listeners(self) -> None:
        """Tell the views that something has changed."""
        for listener in self.listeners:
            listener()

    def move_point(self, values: Point) -> None:
        """Set some of the inputs."""
        self.point |= values
        self.notify_listeners()

    def select_output(self, name: str) -> None:
        """Choose the output that the views show."""
        self.output = name
        self.notify_listeners()

    def select_tab(self, name: str) -> None:
        """Choose the visible view."""
        self.tab = name
        self.notify_listeners()

    def set_text(self, text: str, gesture: Hashable = None) -> None:
        """Replace the text, which may be invalid. Changes of one `gesture` are undone together."""
        if text != self.text:
            self.history.record_change((self.text, self.file), gesture)
            self._restore_state(text, self.file)

    def open_file(self, file: RuleFile, text: str | None = None) -> None:
        """Show `file`, or `text` as an unsaved change of it. Undo returns to the previous text."""
        if self.file:
            self.history.record_change((self.text, self.file))
        self._restore_state(file.text if text is None else text, file)

    def undo_change(self) -> None:
        """Return to the state before the last gesture."""
        self._restore_state(*self.history.step_back((self.text, self.file)))

    def redo_change(self) -> None:
        """Revert the last undo."""
        self._restore_state(*self.history.step_forward((self.text, self.file)))

    def _restore_state(self, text: str, file: RuleFile | None) -> None:
        if file is not self.file:
            self.has_conflict = False
            if not (file and self.file and file.name == self.file.name):
                self.snapshot, self.errors, self.findings = None, (), []
        self.text, self.file = text, file
        self._parse_task.request_run()
        self.notify_listeners()

    async def apply_edit(self, edit: Callable[[str], str], gesture: Hashable = None) -> None:
        """Replace the text by `edit(text)`. Raises `FuzzyError` unless both are valid."""
        async with self._edit_lock:
            text = self.text
            if self.errors:
                raise FuzzyError("the text has errors: fix them, or undo, first.")
            # An edit refers to the rules by their indices in the version that the views show.
            snapshot = None
            if self.snapshot and self.snapshot.text == text:
                snapshot = await asyncio.to_thread(lambda: Snapshot(edit(text)))
            if not snapshot or self.text != text:
                raise FuzzyError("the text has just changed: try again.")
            if snapshot.text != text:
                self.set_text(snapshot.text, gesture)
                self._set_snapshot(snapshot)

    def _set_snapshot(self, snapshot: Snapshot) -> None:
        self.snapshot, self.errors = snapshot, ()
        self._check_task.request_run()
        self.notify_listeners()

    async def _parse_text(self) -> None:
        text, file = self.text, self.file
        if not file:
            return
        if self.snapshot and self.snapshot.text == text:
            self._set_snapshot(self.snapshot)
            return
        try:
            snapshot = await asyncio.to_thread(Snapshot, text)
        except RuleBaseError as error:
            if file is self.file:
                self.errors = error.diagnostics
                self.notify_listeners()
        else:
            if file is self.file:
                self._set_snapshot(snapshot)

    async def _check_snapshot(self) -> None:
        snapshot = self.snapshot
        await asyncio.sleep(_CHECK_DELAY)
        if not snapshot or snapshot is not self.snapshot or snapshot is self.checked_snapshot:
            return
        try:
            findings = await self._check_worker.run_function(check_text, snapshot.text)
        except FuzzyError as error:
            findings = [Diagnostic("unchecked", "warning", f"the check failed: {error}")]
        if snapshot is self.snapshot:
            self.findings, self.checked_snapshot = findings, snapshot
            self.notify_listeners()

    def save_file(self, *, overwrite: bool = False) -> None:
        """Write the text to its file. If that has changed on disk, only set `has_conflict`."""
        assert self.file and self.file.is_writable
        try:
            self.file.save_text(self.text, overwrite=overwrite)
            self.has_conflict = False
        except FileConflict:
            self.has_conflict = True
        self.notify_listeners()

    def save_file_as(self, path: Path, *, overwrite: bool = False) -> None:
        """Write the text to `path` as UTF-8, and continue with that file."""
        if path.suffix.lower() != ".fz":
            raise FuzzyError('the name must end in .fz: use "Download" for other formats.')
        if not overwrite and (path.exists() or path.is_symlink()):
            raise FileConflict(f"{path} already exists.")
        saved = RuleFile(path.name, "", path)
        saved.save_text(self.text, overwrite=True)
        assert self.file
        self.file.copy_state(saved)
        self.has_conflict = False
        self.notify_listeners()

    async def reload_file(self) -> None:
        """Replace the text by the file's. Undo brings the previous text back."""
        assert self.file and self.file.path
        file, text = self.file, self.text
        loaded = await asyncio.to_thread(RuleFile.from_path, self.file.path)
        if file is self.file and text == self.text:
            file.copy_state(loaded)
            self.set_text(loaded.text)
            self.has_conflict = False
        else:
            self.has_conflict = file is self.file
        self.notify_listeners()

    async def _watch_file(self) -> None:
        handled = previous = None
        while True:
            await asyncio.sleep(_POLL_INTERVAL)
            file = self.file
            # An editor may still be writing: act only after two identical polls.
            current = file, file and file.get_stamp()
            previous, is_stable = current, previous == current
            if not file or not is_stable or current == handled:
                continue
            handled = current
            try:
                self.has_conflict = file.has_changed()
                if self.has_conflict and not self.is_modified:
                    self.has_conflict = False
                    await self.reload_file()
            except FuzzyError:
                self.has_conflict = True
            self.notify_listeners()
