"""The papers' findings as figures."""

import plotly.graph_objects as go

from engine.figures.style import BLUE, GREY, ORANGE, VERMILION, axis, figure, line_style, plain, rows_axis
from engine.papers import Gap
from engine.papers.findings import Bars, Heatmap, Lines


def optimism(gaps: list[Gap]) -> go.Figure:
    rows, validated = list(range(len(gaps))), [gap.validated_auroc for gap in gaps]
    errors = {
        "array": [each.high - each.value for each in validated],
        "arrayminus": [each.value - each.low for each in validated],
        "thickness": 2,
        "width": 0,
    }
    shared = {"y": rows, "mode": "markers", "hovertemplate": "%{x:.2f}<extra></extra>"}
    traces = [
        go.Scatter(
            x=[each.value for each in validated],
            name="Validated, with 95% interval",
            error_x=errors,
            marker={"color": BLUE, "size": 13},
            **shared,
        ),
        go.Scatter(
            x=[gap.published_auroc for gap in gaps],
            name="As published",
            marker={"color": VERMILION, "size": 13, "symbol": "diamond"},
            **shared,
        ),
    ]
    chance = {
        "type": "line",
        "x0": 0.5,
        "x1": 0.5,
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "line": {"color": GREY, "dash": "dot"},
    }
    labels = [gap.label for gap in gaps]
    return figure(
        traces,
        100 + 40 * len(gaps),
        xaxis=axis("AUROC (0.5 is a coin toss)"),
        yaxis=rows_axis(labels) | {"showgrid": True},
        shapes=[chance],
    )


def draw(panel: Lines | Bars | Heatmap) -> go.Figure:
    if isinstance(panel, Lines):
        return _lines(panel)
    if isinstance(panel, Heatmap):
        return _heatmap(panel)
    bars = go.Bar(x=panel.values, orientation="h", marker_color=BLUE, hoverinfo="x")
    labels = [plain(label[:36]) for label in panel.labels]
    return figure([bars], max(240, 80 + 23 * len(labels)), xaxis=axis(panel.x), yaxis=rows_axis(labels))


def _lines(panel: Lines) -> go.Figure:
    traces = [
        go.Scatter(
            x=x, y=y, name=plain(name), line=line_style(at), mode="lines+markers" if len(x) <= 15 else "lines"
        )
        for at, (name, (x, y)) in enumerate(panel.series.items())
    ]
    ticks = {}
    if panel.ticks:
        ticks = {
            "tickvals": traces[0].x,
            "ticktext": [plain(f"+ {tick[:22]}") for tick in panel.ticks],
            "tickangle": -60,
        }
    return figure(
        traces,
        480 if ticks else 380,
        xaxis=axis(panel.x, **ticks),
        yaxis=axis(panel.y),
        showlegend=len(traces) > 1,
    )


def _heatmap(panel: Heatmap) -> go.Figure:
    shared = {
        "z": panel.values,
        "colorbar": {"title": {"text": panel.z, "side": "right"}, "thickness": 12},
        "hoverinfo": "z",
    }
    if not panel.points:
        rows, columns = (
            [plain(str(label)[:24]) for label in labels] for labels in (panel.rows, panel.columns)
        )
        across = axis(
            tickvals=list(range(len(columns))),
            ticktext=columns,
            tickangle=-60,
            showgrid=False,
            tickfont={"size": 12},
        )
        down = rows_axis(rows) | {"tickfont": {"size": 12}}
        return figure(
            [go.Heatmap(colorscale="Cividis", **shared)],
            190 + 16 * max(len(rows), 12),
            xaxis=across,
            yaxis=down,
        )
    styles = (("white", "circle", 8), (ORANGE, "square", 8), (VERMILION, "star", 16))
    points = [
        go.Scatter(
            x=x,
            y=y,
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": size, "line": {"color": "black", "width": 1}},
        )
        for (name, (x, y)), (colour, symbol, size) in zip(panel.points.items(), styles, strict=False)
    ]
    surface = go.Contour(
        x=panel.columns, y=panel.rows, colorscale="Cividis", line={"width": 0}, ncontours=30, **shared
    )
    return figure(
        [surface, *points],
        xaxis=axis(panel.x, type="log", dtick=1, exponentformat="power"),
        yaxis=axis(panel.y, type="log", dtick=1),
    )
