"""Frozen models that others have shared. They are used here on the server, and cannot be taken away."""

import streamlit as st

from engine.studies import access
from engine.studies.versions import versions
from pages.components import session, sign_in
from pages.components.bedside_panel import frozen_panel

st.title("Bedside", anchor=False)
st.caption("One patient's risk, from a frozen model that a colleague has shared with you.")

shared = {
    (study.id, version.id): (study, version)
    for study, version_id in access.bedside_models(sign_in.person())
    for version in versions(study)
    if version.id == version_id
}
if not shared:
    st.info("No model has been shared with you. A study's owner can share one from their Studies screen.")
    st.stop()

labels = {key: f"{version.name}, from {study.about.owner}" for key, (study, version) in shared.items()}
study, version = shared[st.selectbox("Model", sorted(shared, key=labels.__getitem__), 0, labels.__getitem__)]
session.note_opening(study, f"model {version.id}")
frozen_panel(study, version, restricted=True)
