"""One patient's explanation."""

import numpy as np
import plotly.graph_objects as go

from engine.cohort.description import Variable
from engine.explain.shapley import Explanation
from engine.figures.style import BLUE, GREY, VERMILION, axis, figure, plain, rows_axis
from engine.models.training import Floats

_MOST_BARS = 10


def waterfall(why: Explanation, variables: list[Variable], row: Floats) -> go.Figure:
    """From the average patient's risk to this patient's, in patients per 100."""
    order = np.argsort(-np.abs(why.contributions), kind="stable")
    shown = order if len(order) <= _MOST_BARS else order[: _MOST_BARS - 1]
    labels = [
        f"{plain(variables[at].label, 32)}<br><b>{plain(variables[at].spell(row[at]), 32)}</b>"
        for at in shown
    ]
    steps = list(why.contributions[shown])
    if rest := len(order) - len(shown):
        labels.append(f"{rest} other variables")
        steps.append(why.contributions[order[len(shown) :]].sum())
    # Rounding the running total, and not each step, makes the printed steps add up to the printed risk.
    running = np.array([why.baseline, *(why.baseline + np.cumsum(steps))[:-1], why.risk])
    tenths = np.round(1000 * running)
    text = [
        f"{tenths[0] / 10:.1f}",
        *(f"{step / 10:+.1f}" for step in np.diff(tenths)),
        f"{tenths[-1] / 10:.1f}",
    ]
    trace = go.Waterfall(
        orientation="h",
        y=list(range(len(steps) + 2)),
        x=[100 * why.baseline, *(100 * step for step in steps), 100 * why.risk],
        measure=["absolute", *["relative"] * len(steps), "total"],
        text=text,
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
        increasing={"marker": {"color": VERMILION}},
        decreasing={"marker": {"color": BLUE}},
        totals={"marker": {"color": GREY}},
        connector={"line": {"color": GREY, "width": 1}},
    )
    reach = 100 * max(running.max(), 0.01)
    return figure(
        [trace],
        height=80 + 42 * (len(steps) + 2),
        xaxis=axis("Risk, in 100", range=[min(0, 100 * running.min() - 0.13 * reach), 1.13 * reach]),
        yaxis=rows_axis(["Average patient", *labels, "<b>This patient</b>"]),
        showlegend=False,
    )
