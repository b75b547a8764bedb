"""The keywords that start a statement. A test compares them with the grammar."""

DECLARATION_KINDS = {
    "input": "variable",
    "output": "variable",
    "derived": "variable",
    "const": "constant",
    "table": "table",
    "system": "system",
}
"""The grammar rule that each declaration keyword starts. These keywords are also valid names."""

FIELD_BY_KEYWORD = {"input": "inputs", "output": "outputs", "derived": "derived"}
"""The field of `RuleBase` that holds the variables of each keyword."""

FOREIGN_CONSTANT_KEYWORDS = ("constant", "let", "define", "param", "parameter")
"""What other languages write for `const`."""

FOREIGN_REQUIREMENT_KEYWORDS = ("requires", "required", "requirement", "assert", "ensure", "verify")
"""What other languages write for `require`."""

STATEMENT_KINDS = {
    "if": "rule",
    "require": "requirement",
    **DECLARATION_KINDS,
    "|": "row",
    "=": "term",
}
"""The grammar rule of a statement, by the token that identifies it."""

NAME_TOKEN_TYPES = frozenset({"NAME", "STRING", "IN", "LIKE", *map(str.upper, DECLARATION_KINDS)})
"""The token types that the grammar accepts as a name."""

PREMISE_KEYWORDS = ("otherwise", "always")
"""Each starts a rule in place of `If ... Then`, and is the `kind` of that rule's premise."""
