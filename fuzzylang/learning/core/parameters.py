"""The tunable numbers of a rule-base, as it is written."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from fuzzylang import ir
from fuzzylang.diagnostics import InputError, ModelPath, format_suggestion
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.learning.core.formulas import (
    find_free_numbers,
    find_regressors,
    find_unit_factor,
    insert_unit_coefficients,
)
from fuzzylang.learning.core.memberships import (
    find_peak_indices,
    find_position_indices,
    find_vertical_edges,
    has_linear_center,
)
from fuzzylang.learning.core.term_numbers import get_lower_slots, get_numbers
from fuzzylang.model import Conclusion, Formula, Partition, RuleBase, Term
from fuzzylang.model.base import Model
from fuzzylang.model.names import normalize_name
from fuzzylang.model.numbers import ConstantExpression
from fuzzylang.shapes import SHAPES, ParameterKind, Shape

GROUPS = ("conclusions", "terms", "weights", "constants")
DEFAULT_MOVE = ("conclusions", "terms")
VARIABLE_FIELDS = ("inputs", "derived", "outputs")

_RANGE_FRACTIONS = (0.1, 0.6, 0.9)
"""The points of the inputs' ranges at which the effect of a coefficient is measured."""


class Owner(NamedTuple):
    """The item `getattr(rulebase, field)[item_index]`, or one of its terms or conclusions."""

    field: str
    item_index: int
    part_index: int | None = None


@dataclass(frozen=True)
class Parameter:
    """One entry of θ."""

    name: str
    value: float
    scale: float
    """The size of a significant change. For a coefficient, the change that adds 1 to the output."""
    kind: ParameterKind | Literal["coefficient", "number", "weight", "constant"]
    owner: Owner
    slots: tuple[int, ...] = ()
    """The indices of the owner's `get_numbers`, categories or postfix items that it moves."""
    formula_field: str = "formula"
    """The owner's field that holds those postfix items."""
    variable: str = ""
    users: tuple[str, ...] = ()
    """The paths of the terms and rules that it changes, such as "speed.slow"."""
    is_linear: bool = False
    """Whether the value of its conclusion is linear in it."""
    sign: float = 1.0
    """-1 for a coefficient that is written after a minus sign."""
    is_structural: bool = False
    """Whether it is a constant that also sets a number outside the parameter vector."""
    tied: tuple[tuple[Parameter, float], ...] = ()
    """Other parameters that change by the same amount, each with the sign of its change."""

    @property
    def group(self) -> str:
        """The item of `GROUPS` that selects it."""
        if self.kind in ("weight", "constant"):
            return f"{self.kind}s"
        return "terms" if self.owner.field in ("inputs", "derived") else "conclusions"


def split_names(names: str | Iterable[str]) -> list[str]:
    """Return the items of comma-separated lists of names."""
    texts = [names] if isinstance(names, str) else names
    return [name.strip() for text in texts for name in str(text).split(",") if name.strip()]


def select_parameters(
    rulebase: RuleBase, move: str | Iterable[str], pin: str | Iterable[str]
) -> list[Parameter]:
    """Return the parameters in the groups of `move`, without those that `pin` names.

    Raises
    ------
    InputError
        If `move` or `pin` has an unknown name.
    """
    groups, pins = split_names(move), split_names(pin)
    for group in groups:
        if group not in GROUPS:
            raise InputError(f'cannot move "{group}": {format_suggestion(group, GROUPS)}')
    parameters = list(_ParameterFinder(rulebase).iterate_parameters())
    selected = [parameter for parameter in parameters if parameter.group in groups]
    if not pins:
        return selected
    variables = ir.resolve_rulebase(rulebase).variables
    terms = [f"{variable.name}.{term.name}" for variable in variables for term in variable.terms]
    paths = {
        *terms,
        *(variable.name for variable in variables),
        *(constant.name for constant in rulebase.constants),
        *(f"rule{index + 1}" for index in range(len(rulebase.rules))),
        *(path for parameter in parameters for path in _get_pin_paths(parameter)),
    }
    for name in pins:
        matches = {path for path in paths if name in (path, path.partition(".")[2])}
        matches = matches or {p for p in paths if normalize_name(p) == normalize_name(name)}
        if not matches:
            hint = format_suggestion(name, terms or sorted(paths), "Pin a variable, or one of")
            raise InputError(f'there is no "{name}" to pin: {hint}')
        selected = [p for p in selected if matches.isdisjoint(_get_pin_paths(p))]
    return selected


def _get_pin_paths(parameter: Parameter) -> Iterator[str]:
    for path in filter(None, (parameter.name, parameter.variable, *parameter.users)):
        parts = path.split(".")
        yield from (".".join(parts[: length + 1]) for length in range(len(parts)))


def find_constant_uses(rulebase: RuleBase) -> dict[str, list[ModelPath]]:
    """Return, for each constant that is a plain number, the paths of all that depends on it."""
    if not rulebase.constants:
        return {}
    direct_uses = defaultdict(list)
    for name, path in _iterate_formula_names(rulebase, ()):
        direct_uses[name].append(path)

    def expand_uses(name: str) -> list[ModelPath]:
        visited: dict[ModelPath, None] = {}
        stack = direct_uses[name][::-1]
        while stack:
            if (path := stack.pop()) not in visited:
                visited[path] = None
                if path[0] == "constants":
                    stack += direct_uses[rulebase.constants[int(path[1])].name][::-1]
        return [path for path in visited if path[0] != "constants"]

    return {c.name: expand_uses(c.name) for c in rulebase.constants if is_literal(c.value)}


def is_fixed_use(path: ModelPath) -> bool:
    """Return whether `path` is in a range, an option or a requirement, which never change."""
    return "range" in path or "options" in path or "requirements" in path


def is_literal(number: float) -> bool:
    """Return whether a number is written without constants."""
    return not isinstance(number, ConstantExpression)


def _iterate_formula_names(node: Any, path: ModelPath) -> Iterator[tuple[str, ModelPath]]:
    if isinstance(node, ConstantExpression | Formula):
        formula = node if isinstance(node, Formula) else node.formula
        yield from ((name, path) for name in formula.get_variables())
    elif isinstance(node, tuple | Model):
        for key, child in enumerate(node) if isinstance(node, tuple) else vars(node).items():
            yield from _iterate_formula_names(child, (*path, key))


def find_tested_variables(system: ir.System) -> set[int]:
    """Return the indices of the variables whose terms' shapes a premise reads."""
    premises = (rule.premise for output in system.outputs for rule in output.rules)
    return {n.variable for n in ir.iterate_nodes(*premises) if isinstance(n, ir.Membership)}


class _ParameterFinder:
    """Lists every parameter of one rule-base."""

    def __init__(self, rulebase: RuleBase) -> None:
        self._rulebase, self._system = rulebase, ir.resolve_rulebase(rulebase)
        self._variables = {variable.name: variable for variable in self._system.variables}
        self._constants = {constant.name: float(constant.value) for constant in rulebase.constants}
        self._tested = find_tested_variables(self._system)

    def iterate_parameters(self) -> Iterator[Parameter]:
        rulebase = self._rulebase
        for field in VARIABLE_FIELDS:
            for index, written in enumerate(getattr(rulebase, field)):
                variable = self._variables[written.name]
                for part_index, item in enumerate(written.get_term_declarations()):
                    for p in self._iterate_term(item, variable, Owner(field, index, part_index)):
                        name = f"{variable.name}.{p.name}"
                        users = self._get_term_paths(variable.name, p.users)
                        yield replace(p, name=name, variable=variable.name, users=users)
        for index, rule in enumerate(rulebase.rules):
            for part_index, conclusion in enumerate(rule.conclusions):
                if conclusion.formula:
                    prefix = f"rule{index + 1}.{conclusion.variable}"
                    owner = Owner("rules", index, part_index)
                    for p in self._iterate_formulas(conclusion, prefix, owner):
                        yield replace(p, variable=conclusion.variable)
            if is_literal(rule.weight):
                name = f"rule{index + 1}.weight"
                yield Parameter(name, rule.weight, 1.0, "weight", Owner("rules", index))
        yield from self._iterate_constants()

    def _get_term_paths(self, variable: str, terms: tuple[str, ...]) -> tuple[str, ...]:
        """Return the paths of some terms, and of the copies that `like` makes of them."""
        paths = [f"{variable}.{term}" for term in terms]
        for name, other in self._rulebase.get_variables().items():
            if other.like == variable:
                paths += self._get_term_paths(name, terms)
        return tuple(paths)

    def _iterate_constants(self) -> Iterator[Parameter]:
        uses = find_constant_uses(self._rulebase)
        for index, constant in enumerate(self._rulebase.constants):
            paths = uses.get(constant.name)
            if paths is not None and not any(map(is_fixed_use, paths)):
                yield Parameter(
                    constant.name,
                    constant.value,
                    abs(constant.value) or 1.0,
                    "constant",
                    Owner("constants", index),
                    users=tuple(user for path in paths for user in self._get_users(path)),
                    is_structural=any({"premise", "hedges", "height"} & set(p) for p in paths),
                )

    def _get_users(self, path: ModelPath) -> tuple[str, ...]:
        match path:
            case ("rules", int(index), "conclusions", int(part_index), *_):
                conclusion = self._rulebase.rules[index].conclusions[part_index]
                return f"rule{index + 1}.{conclusion.variable}", conclusion.variable
            case ("rules", int(index), *_):
                return (f"rule{index + 1}",)
            case (str(field), int(index), "terms", int(term_index), *_):
                variable = getattr(self._rulebase, field)[index]
                return self._get_term_paths(variable.name, (variable.terms[term_index].name,))
            case ("derived", int(index), *_):
                return (self._rulebase.derived[index].name,)
        return ()

    def _iterate_term(
        self, item: Term | Partition, variable: ir.Variable, owner: Owner
    ) -> Iterator[Parameter]:
        uses_center = (
            isinstance(variable, ir.Output)
            and variable.defuzzifier.is_crisp
            and variable.index not in self._tested
        )
        if isinstance(item, Partition):
            yield from _iterate_peaks(item, owner, uses_center)
            for p in () if uses_center else _iterate_lower_levels(item, item.names[0], owner):
                yield replace(p, users=item.names)
            return
        if item.formula:
            parameters = self._iterate_formulas(item, item.name, owner)
        elif item.categories:
            # Degrees of 0 and 1 define which categories belong to the term.
            parameters = (
                Parameter(f"{item.name}.{category}", degree, 1.0, "level", owner, (index,))
                for index, (category, degree) in enumerate(item.categories)
                if is_literal(degree) and 0 < degree < 1
            )
        else:
            parameters = _iterate_shape(item, variable, owner, uses_center)
        yield from (replace(parameter, users=(item.name,)) for parameter in parameters)

    def _iterate_formulas(
        self, item: Term | Conclusion, prefix: str, owner: Owner
    ) -> Iterator[Parameter]:
        suffixes = (".low", ".high") if item.upper_formula else ("",)
        for (field, formula), suffix in zip(item.get_formulas().items(), suffixes, strict=True):
            for parameter in self._iterate_formula(formula, prefix + suffix, owner):
                yield replace(parameter, formula_field=field) if suffix else parameter

    def _iterate_formula(self, formula: Formula, prefix: str, owner: Owner) -> Iterator[Parameter]:
        is_conclusion = owner.field in ("outputs", "rules")
        if is_conclusion:
            formula = insert_unit_coefficients(formula, self._constants)
        slots = find_free_numbers(formula, self._constants)
        formula = formula.substitute_names(self._constants)
        regressors = find_regressors(formula, set(slots)) if is_conclusion else None
        ranges = {x: self._variables[x].range or (0.0, 1.0) for x in formula.get_variables()}
        points = [{x: a + t * (b - a) for x, (a, b) in ranges.items()} for t in _RANGE_FRACTIONS]
        named_factors = set()
        for ordinal, slot in enumerate(slots, 1):
            value, name, sign = float(formula.postfix[slot]), f"{prefix}.{ordinal}", 1.0
            if regressors is None:
                yield Parameter(name, value, abs(value) or 1.0, "number", owner, (slot,))
                continue
            if (factor := find_unit_factor(regressors[slot])) and factor[0] not in named_factors:
                variable, sign = factor
                named_factors.add(variable)
                name = f"{prefix}.{variable or 'constant'}" if ranges else prefix
            gains = (abs(regressors[slot].compute_value(point)) for point in points)
            scale = 1 / (max(filter(math.isfinite, gains), default=0.0) or 1.0)
            yield Parameter(
                name, sign * value, scale, "coefficient", owner, (slot,), is_linear=True, sign=sign
            )


def _iterate_peaks(partition: Partition, owner: Owner, is_linear: bool) -> Iterator[Parameter]:
    names, peaks = partition.names, partition.peaks
    scale = (peaks[-1] - peaks[0]) / (len(peaks) - 1)
    for index, peak in enumerate(peaks):
        if is_literal(peak):
            name, users = f"{names[index]}.peak", names[max(index - 1, 0) : index + 2]
            yield Parameter(
                name, peak, scale, "position", owner, (index,), users=users, is_linear=is_linear
            )


def _iterate_shape(
    term: Term, variable: ir.Variable, owner: Owner, uses_center: bool
) -> Iterator[Parameter]:
    function = ir.resolve_membership(term)
    shape, values = function.shape, function.parameters
    kinds, positions = shape.get_parameter_kinds(values), tuple(find_position_indices(function))
    low, high = variable.range or (0.0, abs(values[0]) or 1.0)
    widths = [value for value, kind in zip(values, kinds, strict=True) if kind == "width"]
    extent = max(values[i] for i in positions) - min(values[i] for i in positions)
    size = min(max(extent / 2, *widths, 0.0) or (high - low) / 4, high - low)
    numbers, lower_slots = get_numbers(term), range(0)
    if term.lower:
        lower_slots = range(len(values), len(values) + len(term.lower.parameters))
        kinds = (*kinds, *SHAPES[term.lower.shape].get_parameter_kinds(term.lower.parameters))
        positions += tuple(slot for slot in lower_slots if kinds[slot] == "position")
    if uses_center and all(is_literal(numbers[index]) for index in positions):
        # The defuzzifier reads only the middle of the peak, so the term is translated as a whole.
        peaks = [values[index] for index in find_peak_indices(function)]
        name, center = f"{term.name}.center", (min(peaks) + max(peaks)) / 2
        is_linear = has_linear_center(function, variable.range)
        yield Parameter(name, center, size, "position", owner, positions, is_linear=is_linear)
        return
    # A membership has no derivative by the position of a vertical edge.
    edges = set[int]()
    if not isinstance(variable, ir.Output):
        edges.update(find_vertical_edges(function))
        if term.lower:
            lower = MembershipFunction(SHAPES[term.lower.shape], term.lower.parameters)
            edges.update(len(values) + index for index in find_vertical_edges(lower))
    names = _name_shape_parameters(shape, len(values), term.name)
    if term.lower:
        prefix = f"{term.name}.lower"
        names += _name_shape_parameters(SHAPES[term.lower.shape], len(lower_slots), prefix)
    for slots in _group_shared_slots(numbers, kinds, len(values)):
        if edges.isdisjoint(slots) and all(is_literal(numbers[slot]) for slot in slots):
            name, value, kind = names[slots[0]], numbers[slots[0]], kinds[slots[0]]
            scale = {"position": size, "level": 1.0}.get(kind, abs(value))
            yield Parameter(name, value, scale, kind, owner, tuple(slots))
    yield from _iterate_lower_levels(term, term.name, owner)


def _name_shape_parameters(shape: Shape, count: int, prefix: str) -> list[str]:
    pairs = (divmod(index, len(shape.parameters)) for index in range(count))
    return [
        f"{prefix}.{shape.parameters[name_index]}{repetition + 1 if shape.is_variadic else ''}"
        for repetition, name_index in pairs
    ]


def _group_shared_slots(
    numbers: Sequence[float], kinds: Sequence[ParameterKind], upper_count: int
) -> list[list[int]]:
    """Group the slots of a shape and its lower shape, so that what they share moves as one.

    Otherwise a common peak could not move: on its own, either one would cross the other membership.
    """
    groups = {slot: [slot] for slot in range(upper_count)}
    for slot in range(upper_count, len(kinds)):
        is_shareable = kinds[slot] not in ("width", "level")
        matches = (
            other
            for other in range(upper_count if is_shareable else 0)
            if (numbers[other], kinds[other]) == (numbers[slot], kinds[slot])
        )
        match = min(matches, key=lambda other: abs(slot - upper_count - other), default=slot)
        groups.setdefault(match, []).append(slot)
    return list(groups.values())


def _iterate_lower_levels(item: Term | Partition, name: str, owner: Owner) -> Iterator[Parameter]:
    numbers = get_numbers(item)
    for field, slot in get_lower_slots(item).items():
        if is_literal(numbers[slot]):
            path = f"{name}.{field.replace('_', '-')}"
            yield Parameter(path, numbers[slot], 1.0, "level", owner, (slot,))
