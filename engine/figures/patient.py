"""One patient's risk and its explanation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.arrays import Floats
from engine.bedside.wording import hundredths
from engine.cohort.metadata import Variable
from engine.explain.shapley import Explanation
from engine.figures.style import BLUE, GREY, VERMILION, axis, figure, plain, rows_axis

_MOST_BARS = 10


@dataclass(frozen=True)
class Step:
    """One bar of a waterfall, from one risk to another. `text` is its printed size, in patients per 100."""

    label: str
    value: str
    start: float
    end: float
    text: str


def waterfall_steps(why: Explanation, variables: list[Variable], row: Floats) -> list[Step]:
    order = np.argsort(-np.abs(why.contributions), kind="stable")
    shown = order if len(order) <= _MOST_BARS else order[: _MOST_BARS - 1]
    names = [(variables[at].label, variables[at].spell(row[at])) for at in shown]
    running = [why.baseline, *(why.baseline + why.contributions[shown].cumsum())]
    if rest := len(order) - len(shown):
        names.append((f"{rest} other variables", ""))
        running.append(why.risk)
    running[-1] = why.risk
    # Rounding the running total, and not each step, makes the printed steps add up to the printed risk.
    tenths = np.round(1000 * np.array(running))
    tenths[-1] = tenths[-1].clip(1, 999)
    return [
        Step("Average patient", "", 0, why.baseline, f"{tenths[0] / 10:.1f}"),
        *(
            Step(*name, running[at], running[at + 1], f"{(tenths[at + 1] - tenths[at]) / 10:+.1f}")
            for at, name in enumerate(names)
        ),
        Step("This patient", "", 0, why.risk, f"{tenths[-1] / 10:.1f}"),
    ]


def waterfall(why: Explanation, variables: list[Variable], row: Floats) -> go.Figure:
    """From the average patient's risk to this patient's, in patients per 100."""
    steps = waterfall_steps(why, variables, row)
    labels = [
        plain(step.label, 32) + (f"<br><b>{plain(step.value, 32)}</b>" if step.value else "")
        for step in steps
    ]
    trace = go.Waterfall(
        orientation="h",
        y=list(range(len(steps))),
        x=[100 * (step.end - step.start) for step in steps],
        measure=["absolute", *["relative"] * (len(steps) - 2), "total"],
        text=[step.text for step in steps],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
        increasing={"marker": {"color": VERMILION}},
        decreasing={"marker": {"color": BLUE}},
        totals={"marker": {"color": GREY}},
        connector={"line": {"color": GREY, "width": 1}},
    )
    levels = [100 * step.end for step in steps]
    reach = max(*levels, 1)
    return figure(
        [trace],
        height=70 + 46 * len(steps),
        xaxis=axis("Risk, in 100", range=[min(0, min(levels) - 0.17 * reach), 1.17 * reach]),
        yaxis=rows_axis([*labels[:-1], f"<b>{labels[-1]}</b>"]),
        showlegend=False,
    )


def icon_array(risk: float) -> str:
    """100 people as SVG, those with the event filled in. Never none of them, and never all."""
    marked = min(max(hundredths(risk), 1), 99)
    people = []
    for at in range(100):
        # For a risk under 1 in 100, or over 99, the one exception is only half shaded.
        partly = at == marked - 1 if risk < 0.01 else at == marked and risk > 0.99
        colour, opacity = (VERMILION, 0.45 if partly else 1) if at < marked or partly else (GREY, 0.35)
        people.append(
            f'<g transform="translate({at % 10 * 14} {at // 10 * 14})" fill="{colour}" opacity="{opacity}">'
            '<circle cx="7" cy="3.6" r="2.7"/><path d="M2 13v-2a4 4 0 0 1 4-4h2a4 4 0 0 1 4 4v2z"/></g>'
        )
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 140 140">{"".join(people)}</svg>'


def what_if(field: Variable, grid: list[Any], risks: Floats, own: Any) -> go.Figure:
    """The risk against one input, with the patient's own value marked."""
    here = [value == own for value in grid]
    top = axis("Risk, in 100", range=[0, min(100, max(5, 125 * np.nanmax([*risks, 0])))])
    if field.kind == "category" or field.two_valued:
        names = [plain(value if isinstance(value, str) else f"{value:g}", 18) for value in grid]
        bars = go.Bar(
            y=100 * risks,
            marker_color=np.where(here, VERMILION, BLUE),
            hovertemplate="%{y:.0f} in 100<extra></extra>",
        )
        across = axis(plain(field.title), tickvals=list(range(len(grid))), ticktext=names, showgrid=False)
        return figure([bars], 320, xaxis=across, yaxis=top)
    hover = "%{x:.3g}: %{y:.0f} in 100<extra></extra>"
    traces = [
        go.Scatter(
            x=grid,
            y=100 * risks,
            mode="lines",
            line={"color": BLUE, "width": 3},
            hovertemplate=hover,
            showlegend=False,
        ),
        go.Scatter(
            x=np.array(grid)[here],
            y=100 * risks[here],
            mode="markers",
            marker={"color": VERMILION, "size": 13},
            name="This patient",
            hovertemplate=hover,
        ),
    ]
    return figure(traces, 320, xaxis=axis(plain(field.title)), yaxis=top)
