"""Adding a rule for each combination of terms that no rule covers."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

from fuzzylang.diagnostics import FuzzyError
from fuzzylang.language.editing.buffer import TextBuffer
from fuzzylang.language.editing.rules import add_rules, insert_rule_lines
from fuzzylang.language.editing.tables import format_row
from fuzzylang.language.formatter import align_table
from fuzzylang.language.grids import get_term_indices
from fuzzylang.language.printer import format_conclusion_value, format_term_name
from fuzzylang.model import Premise, Rule

MAX_COMBINATIONS = 10_000
type _Cell = tuple[int, ...]
"""The index of a term of each variable."""


def fill_combinations(text: str, output: str, variables: Sequence[str]) -> str:
    """Add a rule for `output` at each combination of the terms of `variables` that has none.

    A new rule concludes the same as a rule next to it, or else the middle term of `output`. The
    first rules over two variables are written as a table.
    """
    buffer = TextBuffer(text)
    term_indices, owners = get_term_indices(buffer.rulebase), buffer.document.terms_by_variable
    axes = [buffer.document.categories.get(name) or tuple(term_indices[name]) for name in variables]
    if not axes or not all(axes):
        raise FuzzyError("choose one or more variables that have terms.")
    if (count := math.prod(map(len, axes))) > MAX_COMBINATIONS:
        raise FuzzyError(
            f"{count:,} combinations are over the limit of {MAX_COMBINATIONS:,}: "
            "choose fewer variables."
        )
    values: dict[_Cell, str] = {}
    other_premises = []
    for rule in buffer.rulebase.rules:
        for conclusion in rule.conclusions:
            if conclusion.variable != output:
                continue
            if cell := _find_cell(rule, variables, term_indices):
                values[cell] = format_conclusion_value(conclusion, owners)
            else:
                other_premises.append(rule.premise)
    output_terms = list(map(format_term_name, term_indices[output])) or ["0"]
    default = output_terms[len(output_terms) // 2]
    if len(axes) == 2 and not values and not other_premises:
        rows, columns = (list(map(format_term_name, axis)) for axis in axes)
        cells = [
            [" \\ ".join(variables), *columns],
            *([r, *[default] * len(columns)] for r in rows),
        ]
        table = align_table([f"  {format_row(row)}" for row in cells])
        insert_rule_lines(buffer, [f"table {output}", *table], is_table=True)
        return buffer.commit_edits()
    sources = []
    for cell in product(*(range(len(axis)) for axis in axes)):
        terms = {name: axis[i] for name, axis, i in zip(variables, axes, cell, strict=True)}
        if cell in values or any(_is_satisfied(premise, terms) for premise in other_premises):
            continue
        neighbors = (
            (*cell[:axis], index + step, *cell[axis + 1 :])
            for axis, index in enumerate(cell)
            for step in (-1, 1)
        )
        value = next((values[other] for other in neighbors if other in values), default)
        clauses = " and ".join(f"{name} is {format_term_name(t)}" for name, t in terms.items())
        sources.append(f"If {clauses} Then {output} is {value}")
    return add_rules(text, sources)


def _find_cell(
    rule: Rule, variables: Sequence[str], term_indices: Mapping[str, Mapping[str, int]]
) -> _Cell | None:
    """Return the combination that the premise is, if it is exactly one."""
    operands = rule.premise.operands if rule.premise.kind == "and" else [rule.premise]
    terms = {p.variable: p.term for p in operands if p.kind == "is" and not p.hedges}
    if len(operands) != len(variables) or terms.keys() != set(variables):
        return None
    return tuple(term_indices[name].get(terms[name], -2) for name in variables)


def _is_satisfied(premise: Premise, terms: Mapping[str, str]) -> bool:
    """Whether `premise` certainly holds where each variable has only its term in `terms`."""
    if premise.kind == "and" or premise.kind == "or":
        results = (_is_satisfied(operand, terms) for operand in premise.operands)
        return all(results) if premise.kind == "and" else any(results)
    if premise.kind != "is" or premise.variable not in terms:
        return False
    is_negated = sum(hedge.name == "not" for hedge in premise.hedges) % 2 == 1
    return (terms[premise.variable] == premise.term) != is_negated
