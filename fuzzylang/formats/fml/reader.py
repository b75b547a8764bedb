"""Reading the Fuzzy Markup Language of IEEE 1855."""

import math
from collections.abc import Sequence

from fuzzylang.defuzzifiers import CENTER_AVERAGE, CENTER_OF_SINGLETONS, CENTROID, TSUKAMOTO
from fuzzylang.diagnostics import format_suggestion
from fuzzylang.formats.fml.document import XmlNode, parse_document
from fuzzylang.formats.name_mappings import FML_HEDGE_EXPONENTS, FML_HEDGES, INFINITY_SUBSTITUTE
from fuzzylang.formats.premises import NOT, Norms, add_hedges, join_premises, make_power_hedge
from fuzzylang.formats.reader_ir import (
    ImportedRule,
    ImportedSystem,
    ImportedVariable,
    get_clause_fields,
)
from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.formats.terms import ImportedTerm, build_linear_formula, import_shape
from fuzzylang.model import Conclusion, Hedge, Is, Premise, RuleBase
from fuzzylang.model.base import MAX_NESTING

_TERM_TAGS = {
    "fuzzyVariable": "fuzzyTerm",
    "tsukamotoVariable": "tsukamotoTerm",
    "tskVariable": "tskTerm",
    "aggregatedFuzzyVariable": "aggregatedFuzzyTerm",
}
_RULE_BASE_TAGS = ("mamdaniRuleBase", "tsukamotoRuleBase", "tskRuleBase")
_ATTRIBUTES = (
    *("name", "networkAddress", "type", "scale", "domainleft", "domainright", "defaultValue"),
    *("accumulation", "defuzzifier", "combination", "complement", "order", "interpolationMethod"),
    *("degree", "x", "y", "param1", "param2", "param3", "param4", "t-norm", "t-conorm"),
    *("activationMethod", "andMethod", "orMethod", "connector", "weight", "modifier"),
)
_MAX_INLINING_COST = 2_000_000
_MAX_WARNINGS = 10

type _ClauseKey = tuple[str, str, str]
"""A clause's variable, term and modifier, as written."""


def loads(content: str, file: str = "<text>") -> RuleBase:
    """Parse the text of an FML file."""
    return _FmlReader(SourceText(content, file, normalize=False)).read_rulebase()


class _FmlReader:
    def __init__(self, text: SourceText) -> None:
        self._text = text
        self._compound_terms: dict[tuple[str, str], XmlNode] = {}
        """The terms that are defined by other terms, by variable and name."""
        self._short_names: dict[tuple[str, str], str] = {}
        """The names of the terms that are written as `variable.term`, to be unique."""
        self._clauses: dict[_ClauseKey, Premise] = {}
        self._conclusions: dict[_ClauseKey, Conclusion] = {}
        self._inlining_cost = 0
        self._rule_norms: dict[str, str | None] = {}
        """The first "and" and "or" norms of the rule that is being read."""

    def read_rulebase(self) -> RuleBase:
        self._text.validate_rule_count(r"</(?:\w+:)?antecedent>")
        root = parse_document(self._text)
        if root.tag != "fuzzySystem":
            hint = "an IEEE 1855 file has the root <fuzzySystem>."
            raise self._text.make_unsupported_error(
                f"XML with the root <{root.tag}>", hint, root.span
            )
        sections = self._get_children(root, "knowledgeBase", *_RULE_BASE_TAGS)
        knowledge_bases = [section for section in sections if section.tag == "knowledgeBase"]
        elements = [e for base in knowledge_bases for e in self._get_children(base, *_TERM_TAGS)]
        inputs = [element.get_attribute("name") for element in elements if _is_input(element)]
        variables = [self._parse_variable(element, inputs) for element in elements]
        self._system = ImportedSystem(
            self._text, [[variable for variable in variables if variable]]
        )
        for section in sections:
            if section.tag != "knowledgeBase":
                self._add_rules(section)
        rulebase = self._system.build_rulebase(root.get_attribute("name"))
        self._warn_of_unknown_attributes(root)
        return rulebase

    def _get_children(self, element: XmlNode, *tags: str, min_count: int = 1) -> list[XmlNode]:
        """Return the children of an element. Raise if one has none of `tags`."""
        for child in element.children:
            if child.tag not in tags:
                hint = f"<{element.tag}> can hold {', '.join(tags)}."
                raise self._text.make_unsupported_error(f"<{child.tag}>", hint, child.span)
        if len(element.children) < min_count:
            message = f"<{element.tag}> is incomplete"
            raise self._text.make_error(message, f"it holds {', '.join(tags)}.", element.span)
        return element.children

    def _get_child_pair(self, element: XmlNode, first_tag: str, *second_tags: str) -> list[XmlNode]:
        """Return the two children of an element, starting with the one that has `first_tag`."""
        children = self._get_children(element, first_tag, *second_tags, min_count=2)
        if len(children) > 2 or (children[0].tag == first_tag) == (children[1].tag == first_tag):
            message = f"<{element.tag}> takes one <{first_tag}> and one <{second_tags[0]}>"
            raise self._text.make_error(message, "remove the other.", element.span)
        return children if children[0].tag == first_tag else children[::-1]

    def _parse_number(self, element: XmlNode, attribute: str, default: str = "") -> float:
        if not (value := element.get_attribute(attribute, default)):
            message = f"<{element.tag}> lacks {attribute}"
            raise self._text.make_error(message, "add that attribute.", element.span)
        return self._text.parse_number(value, element.span)

    def _parse_norm(
        self, kind: str, element: XmlNode, attribute: str, default: str | None
    ) -> str | None:
        value = element.get_attribute(attribute)
        return self._text.parse_norm(kind, "fml", value, element.span) if value else default

    def _is_complement(self, element: XmlNode) -> bool:
        return self._text.parse_boolean(element.get_attribute("complement", "false"), element.span)

    def _warn_of_unknown_attributes(self, root: XmlNode) -> None:
        """JFML silently ignores them, though their author expects an effect."""
        seen, stack = {name.lower() for name in _ATTRIBUTES}, [root]
        while stack:
            element = stack.pop()
            stack += reversed(element.children)
            # Attributes of other namespaces, such as xsi:schemaLocation, are valid.
            for name in (key for key in element.attributes if key not in seen and "}" not in key):
                if len(seen) < len(_ATTRIBUTES) + _MAX_WARNINGS:
                    seen.add(name)
                    message = f'the attribute "{name[:80]}" is not FML\'s, and has no effect'
                    self._text.emit_warning(
                        message, format_suggestion(name, _ATTRIBUTES), element.span
                    )

    def _parse_variable(self, element: XmlNode, inputs: Sequence[str]) -> ImportedVariable | None:
        name, span = element.get_attribute("name"), element.span
        terms = self._get_children(element, _TERM_TAGS[element.tag], min_count=0)
        if element.tag == "aggregatedFuzzyVariable":
            self._compound_terms |= {(name, term.get_attribute("name")): term for term in terms}
            return None
        if (kind := element.get_attribute("type", "input")).lower() not in ("input", "output"):
            raise self._text.make_unknown_error("type", kind, ("input", "output"), span)
        variable = ImportedVariable(name, _is_input(element), span)
        variable.unit = " ".join(element.get_attribute("scale").split())
        if element.tag != "tskVariable" or "domainleft" in element.attributes:
            low, high = (self._parse_number(element, key) for key in ("domainleft", "domainright"))
            variable.range = low, high
        for term in terms:
            if element.tag == "tskVariable":
                variable.terms.append(self._parse_tsk_term(term, inputs))
            elif term.children and term.children[0].tag == "circularDefinition":
                self._compound_terms[name, term.get_attribute("name")] = term
            else:
                variable.terms.append(self._parse_shape_term(term))
        declared_names = {term.get_attribute("name") for term in terms}
        for imported_term in variable.terms:
            if (short_name := imported_term.name.removeprefix(f"{name}.")) not in declared_names:
                self._short_names[name, imported_term.name] = short_name
                imported_term.name = short_name
        if not variable.is_input:
            self._parse_output_options(element, variable)
        return variable

    def _parse_output_options(self, element: XmlNode, output: ImportedVariable) -> None:
        text, span = self._text, element.span
        output.default = text.parse_default(element.get_attribute("defaultValue", "0"), span)
        if element.tag == "fuzzyVariable":
            output.aggregation = self._parse_norm("aggregation", element, "accumulation", "max")
            output.defuzzifier = text.parse_defuzzifier(
                "fml", element.get_attribute("defuzzifier", "COG"), span
            )
            if output.defuzzifier is CENTROID and {t.shape for t in output.terms} == {"singleton"}:
                output.defuzzifier = CENTER_OF_SINGLETONS
        elif (combination := element.get_attribute("combination", "WA")).upper() != "WA":
            raise text.make_unsupported_error(f'the combination "{combination}"', "use WA.", span)
        else:
            output.defuzzifier = CENTER_AVERAGE if element.tag == "tskVariable" else TSUKAMOTO

    def _parse_tsk_term(self, element: XmlNode, inputs: Sequence[str]) -> ImportedTerm:
        children = self._get_children(element, "tskValue")
        values = [self._text.parse_number(child.text, child.span) for child in children]
        is_constant = element.get_attribute("order", "1" if values[1:] else "0") == "0"
        if len(values) > (1 if is_constant else len(inputs) + 1):
            hint = "give the constant and then, if the order is 1, a value for each input."
            raise self._text.make_error("this term has too many values", hint, element.span)
        formula = build_linear_formula(values[1:], inputs, values[0])
        return ImportedTerm(element.get_attribute("name"), element.span, formula=formula)

    def _parse_shape_term(self, element: XmlNode) -> ImportedTerm:
        text = self._text
        if len(element.children) != 1:
            raise text.make_error("a term takes one shape", "give it one.", element.span)
        shape = element.children[0]
        tag, span = shape.tag.replace("Monotonic", ""), shape.span
        if tag == "pointSetShape":
            values = self._parse_points(shape)
        else:
            count = sum(key.startswith("param") for key in shape.attributes)
            values = [self._parse_number(shape, f"param{index + 1}") for index in range(count)]
        if tag == "customShape":
            raise text.make_unsupported_error(f"<{shape.tag}>", "use a standard shape.", span)
        if tag == "piShape" and len(values) == 2:
            values += [values[1], 2 * values[1] - values[0]]
        mapping = text.get_mapping("shape", "fll" if tag == "piShape" else "fml", tag, span)
        term = import_shape(text, element.get_attribute("name"), mapping, values, span)
        term.is_complement = self._is_complement(element)
        return term

    def _parse_points(self, shape: XmlNode) -> list[float]:
        if (method := shape.get_attribute("interpolationMethod", "linear")).lower() != "linear":
            feature = f'the interpolation "{method}"'
            raise self._text.make_unsupported_error(feature, "make it linear.", shape.span)
        children = self._get_children(shape, "point")
        points = [
            (self._parse_number(child, "x"), self._parse_number(child, "y")) for child in children
        ]
        points.sort(key=lambda point: point[0])
        # The set is 0 beyond its points, unless it is monotonic or the outermost point
        # stands for infinity.
        for end, insertion_index in ((0, 0), (-1, len(points) + 1)):
            x, y = points[end]
            if abs(x) == INFINITY_SUBSTITUTE and len(points) > 1:
                del points[end]
            elif y and math.isfinite(x) and shape.tag == "pointSetShape":
                points.insert(insertion_index, (x, 0.0))
        return [value for point in points for value in point]

    def _add_rules(self, rule_base: XmlNode) -> None:
        default_norms = {
            "and": self._parse_norm("and", rule_base, "andMethod", "min"),
            "or": self._parse_norm("or", rule_base, "orMethod", "max"),
        }
        implication = None
        if rule_base.tag == "mamdaniRuleBase":
            implication = self._parse_norm("implication", rule_base, "activationMethod", "min")
        for rule in self._get_children(rule_base, "rule", "tskRule", min_count=0):
            antecedent, consequent = self._get_child_pair(
                rule, "antecedent", "consequent", "tskConsequent"
            )
            if (kind := rule.get_attribute("connector", "and").lower()) not in default_norms:
                raise self._text.make_unknown_error("connector", kind, default_norms, rule.span)
            norm = self._parse_norm(kind, rule, f"{kind}Method", default_norms[kind])
            clauses = self._get_children(antecedent, "clause")
            self._rule_norms = {kind: norm} if len(clauses) > 1 else {}
            operands = [self._resolve_clause(*self._parse_clause(clause), 0) for clause in clauses]
            conclusions = tuple(
                self._resolve_conclusion(*self._parse_clause(clause))
                for then in self._get_children(consequent, "then", "tskThen")
                for clause in self._get_children(then, "clause", "tskClause")
            )
            norms = Norms(self._rule_norms.get("and"), self._rule_norms.get("or"), implication)
            premise, weight = join_premises(kind, operands), self._parse_number(rule, "weight", "1")
            self._system.add_rule(ImportedRule(premise, conclusions, weight, norms, rule.span))

    def _parse_clause(self, element: XmlNode) -> tuple[_ClauseKey, Offsets]:
        variable, term = self._get_child_pair(element, "variable", "term")
        return (variable.text, term.text, element.get_attribute("modifier").lower()), term.span

    def _parse_modifier(self, modifier: str, span: Offsets) -> list[Hedge]:
        if modifier in FML_HEDGE_EXPONENTS:
            return [make_power_hedge(FML_HEDGE_EXPONENTS[modifier])]
        if modifier and modifier not in FML_HEDGES:
            hint = f"the modifiers are {', '.join([*FML_HEDGES, *FML_HEDGE_EXPONENTS])}."
            raise self._text.make_unsupported_error(f'the modifier "{modifier}"', hint, span)
        return [Hedge(name=modifier)] if modifier else []

    def _resolve_term(
        self, key: _ClauseKey, span: Offsets
    ) -> tuple[ImportedVariable, ImportedTerm]:
        variable = self._system.get_variable(key[0], span)
        return variable, self._system.get_term(
            variable, self._short_names.get(key[:2], key[1]), span
        )

    def _resolve_conclusion(self, key: _ClauseKey, span: Offsets) -> Conclusion:
        if key[:2] in self._compound_terms:
            feature = f'concluding "{key[1]}", which is made of other terms,'
            raise self._text.make_unsupported_error(feature, "conclude those terms.", span)
        if key not in self._conclusions:
            fields = get_clause_fields(
                *self._resolve_term(key, span), self._parse_modifier(key[2], span)
            )
            self._conclusions[key] = Conclusion(**fields)
        return self._conclusions[key]

    def _resolve_clause(self, key: _ClauseKey, span: Offsets, depth: int) -> Premise:
        if key in self._clauses:
            return self._clauses[key]
        hedges = self._parse_modifier(key[2], span)
        if key[:2] not in self._compound_terms:
            fields = get_clause_fields(*self._resolve_term(key, span), hedges)
            return self._clauses.setdefault(key, Is(**fields))
        element = self._compound_terms[key[:2]]
        if self._is_complement(element):
            hedges.append(NOT)
        if element.tag != "aggregatedFuzzyTerm":
            element = element.children[0]
        definition = self._get_children(element, "and", "or")[0]
        return add_hedges(hedges, self._inline_compound_term(definition, key[0], depth))

    def _inline_compound_term(self, element: XmlNode, variable: str, depth: int) -> Premise:
        """Return the premise that equals a node in the definition of a compound term."""
        self._inlining_cost += 1 + depth
        if depth > MAX_NESTING or self._inlining_cost > _MAX_INLINING_COST:
            message = "this term is defined through itself, or through too many others"
            raise self._text.make_error(message, "simplify its definition.", element.span, "limit")
        if element.tag == "termName":
            return self._resolve_clause((variable, element.text, ""), element.span, depth + 1)
        if element.tag == "clause":
            return self._resolve_clause(*self._parse_clause(element), depth + 1)
        children = self._get_children(element, "and", "or", "termName", "clause")
        attribute, default = ("t-norm", "min") if element.tag == "and" else ("t-conorm", "max")
        norm = self._parse_norm(element.tag, element, attribute, default)
        norm = None if self._rule_norms.setdefault(element.tag, norm) == norm else norm
        operands = [self._inline_compound_term(child, variable, depth + 1) for child in children]
        return join_premises(element.tag, operands, norm)


def _is_input(element: XmlNode) -> bool:
    return (
        element.tag == "fuzzyVariable" and element.get_attribute("type", "input").lower() == "input"
    )
