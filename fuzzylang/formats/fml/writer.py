"""Writing the Fuzzy Markup Language of IEEE 1855."""

from collections.abc import Sequence
from itertools import count, groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fuzzylang.defuzzifiers import CENTER_AVERAGE, CENTROID, TSUKAMOTO, Defuzzifier
from fuzzylang.diagnostics import ModelPath
from fuzzylang.formats import premises, rewrites, term_conversion
from fuzzylang.formats.expansion import build_export_system
from fuzzylang.formats.name_mappings import FML_HEDGE_EXPONENTS, FML_HEDGES, INFINITY_SUBSTITUTE
from fuzzylang.formats.writer_ir import ExportRule, ExportSystem, ExportVariable, format_number
from fuzzylang.model import Conclusion, Formula, Hedge, Is, Premise, RuleBase, Term

_TAG_PREFIXES: dict[Defuzzifier | None, str] = {CENTER_AVERAGE: "tsk", TSUKAMOTO: "tsukamoto"}
_MONOTONE_SHAPES = ("ramp", "s-curve", "left-gaussian", "right-gaussian", "points")


def _append_clause(
    parent: Element, tag: str, variable: str, term: str, modifier: dict[str, str]
) -> None:
    clause = SubElement(parent, tag, modifier)
    SubElement(clause, "variable").text = variable
    SubElement(clause, "term").text = term


def _is_isosceles_triangle(term: Term, bounds: term_conversion.Range) -> bool:
    points, (low, high) = term_conversion.compute_corners(term), bounds
    is_triangle = len(points) == 3 and [y for x, y in points if low <= x <= high] == [0, 1, 0]
    return is_triangle and term_conversion.is_symmetric(term, bounds)


def _replace_summed_centroid(system: ExportSystem, output: ExportVariable) -> None:
    """Replace the centroid of a sum, which FML lacks, by an area-weighted average, if exact.

    A set that is scaled by w has w times its area; an isosceles triangle clipped at w, 2w - w².
    """
    assert output.range
    rewrites.absorb_conclusion_hedges(system, output)
    areas, centroids = {}, {}
    for name, term in output.terms.items():
        if (result := term_conversion.compute_area_centroid(term, output.range)) is None:
            return
        areas[name], centroids[name] = result
    max_area, rules = max(areas.values(), default=0.0), []
    for rule in system.rules:
        for conclusion in rule.conclusions:
            split_rule = rule._replace(conclusions=(conclusion,))
            if conclusion.variable == output.name:
                term = output.get_term(conclusion)
                if rule.implication == "min" and _is_isosceles_triangle(term, output.range):
                    strength = premises.apply_weight(rule.premise, rule.weight)
                    area_fraction = premises.join_premises("or", [strength] * 2, "probor")
                    split_rule = split_rule._replace(premise=area_fraction, weight=1.0)
                elif rule.implication != "product":
                    return
                weight = split_rule.weight * areas[term.name] / max_area
                split_rule = split_rule._replace(weight=weight, implication=None)
            rules.append(split_rule)
    if output.name not in system.value_reads:
        system.rules, output.defuzzifier = rules, CENTER_AVERAGE
        for name, centroid in centroids.items():
            output.terms[name] = Term(name=name, formula=Formula(postfix=(centroid,)))


class FmlWriter:
    """Writes FML as the standard defines it."""

    description = "an FML file"
    modifiers = frozenset((*FML_HEDGES, *FML_HEDGE_EXPONENTS))

    @classmethod
    def format_file(cls, rulebase: RuleBase) -> str:
        """Return the text of the file."""
        root = cls(rulebase)._build_root()
        indent(root)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'

    def __init__(self, rulebase: RuleBase) -> None:
        self.system = build_export_system(rulebase, "fml", self.description)
        self.rewrite_system()
        self._ids = set(self.system.variables)
        self._term_ids: dict[tuple[str, str], str] = {}
        # A rule joins only clauses, so each bracket becomes a term of this variable.
        name = self._allocate_id("premises.all")
        self._brackets = Element("aggregatedFuzzyVariable", name=name, type="input")
        self._rule_numbers = count(1)

    def rewrite_system(self) -> None:
        """Remove the features that the format lacks."""
        system = self.system
        for output in system.stages:
            rewrites.inline_concluded(system, output)
        for output in system.outputs:
            rewrites.merge_singletons(system, output)
            if output.defuzzifier is CENTROID and output.aggregation == "sum":
                _replace_summed_centroid(system, output)
            if any(self.find_modifier(c.hedges) is None for _, c in system.get_conclusions(output)):
                rewrites.absorb_conclusion_hedges(system, output)
        rewrites.absorb_input_clamps(system)

    def find_modifier(self, hedges: Sequence[Hedge]) -> dict[str, str] | None:
        """Return the attributes that express `hedges`, or None if no single modifier does."""
        if not hedges:
            return {}
        exponent = premises.compute_exponent(hedges)
        names = [name for name, value in FML_HEDGE_EXPONENTS.items() if value == exponent]
        names += [hedges[0].name] if len(hedges) == 1 else []
        if name := next((name for name in names if name in self.modifiers), None):
            return {"modifier": name}
        return {} if exponent == 1 else None

    def get_norm_name(
        self, kind: str, norm: str, path: ModelPath, *, in_bracket: bool = False
    ) -> str:
        """Return the format's name for `norm`."""
        return self.system.get_external_name(kind, norm, path)

    def get_point_bounds(self, variable: ExportVariable) -> term_conversion.Range:
        """Return the positions to which the constant ends of a point set must extend."""
        return -INFINITY_SUBSTITUTE, INFINITY_SUBSTITUTE

    def _allocate_id(self, name: str) -> str:
        """Reserve `name`, or a variant of it: every name is an xs:ID, unique in the file."""
        while name in self._ids:
            name += "_"
        self._ids.add(name)
        return name

    def _get_term_id(self, variable: str, term: str) -> str:
        """Return the name of a term in the file: `variable.term` if `term` is in use."""
        if (variable, term) not in self._term_ids:
            name = f"{variable}.{term}" if term in self._ids else term
            self._term_ids[variable, term] = self._allocate_id(name)
        return self._term_ids[variable, term]

    def _get_rule_base_key(self, rule: ExportRule) -> tuple[str, str | None]:
        defuzzifier = self.system.get_first_output(rule).defuzzifier
        return _TAG_PREFIXES.get(defuzzifier, "mamdani"), rule.implication

    def _build_root(self) -> Element:
        system = self.system
        name = self._allocate_id(system.name or "untitled")
        root = Element("fuzzySystem", xmlns="http://www.ieee1855.org", name=name)
        knowledge_base = SubElement(root, "knowledgeBase")
        groups = groupby(system.rules, self._get_rule_base_key)
        for index, ((prefix, implication), group) in enumerate(groups, 1):
            rules = list(map(rewrites.move_scale_to_weight, group))
            activation = self.get_norm_name("implication", implication or "product", rules[0].path)
            element = SubElement(
                root, f"{prefix}RuleBase", name=self._allocate_id(f"rules.{index}")
            )
            element.attrib |= {
                "activationMethod": activation,
                "andMethod": "MIN",
                "orMethod": "MAX",
            }
            element.extend([self._build_rule(rule, prefix == "tsk") for rule in rules])
        knowledge_base.extend([self._build_variable(variable) for variable in system.inputs])
        knowledge_base.extend([self._brackets] if len(self._brackets) else [])
        knowledge_base.extend([self._build_variable(variable) for variable in system.outputs])
        return root

    def _build_rule(self, rule: ExportRule, is_tsk: bool) -> Element:
        def get_tag(name: str) -> str:
            return f"tsk{name.title()}" if is_tsk else name

        node = rule.premise
        if node.kind == "hedged" and self.find_modifier([node.hedge]) is None:
            node = premises.distribute_hedges(node) or node
        element = Element(
            get_tag("rule"), name=self._allocate_id(f"rule.{next(self._rule_numbers)}")
        )
        antecedent = SubElement(element, "antecedent")
        if node.kind == "and" or node.kind == "or":
            assert node.norm
            element.set(f"{node.kind}Method", self.get_norm_name(node.kind, node.norm, rule.path))
            element.set("connector", node.kind)
        element.set("weight", format_number(rule.weight))
        for operand in premises.get_operands(node):
            self._append_operand(antecedent, operand, rule.path)
        then = SubElement(SubElement(element, get_tag("consequent")), get_tag("then"))
        for conclusion in rule.conclusions:
            self._append_term_clause(then, get_tag("clause"), conclusion)
        return element

    def _append_term_clause(self, parent: Element, tag: str, clause: Is | Conclusion) -> None:
        """Append a clause or conclusion whose hedges are at most one modifier."""
        assert clause.term
        term_id = self._get_term_id(clause.variable, clause.term)
        _append_clause(
            parent, tag, clause.variable, term_id, self.find_modifier(clause.hedges) or {}
        )

    def _append_operand(self, parent: Element, node: Premise, path: ModelPath) -> None:
        """Append `node` as one clause, on a new aggregated term if necessary."""
        hedges: Sequence[Hedge] = ()
        if node.kind == "is" and self.find_modifier(node.hedges) is None:
            if self.find_modifier(node.hedges[:1]) is None:
                node = rewrites.absorb_clause_hedges(self.system, node, path)
            else:
                hedges, node = node.hedges[:1], node.replace(hedges=node.hedges[1:])
        elif node.kind == "hedged":
            hedges, node = [node.hedge], node.operand
        if isinstance(node, Is) and not hedges:
            self._append_term_clause(parent, "clause", node)
            return
        if (modifier := self.find_modifier(hedges)) is None:
            feature = f"the hedge {hedges[0].name} on a bracket"
            raise self.system.make_unsupported_error(feature, "put it on each condition.", path)
        if node.kind not in ("and", "or"):  # An aggregated term needs two operands: min(a, a) = a.
            node = premises.join_premises("and", [node] * 2, "min")
        term = Element("aggregatedFuzzyTerm")
        self._append_binary_tree(term, node, path)
        self._brackets.append(term)
        term.set("name", name := self._allocate_id(f"premise.{len(self._brackets)}"))
        _append_clause(parent, "clause", self._brackets.attrib["name"], name, modifier)

    def _append_binary_tree(self, parent: Element, node: Premise, path: ModelPath) -> None:
        if node.kind != "and" and node.kind != "or":
            self._append_operand(parent, node, path)
            return
        assert node.norm
        attribute = "t-norm" if node.kind == "and" else "t-conorm"
        name = self.get_norm_name(node.kind, node.norm, path, in_bracket=True)
        element, middle = SubElement(parent, node.kind, {attribute: name}), len(node.operands) // 2
        for half in (node.operands[:middle], node.operands[middle:]):
            self._append_binary_tree(
                element, premises.join_premises(node.kind, half, node.norm), path
            )

    def _build_variable(self, variable: ExportVariable) -> Element:
        system, defuzzifier, path = self.system, variable.defuzzifier, variable.path
        prefix = _TAG_PREFIXES.get(defuzzifier, "fuzzy")
        element = Element(f"{prefix}Variable", name=variable.name, scale=variable.unit)
        if variable.range and prefix != "tsk":
            element.set("domainleft", format_number(variable.range[0]))
            element.set("domainright", format_number(variable.range[1]))
        element.set("type", "input" if variable.is_input else "output")
        if defuzzifier:
            if variable.hold or variable.outside == "clamp":
                raise system.make_option_error(
                    "hold" if variable.hold else "outside = clamp", variable
                )
            if prefix == "fuzzy":
                element.set(
                    "defuzzifier", system.get_external_name("defuzzifier", defuzzifier.name, path)
                )
                element.set(
                    "accumulation", self.get_norm_name("aggregation", variable.aggregation, path)
                )
            else:
                element.set("combination", "WA")
            default = variable.default
            element.set("defaultValue", "NaN" if default is None else format_number(default))
        for name, term in variable.terms.items():
            child = SubElement(
                element, f"{prefix}Term", name=self._get_term_id(variable.name, name)
            )
            if prefix == "tsk":
                *slopes, constant = system.convert_linear(variable, term)
                child.set("order", str(int(any(slopes))))
                for value in [constant, *slopes * any(slopes)]:
                    SubElement(child, "tskValue").text = format_number(value)
            else:
                child.append(self._build_shape(variable, term))
        return element

    def _build_shape(self, variable: ExportVariable, term: Term) -> Element:
        mapping, values = self.system.convert_shape(variable, term)
        is_tsukamoto = variable.defuzzifier is TSUKAMOTO
        if is_tsukamoto and mapping.internal_name not in _MONOTONE_SHAPES:
            feature, path = f"tsukamoto over the term {term.name}", variable.term_paths[term.name]
            hint = "use a ramp, s-curve or half Gaussian."
            raise self.system.make_unsupported_error(feature, hint, path)
        if mapping.internal_name != "points":
            attributes = {f"param{i}": format_number(value) for i, value in enumerate(values, 1)}
            return Element(mapping.external_name, attributes)
        tag = "pointSetMonotonicShape" if is_tsukamoto else mapping.external_name
        shape = Element(tag, interpolationMethod="linear")
        if (
            not is_tsukamoto
        ):  # Only a monotonic point set is constant beyond its points; others are 0.
            low, high = self.get_point_bounds(variable)
            before = [low, values[1]] if values[1] and low < values[0] else []
            after = [high, values[-1]] if values[-1] and values[-2] < high else []
            values = before + values + after
        for x, y in zip(values[::2], values[1::2], strict=True):
            SubElement(shape, "point", x=format_number(x), y=format_number(y))
        return shape
