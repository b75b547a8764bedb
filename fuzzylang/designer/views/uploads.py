"""Buttons that upload a file into the session's temporary directory."""

from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from tempfile import mkdtemp

from nicegui import ui
from nicegui.events import UploadEventArguments

from fuzzylang.designer.guard import MAX_UPLOAD_SIZE, UPLOAD_LIMIT_TEXT
from fuzzylang.designer.session import Session
from fuzzylang.designer.views.base import run_action, show_message
from fuzzylang.diagnostics import FuzzyError


class FilePicker(ui.upload):
    """A hidden upload. `on_file` receives a private copy that has the file's name."""

    def __init__(self, session: Session, on_file: Callable[[Path], object]) -> None:
        message = f"The file is over the upload limit of {UPLOAD_LIMIT_TEXT}."
        super().__init__(
            auto_upload=True,
            max_file_size=MAX_UPLOAD_SIZE,
            on_upload=self._receive_file,
            on_rejected=lambda: show_message(message, is_error=True),
        )
        self._session, self._on_file = session, on_file
        self.classes("hidden")

    def attach_to(self, element: ui.element) -> None:
        """Open the file dialog on a click. Browsers allow that only in the click's handler."""
        element.on("click", js_handler=f"() => getElement({self.id}).$refs.qRef.pickFiles()")

    async def _receive_file(self, event: UploadEventArguments) -> None:
        self.reset()
        # `PureWindowsPath` strips directories with either separator, and a drive.
        path = Path(
            mkdtemp(dir=self._session.temporary_directory), PureWindowsPath(event.file.name).name
        )
        if await run_action(_write_upload, event, path):
            await run_action(self._on_file, path)


async def _write_upload(event: UploadEventArguments, path: Path) -> None:
    try:
        await event.file.save(path)
    except OSError as error:
        raise FuzzyError(f"cannot store the upload: {error.strerror}") from None
