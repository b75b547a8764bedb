"""Reading MATLAB's and Octave's .fis files, and fuzzylite's additions to them."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import batched
from typing import NamedTuple

from fuzzylang.diagnostics import RuleBaseError, format_list
from fuzzylang.formats import fuzzylite
from fuzzylang.formats.fis import t2fis, type2
from fuzzylang.formats.premises import NOT, Norms, join_premises, make_power_hedge
from fuzzylang.formats.reader_ir import (
    ImportedConclusion,
    ImportedRule,
    ImportedSystem,
    ImportedVariable,
    get_clause_fields,
)
from fuzzylang.formats.source_text import Offsets, SourceText, replace_delimiters
from fuzzylang.formats.terms import ImportedTerm, import_shape
from fuzzylang.model import Conclusion, Hedge, Is, RuleBase
from fuzzylang.model.names import sanitize_names
from fuzzylang.shapes import SHAPES

_HEADER = re.compile(r"\[\s*(system|input|output|rules)\s*(\d*)\s*\]\s*([%#].*)?", re.I)
_SETTING = re.compile(r"(\w+)\s*=\s*('.*'(?!\s*:)(?=\s*;?\s*(?:[%#]|$))|'.*|[^%#]*).*")
_TERM = re.compile(r"'(.*)'\s*:\s*'([^',]*)'?\s*,\s*\[([^\]]*)\]\s*([^%#]*).*")
_RULE = re.compile(r"([^,(]*),?([^,(]*)\(([^)]*)\)\s*:\s*([12])(?:\.0*)?\s*(?:[%#].*)?")
_KEYS = (
    *("Name", "Type", "Version", "NumInputs", "NumOutputs", "NumRules", "Range", "NumMFs"),
    *("Enabled", "Default", "LockPrevious", "LockValid", "LockRange", "LockValueInRange"),
    *("AndMethod", "OrMethod", "ImpMethod", "AggMethod", "DefuzzMethod"),
    *("TypeReductionMethod", "TypeRedMethod", "outputType", "CrispInterval"),
)
_TYPES = ("mamdani", "sugeno", "tsukamoto", "larsen", "takagi-sugeno")
_FUZZYLITE_HEDGES = {1: "seldom", 30: "intensify", 99: "any"}
"""By the hundredths of a term's number."""
_FUZZYLITE_SHAPES = {"trimf": "Triangle", "trapmf": "Trapezoid", "smf": "SShape", "zmf": "ZShape"}
"""The shapes that fuzzylite and MATLAB evaluate differently when the corners are out of order."""
_FISPRO_KEY = re.compile(r"^[ \t]*(Ninputs|Noutputs|Nexceptions)[ \t]*=", re.I | re.M)
_FOREIGN_TYPE_2_KEY = re.compile(
    r"typereductionalgorithm|inputsfuzzifier|lower(scale|lag)|type-?2|outputmethod|(upper|lower)mf",
    re.I,
)
_T2FIS_KEY = re.compile(r"^[ \t]*(TypeRedMethod|MF\d+[UL])[ \t]*=", re.I | re.M)


@dataclass
class _Section:
    kind: str
    span: Offsets
    settings: dict[str, tuple[str, Offsets]] = field(default_factory=dict)
    lines: list[tuple[str, Offsets]] = field(default_factory=list)
    """The terms of a variable, or the rules."""

    def get_setting(self, key: str, default: str = "") -> tuple[str, Offsets]:
        value, span = self.settings.get(key.lower(), ("", self.span))
        return value or default, span


class _Variant(NamedTuple):
    """The properties of a file that change the meaning of its terms and rules."""

    is_sugeno: bool
    is_fuzzylite: bool
    is_type2: bool
    """Whether it is a type-2 file of MATLAB."""
    is_t2fis: bool


def loads(content: str, file: str = "<text>") -> RuleBase:
    """Parse the text of a .fis or .t2fis file."""
    text = SourceText(content, file)
    text.validate_rule_count(r"\n[ \t]*[-\d]")
    if fispro_key := _FISPRO_KEY.search(text.content):
        hint = "it shares the suffix .fis with MATLAB's format, which is the one read here."
        raise text.make_unsupported_error("FisPro's format", hint, fispro_key.span(1))
    is_t2fis = bool(_T2FIS_KEY.search(text.content))
    header, *sections = _split_sections(text, is_t2fis)
    if is_t2fis:
        _apply_t2fis_settings(text, header)
    is_fuzzylite, is_before_version_6 = _detect_fuzzylite(text, header, sections)
    system_type = _parse_type(text, header)
    is_sugeno = "sugeno" in system_type
    variant = _Variant(is_sugeno, is_fuzzylite, _detect_type2(text, header), is_t2fis)

    def parse_norm(kind: str, key: str, default: str) -> str:
        name, span = header.get_setting(key, default)
        return text.parse_norm(
            kind, "fis", "probor" if is_before_version_6 and name == "sum" else name, span
        )

    norms = Norms(
        parse_norm("and", "AndMethod", "prod" if is_sugeno else "min"),
        parse_norm("or", "OrMethod", "probor" if is_sugeno else "max"),
        None if is_sugeno else parse_norm("implication", "ImpMethod", "min"),
    )
    aggregation = None if is_sugeno else parse_norm("aggregation", "AggMethod", "max")
    name, span = header.get_setting("DefuzzMethod", "wtaver" if is_sugeno else "centroid")
    defuzzifier = text.parse_defuzzifier("fis", name, span)
    if (is_sugeno or system_type == "tsukamoto") != defuzzifier.accepts_formulas:
        hint = "wtaver and wtsum are for sugeno systems, and the others for mamdani."
        raise text.make_error(
            f'a {system_type} system cannot use "{name}"', hint, span, "bad-option"
        )
    if variant.is_type2 and defuzzifier not in type2.DEFUZZIFIERS:
        hint = "use centroid or wtaver."
        raise text.make_unsupported_error(f'"{name}" in a type-2 system', hint, span)
    variables = _parse_variables(text, header, sections, variant)
    for variable in variables:
        if not variable.is_input:
            variable.defuzzifier, variable.aggregation = defuzzifier, aggregation
    fuzzylite.resolve_variables(text, variables)
    system = ImportedSystem(text, [variables])
    if not sections or sections[-1].kind != "rules":
        raise text.make_truncation_error("[Rules]")
    _add_rules(system, sections[-1], norms, variant)
    if is_t2fis:
        *inputs, output = variables
        method = header.get_setting("TypeRedMethod", "KM")
        output.type_reduction = t2fis.parse_type_reduction(text, *method)
        t2fis.validate_interval_order(text, output, inputs)
        t2fis.validate_rules(system)
    rulebase = system.build_rulebase(header.get_setting("Name")[0])
    rule_count, (declared, span) = len(sections[-1].lines), header.get_setting("NumRules")
    if declared.isdecimal() and float(declared) != rule_count:
        hint = f"all count here, but Octave reads only the first {declared}."
        hint = "is it truncated?" if float(declared) > rule_count else hint
        text.emit_warning(f"NumRules is {declared}, but the file lists {rule_count}", hint, span)
    return rulebase


def _apply_t2fis_settings(text: SourceText, header: _Section) -> None:
    for key, values in t2fis.FIXED_SETTINGS.items():
        value, span = header.get_setting(key, values[0])
        if value.lower() not in values:
            hint = f"the toolbox evaluates every file with {key}={values[0]}."
            raise text.make_unsupported_error(f'{key} "{value[:80]}" in a .t2fis file', hint, span)
        header.settings[key.lower()] = (values[0], span)


def _detect_type2(text: SourceText, header: _Section) -> bool:
    """Return whether it is a type-2 file of MATLAB. Raise for an unknown type reduction."""
    name, span = header.get_setting("TypeReductionMethod")
    if name and name.lower() not in type2.TYPE_REDUCTION_METHODS:
        hint = f"the methods are {format_list(type2.TYPE_REDUCTION_METHODS)}."
        raise text.make_unsupported_error(f'the type reduction "{name[:80]}"', hint, span)
    return bool(name)


def _parse_type(text: SourceText, header: _Section) -> str:
    name, span = header.get_setting("Type", "mamdani")
    if name.lower() not in _TYPES:
        hint = "the types are mamdani and sugeno."
        if name == "hybrid":
            hint = "fuzzylite leaves all but one defuzzifier out of .fis files: use its .fll file."
        raise text.make_unsupported_error(f'the type "{name}"', hint, span)
    return name.lower()


def _detect_fuzzylite(
    text: SourceText, header: _Section, sections: list[_Section]
) -> tuple[bool, bool]:
    """Return whether fuzzylite wrote the file, and whether before version 6 (sum meant probor)."""
    if re.match(r"\s*#.*generated with j?fuzzylite", text.content[:200]):
        return True, False
    # Those versions write no comment, but no other tool writes a rule as 1.000 , 2.000.
    rules = sections[-1].lines if sections else []
    is_padded = bool(rules and re.match(r"(-?\d+\.\d{3,} )+, ", rules[0][0]))
    return is_padded, is_padded and header.get_setting("Version")[0] < "6"


def _split_sections(text: SourceText, is_t2fis: bool) -> list[_Section]:
    sections: list[_Section] = []
    counts: Counter[str] = Counter()
    known_keys = {key.lower() for key in _KEYS}
    for line, span in text.iterate_lines():
        if line.startswith(("%", "#", "//")):
            continue
        if line[0] == "[" and (header := _HEADER.fullmatch(line)):
            sections.append(_Section(kind := header[1].lower(), span))
            counts[kind] += 1
            _check_numbering(text, header[2], counts[kind], span)
            is_first, follows_rules = len(sections) == 1, sections[-2:][0].kind == "rules"
            if is_first != (kind == "system") or follows_rules:
                hint = "the order is [System], inputs, outputs, [Rules], for one system."
                raise text.make_error("this section is out of order", hint, span)
        elif not sections:
            raise text.make_error("this is not a .fis file", "one starts with [System].", span)
        elif sections[-1].kind == "rules":
            sections[-1].lines.append((line, span))
        elif not (setting := _SETTING.fullmatch(line)):
            raise text.make_error("this line is not understood", "write Key=value.", span)
        elif _FOREIGN_TYPE_2_KEY.search(setting[0] if setting[1].lower() == "type" else setting[1]):
            raise _make_type_2_error(text, span)
        elif is_t2fis and sections[-1].kind == "input" and setting[1].lower().startswith("mf"):
            index, is_lower = divmod(len(sections[-1].lines), 2)
            if setting[1].upper() != (key := f"MF{index + 1}{'UL'[is_lower]}"):
                hint = "each term has an upper line, then a lower one."
                raise text.make_error(f'expected {key}, not "{setting[1][:80]}"', hint, span)
            sections[-1].lines.append((line[setting.start(2) :], span))
        elif re.fullmatch(r"mf\d+", setting[1], re.I):
            sections[-1].lines.append((line[setting.start(2) :], span))
            _check_numbering(text, setting[1][2:], len(sections[-1].lines), span)
        elif setting[1].lower() in known_keys:
            value = setting[2].rstrip("; \t")
            value = value[1:-1] if value[:1] == value[-1:] == "'" else value
            sections[-1].settings[setting[1].lower()] = (value.strip(), span)
        elif setting[1].lower() != "disablestructuralchecks":
            raise text.make_unknown_error("key", setting[1], _KEYS, span)
    if not sections:
        raise text.make_truncation_error("[System]")
    return sections


def _check_numbering(text: SourceText, number: str, position: int, span: Offsets) -> None:
    if number and float(number) != position:
        hint = "rules refer to positions, so check that they select the intended items."
        text.emit_warning(f"number {number[:9]} stands in position {position}", hint, span)


def _make_type_2_error(text: SourceText, span: Offsets) -> RuleBaseError:
    hint = "the type-2 formats that are read are MATLAB's .fis and .t2fis."
    return text.make_unsupported_error("this type-2 format", hint, span)


def _validate_count(text: SourceText, section: _Section, key: str, actual: int) -> None:
    declared, span = section.get_setting(key, str(actual))
    count = text.parse_number(declared, span)
    # Rules refer to terms by number, so extra terms have no effect.
    if count != actual and not (key == "NumMFs" and count < actual):
        hint = "correct the count, or restore what is missing."
        raise text.make_error(f"{key} is {declared}, but the file lists {actual}", hint, span)


def _parse_variables(
    text: SourceText, header: _Section, sections: list[_Section], variant: _Variant
) -> list[ImportedVariable]:
    inputs, outputs = ([s for s in sections if s.kind == kind] for kind in ("input", "output"))
    _validate_count(text, header, "NumInputs", len(inputs))
    _validate_count(text, header, "NumOutputs", len(outputs))
    declared_names = [
        section.get_setting("Name", f"{section.kind}{index}")[0]
        for side in (inputs, outputs)
        for index, section in enumerate(side, 1)
    ]
    # Names may repeat, and linear terms need distinct ones.
    names = sanitize_names(declared_names, "var", variables=True)
    input_names = names[: len(inputs)]
    return [
        _parse_variable(text, section, name, input_names, variant)
        for section, name in zip(inputs + outputs, names, strict=True)
    ]


def _parse_variable(
    text: SourceText, section: _Section, name: str, inputs: list[str], variant: _Variant
) -> ImportedVariable:
    def is_any_set(*keys: str) -> bool:
        return any(text.parse_boolean(*section.get_setting(key, "0")) for key in keys)

    has_pairs = variant.is_t2fis and section.kind == "input"
    if has_pairs and len(section.lines) % 2:
        hint = "add its line, whose key ends in L."
        raise text.make_error("this term has no lower membership", hint, section.lines[-1][1])
    _validate_count(text, section, "NumMFs", len(section.lines) // (1 + has_pairs))
    variable = ImportedVariable(name, section.kind == "input", section.span)
    bounds, span = section.get_setting("Range")
    variable.range = text.parse_range(replace_delimiters(bounds), span)
    variable.is_enabled = text.parse_boolean(*section.get_setting("Enabled", "1"))
    variable.is_clamped = is_any_set("LockRange", "LockValueInRange")
    if not variable.is_input:
        variable.default = text.parse_default(*section.get_setting("Default", "nan"))
        variable.hold = is_any_set("LockPrevious", "LockValid")
    # fuzzylite 4, the only writer of Default, declares Tsukamoto systems as sugeno.
    needs_formulas = (
        variant.is_sugeno and not variable.is_input and "default" not in section.settings
    )
    for line, span in section.lines:
        variable.terms.append(term := _parse_term(text, line, span, inputs, variant))
        if needs_formulas and term.shape:
            message = "the output terms of a sugeno system must be constant or linear"
            hint = "change the term, or make the Type mamdani."
            raise text.make_error(message, hint, span, "bad-conclusion")
    if has_pairs:
        pairs = batched(variable.terms, 2, strict=True)
        variable.terms = [t2fis.join_memberships(text, u, v, variable.range) for u, v in pairs]
    return variable


def _parse_term(
    text: SourceText, line: str, span: Offsets, inputs: list[str], variant: _Variant
) -> ImportedTerm:
    if not (match := _TERM.fullmatch(line[:100_000])):
        raise text.make_error(
            "this term is not understood", "write MF1='low':'trimf',[0 1 2]", span
        )
    name, kind, body, rest = match.groups()
    if re.fullmatch(r"i(t2)?(tri|gauss|trap|gbell)\w*", kind):
        raise _make_type_2_error(text, span)
    is_shape = kind not in ("function", "constant", "linear", "binarymf")
    if "[" in rest and not (variant.is_type2 and is_shape):
        hint = "only a shape takes LowerScale and LowerLag, in a file with a TypeReductionMethod."
        raise text.make_error("this term has more than one list of numbers", hint, span)
    if kind == "function":
        end = span[1] - len(line) + match.end(3)
        return fuzzylite.parse_term(text, name, kind, body, inputs, (span[0], end))
    body = replace_delimiters(body)
    values = text.parse_numbers(body, span)
    if variant.is_t2fis and kind in ("constant", "linear"):
        return t2fis.build_interval_term(text, name, kind, values, inputs, span)
    if kind == "linear" and len(values) < len(inputs):
        hint = "give one for each input, then a constant."
        raise text.make_error(
            f'"linear" takes {len(inputs) + 1} numbers', hint, span, "bad-parameters"
        )
    # Old versions of MATLAB pad the parameters with zeros.
    count = len(inputs) + 1 if kind == "linear" else 1
    if kind in ("constant", "linear") and not any(values[count:]):
        body = " ".join(body.split()[:count])
    if kind in ("constant", "linear", "binarymf"):
        return fuzzylite.parse_term(text, name, kind.removesuffix("mf"), body, inputs, span)
    mapping = text.get_mapping("shape", "fis", kind, span)
    count = len(SHAPES[mapping.internal_name].parameters)
    if variant.is_t2fis:
        if len(values) != count + 1:
            message = f'"{kind}" takes {count} numbers and a height, not {len(values)} numbers'
            raise text.make_error(message, "give the height last.", span, "bad-parameters")
        return import_shape(text, name, mapping, values, span, allow_height=True)
    if mapping.internal_name != "points" and not any(values[count:]):
        values = values[:count]
    if variant.is_fuzzylite and len(values) in (count, count + 1):
        mapping = replace(mapping, external_name=_FUZZYLITE_SHAPES.get(kind, mapping.external_name))
    term = import_shape(text, name, mapping, values, span, allow_height=variant.is_fuzzylite)
    if variant.is_type2:
        type2.add_lower_membership(text, term, mapping, values, rest)
    return term


def _add_rules(system: ImportedSystem, section: _Section, norms: Norms, variant: _Variant) -> None:
    text, variables, (is_sugeno, is_fuzzylite, *_) = system.text, system.variables, variant
    input_count = sum(variable.is_input for variable in variables)
    span = section.span

    def decode_term(position: int, token: str, is_root: bool = False) -> tuple[int, list[Hedge]]:
        """Return a term's number and hedges. The sign is `not`, and the hundredths a hedge."""
        variable, value = variables[position], text.parse_number(token, span)
        if not abs(value) < len(variable.terms) + 1:
            hint = f"its terms are numbered up to {len(variable.terms)}."
            raise text.make_error(
                f'{variable.name} has no term "{token}"', hint, span, "unknown-term"
            )
        number, code = divmod(round(abs(value) * 100), 100)
        hedges = [NOT] if value < 0 else []
        if is_fuzzylite and code in _FUZZYLITE_HEDGES:
            hedges.append(Hedge(name=_FUZZYLITE_HEDGES[code]))
        elif code not in (0, 10):
            hedges.append(make_power_hedge(10 / code if is_root else code / 10))
        return min(number, len(variable.terms)), hedges

    @cache
    def parse_clause(position: int, token: str) -> Is | None:
        variable, (number, hedges) = variables[position], decode_term(position, token)
        if is_fuzzylite and hedges and hedges[-1].name == "any":
            return system.make_constant_clause(NOT not in hedges and variable.is_enabled, variable)
        if number and not variable.is_enabled:
            return system.make_constant_clause(False, variable)
        return (
            Is(**get_clause_fields(variable, variable.terms[number - 1], hedges))
            if number
            else None
        )

    @cache
    def parse_conclusion(position: int, token: str) -> ImportedConclusion | None:
        variable = variables[position]
        number, hedges = decode_term(position, token, is_root=is_sugeno and not is_fuzzylite)
        if not number:
            return None
        strength_hedges, term_hedges = (hedges, []) if is_sugeno or is_fuzzylite else ([], hedges)
        fields = get_clause_fields(variable, variable.terms[number - 1], term_hedges)
        return ImportedConclusion(Conclusion(**fields), tuple(strength_hedges), variable)

    input_positions, output_positions = range(input_count), range(input_count, len(variables))
    for line, span in section.lines:
        match = _RULE.fullmatch(line) if ":" in line and ")" in line else None
        tokens = f"{match[1]} {match[2]}".split() if match else []
        if not match or len(tokens) != len(variables):
            hint = (
                f"write an index for each of the {input_count} inputs and "
                f"{len(output_positions)} outputs, the weight, and 1 for AND or 2 for OR: "
                "1 2, 1 (1) : 1"
            )
            raise text.make_error("this rule is not understood", hint, span)
        clauses = [c for c in map(parse_clause, input_positions, tokens, strict=False) if c]
        parts = [
            c
            for c in map(parse_conclusion, output_positions, tokens[input_count:], strict=True)
            if c
        ]
        if is_fuzzylite and not clauses:
            hint = "fuzzylite leaves premises on outputs out of .fis files: use its .fll file."
            raise text.make_error("this rule has no premise", hint, span)
        kind = "and" if match[4] == "1" else "or"
        premise = join_premises(kind, clauses or [system.make_constant_clause(kind == "and")])
        rule = ImportedRule(premise, (), text.parse_number(match[3], span), norms, span)
        # In Octave, a hedge on one conclusion does not apply to the next.
        if not is_fuzzylite and any(part.hedges for part in parts):
            for part in parts:
                fuzzylite.add_rule(system, rule, [part])
        elif parts:
            fuzzylite.add_rule(system, rule, parts)
