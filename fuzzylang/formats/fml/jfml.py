"""The subset of FML that JFML 1.3 evaluates correctly, and exact rewrites into it."""

import math
from collections.abc import Callable, Iterable, Iterator

from fuzzylang.defuzzifiers import (
    BISECTOR,
    CENTER_AVERAGE,
    CENTROID,
    MEAN_OF_MAXIMA,
    TSUKAMOTO,
    Weight,
)
from fuzzylang.diagnostics import ModelPath
from fuzzylang.formats import dialects, rewrites, term_conversion
from fuzzylang.formats.coverage import is_covered
from fuzzylang.formats.fml.writer import FmlWriter
from fuzzylang.formats.premises import (
    NOT,
    add_hedges,
    distribute_hedges,
    get_operands,
    join_premises,
    map_clauses,
)
from fuzzylang.formats.writer_ir import ExportRule, ExportVariable, compute_coefficients
from fuzzylang.model import Conclusion, Formula, Is, Premise, Term

_SAMPLE_COUNT = 2000
_FLOAT32_EPSILON = 2.0**-23
_FLOAT32_MIN, _FLOAT32_MAX = 2.0**-126, 2.0**127


def _get_float32_spacing(x: float) -> float:
    return max(abs(x) * _FLOAT32_EPSILON, _FLOAT32_MIN)


class JfmlWriter(FmlWriter):
    """Writes only what has the same results in JFML as by the standard."""

    description = "an FML file for JFML"
    # Integer division makes its fractional powers 0 or 1, and its intensify lacks a square.
    modifiers = frozenset(("not", "any", "very", "extremely"))

    def rewrite_system(self) -> None:
        super().rewrite_system()
        system = self.system
        system.rules = [rewrites.move_scale_to_weight(rule) for rule in system.rules]
        for output in system.outputs:
            rewrites.absorb_conclusion_hedges(system, output)  # JFML ignores them.
            if output.defuzzifier is TSUKAMOTO:
                self._replace_tsukamoto(output)
        system.rules = [self._simplify_hedges(rule) for rule in system.rules]
        for output in system.outputs:
            self._validate_gaps(output)
            dialects.validate_no_underflow(system, output, min_degree=_FLOAT32_MIN)
            if output.defuzzifier is CENTER_AVERAGE:
                self._replace_bracketed_tsk(output)
            elif output.is_sampled:
                self._rewrite_sampled_output(output)
        for variable in system.variables.values():
            if variable.defuzzifier is not CENTER_AVERAGE:
                self._validate_precision(variable)
        for variable in system.inputs:
            dialects.slant_rising_edges(variable, lambda x: x - _get_float32_spacing(x))
        # JFML evaluates rules in file order, and reads the value that an output has at that time.
        if system.value_reads:
            system.sort_rules_by_stage()

    def get_norm_name(
        self, kind: str, norm: str, path: ModelPath, *, in_bracket: bool = False
    ) -> str:
        is_wrong_einstein = kind == "implication" or (kind == "and" and in_bracket)
        if norm == "hamacher" or (norm == "einstein" and is_wrong_einstein):
            feature = f"{kind} = {norm}{' in a bracket' * in_bracket}"
            hint = "JFML computes it wrongly. Choose another norm."
            raise self.system.make_unsupported_error(feature, hint, path)
        return super().get_norm_name(kind, norm, path)

    def get_point_bounds(self, variable: ExportVariable) -> term_conversion.Range:
        # Every point of an output's term becomes a sample, so the points must be in the range.
        if not variable.is_input and variable.range:
            return variable.range
        return super().get_point_bounds(variable)

    def _is_flat(self, node: Premise) -> bool:
        """Return whether a premise can be written with no aggregated term."""
        operands = get_operands(node)
        return all(n.kind == "is" and self.find_modifier(n.hedges) is not None for n in operands)

    def _simplify_hedges(self, rule: ExportRule) -> ExportRule:
        """Move hedges from brackets to clauses, and into terms, if the premise becomes flat."""

        def absorb_hedges(clause: Is) -> Premise:
            variable = self.system.variables[clause.variable]
            if self._is_flat(clause) or not variable.is_input:
                return clause
            term = term_conversion.absorb_hedges(
                variable.terms[clause.term], clause.hedges, is_input=True
            )
            is_writable = term and term_conversion.convert_term(term, "fml")
            return (
                rewrites.absorb_clause_hedges(self.system, clause, rule.path)
                if is_writable
                else clause
            )

        if self._is_flat(rule.premise):
            return rule
        premise = map_clauses(distribute_hedges(rule.premise) or rule.premise, absorb_hedges)
        return rule._replace(premise=premise) if self._is_flat(premise) else rule

    def _replace_bracketed_tsk(self, output: ExportVariable) -> None:
        """Use Mamdani singletons, since JFML gives aggregated terms the degree 0 in TSK rules.

        Their centroid is the weighted average, if the weights keep the bounded sum below 1.
        """
        rules = [rule for rule, _ in self.system.get_conclusions(output)]
        bracketed_rule = next((rule for rule in rules if not self._is_flat(rule.premise)), None)
        if bracketed_rule is None:
            return
        constants = {name: compute_coefficients(term, []) for name, term in output.terms.items()}
        if not all(constants.values()):
            feature = f"a bracket or this hedge in a rule on {output.name}, which has formulas"
            hint = "JFML would give it the degree 0. Join plain conditions by only and, or only or."
            raise self.system.make_unsupported_error(feature, hint, bracketed_rule.path)
        output.terms = {
            name: Term(name=name, shape="singleton", parameters=(value,))
            for name, (value,) in constants.items()
        }
        positions = [*(value for (value,) in constants.values()), *(output.range or ())]
        low, high = min(positions), max(positions)
        output.range = low, high if low < high else low + max(1, abs(low))
        output.defuzzifier, output.aggregation = CENTROID, "bounded"
        scale = 2.0 ** -math.ceil(math.log2(len(rules)))
        self._rewrite_rules(
            output, lambda rule: [rule._replace(weight=rule.weight * scale, implication="product")]
        )

    def _validate_gaps(self, output: ExportVariable) -> None:
        """Raise if JFML would give another result at an input for which no rule fires."""
        default, (low, high) = output.default, output.range or (-math.inf, math.inf)
        if output.name in self.system.value_reads and (
            default is None or not low <= default <= high
        ):
            behavior = "still tests its value"
        elif output.defuzzifier is BISECTOR and default is None:
            behavior = "gives an end of the range"
        else:
            return
        if not is_covered(self.system, output, within_ranges=True):
            feature = f"{output.name} at inputs where no rule may fire"
            hint = f"JFML {behavior} there. Give a default within its range."
            raise self.system.make_unsupported_error(feature, hint, output.path)

    def _replace_tsukamoto(self, output: ExportVariable) -> None:
        """Average constants, since JFML never resets a Tsukamoto output between evaluations.

        A rule of strength w on ramp(a, b) adds w(a + w(b - a)) = w(1 - w)a + w²b to the sum.
        """
        system = self.system
        if path := system.value_reads.get(output.name):
            feature = f"a premise on the tsukamoto output {output.name}"
            raise system.make_unsupported_error(feature, "JFML would give it the degree 0.", path)
        ramps: dict[str | None, Term] = {
            name: term_conversion.simplify_shape(term) for name, term in output.terms.items()
        }
        output.terms, output.defuzzifier = {}, CENTER_AVERAGE

        def make_conclusion(name: str, value: float, path: ModelPath) -> Conclusion:
            term = Term(name=name, formula=Formula(postfix=(value,)))
            return Conclusion(variable=output.name, term=output.add_term(term, name, path))

        def expand_rule(rule: ExportRule) -> Iterator[ExportRule]:
            ramp, premise, weight = ramps[rule.conclusions[0].term], rule.premise, rule.weight
            if ramp.shape != "ramp" or ramp.height != 1:
                feature = f"tsukamoto over the term {ramp.name}"
                hint = "JFML would mix in its earlier evaluations. Use ramps of height 1."
                raise system.make_unsupported_error(feature, hint, output.term_paths[ramp.name])
            foot = make_conclusion(f"{ramp.name}-foot", ramp.parameters[0], rule.path)
            top = make_conclusion(f"{ramp.name}-top", ramp.parameters[1], rule.path)
            square = join_premises("and", [premise, premise], "product")
            remainder = join_premises("and", [premise, add_hedges([NOT], premise)], "product")
            yield rule._replace(premise=remainder, conclusions=(foot,))
            yield rule._replace(premise=square, conclusions=(top,), weight=weight**2)
            if weight < 1:
                yield rule._replace(premise=square, conclusions=(foot,), weight=weight - weight**2)

        self._rewrite_rules(output, expand_rule)

    def _rewrite_rules(
        self, output: ExportVariable, rewrite: Callable[[ExportRule], Iterable[ExportRule]]
    ) -> None:
        """Split off each conclusion on `output` as a rule, and replace that by `rewrite(rule)`."""
        rules: list[ExportRule] = []
        for rule in self.system.rules:
            if others := tuple(c for c in rule.conclusions if c.variable != output.name):
                rules.append(rule._replace(conclusions=others))
            for conclusion in (c for c in rule.conclusions if c.variable == output.name):
                rules += rewrite(rule._replace(conclusions=(conclusion,)))
        self.system.rules = rules

    def _rewrite_sampled_output(self, output: ExportVariable) -> None:
        """Adapt an output whose set JFML samples: on a grid, and at the knots of every term."""
        system, defuzzifier = self.system, output.defuzzifier
        assert output.range and defuzzifier
        if defuzzifier is MEAN_OF_MAXIMA:
            hint = "JFML takes the midpoint of the outermost maxima. Choose another defuzzifier."
            raise system.make_unsupported_error("defuzzifier = mom", hint, output.path)
        if defuzzifier is BISECTOR and output.range[1] <= 0:
            feature = "a bisector on a range that ends at or below 0"
            hint = "JFML gives the default for such a range. Choose another defuzzifier."
            raise system.make_unsupported_error(feature, hint, output.path)
        if defuzzifier.weight is Weight.AREA:
            dialects.validate_term_widths(system, output, _SAMPLE_COUNT)
            for rule, _ in system.get_conclusions(output):
                if rule.implication == "drastic":
                    hint = "JFML would count a peak that has no area. Choose another norm."
                    raise system.make_unsupported_error("implication = drastic", hint, rule.path)
        self._crop_terms(output, output.range)
        if defuzzifier is BISECTOR and output.default is not None:
            self._add_default_rule(output, output.default)

    def _crop_terms(self, output: ExportVariable, bounds: term_conversion.Range) -> None:
        """Remove knots beyond `bounds`, which would become samples at which every term counts."""
        low, high = bounds
        margin, terms = (high - low) / _SAMPLE_COUNT, output.terms.values()
        for name, term in output.terms.items():
            if term.shape == "s-curve":  # JFML takes no samples from it.
                continue
            is_gaussian = term.shape and "gaussian" in term.shape
            knots = term.parameters[:1] if is_gaussian else term_conversion.compute_knots(term)
            outer_knots = [x for x in knots if not low - margin <= x <= high + margin]
            if any(term_conversion.compute_membership(t, x) for x in outer_knots for t in terms):
                if not term_conversion.compute_corners(term):
                    feature = f"{output.name} is {name}, whose center is beyond the range"
                    hint = "JFML would count that center. Move it into the range."
                    raise self.system.make_unsupported_error(feature, hint, output.term_paths[name])
                output.terms[name] = term_conversion.crop_to_range(term, bounds)

    def _add_default_rule(self, output: ExportVariable, default: float) -> None:
        """Conclude the default wherever no other rule fires, since JFML's bisector ignores it."""
        system = self.system
        if is_covered(system, output, within_ranges=True):
            return
        rules = [rule for rule, _ in system.get_conclusions(output) if rule.weight]
        if not rules or any(rule.implication not in ("min", "product") for rule in rules):
            hint = "JFML's bisector ignores it. Let some rule fire everywhere."
            raise system.make_unsupported_error(f"the default of {output.name}", hint, output.path)
        # The drastic sum of a degree with itself is 1 wherever that degree is positive.
        max_degree = join_premises("or", [rule.premise for rule in rules], "max")
        premise = add_hedges([NOT], join_premises("or", [max_degree] * 2, "drastic"))
        term = Term(name="value", shape="singleton", parameters=(default,))
        conclusion = Conclusion(
            variable=output.name, term=output.add_term(term, "no-rule", output.path)
        )
        system.rules.append(ExportRule(premise, (conclusion,), 1.0, "min", (), None))

    def _validate_precision(self, variable: ExportVariable) -> None:
        """Raise if single precision cannot distinguish the samples of the range."""
        low, high = variable.range or (0.0, 1.0)
        magnitude = max(abs(low), abs(high))
        if (
            magnitude > _FLOAT32_MAX
            or _get_float32_spacing(magnitude) > (high - low) / _SAMPLE_COUNT
        ):
            hint = "JFML computes in single precision. Shift or rescale the variable."
            raise self.system.make_unsupported_error(
                f"the range of {variable.name}", hint, variable.path
            )
