"""Gathering a run's stored results into evidence. Nothing is fitted."""

from collections.abc import Callable
from operator import attrgetter
from pathlib import PurePosixPath

from engine.catalogue.methods import SHORT_FORMS, Method
from engine.cohort.assembly.steps import assemble
from engine.papers import PAPERS
from engine.recipe import Recipe
from engine.report.evidence import Evidence
from engine.review.reviewed import under_review
from engine.studies.attempts import attempt_count
from engine.studies.run import Run
from engine.studies.study import Study
from engine.studies.versions import Version, folder_of, frozen_versions
from engine.validation.comparison import ValidationResult

# A paper run on its own validates its method without adding it to the recipe.
_PAPERS_METHODS = {paper.method for paper in PAPERS.values()}


def evidence_of(run: Run, result: Callable[[Method], ValidationResult] | None = None) -> Evidence:
    """`result` may serve the validations from a cache."""
    study, result = Study(run.study_folder), result or run.result
    finished = run.finished_methods(comparators=True)
    results = [result(method) for method in finished if method in run.methods]
    overviews = {method.name: run.overview(method.name) for method in finished}
    return Evidence(
        recipe=run.recipe.changed(**study.recipe.model_dump(include={*Recipe.PRESENTATION, "known"})),
        cohort=run.cohort,
        results=results,
        forms=[result(method) for method in finished if method.name in SHORT_FORMS],
        gaps=run.gaps([result(method) for method in finished if method.name in _PAPERS_METHODS]),
        controls={method.control_of: result(method) for method in finished if method.control_of},
        overviews={name: overview for name, overview in overviews.items() if overview},
        provenance=provenance(run),
        failed=tuple(method.label for method in run.methods if method.name in run.failures()),
        superseded=tuple(study.changes_since(run)),
        failed_rechecks={
            name: each.failure for name, each in rechecked_versions(run).items() if each.failure
        },
        attempts=attempt_count(study),
        reviewed=lambda: under_review(run.recipe, assemble(run.recipe, study.read)),
        credit=study.about.credit,
        synthetic=study.about.synthetic,
    )


def rechecked_versions(run: Run) -> dict[str, Version]:
    """By method, the model frozen from this run that was last re-checked. A recalibrated one is another model."""
    study = Study(run.study_folder)
    rechecked = [each for each in frozen_versions(study) if each.rechecked and each.curve is None]
    return {
        version.method: version
        for version in sorted(rechecked, key=attrgetter("rechecked"))
        if study.run_at(folder_of(study, version)).recipe.fingerprint == run.recipe.fingerprint
    }


def provenance(run: Run) -> dict[str, str]:
    """A stored file's folder is named by the start of its SHA-256."""
    files = [PurePosixPath(source.path) for source in run.recipe.sources]
    return {
        "Run on": run.manifest["created"][:10],
        "Seed and search effort": f"{run.recipe.seed}, {run.recipe.preset}",
        "Recipe hash": run.recipe.fingerprint,
        **{f"SHA-256 of {path.name} begins": path.parent.name for path in files},
        "Versions": ", ".join(f"{name} {version}" for name, version in run.manifest["versions"].items()),
    }
