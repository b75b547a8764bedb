"""Writing .fis files for MATLAB and Octave."""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import product

from fuzzylang.defuzzifiers import BISECTOR, TSUKAMOTO
from fuzzylang.diagnostics import ModelPath
from fuzzylang.formats import premises, rewrites
from fuzzylang.formats.coverage import MAX_CASES, is_covered
from fuzzylang.formats.dialects import write_dialect
from fuzzylang.formats.expansion import build_export_system
from fuzzylang.formats.fis import type2
from fuzzylang.formats.writer_ir import (
    ExportRule,
    ExportSystem,
    ExportVariable,
    format_number,
    format_numbers,
)
from fuzzylang.model import Conclusion, Hedged, Is, Premise, RuleBase, Term

type _Uses = Iterable[tuple[str | None, ModelPath]]
"""The name of a norm or defuzzifier, with its location, for each use."""


def dumps(rulebase: RuleBase, dialect: str = "common") -> str:
    """Return the text of a .fis file for "matlab", for "octave", or in their "common" subset."""
    writers = {name: partial(_format_file, dialect=name) for name in ("common", "octave", "matlab")}
    return write_dialect(writers, dialect, rulebase)


def _format_file(rulebase: RuleBase, dialect: str) -> str:
    system = build_export_system(rulebase, "fis", "a .fis file", allow_type2=True)
    _rewrite_system(system)
    if system.is_type2:
        type2.validate_outputs(system, dialect)
    inputs, outputs = system.inputs, system.outputs
    for output in outputs:
        _validate_options(system, output)
    methods = _collect_methods(system)
    if outputs[0].defuzzifier is BISECTOR and dialect != "matlab":
        hint = "Octave's toolkit 0.4.6 returns the index of a sample. Choose another defuzzifier."
        raise system.make_unsupported_error(
            "defuzzifier = bisector for Octave", hint, outputs[0].path
        )
    if dialect == "octave":
        methods = {
            key: "algebraic_sum" if name == "probor" else name for key, name in methods.items()
        }
    if len(system.rules) == 1 and not outputs[0].is_sugeno and dialect != "matlab":
        # Octave's toolkit 0.4.6 aggregates a single rule along the wrong axis, and gives mid-range.
        system.rules.append(system.rules[0]._replace(weight=0.0))
    if system.is_type2:
        methods["TypeReductionMethod"] = type2.TYPE_REDUCTION_METHODS[0]
    # This may add terms, so it precedes the variables.
    rule_lines = list(_format_rules(system))
    lines = [
        "[System]",
        f"Name='{system.name or 'Untitled'}'",
        f"Type='{'sugeno' if outputs[0].is_sugeno else 'mamdani'}'",
        f"Version={3 if system.is_type2 else 2}.0",
        f"NumInputs={len(inputs)}",
        f"NumOutputs={len(outputs)}",
        f"NumRules={len(rule_lines)}",
        *(f"{key}='{name}'" for key, name in methods.items()),
    ]
    for section, variables in (("Input", inputs), ("Output", outputs)):
        for index, variable in enumerate(variables, 1):
            lines += ["", f"[{section}{index}]", *_format_variable(system, variable, dialect)]
    return "\n".join([*lines, "", "[Rules]", *rule_lines, ""])


def _rewrite_system(system: ExportSystem) -> None:
    rewrites.validate_single_stage(system)
    for output in system.stages:
        rewrites.inline_concluded(system, output)
    for output in system.outputs:
        rewrites.merge_singletons(system, output)
    rewrites.absorb_input_clamps(system)
    rules = map(_move_powers_to_conclusions, system.rules)
    rules = map(partial(rewrites.distribute_rule_hedges, system), rules)
    system.rules = [row for rule in rules for row in _split_into_rows(system, rule)]


def _move_powers_to_conclusions(rule: ExportRule) -> ExportRule:
    """In a Sugeno system, Octave's hedge on a conclusion is a root of the rule's strength."""
    node, root = rule.premise, 1.0
    if (
        rule.implication
        or rule.weight != 1
        or node.kind != "hedged"
        or premises.distribute_hedges(node)
    ):
        return rule
    while isinstance(node, Hedged) and (exponent := premises.compute_exponent([node.hedge])):
        node, root = node.operand, root / exponent
    hedges = [premises.make_power_hedge(root)]
    return rule._replace(
        premise=node, conclusions=tuple(c.replace(hedges=hedges) for c in rule.conclusions)
    )


def _get_row_clauses(premise: Premise) -> list[Is]:
    """Return the clauses of a premise that fits one row, or else []."""
    operands = premises.get_operands(premise)
    clauses = [node for node in operands if isinstance(node, Is)]
    return clauses if len({clause.variable for clause in clauses}) == len(operands) else []


def _list_disjuncts(node: Premise) -> list[Premise]:
    """Return premises whose maximum is `node`, by distributing each norm over `max`."""
    if node.kind != "and" and node.kind != "or":
        return [node]
    operand_disjuncts = [_list_disjuncts(operand) for operand in node.operands]
    if node.norm == "max":
        return [disjunct for disjuncts in operand_disjuncts for disjunct in disjuncts]
    if math.prod(map(len, operand_disjuncts)) > MAX_CASES:
        return [node]
    return [premises.join_premises(node.kind, c, node.norm) for c in product(*operand_disjuncts)]


def _split_into_rows(system: ExportSystem, rule: ExportRule) -> Iterator[ExportRule]:
    """Yield equivalent rules that have one connective, and at most one term of each variable."""
    disjuncts = [rule.premise]
    # Under max aggregation, a rule whose premise is a maximum equals one rule for each operand.
    is_splittable = rule.implication and system.get_first_output(rule).aggregation == "max"
    if is_splittable and not _get_row_clauses(rule.premise):
        disjuncts = _list_disjuncts(rule.premise)
    if not all(map(_get_row_clauses, disjuncts)):
        feature = "a rule that mixes and with or, or that tests an input twice"
        hint = "split it into rules that test each input once."
        raise system.make_unsupported_error(feature, hint, rule.path)
    repeats_output = len({c.variable for c in rule.conclusions}) < len(rule.conclusions)
    groups = [(c,) for c in rule.conclusions] if repeats_output else [rule.conclusions]
    for premise, conclusions in product(disjuncts, groups):
        yield rule._replace(premise=premise, conclusions=conclusions)


def _validate_options(system: ExportSystem, output: ExportVariable) -> None:
    if output.defuzzifier is TSUKAMOTO:
        feature = f"defuzzifier = tsukamoto on {output.name}"
        raise system.make_unsupported_error(feature, "choose another defuzzifier.", output.path)
    if output.outside == "clamp":
        raise system.make_option_error("outside = clamp", output)
    default = None if output.default is None else f"default = {format_number(output.default)}"
    option = "hold" if output.hold else default
    if option and not is_covered(system, output, within_ranges=False):
        hint = (
            "MATLAB gives mid-range where no rule fires. Remove the option, or let some rule fire "
            "everywhere, also beyond the inputs' ranges."
        )
        raise system.make_unsupported_error(f"{option} on {output.name}", hint, output.path)


def _collect_methods(system: ExportSystem) -> dict[str, str]:
    """Return the method settings of [System]. Raise if the rule-base needs two values of one."""

    def get_only_method(kind: str, uses: _Uses, default: str | None = None) -> str:
        paths = {name: path for name, path in reversed(list(uses)) if name}
        *others, (name, path) = paths.items() or [(default, ())]
        if others:
            feature = f"both {kind} = {name} and {kind} = {others[0][0]}"
            raise system.make_unsupported_error(feature, "use one throughout.", others[0][1])
        assert name
        return system.get_external_name(kind, name, path)

    def get_norm_uses(kind: str) -> _Uses:
        return ((getattr(r.premise, "norm", None), r.path) for r in rules if r.premise.kind == kind)

    rules, outputs = system.rules, system.outputs
    defuzzifiers = ((v.defuzzifier.name, v.path) for v in outputs if v.defuzzifier)
    defuzzifier, is_sugeno = get_only_method("defuzzifier", defuzzifiers), outputs[0].is_sugeno
    aggregations = ((output.aggregation, output.path) for output in outputs)
    implications = ((rule.implication, rule.path) for rule in rules)
    return {
        "AndMethod": get_only_method("and", get_norm_uses("and"), "min"),
        "OrMethod": get_only_method("or", get_norm_uses("or"), "max"),
        "ImpMethod": "prod" if is_sugeno else get_only_method("implication", implications, "min"),
        "AggMethod": "sum" if is_sugeno else get_only_method("aggregation", aggregations),
        "DefuzzMethod": defuzzifier,
    }


def _format_rules(system: ExportSystem) -> Iterator[str]:
    term_numbers: dict[str, dict[str | None, int]] = {
        name: {term: number for number, term in enumerate(variable.terms, 1)}
        for name, variable in system.variables.items()
    }

    @cache
    def encode_term(clause: Is | Conclusion) -> str | None:
        """Return a term's number, negative for `not`, with Octave's fraction for a power."""
        is_negated = clause.hedges[:1] == (premises.NOT,)
        code = round(10 * (premises.compute_exponent(clause.hedges[is_negated:]) or 0), 9)
        # The fractions are Octave's, which has no type-2 systems.
        if not 0 < code < 100 or code % 1 or (system.is_type2 and code != 10):
            return None
        numbers = term_numbers[clause.variable]
        fraction = "" if code == 10 else f".{code:02.0f}"
        return f"{'-' * is_negated}{numbers.setdefault(clause.term, len(numbers) + 1)}{fraction}"

    sides = system.inputs, system.outputs
    for rule in system.rules:
        cells = dict.fromkeys(system.variables, "0")
        clauses = (
            clause
            if encode_term(clause)
            else rewrites.absorb_clause_hedges(system, clause, rule.path)
            for clause in _get_row_clauses(rule.premise)
        )
        parts: list[Is | Conclusion] = [*clauses, *rule.conclusions]
        for part in parts:
            if (cell := encode_term(part)) is None:
                hint = "use only not" + (
                    "." if system.is_type2 else ", very, extremely and somewhat."
                )
                raise system.make_unsupported_error("the hedges of this rule", hint, rule.path)
            cells[part.variable] = cell
        premise, conclusions = (" ".join(cells[v.name] for v in side) for side in sides)
        connective = 2 if rule.premise.kind == "or" else 1
        yield f"{premise}, {conclusions} ({format_number(rule.weight)}) : {connective}"


def _format_variable(system: ExportSystem, variable: ExportVariable, dialect: str) -> list[str]:
    terms = {
        name: _convert_term(system, variable, t, dialect) for name, t in variable.terms.items()
    }
    lower_numbers = {
        name: type2.format_lower_numbers(system, variable, variable.terms[name], *shape)
        for name, shape in terms.items()
        if system.is_type2 and not variable.is_sugeno
    }
    constants = [values[-1] for _, values in terms.values()] or [0.0]
    low, high = variable.range or (min(constants), max(constants))
    return [
        f"Name='{variable.name}'",
        f"Range=[{format_numbers([low, high if low < high else low + max(1, abs(low))])}]",
        f"NumMFs={len(terms)}",
        *(
            f"MF{index}='{name}':'{kind}',[{format_numbers(values)}]{lower_numbers.get(name, '')}"
            for index, (name, (kind, values)) in enumerate(terms.items(), 1)
        ),
    ]


def _convert_term(
    system: ExportSystem, variable: ExportVariable, term: Term, dialect: str
) -> tuple[str, list[float]]:
    if term.formula and variable.is_sugeno:
        values = system.convert_linear(variable, term)
        return ("linear", values) if any(values[:-1]) else ("constant", values[-1:])
    mapping, values = system.convert_shape(variable, term)
    kind = mapping.external_name
    if dialect == "octave" and kind in ("trimf", "trapmf"):
        # Octave rejects a vertical edge, so its foot moves out to the next float.
        values[0] = min(values[0], math.nextafter(values[1], -math.inf))
        values[-1] = max(values[-1], math.nextafter(values[-2], math.inf))
    if dialect == "octave" and kind == "gbellmf" and values[1] % 1:
        feature = f"a bell with a fractional slope for Octave ({variable.name} is {term.name})"
        path = variable.term_paths[term.name]
        raise system.make_unsupported_error(feature, "use an integer slope.", path)
    return kind, values
