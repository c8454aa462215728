"""Who may use a study: its owner, the editors that the owner names, and users of one frozen model."""

from collections.abc import Callable
from contextlib import suppress

from engine.errors import InputError
from engine.recipe.base import Spec
from engine.studies import audit, library
from engine.studies.files import read_json, write_json
from engine.studies.study import Study, local_account


class Grant(Spec):
    """Bedside use of the frozen model `version`, or without one, editing of the whole study."""

    person: str
    version: str | None = None

    def __str__(self) -> str:
        return f"{self.person}: " + (f"bedside use of model {self.version}" if self.version else "editing")


def grants(study: Study) -> list[Grant]:
    # A list that is absent or damaged lets nobody in.
    with suppress(OSError, ValueError, TypeError):
        return [Grant.model_validate(each) for each in read_json(study.folder / library.GRANTS)]
    return []


def owns(person: str, study: Study) -> bool:
    """Studies made without sign-in follow their folder, as when it is restored under another account."""
    owner = study.about.owner
    return person == owner or (person == local_account() and "@" not in owner)


def may_edit(person: str, study: Study) -> bool:
    return owns(person, study) or Grant(person=person) in grants(study)


def study_for(person: str, study_id: str) -> Study | None:
    """Someone else's study looks the same as one that does not exist."""
    study = library.find_study(study_id)
    return study if study and may_edit(person, study) else None


def studies_for(person: str) -> list[Study]:
    return [study for study in library.studies() if may_edit(person, study)]


def bedside_models(person: str) -> list[tuple[Study, str]]:
    """Each frozen model that has been shared with this person, as its study and its version's id."""
    return [
        (study, grant.version)
        for study in library.studies()
        for grant in grants(study)
        if grant.person == person and grant.version
    ]


def share(person: str, study: Study, grant: Grant) -> None:
    _change(person, study, "shared", grant, lambda others: [*others, grant])


def unshare(person: str, study: Study, grant: Grant) -> None:
    _change(person, study, "unshared", grant, lambda others: others)


def delete(person: str, study: Study) -> None:
    _require_owner(person, study)
    # In this order, so that deleting still frees a disk that is too full for the log.
    study.delete()
    audit.record(person, "deleted", study.id)


def _change(
    person: str, study: Study, action: audit.Action, grant: Grant, keep: Callable[[list[Grant]], list[Grant]]
) -> None:
    _require_owner(person, study)
    audit.record(person, action, study.id, str(grant))
    with study.locked():
        kept = keep([each for each in grants(study) if each != grant])
        write_json(study.folder / library.GRANTS, [each.model_dump() for each in kept])


def _require_owner(person: str, study: Study) -> None:
    if not owns(person, study):
        raise InputError("Only a study's owner can share or delete it.")
