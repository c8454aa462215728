"""Tables, cohorts, results and models, kept in memory between clicks.

Every key holds the study's folder and all that the value depends on, so nothing here can be stale.
"""

from typing import Any

import streamlit as st

from engine.bedside import Bedside, Recheck
from engine.catalogue import method_named
from engine.cohort import Assembly, Cohort, assemble, study_cohort
from engine.errors import DamagedFileError
from engine.execution import checked_final_model
from engine.explain import Predictor
from engine.recipe import CohortRecipe, Recipe, Source
from engine.report import Answer, Evidence
from engine.store import RefitsJob
from engine.studies import (
    Newer,
    Run,
    Study,
    TriedRecipe,
    Version,
    attempt_count,
    evidence_of,
    folder_of,
    frozen_versions,
    in_use,
    tried_recipes,
)
from engine.tables import Table
from engine.validation import ValidationResult
from pages.widgets.text import literal

_KEYS: dict[Any, Any] = {
    Study: lambda study: str(study.folder),
    Run: lambda run: str(run.folder),
    Version: lambda version: version.id,
    Newer: Newer.model_dump_json,
    Source: Source.model_dump_json,
    CohortRecipe: CohortRecipe.model_dump_json,
    Recipe: Recipe.model_dump_json,
}


@st.cache_resource(max_entries=8, hash_funcs=_KEYS, show_spinner="Reading the file")
def table(study: Study, source: Source) -> Table:
    return study.read(source)


@st.cache_resource(max_entries=4, hash_funcs=_KEYS, show_spinner="Putting the tables together")
def _assembly(study: Study, steps: CohortRecipe) -> Assembly:
    return assemble(steps, lambda source: table(study, source))


def assembly(study: Study, recipe: CohortRecipe) -> Assembly:
    return _assembly(study, CohortRecipe(**{step: getattr(recipe, step) for step in CohortRecipe.ASSEMBLY}))


@st.cache_resource(max_entries=4, hash_funcs=_KEYS, show_spinner="Building the cohort")
def _cohort(study: Study, steps: Recipe) -> Cohort:
    return study_cohort(steps, lambda source: table(study, source), assembly(study, steps))


def cohort(study: Study, recipe: Recipe) -> Cohort:
    return _cohort(
        study, Recipe(**{step: getattr(recipe, step) for step in (*CohortRecipe.model_fields, "split")})
    )


@st.cache_resource(max_entries=8, show_spinner=False, hash_funcs=_KEYS)
def _same(run: Run) -> Run:
    return run


def frozen_run(study: Study, version: Version) -> Run:
    return _same(study.run_at(folder_of(study, version)))


def latest_run(study: Study) -> Run | None:
    """One object for each run, so that its cohort is read once."""
    try:
        if run := study.latest_run:
            (run := _same(run)).reload()
    except DamagedFileError as error:
        # As if there were none, so that the screen offers Run, which repairs it.
        st.warning(literal(str(error)))
        return None
    return run


@st.cache_resource(max_entries=64, show_spinner=False, hash_funcs=_KEYS)
def result(run: Run, name: str) -> ValidationResult:
    return run.result(method_named(name))


@st.cache_resource(max_entries=8, show_spinner=False, hash_funcs=_KEYS)
def _evidence(run: Run, done: list[str], methods: list[str], standing: str) -> Evidence:
    return evidence_of(run, lambda method: result(run, method.name))


def evidence(study: Study, run: Run) -> Evidence:
    unfinished = {task.method for task in run.pending()}
    done = sorted({task.method for task in run.tasks} - unfinished - set(run.failures()))
    return _evidence(run, done, [method.name for method in run.methods], _standing(study, run))


def _standing(study: Study, run: Run) -> str:
    """What a run's evidence takes from the study as it is now."""
    shown = study.recipe.model_dump_json(include={*Recipe.PRESENTATION, "known"})
    rechecks = [
        f"{version.id} {version.rechecked}" for version in frozen_versions(study) if version.rechecked
    ]
    return " ".join([shown, str(attempt_count(study)), *rechecks, *study.changes_since(run)])


@st.cache_resource(max_entries=2, hash_funcs=_KEYS, show_spinner=False)
def _answers(study: Study, run: Run, finished: list[str], standing: str) -> list[Answer]:
    # Only now, since the reports' libraries are slow to import.
    from engine.studies import answers_of

    return answers_of(run, evidence(study, run))


def answers(study: Study, run: Run) -> list[Answer]:
    finished = [method.name for method in run.finished_methods(comparators=True)]
    return _answers(study, run, finished, _standing(study, run))


@st.cache_resource(max_entries=2, hash_funcs=_KEYS, show_spinner="Reading the attempts")
def _attempts(study: Study, written: list[tuple[str, int]]) -> list[TriedRecipe]:
    return tried_recipes(study)


def attempts(study: Study) -> list[TriedRecipe]:
    study.permit.check("study")
    # A run's folder of tasks changes whenever one finishes.
    paths = (
        path
        for pattern in ("attempts.json", "runs/*/run.json", "runs/*/tasks")
        for path in study.folder.glob(pattern)
    )
    return _attempts(study, sorted((str(path), path.stat().st_mtime_ns) for path in paths))


def results(run: Run) -> list[ValidationResult]:
    return [result(run, method.name) for method in run.finished_methods()]


@st.cache_resource(max_entries=32, hash_funcs=_KEYS, show_spinner="Loading the model")
def predictor(run: Run, name: str) -> Predictor:
    return checked_final_model(run, name).predictor


@st.cache_resource(max_entries=16, hash_funcs=_KEYS, show_spinner="Loading the model")
def _bedside(
    study: Study, run: Run, name: str, finished: list[str], known: tuple[str, ...], has_refits: bool
) -> Bedside:
    if has_refits:
        return in_use.with_refits(_bedside(study, run, name, finished, known, False), run, name)
    return in_use.bedside_of(run, name, evidence(study, run))


def bedside(study: Study, run: Run, name: str) -> Bedside:
    finished = [method.name for method in run.finished_methods(comparators=True)]
    return _bedside(study, run, name, finished, study.recipe.known, run.has(RefitsJob(name)))


@st.cache_resource(max_entries=16, hash_funcs=_KEYS, show_spinner="Loading the model")
def frozen(study: Study, version: Version) -> tuple[Version, Bedside]:
    version, opened = in_use.open_version(study, version)
    return version, in_use.with_refits(opened, frozen_run(study, version), version.method)


@st.cache_resource(max_entries=2, hash_funcs=_KEYS, show_spinner="Checking the model on the newer patients")
def recheck(study: Study, version: Version, newer: Newer) -> Recheck:
    return in_use.recheck(
        study, version, frozen(study, version)[1], newer, lambda source: table(study, source)
    )
