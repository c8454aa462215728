"""What goes with a model's risks, in an order that leaves the risk in view."""

from collections.abc import Sequence

import streamlit as st

from engine.bedside import Bedside
from engine.text import counted
from pages.widgets.text import literal

_SHOWN = 2


def serious(bedside: Bedside) -> None:
    """For above the risk."""
    if bedside.serious:
        st.error(literal("\n".join(bedside.serious)))


def badge(bedside: Bedside) -> str:
    return " :orange-badge[Provisional]" if bedside.unconfirmed else ""


def lesser(bedside: Bedside, warnings: Sequence[str] = ()) -> None:
    """For below the risk: this patient's `warnings`, then the study's. A long list of those is folded."""
    cautions = bedside.study_cautions
    if shown := [*warnings, *cautions[:_SHOWN]]:
        st.warning(literal("\n".join(shown)))
    if rest := cautions[_SHOWN:]:
        with st.expander(f"{counted(len(rest), 'more caution')} about the study", icon=":material/warning:"):
            st.markdown(literal("\n".join(rest)))
    if bedside.provisional:
        st.caption(literal(bedside.provisional))
