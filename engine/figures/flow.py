"""Who is in the cohort: patients and events after each step."""

from collections.abc import Callable

import plotly.graph_objects as go

from engine.cohort.metadata import Stage
from engine.figures.style import BLUE, GREY, figure, plain


def _about(number: int) -> str:
    return f"about {round(number, -1):,}" if number >= 10 else "under 10"


def flow_diagram(
    flow: tuple[Stage, ...],
    count: Callable[[int], str] = "{:,}".format,
    rounded: bool = False,
    censored: bool = False,
) -> go.Figure:
    """If `rounded`, only the last stage is exact. If `censored`, the last step's rows were censored, not left out."""
    notes = []
    for at, stage in enumerate(flow):
        spell = _about if rounded and at < len(flow) - 1 else count
        counts = [f"{spell(stage.patients)} patients"]
        if stage.rows != stage.patients:
            counts.insert(0, f"{spell(stage.rows)} rows")
        if stage.events is not None:
            counts.append(f"{spell(stage.events)} events")
        box = {"bordercolor": BLUE, "borderwidth": 2, "borderpad": 7, "width": 380, "showarrow": False}
        notes.append(
            {"x": 0, "y": at, "text": f"<b>{plain(stage.step, 48)}</b><br>{', '.join(counts)}", **box}
        )
        if at:
            arrow = {"ax": 0, "ay": at - 0.68, "axref": "x", "ayref": "y", "arrowhead": 2, "arrowcolor": GREY}
            change = stage.rows - flow[at - 1].rows
            size = (_about if rounded else count)(abs(change))
            fate = "censored earlier" if censored and at == len(flow) - 1 else "left out"
            lost = f"{size} row{'s' * (size != '1')} {'added' if change > 0 else fate}"
            notes.append({"x": 0, "y": at - 0.32, "text": "", **arrow})
            notes.append(
                {"x": 0, "y": at - 0.5, "showarrow": False, "xanchor": "left", "xshift": 12}
                | {"text": lost if change else "none left out"}
            )
    return figure(
        [],
        height=20 + 105 * len(flow),
        annotations=notes,
        xaxis={"visible": False, "range": [-1, 1], "fixedrange": True},
        yaxis={"visible": False, "range": [len(flow) - 0.5, -0.5], "fixedrange": True},
    )
