"""The .t2fis files of Taskin and Kumbasar's toolbox: a .fis layout for type-2 Sugeno systems.

The toolbox's evaluation ignores some of what a file can state. Such a file is refused, since its
text and its results there disagree.
"""

from collections.abc import Sequence
from itertools import pairwise

from fuzzylang.defuzzifiers import TypeReduction
from fuzzylang.formats.reader_ir import ImportedSystem, ImportedVariable
from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.formats.term_conversion import (
    compute_corners,
    compute_membership,
    make_points_term,
    remove_collinear_points,
)
from fuzzylang.formats.terms import ImportedTerm, build_linear_formula
from fuzzylang.model import Formula, LowerShape, Term
from fuzzylang.model.rules import walk_premise

FIXED_SETTINGS = {
    "Type": ("sugeno",),
    "AndMethod": ("prod", "product"),
    "DefuzzMethod": ("wtaver",),
    "NumOutputs": ("1",),
}
"""The values that the toolbox evaluates with, whatever the file says. The first is the default."""
_TYPE_REDUCTIONS = {
    **dict.fromkeys(
        ("karnik-mendel", "km", "ekm", "iasc", "eiasc", "eods"), TypeReduction.KARNIK_MENDEL
    ),
    "nt": TypeReduction.NIE_TAN,
}


def parse_type_reduction(text: SourceText, name: str, span: Offsets) -> TypeReduction:
    """Return the type reduction that a `TypeRedMethod` computes."""
    if name.lower() not in _TYPE_REDUCTIONS:
        hint = "use KM, EKM, IASC, EIASC, EODS or NT."
        raise text.make_unsupported_error(f'the type reduction "{name[:80]}"', hint, span)
    return _TYPE_REDUCTIONS[name.lower()]


def join_memberships(
    text: SourceText, upper: ImportedTerm, lower: ImportedTerm, bounds: tuple[float, float]
) -> ImportedTerm:
    """Return `upper`, with `lower` as its lower membership. `bounds` is the input's range."""
    for term in (upper, lower):
        if term.is_complement or not term.shape:
            hint = "use a shape, with a positive slope if it is a gbellmf."
            raise text.make_unsupported_error("this type-2 membership", hint, term.span)
    assert lower.shape
    if points := _crop_outer_excess(_to_term(lower), _to_term(upper), bounds):
        message = "this lower membership is above its upper one outside the input's range"
        text.emit_warning(message, "there it is reduced to the upper one.", lower.span)
        upper.lower, upper.lower_height = LowerShape(shape="points", parameters=points), 1.0
        return upper
    if (lower.shape, lower.parameters) != (upper.shape, upper.parameters):
        upper.lower = LowerShape(shape=lower.shape, parameters=tuple(lower.parameters))
    upper.lower_height = None if lower.height == upper.height else lower.height
    return upper


def _to_term(term: ImportedTerm) -> Term:
    parameters = tuple(term.parameters)
    return Term(name=term.name, shape=term.shape, parameters=parameters, height=term.height)


def _crop_outer_excess(lower: Term, upper: Term, bounds: tuple[float, float]) -> tuple[float, ...]:
    """Return the points of min(lower, upper), if `lower` is above `upper` only outside `bounds`.

    The result is empty in any other case, and unless both are continuous and piecewise linear.
    """
    positions = [[x for x, _ in compute_corners(term)] for term in (lower, upper)]
    if not all(xs and xs == sorted(set(xs)) for xs in positions):
        return ()

    def compute_excess(x: float) -> float:
        return round(compute_membership(lower, x) - compute_membership(upper, x), 12)

    knots = sorted({*positions[0], *positions[1], *bounds})
    excessive = [x for x in knots if compute_excess(x) > 0]
    if not excessive or any(bounds[0] <= x <= bounds[1] for x in excessive):
        return ()
    for a, b in pairwise(knots.copy()):
        if (left := compute_excess(a)) * (right := compute_excess(b)) < 0:
            knots.append(a + (b - a) * left / (left - right))
    points = [(x, min(compute_membership(t, x) for t in (lower, upper))) for x in sorted(knots)]
    return remove_collinear_points(make_points_term(lower.name, points)).parameters


def build_interval_term(
    text: SourceText, name: str, kind: str, values: list[float], inputs: list[str], span: Offsets
) -> ImportedTerm:
    """Return a `constant` or `linear` term, whose `values` are those of one end, then the other."""
    count = len(inputs) + 1 if kind == "linear" else 1
    if len(values) != 2 * count:
        message = f'"{kind}" takes {2 * count} numbers, not {len(values)}'
        hint = "give those of the lower end, then those of the upper end."
        raise text.make_error(message, hint, span, "bad-parameters")
    low, high = (
        build_linear_formula(end[:-1], inputs, end[-1]) for end in (values[:count], values[count:])
    )
    return ImportedTerm(name, span, formula=low, upper_formula=None if low == high else high)


def validate_interval_order(
    text: SourceText, output: ImportedVariable, inputs: Sequence[ImportedVariable]
) -> None:
    """Raise if the first end of a term exceeds its second anywhere within the inputs' ranges.

    The toolbox then takes the left end of the result from the greater value.
    """
    ranges = {variable.name: variable.range or (0.0,) for variable in inputs} | {"": (1.0,)}
    for term in output.terms:
        if not (term.formula and term.upper_formula):
            continue
        if output.type_reduction is TypeReduction.NIE_TAN:
            # Only the middle counts, but two numbers must be in order.
            if len(term.formula) == len(term.upper_formula) == 1:
                term.formula, term.upper_formula = sorted([term.formula, term.upper_formula])
            continue
        excess = Formula(postfix=(*term.formula, *term.upper_formula, "-()")).to_affine() or {}
        addends = [max(factor * x for x in ranges[name]) for name, factor in excess.items()]
        if sum(addends) > 1e-12 * sum(map(abs, addends)):
            feature = "an interval whose first end exceeds its second within the inputs' ranges"
            raise text.make_unsupported_error(feature, "give the lower end first.", term.span)


def validate_rules(system: ImportedSystem) -> None:
    """Raise for a rule that the toolbox does not evaluate as it is written."""
    for rule in system.rules:
        nodes = [node for node, *_ in walk_premise(rule.premise)]
        if any(node.kind == "is" and node.hedges for node in nodes):
            feature, reason = "a negated or hedged term", "takes 1/m for not, in place of 1 - m"
        elif rule.premise.kind == "or":
            feature, reason = "a rule with OR", "evaluates it as AND"
        elif rule.weight != 1:
            feature, reason = "a rule's weight", "ignores it"
        else:
            continue
        hint = f"the toolbox {reason}. Remove it here, convert to .fz, and restore it there."
        raise system.text.make_unsupported_error(f"{feature} in a .t2fis file", hint, rule.span)
