"""The toolbar: opening, saving, downloading, undo and the theme."""

import os
from functools import partial
from pathlib import Path
from typing import override

from nicegui import ui

from fuzzylang.designer.rule_file import FileConflict
from fuzzylang.designer.session import Session
from fuzzylang.designer.tasks.downloads import DOWNLOAD_FORMATS, build_download
from fuzzylang.designer.views.base import (
    View,
    add_button,
    add_icon_button,
    run_action,
    show_message,
)
from fuzzylang.designer.views.start import add_start_choices
from fuzzylang.diagnostics import FuzzyError


class ToolbarView(View):
    """Shows the file's name and state, and holds the commands that concern the whole text."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "toolbar")
        with self.root:
            self._theme = ui.dark_mode(session.is_dark)
            ui.label("fuzzylang").classes("brand")
            self._name = ui.label().classes("file-name")
            self._state = ui.label().classes("muted").props("role=status")
            ui.space()
            with ui.element().classes("toolbar-row") as self._commands:
                self._add_commands()
            theme_button = add_icon_button(
                "Switch between light and dark", lambda: None, "contrast"
            )
            theme_button.on(
                "click",
                lambda event: self._set_theme(event.args),
                js_handler="() => emit(!Quasar.Dark.isActive)",
            )

    def _add_commands(self) -> None:
        self._undo = add_icon_button("Undo", self.session.undo_change, "undo")
        self._redo = add_icon_button("Redo", self.session.redo_change, "redo")
        with ui.dialog() as open_dialog, ui.card().classes("dialog start-dialog"):
            ui.label("Open").classes("heading")
            ui.label("Undo returns to the present text, with its unsaved changes.").classes("muted")
            add_start_choices(self.session, open_dialog.close)
        add_button("Open", open_dialog.open, "folder_open")
        with add_button("Download", lambda: None, "download"), ui.menu().props("role=menu"):
            ui.menu_item("fuzzylang (.fz)", self._download_text).props("dense role=menuitem")
            for title, (suffix, _) in DOWNLOAD_FORMATS.items():
                action = partial(run_action, self._download_format, title)
                ui.menu_item(f"{title} ({suffix})", action).props("dense role=menuitem")
        self._save_dialog = ui.dialog()
        add_button("Save as", self._open_save_dialog)
        add_button("Save", self.save_file, "save", is_primary=True)

    @override
    def get_dependencies(self) -> object:
        session, history = self.session, self.session.history
        file_state = session.file and (session.file.name, session.file.path)
        return (
            file_state,
            session.is_modified,
            bool(history.past),
            bool(history.future),
            session.is_dark,
        )

    @override
    async def draw_content(self) -> None:
        session, file = self.session, self.session.file
        self._theme.value, self._commands.visible = session.is_dark, bool(file)
        self._undo.enabled, self._redo.enabled = (
            bool(session.history.past),
            bool(session.history.future),
        )
        if file:
            self._name.text, self._name.props["title"] = file.name, str(file.path or "")
            state = "Saved" if file.is_writable else "Not saved as a .fz file yet"
            self._state.text = "Unsaved changes" if session.is_modified else state
            ui.page_title(f"{'• ' * session.is_modified}{file.name} - fuzzylang")

    def _set_theme(self, is_dark: bool) -> None:
        self.session.is_dark = is_dark
        self.session.notify_listeners()

    def _get_stem(self) -> str:
        return Path(self.session.file.name).stem if self.session.file else "untitled"

    def save_file(self) -> None:
        """Save to the session's file, or ask for a name if there is none."""
        if self.session.file and self.session.file.is_writable:
            self.session.save_file()
        elif self.session.file:
            self._open_save_dialog()

    def _open_save_dialog(self) -> None:
        source = self.session.file and self.session.file.path
        directory = source.parent.absolute() if source else Path.cwd()

        def save_as(*, overwrite: bool = False) -> None:
            path = directory / os.path.expanduser(name.value.strip())
            try:
                self.session.save_file_as(path, overwrite=overwrite)
                self._save_dialog.close()
            except FileConflict as conflict:
                warning.text, replace_button.visible = str(conflict), True

        def clear_warning() -> None:
            warning.text, replace_button.visible = "", False

        with self._save_dialog.clear(), ui.card().classes("dialog"):
            ui.label("Save as").classes("heading")
            ui.label(f"In {directory}").classes("muted")
            name = ui.input("File name", value=f"{self._get_stem()}.fz", on_change=clear_warning)
            name.props("outlined dense autofocus").on("keydown.enter", lambda: run_action(save_as))
            warning = ui.label().classes("severity-warning")
            with ui.element().classes("toolbar-row trailing"):
                add_button("Cancel", self._save_dialog.close)
                replace_button = add_button("Replace it", partial(save_as, overwrite=True))
                add_button("Save file", save_as, is_primary=True)
        clear_warning()
        self._save_dialog.open()

    def _download_text(self) -> None:
        ui.download.content(self.session.text, f"{self._get_stem()}.fz")

    async def _download_format(self, title: str) -> None:
        session = self.session
        if session.errors:
            raise FuzzyError("the text has errors: only the .fz file can be downloaded.")
        progress = ui.notification(f"Writing {title}…", spinner=True, timeout=None)
        try:
            download = await session.export_worker.run_function(
                build_download, session.text, title, self._get_stem(), session.temporary_directory
            )
        finally:
            progress.dismiss()
        ui.download.content(download.content, download.name)
        if download.messages:
            show_message("\n".join(download.messages))
