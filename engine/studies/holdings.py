"""The patient files that a study holds, what each is kept for, and removing those no longer needed."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from engine.errors import InputError
from engine.execution.workers import stop_workers
from engine.studies import access, library
from engine.studies.study import Study, files_of

Use = Literal["data", "frozen model", "results", "earlier results", "re-check", "undo"]


@dataclass(frozen=True)
class HeldFile:
    """`derived` lists what was made from the file and goes with it: runs, and notes of re-checks."""

    path: str
    size: int
    added: datetime
    uses: tuple[Use, ...]
    derived: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def needed(self) -> bool:
        return "data" in self.uses or "frozen model" in self.uses

    @property
    def exported(self) -> bool:
        return self.needed or "results" in self.uses


def held_files(study: Study) -> list[HeldFile]:
    """Newest first."""
    current, latest = files_of(study.recipe), study.latest_run_name
    earlier = {path for revision in study.history.newest_first() for path in files_of(revision.recipe)}
    # Searched as text, so that a record which no longer parses still protects its files.
    records = {
        record.relative_to(study.folder): record.read_text("utf-8", "replace")
        for pattern in ("runs/*/run.json", "versions/*/*.json")
        for record in study.folder.glob(pattern)
    }
    held = []
    for file in study.folder.glob("files/*/[!.]*"):
        path, status = file.relative_to(study.folder).as_posix(), file.stat()
        users = [_user(record, latest) for record, text in records.items() if f'"{path}"' in text]
        uses: list[Use] = [use for use, _ in users]
        if path in current:
            uses.insert(0, "data")
        elif path in earlier:
            uses.append("undo")
        added = datetime.fromtimestamp(status.st_mtime).astimezone()
        derived = tuple(made.as_posix() for _, made in users if made)
        held.append(HeldFile(path, status.st_size, added, tuple(dict.fromkeys(uses)), derived))
    return sorted(held, key=lambda file: file.added, reverse=True)


def _user(record: Path, latest: str | None) -> tuple[Use, Path | None]:
    if record.parts[0] == "runs":
        return "results" if record.parent.name == latest else "earlier results", record.parent
    return ("re-check", record) if record.name == "recheck.json" else ("frozen model", None)


def left_behind(study: Study) -> set[str]:
    """The files, with what was made from them, that neither an export nor a duplicate takes along."""
    study.permit.check("study")
    try:
        held = held_files(study)
    except OSError, ValueError:
        # Without a recipe nothing can be called spare, and the export is how the study is rescued.
        return set()
    return {path for file in held if not file.exported for path in (file.path, *file.derived)}


def purge(study: Study, paths: Collection[str]) -> None:
    """Remove these files for good, with the runs made from them. If one is needed, none is removed."""
    with study.locked():
        chosen = [file for file in held_files(study) if file.path in paths]
        if needed := next((file for file in chosen if file.needed), None):
            raise InputError(f'"{needed.name}" is in use, so nothing was purged.')
        for file in chosen:
            if "results" in file.uses:
                (study.folder / "latest.json").unlink(missing_ok=True)
            # The file goes last, so that a purge which was cut short is still listed, and can be repeated.
            for path in (*file.derived, file.path):
                _remove(study.folder / path)
            if not any((folder := (study.folder / file.path).parent).iterdir()):
                folder.rmdir()
            study.permit.record("purged", folder.name)


def discard(study: Study, paths: Collection[str]) -> None:
    """Remove an upload that was turned down, unless the study also holds that file for a reason."""
    purge(study, [file.path for file in held_files(study) if file.path in paths and not file.uses])


def _remove(path: Path) -> None:
    if path.is_dir():
        stop_workers(path)
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def duplicate(study: Study, owner: str | None = None) -> Study:
    """A new study with the same data, history, results and frozen models, shared with nobody."""
    behind, private = left_behind(study), shutil.ignore_patterns(*library.NOT_COPIED)

    def ignored(folder: str, names: list[str]) -> set[str]:
        inside = Path(folder).relative_to(study.folder)
        return private(folder, names) | {name for name in names if (inside / name).as_posix() in behind}

    def fill(folder: Path) -> None:
        with study.locked():
            shutil.copytree(study.folder, folder, ignore=ignored, dirs_exist_ok=True)

    copy = library.admit(fill, owner)
    as_owner = access.study_for(copy.about.owner, copy.id) or copy
    as_owner.edit(lambda recipe: recipe.changed(name=f"{recipe.name} (copy)"))
    return copy
