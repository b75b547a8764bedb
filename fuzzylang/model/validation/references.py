"""Validation of everything that refers to a variable or a term: rules and formulas."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from fuzzylang.defuzzifiers import DEFUZZIFIERS, Position, Weight
from fuzzylang.diagnostics import Diagnostic, ModelPath, format_list, format_suggestion
from fuzzylang.model import names
from fuzzylang.model.base import MAX_NESTING, make_nesting_error
from fuzzylang.model.formula import Formula
from fuzzylang.model.inheritance import inherit_options
from fuzzylang.model.options import NO_OPTIONS
from fuzzylang.model.rules import (
    MISSING,
    Comparison,
    Conclusion,
    Hedge,
    Is,
    Premise,
    Rule,
    walk_premise,
)
from fuzzylang.model.type2 import find_type2_outputs
from fuzzylang.model.validation.declarations import (
    make_error,
    validate_choice,
    validate_label,
    validate_options,
    validate_shape,
)
from fuzzylang.model.validation.type2 import validate_interval, validate_type2_defuzzifier
from fuzzylang.model.variables import Derived, Input, Output, Term, Variable
from fuzzylang.operators import HEDGES, HEDGES_WITH_AMOUNT
from fuzzylang.shapes import SHAPES

if TYPE_CHECKING:
    from fuzzylang.model.rulebase import RuleBase

type Errors = Iterator[Diagnostic]

_MISSING_SYNONYMS = (MISSING, "null", "nan", "na", "nil", "empty", "blank", "unknown", "absent")


class ReferenceValidator:
    """Validates references against the variables of a rule-base whose constants are inlined."""

    def __init__(
        self,
        rulebase: RuleBase,
        terms: Mapping[str, Sequence[Term]],
        constant_names: list[str],
        unresolved_variables: set[str],
    ) -> None:
        # These inherit terms that are not known, so no term of theirs is reported as unknown.
        self._unresolved_variables = unresolved_variables
        self._variables = rulebase.get_variables()
        self._outputs = {output.name: output for output in rulebase.outputs}
        self._terms = {name: {term.name: term for term in terms[name]} for name in terms}
        self._options = inherit_options(rulebase, terms)
        self._type2_outputs = find_type2_outputs(rulebase, terms)
        self._constant_names = constant_names
        # Large rule-bases repeat a few clauses many times. Each is (variable, term, is_premise).
        self._valid_clause_ids: set[int] = set()
        self._valid_clauses: set[tuple[str, str | None, bool]] = set()

    def validate_variable(self, variable: Variable, path: ModelPath) -> Errors:
        """Yield the errors in a variable's formulas, inherited terms and defuzzifier."""
        if isinstance(variable, Derived):
            yield from self._validate_formula(variable.formula, (*path, "formula"))
        for index, term in enumerate(variable.terms):
            term_path = (*path, "terms", index)
            for field, formula in term.get_formulas().items():
                yield from self._validate_formula(formula, (*term_path, field), variable)
                if not isinstance(variable, Output):
                    yield from _validate_constant_membership(
                        term.name, formula, (*term_path, field)
                    )
            if term.formula and term.upper_formula:
                yield from validate_interval(
                    term.formula, term.upper_formula, (*term_path, "formula")
                )
            if variable.like and term.name in self._terms[variable.like]:
                message = f'{variable.name} already has a term "{term.name}", from {variable.like}'
                yield make_error("duplicate-name", (*term_path, "name"), message, "rename it.")
        if variable.like:
            yield from self._validate_inherited_terms(variable, variable.like, (*path, "like"))
        if isinstance(variable, Output) and not variable.categories:
            yield from self._validate_defuzzifier(variable, path)
        if isinstance(variable, Output) and variable.name in self._type2_outputs:
            subpath = ("options", "defuzzifier") if variable.options.defuzzifier else ("name",)
            defuzzifier = self._options[variable.name].defuzzifier
            yield from validate_type2_defuzzifier(variable, defuzzifier, (*path, *subpath))

    def validate_rule(self, rule: Rule, path: ModelPath) -> Errors:
        """Yield the errors in one rule."""
        if rule.label is not None:
            yield from validate_label(rule.label, (*path, "label"))
        if not 0 <= rule.weight <= 1:
            message = f"a weight of {rule.weight:g} is not from 0 to 1"
            yield make_error("bad-value", (*path, "weight"), message, "divide all by the largest.")
        if rule.options is not NO_OPTIONS:
            yield from validate_options(rule.options, "rule", path)
        if not self._is_known_conjunction(rule.premise):
            yield from self._validate_premise(rule, (*path, "premise"))
        for index, conclusion in enumerate(rule.conclusions):
            key = (conclusion.variable, conclusion.term, False)
            if conclusion.hedges or key not in self._valid_clauses:
                yield from self._validate_clause(conclusion, (*path, "conclusions", index))

    def _validate_inherited_terms(self, variable: Variable, source: str, path: ModelPath) -> Errors:
        hint = f"remove `like`, and declare the terms of {variable.name}."
        changes_kind = (source in self._outputs) != (variable.name in self._outputs)
        for name, source_term in self._terms[source].items():
            term = self._terms[variable.name][name]
            if source_term.formula and changes_kind:
                message = f"{name} is a formula, which means a value only on an output"
                yield make_error("bad-formula", path, message, hint)
            elif any(
                any(validate_shape(bound.shape, bound.parameters, ()))
                for bound in (term, term.lower)
                if bound and bound.shape
            ):
                message = f"the term {name} is too narrow or too wide for {variable.name}'s range"
                yield make_error("bad-range", path, message, hint)

    def _validate_defuzzifier(self, output: Output, path: ModelPath) -> Errors:
        name = self._options[output.name].defuzzifier
        defuzzifier = DEFUZZIFIERS.get(name)
        terms = self._terms[output.name].values()
        if output.range is None and (
            any(term.shape not in (None, "singleton") for term in terms)
            or (defuzzifier and defuzzifier.needs_range)
            or output.options.outside == "clamp"
        ):
            hint = f"write: output {output.name} in [low, high]"
            yield make_error("bad-range", (*path, "name"), f"{output.name} needs a range", hint)
        if output.options.samples and not (defuzzifier and defuzzifier.reads_aggregate):
            path = (*path, "options", "samples")
            yield make_error("bad-option", path, f"{name} takes no samples", "remove the option.")

    def _validate_formula(
        self, formula: Formula, path: ModelPath, term_owner: Variable | None = None
    ) -> Errors:
        if len(formula.postfix) > MAX_NESTING // 2 and formula.compute_depth() > MAX_NESTING:
            yield _make_nesting_error(path)
        arguments = formula.get_variables()
        for name in arguments:
            variable = self._variables.get(name)
            if isinstance(variable, Input) and not variable.categories:
                continue
            name_path = (*path, "postfix", formula.postfix.index(name))
            if variable is None:
                yield self._make_unknown_variable_error(name, name_path)
            elif isinstance(term_owner, Input) and not isinstance(variable, Input):
                kind = "output" if name in self._outputs else "derived variable"
                message = f"an input's term cannot read the {kind} {name}"
                hint = f"test {name} in the rule instead."
                yield make_error("bad-formula", name_path, message, hint)
            else:
                yield from _validate_numeric(variable, "bad-formula", name_path)
        if not arguments and not math.isfinite(formula.compute_value({})):
            hint = "check the arithmetic."
            yield make_error("bad-formula", path, "this has no finite value", hint)

    def _make_unknown_variable_error(self, name: str, path: ModelPath) -> Diagnostic:
        in_formula = "postfix" in path
        known = [*self._variables, *(self._constant_names if in_formula else ())]
        hint = format_suggestion(name, known, "The variables are")
        if in_formula and any(part in known for part in name.split("-")):
            hint = _format_subtraction_hint(name)
        elif (
            in_formula
            and "conclusions" in path
            and any(name in self._terms[y] for y in self._outputs)
        ):
            hint = (
                f"{name} is a term, which cannot be in a formula. To weaken the rule, write: "
                f"... is {name} with weight = 0.5"
            )
        elif in_formula and any(name in terms for terms in self._terms.values()):
            hint = f"{name} is a term, which only a rule can test, as in: If x is not {name}"
        elif in_formula and name in SHAPES:
            hint = f"a shape takes numbers: {name}({', '.join(SHAPES[name].parameters)})"
        elif name in self._constant_names:
            hint = f"{name} is a constant: write a variable first, as in: If x > {name}"
        return make_error("unknown-variable", path, f'there is no variable "{name}"', hint)

    def _is_known_conjunction(self, premise: Premise) -> bool:
        """Return whether `premise` only joins clause objects that an earlier rule validated."""
        if premise.kind != "and" or premise.norm is not None:
            return False
        return self._valid_clause_ids.issuperset(map(id, premise.operands))

    def _validate_premise(self, rule: Rule, path: ModelPath) -> Errors:
        for node, subpath, depth in walk_premise(rule.premise):
            if depth > MAX_NESTING:
                yield _make_nesting_error(path)
                break
            if node.kind == "is":
                key = (node.variable, node.term, True)
                if node.hedges or node.concluded or key not in self._valid_clauses:
                    yield from self._validate_clause(node, (*path, *subpath))
                else:
                    self._valid_clause_ids.add(id(node))
            elif node.kind == "comparison":
                yield from self._validate_comparison(node, (*path, *subpath, "variable"))
            elif node.kind == "hedged":
                yield from _validate_hedge(node.hedge, (*path, *subpath, "hedge"))
            elif node.kind == "otherwise" or node.kind == "always":
                if depth:
                    message = f"{node.kind.title()} must be the whole premise"
                    yield make_error("bad-premise", path, message, "give it a rule of its own.")
            elif node.norm is not None:
                yield from validate_choice(node.kind, node.norm, (*path, *subpath, "norm"))

    def _validate_comparison(self, comparison: Comparison, path: ModelPath) -> Errors:
        if variable := self._variables.get(comparison.variable):
            yield from _validate_numeric(variable, "bad-premise", path)
        else:
            yield self._make_unknown_variable_error(comparison.variable, path)

    def _validate_clause(self, clause: Is | Conclusion, path: ModelPath) -> Errors:
        name = clause.variable
        errors = list(_validate_hedges(clause.hedges, path))
        if name not in self._variables:
            errors.append(self._make_unknown_variable_error(name, (*path, "variable")))
        elif clause.term is not None and clause.term not in self._terms[name]:
            if name in self._unresolved_variables:
                pass
            elif not (isinstance(clause, Is) and clause.term == MISSING and not clause.concluded):
                errors.append(self._make_unknown_term_error(clause, clause.term, (*path, "term")))
            elif name in self._outputs:
                message = f"{name} is an output, so it cannot be missing"
                hint = f"give {name} a default, or test the input that can be missing."
                errors.append(make_error("bad-premise", (*path, "term"), message, hint))
        elif isinstance(clause, Is):
            errors += self._validate_condition(clause, path)
        else:
            errors += self._validate_conclusion(clause, path)
        if not errors and clause.term and not getattr(clause, "concluded", False):
            self._valid_clauses.add((name, clause.term, isinstance(clause, Is)))
        yield from errors

    def _make_unknown_term_error(
        self, clause: Is | Conclusion, term: str, path: ModelPath
    ) -> Diagnostic:
        name = clause.variable
        hint = format_suggestion(term, self._terms[name], "Its terms are")
        hint = hint or f"declare it below {name}: {term} = triangle(left, peak, right)"
        if owners := [other for other, terms in self._terms.items() if term in terms]:
            hint += f"\n{term} is a term of {format_list(owners, 3)}."
        known = {*self._variables, *self._constant_names}
        if "-" in term and all(part in known or part.isdigit() for part in term.split("-")):
            hint = _format_subtraction_hint(term)
        if isinstance(clause, Is) and not self._variables[name].categories:
            if names.parse_category_number(term) is not None:
                hint = f"declare a triangle that peaks at {term}, or compare: {name} >= {term}"
            elif term in self._constant_names:
                hint = f"{term} is a constant, so compare with it: {name} >= {term}"
        if isinstance(clause, Is) and term.lower() in _MISSING_SYNONYMS:
            hint = f"to test for a missing value, write: {name} is {MISSING}"
        if isinstance(clause, Is) and term.lower() in ("any", "none"):
            hint = f"if {name} does not matter to this rule, leave its test out."
            hint += f"\nTo test for a missing value, write: {name} is {MISSING}"
        return make_error("unknown-term", path, f'{name} has no term "{term}"', hint)

    def _validate_condition(self, clause: Is, path: ModelPath) -> Errors:
        name = clause.variable
        if clause.concluded:
            if name not in self._outputs:
                message = f"{name} is {self._describe_kind(name)}, so no rule concludes it"
                yield make_error("bad-premise", (*path, "variable"), message, 'remove "concluded".')
        elif name in self._outputs and self._terms[name][clause.term].formula:
            message = f"{clause.term} is a value of {name}, not a set to test it by"
            hint = f"test a shape, or write: {name} is concluded {clause.term}"
            yield make_error("bad-premise", (*path, "term"), message, hint)

    def _describe_kind(self, name: str) -> str:
        return "an input" if isinstance(self._variables[name], Input) else "a derived variable"

    def _validate_conclusion(self, conclusion: Conclusion, path: ModelPath) -> Errors:
        name = conclusion.variable
        if name not in self._outputs:
            message = f"{name} is {self._describe_kind(name)}, so a rule cannot conclude it"
            hint = format_suggestion(name, self._outputs, "The outputs are")
            yield make_error("bad-conclusion", (*path, "variable"), message, hint)
            return
        output, term = self._outputs[name], self._terms[name].get(conclusion.term or "")
        formula = term.formula if term else conclusion.formula
        path = (*path, "term" if term else "formula")
        if output.categories and formula:
            message = f"{name} has classes, so a rule cannot conclude a number or a formula"
            hint = f"conclude one of {format_list(output.categories)}."
            yield make_error("bad-conclusion", path, message, hint)
            return
        if conclusion.formula:
            yield from self._validate_formula(conclusion.formula, path)
            if upper := conclusion.upper_formula:
                yield from self._validate_formula(upper, (*path[:-1], "upper_formula"))
                yield from validate_interval(conclusion.formula, upper, path)
        defuzzifier = DEFUZZIFIERS.get(self._options[name].defuzzifier)
        if output.categories:
            if any(hedge.name != "scale" for hedge in conclusion.hedges):
                hint = "put the hedge on the premise: If very (...) Then ..."
                yield make_error("bad-conclusion", path, "a class takes no hedge but scale", hint)
        elif conclusion.hedges and (formula or output.range is None):
            hint = "put the hedge on the premise: If very (...) Then ..."
            yield make_error("bad-conclusion", path, "a hedge cannot change a crisp value", hint)
        elif defuzzifier is None or defuzzifier.accepts_formulas:
            return
        elif formula and (formula.get_variables() or defuzzifier.weight is Weight.AREA):
            kind = "formula" if formula.get_variables() else "number"
            message = f"{defuzzifier.name} needs a shape, but this is a {kind}"
            hint = f"conclude a shape, or give {name} the defuzzifier center-average."
            yield make_error("bad-conclusion", path, message, hint)
        elif defuzzifier.position is Position.INVERSE and term and not _is_invertible(term):
            message = (
                f"{defuzzifier.name} needs a term that only rises or only falls, not {term.name}"
            )
            yield make_error("bad-conclusion", path, message, "use a ramp, s-curve or sigmoid.")


def _validate_numeric(variable: Variable, code: str, path: ModelPath) -> Errors:
    """Yield an error if a variable that is read as a number has categories that are not numbers."""
    if any(names.parse_category_number(category) is None for category in variable.categories):
        message = f"{variable.name} has categories, which are not numbers"
        hint = f"test one in a rule: If {variable.name} is {variable.categories[0]}"
        yield make_error(code, path, message, hint)


def _validate_hedge(hedge: Hedge, path: ModelPath) -> Errors:
    name, amount = hedge.name, hedge.amount
    if name not in HEDGES:
        hint = format_suggestion(name, HEDGES, "The hedges are")
        yield make_error("unknown-hedge", path, f'there is no hedge "{name}"', hint)
    elif name not in HEDGES_WITH_AMOUNT:
        if amount is not None:
            yield make_error("bad-value", path, f"{name} takes no amount", f"write just {name}.")
    elif amount is None or amount <= 0 or (name == "scale" and amount > 1):
        message = f"{name} takes an amount above 0{' and at most 1' if name == 'scale' else ''}"
        yield make_error("bad-value", path, message, f"for example: {name}(0.5)")


def _validate_hedges(hedges: Sequence[Hedge], path: ModelPath) -> Errors:
    if len(hedges) > MAX_NESTING:
        yield _make_nesting_error(path)
        return
    for index, hedge in enumerate(hedges):
        yield from _validate_hedge(hedge, (*path, "hedges", index))


def _validate_constant_membership(name: str, formula: Formula, path: ModelPath) -> Errors:
    match formula.postfix:
        case [float(value)] if not 0 <= value <= 1:
            message = f"an input's term is a membership, from 0 to 1, so it cannot be {value:g}"
            hint = f"write a shape, such as a triangle, or singleton({value:g}) for that one value."
            hint += f"\nAn option follows the declaration: with missing = {value:g}" * (
                name == MISSING
            )
            yield make_error("bad-formula", path, message, hint)


def _make_nesting_error(path: ModelPath) -> Diagnostic:
    return replace(make_nesting_error().diagnostics[0], path=path)


def _format_subtraction_hint(name: str) -> str:
    return f"names take hyphens, so a subtraction needs spaces: {name.replace('-', ' - ')}"


def _is_invertible(term: Term) -> bool:
    """Return whether a term is crisp or monotone. An invalid shape is reported elsewhere."""
    if term.shape in (None, "singleton") or any(validate_shape(term.shape, term.parameters, ())):
        return True
    shape = SHAPES[term.shape]
    if shape.corners:
        corners = list(shape.corners(*term.parameters))
        # A vertical edge at either end, as in triangle(0, 0, 5), only closes the slope.
        levels = [y for (a, y0), (b, y1) in pairwise(corners) if a < b for y in (y0, y1)]
    else:
        points = [-1e300, *shape.compute_knots(term.parameters), 1e300]
        levels = [shape.compute_membership(x, term.parameters) for x in points]
    return len(set(levels)) > 1 and sorted(levels) in (levels, levels[::-1])
