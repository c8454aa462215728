"""Downloads: made on the click, given only to the sign-in that clicked, and logged when they leave."""

import hashlib
import re
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from engine.store import Permit, RefusedError
from engine.studies import Study
from pages.server import sign_in, startup
from pages.state import session

_LINK_SECONDS = 600


@dataclass
class _Ticket:
    """A file that has been made, and waits for the browser to fetch it."""

    permit: Permit
    mark: str
    name: str
    issued: float = field(default_factory=time.monotonic)
    fetched: bool = False

    @property
    def expired(self) -> bool:
        return time.monotonic() - self.issued > _LINK_SECONDS


_tickets: dict[str, _Ticket] = {}


def download(
    label: str, content: bytes | Callable[[], bytes], name: str, study: Study | None = None, **options: Any
) -> None:
    """`name` goes into the audit log, so it must be fixed words. `study` is by default the one on screen."""
    study = study or session.on_screen()
    permit, mark = study.permit, sign_in.mark(st.context.cookies)
    # Streamlit can confuse two large downloads of one name and length, so each name is made unique.
    unique = secrets.token_hex(4) if callable(content) else hashlib.sha256(content).hexdigest()[:8]
    tag = unique + mark

    def make() -> bytes:
        permit.check("study")
        startup.await_libraries()
        made = content() if callable(content) else content
        for old, ticket in list(_tickets.items()):
            if ticket.expired:
                _tickets.pop(old, None)
        _tickets[tag] = _Ticket(permit, mark, name)
        return made

    if callable(content):
        options.setdefault("key", f"download:{study.id}:{name}")
    stem, _, suffix = name.rpartition(".")
    file_name = f"{stem}-{tag}.{suffix}"
    st.download_button(label, make, file_name, icon=":material/download:", on_click="ignore", **options)


def release(disposition: str, cookies: Mapping[str, str]) -> bool:
    """Whether the file with this Content-Disposition may leave now. Only one made by `download` ever may."""
    tag = re.search(r'-([0-9a-f]+)\.\w+"?$', disposition)
    ticket = _tickets.get(tag[1]) if tag else None
    if ticket is None or ticket.expired or ticket.mark != sign_in.mark(cookies):
        return False
    if sign_in.required() and not ticket.mark:
        return False
    try:
        ticket.permit.check("study")
    except RefusedError:
        return False
    if not ticket.fetched:
        ticket.permit.record("exported", ticket.name)
        ticket.fetched = True
    return True
