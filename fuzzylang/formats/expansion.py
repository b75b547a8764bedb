"""Construction of an `ExportSystem` from the IR, expanding the constructs that no format has."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import assert_never

from fuzzylang import ir
from fuzzylang.defuzzifiers import SMALLEST_OF_MAXIMA, Weight
from fuzzylang.diagnostics import ModelPath, RuleBaseError, get_source_map
from fuzzylang.formats import premises, term_conversion
from fuzzylang.formats.premises import NOT
from fuzzylang.formats.rewrites import normalize_defuzzifier
from fuzzylang.formats.terms import make_step
from fuzzylang.formats.writer_ir import ExportRule, ExportSystem, ExportVariable, format_number
from fuzzylang.geometry import membership
from fuzzylang.model import (
    Conclusion,
    Formula,
    Hedge,
    Hedged,
    Is,
    LowerShape,
    Premise,
    RuleBase,
    Term,
)
from fuzzylang.model.names import sanitize_name, sanitize_names

_MAX_FORMULA_LENGTH = 10_000
_MAX_CLASS_SPACINGS = 24
"""With more, the 100 samples that tools take could miss a class."""


def build_export_system(
    rulebase: RuleBase, format: str, description: str, *, allow_type2: bool = False
) -> ExportSystem:
    """Return `rulebase` with only inputs, outputs, shapes, formulas and `If` rules.

    Only with `allow_type2` may a shape have a lower membership.
    """
    system = ExportSystem(
        name=rulebase.name,
        format=format,
        description=description,
        source_map=get_source_map(rulebase),
    )
    _Expander(rulebase, system, allow_type2).populate_system()
    for output in system.outputs:
        normalize_defuzzifier(system, output)
    return system


def describe_category_codes(rulebase: RuleBase) -> Iterable[str]:
    """Yield, for each variable with categories or classes, the numbers that replace them."""
    for variable in ir.resolve_rulebase(rulebase).variables:
        if variable.categories:
            pairs = zip(variable.categories, variable.codes, strict=True)
            codes = ", ".join(f"{format_number(code)} = {category}" for category, code in pairs)
            message = f"{variable.name} is written as a number: {codes}."
            if isinstance(variable, ir.Output):
                message += " Other tools sample the output: round to the nearest code."
            yield message


def _convert_hedges(hedges: Iterable[membership.Hedge]) -> tuple[Hedge, ...]:
    return tuple(Hedge(name=hedge.name, amount=hedge.amount or None) for hedge in hedges)


def _scale_premise(premise: Premise, weight: float) -> Premise:
    """As `apply_weight`, but scale only the first factor of a product, which needs no bracket."""
    if premise.kind == "and" and premise.norm == "product":
        first, *others = premise.operands
        return premise.replace(operands=(premises.apply_weight(first, weight), *others))
    return premises.apply_weight(premise, weight)


def _make_category_terms(names: Sequence[str], codes: Sequence[float]) -> Iterable[Term]:
    """Yield triangles that are 1 at their own code and 0 at every other."""
    points = [min(codes) - 1, *sorted(codes), max(codes) + 1]
    corners = {points[index + 1]: points[index : index + 3] for index in range(len(codes))}
    for name, code in zip(names, codes, strict=False):
        yield Term(name=name, shape="triangle", parameters=tuple(corners[code]))


class _Expander:
    """Converts the IR of one rule-base. The model provides only locations and layout."""

    def __init__(self, rulebase: RuleBase, system: ExportSystem, allow_type2: bool) -> None:
        self._rulebase, self._system, self._allow_type2 = rulebase, system, allow_type2
        self._resolved = ir.resolve_rulebase(rulebase)
        self._term_indices = {
            name: {term.name: index for index, term in enumerate(variable.terms)}
            for name, variable in rulebase.get_variables().items()
        }
        self._paths: dict[str, ModelPath] = {
            variable.name: (section, index)
            for section in ("inputs", "outputs", "derived")
            for index, variable in enumerate(getattr(rulebase, section))
        }
        self._derived_formulas: dict[str, Formula] = {}
        self._term_names: dict[int, list[str]] = {}
        # The IR shares equal leaves and conclusions, so each is converted once, by id.
        self._clauses: dict[int, Is] = {}
        self._conclusions: dict[int, Conclusion] = {}

    def populate_system(self) -> None:
        resolved, system = self._resolved, self._system
        for variable in resolved.variables:
            if variable.outside == "error":
                path = self._paths[variable.name]
                raise system.make_unsupported_error("outside = error", "use keep or clamp.", path)
        if resolved.is_type2:
            self._validate_type2()
            system.is_type2 = True
        for stage in resolved.stages:
            if isinstance(stage, ir.Derived):
                self._derived_formulas[stage.name] = self._expand_derived(stage)
        for variable in (*resolved.inputs, *resolved.outputs):
            system.variables[variable.name] = self._convert_variable(variable)
        system.stages = [
            system.variables[stage.name]
            for stage in resolved.stages
            if isinstance(stage, ir.Output)
        ]
        self._convert_rules()
        for variable in resolved.inputs:
            if variable.is_optional:
                feature = f"the option missing on {variable.name}"
                raise self._make_missing_error(feature, self._paths[variable.name])

    def _validate_type2(self) -> None:
        """Raise for an interval, or for a lower membership that the format lacks."""
        make_error = self._system.make_unsupported_error
        for variable in self._resolved.variables:
            for term in (term for term in variable.terms if term.is_type2):
                path, clause = (
                    self._get_term_path(variable, term),
                    f"{variable.name} is {term.name}",
                )
                if isinstance(term, ir.FormulaTerm):
                    raise make_error(f"a type-2 interval ({clause})", "use one value.", path)
                if not self._allow_type2:
                    hint = "remove lower, lower-height and lower-lag."
                    raise make_error(f"an interval type-2 term ({clause})", hint, path)
                if isinstance(variable, ir.Derived):
                    raise self._make_derived_error(variable, "which has type-2 terms")
                if isinstance(variable, ir.Output) and variable.defuzzifier.is_crisp:
                    feature = f"a type-2 shape under {variable.defuzzifier.name} ({clause})"
                    raise make_error(feature, "conclude a number, or use centroid.", path)
        for index, rule in enumerate(self._rulebase.rules):
            if any(conclusion.upper_formula for conclusion in rule.conclusions):
                feature = "a type-2 interval as a conclusion"
                raise make_error(feature, "use one value.", ("rules", index))

    def _get_term_path(self, variable: ir.Variable, term: ir.Term) -> ModelPath:
        """Return the path of a declared term; for any other, that of its variable."""
        path, index = self._paths[variable.name], self._term_indices[variable.name].get(term.name)
        return path if index is None else (*path, "terms", index)

    def _make_missing_error(self, feature: str, path: ModelPath) -> RuleBaseError:
        hint = "the format has no missing values. Remove it, and fill them in before evaluating."
        return self._system.make_unsupported_error(feature, hint, path)

    def _expand_formula(self, expression: ir.Expression) -> Formula:
        return expression.formula.substitute_names(self._derived_formulas)

    def _expand_derived(self, variable: ir.Derived) -> Formula:
        postfix = self._expand_formula(variable.expression).postfix
        if len(postfix) > _MAX_FORMULA_LENGTH:
            raise self._make_derived_error(variable, "whose formula is too long to inline")
        if variable.outside == "clamp":
            postfix += (variable.range[0], "max()", variable.range[1], "min()")
        return Formula(postfix=postfix)

    def _make_derived_error(self, variable: ir.Derived, reason: str) -> RuleBaseError:
        feature = f"the derived variable {variable.name}, {reason}"
        hint = "declare it as an input, and compute it before evaluating."
        return self._system.make_unsupported_error(feature, hint, self._paths[variable.name])

    def _convert_term(self, term: ir.Term, name: str) -> Term:
        match term:
            case ir.FormulaTerm():
                return Term(name=name, formula=self._expand_formula(term.expression))
            case ir.ShapeTerm(function=function, lower_bound=bound):
                lower = None
                if bound and bound.shape:
                    lower = LowerShape(shape=bound.shape.name, parameters=bound.parameters)
                return Term(
                    name=name,
                    shape=function.shape.name,
                    parameters=function.parameters,
                    height=function.height,
                    lower=lower,
                    lower_height=bound.height if bound else None,
                    lower_lag=bound.lag if bound else None,
                )

    def _convert_variable(self, source: ir.Variable) -> ExportVariable:
        path = self._paths[source.name]
        variable = ExportVariable(
            name=source.name,
            path=path,
            range=source.range,
            unit=source.unit,
            outside=source.outside,
        )
        names = [term.name for term in source.terms]
        # A category may be a number, which is not a valid name.
        names = sanitize_names(names, "category") if source.categories else names
        self._term_names[source.index] = names
        for name, term in zip(names, source.terms, strict=True):
            variable.terms[name] = self._convert_term(term, name)
            variable.term_paths[name] = self._get_term_path(source, term)
        if isinstance(source, ir.Output):
            variable.defuzzifier, variable.aggregation = source.defuzzifier, source.aggregation
            variable.samples, variable.hold = source.samples, source.hold
            if source.is_type2:
                variable.type_reduction = source.type_reduction
            if source.default is not None and not math.isnan(source.default):
                variable.default = source.default
            if source.categories:
                self._expand_classes(variable, source.codes)
        elif source.categories:
            variable.codes = source.codes
            for name in names[len(source.codes) :]:
                variable.terms[name] = term_conversion.remove_collinear_points(variable.terms[name])
                self._system.expansions[variable.term_paths[name]] = "a term on categories"
            variable.terms |= {t.name: t for t in _make_category_terms(names, source.codes)}
        return variable

    def _expand_classes(self, output: ExportVariable, codes: Sequence[float]) -> None:
        """Give each class a rectangle that starts at its code.

        The height of the aggregated set there is the class's score, so the smallest of maxima is
        the code of the highest score, and on a tie the first.
        """
        spacing = min((b - a for a, b in pairwise(codes)), default=1.0)
        # MATLAB's som takes the smallest magnitude, so negative codes would break ties wrongly.
        if spacing < 0 or codes[0] < 0 or codes[-1] - codes[0] > _MAX_CLASS_SPACINGS * spacing:
            hint = (
                f"use at most {_MAX_CLASS_SPACINGS + 1} classes. If they are numbers, make them "
                "non-negative, increasing and evenly spaced."
            )
            feature = f"the classes of {output.name}"
            raise self._system.make_unsupported_error(feature, hint, output.path)
        for name, code in zip(output.terms, codes, strict=False):
            parameters = (code, code + spacing / 2)
            output.terms[name] = Term(name=name, shape="rectangle", parameters=parameters)
        output.range, output.defuzzifier = (codes[0], codes[-1] + spacing / 2), SMALLEST_OF_MAXIMA
        self._system.expansions[output.path] = f"the classes of {output.name}"

    def _convert_rules(self) -> None:
        system = self._system
        parts = [(rule, output) for output in self._resolved.outputs for rule in output.rules]
        parts.sort(key=lambda part: (part[0].index, part[0].conclusion_index))
        nodes = ir.iterate_nodes(*(rule.premise for rule, _ in parts))
        output_indices = {output.index for output in self._resolved.outputs}
        is_chained = len(output_indices) > 1 and any(
            isinstance(node, ir.Membership | ir.Concluded) and node.variable in output_indices
            for node in nodes
        )

        def get_group_key(part: tuple[ir.Rule, ir.Output]) -> tuple[object, ...]:
            """Consecutive conclusions with equal keys stay in one rule."""
            rule, output = part
            written = self._rulebase.rules[rule.index].options
            return (
                rule.index,
                rule.premise,
                rule.conclusion.implication,
                None if written.and_ else output.t_norm,
                None if written.or_ else output.s_norm,
                output.defuzzifier,
                output.aggregation,
                is_chained and output.index,
            )

        for _, group in groupby(parts, get_group_key):
            (rule, output), *_ = members = list(group)
            path = ("rules", rule.index)
            ignores_implication = output.defuzzifier.weight is Weight.STRENGTH
            system.rules.append(
                ExportRule(
                    self._convert_premise(rule.premise, path),
                    tuple(self._convert_conclusion(*member) for member in members),
                    rule.weight,
                    None if ignores_implication else rule.conclusion.implication,
                    path,
                    self._rulebase.rules[rule.index].label,
                )
            )
        if is_chained:
            system.sort_rules_by_stage()

    def _convert_conclusion(self, rule: ir.Rule, output: ir.Output) -> Conclusion:
        source = rule.conclusion
        if id(source) not in self._conclusions:
            if source.term is not None:
                name = self._term_names[output.index][source.term]
            else:
                assert isinstance(source, ir.FormulaConclusion)
                term = Term(name="value", formula=self._expand_formula(source.expression))
                variable = self._system.variables[output.name]
                name = variable.add_term(term, f"value-{rule.index + 1}", ("rules", rule.index))
            hedges = _convert_hedges(source.hedges) if isinstance(source, ir.SetConclusion) else ()
            self._conclusions[id(source)] = Conclusion(
                variable=output.name, term=name, hedges=hedges
            )
        return self._conclusions[id(source)]

    def _convert_premise(self, node: ir.Premise, path: ModelPath) -> Premise:
        match node:
            case ir.Membership() | ir.Concluded():
                if id(node) not in self._clauses:
                    self._clauses[id(node)] = self._convert_clause(node, path)
                return self._clauses[id(node)]
            case ir.Conjunction() | ir.Disjunction():
                kind = "and" if isinstance(node, ir.Conjunction) else "or"
                operands = [self._convert_premise(operand, path) for operand in node.operands]
                return premises.join_premises(kind, operands, node.norm)
            case ir.Hedged():
                operand = self._convert_premise(node.operand, path)
                if node.hedge.name == "not" and isinstance(node.operand, ir.Comparison):
                    return premises.negate_premise(operand)
                return Hedged(hedge=_convert_hedges([node.hedge])[0], operand=operand)
            case ir.Comparison():
                return self._expand_comparison(node, path)
            case ir.Otherwise():
                return self._expand_otherwise(self._resolved.get_output(node.variable), path)
            case ir.Always():
                self._system.expansions[path] = "Always"
                return self._add_constant_clause(path)
            case ir.IsMissing():
                raise self._make_missing_error('the condition "is missing"', path)
            case ir.IfMissing():  # `populate_system` refuses the option that causes it.
                return self._convert_premise(node.operand, path)
            case _:
                assert_never(node)

    def _convert_clause(self, node: ir.Membership | ir.Concluded, path: ModelPath) -> Is:
        variable, hedges = self._resolved.variables[node.variable], _convert_hedges(node.hedges)
        if isinstance(variable, ir.Derived):
            term = self._resolved.get_term(node)
            return self._add_input_term(variable, self._convert_term(term, term.name), hedges)
        is_concluded = isinstance(node, ir.Concluded)
        if is_concluded:
            self._system.concluded_reads.add(variable.name)
        elif isinstance(variable, ir.Output):
            self._system.value_reads.setdefault(variable.name, path)
        name = self._term_names[node.variable][node.term]
        return Is(variable=variable.name, term=name, hedges=hedges, concluded=is_concluded)

    def _add_input_term(self, derived: ir.Derived, term: Term, hedges: tuple[Hedge, ...]) -> Is:
        """Return a clause on the input that `derived` reads, equal to `derived is term`."""
        argument = self._derived_formulas[derived.name]
        names = (term.formula or argument).get_variables()
        # In fuzzylite 6.0 the formula of an input's term can read only that input.
        if len(names) != 1 or not self._system.variables[names[0]].is_input:
            raise self._make_derived_error(derived, "which is not a function of one input")
        composed = term if term.formula else term_conversion.compose_term(term, argument)
        if composed is None:
            raise self._make_derived_error(derived, f"whose term {term.name} is curved")
        path = self._paths[derived.name]
        self._system.expansions[path] = f"the derived variable {derived.name}"
        name = self._system.variables[names[0]].add_term(
            composed, f"{derived.name}-{term.name}", path
        )
        return Is(variable=names[0], term=name, hedges=hedges)

    def _expand_comparison(self, node: ir.Comparison, path: ModelPath) -> Is:
        """Return a clause on a step. A step is 1 at its edge, so `>` is written as `not <=`."""
        variable, is_rising = self._resolved.variables[node.variable], node.operator in (">=", "<")
        hedges = (NOT,) if node.operator in ("<", ">") else ()
        threshold = format_number(node.threshold)
        name = f"at {'least' if is_rising else 'most'} {threshold.replace('-', 'minus ')}"
        shape, parameters = make_step(node.threshold, is_rising)
        term = Term(name=sanitize_name(name, "step"), shape=shape, parameters=tuple(parameters))
        if isinstance(variable, ir.Derived):
            return self._add_input_term(variable, term, hedges)
        feature = f"the comparison {variable.name} {node.operator} {threshold}"
        if isinstance(variable, ir.Output):
            hint = "write each stage to its own file."
            raise self._system.make_unsupported_error(f"{feature} on an output", hint, path)
        path = (*path, "premise")
        self._system.expansions[path] = "a comparison"
        name = self._system.variables[variable.name].add_term(term, term.name, path)
        return Is(variable=variable.name, term=name, hedges=hedges)

    def _expand_otherwise(self, output: ir.Output, path: ModelPath) -> Premise:
        """Return `not (strength or strength or ...)` over the other rules, with `or` as max."""
        self._system.expansions[path] = "Otherwise"
        strengths = [
            _scale_premise(self._convert_premise(r.premise, ("rules", r.index)), r.weight)
            for r in output.conditional_rules
            if r.weight
        ]
        if strengths:
            return premises.negate_premise(premises.join_premises("or", strengths, "max"))
        return self._add_constant_clause(path)

    def _add_constant_clause(self, path: ModelPath) -> Is:
        """Return a clause whose degree is 1 for every value of the first input."""
        variable = self._system.inputs[0]
        name = variable.add_term(
            term_conversion.make_points_term("always", [(0, 1)]), "always", path
        )
        return Is(variable=variable.name, term=name)
