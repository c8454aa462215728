"""Choosing the model in use. Only the user changes it."""

from collections import Counter
from collections.abc import Mapping

import streamlit as st

from engine.studies import Study

# In place of a model's id: the choice that opens the form for adding one.
ADD_A_MODEL = "+"


def model_key(study: Study) -> str:
    return f"model-{study.id}"


def choose_model(labels: Mapping[str, str], key: str, **options: object) -> str:
    """The chosen id, at first the first. If it has gone, the screen says so and stops until another is chosen."""
    # Streamlit tells options apart by their labels, so these must differ.
    repeats, shown = Counter[str](), {}
    for name, label in labels.items():
        repeats[label] += 1
        shown[name] = label if repeats[label] == 1 else f"{label} ({repeats[label]})"
    chosen = st.session_state.setdefault(key, next(iter(labels)))
    widget = f"{key}:{hash(tuple(shown.items()))}"
    st.session_state[widget] = chosen if chosen in labels else None

    def choose() -> None:
        st.session_state[key] = st.session_state[widget] or chosen

    start = None if chosen not in labels else 0
    st.selectbox("Model", list(shown), start, shown.__getitem__, key=widget, on_change=choose, **options)  # type: ignore[call-overload]
    if chosen not in labels:
        st.warning("The model that you were using is no longer available. Choose another.")
        st.stop()
    return chosen
