"""The text of names, terms, formulas and rules that FLL and FCL files share."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from fuzzylang.defuzzifiers import CENTER_AVERAGE, TSUKAMOTO, Defuzzifier
from fuzzylang.diagnostics import ModelPath
from fuzzylang.formats import rewrites, term_conversion
from fuzzylang.formats.expansion import build_export_system
from fuzzylang.formats.name_mappings import FLL_HEDGES
from fuzzylang.formats.premises import NOT, Norms, compute_exponent, distribute_hedges, map_clauses
from fuzzylang.formats.writer_ir import (
    ExportRule,
    ExportVariable,
    compute_coefficients,
    format_number,
    format_numbers,
)
from fuzzylang.model import And, Formula, Hedge, Is, Or, Premise, RuleBase, Term
from fuzzylang.model.rules import walk_premise
from fuzzylang.operators import FUNCTIONS

_PRECEDENCES = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
_ATOM_PRECEDENCE = 4
_EXTERNAL_HEDGES = {internal: external for external, internal in FLL_HEDGES.items()}
_INVERTIBLE_SHAPES = ("ramp", "sigmoid", "s-curve", "concave", "arc")


class RuleBlock(NamedTuple):
    """Consecutive rules that share their norms, each with its text."""

    norms: Norms
    rules: list[tuple[ExportRule, str]]


class RulePrinter:
    """Formats the parts of a rule-base in fuzzylite's syntax. Subclasses change the syntax."""

    function_templates: Mapping[str, str] = {
        **{name: name + "({0})" for name, (_, arity) in FUNCTIONS.items() if arity == 1},
        **{name: name + "({0}, {1})" for name, (_, arity) in FUNCTIONS.items() if arity == 2},
        "log2": "(log({0}) / log(2))",
        "sign": "(gt({0}, 0) - lt({0}, 0))",
    }
    keywords: Mapping[str, str] = {word: word for word in ("if", "then", "is", "and", "or", "with")}
    conclusion_separator = " and "
    reserved_names = frozenset((*FUNCTIONS, *FLL_HEDGES, "pow", "fabs", "nan", "inf"))

    def __init__(self, rulebase: RuleBase, format: str, description: str) -> None:
        self.system = system = build_export_system(rulebase, format, description)
        rewrites.validate_single_stage(system)
        self.rewrite_system()
        self._rules = [self._rewrite_rule(rule) for rule in system.rules]
        reserved, inputs = self.reserved_names, system.inputs
        terms = (term for variable in system.variables.values() for term in variable.terms.values())
        # In fuzzylite's formulas, x is the argument of a membership function.
        has_functions = any(t.formula and not compute_coefficients(t, inputs) for t in terms)
        self.variable_names = _make_identifiers(
            system.variables, "var", reserved | {"x" * has_functions}
        )
        self.term_names = {
            name: _make_identifiers(variable.terms, "term", reserved)
            for name, variable in system.variables.items()
        }
        (self.name,) = _make_identifiers([system.name or "untitled"], "system", reserved).values()

    def rewrite_system(self) -> None:
        """Remove the features that the tool lacks."""
        system = self.system
        for output in system.stages:
            if any(conclusion.hedges for _, conclusion in system.get_conclusions(output)):
                rewrites.inline_concluded(system, output)
                rewrites.absorb_conclusion_hedges(system, output)
            rewrites.merge_singletons(system, output)
        if system.format == "fcl":
            rewrites.absorb_input_clamps(system)

    def convert_hedges(self, hedges: Sequence[Hedge]) -> list[str] | None:
        """Return the tool's names for `hedges`, or None if it lacks one."""
        names: list[str] = []
        for hedge in hedges:
            exponent = compute_exponent([hedge])
            if exponent and (doublings := math.log2(exponent)).is_integer():
                names += ["very" if doublings > 0 else "somewhat"] * int(abs(doublings))
            elif hedge.name in _EXTERNAL_HEDGES:
                names.append(_EXTERNAL_HEDGES[hedge.name])
            else:
                return None
        return names

    def _rewrite_clause(self, clause: Is, path: ModelPath) -> Is:
        """Move the hedges that the tool lacks, and those inside them, into a new term."""
        if self.convert_hedges(clause.hedges) is not None:
            return clause
        outer_count = 0
        while self.convert_hedges([clause.hedges[outer_count]]) is not None:
            outer_count += 1
        inner = clause.replace(hedges=clause.hedges[outer_count:])
        term = self.system.variables[clause.variable].terms[clause.term]
        fallback = term_conversion.make_formula_term(term, clause.variable, inner.hedges)
        absorbed = rewrites.absorb_clause_hedges(self.system, inner, path, fallback)
        return absorbed.replace(hedges=clause.hedges[:outer_count])

    def _rewrite_rule(self, rule: ExportRule) -> tuple[ExportRule, list[str]]:
        """Return the rule with only the tool's hedges, and those to write on its conclusions."""
        node, conclusion_hedges = rule.premise, []
        # The reader turns a weight above 1 into a bounded sum of equal operands. This reverts it.
        is_clipped = (
            rule.implication == "min" and rule.weight == 1 and not self.system.concluded_reads
        )
        if (
            is_clipped
            and node.kind == "or"
            and node.norm == "bounded"
            and len(set(node.operands)) == 1
        ):
            rule = rule._replace(premise=node.operands[0], weight=len(node.operands))
        rule = rewrites.move_scale_to_weight(rule)
        while (
            rule.weight == 1
            and rule.premise.kind == "hedged"
            and not distribute_hedges(rule.premise)
        ):
            names = self.convert_hedges([rule.premise.hedge])
            if not names or rule.premise.hedge.name in (NOT.name, "any"):
                break
            conclusion_hedges += names
            rule = rewrites.move_scale_to_weight(rule._replace(premise=rule.premise.operand))
        rule = rewrites.distribute_rule_hedges(self.system, rule)
        premise = map_clauses(
            rule.premise, lambda c: self._rewrite_clause(c, rule.path) if c.hedges else c
        )
        return rule._replace(premise=premise), conclusion_hedges

    def iterate_blocks(self) -> Iterator[RuleBlock]:
        """Yield the rules in order, starting a new block only where the norms conflict."""
        block_norms = Norms()
        rules: list[tuple[ExportRule, str]] = []
        for rule, conclusion_hedges in self._rules:
            norms = self._collect_norms(rule)
            merged = Norms(*(a or b for a, b in zip(norms, block_norms, strict=True)))
            has_conflict = any(b and a != b for a, b in zip(merged, block_norms, strict=True))
            if rules and (has_conflict or not self.can_share_block(merged, rule, rules[0][0])):
                yield RuleBlock(block_norms, rules)
                merged, rules = norms, []
            block_norms = merged
            rules.append((rule, self._format_rule(rule, conclusion_hedges)))
        yield RuleBlock(block_norms, rules)

    def can_share_block(self, norms: Norms, rule: ExportRule, first_rule: ExportRule) -> bool:
        """Return whether `rule` may follow `first_rule` in a block that has `norms`."""
        return True

    def _collect_norms(self, rule: ExportRule) -> Norms:
        norms: dict[str, str | None] = {}
        for node, _, _ in walk_premise(rule.premise):
            if isinstance(node, And | Or) and norms.setdefault(node.kind, node.norm) != node.norm:
                feature = f"two norms for {node.kind} in one rule"
                raise self.system.make_unsupported_error(feature, "use one.", rule.path)
        return Norms(norms.get("and"), norms.get("or"), rule.implication)

    def _format_rule(self, rule: ExportRule, conclusion_hedges: list[str]) -> str:
        keywords, variables = self.keywords, self.system.variables
        # A hedge on the first conclusion also applies to the others.
        conclusions = self.conclusion_separator.join(
            self._format_clause(
                c.variable,
                [] if index else conclusion_hedges,
                variables[c.variable].get_term(c).name,
            )
            for index, c in enumerate(rule.conclusions)
        )
        weight = (
            "" if rule.weight == 1 else f" {keywords['with']} {_format_positional(rule.weight)}"
        )
        premise = self._format_premise(rule.premise)
        return f"{keywords['if']} {premise} {keywords['then']} {conclusions}{weight}"

    def _format_clause(self, variable: str, hedges: list[str], term: str) -> str:
        tokens = [*hedges, self.term_names[variable][term]]
        tokens = tokens[: hedges.index("any") + 1] if "any" in hedges else tokens
        return " ".join([self.variable_names[variable], self.keywords["is"], *tokens])

    def _format_premise(self, node: Premise) -> str:
        if node.kind == "is":
            return self._format_clause(
                node.variable, self.convert_hedges(node.hedges) or [], node.term
            )
        assert node.kind == "and" or node.kind == "or"
        return f" {self.keywords[node.kind]} ".join(
            self._format_premise(operand)
            if operand.kind == "is"
            else f"({self._format_premise(operand)})"
            for operand in node.operands
        )

    def format_formula(self, formula: Formula, path: ModelPath, argument: str = "") -> str:
        """Return a formula with `argument` as x, and no unary minus: tools differ on that."""

        def format_constant(value: float) -> tuple[str, int]:
            operand = _format_positional(abs(value)), _ATOM_PRECEDENCE
            return operand if value >= 0 else format_call("negate", [operand])

        def format_call(name: str, operands: list[tuple[str, int]]) -> tuple[str, int]:
            if name == "pi":
                return format_constant(math.pi)
            if name == "negate":
                return format_call("-", [format_constant(0.0), *operands])
            if precedence := _PRECEDENCES.get(name):
                minimums = (_ATOM_PRECEDENCE if name == "^" else precedence, precedence + 1)
                left, right = (
                    text if operand_precedence >= minimum else f"({text})"
                    for (text, operand_precedence), minimum in zip(operands, minimums, strict=True)
                )
                return f"{left} {name} {right}", precedence
            if name not in self.function_templates:
                raise self.system.make_unsupported_error(f"the function {name}", "remove it.", path)
            text = self.function_templates[name].format(*(text for text, _ in operands))
            return text, _ATOM_PRECEDENCE

        names = self.variable_names | {argument: "x"}
        return formula.reduce_postfix(
            format_constant, lambda name: (names[name], _ATOM_PRECEDENCE), format_call
        )[0]

    def format_term(self, variable: ExportVariable, term: Term) -> str:
        """Return fuzzylite's class name and parameters for a term."""
        system, path = self.system, variable.term_paths[term.name]
        if term.formula and variable.is_input:
            return (
                f"Function min(max({self.format_formula(term.formula, path, variable.name)}, 0), 1)"
            )
        if term.formula and variable.is_sugeno:
            if values := compute_coefficients(term, system.inputs):
                if any(values[:-1]):
                    return f"Linear {format_numbers(values)}"
                return f"Constant {format_number(values[-1])}"
            # fuzzylite evaluates outputs in declared order.
            if any(
                system.variables[name].path > variable.path for name in term.formula.get_variables()
            ):
                feature = "a formula that reads a later output"
                raise system.make_unsupported_error(feature, "declare that output first.", path)
            return f"Function {self.format_formula(term.formula, path)}"
        if term.shape == "singleton" and variable.defuzzifier:
            feature = f"a singleton under {variable.defuzzifier.name}"
            raise system.make_unsupported_error(
                feature, "use the defuzzifier center-average.", path
            )
        if variable.defuzzifier is TSUKAMOTO:
            result = term_conversion.convert_term(term_conversion.simplify_shape(term), "fll")
            if not result or result[0].internal_name not in _INVERTIBLE_SHAPES:
                hint = "use a ramp, s-curve or sigmoid of height 1."
                raise system.make_unsupported_error(
                    f"tsukamoto over the term {term.name}", hint, path
                )
        else:
            result = term_conversion.convert_term(term, "fll", allow_height=True)
        mapping, values = result or system.convert_shape(variable, term)
        return f"{mapping.external_name} {format_numbers(values)}"

    def get_defuzzifier(self, output: ExportVariable) -> Defuzzifier:
        """Return the defuzzifier to write. fuzzylite's average of shapes is Tsukamoto's."""
        assert output.defuzzifier
        return CENTER_AVERAGE if output.defuzzifier is TSUKAMOTO else output.defuzzifier

    def get_aggregation(self, output: ExportVariable) -> str | None:
        """Return the aggregation, or None if it is unused: version 8 would apply it to averages."""
        is_average = self.get_defuzzifier(output).accepts_formulas
        is_unused = is_average and output.name not in self.system.concluded_reads
        return None if is_unused else output.aggregation


def _format_positional(value: float) -> str:
    """Return a number without an exponent, whose sign fuzzylite would parse as an operator."""
    return format(Decimal(format_number(value)), "f")


def _make_identifiers(
    names: Iterable[str], fallback: str, reserved: Collection[str]
) -> dict[str, str]:
    """Map each name to a distinct identifier of ASCII letters, digits and underscores."""
    identifiers: dict[str, str] = {}
    used: set[str] = set()
    for index, name in enumerate(names, 1):
        identifier = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        identifier = re.sub(r"\W", "_", identifier).strip("_")
        identifier = identifier if identifier[:1].isalpha() else f"{fallback}{index}"
        identifier += "_" * (identifier.lower() in reserved)
        while identifier in used:
            identifier += f"_{index}"
        used.add(identifiers.setdefault(name, identifier))
    return identifiers
