"""How somebody else's model does on the user's patients."""

from collections.abc import Sequence

import streamlit as st

from engine.bedside import OutsideValidation
from engine.exhibit import Exhibit
from engine.report import recheck
from pages.widgets.exhibits import show
from pages.widgets.text import literal


def show_validation(checked: OutsideValidation, cautions: Sequence[str] = ()) -> list[Exhibit]:
    """The model untouched, and then what updating it would gain. Returns the exhibits shown."""
    verdict, untouched, gains = checked.verdict, recheck.performance(checked), recheck.updating(checked)
    tell = st.success if verdict.favourable else st.warning
    tell(literal(" ".join(verdict.sentences)), title=verdict.headline)
    show(*untouched)
    st.info(literal("\n".join([*checked.notes, *cautions])))
    show(*gains)
    return [*untouched, *gains]
