"""The colors of terms and classes."""

import colorsys

BLUE, RED, INK, GRAY = "#0072b2", "#d55e00", "#222222", "#999999"
TERM_COLORS = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""The colorblind-safe palette of Okabe and Ito, without the yellow that is too light for a line."""
_CLASS_COLORS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", BLUE, GRAY)
"""The same palette, without the red that marks gaps."""


def get_class_colors(count: int) -> list[str]:
    """Return `count` distinct colors, as "#rrggbb"."""
    if count <= len(_CLASS_COLORS):
        return list(_CLASS_COLORS[:count])
    colors = (colorsys.hls_to_rgb(i / count, 0.45 + 0.25 * (i % 2), 0.6) for i in range(count))
    return ["#" + bytes(round(255 * channel) for channel in color).hex() for color in colors]
