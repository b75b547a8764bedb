"""The registers that describe an output's result: its label, term degrees and strongest rules."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from fuzzylang import ir
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.kernels import decisions, ranking
from fuzzylang.engine.kernels.ranking import NO_INDEX
from fuzzylang.scalar_math import select_max
from fuzzylang.shapes import SHAPES


class DetailOptions(NamedTuple):
    """The columns to add for each output, as for `Engine.batch`."""

    labels: bool = False
    degrees: bool = False
    reasons: int = 0
    probabilities: bool = False
    intervals: bool = False
    """The two ends of the type-reduced interval, for `Engine.compute_interval`."""


NO_DETAILS = DetailOptions()


def emit_label(compiler: Compiler, output: ir.Output) -> int:
    """Emit the index of the term that names the result, or `NO_INDEX`.

    It is the class; or the term with the highest membership at the result; or, for crisp terms, the
    one with the highest degree. If those are all 0, it is the term of the strongest rule.
    """
    builder = compiler.builder
    indices = range(len(output.terms))
    if output.categories or all(map(_is_fuzzy_set, output.terms)):
        scores = [compiler.emit_premise(ir.Membership(output.index, i)) for i in indices]
    else:
        scores = compiler.emit_term_degrees(output)
    [label] = _emit_ranks(compiler, _enumerate_scores(compiler, scores), 1)
    if not output.categories and output.rules:
        terms = {id(rule): float(i) for i in indices for rule in output.get_supporting_rules(i)}
        table = [terms.get(id(rule), NO_INDEX) for rule in output.rules]
        [strongest] = emit_strongest_rules(compiler, output, 1)
        fallback = builder.emit_membership(ranking.look_up_index, strongest, table)
        label = builder.emit_call(ranking.select_first_index, label, fallback)
    return builder.emit_mask(label, _emit_is_missing(compiler, output.index), NO_INDEX)


def emit_degrees(compiler: Compiler, output: ir.Output) -> list[int]:
    """Emit the aggregated strength of each term; NaN where the rules read an invalid value."""
    builder, system = compiler.builder, compiler.system
    masks = [
        compiler.emit_input_error(system.inputs[index])
        if index < len(system.inputs)
        else _emit_is_missing(compiler, index)
        for index in sorted(system.get_direct_reads(output.index))
    ]
    mask = builder.emit_reduction(select_max, masks)
    return [builder.emit_mask(x, mask, math.nan) for x in compiler.emit_term_degrees(output)]


def emit_strongest_rules(compiler: Compiler, output: ir.Output, count: int) -> list[int]:
    """Emit the indices in `output.rules` of the `count` strongest fired rules, or `NO_INDEX`."""
    if any(_can_underflow(compiler.system, leaf) for leaf in output.leaves):
        candidates = _enumerate_scores(compiler, compiler.emit_shares(output))
    else:
        candidates = compiler.emit_activations(output)
    mask = _emit_is_missing(compiler, output.index)
    ranks = _emit_ranks(compiler, candidates, max(1, min(count, len(candidates))))
    return [compiler.builder.emit_mask(rank, mask, NO_INDEX) for rank in ranks]


def _is_fuzzy_set(term: ir.Term) -> bool:
    return isinstance(term, ir.ShapeTerm) and term.function.shape is not SHAPES["singleton"]


def _can_underflow(system: ir.System, leaf: ir.Premise) -> bool:
    if isinstance(leaf, ir.Membership) and isinstance(term := system.get_term(leaf), ir.ShapeTerm):
        return any(bound.shape.log_membership for bound in term.get_bounds())
    return isinstance(leaf, ir.Concluded)


def _emit_is_missing(compiler: Compiler, variable: int) -> int:
    return compiler.builder.emit_call(decisions.detect_missing, compiler.context.values[variable])


def _enumerate_scores(compiler: Compiler, scores: Sequence[int]) -> list[tuple[int, int]]:
    return [(score, compiler.builder.emit_constant(float(i))) for i, score in enumerate(scores)]


def _emit_ranks(compiler: Compiler, candidates: Sequence[tuple[int, int]], count: int) -> list[int]:
    """Emit the indices of the `count` best (score, index) register pairs."""
    builder = compiler.builder
    records = [ranking.Candidate(*pair) for pair in candidates]
    reads = tuple(register for pair in candidates for register in pair)
    previous = builder.emit_constant(math.inf), builder.emit_constant(NO_INDEX)

    def emit_rank(previous: tuple[int, int]) -> int:
        return builder.emit_record(
            ranking.select_next_rank,
            lambda out: ranking.RankSelection(out, out + 1, *previous, records),
            (*reads, *previous),
            write_count=2,
        )

    ranks = []
    for _ in range(count):
        key = (ranking.select_next_rank, reads, previous)
        score = builder.emit_once(key, functools.partial(emit_rank, previous))
        previous = score, score + 1
        ranks.append(score + 1)
    return ranks
