"""Labels: measurement, wrapping, font fallback, and user text that is never parsed as TeX."""

import functools
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes

from fuzzylang.diagnostics import get_display_width, make_printable
from fuzzylang.plot.data.colors import INK

SMALL_FONT, NORMAL_FONT = 8.0, 9.0


def get_axes_size(ax: Axes) -> tuple[float, float]:
    """Return the width and height of `ax` in points."""
    return 72 * ax.bbox.width / ax.figure.dpi, 72 * ax.bbox.height / ax.figure.dpi


def estimate_text_width(text: str, size: float) -> float:
    """Return the approximate width of a line, in points."""
    return size * sum(map(_get_character_width, text))


@functools.cache
def _get_character_width(character: str) -> float:
    """Return a character's advance in ems, in DejaVu Sans, which is wider than most fonts."""
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    if not font.get_char_index(ord(character)):
        return 0.55 * get_display_width(character)
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100


def fit_text(text: str, width: float, size: float, max_lines: int = 1) -> str:
    """Wrap text to `width` points. If it needs more than `max_lines`, elide its middle."""
    text = make_printable(text)
    max_length = max(4, int(len(text) * width / max(estimate_text_width(text, size), 1)))
    wrapped = [text] if len(text) <= max_length else textwrap.wrap(text, max_length)
    if len(wrapped) > max_lines:
        head = wrapped[: max_lines - 1]
        start = "" if head else text[: max_length // 2]
        wrapped = [*head, f"{start}…{text[len(start) + 1 - max_length :]}"]
    return "\n".join(wrapped)


def get_text_properties(text: str, size: float = NORMAL_FONT) -> dict[str, Any]:
    """Return text properties that disable TeX, and add a font for each character that needs one."""
    families = list(matplotlib.rcParams["font.family"])
    default_font = font_manager.findfont(font_manager.FontProperties())
    for character in dict.fromkeys("" if text.isascii() else text):
        family = _find_fallback_family(character, default_font) if character.isprintable() else None
        if family and family not in families:
            families.append(family)
    return {"parse_math": False, "usetex": False, "fontfamily": families, "fontsize": size}


def is_missing_glyph(character: str) -> bool:
    """Return whether no installed font has a glyph for `character`."""
    if character.isascii() or not character.isprintable():
        return False
    default_font = font_manager.findfont(font_manager.FontProperties())
    return ord(character) not in _get_code_points(default_font) and not _find_fallback_family(
        character, default_font
    )


@functools.cache
def _find_fallback_family(character: str, default_font: str) -> str | None:
    """Return an installed font with a character that the default font lacks."""
    if font_manager.get_font(default_font).get_char_index(ord(character)):
        return None
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name))
    regular_fonts = (f for f in fonts if f.style == "normal" and f.weight == 400)
    # Last Resort has a placeholder for every character.
    candidates = (f for f in regular_fonts if not f.name.startswith("Last"))
    return next((f.name for f in candidates if ord(character) in _get_code_points(f.fname)), None)


@functools.cache
def _get_code_points(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except OSError, RuntimeError:  # Removed since matplotlib listed it.
        return frozenset()


def add_text(ax: Axes, x: float, y: float, text: str, size: Any = SMALL_FONT, **style: Any) -> Any:
    """Add literal text to `ax`."""
    style.setdefault("color", INK)
    return ax.text(x, y, text, **get_text_properties(text, size), **style)


def set_axis_label(axis: Any, text: str, width: float, size: float = NORMAL_FONT) -> None:
    """Set an axis label, wrapped to `width` points."""
    text = fit_text(text, width, size, max_lines=2)
    axis.set_label_text(text, **get_text_properties(text, size))


def set_tick_labels(
    axis: Any, positions: Iterable[float], texts: Sequence[str], **style: Any
) -> None:
    """Set ticks with literal labels."""
    axis.set_ticks(
        list(positions), texts, **get_text_properties("".join(texts), SMALL_FONT), **style
    )


def set_title(ax: Axes, text: str) -> None:
    """Set a title, wrapped after commas to the width of `ax`."""
    width, items = get_axes_size(ax)[0], text.split(", ")
    lines = [items[0]]
    for item in items[1:]:
        if estimate_text_width(f"{lines[-1]}, {item},", SMALL_FONT) <= width:
            lines[-1] += f", {item}"
        else:
            lines[-1:] = f"{lines[-1]},", item
    text = "\n".join(fit_text(line, width, SMALL_FONT, max_lines=2) for line in lines)
    ax.set_title(text, **get_text_properties(text, SMALL_FONT))
