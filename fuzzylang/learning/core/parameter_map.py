"""The map from θ, the numbers that a user wrote, to the parameter vector of the IR."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.learning.core.footprints import (
    get_number_kinds,
    get_shape_numbers,
    has_valid_footprints,
)
from fuzzylang.learning.core.formulas import create_formula, insert_unit_coefficients, replace_items
from fuzzylang.learning.core.parameters import VARIABLE_FIELDS, Owner, Parameter
from fuzzylang.learning.core.rebuilding import rebuild_rulebase, replace_owners
from fuzzylang.learning.core.term_numbers import get_changed_fields, get_numbers
from fuzzylang.model import Conclusion, Formula, Partition, RuleBase, Term, Variable
from fuzzylang.model.constants import inline_constants
from fuzzylang.model.expansion import expand_terms
from fuzzylang.model.numbers import ConstantExpression, to_formula
from fuzzylang.model.validation.declarations import validate_shape

type Slopes = dict[int, dict[int, float]]
"""∂vector[i]/∂θ[j] as `slopes[i][j]`, for the entries that depend on θ."""

STEP = 1e-6
"""The step of a finite difference, as a fraction of the parameter's scale."""


def get_vector_indices(item: ir.Term | ir.Expression) -> range:
    """Return the indices of a term's or an expression's numbers in the parameter vector.

    Those of a lower membership, or of the upper end of an interval, are the last.
    """
    if isinstance(item, ir.ShapeTerm):
        lower_count = len(item.lower_bound.numbers) if item.lower_bound else 0
        return range(item.offset, item.offset + len(item.function.parameters) + lower_count)
    first, last = (
        (item.expression, item.expressions[-1])
        if isinstance(item, ir.FormulaTerm)
        else (item, item)
    )
    return range(first.offset, last.offset + len(last.numbers))


def find_theta_indices(slopes: Slopes, item: ir.Term | ir.Expression) -> set[int]:
    """Return the indices in θ on which a term or an expression depends."""
    return {j for index in get_vector_indices(item) for j in slopes.get(index, ())}


class ParameterMap:
    """Computes the parameter vector of `system` from θ.

    `system` is the rule-base with an explicit coefficient wherever one is a parameter. Each entry
    of its vector is a formula of θ: the feet of a partition, a translated shape, the terms that
    `like` copies and the expressions of constants all follow.
    """

    def __init__(self, rulebase: RuleBase, parameters: Sequence[Parameter]) -> None:
        self.rulebase, self.parameters = rulebase, tuple(parameters)
        self.initial_theta = np.array([parameter.value for parameter in parameters], dtype=float)
        self.scales = np.array([parameter.scale for parameter in parameters], dtype=float)
        builder = _EntryBuilder(rulebase, parameters)
        self.system, self._partition_peaks = builder.system, builder.partition_peaks
        self._explicit_rulebase = builder.rulebase
        self.initial_vector = np.array(ir.get_parameters(self.system), dtype=float)
        self._offsets = self.initial_vector.copy()
        self._linear_slopes: Slopes = {}
        self._nonlinear_entries: dict[int, Formula] = {}
        for index, formula in builder.entries.items():
            if (form := formula.to_affine()) is None:
                self._nonlinear_entries[index] = formula
            elif slopes := {int(name): slope for name, slope in form.items() if name and slope}:
                self._offsets[index], self._linear_slopes[index] = form.get("", 0.0), slopes
        triples = [(i, *item) for i, row in self._linear_slopes.items() for item in row.items()]
        rows, columns, self._values = np.reshape(triples, (-1, 3)).T
        self._rows, self._columns = rows.astype(int), columns.astype(int)

    @property
    def is_affine(self) -> bool:
        """Whether the slopes are the same at every θ."""
        return not self._nonlinear_entries

    def compute_vector(self, theta: FloatArray) -> FloatArray:
        """Return the parameter vector at θ."""
        products = self._values * theta[self._columns]
        vector = self._offsets + np.bincount(self._rows, products, len(self._offsets))
        for index, formula in self._nonlinear_entries.items():
            vector[index] = formula.compute_value(_bind_theta(formula, theta))
        return np.asarray(vector)

    def compute_slopes(self, theta: FloatArray) -> Slopes:
        """Return the derivatives of the parameter vector at θ."""
        slopes = dict(self._linear_slopes)
        for index, formula in self._nonlinear_entries.items():
            point, slopes[index] = _bind_theta(formula, theta), {}
            for name, value in point.items():
                step = STEP * float(self.scales[int(name)])
                before, after = (
                    formula.compute_value(point | {name: value + s}) for s in (-step, step)
                )
                slope = (after - before) / (2 * step)
                slopes[index][int(name)] = slope if np.isfinite(slope) else 0.0
        return slopes

    @functools.cached_property
    def initial_slopes(self) -> Slopes:
        """The derivatives of the parameter vector at the initial θ."""
        return self.compute_slopes(self.initial_theta)

    @functools.cached_property
    def structural_indices(self) -> list[int]:
        """The indices in θ of the parameters that change more than the vector."""
        return [
            index
            for index, p in enumerate(self.parameters)
            if p.is_structural or any(other.is_structural for other, _ in p.tied)
        ]

    def resolve_structure(self, theta: FloatArray) -> ir.System:
        """Return `system` with the thresholds, heights and hedges that the constants in θ give."""
        indices = self.structural_indices
        parameters = [self.parameters[index] for index in indices]
        return ir.resolve_rulebase(
            rebuild_rulebase(self._explicit_rulebase, parameters, theta[indices])
        )

    @functools.cached_property
    def _moving_shapes(self) -> list[ir.ShapeTerm]:
        terms = (term for variable in self.system.variables for term in variable.terms)
        shapes = (term for term in terms if isinstance(term, ir.ShapeTerm))
        return [term for term in shapes if find_theta_indices(self.initial_slopes, term)]

    def is_valid(self, vector: FloatArray) -> bool:
        """Return whether the weights, partitions and shapes in a parameter vector are valid."""
        weights, values = vector[: self.system.rule_count], vector.tolist()
        if not (np.isfinite(vector).all() and ((weights >= 0) & (weights <= 1)).all()):
            return False
        if any(values[left] >= values[right] for left, right in self._partition_peaks):
            return False
        for term in self._moving_shapes:
            parameters = values[term.offset : term.offset + len(term.function.parameters)]
            if any(validate_shape(term.function.shape.name, parameters, ())):
                return False
        return not self.system.is_type2 or has_valid_footprints(
            ir.replace_parameters(self.system, values)
        )

    @functools.cached_property
    def output_dependencies(self) -> dict[str, set[int]]:
        """For each output by name, the indices in θ that can change it."""
        system, slopes = self.system, self.initial_slopes
        dependencies: dict[int, set[int]] = defaultdict(set)
        for stage in system.stages:
            indices = dependencies[stage.index]
            indices.update(self.structural_indices)
            for index in system.get_direct_reads(stage.index):
                indices |= dependencies[index]
            if isinstance(stage, ir.Derived):
                indices |= find_theta_indices(slopes, stage.expression)
                continue
            for term in stage.terms:
                indices |= find_theta_indices(slopes, term)
            for rule in stage.rules:
                indices.update(slopes.get(rule.index, ()))
                if isinstance(rule.conclusion, ir.FormulaConclusion):
                    for expression in rule.conclusion.expressions:
                        indices |= find_theta_indices(slopes, expression)
            for node in set(ir.iterate_nodes(*(rule.premise for rule in stage.rules))):
                if isinstance(node, ir.Membership):
                    indices |= find_theta_indices(slopes, system.get_term(node))
                elif isinstance(node, ir.Concluded):
                    indices |= dependencies[node.variable]
        return {output.name: dependencies[output.index] for output in system.outputs}


def _bind_theta(formula: Formula, theta: FloatArray) -> dict[str, float]:
    return {name: float(theta[int(name)]) for name in formula.get_variables()}


class _EntryBuilder:
    """Writes entries of the parameter vector as formulas, in which "3" is the name of θ[3]."""

    def __init__(self, rulebase: RuleBase, parameters: Sequence[Parameter]) -> None:
        self._symbols: dict[Owner, list[tuple[Parameter, Formula]]] = defaultdict(list)
        for index, parameter in enumerate(parameters):
            self._symbols[parameter.owner].append((parameter, create_formula(str(index))))
            for other, sign in parameter.tied:
                offset = other.value - sign * parameter.value
                symbol = create_formula(str(index), sign, "*()", offset, "+()")
                self._symbols[other.owner].append((other, symbol))
        self._constants = self._resolve_constants(rulebase)
        self.rulebase = self._insert_coefficients(rulebase)
        self.system = ir.resolve_rulebase(self.rulebase)
        self.entries: dict[int, Formula] = {}
        self.partition_peaks: list[tuple[int, int]] = []
        """The vector indices of each two adjacent peaks."""
        self._add_variables()
        self._add_rules()
        if any(variable.like for variable in rulebase.get_variables().values()):
            self._add_inherited_terms()

    def _resolve_constants(self, rulebase: RuleBase) -> dict[str, Formula]:
        formulas = {}
        for index, constant in enumerate(rulebase.constants):
            symbols = self._symbols.get(Owner("constants", index))
            formulas[constant.name] = symbols[0][1] if symbols else to_formula(constant.value)
        graph = {c.name: to_formula(c.value).get_variables() for c in rulebase.constants}
        for name in TopologicalSorter(graph).static_order():
            formula = formulas[name].substitute_names(formulas)
            formulas[name] = (
                formula if formula.get_variables() else to_formula(formula.compute_value({}))
            )
        return formulas

    def _insert_coefficients(self, rulebase: RuleBase) -> RuleBase:
        def get_parts(owner: Owner) -> Any:
            is_rule, index = owner.field == "rules", owner.item_index
            return rulebase.rules[index].conclusions if is_rule else declarations[index]

        declarations = [output.get_term_declarations() for output in rulebase.outputs]
        changes: dict[Owner, dict[str, Formula]] = defaultdict(dict)
        for owner, symbols in self._symbols.items():
            parameter = symbols[0][0]
            if parameter.group == "conclusions" and parameter.kind in ("coefficient", "number"):
                for field in {p.formula_field for p, _ in symbols}:
                    written = getattr(get_parts(owner)[owner.part_index], field)
                    formula = insert_unit_coefficients(written, self._constants)
                    if formula is not written:
                        changes[owner][field] = formula
        return replace_owners(rulebase, changes, lambda item, o: item.replace(**changes[o]))

    def _get_variable(self, name: str) -> ir.Variable:
        return self.system.variables[self.system.variable_indices[name]]

    def _add_entries(self, indices: range, formulas: Sequence[Formula]) -> None:
        for index, formula in zip(indices, formulas, strict=True):
            if formula.get_variables():
                self.entries[index] = formula

    def _create_symbols(self, numbers: Sequence[float], owner: Owner) -> list[Formula]:
        """Return each of an owner's written numbers as a formula of θ."""
        symbols = [
            number.formula.substitute_names(self._constants)
            if isinstance(number, ConstantExpression)
            else create_formula(number)
            for number in numbers
        ]
        for parameter, symbol in self._symbols.get(owner, ()):
            for slot in parameter.slots or (0,):
                offset = numbers[slot] - parameter.value
                symbols[slot] = create_formula(*symbol.postfix, offset, "+()")
        return symbols

    def _add_formulas(
        self, item: ir.FormulaTerm | ir.FormulaConclusion, written: Term | Conclusion, owner: Owner
    ) -> None:
        for end, (field, formula) in zip(
            item.expressions, written.get_formulas().items(), strict=True
        ):
            self._add_formula(end, formula, owner, field)

    def _add_formula(
        self, expression: ir.Expression, written: Formula, owner: Owner, field: str = "formula"
    ) -> None:
        symbols = {
            parameter.slots[0]: create_formula(*symbol.postfix, parameter.sign, "*()")
            for parameter, symbol in self._symbols.get(owner, ())
            if parameter.formula_field == field
        }
        indices = itertools.count(expression.offset)
        for slot, item in enumerate(written.postfix):
            if not isinstance(item, str) or item in self._constants:
                index, symbol = next(indices), symbols.get(slot) or self._constants.get(str(item))
                if symbol and symbol.get_variables():
                    self.entries[index] = symbol

    def _add_variables(self) -> None:
        for field in VARIABLE_FIELDS:
            for index, written in enumerate(getattr(self.rulebase, field)):
                for part_index, item in enumerate(written.get_term_declarations()):
                    self._add_declaration(written, item, Owner(field, index, part_index))
        for index, derived in enumerate(self.system.derived):
            formula = self.rulebase.derived[index].formula
            self._add_formula(derived.expression, formula, Owner("derived", index))

    def _add_declaration(self, written: Variable, item: Term | Partition, owner: Owner) -> None:
        variable = self._get_variable(written.name)
        if isinstance(item, Partition):
            # The model builds the feet of symbolic peaks as formulas.
            peak_indices = []
            for member in self._create_symbolic(item, owner).build_terms(written.shoulders):
                indices = get_vector_indices(variable.terms[variable.term_indices[member.name]])
                self._add_entries(indices, self._list_vector_entries(member))
                peak_indices.append(indices[1])
            self.partition_peaks += itertools.pairwise(peak_indices)
            return
        term = variable.terms[variable.term_indices[item.name]]
        if isinstance(term, ir.FormulaTerm):
            self._add_formulas(term, item, owner)
        elif item.categories:
            categories, degrees = zip(*item.categories, strict=True)
            symbols = dict(zip(categories, self._create_symbols(degrees, owner), strict=True))
            order = _sort_categories(variable)
            levels = [symbols.get(category, create_formula(0.0)) for category in order]
            self._add_entries(get_vector_indices(term)[1::2], levels)
        else:
            entries = self._list_vector_entries(self._create_symbolic(item, owner))
            self._add_entries(get_vector_indices(term), entries)

    def _create_symbolic[T: (Term, Partition)](self, item: T, owner: Owner) -> T:
        """Return a shape or a partition whose numbers are formulas of θ."""
        symbols = self._create_symbols(get_numbers(item), owner)
        numbers = list(map(ConstantExpression, symbols))
        return item.replace_unchecked(**get_changed_fields(item, numbers))

    def _list_vector_entries(self, term: Term) -> list[Formula]:
        """Return the entries at the `get_vector_indices` of a symbolic shape."""
        if term.is_type2 and term.lower_height is None:
            height = to_formula(term.height).substitute_names(self._constants)
            term = term.replace_unchecked(lower_height=ConstantExpression(height))
        return list(map(to_formula, get_numbers(term)))

    def _add_rules(self) -> None:
        for rule in (rule for output in self.system.outputs for rule in output.rules):
            written, owner = self.rulebase.rules[rule.index], Owner("rules", rule.index)
            if self._constants or owner in self._symbols:
                weights = self._create_symbols([written.weight], owner)
                self._add_entries(range(rule.index, rule.index + 1), weights)
            if (conclusion := written.conclusions[rule.conclusion_index]).formula:
                assert isinstance(rule.conclusion, ir.FormulaConclusion)
                owner = Owner("rules", rule.index, rule.conclusion_index)
                self._add_formulas(rule.conclusion, conclusion, owner)

    def _add_inherited_terms(self) -> None:
        rulebase = inline_constants(self.rulebase)
        variables = rulebase.get_variables()
        # `like` maps a formula whose numbers are replaced by names as it maps the original.
        fields = {
            field: tuple(map(self._label_formula_numbers, getattr(rulebase, field)))
            for field in VARIABLE_FIELDS
        }
        labelled_terms = expand_terms(rulebase.replace_unchecked(**fields))
        labels = {
            f"#{i}": self.entries.get(i) or v for i, v in enumerate(ir.get_parameters(self.system))
        }
        graph = {name: [variable.like] for name, variable in variables.items() if variable.like}
        for name in filter(graph.__contains__, TopologicalSorter(graph).static_order()):
            target, source = self._get_variable(name), self._get_variable(graph[name][0])
            for original in source.terms[len(source.categories) :]:
                index = target.term_indices[original.name]
                term, symbols = target.terms[index], list[Formula]()
                if isinstance(term, ir.FormulaTerm):
                    formulas = labelled_terms[name][index].get_formulas().values()
                    for end, formula in zip(term.expressions, formulas, strict=True):
                        items = [x for x in formula.postfix if x in labels or type(x) is not str]
                        is_folded = len(items) != len(end.numbers)
                        parts = [formula] if is_folded else list(map(create_formula, items))
                        symbols += (part.substitute_names(labels) for part in parts)
                else:
                    symbols = list(self._map_shape(original, source, term, target))
                self._add_entries(get_vector_indices(term), symbols)

    def _label_formula_numbers(self, written: Variable) -> Variable:
        variable, terms = self._get_variable(written.name), []
        for term in written.terms:
            indices = iter(get_vector_indices(variable.terms[variable.term_indices[term.name]]))
            formulas = {}
            for field, formula in term.get_formulas().items():
                slots = (i for i, item in enumerate(formula.postfix) if type(item) is not str)
                formulas[field] = replace_items(formula, {i: f"#{next(indices)}" for i in slots})
            terms.append(term.replace_unchecked(**formulas))
        return written.replace_unchecked(terms=tuple(terms))

    def _map_shape(
        self, original: ir.Term, source: ir.Variable, term: ir.Term, target: ir.Variable
    ) -> Iterator[Formula]:
        """Yield the parameters of `term`, which `target` inherits from `original`."""
        assert isinstance(original, ir.ShapeTerm) and isinstance(term, ir.ShapeTerm)
        scale = 1.0
        if source.range and target.range and not source.categories:
            scale = (target.range[1] - target.range[0]) / (source.range[1] - source.range[0])
        factors = {"position": scale, "width": scale, "rate": 1 / scale}
        values, source_order = get_shape_numbers(term), _sort_categories(source)
        slots = [2 * source_order.index(c) + i for c in _sort_categories(target) for i in (0, 1)]
        kinds, original_values = get_number_kinds(term), get_shape_numbers(original)
        for slot, value, kind in zip(slots or range(len(values)), values, kinds, strict=True):
            factor = factors.get(kind, 1.0)
            offset = value - factor * original_values[slot]
            entry = self.entries.get(original.offset + slot)
            postfix = (*entry.postfix, factor, "*()", offset, "+()") if entry else (value,)
            yield create_formula(*postfix)


def _sort_categories(variable: ir.Variable) -> list[str]:
    """Return the categories in the order of the points of a `categories` term."""
    return [name for _, name in sorted(zip(variable.codes, variable.categories, strict=True))]
