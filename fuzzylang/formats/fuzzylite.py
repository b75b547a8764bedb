"""The semantics of fuzzylite's terms and rules, which its three formats share."""

import math
from collections.abc import Sequence
from itertools import groupby

from fuzzylang.defuzzifiers import TSUKAMOTO, Weight
from fuzzylang.formats import premises, terms
from fuzzylang.formats.reader_ir import (
    ImportedConclusion,
    ImportedRule,
    ImportedSystem,
    ImportedVariable,
)
from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.formats.terms import ImportedTerm
from fuzzylang.model import Is, Premise
from fuzzylang.model.base import MAX_NESTING
from fuzzylang.model.rules import walk_premise
lazy from fuzzylang.formats.rule_parser import parse_formula

_ARGUMENT = "x()"
"""A placeholder for x, which in a Function term is the argument of the membership function."""
_MAX_INLINED_NODES = 100_000
_RULE_ORDER_HINT = "put all the rules on an output before those that test it."


def parse_term(
    text: SourceText, name: str, kind: str, body: str, inputs: Sequence[str], span: Offsets
) -> ImportedTerm:
    """Parse a term of a class such as Triangle. `body` follows `kind`, and ends with `span`."""
    if kind.lower() == "function":
        aliases: dict[object, str] = {"x": _ARGUMENT, "pi": "pi" if "pi" in inputs else "pi()"}
        postfix = parse_formula(text, body, span)
        return ImportedTerm(name, span, formula=[aliases.get(item, item) for item in postfix])
    values = text.parse_numbers(body, span)
    match kind.lower(), values:
        case "constant", [value]:
            return ImportedTerm(name, span, formula=[value])
        case "linear", [_, *_] if len(values) <= len(inputs) + 1:
            constant = values[-1] if len(values) > len(inputs) else 0.0
            return ImportedTerm(
                name, span, formula=terms.build_linear_formula(values, inputs, constant)
            )
        case "binary", [start, direction, *height] if math.isfinite(start) and len(height) < 2:
            return ImportedTerm(
                name, span, *terms.make_step(start, direction > start), (*height, 1.0)[0]
            )
        case "constant" | "linear" | "binary", _:
            hint = "a constant takes one; a linear term one for each input, then a constant."
            message = f'"{kind}" cannot take these {len(values)} numbers'
            raise text.make_error(message, hint, span, "bad-parameters")
    mapping = text.get_mapping("shape", "fll", kind, span)
    return terms.import_shape(text, name, mapping, values, span, allow_height=True)


def resolve_variables(text: SourceText, variables: Sequence[ImportedVariable]) -> None:
    """Interpret formulas and weighted defuzzifiers, whose meaning depends on all the terms."""
    pending_outputs = {variable.name for variable in variables if not variable.is_input}
    for variable in variables:
        is_weighted = variable.defuzzifier is not None and variable.defuzzifier.accepts_formulas
        for term in (term for term in variable.terms if term.formula):
            if variable.is_input:
                term.formula = [variable.name if x == _ARGUMENT else x for x in term.formula or ()]
            elif not is_weighted:
                _convert_constant_to_shape(text, term)
            elif _ARGUMENT in (term.formula or ()):
                hint = "fuzzylite reads it as the rule's strength, even if an input has that name."
                raise text.make_unsupported_error(
                    '"x" in the formula of an output', hint, term.span
                )
            if stale_names := pending_outputs.intersection(map(str, term.formula or ())):
                feature = f'a formula that reads the previous value of "{min(stale_names)}"'
                hint = "declare an input for that value."
                raise text.make_unsupported_error(feature, hint, term.span)
        pending_outputs.discard(variable.name)
        if is_weighted and any(term.shape for term in variable.terms):
            _validate_tsukamoto(text, variable)
            variable.defuzzifier = TSUKAMOTO
        if not variable.is_enabled:
            variable.aggregation = variable.default = None
            variable.hold = variable.is_clamped = False


def _validate_tsukamoto(text: SourceText, output: ImportedVariable) -> None:
    assert output.defuzzifier
    shapes = [term for term in output.terms if term.shape]
    if not output.defuzzifier.is_normalized or len(shapes) < len(output.terms):
        feature = "a weighted sum of shapes, or an average of shapes and formulas,"
        raise text.make_unsupported_error(feature, "use constants, or Centroid.", shapes[0].span)
    for term in shapes:
        if term.height != 1:
            hint = "versions of fuzzylite disagree on its inverse: remove the height."
            raise text.make_unsupported_error("a Tsukamoto term with a height", hint, term.span)


def _convert_constant_to_shape(text: SourceText, term: ImportedTerm) -> None:
    """Under an integral defuzzifier, fuzzylite takes a constant as a membership."""
    match term.formula:
        case [float(degree)] if 0 <= degree <= 1:
            term.formula, (term.shape, term.parameters) = None, terms.make_constant_shape(degree)
        case _:
            feature = "a formula as the membership of an output"
            hint = "use a shape, or the defuzzifier WeightedAverage."
            raise text.make_unsupported_error(feature, hint, term.span)


def add_rule(
    system: ImportedSystem, rule: ImportedRule, parts: Sequence[ImportedConclusion]
) -> None:
    """Add `rule` with these conclusions. A hedge on one changes the strength of later ones too."""
    if all(part.variable.is_enabled and not part.hedges for part in parts):
        system.add_rule(rule._replace(conclusions=tuple(part.conclusion for part in parts)))
        return
    if sum(len(part.hedges) for part in parts) > MAX_NESTING:
        raise system.text.make_error("too many hedges", "remove some.", rule.span, "limit")
    premise, weight, entries = rule.premise, rule.weight, []
    for conclusion, hedges, variable in parts:
        if hedges and variable.is_enabled and 0 <= weight <= 1:
            premise, weight = (
                premises.add_hedges(hedges, premises.apply_weight(premise, weight)),
                1.0,
            )
        entries.append((premise, weight if variable.is_enabled else 0.0, conclusion))
    for (premise, weight), group in groupby(entries, lambda entry: entry[:2]):
        conclusions = tuple(conclusion for _, _, conclusion in group)
        system.add_rule(rule._replace(premise=premise, weight=weight, conclusions=conclusions))


def resolve_output_clauses(system: ImportedSystem) -> None:
    """Make each clause on an output read only what the preceding rules conclude.

    It stays `is concluded` if they are all the rules on that output, or else becomes their
    premises.
    """
    outputs = {variable.name: variable for variable in system.variables if not variable.is_input}
    last_indices = {c.variable: i for i, rule in enumerate(system.rules) for c in rule.conclusions}
    preceding_rules: dict[tuple[str, str | None], list[ImportedRule]] = {}
    concluded_reads: set[str] = set()

    def resolve_clause(clause: Is) -> Premise:
        if not clause.concluded:
            return clause
        if last_indices.get(clause.variable, -1) < index:
            concluded_reads.add(clause.variable)
            return clause
        rules = preceding_rules.get((clause.variable, clause.term), [])
        norm = outputs[clause.variable].aggregation or "sum"
        return premises.add_hedges(clause.hedges, aggregate_strengths(system, rules, norm, rule))

    node_count = 0
    for index, rule in enumerate(system.rules):
        if premises.reads_concluded(rule.premise):
            premise = premises.map_clauses(rule.premise, resolve_clause)
            rule = system.rules[index] = rule._replace(premise=premise)
            for _, _, depth in walk_premise(premise):
                node_count += 1
                if node_count > _MAX_INLINED_NODES or depth > MAX_NESTING:
                    message = "too many rules depend on each other's conclusions"
                    raise system.text.make_error(message, _RULE_ORDER_HINT, rule.span, "limit")
        for conclusion in rule.conclusions:
            preceding_rules.setdefault((conclusion.variable, conclusion.term), []).append(rule)
    for name, output in outputs.items():
        if output.defuzzifier and output.defuzzifier.weight is Weight.STRENGTH:
            output.aggregation = (output.aggregation or "sum") if name in concluded_reads else None


def aggregate_strengths(
    system: ImportedSystem, rules: Sequence[ImportedRule], norm: str, target: ImportedRule
) -> Premise:
    """Return the strengths of `rules` joined by `norm`, as a premise for the rule `target`."""
    if len(rules) > 1 and norm == "sum":
        feature = "a premise on an unfinished, unbounded sum"
        raise system.text.make_unsupported_error(feature, _RULE_ORDER_HINT, target.span)
    if not rules:
        return system.make_constant_clause(False)
    strengths = []
    for rule in rules:
        pairs = zip(rule.norms, target.norms, strict=True)
        overrides = premises.Norms(*(a if a != b else None for a, b in pairs))
        strengths.append(
            premises.apply_weight(premises.resolve_norms(rule.premise, overrides), rule.weight)
        )
    return premises.join_premises("or", strengths, None if norm == target.norms.or_ else norm)
