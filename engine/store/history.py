"""A study's revisions: who changed the recipe, when, and to what. Revisions are only ever added."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from engine.errors import InputError
from engine.recipe import Recipe
from engine.recipe.base import Spec
from engine.store.files import private_folder, read_json, write_json


class Revision(Spec):
    """One state of the recipe. `who` is None if it was not made through Graftwise, or before history was kept."""

    number: int
    who: str | None
    when: datetime
    summary: str
    recipe: Recipe
    undoes: int | None = None


class Attempt(Spec):
    """A revision that was run. `run` is the name of the run's folder."""

    revision: int
    run: str
    who: str
    when: datetime


class ClashError(InputError):
    """An action named a revision, and a `later` one changed what the action depends on."""

    def __init__(self, later: Revision) -> None:
        super().__init__(f"Meanwhile {later.who or 'someone'} changed this study. {later.summary}")
        self.later = later


class Viewpoint:
    """The revision that a user saw, which their actions name. Without one, they act on the latest."""

    def __init__(self, revision: int | None = None) -> None:
        self._revision = revision

    def seen(self) -> int | None:
        return self._revision

    def saved(self, revision: Revision) -> None:
        if self._revision is not None:
            self._revision = revision.number

    def clashed(self, clash: ClashError) -> None:
        raise clash


class History:
    """One file for each revision, so a damaged one costs only itself. Writers hold the study's lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:06}.json"

    def _numbers(self) -> list[int]:
        return sorted(int(path.stem) for path in self.folder.glob("[0-9]" * 6 + ".json"))

    def get(self, number: int) -> Revision | None:
        with suppress(OSError, ValueError, TypeError):
            return Revision.model_validate(read_json(self._path(number)) | {"number": number})
        return None

    def newest_first(self) -> Iterator[Revision]:
        return filter(None, map(self.get, reversed(self._numbers())))

    @property
    def head(self) -> Revision | None:
        return next(self.newest_first(), None)

    def add(self, who: str | None, summary: str, recipe: Recipe, undoes: int | None = None) -> Revision:
        number = max(self._numbers(), default=0) + 1
        revision = Revision(
            number=number, who=who, when=datetime.now(UTC), summary=summary, recipe=recipe, undoes=undoes
        )
        private_folder(self.folder)
        write_json(self._path(number), revision.model_dump(mode="json"))
        return revision

    def to_undo(self, head: Revision) -> Revision | None:
        """The latest change that is still in force at `head`, so that undoing again goes further back."""
        revision: Revision | None = head
        while revision and revision.undoes:
            revision = self.get(min(revision.undoes, revision.number) - 1)
        return revision if revision and self.get(revision.number - 1) else None

    def check(self, seen: int, head: Revision, parts: list[str]) -> None:
        """Raises ClashError if any of these parts of the recipe is not as it was at revision `seen`."""
        if seen == head.number:
            return
        if (base := self.get(seen)) is None:
            raise ClashError(head)
        moved = [part for part in parts if getattr(base.recipe, part) != getattr(head.recipe, part)]
        if moved:
            later = head
            for earlier in self.newest_first():
                if any(getattr(earlier.recipe, part) != getattr(head.recipe, part) for part in moved):
                    break
                later = earlier
            raise ClashError(later)
