"""Who did what to which study. Lines are only ever added, and name a study by its id alone."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from engine.store.files import home
from engine.store.permit import Action as Action


def log_file() -> Path:
    return home() / "audit.jsonl"


def record(person: str, action: Action, study_id: str | None = None, detail: str | None = None) -> None:
    """`detail` must be the program's own words or an account, never text from a study."""
    time = datetime.now(UTC).isoformat(timespec="seconds")
    line = json.dumps({"time": time, "who": person, "action": action, "study": study_id, "detail": detail})
    with (
        FileLock(home() / "audit.lock"),
        open(log_file(), "ab+", opener=lambda path, flags: os.open(path, flags, 0o600)) as log,
    ):
        # A full disk can leave half a line, which must not swallow this one.
        log.seek(max(0, log.tell() - 1))
        start = "" if log.read(1) in (b"", b"\n") else "\n"
        log.write(f"{start}{line}\n".encode())
