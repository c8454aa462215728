"""The studies that the dashboard lists."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from engine.errors import InputError
from engine.studies.files import private_folder, write_json
from engine.studies.study import DELETED, Study, clear_away, local_account

GRANTS = "access.json"
# Locks, half-written files, process numbers and who may open a study belong to one copy of it.
NOT_COPIED = ("*.lock", ".*", "workers.json", GRANTS)
_IMPORT_SECONDS = 3600


def home() -> Path:
    return private_folder(
        Path(os.environ.get("GRAFTWISE_HOME") or user_data_path("graftwise", appauthor=False))
    )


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
    """Remove what a crash left of a deletion or an import."""
    for folder in library().iterdir():
        with suppress(OSError):
            stale = time.time() - folder.stat().st_mtime > _IMPORT_SECONDS
            if (stale and re.fullmatch(r"\.[0-9a-f]{24}", folder.name)) or (folder / DELETED).exists():
                clear_away(folder)


def admit(fill: Callable[[Path], object], owner: str | None = None) -> Study:
    """Add the study that `fill` writes into an empty folder, with a new id and owner: whole, or not at all."""
    folder = _new_folder()
    scratch = private_folder(folder.with_name(f".{folder.name}"))
    try:
        fill(scratch)
        try:
            arrived = Study(scratch)
            # A recipe that cannot be read would break the list of studies.
            _ = arrived.recipe
        except (OSError, ValueError):
            raise InputError("This study is damaged, or was saved by a newer Graftwise.") from None
        about = arrived.about.changed(owner=owner or local_account())
        write_json(scratch / "study.json", about.model_dump(mode="json"))
        scratch.chmod(0o700)
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return Study(folder)


def copy_in(folder: Path | str) -> Study:
    """Add a copy of a study folder, such as one written by the command line."""
    source, ignore = Study(folder).folder, shutil.ignore_patterns(*NOT_COPIED)
    return admit(lambda copy: shutil.copytree(source, copy, ignore=ignore, dirs_exist_ok=True))
