"""A run's reports, with the parts that need its fitted and frozen models."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.report.documents.contents import for_readers
from engine.report.documents.pack import Pack, make_pack
from engine.report.evidence import Evidence
from engine.report.exhibits.committee import Answer, LastRecheck, committee_answers
from engine.studies import in_use
from engine.studies.publishing import written_exhibits
from engine.studies.run import Run
from engine.studies.study import Study
from engine.studies.versions import folder_of, frozen_versions, last_rechecked

if TYPE_CHECKING:
    from engine.report.documents.manuscript import Manuscript


def pack_of(run: Run, evidence: Evidence) -> Pack:
    evidence, rechecked = _with_recheck(run, evidence)
    return make_pack(evidence, written_exhibits(run, evidence), rechecked)


def manuscript_of(run: Run, evidence: Evidence) -> Manuscript:
    # Only now, since matplotlib is slow to import.
    from engine.report.documents.manuscript import make_manuscript

    evidence, _ = _with_recheck(run, evidence)
    return make_manuscript(evidence, written_exhibits(run, evidence))


def answers_of(run: Run, evidence: Evidence) -> list[Answer]:
    """The pack's answers to a committee's questions."""
    return committee_answers(for_readers(evidence), _last_recheck(run, evidence))


def _with_recheck(run: Run, evidence: Evidence) -> tuple[Evidence, LastRecheck | None]:
    """A failed re-check is a caution beside the verdict, so that no report is green without it."""
    rechecked = _last_recheck(run, evidence)
    if rechecked and rechecked.failure:
        evidence = replace(evidence, failed_recheck=rechecked.failure)
    return evidence, rechecked


def _last_recheck(run: Run, evidence: Evidence) -> LastRecheck | None:
    """Of this run's leading model, as it was frozen. A recalibrated version is another model."""
    study = Study(run.study_folder)
    same = [
        (version.rechecked, version)
        for version in frozen_versions(study)
        if version.rechecked
        and version.curve is None
        and version.method == evidence.focus.method.name
        and study.run_at(folder_of(study, version)).recipe.fingerprint == run.recipe.fingerprint
    ]
    if not same:
        return None
    (when, version), figures = max(same, key=lambda each: each[0]), None
    if newer := last_rechecked(study, version):
        with suppress(InputError):
            figures = in_use.recheck(study, *in_use.open_version(study, version), newer)
    return LastRecheck(when, version.failure, figures)
