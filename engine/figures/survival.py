"""Kaplan-Meier curves."""

from typing import Any

import plotly.graph_objects as go

from engine.figures.style import BLUE, ORANGE, VERMILION, axis, band, figure
from engine.review.time_scale import TimeScale
from engine.validation.survival import MARKED, RISK_GROUPS, SurvivalCurves

_STYLES = dict(zip(RISK_GROUPS, ((BLUE, "solid"), (ORANGE, "dash"), (VERMILION, "solid")), strict=True))


def kaplan_meier(curves: SurvivalCurves, unit: str) -> go.Figure:
    traces = []
    for name, (value, low, high) in curves.event_free.items():
        colour, dash = _STYLES[name]
        line = {"color": colour, "dash": dash, "width": 3, "shape": "hv"}
        traces += [
            band(curves.times, low, high, colour, "hv"),
            # From 100%, so that events on day 0 show as a drop.
            go.Scatter(x=[0, *curves.times], y=[1, *value], name=name, line=line, mode="lines"),
        ]
    across = axis(unit.capitalize(), tickvals=curves.times[MARKED].round(1))
    return figure(traces, xaxis=across, yaxis=axis("Free of the event", tickformat=".0%"))


def time_axis(scale: TimeScale) -> dict[str, Any]:
    """An axis for times in the follow-up's own unit, labelled in the scale's."""
    return axis(scale.unit.capitalize(), tickvals=scale.ticks.tolist(), ticktext=scale.labels)
