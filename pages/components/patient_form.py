"""A form built from a model's variables. Every field starts empty."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from engine.cohort.description import Variable
from pages.components.text import literal

_FIRST_FIELDS = 12


def patient_form(variables: list[Variable], scope: str) -> pd.DataFrame:
    """One row. Values stay in this tab's memory across models and screens, and go nowhere else."""
    patient = st.session_state.setdefault("patient", 0)

    def fields(some: list[Variable]) -> dict[str, object]:
        values = {}
        for start in range(0, len(some), 2):
            for column, variable in zip(
                st.columns(2, vertical_alignment="bottom"), some[start:], strict=False
            ):
                with column:
                    values[variable.name] = _field(variable, f"{scope}:{patient}:{variable.name}")
        return values

    values = fields(variables[:_FIRST_FIELDS])
    if rest := variables[_FIRST_FIELDS:]:
        with st.expander(f"{len(rest)} more, with less influence"):
            values |= fields(rest)
    return pd.DataFrame([values])


def new_patient() -> None:
    st.session_state.patient += 1


def _field(variable: Variable, key: str) -> object:
    label = literal(variable.title)
    shared: dict[str, Any] = {"key": key, "persist_state": "session"}
    if variable.kind == "category":
        return st.selectbox(label, variable.levels, index=None, placeholder="Not measured", **shared)
    if variable.two_valued:
        options = [variable.low, variable.high]
        value = st.selectbox(
            label, options, index=None, format_func="{:g}".format, placeholder="Not measured", **shared
        )
    else:
        seen = f"In this cohort, from {variable.low:.6g} to {variable.high:.6g}."
        value = st.number_input(
            label, value=None, step=1.0, format="%g", placeholder="Not measured", help=seen, **shared
        )
    return np.nan if value is None else value
