"""Files of new patients. They are read from a private scratch folder, and are not kept in the study."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from engine.bedside import Bedside
from engine.store import safe_name
from engine.studies import Study
from engine.tables import NAMES_SUFFIXES, SUFFIXES
from pages.widgets.text import literal


@dataclass(frozen=True)
class Uploads:
    """By table name, with the main file first. A STAR export is two files."""

    files: dict[str, list[UploadedFile]]

    @property
    def identity(self) -> tuple[str, ...]:
        return tuple(file.file_id for files in self.files.values() for file in files)

    def read[T](self, how: Callable[[Path, Mapping[str, Path]], T]) -> T:
        with TemporaryDirectory() as scratch:
            paths = {}
            for number, (name, files) in enumerate(self.files.items()):
                (folder := Path(scratch, str(number))).mkdir()
                for file in sorted(files, key=_is_table):
                    paths[name] = folder / safe_name(file.name)
                    paths[name].write_bytes(file.getbuffer())
            return how(paths.pop(""), paths)


def _is_table(file: UploadedFile) -> bool:
    return Path(file.name).suffix.lower() not in NAMES_SUFFIXES


def _held_files(label: str, key: str) -> list[UploadedFile]:
    """The files last given here, from the tab's memory: the widget forgets them when it is not drawn."""
    state = st.session_state
    turn = state.setdefault(f"{key}:turn", 0)
    widget = f"{key}:{turn}"

    def hold(files: list[UploadedFile]) -> None:
        state[key], state[f"{key}:turn"] = files, turn + 1

    def take() -> None:
        # A new table replaces the old one, and likewise the list of names that goes with it.
        kinds = set(map(_is_table, state[widget]))
        hold([*(file for file in state.get(key, []) if _is_table(file) not in kinds), *state[widget]])

    st.file_uploader(
        label, [*SUFFIXES, *NAMES_SUFFIXES], accept_multiple_files=True, key=widget, on_change=take
    )
    if files := state.get(key, []):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(", ".join(file.name for file in files))
            st.button(
                "Remove",
                key=f"{key}:remove",
                on_click=hold,
                args=[[]],
                icon=":material/close:",
                type="tertiary",
            )
    return files


def patient_files(study: Study, bedside: Bedside, label: str, key: str) -> Uploads | None:
    def ask(label: str) -> list[UploadedFile]:
        return _held_files(label, f"files-{study.id}:{key}:{label}")

    files, used = {"": ask(label)}, {field.origin for field in bedside.fields}
    for link in (link for link in bedside.recipe.linked if link.name in used):
        files[link.name] = ask(f"Their rows of {literal(link.name)}, unless that file holds them ready made")
    counts = [sum(map(_is_table, each)) for each in files.values()]
    if max(counts) > 1:
        st.warning("Give one file in each place: add the right one again.")
    given = {name: each for (name, each), count in zip(files.items(), counts, strict=True) if count}
    return Uploads(given) if counts[0] and max(counts) == 1 else None


def one_file(label: str, key: str) -> Uploads | None:
    files = _held_files(label, f"files-{key}")
    if (count := sum(map(_is_table, files))) > 1:
        st.warning("Give one file: add the right one again.")
    return Uploads({"": files}) if count == 1 else None


def remembered[T](name: str, inputs: object, work: Callable[[], T]) -> T:
    """The last result for this tab, while its inputs stand. A shared cache would keep patients for others."""
    last = st.session_state.get(name)
    if last is None or last[0] != inputs:
        last = st.session_state[name] = (inputs, work())
    return last[1]
