"""A search's convergence, and the stability of what it chose."""

from collections import Counter

import pandas as pd
import plotly.graph_objects as go

from engine.figures.style import (
    BLUE,
    GREEN,
    ORANGE,
    PALE,
    axis,
    clipped,
    figure,
    plain,
    rows_axis,
    share_grid,
)
from engine.optimizers.progress import Step

_MOST_BARS = 20


def convergence(history: list[Step]) -> go.Figure:
    steps = pd.DataFrame(history, columns=list(Step.__annotations__))

    def line(column: str, name: str, colour: str, dash: str, on: str = "y") -> go.Scatter:
        style = {"color": colour, "width": 3, "dash": dash}
        mode = "lines" if len(steps) > 1 else "markers"
        return go.Scatter(x=steps["iteration"], y=steps[column], name=name, line=style, yaxis=on, mode=mode)

    traces = [line("best", "Best cost", BLUE, "solid"), line("mean", "Mean cost", ORANGE, "dash")]
    has_diversity = steps.empty or steps["diversity"].any()
    return figure(
        [*traces, line("diversity", "Diversity", GREEN, "solid", "y2")] if has_diversity else traces,
        height=400,
        xaxis=axis(
            "Iteration",
            range=[0, history[-1]["of"] if history else 10],
            anchor="y2" if has_diversity else "y",
        ),
        yaxis=axis("Search score (lower is better)", domain=[0.34 if has_diversity else 0, 1]),
        yaxis2=axis("Diversity", domain=[0, 0.25], range=[0, 1], tickvals=[0, 0.5, 1]),
        hovermode="x unified",
    )


def stability(times: Counter[str], n_folds: int, final: list[str], labels: dict[str, str]) -> go.Figure:
    """Every variable of the final model, and the others that the folds chose most."""
    others = [name for name, _ in times.most_common() if name not in final][: max(3, _MOST_BARS - len(final))]
    names = sorted([*final, *others], key=lambda name: -times[name])

    def bars(among: list[str], name: str, colour: str) -> go.Bar:
        rows, counts = [names.index(each) for each in among], [times[each] for each in among]
        return go.Bar(
            y=rows, x=counts, name=name, marker_color=colour, orientation="h", width=0.8, hoverinfo="x"
        )

    return figure(
        [bars(final, "In the final model", BLUE), bars(others, "Not in it", PALE)],
        height=max(400, 100 + 23 * len(names)),
        xaxis=axis(f"Folds that chose it, of {n_folds}", range=[0, n_folds], dtick=max(1, n_folds // 5)),
        yaxis=rows_axis([plain(clipped(labels[name], 34)) for name in names]),
        barmode="overlay",
    )


def agreement(shares: pd.DataFrame, labels: dict[str, str]) -> go.Figure:
    """`shares` is [variable, search]: the share of folds in which that search chose that variable."""
    shares = shares.loc[shares.sum(axis=1).sort_values(ascending=False, kind="stable").index[:_MOST_BARS]]
    return share_grid(shares.to_numpy(), [labels[name] for name in shares.index], list(shares.columns))
