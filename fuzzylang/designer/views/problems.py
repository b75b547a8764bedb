"""The Problems tab: the errors of the text, or what `check` finds."""

from collections.abc import Callable
from functools import partial
from typing import override

from nicegui import ui

from fuzzylang.analysis import Finding
from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Point
from fuzzylang.designer.views.base import View, add_button
from fuzzylang.diagnostics import Diagnostic
from fuzzylang.language.editing.rules import add_rules

_ICONS = {"error": "error", "warning": "warning", "note": "info"}
_MAX_SHOWN = 100


def get_example_points(diagnostic: Diagnostic) -> list[Point]:
    """Return the inputs at which the engine shows a gap, or violates a requirement."""
    if not isinstance(diagnostic, Finding):
        return []
    if diagnostic.requirement:
        return list(diagnostic.requirement.counterexample)
    return [diagnostic.gap.example] if diagnostic.gap else []


class ProblemsView(View):
    """Lists the diagnostics by severity. `reveal_line` shows a line in the editor."""

    def __init__(self, session: Session, reveal_line: Callable[[int], None]) -> None:
        super().__init__(session, "view scrolling", "problems")
        self._reveal_line = reveal_line

    @override
    def get_dependencies(self) -> object:
        return self.session.diagnostics, self.session.is_checking

    @override
    async def draw_content(self) -> None:
        self.root.clear()
        severities = list(_ICONS)
        diagnostics = sorted(self.session.diagnostics, key=lambda d: severities.index(d.severity))
        with ui.element().classes("toolbar-row status").props("role=status"):
            if self.session.is_checking:
                ui.spinner()
                ui.label("Checking…")
            elif count := sum(item.severity != "note" for item in diagnostics):
                ui.label(f"{count:,} problem{'s' * (count > 1)}")
            else:
                ui.icon("check_circle").classes("severity-ok")
                ui.label("No problems found")
        for diagnostic in diagnostics[:_MAX_SHOWN]:
            self._add_diagnostic(diagnostic)
        if len(diagnostics) > _MAX_SHOWN:
            ui.label(f"And {len(diagnostics) - _MAX_SHOWN:,} more.").classes("muted")

    def _add_diagnostic(self, diagnostic: Diagnostic) -> None:
        with ui.element().classes("card problem"):
            is_proved = diagnostic.code == "proved"
            icon = ui.icon("verified" if is_proved else _ICONS[diagnostic.severity])
            icon.classes(f"severity-{'ok' if is_proved else diagnostic.severity}")
            icon.props["title"] = diagnostic.severity
            with ui.element().classes("problem-text"):
                ui.label(diagnostic.message)
                if diagnostic.hint:
                    ui.label(diagnostic.hint).classes("muted hint")
            with ui.element().classes("problem-actions"):
                if isinstance(diagnostic, Finding):
                    self._add_finding_actions(diagnostic)
                if diagnostic.span and (line := diagnostic.span.line):
                    add_button(f"Line {line}", partial(self._reveal_line, line))

    def _add_finding_actions(self, finding: Finding) -> None:
        if finding.rule:
            edit = self.bind_edit(add_rules, [finding.rule])
            add_button("Add this rule", edit, is_primary=True).set_enabled(
                not self.session.is_checking
            )
        points = get_example_points(finding)
        for number, point in enumerate(points, 1):
            label = f"Show point {number}" if len(points) > 1 else "Show point"
            add_button(label, partial(self._show_point, finding.output, point))

    def _show_point(self, output: str, point: Point) -> None:
        self.session.select_output(output)
        self.session.move_point(point)
        self.session.select_tab("inference")
