"""Drawing each kind of trace on one pair of axes."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from engine.figures.printing.values import (
    INK,
    POINTS,
    array,
    colour,
    colour_map,
    given,
    line_options,
    number,
    words,
)

_SYMBOLS = {"square": "s", "diamond": "D", "star": "*", "x": "X", "cross": "P", "triangle": "^", "line": "|"}
_STEPS = {"hv": "post", "vh": "pre", "hvh": "mid"}


@dataclass
class Plot:
    """A pair of axes, with Plotly's settings for each, and the names met so far on an axis of categories."""

    axes: Axes
    settings: dict[str, Any]
    categories: dict[str, dict[str, int]] = field(default_factory=lambda: {"x": {}, "y": {}})
    stacks: dict[Any, Any] = field(default_factory=dict)

    def places(self, along: str, values: Any) -> np.ndarray:
        found = array(values)
        if found.dtype.kind in "fM" and self.settings[along].type != "category":
            return found
        known = self.categories[along]
        names = (f"{each:g}" if isinstance(each, float) else str(each) for each in found)
        return np.array([known.setdefault(name, len(known)) for name in names], float)

    def coordinates(self, trace: Any) -> tuple[np.ndarray, np.ndarray]:
        """A coordinate that is not given counts from 0."""
        size = len(array(given(trace.x, given(trace.y, []))))
        return self.places("x", given(trace.x, range(size))), self.places("y", given(trace.y, range(size)))

    def label(self, text: Any, x: float, y: float, position: str, **options: Any) -> None:
        """`position` is as Plotly's "top left"."""
        across = ("right" in position) - ("left" in position)
        up = ("top" in position) - ("bottom" in position)
        align: dict[str, Any] = {
            "ha": ("center", "left", "right")[across],
            "va": ("center", "bottom", "top")[up],
        }
        shift = (4 * across, 4 * up)
        self.axes.annotate(words(text), (x, y), shift, textcoords="offset points", **align, **options)

    def scale(self, artist: Any, bar: Any) -> None:
        scale = self.axes.figure.colorbar(artist, ax=self.axes, label=words(bar.title.text), aspect=30)
        scale.outline.set_visible(False)
        if bar.tickvals is not None:
            scale.set_ticks(array(bar.tickvals).tolist(), labels=bar.ticktext)


def draw(plot: Plot, trace: Any, default: str, layout: Any) -> Any:
    """Returns what stands for the trace in a legend, if anything does."""
    match trace.type:
        case "scatter" | "scattergl":
            return _scatter(plot, trace, default)
        case "bar":
            return _bars(plot, trace, default, layout)
        case "waterfall":
            return _waterfall(plot, trace)
        case "heatmap" | "contour":
            return _surface(plot, trace)
    raise NotImplementedError(f"A {trace.type} trace cannot be printed.")


def _texts(trace: Any, size: int) -> list[Any]:
    return [] if trace.text is None else list(np.broadcast_to(array(trace.text), size))


def _scatter(plot: Plot, trace: Any, default: str) -> Any:
    axes, (x, y) = plot.axes, plot.coordinates(trace)
    mode = trace.mode or ("lines+markers" if len(x) < 20 and not trace.stackgroup else "lines")
    own = trace.marker.color if isinstance(trace.marker.color, str) else None
    line = line_options(trace.line, own or default) | {"alpha": trace.opacity}
    step: Any = _STEPS.get(trace.line.shape)
    keys: list[Any] = []
    stack = trace.stackgroup or "lines"
    floor = plot.stacks.get(stack, 0) if trace.stackgroup or trace.fill == "tonexty" else 0
    y = plot.stacks[stack] = y + floor if trace.stackgroup else y
    if trace.stackgroup or trace.fill not in (None, "none"):
        alpha = trace.opacity if trace.fillcolor else 0.5
        shade = {"facecolor": colour(trace.fillcolor or line["color"]), "alpha": alpha, "linewidth": 0}
        closed = trace.fill == "toself"
        keys += axes.fill(x, y, **shade) if closed else [axes.fill_between(x, floor, y, step=step, **shade)]
    if "lines" in mode:
        keys += axes.plot(x, y, drawstyle=f"steps-{step}" if step else "default", **line)
    _error_bars(plot, trace, x, y, line["color"])
    if "markers" in mode:
        keys.append(_markers(plot, trace, x, y, own or line["color"]))
    for text, *place in zip(_texts(trace, len(x)) if "text" in mode else [], x, y, strict=False):
        ink = trace.textfont.color if isinstance(trace.textfont.color, str) else INK
        plot.label(text, place[0], place[1], str(trace.textposition), color=colour(ink))
    return tuple(keys)


def _markers(plot: Plot, trace: Any, x: np.ndarray, y: np.ndarray, default: Any) -> Any:
    marker = trace.marker
    symbol = marker.symbol if isinstance(marker.symbol, str) else "circle"
    shape = _SYMBOLS.get(symbol.partition("-")[0], "o")
    shades = None if marker.color is None or isinstance(marker.color, str) else array(marker.color)
    paint: dict[str, Any] = {"color": colour(default) if shades is None else [*map(colour, shades)]}
    if shades is not None and shades.dtype.kind == "f":
        paint = {"c": shades, "cmap": colour_map(marker.colorscale), "vmin": marker.cmin, "vmax": marker.cmax}
    elif symbol.endswith("open"):
        paint = {"facecolors": "none", "edgecolors": paint["color"]}
    if marker.line.width and shape != "|":
        paint["edgecolors"] = colour(marker.line.color)
    alpha, area = given(marker.opacity, trace.opacity), (POINTS * array(given(marker.size, 6))) ** 2
    width = 0.8 if "edgecolors" in paint or shape == "|" else 0
    dots = plot.axes.scatter(x, y, area, marker=shape, alpha=alpha, linewidths=width, zorder=3, **paint)
    if "c" in paint and (marker.showscale or marker.colorbar.to_plotly_json()):
        plot.scale(dots, marker.colorbar)
    edge = paint.get("edgecolors")
    face = "none" if "facecolors" in paint else colour(default)
    return Line2D([], [], marker=shape, linestyle="", color=colour(default), mfc=face, mec=edge)


def _error_bars(plot: Plot, trace: Any, x: np.ndarray, y: np.ndarray, default: Any) -> None:
    for along in "xy":
        if (error := trace[f"error_{along}"]).array is not None:
            reach = np.maximum([array(given(error.arrayminus, error.array)), array(error.array)], 0)
            style = {"ecolor": colour(error.color or default), "elinewidth": 2 * POINTS, f"{along}err": reach}
            plot.axes.errorbar(x, y, fmt="none", **style)


def _bars(plot: Plot, trace: Any, default: str, layout: Any) -> Any:
    flat, (x, y) = trace.orientation == "h", plot.coordinates(trace)
    places, lengths = (y, x) if flat else (x, y)
    fellows = [each for each in layout.figure.data if each.type == "bar" and each.yaxis == trace.yaxis]
    every = np.unique(np.concatenate([plot.coordinates(each)[flat] for each in fellows]))
    width = (np.diff(every).min() if len(every) > 1 else 1) * (1 - given(layout.bargap, 0.2))
    base = np.broadcast_to(array(given(trace.base, 0)), len(places))
    if layout.barmode in ("stack", "relative") and trace.base is None:
        keys = [
            (at, layout.barmode == "relative" and size < 0) for at, size in zip(places, lengths, strict=True)
        ]
        base = np.array([plot.stacks.get(key, 0.0) for key in keys])
        plot.stacks |= dict(zip(keys, base + np.nan_to_num(lengths), strict=True))
    elif layout.barmode in (None, "group"):
        turn = next(at for at, each in enumerate(fellows) if each is trace)
        width /= len(fellows)
        places = places + width * (turn - (len(fellows) - 1) / 2)
    paint = given(trace.marker.color, default)
    paint = colour(paint) if isinstance(paint, str) else [*map(colour, paint)]
    bar: Any = plot.axes.barh if flat else plot.axes.bar
    bars = bar(places, lengths, array(given(trace.width, width)), base, color=paint, alpha=trace.opacity)
    x, y = (base + lengths, places) if flat else (places, base + lengths)
    _error_bars(plot, trace, x, y, INK)
    if trace.text is not None and trace.textposition != "none":
        inside = trace.textposition == "inside"
        texts = [*map(words, _texts(trace, len(places)))]
        labels = plot.axes.bar_label(
            bars, texts, label_type="center" if inside else "edge", padding=0 if inside else 3
        )
        for label, patch in zip(labels, bars, strict=True):
            if inside and np.dot(patch.get_facecolor()[:3], (0.3, 0.59, 0.11)) < 0.5:
                label.set_color("white")
    return bars if len(places) else None


def _waterfall(plot: Plot, trace: Any) -> None:
    """Horizontal, as a patient's explanation is."""
    (sizes, rows), level = plot.coordinates(trace), 0.0
    for size, row, measure, text in zip(sizes, rows, trace.measure, trace.text, strict=True):
        start = level if measure == "relative" else 0.0
        level = level if measure == "total" else start + size
        kind = "totals" if measure != "relative" else "decreasing" if size < 0 else "increasing"
        plot.axes.barh(row, level - start, left=start, color=colour(trace[kind].marker.color))
        plot.label(text, level, row, "left" if level < start else "right")
        if row != rows[-1]:
            plot.axes.plot([level] * 2, [row, row + 1], zorder=0.8, **line_options(trace.connector.line, INK))


def _surface(plot: Plot, trace: Any) -> None:
    z = array(trace.z)
    x, y = (
        plot.places(along, given(trace[along], range(size)))
        for along, size in zip("xy", z.shape[::-1], strict=True)
    )
    paint = {"cmap": colour_map(trace.colorscale), "vmin": trace.zmin, "vmax": trace.zmax}
    plot.axes.grid(False)
    cells: Any
    if trace.type == "contour":
        cells = plot.axes.contourf(x, y, z, trace.ncontours or 15, **paint)
    else:
        # Edges are given, since matplotlib draws a lone row or column with no width.
        edges = [np.r_[at[0] - 0.5, at[0] + 0.5] if len(at) == 1 else _between(at) for at in (x, y)]
        cells = plot.axes.pcolormesh(*edges, z, edgecolors="white" if trace.xgap else "face", lw=0.5, **paint)
    if trace.showscale is not False:
        plot.scale(cells, trace.colorbar)
    if template := re.fullmatch(r"%\{(z|text):?(.*)\}", trace.texttemplate or ""):
        for (row, column), value in np.ndenumerate(array(trace[template[1]])):
            if not np.isnan(z[row, column]):
                text = value if isinstance(value, str) else number(value, template[2] or "g")
                plot.label(text, x[column], y[row], "")


def _between(centres: np.ndarray) -> np.ndarray:
    middles = (centres[1:] + centres[:-1]) / 2
    return np.r_[2 * centres[0] - middles[0], middles, 2 * centres[-1] - middles[-1]]
