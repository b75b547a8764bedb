"""Writing the Fuzzy Control Language. fuzzylite and jFuzzyLogic need different dialects."""

import math
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence

from fuzzylang.defuzzifiers import CENTER_AVERAGE, CENTER_OF_SINGLETONS, MEAN_OF_MAXIMA
from fuzzylang.diagnostics import ModelPath, RuleBaseError
from fuzzylang.formats import dialects, rewrites
from fuzzylang.formats.coverage import is_covered
from fuzzylang.formats.premises import NOT, Norms
from fuzzylang.formats.rule_printer import RuleBlock, RulePrinter
from fuzzylang.formats.writer_ir import ExportRule, ExportVariable, format_number
from fuzzylang.model import Hedge, RuleBase, Term
from fuzzylang.operators import DUALS

_KEYWORDS = """abs accu act asum bdif bsum coa cog cogf cogs cos cosine default defuzzify dmax dmin
dsigm einstein enabled end_defuzzify end_function_block end_fuzzify end_ruleblock end_var exp
function function_block fuzzify gauss gauss2 gbell hamacher lm ln lock log method mm nc nipmax
nipmin nsum probor prod range real rm rule ruleblock sigm singletons sum term trape trian var
var_input var_output"""
_JFUZZYLOGIC_METHODS = {
    "and": ("MIN", "PROD", "BDIF", "DMIN", "NIPMIN"),
    "or": ("MAX", "ASUM", "BSUM", "DMAX", "NIPMAX"),
    "implication": ("MIN", "PROD"),
    "aggregation": ("MAX", "BSUM", "PROBOR", "SUM"),
    "defuzzifier": ("COG", "COA", "MM", "LM", "RM"),
}


def dumps(rulebase: RuleBase, dialect: str | None = None) -> str:
    """Return the text of an .fcl file, in `dialect` or else the first that can express it."""
    if dialect is not None:
        return dialects.write_dialect(_WRITERS, dialect, rulebase)
    try:
        return dialects.write_dialect(_WRITERS, "fuzzylite", rulebase)
    except RuleBaseError as error:
        try:
            return _WRITERS["jfuzzylogic"](rulebase)
        except RuleBaseError:
            raise error from None


def _format_points(values: Sequence[str]) -> str:
    return " ".join(f"({x}, {y})" for x, y in zip(values[::2], values[1::2], strict=True))


def _format_range(variable: ExportVariable) -> list[str]:
    bounds = variable.range
    return [f"RANGE := ({' .. '.join(map(format_number, bounds))});"] if bounds else []


def _format_block(keyword: str, name: str, lines: Sequence[str]) -> list[str]:
    end = "VAR" if keyword.startswith("VAR") else keyword
    return [f"{keyword} {name}".rstrip(), *(f"  {line}" for line in lines), f"END_{end}", ""]


class _FuzzyliteWriter(RulePrinter):
    """Writes fuzzylite's dialect."""

    tool = "fuzzylite"
    reserved_names = RulePrinter.reserved_names | set(_KEYWORDS.split())
    allowed_methods: Mapping[str, Collection[str]] = {}
    """The names that the tool reads for each kind of method. By default, all."""

    def __init__(self, rulebase: RuleBase) -> None:
        super().__init__(rulebase, "fcl", f"an .fcl file for {self.tool}")

    def format_file(self) -> str:
        system = self.system
        lines = [f"// In the dialect for {self.tool}.", f"FUNCTION_BLOCK {self.name}", ""]
        for keyword, variables in (("VAR_INPUT", system.inputs), ("VAR_OUTPUT", system.outputs)):
            lines += _format_block(keyword, "", [*map(self.format_declaration, variables)])
        for name, variable in system.variables.items():
            identifiers = self.term_names[name]
            terms = [
                f"TERM {identifiers[term.name]} := {self.format_definition(variable, term)};"
                + f" // {term.name}" * (not term.name.isascii())
                for term in variable.terms.values()
            ]
            keyword = "FUZZIFY" if variable.is_input else "DEFUZZIFY"
            body = [*terms, *self.format_settings(variable)]
            lines += _format_block(keyword, self.variable_names[name], body)
        for index, block in enumerate(self.iterate_blocks(), 1):
            rules = [
                f"RULE {number} : {text};" + f" // {rule.label}" * bool(rule.label)
                for number, (rule, text) in enumerate(block.rules, 1)
            ]
            lines += _format_block(
                "RULEBLOCK", f"rules{index}", [*self.format_norms(block), *rules]
            )
        return "\n".join([*lines, "END_FUNCTION_BLOCK", ""])

    def format_method(self, key: str, kind: str, name: str | None, path: ModelPath) -> list[str]:
        allowed = self.allowed_methods.get(kind, ())
        return (
            [f"{key} : {self.system.get_external_name(kind, name, path, allowed)};"] if name else []
        )

    def format_declaration(self, variable: ExportVariable) -> str:
        has_comment = variable.unit or not variable.name.isascii()
        comment = f" // {variable.name} {variable.unit}".rstrip() if has_comment else ""
        return f"{self.variable_names[variable.name]} : REAL;{comment}"

    def format_definition(self, variable: ExportVariable, term: Term) -> str:
        kind, *values = self.format_term(variable, term).split(" ")
        if kind == "Discrete" and len(values) % 2:
            height = float(values.pop())
            values[1::2] = (format_number(float(y) * height) for y in values[1::2])
        if kind == "Discrete":
            return _format_points(values)
        return values[0] if kind == "Constant" else " ".join([kind, *values])

    def format_settings(self, variable: ExportVariable) -> list[str]:
        if variable.is_input:
            return _format_range(variable)
        default = "nan" if variable.default is None else format_number(variable.default)
        defuzzifier, path = self.get_defuzzifier(variable), variable.path
        return [
            *_format_range(variable),
            *self.format_method("METHOD", "defuzzifier", defuzzifier.name, path),
            *self.format_method("ACCU", "aggregation", self.get_aggregation(variable), path),
            f"DEFAULT := {default}{' | NC' if variable.hold else ''};",
            *["LOCK : RANGE;"] * (variable.outside == "clamp"),
        ]

    def format_norms(self, block: RuleBlock) -> Iterator[str]:
        kinds = {"AND": "and", "OR": "or", "ACT": "implication"}
        for (key, kind), norm in zip(kinds.items(), block.norms, strict=True):
            yield from self.format_method(
                key, kind, norm, block.rules[0][0].path if block.rules else ()
            )


class _GenericWriter(_FuzzyliteWriter):
    """Writes jFuzzyLogic's syntax, ignoring the limits of its implementation."""

    tool = "generic tools"
    function_templates = (
        {name: name + "({0})" for name in ("exp", "sin", "cos", "tan", "abs")}
        | {"log": "ln({0})", "log10": "log({0})", "sqrt": "(({0}) ^ 0.5)"}
        | {"tanh": "(1 - 2 / (exp(2 * ({0})) + 1))"}
    )
    keywords: Mapping[str, str] = {word: word.upper() for word in RulePrinter.keywords}
    conclusion_separator = ", "
    allowed_methods = _JFUZZYLOGIC_METHODS

    def rewrite_system(self) -> None:
        system = self.system
        for output in system.stages:
            rewrites.inline_concluded(system, output)
            rewrites.absorb_conclusion_hedges(system, output)
        for output in system.outputs:
            if output.defuzzifier is CENTER_AVERAGE:
                output.defuzzifier, output.aggregation = CENTER_OF_SINGLETONS, "sum"
        rewrites.absorb_input_clamps(system)

    def convert_hedges(self, hedges: Sequence[Hedge]) -> list[str] | None:
        return ["NOT"] * (len(hedges) % 2) if set(hedges) <= {NOT} else None

    def can_share_block(self, norms: Norms, rule: ExportRule, first_rule: ExportRule) -> bool:
        output, first_output = map(self.system.get_first_output, (rule, first_rule))
        return _are_dual(norms) and output.aggregation == first_output.aggregation

    def format_declaration(self, variable: ExportVariable) -> str:
        declaration = super().format_declaration(variable)
        return declaration.replace(";", " ".join([";", *_format_range(variable)]), 1)

    def format_definition(self, variable: ExportVariable, term: Term) -> str:
        system = self.system
        if term.formula and variable.defuzzifier is CENTER_OF_SINGLETONS:
            path = variable.term_paths[term.name]
            if not all(system.variables[name].is_input for name in term.formula.get_variables()):
                raise system.make_unsupported_error(
                    "a formula that reads an output", "inline it.", path
                )
            if _has_functions(variable):
                return f"FUNCTION {self.format_formula(term.formula, path)}"
            return format_number(term.formula.compute_value({}))
        if term.shape == "singleton" and term.height == 1 and variable.is_input:
            return format_number(term.parameters[0])
        mapping, values = system.convert_shape(variable, term)
        texts = [format_number(value) for value in values]
        is_points = mapping.internal_name == "points"
        return _format_points(texts) if is_points else " ".join([mapping.external_name, *texts])

    def format_settings(self, variable: ExportVariable) -> list[str]:
        if (defuzzifier := variable.defuzzifier) is None:
            return []
        if variable.outside == "clamp":
            raise self.system.make_option_error("outside = clamp", variable)
        if variable.hold and variable.default is not None:
            raise self.system.make_option_error("both hold and a default", variable)
        if defuzzifier is CENTER_OF_SINGLETONS:
            lines = [f"METHOD : {'COGF' if _has_functions(variable) else 'COGS'};"]
        else:
            lines = self.format_method("METHOD", "defuzzifier", defuzzifier.name, variable.path)
        if variable.hold:
            lines.append("DEFAULT := NC;")
        elif variable.default is not None:
            lines.append(f"DEFAULT := {format_number(variable.default)};")
        return lines + _format_range(variable) if variable.is_sampled else lines

    def format_norms(self, block: RuleBlock) -> Iterator[str]:
        if not block.rules:
            return
        norms, first_rule = block.norms, block.rules[0][0]
        if not _are_dual(norms):
            feature = f"and = {norms.and_} with or = {norms.or_} in one rule"
            hint = "it pairs each norm with its dual."
            raise self.system.make_unsupported_error(feature, hint, first_rule.path)
        yield from super().format_norms(block)
        aggregation = self.system.get_first_output(first_rule).aggregation
        yield from self.format_method("ACCU", "aggregation", aggregation, first_rule.path)


class _JFuzzyLogicWriter(_GenericWriter):
    """Writes only what jFuzzyLogic 3.3 evaluates correctly."""

    tool = "jFuzzyLogic"

    def rewrite_system(self) -> None:
        super().rewrite_system()
        system = self.system
        for variable in system.inputs:
            dialects.slant_rising_edges(variable, lambda x: math.nextafter(x, -math.inf))
        for output in system.outputs:
            if output.defuzzifier is MEAN_OF_MAXIMA:
                hint = "MM is wrong in jFuzzyLogic 3.3. Choose another defuzzifier."
                raise system.make_unsupported_error("defuzzifier = mom", hint, output.path)
            if output.is_sampled:
                dialects.validate_term_widths(system, output, sample_count=1000)
            dialects.validate_no_underflow(system, output, min_degree=sys.float_info.min)
            has_fallback = output.default is not None or output.hold
            if not has_fallback and not is_covered(system, output, within_ranges=True):
                feature = f"{output.name} without a default, where no rule may fire"
                hint = "jFuzzyLogic would repeat its last result. Give a default, or hold = true."
                raise system.make_unsupported_error(feature, hint, output.path)


def _are_dual(norms: Norms) -> bool:
    return not (norms.and_ and norms.or_) or DUALS[norms.and_] == norms.or_


def _has_functions(output: ExportVariable) -> bool:
    return any(term.formula and term.formula.get_variables() for term in output.terms.values())


_WRITERS: dialects.DialectWriters = {
    "fuzzylite": lambda rulebase: _FuzzyliteWriter(rulebase).format_file(),
    "jfuzzylogic": lambda rulebase: _JFuzzyLogicWriter(rulebase).format_file(),
    "generic": lambda rulebase: _GenericWriter(rulebase).format_file(),
}
