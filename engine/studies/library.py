"""The studies that the dashboard lists."""

import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from engine.errors import InputError
from engine.studies.files import private_folder
from engine.studies.study import Study


def home() -> Path:
    return private_folder(
        Path(os.environ.get("GRAFTWISE_HOME") or user_data_path("graftwise", appauthor=False))
    )


def library() -> Path:
    return private_folder(home() / "studies")


def _new_folder() -> Path:
    # The id goes into URLs, so it says nothing about the study and cannot be guessed.
    return library() / secrets.token_hex(12)


def new_study(name: str, credit: str | None = None, synthetic: bool = False) -> Study:
    return Study.create(_new_folder(), name, credit, synthetic)


def find_study(study_id: str) -> Study | None:
    if re.fullmatch(r"[\w-]{1,100}", study_id):
        with suppress(InputError):
            return Study(library() / study_id)
    return None


def studies() -> list[Study]:
    """Most recently changed first."""
    found = (find_study(folder.name) for folder in library().iterdir())
    return sorted(filter(None, found), key=lambda study: study.modified, reverse=True)


def copy_in(folder: Path | str) -> Study:
    """Add a copy of a study folder, such as one written by the command line."""
    source, copy = Study(folder).folder, _new_folder()
    scratch = copy.with_name(f".{copy.name}")
    try:
        shutil.copytree(source, scratch, ignore=shutil.ignore_patterns("*.lock", "workers.json"))
        scratch.chmod(0o700)
        scratch.rename(copy)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return Study(copy)
