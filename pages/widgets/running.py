"""The Run button, a run's progress, and finding the run that a screen should show."""

from collections import defaultdict
from collections.abc import Callable

import streamlit as st

from engine.catalogue import methods_of
from engine.cohort import Cohort
from engine.errors import InputError
from engine.execution import FIRST_RUN, compiling_sign, expected_seconds, queued, why_stopped
from engine.recipe import Recipe
from engine.store import Job, job_keyed
from engine.studies import Run, Study
from engine.text import counted, listed
from pages.state import door, editing, loaded, screens, session
from pages.widgets.heading import first, question
from pages.widgets.text import duration, literal

_REFRESH_SECONDS = 0.5


def run_button(study: Study, recipe: Recipe, cohort: Cohort) -> None:
    run = loaded.latest_run(study)
    methods = methods_of(recipe)
    current = run is not None and not study.changes_since(run, cohort)
    state = run.progress().state if run and current else None
    with st.container(horizontal=True, vertical_alignment="center"):
        if state in ("running", "finished"):
            st.markdown(
                "This study is running." if state == "running" else "The results are up to date.",
                width="content",
            )
            screens.next_step("selection" if state == "running" else "compare", "See them")
            return
        if st.button("Run", type="primary", icon=":material/play_arrow:", size="large") and editing.as_seen(
            study
        ):
            session.start(study.prepare(recipe, cohort))
            screens.go_to("selection" if any(method.selects for method in methods) else "compare")
        wait = duration(expected_seconds(cohort, recipe))
        st.caption(
            f"Validates {counted(len(methods) - 1, 'model')} on the same held-out patients, in about {wait}."
        )


def ready_cohort(study: Study, recipe: Recipe) -> Cohort:
    """The recipe's cohort, under its question."""
    if recipe.source is None or recipe.outcome is None or recipe.outcome.event is None:
        first("This study needs its data, an outcome and an event first.", "data", "Go to Data")
    try:
        cohort = loaded.cohort(study, recipe)
    except InputError as error:
        first(literal(str(error)), "data", "Put it right under Data")
    question(study, cohort.metadata.question)
    return cohort


def shown_run(study: Study) -> Run:
    """The latest run, under its question, marked if the study has changed since."""
    run, recipe = loaded.latest_run(study), study.recipe
    if run is None:
        run_button(study, recipe, ready_cohort(study, recipe))
        st.stop()
    question(study, run.metadata.question)
    if changes := study.changes_since(run):
        st.warning(literal(" ".join(changes)), title="Out of date")
        screens.next_step("data", "Run again from Data")
    return run


def progress(run: Run, live: Callable[[], None] = lambda: None) -> None:
    """Progress with Cancel, then `live`; both redraw while the run goes on.

    The whole screen redraws whenever another method finishes.
    """
    shown = (run.progress().state, _unfinished(run))

    @door.fragment(run_every=_REFRESH_SECONDS if shown[0] == "running" else None)
    def panel() -> None:
        now = run.progress()
        if (now.state, _unfinished(run)) != shown:
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            if now.state == "running":
                left = f"about {duration(now.seconds_left)} left"
                wait = "waiting for another run to finish" if queued(run.folder) else left
                first_run = f". {FIRST_RUN}" if compiling_sign(run.folder).exists() else ""
                st.progress(now.share, f"{now.done} of {now.total} fits done, {wait}{first_run}")
                st.button("Cancel", on_click=session.cancel, args=[run], icon=":material/stop:")
            elif now.state == "stopped":
                stopped = f"Stopped after {now.done} of {now.total} fits. Finished work is kept."
                st.progress(now.share, literal(f"{stopped} {why_stopped(run.folder)}"))
                st.button(
                    "Resume", on_click=session.start, args=[run], type="primary", icon=":material/play_arrow:"
                )
        live()

    # One element whatever the state, or the end of a run would move, and so close, whatever is open below.
    with st.container():
        _failures(run)
        (live if shown[0] == "finished" else panel)()


def _failures(run: Run) -> None:
    """One line for each reason, so that a common cause does not bury the screen."""
    failed: dict[str, list[str]] = defaultdict(list)
    for name, reason in reversed(run.failures().items()):
        failed[reason].append(job_keyed(name).label)
    if failed:
        lines = (f"{listed(labels, 4)} could not be fitted. {reason}" for reason, labels in failed.items())
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.warning(literal("\n".join(lines)))
            st.button("Try again", on_click=session.start, args=[run], disabled=bool(run.pending()))


def ask_for(run: Run, job: Job, label: str, purpose: str, recipe: Recipe | None = None) -> None:
    """A button that adds an extra to the run, with its cost in time."""
    if seconds := run.seconds_for(job, recipe):
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button(label, icon=":material/play_arrow:"):
                session.start(run, asking=job, recipe=recipe)
                st.rerun()
            st.caption(f"{purpose} About {duration(seconds)}.")
    elif run.pending():
        st.caption("This is being worked out; the progress bar is at the top.")


def _unfinished(run: Run) -> set[str]:
    return {task.method for task in run.pending()}
