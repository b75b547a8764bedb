"""Rewrites of an `ExportSystem` that remove a feature and keep every result."""

from collections.abc import Callable, Sequence
from functools import partial

from fuzzylang.defuzzifiers import (
    CENTER_AVERAGE,
    CENTER_OF_GRAVITY,
    CENTER_OF_SINGLETONS,
    CENTROID,
    TSUKAMOTO,
)
from fuzzylang.diagnostics import ModelPath
from fuzzylang.formats import premises, term_conversion
from fuzzylang.formats.writer_ir import (
    ExportRule,
    ExportSystem,
    ExportVariable,
    compute_coefficients,
    format_hedged_term,
)
from fuzzylang.model import Conclusion, Formula, Hedge, Is, Premise, Term

_REWRITTEN_DEFUZZIFIERS = (CENTER_AVERAGE, CENTER_OF_GRAVITY, CENTER_OF_SINGLETONS, TSUKAMOTO)
"""Those that a writer can express even if its column of `name_mappings` has no name for them."""
_MATLAB_SAMPLE_COUNT = 101
_STAGE_HINT = "write each stage to its own file."


def normalize_defuzzifier(system: ExportSystem, output: ExportVariable) -> None:
    """Replace `cog` by the centroid and averaged shapes by constants, and drop a needless clamp."""
    defuzzifier, path = output.defuzzifier, output.path
    assert defuzzifier
    if defuzzifier not in _REWRITTEN_DEFUZZIFIERS:
        system.get_external_name("defuzzifier", defuzzifier.name, path)
    if defuzzifier.reads_aggregate:
        if output.samples not in (None, _MATLAB_SAMPLE_COUNT if system.format == "fis" else None):
            hint = "remove the option: each tool samples in its own way."
            raise system.make_unsupported_error(f"samples = {output.samples}", hint, path)
    elif defuzzifier is not TSUKAMOTO and output.name in system.value_reads:
        feature = (
            f"a premise on the value of {output.name}, whose defuzzifier is {defuzzifier.name}"
        )
        raise system.make_unsupported_error(feature, _STAGE_HINT, path)
    elif defuzzifier is CENTER_OF_GRAVITY:
        _replace_center_of_gravity(system, output)
    elif defuzzifier.is_crisp:
        _replace_shapes_by_peaks(system, output)
    low, high = output.range or (0.0, 0.0)
    constants = (compute_coefficients(term, []) for term in output.terms.values())
    if output.is_sampled or (
        defuzzifier.is_crisp
        and defuzzifier.is_normalized
        and all(values and low <= values[0] <= high for values in constants)
    ):
        output.outside = "keep"
    elif output.outside == "clamp" and not (
        output.default is None or low <= output.default <= high
    ):
        feature = f"a default beyond the range to which {output.name} is clamped"
        raise system.make_unsupported_error(feature, "give one within the range.", path)


def _replace_center_of_gravity(system: ExportSystem, output: ExportVariable) -> None:
    """If implication moves no term's centroid, `cog` is the centroid of the summed sets."""
    assert output.range
    clipped = {c.term for r, c in system.get_conclusions(output) if r.implication != "product"}
    for term in output.terms.values():
        if term.name in clipped and not term_conversion.is_symmetric(term, output.range):
            feature = f"cog over {term.name}, which is not symmetric within its range"
            hint = "use implication = product, or the defuzzifier centroid."
            raise system.make_unsupported_error(feature, hint, output.term_paths[term.name])
    inline_concluded(system, output)
    output.defuzzifier, output.aggregation = CENTROID, "sum"


def _replace_shapes_by_peaks(system: ExportSystem, output: ExportVariable) -> None:
    if any(conclusion.hedges for _, conclusion in system.get_conclusions(output)):
        inline_concluded(system, output)

    def make_constant(term: Term, hedges: Sequence[Hedge] = ()) -> Term:
        is_singleton = term.shape == "singleton" and term.height == 1 and not hedges
        if output.defuzzifier is CENTER_OF_SINGLETONS and not is_singleton:
            feature = f"{CENTER_OF_SINGLETONS.name} over the term {term.name}"
            path = output.term_paths[term.name]
            raise system.make_unsupported_error(feature, "conclude a number.", path)
        peak = term_conversion.compute_peak(term, output.range, hedges)
        return Term(name=term.name, formula=Formula(postfix=(peak,)))

    absorb_conclusion_hedges(system, output, make_constant)
    output.terms = {name: make_constant(t) if t.shape else t for name, t in output.terms.items()}


_hedge_output_term = partial(term_conversion.absorb_hedges, is_input=False)


def absorb_conclusion_hedges(
    system: ExportSystem,
    output: ExportVariable,
    make_term: Callable[[Term, Sequence[Hedge]], Term | None] = _hedge_output_term,
) -> None:
    """Replace each hedged conclusion on `output` by a new term, the result of `make_term`."""

    def rewrite_conclusion(conclusion: Conclusion, path: ModelPath) -> Conclusion:
        if conclusion.variable != output.name or not conclusion.hedges:
            return conclusion
        term, hedges = output.get_term(conclusion), conclusion.hedges
        if (hedged_term := make_term(term, hedges)) is None:
            feature = f'the conclusion "{output.name} is {format_hedged_term(hedges, term.name)}"'
            raise system.make_unsupported_error(feature, "give that set a term of its own.", path)
        name = output.add_term(hedged_term, format_hedged_term(hedges, term.name, "-"), path)
        return Conclusion(variable=output.name, term=name)

    system.rules = [
        rule._replace(conclusions=tuple(rewrite_conclusion(c, rule.path) for c in rule.conclusions))
        if any(conclusion.hedges for conclusion in rule.conclusions)
        else rule
        for rule in system.rules
    ]


def absorb_clause_hedges(
    system: ExportSystem, clause: Is, path: ModelPath, fallback: Term | None = None
) -> Is:
    """Return a clause on a new term that includes the hedges: a shape, or else `fallback`."""
    variable, hedges = system.variables[clause.variable], clause.hedges
    term = term_conversion.absorb_hedges(variable.terms[clause.term], hedges, is_input=True)
    if (term := term or fallback) is None or not variable.is_input:
        feature = f'the hedges of "{variable.name} is {format_hedged_term(hedges, clause.term)}"'
        raise system.make_unsupported_error(feature, "give that set a term of its own.", path)
    name = variable.add_term(term, format_hedged_term(hedges, clause.term, "-"), path)
    return Is(variable=variable.name, term=name)


def _aggregate_strengths(
    system: ExportSystem, rules: Sequence[ExportRule], output: ExportVariable
) -> Premise:
    """Return a premise whose degree is the aggregated strength of `rules`."""
    if not rules or (output.aggregation == "sum" and len(rules) > 1):
        feature = f"a premise on the summed, or absent, conclusions of {output.name}"
        raise system.make_unsupported_error(feature, "test the inputs instead.", output.path)
    strengths = [premises.apply_weight(rule.premise, rule.weight) for rule in rules]
    return premises.join_premises("or", strengths, output.aggregation)


def inline_concluded(system: ExportSystem, output: ExportVariable) -> None:
    """Replace each `output is concluded term` by the premises of the rules that conclude it."""
    if output.name not in system.concluded_reads:
        return
    rules_by_term: dict[str | None, list[ExportRule]] = {}
    for rule, conclusion in system.get_conclusions(output):
        if premises.NOT not in conclusion.hedges:
            rules_by_term.setdefault(conclusion.term, []).append(rule)

    def inline_clause(clause: Is) -> Premise:
        if clause.variable != output.name or not clause.concluded:
            return clause
        strength = _aggregate_strengths(system, rules_by_term.get(clause.term, []), output)
        return premises.add_hedges(clause.hedges, strength)

    system.rules = [
        rule._replace(premise=premises.map_clauses(rule.premise, inline_clause))
        for rule in system.rules
    ]


def merge_singletons(system: ExportSystem, output: ExportVariable) -> None:
    """Replace `cogs` by `center-average`, with one rule for each position."""
    if output.defuzzifier is not CENTER_OF_SINGLETONS:
        return
    inline_concluded(system, output)
    output.defuzzifier = CENTER_AVERAGE
    rules_by_position: dict[float, list[ExportRule]] = {}
    for rule, conclusion in system.get_conclusions(output):
        position = system.convert_linear(output, output.get_term(conclusion))[-1]
        split_rule = rule._replace(conclusions=(conclusion,), implication=None)
        rules_by_position.setdefault(position, []).append(split_rule)
    if output.aggregation == "sum":
        return
    merged = [
        rules[0]._replace(premise=_aggregate_strengths(system, rules, output), weight=1.0)
        if len(rules) > 1
        else rules[0]
        for rules in rules_by_position.values()
    ]
    for rule in system.rules:
        if others := tuple(c for c in rule.conclusions if c.variable != output.name):
            merged.append(rule._replace(conclusions=others))
    system.rules = sorted(merged, key=lambda rule: rule.path)


def absorb_input_clamps(system: ExportSystem) -> None:
    """Make the terms of each clamped input constant outside its range, in place of the clamp."""
    terms = [term for variable in system.variables.values() for term in variable.terms.values()]
    read_names = {name for term in terms if term.formula for name in term.formula.get_variables()}
    for variable in system.inputs:
        if variable.outside == "clamp":
            assert variable.range
            clamped = [
                term_conversion.clamp_term(t, variable.range) for t in variable.terms.values()
            ]
            if variable.name in read_names or None in clamped:
                raise system.make_option_error("outside = clamp", variable)
            variable.terms = {term.name: term for term in clamped if term}


def validate_single_stage(system: ExportSystem) -> None:
    """Raise if a premise reads the crisp value of an output."""
    for name, path in system.value_reads.items():
        feature = f"a premise on the value of the output {name}"
        raise system.make_unsupported_error(feature, _STAGE_HINT, path)


def move_scale_to_weight(rule: ExportRule) -> ExportRule:
    """Return the rule with each outermost `scale` hedge multiplied into its weight."""
    node = rule.premise
    if node.kind == "hedged" and node.hedge.name == "scale":
        hedge, node = node.hedge, node.operand
    elif node.kind == "is" and node.hedges and node.hedges[0].name == "scale":
        hedge, node = node.hedges[0], node.replace(hedges=node.hedges[1:])
    else:
        return rule
    weight = rule.weight * (hedge.amount or 1)
    return move_scale_to_weight(rule._replace(premise=node, weight=weight))


def distribute_rule_hedges(system: ExportSystem, rule: ExportRule) -> ExportRule:
    """Return the rule with hedges on its clauses only."""
    rule = move_scale_to_weight(rule)
    if (premise := premises.distribute_hedges(rule.premise)) is None:
        hint = "put it on each condition."
        raise system.make_unsupported_error("a hedge on this bracket", hint, rule.path)
    return rule._replace(premise=premise)
