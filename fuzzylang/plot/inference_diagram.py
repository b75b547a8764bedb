"""The diagram of the inference at one point, rule by rule."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, TransformedBbox

from fuzzylang import ir
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.engine import Engine
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.plot.axes import limit_tick_count, set_category_ticks
from fuzzylang.plot.data.colors import BLUE, GRAY, INK, RED
from fuzzylang.plot.data.inference import ClauseData, ConclusionData, InferenceData
from fuzzylang.plot.data.terms import Polyline, TermCurve, build_term_plot
from fuzzylang.plot.data.variables import compute_axis_limits, select_outputs, to_axis_position
from fuzzylang.plot.figures import NotebookFigure, get_root_figure
from fuzzylang.plot.text import (
    SMALL_FONT,
    add_text,
    estimate_text_width,
    fit_text,
    get_axes_size,
    get_text_properties,
)

DEFAULT_MAX_RULES = 9
_MAX_MAGNITUDE = 1e300
_MAX_BACKGROUND_TERMS = 30
_BAR_WIDTH = 0.5
_MIN_WIDTH_SCALE = 0.7
# In points, unless the diagram is scaled down to fit the caller's axes.
_LINE_HEIGHT, _CURVE_HEIGHT, _RESULT_HEIGHT, _FOOTER_HEIGHT = 10.0, 30.0, 44.0, 44.0
_COLUMN_WIDTH, _GUTTER_WIDTH = 82.0, 30.0


def inference(
    rulebase: RuleBaseLike,
    /,
    *values: Any,
    at: Mapping[str, Any] | None = None,
    output: str | None = None,
    most: int = DEFAULT_MAX_RULES,
    ax: Axes | None = None,
    **named: Any,
) -> Figure:
    """Plot the inference at one point: each rule's clauses and implied set, and the result.

    For interval type-2 it shades the footprints, and marks both ends of each degree and result.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    *values, **named
        The point, as for a call of the engine, or as one list or mapping.
    at
        The point as a mapping, which also works for inputs named `output`, `most` or `ax`.
    output
        The name of one output. By default all outputs are drawn, in evaluation order.
    most
        The maximum number of rules to draw for each output, strongest first. The result always
        includes every rule.
    ax
        The axes to draw in.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InputError
        If the point is invalid or incomplete, the output does not exist, or `most` is below 1.
    """
    engine = rulebase if isinstance(rulebase, Engine) else Engine(to_rulebase(rulebase), jit=False)
    if len(values) == 1 and hasattr(values[0], "keys"):
        named, values = {**values[0], **named}, ()
    elif len(values) == 1 and np.ndim(values[0]) == 1:
        values = tuple(values[0])
    if at is not None:
        # Anything but a mapping is the value of an input named "at".
        named = {**at, **named} if hasattr(at, "keys") else {"at": at, **named}
    if most < 1:
        raise InputError(f"most must be at least 1, got {most}")
    explanation = engine.explain(*values, **named)
    if huge := [name for name in engine.inputs if abs(explanation.values[name]) > _MAX_MAGNITUDE]:
        raise InputError(
            f"{format_list(huge)} is too large to draw: keep within {_MAX_MAGNITUDE:g}"
        )

    blocks = [
        _OutputBlock(InferenceData(engine.rulebase, explanation, selected, most))
        for selected in select_outputs(ir.resolve_rulebase(engine.rulebase), output)
    ]
    if ax is None:
        width = max(6.5, *(block.preferred_width / 72 for block in blocks))
        height = sum(block.compute_height(72 * width) for block in blocks) / 72
        bounds = (0.2 / (width + 0.4), 0, width / (width + 0.4), height / (height + 0.1))
        ax = NotebookFigure((width + 0.4, height + 0.1)).add_axes(bounds)
    width, height = get_axes_size(ax)
    scale = min(
        1.0,
        height / sum(block.compute_height(width) for block in blocks),
        max(_MIN_WIDTH_SCALE, width / max(block.preferred_width for block in blocks)),
    )
    width /= scale
    heights = [block.compute_height(width) for block in blocks]
    # Unused height goes on top, so that the result does not move when the rule count changes.
    ax.set(xlim=(0, width), ylim=(sum(heights), min(0, sum(heights) - height / scale / 1.4)))
    ax.set_axis_off()
    for index, block in enumerate(blocks):
        block.draw_columns(ax, sum(heights[:index]), width, SMALL_FONT * scale)
    return get_root_figure(ax)


def _compute_column_weight(variable: ir.Variable, minimum: float) -> float:
    """Return the relative width of a column, which grows to fit the labels of categories."""
    widest = max((estimate_text_width(name, SMALL_FONT) for name in variable.categories), default=0)
    return min(max(minimum, len(variable.categories) * widest / _COLUMN_WIDTH), 2.4)


class _OutputBlock:
    """The part of the diagram for one output. Each variable is one axes, with the rules stacked."""

    def __init__(self, data: InferenceData) -> None:
        self.data, self.font_size = data, SMALL_FONT
        self.weights = [_compute_column_weight(variable, 1.0) for variable in data.variables]
        self.weights.append(_compute_column_weight(data.output, 1.4))
        self.preferred_width = sum(_COLUMN_WIDTH * w + _GUTTER_WIDTH for w in self.weights)

    def _wrap_rule_texts(self, width: float) -> list[str]:
        texts, size = [], 1.04 * SMALL_FONT
        for row in self.data.rows:
            halves = row.text.replace(" Then ", "\nThen ").split("\n")
            widest_half = max(estimate_text_width(half, size) for half in halves)
            if widest_half < width < estimate_text_width(row.text, size):
                texts.append("\n".join(halves))
            else:
                texts.append(fit_text(row.text, width, size, max_lines=2))
        return texts

    def _compute_row_height(self, width: float) -> float:
        line_count = 1 + any("\n" in text for text in self._wrap_rule_texts(width))
        return _CURVE_HEIGHT + 9 + _LINE_HEIGHT * line_count

    def compute_height(self, width: float) -> float:
        """Return the height of the block at this width, in points."""
        rows_height = len(self.data.rows) * self._compute_row_height(width)
        return rows_height + _LINE_HEIGHT + 9 + _RESULT_HEIGHT + _FOOTER_HEIGHT

    def draw_columns(self, host: Axes, top: float, width: float, font_size: float) -> None:
        """Draw the block in `host`, whose coordinates are points from its top left corner."""
        data, self.font_size = self.data, font_size
        # In each column, y counts points upwards from the baseline of the result.
        height = self.compute_height(width) - _FOOTER_HEIGHT
        row_height = self._compute_row_height(width)
        baselines = [height - row_height * (index + 1) for index in range(len(data.rows))]
        for row, baseline, text in zip(
            data.rows, baselines, self._wrap_rule_texts(width), strict=True
        ):
            y = top + height - baseline - _CURVE_HEIGHT - 3
            add_text(host, 0, y, text, font_size, color=INK if row.implied else GRAY, va="bottom")
        y = top + height - _RESULT_HEIGHT - 3
        add_text(host, 0, y, data.format_summary(), font_size, style="italic", va="bottom")
        unit_width = (width - _GUTTER_WIDTH * (len(self.weights) - 0.25)) / sum(self.weights)
        left = 0.0
        for index, variable in enumerate([*data.variables, data.output]):
            column_width = unit_width * self.weights[index]
            ax = host.inset_axes((left, top, column_width, height), transform=host.transData)
            ax.set(ylim=(0, height), yticks=[], facecolor="none")
            if index < len(data.variables):
                self._draw_premise_column(ax, variable, baselines)
            else:
                self._draw_conclusion_column(ax, baselines)
                ax.xaxis.label.set_color(RED)
            self._label_column(ax, variable, column_width)
            left += column_width + _GUTTER_WIDTH

    def _label_column(self, ax: Axes, variable: ir.Variable, width: float) -> None:
        size, padding = self.font_size, 2.0
        ax.spines[["left", "top", "right"]].set_visible(False)
        ax.tick_params(labelsize=size * 0.9, length=2, pad=2)
        if variable.categories:
            set_category_ticks(ax.xaxis, variable, width * size / SMALL_FONT, size * 0.9)
        else:
            ax.xaxis.get_offset_text().set_fontsize(size * 0.9)
            ax.locator_params(axis="x", nbins=max(2, int(width / 36)))
            limit_tick_count(ax, variable, width)
            formatter = ax.xaxis.get_major_formatter()
            formatter.set_locs(ax.get_xticks().tolist())
            padding += size * bool(formatter.get_offset())
        caption = self.data.format_caption(variable)
        caption = fit_text(caption, width + _GUTTER_WIDTH / 2, SMALL_FONT, max_lines=2)
        ax.set_xlabel(caption, labelpad=padding, **get_text_properties(caption, size))

    def _draw_premise_column(self, ax: Axes, variable: ir.Variable, baselines: list[float]) -> None:
        x = to_axis_position(variable, self.data.values[variable.index])
        limits = compute_axis_limits(variable, [x])
        ax.set_xlim(limits)
        for row, baseline in zip(self.data.rows, baselines, strict=True):
            clauses = [clause for clause in row.clauses if clause.variable == variable.index]
            for clause in clauses:
                self._draw_clause(ax, clause, x, baseline, BLUE if row.implied else GRAY)
            markers = [
                (x if clause.curve else math.nan, degree, degree)
                for clause in clauses
                for degree in (clause.lower_degree, clause.degree)
                if clause.degree > 0
            ]
            self._annotate_degrees(ax, baseline, markers)
            if clauses:
                ax.plot(limits, [baseline] * 2, color=GRAY, lw=0.5, zorder=1)
            if any(clause.curve for clause in clauses):
                ax.plot([x, x], [baseline, baseline + _CURVE_HEIGHT], c=INK, lw=0.7, clip_on=False)
        curves = [] if variable.categories else build_term_plot(variable, self.data.values).curves
        for curve in curves[:_MAX_BACKGROUND_TERMS]:
            _draw_term(ax, curve, 0, GRAY, 0.7)
        ax.plot([x, x], [0, _CURVE_HEIGHT], color=INK, lw=0.7, clip_on=False)

    def _draw_clause(
        self, ax: Axes, clause: ClauseData, x: float, baseline: float, color: str
    ) -> None:
        curve, level = clause.curve, baseline + _CURVE_HEIGHT * clause.degree
        if curve is None:
            middle, y = sum(ax.get_xlim()) / 2, baseline + _CURVE_HEIGHT / 2
            style = {"ha": "center", "va": "center", "color": color if clause.degree else GRAY}
            add_text(ax, middle, y, f"is {clause.text}", self.font_size, **style)
            return
        heights = _CURVE_HEIGHT * curve.y
        if curve.style == "bars":
            fills = [(color, 0.2 * (position == x)) for position in curve.x]
            ax.bar(curve.x, heights, _BAR_WIDTH, baseline, color=fills, edgecolor=color, lw=1)
        else:
            _draw_term(ax, curve, baseline, color, 1)
        if clause.degree > 0:
            ax.plot(x, level, "o", color=INK, ms=3, clip_on=False)
        if clause.degree > 0 and curve.lower:
            lower_level = baseline + _CURVE_HEIGHT * clause.lower_degree
            ax.plot(x, lower_level, "o", color=INK, mfc="white", ms=3, mew=0.7, clip_on=False)
        elif clause.degree > 0 and curve.style != "bars":
            fill = ax.fill_between(curve.x, baseline, baseline + heights, fc=color, alpha=0.2, lw=0)
            left, right = ax.get_xlim()
            fill.set_clip_box(
                TransformedBbox(Bbox([[left, baseline], [right, level]]), ax.transData)
            )

    def _draw_conclusion_column(self, ax: Axes, baselines: list[float]) -> None:
        data = self.data
        result = to_axis_position(data.output, data.values[data.output.index])
        inputs = data.build_defuzzifier_inputs()
        crisp_values = [x for conclusion in inputs if conclusion.is_crisp for x in conclusion.x]
        crisp_values += [x for conclusion in inputs for ends in conclusion.intervals for x in ends]
        limits = compute_axis_limits(data.output, [*crisp_values, result, *(data.interval or ())])
        ax.set_xlim(limits)
        for row, baseline in zip(data.rows, baselines, strict=True):
            ax.plot(limits, [baseline] * 2, color=GRAY, lw=0.5, zorder=1)
            for curve in row.terms:
                _draw_term(ax, curve, baseline, GRAY, 0.7)
            for implied, _ in row.implied:
                self._draw_conclusion(ax, implied, baseline, _CURVE_HEIGHT)
            sets = [(Polyline(implied.x, implied.y), strength) for implied, strength in row.implied]
            lower_sets = [implied.lower for implied, _ in row.implied if implied.lower]
            sets += zip(lower_sets, row.lower_strengths, strict=True)
            markers = [(x[y.argmax()], y.max(), strength) for (x, y), strength in sets]
            self._annotate_degrees(ax, baseline, markers)
        top = 0.9 * _RESULT_HEIGHT
        if data.output.categories:
            self._draw_class_scores(ax, inputs, result)
            return
        peak = max((conclusion.y.max(initial=0) for conclusion in inputs), default=0.0)
        # A very low set, or a sum above 1, is scaled to fill the row and labeled with its height.
        is_scaled = peak > 1 or 1e-300 < peak < 0.1
        for conclusion in inputs:
            self._draw_conclusion(ax, conclusion, 0, top / (peak if is_scaled else 1))
        if is_scaled:
            ax.set_yticks([top], [f"{peak:.2g}"])
        if data.interval:
            ax.fill_between(data.interval, 0, top, color=RED, alpha=0.15, lw=0)
            ax.vlines(data.interval, 0, top, color=RED, lw=0.6, zorder=4)
        ax.plot([result] * 2, [0, top], color=RED, lw=1.8, clip_on=False, zorder=4)
        ax.plot(result, top, "v", color=RED, ms=6, clip_on=False, zorder=4)

    def _draw_class_scores(self, ax: Axes, inputs: list[ConclusionData], result: float) -> None:
        for x, scores, *_ in inputs:
            heights = _CURVE_HEIGHT * scores / max(scores.max(), 1)
            colors = [RED if index == result else (BLUE, 0.45) for index in x]
            bars = ax.bar(x, heights, _BAR_WIDTH, color=colors)
            labels = [_format_degree(score) if score else "" for score in scores]
            ax.bar_label(bars, labels, padding=1, fontsize=0.9 * self.font_size, color=INK)

    def _draw_conclusion(
        self, ax: Axes, conclusion: ConclusionData, baseline: float, scale: float
    ) -> None:
        x, y = conclusion.x, baseline + scale * conclusion.y
        if self.data.output.categories:
            ax.bar(x, y - baseline, _BAR_WIDTH, baseline, color=(BLUE, 0.45), edgecolor=BLUE, lw=1)
        elif conclusion.is_crisp:
            ax.vlines(x, baseline, y, color=BLUE, lw=1.2)
            ax.plot(x, y, "o", color=BLUE, ms=3, clip_on=False)
            if conclusion.lower:
                lower_y = baseline + scale * conclusion.lower.y
                widths = [high - low for low, high in conclusion.intervals]
                ax.bar(x, y - lower_y, widths, lower_y, color=(BLUE, 0.3), edgecolor=BLUE, lw=0.6)
                ax.plot(x, lower_y, "o", color=BLUE, mfc="white", ms=3, mew=0.7, clip_on=False)
        elif conclusion.lower and (footprint := conclusion.footprint):
            ax.fill(footprint.x, baseline + scale * footprint.y, color=BLUE, alpha=0.45, lw=0)
            ax.plot(x, y, color=BLUE, lw=1)
            ax.plot(conclusion.lower.x, baseline + scale * conclusion.lower.y, color=BLUE, lw=0.6)
        else:
            ax.fill_between(x, baseline, y, color=BLUE, alpha=0.45, lw=0)
            ax.plot(x, y, color=BLUE, lw=1)

    def _annotate_degrees(
        self, ax: Axes, baseline: float, markers: Sequence[tuple[float, float, float]]
    ) -> None:
        """For each (x, height, degree), write the degree in the gutter, with a leader line."""
        right, y = ax.get_xlim()[1], -math.inf
        markers = sorted(set(markers), key=lambda marker: marker[1])
        for number, (x, height, degree) in enumerate(markers, 1):
            level = baseline + _CURVE_HEIGHT * height
            ax.plot([x, right], [level] * 2, ":", color=INK, lw=0.6)
            max_y = baseline + _CURVE_HEIGHT - 3 - SMALL_FONT * (len(markers) - number)
            y = max(min(level, max_y), y + SMALL_FONT)
            ax.annotate(
                _format_degree(degree),
                (right, y),
                (2, 0),
                textcoords="offset points",
                va="center",
                fontsize=0.9 * self.font_size,
                color=INK,
                annotation_clip=False,
            )


def _draw_term(ax: Axes, curve: TermCurve, baseline: float, color: str, line_width: float) -> None:
    """Draw a membership curve, and for a type-2 term its lower one and its footprint."""
    ax.plot(curve.x, baseline + _CURVE_HEIGHT * curve.y, color=color, lw=line_width)
    if curve.lower and (footprint := curve.footprint):
        ax.fill(footprint.x, baseline + _CURVE_HEIGHT * footprint.y, color=color, alpha=0.2, lw=0)
        ax.plot(curve.lower.x, baseline + _CURVE_HEIGHT * curve.lower.y, c=color, lw=line_width / 2)


def _format_degree(degree: float) -> str:
    return f"{degree:.0e}".replace("e-0", "e-") if 0 < degree < 0.01 else f"{degree:.2g}"
