"""Upload the data, check how it was read, and say what to predict."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from engine.cohort import NEVER_HELD_OUT, UnansweredError, described_part
from engine.errors import InputError
from engine.review import riley_sample_size
from pages.editors import columns_editor, mending, tables_editor
from pages.editors.filters_editor import filters_editor
from pages.editors.guard_panel import guard_panel, guard_summary
from pages.editors.outcome_editor import choose_outcome, refine_outcome
from pages.editors.questions_panel import questions_panel
from pages.editors.scores_editor import scores_editor
from pages.editors.settings_editor import settings_editor
from pages.editors.windows_panel import windows_panel
from pages.state import loaded, screens
from pages.widgets.exhibits import tabs
from pages.widgets.heading import heading, question
from pages.widgets.running import run_button
from pages.widgets.text import literal


def attempt[T](step: Callable[..., T], *args: Any) -> T | None:
    """The editors below must still show after a fault, since they are how it is put right."""
    try:
        return step(*args)
    except UnansweredError as error:
        questions_panel(study, error.questions)
        return None
    except InputError as error:
        if str(error).partition("\n")[0] not in problems:
            st.error(literal(str(error)))
        return None


study = heading("Data", "Check how your export was read, and say what to predict.")
recipe = study.recipe
if recipe.source is None:
    tables_editor.first_upload(study)
    st.stop()

problems: list[str | None] = []
tables = [attempt(loaded.table, study, source) for source in recipe.sources]
for at, (source, table) in enumerate(zip(recipe.sources, tables, strict=True)):
    if table:
        columns_editor.doubts(study, at, source, table)
        problems += [column.problem for column in table.columns.values()]

settled = all(tables) and mending.absent_settings(study, recipe)
assembly = attempt(loaded.assembly, study, recipe) if settled else None
cohort = None
if assembly:
    with st.container(border=True):
        attempt(choose_outcome, study, recipe, assembly)
        if recipe.outcome and recipe.outcome.event:
            cohort = attempt(loaded.cohort, study, recipe)
        else:
            screens.next_step("review", "Or explore the data first")
        if cohort:
            metadata = cohort.metadata
            if recipe.split and recipe.split.source:
                metadata = described_part(cohort, np.asarray(cohort.folds) == NEVER_HELD_OUT)
            question(study, metadata.question)
            with st.container(horizontal=True):
                st.metric("Patients", f"{metadata.patients:,}")
                if metadata.rows != metadata.patients:
                    st.metric("Rows", f"{metadata.rows:,}")
                st.metric(
                    "Events",
                    f"{metadata.events:,} ({metadata.event_rate:.0%}{' risk' * bool(metadata.unknown)})",
                    help="The risk by the horizon allows for censoring, so it is more than events / patients."
                    if metadata.unknown
                    else None,
                )
                if metadata.unknown:
                    st.metric(
                        "Outcome unknown",
                        f"{metadata.unknown:,}",
                        help="Censored before the horizon. The analysis allows for them by weighting.",
                    )
                st.metric("Variables", len(metadata.predictors))
                st.metric("Columns left out", len(metadata.excluded))
            guard_summary(metadata)
            attempt(run_button, study, recipe, cohort)
            if not riley_sample_size(metadata, recipe.r_squared).enough:
                st.caption(
                    "The sample is small for this many variables. Review gives the sample size needed."
                )

if cohort:
    questions_panel(study, cohort.metadata.questions)

described = cohort.metadata if cohort else None
sections: dict[str, Callable[[], None]] = {
    "Columns": partial(tables_editor.columns_of_tables, study, recipe, tables),
    "Tables": partial(tables_editor.tables_editor, study, recipe, tables, assembly),
    "Scores": partial(scores_editor, study, recipe, assembly),
    "Patients": partial(filters_editor, study, recipe, assembly, described),
}
if cohort and recipe.labs:
    sections["Lab windows"] = partial(windows_panel, study, recipe)
if assembly:
    sections |= {
        "Outcome": partial(refine_outcome, study, recipe, assembly),
        "Variables": partial(guard_panel, study, recipe, assembly, described),
        "Settings": partial(settings_editor, study, recipe, assembly),
    }
tabs({title: partial(attempt, section) for title, section in sections.items()}, "data-tab")
if study.about.credit:
    st.caption(literal(study.about.credit))
