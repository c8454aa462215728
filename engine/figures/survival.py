"""Survival and cumulative incidence curves, over their numbers at risk."""

from collections.abc import Mapping
from typing import Any

import plotly.graph_objects as go

from engine.arrays import Floats
from engine.figures.style import FONT_SIZE, axis, band, clipped, figure, line_style, plain
from engine.review.time_scale import TimeScale

_PLOT_HEIGHT, _AXIS_HEIGHT, _ROW_HEIGHT = 250, 72, 20
_LONGEST_NAME = 24
# More bands than this hide each other, and the table has every interval.
_MOST_BANDS = 4


def time_axis(scale: TimeScale) -> dict[str, Any]:
    """An axis for times in the follow-up's own unit, labelled in the scale's."""
    drawn = axis(scale.unit.capitalize(), tickvals=scale.ticks.tolist(), ticktext=scale.labels)
    return drawn | {"title": drawn["title"] | {"standoff": 12}}


def curves_over_numbers_at_risk(
    curves: Mapping[str, Floats],
    at_risk: Mapping[str, list[str]],
    scale: TimeScale,
    title: str,
    stepped: bool,
) -> go.Figure:
    """Each curve is four rows: times, values, and their lower and upper limits. `at_risk` follows the ticks."""
    shape, traces = "hv" if stepped else "linear", []
    notes = [_margin_note("<b>At risk</b>", -1)]
    for row, (name, counts) in enumerate(at_risk.items()):
        style, label = line_style(row), plain(clipped(name, _LONGEST_NAME))
        notes.append(_margin_note(label, row) | {"font": {"color": style["color"], "size": FONT_SIZE}})
        notes += [_margin_note(count, row, tick) for tick, count in zip(scale.ticks, counts, strict=True)]
        if name not in curves:
            continue
        times, value, low, high = curves[name].round(5)
        if len(curves) <= _MOST_BANDS:
            traces.append(band(times, low, high, style["color"], shape))
        hover = "%{y:.1%}<extra>%{fullData.name}</extra>"
        line = style | {"shape": shape}
        traces.append(go.Scatter(x=times, y=value, name=label, line=line, mode="lines", hovertemplate=hover))
    longest = min(max(map(len, at_risk)), _LONGEST_NAME)
    below = _AXIS_HEIGHT + _ROW_HEIGHT * len(at_risk) + 10
    falls = any(curve[1, 0] for curve in curves.values())
    return figure(
        traces,
        _PLOT_HEIGHT + below,
        xaxis=time_axis(scale) | {"range": [0, scale.end * 1.01], "automargin": False},
        yaxis=axis(plain(title, 30), tickformat=".1~%", rangemode="normal" if falls else "tozero"),
        annotations=notes,
        margin={"l": max(100, 40 + 8 * longest), "r": 30, "t": 10, "b": below},
        showlegend=len(at_risk) > 1,
    )


def _margin_note(text: str, row: int, time: float | None = None) -> dict[str, Any]:
    """Text in a row under the axis: at a time, or else at the left."""
    place = {"x": 0, "xref": "paper", "xanchor": "right", "xshift": -30} if time is None else {"x": time}
    down = {"y": 0, "yref": "paper", "yanchor": "top", "yshift": -_AXIS_HEIGHT - _ROW_HEIGHT * row}
    return {"text": text, "showarrow": False, "font": {"size": FONT_SIZE}} | place | down
