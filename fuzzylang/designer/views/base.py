"""What all views share: following the session, running actions, and Vue components."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import json, ui

from fuzzylang.designer.concurrency import CoalescingTask
from fuzzylang.designer.session import Session
from fuzzylang.diagnostics import FuzzyError, RuleBaseError


class Component(ui.element):
    """A Vue component whose only property, `json`, holds all that it shows."""

    def show_data(self, data: object) -> None:
        """Send `data` to the browser, unless it is there already."""
        if (text := json.dumps(data)) != self.props.get("json"):
            self.props["json"] = text


class View:
    """A part of the page, which redraws when `get_dependencies` changes while it is visible."""

    def __init__(self, session: Session, css_class: str, tab: str | None = None) -> None:
        self.session, self._tab = session, tab
        self.root = ui.element().classes(css_class)
        self._drawn_dependencies: object = self
        self._task = CoalescingTask(self._redraw_if_changed)
        client = self.root.client
        session.listeners.add(self._task.request_run)
        client.on_connect(self._task.request_run)
        client.on_delete(lambda: session.listeners.discard(self._task.request_run))

    def get_dependencies(self) -> object:
        """Return all the state of the session that `draw_content` reads."""
        return self.session.snapshot

    async def draw_content(self) -> None:
        """Update the elements. Slow computations belong in a thread or a worker."""
        raise NotImplementedError

    def request_redraw(self) -> None:
        """Redraw after a change of the view's own state."""
        self._drawn_dependencies = self
        self._task.request_run()

    async def _redraw_if_changed(self) -> None:
        if self.root.is_deleted or not self.root.client.has_socket_connection:
            return
        dependencies = self.get_dependencies()
        if self._tab in (None, self.session.tab) and dependencies != self._drawn_dependencies:
            self._drawn_dependencies = dependencies
            with self.root:
                await self.draw_content()

    def bind_edit(
        self, operation: Callable[..., str], *arguments: Any
    ) -> Callable[..., Awaitable[None]]:
        """Return a function of `*values` that applies `operation(text, *arguments, *values)`."""
        return lambda *values: self.session.apply_edit(
            lambda text: operation(text, *arguments, *values)
        )

    def bind_deletion(
        self, operation: Callable[..., str], *arguments: Any
    ) -> Callable[[], Awaitable[None]]:
        """As `bind_edit`, and report the rules and requirements that were deleted too."""

        async def apply_deletion() -> None:
            before = self.session.snapshot
            await self.bind_edit(operation, *arguments)()
            assert before and self.session.snapshot
            old, new = before.rulebase, self.session.snapshot.rulebase
            counts = {
                "rule": len(old.rules) - len(new.rules),
                "requirement": len(old.requirements) - len(new.requirements),
            }
            if parts := [f"{n:,} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n]:
                show_message(
                    f"Also deleted {' and '.join(parts)} that used it. Undo restores them."
                )

        return apply_deletion


async def run_action(action: Callable[..., object], *arguments: Any) -> bool:
    """Call and await `action`, and return whether it succeeded. A `FuzzyError` is shown."""
    try:
        if inspect.iscoroutine(result := action(*arguments)):
            await result
    except FuzzyError as error:
        show_message(describe_error(error), is_error=True)
        return False
    return True


def describe_error(error: FuzzyError) -> str:
    """Return the message and hint of an error, without its location in a rejected text."""
    if isinstance(error, RuleBaseError):
        return f"{error.diagnostics[0].message}\n{error.diagnostics[0].hint}".strip()
    return str(error)


def show_message(text: str, *, is_error: bool = False) -> None:
    """Show a notification."""
    kind = "negative" if is_error else None
    ui.notify(text, type=kind, timeout=7000, multi_line=True, classes="message")  # type: ignore[arg-type]


def add_button(
    label: str, action: Callable[[], object], icon: str | None = None, *, is_primary: bool = False
) -> ui.button:
    """Add a button that calls `action` through `run_action`."""
    button = ui.button(label, icon=icon, color="primary" if is_primary else None)
    button.on_click(lambda: run_action(action))
    return button.props(f"no-caps dense {'unelevated' if is_primary else 'flat'}").classes("action")


def add_icon_button(label: str, action: Callable[[], object], icon: str) -> ui.button:
    """Add a button with only an icon. `label` is its tooltip and its accessible name."""
    button = add_button("", action, icon)
    button.props.update({"aria-label": label, "title": label})
    return button


def add_empty_state(icon: str, title: str, explanation: str) -> ui.element:
    """Add the placeholder of a view that has nothing to show yet."""
    with ui.element().classes("empty-state") as element:
        ui.icon(icon)
        ui.label(title).classes("heading")
        ui.label(explanation).classes("muted")
    return element
