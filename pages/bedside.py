"""Frozen models that others have shared. They are used here on the server, and cannot be taken away."""

import streamlit as st

from engine.studies import frozen_versions
from pages.patient_panels.bedside_panel import frozen_panel
from pages.patient_panels.model_choice import choose_model
from pages.state import door, session

st.title("Bedside", anchor=False)
st.caption("One patient's risk, from a frozen model that a colleague has shared with you.")

shared = {
    f"{study.id}/{version.id}": (study, version)
    for study, version_id in door.bedside_models()
    for version in frozen_versions(study)
    if version.id == version_id
}
if not shared:
    st.info("No model has been shared with you. A study's owner can share one from their Studies screen.")
    st.stop()

labels = {
    key: f"{version.name}, from {study.about.owner}, frozen {version.frozen.astimezone():%d %b %Y %H:%M}"
    for key, (study, version) in sorted(shared.items(), key=lambda item: (item[1][1].name, item[1][1].frozen))
}
study, version = shared[choose_model(labels, "bedside-model")]
session.note_opening(study, f"model {version.id}")
frozen_panel(study, version, restricted=True)
