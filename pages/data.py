"""Upload the data, check how it was read, and say what to predict."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import streamlit as st

from engine.cohort.holdout import NEVER_HELD_OUT, described_part
from engine.cohort.questions import UnansweredError
from engine.errors import InputError
from engine.review.sample_size import sample_size
from pages.components import columns_editor, loaded, mending, tables_editor
from pages.components.exhibits import tabs
from pages.components.filters_editor import filters_editor
from pages.components.guard_panel import guard_panel, guard_summary
from pages.components.heading import heading, question
from pages.components.outcome_editor import choose_outcome, refine_outcome
from pages.components.questions_panel import questions_panel
from pages.components.running import run_button
from pages.components.scores_editor import scores_editor
from pages.components.settings_editor import settings_editor
from pages.components.text import literal
from pages.components.windows_panel import windows_panel

T = TypeVar("T")


def attempt(step: Callable[..., T], *args: Any) -> T | None:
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


study = heading("Data", "Check how your export was understood, and say what to predict.")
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
        if cohort:
            about = cohort.description
            if recipe.split and recipe.split.source:
                about = described_part(cohort, np.asarray(cohort.folds) == NEVER_HELD_OUT)
            question(study, about.question)
            with st.container(horizontal=True):
                st.metric("Patients", f"{about.patients:,}")
                if about.rows != about.patients:
                    st.metric("Rows", f"{about.rows:,}")
                st.metric("Events", f"{about.events:,} ({about.event_rate:.0%})")
                if about.unknown:
                    st.metric(
                        "Outcome unknown", f"{about.unknown:,}", help="Left follow-up before the horizon."
                    )
                st.metric("Variables", len(about.predictors))
                st.metric("Columns left out", len(about.excluded))
            guard_summary(about)
            attempt(run_button, study, recipe, cohort)
            if not sample_size(about).enough:
                st.caption(
                    "There are few patients for this many variables. Review says how many they support."
                )

if cohort:
    questions_panel(study, cohort.description.questions)

described = cohort.description if cohort else None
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
        "Settings": partial(settings_editor, study, recipe, assembly, described),
    }
tabs({title: partial(attempt, section) for title, section in sections.items()}, "data-tab")
if study.about.credit:
    st.caption(literal(study.about.credit))
