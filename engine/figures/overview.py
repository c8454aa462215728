"""SHAP values across the cohort. The beeswarm and dependence plots hold patients' values."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.cohort.metadata import Cohort
from engine.explain.overview import Overview
from engine.figures.style import (
    BLUE,
    PALE,
    PURPLE,
    VERMILION,
    axis,
    clipped,
    figure,
    plain,
    ranked_bars,
    rows_axis,
    rule,
)

_MOST_ROWS = 14
_POINTS = "Change in risk, per 100"


def by_importance(overview: Overview) -> list[int]:
    return np.argsort(-overview.importance, kind="stable").tolist()


def _labels(overview: Overview, cohort: Cohort, places: list[int]) -> list[str]:
    return [cohort.metadata.variables[overview.variables[at]].label for at in places]


def importance(overview: Overview, cohort: Cohort) -> go.Figure:
    top = by_importance(overview)[:_MOST_ROWS]
    return ranked_bars(
        _labels(overview, cohort, top),
        np.array([float(f"{each:.3g}") for each in 100 * overview.importance[top]]),
        "Mean change in risk, per 100",
    )


def beeswarm(overview: Overview, cohort: Cohort) -> go.Figure:
    top = by_importance(overview)[:_MOST_ROWS]
    x = 100 * np.array(overview.contributions)[:, top]
    shade = (
        pd.DataFrame(cohort.X[overview.rows][:, np.array(overview.variables)[top]]).rank(pct=True).to_numpy()
    )
    # Points with nearly the same value fan out above and below their row.
    bins = pd.DataFrame(np.round(60 * x / max(np.ptp(x), 1e-9)))
    turn = bins.apply(lambda column: column.groupby(column).cumcount()).to_numpy()
    offset = (turn + 1) // 2 * np.where(turn % 2, 1, -1)
    y = np.arange(len(top)) + 0.38 * offset / np.maximum(np.abs(offset).max(axis=0), 4)
    blank = np.isnan(shade)
    scale = {
        "colorscale": [[0, BLUE], [0.5, PURPLE], [1, VERMILION]],
        "cmin": 0,
        "cmax": 1,
        "colorbar": {"tickvals": [0, 1], "ticktext": ["Low", "High"], "thickness": 10},
    }
    traces = [
        go.Scatter(
            x=x[blank], y=y[blank], mode="markers", marker={"color": PALE, "size": 5}, hoverinfo="skip"
        ),
        go.Scatter(
            x=x[~blank],
            y=y[~blank],
            mode="markers",
            marker={"color": shade[~blank], "size": 6, **scale},
            hoverinfo="skip",
        ),
    ]
    rows = rows_axis([plain(clipped(label, 36)) for label in _labels(overview, cohort, top)])
    return figure(
        traces,
        max(240, 80 + 25 * len(top)),
        xaxis=axis(_POINTS),
        yaxis=rows,
        shapes=[rule(0)],
        showlegend=False,
    )


def dependence(overview: Overview, cohort: Cohort, place: int) -> go.Figure:
    variable = cohort.metadata.variables[overview.variables[place]]
    values, y = (
        cohort.X[overview.rows, overview.variables[place]],
        100 * np.array(overview.contributions)[:, place],
    )
    x = [plain(variable.spell(value)) for value in values] if variable.kind == "category" else values
    points = go.Scatter(
        x=x, y=y, mode="markers", marker={"color": BLUE, "size": 8, "opacity": 0.6}, hoverinfo="skip"
    )
    kind = "category" if variable.kind == "category" else "linear"
    return figure(
        [points], 320, xaxis=axis(plain(variable.title), type=kind), yaxis=axis(_POINTS, zeroline=True)
    )
