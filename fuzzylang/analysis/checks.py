"""`check`: the diagnostics of a valid rule-base."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fuzzylang import ir
from fuzzylang.analysis.context import AnalysisContext, OutputAnalysis
from fuzzylang.analysis.coverage import Coverage, compute_coverage
from fuzzylang.analysis.declaration_lints import DeclarationChecker, get_variable_path
from fuzzylang.analysis.findings import Finding, format_point, format_region
from fuzzylang.analysis.rule_lints import check_dead_rules, check_repeated_premises
from fuzzylang.analysis.rule_suggestions import suggest_rule
from fuzzylang.analysis.value_checks import (
    check_default,
    check_derived_values,
    check_missing_value,
    check_output_values,
)
from fuzzylang.diagnostics import Diagnostic, ModelPath, RuleBaseError, Severity, get_source_map
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.language.printer import format_number, format_rule
lazy from fuzzylang.analysis.requirement_checks import check_requirements
lazy from fuzzylang.analysis.verification import SearchOptions

_MAX_SHOWN_GAPS = 8
_MAX_SHOWN_LONG_GAPS = 3
_MAX_SHOWN_PER_CODE = 50


def check(
    rulebase: RuleBaseLike,
    *,
    reach: bool = True,
    requirements: bool = True,
    options: SearchOptions | None = None,
) -> list[Diagnostic]:
    """Find gaps, conflicts and unused declarations and output ranges, and verify the requirements.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path. The errors of a file are returned, not raised.
    reach
        Whether to search for the range of each output and derived variable, and so for values
        beyond the declared ranges, undefined formulas and jumps.
    requirements
        Whether to verify the requirements.
    options
        The step limit for each requirement, and a progress callback.

    Returns
    -------
    list of Diagnostic
        The rule-base is clean if all of them are notes.

    Raises
    ------
    FuzzyError
        If `rulebase` has another type.
    """
    try:
        rulebase = to_rulebase(rulebase)
    except RuleBaseError as error:
        return list(error.diagnostics)
    context = AnalysisContext(rulebase)
    system = context.system
    diagnostics = list(DeclarationChecker(context).check_declarations())
    for analysis in context.outputs:
        diagnostics += [*check_repeated_premises(analysis), *check_dead_rules(analysis)]
    # A rule with several conclusions is reported once for each.
    diagnostics = list(_limit_per_code(dict.fromkeys(diagnostics)))
    for variable in system.inputs:
        diagnostics += check_missing_value(variable, get_variable_path(system, variable))
    for analysis in context.outputs:
        path = get_variable_path(system, analysis.output)
        diagnostics += [*check_default(analysis, path), *_check_coverage(analysis, path)]
    if reach:
        for derived in system.derived:
            diagnostics += check_derived_values(context, derived)
        for analysis in context.outputs:
            diagnostics += check_output_values(analysis)
    if requirements and rulebase.requirements:
        diagnostics += check_requirements(rulebase, options)
    source_map = get_source_map(rulebase)
    return list(map(source_map.locate_diagnostic, diagnostics)) if source_map else diagnostics


def _limit_per_code(diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Yield the first diagnostics of each code, and then one that counts the remainder."""
    counts, representatives = Counter[str](), dict[str, Diagnostic]()
    for diagnostic in diagnostics:
        counts[code := diagnostic.code] += 1
        if counts[code] <= _MAX_SHOWN_PER_CODE:
            yield diagnostic
        elif code not in representatives or representatives[code].severity == "note":
            representatives[code] = diagnostic
    for code, diagnostic in representatives.items():
        omitted_count = counts[code] - _MAX_SHOWN_PER_CODE - 1
        suffix = f" (and {omitted_count:,} more of this kind)" if omitted_count else ""
        yield replace(diagnostic, message=diagnostic.message + suffix)


def _format_default(output: ir.Output, value: float) -> str:
    return dict(zip(output.codes, output.categories, strict=True)).get(value) or format_number(
        value
    )


def _check_coverage(analysis: OutputAnalysis, path: ModelPath) -> Iterator[Diagnostic]:
    coverage, output, name = compute_coverage(analysis), analysis.output, analysis.output.name
    is_handled = output.default is not None or output.hold
    severity: Severity = "note" if is_handled else "warning"
    effect = ""
    if output.hold:
        effect = ", so a Controller holds its last value"
    elif output.default is not None:
        effect = f", so it takes its default, {_format_default(output, output.default)}"
    gaps = list(coverage.gaps)
    if not all(gap.exact for gap in gaps):
        gaps = list({format_point(gap.example): gap for gap in gaps[::-1]}.values())[::-1]
    are_short = all(len(gap.region) <= 4 for gap in gaps)
    max_count = _MAX_SHOWN_GAPS if are_short else _MAX_SHOWN_LONG_GAPS
    shown = gaps if len(gaps) <= max_count + 1 else gaps[:max_count]
    for gap in shown:
        location, example = format_region(gap.region), f"at {format_point(gap.example)}"
        rule = suggest_rule(analysis, gap)
        text = format_rule(rule, analysis.context.system.term_names) if rule else None
        hint = f"this rule would close it: {text}" if text else "add terms and rules that cover it."
        if is_handled:
            # The nearest rule may conclude the opposite of the default, as for an alarm.
            hint = "if that is intended, nothing needs to change."
        elif gap is shown[-1] and output.categories:
            hint += f"\nor else add a last rule: Otherwise {name} is {output.categories[-1]}"
        elif gap is shown[-1]:
            hint += f"\nor else give {name} a default: with default = 0"
        if gap.exact:
            hint = f"for example {example}\n{hint}"
        else:
            location = f"{example}, and perhaps at other points{f' {location}' * bool(gap.region)}"
        message = f"no rule fires for {name} {location}{effect}"
        yield Finding("gap", severity, message, hint, path=path, output=name, gap=gap, rule=text)
    if omitted_count := len(gaps) - len(shown):
        qualifier = "at least " if {} in coverage.unproved else ""
        message = f"{name} has {qualifier}{omitted_count:,} more gaps, which are smaller"
        hint = "close those above, and check again. `fuzzylang.analysis.gaps` lists more."
        yield Finding("gap", severity, message, hint, path=path, output=name)
    if coverage.unproved:
        yield _report_unproved(analysis, coverage, path)


def _report_unproved(analysis: OutputAnalysis, coverage: Coverage, path: ModelPath) -> Diagnostic:
    name, regions = analysis.output.name, coverage.unproved
    if {} in regions:
        location = "outside these gaps" if coverage.gaps else "everywhere"
    else:
        location = format_region(regions[0])
        if len(regions) > 1:
            location += f", nor in {len(regions) - 1} more region{'s' * (len(regions) > 2)}"
    cause = _explain_unproved(analysis, coverage)
    message = f"not proved that some rule fires for {name} {location}: {cause}"
    hint = f"to be sure of a result, give {name} a default."
    if analysis.output.default is not None:
        hint = "where none does, the default applies."
    return Finding("unproved", "note", message, hint, path=path, output=name)


def _explain_unproved(analysis: OutputAnalysis, coverage: Coverage) -> str:
    context, variables = analysis.context, analysis.context.system.variables
    for node in context.analyzer.find_memberships(*(rule.premise for rule in analysis.live_rules)):
        if isinstance(term := context.analyzer.get_term(node), ir.FormulaTerm):
            return f"the term {term.name} of {variables[node.variable].name} is a formula"
    names = [variables[i].name for i in analysis.tested_variables if not context.space.is_input(i)]
    if any(name in region for region in coverage.unproved for name in names):
        return f"that depends on the values which {' and '.join(names)} can take"
    if {} not in coverage.unproved:
        return "its operators can give 0 inside the terms' supports"
    return "the search stopped at its limit"
