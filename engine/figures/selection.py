"""A search's convergence, and the agreement between searches."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.arrays import Codes, Mask
from engine.figures.style import (
    BLUE,
    GREY,
    PALE,
    VERMILION,
    axis,
    clipped,
    figure,
    line_style,
    plain,
    rows_axis,
    share_grid,
)
from engine.optimizers.progress import Step, by_round

MAJORITY = 0.5
_MOST_BARS, _MOST_ROWS = 20, 12
# As a share of the axis.
_LABEL_GAP = 0.13


def convergence(history: list[Step]) -> go.Figure:
    """Each round's best score so far and, dotted in its colour, that of a random search on the same patients."""
    traces, rounds = [], by_round(history)
    for at, steps in enumerate(rounds):
        x, style = [step["iteration"] for step in steps], line_style(at)
        name, mode = (
            f"Round {at + 1}" if "round" in steps[0] else "Best so far",
            "lines" if x[1:] else "markers",
        )
        traces.append(go.Scatter(x=x, y=[step["best"] for step in steps], name=name, line=style, mode=mode))
        if "random" in steps[0]:
            dotted = {"line": style | {"dash": "dot", "width": 2}, "mode": "lines", "showlegend": False}
            traces.append(
                go.Scatter(x=x, y=[step["random"] for step in steps], name="Random search", **dotted)
            )
    if history and "random" in history[0]:
        key = {"color": GREY, "dash": "dot", "width": 2}
        traces.append(go.Scatter(x=[None], y=[None], name="Random search", line=key, mode="lines"))
    return figure(
        traces,
        xaxis=_iterations(history[-1]["of"] if history else 10),
        yaxis=axis("Search error (lower is better)", hoverformat=".3f"),
        showlegend=True,
    )


def growth(votes: pd.DataFrame) -> go.Figure:
    """Each variable's running count of the searches that chose it. `votes` is [variable, search]."""
    counts, n_searches = np.pad(votes.to_numpy().cumsum(axis=1), [(0, 0), (1, 0)]), votes.shape[1]
    labels, x, ends = votes.index.to_numpy(), np.arange(n_searches + 1), counts[:, -1]
    steady = ends > MAJORITY * n_searches

    def lines(rows: Mask, name: str, colour: str, width: float) -> go.Scatter:
        """One trace for them all, broken by gaps, since a trace each is slow to draw."""
        return go.Scatter(
            x=np.tile(np.r_[x, np.nan], rows.sum()),
            y=np.c_[counts[rows], np.full(rows.sum(), np.nan)].ravel(),
            hovertext=np.repeat([plain(label) for label in labels[rows]], len(x) + 1),
            hovertemplate="%{hovertext}: %{y} of %{x}<extra></extra>",
            name=name,
            mode="lines",
            line={"color": colour, "width": width},
        )

    chance = {"color": VERMILION, "dash": "dash", "width": 2.5}
    whole = {"dtick": 1} if n_searches <= 6 else {}
    return figure(
        [
            lines(~steady & (ends > 0), "Chosen less often", GREY, 1).update(showlegend=False, opacity=0.5),
            lines(steady, "Chosen by most", BLUE, 2),
            go.Scatter(x=x, y=counts.mean(axis=0), name="By chance", line=chance, mode="lines"),
        ],
        xaxis=axis("Searches finished", range=[0, n_searches], **whole),
        yaxis=axis("Times chosen", range=[0, 1.04 * n_searches], **whole),
        annotations=_end_labels(labels[steady].tolist(), ends[steady], n_searches),
        margin={"l": 10, "r": 150, "t": 10, "b": 10},
        showlegend=True,
    )


def _end_labels(labels: list[str], ends: Codes, last: int) -> list[dict[str, Any]]:
    """Names at the ends of the lines. Lines too close to name apart share one."""
    notes, waiting = [], np.argsort(-ends, kind="stable")
    while len(waiting):
        top = waiting[0]
        near = np.count_nonzero(ends[waiting] > ends[top] - _LABEL_GAP * last)
        text = plain(clipped(labels[top], 21)) + (f"<br>and {near - 1} more" if near > 1 else "")
        place = {"x": last, "y": ends[top], "xanchor": "left", "xshift": 3, "align": "left"}
        notes.append(place | {"text": text, "showarrow": False, "font": {"size": 13}})
        waiting = waiting[near:]
    return notes


def _iterations(last: int) -> dict[str, Any]:
    return axis("Iteration", range=[0.8, last + 0.2], **({"dtick": 1} if last <= 12 else {}))


def stability(times: Counter[str], n_folds: int, final: list[str], labels: dict[str, str]) -> go.Figure:
    """Every variable that the method kept on all the patients, and the others that the folds chose most."""
    others = [name for name, _ in times.most_common() if name not in final][: max(3, _MOST_BARS - len(final))]
    names = sorted([*final, *others], key=lambda name: -times[name])

    def bars(among: list[str], name: str, colour: str) -> go.Bar:
        rows, counts = [names.index(each) for each in among], [times[each] for each in among]
        return go.Bar(
            y=rows, x=counts, name=name, marker_color=colour, orientation="h", width=0.8, hoverinfo="x"
        )

    return figure(
        [bars(final, "Kept by this method", BLUE), bars(others, "Left out", PALE)],
        height=max(400, 100 + 23 * len(names)),
        xaxis=axis(f"Folds that chose it, of {n_folds}", range=[0, n_folds], dtick=max(1, n_folds // 5)),
        yaxis=rows_axis([plain(clipped(labels[name], 34)) for name in names]),
        barmode="overlay",
    )


def agreement(shares: pd.DataFrame) -> go.Figure:
    """`shares` is [variable, method], with the variables to show first."""
    shares = shares.iloc[:_MOST_ROWS]
    return share_grid(
        shares.to_numpy(), [clipped(label, 26) for label in shares.index], list(shares.columns)
    ).update_xaxes(ticktext=[plain(each, 13) for each in shares.columns], tickangle=0, tickfont={"size": 13})
