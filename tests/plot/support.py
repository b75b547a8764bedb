"""Access to what a figure shows."""

from matplotlib.text import Text


def get_text_artists(figure):
    figure.draw_without_rendering()
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def get_texts(figure):
    return [text.get_text() for text in get_text_artists(figure)]


def find_gap_artists(ax):
    return ax.findobj(lambda artist: artist.get_gid() == "gap")
