"""A figure's page: its axes, ticks, rules, notes and legend."""

import io
import textwrap
import threading
import warnings
from typing import Any, Literal

import matplotlib as mpl
import plotly.graph_objects as go
from matplotlib import ticker
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import blended_transform_factory, offset_copy

from engine.figures.printing.traces import Plot, draw
from engine.figures.printing.values import (
    INK,
    PIXELS_AN_INCH,
    POINTS,
    array,
    colour,
    given,
    line_options,
    number,
    words,
)
from engine.figures.style import GREY, SERIES

PRINTED_INCHES = 6.5
_DOTS_AN_INCH = 300
_CHARACTERS_A_LINE = 72
# matplotlib's own font has no Chinese, Japanese or Korean.
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")
_STYLE = {
    "font.size": 9,
    "text.color": INK,
    # A user's "$" is no formula.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#E2E7E9",
    # Text stays text, so that a journal can edit it, and the same figure gives the same bytes.
    "svg.fonttype": "none",
    "svg.hashsalt": "graftwise",
}
# matplotlib's settings are global, and each user of the dashboard has a thread.
_drawing = threading.Lock()


def image(figure: go.Figure, kind: Literal["svg", "png"], title: str = "") -> bytes:
    """The figure at the width of a printed page, as SVG or as PNG at 300 dots an inch.

    `title` is plain text, and by default the figure's own.
    """
    fonts = ["DejaVu Sans", *sorted(set(_FALLBACK_FONTS) & set(get_font_names())), "sans-serif"]
    content = io.BytesIO()
    # A warning of a missing glyph would put a user's text in the log.
    with _drawing, mpl.rc_context(_STYLE | {"font.family": fonts}), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        page = printed(figure, title or words(figure.layout.title.text))
        page.savefig(
            content, format=kind, dpi=_DOTS_AN_INCH, metadata={"Date": None} if kind == "svg" else None
        )
    return content.getvalue()


def printed(figure: go.Figure, title: str = "") -> Figure:
    layout = figure.layout
    lines = [part for line in title.splitlines() for part in textwrap.wrap(line, _CHARACTERS_A_LINE)]
    height = (given(layout.height, 380) + 22 * len(lines)) / PIXELS_AN_INCH
    page = Figure((PRINTED_INCHES, height), layout="constrained")
    if lines:
        page.suptitle("\n".join(lines), x=0.01, ha="left", weight="bold", size=10)
    traces = [trace for trace in figure.data if trace.visible in (None, True)]
    plots, keys = _plots(page, layout, [*map(_pair, traces)] or [("x", "y")]), []
    for at, trace in enumerate(traces):
        key = draw(plots[_pair(trace)], trace, SERIES[at % len(SERIES)], layout)
        if key and trace.name and trace.showlegend is not False:
            keys.append((key, words(trace.name)))
    for shape in layout.shapes:
        _shape(plots, shape)
    for plot in plots.values():
        for along in "xy":
            _axis(plot, along)
    for note in layout.annotations:
        _note(plots, note)
    if keys and given(layout.showlegend, len(traces) > 1):
        columns = max(1, 84 // (max(len(name) for _, name in keys) + 7))
        handles, names = zip(*keys, strict=True)
        page.legend(handles, names, loc="outside lower center", ncols=min(columns, len(keys)), frameon=False)
    return page


def _pair(trace: Any) -> tuple[str, str]:
    return trace.xaxis or "x", trace.yaxis or "y"


def _plots(page: Figure, layout: Any, pairs: list[tuple[str, str]]) -> dict[tuple[str, str], Plot]:
    """One for each pair of axes in use, in a grid that follows their domains."""

    def settings(name: str) -> Any:
        key = f"{name[0]}axis{name[1:]}"
        return layout[key] if key in layout else type(layout[key[:5]])()

    def domain(name: str) -> tuple[float, ...]:
        return tuple(settings(settings(name).overlaying or name).domain or (0, 1))

    columns, rows = (sorted({domain(pair[at]) for pair in pairs}, reverse=bool(at)) for at in (0, 1))
    widths, heights = ([high - low for low, high in each] for each in (columns, rows))
    grid = page.add_gridspec(len(rows), len(columns), width_ratios=widths, height_ratios=heights)
    plots: dict[tuple[str, str], Plot] = {}
    for x, y in sorted(set(pairs)):
        shared = {f"share{name[0]}": plot.axes for pair, plot in plots.items() for name in {x, y} & set(pair)}
        if under := plots.get((x, settings(y).overlaying)):
            axes = under.axes.twinx()
        else:
            axes = page.add_subplot(grid[rows.index(domain(y)), columns.index(domain(x))], **shared)
        plots[x, y] = plot = Plot(axes, {"x": settings(x), "y": settings(y)})
        if sum(x in pair for pair in set(pairs)) > 1 and y != (settings(x).anchor or "y"):
            axes.tick_params(labelbottom=False)
            axes.xaxis.label.set_visible(False)
        for along, own in plot.settings.items():
            if own.categoryarray is not None:
                plot.places(along, own.categoryarray)
    return plots


def _axis(plot: Plot, along: str) -> None:
    axes, own = plot.axes, plot.settings[along]
    axis, log = getattr(axes, f"{along}axis"), own.type == "log"
    if log:
        axes.set(**{f"{along}scale": "log"})
        axis.set_minor_locator(ticker.NullLocator())
    low, high = getattr(axes, f"get_{along}lim")()
    if own.range is not None:
        low, high = 10 ** array(own.range) if log else array(own.range)
    elif own.rangemode == "tozero":
        low, high = min(0, axis.get_data_interval()[0]), max(high, 0)
    _ticks(plot, along, axis)
    axes.set(**{f"{along}lim": (high, low) if own.autorange == "reversed" else (low, high)})
    if log and sum(low <= tick <= high for tick in axis.get_majorticklocs()) < 2:
        axis.set_major_locator(ticker.AutoLocator())
    axis.set_label_text(textwrap.fill(words(own.title.text), 70 if along == "x" else 40))
    is_grid = any(type(each).__name__.startswith("Quad") for each in axes.collections)
    axis.grid(own.showgrid is not False and not is_grid)
    if own.zeroline:
        (axes.axvline if along == "x" else axes.axhline)(0, color=GREY, linewidth=0.6)
    if own.side == "top":
        axis.tick_top()
        axis.set_label_position("top")
    if own.showticklabels is False:
        axis.set_tick_params(label1On=False, length=0)
    if own.visible is False:
        axis.set_visible(False)
        axes.spines["bottom" if along == "x" else "left"].set_visible(False)


def _ticks(plot: Plot, along: str, axis: Any) -> None:
    own, categories = plot.settings[along], plot.categories[along]
    places = list(categories.values()) if own.tickvals is None else plot.places(along, own.tickvals)
    names = list(categories) if own.tickvals is None else given(own.ticktext, [])
    if len(names):
        labels = [*map(words, names)]
        longest = max(len(line) for label in labels for line in label.split("\n"))
        crowded = along == "x" and own.tickangle != 0 and longest * len(labels) > 80
        turned = {"rotation": 50, "ha": "left" if own.side == "top" else "right", "rotation_mode": "anchor"}
        size = min(9, POINTS * given(own.tickfont.size, 15))
        axis.set_ticks(places, labels, size=size, **(turned if crowded else {}))
        return
    if own.tickvals is not None:
        axis.set_ticks(places)
    elif isinstance(own.dtick, int | float) and own.type != "log":
        axis.set_major_locator(ticker.MultipleLocator(own.dtick))
    if axis.get_converter() is None:
        spec, suffix = own.tickformat or ",.10g", own.ticksuffix or ""
        axis.set_major_formatter(lambda value, _: number(round(value, 12), spec) + suffix)


def _placed(plots: dict[tuple[str, str], Plot], thing: Any, x: list[Any], y: list[Any]) -> tuple[Any, ...]:
    """The axes, transform and coordinates of a shape or note, which may be given as shares of the paper."""
    refs = {"x": thing.xref or "x", "y": thing.yref or "y"}
    names = {ref.split()[0] for ref in refs.values()}
    plot = plots[max(plots, key=lambda pair: len(names & set(pair)))]
    axes, in_data = plot.axes, {along: ref[0] == along and " " not in ref for along, ref in refs.items()}
    transform = blended_transform_factory(*(axes.transData if in_data[at] else axes.transAxes for at in "xy"))
    return axes, transform, *(plot.places(at, v) if in_data[at] else v for at, v in (("x", x), ("y", y)))


def _shape(plots: dict[tuple[str, str], Plot], shape: Any) -> None:
    axes, transform, x, y = _placed(plots, shape, [shape.x0, shape.x1], [shape.y0, shape.y1])
    if shape.type == "line":
        axes.add_line(Line2D(x, y, transform=transform, **line_options(shape.line, GREY)))
        # As on the screen, an axis reaches far enough to show its rule.
        axes.autoscale_view()
    else:
        paint = {"facecolor": colour(shape.fillcolor or "none"), "alpha": shape.opacity, "zorder": 0.7}
        axes.add_artist(Rectangle((x[0], y[0]), x[1] - x[0], y[1] - y[0], transform=transform, **paint))


def _note(plots: dict[tuple[str, str], Plot], note: Any) -> None:
    axes, transform, (x,), (y,) = _placed(plots, note, [given(note.x, 0.5)], [given(note.y, 0.5)])
    if note.showarrow is not False and note.axref not in (None, "pixel"):
        arrow = {"arrowstyle": "-|>", "color": colour(note.arrowcolor or INK)}
        axes.annotate("", (x, y), (note.ax, note.ay), arrowprops=arrow)

    def anchor(named: str | None, ref: str | None, at: Any, ends: tuple[str, str]) -> str:
        """On the paper, a note keeps to the side that it is nearest."""
        if named in ends:
            return named
        near = ref == "paper" and named in (None, "auto") and not 1 / 3 < at < 2 / 3
        return ends[int(at > 0.5)] if near else "center"

    right, up = (POINTS * given(each, 0) for each in (note.xshift, note.yshift))
    box = note.bordercolor and {"facecolor": "white", "edgecolor": colour(note.bordercolor), "pad": 6}
    axes.text(
        x,
        y,
        words(note.text),
        transform=offset_copy(transform, axes.figure, right, up, units="points"),
        ha=anchor(note.xanchor, note.xref, x, ("left", "right")),
        va=anchor(note.yanchor, note.yref, y, ("bottom", "top")),
        color=colour(note.font.color or INK),
        alpha=note.opacity,
        bbox=box,
    )
