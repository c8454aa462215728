"""A study's attempts: what changed, how each did, reopening one, and comparing two."""

import streamlit as st

from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.figures import forest
from engine.store import summary
from engine.studies import Run, Study, TriedRecipe, differences, paired_difference, reopen
from pages.state import editing, loaded
from pages.widgets.exhibits import show
from pages.widgets.text import literal


def attempts_panel(study: Study, run: Run) -> None:
    attempts = loaded.attempts(study)
    if len(attempts) < 2:
        st.caption(
            "Change the data or settings and run again, and each attempt is kept here, to compare or reopen."
        )
        return
    shown = next((each for each in attempts if each.is_shown_by(run)), None)
    _comparison(attempts, shown or attempts[-1])
    rows = [
        {
            "Attempt": f"{each.number} (shown)" if each is shown else str(each.number),
            "Run on": f"{each.when.astimezone():%d %b %Y}",
            "What changed": summary(each.changes) if each.changes else "",
            "Patients": each.run.metadata.patients,
            "Events": each.run.metadata.events,
            "Recommended": each.pick.result.method.label if each.pick else "None",
            "AUROC": str(each.pick.auroc) if each.pick else "",
        }
        for each in attempts
    ]
    note = "The best of several attempts flatters, so the pack and the manuscript say how many were tried."
    show(Exhibit("Every attempt", note, rows, lead=attempts.index(shown) if shown else None))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        others = {each.number: each for each in reversed(attempts) if each is not shown}
        number = st.selectbox("Go back to", list(others), format_func=_name, width=200)
        if st.button("Reopen", icon=":material/history:") and editing.as_seen(study):
            with editing.explained():
                reopen(study, others[number])
                st.rerun()
        st.caption("Its settings and results return to every screen. Nothing is lost, or run again.")


def _name(number: int) -> str:
    return f"Attempt {number}"


def _comparison(attempts: list[TriedRecipe], shown: TriedRecipe) -> None:
    numbered = {each.number: each for each in reversed(attempts)}
    with st.container(horizontal=True):
        at = list(numbered).index(shown.number)
        second = numbered[st.selectbox("Compare", list(numbered), at, _name, width=200)]
        others = [number for number in numbered if number != second.number]
        first = numbered[st.selectbox("With", others, format_func=_name, width=200)]
    try:
        found = paired_difference(first, second)
    except InputError as error:
        st.info(
            literal(f"{error} So there is no paired comparison, and their AUROCs do not say which is better.")
        )
    else:
        lead = found.auroc
        judged = (
            "better" if lead.low > 0 else "worse" if lead.high < 0 else "neither clearly better nor worse"
        )
        who = "the same {:,} patients" if found.everyone else "the {:,} patients whom both tested"
        st.info(
            f"{_name(second.number)} ranks patients {judged} than attempt {first.number}. "
            f"In {who.format(found.patients)}, "
            f"its AUROC differs by {lead:+z.3f}, and its Brier score (lower is better) by {found.brier:+z.4f}."
        )
    if changes := differences(first.recipe, second.recipe):
        st.caption(literal(f"From attempt {first.number} to {second.number}: {' '.join(changes)}"))
    picks = {
        f"{_name(each.number)}: {each.pick.result.method.label}": each.pick.auroc
        for each in (first, second)
        if each.pick
    }
    if picks:
        chart = forest(
            list(picks), list(picks.values()), "AUROC, with 95% interval (0.5 is a coin toss)", 0.5
        )
        show(Exhibit("The two attempts' AUROCs", figure=chart), titled=False)
