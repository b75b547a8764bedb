"""The rules of one output as a table: a grid if they fill one, or else a list."""

import functools
import math
from itertools import product
from typing import NamedTuple

from fuzzylang import ir, model
from fuzzylang.geometry.fuzzy_set import compute_peak_center
from fuzzylang.language.printer import format_formula
from fuzzylang.model.rule_grids import find_rule_grids
from fuzzylang.plot.data.clauses import Clause, format_predicate, iterate_clauses, remove_guard
from fuzzylang.plot.data.terms import compute_term_curve
from fuzzylang.plot.data.variables import (
    compute_axis_limits,
    format_significant,
    get_default_values,
    to_axis_position,
)

_MIN_FILL_RATIO = 0.3
_MAX_RULES_PER_CELL = 1.5
_MAX_FORMULA_LENGTH = 48


class Condition(NamedTuple):
    """What a rule requires of one variable."""

    text: str
    peak: float
    """The value at which the condition's term is highest; NaN if it is not one shape."""


class RuleEntry(NamedTuple):
    """One conclusion of one rule."""

    number: int
    """The position of the written rule, from 1."""
    written: model.Rule
    conditions: dict[str, Condition] | None
    """By variable name. None if the premise does not separate by variable."""
    text: str
    value: float
    """The concluded peak, the formula's value where the premise peaks, or the class index."""


class GridLayout(NamedTuple):
    """Rules arranged by their conditions. A row or column has a heading for each variable."""

    row_variables: list[str]
    column_variables: list[str]
    rows: list[tuple[str, ...]]
    columns: list[tuple[str, ...]]
    cells: dict[tuple[int, int], list[RuleEntry]]
    fallbacks: list[RuleEntry]
    """The `Otherwise` rules, which have no cell."""


class RuleTableData:
    """The `entries` of one output, the `variables` that they test, and their `grid`, if any."""

    def __init__(self, rulebase: model.RuleBase, output: ir.Output) -> None:
        self.output = output
        self._system = system = ir.resolve_rulebase(rulebase)
        self._default_values = get_default_values(system)
        self._conditions: dict[int, Condition] = {}
        self._get_peak = functools.cache(compute_peak_center)
        self._tested: dict[str, None] = {}
        self.entries = [self._build_entry(rulebase.rules[r.index], r) for r in output.rules]
        indices = [system.variable_indices[name] for name in self._tested]
        # A two-variable table keeps the orientation in which it was written.
        order = indices if len(indices) == 2 else sorted(indices)
        self.variables = [system.variables[index] for index in order]
        self.grid = self._build_grid()

    def _get_condition(self, written: model.Is | model.Comparison, node: ir.Premise) -> Condition:
        # Equal clauses share their resolved node, and an id is faster to hash.
        if (condition := self._conditions.get(id(node))) is None:
            condition = self._build_condition(Clause(written, remove_guard(node)))
            self._conditions[id(node)] = condition
            self._tested[written.variable] = None
        return condition

    def _build_condition(self, clause: Clause) -> Condition:
        peak, node = math.nan, clause.resolved
        if isinstance(node, ir.Membership | ir.Concluded):
            variable, term = self._system.variables[node.variable], self._system.get_term(node)
            if node.term < len(variable.categories) and not node.hedges:
                peak = variable.codes[node.term]
            elif variable.categories:
                curve = compute_term_curve(variable, term, self._default_values, node.hedges)
                peak = variable.codes[int(curve.peak)]
            elif isinstance(term, ir.ShapeTerm):
                function = term.function.with_hedges(node.hedges)
                peak = self._get_peak(function, compute_axis_limits(variable))
        return Condition(format_predicate(clause.written), peak)

    def _separate_premise(
        self, premise: model.Premise, resolved: ir.Premise
    ) -> dict[str, Condition] | None:
        """Split a conjunction or disjunction whose operands each test a single variable."""
        conditions: dict[str, Condition] = {}
        operands = _pair_operands(premise, resolved)
        for operand, node in operands:
            if operand.kind == "is" or operand.kind == "comparison":
                name, condition = operand.variable, self._get_condition(operand, node)
            elif group := self._join_clauses(operand, node):
                name, condition = group
            else:
                return None
            if name in conditions:
                if any(isinstance(other, model.And | model.Or) for other, _ in operands):
                    return None  # The joined text would need parentheses.
                text = f"{conditions[name].text} {premise.kind} {condition.text}"
                condition = Condition(text, math.nan)
            conditions[name] = condition
        return conditions

    def _join_clauses(
        self, premise: model.Premise, resolved: ir.Premise
    ) -> tuple[str, Condition] | None:
        """Return the variable and condition of `x is a or x is b`; None for other forms."""
        names, texts = set(), []
        for operand, node in _pair_operands(premise, resolved):
            if operand.kind != "is" and operand.kind != "comparison":
                return None
            names.add(operand.variable)
            texts.append(self._get_condition(operand, node).text)
        condition = Condition(f" {premise.kind} ".join(texts), math.nan)
        return (names.pop(), condition) if len(names) == 1 else None

    def _build_entry(self, written: model.Rule, rule: ir.Rule) -> RuleEntry:
        if (conditions := self._separate_premise(written.premise, rule.premise)) is None:
            clauses = iterate_clauses(written.premise, rule.premise)
            self._tested |= {clause.written.variable: None for clause in clauses}
        text = format_conclusion_cell(written, written.conclusions[rule.conclusion_index])
        match rule.conclusion:
            case ir.SetConclusion(term=term) if self.output.categories:
                value = float(term)
            case ir.SetConclusion(function=function):
                value = self._get_peak(function, compute_axis_limits(self.output))
            case ir.FormulaConclusion(term=term, expressions=expressions):
                point = list(self._default_values)
                for name, condition in (conditions or {}).items():
                    if not math.isnan(condition.peak):
                        point[self._system.variable_indices[name]] = condition.peak
                ends = sorted(end.compute_value(point) for end in expressions)
                value = sum(ends) / len(ends)
                if term is None and len(text) > _MAX_FORMULA_LENGTH / max(len(conditions or ()), 1):
                    text = _join_ends([format_significant(end, 3) for end in ends])
                    text = f"≈ {text}{_format_weight(written)}"
        return RuleEntry(rule.index + 1, written, conditions, text, value)

    def _build_grid(self) -> GridLayout | None:
        """Return None unless the rules are conjunctions that fill enough cells, rarely twice."""
        entries = [entry for entry in self.entries if entry.written.premise.kind != "otherwise"]
        if not entries or any(not e.conditions or e.written.premise.kind == "or" for e in entries):
            return None
        headings = {v.name: dict.fromkeys(v.term_indices) for v in self.variables}
        for entry in entries:
            for name, condition in (entry.conditions or {}).items():
                headings[name][condition.text] = None
        if any(not v.terms and len(headings[v.name]) < 2 for v in self.variables):
            return None  # A single comparison is not an axis.
        # A rule that does not test a variable applies under each of its headings.
        extents = [
            tuple((tested[name].text,) if name in tested else headings[name] for name in headings)
            for tested in (entry.conditions or {} for entry in entries)
        ]
        cell_count = math.prod(map(len, headings.values()))
        covered_count = sum(math.prod(map(len, extent)) for extent in extents)
        is_small = len(headings) <= 2 and cell_count <= min(100, 6 * len(entries))
        is_sparse = not is_small and len(entries) < _MIN_FILL_RATIO * cell_count
        if is_sparse or covered_count > _MAX_RULES_PER_CELL * cell_count:
            return None
        pairs = zip(entries, extents, strict=True)
        placements = ((entry, cell) for entry, extent in pairs for cell in product(*extent))
        (grid,), overlaps = find_rule_grids(placements, lambda placement: (None, placement[1]))
        names, split = list(headings), (len(headings) + 1) // 2
        rows, columns = (
            {key: index for index, key in enumerate(product(*map(headings.__getitem__, side)))}
            for side in (names[:split], names[split:])
        )
        cells: dict[tuple[int, int], list[RuleEntry]] = {}
        for entry, cell in (*grid.cells.values(), *overlaps):
            cells.setdefault((rows[cell[:split]], columns[cell[split:]]), []).append(entry)
        fallbacks = [entry for entry in self.entries if entry.written.premise.kind == "otherwise"]
        return GridLayout(names[:split], names[split:], list(rows), list(columns), cells, fallbacks)

    def compute_cell_value(self, entries: list[RuleEntry]) -> float:
        """Return the mean value of the rules in a cell; NaN if they conclude different classes."""
        values = [entry.value for entry in entries]
        if self.output.categories and len(set(values)) > 1:
            return math.nan
        return sum(values) / len(values)


def compute_relative_peak(variable: ir.Variable, condition: Condition) -> float:
    """Return the position of a condition's peak as a fraction of the axis; 0.5 if it has none."""
    if math.isnan(condition.peak):
        return 0.5
    low, high = compute_axis_limits(variable)
    return (to_axis_position(variable, condition.peak) - low) / (high - low)


def format_conclusion_cell(rule: model.Rule, conclusion: model.Conclusion) -> str:
    """Format a conclusion without its variable, followed by the rule's weight unless that is 1."""
    if conclusion.term is not None:
        text = conclusion.term
        if conclusion.hedges:
            text = format_predicate(model.Is(variable="x", term=text, hedges=conclusion.hedges))
    else:
        text = _join_ends(list(map(_format_short_formula, conclusion.get_formulas().values())))
    return text + _format_weight(rule)


def _format_short_formula(formula: model.Formula) -> str:
    if formula.get_variables():
        return format_formula(formula)
    return format_significant(formula.compute_value({}), 4)


def _join_ends(ends: list[str]) -> str:
    """Return one value as it is, and two as an interval."""
    return ends[0] if len(ends) == 1 else f"[{', '.join(ends)}]"


def _format_weight(rule: model.Rule) -> str:
    return f" ×{rule.weight:.3g}" if rule.weight != 1 else ""


def _pair_operands(
    written: model.Premise, resolved: ir.Premise
) -> list[tuple[model.Premise, ir.Premise]]:
    """Return the written and resolved operands of an `and` or `or`, or else the premise itself."""
    node = remove_guard(resolved)
    if written.kind != "and" and written.kind != "or":
        return [(written, node)]
    assert isinstance(node, ir.Conjunction | ir.Disjunction)
    return list(zip(written.operands, node.operands, strict=True))
