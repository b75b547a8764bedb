"""Applicants for rulebases/credit.fz, with results that are worked out by hand."""

from pathlib import Path

CREDIT = Path(__file__).parents[2] / "rulebases" / "credit.fz"
APPLICANTS = {
    "id": ["007", "=1+1", "c", "d", "e"],
    "Income (EUR)": [100000, 30000, None, 50000, 50000],
    "savings": [25000, 0, 0, 0, 0],
    "debt": [0, 30000, 0, 0, None],
    "age": [35, None, 50, 30, 30],
    "Job": ["employed", "Self employed", "UNEMPLOYED", " self_employed ", "employed"],
    "defaulted": [False, True, False, False, False],
}
# Row 3: good-income has 0.8 * 0.5, so Otherwise has 0.6. Row 4 has no debt.
DECISIONS = ["approve", "decline", "refer", "refer", None]
REASONS = [
    "has-savings; good-income",
    "past-default; overextended",
    "needs-review; no-clear-case",
    "no-clear-case; good-income",
    None,
]
APPROVE_DEGREES = [1, 0, 0, 0.4, None]
