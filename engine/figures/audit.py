"""The funnel plot and the risk-adjusted CUSUM."""

import numpy as np
import plotly.graph_objects as go

from engine.arrays import Codes, Mask
from engine.figures.style import BLUE, GREY, ORANGE, VERMILION, axis, clipped, figure, plain
from engine.statistics.monitoring import funnel_limits
from engine.validation.audit import LEVELS, Funnel, Monitoring

_MOST_NAMED = 12
_HEIGHT = 340


def funnel_plot(funnel: Funnel, shown: Mask) -> go.Figure:
    """All groups are named if they are few, and otherwise the furthest outside the limits."""
    expected, ratios, outside = funnel.expected[shown], funnel.ratios[shown], np.abs(funnel.outside[shown])
    names = np.array([plain(clipped(name, 24)) for name in funnel.names])[shown]
    widest = 1.12 * funnel.expected.max()
    across = np.geomspace(min(widest / 200, funnel.expected.min() + 0.01), widest, 80)
    traces = [_line([0, widest], [1, 1], GREY, "solid", showlegend=False)]
    for level, dash in zip(LEVELS, ("dot", "dash"), strict=True):
        low, high = funnel_limits(across, funnel.risk, level)
        traces += [
            _line(across, low, GREY, dash, name=f"{100 * level:g}% limits"),
            _line(across, high, GREY, dash, showlegend=False),
        ]
    named = np.zeros(len(names), bool)
    named[np.argsort(-np.abs(ratios - 1) * np.sqrt(expected))[:_MOST_NAMED]] = True
    points = go.Scatter(
        x=expected,
        y=ratios,
        mode="markers+text",
        text=np.where(named & ((outside > 0) | (len(names) <= _MOST_NAMED)), names, ""),
        textposition="top center",
        # Cut at the axis, the year 2002 would read as 002.
        cliponaxis=False,
        hovertext=names,
        hovertemplate="%{hovertext}: %{y:.2f}<extra></extra>",
        marker={"color": np.array([BLUE, ORANGE, VERMILION])[outside].tolist(), "size": 10},
        showlegend=False,
    )
    top = max(2, 1.15 * ratios.max(initial=0))
    return figure(
        [*traces, points],
        _HEIGHT,
        xaxis=axis("Expected events", range=[0, widest]),
        yaxis=axis("Observed / expected", range=[-0.03 * top, top]),
    )


def cusum_chart(found: Monitoring, shown: Codes, labels: list[str]) -> go.Figure:
    """Evidence of more events rises, and of fewer falls. `labels` date evenly spread ticks."""
    count, traces = len(found.event), []
    for chart, sign, colour, name in (
        (found.more, 1, VERMILION, "More events"),
        (found.fewer, -1, BLUE, "Fewer"),
    ):
        traces += [
            _line(
                np.r_[0, shown + 1], sign * np.r_[0, chart.values[shown]].round(3), colour, "solid", name=name
            ),
            _line([0, count], [sign * chart.limit] * 2, colour, "dash", showlegend=False),
        ]
    ticks = {"tickvals": np.linspace(1, count, len(labels)).tolist(), "ticktext": labels}
    return figure(traces, _HEIGHT, xaxis=axis("Patients in order", **ticks), yaxis=axis("CUSUM"))


def _line(x: object, y: object, colour: str, dash: str, **options: object) -> go.Scatter:
    line = {"color": colour, "dash": dash, "width": 1.8}
    return go.Scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip", **options)
