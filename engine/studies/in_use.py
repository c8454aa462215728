"""Putting a run's model to use: at the bedside, frozen as a version, and re-checked on a newer export."""

from dataclasses import replace
from datetime import UTC, datetime

from filelock import FileLock

from engine.cohort.assembly import Reader
from engine.cohort.later import Export, later_cohort
from engine.cohort.linking import MAIN
from engine.cohort.names import find, listed
from engine.errors import InputError
from engine.explain.bedside import Bedside
from engine.explain.recheck import PATIENTS_TO_RECALIBRATE, Recalibrated, Recheck, recalibrated
from engine.models.catalogue import BASELINE, CLINICAL_SCORE
from engine.report.evidence import Evidence
from engine.studies import final_model as final
from engine.studies.evidence import evidence_of
from engine.studies.run import Run
from engine.studies.study import Study
from engine.studies.versions import Newer, Version, add_version, folder_of, versions
from engine.validation.calibration import calibration
from engine.validation.comparison import Validated
from engine.validation.estimates import Interval

_CHANCE = "In validation this model was not clearly better than chance. Do not rely on its risks."


def bedside_of(run: Run, name: str, evidence: Evidence | None = None) -> Bedside:
    """Without refits: `with_refits` adds them."""
    model, evidence = final.final_model(run, name), evidence or evidence_of(run)
    result = _result(run, name, evidence)
    moved = (
        f"This model had to be fitted again under newer software, and its risks moved by up to "
        f"{100 * model.shift:.1f} points. Its validation figures are those of the earlier fit."
    )
    return _bedside(
        run, name, model, result.method.label, _auroc(result, evidence), moved if model.changed else None
    )


def _bedside(
    run: Run, name: str, model: final.Final, label: str, auroc: Interval, notice: str | None
) -> Bedside:
    has_score = name != CLINICAL_SCORE and any(each.name == CLINICAL_SCORE for each in run.finished_methods())
    score = final.final_model(run, CLINICAL_SCORE).predictor if has_score else None
    cautions = (notice, None if auroc.low > 0.5 else _CHANCE, *run.description.warnings)
    return Bedside(
        run.recipe,
        final.trained_on(run),
        model.predictor,
        label,
        auroc,
        [],
        score,
        tuple(filter(None, cautions)),
    )


def with_refits(bedside: Bedside, run: Run, name: str) -> Bedside:
    """It takes a dozen fits if they have not been made."""
    model = bedside.predictor.model
    if not isinstance(model, Recalibrated):
        return replace(bedside, refits=final.refits_of(run, name, bedside.predictor))
    refits = final.refits_of(run, name, replace(bedside.predictor, model=model.model))
    return replace(bedside, refits=[Recalibrated(each, model.curve) for each in refits])


def _result(run: Run, name: str, evidence: Evidence) -> Validated:
    methods = {method.name: method for method in run.finished_methods(comparators=True)}
    return evidence.named(name) or run.result(methods[name])


def _auroc(result: Validated, evidence: Evidence) -> Interval:
    """A picked model's figure allows for its having been picked."""
    picks = (pick for pick in (evidence.pick, evidence.short_form) if pick and pick.result is result)
    return next((pick.auroc for pick in picks), result.auroc)


def freeze(run: Run, method: str, name: str) -> Version:
    """Save a validated model of the run under a name."""
    if method == BASELINE:
        raise InputError("The baseline is no model to freeze.")
    model, evidence = final.final_model(run, method), evidence_of(run)
    result, about, learnt = _result(run, method, evidence), run.description, final.trained_on(run)
    version = Version(
        id="",
        name=name,
        frozen=datetime.now(UTC),
        method=method,
        label=result.method.label,
        question=about.question,
        rows=len(learnt.y),
        events=int((learnt.y[learnt.weights > 0] == about.event).sum()),
        auroc=_auroc(result, evidence),
        evidence=f"{evidence.design} {calibration(result.held_out, about.event).in_words}",
        threshold=evidence.threshold,
    )
    final.refits_of(run, method, model.predictor)
    study = Study(run.folder.parent.parent)
    return add_version(
        study, version, run.folder, lambda copy: final.store(Run(copy), method, model.predictor)
    )


def open_version(study: Study, version: Version) -> tuple[Version, Bedside]:
    """The version at the bedside or, if it can no longer give its own risks, the new one that stands for it."""
    run = Run(folder_of(study, version))
    model = final.final_model(run, version.method)
    if model.changed:
        return open_version(study, _successor(study, version, model))
    if version.curve:
        model = replace(model, predictor=recalibrated(model.predictor, version.curve))
    label = f"{version.name} ({version.label})"
    bedside = _bedside(run, version.method, model, label, Interval(*version.auroc), version.notice)
    if version.curve:
        # The score was not recalibrated with the model, so its risk is no longer a fair comparison.
        bedside = replace(bedside, score=None)
    return version, bedside


def _successor(study: Study, version: Version, model: final.Final) -> Version:
    with FileLock(folder_of(study, version) / "successor.lock"):
        if made := next((each for each in versions(study) if each.rebuild_of == version.id), None):
            return made
        notice = (
            f'"{version.name}" no longer gives the same risks under the software now installed. This new version '
            f"was fitted again from its recipe, and its risks differ by up to {100 * model.shift:.1f} points. Its "
            "validation figures are those of the earlier fit."
        )
        name = f"{version.name}, rebuilt {datetime.now():%Y-%m-%d %H:%M:%S}"
        return add_version(
            study,
            version.changed(name=name, rebuild_of=version.id, notice=notice),
            folder_of(study, version),
            lambda copy: final.store(Run(copy), version.method, model.predictor),
        )


def period_filters(bedside: Bedside) -> list[str]:
    """The filtered columns that hold dates, which would keep out every newer patient."""
    readings = bedside.about.readings[MAIN]
    columns = dict.fromkeys(rule.column for rule in bedside.recipe.filters)
    return [
        name
        for name in columns
        if name == bedside.recipe.time_zero or readings[find(name, readings, "a filter")].type == "date"
    ]


def recheck(
    study: Study, version: Version, bedside: Bedside, newer: Newer, read: Reader | None = None
) -> Recheck:
    """Nothing is fitted. Patients whom the model learnt from, or was recalibrated on, are left out."""
    recipe = bedside.recipe
    if absent := [link.name for link in recipe.linked if link.name not in newer.sources]:
        raise InputError(f"The re-check also needs the newer export of {listed(absent)}.")

    def export(of: Newer, seen: list[Export]) -> Export:
        lifted = [
            find(name, [rule.column for rule in recipe.filters], "a filter to lift") for name in of.lifted
        ]
        steps = recipe.changed(filters=[rule for rule in recipe.filters if rule.column not in lifted])
        return later_cohort(
            steps, bedside.cohort, of.sources, read or study.read, bedside.predictor.names, seen
        )

    return Recheck(bedside, export(newer, [export(earlier, []) for earlier in version.seen]))


def recalibrate(study: Study, version: Version, checked: Recheck, newer: Newer, name: str) -> Version:
    """A new version whose risks fit the re-check's patients. Its ranking of patients is unchanged."""
    if not checked.may_recalibrate:
        raise InputError(
            f"Recalibrating needs {PATIENTS_TO_RECALIBRATE} new patients with each outcome, and an export whose "
            "units and codes are unchanged."
        )
    evidence = (
        f'Recalibrated from "{version.name}" on {len(checked.held_out.y):,} newer rows with {checked.events:,} '
        "events, which also gave its AUROC. The new risks have not been tested on other patients."
    )
    changes = {"curve": checked.curve(), "seen": [*version.seen, newer], "rebuild_of": None, "notice": None}
    return add_version(
        study,
        version.changed(name=name, auroc=checked.auroc, evidence=evidence, **changes),
        folder_of(study, version),
    )
