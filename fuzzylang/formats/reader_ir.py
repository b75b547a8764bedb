"""The variables and rules that a reader collects, and their conversion to a `RuleBase`."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from fuzzylang.defuzzifiers import (
    CENTER_AVERAGE,
    CENTER_OF_SINGLETONS,
    CENTROID,
    TSUKAMOTO,
    Defuzzifier,
    TypeReduction,
)
from fuzzylang.diagnostics import ModelPath, RuleBaseError, SourceMap, SourceSpan
from fuzzylang.formats.premises import NOT, Norms, apply_weight, join_premises, reads_concluded
from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.formats.term_conversion import simplify_shape
from fuzzylang.formats.terms import ImportedTerm, infer_range, make_constant_shape
from fuzzylang.model import (
    Conclusion,
    Formula,
    Hedge,
    Input,
    Is,
    Options,
    Output,
    Premise,
    Rule,
    RuleBase,
    Term,
)
from fuzzylang.model.base import MAX_NESTING, MAX_RULES, make_rule_limit_error
from fuzzylang.model.names import sanitize_name, sanitize_names
from fuzzylang.model.options import NO_OPTIONS

_MAX_DIAGNOSTICS = 100
_DEFAULT_NORMS = Norms("min", "max", "min")


@dataclass(eq=False)
class ImportedVariable:
    """A variable as a file declares it. `ImportedSystem` makes its name and its terms' valid."""

    name: str
    is_input: bool
    span: Offsets
    range: tuple[float, float] | None = None
    unit: str = ""
    terms: list[ImportedTerm] = field(default_factory=list)
    is_enabled: bool = True
    is_clamped: bool = False
    defuzzifier: Defuzzifier | None = None
    aggregation: str | None = None
    default: float | None = None
    hold: bool = False
    type_reduction: TypeReduction = TypeReduction.KARNIK_MENDEL


class ImportedRule(NamedTuple):
    """A rule whose names are valid."""

    premise: Premise
    conclusions: tuple[Conclusion, ...]
    weight: float
    norms: Norms
    span: Offsets
    label: str | None = None


class ImportedConclusion(NamedTuple):
    """A conclusion, with hedges that apply to the rule's strength and not to the term."""

    conclusion: Conclusion
    hedges: tuple[Hedge, ...]
    variable: ImportedVariable


class ImportedSystem:
    """Takes a file's variables, then its rules, and builds a rule-base with a source map."""

    def __init__(
        self,
        text: SourceText,
        namespaces: Sequence[Sequence[ImportedVariable]],
        normalize_name: Callable[[str], str] = str,
    ) -> None:
        """A name with no exact match matches one that `normalize_name` makes equal to it."""
        self.text, self._normalize_name = text, normalize_name
        self.variables = [variable for namespace in namespaces for variable in namespace]
        self.rules: list[ImportedRule] = []
        self._namespaces = [self._index_by_name(namespace) for namespace in namespaces]
        self._terms = {v: self._index_by_name(v.terms) for v in self.variables}
        self._declared_term_names = {v: {term.name for term in v.terms} for v in self.variables}
        names = sanitize_names((v.name for v in self.variables), "var", variables=True)
        for variable, name in zip(self.variables, names, strict=True):
            variable.name = name
            term_names = (f"not {t.name}" if t.is_complement else t.name for t in variable.terms)
            for term, term_name in zip(
                variable.terms, sanitize_names(term_names, "term"), strict=True
            ):
                term.name = term_name
        self._variables_by_name = {variable.name: variable for variable in self.variables}
        for index, namespace in enumerate(namespaces):
            self.namespace_index = index
            for term in (term for variable in namespace for term in variable.terms):
                for formula in filter(None, (term.formula, term.upper_formula)):
                    formula[:] = [self._resolve_item(item, term.span) for item in formula]
        self.namespace_index = 0
        """The namespace in which `get_variable` looks."""

    def _index_by_name[T: (ImportedVariable, ImportedTerm)](
        self, items: Iterable[T]
    ) -> dict[str, list[T]]:
        exact: dict[str, list[T]] = {}
        normalized: dict[str, list[T]] = {}
        for item in items:
            exact.setdefault(item.name, []).append(item)
            normalized.setdefault(self._normalize_name(item.name), []).append(item)
        return normalized | exact

    def _get_by_name[T: (ImportedVariable, ImportedTerm)](
        self, index: dict[str, list[T]], name: str, span: Offsets, code: str, message: str
    ) -> T:
        matches = index.get(name) or index.get(self._normalize_name(name))
        if not matches:
            choices = dict.fromkeys(item.name for items in index.values() for item in items)
            diagnostic = self.text.make_unknown_error("name", name, choices, span).diagnostics[0]
            raise RuleBaseError(
                [replace(diagnostic, code=code, message=f'{message} "{name[:80]}"')]
            )
        if len(matches) > 1:
            hint = "tools disagree on which one a rule means: rename one."
            raise self.text.make_error(f'"{name}" is declared twice', hint, span, "duplicate-name")
        return matches[0]

    def keep_first_terms(self) -> None:
        """Resolve a repeated term name to its first declaration, as fuzzylite does, and warn."""
        for variable, index in self._terms.items():
            for name, (first, *duplicates) in index.items():
                if duplicates and name in self._declared_term_names[variable]:
                    index[name] = [first]
                    message = f'{variable.name} declares the term "{name}" twice'
                    hint = "rules use the first, as in fuzzylite 6.0. Rename one."
                    self.text.emit_warning(message, hint, duplicates[0].span)

    def get_variable(self, name: str, span: Offsets) -> ImportedVariable:
        """Return the variable that the file calls `name`."""
        index = self._namespaces[self.namespace_index]
        return self._get_by_name(index, name, span, "unknown-variable", "there is no variable")

    def get_term(self, variable: ImportedVariable, name: str, span: Offsets) -> ImportedTerm:
        """Return the term that the file calls `name`."""
        message = f"{variable.name} has no term"
        return self._get_by_name(self._terms[variable], name, span, "unknown-term", message)

    def _resolve_item(self, item: float | str, span: Offsets) -> float | str:
        """Validate an item of a formula, and replace a variable's name by its valid one."""
        if isinstance(item, str):
            return item if item.endswith("()") else self.get_variable(item, span).name
        if not math.isfinite(item):
            raise self.text.make_unsupported_error(
                "a value that is not finite", "give a number.", span
            )
        return item

    def make_constant_clause(self, holds: bool, variable: ImportedVariable | None = None) -> Is:
        """Return a clause whose degree is always 1, or always 0."""
        variable = variable or next((v for v in self.variables if v.is_input), self.variables[0])
        if not variable.terms:
            variable.terms.append(ImportedTerm("value", variable.span, *make_constant_shape(1.0)))
        hedges = (Hedge(name="any"),) if holds else (NOT, Hedge(name="any"))
        return Is(variable=variable.name, term=variable.terms[0].name, hedges=hedges)

    def add_rule(self, rule: ImportedRule) -> None:
        """Validate and append a rule."""
        if len(self.rules) >= MAX_RULES:
            raise make_rule_limit_error(self.text.locate_span(rule.span))
        if 1 < rule.weight <= MAX_NESTING and self._clips_sets(rule):
            # Under min, a strength above 1 equals 1, as does a bounded sum of equal operands.
            count = math.ceil(rule.weight)
            operands = [apply_weight(rule.premise, rule.weight / count)] * count
            rule = rule._replace(premise=join_premises("or", operands, "bounded"), weight=1.0)
        if not 0 <= rule.weight < math.inf:
            message = f"a rule cannot have the weight {rule.weight:g}"
            raise self.text.make_error(message, "give one from 0 to 1.", rule.span, "bad-value")
        self.rules.append(rule)

    def _clips_sets(self, rule: ImportedRule) -> bool:
        """Return whether a rule concludes only sets, under min implication."""
        outputs = (self._variables_by_name[conclusion.variable] for conclusion in rule.conclusions)
        return rule.norms.implication == "min" and all(
            output.defuzzifier is not TSUKAMOTO and output.terms[0].shape for output in outputs
        )

    def _compute_weight_divisor(self) -> float:
        """Return the largest weight if it exceeds 1 and dividing by it keeps all results, or 1."""
        max_weight = max((rule.weight for rule in self.rules), default=1.0)
        if max_weight <= 1 or any(reads_concluded(rule.premise) for rule in self.rules):
            return 1.0
        scales_sets = all(rule.norms.implication == "product" for rule in self.rules)

        def is_scale_invariant(output: ImportedVariable) -> bool:
            if _reads_aggregate(output) or output.defuzzifier is CENTER_OF_SINGLETONS:
                return scales_sets and output.aggregation in ("max", "sum")
            return output.defuzzifier is CENTER_AVERAGE and output.aggregation is None

        return (
            max_weight if all(v.is_input or is_scale_invariant(v) for v in self.variables) else 1.0
        )

    def build_rulebase(self, name: str) -> RuleBase:
        """Return the rule-base. It states each option once, and only if it is not the default."""
        inputs = [variable for variable in self.variables if variable.is_input]
        outputs = [variable for variable in self.variables if not variable.is_input]
        source_map = _build_source_map(self.text, inputs, outputs, [r.span for r in self.rules])
        by_frequency = [norms for norms, _ in Counter(r.norms for r in self.rules).most_common()]
        system_norms = Norms(
            *(next((n[i] for n in by_frequency if n[i]), _DEFAULT_NORMS[i]) for i in range(3))
        )
        rule_options = {norms: _get_overrides(norms, system_norms) for norms in by_frequency}
        weight_divisor = self._compute_weight_divisor()
        try:
            rulebase = RuleBase(
                name=sanitize_name(name, "system") if name.strip() else None,
                inputs=tuple(Input(**self._get_variable_fields(v)) for v in inputs),
                outputs=tuple(Output(**self._get_variable_fields(v)) for v in outputs),
                rules=tuple(
                    Rule(
                        premise=rule.premise,
                        conclusions=rule.conclusions,
                        weight=rule.weight / weight_divisor,
                        label=rule.label,
                        options=rule_options[rule.norms],
                    )
                    for rule in self.rules
                ),
                options=_get_overrides(system_norms, _DEFAULT_NORMS),
            )
        except RuleBaseError as error:
            diagnostics = error.diagnostics[:_MAX_DIAGNOSTICS]
            raise RuleBaseError(map(source_map.locate_diagnostic, diagnostics)) from None
        source_map.attach_to(rulebase)
        return rulebase

    def _get_variable_fields(self, variable: ImportedVariable) -> dict[str, Any]:
        bounds, default, defuzzifier = variable.range, variable.default, variable.defuzzifier
        if bounds and not 0 < bounds[1] - bounds[0] < math.inf:
            if _reads_aggregate(variable) or (
                variable.is_clamped and bounds != (-math.inf, math.inf)
            ):
                message = f"{variable.name} needs a finite range, from low to high"
                raise self.text.make_error(
                    message, "correct its range.", variable.span, "bad-range"
                )
            bounds = None
        is_clamped = variable.is_clamped and bounds is not None
        if bounds and is_clamped and default is not None:
            default = min(max(default, bounds[0]), bounds[1])
        crisp_flags = {term.shape in (None, "singleton") for term in variable.terms}
        if bounds is None and (
            variable.is_input or _reads_aggregate(variable) or False in crisp_flags
        ):
            bounds = infer_range(variable.terms)
        is_implied = len(crisp_flags) == 1 and defuzzifier is (
            CENTER_AVERAGE if True in crisp_flags else CENTROID
        )
        options = Options(
            aggregation=None if variable.aggregation == "max" else variable.aggregation,
            defuzzifier=defuzzifier.name if defuzzifier and not is_implied else None,
            default=default,
            hold=variable.hold or None,
            outside="clamp" if is_clamped else None,
        )
        if variable.type_reduction is not TypeReduction.KARNIK_MENDEL:
            options = options.replace(type_reduction=variable.type_reduction.value)
        return {
            "name": variable.name,
            "range": bounds,
            "unit": variable.unit,
            "terms": tuple(map(_build_term, variable.terms)),
            "options": options,
        }


def _reads_aggregate(variable: ImportedVariable) -> bool:
    return variable.defuzzifier is not None and variable.defuzzifier.reads_aggregate


def _build_term(term: ImportedTerm) -> Term:
    if term.formula:
        upper = Formula(postfix=tuple(term.upper_formula)) if term.upper_formula else None
        formula = Formula(postfix=tuple(term.formula))
        return Term(name=term.name, formula=formula, upper_formula=upper)
    parameters = tuple(term.parameters)
    result = Term(name=term.name, shape=term.shape, parameters=parameters, height=term.height)
    # Points that are out of order are kept, so that validation reports them.
    result = simplify_shape(result) if sorted(parameters[::2]) == [*parameters[::2]] else result
    if term.lower or term.lower_height or term.lower_lag:
        lower_height, lower_lag = term.lower_height, term.lower_lag
        return result.replace(lower=term.lower, lower_height=lower_height, lower_lag=lower_lag)
    return result


def get_clause_fields(
    variable: ImportedVariable, term: ImportedTerm, hedges: Iterable[Hedge] = ()
) -> dict[str, Any]:
    """Return the fields of an `Is` or a `Conclusion`."""
    hedges = (*hedges, NOT) if term.is_complement else tuple(hedges)
    return {"variable": variable.name, "term": term.name, "hedges": hedges}


def _get_overrides(norms: Norms, inherited: Norms) -> Options:
    triples = zip(Norms._fields, norms, inherited, strict=True)
    overrides = {option: norm for option, norm, other in triples if norm and norm != other}
    return Options.model_validate(overrides) if overrides else NO_OPTIONS


def _build_source_map(
    text: SourceText,
    inputs: list[ImportedVariable],
    outputs: list[ImportedVariable],
    rule_spans: list[Offsets],
) -> SourceMap:
    def find_span(path: ModelPath) -> SourceSpan | None:
        match path:
            case ("rules", int(index)):
                return text.locate_span(rule_spans[index])
            case ("inputs" | "outputs" as section, int(index), *rest):
                variable = (inputs if section == "inputs" else outputs)[index]
                if len(rest) == 2 and rest[0] == "terms":
                    return text.locate_span(variable.terms[int(rest[1])].span)
                return None if rest else text.locate_span(variable.span)
        return None

    return SourceMap(text.file, find_span)
