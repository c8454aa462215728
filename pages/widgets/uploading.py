"""Taking files into a study: uploaded, or read from the user's own computer."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from engine.recipe import Recipe, Source
from engine.studies import Study
from engine.tables import NAMES_SUFFIXES, SUFFIXES, starts_like_star
from pages.editors.picking import picker
from pages.server import sign_in
from pages.state import door
from pages.widgets.notices import explained

Take = Callable[[list[Source]], object]


def uploader(study: Study, label: str, add: Callable[[Recipe, list[Source]], Recipe]) -> None:
    receive(study, label, lambda sources: study.edit(lambda recipe: add(recipe, sources)))


def receive(study: Study, label: str, take: Take) -> None:
    """The widget empties itself once its files are in the store."""
    key = f"{label}:{st.session_state.setdefault('uploads', 0)}"

    # In the callback, which runs even if a colleague's change means that the widget is not drawn again.
    def arrived() -> None:
        with explained():
            if sources := _kept(study, st.session_state[key]):
                st.session_state.uploads += 1
                take(sources)

    suffixes = [*SUFFIXES, *NAMES_SUFFIXES]
    if st.file_uploader(label, suffixes, accept_multiple_files=True, key=key, on_change=arrived):
        st.info("A STAR export is a pair of files with the same name. Add both the .DAT and the .htm.")
    # On a shared server a path would name the server's files, not the user's.
    if not sign_in.required() and st.button(
        "Too large to upload? Read it from this computer", key=f"{label}:path", type="tertiary"
    ):
        _from_path(study, take)


def _kept(study: Study, files: list[UploadedFile]) -> list[Source]:
    """The files as sources, or none while half of a STAR pair is still to come."""
    names = {Path(file.name).stem: file for file in files if Path(file.name).suffix.lower() in NAMES_SUFFIXES}
    tables = [file for file in files if Path(file.name).suffix.lower() not in NAMES_SUFFIXES]
    alone = (file for file in tables if Path(file.name).stem not in names)
    if any(Path(file.name).suffix.lower() == ".dat" and starts_like_star(file) for file in alone):
        return []
    sources = []
    for file in tables:
        companion = names.get(Path(file.name).stem)
        names_file = companion and study.keep_file(companion.name, companion)
        sources.append(Source(path=study.keep_file(file.name, file), names_file=names_file))
    return sources


@door.dialog("Read a file on this computer", width="large")
def _from_path(study: Study, take: Take) -> None:
    def keep(source: Source) -> None:
        with explained(), st.spinner("Copying the file into the study"):
            take([study.keep_source(source, Path())])
        st.rerun()

    typed = st.text_input("The file's full path", placeholder="Copy it from Explorer or Finder")
    # Explorer's "Copy as path" adds the quotation marks.
    if path := typed.strip().strip("\"'"):
        picker(Source(path=str(Path(path).expanduser().absolute())), Path(), f"pick:{path}", keep)
