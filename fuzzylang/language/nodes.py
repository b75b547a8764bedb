"""Parse tree nodes, with their children accessible by name."""

from collections.abc import Iterator

CHILD_NAMES = {
    "system": ("name", "options"),
    "variable": ("name", "range", "unit", "like", "definition", "options"),
    "constant": ("name", "value"),
    "like": ("variable",),
    "definition": ("value",),
    "term": ("names", "value", "options"),
    "bounds": ("left", "right"),
    "option": ("name", "value"),
    "rule": ("label", "premise", "conclusions", "options"),
    "requirement": ("label", "claim", "condition", "options"),
    "hedged": ("hedge", "operand"),
    "group": ("premise", "options"),
    "clause": ("variable", "value"),
    "conclusion": ("variable", "value"),
    "table": ("variable", "condition", "options"),
    "table_condition": ("premise",),
    "cell": ("value", "options"),
    "binary_operation": ("left", "right"),
    "unary_operation": ("operand",),
    "call": ("name", "arguments"),
    "named_argument": ("name", "value"),
}
"""The children of each grammar rule, in order. Rules that are lists, such as `options`, have no
entry: iterate over their `children`."""


class _NamedChild:
    """A descriptor for one name in `CHILD_NAMES`. Raises `LookupError` if the child is absent."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._index_by_kind = {
            kind: names.index(name) for kind, names in CHILD_NAMES.items() if name in names
        }

    def __get__(self, node: Node, owner: type) -> Node:
        return self if node is None else node.children[self._index_by_kind[node.kind]]


class Node:
    """A match of the grammar rule `kind` over `tokens[start:stop]`.

    An optional part that is absent is an empty node, which is falsy.
    """

    __slots__ = ("children", "kind", "start", "stop")

    arguments = _NamedChild()
    claim = _NamedChild()
    conclusions = _NamedChild()
    condition = _NamedChild()
    definition = _NamedChild()
    hedge = _NamedChild()
    label = _NamedChild()
    left = _NamedChild()
    like = _NamedChild()
    name = _NamedChild()
    names = _NamedChild()
    operand = _NamedChild()
    options = _NamedChild()
    premise = _NamedChild()
    range = _NamedChild()
    right = _NamedChild()
    unit = _NamedChild()
    value = _NamedChild()
    variable = _NamedChild()

    def __init__(self, kind: str, start: int, stop: int, children: tuple[Node, ...] = ()) -> None:
        self.kind, self.start, self.stop, self.children = kind, start, stop, children

    @classmethod
    def from_token(cls, index: int) -> Node:
        """Create a leaf node.

        Parameters
        ----------
        index
            The token's index in its statement.

        Returns
        -------
        Node
            A `name` node.
        """
        return cls("name", index, index + 1)

    def __bool__(self) -> bool:
        return self.stop > self.start

    @property
    def hedges(self) -> tuple[Node, ...]:
        """The hedges of a `hedged_term`, including `concluded`. Empty for other kinds."""
        return self.children[:-1] if self.kind == "hedged_term" else ()

    @property
    def term(self) -> Node:
        """The term name of a `hedged_term`. For other kinds, the node itself."""
        return self.children[-1] if self.kind == "hedged_term" else self

    @property
    def formulas(self) -> dict[str, Node]:
        """A formula, or both ends of a `bounds`, by field name of `Term` and `Conclusion`."""
        if self.kind == "bounds":
            return {"formula": self.left, "upper_formula": self.right}
        return {"formula": self}

    @property
    def operator_index(self) -> int:
        """The token index of the operator of a `binary_operation`."""
        return self.left.stop

    @property
    def is_number(self) -> bool:
        """Whether the node is one numeric literal, with or without a sign."""
        kind = self.kind
        return kind == "number" or (kind == "unary_operation" and self.operand.kind == "number")

    def iterate_subtree(self) -> Iterator[Node]:
        """Traverse the subtree in pre-order.

        Returns
        -------
        Iterator[Node]
            This node and its descendants, in source order.
        """
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += node.children[::-1]
