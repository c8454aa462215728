"""Taking uploaded files into a study."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from engine.recipe import Recipe, Source
from engine.studies.study import Study
from engine.tables import NAMES_SUFFIXES, SUFFIXES


def uploader(study: Study, label: str, add: Callable[[Recipe, list[Source]], Recipe]) -> None:
    receive(study, label, lambda sources: study.edit(lambda recipe: add(recipe, sources)))


def receive(study: Study, label: str, take: Callable[[list[Source]], object]) -> None:
    """The widget empties itself once its files are in the store."""
    turn = st.session_state.setdefault("uploads", 0)
    files = st.file_uploader(
        label, [*SUFFIXES, *NAMES_SUFFIXES], accept_multiple_files=True, key=f"{label}:{turn}"
    )
    names = {Path(file.name).stem: file for file in files if Path(file.name).suffix.lower() in NAMES_SUFFIXES}
    tables = [file for file in files if Path(file.name).suffix.lower() not in NAMES_SUFFIXES]
    waiting = [
        file
        for file in tables
        if Path(file.name).suffix.lower() == ".dat" and Path(file.name).stem not in names
    ]
    if waiting or (names and not tables):
        st.info("A STAR export is a pair of files with the same name. Add both the .DAT and the .htm.")
    elif tables:
        sources = []
        for file in tables:
            companion = names.get(Path(file.name).stem)
            names_file = companion and study.keep_file(companion.name, companion)
            sources.append(Source(path=study.keep_file(file.name, file), names_file=names_file))
        take(sources)
        st.session_state.uploads += 1
        st.rerun()
