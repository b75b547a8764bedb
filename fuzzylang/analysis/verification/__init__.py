"""Proofs about a rule-base, by interval arithmetic and branch and bound.

`system_graph` turns a system into a `graph` of interval operations, which `evaluator` runs over
boxes. `search` splits boxes until an objective is bounded, and the engine confirms each witness.
"""

from fuzzylang.analysis.verification.bounds import (
    AttainedValue,
    OutputEnclosure,
    compute_bounds,
    enclose_output,
)
from fuzzylang.analysis.verification.claims import (
    BoundClaim,
    Claim,
    ClassClaim,
    MonotonicityClaim,
    SlopeClaim,
    Verdict,
)
from fuzzylang.analysis.verification.comparison import OutputDifference, compare_outputs
from fuzzylang.analysis.verification.domains import Domain, Point, Region
from fuzzylang.analysis.verification.problem import Status, clear_held_defaults
from fuzzylang.analysis.verification.search import (
    DEFAULT_OPTIONS,
    QUICK_OPTIONS,
    Progress,
    SearchOptions,
)
from fuzzylang.analysis.verification.singularities import verify_continuous, verify_defined
from fuzzylang.analysis.verification.verifier import verify_claim

__all__ = [
    "DEFAULT_OPTIONS",
    "QUICK_OPTIONS",
    "AttainedValue",
    "BoundClaim",
    "Claim",
    "ClassClaim",
    "Domain",
    "MonotonicityClaim",
    "OutputDifference",
    "OutputEnclosure",
    "Point",
    "Progress",
    "Region",
    "SearchOptions",
    "SlopeClaim",
    "Status",
    "Verdict",
    "clear_held_defaults",
    "compare_outputs",
    "compute_bounds",
    "enclose_output",
    "verify_claim",
    "verify_continuous",
    "verify_defined",
]
