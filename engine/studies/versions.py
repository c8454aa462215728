"""Frozen models. Each is a copy of its run as it stood, so nothing done to the study afterwards changes it."""

import secrets
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from engine.errors import InputError
from engine.explain.curve import Curve
from engine.recipe import Source
from engine.recipe.base import Spec
from engine.studies.files import private_folder, read_json, write_json
from engine.studies.library import NOT_COPIED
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
    curve: Curve | None = None
    seen: tuple[Newer, ...] = ()
    rebuild_of: str | None = None
    notice: str | None = None


def versions(study: Study) -> list[Version]:
    """Newest first."""
    found = [
        # The folder's name is its id, whatever an imported file says.
        Version.model_validate(read_json(path) | {"id": path.parent.name})
        for path in study.folder.glob(f"versions/[!.]*/{_FILE}")
    ]
    return sorted(found, key=lambda version: version.frozen, reverse=True)


def version_named(study: Study, name: str) -> Version | None:
    return next((version for version in versions(study) if name in (version.name, version.id)), None)


def folder_of(study: Study, version: Version) -> Path:
    return study.folder / "versions" / version.id


def add_version(
    study: Study, version: Version, source: Path, finish: Callable[[Path], object] = lambda _: None
) -> Version:
    """Store a copy of the `source` folder under a new id and today's date: whole, or not at all."""
    version = version.changed(
        id=secrets.token_hex(6), name=" ".join(version.name.split()), frozen=datetime.now(UTC)
    )
    if not version.name:
        raise InputError("Give the frozen model a name.")
    scratch = private_folder(study.folder / "versions") / f".{version.id}"
    with FileLock(study.folder / "versions.lock"):
        if version_named(study, version.name):
            raise InputError(f'There is already a frozen model called "{version.name}". Choose another name.')
        try:
            shutil.copytree(source, scratch, ignore=shutil.ignore_patterns(*NOT_COPIED, "recheck.json"))
            finish(scratch)
            write_json(scratch / _FILE, version.model_dump(mode="json"))
            scratch.rename(folder_of(study, version))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return version


def last_rechecked(study: Study, version: Version) -> Newer | None:
    path = folder_of(study, version) / "recheck.json"
    return Newer.model_validate(read_json(path)) if path.exists() else None


def remember_recheck(study: Study, version: Version, newer: Newer) -> None:
    write_json(folder_of(study, version) / "recheck.json", newer.model_dump(mode="json"))
