"""Who is at the screen. Once secrets.toml has an [auth] section, the server is shared and all must sign in."""

import hmac
import secrets
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from engine.errors import InputError
from engine.studies import audit
from engine.studies.study import local_account

_COOKIE = "_streamlit_user"
_KEY = secrets.token_bytes()
# Streamlit's own cookie lasts 30 days, which is too long for a computer on a ward.
_HOURS = 12
_admitted_marks: set[str] = set()


def settings(section: str) -> Mapping[str, Any]:
    return st.secrets.get(section, {}) if st.secrets.load_if_toml_exists() else {}


@cache
def required() -> bool:
    """Decided once, since a damaged or vanished secrets.toml must lock everyone out and never let them in."""
    present = any(Path(file).is_file() for file in st.get_option("secrets.files"))
    return bool(settings("auth") or settings("access")) or (present and not st.secrets.load_if_toml_exists())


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


def _signed_in() -> bool:
    age = time.time() - float(str(st.user.get("iat", 0)))
    return bool(st.user.get("is_logged_in")) and age < 3600 * settings("access").get("hours", _HOURS)


def admitted() -> bool:
    if not required():
        return True
    verified = str(st.user.get("email_verified", True)).lower() == "true"
    return _signed_in() and verified and allowed(_email())


def person() -> str:
    if not admitted():
        raise InputError("Sign in first.")
    return _email() if required() else local_account()


def mark(cookies: Mapping[str, str]) -> str:
    """Tells one sign-in from any other, and cannot be forged."""
    proof = sorted((name, value) for name, value in cookies.items() if name.startswith(_COOKIE))
    return hmac.new(_KEY, repr(proof).encode(), "sha256").hexdigest()[:12]


def has_come_in(cookies: Mapping[str, str]) -> bool:
    """Whether the sign-in behind a plain request, which has no `st.user`, has been let through the door."""
    return mark(cookies) in _admitted_marks


def door() -> None:
    """Only someone who is admitted gets past this."""
    if not required():
        return
    signed_in = _signed_in()
    if signed_in and not st.session_state.get("arrived"):
        audit.record(_email(), "signed in" if admitted() else "refused")
        st.session_state.arrived = True
    if admitted():
        _admitted_marks.add(mark(st.context.cookies))
        return
    with st.container(horizontal_alignment="center"), st.container(border=True, width=460):
        st.title("Graftwise", anchor=False)
        if signed_in:
            st.text(_email())
            st.warning("This account is not allowed here. Ask whoever looks after this server to add it.")
            st.button("Sign out", on_click=st.logout, width="stretch")
        else:
            st.write("This server holds patient data. Sign in with your work account.")
            st.button("Sign in", on_click=st.login, type="primary", icon=":material/login:", width="stretch")
    st.stop()


def account() -> None:
    if required():
        with st.sidebar.container(gap="xxsmall"):
            st.caption("Signed in as")
            st.text(person())
            st.button("Sign out", on_click=st.logout, icon=":material/logout:", type="tertiary")
