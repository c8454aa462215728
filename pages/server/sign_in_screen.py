"""The sign-in screen, and the account in the sidebar."""

import streamlit as st

from engine.store import Action, audit
from pages.server import round_trip, sign_in
from pages.state import door
from pages.widgets.text import literal


def _sign_out() -> None:
    try:
        sign_in.current().end()
    finally:
        st.logout()


def admit() -> None:
    """Only someone who is admitted gets past this."""
    if not sign_in.required():
        return
    visitor = sign_in.current()
    live, refusal = visitor.live, visitor.refusal
    arrival: Action = "refused" if refusal else "signed in"
    if live and st.session_state.get("arrival") != arrival:
        audit.record(visitor.address, arrival)
        st.session_state.arrival = arrival
    if refusal is None:
        sign_in.remember()
        return
    with st.container(horizontal_alignment="center"), st.container(border=True, width=460):
        st.title("Graftwise", anchor=False)
        if live:
            st.text(visitor.address)
            st.warning(literal(refusal))
            st.button("Sign out", on_click=_sign_out, width="stretch")
        else:
            if trouble := round_trip.TROUBLES.get(st.query_params.get(round_trip.TROUBLE, "")):
                st.warning(trouble)
            elif visitor.claims.get("is_logged_in"):
                st.info(refusal)
            st.write("This server holds patient data. Sign in with your work account.")
            st.button("Sign in", on_click=st.login, type="primary", icon=":material/login:", width="stretch")
    st.stop()


def _watch() -> None:
    """Draws nothing. Its check clears a screen that was left open, soon after its access ends."""


def account() -> None:
    if sign_in.required():
        with st.sidebar.container(gap="xxsmall"):
            st.caption("Signed in as")
            st.text(sign_in.person())
            st.button("Sign out", on_click=_sign_out, icon=":material/logout:", type="tertiary")
            door.fragment(_watch, run_every=sign_in.rules().recheck_seconds)()
