"""Frozen models. Each is a copy of its run as it stood, so nothing done to the study afterwards changes it."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from engine.bedside.recalibration import Recalibration
from engine.errors import InputError
from engine.recipe import Source
from engine.recipe.base import Spec
from engine.store.files import move, private_folder, read_json, reading, write_json
from engine.studies.library import NOT_COPIED, VERSIONS_LOCK, remove_hidden
from engine.studies.study import Study

_FILE = "version.json"


class Newer(Spec):
    """A newer export's files, by table name. The filters on `lifted` columns do not apply to it."""

    sources: dict[str, Source]
    lifted: tuple[str, ...] = ()


class Version(Spec):
    """`evidence` says how its figures were got. It is a `rebuild_of` a version that gave other risks.

    A recalibrated version has a `curve`, and has `seen` the patients of those exports too.
    """

    id: str
    name: str
    frozen: datetime
    method: str
    label: str
    question: str
    rows: int
    events: int
    auroc: tuple[float, float, float]
    evidence: str
    threshold: float
    curve: Recalibration | None = None
    seen: tuple[Newer, ...] = ()
    rebuild_of: str | None = None
    notice: str | None = None
    # The variables that it leans on and nobody had confirmed. None if it was frozen before that was asked.
    unconfirmed: tuple[str, ...] | None = None
    # The methods that validated as well, and give a second opinion on each patient.
    rivals: tuple[str, ...] = ()
    # When it was last re-checked, and the caution if that failed.
    rechecked: datetime | None = None
    failure: str | None = None


def frozen_versions(study: Study) -> list[Version]:
    """Newest first."""
    found = []
    for path in study.folder.glob(f"versions/[!.]*/{_FILE}"):
        # Someone else may be deleting it.
        with reading(path), suppress(FileNotFoundError):
            # The folder's name is its id, whatever an imported file says.
            found.append(Version.model_validate(read_json(path) | {"id": path.parent.name}))
    return sorted(found, key=lambda version: version.frozen, reverse=True)


def version_named(study: Study, name: str) -> Version | None:
    return next((version for version in frozen_versions(study) if name in (version.name, version.id)), None)


def folder_of(study: Study, version: Version) -> Path:
    return study.folder / "versions" / version.id


def add_version(
    study: Study, version: Version, source: Path, finish: Callable[[Path], object] = lambda _: None
) -> Version:
    """Store a copy of the `source` folder under a new id and today's date: whole, or not at all."""
    with _changing(study):
        version = version.changed(
            id=secrets.token_hex(6), name=_free_name(study, version.name), frozen=datetime.now(UTC)
        )
        scratch = _hidden(private_folder(study.folder / "versions") / version.id)
        shutil.copytree(
            source,
            scratch,
            ignore=shutil.ignore_patterns(
                *NOT_COPIED, "recheck.json", "*.jsonl", *_others_refits(source, version)
            ),
            copy_function=partial(_copy, version.method),
        )
        finish(scratch)
        write_json(scratch / _FILE, version.model_dump(mode="json"))
        move(scratch, folder_of(study, version))
    return version


def _copy(method: str, source: str, target: str) -> None:
    """What its own risks rest on is copied. The rest is linked to save space, as no file is ever written over."""
    from engine.validation.tasks import Task

    path = Path(source)
    if path.parent.name == "tasks" and not path.name.startswith(f"{Task(method).key}."):
        # Not every file system has links.
        with suppress(OSError):
            os.link(source, target)
            return
    shutil.copy2(source, target)


def _others_refits(source: Path, version: Version) -> list[str]:
    """The largest files of a run, which the frozen model has no use for."""
    from engine.store.jobs import RefitsJob

    own = RefitsJob(version.method).task.key
    return [
        path.name
        for path in source.glob(f"tasks/*{RefitsJob.suffix}.*.skops")
        if not path.name.startswith(own)
    ]


def update_version(study: Study, version: Version, **changes: Any) -> Version:
    """Change some fields of the version as it is now stored."""
    with _changing(study):
        stored = next((each for each in frozen_versions(study) if each.id == version.id), None)
        if stored is None:
            raise InputError("This frozen model has been deleted.")
        if "name" in changes:
            changes["name"] = _free_name(study, changes["name"], version.id)
        updated = stored.changed(**changes)
        write_json(folder_of(study, version) / _FILE, updated.model_dump(mode="json"))
    return updated


def rename_version(study: Study, version: Version, name: str) -> Version:
    """Its id stays, and so does whoever it is shared with."""
    return update_version(study, version, name=name)


def delete_version(study: Study, version: Version) -> None:
    """Versions that were recalibrated or rebuilt from it are copies, and stay."""
    with _changing(study), suppress(FileNotFoundError):
        move(folder := folder_of(study, version), _hidden(folder))


def _free_name(study: Study, name: str, own_id: str | None = None) -> str:
    if not (name := " ".join(name.split())):
        raise InputError("Give the frozen model a name.")
    if (holder := version_named(study, name)) and holder.id != own_id:
        raise InputError(f'There is already a frozen model called "{name}". Choose another name.')
    return name


def _hidden(folder: Path) -> Path:
    return folder.with_name(f".{secrets.token_hex(6)}")


@contextmanager
def _changing(study: Study) -> Iterator[None]:
    """One change at a time. Whatever it hides, or an earlier change left hidden, is then removed."""
    if not (study.folder / "study.json").exists():
        raise InputError("This study has been deleted.")
    with FileLock(study.folder / VERSIONS_LOCK):
        try:
            yield
        finally:
            remove_hidden(study.folder / "versions")


def last_rechecked(study: Study, version: Version) -> Newer | None:
    path = folder_of(study, version) / "recheck.json"
    return Newer.model_validate(read_json(path)) if path.exists() else None


def remember_recheck(study: Study, version: Version, newer: Newer) -> None:
    write_json(folder_of(study, version) / "recheck.json", newer.model_dump(mode="json"))
