"""The studies that the dashboard lists."""

import re
import secrets
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.errors import InputError
from engine.store.files import CREATING, home, move, private_folder, write_json
from engine.studies.study import DELETED, Study, clear_away, local_account

GRANTS = "access.json"
# Locks, half-written files, process numbers and who may open a study belong to one copy of it.
NOT_COPIED = ("*.lock", ".*", "workers.json", GRANTS)
VERSIONS_LOCK, _ADMITTING_LOCK = "versions.lock", "admitting.lock"
# No file takes this long between two writes.
_WRITING_SECONDS = 600


def library() -> Path:
    return private_folder(home() / "studies")


def _new_folder() -> Path:
    # The id goes into URLs, so it says nothing about the study and cannot be guessed.
    return library() / secrets.token_hex(12)


def new_study(
    name: str, credit: str | None = None, synthetic: bool = False, owner: str | None = None
) -> Study:
    return Study.create(_new_folder(), name, credit, synthetic, owner)


def find_study(study_id: str) -> Study | None:
    if re.fullmatch(r"[\w-]{1,100}", study_id):
        with suppress(InputError):
            return Study(library() / study_id)
    return None


def studies() -> list[Study]:
    """Most recently changed first."""
    modified = {}
    for folder in library().iterdir():
        # Someone else may be deleting it.
        with suppress(FileNotFoundError):
            if study := find_study(folder.name):
                modified[study] = study.modified
    return sorted(modified, key=modified.__getitem__, reverse=True)


def sweep() -> None:
    """Remove what a kill left of an import, or of a study's creation, deletion or changes."""
    with suppress(Timeout), FileLock(home() / _ADMITTING_LOCK, timeout=0):
        remove_hidden(library())
    for folder in library().iterdir():
        with suppress(OSError):
            unborn = not (folder / "study.json").exists() and _abandoned(folder / CREATING)
            if unborn or (folder / DELETED).exists():
                clear_away(folder)
            elif not folder.name.startswith("."):
                tidy(folder)


def tidy(study_folder: Path) -> None:
    """Remove a study's half-made frozen models and half-written files, unless they are still being made."""
    if any(study_folder.glob("versions/.*")):
        with suppress(Timeout), FileLock(study_folder / VERSIONS_LOCK, timeout=0):
            remove_hidden(study_folder / "versions")
    for part in filter(_abandoned, study_folder.rglob(".*.part")):
        part.unlink(missing_ok=True)


def remove_hidden(folder: Path) -> None:
    """Studies and frozen models are made under their id with a dot before it. The caller holds their lock."""
    for scratch in folder.glob(".*"):
        if re.fullmatch(r"\.[0-9a-f]{12,}", scratch.name):
            shutil.rmtree(scratch, ignore_errors=True)


def _abandoned(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - path.stat().st_mtime > _WRITING_SECONDS
    return False


def admit(fill: Callable[[Path], object], owner: str | None = None) -> Study:
    """Add the study that `fill` writes into an empty folder, with a new id and owner: whole, or not at all."""
    folder = _new_folder()
    with FileLock(home() / _ADMITTING_LOCK):
        try:
            fill(scratch := private_folder(folder.with_name(f".{folder.name}")))
            try:
                arrived = Study(scratch)
                # A recipe that cannot be read would break the list of studies.
                _ = arrived.recipe
            except OSError, ValueError:
                raise InputError("This study is damaged, or was saved by a newer Graftwise.") from None
            about = arrived.about.changed(owner=owner or local_account())
            write_json(scratch / "study.json", about.model_dump(mode="json"))
            scratch.chmod(0o700)
            move(scratch, folder)
        finally:
            remove_hidden(library())
    return Study(folder)


def copy_in(folder: Path | str) -> Study:
    """Add a copy of a study folder, such as one written by the command line."""
    source, ignore = Study(folder).folder, shutil.ignore_patterns(*NOT_COPIED)
    return admit(lambda copy: shutil.copytree(source, copy, ignore=ignore, dirs_exist_ok=True))
