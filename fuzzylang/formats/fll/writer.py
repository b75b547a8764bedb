"""Writing the FuzzyLite Language, for version 6 and later."""

import math

from fuzzylang.defuzzifiers import TSUKAMOTO
from fuzzylang.formats import term_conversion
from fuzzylang.formats.rule_printer import RulePrinter
from fuzzylang.formats.writer_ir import ExportVariable, format_number, format_numbers
from fuzzylang.model import RuleBase


def dumps(rulebase: RuleBase) -> str:
    """Return the text of an .fll file."""
    printer = RulePrinter(rulebase, "fll", "an .fll file")
    lines = [f"Engine: {printer.name}"]
    for variable in printer.system.variables.values():
        lines += _format_variable(printer, variable)
    for index, block in enumerate(printer.iterate_blocks(), 1):
        conjunction, disjunction, implication = (
            _format_method(printer, kind, norm)
            for kind, norm in zip(("and", "or", "implication"), block.norms, strict=True)
        )
        lines += [
            f"RuleBlock: rules{index}",
            "  enabled: true",
            f"  conjunction: {conjunction}",
            f"  disjunction: {disjunction}",
            f"  implication: {implication}",
            "  activation: General",
            *(f"  rule: {text}" + f" # {r.label}" * bool(r.label) for r, text in block.rules),
        ]
    return "\n".join([*lines, ""])


def _format_method(printer: RulePrinter, kind: str, name: str | None) -> str:
    return printer.system.get_external_name(kind, name, ()) if name else "none"


def _format_variable(printer: RulePrinter, variable: ExportVariable) -> list[str]:
    name = variable.name
    lines = [
        f"{'Input' if variable.is_input else 'Output'}Variable: {printer.variable_names[name]}",
        "  enabled: true",
        f"  range: {format_numbers(variable.range or (-math.inf, math.inf))}",
        f"  lock-range: {str(variable.outside == 'clamp').lower()}",
    ]
    if variable.unit or not name.isascii():
        lines.insert(1, f"  description: {name} {variable.unit}".rstrip())
    if not variable.is_input:
        aggregation = _format_method(printer, "aggregation", printer.get_aggregation(variable))
        defuzzifier = _format_method(printer, "defuzzifier", printer.get_defuzzifier(variable).name)
        argument = "Tsukamoto" if variable.defuzzifier is TSUKAMOTO else "TakagiSugeno"
        if variable.is_sampled:
            argument = str(_choose_resolution(variable))
        default = math.nan if variable.default is None else variable.default
        lines += [
            f"  aggregation: {aggregation}",
            f"  defuzzifier: {defuzzifier} {argument}",
            f"  default: {format_number(default)}",
            f"  lock-previous: {str(variable.hold).lower()}",
        ]
    for term in variable.terms.values():
        identifier, comment = printer.term_names[name][term.name], f" # {term.name}"
        definition = printer.format_term(variable, term)
        lines.append(f"  term: {identifier} {definition}{'' if term.name.isascii() else comment}")
    return lines


def _choose_resolution(output: ExportVariable) -> int:
    """Return a sample count from 1e4 to 1e6, with 1,000 under the narrowest term if possible."""
    low, high = output.range or (0.0, 1.0)
    widths = [high - low]
    for term in output.terms.values():
        knots = term_conversion.compute_knots(term) or [low]
        widths.append(knots[-1] - knots[0] or abs((*term.parameters, 0, 0)[1]))
    ratio = (high - low) / min(filter(None, widths))
    return int(10 ** min(max(math.ceil(math.log10(min(ratio, 1e9))) + 3, 4), 6))
