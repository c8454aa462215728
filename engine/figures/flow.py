"""Who is in the cohort: patients and events after each step."""

from collections.abc import Callable

import plotly.graph_objects as go

from engine.cohort.description import Stage
from engine.figures.style import BLUE, GREY, figure, plain


def flow_diagram(flow: tuple[Stage, ...], count: Callable[[int], str] = "{:,}".format) -> go.Figure:
    notes = []
    for at, stage in enumerate(flow):
        counts = [f"{stage.patients:,} patients"]
        if stage.rows != stage.patients:
            counts.insert(0, f"{stage.rows:,} rows")
        if stage.events is not None:
            counts.append(f"{count(stage.events)} events")
        box = {"bordercolor": BLUE, "borderwidth": 2, "borderpad": 7, "width": 380, "showarrow": False}
        notes.append(
            {"x": 0, "y": at, "text": f"<b>{plain(stage.step, 48)}</b><br>{', '.join(counts)}", **box}
        )
        if at:
            arrow = {"ax": 0, "ay": at - 0.68, "axref": "x", "ayref": "y", "arrowhead": 2, "arrowcolor": GREY}
            change = stage.rows - flow[at - 1].rows
            lost = (
                f"{count(abs(change))} rows {'added' if change > 0 else 'left out'}"
                if change
                else "none left out"
            )
            notes.append({"x": 0, "y": at - 0.32, "text": "", **arrow})
            notes.append(
                {"x": 0, "y": at - 0.5, "text": lost, "showarrow": False, "xanchor": "left", "xshift": 12}
            )
    return figure(
        [],
        height=20 + 105 * len(flow),
        annotations=notes,
        xaxis={"visible": False, "range": [-1, 1], "fixedrange": True},
        yaxis={"visible": False, "range": [len(flow) - 0.5, -0.5], "fixedrange": True},
    )
