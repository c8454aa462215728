"""Fragments and dialogs, which rerun without the rest of the page."""

import streamlit as st

fragment, dialog = st.fragment, st.dialog
