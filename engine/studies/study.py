"""A study: a folder that holds its own copy of the data, a recipe with its history, and runs."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from filelock import FileLock

from engine.errors import DamagedFileError, InputError
from engine.recipe import Recipe, Source
from engine.recipe.base import Spec
from engine.store.changes import changed_parts, recipe_changes, summary, titles
from engine.store.files import (
    content_hash,
    creating,
    move,
    private_folder,
    read_json,
    replacing,
    safe_name,
    stays_inside,
    verify_data_file,
    write_json,
)
from engine.store.history import Attempt, ClashError, History, Revision, Viewpoint
from engine.store.migrations import FORMAT, migrate
from engine.store.permit import Permit, local_account as local_account

if TYPE_CHECKING:
    from engine.cohort.metadata import Cohort
    from engine.studies.run import Run
    from engine.tables import Table

DELETED = ".deleted"


class About(Spec):
    """What never changes about a study. `credit` says where a demo's data come from."""

    format: int = FORMAT
    owner: str
    created: datetime
    credit: str | None = None
    synthetic: bool = False


class Study:
    """A study's folder, opened: its data, its recipe with every revision, and its runs.

    Heavy libraries are imported only by the methods that need them, so listing studies is instant.

    Parameters
    ----------
    folder : Path or str
        A folder made by `prepare_study` or `Study.create`. One from an earlier release is migrated in place.

    Attributes
    ----------
    recipe : Recipe
        The settings as they stand. `edit`, `undo` and `restore` change them.
    history : History
        Who changed the recipe, when, and to what.
    latest_run : Run or None
        The run that the screens show.
    attempts : list of Attempt
        The revisions that were run.
    about : About
        Its owner, date and the source of its data.

    Examples
    --------
    >>> study = Study.create("new-study", "Graft loss")
    >>> study.edit(lambda recipe: recipe.changed(methods=["logistic"]))
    >>> Study("new-study").recipe.methods
    ('logistic',)
    """

    def __init__(self, folder: Path | str) -> None:
        self._folder = Path(folder).absolute()
        self.permit, self.viewpoint = Permit(), Viewpoint()
        try:
            about = read_json(self.folder / "study.json")
            if not (newer := about["format"] > FORMAT):
                self.about = About.model_validate(about)
        except OSError, ValueError, KeyError, TypeError:
            raise InputError(f"{folder} is not a Graftwise study folder.") from None
        if newer:
            raise InputError(f"{folder} was saved by a newer Graftwise. Upgrade to open it.")
        if self.about.format < FORMAT:
            migrate(self.folder)
            self.about = self.about.changed(format=FORMAT)

    @classmethod
    def create(
        cls,
        folder: Path | str,
        name: str,
        credit: str | None = None,
        synthetic: bool = False,
        owner: str | None = None,
    ) -> Study:
        folder = Path(folder)
        about = About(
            owner=owner or local_account(), created=datetime.now(UTC), credit=credit, synthetic=synthetic
        )
        with creating(folder):
            write_json(folder / "recipe.json", Recipe(name=name).model_dump(mode="json"))
            write_json(folder / "study.json", about.model_dump(mode="json"))
        return cls(folder)

    @property
    def folder(self) -> Path:
        """Every read and change starts here, so the holder's permit is checked at that moment."""
        self.permit.check("model")
        return self._folder

    @property
    def id(self) -> str:
        return self._folder.name

    @property
    def history(self) -> History:
        self.permit.check("study")
        return History(self.folder / "history")

    @property
    def recipe(self) -> Recipe:
        self.permit.check("study")
        return Recipe.model_validate(read_json(self.folder / "recipe.json"))

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp((self.folder / "recipe.json").stat().st_mtime).astimezone()

    @property
    def stamp(self) -> frozenset[tuple[Path, int]]:
        """Differs after any change to the recipe, to which run is the latest, or to the frozen models."""
        stamps = set()
        for pattern in ("recipe.json", "latest.json", "versions/[!.]*/*.json"):
            for path in self.folder.glob(pattern):
                # Someone else may be deleting it.
                with suppress(FileNotFoundError):
                    stamps.add((path, path.stat().st_mtime_ns))
        return frozenset(stamps)

    @property
    def revision(self) -> Revision:
        """The recipe as it stands, with its number in the history."""
        if (head := self.history.head) and head.recipe == self.recipe:
            return head
        with self.locked():
            return self._head()

    def _head(self) -> Revision:
        """Under the lock. `recipe.json` is the truth, so what an older release or a crash left is recorded."""
        head, recipe = self.history.head, self.recipe
        if head and head.recipe == recipe:
            return head
        if head:
            return self.history.add(None, summary(recipe_changes(head.recipe, recipe)), recipe)
        if recipe.source:
            return self.history.add(None, "The study as it was when its history began.", recipe)
        return self.history.add(self.about.owner, "Started the study.", recipe)

    def edit(self, change: Callable[[Recipe], Recipe]) -> None:
        """Apply a change to the latest recipe, as a new revision.

        It clashes if it changes a part of the recipe that has moved since the revision its author saw.
        """
        with self._changing() as head:
            edited = change(head.recipe)
            if edited.model_dump_json() != head.recipe.model_dump_json():
                self._check(head, changed_parts(head.recipe, edited))
                self._save(head, edited, summary(recipe_changes(head.recipe, edited)))

    def undo(self) -> None:
        """Take back the latest change that is still in force."""
        with self._changing() as head:
            self._check(head, list(Recipe.model_fields))
            if (change := self.history.to_undo(head)) is None:
                raise InputError("There is nothing to undo.")
            self._save(head, self._recipe_at(change.number - 1), f"Undid: {change.summary}", change.number)

    def restore(self, number: int) -> None:
        """Go back to a revision. That is a change like any other, and can be undone."""
        with self._changing() as head:
            if (recipe := self._recipe_at(number)) != head.recipe:
                self._check(head, list(Recipe.model_fields))
                said = f"Went back to revision {number}. {summary(recipe_changes(head.recipe, recipe))}"
                self._save(head, recipe, said)

    def _recipe_at(self, number: int) -> Recipe:
        if (revision := self.history.get(number)) is None:
            raise InputError(f"Revision {number} is missing or damaged. Choose another.")
        return revision.recipe

    @contextmanager
    def _changing(self) -> Iterator[Revision]:
        try:
            with self.locked():
                yield self._head()
        except ClashError as clash:
            self.viewpoint.clashed(clash)

    def _check(self, head: Revision, parts: list[str]) -> None:
        if (seen := self.viewpoint.seen()) is not None:
            self.history.check(seen, head, parts)

    def _save(self, head: Revision, recipe: Recipe, said: str, undoes: int | None = None) -> None:
        for path in sorted(files_of(recipe) - files_of(head.recipe)):
            if path.startswith("files/") and not (self.folder / path).exists():
                raise InputError(
                    f'That needs "{Path(path).name}", which was purged or left out of this copy of the study. '
                    "Upload it again under Data."
                )
        write_json(self.folder / "recipe.json", recipe.model_dump(mode="json"))
        revision = self.history.add(self.permit.person(), said, recipe, undoes)
        self.viewpoint.saved(revision)
        self.permit.record("edited", f"revision {revision.number}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One writer at a time, and none after deletion, when a write would bring the folder back."""
        self.permit.check("study")
        if self.folder.exists():
            with FileLock(self.folder / "recipe.lock"):
                if (self.folder / "study.json").exists():
                    self.permit.check("study")
                    yield
                    return
        raise InputError("This study has been deleted.")

    def keep_file(self, name: str, content: BinaryIO) -> str:
        """Copy a file in, and return its path for a Source. The path changes with the content."""
        digest = content_hash(content)
        safe = safe_name(name)
        with self.locked():
            path = private_folder(self.folder / "files" / digest) / safe
            with replacing(path) as scratch, scratch.open("wb") as copy:
                shutil.copyfileobj(content, copy)
        self.permit.record("uploaded", digest)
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

    def read(self, source: Source) -> Table:
        from engine.tables import read_table

        self.permit.check("study")
        # An imported recipe could name any file on the server.
        paths = [path for path in (source.path, source.names_file) if path]
        if not all(map(stays_inside, paths)):
            raise InputError("This study names a file outside its own folder. Upload that file again.")
        for path in paths:
            verify_data_file(self.folder / path)
        return read_table(source, self.folder)

    def prepare(
        self,
        recipe: Recipe | None = None,
        cohort: Cohort | None = None,
        latest: bool = True,
    ) -> Run:
        """The run of the recipe, with whatever an earlier start finished. Pass its cohort if built.

        The `latest` run is the one on the screens.
        """
        from engine.cohort.holdout import study_cohort
        from engine.store.run import StoredRun

        recipe = recipe or self.recipe
        cohort = cohort or study_cohort(recipe, self.read)
        with self.locked():
            folder = StoredRun.folder_for(private_folder(self.folder / "runs"), recipe, cohort)
            StoredRun.prepare(folder, recipe, cohort)
            run = self.run_at(folder)
            if latest:
                self.show(run)
                self._note_attempt(recipe, run)
        return run

    def show(self, run: Run) -> None:
        """Under the lock: put a run on the screens, and stop the one that was there."""
        # Running again is what repairs a damaged run.
        with suppress(DamagedFileError):
            if (earlier := self.latest_run) and earlier.folder != run.folder:
                earlier.cancel("It was cancelled by another run of this study.")
        write_json(self.folder / "latest.json", run.folder.name)

    def _note_attempt(self, recipe: Recipe, run: Run) -> None:
        self._head()
        revision = next((each for each in self.history.newest_first() if each.recipe == recipe), None)
        if revision:
            new = Attempt(
                revision=revision.number,
                run=run.folder.name,
                who=self.permit.person(),
                when=datetime.now(UTC),
            )
            kept = [
                each for each in self.every_attempt if (each.revision, each.run) != (new.revision, new.run)
            ]
            write_json(self.folder / "attempts.json", [each.model_dump(mode="json") for each in (*kept, new)])

    @property
    def attempts(self) -> list[Attempt]:
        """The revisions that were run and whose runs are still held, in the order in which they were last run."""
        return [each for each in self.every_attempt if (self.folder / "runs" / Path(each.run).name).is_dir()]

    @property
    def every_attempt(self) -> list[Attempt]:
        """With those whose runs have been purged, or left out of this copy."""
        self.permit.check("study")
        path = self.folder / "attempts.json"
        with suppress(OSError, ValueError, TypeError):
            return [*map(Attempt.model_validate, read_json(path))]
        return []

    def changes_since(self, run: Run, cohort: Cohort | None = None) -> list[str]:
        """What puts a run out of date, in plain words; nothing if it still answers the recipe.

        Pass the recipe's cohort if built.
        """
        from engine.catalogue.methods import methods_of

        recipe, wanted = self.recipe, methods_of(self.recipe)
        found = []
        if why := run.why_out_of_date(recipe, cohort):
            named = titles(run.recipe, recipe)
            found.append(f"Changed since this run: {', '.join(named)}." if named else why)
        for verb, these, those in (("added", wanted, run.methods), ("removed", run.methods, wanted)):
            if labels := [method.label for method in these if method not in those]:
                found.append(f"Models {verb} since this run: {', '.join(labels)}.")
        return found

    def run_of(self, recipe: Recipe, cohort: Cohort | None = None) -> Run | None:
        """The newest run that answers a recipe, if there is one."""
        from engine.store.run import StoredRun

        self.permit.check("study")
        found = StoredRun.find(self.folder / "runs", recipe, cohort)
        return self.run_at(found.folder) if found else None

    def run_at(self, folder: Path) -> Run:
        """The run in one of this study's folders, which may be a frozen model's."""
        from engine.studies.run import Run

        return Run(folder, self.folder)

    def _run(self, name: str) -> Run | None:
        self.permit.check("study")
        folder = self.folder / "runs" / Path(name).name
        return self.run_at(folder) if (folder / "run.json").exists() else None

    @property
    def has_run(self) -> bool:
        return (self.folder / "latest.json").exists()

    @property
    def latest_run_name(self) -> str | None:
        with suppress(FileNotFoundError, DamagedFileError):
            return str(read_json(self.folder / "latest.json"))
        return None

    @property
    def latest_run(self) -> Run | None:
        return self._run(name) if (name := self.latest_run_name) else None

    def delete(self) -> None:
        from engine.execution.workers import stop_workers

        with self.locked():
            for run in self.folder.glob("runs/*"):
                stop_workers(run)
            # From here on it is no study. If a crash leaves the rest, the library's next sweep removes it.
            move(self.folder / "study.json", self.folder / DELETED)
        clear_away(self.folder)


def files_of(recipe: Recipe) -> set[str]:
    return {path for source in recipe.sources for path in (source.path, source.names_file) if path}


def clear_away(folder: Path) -> None:
    """The mark of deletion goes last."""
    for part in folder.iterdir():
        if part.is_dir():
            shutil.rmtree(part)
        elif part.name != DELETED:
            part.unlink()
    shutil.rmtree(folder)
