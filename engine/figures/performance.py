"""Models' held-out performance as curves."""

import plotly.graph_objects as go

from engine.figures.style import GREY, SIDE_LEGEND, axis, figure, line_style
from engine.models.catalogue import BASELINE
from engine.validation import curves
from engine.validation.comparison import Validated


def roc_curves(results: list[Validated], code: int) -> go.Figure:
    models = [result for result in results if result.method.name != BASELINE]
    traces = [
        go.Scatter(
            x=[0, *curves.GRID],
            y=[0, *curves.roc(result.held_out, code)],
            name=result.method.label,
            line=line_style(at),
            mode="lines",
        )
        for at, result in enumerate(models)
    ]
    chance = go.Scatter(
        x=[0, 1], y=[0, 1], name="No model", line={"color": GREY, "dash": "dot"}, mode="lines"
    )
    return figure(
        [*traces, chance],
        height=440,
        xaxis=axis("False alarms (1 − specificity)", tickformat=".0%", range=[0, 1]),
        yaxis=axis("Cases caught (sensitivity)", tickformat=".0%", range=[0, 1.01]),
        legend=SIDE_LEGEND,
    )
