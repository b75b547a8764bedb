"""Plots of a rule-base. Each function returns a matplotlib figure, which it does not show."""

# Lazy, so that `fuzzylang.plot.data` and the Jupyter display do not import matplotlib.
lazy from fuzzylang.plot.figures import save
lazy from fuzzylang.plot.fit_quality import fit
lazy from fuzzylang.plot.inference_diagram import inference
lazy from fuzzylang.plot.memberships import terms
lazy from fuzzylang.plot.overview_page import overview
lazy from fuzzylang.plot.response import surface
lazy from fuzzylang.plot.rule_table import rules
lazy from fuzzylang.plot.time_response import step_response

__all__ = ["fit", "inference", "overview", "rules", "save", "step_response", "surface", "terms"]
