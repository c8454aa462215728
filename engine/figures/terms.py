"""A model file's figures: a plot of each term, and one patient's curves and contributions."""

import numpy as np
import plotly.graph_objects as go

from engine.additive.form import HazardsForm
from engine.arrays import Floats
from engine.bedside.portable.model_file import ModelFile
from engine.bedside.portable.scoring import contributions, log_odds_ratios
from engine.figures.style import BLUE, GREY, VERMILION, axis, clipped, figure, line_style, plain, ranked_bars

_ACROSS, _ROW_HEIGHT, _STEPS, _MOST_BARS = 3, 215, 40, 12
_TICKS = [0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 100]
_FINE_TICKS = [0.5, 0.67, 0.8, 1, 1.25, 1.5, 2]


def term_plots(model: ModelFile, columns: list[int]) -> go.Figure:
    """On one scale, so that the steepest matters most. A number runs over its usual range."""
    across = min(_ACROSS, len(columns))
    down, traces, layout, reach = -(-len(columns) // across), [], {}, [0.0]
    height = _ROW_HEIGHT * down + 30
    for place, at in enumerate(columns):
        item, name = model.inputs[at], str(place + 1) if place else ""
        low, _, high = item.usual or (0, 0, len(item.levels) - 1)
        grid = np.linspace(low, high, len(item.levels) or _STEPS)
        reach += (ratios := log_odds_ratios(model, at, grid)).tolist()
        look = {
            "mode": "markers" if item.levels or low == high else "lines",
            "line": {"color": BLUE, "width": 3},
        }
        on = {"xaxis": f"x{name}", "yaxis": f"y{name}", "showlegend": False}
        ends = [low - 0.5, high + 0.5] if item.levels else [low, high]
        traces += [
            go.Scatter(
                x=ends, y=[1, 1], mode="lines", line={"color": GREY, "dash": "dot"}, hoverinfo="skip", **on
            ),
            go.Scatter(
                x=grid,
                y=np.exp(ratios),
                marker_size=11,
                hovertemplate="%{y:.2f}<extra></extra>",
                **look,
                **on,
            ),
        ]
        row, column = divmod(place, across)
        room = 44 // max(len(item.levels), 1)
        levels = {"tickvals": grid, "ticktext": [plain(level, max(room, 4)) for level in item.levels]}
        layout[f"xaxis{name}"] = axis(
            plain(clipped(item.title, 34)),
            domain=[(column + 0.02) / across, (column + 0.92) / across],
            anchor=f"y{name}",
            **(levels | {"tickangle": 0, "showgrid": False} if item.levels else {}),
        )
        domain = [1 - (row + 0.62) / down, 1 - row / down]
        layout[f"yaxis{name}"] = axis(
            None if column else "Odds ratio", domain=domain, anchor=f"x{name}", showticklabels=not column
        )
    ends = [(min(reach) - 0.1) / np.log(10), (max(reach) + 0.1) / np.log(10)]
    ticks = _FINE_TICKS if np.abs(reach).max() < np.log(2) else _TICKS
    for key in (key for key in layout if key.startswith("y")):
        layout[key] |= {
            "type": "log",
            "range": ends,
            "tickvals": ticks,
            "ticktext": [f"{each:g}" for each in ticks],
        }
    return figure(traces, height, **layout)


def contribution_bars(model: ModelFile, row: Floats) -> go.Figure:
    (parts,) = contributions(model, row[None])
    order = np.argsort(-np.abs(parts), kind="stable")[:_MOST_BARS]
    labels = [f"{model.inputs[at].label}: {model.inputs[at].spell(row[at])}" for at in order]
    colours = [VERMILION if part > 0 else BLUE for part in parts[order]]
    title = "Adds to the log odds, against a typical patient"
    return ranked_bars(labels, parts[order], title).update_traces(marker_color=colours)


def file_curves(model: ModelFile, form: HazardsForm, row: Floats) -> go.Figure:
    times = [0, *form.times]
    traces = [
        go.Scatter(
            x=times, y=risks, name=plain(cause.name), mode="lines", line=line_style(at), showlegend=True
        )
        for at, (cause, risks) in enumerate(zip(form.causes, model.curves(row, times)[0].T, strict=True))
    ]
    risk = axis("Risk", rangemode="tozero", tickformat=".2~%")
    return figure(traces, 280, xaxis=axis(str(model.time_unit).capitalize()), yaxis=risk)
