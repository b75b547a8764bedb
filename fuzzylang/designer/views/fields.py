"""Rows of form fields. They are declared anew for each redraw, and keep the keyboard focus."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from nicegui.events import GenericEventArguments

from fuzzylang.designer.views.base import Component, run_action
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.language import formula
from fuzzylang.language.editing.numbers import validate_formula


@dataclass(frozen=True)
class Field:
    """One control. `action` receives the new value; that of a button receives nothing."""

    kind: Literal["text", "select", "slider", "checkbox", "button", "label", "heading", "swatch"]
    name: str
    """The accessible name, which is unique in its list. A label shows it."""
    value: str | float | bool = ""
    action: Callable[..., object] | None = None
    caption: str = ""
    """The visible label above a control, or the text of a button or checkbox."""
    choices: Sequence[str] = ()
    """Of a select, in which "" is shown as `placeholder`."""
    placeholder: str = ""
    bounds: tuple[float, float, float] | None = None
    """Of a slider: the minimum, the maximum and the step."""
    icon: str = ""
    width: int = 0
    """In pixels. With 0, the field shares the free space of its row."""


def make_button(
    name: str, action: Callable[[], object], icon: str, *, shows_name: bool = False
) -> Field:
    """Return a button, which by default shows only its icon."""
    return Field("button", name, action=action, icon=icon, caption=name * shows_name)


def parse_number(name: str, source: str) -> float:
    """Return the value of the field `name`, which may be arithmetic such as `pi/4`."""
    expression = formula(validate_formula(source))
    if expression.get_variables() or not math.isfinite(value := expression.compute_value({})):
        raise FuzzyError(f"{name} must be a finite number, got {source!r:.40}")
    return value


class FieldList(Component, component="../static/field_list.js"):
    """Shows rows of fields. After a rejected change, a field shows its previous value again."""

    def __init__(self) -> None:
        super().__init__()
        self._fields: dict[str, Field] = {}
        self.on("commit", self._handle_commit)

    def show_rows(self, rows: Iterable[Sequence[Field]]) -> None:
        """Replace the rows."""
        rows = list(rows)
        self._fields = {field.name: field for row in rows for field in row}
        self.show_data([[vars(f) | {"action": bool(f.action)} for f in row] for row in rows])

    async def _handle_commit(self, event: GenericEventArguments) -> None:
        field = self._fields.get(event.args["name"])
        if not field or not field.action:
            return
        values = () if field.kind == "button" else (event.args["value"],)
        if not await run_action(field.action, *values):
            self.run_method("resetValues")
