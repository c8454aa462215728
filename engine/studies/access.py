"""Who may use a study: its owner, the editors that the owner names, and users of one frozen model.

A study given out here carries a permit, which checks person and role again at each use of its files.
"""

from collections.abc import Callable
from contextlib import suppress
from copy import copy

from engine.recipe.base import Spec
from engine.store import audit
from engine.store.files import read_json, write_json
from engine.store.permit import Action, Need, Permit, RefusedError, local_account
from engine.studies import library
from engine.studies.study import Study

GONE = "This study has been deleted, or is no longer shared with you."
# A person, or a function that names them and raises `RefusedError` once their sign-in has ended.
Who = str | Callable[[], str]


class Grant(Spec):
    """Bedside use of the frozen model `version`, or without one, editing of the whole study."""

    person: str
    version: str | None = None

    def __str__(self) -> str:
        return f"{self.person}: " + (f"bedside use of model {self.version}" if self.version else "editing")


class _PersonalPermit(Permit):
    """One person's use of a whole study, or of its frozen model `version` alone."""

    def __init__(self, who: Who, study: Study, version: str | None) -> None:
        self._who, self._study, self._version = who, study, version

    def person(self) -> str:
        return _name(self._who)

    def check(self, need: Need) -> None:
        person = self.person()
        if not self._version:
            if not may_edit(person, self._study):
                raise RefusedError(GONE)
        elif need != "model":
            raise RefusedError("This model is shared with you for bedside use only.")
        elif Grant(person=person, version=self._version) not in grants(self._study):
            raise RefusedError("This model is no longer shared with you.")

    def record(self, action: Action, detail: str | None = None) -> None:
        audit.record(self.person(), action, self._study.id, detail)


def _name(who: Who) -> str:
    return who if isinstance(who, str) else who()


def _held_by(who: Who, study: Study, version: str | None = None) -> Study:
    held = copy(study)
    held.permit = _PersonalPermit(who, study, version)
    return held


def grants(study: Study) -> list[Grant]:
    path = study.folder / library.GRANTS
    # A list that is absent or damaged lets nobody in.
    with suppress(OSError, ValueError, TypeError):
        return [Grant.model_validate(each) for each in read_json(path)]
    return []


def owns(person: str, study: Study) -> bool:
    """Studies made without sign-in follow their folder, as when it is restored under another account."""
    owner = study.about.owner
    return person == owner or (person == local_account() and "@" not in owner)


def may_edit(person: str, study: Study) -> bool:
    return owns(person, study) or Grant(person=person) in grants(study)


def study_for(who: Who, study_id: str) -> Study | None:
    """The study, for its owner or an editor. Someone else's looks the same as one that does not exist."""
    person, study = _name(who), library.find_study(study_id)
    return _held_by(who, study) if study and may_edit(person, study) else None


def studies_for(who: Who) -> list[Study]:
    person = _name(who)
    return [_held_by(who, study) for study in library.studies() if may_edit(person, study)]


def bedside_models(who: Who) -> list[tuple[Study, str]]:
    """Each frozen model shared with this person, as its version's id and a study that allows nothing else."""
    person = _name(who)
    return [
        (_held_by(who, study, grant.version), grant.version)
        for study in library.studies()
        for grant in grants(study)
        if grant.person == person and grant.version
    ]


def share(who: Who, study: Study, grant: Grant) -> None:
    """A person has one role: editing replaces their bedside use, and bedside use their editing."""

    def stays(other: Grant) -> bool:
        return other.person != grant.person or bool(other.version) == bool(grant.version)

    _change(who, study, lambda old: [*filter(stays, old), grant])


def unshare(who: Who, study: Study, grant: Grant) -> None:
    _change(who, study, lambda old: [each for each in old if each != grant])


def delete(who: Who, study: Study) -> None:
    owner = _require_owner(who, study)
    # In this order, so that deleting still frees a disk that is too full for the log.
    study.delete()
    audit.record(owner, "deleted", study.id)


def _change(who: Who, study: Study, change: Callable[[list[Grant]], list[Grant]]) -> None:
    owner = _require_owner(who, study)
    with study.locked():
        old = grants(study)
        new = list(dict.fromkeys(change(old)))
        # Nobody gains access unrecorded, and a log that cannot be written does not keep anyone in.
        for grant in (each for each in new if each not in old):
            audit.record(owner, "shared", study.id, str(grant))
        write_json(study.folder / library.GRANTS, [each.model_dump() for each in new])
        for grant in (each for each in old if each not in new):
            audit.record(owner, "unshared", study.id, str(grant))


def _require_owner(who: Who, study: Study) -> str:
    if not owns(person := _name(who), study):
        raise RefusedError("Only a study's owner can share or delete it.")
    return person
