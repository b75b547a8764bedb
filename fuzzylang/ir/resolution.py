"""Resolution of a `RuleBase` into a `System`."""

import math
import weakref
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import Any

from fuzzylang import model
from fuzzylang.defuzzifiers import TypeReduction, get_defuzzifier
from fuzzylang.geometry.membership import Hedge, MembershipFunction, apply_hedges
from fuzzylang.ir import premises
from fuzzylang.ir.expressions import Expression
from fuzzylang.ir.premises import IfMissing, Premise
from fuzzylang.ir.requirements import resolve_requirement
from fuzzylang.ir.system import (
    Conclusion,
    Derived,
    FormulaConclusion,
    FormulaTerm,
    Input,
    LowerBound,
    Output,
    Rule,
    SetConclusion,
    ShapeTerm,
    System,
    Term,
)
from fuzzylang.model.constants import inline_constants
from fuzzylang.model.dependencies import find_dependencies
from fuzzylang.model.expansion import expand_terms
from fuzzylang.model.inheritance import inherit_options
from fuzzylang.model.names import find_category
from fuzzylang.model.options import SKIP
from fuzzylang.model.rules import MISSING, find_distinct_operands
from fuzzylang.model.type2 import find_type2_outputs
from fuzzylang.model.variables import compute_category_codes
from fuzzylang.shapes import SHAPES

# By id, since hashing a rule-base would take as long as resolving it.
_SYSTEMS: dict[int, System] = {}


def resolve_rulebase(rulebase: model.RuleBase) -> System:
    """Return the resolved form of a rule-base. It is cached for as long as the rule-base lives."""
    if (system := _SYSTEMS.get(id(rulebase))) is None:
        system = _SYSTEMS[id(rulebase)] = _Resolver(inline_constants(rulebase)).build_system()
        weakref.finalize(rulebase, _SYSTEMS.pop, id(rulebase), None)
    return system


def resolve_hedges(hedges: Iterable[model.Hedge]) -> tuple[Hedge, ...]:
    """Return the resolved form of written hedges."""
    return tuple(Hedge(hedge.name, float(hedge.amount or 0.0)) for hedge in hedges)


def resolve_membership(term: model.Term, hedges: Iterable[model.Hedge] = ()) -> MembershipFunction:
    """Return the membership function of a written term that is a shape."""
    assert term.shape is not None
    parameters = tuple(map(float, term.parameters))
    return MembershipFunction(
        SHAPES[term.shape], parameters, float(term.height), resolve_hedges(hedges)
    )


class _Resolver:
    """Resolves one rule-base, whose constants are inlined."""

    def __init__(self, rulebase: model.RuleBase) -> None:
        self._rulebase = rulebase
        self._indices = {name: index for index, name in enumerate(rulebase.get_variables())}
        written_terms = expand_terms(rulebase)
        self._options = inherit_options(rulebase, written_terms)
        self._type2_outputs = find_type2_outputs(rulebase, written_terms)
        self._stage_order = list(
            TopologicalSorter(find_dependencies(rulebase, written_terms)).static_order()
        )
        self._parameter_count = len(rulebase.rules)
        self._terms = {
            name: tuple(map(self._resolve_term, terms)) for name, terms in written_terms.items()
        }
        self._term_indices = {
            name: {term.name: index for index, term in enumerate(terms)}
            for name, terms in self._terms.items()
        }
        self._class_outputs = {output.name for output in rulebase.outputs if output.categories}
        self._source_inputs = self._find_source_inputs()
        self._skipped_inputs = self._find_skipped_inputs()
        # Large rule-bases repeat a few clauses many times, so equal nodes are shared.
        self._leaves: dict[tuple[Any, ...], Premise] = {}
        self._leaves_by_id: dict[bool, dict[int, Premise]] = {False: {}, True: {}}
        """The same, by `is_negated` and the id of the written clause, which is faster to hash."""
        self._conclusions: dict[tuple[Any, ...], Conclusion] = {}

    def build_system(self) -> System:
        rulebase = self._rulebase
        rules: dict[str, list[Rule]] = {output.name: [] for output in rulebase.outputs}
        for index, rule in enumerate(rulebase.rules):
            for conclusion_index, conclusion in enumerate(rule.conclusions):
                rules[conclusion.variable].append(self._resolve_rule(rule, index, conclusion_index))
        derived = tuple(
            Derived(**self._get_common_fields(v), expression=self._resolve_formula(v.formula))
            for v in rulebase.derived
        )
        return System(
            name=rulebase.name,
            inputs=tuple(map(self._resolve_input, rulebase.inputs)),
            outputs=tuple(self._resolve_output(v, rules[v.name]) for v in rulebase.outputs),
            derived=derived,
            stage_order=tuple(self._indices[name] for name in self._stage_order),
            rule_count=len(rulebase.rules),
            parameter_count=self._parameter_count,
            requirements=tuple(
                resolve_requirement(item, rulebase.get_variables())
                for item in rulebase.requirements
            ),
        )

    def _allocate_parameters(self, count: int) -> int:
        self._parameter_count += count
        return self._parameter_count - count

    def _resolve_formula(self, formula: model.Formula) -> Expression:
        offset = self._allocate_parameters(sum(type(item) is not str for item in formula.postfix))
        return Expression(formula, {n: self._indices[n] for n in formula.get_variables()}, offset)

    def _resolve_term(self, term: model.Term) -> Term:
        if term.formula:
            return FormulaTerm(term.name, *map(self._resolve_formula, term.get_formulas().values()))
        offset = self._allocate_parameters(len(term.parameters))
        return ShapeTerm(term.name, resolve_membership(term), offset, self._resolve_lower(term))

    def _resolve_lower(self, term: model.Term) -> LowerBound | None:
        if not term.is_type2:
            return None
        shape = SHAPES[term.lower.shape] if term.lower else None
        parameters = term.lower.parameters if term.lower else ()
        height = term.height if term.lower_height is None else term.lower_height
        offset = self._allocate_parameters(len(parameters) + 1 + (term.lower_lag is not None))
        return LowerBound(shape, parameters, height, term.lower_lag, offset)

    def _find_source_inputs(self) -> dict[int, frozenset[int]]:
        """Return, for each input and derived variable, the inputs that it is missing with."""
        sources = {index: frozenset([index]) for index in range(len(self._rulebase.inputs))}
        formulas = {variable.name: variable.formula for variable in self._rulebase.derived}
        for name in filter(formulas.__contains__, self._stage_order):
            arguments = (sources.get(self._indices[x], ()) for x in formulas[name].get_variables())
            sources[self._indices[name]] = frozenset().union(*arguments)
        return sources

    def _find_skipped_inputs(self) -> set[int]:
        """Return the inputs with `missing = skip`, which `x is missing` implies."""
        tested = {
            index
            for clause in find_distinct_operands(self._rulebase.rules)
            if clause.kind == "is" and self._tests_missing(clause)
            for index in self._source_inputs[self._indices[clause.variable]]
        }
        skipped = set()
        for index, variable in enumerate(self._rulebase.inputs):
            option = self._options[variable.name].missing
            # A category that is called "skip" takes precedence only in the input's own option.
            is_category = variable.options.missing in variable.categories
            if (option == SKIP and not is_category) or (option is None and index in tested):
                skipped.add(index)
        return skipped

    def _tests_missing(self, clause: model.Is) -> bool:
        return clause.term == MISSING and MISSING not in self._term_indices[clause.variable]

    def _get_common_fields(self, variable: model.Variable) -> dict[str, Any]:
        return {
            "index": self._indices[variable.name],
            "name": variable.name,
            "unit": variable.unit,
            "range": variable.range,
            "outside": "keep" if variable.categories else self._options[variable.name].outside,
            "categories": variable.categories,
            "terms": self._terms[variable.name],
        }

    def _resolve_input(self, variable: model.Input) -> Input:
        skips_missing = self._indices[variable.name] in self._skipped_inputs
        option = None if skips_missing else self._options[variable.name].missing
        return Input(
            **self._get_common_fields(variable),
            missing_value=_resolve_value(option, variable.categories),
            accepts_unknown=variable.options.unknown == "missing",
            skips_missing=skips_missing,
        )

    def _resolve_output(self, variable: model.Output, rules: list[Rule]) -> Output:
        options = self._options[variable.name]
        defuzzifier = get_defuzzifier(options.defuzzifier)
        return Output(
            **self._get_common_fields(variable),
            defuzzifier=defuzzifier,
            aggregation=options.aggregation,
            samples=int(options.samples)
            if options.samples and defuzzifier.reads_aggregate
            else None,
            default=_resolve_value(options.default, variable.categories),
            hold=options.hold,
            temperature=options.temperature,
            rules=tuple(rules),
            t_norm=options.and_,
            s_norm=options.or_,
            implication=options.implication,
            is_type2=variable.name in self._type2_outputs,
            type_reduction=TypeReduction(options.type_reduction),
        )

    def _resolve_rule(self, rule: model.Rule, index: int, conclusion_index: int) -> Rule:
        written = rule.conclusions[conclusion_index]
        own, inherited = rule.options, self._options[written.variable]
        norms = own.and_ or inherited.and_, own.or_ or inherited.or_
        premise = self._resolve_premise(rule.premise, written.variable, norms, is_negated=False)
        if written.hedges and written.variable in self._class_outputs:
            for hedge in resolve_hedges(written.hedges):
                premise = premises.ClassScale(hedge, premise)
            written = written.replace(hedges=())
        conclusion = self._resolve_conclusion(written, own.implication or inherited.implication)
        if isinstance(conclusion, FormulaConclusion):
            premise = self._guard_premise(premise, conclusion.variables, 0.0)
        return Rule(index, conclusion_index, premise, rule.weight, conclusion)

    def _resolve_conclusion(self, written: model.Conclusion, implication: str) -> Conclusion:
        if written.formula:
            expression = self._resolve_formula(written.formula)
            upper = self._resolve_formula(written.upper_formula) if written.upper_formula else None
            return FormulaConclusion(None, expression, implication, upper)
        key = (written.variable, written.term, written.hedges, implication)
        if (conclusion := self._conclusions.get(key)) is None:
            assert written.term is not None
            index = self._term_indices[written.variable][written.term]
            term = self._terms[written.variable][index]
            if isinstance(term, FormulaTerm):
                conclusion = FormulaConclusion(
                    index, term.expression, implication, term.upper_expression
                )
            else:
                hedges = resolve_hedges(written.hedges)
                conclusion = SetConclusion.from_term(index, term, hedges, implication)
            self._conclusions[key] = conclusion
        return conclusion

    def _resolve_premise(
        self, node: model.Premise, output: str, norms: tuple[str, str], is_negated: bool
    ) -> Premise:
        """`is_negated` tells whether an odd number of `not` hedges encloses the node."""
        if node.kind == "is":
            key = (node.variable, node.term, node.hedges, node.concluded, is_negated)
            if (leaf := self._leaves.get(key)) is None:
                leaf = self._leaves[key] = self._resolve_clause(node, is_negated)
            self._leaves_by_id[is_negated][id(node)] = leaf
            return leaf
        if node.kind == "comparison":
            index = self._indices[node.variable]
            comparison = premises.Comparison(index, node.operator, node.value)
            return self._guard_premise(comparison, (index,), float(is_negated))
        if node.kind == "otherwise":
            return premises.Otherwise(self._indices[output])
        if node.kind == "always":
            return premises.Always()
        if node.kind == "hedged":
            is_negated ^= node.hedge.name == "not"
            operand = self._resolve_premise(node.operand, output, norms, is_negated)
            return premises.Hedged(resolve_hedges([node.hedge])[0], operand)
        resolved = self._leaves_by_id[is_negated]
        operands = [
            resolved.get(id(part)) or self._resolve_premise(part, output, norms, is_negated)
            for part in node.operands
        ]
        if node.kind == "and":
            return premises.Conjunction(node.norm or norms[0], tuple(operands))
        return premises.Disjunction(node.norm or norms[1], tuple(operands))

    def _resolve_clause(self, clause: model.Is, is_negated: bool) -> Premise:
        variable, hedges = self._indices[clause.variable], resolve_hedges(clause.hedges)
        if self._tests_missing(clause):
            premise: Premise = premises.IsMissing(tuple(sorted(self._source_inputs[variable])))
            for hedge in reversed(hedges):
                premise = premises.Hedged(hedge, premise)
            return premise
        index = self._term_indices[clause.variable][clause.term]
        if clause.concluded:
            return premises.Concluded(variable, index, hedges)
        term = self._terms[clause.variable][index]
        reads = term.variables if isinstance(term, FormulaTerm) else (variable,)
        # Hedges and norms are monotone, so the premise is least at an extreme of each leaf.
        extremes = apply_hedges(hedges, 0.0), apply_hedges(hedges, 1.0)
        degree = max(extremes) if is_negated else min(extremes)
        return self._guard_premise(premises.Membership(variable, index, hedges), reads, degree)

    def _guard_premise(self, premise: Premise, reads: Iterable[int], degree: float) -> Premise:
        """Return a premise that has `degree` where one of the variables `reads` is skipped."""
        if not self._skipped_inputs:
            return premise
        sources = frozenset().union(*(self._source_inputs.get(index, ()) for index in reads))
        skipped = tuple(sorted(sources & self._skipped_inputs))
        return IfMissing(skipped, degree, premise) if skipped else premise


def _resolve_value(option: float | str | None, categories: Sequence[str]) -> float | None:
    """Return the number for the value of a `default` or `missing` option."""
    if option is None:
        return None
    if (index := find_category(categories, option)) is not None:
        return compute_category_codes(categories)[index]
    return math.nan if option == "nan" else float(option)
