"""The Variables tab: declarations, terms, constants and options."""

from functools import partial
from typing import override

from nicegui import ui

from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.views.base import View, add_button, run_action
from fuzzylang.designer.views.fields import Field, FieldList, make_button
from fuzzylang.designer.views.naming import make_unique_name
from fuzzylang.designer.views.preview import PreviewView
from fuzzylang.designer.views.term_fields import TermFields
from fuzzylang.designer.views.term_plot import TermPlot
from fuzzylang.designer.views.variable_fields import (
    build_constant_rows,
    build_declaration_row,
    build_option_rows,
)
from fuzzylang.language.editing import variables

_TERMS = ("low", "medium", "high")
_NEW_VARIABLES = {
    "Input": ("input", ()),
    "Input with categories": ("input", ("no", "yes")),
    "Derived variable": ("derived", ()),
    "Output": ("output", ()),
    "Output with classes": ("output", ("no", "yes")),
}
"""The keyword and the categories of each kind of variable, by its title."""
_ICONS = {"Input": "login", "Derived": "functions", "Output": "logout"}


class VariablesView(View):
    """Shows one variable, or the system's constants and options."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "view variables-view", "variables")
        self._names: list[str] = []
        self._selected: str | None = ""
        """The name of a variable, or None for the system."""
        self._shows_options = False
        self._expanded_terms: set[str] = set()
        with self.root:
            with ui.element().classes("toolbar-row"):
                self._selector = FieldList().classes("chips")
                with add_button("Add variable", lambda: None, "add"), ui.menu():
                    for title in _NEW_VARIABLES:
                        ui.menu_item(title, partial(run_action, self._add_variable, title))
            self._header = FieldList()
            self._plot = TermPlot(session)
            with ui.element().classes("columns"):
                self._details = FieldList().classes("scrolling term-list")
                PreviewView(session)

    @override
    async def draw_content(self) -> None:
        if not (snapshot := self.session.snapshot):
            return
        rulebase = snapshot.rulebase
        declared = (*rulebase.inputs, *rulebase.derived, *rulebase.outputs)
        names = [variable.name for variable in declared]
        if self._selected is not None and self._selected not in names:
            # The variable was renamed or deleted: show the one that is now at its index.
            index = self._names.index(self._selected) if self._selected in self._names else 0
            self._selected = names[min(index, len(names) - 1)]
        self._names = names
        chips = [self._make_chip(v.name, v.name, _ICONS[type(v).__name__]) for v in declared]
        self._selector.show_rows(
            [[*chips, self._make_chip(None, "Constants and options", "settings")]]
        )
        if self._selected is None:
            self._plot.visible = False
            heading = Field("heading", "Options, which variables and rules inherit")
            self._header.show_rows([[heading], *build_option_rows(self, snapshot, None)])
            self._details.show_rows(
                [[Field("heading", "Constants")], *build_constant_rows(self, snapshot)]
            )
        else:
            self._draw_variable(snapshot, self._selected)

    def _draw_variable(self, snapshot: Snapshot, name: str) -> None:
        row = [
            *build_declaration_row(self, snapshot, name),
            Field(
                "button",
                "Options",
                self._shows_options,
                self._toggle_options,
                "Options",
                icon="tune",
            ),
            make_button(
                "Delete variable",
                self.bind_deletion(variables.delete_variable, name),
                "delete_outline",
            ),
        ]
        options = build_option_rows(self, snapshot, name) if self._shows_options else []
        self._header.show_rows([row, *options])
        system = snapshot.system
        self._plot.show_variable(snapshot, system.variables[system.variable_indices[name]])
        self._details.show_rows(TermFields(self, snapshot, name, self._expanded_terms).build_rows())

    def _make_chip(self, name: str | None, caption: str, icon: str) -> Field:
        action = partial(self._select_variable, name)
        return Field(
            "button", f"Show {caption}", name == self._selected, action, caption, icon=icon
        )

    def _select_variable(self, name: str | None) -> None:
        self._selected = name
        self._expanded_terms.clear()
        self.request_redraw()

    def _toggle_options(self) -> None:
        self._shows_options = not self._shows_options
        self.request_redraw()

    async def _add_variable(self, title: str) -> None:
        keyword, categories = _NEW_VARIABLES[title]
        snapshot = self.session.snapshot
        assert snapshot
        name = make_unique_name(keyword, snapshot.document.value_names)
        if categories:
            await self.bind_edit(variables.add_categorical_variable, keyword, name, categories)()
        elif keyword == "derived":
            source = snapshot.system.inputs[0]
            await self.bind_edit(variables.add_variable, keyword, name, source.range, _TERMS)(
                source.name
            )
        else:
            await self.bind_edit(variables.add_variable, keyword, name, (0, 10), _TERMS)()
        self._select_variable(name)
