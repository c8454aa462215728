"""Trying a frozen model on a newer export, and recalibrating it."""

from functools import partial
from pathlib import PurePosixPath

import streamlit as st

from engine.bedside import Bedside
from engine.cohort import MAIN
from engine.demos import synthetic_demo_of
from engine.errors import InputError
from engine.recipe import Source
from engine.report import recheck as exhibits
from engine.studies import Newer, Study, Version, in_use, last_rechecked, remember_recheck, update_version
from engine.text import counted
from pages.patient_panels import freezing
from pages.state import loaded
from pages.widgets.exhibits import show
from pages.widgets.text import literal
from pages.widgets.uploading import receive


def recheck_panel(study: Study, version: Version, bedside: Bedside) -> None:
    newer = last_rechecked(study, version) or Newer(sources={}, lifted=in_use.period_filters(bedside))
    tables = [MAIN, *(link.name for link in bedside.recipe.linked)]
    complete = all(name in newer.sources for name in tables)

    def change(**changes: object) -> None:
        remember_recheck(study, version, newer.changed(**changes))
        update_version(study, version, rechecked=None)

    def take(name: str, sources: list[Source]) -> None:
        if len(sources) > 1:
            raise InputError("Give one file in each place.")
        change(sources=newer.sources | {name: sources[0]})

    def lift() -> None:
        change(lifted=st.session_state.lifted)

    results = st.container()
    with st.container(border=True):
        for name in tables:
            held = newer.sources.get(name)
            label = f"The newer {literal(name)}" if name else "A newer export, with outcomes"
            now = f" (now {literal(PurePosixPath(held.path).name)})" if held else ""
            receive(study, label + now, partial(take, name))
        if not newer.sources and (demo := synthetic_demo_of(study, bedside.recipe)):
            st.button(
                "Try the demo's later export", on_click=lambda: change(sources=demo.later_export(study))
            )
        if filtered := list(dict.fromkeys(rule.column for rule in bedside.recipe.filters)):
            st.session_state.lifted = list(newer.lifted)
            st.multiselect(
                "Filters that only set the period, and so do not apply",
                filtered,
                key="lifted",
                on_change=lift,
                placeholder="None",
            )
        st.caption("Nothing is refitted, and patients whom the model learnt from are left out.")
    if complete:
        with results:
            try:
                _results(study, version, newer)
            except InputError as error:
                st.error(literal(str(error)))


def _results(study: Study, version: Version, newer: Newer) -> None:
    checked = loaded.recheck(study, version, newer)
    if version.rechecked is None:
        in_use.record_recheck(study, version, checked)
    verdict, seen = checked.verdict, checked.export.already_seen
    left_out = (
        [f"Left out: {counted(seen, 'row')} of patients whom the model had already seen."] if seen else []
    )
    (st.success if verdict.favourable else st.warning)(
        literal(" ".join(verdict.sentences + left_out)), title=verdict.headline
    )
    if figures := exhibits.performance(checked):
        for place, exhibit in zip(st.columns([6, 5], gap="large"), figures, strict=True):
            with place:
                show(exhibit)
    show(exhibits.shifts(checked, checked.export.conversions))
    if checked.why_not_recalibrate:
        if checked.failed:
            st.caption(checked.why_not_recalibrate)
    elif checked.drifted:
        with st.form("recalibrate", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input(
                "Name of a recalibrated version", f"{version.name}, recalibrated", max_chars=120
            )
            asked = st.form_submit_button("Recalibrate to these patients")
        threshold = in_use.recalibrated_threshold(version, checked)[1]
        st.caption(
            f"It changes the level of the risks and not their order. {threshold} This version stays as it is."
        )
        if asked:
            freezing.use_new(study, in_use.recalibrate(study, version, checked, newer, name))
