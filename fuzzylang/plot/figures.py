"""Creation and saving of matplotlib figures."""

import io
import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
lazy from matplotlib import pyplot

from fuzzylang.diagnostics import FuzzyWarning, InputError, make_type_error
from fuzzylang.files import StrPath, replace_atomically, to_path
from fuzzylang.plot.text import is_missing_glyph

type AxesLike = Axes | Sequence[Axes] | None

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")


class NotebookFigure(Figure):
    """A figure that Jupyter displays, and to which pyplot keeps no reference."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()

    def show(self, warn: bool = True) -> None:
        """Register the figure with pyplot, and show it."""
        if self.canvas.manager is None:
            pyplot.figure(FigureClass=lambda **_: self)  # type: ignore[arg-type]
        pyplot.show()


def create_figure(width: float, height: float) -> Figure:
    """Create a figure of this size in inches."""
    return NotebookFigure((width, height), layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.09))


def create_panels(
    ax: AxesLike, count: int, size: tuple[float, float], columns: int = 1
) -> list[Axes]:
    """Return `count` axes: new ones of `size` inches, those in `ax`, or subdivisions of `ax`."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    if ax is None:
        figure = create_figure(size[0] * columns, size[1] * rows)
        grid = figure.add_gridspec(rows, columns)
        return [figure.add_subplot(grid[index]) for index in range(count)]
    axes: list[Axes] = list(np.asarray(ax, dtype=object).flat)
    if len(axes) >= count:
        return axes[:count]
    if len(axes) != 1 or (subplot_spec := axes[0].get_subplotspec()) is None:
        raise InputError(f"this plot has {count} panels: give one subplot, or {count} axes")
    subgrid = subplot_spec.subgridspec(rows, columns)
    if get_root_figure(axes[0]).get_layout_engine() is None:
        subgrid = subplot_spec.subgridspec(rows, columns, hspace=0.3 * rows, wspace=0.3)
    axes[0].set_subplotspec(subgrid[0])
    return axes + [axes[0].figure.add_subplot(subgrid[index]) for index in range(1, count)]


def get_root_figure(ax: Axes) -> Figure:
    """Return the top-level figure of `ax`, which may be in a subfigure."""
    return ax.figure.figure


def save(figure: Figure, path: StrPath) -> None:
    """Write a figure atomically, at 200 dpi, with TrueType fonts in a PDF.

    Parameters
    ----------
    figure
        A matplotlib figure.
    path
        The file. Its suffix selects the format: .png, .svg or .pdf.

    Raises
    ------
    InputError
        If the suffix is another.
    FuzzyError
        If the file cannot be written.
    """
    if not isinstance(figure, Figure):
        raise make_type_error("a Figure as the first argument", figure)
    validate_image_suffix(path)
    font_settings = matplotlib.rc_context({"pdf.fonttype": 42})
    with replace_atomically(path) as temporary_path, font_settings, warnings.catch_warnings():
        # matplotlib warns once for each character, without a remedy.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(temporary_path, format=Path(path).suffix[1:].lower(), dpi=200)
    characters = dict.fromkeys(
        character for text in figure.findobj(Text) for character in text.get_text()
    )
    if missing := "".join(filter(is_missing_glyph, characters)):
        warnings.warn(
            f"no font has {missing:.20}: install one that does, such as Noto, "
            f"and delete the font list in {matplotlib.get_cachedir()}",
            FuzzyWarning,
            stacklevel=2,
        )


def validate_image_suffix(path: StrPath) -> None:
    """Raise `InputError` unless the suffix of `path` is a supported image format."""
    if to_path(path).suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"cannot write an image to {path}: end the name in .png, .svg or .pdf")
