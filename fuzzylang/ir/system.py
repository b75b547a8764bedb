"""The resolved system: variables, terms, rules and conclusions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fuzzylang.defuzzifiers import Defuzzifier, TypeReduction
from fuzzylang.diagnostics import RuleBaseError
from fuzzylang.geometry.membership import Hedge, MembershipFunction, is_decreasing
from fuzzylang.ir.expressions import Expression
from fuzzylang.ir.premises import (
    BRANCH_NODES,
    ClassScale,
    Comparison,
    Concluded,
    IfMissing,
    IsMissing,
    Membership,
    Otherwise,
    Premise,
    iterate_nodes,
)
from fuzzylang.ir.requirements import Requirement
from fuzzylang.model.variables import compute_category_codes
from fuzzylang.shapes import Shape
lazy from fuzzylang.geometry.footprint import apply_lag


@dataclass(frozen=True, slots=True)
class LowerBound:
    """The definition of the lower membership of an interval type-2 `ShapeTerm`."""

    shape: Shape | None
    """None if it has the shape and the parameters of the upper membership."""
    parameters: tuple[float, ...]
    height: float
    lag: float | None
    offset: int
    """The index of the first of `numbers` in the parameter vector."""

    @property
    def numbers(self) -> tuple[float, ...]:
        """Its own parameters, then the height, then the lag if it has one."""
        return (*self.parameters, self.height, *(() if self.lag is None else (self.lag,)))


@dataclass(frozen=True, slots=True)
class ShapeTerm:
    """A term that is a membership function. A category is a singleton at its code."""

    name: str
    function: MembershipFunction
    offset: int
    """The index of the function's first parameter in the parameter vector."""
    lower_bound: LowerBound | None = None
    """Of a type-2 term, whose `function` is the upper membership."""

    @property
    def is_type2(self) -> bool:
        """Whether it has a lower membership."""
        return self.lower_bound is not None

    @property
    def lower(self) -> MembershipFunction:
        """The lower membership, without hedges. For a type-1 term it is `function`."""
        if (bound := self.lower_bound) is None:
            return self.function
        if bound.shape:
            return MembershipFunction(bound.shape, bound.parameters, bound.height)
        function = MembershipFunction(self.function.shape, self.function.parameters, bound.height)
        return apply_lag(function, bound.lag or 0.0)

    def get_bounds(
        self, hedges: Sequence[Hedge] = ()
    ) -> tuple[MembershipFunction, MembershipFunction]:
        """Return the (lower, upper) membership after `hedges`, in which each `not` swaps them."""
        lower, upper = self.lower.with_hedges(hedges), self.function.with_hedges(hedges)
        return (upper, lower) if is_decreasing(hedges) else (lower, upper)


class _FormulaOwner:
    """A term or a conclusion that is one formula, or the interval between two."""

    __slots__ = ()
    expression: Expression
    upper_expression: Expression | None

    @property
    def expressions(self) -> tuple[Expression, ...]:
        """`expression`, then `upper_expression` if it has one."""
        return (self.expression, *filter(None, [self.upper_expression]))

    @property
    def variables(self) -> tuple[int, ...]:
        """The variables that its expressions read."""
        return tuple(index for expression in self.expressions for index in expression.variables)


@dataclass(frozen=True, slots=True)
class FormulaTerm(_FormulaOwner):
    """On an output, a crisp conclusion; on other variables, a membership clipped to [0, 1]."""

    name: str
    expression: Expression
    upper_expression: Expression | None = None
    """Of a type-2 term, which is the interval between the two values, in either order."""

    @property
    def is_type2(self) -> bool:
        """Whether it is an interval."""
        return self.upper_expression is not None


type Term = ShapeTerm | FormulaTerm


@dataclass(frozen=True, slots=True)
class SetConclusion:
    """A conclusion that is a shape or a class."""

    term: int
    function: MembershipFunction
    """The term's function, with the hedges of the conclusion. For type-2, the upper membership."""
    implication: str
    lower: MembershipFunction | None = None
    """Of a type-2 term: the lower membership, with the hedges of the conclusion."""

    @classmethod
    def from_term(
        cls, index: int, term: ShapeTerm, hedges: Sequence[Hedge], implication: str
    ) -> SetConclusion:
        """Return the conclusion of `term`, which has `index` among the output's terms."""
        lower, upper = term.get_bounds(hedges)
        return cls(index, upper, implication, lower if term.is_type2 else None)

    @property
    def hedges(self) -> tuple[Hedge, ...]:
        """The hedges of the conclusion, in written order."""
        return self.function.hedges


@dataclass(frozen=True, slots=True)
class FormulaConclusion(_FormulaOwner):
    """A conclusion that is a number or a formula."""

    term: int | None
    """None if the formula is written in the rule."""
    expression: Expression
    implication: str
    upper_expression: Expression | None = None
    """If the conclusion is the interval between the two values, in either order."""


type Conclusion = SetConclusion | FormulaConclusion


@dataclass(frozen=True, slots=True)
class Rule:
    """One conclusion of a written rule. Its firing strength is `weight` times the premise."""

    index: int
    """In `RuleBase.rules`. It is also the index of the weight in the parameter vector."""
    conclusion_index: int
    """In the written rule's `conclusions`."""
    premise: Premise
    weight: float
    conclusion: Conclusion

    @property
    def is_fallback(self) -> bool:
        """Whether it is an `Otherwise` rule."""
        premise = self.premise
        while isinstance(premise, (IfMissing, ClassScale)):
            premise = premise.operand
        return isinstance(premise, Otherwise)


@dataclass(frozen=True, eq=False, kw_only=True)
class Variable:
    """The base class of `Input`, `Derived` and `Output`."""

    index: int
    """In `System.variables`."""
    name: str
    unit: str
    range: tuple[float, float] | None
    outside: str
    """For a value outside the range: "keep", "clamp" or "error"."""
    categories: tuple[str, ...]
    """The categories or classes, if any. They are also the first terms."""
    terms: tuple[Term, ...]

    @cached_property
    def codes(self) -> tuple[float, ...]:
        """The number that stands for each category. The variable takes no other value."""
        return compute_category_codes(self.categories)

    @cached_property
    def term_indices(self) -> dict[str, int]:
        """The index of each term, by name."""
        return {term.name: index for index, term in enumerate(self.terms)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Input(Variable):
    """An argument of the engine. NaN means that it is missing."""

    range: tuple[float, float]
    missing_value: float | None
    """The value that replaces a missing one."""
    accepts_unknown: bool
    """Whether a word that is none of its categories counts as a missing value."""
    skips_missing: bool
    """Whether `IfMissing` nodes guard its uses. Never true together with `missing_value`."""

    @property
    def is_optional(self) -> bool:
        """Whether the outputs that read it have a result where it is missing."""
        return self.skips_missing or self.missing_value is not None


@dataclass(frozen=True, eq=False, kw_only=True)
class Derived(Variable):
    """A variable that an expression computes."""

    range: tuple[float, float]
    expression: Expression


@dataclass(frozen=True, eq=False, kw_only=True)
class Output(Variable):
    """A result of the engine."""

    defuzzifier: Defuzzifier
    aggregation: str
    samples: int | None
    """The number of sample points; None for exact integration, or if it does not apply."""
    default: float | None
    """The result where no rule fires: a number, the code of a class, or NaN. None is an error."""
    hold: bool
    temperature: float | None
    """Of the softmax that gives class probabilities. With None, they are shares of the scores."""
    rules: tuple[Rule, ...]
    """In written order."""
    t_norm: str
    s_norm: str
    implication: str
    """With `t_norm` and `s_norm`: what a new rule would inherit. Each rule has its own."""
    is_type2: bool = False
    """Whether the strength or the conclusion of any of its rules is an interval."""
    type_reduction: TypeReduction = TypeReduction.KARNIK_MENDEL

    @cached_property
    def conclusions(self) -> tuple[Conclusion, ...]:
        """The distinct conclusions of its rules."""
        # Most rules share their conclusion objects, and an id is faster to hash.
        shared = {id(rule.conclusion): rule.conclusion for rule in self.rules}
        return tuple(dict.fromkeys(shared.values()))

    @cached_property
    def conditional_rules(self) -> tuple[Rule, ...]:
        """Its rules, without the `Otherwise` rules."""
        return tuple(rule for rule in self.rules if not rule.is_fallback)

    @cached_property
    def leaves(self) -> tuple[Premise, ...]:
        """The distinct leaves of its premises, in written order."""
        nodes = iterate_nodes(*(rule.premise for rule in self.rules))
        shared = {id(node): node for node in nodes if not isinstance(node, BRANCH_NODES)}
        return tuple(dict.fromkeys(shared.values()))

    @property
    def degree_norm(self) -> str:
        """The s-norm that joins strengths into a `Concluded` degree, which cannot exceed 1."""
        return "bounded" if self.aggregation == "sum" else self.aggregation

    def get_supporting_rules(self, term: int) -> list[Rule]:
        """Return the rules that conclude a term, and not its complement."""
        return self._supporting_rules.get(term, [])

    @cached_property
    def _supporting_rules(self) -> dict[int | None, list[Rule]]:
        rules: dict[int | None, list[Rule]] = {}
        for rule in self.rules:
            conclusion = rule.conclusion
            hedges = conclusion.hedges if isinstance(conclusion, SetConclusion) else ()
            if all(hedge.name != "not" for hedge in hedges):
                rules.setdefault(conclusion.term, []).append(rule)
        return rules


@dataclass(frozen=True, eq=False, kw_only=True)
class System:
    """A resolved rule-base."""

    name: str | None
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    derived: tuple[Derived, ...]
    stage_order: tuple[int, ...]
    """The indices of the outputs and derived variables, each after those that it reads."""
    rule_count: int
    """The number of written rules."""
    parameter_count: int
    requirements: tuple[Requirement, ...] = ()
    """In the order of `RuleBase.requirements`."""

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The inputs, then the outputs, then the derived variables."""
        return (*self.inputs, *self.outputs, *self.derived)

    @cached_property
    def term_names(self) -> dict[str, frozenset[str]]:
        """The names of each variable's terms, by variable name."""
        return {v.name: frozenset(term.name for term in v.terms) for v in self.variables}

    @cached_property
    def variable_indices(self) -> dict[str, int]:
        """The index of each variable, by name."""
        return {variable.name: variable.index for variable in self.variables}

    @cached_property
    def stages(self) -> tuple[Output | Derived, ...]:
        """The outputs and derived variables, in evaluation order."""
        computed: tuple[Output | Derived, ...] = (*self.outputs, *self.derived)
        return tuple(computed[index - len(self.inputs)] for index in self.stage_order)

    @cached_property
    def is_type2(self) -> bool:
        """Whether any output or any term, even an unused one, is interval type-2."""
        return any(output.is_type2 for output in self.outputs) or any(
            term.is_type2 for variable in self.variables for term in variable.terms
        )

    def reject_type2(self, feature: str) -> None:
        """Raise `RuleBaseError` if the system is type-2, on behalf of a type-1 only `feature`."""
        if self.is_type2:
            message = f"{feature} does not support interval type-2 terms or conclusions"
            hint = "remove lower, lower-height, lower-lag and intervals for a type-1 rule-base."
            raise RuleBaseError.from_message("unsupported", message, hint)

    def get_output(self, index: int) -> Output:
        """Return the output at `index` in `variables`."""
        return self.outputs[index - len(self.inputs)]

    def get_term(self, leaf: Membership | Concluded) -> Term:
        """Return the term that a leaf of a premise tests."""
        return self.variables[leaf.variable].terms[leaf.term]

    def get_direct_reads(self, index: int) -> frozenset[int]:
        """Return the variables whose values the output or derived variable at `index` reads.

        `y is concluded t` reads what the premises of y's rules read, and not the value of y.
        """
        return self._direct_reads[index]

    def get_input_reads(self, index: int) -> frozenset[int]:
        """Return the inputs that the variable at `index` depends on, through any stages."""
        return self._input_reads[index]

    def iterate_sources(self, index: int) -> Iterator[int]:
        """Yield the stage at `index`, and each stage that it depends on, in no particular order."""
        stack, visited = [index], {index}
        while stack:
            stage = self.variables[stack.pop()]
            if not isinstance(stage, Input):
                yield stage.index
                leaves = stage.leaves if isinstance(stage, Output) else ()
                concluded = (leaf.variable for leaf in leaves if isinstance(leaf, Concluded))
                unvisited = self.get_direct_reads(stage.index).union(concluded) - visited
                stack += unvisited
                visited |= unvisited

    def restrict_stages(self, index: int) -> System:
        """Return the system whose `stages` are only those needed for the one at `index`."""
        sources = set(self.iterate_sources(index))
        if len(sources) == len(self.stage_order):
            return self
        return replace(self, stage_order=tuple(filter(sources.__contains__, self.stage_order)))

    @cached_property
    def _direct_reads(self) -> dict[int, frozenset[int]]:
        reads: dict[int, frozenset[int]] = {}
        premise_reads: dict[int, set[int]] = {}
        for stage in self.stages:
            if isinstance(stage, Derived):
                reads[stage.index] = frozenset(stage.expression.variables)
                continue
            tested = premise_reads[stage.index] = set()
            for node in stage.leaves:
                if isinstance(node, Concluded):
                    tested |= premise_reads[node.variable]
                else:
                    tested.update(self._get_node_reads(node))
            formulas = (c for c in stage.conclusions if isinstance(c, FormulaConclusion))
            reads[stage.index] = frozenset(tested.union(*(f.variables for f in formulas)))
        return reads

    def _get_node_reads(self, node: Premise) -> tuple[int, ...]:
        if isinstance(node, Membership):
            term = self.get_term(node)
            return term.variables if isinstance(term, FormulaTerm) else (node.variable,)
        if isinstance(node, Comparison):
            return (node.variable,)
        return node.inputs if isinstance(node, IsMissing) else ()

    @cached_property
    def _input_reads(self) -> dict[int, frozenset[int]]:
        reads = {variable.index: frozenset([variable.index]) for variable in self.inputs}
        for index in self.stage_order:
            reads[index] = frozenset().union(*(reads[other] for other in self._direct_reads[index]))
        return reads
