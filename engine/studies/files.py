"""Writing so that a crash or a full disk leaves either the old file or the new one."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file, readable by this account only, that takes `path`'s place if the block succeeds."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
    os.close(handle)
    scratch = Path(name)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, document: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, ensure_ascii=False), "utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def stays_inside(name: str) -> bool:
    """Whether this relative path names a file within its folder, and the same file on every system."""
    return all(re.fullmatch(r"[^\\:\x00-\x1f]*[^\\:\x00-\x1f. ]", part) for part in name.split("/"))


def safe_name(name: str) -> str:
    return re.sub(r"[^\w .()-]", "_", name)[-100:].strip(". ") or "data"
