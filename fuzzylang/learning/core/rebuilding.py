"""Construction of a `RuleBase` with other values for its parameters."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from fuzzylang.language.rewriter import normalize_signs
from fuzzylang.learning.core.formulas import insert_unit_coefficients, replace_items
from fuzzylang.learning.core.parameters import Owner, Parameter
from fuzzylang.learning.core.term_numbers import get_changed_fields, get_numbers
from fuzzylang.model import RuleBase

type Changes = Sequence[tuple[Parameter, float]]


def rebuild_rulebase(
    rulebase: RuleBase, parameters: Sequence[Parameter], theta: Iterable[float]
) -> RuleBase:
    """Return the rule-base from which `parameters` were selected, with the values `theta`.

    Raises
    ------
    RuleBaseError
        If the values make it invalid.
    """
    changes: dict[Owner, list[tuple[Parameter, float]]] = defaultdict(list)
    for parameter, value in zip(parameters, map(float, theta), strict=True):
        if value != parameter.value:
            changes[parameter.owner].append((parameter, value))
            for other, sign in parameter.tied:
                # Decimal arithmetic gives the tied value as few digits as `value` has.
                offset = Decimal(f"{other.value - sign * parameter.value:.15g}")
                changes[other.owner].append((other, float(offset + Decimal(repr(sign * value)))))
    constants = {constant.name for constant in rulebase.constants}
    return replace_owners(
        rulebase, changes, lambda item, owner: _apply_changes(item, changes[owner], constants)
    )


def replace_owners(
    rulebase: RuleBase, owners: Iterable[Owner], transform: Callable[[Any, Owner], Any]
) -> RuleBase:
    """Return the rule-base with `transform(item, owner)` in place of the item at each owner."""
    owners_by_item: Mapping[tuple[str, int], list[Owner]] = defaultdict(list)
    for owner in owners:
        owners_by_item[owner.field, owner.item_index].append(owner)
    fields = {field: list(getattr(rulebase, field)) for field, _ in owners_by_item}
    for (field, index), item_owners in owners_by_item.items():
        item = fields[field][index]
        if part_owners := {o.part_index: o for o in item_owners if o.part_index is not None}:
            parts = list(item.conclusions if field == "rules" else item.get_term_declarations())
            for part_index, owner in part_owners.items():
                parts[part_index] = transform(parts[part_index], owner)
            item = item.replace(**{"conclusions" if field == "rules" else "terms": parts})
        if len(part_owners) < len(item_owners):
            item = transform(item, Owner(field, index))
        fields[field][index] = item
    return rulebase.replace(**fields) if fields else rulebase


def _apply_changes(item: Any, changes: Changes, constants: Container[str]) -> Any:
    first, first_value = changes[0]
    if first.kind in ("weight", "constant"):
        return item.replace(**{"weight" if first.kind == "weight" else "value": first_value})
    if first.kind in ("coefficient", "number"):
        formulas = {}
        for field in {p.formula_field for p, _ in changes}:
            formula = getattr(item, field)
            if first.group == "conclusions":
                formula = insert_unit_coefficients(formula, constants)
            items = {p.slots[0]: p.sign * value for p, value in changes if p.formula_field == field}
            formulas[field] = normalize_signs(replace_items(formula, items))
        return item.replace(**formulas)
    if getattr(item, "categories", ()):
        return item.replace(
            categories=dict(item.categories)
            | {item.categories[p.slots[0]][0]: v for p, v in changes}
        )
    numbers = list(get_numbers(item))
    for parameter, value in changes:
        for slot in parameter.slots:
            numbers[slot] = value + (numbers[slot] - parameter.value)
    return item.replace(**get_changed_fields(item, numbers))
