"""Choosing whom the models are tested on."""

import streamlit as st

from engine.cohort import MAX_CENTRES, Assembly
from engine.recipe import Recipe, Split
from engine.studies import Study
from pages.editors.tables_editor import file_name
from pages.widgets.bound import bound, setting
from pages.widgets.text import literal
from pages.widgets.uploading import uploader

_DESIGNS = {
    "folds": "Random folds",
    "temporal": "Later patients",
    "centre": "Each centre in turn",
    "external": "A second file",
}


def split_editor(study: Study, recipe: Recipe, assembly: Assembly) -> None:
    """A design is stored as soon as it is chosen, so the study cannot run until its column or file is given."""
    split = recipe.split
    kind = split.kind if split else "folds"
    bound(
        st.segmented_control,
        "Test the models on",
        study,
        kind,
        lambda recipe, kind: recipe.changed(split=None if kind == "folds" else Split(kind=kind)),
        list(_DESIGNS),
        format_func=_DESIGNS.get,
        required=True,
    )
    if kind == "external":
        linked = (
            " Its patients are looked up in the linked tables that you have added." if recipe.linked else ""
        )
        st.caption(f"An export with the same columns, outcome included. No model learns from it.{linked}")
        if split and split.source:
            st.markdown(f"Testing on **{literal(file_name(split.source))}**.")
        uploader(
            study,
            "Upload the second file",
            lambda recipe, new: recipe.changed(split=Split(kind="external", source=new[0])),
        )
    elif kind != "folds":
        types = ("date", "number") if kind == "temporal" else ("category", "number", "identifier")
        names = [name for name, column in assembly.columns.items() if column.type in types]
        if kind == "centre":
            names = [name for name in names if assembly.frame[name].head(5000).nunique() <= MAX_CENTRES]
        with st.container(horizontal=True):
            bound(
                st.selectbox,
                "Dated by" if kind == "temporal" else "Centre",
                study,
                split and split.column,
                lambda recipe, column: recipe.changed(split=Split(kind=kind, column=column)),
                names,
                index=None,
                placeholder="Choose a column",
            )
            if split and split.column and kind == "temporal":
                start = split.start or ""
                hint = "The latest quarter; or type, say, 2019-01-01"
                bound(
                    st.text_input,
                    "Test from",
                    study,
                    start,
                    lambda recipe, text: setting("split", "start")(recipe, text.strip() or None),
                    placeholder=hint,
                )
