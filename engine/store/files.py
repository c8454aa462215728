"""A study's files: written so that a crash leaves either the old file or the new one, and checked when read."""

import hashlib
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from platformdirs import user_data_path

from engine.errors import DamagedFileError, InputError

CREATING = ".creating"
_WINDOWS = os.name == "nt"
_SHARING_SECONDS, _RETRY_SECONDS = 5.0, 0.02


def _when_free[Result](action: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file that is open, or to open one that is being replaced."""
    deadline = time.monotonic() + _SHARING_SECONDS
    while _WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(_RETRY_SECONDS)
    return action()


def move(source: Path, target: Path) -> None:
    """Rename a file or folder in one step."""
    _when_free(lambda: source.replace(target))


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A scratch file, readable by this account only, that takes `path`'s place if the block succeeds.

    It has a hidden, random name unless one is given.
    """
    if scratch is None:
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
        os.close(handle)
        scratch = Path(name)
    else:
        scratch.unlink(missing_ok=True)
        scratch.touch(0o600, exist_ok=False)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        move(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, document: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, ensure_ascii=False), "utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(_when_free(lambda: path.read_text("utf-8")))
    except ValueError:
        raise DamagedFileError.at(path) from None


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turns a failure to find or parse one of a study's files into an error that names it."""
    try:
        yield path
    except (OSError, ValueError, KeyError, TypeError) as error:
        # Arrow reports bad content as an OSError with no number. A refusal by the system is no damage.
        if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
            raise
        raise DamagedFileError.at(path) from None


def content_hash(content: BinaryIO) -> str:
    """The start of a file's SHA-256, which names the folder that a study keeps it in. Rewinds the file."""
    digest = hashlib.file_digest(content, "sha256").hexdigest()[:16]  # type: ignore[call-overload]
    content.seek(0)
    return digest


def verify_data_file(path: Path) -> None:
    """Refuse a kept data file whose content is not that which named its folder."""
    with suppress(FileNotFoundError), path.open("rb") as content:
        if content_hash(content) == path.parent.name:
            return
    raise DamagedFileError.at(path, "Give the study the original file again, or restore it from a backup.")


def home() -> Path:
    return private_folder(
        Path(os.environ.get("GRAFTWISE_HOME") or user_data_path("graftwise", appauthor=False))
    )


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def creating(folder: Path) -> Iterator[None]:
    """Takes a new or empty folder for a study. One whose creation was cut short can be taken again."""
    mark = folder / CREATING
    cut_short = mark.exists() and not (folder / "study.json").exists()
    if folder.exists() and not cut_short and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds other files. Name a new or empty folder.")
    private_folder(folder).chmod(0o700)
    mark.touch()
    for part in folder.glob(".*.part"):
        part.unlink()
    yield
    mark.unlink(missing_ok=True)


def stays_inside(name: str) -> bool:
    """Whether this relative path names a file within its folder, and the same file on every system."""
    return all(re.fullmatch(r"[^\\:\x00-\x1f]*[^\\:\x00-\x1f. ]", part) for part in name.split("/"))


def safe_name(name: str) -> str:
    return re.sub(r"[^\w .()-]", "_", name)[-100:].strip(". ") or "data"
