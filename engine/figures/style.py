"""One chart style. The colours are Okabe and Ito's, which stay distinct for colour-blind readers."""

import html
import textwrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
GREY, PALE = "#7D8B92", "#B9C6CC"
SERIES = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)
_DASHES = ("solid", "dash", "dot", "dashdot")

FONT_SIZE = 15
_GRID = "rgba(125, 139, 146, 0.22)"


def line_style(index: int) -> dict[str, Any]:
    """Once the colours run out, dashes tell the lines apart."""
    return {
        "color": SERIES[index % len(SERIES)],
        "dash": _DASHES[index // len(SERIES) % len(_DASHES)],
        "width": 2.5,
    }


def plain(text: str, width: int | None = None) -> str:
    """Users' text for a label. Plotly reads tags in labels, and some of them fetch."""
    lines = textwrap.wrap(text, width, max_lines=2, placeholder="…") if width else [text]
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def clipped(text: str, length: int) -> str:
    """Without its middle, since labels such as "Creatinine, last" differ at either end."""
    return text if len(text) <= length else f"{text[: length - 9].rstrip()}…{text[-8:]}"


def axis(title: str | None = None, **options: Any) -> dict[str, Any]:
    font = {"size": FONT_SIZE}
    style = {"gridcolor": _GRID, "zeroline": False, "automargin": True, "fixedrange": True, "tickfont": font}
    return style | {"ticklabelstandoff": 4, "title": {"text": title, "font": font}} | options


def rows_axis(labels: list[str]) -> dict[str, Any]:
    """One row for each label, from the top. Rows are numbered, so that two with one label stay two."""
    rows = list(range(len(labels)))
    return axis(tickvals=rows, ticktext=labels, range=[len(labels) - 0.5, -0.5], showgrid=False)


def figure(traces: list[Any], height: int = 380, **layout: Any) -> go.Figure:
    """Text takes its colour from the page, so a figure suits light and dark alike."""
    base = {
        "height": height,
        "font": {"size": FONT_SIZE},
        "margin": {"l": 10, "r": 15, "t": 10, "b": 10},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "font": {"size": FONT_SIZE}},
        "template": "none",
    }
    return go.Figure(traces, base | layout)


def enlarged(chart: go.Figure) -> go.Figure:
    """A copy to be read from the back of a room, which fits a slide."""
    font, height = {"size": 20}, chart.layout.height
    if chart.layout.xaxis.visible is False:
        return go.Figure(chart).update_layout(height=min(height, 520))
    axes = {"tickfont": font, "title_font": font}
    larger = go.Figure(chart).update_xaxes(**axes).update_yaxes(**axes)
    return larger.update_layout(font=font, legend_font=font, height=min(max(1.25 * height, 240), 450))


def share_grid(shares: Any, rows: list[str], columns: list[str]) -> go.Figure:
    """Shares from 0 to 1 as shaded cells with their percentages."""
    cells = go.Heatmap(
        z=shares,
        zmin=0,
        zmax=1,
        colorscale=[[0, "#F1F5F7"], [1, SKY]],
        textfont={"color": "#17272E"},
        showscale=False,
        texttemplate="%{z:.0%}",
        hoverinfo="skip",
        xgap=2,
        ygap=2,
    )
    across = axis(
        tickvals=list(range(len(columns))),
        ticktext=[plain(each, 20) for each in columns],
        side="top",
        showgrid=False,
    )
    return figure(
        [cells],
        70 + 26 * len(rows),
        xaxis=across,
        yaxis=rows_axis([plain(clipped(each, 40)) for each in rows]),
    )


def band(x: Any, low: Any, high: Any, colour: str, shape: str = "linear") -> go.Scatter:
    """A 95% band, drawn behind its line."""
    if shape == "hv":
        x, low, high = np.repeat(x, 2)[1:], np.repeat(low, 2)[:-1], np.repeat(high, 2)[:-1]
    outline = {"x": [*x, *x[::-1]], "y": [*high, *low[::-1]], "mode": "none", "fill": "toself"}
    return go.Scatter(**outline, fillcolor=colour, opacity=0.16, showlegend=False, hoverinfo="skip")


def whiskers(intervals: Any, along: str = "x") -> dict[str, Any]:
    """A scatter's values and error bars, from (value, low, high) triples."""
    value, low, high = np.array(intervals, float).T
    return {
        along: value,
        f"error_{along}": {
            "array": high - value,
            "arrayminus": value - low,
            "thickness": 2,
            "width": 0,
            "color": BLUE,
        },
    }


def rule(x: float) -> dict[str, Any]:
    """A vertical line of reference."""
    return {
        "type": "line",
        "x0": x,
        "x1": x,
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "line": {"color": GREY, "dash": "dot"},
    }


def ranked_bars(labels: list[str], values: Any, title: str) -> go.Figure:
    bars = go.Bar(x=values, orientation="h", marker_color=BLUE, hoverinfo="x")
    rows = rows_axis([plain(clipped(label, 36)) for label in labels])
    return figure([bars], max(240, 80 + 25 * len(labels)), xaxis=axis(title), yaxis=rows)
