"""The choice of what to open: a blank system, a file or an example."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from nicegui import ui

from fuzzylang.designer.guard import UPLOAD_LIMIT_TEXT
from fuzzylang.designer.rule_file import RuleFile
from fuzzylang.designer.session import Session
from fuzzylang.designer.tasks.fitting import hide_directory
from fuzzylang.designer.views.uploads import FilePicker
from fuzzylang.files import read_examples
from fuzzylang.formats import SUFFIXES

BLANK_TEXT = """\
system untitled

input input1 in [0, 10]
  low, medium, high = partition(0, 5, 10)

output output1 in [0, 10]
  low, medium, high = partition(2.5, 5, 7.5)
"""


def add_start_choices(session: Session, on_open: Callable[[], object] = lambda: None) -> None:
    """Add a card for each choice. `on_open` is called after one has been opened."""

    def open_text(name: str, text: str) -> None:
        session.open_file(RuleFile(name, text))
        on_open()

    async def open_upload(path: Path) -> None:
        with hide_directory(path):
            file = await asyncio.to_thread(RuleFile.from_path, path)
        open_text(f"{path.stem}.fz", file.text)

    picker = FilePicker(session, open_upload)
    with ui.element().classes("start-cards"):
        blank = _add_card("add", "Blank system", "One input and one output, with no rules.")
        blank.on("click", partial(open_text, "untitled.fz", BLANK_TEXT), [])
        description = f"{' '.join(SUFFIXES)}, up to {UPLOAD_LIMIT_TEXT}."
        picker.attach_to(_add_card("folder_open", "Open a copy of a file", description))
    ui.label("Examples").classes("heading")
    with ui.element().classes("start-cards"):
        for name, text in read_examples().items():
            card = _add_card(
                "description", name.removesuffix(".fz"), text.partition("\n")[0].lstrip("# ")
            )
            card.on("click", partial(open_text, name, text), [])


def _add_card(icon: str, title: str, description: str) -> ui.element:
    with ui.element("button").classes("card start-card") as card:
        with ui.element().classes("toolbar-row"):
            ui.icon(icon)
            ui.label(title).classes("heading")
        ui.label(description).classes("muted")
    return card
