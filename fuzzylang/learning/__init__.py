"""Rule-bases as approximators: tuning, learning and adaptation."""

from fuzzylang.learning.adaptation.adapter import Adapter
from fuzzylang.learning.approximation.chebyshev import minimax
from fuzzylang.learning.approximation.construction import Approximation, approximate
from fuzzylang.learning.approximation.networks import radial_basis
from fuzzylang.learning.approximation.perceptron import Perceptron
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.levenberg_marquardt import Parametric, train
from fuzzylang.learning.core.results import Errors, Fit
from fuzzylang.learning.induction.learner import learn
from fuzzylang.learning.tuning.tuner import tune

__all__ = [
    "Adapter",
    "Approximation",
    "Approximator",
    "Errors",
    "Fit",
    "Parametric",
    "Perceptron",
    "approximate",
    "learn",
    "minimax",
    "radial_basis",
    "train",
    "tune",
]
