"""The rules of one output as a table, in which a click changes a conclusion."""

import math
import re
from typing import Any

from nicegui.events import GenericEventArguments

from fuzzylang import ir
from fuzzylang.designer.views.base import Component, View, run_action
from fuzzylang.language.editing.rules import add_rules, set_conclusion, validate_conclusion
from fuzzylang.language.printer import format_conclusion_value, format_term_name
from fuzzylang.plot.data.colors import BLUE, RED, get_class_colors
from fuzzylang.plot.data.rule_tables import GridLayout, RuleEntry, RuleTableData

MAX_CELLS = 2500


class RuleGrid(Component, component="../static/rule_grid.js"):
    """Shows the `grid` of a `RuleTableData`, and edits through `view`."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view
        self._shown: tuple[GridLayout, ir.Output] | None = None
        self.on("choose", self._handle_choice)

    def show_table(self, table: RuleTableData, grid: GridLayout) -> None:
        """Draw the cells, tinted by the value that they conclude."""
        output = table.output
        self._shown = grid, output
        values = [entry.value for entry in table.entries if math.isfinite(entry.value)] or [0.0]
        low, high = min(values), max(values)

        def build_cell(entries: list[RuleEntry]) -> dict[str, Any]:
            if not entries:
                return {"text": ""}
            value, color = table.compute_cell_value(entries), None
            if math.isfinite(value) and output.categories:
                color = f"{get_class_colors(len(output.categories))[int(value)]}55"
            elif math.isfinite(value):
                position = 2 * (value - low) / (high - low) - 1 if high > low else 0
                color = f"{RED if position > 0 else BLUE}{round(120 * abs(position)):02x}"
            conclusion = next(
                c for c in entries[0].written.conclusions if c.variable == output.name
            )
            source = format_conclusion_value(conclusion, None)
            return {
                "text": ", ".join(entry.text for entry in entries),
                "color": color,
                "source": source,
            }

        self.show_data(
            {
                "rowTitle": ", ".join(grid.row_variables),
                "columnTitle": ", ".join(grid.column_variables),
                "rows": [", ".join(headings) for headings in grid.rows],
                "columns": [", ".join(headings) or output.name for headings in grid.columns],
                "cells": [
                    [
                        build_cell(grid.cells.get((row, column), []))
                        for column in range(len(grid.columns))
                    ]
                    for row in range(len(grid.rows))
                ],
                "choices": [format_term_name(term.name) for term in output.terms],
                "acceptsFormulas": output.defuzzifier.accepts_formulas and not output.categories,
            }
        )

    async def _handle_choice(self, event: GenericEventArguments) -> None:
        await run_action(
            self._set_cell, event.args["row"], event.args["column"], event.args["source"]
        )

    async def _set_cell(self, row: int, column: int, source: str | None) -> None:
        assert self._shown
        grid, output = self._shown
        if entries := grid.cells.get((row, column)):
            await self._view.bind_edit(set_conclusion, entries[0].number - 1, output.name, source)()
        elif source is not None:
            names = (*grid.row_variables, *grid.column_variables)
            headings = zip(names, (*grid.rows[row], *grid.columns[column]), strict=True)
            premise = " and ".join(self._format_condition(*heading) for heading in headings)
            rule = f"If {premise} Then {output.name} is {validate_conclusion(source)}"
            await self._view.bind_edit(add_rules, [rule])()

    def _format_condition(self, name: str, heading: str) -> str:
        """Convert a heading such as `low`, `> 3` or `low or high` back to a premise."""
        assert self._view.session.snapshot
        if heading in self._view.session.snapshot.document.terms_by_variable[name]:
            return f"{name} is {format_term_name(heading)}"
        parts = re.split(r" (and|or) ", heading)
        parts[::2] = [
            f"{name} {part}" if part[0] in "<>" else f"{name} is {part}" for part in parts[::2]
        ]
        return f"({' '.join(parts)})" if len(parts) > 1 else parts[0]
