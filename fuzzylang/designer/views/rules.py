"""The Rules tab: a table or a list of the rules of one output."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import override

from nicegui import ui

from fuzzylang import ir
from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.views.base import View, add_button, add_empty_state, show_message
from fuzzylang.designer.views.fields import Field, FieldList, make_button
from fuzzylang.designer.views.rule_form import RuleForm
from fuzzylang.designer.views.rule_grid import MAX_CELLS, RuleGrid
from fuzzylang.language.editing.combinations import fill_combinations
from fuzzylang.language.editing.rules import delete_rule
from fuzzylang.language.printer import format_rule
from fuzzylang.plot.data.rule_tables import RuleTableData

_PAGE_SIZE = 50


class RulesView(View):
    """Shows a table if the rules form a grid, and otherwise a list with pages and a filter."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "view", "rules")
        self._prefers_table, self._page, self._query = True, 0, ""
        with self.root:
            self._controls = FieldList()
            self._grid = RuleGrid(self)
            self._list = FieldList().classes("card scrolling rule-list")
            self._pager = FieldList()
            self._empty_state = add_empty_state(
                "rule",
                "This output has no rules yet",
                "Add one rule, or fill in every combination of terms and then change the cells.",
            )
            self._form = RuleForm(self)
            self._fill_dialog = ui.dialog()

    @override
    def get_dependencies(self) -> object:
        return self.session.snapshot, self.session.output

    @override
    async def draw_content(self) -> None:
        if not (snapshot := self.session.snapshot):
            return
        output = snapshot.get_output(self.session.output)
        table = None
        if len(output.rules) <= MAX_CELLS:
            table = await asyncio.to_thread(RuleTableData, snapshot.rulebase, output)
        grid = table and table.grid
        if grid and len(grid.rows) * len(grid.columns) > MAX_CELLS:
            grid = None
        self._controls.show_rows([list(self._build_controls(snapshot, output, bool(grid)))])
        indices = list(dict.fromkeys(rule.index for rule in output.rules))
        self._grid.visible = bool(grid and self._prefers_table)
        if table and grid and self._prefers_table:
            self._grid.show_table(table, grid)
            indices = [entry.number - 1 for entry in grid.fallbacks]
        self._empty_state.visible, self._list.visible = not output.rules, bool(indices)
        self._pager.visible = bool(indices) and not self._grid.visible
        if self._query and self._pager.visible:
            indices = await asyncio.to_thread(_filter_rules, snapshot, indices, self._query)
        self._draw_list(snapshot, output, indices)

    def _build_controls(
        self, snapshot: Snapshot, output: ir.Output, has_grid: bool
    ) -> Iterator[Field]:
        names = [variable.name for variable in snapshot.system.outputs]
        yield Field(
            "select", "Output", output.name, self.session.select_output, choices=names, width=160
        )
        for title, icon in (("Table", "grid_on"), ("List", "list")) if has_grid else ():
            action = partial(self._set_state, "_prefers_table", title == "Table")
            yield Field(
                "button", title, self._prefers_table == (title == "Table"), action, title, icon=icon
            )
        yield Field("label", f"{len(output.rules):,} rule{'s' * (len(output.rules) != 1)}")
        fill = partial(self._open_fill_dialog, snapshot, output)
        yield make_button("Fill in every combination", fill, "apps", shows_name=True)
        yield make_button(
            "Add rule", partial(self._form.open_rule, snapshot, output), "add", shows_name=True
        )

    def _draw_list(self, snapshot: Snapshot, output: ir.Output, indices: list[int]) -> None:
        page = self._page = max(0, min(self._page, (len(indices) - 1) // _PAGE_SIZE))
        shown = indices[page * _PAGE_SIZE : (page + 1) * _PAGE_SIZE]
        rows = [
            [
                Field("label", f"{index + 1}", width=40),
                Field(
                    "label", format_rule(snapshot.rulebase.rules[index], snapshot.system.term_names)
                ),
                make_button(
                    f"Edit rule {index + 1}",
                    partial(self._form.open_rule, snapshot, output, index),
                    "edit",
                ),
                make_button(
                    f"Delete rule {index + 1}", partial(self._delete_rule, snapshot, index), "close"
                ),
            ]
            for index in shown
        ]
        self._list.show_rows(rows or [[Field("label", "No rule matches the filter.")]])
        set_query = partial(self._set_state, "_query")
        fields = [
            Field(
                "text",
                "Filter",
                self._query,
                set_query,
                placeholder="Filter, as in: speed is low, brake",
            )
        ]
        if len(indices) > _PAGE_SIZE:
            start = page * _PAGE_SIZE
            fields += [
                Field(
                    "label",
                    f"{start + 1:,} to {start + len(shown):,} of {len(indices):,}",
                    width=170,
                ),
                make_button(
                    "Previous page", partial(self._set_state, "_page", page - 1), "chevron_left"
                ),
                make_button(
                    "Next page", partial(self._set_state, "_page", page + 1), "chevron_right"
                ),
            ]
        self._pager.show_rows([fields])

    async def _delete_rule(self, snapshot: Snapshot, index: int) -> None:
        # After a double click, `index` would already be another rule.
        await self.session.apply_edit(
            lambda text: delete_rule(text, index) if text == snapshot.text else text
        )

    def _set_state(self, attribute: str, value: object) -> None:
        setattr(self, attribute, value)
        self.request_redraw()

    def _open_fill_dialog(self, snapshot: Snapshot, output: ir.Output) -> None:
        system = snapshot.system
        reads = system.get_direct_reads(output.index) or {
            variable.index for variable in system.inputs
        }

        async def fill_rules() -> None:
            names = [name for name, checkbox in checkboxes.items() if checkbox.value]
            await self.bind_edit(fill_combinations, output.name, names)()
            self._fill_dialog.close()
            assert self.session.snapshot
            count = self.session.snapshot.system.rule_count - system.rule_count
            show_message(
                f"Added {count:,} rule{'s' * (count != 1)}."
                if count
                else "Every combination has a rule."
            )

        with self._fill_dialog.clear(), ui.card().classes("dialog"):
            ui.label("Fill in every combination").classes("heading")
            ui.label(
                f"Add a rule for {output.name} at each combination of these variables' terms that "
                "has none. It concludes the same as a rule next to it, or else the middle term."
            ).classes("muted")
            checkboxes = {
                variable.name: ui.checkbox(variable.name, value=variable.index in reads).props(
                    "dense"
                )
                for variable in system.variables
                if variable.terms and variable is not output
            }
            with ui.element().classes("toolbar-row trailing"):
                add_button("Cancel", self._fill_dialog.close)
                add_button("Fill in", fill_rules, is_primary=True)
        self._fill_dialog.open()


def _filter_rules(snapshot: Snapshot, indices: list[int], query: str) -> list[int]:
    phrases = [" ".join(phrase.split()) for phrase in query.casefold().split(",")]
    texts = (format_rule(snapshot.rulebase.rules[index]).casefold() for index in indices)
    return [
        i for i, text in zip(indices, texts, strict=True) if all(part in text for part in phrases)
    ]
