"""A study as one zip of plain files. Of its fitted models only the frozen ones travel; the rest are rebuilt."""

import shutil
import zlib
from contextlib import suppress
from fnmatch import fnmatch, fnmatchcase
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from engine.errors import DamagedFileError, InputError
from engine.store.files import private_folder, replacing, stays_inside
from engine.studies import library
from engine.studies.holdings import left_behind
from engine.studies.study import Study
from engine.studies.versions import folder_of, frozen_versions

MAX_BYTES = 4 * 2**30
MAX_FILES = 100_000
_NOT_A_STUDY = "This file is damaged, or is not a study exported by Graftwise. Export the study again."


def _travels(name: str) -> bool:
    if name.lower().endswith(".skops") and not fnmatchcase(name, "versions/*/tasks/*.skops"):
        return False
    return not any(
        fnmatch(part, pattern) for part in name.lower().split("/") for pattern in library.NOT_COPIED
    )


def _frozen_models(study: Study) -> set[Path]:
    """The fitted objects that frozen models need: their own, their refits, the score's and their rivals'."""
    from engine.catalogue.methods import CLINICAL_SCORE
    from engine.execution.final_model import fitted_files

    try:
        frozen = frozen_versions(study)
    except DamagedFileError:
        # An export is one way to rescue what is left.
        return set(study.folder.glob("versions/*/tasks/*.skops"))
    return {
        path
        for version in frozen
        for name in (version.method, CLINICAL_SCORE, *version.rivals)
        for path in fitted_files(folder_of(study, version), name)
    }


def export_study(study: Study, target: Path | BinaryIO) -> None:
    library.tidy(study.folder)
    models, behind = _frozen_models(study), left_behind(study)
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for path in sorted(study.folder.rglob("*")):
            name = path.relative_to(study.folder).as_posix()
            wanted = _travels(name) and (path.suffix != ".skops" or path in models)
            wanted &= behind.isdisjoint([name, *map(str, PurePosixPath(name).parents)])
            if wanted and path.is_file() and not path.is_symlink():
                # A run may be going on.
                with suppress(FileNotFoundError):
                    archive.write(path, name)


def import_study(source: Path | BinaryIO, owner: str | None = None) -> Study:
    """Add the archive to the library as a new study, shared with nobody."""
    try:
        with ZipFile(source) as archive:
            members = _checked(archive.infolist())
            return library.admit(lambda folder: _unpack(archive, members, folder), owner)
    except InputError:
        raise
    # Among them: a password, an unknown zip feature, and a name used for both a file and a folder.
    except BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, FileExistsError, NotADirectoryError:
        raise InputError(_NOT_A_STUDY) from None


def _checked(members: list[ZipInfo]) -> list[ZipInfo]:
    """From the table of contents alone: zipfile never yields more of a file than its stated size."""
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
        raise InputError(
            f"This archive is over the limit of {MAX_BYTES // 2**30} GB unpacked, or {MAX_FILES:,} files."
        )
    files = [member for member in members if not member.filename.endswith("/")]
    # The other compression methods can fill the memory in a single read.
    if not {"study.json", "recipe.json"} <= {file.filename for file in files} or not all(
        stays_inside(file.filename) and file.compress_type in (ZIP_STORED, ZIP_DEFLATED) for file in files
    ):
        raise InputError(_NOT_A_STUDY)
    return [file for file in files if _travels(file.filename)]


def _unpack(archive: ZipFile, members: list[ZipInfo], folder: Path) -> None:
    for member in sorted(members, key=lambda member: member.filename):
        path = folder / member.filename
        private_folder(path.parent)
        with archive.open(member) as content, replacing(path) as scratch, scratch.open("wb") as copy:
            shutil.copyfileobj(content, copy)
    if models := list(folder.rglob("*.skops")):
        from engine.store.stored_model import is_portable

        for path in filterfalse(is_portable, models):
            path.unlink()
