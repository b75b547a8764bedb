"""A rule as the rule form holds it: rows of choices, which convert to and from text."""

from dataclasses import dataclass
from typing import Self

from fuzzylang.language.printer import (
    TermsByOutput,
    format_conclusion_value,
    format_premise,
    format_term_name,
    format_written_number,
)
from fuzzylang.model import Premise, Rule

TERM_RELATIONS = ("is", "is not", "is very", "is somewhat")
COMPARATORS = ("<", "<=", ">", ">=")
CONNECTIVES = {"If all of these hold": "and", "If any of these holds": "or"}
UNCONDITIONAL = ("Otherwise", "Always")


@dataclass
class DraftClause:
    """`variable relation value`. A premise that has another form is only its text, in `value`."""

    variable: str
    relation: str
    value: str

    @classmethod
    def from_premise(cls, premise: Premise) -> Self:
        """Convert one operand of a rule's premise."""
        if premise.kind == "comparison":
            return cls(premise.variable, premise.operator, format_written_number(premise.value))
        if premise.kind == "is" and not premise.concluded:
            relation = " ".join(["is", *(hedge.name for hedge in premise.hedges)])
            if relation in TERM_RELATIONS:
                return cls(premise.variable, relation, format_term_name(premise.term))
        is_bare_group = (premise.kind == "and" or premise.kind == "or") and not premise.norm
        return cls(
            "", "", f"({format_premise(premise)})" if is_bare_group else format_premise(premise)
        )

    def __str__(self) -> str:
        return f"{self.variable} {self.relation} {self.value}".strip()


@dataclass
class RuleDraft:
    """The state of the form. `kind` is a key of `CONNECTIVES`, or one of `UNCONDITIONAL`."""

    kind: str
    conditions: list[DraftClause]
    conclusions: list[DraftClause]
    options: dict[str, str]
    label: str = ""

    @classmethod
    def from_rule(cls, rule: Rule, terms: TermsByOutput) -> Self:
        """Convert a rule. `terms` is as for `format_rule`."""
        premise, (kind, any_kind) = rule.premise, CONNECTIVES
        operands: tuple[Premise, ...] = (premise,)
        if premise.kind.title() in UNCONDITIONAL:
            kind, operands = premise.kind.title(), ()
        elif (premise.kind == "and" or premise.kind == "or") and not premise.norm:
            kind, operands = kind if premise.kind == "and" else any_kind, premise.operands
        conclusions = [
            DraftClause(item.variable, "is", format_conclusion_value(item, terms))
            for item in rule.conclusions
        ]
        options = {
            "weight": format_written_number(rule.weight)
        } | rule.options.get_explicit_options()
        return cls(
            kind,
            list(map(DraftClause.from_premise, operands)),
            conclusions,
            options,
            rule.label or "",
        )

    def __str__(self) -> str:
        start = self.kind
        if connective := CONNECTIVES.get(self.kind):
            start = f"If {f' {connective} '.join(map(str, self.conditions))} Then"
        options = [
            f"{name} = {value}" for name, value in self.options.items() if value not in ("", "1")
        ]
        parts = [
            self.label and f"{self.label}:",
            start,
            " and ".join(map(str, self.conclusions)),
            f"with {', '.join(options)}" if options else "",
        ]
        return " ".join(filter(None, parts))
