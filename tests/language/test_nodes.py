"""The tables in `nodes` and `keywords` agree with the grammar."""

import re
from importlib.resources import files

from fuzzylang.language import Document
from fuzzylang.language.keywords import DECLARATION_KINDS, NAME_TOKEN_TYPES, STATEMENT_KINDS
from fuzzylang.language.nodes import CHILD_NAMES
from fuzzylang.language.statement import Statement

GRAMMAR = files("fuzzylang.grammar").joinpath("fz.lark").read_text(encoding="utf-8")
EVERY_CONSTRUCT = r"""
system plant with and = min
input x in [0, 1] "m"
  low = gaussian(center = -1, sigma = 1 + 2)
const a = 1
derived d like x = 2*x
R1: If not (x is low) Then y is [1, 2]
table y if x is low
  | x \ v | slow |
require y <= 1 when x = 0
"""


def get_alternatives(rule_name):
    return set(re.findall(r"\w+", re.search(rf"(?m)^{rule_name}:(.*)", GRAMMAR)[1]))


def test_keyword_tables_compared_with_grammar_are_equal():
    assert set(STATEMENT_KINDS.values()) == get_alternatives("start")
    assert get_alternatives("name") == NAME_TOKEN_TYPES
    for keyword, kind in DECLARATION_KINDS.items():
        assert Statement(f"{keyword} x{' = 1' * (kind == 'constant')}").tree.kind == kind


def test_named_children_every_construct_match_positional_children():
    trees = [located.statement.tree for located in Document(EVERY_CONSTRUCT).statements]
    nodes = [node for tree in trees for node in tree.iterate_subtree() if node]
    assert {node.kind for node in nodes} >= CHILD_NAMES.keys()
    for node in nodes:
        if node.kind in CHILD_NAMES:
            assert tuple(getattr(node, name) for name in CHILD_NAMES[node.kind]) == node.children
