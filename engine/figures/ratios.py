"""A forest plot of crude and adjusted ratios."""

import numpy as np
import plotly.graph_objects as go

from engine.figures.style import BLUE, GREY, axis, figure, plain, rows_axis, rule, whiskers
from engine.review.ratios import TermRatios

# From the finest up; the first that puts few enough ticks in view is used.
_TICKS = (
    (0.8, 0.85, 0.9, 0.95, 1, 1.05, 1.1, 1.15, 1.2, 1.25),
    (0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3),
    (0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5),
    (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20),
    (0.001, 0.01, 0.1, 1, 10, 100, 1000),
)


def ratio_forest(terms: list[TermRatios], measure: str, adjusted: bool, figures: list[str]) -> go.Figure:
    """On a log scale, with each term's `figures` at the right.

    One very wide interval runs off the edge, so that it does not squash the rest.
    """
    series = [("Crude", GREY if adjusted else BLUE, [each.crude for each in terms])]
    if adjusted:
        series.append(("Adjusted", BLUE, [each.adjusted for each in terms]))
    traces, ends = [], [1.0]
    for place, (name, colour, ratios) in enumerate(series):
        shown = {row: ratio[:3] for row, ratio in enumerate(ratios) if ratio}
        if not shown:
            continue
        points = whiskers(list(shown.values()))
        points["error_x"]["color"] = colour
        rows = np.array(list(shown)) + (0.32 * place - 0.16 if adjusted else 0)
        marker = {"color": colour, "size": 10, "symbol": "square" if colour == BLUE else "circle"}
        hover = "%{x:.2f}<extra>%{fullData.name}</extra>"
        traces.append(
            go.Scatter(y=rows, **points, name=name, mode="markers", marker=marker, hovertemplate=hover)
        )
        ends += [
            end
            for value, low, high in shown.values()
            for end in (max(low, value / 20), min(high, value * 20))
        ]
    low, high = min(ends), max(ends)
    ticks = next((each for each in _TICKS if each[0] <= low and high <= each[-1]), _TICKS[-1])
    margin = 0.04 * np.log10(high / low) + 0.005
    across = axis(
        f"{measure}, with 95% interval",
        type="log",
        tickvals=ticks,
        ticktext=[f"{tick:g}" for tick in ticks],
        range=[np.log10(low) - margin, np.log10(high) + margin],
    )
    labels = rows_axis([plain(each.term.label, 44) for each in terms])
    beside = {"x": 1, "xref": "paper", "xanchor": "left", "xshift": 10, "showarrow": False}
    heading = {"text": f"<b>{series[-1][0]}</b>", "y": 1, "yref": "paper", "yanchor": "bottom"}
    return figure(
        traces,
        120 + 40 * len(terms),
        xaxis=across,
        yaxis=labels,
        shapes=[rule(1)],
        showlegend=adjusted,
        annotations=[
            beside | heading,
            *(beside | {"text": text, "y": row} for row, text in enumerate(figures)),
        ],
        margin={"l": 10, "r": 25 + 8 * max(map(len, figures)), "t": 30, "b": 10},
    )
