"""The greatest of many minima, as in a large table of rules joined by `min`.

The minima are the paths of a prefix tree. A subtree whose prefix is 0, or too small to matter, is
skipped, so a box costs about as much as the rules that can fire in it.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fuzzylang.analysis.verification.graph import Differentiate, Node
from fuzzylang.analysis.verification.interval_kernels import Operation, enclose_extremum
from fuzzylang.engine.program import ScratchBuffer
from fuzzylang.scalar_math import INFINITY, select_max, select_min

# With fewer degrees, one node for each minimum is faster.
_MIN_DEGREE_COUNT = 16


def enclose_max_min(op: Operation, memory: ScratchBuffer) -> None:
    """Operands: the tree in preorder. Numbers: the depth and the subtree size of each."""
    stack, low, high, index = op.out + 2, 0.0, 0.0, 0
    memory[stack], memory[stack + 1] = INFINITY, INFINITY
    while index < len(op.operands):
        slot, size = op.operands[index], int(op.numbers[2 * index + 1])
        parent = stack + 2 * int(op.numbers[2 * index])
        prefix_high = select_min(memory[parent + 1], memory[slot + 1])
        if prefix_high > low:
            memory[parent + 2] = select_min(memory[parent], memory[slot])
            memory[parent + 3] = prefix_high
            if size == 1:
                low, high = select_max(low, memory[parent + 2]), select_max(high, prefix_high)
            size = 1
        index += size
    memory[op.out], memory[op.out + 1] = low, high


def enclose_max_min_slope(op: Operation, memory: ScratchBuffer) -> None:
    """Operands: the result of `enclose_max_min`, then each of its operands and its slope."""
    stack, low, high, index = op.out + 2, INFINITY, -INFINITY, 0
    lower_bound = memory[op.operands[0]]
    memory[stack], memory[stack + 1] = INFINITY, INFINITY
    while 2 * index + 1 < len(op.operands):
        slot, slope = op.operands[2 * index + 1], op.operands[2 * index + 2]
        parent, size = stack + 4 * int(op.numbers[2 * index]), int(op.numbers[2 * index + 1])
        prefix_high = select_min(memory[parent + 1], memory[slot + 1])
        if prefix_high >= lower_bound and prefix_high > 0.0:
            first, second = parent + 2, slope
            if memory[slot + 1] <= memory[parent]:
                first = second
            elif memory[parent + 1] <= memory[slot]:
                second = first
            memory[parent + 4] = select_min(memory[parent], memory[slot])
            memory[parent + 5] = prefix_high
            memory[parent + 6] = select_min(memory[first], memory[second])
            memory[parent + 7] = select_max(memory[first + 1], memory[second + 1])
            if size == 1:
                low = select_min(low, memory[parent + 6])
                high = select_max(high, memory[parent + 7])
            size = 1
        index += size
    memory[op.out], memory[op.out + 1] = (low, high) if low <= high else (0.0, 0.0)


def build_strongest(degrees: Sequence[Node]) -> Node:
    """Return the greatest of one or more degrees."""
    graph = degrees[0].graph
    paths = [d.operands if _is_minimum(d) else (d,) for d in degrees]
    if sum(len(path) > 1 for path in paths) < _MIN_DEGREE_COUNT:
        return graph.build_extremum(degrees, 1.0)
    entries = list(_iterate_tree(sorted(paths, key=lambda path: [n.index for n in path]), 0))
    operands = [node for node, _, _ in entries]
    numbers = [float(number) for _, *pair in entries for number in pair]
    size = 4 * (max(map(len, paths)) + 1)

    def build_derivative(result: Node, d: Differentiate) -> Node:
        slopes = {node: d(node) for node in dict.fromkeys(operands)}
        pairs = [result, *(n for node in operands for n in (node, slopes[node]))]
        return graph.add_operation(
            enclose_max_min_slope, pairs, numbers=numbers, workspace_size=size
        )

    return graph.add_operation(
        enclose_max_min, operands, build_derivative, numbers=numbers, workspace_size=size
    )


def _is_minimum(node: Node) -> bool:
    return node.kernel is enclose_extremum and node.numbers[0] < 0


def _iterate_tree(paths: Sequence[tuple[Node, ...]], depth: int) -> Iterator[tuple[Node, int, int]]:
    """Yield each node of sorted paths with its depth and subtree size. A prefix hides the rest."""
    for node, members in groupby(paths, key=lambda path: path[depth]):
        group = list(members)
        children = list(_iterate_tree(group, depth + 1)) if len(group[0]) > depth + 1 else []
        yield node, depth, len(children) + 1
        yield from children
