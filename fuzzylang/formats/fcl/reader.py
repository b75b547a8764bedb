"""Reading the Fuzzy Control Language: the standard's, jFuzzyLogic's and fuzzylite's."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lark import Token

from fuzzylang.defuzzifiers import CENTER_AVERAGE, CENTER_OF_SINGLETONS, CENTROID
from fuzzylang.formats import fuzzylite
from fuzzylang.formats.fcl.terms import is_fuzzylite_term, parse_term
from fuzzylang.formats.premises import Norms, map_clauses, reads_concluded
from fuzzylang.formats.reader_ir import ImportedRule, ImportedSystem, ImportedVariable
from fuzzylang.formats.rule_parser import RuleParser, get_parser, parse_fragment
from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.model import RuleBase
from fuzzylang.model.names import is_name
from fuzzylang.operators import DUALS

_COMMENT = re.compile(r"//[^\n]*|#[^\n]*|/\*.*?(?:\*/|\Z)|\(\*.*?(?:\*\)|\Z)", re.S)
_HINT = "check this statement and the one before it. Each block has its END_, such as END_FUZZIFY."
_JFUZZYLOGIC_DUALS = DUALS | {"hamacher": "einstein", "einstein": "hamacher"}
_BLOCK_KEYS = {
    "VAR": ("RANGE",),
    "FUZZIFY": ("RANGE", "ENABLED", "LOCK"),
    "DEFUZZIFY": ("RANGE", "ENABLED", "LOCK", "METHOD", "DEFAULT", "ACCU"),
    "RULEBLOCK": ("AND", "OR", "ACT", "ACCU", "ENABLED"),
}


def loads(content: str, file: str = "<text>") -> RuleBase:
    """Parse the text of an .fcl file. Several function blocks become one rule-base."""
    text = SourceText(content, file)
    code = _COMMENT.sub(lambda comment: " " * (len(comment[0]) - 1) + "\n", text.content)
    text.validate_rule_count(r"(?i)\sTHEN\s", code)
    blocks = parse_fragment(text, get_parser("fcl", "start"), code, 0, "file", _HINT).children
    dialect = _detect_dialect(text, blocks)
    namespaces = [_parse_variables(text, block, dialect == "fuzzylite") for block in blocks]
    system = ImportedSystem(text, namespaces, str.casefold)
    system.keep_first_terms()
    for index, block in enumerate(blocks):
        system.namespace_index = index
        parser = RuleParser(system, is_left_to_right=dialect == "jfuzzylogic")
        for rule_block in _select_rule_blocks(text, block, dialect):
            _add_rules(parser, rule_block, dialect)
    if dialect == "fuzzylite":
        fuzzylite.resolve_output_clauses(system)
    else:
        _resolve_singleton_outputs(system)
    rulebase = system.build_rulebase(name.strip() if (name := blocks[0].children[0]) else "")
    if dialect == "jfuzzylogic":
        _warn_of_chained_rule(system, rulebase)
    return rulebase


def _warn_of_chained_rule(system: ImportedSystem, rulebase: RuleBase) -> None:
    output_names = {output.name for output in rulebase.outputs}
    for rule, imported_rule in zip(rulebase.rules, system.rules, strict=True):
        if names := output_names.intersection(clause.variable for clause in rule.get_clauses()):
            message = f"this rule tests the current value of the output {min(names)}"
            hint = "jFuzzyLogic tests its default, or else its previous value."
            system.text.emit_warning(message, hint, imported_rule.span)
            return


def _get_subtrees(tree: Any, kind: str) -> list[Any]:
    return [child for child in tree.children if getattr(child, "data", None) == kind]


def _get_span(first: Token, last: Token) -> Offsets:
    start = (first.start_pos or 0) + len(first) - len(first.lstrip())
    return start, (last.start_pos or 0) + len(last.rstrip())


def _iterate_settings(
    text: SourceText, tree: Any, keyword: str
) -> Iterator[tuple[str, str, Offsets]]:
    for key, value in (setting.children for setting in _get_subtrees(tree, "setting")):
        span = _get_span(key, value)
        if key.upper() not in _BLOCK_KEYS[keyword]:
            raise text.make_unknown_error(f"setting of {keyword}", key, _BLOCK_KEYS[keyword], span)
        yield key.upper(), value.lstrip(":=").strip(), span


def _detect_dialect(text: SourceText, blocks: list[Any]) -> str:
    """Return the tool that a file is for, from features that only one tool writes or reads."""

    def collect_children(trees: list[Any], kind: str) -> list[Any]:
        return [subtree.children for tree in trees for subtree in _get_subtrees(tree, kind)]

    variables = [tree for block in blocks for tree in _get_subtrees(block, "fuzzify")]
    rules = collect_children([t for b in blocks for t in _get_subtrees(b, "rule_block")], "rule")
    settings = collect_children(variables, "setting")
    has_variable_accu = any(key.upper() == "ACCU" for key, _ in settings)
    if any(
        is_fuzzylite_term(definition) for _, definition in collect_children(variables, "term")
    ) or (
        all(body.startswith("if") for _, body, _ in rules)
        and (
            has_variable_accu
            or re.match(r"\s*//.*(generated with|for) fuzzylite", text.content[:200])
            or (rules and not any(semicolon for _, _, semicolon in rules))
            or any("nan" in value for _, value in settings)
        )
    ):
        return "fuzzylite"
    return "standard" if has_variable_accu else "jfuzzylogic"


def _select_rule_blocks(text: SourceText, block: Any, dialect: str) -> list[Any]:
    """Return the rule blocks in effect. jFuzzyLogic keeps only the last one of each name."""
    selected: dict[object, Any] = {}
    for index, rule_block in enumerate(_get_subtrees(block, "rule_block")):
        name = rule_block.children[0]
        key = name.strip() if name and dialect == "jfuzzylogic" else index
        if key in selected:
            message = f'this block replaces the earlier one named "{key}", as in jFuzzyLogic'
            text.emit_warning(message, "rename one to keep both.", _get_span(name, name))
        selected[key] = rule_block
    return list(selected.values())


def _parse_range(text: SourceText, value: str, span: Offsets) -> tuple[float, float]:
    return text.parse_range(re.sub(r"[()]|\.{2,}", " ", value), span)


def _parse_declarations(text: SourceText, block: Any) -> list[ImportedVariable]:
    variables: list[ImportedVariable] = []
    for section in _get_subtrees(block, "variables"):
        keyword, *statements = section.children
        for statement in statements:
            if statement.data == "setting" and variables:
                key, value = statement.children
                variables[-1].range = _parse_range(text, value.lstrip(":="), _get_span(key, value))
                continue
            *names, _, initial_value = statement.children
            for name in names:
                span = _get_span(name, name)
                if keyword.upper() == "VAR":
                    feature = f'the local variable "{name}"'
                    raise text.make_unsupported_error(feature, "declare it in VAR_INPUT.", span)
                variables.append(ImportedVariable(str(name), keyword.upper() == "VAR_INPUT", span))
                if initial_value and not variables[-1].is_input:
                    variables[-1].default = text.parse_default(initial_value.lstrip(":="), span)
    return variables


def _parse_variables(text: SourceText, block: Any, is_fuzzylite: bool) -> list[ImportedVariable]:
    variables = _parse_declarations(text, block)
    by_name = {v.name.casefold(): v for v in variables} | {v.name: v for v in variables}
    inputs = [variable.name for variable in variables if variable.is_input]
    outputs: set[ImportedVariable] = set()
    for tree in _get_subtrees(block, "fuzzify"):
        keyword, name = tree.children[:2]
        span = _get_span(keyword, name)
        variable = by_name.get(name) or by_name.get(name.casefold())
        if variable is None:
            if is_fuzzylite:
                raise text.make_unknown_error("variable", name, (v.name for v in variables), span)
            text.emit_warning(
                f"{name} is not declared", "list it in VAR_INPUT or VAR_OUTPUT.", span
            )
            variable = by_name[name] = ImportedVariable(str(name), True, span)
            variables.append(variable)
        # In jFuzzyLogic, DEFUZZIFY makes a variable an output, whatever its declaration. Its
        # terms may be in a FUZZIFY block.
        if keyword.upper() == "DEFUZZIFY":
            outputs.add(variable)
        variable.span, variable.is_input = span, variable not in outputs
        for setting in _iterate_settings(text, tree, keyword.upper()):
            _apply_setting(text, variable, *setting)
        for term_name, body in (term.children for term in _get_subtrees(tree, "term")):
            span = _get_span(term_name, body)
            term = parse_term(
                text, variable, str(term_name), body.rstrip(), span, inputs, is_fuzzylite
            )
            variable.terms.append(term)
        if not is_fuzzylite:
            variable.terms = list({term.name: term for term in variable.terms}.values())
    for variable in variables:
        if not variable.is_input:
            variable.defuzzifier = variable.defuzzifier or CENTROID
    if is_fuzzylite:
        fuzzylite.resolve_variables(text, variables)
    return variables


def _apply_setting(
    text: SourceText, variable: ImportedVariable, key: str, value: str, span: Offsets
) -> None:
    tokens = [token.strip().upper() for token in value.split("|")]
    if key == "RANGE":
        variable.range = _parse_range(text, value, span)
    elif key == "ENABLED":
        variable.is_enabled = text.parse_boolean(value, span)
    elif key == "METHOD" and tokens != ["NONE"]:
        variable.defuzzifier = text.parse_defuzzifier("fcl", value, span)
    elif key == "ACCU" and tokens != ["NONE"]:
        variable.aggregation = text.parse_norm("aggregation", "fcl", value, span)
    elif key in ("DEFAULT", "LOCK"):
        for token in tokens:
            if token in ("NC", "PREVIOUS", "VALID"):
                variable.hold = True
            elif token == "RANGE":
                variable.is_clamped = True
            else:
                variable.default = text.parse_default(token, span)


def _parse_block_settings(
    text: SourceText, block: Any, dialect: str
) -> tuple[Norms, str | None, bool]:
    """Return a rule block's norms, its aggregation, and whether it is enabled."""
    norms: dict[str, str] = {}
    is_enabled = True
    s_norms = _JFUZZYLOGIC_DUALS if dialect == "jfuzzylogic" else DUALS
    duals = {"and": s_norms, "or": {s_norm: t_norm for t_norm, s_norm in s_norms.items()}}
    for key, value, span in _iterate_settings(text, block, "RULEBLOCK"):
        if key == "ENABLED":
            is_enabled = text.parse_boolean(value, span)
        elif value.upper() not in ("", "NONE"):
            kind = {"ACT": "implication", "ACCU": "aggregation"}.get(key, key.lower())
            norms[kind] = text.parse_norm(kind, "fcl", value, span)
            dual_kind = "or" if kind == "and" else "and"
            if kind in duals and (dialect == "jfuzzylogic" or dual_kind not in norms):
                norms[dual_kind] = duals[kind][norms[kind]]
    return (
        Norms(norms.get("and", "min"), norms.get("or", "max"), norms.get("implication", "min")),
        norms.get("aggregation", "sum" if dialect == "jfuzzylogic" else None),
        is_enabled,
    )


def _add_rules(parser: RuleParser, block: Any, dialect: str) -> None:
    system, text = parser.system, parser.system.text
    norms, aggregation, is_enabled = _parse_block_settings(text, block, dialect)
    for name, body, _ in (rule.children for rule in _get_subtrees(block, "rule")):
        span = _get_span(body, body)
        premise, conclusions, weights = parser.parse_rule(body.rstrip(), span)
        if dialect == "jfuzzylogic" and reads_concluded(premise):
            premise = map_clauses(premise, lambda clause: clause.replace(concluded=False))
        for _, hedges, variable in conclusions:
            if hedges and dialect != "fuzzylite":
                hint = "give that set its own term."
                raise text.make_unsupported_error("a hedge on a conclusion", hint, span)
            if aggregation and not variable.is_input:
                variable.aggregation = variable.aggregation or aggregation
                if variable.aggregation != aggregation:
                    feature = f"a second accumulation method for {variable.name}"
                    hint = "give all its rule blocks the same ACCU."
                    raise text.make_unsupported_error(feature, hint, span)
        # A weight at the end applies to the whole rule, unless other conclusions have their own.
        if all(weight is None for weight in weights[:-1]):
            weights = weights[-1:] * len(weights)
        label = str(name) if name and is_name(name) else None
        for weight, group in groupby(zip(weights, conclusions, strict=True), lambda pair: pair[0]):
            weight = (1.0 if weight is None else weight) if is_enabled else 0.0
            rule = ImportedRule(premise, (), weight, norms, span, label)
            fuzzylite.add_rule(system, rule, [conclusion for _, conclusion in group])


def _resolve_singleton_outputs(system: ImportedSystem) -> None:
    """Implement COGS, which aggregates the rules that conclude one value before it averages."""
    is_chained = any(reads_concluded(rule.premise) for rule in system.rules)
    for output in system.variables:
        if output.is_input or output.defuzzifier not in (CENTROID, CENTER_AVERAGE):
            continue
        shapes = {term.shape for term in output.terms}
        if shapes - {None, "singleton"}:
            if output.defuzzifier is CENTER_AVERAGE:
                hint = "use singletons, or METHOD : COG."
                raise system.text.make_unsupported_error("COGS over shapes", hint, output.span)
            continue
        values: dict[str | None, object] = {
            t.name: tuple(t.formula or t.parameters) for t in output.terms
        }
        rules_by_value: dict[object, list[ImportedRule]] = {}
        for rule in system.rules:
            for conclusion in (c for c in rule.conclusions if c.variable == output.name):
                split_rule = rule._replace(conclusions=(conclusion,))
                rules_by_value.setdefault(values[conclusion.term], []).append(split_rule)
        norm = output.aggregation or "max"
        # Under center-average, only `is concluded` uses the aggregation.
        output.defuzzifier, output.aggregation = CENTER_AVERAGE, norm if is_chained else None
        if norm == "sum" or all(len(rules) == 1 for rules in rules_by_value.values()):
            continue
        if None not in shapes:
            output.defuzzifier, output.aggregation = CENTER_OF_SINGLETONS, norm
            continue
        # A formula has no fixed position, so the rules that share one are merged.
        system.rules = [
            rule._replace(conclusions=others)
            for rule in system.rules
            if (others := tuple(c for c in rule.conclusions if c.variable != output.name))
        ]
        for rules in rules_by_value.values():
            premise = fuzzylite.aggregate_strengths(system, rules, norm, rules[0])
            system.rules.append(rules[0]._replace(premise=premise, weight=1.0))
