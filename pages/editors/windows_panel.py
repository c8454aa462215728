"""Comparing lab windows by validated AUROC."""

from functools import partial

import pandas as pd
import streamlit as st

from engine.recipe import Recipe
from engine.studies import Study, compared_windows, prepare_windows, with_window
from pages.state import door, editing, loaded, session
from pages.widgets.bound import edit
from pages.widgets.tables import table


def windows_panel(study: Study, recipe: Recipe) -> None:
    labs = recipe.labs[0]
    st.caption(
        f"Each window, in {labs.unit} from time zero, is validated with a random forest on the same folds."
    )
    start = labs.start if labs.start is not None else 0.0 if labs.end > 0 else labs.end - 28
    span = labs.end - start
    suggested = [(round(labs.end - span * share, 1), labs.end) for share in (1, 0.5, 0.25)]
    shown = pd.DataFrame(list(recipe.windows) or suggested, columns=["From", "To"], dtype=float)
    edited = st.data_editor(
        shown, num_rows="dynamic", hide_index=True, width=360, key=f"{study.id}:{recipe.windows}"
    )
    if st.button("Compare these windows", icon=":material/play_arrow:") and editing.as_seen(study):
        asked = recipe.changed(windows=edited.dropna().drop_duplicates().to_numpy().tolist())
        runs = prepare_windows(study, asked, lambda source: loaded.table(study, source))
        study.edit(lambda recipe: recipe.changed(windows=asked.windows))
        for run in runs:
            session.start(run, 1)
        st.rerun()
    started = [window for window in compared_windows(study, recipe) if window.run]

    def running() -> bool:
        return any(window.run.progress().state == "running" for window in started if window.run)

    was_running = running()

    @door.fragment(run_every=1 if was_running else None)
    def results() -> None:
        if was_running and not running():
            st.rerun()
        rows = [
            {
                "Window": window.label,
                "Rows": window.run.metadata.rows,
                "Events": window.run.metadata.events,
            }
            | {
                "AUROC (95% interval)": str(result.auroc)
                if (result := window.result)
                else "Running"
                if was_running
                else "Stopped"
            }
            for window in started
            if window.run
        ]
        if rows:
            table(rows, "Validated AUROC for each lab window")
            st.caption(
                "The best of several looks better than it is. If intervals overlap, choose on clinical grounds."
            )

    results()
    with st.container(horizontal=True):
        for begin, end in recipe.windows:
            use = partial(with_window, start=begin, end=end)
            label, in_use = f"Use {begin:g} to {end:g} {labs.unit}", use(recipe) == recipe
            st.button(label, on_click=edit, args=(study, use), disabled=in_use)
