"""The probabilities of an output's classes, from their scores."""

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray


def compute_probabilities(output: ir.Output, codes: FloatArray, scores: FloatArray) -> FloatArray:
    """Return softmax(scores / temperature) or, with no temperature, scores / Σ scores.

    `scores` and the result have the shape (classes, ...), and `codes` holds the output's results.
    Where no rule fires, the resulting class has probability 1. With no result, all are NaN.
    """
    highest = scores.max(axis=0)
    with np.errstate(over="ignore"):
        odds = np.exp((scores - highest) / output.temperature) if output.temperature else scores
    odds = np.where(highest > 0, odds, np.equal.outer(output.codes, codes))
    return np.asarray(odds / np.where(np.isnan(codes), np.nan, odds.sum(axis=0)))
