"""Warnings about constants, variables, terms and classes that have no effect."""

from collections.abc import Iterator

from fuzzylang import ir
from fuzzylang.analysis.conclusion_bounds import compute_conclusion_bounds, compute_set_bounds
from fuzzylang.analysis.context import AnalysisContext, OutputAnalysis
from fuzzylang.analysis.dead_classes import is_class_dominated
from fuzzylang.analysis.intervals import Interval
from fuzzylang.analysis.premise_bounds import find_knots
from fuzzylang.defuzzifiers import CENTER_AVERAGE, CENTER_OF_SINGLETONS, Weight
from fuzzylang.diagnostics import Diagnostic, ModelPath, Severity
from fuzzylang.geometry.float_search import next_float_down, next_float_up
from fuzzylang.geometry.fuzzy_set import compute_membership
from fuzzylang.language.printer import format_number
from fuzzylang.model.constants import find_unused_constants

_NEGLIGIBLE_MEMBERSHIP = 1e-12
"""A term that stays below this, as the far tail of a Gaussian does, is outside the range."""


def get_variable_path(system: ir.System, variable: ir.Variable) -> ModelPath:
    """Return the path of a variable's declaration in the model."""
    if isinstance(variable, ir.Input):
        return "inputs", variable.index
    index = variable.index - len(system.inputs)
    if isinstance(variable, ir.Output):
        return "outputs", index
    return "derived", index - len(system.outputs)


def _make_warning(code: str, path: ModelPath, message: str, hint: str) -> Diagnostic:
    return Diagnostic(code, "warning", message, hint, path=path)


class DeclarationChecker:
    """Checks the declarations of one rule-base."""

    def __init__(self, context: AnalysisContext) -> None:
        self._context, self._system = context, context.system
        self._declarations = context.rulebase.get_variables()
        system = context.system
        leaves = [leaf for output in system.outputs for leaf in output.leaves]
        self._used_terms = {
            (node.variable, node.term)
            for node in leaves
            if isinstance(node, ir.Membership | ir.Concluded)
        }
        self._numeric_reads = {node.variable for node in leaves if isinstance(node, ir.Comparison)}
        """The variables that a comparison or a formula reads."""
        for output in system.outputs:
            for conclusion in output.conclusions:
                if conclusion.term is not None:
                    self._used_terms.add((output.index, conclusion.term))
                if isinstance(conclusion, ir.FormulaConclusion):
                    self._numeric_reads.update(conclusion.variables)
        self._reads = {index for index, _ in self._used_terms}.union(
            *(system.get_direct_reads(output.index) for output in system.outputs),
            *(self._find_missing_tests() if system.derived else ()),
        )
        for stage in reversed(system.stages):
            if isinstance(stage, ir.Derived) and stage.index in self._reads:
                self._reads.update(stage.expression.variables)
                self._numeric_reads.update(stage.expression.variables)
        self._add_like_sources()

    def _find_missing_tests(self) -> Iterator[list[int]]:
        """`d is missing` resolves to a test of d's inputs, so only the model shows the use of d."""
        for rule in self._context.rulebase.rules:
            yield [self._system.variable_indices[clause.variable] for clause in rule.get_clauses()]

    def _add_like_sources(self) -> None:
        """Count a term as used if a copy that `like` made of it is used."""
        for index, term_index in list(self._used_terms):
            variable = self._system.variables[index]
            name = variable.terms[term_index].name
            while source := self._declarations[variable.name].like:
                variable = self._system.variables[self._system.variable_indices[source]]
                if name in variable.term_indices and name not in variable.categories:
                    self._used_terms.add((variable.index, variable.term_indices[name]))

    def check_declarations(self) -> Iterator[Diagnostic]:
        """Yield the findings about every declaration."""
        for index in find_unused_constants(self._context.rulebase):
            message = f"the constant {self._context.rulebase.constants[index].name} is never used"
            path = ("constants", index, "name")
            yield _make_warning("unused-constant", path, message, "use it, or remove it.")
        for variable in (*self._system.inputs, *self._system.derived):
            yield from self._check_tested_variable(variable)
        for analysis in self._context.outputs:
            yield from self._check_output(analysis)

    def _iterate_terms(self, variable: ir.Variable) -> Iterator[tuple[int, ir.Term, ModelPath]]:
        """Yield each term other than a category. An inherited one has the path of the `like`."""
        path = get_variable_path(self._system, variable)
        first_declared = len(variable.terms) - len(self._declarations[variable.name].terms)
        for index in range(len(variable.categories), len(variable.terms)):
            field = ("like",) if index < first_declared else ("terms", index - first_declared)
            yield index, variable.terms[index], (*path, *field)

    def _check_tested_variable(self, variable: ir.Variable) -> Iterator[Diagnostic]:
        path = get_variable_path(self._system, variable)
        if variable.index in self._reads:
            yield from self._check_unused_terms(variable)
            yield from self._check_unused_categories(variable, path)
        elif isinstance(variable, ir.Input):
            message = f"no rule reads the input {variable.name}"
            hint = "test it in a rule, or remove it: callers must still give it a value."
            yield _make_warning("unused-variable", path, message, hint)
        else:
            message = f"no rule reads the derived variable {variable.name}"
            yield _make_warning(
                "unused-variable", path, message, "test it in a rule, or remove it."
            )
        for _, term, term_path in self._iterate_terms(variable):
            yield from _check_term_position(variable, term, term_path)

    def _check_output(self, analysis: OutputAnalysis) -> Iterator[Diagnostic]:
        output, path = analysis.output, get_variable_path(self._system, analysis.output)
        if output.rules:
            yield from self._check_unused_terms(output)
            yield from _check_classes(analysis, path)
        else:
            message = f"no rule concludes the output {output.name}"
            yield _make_warning("unused-variable", path, message, "add rules, or remove it.")
        concluded = {conclusion.term for conclusion in output.conclusions}
        for index, term, term_path in self._iterate_terms(output):
            warnings = list(_check_term_position(output, term, term_path))
            if not warnings and index in concluded:
                warnings += _check_term_area(analysis, term, term_path)
            yield from warnings

    def _check_unused_terms(self, variable: ir.Variable) -> Iterator[Diagnostic]:
        partitioned = {name for run in self._declarations[variable.name].partitions for name in run}
        for index, term, path in self._iterate_terms(variable):
            if (variable.index, index) not in self._used_terms:
                # Neither an inherited term nor one of a partition can be removed on its own.
                is_inherited = path[-1] == "like"
                severity: Severity = (
                    "note" if is_inherited or term.name in partitioned else "warning"
                )
                message = f"no rule uses the term {term.name} of {variable.name}"
                hint = "use it in a rule" + (
                    ", if it matters." if is_inherited else ", or remove it."
                )
                yield Diagnostic("unused-term", severity, message, hint, path=path)

    def _check_unused_categories(
        self, variable: ir.Variable, path: ModelPath
    ) -> Iterator[Diagnostic]:
        # A test of one of two categories also tests the other.
        if len(variable.categories) <= 2 or variable.index in self._numeric_reads:
            return
        functions = [
            term.function
            for index, term in enumerate(variable.terms)
            if index >= len(variable.categories)
            and (variable.index, index) in self._used_terms
            and isinstance(term, ir.ShapeTerm)
        ]
        for index, (category, code) in enumerate(
            zip(variable.categories, variable.codes, strict=True)
        ):
            is_named = (variable.index, index) in self._used_terms
            if not (is_named or any(compute_membership(function, code) for function in functions)):
                message = f"no rule tests the category {category} of {variable.name}"
                hint = "test it in a rule, if it matters."
                yield Diagnostic(
                    "unused-term", "note", message, hint, path=(*path, "categories", index)
                )


def _check_classes(analysis: OutputAnalysis, path: ModelPath) -> Iterator[Diagnostic]:
    output = analysis.output
    concluded = {conclusion.term for conclusion in output.conclusions}
    live = {analyzed.rule.conclusion.term for analyzed in analysis.live_rules}
    for index, (name, code) in enumerate(zip(output.categories, output.codes, strict=True)):
        if code == output.default:
            continue
        if index not in concluded:
            cause, hint = "no rule concludes it", "add a rule for it, or remove it."
        elif index not in live:
            cause, hint = "none of its rules fires", "change those rules."
        elif is_class_dominated(analysis, index):
            cause = "wherever its rules fire, another class wins"
            hint = "raise its weights, or narrow the other rules. The first class wins a tie."
        else:
            continue
        message = f"{output.name} is never {name}: {cause}"
        yield _make_warning("dead-class", (*path, "categories", index), message, hint)


def _check_term_position(
    variable: ir.Variable, term: ir.Term, path: ModelPath
) -> Iterator[Diagnostic]:
    """Yield a warning if a shape has no support, or no width, in its variable's range."""
    if not isinstance(term, ir.ShapeTerm) or not variable.range:
        return
    function, knots, (low, high) = term.function, find_knots(term), variable.range
    subject = f"the term {term.name} of {variable.name}"

    def is_positive(x: float) -> bool:
        return function.shape.compute_membership(x, function.parameters) > _NEGLIGIBLE_MEMBERSHIP

    if any(map(is_positive, (low, high, *(x for x in knots if low < x < high)))):
        is_point = (
            len(knots) == 1
            and not function.shape.has_unbounded_support
            and function.shape.name != "singleton"
            and not compute_membership(function, next_float_down(knots[0]))
            and not compute_membership(function, next_float_up(knots[0]))
        )
        if is_point and not isinstance(variable, ir.Output):
            message = f"{subject} has no area: it holds only at {format_number(knots[0])}"
            yield _make_warning("no-area", path, message, "widen it, or write it as a singleton.")
    elif any(map(is_positive, (-1e300, *knots, 1e300))):
        message = f"{subject} lies outside its range {Interval(low, high)}"
        hint = f"move the term, or widen the range of {variable.name}."
        yield _make_warning("outside-range", path, message, hint)
    else:
        yield _make_warning(
            "no-area", path, f"{subject} is 0 everywhere", "raise it, or remove it."
        )


def _check_term_area(
    analysis: OutputAnalysis, term: ir.Term, path: ModelPath
) -> Iterator[Diagnostic]:
    """Yield a warning if the defuzzifier ignores a term that rules conclude."""
    output, defuzzifier = analysis.output, analysis.output.defuzzifier
    if isinstance(term, ir.ShapeTerm):
        bounds = compute_set_bounds(term.function, output)
    else:
        conclusion = ir.FormulaConclusion(None, term.expression, output.implication)
        bounds = compute_conclusion_bounds(conclusion, output, analysis.context.space, analysis.box)
    if bounds.max_membership:
        return
    subject, effect = f"the term {term.name} of {output.name}", "so its rules have no effect"
    is_singleton = isinstance(term, ir.ShapeTerm) and term.function.shape.name == "singleton"
    if is_singleton and defuzzifier.weight is Weight.AREA:
        message = f"the singleton {term.name} has no area under {defuzzifier.name}, {effect}"
        choices = f"{CENTER_OF_SINGLETONS.name} or {CENTER_AVERAGE.name}"
        hint = f"give {output.name} the defuzzifier {choices}, or give the term a width."
        yield _make_warning("singleton-centroid", path, message, hint)
    elif output.samples:
        message = f"{subject} falls between the samples, {effect}"
        yield _make_warning("no-area", path, message, "leave out `samples`, or widen the term.")
    else:
        hint = f"widen the term or the range, or use {CENTER_AVERAGE.name}."
        yield _make_warning("no-area", path, f"{subject} has no area in its range, {effect}", hint)
