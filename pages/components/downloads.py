"""Downloads: made on the click, written in the audit log, and given only to the person who clicked."""

import hashlib
import secrets
from collections.abc import Callable
from typing import Any

import streamlit as st

from engine.errors import InputError
from engine.studies import access, audit
from engine.studies.study import Study
from pages.components import session, sign_in


def download(
    label: str, content: bytes | Callable[[], bytes], name: str, study: Study | None = None, **options: Any
) -> None:
    """`name` goes into the audit log, so it must be fixed words. `study` is by default the open one."""
    person, study_id = sign_in.person(), study.id if study else session.address().get("study", "")

    def hand_over() -> bytes:
        if not access.study_for(person, study_id):
            raise InputError(session.GONE)
        audit.record(person, "exported", study_id, name)
        return content() if callable(content) else content

    # Streamlit can confuse two large downloads of one name and length, so each name is made unique.
    tag = secrets.token_hex(4) if callable(content) else hashlib.sha256(content).hexdigest()[:8]
    if callable(content):
        options.setdefault("key", f"download:{study_id}:{name}")
    if sign_in.required():
        tag += sign_in.mark(st.context.cookies)
    stem, _, suffix = name.rpartition(".")
    unique = f"{stem}-{tag}.{suffix}"
    st.download_button(label, hand_over, unique, icon=":material/download:", on_click="ignore", **options)
