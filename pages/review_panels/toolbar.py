"""The top of the Review screen: who is in view, and the menus that apply to every tab."""

import streamlit as st

from engine.cohort import describe
from engine.errors import InputError
from engine.recipe import Filter, Scope
from engine.review import riley_sample_size
from engine.text import counted
from pages.editors.filters_editor import ask_for_filter
from pages.review_panels.view import View, unpinned
from pages.state import loaded
from pages.widgets.bound import bound, edit
from pages.widgets.text import literal


def scope_menu(view: View) -> Scope:
    """Filters for looking only: they apply to every tab, and change neither the cohort nor the models."""
    data, rules, lacking, first = view.data, [], [], False
    with st.popover("Filter", icon=":material/filter_list:"), st.container(width=400):
        names = st.multiselect(
            "Look at some patients only",
            data.groupable,
            format_func=data.label,
            placeholder="Choose a column",
            select_all=False,
            **view.kept("where"),
        )
        for name in names:
            with st.container(border=True):
                st.text(data.title(name))
                if (kept := _by_presence(view, name)) == "Missing":
                    lacking.append(name)
                    continue
                key = view.state(f"where:{name}")
                rule = ask_for_filter(data.assembly, name, key, persist_state="session")
            if kept == "Recorded" or rule != Filter(column=name):
                rules.append(rule)
        if data.count_patients(data.eligible) < data.eligible.sum():
            first = st.toggle("Each patient's first row only", **view.kept("first"))
        st.caption("For looking only. To leave patients out of the models, use Patients under Data.")
    return Scope(where=rules, lacking=lacking, first_rows=first)


def _by_presence(view: View, name: str) -> str | None:
    if view.data.assembly.frame[name].notna().all():
        return None
    return st.pills("Only where it is", ["Recorded", "Missing"], **view.kept(f"presence:{name}"))


def who_is_in_view(view: View) -> str:
    """As Markdown."""
    data = view.data
    patients, everyone = data.count_patients(data.rows), data.count_patients(data.eligible)
    said = f"**{f'{patients:,} of ' if patients < everyone else ''}{counted(everyone, 'patient')}**"
    if patients < data.rows.sum():
        said += f" in {counted(int(data.rows.sum()), 'row')}"
    if where := [*map(describe, view.recipe.filters), *data.conditions]:
        said += f", where {literal(' and '.join(where))}"
    said += ", by their first row" if data.scope.first_rows else ""
    return f":orange-badge[Synthetic data] {said}" if view.study.about.synthetic else said


def pins_menu(view: View) -> None:
    if not view.recipe.pins:
        return
    with st.popover(f"{len(view.recipe.pins)} pinned", icon=":material/keep:"), st.container(width=400):
        for at, pin in enumerate(view.recipe.pins):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.markdown(literal(pin.summary), width="stretch")
                remove = (view.study, unpinned(pin))
                st.button(
                    "Unpin", key=view.state(f"unpin:{at}:{pin}"), type="tertiary", on_click=edit, args=remove
                )


def sample_size_menu(view: View) -> None:
    """Riley's verdict on the whole cohort, once there is one."""
    try:
        metadata = loaded.cohort(view.study, view.recipe).metadata
    except InputError:
        return
    size = riley_sample_size(metadata, view.recipe.r_squared)
    headline, detail = size.verdict
    label, icon = ("Enough patients", "check_circle") if size.enough else ("Too few patients", "warning")
    with st.popover(label, icon=f":material/{icon}:"), st.container(width=400):
        (st.success if size.enough else st.warning)(detail, title=headline)
        bound(
            st.number_input,
            "Assumed R-squared (Cox-Snell)",
            view.study,
            view.recipe.r_squared,
            lambda recipe, value: recipe.changed(r_squared=value),
            value=None,
            format="%g",
            placeholder=f"{size.r_squared:.3f}",
        )
        st.caption(
            f"Now {size.r_squared:.3f}. At this event rate its maximum is {size.largest:.2f}. Take it from an "
            "earlier model of this outcome, never from your own fit. Left empty, it is 15% of the maximum."
        )
