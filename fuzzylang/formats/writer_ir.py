"""The mutable form of a rule-base that writers rewrite until their format can express it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzylang.defuzzifiers import Defuzzifier, TypeReduction
from fuzzylang.diagnostics import Diagnostic, ModelPath, RuleBaseError, SourceMap
from fuzzylang.formats import term_conversion
from fuzzylang.formats.name_mappings import NameMapping, get_writable_mappings
from fuzzylang.model import Conclusion, Hedge, Premise, Term


def format_number(value: float) -> str:
    """Return the shortest text that parses to `value`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def format_numbers(values: Iterable[float]) -> str:
    """Return the values, separated by spaces."""
    return " ".join(map(format_number, values))


def format_hedged_term(hedges: Sequence[Hedge], term: str, separator: str = " ") -> str:
    """Join the names of hedges and a term, for a message or the name of a new term."""
    return separator.join([*(hedge.name for hedge in hedges), term])


@dataclass(eq=False, kw_only=True)
class ExportVariable:
    """An input or output. The fields have the meaning of those of `ir.Output`."""

    name: str
    path: ModelPath
    range: tuple[float, float] | None
    unit: str
    outside: str
    terms: dict[str, Term] = field(default_factory=dict)
    term_paths: dict[str, ModelPath] = field(default_factory=dict)
    codes: tuple[float, ...] = ()
    """The only values of a categorical input."""
    defuzzifier: Defuzzifier | None = None
    """None for an input."""
    aggregation: str = "max"
    samples: int | None = None
    default: float | None = None
    """Never NaN: no format distinguishes that from having no default."""
    hold: bool = False
    type_reduction: TypeReduction = TypeReduction.KARNIK_MENDEL

    @property
    def is_input(self) -> bool:
        """Whether it is an input."""
        return self.defuzzifier is None

    @property
    def is_sampled(self) -> bool:
        """Whether it is an output whose aggregated set other tools sample."""
        return self.defuzzifier is not None and self.defuzzifier.reads_aggregate

    @property
    def is_sugeno(self) -> bool:
        """Whether it is an output that is a weighted average or sum of formulas."""
        return self.defuzzifier is not None and self.defuzzifier.accepts_formulas

    def add_term(self, term: Term, name: str, path: ModelPath) -> str:
        """Add `term` unless it is present, and return its name: `name`, numbered if in use."""
        unique_name, count = name, 1
        while self.terms.setdefault(unique_name, named := term.replace(name=unique_name)) != named:
            count += 1
            unique_name = f"{name}-{count}"
        self.term_paths.setdefault(unique_name, path)
        return unique_name

    def get_term(self, conclusion: Conclusion) -> Term:
        """Return the term of a conclusion on this output."""
        assert conclusion.term is not None
        return self.terms[conclusion.term]


class ExportRule(NamedTuple):
    """A rule whose premise states every norm, and whose outputs have the same options."""

    premise: Premise
    """Built from `Is`, `And`, `Or` and `Hedged` only."""
    conclusions: tuple[Conclusion, ...]
    """Each names a term."""
    weight: float
    implication: str | None
    """None if the defuzzifier ignores it."""
    path: ModelPath
    label: str | None


@dataclass(eq=False, kw_only=True)
class ExportSystem:
    """The variables and rules to write in one format."""

    name: str | None
    format: str
    """A column of the tables in `name_mappings`."""
    description: str
    """The target as error messages name it, such as "a .fis file"."""
    source_map: SourceMap | None
    is_type2: bool = False
    """Whether any shape has a lower membership. No format has interval conclusions."""
    variables: dict[str, ExportVariable] = field(default_factory=dict)
    stages: list[ExportVariable] = field(default_factory=list)
    """The outputs, in evaluation order."""
    rules: list[ExportRule] = field(default_factory=list)
    value_reads: dict[str, ModelPath] = field(default_factory=dict)
    """The outputs whose crisp value a written premise reads, each with such a rule."""
    concluded_reads: set[str] = field(default_factory=set)
    """The outputs that a written premise reads with `is concluded`."""
    expansions: dict[ModelPath, str] = field(default_factory=dict)
    """The construct that was expanded at each path, for error messages."""

    @property
    def inputs(self) -> list[ExportVariable]:
        """The inputs, in declared order."""
        return [variable for variable in self.variables.values() if variable.is_input]

    @property
    def outputs(self) -> list[ExportVariable]:
        """The outputs, in declared order."""
        return [variable for variable in self.variables.values() if not variable.is_input]

    def make_unsupported_error(self, feature: str, hint: str, path: ModelPath) -> RuleBaseError:
        """Return the error for a feature that the format cannot express."""
        message = f"{self.description} cannot express {feature}"
        if path in self.expansions:
            message += f", in the expansion of {self.expansions[path]}"
        diagnostic = Diagnostic("unsupported", "error", message, hint, path=path)
        source_map = self.source_map
        return RuleBaseError(
            [source_map.locate_diagnostic(diagnostic) if source_map else diagnostic]
        )

    def make_option_error(self, option: str, variable: ExportVariable) -> RuleBaseError:
        """Return the error for an option that the format lacks."""
        feature = f"{option} on {variable.name}"
        return self.make_unsupported_error(feature, "remove the option.", variable.path)

    def get_external_name(
        self, kind: str, name: str, path: ModelPath, allowed: Collection[str] = ()
    ) -> str:
        """Return the format's name for a norm or defuzzifier; one of `allowed`, if given."""
        for mapping in get_writable_mappings(kind, self.format, name):
            if not allowed or mapping.external_name in allowed:
                return mapping.external_name
        hint = f'choose another value for "{kind}".'
        raise self.make_unsupported_error(f"{kind} = {name}", hint, path)

    def convert_shape(
        self, variable: ExportVariable, term: Term
    ) -> tuple[NameMapping, list[float]]:
        """Return the format's name and parameters for a term, with no height parameter."""
        if term.shape and (result := term_conversion.convert_term(term, self.format)):
            return result
        feature = f"the shape {term.shape}" if term.shape else "a formula as a set"
        feature += f" with height {format_number(term.height)}" if term.height != 1 else ""
        feature += f" ({variable.name} is {term.name})"
        path = variable.term_paths[term.name]
        raise self.make_unsupported_error(feature, "use another shape.", path)

    def convert_linear(self, variable: ExportVariable, term: Term) -> list[float]:
        """Return a formula's coefficient for each input, followed by its constant."""
        if coefficients := compute_coefficients(term, self.inputs):
            return coefficients
        feature = f"a formula that is not linear in the inputs ({variable.name} is {term.name})"
        path = variable.term_paths[term.name]
        raise self.make_unsupported_error(feature, "make it linear.", path)

    def get_conclusions(self, output: ExportVariable) -> list[tuple[ExportRule, Conclusion]]:
        """Return each conclusion on `output`, with its rule."""
        return [(r, c) for r in self.rules for c in r.conclusions if c.variable == output.name]

    def get_first_output(self, rule: ExportRule) -> ExportVariable:
        """Return the output of the first conclusion, whose options the others share."""
        return self.variables[rule.conclusions[0].variable]

    def sort_rules_by_stage(self) -> None:
        """Move each rule after the rules of the outputs that it reads."""
        stage_indices = {output.name: index for index, output in enumerate(self.stages)}
        self.rules.sort(key=lambda rule: stage_indices[rule.conclusions[0].variable])


def compute_coefficients(term: Term, inputs: Sequence[ExportVariable]) -> list[float]:
    """Return the result of `ExportSystem.convert_linear`, or [] if the term is not linear."""
    form, names = term.formula and term.formula.to_affine(), [*(v.name for v in inputs), ""]
    return [form.get(name, 0.0) for name in names] if form and set(form) <= set(names) else []
