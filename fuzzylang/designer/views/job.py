"""The progress of tuning or learning, and its result, to keep or discard."""

from typing import override

from nicegui import ui

from fuzzylang.designer.rule_file import RuleFile
from fuzzylang.designer.session import Session
from fuzzylang.designer.training import Proposal
from fuzzylang.designer.views.base import View, add_button

_PROGRESS_INTERVAL = 0.2


class JobView(View):
    """Shows the state of `Session.training`. It is hidden when there is nothing to show."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "card job", "data")

    @override
    def get_dependencies(self) -> object:
        training = self.session.training
        return training.job_name, training.proposal, training.error, self.session.text

    @override
    async def draw_content(self) -> None:
        training = self.session.training
        self.root.clear()
        self.root.visible = bool(training.job_name or training.proposal or training.error)
        if training.job_name:
            self._add_progress()
        elif training.proposal:
            self._add_proposal(training.proposal)
        else:
            ui.label(training.error).classes("severity-error hint").props("role=alert")

    def _add_progress(self) -> None:
        training = self.session.training

        def update_progress() -> None:
            bar.value, message = training.worker.get_progress()
            label.text = f"{training.job_name}… {message}"

        with ui.element().classes("toolbar-row"):
            label = ui.label()
            add_button("Cancel", training.cancel_job).classes("trailing")
        bar = ui.linear_progress(show_value=False).props("rounded")
        ui.timer(_PROGRESS_INTERVAL, update_progress)

    def _add_proposal(self, proposal: Proposal) -> None:
        ui.label(proposal.report).classes("report")
        with ui.element().classes("toolbar-row"):
            add_button("Keep", lambda: self._keep_proposal(proposal), is_primary=True)
            add_button("Discard", self.session.training.discard_proposal)
            if proposal.original_text is None:
                ui.label("It opens as a new file. Undo returns to this one.").classes("muted")
            elif proposal.original_text != self.session.text:
                ui.label("It replaces the edits made since tuning began.").classes(
                    "severity-warning"
                )

    def _keep_proposal(self, proposal: Proposal) -> None:
        if proposal.original_text is None:
            self.session.open_file(RuleFile("learned.fz", ""), proposal.text)
        else:
            self.session.set_text(proposal.text)
        self.session.training.discard_proposal()
