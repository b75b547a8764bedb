"""Options that give an estimator's rule-base a result for rows unlike the training rows."""

import math
from collections.abc import Mapping

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.model import RuleBase


def add_output_defaults(rulebase: RuleBase, defaults: Mapping[str, float | str]) -> RuleBase:
    """Return the rule-base with `defaults` on the outputs that have no result in a gap."""
    outputs = []
    for output, resolved in zip(
        rulebase.outputs, ir.resolve_rulebase(rulebase).outputs, strict=True
    ):
        if output.name in defaults and (resolved.default is None or math.isnan(resolved.default)):
            output = output.replace(options=output.options.replace(default=defaults[output.name]))
        outputs.append(output)
    return rulebase.replace(outputs=outputs)


def add_input_fallbacks(rulebase: RuleBase, X: FloatArray, weights: FloatArray) -> RuleBase:
    """Return a learned rule-base that accepts unseen categories, and missing cells in any input.

    An input that is never missing in `X` takes its weighted median or its most frequent category.
    A numeric one does so only if some other input is missing there.
    """
    inputs, has_missing = [], bool(np.isnan(X).any())
    X, weights = X[weights > 0], weights[weights > 0]
    for variable, values in zip(rulebase.inputs, X.T, strict=True):
        options, is_present = variable.options, np.isfinite(values)
        present, mass = values[is_present], weights[is_present]
        if variable.categories:
            options = options.replace(unknown="missing")
        if options.missing is None and variable.categories:
            mode = np.bincount(present.astype(np.intp), mass).argmax()
            options = options.replace(missing=variable.categories[mode])
        elif options.missing is None and has_missing:
            median = np.quantile(present, 0.5, weights=mass, method="inverted_cdf")
            options = options.replace(missing=float(median))
        inputs.append(variable.replace(options=options))
    return rulebase.replace(inputs=inputs)
