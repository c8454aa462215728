"""A cohort before any model."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.figures.style import (
    BLUE,
    VERMILION,
    axis,
    clipped,
    figure,
    plain,
    rows_axis,
    share_grid,
)

_MOST_ROWS = 25


def missingness(shares: pd.DataFrame, labels: dict[str, str]) -> go.Figure:
    """`shares` is [variable, group]; the variables whose gaps differ most between groups come first."""
    shares = shares[shares.any(axis=1)]
    interest = shares.max(axis=1) - shares.min(axis=1) + 0.01 * shares.mean(axis=1)
    shown = shares.loc[interest.sort_values(ascending=False, kind="stable").index[:_MOST_ROWS]]
    return share_grid(shown.to_numpy(), [labels[at] for at in shown.index], list(shown.columns))


def correlation_map(matrix: pd.DataFrame, labels: dict[str, str]) -> go.Figure:
    """The variables with the strongest correlations, in the file's order."""
    strongest = (matrix.abs() - np.eye(len(matrix))).max().fillna(0)
    shown = matrix.index[matrix.index.isin(strongest.nlargest(_MOST_ROWS).index)]
    names, small = [plain(clipped(labels[at], 26)) for at in shown], {"size": 13}
    scale = [[0, BLUE], [0.5, "#F4F6F7"], [1, VERMILION]]
    cells = go.Heatmap(
        z=matrix.loc[shown, shown],
        zmin=-1,
        zmax=1,
        colorscale=scale,
        colorbar={"thickness": 12},
        hovertemplate="%{z:.2f}<extra></extra>",
    )
    across = axis(
        tickvals=list(range(len(names))), ticktext=names, tickangle=-60, showgrid=False, tickfont=small
    )
    return figure([cells], 200 + 18 * len(names), xaxis=across, yaxis=rows_axis(names) | {"tickfont": small})


def rate_over_time(rates: pd.DataFrame, calendar: str) -> go.Figure:
    errors = {"array": rates["high"] - rates["rate"], "arrayminus": rates["rate"] - rates["low"], "width": 0}
    counts = [f"{events:,} of {rows:,}" for rows, events in zip(rates["rows"], rates["events"], strict=True)]
    line = go.Scatter(
        x=list(rates.index),
        y=rates["rate"],
        error_y=errors,
        mode="lines+markers",
        line={"color": BLUE, "width": 3},
        text=counts,
        hoverinfo="text",
    )
    rate = axis("Event rate, with 95% interval", tickformat=".0%", rangemode="tozero")
    return figure([line], xaxis=axis(plain(calendar), type="category", showgrid=False), yaxis=rate)
