"""The dialog that adds or changes one rule."""

from collections.abc import Callable, Iterator
from functools import partial

from nicegui import ui

from fuzzylang import ir
from fuzzylang.designer.rule_draft import (
    COMPARATORS,
    CONNECTIVES,
    TERM_RELATIONS,
    UNCONDITIONAL,
    DraftClause,
    RuleDraft,
)
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.views.base import View, add_button
from fuzzylang.designer.views.fields import Field, FieldList, make_button
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.language.editing.rules import add_rules, replace_rule
from fuzzylang.language.printer import format_number, format_term_name
from fuzzylang.model.rules import MISSING

_FORMULA = "(a number or formula)"


class RuleForm(ui.dialog):
    """Edits a `RuleDraft`, and applies it through `view`."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view
        with self, ui.card().classes("dialog wide"):
            self._title = ui.label().classes("heading")
            self._fields = FieldList()
            self._preview = ui.label().classes("rule-preview")
            with ui.element().classes("toolbar-row trailing"):
                add_button("Cancel", self.close)
                add_button("Apply", self._apply_draft, is_primary=True)

    def open_rule(self, snapshot: Snapshot, output: ir.Output, index: int | None = None) -> None:
        """Show the rule at `index`, or a new rule for `output`."""
        self._snapshot, self._index = snapshot, index
        self._variables = {variable.name: variable for variable in snapshot.system.variables}
        if index is None:
            conditions = [self._make_condition(v.name) for v in snapshot.system.inputs[:2]]
            conclusions = [self._make_conclusion(output.name)]
            self._draft = RuleDraft(
                next(iter(CONNECTIVES)), conditions, conclusions, {"weight": "1"}
            )
        else:
            rule = snapshot.rulebase.rules[index]
            self._draft = RuleDraft.from_rule(rule, snapshot.document.terms_by_variable)
        self._title.text = "New rule" if index is None else f"Rule {index + 1}"
        self._draw_fields()
        self.open()

    async def _apply_draft(self) -> None:
        if self._index is None:
            await self._view.bind_edit(add_rules, [str(self._draft)])()
        elif self._view.session.snapshot is not self._snapshot:
            raise FuzzyError("the text has changed since this form was opened: open it again.")
        else:
            await self._view.bind_edit(replace_rule, self._index, str(self._draft))()
        self.close()

    def _get_terms(self, name: str) -> list[str]:
        variable = self._variables[name]
        names = [format_term_name(term.name) for term in variable.terms]
        is_optional = isinstance(variable, ir.Input) and variable.is_optional
        return names + [MISSING] * (is_optional and MISSING not in names)

    def _make_condition(self, name: str, relation: str = "is") -> DraftClause:
        if (terms := self._get_terms(name)) and relation in TERM_RELATIONS:
            return DraftClause(name, relation, terms[0])
        middle = sum(self._variables[name].range or (0, 0)) / 2
        return DraftClause(
            name, relation if relation in COMPARATORS else ">", format_number(middle)
        )

    def _make_conclusion(self, name: str) -> DraftClause:
        return DraftClause(name, "is", (*self._get_terms(name), "0")[0])

    def _bind_change(
        self, change: Callable[..., object], *arguments: object
    ) -> Callable[..., None]:
        """Return an action that calls `change(*arguments, *values)`, and then redraws."""

        def apply_change(*values: object) -> None:
            change(*arguments, *values)
            self._draw_fields()

        return apply_change

    def _draw_fields(self) -> None:
        self._fields.show_rows(self._build_rows())
        self._preview.text = str(self._draft)

    def _build_rows(self) -> Iterator[list[Field]]:
        draft, bind, system = self._draft, self._bind_change, self._snapshot.system
        kinds = [*CONNECTIVES, *UNCONDITIONAL]
        yield [
            Field(
                "select",
                "Kind of rule",
                draft.kind,
                bind(setattr, draft, "kind"),
                choices=kinds,
                width=200,
            )
        ]
        if draft.kind in CONNECTIVES:
            yield from map(self._build_condition_row, range(len(draft.conditions)))
            tested = {clause.variable for clause in draft.conditions}
            name = min(system.inputs, key=lambda variable: variable.name in tested).name
            add = bind(draft.conditions.append, self._make_condition(name))
            yield [make_button("Add condition", add, "add", shows_name=True)]
        yield [Field("heading", "Then")]
        yield from map(self._build_conclusion_row, range(len(draft.conclusions)))
        concluded = {clause.variable for clause in draft.conclusions}
        if others := [output.name for output in system.outputs if output.name not in concluded]:
            add = bind(draft.conclusions.append, self._make_conclusion(others[0]))
            yield [make_button("Add conclusion", add, "add", shows_name=True)]
        yield [
            Field(
                "text",
                "Label",
                draft.label,
                bind(setattr, draft, "label"),
                "Label",
                placeholder="(none)",
            ),
            Field(
                "text",
                "Weight",
                draft.options["weight"],
                bind(draft.options.__setitem__, "weight"),
                "Weight",
            ),
        ]

    def _build_condition_row(self, index: int) -> list[Field]:
        conditions, bind, title = (
            self._draft.conditions,
            self._bind_change,
            f"condition {index + 1}",
        )
        clause = conditions[index]
        terms = self._get_terms(clause.variable) if clause.variable else []
        is_term = clause.relation in TERM_RELATIONS
        set_value = bind(setattr, clause, "value")
        choices = list(dict.fromkeys([*terms, clause.value]))
        value = Field(
            "select" if is_term else "text",
            f"Value of {title}",
            clause.value,
            set_value,
            choices=choices,
        )
        delete = make_button(f"Delete {title}", bind(conditions.pop, index), "close")
        if not clause.variable:
            return [value, delete]

        def set_variable(name: str) -> None:
            conditions[index] = self._make_condition(name)

        def set_relation(relation: str) -> None:
            if (relation in TERM_RELATIONS) != is_term:
                clause.value = self._make_condition(clause.variable, relation).value
            clause.relation = relation

        relations = [*(TERM_RELATIONS if terms else ()), *COMPARATORS]
        return [
            Field(
                "select",
                f"Variable of {title}",
                clause.variable,
                bind(set_variable),
                choices=list(self._variables),
            ),
            Field(
                "select",
                f"Relation of {title}",
                clause.relation,
                bind(set_relation),
                choices=relations,
                width=120,
            ),
            value,
            delete,
        ]

    def _build_conclusion_row(self, index: int) -> list[Field]:
        conclusions, bind, title = (
            self._draft.conclusions,
            self._bind_change,
            f"conclusion {index + 1}",
        )
        clause, terms = conclusions[index], self._get_terms(conclusions[index].variable)

        def set_output(name: str) -> None:
            conclusions[index] = self._make_conclusion(name)

        def set_term(choice: str) -> None:
            clause.value = "0" if choice == _FORMULA else choice

        outputs = [output.name for output in self._snapshot.system.outputs]
        choice = clause.value if clause.value in terms else _FORMULA
        make_select = partial(Field, "select")
        fields = [
            make_select(f"Output of {title}", clause.variable, bind(set_output), choices=outputs),
            Field("label", "is", width=16),
            make_select(f"Term of {title}", choice, bind(set_term), choices=[*terms, _FORMULA]),
        ]
        if choice == _FORMULA:
            fields.append(
                Field("text", f"Formula of {title}", clause.value, bind(setattr, clause, "value"))
            )
        return [*fields, make_button(f"Delete {title}", bind(conclusions.pop, index), "close")]
