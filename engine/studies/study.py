"""A study: a folder that holds its own copy of the data, a recipe, and runs."""

import getpass
import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from filelock import FileLock

from engine.errors import InputError
from engine.recipe import Recipe, Source
from engine.recipe.base import Spec
from engine.studies.files import private_folder, read_json, replacing, safe_name, stays_inside, write_json

if TYPE_CHECKING:
    from engine.cohort.description import Cohort
    from engine.studies.run import Run
    from engine.tables import Table

FORMAT = 1
DELETED = ".deleted"


def local_account() -> str:
    """Who is at work when nobody signs in."""
    return getpass.getuser()


class About(Spec):
    """What never changes about a study. `credit` says where a demo's data come from."""

    format: int = FORMAT
    owner: str
    created: datetime
    credit: str | None = None
    synthetic: bool = False


class Study:
    """Heavy libraries are imported only by the methods that need them, so listing studies is instant."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).absolute()
        try:
            about = read_json(self.folder / "study.json")
            if not (newer := about["format"] > FORMAT):
                self.about = About.model_validate(about)
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{folder} is not a Graftwise study folder.") from None
        if newer:
            raise InputError(f"{folder} was saved by a newer Graftwise. Upgrade to open it.")
        # Given the stored recipe and its replacement, says whether an edit may go ahead.
        self.permits: Callable[[Recipe, Recipe], bool] = lambda stored, edited: True

    @classmethod
    def create(
        cls,
        folder: Path | str,
        name: str,
        credit: str | None = None,
        synthetic: bool = False,
        owner: str | None = None,
    ) -> "Study":
        folder = Path(folder)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} already holds other files. Name a new or empty folder.")
        private_folder(folder).chmod(0o700)
        about = About(
            owner=owner or local_account(), created=datetime.now(UTC), credit=credit, synthetic=synthetic
        )
        write_json(folder / "recipe.json", Recipe(name=name).model_dump(mode="json"))
        write_json(folder / "study.json", about.model_dump(mode="json"))
        return cls(folder)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def recipe(self) -> Recipe:
        return Recipe.model_validate(read_json(self.folder / "recipe.json"))

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp((self.folder / "recipe.json").stat().st_mtime).astimezone()

    def edit(self, change: Callable[[Recipe], Recipe]) -> None:
        """Apply a change to the latest recipe, so that it undoes no change made in another tab."""
        with self.locked():
            edited = change(stored := self.recipe)
            if self.permits(stored, edited):
                write_json(self.folder / "recipe.json", edited.model_dump(mode="json"))
                self._forget(_files_of(stored) - _files_of(edited))

    def _forget(self, paths: set[str]) -> None:
        """A file uploaded by mistake must not live on in exports. One that a run or frozen model needs stays."""
        for path in filter(stays_inside, paths):
            holders = chain(self.folder.glob("runs/*/run.json"), self.folder.glob("versions/*/*.json"))
            folder = f"{path.rpartition('/')[0]}/"
            if folder.startswith("files/") and not any(folder in each.read_text("utf-8") for each in holders):
                (self.folder / path).unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One writer at a time, and none after deletion, when a write would bring the folder back."""
        if self.folder.exists():
            with FileLock(self.folder / "recipe.lock"):
                if (self.folder / "study.json").exists():
                    yield
                    return
        raise InputError("This study has been deleted.")

    def keep_file(self, name: str, content: BinaryIO) -> str:
        """Copy a file in, and return its path for a Source. The path changes with the content."""
        digest = hashlib.file_digest(content, "sha256").hexdigest()[:16]  # type: ignore[call-overload]
        content.seek(0)
        safe = safe_name(name)
        with (
            self.locked(),
            replacing(private_folder(self.folder / "files" / digest) / safe) as scratch,
            scratch.open("wb") as copy,
        ):
            shutil.copyfileobj(content, copy)
        return f"files/{digest}/{safe}"

    def keep_source(self, source: Source, folder: Path) -> Source:
        """The same source, with copies of its files. Its paths are relative to `folder`."""
        from engine.tables import names_file_beside

        def kept(path: Path) -> str:
            with path.open("rb") as content:
                return self.keep_file(path.name, content)

        path = folder / source.path
        names = folder / source.names_file if source.names_file else names_file_beside(path)
        return source.changed(path=kept(path), names_file=kept(names) if names else None)

    def adopt(self, recipe: Recipe, folder: Path) -> None:
        """Take over a recipe whose paths are relative to `folder`, with copies of its files."""
        own = recipe.with_sources([self.keep_source(source, folder) for source in recipe.sources])
        self.edit(lambda _: own)

    def read(self, source: Source) -> "Table":
        from engine.tables import read_table

        # An imported recipe could name any file on the server.
        if not all(stays_inside(path) for path in (source.path, source.names_file) if path):
            raise InputError("This study names a file outside its own folder. Upload that file again.")
        return read_table(source, self.folder)

    def prepare(
        self,
        recipe: Recipe | None = None,
        cohort: "Cohort | None" = None,
        latest: bool = True,
    ) -> "Run":
        """The run of the recipe, with whatever an earlier start finished. Pass its cohort if built.

        The `latest` run is the one on the screens.
        """
        from engine.cohort.holdout import study_cohort
        from engine.studies.run import Run

        recipe = recipe or self.recipe
        cohort = cohort or study_cohort(recipe, self.read)
        with self.locked():
            earlier = self.latest_run
            run = Run.prepare(private_folder(self.folder / "runs") / recipe.fingerprint, recipe, cohort)
            if latest:
                if earlier and earlier.folder != run.folder:
                    earlier.cancel()
                write_json(self.folder / "latest.json", recipe.fingerprint)
        return run

    def run_of(self, recipe: Recipe) -> "Run | None":
        return self._run(recipe.fingerprint)

    def _run(self, fingerprint: str) -> "Run | None":
        from engine.studies.run import Run

        folder = self.folder / "runs" / Path(fingerprint).name
        return Run(folder) if (folder / "run.json").exists() else None

    @property
    def has_run(self) -> bool:
        return (self.folder / "latest.json").exists()

    @property
    def latest_run(self) -> "Run | None":
        return self._run(read_json(self.folder / "latest.json")) if self.has_run else None

    def delete(self) -> None:
        from engine.studies.workers import stop_workers

        with self.locked():
            for run in self.folder.glob("runs/*"):
                stop_workers(run)
            # From here on it is no study. If a crash leaves the rest, the library's next sweep removes it.
            (self.folder / "study.json").rename(self.folder / DELETED)
        clear_away(self.folder)


def _files_of(recipe: Recipe) -> set[str]:
    return {path for source in recipe.sources for path in (source.path, source.names_file) if path}


def clear_away(folder: Path) -> None:
    """The mark of deletion goes last."""
    for part in folder.iterdir():
        if part.is_dir():
            shutil.rmtree(part)
        elif part.name != DELETED:
            part.unlink()
    shutil.rmtree(folder)
