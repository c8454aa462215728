"""Writing the files that a command was asked for."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from engine.cli.terminal import Document, lines_of
from engine.errors import InputError
from engine.store import replacing

_STUDY_PARTS = ("study.json", "recipe.json", "latest.json", "access.json", "files", "runs", "versions")


def check_output(path: Path, suffixes: tuple[str, ...], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that would replace an input or has none of these suffixes.

    An input that is a folder is a study, whose own files are protected.
    """
    for given in inputs:
        if given.is_dir() and _is_part_of(path, given):
            raise InputError(f"{path} would be written among the study's own files. Name another place.")
        if path.exists() and given.exists() and path.samefile(given):
            raise InputError(f"{path} is an input of this command, and would be lost. Name another file.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The name {path.name} must end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")


def _is_part_of(path: Path, study: Path) -> bool:
    """A report may be kept at the top of a study's folder."""
    return any(path.resolve().is_relative_to(study.resolve() / part) for part in _STUDY_PARTS)


def writing(path: Path) -> AbstractContextManager[Path]:
    """A scratch file that becomes `path`. A kill leaves it in plain view, and the next attempt replaces it."""
    return replacing(path, path.with_name(f"{path.name}.unfinished"))


def write_files(files: dict[Path, bytes]) -> Document:
    for path, content in files.items():
        with writing(path) as scratch:
            scratch.write_bytes(content)
    return {"written": [str(path) for path in files]}


def written_text(document: Document) -> str:
    return lines_of(*(f"Wrote {path}" for path in document["written"]))
