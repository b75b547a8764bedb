"""Learning a few short, weighted rules from a table of numbers."""

from fuzzylang.learning.induction.sparse.learner import fit_sparse_model
from fuzzylang.learning.induction.sparse.model import Column, Condition, SparseModel, SparseRule

__all__ = ["Column", "Condition", "SparseModel", "SparseRule", "fit_sparse_model"]
