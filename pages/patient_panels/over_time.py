"""Risk over time at the bedside: one patient's curve, and curves side by side."""

from collections.abc import Callable, Sequence

import streamlit as st

from engine.bedside import MOST_CURVES, Answer, Curves
from engine.cohort import Variable
from engine.figures import compared_curves, stacked_curve
from engine.report import Scored
from pages.widgets.charts import chart
from pages.widgets.tables import table


def patient_curve(curves: Curves, answer: Answer) -> None:
    chart(stacked_curve(curves, answer.row), "This patient's risks over time")
    horizon = curves.quoted.index(curves.horizon)
    note = f"{curves.limit} The later the time, the fewer patients a risk rests on."
    table(curves.table(answer.row), "This patient's risks at set times", horizon, note)


def horizon_only() -> None:
    st.info(
        "This model gives the risk at one time only. For a curve, choose Cox regression or Survival trees."
    )


def pick_time(curves: Curves) -> float:
    """One of the quoted times, at first the horizon."""
    times = curves.quoted
    return st.segmented_control(
        "Explain the risk by", times, default=curves.horizon, format_func=curves.scale.spell, required=True
    )


def what_if_curves(curves: Curves, answer: Answer, field: Variable) -> None:
    chart(compared_curves(curves, curves.what_if(answer.values, field)), "The curve as one value changes")


def candidates_curves(
    curves: Curves, scored: Scored, rows: Sequence[int], named: Callable[[int], str]
) -> None:
    """At first the file's first few, since an order by risk would read as an allocation."""
    chosen = st.multiselect("Compare over time", rows, rows[:3], named, max_selections=MOST_CURVES)
    if chosen:
        risks = curves.incidence(scored.assessed.rows[chosen], curves.grid)[..., 0]
        lines = dict(zip(map(named, chosen), risks, strict=True))
        chart(compared_curves(curves, lines), "The chosen patients' risks over time", note=curves.limit)
