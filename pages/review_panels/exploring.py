"""The Review screen's views. Each takes the rows that the screen's filters leave."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from engine.arrays import Mask
from engine.cohort.assembly.linking import Assembly
from engine.cohort.filters import passes
from engine.cohort.metadata import Cohort
from engine.figures import review as figures
from engine.recipe import Range, Recipe
from engine.report.exhibits.people import TABLE_ONE_NOTE, table_one_rows
from engine.review import patterns
from engine.review.implausible import Implausible, implausible_values
from engine.review.table_one import Line, table_one_lines
from engine.review.tallies import Tallies
from engine.studies.study import Study
from engine.tables import Column
from engine.text import listed
from pages.editors.filters_editor import ask_for_filter
from pages.widgets.charts import chart
from pages.widgets.tables import table
from pages.widgets.text import literal


@dataclass(frozen=True)
class View:
    """`key` stands for the cohort in caches."""

    study: Study
    recipe: Recipe
    cohort: Cohort
    rows: Mask

    @property
    def key(self) -> str:
        return f"{self.study.folder}:{self.recipe.fingerprint}"

    @property
    def labels(self) -> list[str]:
        return [variable.label for variable in self.cohort.metadata.variables]


_CACHE: dict[str, Any] = {"show_spinner": "Counting", "hash_funcs": {View: lambda view: view.key}}


@st.cache_resource(max_entries=2, **_CACHE)
def _tallies(view: View) -> Tallies:
    return Tallies(view.cohort)


@st.cache_resource(max_entries=8, **_CACHE)
def _table_one(view: View, rows: bytes) -> list[Line]:
    return table_one_lines(_tallies(view), view.rows)


@st.cache_resource(max_entries=4, **_CACHE)
def _correlations(view: View, rows: bytes) -> pd.DataFrame:
    return patterns.correlations(view.cohort, view.rows)


@st.cache_resource(max_entries=2, **_CACHE)
def _implausible(view: View) -> list[Implausible]:
    return implausible_values(view.cohort)


def filtered_rows(study: Study, cohort: Cohort) -> Mask:
    """Filters for looking only: they link every view, and change neither the cohort nor the models."""
    dates = [str(name) for name, column in cohort.context.items() if column.dtype.kind == "M"]
    options, rows = [*dates, *cohort.metadata.names], np.ones(len(cohort.y), bool)
    names = st.multiselect(
        "Look at some patients only", options, placeholder="All patients", key=f"{study.id}:explore"
    )
    for name, place in zip(names, st.columns(len(names)) if names else (), strict=True):
        column = cohort.context[name] if name in dates else cohort.variables_frame([name])[name]
        kind = "date" if name in dates else cohort.metadata.variables[cohort.metadata.names.index(name)].kind
        one = Assembly(column.to_frame(), {name: Column(name=name, label=name, type=kind)}, None, None)
        with place.container(border=True):
            st.text(name)
            rule = ask_for_filter(one, name, f"{study.id}:explore:{name}")
        if rule.values or rule.low is not None or rule.high is not None:
            rows &= passes(one, rule)
    return rows


def show_table_one(view: View) -> None:
    cohort, lines = view.cohort.metadata, _table_one(view, view.rows.tobytes())
    sizes = np.bincount(view.cohort.y[view.rows & view.cohort.known], minlength=len(cohort.classes))
    shown = table_one_rows(lines, cohort, [f"{size:,}" for size in sizes])
    numbers = {
        "Difference": st.column_config.NumberColumn(format="%.2f"),
        "Missing": st.column_config.NumberColumn(format="%d"),
    }
    st.dataframe(
        shown,
        hide_index=True,
        column_config=numbers,
        placeholder="",
        height=min(560, 38 * len(shown) + 42),
        alt="Table 1",
    )
    repeats = (
        " Some patients have several rows, so the p-values are too small."
        if cohort.patients < cohort.rows
        else ""
    )
    st.caption(TABLE_ONE_NOTE + repeats)


def show_distributions(view: View) -> None:
    differences = {
        line.variable: line.difference for line in _table_one(view, view.rows.tobytes()) if line.test
    }
    order, labels = sorted(differences, key=lambda at: -(differences[at] or 0)), view.labels
    at = st.selectbox("Variable, largest difference first", order, format_func=labels.__getitem__, width=420)
    chart(figures.distribution(_tallies(view), at, view.rows), "The variable's distribution in each outcome")


def _calendar(view: View) -> tuple[str, pd.Categorical] | None:
    calendars = patterns.calendars(view.cohort)
    if not calendars:
        st.info("No column places patients in time. If one holds dates, correct its type under Data.")
        return None
    names = sorted(calendars, key=lambda name: name != view.recipe.time_zero)
    name = st.selectbox("Dated by", names, width=320) if len(names) > 1 else names[0]
    return name, patterns.periods(calendars[name])


def show_missing(view: View) -> None:
    everyone = patterns.missing_by(
        view.cohort, view.rows, pd.Categorical.from_codes(np.zeros(len(view.rows), int), ["All"])
    )
    gappy = np.count_nonzero(everyone["All"])
    st.markdown(
        f"**{gappy} of {len(everyone)} variables have gaps**, {everyone['All'].mean():.1%} of all values."
    )
    if not gappy:
        return
    by = st.segmented_control("Split by", ["Nothing", "Outcome", "Year"], default="Outcome", required=True)
    shares = everyone
    if by == "Outcome":
        shares = everyone.join(
            patterns.missing_by(
                view.cohort,
                view.rows,
                patterns.outcome_groups(view.cohort).rename_categories(view.cohort.metadata.class_labels),
            ),
            rsuffix=" ",
        )
    elif by == "Year" and (calendar := _calendar(view)):
        shares = patterns.missing_by(view.cohort, view.rows, calendar[1])
    chart(figures.missingness(shares, view.labels), "Share of each variable that is missing")
    st.caption(
        "The 25 variables whose gaps differ most. Gaps that follow the outcome or the year can mislead a model."
    )


def show_correlations(view: View) -> None:
    matrix, labels = _correlations(view, view.rows.tobytes()), view.labels
    pairs = patterns.strongest_pairs(matrix, patterns.NEAR_DUPLICATE)
    st.markdown(
        f"**{len(pairs)} pairs of variables are near-duplicates**, with a rank correlation of 0.9 or more."
    )
    if pairs:
        rows = [
            {"Variable": labels[a], "Is nearly": labels[b], "Correlation": round(r, 2)} for a, b, r in pairs
        ]
        st.dataframe(
            rows, hide_index=True, height=min(230, 38 * len(rows) + 42), alt="Near-duplicate variables"
        )
    if len(matrix) > 1:
        chart(figures.correlation_map(matrix, labels), "Correlations between the most correlated variables")


def show_time(view: View) -> None:
    if calendar := _calendar(view):
        chart(
            figures.rate_over_time(patterns.event_rate_by(view.cohort, view.rows, calendar[1]), calendar[0]),
            "Event rate by period",
        )
        st.caption("If the rate drifts, a model fitted on all years will misjudge today's patients.")


def show_implausible(view: View) -> None:
    def save(rules: dict[str, Range], replace: bool = False) -> None:
        view.study.edit(
            lambda recipe: recipe.changed(plausible=rules if replace else recipe.plausible | rules)
        )

    found = _implausible(view)
    st.markdown(
        f"**{sum(each.count for each in found):,} values lie far from the rest**, in the whole cohort."
    )
    if found:
        shown = pd.DataFrame(
            {
                "Blank": False,
                "Variable": each.label,
                "Values": each.count,
            }
            | {"For example": "; ".join(f"{value:.6g} in row {row}" for row, value in each.examples)}
            | {"Below": each.limits.low, "Above": each.limits.high}
            for each in found
        ).astype({"Below": float, "Above": float})
        edited = st.data_editor(
            shown,
            hide_index=True,
            disabled=["Variable", "Values", "For example"],
            placeholder="",
            key=view.key,
        )
        limits = edited[["Below", "Above"]].astype(object).where(edited.notna(), None).to_numpy()
        rules = {
            each.rule_on: Range(low=low, high=high)
            for each, (low, high), ticked in zip(found, limits, edited["Blank"], strict=True)
            if ticked
        }
        ends = {name: (rule.low, rule.high) for name, rule in rules.items()}
        if backwards := [
            name for name, (low, high) in ends.items() if low is not None and high is not None and low > high
        ]:
            st.error(
                literal(f"For {listed(backwards)}, Below is more than Above, which would blank every value.")
            )
        st.button(
            "Blank the ticked values",
            type="primary",
            on_click=save,
            args=(rules,),
            disabled=not rules or bool(backwards),
        )
        st.caption("The rule goes into the study and applies to new patients too. Your file is not changed.")
    if blanked := view.cohort.metadata.blanked:
        rows = [
            {"Already left blank": each.column, "Values": each.count, "Why": each.reason} for each in blanked
        ]
        table(rows, "Values that are not modelled")
    if rules_now := view.recipe.plausible:
        table(
            [
                {
                    "Rule in force": name,
                    "Blank below": rule.low if rule.low is not None else "",
                    "Blank above": rule.high if rule.high is not None else "",
                }
                for name, rule in rules_now.items()
            ],
            "Rules in force",
        )
        st.button("Remove these rules", on_click=save, args=({}, True))
