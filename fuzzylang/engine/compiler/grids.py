"""Compilation of rule grids over trapezoidal terms, so that a row visits only active cells."""

import functools
import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from fuzzylang import ir, operators
from fuzzylang.engine.compiler.builder import ProgramBuilder
from fuzzylang.engine.compiler.context import CompilationContext
from fuzzylang.engine.kernels import grid as kernels
from fuzzylang.engine.kernels.grid import CellCorner, Trapezoid
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.model.rule_grids import RuleGrid, find_rule_grids
from fuzzylang.shapes import trapezoid

_MAX_SCANNED_TERMS = 12
_MAX_CELLS_PER_RULE = 16

type _GridKey = tuple[str, tuple[int, ...]]
"""The t-norm, and the variable of each axis."""


@dataclass(frozen=True)
class CompiledGrid:
    """The rules that can fire in a row are at the index `cell` plus each corner's offset."""

    cell: int
    corners: list[CellCorner]
    rules: list[int]
    """For each cell, an index in `Output.rules`. An empty cell has any rule, and strength 0."""
    lower_corners: list[CellCorner]
    """With the lower strengths of a type-2 output; else the same as `corners`."""

    def emit_lookup(self, builder: ProgramBuilder, values: Sequence[float]) -> list[int]:
        """Emit, for each corner, the entry of `values` for its rule."""
        return _emit_lookup(builder, self.cell, self.corners, [values[rule] for rule in self.rules])


def _emit_lookup(
    builder: ProgramBuilder, cell: int, corners: list[CellCorner], table: list[float]
) -> list[int]:
    return [
        builder.emit_record(
            kernels.look_up_cell,
            functools.partial(kernels.TableLookup, cell=cell, offset=corner.offset, table=table),
            [cell],
        )
        for corner in corners
    ]


class _GridTerm(NamedTuple):
    upper: Trapezoid
    lower: Trapezoid
    lower_height: float


def _to_grid_term(term: ir.Term) -> _GridTerm | None:
    if not isinstance(term, ir.ShapeTerm) or term.function.height != 1:
        return None
    upper = _to_trapezoid(term.function)
    lower = _to_trapezoid(term.lower) if term.is_type2 else upper
    return _GridTerm(upper, lower, term.lower.height) if upper and lower else None


def _to_trapezoid(function: MembershipFunction) -> Trapezoid | None:
    get_corners = function.shape.corners
    points = list(get_corners(*function.parameters)) if get_corners else []
    top = [index for index, (_, y) in enumerate(points) if y]
    if not top or any(y != 1 for _, y in points[top[0] : top[-1] + 1]):
        return None
    first, last = top[0], top[-1]
    rise = (points[first - 1][0], points[first][0]) if first else (-math.inf,) * 2
    fall = (points[last][0], points[last + 1][0]) if last + 1 < len(points) else (math.inf,) * 2
    return Trapezoid(*rise, *fall)


class _Axis:
    """One variable's terms in order. At most `window_size` consecutive ones are above 0 at once."""

    def __init__(self, variable: int, bounds: dict[int, _GridTerm], ignores_slivers: bool) -> None:
        terms = {index: term.upper for index, term in bounds.items()}
        order = sorted(terms, key=lambda term: (terms[term].a, terms[term].b, terms[term].d))
        self.variable = variable
        self.positions = {term: position for position, term in enumerate(order)}
        self.terms = [terms[term] for term in order]
        self._bounds = [bounds[term] for term in order]
        self.ends = list(accumulate((term.d for term in self.terms), max))
        starts = [math.nextafter(t.a, -math.inf) if t.a == t.b else t.a for t in self.terms]
        starts = list(accumulate(reversed(starts), min))[::-1]
        self.window_size = 1
        for first, end in enumerate(self.ends):
            size = bisect_left(starts, end) - first
            size -= ignores_slivers and self._is_sliver(first, size)
            self.window_size = max(self.window_size, size)

    def _is_sliver(self, first: int, size: int) -> bool:
        """Return whether the last term overlaps the first only by rounding, below a strong one."""
        if size < 3:
            return False
        end, window = self.ends[first], self.terms[first : first + size]
        *others, last_degree = (trapezoid(end, t.a, t.b, t.c, t.d) for t in window)
        return max(others) > 0.5 and last_degree < 1e-13 and end < window[-1].b

    def emit_window(self, context: CompilationContext, is_lower: bool) -> tuple[int, list[int]]:
        """Emit the position of the first term that can be above 0, and the window's degrees."""
        builder, x = context.builder, context.values[self.variable]
        terms = tuple(term.lower if is_lower else term.upper for term in self._bounds)
        ends = tuple(self.ends[: len(terms) - self.window_size])
        is_short = len(ends) <= _MAX_SCANNED_TERMS
        search = kernels.find_window_by_scan if is_short else kernels.find_window_by_bisection
        first = builder.emit_shared(search, kernels.WindowSearch, (x,), ends)
        kernel, mask = kernels.compute_window_membership, context.emit_skip_mask([self.variable])
        degrees = [
            builder.emit_shared(kernel, kernels.WindowMembership, (x, first), offset, terms)
            for offset in range(self.window_size)
        ]
        heights = [term.lower_height if is_lower else 1.0 for term in self._bounds]
        if min(heights) < max(heights):
            window = list(map(CellCorner, degrees, range(len(degrees)), strict=True))
            factors = zip(degrees, _emit_lookup(builder, first, window, heights), strict=True)
            degrees = [builder.emit_call(operators.product, *pair) for pair in factors]
        elif heights[0] < 1:
            degrees = [builder.emit_scalar_call(operators.product, x, heights[0]) for x in degrees]
        return first, [builder.emit_mask(degree, mask, 0.0) for degree in degrees]


def compile_grids(
    context: CompilationContext, output: ir.Output, is_eligible: Callable[[int], bool]
) -> tuple[list[CompiledGrid], list[int]]:
    """Return the grids among the eligible rules, and the indices in `output.rules` of the rest."""
    variables, rules = context.system.variables, output.rules
    trapezoids = {
        (leaf.variable, leaf.term): shape
        for leaf in output.leaves
        if isinstance(leaf, ir.Membership)
        and (shape := _to_grid_term(context.system.get_term(leaf)))
    }

    @functools.cache
    def sort_axes(*indices: int) -> tuple[int, ...]:
        # The order by name fixes the order of operations, and so the rounding.
        return tuple(sorted(indices, key=lambda index: variables[index].name))

    def locate_cell(index: int) -> tuple[_GridKey, tuple[int, ...]] | None:
        premise, conclusion = rules[index].premise, rules[index].conclusion
        # An axis masks its own variable where that is missing, but not those of a formula.
        if isinstance(premise, ir.IfMissing) and isinstance(conclusion, ir.FormulaConclusion):
            return None
        operands = premise.operands if isinstance(premise, ir.Conjunction) else (premise,)
        terms = {}
        for operand in operands:
            leaf = operand.operand if isinstance(operand, ir.IfMissing) else operand
            if not isinstance(leaf, ir.Membership) or leaf.hedges:
                return None
            if (leaf.variable, leaf.term) in trapezoids:
                terms[leaf.variable] = leaf.term
        if len(terms) < len(operands) or not is_eligible(index):
            return None
        norm = premise.norm if isinstance(premise, ir.Conjunction) else output.t_norm
        axes = sort_axes(*terms)
        return (norm, axes), tuple(map(terms.__getitem__, axes))

    if context.is_parametric:
        return [], list(range(len(rules)))
    candidates, remaining = find_rule_grids(range(len(rules)), locate_cell)
    grids = []
    for grid in candidates:
        (norm, axis_variables), rule_count = grid.key, len(grid.cells)
        # In a complete grid with `min` or `product` and all weights above 0.01, memberships below
        # 1e-13 cannot change the output, unless it is type-2: its lower strengths may all be 0.
        ignores_slivers = (
            grid.size == rule_count
            and not output.is_type2
            and norm in ("min", "product")
            and output.aggregation != "drastic"
            and min(rules[index].weight for index in grid.cells.values()) > 0.01
        )
        axes = [
            _Axis(variable, {term: trapezoids[variable, term] for term in terms}, ignores_slivers)
            for variable, terms in zip(axis_variables, grid.axes, strict=True)
        ]
        corner_count = math.prod(axis.window_size for axis in axes)
        if rule_count >= 3 * corner_count + 8 and grid.size <= _MAX_CELLS_PER_RULE * rule_count:
            grids.append(_compile_grid(context, output, grid, axes))
        else:
            remaining += grid.cells.values()
    return grids, remaining


def _compile_grid(
    context: CompilationContext,
    output: ir.Output,
    grid: RuleGrid[_GridKey, int, int],
    axes: list[_Axis],
) -> CompiledGrid:
    builder, norm = context.builder, operators.T_NORMS[grid.key[0]]
    bounds: list[list[CellCorner]] = [[] for _ in range(1 + output.is_type2)]
    cell_summands, offsets, size = [], [], 1
    for axis in axes:
        for is_lower, corners in enumerate(bounds):
            first, degrees = axis.emit_window(context, bool(is_lower))
            corners[:] = [
                CellCorner(
                    builder.emit_call(norm, corner.strength, degree), corner.offset + step * size
                )
                for corner in corners
                for step, degree in enumerate(degrees)
            ] or [CellCorner(degree, step) for step, degree in enumerate(degrees)]
        cell_summands.append((first, float(size)))
        offsets.append({term: position * size for term, position in axis.positions.items()})
        size *= len(axis.terms)
    rules, weights = [next(iter(grid.cells.values()))] * size, [0.0] * size
    for terms, rule in grid.cells.items():
        index = sum(map(dict.__getitem__, offsets, terms, strict=True))
        rules[index], weights[index] = rule, output.rules[rule].weight
    cell = builder.emit_sum(cell_summands)
    if min(weights) < 1:
        factors = _emit_lookup(builder, cell, bounds[0], weights)
        for corners in bounds:
            corners[:] = [
                CellCorner(builder.emit_call(operators.product, c.strength, weight), c.offset)
                for c, weight in zip(corners, factors, strict=True)
            ]
    return CompiledGrid(cell, bounds[0], rules, bounds[-1])
