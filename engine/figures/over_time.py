"""Charts of risk over time: a patient's curves, and how well a model's curves hold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.arrays import Floats
from engine.bedside.curves import Curves
from engine.figures.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    axis,
    band,
    clipped,
    figure,
    line_style,
    plain,
    rule,
)
from engine.figures.survival import time_axis
from engine.review.time_scale import TimeScale
from engine.validation.calibration import calibration_curve
from engine.validation.estimates import Interval
from engine.validation.over_time import AtTime

_CAUSE_COLOURS = (VERMILION, BLUE, PURPLE, ORANGE, GREEN, SKY)
_HOVER = "%{y:.0f} in 100"
_SHARE = {"tickformat": ".2~%"}


def _tint(colour: str, opacity: float) -> str:
    return f"rgba({', '.join(str(int(colour[at : at + 2], 16)) for at in (1, 3, 5))}, {opacity})"


def _across(scale: TimeScale) -> dict[str, Any]:
    return time_axis(scale) | {"range": [0, scale.end]}


def stacked_curve(curves: Curves, row: Floats) -> go.Figure:
    """Of 100 such patients, how many have had each event by each time. The event lies lowest, with its range."""
    times = curves.grid
    risks, spans = 100 * curves.incidence(row[None], times)[0], curves.ranges(row[None], times)
    colours = [*np.resize(_CAUSE_COLOURS, risks.shape[1]), GREY]
    layers = zip([*curves.causes, "Event-free"], [*risks.T, 100 - risks.sum(axis=1)], colours, strict=True)
    tops = np.c_[risks.cumsum(axis=1), np.full(len(times), 100)]
    traces = [
        go.Scatter(
            x=times,
            y=tops[:, at],
            customdata=own,
            name=plain(clipped(name, 30)),
            mode="lines",
            line={"color": colour, "width": 0 if colour == GREY else 1.5 if at else 3},
            fill="tonexty" if at else "tozeroy",
            fillcolor=_tint(colour, 0.12 if colour == GREY else 0.4),
            hovertemplate="%{customdata:.0f} in 100",
        )
        for at, (name, own, colour) in enumerate(layers)
    ]
    for at, end in enumerate(() if spans is None else 100 * spans[:, 0]):
        line = {"color": VERMILION, "width": 1.5, "dash": "dot"}
        traces.append(
            go.Scatter(
                x=times, y=end, name="Range", mode="lines", line=line, showlegend=not at, hovertemplate=_HOVER
            )
        )
    chart = figure(traces, 320, xaxis=_across(curves.scale), yaxis=axis("Patients, in 100", range=[0, 100]))
    return chart.update_layout(shapes=[rule(curves.horizon)], legend_traceorder="normal")


def compared_curves(curves: Curves, risks: Mapping[str, Floats]) -> go.Figure:
    """The event's curve, on `curves.grid`, for several patients or several versions of one."""
    traces = [
        go.Scatter(
            x=curves.grid,
            y=100 * each,
            name=plain(clipped(name, 30)),
            mode="lines",
            line=line_style(at),
            hovertemplate=_HOVER,
        )
        for at, (name, each) in enumerate(risks.items())
    ]
    up = axis(f"{plain(clipped(curves.causes[0], 24))}, in 100", rangemode="tozero")
    return figure(
        traces, 320, xaxis=_across(curves.scale), yaxis=up, shapes=[rule(curves.horizon)], showlegend=True
    )


def figure_by_time(
    series: Mapping[str, Mapping[float, Interval]],
    reference: Mapping[float, float],
    scale: TimeScale,
    title: str,
) -> go.Figure:
    """Each model's figure at each time, with the first one's 95% band, and what no model would give."""
    first = next(iter(series.values()))
    _, low, high = np.array(list(first.values())).T
    traces = [band(list(first), low, high, BLUE)]
    for at, (name, values) in enumerate(series.items()):
        y = [each.value for each in values.values()]
        traces.append(
            go.Scatter(x=list(values), y=y, name=plain(name), mode="lines+markers", line=line_style(at))
        )
    none = {"name": "No model", "mode": "lines", "line": {"color": GREY, "dash": "dot"}}
    traces.append(go.Scatter(x=list(reference), y=list(reference.values()), **none))
    return figure(traces, 340, xaxis=time_axis(scale) | {"range": [0, 1.04 * scale.end]}, yaxis=axis(title))


def calibration_by_time(figures: Sequence[AtTime], scale: TimeScale) -> go.Figure:
    traces, top = [], 0.0
    for at, then in enumerate(figures):
        risks, (observed, _, _) = calibration_curve(then.held_out, 1)
        traces.append(
            go.Scatter(x=risks, y=observed, name=scale.spell(then.time), mode="lines", line=line_style(at))
        )
        top = min(1.0, max(top, 1.1 * risks.max(), 1.1 * observed.max()))
    traces.append(
        go.Scatter(x=[0, 1], y=[0, 1], name="Perfect", mode="lines", line={"color": GREY, "dash": "dot"})
    )
    across, up = (
        axis(title, range=[0, top], **_SHARE) for title in ("Risk given", "Share who had the event")
    )
    return figure(traces, 340, xaxis=across, yaxis=up)


def observed_and_predicted(figures: Sequence[AtTime], scale: TimeScale) -> go.Figure:
    observed = {then.time: then.observed for then in figures}
    chart = figure_by_time(
        {"Observed": observed}, {then.time: then.expected for then in figures}, scale, "Risk of the event"
    )
    chart.data[-1].update(name="Mean risk given", mode="lines+markers", line=line_style(1) | {"dash": "dash"})
    return chart.update_yaxes(rangemode="tozero", **_SHARE)
