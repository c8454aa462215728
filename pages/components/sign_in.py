"""Who is at the screen. Once secrets.toml has an [auth] section, the server is shared and all must sign in."""

import hmac
import secrets
from collections.abc import Mapping
from typing import Any

import streamlit as st

from engine.errors import InputError
from engine.studies import audit
from engine.studies.study import local_account

_COOKIE = "_streamlit_user"
_KEY = secrets.token_bytes()


def settings(section: str) -> Mapping[str, Any]:
    return st.secrets.get(section, {}) if st.secrets.load_if_toml_exists() else {}


def required() -> bool:
    return bool(settings("auth"))


def allowed(email: str) -> bool:
    """The list holds addresses, and whole domains written as "@example.org"."""
    listed = settings("access").get("allowed", [])
    entries = {entry.strip().lower() for entry in ([listed] if isinstance(listed, str) else listed)}
    name, _, domain = email.partition("@")
    return bool(name and domain) and not entries.isdisjoint({email, f"@{domain}"})


def _email() -> str:
    email = str(st.user.get("email") or "")
    # Lowering some other letters gives an ASCII one, and so another person's address.
    return email.lower() if email.isascii() else email


def admitted() -> bool:
    if not required():
        return True
    verified = str(st.user.get("email_verified", True)).lower() == "true"
    return bool(st.user.get("is_logged_in")) and verified and allowed(_email())


def person() -> str:
    if not admitted():
        raise InputError("Sign in first.")
    return _email() if required() else local_account()


def mark(cookies: Mapping[str, str]) -> str:
    """Tells one sign-in from any other, and cannot be forged."""
    proof = sorted((name, value) for name, value in cookies.items() if name.startswith(_COOKIE))
    return hmac.new(_KEY, repr(proof).encode(), "sha256").hexdigest()[:12]


def door() -> None:
    """Only someone who is admitted gets past this."""
    if not required():
        return
    signed_in = st.user.get("is_logged_in")
    if signed_in and not st.session_state.get("arrived"):
        audit.record(_email(), "signed in" if admitted() else "refused")
        st.session_state.arrived = True
    if admitted():
        st.sidebar.caption("Signed in as")
        st.sidebar.text(person())
        st.sidebar.button("Sign out", on_click=st.logout, icon=":material/logout:")
        return
    st.title("Graftwise", anchor=False)
    if signed_in:
        st.warning("This account is not allowed here. Ask whoever looks after this server to add it.")
        st.text(_email())
        st.button("Sign out", on_click=st.logout)
    else:
        st.write("This server holds patient data. Sign in with your work account.")
        st.button("Sign in", on_click=st.login, type="primary", icon=":material/login:")
    st.stop()
