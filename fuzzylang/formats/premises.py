"""Exact transformations of premises, which readers and writers share."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fuzzylang.formats.name_mappings import HEDGE_EXPONENTS
from fuzzylang.model import And, Hedge, Hedged, Is, Or, Premise
from fuzzylang.operators import DUALS

NOT = Hedge(name="not")
_T_NORM_BY_DUAL = {s_norm: t_norm for t_norm, s_norm in DUALS.items()}


class Norms(NamedTuple):
    """A rule's `and`, `or` and `implication`; None for one that has no effect."""

    and_: str | None = None
    or_: str | None = None
    implication: str | None = None


def get_operands(premise: Premise) -> Sequence[Premise]:
    """Return the operands of an `And` or `Or`, or else the premise alone."""
    return premise.operands if premise.kind == "and" or premise.kind == "or" else (premise,)


def join_premises(kind: str, operands: Sequence[Premise], norm: str | None = None) -> Premise:
    """Join operands by "and" or "or". Norms are associative, so equal nested joins are merged."""
    if len(operands) == 1:
        return operands[0]
    flattened: list[Premise] = []
    for node in operands:
        if (node.kind == "and" or node.kind == "or") and (node.kind, node.norm) == (kind, norm):
            flattened += node.operands
        else:
            flattened.append(node)
    return (And if kind == "and" else Or)(operands=tuple(flattened), norm=norm)


def add_hedges(hedges: Sequence[Hedge], premise: Premise) -> Premise:
    """Return the premise under `hedges`, of which the last applies first."""
    if hedges and isinstance(premise, Is):
        return premise.replace(hedges=(*hedges, *premise.hedges))
    for hedge in reversed(hedges):
        premise = Hedged(hedge=hedge, operand=premise)
    return premise


def apply_weight(premise: Premise, weight: float) -> Premise:
    """Return a premise whose degree is `weight` times that of `premise`."""
    if weight == 1:
        return premise
    hedges = [Hedge(name="scale", amount=weight)] if weight else [NOT, Hedge(name="any")]
    return add_hedges(hedges, premise)


def negate_premise(premise: Premise) -> Premise:
    """Return `not premise`, distributed over its clauses if possible, with no `not not`."""

    def cancel_negations(clause: Is) -> Is:
        is_double = clause.hedges[:2] == (NOT, NOT)
        return clause.replace(hedges=clause.hedges[2:]) if is_double else clause

    negation = add_hedges([NOT], premise)
    return map_clauses(distribute_hedges(negation) or negation, cancel_negations)


def resolve_norms(premise: Premise, norms: Norms) -> Premise:
    """Write a rule's norms into its premise, so that it keeps its meaning in another rule."""
    if premise.kind == "hedged":
        return premise.replace(operand=resolve_norms(premise.operand, norms))
    if premise.kind != "and" and premise.kind != "or":
        return premise
    norm = premise.norm or (norms.and_ if premise.kind == "and" else norms.or_)
    return join_premises(premise.kind, [resolve_norms(n, norms) for n in premise.operands], norm)


def map_clauses(premise: Premise, transform: Callable[[Is], Premise]) -> Premise:
    """Return the premise with each clause replaced by `transform(clause)`."""
    if premise.kind == "is":
        return transform(premise)
    if premise.kind == "hedged":
        return add_hedges([premise.hedge], map_clauses(premise.operand, transform))
    assert premise.kind == "and" or premise.kind == "or"
    operands = [map_clauses(node, transform) for node in premise.operands]
    is_unchanged = all(new is old for new, old in zip(operands, premise.operands, strict=True))
    return premise if is_unchanged else join_premises(premise.kind, operands, premise.norm)


def reads_concluded(premise: Premise) -> bool:
    """Return whether the premise has an `is concluded` clause."""
    if premise.kind == "is":
        return premise.concluded
    if premise.kind == "hedged":
        return reads_concluded(premise.operand)
    assert premise.kind == "and" or premise.kind == "or"
    return any(map(reads_concluded, premise.operands))


def distribute_hedges(premise: Premise, hedges: tuple[Hedge, ...] = ()) -> Premise | None:
    """Move every hedge onto the clauses, or return None if a norm prevents it.

    The premise must state all its norms.
    """
    if premise.kind == "is":
        return add_hedges(hedges, premise)
    if premise.kind == "hedged":
        return distribute_hedges(premise.operand, (*hedges, premise.hedge))
    assert (premise.kind == "and" or premise.kind == "or") and premise.norm
    kind, norm = premise.kind, premise.norm
    for hedge in reversed(hedges):
        if hedge == NOT:
            kind, norm = ("or", DUALS[norm]) if kind == "and" else ("and", _T_NORM_BY_DUAL[norm])
        elif norm not in ("min", "max") and not (norm == "product" and compute_exponent([hedge])):
            return None
    operands = [result for node in premise.operands if (result := distribute_hedges(node, hedges))]
    return join_premises(kind, operands, norm) if len(operands) == len(premise.operands) else None


def make_power_hedge(exponent: float) -> Hedge:
    """Return the hedge that raises to `exponent`: a named one if it exists, or else `power`."""
    names = [name for name, value in HEDGE_EXPONENTS.items() if value == exponent]
    return Hedge(name=names[0]) if names else Hedge(name="power", amount=exponent)


def compute_exponent(hedges: Iterable[Hedge]) -> float | None:
    """Return the power to which `hedges` raise a degree, or None if one is not a power."""
    product = 1.0
    for hedge in hedges:
        exponent = hedge.amount if hedge.name == "power" else HEDGE_EXPONENTS.get(hedge.name)
        if exponent is None:
            return None
        product *= exponent
    return product
