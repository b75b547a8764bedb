"""Detection of the rules that can be printed as tables."""

from collections.abc import Hashable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from fuzzylang.language.sources import RuleBaseLike, extract_rulebase
from fuzzylang.model import And, ConstantExpression, Formula, Is, Premise, Rule, RuleBase
from fuzzylang.model.constants import inline_constants
from fuzzylang.model.expansion import expand_terms
from fuzzylang.model.rule_grids import find_rule_grids
from fuzzylang.model.rules import walk_premise

_MIN_CELL_COUNT = 4
_MIN_FILL_RATIO = 0.6
_MAX_FORMULA_ITEMS = 3
_TermIndices = dict[str, dict[str, int]]
"""The declaration index of each term, by variable name and term name."""


class RuleTable(NamedTuple):
    """Rules whose premises differ only in the last two clauses, by row and column index."""

    conditions: tuple[Premise, ...]
    rows: list[Is]
    columns: list[Is]
    cells: dict[tuple[int, int], Rule]


class _CellPremise(NamedTuple):
    conditions: tuple[Premise, ...]
    row: Is
    column: Is


class _SplitRule(NamedTuple):
    """A rule with one conclusion, and its origin in a rule that may have several."""

    rule_index: int
    conclusion_index: int
    rule: Rule


def _split_premise(rule: Rule) -> _CellPremise | None:
    """Split a premise into shared conditions, row and column, or return None if it is no cell."""
    premise, formulas = rule.premise, rule.conclusions[0].get_formulas().values()
    if rule.label or premise.kind != "and" or premise.norm or len(rule.conclusions) > 1:
        return None
    row, column = premise.operands[-2:]
    if row.kind != "is" or column.kind != "is" or row.variable == column.variable:
        return None
    # Headings compare by value, so `power(k)` and `power(2)` would merge, and lose the constant.
    if any(heading.hedges and any(_get_written_numbers(heading)) for heading in (row, column)):
        return None
    if any(len(formula.postfix) > _MAX_FORMULA_ITEMS for formula in formulas):
        return None
    return _CellPremise(premise.operands[:-2], row, column)


def _get_written_numbers(premise: Premise) -> Iterator[Formula | None]:
    """Yield the formula of each number that is written with constants, and None for a literal."""
    for node, *_ in walk_premise(premise):
        hedges = node.hedges if node.kind == "is" else [node.hedge] if node.kind == "hedged" else []
        for number in [node.value] if node.kind == "comparison" else [h.amount for h in hedges]:
            yield number.formula if isinstance(number, ConstantExpression) else None


def _get_table_key(rule: Rule) -> Hashable:
    """Return a key that is equal for the rules of one table, or None for other rules."""
    if not (premise := _split_premise(rule)):
        return None
    conditions, row, column = premise
    numbers = tuple(number for part in conditions for number in _get_written_numbers(part))
    return rule.conclusions[0].variable, conditions, numbers, row.variable, column.variable


def get_term_indices(rulebase: RuleBase) -> _TermIndices:
    """Return the index of each term, including categories and inherited terms, by variable."""
    return {
        name: {term.name: index for index, term in enumerate(terms)}
        for name, terms in expand_terms(inline_constants(rulebase)).items()
    }


def _get_heading_index(heading: Is, term_indices: _TermIndices) -> int:
    """Return the declaration index of the heading's term. `missing` sorts after every term."""
    indices = term_indices[heading.variable]
    return indices.get(heading.term, len(indices))


def _order_columns(columns: list[Is], row_orders: list[list[Is]]) -> list[Is] | None:
    """Return `columns` in an order that agrees with each of `row_orders`, or None if none does.

    The given order is kept if it agrees.
    """
    column_indices = {column: index for index, column in enumerate(columns)}
    edges = [
        (column_indices[left], column_indices[right])
        for row_order in row_orders
        for left, right in pairwise(row_order)
    ]
    if all(left < right for left, right in edges):
        return columns
    sorter = TopologicalSorter[int](dict.fromkeys(range(len(columns)), ()))
    for left, right in edges:
        sorter.add(right, left)
    try:
        return [columns[index] for index in sorter.static_order()]
    except CycleError:
        return None


def _build_table(rules: Sequence[Rule], term_indices: _TermIndices) -> RuleTable | None:
    """Return the table that expands to `rules` in order, or None if no dense table does."""
    premises = [premise for rule in rules if (premise := _split_premise(rule))]
    row_groups = [
        (row, [premise.column for premise in group])
        for row, group in groupby(premises, key=lambda premise: premise.row)
    ]
    rows = [row for row, _ in row_groups]
    # Two table rows may have the same heading, so the first axis is the index in `row_groups`.
    cells: list[tuple[Any, ...]] = [
        (index, column)
        for index, (_, row_columns) in enumerate(row_groups)
        for column in row_columns
    ]
    (grid,), duplicates = find_rule_grids(cells, lambda cell: (None, cell))
    is_sparse = len(cells) < _MIN_CELL_COUNT or grid.fill_ratio < _MIN_FILL_RATIO
    if duplicates or is_sparse or min(map(len, grid.axes)) < 2:
        return None
    declared_order = sorted(grid.axes[1], key=lambda c: _get_heading_index(c, term_indices))
    columns = _order_columns(declared_order, [row_columns for _, row_columns in row_groups])
    if columns is None:
        return None
    column_indices = {column: index for index, column in enumerate(columns)}
    coordinates = [
        (row_index, column_indices[column])
        for row_index, (_, row_columns) in enumerate(row_groups)
        for column in row_columns
    ]
    return RuleTable(
        premises[0].conditions, rows, columns, dict(zip(coordinates, rules, strict=True))
    )


def group_rules(rulebase: RuleBase) -> Iterator[RuleTable | list[Rule]]:
    """Group consecutive rules into tables where possible.

    Parameters
    ----------
    rulebase
        The rule-base whose rules are grouped.

    Returns
    -------
    Iterator[RuleTable | list[Rule]]
        The tables and the lists of rules between them, in rule order.
    """
    term_indices = get_term_indices(rulebase)
    ungrouped: list[Rule] = []
    for key, group in groupby(rulebase.rules, key=_get_table_key):
        rules = list(group)
        if key and (table := _build_table(rules, term_indices)):
            if ungrouped:
                yield ungrouped
            yield table
            ungrouped = []
        else:
            ungrouped += rules
    if ungrouped:
        yield ungrouped


def tidy(rulebase: RuleBaseLike) -> RuleBase:
    """Reorder the rules, and split them by conclusion, so that `dumps` prints grids as tables.

    Parameters
    ----------
    rulebase
        A rule-base, an engine, or the path of a .fz file.

    Returns
    -------
    RuleBase
        An equivalent rule-base, or the same one if it contains no grid.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    InputError
        If `rulebase` is not a rule-base, an engine or the path of a .fz file.
    """
    rulebase = extract_rulebase(rulebase)
    term_indices = get_term_indices(rulebase)
    split_rules = []
    for rule_index, rule in enumerate(rulebase.rules):
        for conclusion_index, conclusion in enumerate(rule.conclusions):
            split_rule = (
                rule.replace(conclusions=(conclusion,)) if len(rule.conclusions) > 1 else rule
            )
            split_rule = _sort_clauses(split_rule, term_indices)
            split_rules.append(_SplitRule(rule_index, conclusion_index, split_rule))

    def locate_cell(item: _SplitRule) -> tuple[Hashable, tuple[Is, ...]] | None:
        premise = _split_premise(item.rule)
        return (_get_table_key(item.rule), (premise.row, premise.column)) if premise else None

    def get_sort_key(headings: tuple[Is, ...]) -> list[tuple[int, str]]:
        return [(_get_heading_index(item, term_indices), str(item.hedges)) for item in headings]

    grids, _ = find_rule_grids(split_rules, locate_cell)
    tabulated: set[tuple[int, int]] = set()
    insertions: dict[int, list[Rule]] = {}
    for cells in (grid.cells for grid in grids):
        rules = [cells[headings].rule for headings in sorted(cells, key=get_sort_key)]
        if _build_table(rules, term_indices):
            tabulated.update((cell.rule_index, cell.conclusion_index) for cell in cells.values())
            insertions.setdefault(min(cell.rule_index for cell in cells.values()), []).extend(rules)
    reordered: list[Rule] = []
    for rule_index, rule in enumerate(rulebase.rules):
        remaining = [
            conclusion
            for conclusion_index, conclusion in enumerate(rule.conclusions)
            if (rule_index, conclusion_index) not in tabulated
        ]
        reordered += insertions.get(rule_index, ())
        if remaining:
            reordered.append(rule.replace(conclusions=remaining))
    return rulebase.replace(rules=reordered) if tabulated else rulebase


def _sort_clauses(rule: Rule, term_indices: _TermIndices) -> Rule:
    """If the premise is an `and` of clauses, sort them in variable declaration order."""
    premise = rule.premise
    if premise.kind != "and" or premise.norm:
        return rule
    clauses = [operand for operand in premise.operands if operand.kind == "is"]
    if len(clauses) < len(premise.operands):
        return rule
    ordered = sorted(clauses, key=lambda clause: list(term_indices).index(clause.variable))
    return rule if ordered == clauses else rule.replace(premise=And(operands=tuple(ordered)))
