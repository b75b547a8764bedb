"""Checks and proofs: gaps, conflicts, output ranges, requirements and differences."""

from fuzzylang.analysis.checks import check
from fuzzylang.analysis.coverage import Coverage, Gap, gaps
from fuzzylang.analysis.domains import ValueSet
from fuzzylang.analysis.findings import Finding
from fuzzylang.analysis.intervals import Interval
from fuzzylang.analysis.output_range import Extreme, Reach, reach
from fuzzylang.engine import explain
from fuzzylang.engine.explanation import Explanation, FiredRule, OutputExplanation
lazy from fuzzylang.analysis.changes import Change, list_changes
lazy from fuzzylang.analysis.differences import compare_rulebases
lazy from fuzzylang.analysis.requirements import RequirementResult, verify_requirements
lazy from fuzzylang.analysis.verification import OutputDifference, SearchOptions, compute_bounds

__all__ = [
    "Change",
    "Coverage",
    "Explanation",
    "Extreme",
    "Finding",
    "FiredRule",
    "Gap",
    "Interval",
    "OutputDifference",
    "OutputExplanation",
    "Reach",
    "RequirementResult",
    "SearchOptions",
    "ValueSet",
    "check",
    "compare_rulebases",
    "compute_bounds",
    "explain",
    "gaps",
    "list_changes",
    "reach",
    "verify_requirements",
]
