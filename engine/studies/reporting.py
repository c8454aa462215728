"""A run's reports, with the parts that need its fitted and frozen models."""

from contextlib import suppress
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.report.documents.contents import for_readers
from engine.report.documents.pack import Pack, make_pack
from engine.report.evidence import Evidence
from engine.report.exhibits.committee import Answer, LastRecheck, committee_answers
from engine.studies import in_use
from engine.studies.evidence import rechecked_versions
from engine.studies.publishing import written_exhibits
from engine.studies.run import Run
from engine.studies.study import Study
from engine.studies.versions import last_rechecked

if TYPE_CHECKING:
    from engine.report.documents.manuscript import Manuscript


def pack_of(run: Run, evidence: Evidence) -> Pack:
    return make_pack(evidence, written_exhibits(run, evidence), _last_recheck(run, evidence))


def manuscript_of(run: Run, evidence: Evidence) -> Manuscript:
    # Only now, since matplotlib is slow to import.
    from engine.report.documents.manuscript import make_manuscript

    return make_manuscript(evidence, written_exhibits(run, evidence))


def answers_of(run: Run, evidence: Evidence) -> list[Answer]:
    """The pack's answers to a committee's questions."""
    return committee_answers(for_readers(evidence), _last_recheck(run, evidence))


def _last_recheck(run: Run, evidence: Evidence) -> LastRecheck | None:
    version, study = rechecked_versions(run).get(evidence.focus.method.name), Study(run.study_folder)
    if version is None or version.rechecked is None:
        return None
    figures = None
    if newer := last_rechecked(study, version):
        with suppress(InputError):
            figures = in_use.recheck(study, *in_use.open_version(study, version), newer)
    return LastRecheck(version.rechecked, version.failure, figures)
