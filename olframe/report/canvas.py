"""How figures look, and how they become SVG and PDF."""

import contextlib
import functools
import io
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.report import timeaxis
from olframe.report.labels import Labels

# Okabe and Ito's colours, then two of Tol's: readers with a colour blindness can tell them apart.
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933"
DASHES = "-", (0, (4, 1.5)), (0, (5, 1, 1, 1)), (0, (2, 1)), (0, (4, 1, 1, 1, 1, 1))
MARKERS = "o", "s", "^", "D", "v", "X", "P"
GREY, FAINT = "#666666", "#C8C8C8"
WIDTH, HEIGHT = 5.5, 3.1
"""In inches: the text width of most journals, so that type keeps its size."""
FONT = "DejaVu Sans"
STYLE: Any = {
    "font.size": 8.5,
    "font.sans-serif": [FONT],
    "legend.fontsize": 8,
    "legend.handlelength": 3.2,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.1,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": True,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}
_UNNAMED = "_child", "_nolegend"
ANONYMOUS = dict.fromkeys(["Date", "Creator", "Format", "Type"])


class Drawing(NamedTuple):
    name: str
    caption: str
    draw: Callable[[Axes], Any]
    height: float = HEIGHT


def pen(place: int) -> dict[str, Any]:
    """A curve that print in grey tells apart too. Neighbours' markers do not coincide."""
    return {
        "color": COLOURS[place % len(COLOURS)],
        "linestyle": DASHES[place % len(DASHES)],
        "marker": MARKERS[place % len(MARKERS)],
        "markevery": (0.02 + 0.025 * (place % 5), 0.14),
        "markersize": 4,
    }


def scale_to(axes: Axes, curves: Sequence[Array], logarithmic: bool = True) -> None:
    """Fit the vertical axis to these values, so that a band or a guide does not stretch it.

    A logarithmic axis that must show negative values is linear around 0.
    """
    values = np.concatenate([np.ravel(curve) for curve in curves])
    values = values[np.abs(values) < 1e150]
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return
    if logarithmic and values.min() < -1e-9 * sizes.max():
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(np.quantile(sizes, 0.1))))
    elif logarithmic and sizes.max() > 6 * sizes.min():
        axes.set_yscale("log")
        values = values[values > 1e-12 * np.median(sizes)]
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())
        if values.max() < 30 * values.min():
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter(ticker.ScalarFormatter())
    to_screen = axes.yaxis.get_transform()
    low, high = to_screen.transform(np.array([values.min(), values.max()]))
    margin = 0.07 * (high - low or abs(high))
    axes.set_ylim(*to_screen.inverted().transform(np.array([low - margin, high + margin])))


def label_times(axes: Axes, rows: Array, times: Sequence[str]) -> None:
    """Mark round times along an axis of rows, each of which has its time."""
    places, labels, rest = timeaxis.ticks(rows, times)
    axes.set_xticks(places, list(map(Labels().drawn, labels)))
    axes.set_xlabel(rest)


def one_line(names: Iterable[str]) -> list[str]:
    return [name.partition("\n")[0] + "…" if "\n" in name else name for name in names]


def export(drawing: Drawing) -> tuple[bytes, bytes]:
    """The SVG and the PDF. The same drawing gives the same bytes."""
    with _styled(drawing.name):
        figure = Figure((WIDTH, drawing.height), layout="constrained")
        drawing.draw(axes := figure.subplots())
        _add_legend(figure, axes)
        _add_fonts(figure)
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata=ANONYMOUS)
        figure.set_layout_engine(None)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return svg.getvalue(), pdf.getvalue()


def check_math(label: str) -> None:
    try:
        with _styled(""):
            Figure().text(0, 0, label).get_window_extent()
    except ValueError as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"cannot typeset the label {label}: {reason}") from error


@contextlib.contextmanager
def _styled(name: str) -> Iterator[None]:
    # The salt keeps apart the ids of figures that share a page.
    with mpl.style.context(["default", STYLE, {"svg.hashsalt": name}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _add_fonts(figure: Figure) -> None:
    """A PDF embeds its fonts, and would show a box for a letter that none of them has."""
    for text in figure.findobj(Text):
        families = dict.fromkeys(_font_with(it) for it in text.get_text() if it.isprintable())
        if others := [family for family in families if family != FONT]:
            text.set_fontfamily([*text.get_fontfamily(), *others])


@functools.cache
def _font_with(letter: str) -> str:
    """The usual font, unless it lacks the letter and another installed one has it."""
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda it: (it.name != FONT, it.name))
    for font in fonts:
        # matplotlib's Last Resort font has a box for every letter.
        if (font.style, font.weight) == ("normal", 400) and not font.name.startswith("Last Resort"):
            with contextlib.suppress(OSError, RuntimeError):  # It may have been removed since.
                if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                    return font.name
    return FONT


def _add_legend(figure: Figure, axes: Axes) -> None:
    """Under the axes, where it hides no curve. The figure grows to hold it."""
    # matplotlib would leave out a name that starts with an underscore.
    artists = *axes.patches, *axes.lines, *axes.collections
    named = [it for it in artists if not str(it.get_label() or "_child").startswith(_UNNAMED)]
    if not named:
        return
    names = [str(artist.get_label()) for artist in named]
    longest = max(len(line) for name in names for line in name.splitlines())
    most = max(90 // (longest + 9), 1)
    columns = math.ceil(len(names) / math.ceil(len(names) / most))
    rows = -(-sum(name.count("\n") + 1 for name in names) // columns)
    figure.set_figheight(figure.get_figheight() + 0.17 * rows)
    figure.legend(named, names, loc="outside lower center", ncols=columns, frameon=False)
