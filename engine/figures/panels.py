"""The papers' findings as exhibits."""

from functools import partial

import plotly.graph_objects as go

from engine.exhibit import Exhibit
from engine.figures.style import (
    BLUE,
    ORANGE,
    VERMILION,
    axis,
    clipped,
    figure,
    line_style,
    plain,
    ranked_bars,
    rows_axis,
    rule,
    whiskers,
)
from engine.papers import OptimismGap
from engine.papers.findings import AnyFinding, Bars, Equation, Grid, Heatmap, Lines, Workbook

_WIDEST_HALF_TABLE = 4


def optimism(gaps: list[OptimismGap]) -> go.Figure:
    shared = {"y": list(range(len(gaps))), "mode": "markers", "hovertemplate": "%{x:.2f}<extra></extra>"}
    validated = whiskers([gap.validated_auroc for gap in gaps])
    diamond = {"color": VERMILION, "size": 13, "symbol": "diamond"}
    traces = [
        go.Scatter(
            **validated, name="Validated, with 95% interval", marker={"color": BLUE, "size": 13}, **shared
        ),
        go.Scatter(
            x=[gap.published_auroc for gap in gaps],
            name="The paper's protocol, on your patients",
            marker=diamond,
            **shared,
        ),
    ]
    rows = rows_axis([gap.label for gap in gaps]) | {"showgrid": True}
    return figure(
        traces, 100 + 40 * len(gaps), xaxis=axis("AUROC (0.5 is a coin toss)"), yaxis=rows, shapes=[rule(0.5)]
    )


def as_exhibit(found: AnyFinding) -> Exhibit:
    titled = partial(Exhibit, found.title, found.note)
    match found:
        case Grid():
            return titled(rows=found.rows, half=len(found.rows[0]) <= _WIDEST_HALF_TABLE)
        case Equation():
            return titled(formula=found.text, latex=found.latex)
        case Workbook():
            return titled(file=("formula.xlsx", found.content), half=True)
        case Bars():
            return titled(figure=ranked_bars(found.labels, found.values, found.x))
        case Lines():
            return titled(figure=_lines(found))
        case Heatmap():
            return titled(figure=_heatmap(found), half=False)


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
            "ticktext": [plain(f"+ {clipped(tick, 22)}") for tick in panel.ticks],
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
            [plain(clipped(str(label), 30)) for label in labels] for labels in (panel.rows, panel.columns)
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
            [go.Heatmap(colorscale=[[0, "#F1F5F7"], [1, BLUE]], zmin=0, xgap=1, ygap=1, **shared)],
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
