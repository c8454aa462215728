"""One variable, or two against each other.

A point that stands for a row carries its position as `customdata`, and a chart has a limited number of them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.arrays import Codes, Floats
from engine.figures.style import BLUE, GREY, PALE, SERIES, VERMILION, axis, clipped, figure, plain, rows_axis

MOST_POINTS = 1_500
_HEIGHT = 340
_BINS = 30
# Between BLUE and SKY, so that a faint point shows on a dark page too.
_POINT = "#2B93CE"
_SHADES = (*SERIES, GREY, "#6A4C93", "#8C6D31", "#B5CF6B", "#AD494A", PALE, "#17272E")


@dataclass(frozen=True)
class Scale:
    """A number's axis. A logarithmic one is drawn as logarithms with ticks of its own, so that bars suit it too.

    `offset` is added first, to give 0 a place.
    """

    title: str
    logarithmic: bool = False
    offset: float = 0.0

    @classmethod
    def suiting(cls, title: str, values: Floats, logarithmic: bool) -> Scale:
        """Negative values get a plain scale, whatever is asked for."""
        if not logarithmic or values.min() < 0 or not values.any():
            return cls(title)
        return cls(title, True, 0.0 if values.all() else 10 ** np.floor(np.log10(values[values > 0].min())))

    def placed(self, values: Floats) -> Floats:
        return np.log10(values + self.offset) if self.logarithmic else values

    def value_at(self, places: Floats) -> Floats:
        return 10**places - self.offset if self.logarithmic else places

    def axis(self, values: Floats) -> dict[str, Any]:
        if not self.logarithmic:
            return axis(plain(self.title), exponentformat="none")
        low, high = self.placed(np.array([values.min(), values.max()]))
        steps = (1,) if high - low > 3 else (1, 2, 5) if high - low > 0.8 else range(1, 10)
        ticks = [step * 10.0**power for power in range(int(np.floor(low)), int(high) + 2) for step in steps]
        ticks = [0, *ticks] if self.offset else ticks
        text = [f"{tick:,.10g}" for tick in ticks]
        return axis(plain(f"{self.title}, log scale"), tickvals=self.placed(np.array(ticks)), ticktext=text)


def drawn_rows(positions: Codes, *columns: Floats, most: int = MOST_POINTS) -> Codes:
    """Those to draw as points: all if they are few, or else the extremes of each column and a random sample."""
    if len(positions) <= most:
        return positions
    ends = max(most // 40, 1)
    extreme = [
        np.argpartition(sign * column[positions], ends)[:ends] for column in columns for sign in (1, -1)
    ]
    some = np.random.default_rng(0).choice(len(positions), most - ends * len(extreme), replace=False)
    return positions[np.unique(np.concatenate([some, *extreme]))]


def bin_edges(values: Floats) -> Floats:
    """Round edges, with whole numbers in the middle of their bars."""
    low, high = values.min(), values.max()
    rough = (high - low) / np.clip(2 * len(values) ** (1 / 3), 8, _BINS) or 1.0
    power = 10 ** np.floor(np.log10(rough))
    width = power * next(step for step in (1, 2, 5, 10) if step * power >= rough * 0.8)
    if width <= 1 and not np.any(values % 1):
        return np.arange(low - 0.5, high + 1)
    return (width * np.arange(np.floor(low / width), np.floor(high / width) + 2)).round(12)


def histogram(
    edges: Floats, counts: Floats, scale: Scale, values: Floats, rows: Codes, numbers: Codes
) -> go.Figure:
    """`rows` are drawn as points under the bars, and `numbers` are every row's in the file."""
    ends = scale.value_at(edges)
    bars = go.Bar(
        x=(edges[1:] + edges[:-1]) / 2,
        y=counts,
        width=0.94 * np.diff(edges),
        marker_color=BLUE,
        hovertext=[
            f"{n:,.0f} from {a:.4g} to under {b:.4g}" for n, a, b in zip(counts, ends, ends[1:], strict=False)
        ],
        hoverinfo="text",
        unselected={"marker": {"opacity": 1}},
    )
    under = -counts.max() * (0.07 + 0.04 * _jitter(len(rows)))
    points = _points(scale.placed(values[rows]), under, rows, numbers, values)
    up = axis("Rows", tickvals=bin_edges(np.array([0.0, counts.max(), 0.5]))[::2].round())
    across = scale.axis(ends) | {"showgrid": False}
    return figure([bars, points], _HEIGHT, xaxis=across, yaxis=up, showlegend=False)


def count_bars(names: list[str], counts: Codes, texts: list[str]) -> go.Figure:
    bars = go.Bar(
        x=counts,
        y=list(range(len(names))),
        orientation="h",
        marker_color=BLUE,
        hovertext=texts,
        hoverinfo="text",
    )
    return figure([bars], _rows_height(names), xaxis=axis("Rows"), yaxis=_named_rows(names))


def box_plots(
    names: list[str],
    spreads: Floats,
    scale: Scale,
    values: Floats,
    groups: Codes,
    rows: Codes,
    numbers: Codes,
) -> go.Figure:
    """`spreads` is [group, lower quartile, median or upper quartile], drawn over the points of `rows`."""
    traces = [
        _points(scale.placed(values[rows]), groups[rows] + 0.26 * _jitter(len(rows)), rows, numbers, values)
    ]
    for at, (low, middle, high) in enumerate(scale.placed(spreads)):
        if not np.isnan(middle):
            top, bottom = at - 0.33, at + 0.33
            outline = {"x": [low, high, high, low, low], "y": [top, top, bottom, bottom, top]}
            shared = {"mode": "lines", "hoverinfo": "skip"}
            traces.append(go.Scatter(**outline, line={"color": VERMILION, "width": 1.5}, **shared))
            traces.append(
                go.Scatter(x=[middle] * 2, y=[top, bottom], line={"color": VERMILION, "width": 4}, **shared)
            )
    across = scale.axis(np.r_[values[rows], spreads[~np.isnan(spreads)]])
    return figure(traces, _rows_height(names), xaxis=across, yaxis=_named_rows(names), showlegend=False)


def share_bars(groups: list[str], levels: list[str], counts: Floats, title: str) -> go.Figure:
    """`counts` is [group, level]. Each group's bar is split by level."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    traces = [
        go.Bar(
            x=shares[:, at],
            y=list(range(len(groups))),
            orientation="h",
            name=plain(clipped(level, 24)),
            marker_color=_SHADES[at % len(_SHADES)],
            hovertemplate="%{x:.0%}",
            text=[f"{share:.0%}" if share >= 0.05 else "" for share in shares[:, at]],
            textposition="inside",
        )
        for at, level in enumerate(levels)
    ]
    across = axis(plain(f"{title}, share of each group"), tickformat=".0%", range=[0, 1])
    drawn = figure(traces, _rows_height(groups), xaxis=across, yaxis=_named_rows(groups), barmode="stack")
    return drawn.update_layout(showlegend=True, legend_traceorder="normal")


def scatter_plot(
    scales: tuple[Scale, Scale], x: Floats, y: Floats, medians: Floats, rows: Codes, numbers: Codes
) -> go.Figure:
    """`medians` is [part, x or y], drawn as a line through the points of `rows`."""
    across, up = scales
    points = _points(across.placed(x[rows]), up.placed(y[rows]), rows, numbers, x, y)
    trend = go.Scatter(
        x=across.placed(medians[:, 0]),
        y=up.placed(medians[:, 1]),
        mode="lines" if len(rows) else "lines+markers",
        line={"color": VERMILION, "width": 3},
        hoverinfo="skip",
    )
    xaxis, yaxis = across.axis(np.r_[x[rows], medians[:, 0]]), up.axis(np.r_[y[rows], medians[:, 1]])
    return figure([points, trend], _HEIGHT, xaxis=xaxis, yaxis=yaxis, showlegend=False)


def _points(x: Floats, y: Floats, rows: Codes, numbers: Codes, *columns: Floats) -> go.Scatter:
    cells = zip(numbers[rows].tolist(), *(column[rows].tolist() for column in columns), strict=True)
    return go.Scatter(
        x=x,
        y=y,
        mode="markers",
        marker={"color": _POINT, "size": 7, "opacity": 0.7 if len(rows) < 300 else 0.35},
        customdata=rows.tolist(),
        hovertext=np.array(
            [f"Row {row}: {', '.join(f'{each:,.8g}' for each in values)}" for row, *values in cells]
        ),
        hoverinfo="text",
    )


def _jitter(count: int) -> Floats:
    return np.random.default_rng(0).uniform(-1, 1, count)


def _rows_height(names: list[str]) -> int:
    return int(np.clip(110 + 60 * len(names), 240, max(_HEIGHT, 90 + 28 * len(names))))


def _named_rows(names: list[str]) -> dict[str, Any]:
    return rows_axis([plain(clipped(name, 28)) for name in names])
