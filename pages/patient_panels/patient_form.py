"""A form built from a model's raw inputs. Its values stay in this tab's memory, and go nowhere else."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from engine.bedside import Bedside, form
from engine.cohort import Variable, variables_of
from engine.errors import InputError
from engine.tables import level_finder
from pages.widgets.text import literal

# Text, and not a number box, which in some browsers reads a typed 1,5 as 15.
_TYPING: dict[str, Any] = {"live": "300ms", "autocomplete": "off", "max_chars": 24}


@dataclass(frozen=True)
class Form:
    """Forms of one `scope` share their values, so that a change of model keeps the patient."""

    bedside: Bedside
    scope: str

    def _key(self, field: Variable) -> str:
        return f"{self.scope}:{st.session_state.get(self.scope, 0)}:{field.unit}:{field.name}"

    def _unit_key(self, field: Variable) -> str:
        """Outside what `clear` empties: the next patient's results come from the same laboratory."""
        return f"unit-{self.scope}:{field.unit}:{field.name}"

    def clear(self) -> None:
        for key in [key for key in st.session_state if str(key).startswith(f"{self.scope}:")]:
            del st.session_state[key]
        # New keys too, or the browser would send the old values again.
        st.session_state[self.scope] = st.session_state.get(self.scope, 0) + 1

    @property
    def made_up(self) -> bool:
        """Whether it was filled from an example. That holds until it is cleared, since edits may leave some."""
        return st.session_state.get(f"{self.scope}:made-up", False)

    def fill(self, fields: list[Variable], row: Mapping[str, Any], made_up: bool = False) -> list[str]:
        """Put in a file's row or an example, and return what the form cannot hold."""
        self.clear()
        st.session_state[f"{self.scope}:made-up"] = made_up
        left_out = []
        for field in (field for field in fields if not pd.isna(row.get(field.name))):
            text = form.text_of(field, row[field.name], st.session_state.get(self._unit_key(field)))
            if options := form.options(field):
                if (at := level_finder(options)(text)) is None:
                    left_out.append(
                        f'{field.label}: no patient in the cohort had "{text}", so it was left empty.'
                    )
                    continue
                text = options[at]
            st.session_state[self._key(field)] = text
        return left_out

    def read(self, fields: list[Variable]) -> tuple[dict[str, Any], list[str]]:
        """The values in the cohort's units, and what could not be read. A folded-away field counts too."""
        values, faults, state = {}, [], st.session_state
        for field in fields:
            text, unit = state.get(self._key(field)), state.get(self._unit_key(field))
            try:
                values[field.name] = form.value_of(self.bedside, field, text, unit)
            except InputError as error:
                faults.append(str(error))
        return values, faults

    def entered(self, needed: list[Variable]) -> tuple[dict[str, Any], list[str]]:
        """As `read`, with whatever else was entered under another model. Only the `needed` can be at fault."""
        values, faults = self.read(needed)
        others = [field for field in variables_of(self.bedside.metadata).values() if field.name not in values]
        entered, _ = self.read([field for field in others if st.session_state.get(self._key(field))])
        return entered | values, faults

    def show(self, donor: list[Variable]) -> None:
        first, rest = form.grouped(self.bedside, donor)
        self.groups(first, "first")
        if others := [field for fields in rest.values() for field in fields]:
            more = st.expander(
                f"{len(others)} more, with less influence", key=f"{self.scope}-more", on_change="rerun"
            )
            if more.open:
                with more:
                    self.groups(rest, "rest")
            elif entered := sum(bool(st.session_state.get(self._key(field))) for field in others):
                st.caption(f"{entered} of those {len(others)} filled in.")

    def groups(self, groups: form.Groups, name: str, titled: bool = False) -> None:
        for number, (title, fields) in enumerate(groups.items()):
            with st.container(gap="xxsmall"):
                if titled or len(groups) > 1:
                    st.markdown(f"**{literal(title)}**")
                with st.container(key=f"fields-{name}-{number}"):
                    # The wide ones first, which leaves no holes.
                    for at, field in enumerate(sorted(fields, key=lambda field: not form.unit_choice(field))):
                        self._field(field, f"{name}-{number}-{at}")

    def _field(self, field: Variable, place: str) -> None:
        label, units = literal(form.title(field)), form.unit_choice(field)
        kept: dict[str, Any] = {"key": self._key(field), "persist_state": "session"}
        if options := form.options(field):
            st.selectbox(label, options, index=None, placeholder="Not measured", **kept)
        elif not units:
            st.text_input(label, placeholder=form.hint(field, None), **kept, **_TYPING)
        else:
            unit_key = self._unit_key(field)
            with st.container(
                horizontal=True, vertical_alignment="bottom", gap="xsmall", key=f"with-unit-{place}"
            ):
                st.text_input(
                    label, placeholder=form.hint(field, st.session_state.get(unit_key)), **kept, **_TYPING
                )
                st.selectbox(
                    f"Unit of {label}",
                    units,
                    key=unit_key,
                    persist_state="session",
                    label_visibility="collapsed",
                    width=125,
                )
