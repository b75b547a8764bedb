"""The one-page overview of a rule-base."""

import math

from matplotlib.figure import Figure

from fuzzylang import ir
from fuzzylang.formats import RuleBaseLike
from fuzzylang.plot.data.counterexamples import find_counterexamples, get_violating_point
from fuzzylang.plot.data.response import ResponseSlice, find_gaps, select_axes, to_engine
from fuzzylang.plot.data.rule_tables import RuleTableData
from fuzzylang.plot.data.terms import build_term_plot, get_variables_with_terms
from fuzzylang.plot.data.variables import get_default_values, select_outputs
from fuzzylang.plot.figures import create_figure
from fuzzylang.plot.memberships import draw_terms
from fuzzylang.plot.response import draw_response
from fuzzylang.plot.rule_table import draw_rule_table, estimate_table_size
from fuzzylang.plot.text import fit_text, get_text_properties

# In inches.
_PAGE_WIDTH, _TITLE_HEIGHT, _TERMS_HEIGHT, _MIN_OUTPUT_HEIGHT = 10.0, 0.4, 1.75, 3.6
_MAX_VARIABLES, _MAX_OUTPUTS = 20, 4


def overview(rulebase: RuleBaseLike) -> Figure:
    """Plot the terms of each variable, then the rule table and the response of each output.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path. Up to 20 variables and 4 outputs are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    """
    engine = to_engine(rulebase)
    system = ir.resolve_rulebase(engine.rulebase)
    variables, outputs = get_variables_with_terms(system), select_outputs(system)
    title = [system.name, f"{system.rule_count:,} rule{'s' * (system.rule_count != 1)}"]
    if len(variables) > _MAX_VARIABLES:
        title.append(f"terms of the first {_MAX_VARIABLES} of {len(variables):,} variables")
    if len(outputs) > _MAX_OUTPUTS:
        title.append(f"the last {_MAX_OUTPUTS} of {len(outputs):,} outputs")
    variables = variables[:_MAX_VARIABLES]
    tables = [RuleTableData(engine.rulebase, output) for output in outputs[-_MAX_OUTPUTS:]]
    table_sizes = [estimate_table_size(table) for table in tables]
    columns = 2 if len(variables) in (1, 2, 4) else 3 if len(variables) <= 9 else 4
    rows = math.ceil(len(variables) / columns)
    heights = [_TERMS_HEIGHT * rows] * bool(rows)
    heights += [min(max(_MIN_OUTPUT_HEIGHT, height), 6.5) for _, height in table_sizes]
    figure = create_figure(_PAGE_WIDTH, _TITLE_HEIGHT + sum(heights))
    text = fit_text(" · ".join(filter(None, title)), 72 * _PAGE_WIDTH, 12)
    figure.suptitle(text, **get_text_properties(text, 12))
    subfigures = list(figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat)
    if variables:
        top, values = subfigures.pop(0), get_default_values(system)
        grid = top.add_gridspec(rows, columns)
        for index, variable in enumerate(variables):
            draw_terms(top.add_subplot(grid[index]), build_term_plot(variable, values))
    coverage = find_gaps(engine.rulebase)
    for subfigure, table, (width, height) in zip(subfigures, tables, table_sizes, strict=True):
        left, right = subfigure.subplots(1, 2, width_ratios=[min(max(width, 4.5), 7), 4.5])
        draw_rule_table(left, table)
        if height > 5:
            right.set_box_aspect(1)
        output, inputs = table.output, select_axes(system, table.output)
        refuted = find_counterexamples(engine.rulebase, output)
        held = get_violating_point(refuted)
        response = ResponseSlice(engine, output, inputs, held, coverage[output.name])
        draw_response(right, response, refuted)
    return figure
