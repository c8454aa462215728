"""Checks on the data: gaps, odd values, near-duplicate variables, and drift in the event rate."""

import pandas as pd
import streamlit as st

from engine.exhibit import Exhibit
from engine.figures import correlation_map, missingness, rate_over_time
from engine.recipe import Range
from engine.report import grouping_by
from engine.review import (
    NEAR_DUPLICATE,
    ROW,
    Implausible,
    calendars,
    correlations,
    event_rate_by,
    implausible_values,
    missing_by,
    odd_cells,
    periods,
    spelt_cell,
    strongest_pairs,
)
from engine.text import counted, listed
from pages.review_panels.row_dialog import ask_for_row
from pages.review_panels.rows_panel import clickable_grid
from pages.review_panels.variables_panel import second_column
from pages.review_panels.view import View
from pages.widgets.bound import edit
from pages.widgets.exhibits import show
from pages.widgets.tables import table
from pages.widgets.text import literal


def show_checks(view: View) -> None:
    checks = {"Missing values": _missing, "Implausible values": _implausible, "Correlations": _correlations}
    if view.data.coding:
        checks["Event rate over time"] = _over_time
    check = st.segmented_control(
        "Check",
        list(checks),
        default="Missing values",
        required=True,
        label_visibility="collapsed",
        **view.kept("check"),
    )
    checks[check](view)


def _labels(view: View) -> dict[str, str]:
    return {name: view.data.label(name) for name in view.data.groupable}


def _missing(view: View) -> None:
    shares = missing_by(view.data, grouping_by(view.data, None))
    gappy = int(shares["All"].gt(0).sum())
    if not gappy:
        st.success("No value is missing.")
        return
    title = (
        f"Missing in {gappy} of {counted(len(shares), 'column')}: {shares['All'].mean():.1%} of all values"
    )
    if by := second_column(view, "Split by", "gaps"):
        shares = shares.join(missing_by(view.data, grouping_by(view.data, by)), rsuffix=" ").drop(
            index=by, errors="ignore"
        )
    note = "The 25 that differ most are shown. " if gappy > 25 else ""
    note += "A model can be misled if missing values depend on the outcome or the year."
    show(Exhibit(title, note, figure=missingness(shares, _labels(view))))


@st.cache_resource(max_entries=4, show_spinner="Comparing the variables")
def _matrix(key: str, _view: View) -> pd.DataFrame:
    return correlations(_view.data)


def _correlations(view: View) -> None:
    matrix, labels = _matrix(view.key, view), _labels(view)
    if len(matrix) < 2:
        st.info("Correlations need two columns of numbers.")
        return
    pairs = strongest_pairs(matrix, NEAR_DUPLICATE)
    title = (
        f"Near-duplicates, with a rank correlation of {NEAR_DUPLICATE} or more: {counted(len(pairs), 'pair')}"
    )
    show(Exhibit(title, figure=correlation_map(matrix, labels)))
    rows = [
        {"Variable": labels[a], "Near-duplicate": labels[b], "Correlation": f"{r:.2f}"} for a, b, r in pairs
    ]
    if rows:
        table(
            rows[:50],
            "Near-duplicate variables",
            whole=lambda: Exhibit("Near-duplicate variables", rows=rows),
        )


def _over_time(view: View) -> None:
    data = view.data
    if not (names := calendars(data)) or not data.coding:
        st.info("No column places patients in time. If one holds dates, correct its type under Data.")
        return
    name = st.selectbox("Dated by", names, format_func=data.label, width=300) if len(names) > 1 else names[0]
    rates = event_rate_by(data.coding, data.rows, periods(data.assembly.frame[name].where(data.rows)))
    note = "If the rate drifts, a model fitted on all years will misjudge today's patients."
    show(
        Exhibit(
            f"Rate of {data.coding.event_label}, by period",
            note,
            figure=rate_over_time(rates, data.label(name)),
        )
    )


@st.cache_resource(max_entries=2, show_spinner="Looking for odd values")
def _far_out(key: str, _view: View) -> list[Implausible]:
    return implausible_values(_view.data)


def _implausible(view: View) -> None:
    data, found = view.data, _far_out(view.key, view)
    if odd := odd_cells(data, found):
        st.markdown("**Values to check.** Click one to see its row and correct it.")
        cells = {
            ROW: [str(data.assembly.frame.index[each.position]) for each in odd],
            "Column ": [data.title(each.column) for each in odd],
            "Value ": [f"{each.value:.10g}" for each in odd],
            "Why ": [each.why for each in odd],
        }
        clickable_grid(view, "odd", cells, lambda row, _: ask_for_row(odd[row].position, odd[row].column))
    else:
        st.success("No impossible values or extreme outliers were found.")
    if found:
        _new_rules(view, found)
    if blanked := data.assembly.findings and data.assembly.findings.blanked:
        rows = [
            {"Already left blank": each.column, "Values": each.count, "Why": each.reason} for each in blanked
        ]
        table(rows, "Values that are not modelled")
    if rules := view.recipe.plausible:
        ends = [
            {"Rule in force": name, "Blank below": spelt_cell(rule.low), "Blank above": spelt_cell(rule.high)}
            for name, rule in rules.items()
        ]
        table(ends, "Rules in force")
        st.button(
            "Remove these rules",
            on_click=edit,
            args=(view.study, lambda recipe: recipe.changed(plausible={})),
        )


def _new_rules(view: View, found: list[Implausible]) -> None:
    st.markdown(
        f"**Or blank them by a rule**: {counted(sum(len(each.positions) for each in found), 'value')}."
    )
    shown = pd.DataFrame(
        {"Blank": False, "Variable": each.label, "Values": len(each.positions)}
        | {"Below": each.limits.low, "Above": each.limits.high}
        for each in found
    ).astype({"Below": float, "Above": float})
    key = view.state(f"rules:{hash(view.key)}")
    edited = st.data_editor(shown, hide_index=True, disabled=["Variable", "Values"], placeholder="", key=key)
    limits = edited[["Below", "Above"]].astype(object).where(edited.notna(), None).to_numpy()
    rules = {
        each.rule_on: Range(low=low, high=high)
        for each, (low, high), ticked in zip(found, limits, edited["Blank"], strict=True)
        if ticked
    }
    backwards = [
        name
        for name, rule in rules.items()
        if rule.low is not None and rule.high is not None and rule.low > rule.high
    ]
    if backwards:
        st.error(
            literal(f"For {listed(backwards)}, Below is more than Above, which would blank every value.")
        )
    st.button(
        "Blank the ticked values",
        on_click=edit,
        args=(view.study, lambda recipe: recipe.changed(plausible=recipe.plausible | rules)),
        disabled=not rules or bool(backwards),
    )
    st.caption("The rule goes into the study and applies to new patients too. Your file is not changed.")
