"""Look at the cohort before trusting any model of it."""

from functools import partial

import streamlit as st

from engine.review.sample_size import riley_sample_size
from pages.review_panels import exploring
from pages.state import screens
from pages.widgets.exhibits import tabs
from pages.widgets.heading import heading
from pages.widgets.running import ready_cohort

VIEWS = {
    "Table 1": exploring.show_table_one,
    "Distributions": exploring.show_distributions,
    "Missing values": exploring.show_missing,
    "Correlations": exploring.show_correlations,
    "Implausible values": exploring.show_implausible,
    "Over time": exploring.show_time,
}

study = heading("Review", "Who is in the cohort, and is there enough to learn from?")
recipe = study.recipe
cohort = ready_cohort(study, recipe)
size = riley_sample_size(cohort.metadata)
headline, detail = size.verdict
(st.success if size.enough else st.warning)(detail, title=headline)

rows = exploring.filtered_rows(study, cohort)
if not rows.all():
    st.caption(f"Showing {rows.sum():,} of {len(rows):,} rows in every view. The models still use them all.")
if (rows & cohort.known).any():
    view = exploring.View(study, recipe, cohort, rows)
    tabs({title: partial(show, view) for title, show in VIEWS.items()}, "review-tab")
screens.next_step("selection", "Select variables and validate models")
