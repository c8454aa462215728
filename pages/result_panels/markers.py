"""Does a marker add anything to the score or model in use?"""

from typing import Any

import streamlit as st

from engine.errors import InputError
from engine.report import Evidence, marker_answer, marker_question
from engine.studies import Study
from engine.validation import can_double
from pages.widgets.bound import bound, setting
from pages.widgets.exhibits import show
from pages.widgets.text import literal


def marker_panel(study: Study, evidence: Evidence, code: int) -> None:
    metadata, question = evidence.metadata, marker_question(evidence)
    asked, chosen = evidence.recipe.added_value, (*question.markers, *question.base)

    def choose(label: str, part: str, names: list[str], **options: Any) -> None:
        # The default base stays out of its box, which could otherwise never be emptied.
        stored = [name for name in getattr(question, part) if name in getattr(asked, part)]
        options |= {"format_func": metadata.label_of, "wrap": True}
        bound(st.multiselect, label, study, stored, setting("added_value", part), names, **options)

    left, middle, right = st.columns(3)
    with left:
        free = [name for name in metadata.names if name != metadata.score]
        choose("Marker", "markers", free, placeholder="One variable or more")
    with middle:
        usual = metadata.label_of(metadata.score) if metadata.score else "The model's main variables"
        others = [name for name in metadata.names if name not in question.markers]
        choose("Added to", "base", others, placeholder=usual)
    with right:
        positive = [each.name for each in metadata.variables if each.name in chosen and can_double(each)]
        choose("Count per doubling", "logarithmic", positive, placeholder="For skewed values")
    if not question.markers:
        st.caption("Choose a marker to see what it adds. The answer goes into the pack and the manuscript.")
        return
    try:
        answer = marker_answer(evidence, code)
    except InputError as error:
        st.warning(literal(str(error)))
        return
    st.info(literal(answer.words))
    show(*answer.exhibits)
