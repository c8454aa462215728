"""A cohort before any model."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.figures.style import (
    BLUE,
    GREEN,
    PURPLE,
    SERIES,
    VERMILION,
    axis,
    figure,
    plain,
    rows_axis,
    share_grid,
)
from engine.review.tallies import Rows, Tallies

_BINS = 24
_MOST_LEVELS = 15
_MOST_ROWS = 25


def distribution(tallies: Tallies, at: int, rows: Rows) -> go.Figure:
    """The share of each outcome's rows at each value, so that a rare outcome is as visible as a common one."""
    cohort = tallies.cohort.metadata
    variable = cohort.variables[at]
    values, counts, _ = tallies.of(at, rows & (tallies.cohort.weights > 0))
    present = counts.any(axis=0)
    values, counts = values[present], counts[:, present]
    totals = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if variable.kind == "category" or len(values) <= _MOST_LEVELS:
        shown = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_MOST_LEVELS])
        x, shares = [plain(variable.spell(value), 16) for value in values[shown]], counts[:, shown] / totals
        across = axis(plain(variable.title), type="category")
    else:
        low, high = np.quantile(values, [0.005, 0.995], weights=counts.sum(axis=0), method="inverted_cdf")
        edges = np.histogram_bin_edges([low, high], _BINS)
        shares = (
            np.array([np.histogram(values.clip(low, high), edges, weights=each)[0] for each in counts])
            / totals
        )
        x, across = ((edges[1:] + edges[:-1]) / 2).tolist(), axis(plain(variable.title))
    others = iter([BLUE, GREEN, PURPLE, *SERIES[4:]] * 3)
    traces = [
        go.Bar(
            x=x, y=share, name=plain(name), marker_color=VERMILION if code == cohort.event else next(others)
        )
        for code, (name, share) in enumerate(zip(cohort.class_labels, shares, strict=True))
    ]
    return figure(
        traces, xaxis=across, yaxis=axis("Share of that outcome's rows", tickformat=".0%"), bargap=0.12
    )


def missingness(shares: pd.DataFrame, labels: list[str]) -> go.Figure:
    """`shares` is [variable, group]; the variables whose gaps differ most between groups come first."""
    shares = shares[shares.any(axis=1)]
    interest = shares.max(axis=1) - shares.min(axis=1) + 0.01 * shares.mean(axis=1)
    shown = shares.loc[interest.sort_values(ascending=False, kind="stable").index[:_MOST_ROWS]]
    return share_grid(shown.to_numpy(), [labels[at] for at in shown.index], list(shown.columns))


def correlation_map(matrix: pd.DataFrame, labels: list[str]) -> go.Figure:
    """The variables with the strongest correlations, in the file's order."""
    strongest = (matrix.abs() - np.eye(len(matrix))).max().fillna(0)
    shown = strongest.nlargest(_MOST_ROWS).index.sort_values()
    names, small = [plain(labels[at][:26]) for at in shown], {"size": 13}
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
