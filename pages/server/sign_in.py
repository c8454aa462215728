"""Who is at the screen. Once secrets.toml has an [auth] section, the server is shared and all must sign in."""

import hashlib
import hmac
import secrets
import time
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import BaseModel, PositiveInt, ValidationError

from engine.store import RefusedError, audit, home, local_account, private_folder

COOKIE = "_streamlit_user"
_KEY = secrets.token_bytes()
# Microsoft's name for the second is xms_edov: "email domain owner verified".
_EMAIL_CHECKS = ("email_verified", "xms_edov")


class Rules(BaseModel):
    """The [access] section."""

    allowed: list[str] | str = []
    # Streamlit's own cookie lasts 30 days, which is too long for a computer on a ward.
    hours: float = 12
    claim: str = "email"
    recheck_seconds: PositiveInt = 30


_parsed = lru_cache(4)(tomllib.loads)


def _secrets() -> dict[str, Any] | None:
    """The files as they are now, or None if one is damaged. `st.secrets` would outlast a file that has gone."""
    sections: dict[str, Any] = {}
    for file in st.get_option("secrets.files"):
        try:
            with suppress(FileNotFoundError):
                sections |= _parsed(Path(file).read_text("utf-8"))
        except OSError, ValueError:
            return None
    return sections


def settings(section: str) -> Mapping[str, Any]:
    return (_secrets() or {}).get(section, {})


@cache
def required() -> bool:
    """Decided once, since a damaged or vanished secrets.toml must lock everyone out and never let them in."""
    return bool(settings("auth") or settings("access")) or _secrets() is None


def rules() -> Rules:
    try:
        return Rules.model_validate(settings("access"))
    except ValidationError:
        return Rules()


def allowed(address: str) -> bool:
    """The list holds addresses, and whole domains written as "@example.org"."""
    listed = rules().allowed
    entries = {entry.strip().lower() for entry in ([listed] if isinstance(listed, str) else listed)}
    name, _, domain = address.partition("@")
    return bool(name and domain) and not entries.isdisjoint({address, f"@{domain}"})


@dataclass(frozen=True)
class SignIn:
    """One sign-in, as the provider's claims. It holds no verdict, so it can be asked again from any thread."""

    claims: Mapping[str, Any]

    @property
    def address(self) -> str:
        address = str(self.claims.get(rules().claim) or "")
        # Lowering some other letters gives an ASCII one, and so another person's address.
        return address.lower() if address.isascii() else address

    @property
    def _end_marker(self) -> Path:
        """On disk, so that a restart does not bring a copied cookie back to life."""
        identity = repr([self.claims.get(claim) for claim in ("iss", "sub", "iat", "nonce")])
        return home() / "signed-out" / hashlib.sha256(identity.encode()).hexdigest()

    @property
    def live(self) -> bool:
        fresh = time.time() - float(self.claims.get("iat", 0)) < 3600 * rules().hours
        return bool(self.claims.get("is_logged_in")) and fresh and not self._end_marker.exists()

    @property
    def refusal(self) -> str | None:
        """Why this person may not come in now."""
        if not required():
            return None
        if not self.live:
            return "Your sign-in has ended. Sign in again."
        claim = rules().claim
        if not self.address:
            return f'Your account came without its "{claim}" claim. Tell whoever looks after this server.'
        checks = {str(self.claims.get(check, True)).lower() for check in _EMAIL_CHECKS}
        if claim == "email" and not checks <= {"true", "1"}:
            return "This account's address has not been verified. Tell whoever looks after this server."
        if not allowed(self.address):
            return "This account is not allowed here. Ask whoever looks after this server to add it."
        return None

    def person(self) -> str:
        if reason := self.refusal:
            raise RefusedError(reason)
        return self.address if required() else local_account()

    def end(self) -> None:
        """End it in every tab, and for every copy of its cookie."""
        if self.claims.get("is_logged_in") and not self._end_marker.exists():
            private_folder(self._end_marker.parent)
            self._end_marker.touch()
            audit.record(self.address, "signed out")


_by_mark: dict[str, SignIn] = {}


def current() -> SignIn:
    """This tab's sign-in."""
    return SignIn(dict(st.user) if required() else {})


def admitted() -> bool:
    return current().refusal is None


def person() -> str:
    return current().person()


def mark(cookies: Mapping[str, str]) -> str:
    """Tells one sign-in's cookie from any other, and cannot be forged. It is empty where there is none."""
    proof = sorted((name, value) for name, value in cookies.items() if name.startswith(COOKIE))
    return hmac.new(_KEY, repr(proof).encode(), "sha256").hexdigest()[:12] if proof and required() else ""


def remember() -> None:
    """Let this tab's plain requests, which have no `st.user`, be traced to its sign-in."""
    if own := mark(st.context.cookies):
        _by_mark[own] = current()


def of_request(cookies: Mapping[str, str]) -> SignIn:
    return _by_mark.get(mark(cookies), SignIn({}))
