"""The plot of closed-loop responses over time."""

from matplotlib.figure import Figure

from fuzzylang.plot.axes import style_axes
from fuzzylang.plot.data.colors import GRAY, INK
from fuzzylang.plot.data.time_response import ResponsesLike, compute_time_response
from fuzzylang.plot.figures import AxesLike, create_panels, get_root_figure
from fuzzylang.plot.text import SMALL_FONT, get_axes_size, set_axis_label


def step_response(responses: ResponsesLike, *, ax: AxesLike = None) -> Figure:
    """Plot the reference, the output and the control of a closed loop over time.

    Parameters
    ----------
    responses
        The result of `simulate` or of `tune_pid`, or a mapping of labels to responses. The
        reference need not be a step.
    ax
        Two axes, or a single one to subdivide.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InputError
        If `responses` has another type.
    """
    data = compute_time_response(responses)
    upper, lower = create_panels(ax, 2, (6.4, 2.6))
    lower.sharex(upper)
    if data.settling_band:
        upper.axhspan(*data.settling_band, color=GRAY, alpha=0.2, linewidth=0)
    lines = upper.plot(*data.reference, color=INK, linewidth=0.8, linestyle="--")
    for curve in data.curves:
        lines += upper.plot(*curve.output, color=curve.color, linewidth=1.4)
        lower.plot(*curve.control, color=curve.color, linewidth=1.2, drawstyle="steps-post")
    labels = ["reference", *(f"{curve.label}: {curve.summary}" for curve in data.curves)]
    legend = upper.legend(
        lines, labels, fontsize=SMALL_FONT, frameon=False, loc="lower left", bbox_to_anchor=(0, 1)
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    for panel, label in ((upper, "output"), (lower, "control")):
        width, height = get_axes_size(panel)
        set_axis_label(panel.yaxis, label, height)
        panel.margins(x=0)
        style_axes(panel)
    set_axis_label(lower.xaxis, "time", width)
    return get_root_figure(upper)
