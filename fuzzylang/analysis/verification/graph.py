"""A graph of interval operations on the inputs, with symbolic differentiation.

Equal operations are one node, so two rule-bases in one graph share what they have in common.
A derivative encloses every difference quotient within the box: it is infinite across a jump.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fuzzylang import operators
from fuzzylang.analysis.verification import interval_kernels as kernels
from fuzzylang.analysis.verification.interval_kernels import TINY, Aggregate, Operation
from fuzzylang.engine.kernels.karnik_mendel import WEIGHT_STRIDE
from fuzzylang.engine.program import ScratchBuffer
from fuzzylang.geometry.monotone_segments import Curve

type IntervalKernel = Callable[[Operation, ScratchBuffer], None]
type Differentiate = Callable[[Node], Node]
type DerivativeRule = Callable[[Node, Differentiate], Node]
"""Returns the derivative of a node, given a function that differentiates other nodes."""


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """An input, a constant interval, or an operation. The arithmetic operators build new nodes."""

    graph: Graph
    index: int
    """Greater than the index of each operand."""
    input_mask: int
    """Bit i is set if the node depends on input i."""
    kernel: IntervalKernel | None = None
    operands: tuple[Node, ...] = ()
    numbers: tuple[float, ...] = ()
    function: operators.Norm = operators.add
    curves: tuple[Curve, ...] = ()
    aggregates: tuple[Aggregate, ...] = ()
    workspace_size: int = 0
    build_derivative: DerivativeRule | None = None

    def __add__(self, other: Node | float) -> Node:
        return self.graph.build_sum([self, other])

    def __sub__(self, other: Node | float) -> Node:
        return self.graph.zero if self is other else self.graph.build_sum([self], [other])

    def __rsub__(self, other: float) -> Node:
        return self.graph.build_sum([other], [self])

    def __neg__(self) -> Node:
        return self.graph.build_sum([], [self])

    def __mul__(self, other: Node | float) -> Node:
        return self.graph.build_product(self, self.graph.to_node(other))

    def __truediv__(self, other: Node | float) -> Node:
        return self * (other.build_reciprocal() if isinstance(other, Node) else 1.0 / other)

    def __rtruediv__(self, other: float) -> Node:
        return self.build_reciprocal() * other

    __radd__, __rmul__ = __add__, __mul__

    def build_reciprocal(self) -> Node:
        """Return 1 / self in real numbers."""
        return self.graph.add_operation(
            kernels.enclose_reciprocal, [self], lambda y, d: -(y * y) * d(self)
        )

    def build_upper_end(self) -> Node:
        """Return the high end of `self` in a box, which is a constant within that box."""
        graph = self.graph
        return graph.add_operation(kernels.enclose_upper_end, [self], lambda *_: graph.zero)

    def build_jump(self) -> Node:
        """Return the slope of a step function that is constant wherever `self` is."""
        return self.graph.add_operation(kernels.enclose_jump, [self])


def list_ancestors(roots: Iterable[Node], is_excluded: Callable[[Node], bool]) -> list[Node]:
    """Return `roots` and all that they read in evaluation order, not entering excluded nodes."""
    pending, visited = list(roots), set[Node]()
    while pending:
        if (node := pending.pop()) not in visited and not is_excluded(node):
            visited.add(node)
            pending += node.operands
    return sorted(visited, key=lambda node: node.index)


class Graph:
    """The nodes over `input_count` inputs."""

    def __init__(self, input_count: int) -> None:
        self.inputs = [Node(self, index - input_count, 1 << index) for index in range(input_count)]
        self._nodes: dict[object, Node] = {}
        self._derivatives: list[dict[Node, Node]] = [{} for _ in self.inputs]
        self.zero, self.one = self.add_constant(0.0), self.add_constant(1.0)
        self.unbounded = self.add_constant(-math.inf, math.inf)
        self.cuts: dict[Node, set[float]] = {}
        """For a node, the values at which a function of it has a kink or a jump."""
        self.recodings: dict[Node, tuple[Node, dict[float, float]]] = {}
        """For the code of a category: the input that decides it, and the code at each value."""

    def add_constant(self, low: float, high: float | None = None) -> Node:
        """Return a number, or an interval of possible numbers."""
        key = (low, low if high is None else high)
        if key not in self._nodes:
            self._nodes[key] = Node(self, len(self._nodes), 0, numbers=key)
        return self._nodes[key]

    def to_node(self, value: Node | float) -> Node:
        """Return `value`, or the constant for a number."""
        return value if isinstance(value, Node) else self.add_constant(float(value))

    def add_operation(
        self,
        kernel: IntervalKernel,
        operands: Iterable[Node],
        build_derivative: DerivativeRule | None = None,
        *,
        numbers: Iterable[float] = (),
        function: operators.Norm = operators.add,
        curves: tuple[Curve, ...] = (),
        aggregates: tuple[Aggregate, ...] = (),
        workspace_size: int = 0,
    ) -> Node:
        """Return the node of an operation. By default, nothing is known of its derivative."""
        operands, mask = tuple(operands), 0
        key = (kernel, operands, tuple(numbers), function, curves, aggregates)
        if (node := self._nodes.get(key)) is None:
            for operand in operands:
                mask |= operand.input_mask
            node = self._nodes[key] = Node(
                self, len(self._nodes), mask, *key, workspace_size, build_derivative
            )
        return node

    def build_partial_derivative(self, root: Node, input_index: int) -> Node:
        """Return the derivative of `root` with respect to an input."""
        cache, bit = self._derivatives[input_index], 1 << input_index
        if not root.input_mask & bit:
            return self.zero
        if root not in cache:

            def differentiate_node(node: Node) -> Node:
                return self.build_partial_derivative(node, input_index)

            for node in list_ancestors([root], lambda n: n in cache or not n.input_mask & bit):
                if node.kernel is None:
                    cache[node] = self.one
                elif node not in cache:
                    cache[node] = (node.build_derivative or differentiate_unknown)(
                        node, differentiate_node
                    )
        return cache[root]

    def build_sum(
        self, added: Iterable[Node | float], subtracted: Iterable[Node | float] = ()
    ) -> Node:
        """Return Σ added - Σ subtracted."""
        plus, minus = (
            [node for node in map(self.to_node, values) if node is not self.zero]
            for values in (added, subtracted)
        )
        if len(plus) < 2 and not minus:
            return plus[0] if plus else self.zero
        return self.add_operation(
            kernels.enclose_sum,
            plus + minus,
            lambda _, d: self.build_sum(map(d, plus), map(d, minus)),
            numbers=[1.0] * len(plus) + [-1.0] * len(minus),
        )

    def build_product(self, a: Node, b: Node) -> Node:
        """Return a·b."""
        if a is self.zero or b is self.one:
            return a
        if b is self.zero or a is self.one:
            return b
        a, b = (a, b) if a.index <= b.index else (b, a)
        product = self.add_operation(
            kernels.enclose_product, [a, b], lambda _, d: d(a) * b + a * d(b)
        )
        if a is not b:
            return product
        return self.build_with_derivative(self.build_extremum([product, self.zero], 1.0), product)

    def build_with_derivative(self, value: Node, equivalent: Node) -> Node:
        """Return `value`, with the derivative of another formula for the same function."""
        return self.add_operation(
            kernels.enclose_choice,
            [self.zero, self.one, value, equivalent],
            lambda _, d: d(equivalent),
        )

    def build_unknown(self, enclosure: Node, arguments: Sequence[Node]) -> Node:
        """Return some function of `arguments` within `enclosure`, which equals no other node."""
        operands = [self.zero, self.one, enclosure, enclosure, *arguments]

        def build_derivative(_: Node, d: Differentiate) -> Node:
            return self.build_sum(d(argument) * self.unbounded for argument in arguments)

        identity = [float(len(self._nodes))]
        return self.add_operation(
            kernels.enclose_choice, operands, build_derivative, numbers=identity
        )

    def build_extremum(self, values: Iterable[Node | float], sign: float) -> Node:
        """Return the greatest of `values` if `sign` is 1, or the least if it is -1."""
        distinct = set(map(self.to_node, values)) or {self.zero}
        operands = sorted(distinct, key=lambda node: (node.input_mask, node.index))

        def build_derivative(_: Node, d: Differentiate) -> Node:
            pairs = [node for operand in operands for node in (operand, d(operand))]
            return self.add_operation(kernels.enclose_extremum_slope, pairs, numbers=[sign])

        if len(operands) == 1:
            return operands[0]
        return self.add_operation(
            kernels.enclose_extremum, operands, build_derivative, numbers=[sign]
        )

    def build_clip(self, value: Node, low: float, high: float) -> Node:
        """Return `value`, limited to [low, high]."""
        self.cuts.setdefault(value, set()).update((low, high))
        return self.build_extremum([self.build_extremum([value, low], 1.0), high], -1.0)

    def build_choice(
        self, test: Node, threshold: Node | float, below: Node | float, above: Node | float
    ) -> Node:
        """Return `below` where `test` is at most `threshold`, and `above` where it is at least."""
        limit, p, q = map(self.to_node, (threshold, below, above))

        def build_derivative(_: Node, d: Differentiate) -> Node:
            jump = self.build_choice(test, limit, 0.0, 1.0).build_jump()
            return self.build_choice(test, limit, d(p), d(q)) + jump * (q - p) * d(test - limit)

        return (
            p
            if p is q
            else self.add_operation(kernels.enclose_choice, [test, limit, p, q], build_derivative)
        )

    def build_if_positive(self, test: Node, then: Node | float, otherwise: Node | float) -> Node:
        """Return `then` where `test` is positive and far from underflow, `otherwise` where not."""
        return self.build_choice(test, self.add_constant(0.0, 1e10 * TINY), otherwise, then)

    def build_masked(self, test: Node, value: Node) -> Node:
        """Return `value`, which must be 0 wherever `test` is, as exactly 0 in a box where it is."""
        if test is self.zero:
            return test
        return self.build_choice(test.build_upper_end(), 0.0, 0.0, value)

    def build_failure(self, values: Sequence[Node]) -> Node:
        """Return [0, 1] in a box where one of `values` can be NaN or infinite, else 0."""
        return self.add_operation(kernels.enclose_failure, values) if values else self.zero

    def build_average(self, weights: Sequence[Node], values: Sequence[Node], total: Node) -> Node:
        """Return Σ weight·value / total, wherever `total`, the sum of the weights, is positive."""
        if len(set(values)) < 2:
            return values[0] if values else self.zero

        def build_derivative(mean: Node, d: Differentiate) -> Node:
            return self.build_average_slope(mean, weights, map(d, weights), values, total, d)

        operands = [node for pair in zip(weights, values, strict=True) for node in pair]
        size = WEIGHT_STRIDE * len(weights)
        return self.add_operation(
            kernels.enclose_average, operands, build_derivative, workspace_size=size
        )

    def build_average_slope(
        self,
        mean: Node,
        weights: Sequence[Node],
        weight_slopes: Iterable[Node],
        values: Sequence[Node],
        total: Node,
        d: Differentiate,
    ) -> Node:
        """Return (Σ weight·value' + Σ weight'·(value - mean)) / total."""
        slope = self.build_average(weights, list(map(d, values)), total)
        pairs = zip(weight_slopes, values, strict=True)
        if terms := [node for pair in pairs if pair[0] is not self.zero for node in pair]:
            slope += self.add_operation(kernels.enclose_deviation_sum, [mean, *terms]) / total
        return slope


def differentiate_unknown(node: Node, d: Differentiate) -> Node:
    """Return an unbounded derivative, except where the node or all its operands are constant."""
    graph = node.graph
    changes = graph.build_sum(d(operand) * graph.unbounded for operand in node.operands)
    return node.build_jump() * changes
