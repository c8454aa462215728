"""Putting a run's model to use: at the bedside, frozen as a version, and re-checked on a newer export."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from filelock import FileLock

from engine.bedside.model import Bedside
from engine.bedside.recheck import Recalibrated, Recheck, recalibrated
from engine.catalogue.methods import BASELINE, CLINICAL_SCORE, method_named
from engine.cohort.assembly.steps import Reader
from engine.cohort.new_data.later import Export, later_cohort
from engine.cohort.new_data.rereading import like_the_studys
from engine.cohort.new_data.row_checks import is_period
from engine.errors import InputError
from engine.execution import final_model as final
from engine.explain.predictor import Predictor
from engine.recipe import Recipe
from engine.report.evidence import Evidence
from engine.studies.evidence import evidence_of
from engine.studies.run import Run
from engine.studies.study import Study
from engine.studies.versions import (
    Newer,
    Version,
    add_version,
    folder_of,
    frozen_versions,
    last_rechecked,
    update_version,
)
from engine.tables.lookup import find
from engine.text import listed
from engine.validation.calibration import calibration
from engine.validation.comparison import ValidationResult
from engine.validation.decisions import default_threshold, percent
from engine.validation.estimates import Interval
from engine.validation.verdict import is_useful

_CHANCE = "In validation this model was not clearly better than chance. Do not rely on its risks."
_NO_GAIN = (
    "In validation this model's risks were not clearly more accurate than giving every patient the cohort's risk. "
    "Do not rely on them."
)
_CENSORING = (
    "This model mistakes short follow-up for high risk, so its risks are too high. Do not rely on them."
)


def bedside_of(run: Run, name: str, evidence: Evidence | None = None) -> Bedside:
    """Without refits: `with_refits` adds them."""
    model, evidence = final.checked_final_model(run, name), evidence or evidence_of(run)
    result = _result(run, name, evidence)
    moved = (
        f"This model had to be fitted again under newer software, and its risks moved by up to "
        f"{100 * model.shift:.1f} points. Its validation figures are those of the earlier fit."
    )
    notice = " ".join(filter(None, [_flaw(evidence, result), moved if model.changed else None]))
    bedside = _bedside(run, name, model, result.method.label, evidence.selected(result).auroc, notice)
    rivals = _rivals(run, evidence.rivals_of(result))
    return replace(bedside, unconfirmed=tuple(evidence.unconfirmed_of(result)), rivals=rivals)


def _flaw(evidence: Evidence, result: ValidationResult) -> str | None:
    """Why its risks are not to be relied on, beyond an AUROC that could be chance."""
    if result.learnt_censoring:
        return _CENSORING
    own = evidence.selected(result)
    useless = own.beats_chance and not is_useful(own, evidence.results, evidence.metadata.event)
    return _NO_GAIN if useless else None


def _rivals(run: Run, names: Iterable[str]) -> tuple[tuple[str, Predictor], ...]:
    """Each with its label. One that no longer gives the risks that were validated is left out."""
    models = {method_named(name).label: final.checked_final_model(run, name) for name in names}
    return tuple((label, model.predictor) for label, model in models.items() if not model.changed)


def _bedside(
    run: Run, name: str, model: final.Final, label: str, auroc: Interval, notice: str | None
) -> Bedside:
    has_score = name != CLINICAL_SCORE and any(each.name == CLINICAL_SCORE for each in run.finished_methods())
    score = final.checked_final_model(run, CLINICAL_SCORE).predictor if has_score else None
    alerts = (notice, None if auroc.low > 0.5 else _CHANCE)
    return Bedside(
        run.recipe,
        final.trained_on(run),
        model.predictor,
        label,
        auroc,
        [],
        score,
        tuple(filter(None, alerts)),
    )


def with_refits(bedside: Bedside, run: Run, name: str) -> Bedside:
    """It takes a dozen fits if they have not been made."""
    model = bedside.predictor.model
    if not isinstance(model, Recalibrated):
        return replace(bedside, refits=final.refits_of(run, name, bedside.predictor))
    refits = final.refits_of(run, name, replace(bedside.predictor, model=model.model))
    return replace(bedside, refits=[replace(model, model=each) for each in refits])


def _result(run: Run, name: str, evidence: Evidence) -> ValidationResult:
    methods = {method.name: method for method in run.finished_methods(comparators=True)}
    return evidence.named(name) or run.result(methods[name])


def freeze(run: Run, method: str, name: str) -> Version:
    """Save a validated model of the run under a name."""
    if method == BASELINE:
        raise InputError("The baseline gives everyone the same risk, so it cannot be frozen. Choose a model.")
    model, evidence = final.checked_final_model(run, method), evidence_of(run)
    result, metadata, learnt = _result(run, method, evidence), run.metadata, final.trained_on(run)
    version = Version(
        id="",
        name=name,
        frozen=datetime.now(UTC),
        method=method,
        label=result.method.label,
        question=metadata.question,
        rows=len(learnt.y),
        events=int((learnt.y[learnt.known] == metadata.event).sum()),
        auroc=evidence.selected(result).auroc,
        evidence=f"{evidence.design} {calibration(result.held_out, metadata.event).in_words}",
        threshold=evidence.threshold,
        unconfirmed=evidence.unconfirmed_of(result),
        rivals=evidence.rivals_of(result),
        notice=_flaw(evidence, result),
    )
    final.refits_of(run, method, model.predictor)
    study = Study(run.study_folder)
    return add_version(
        study, version, run.folder, lambda copy: final.store(study.run_at(copy), method, model.predictor)
    )


def open_version(study: Study, version: Version) -> tuple[Version, Bedside]:
    """The version at the bedside or, if it can no longer give its own risks, the new one that stands for it."""
    run = study.run_at(folder_of(study, version))
    # This upkeep is the engine's own, and happens for a bedside user too.
    study = Study(study.folder)
    model = final.checked_final_model(run, version.method)
    if model.changed:
        return open_version(study, _successor(study, version, model))
    if version.curve:
        model = replace(model, predictor=recalibrated(model.predictor, version.curve))
    bedside = _bedside(run, version.method, model, version.label, Interval(*version.auroc), version.notice)
    if version.curve:
        # The score was not recalibrated with the model, so its risk is no longer a fair comparison.
        bedside = replace(bedside, score=None)
    if version.unconfirmed is None:
        version = _brought_up_to_date(study, version, bedside)
    return version, replace(bedside, rivals=_rivals(run, version.rivals), **standing(study, version, bedside))


def _brought_up_to_date(study: Study, version: Version, bedside: Bedside) -> Version:
    """A format 1 version recorded neither what was confirmed nor the result of its re-check."""
    run = study.run_at(folder_of(study, version))
    if newer := last_rechecked(study, version):
        with suppress(InputError):
            record_recheck(study, version, recheck(study, version, bedside, newer))
    evidence = replace(evidence_of(run), recipe=run.recipe)
    return update_version(
        study, version, unconfirmed=evidence.unconfirmed_of(_result(run, version.method, evidence))
    )


def standing(study: Study, version: Version, bedside: Bedside) -> dict[str, Any]:
    """The fields of a version's `Bedside` that can change after it was frozen."""
    recipe = Study(study.folder).recipe
    confirmed = (
        {name.casefold() for name in recipe.known} if _asked(recipe) == _asked(bedside.recipe) else set()
    )
    return {
        "label": f"{version.name} ({version.label})",
        "failure": version.failure,
        "unconfirmed": tuple(name for name in version.unconfirmed or () if name.casefold() not in confirmed),
    }


def _asked(recipe: Recipe) -> list[Any]:
    """What is predicted, for whom and when: all that "known in time" depends on."""
    outcome = recipe.outcome and recipe.outcome.model_dump(exclude={"label"})
    links = [link.model_dump(exclude={"source"}) for link in recipe.linked]
    return [outcome, recipe.filters, recipe.time_zero, links]


def _successor(study: Study, version: Version, model: final.Final) -> Version:
    with FileLock(folder_of(study, version) / "successor.lock"):
        if made := next((each for each in frozen_versions(study) if each.rebuild_of == version.id), None):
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
            lambda copy: final.store(study.run_at(copy), version.method, model.predictor),
        )


def period_filters(bedside: Bedside) -> list[str]:
    """The filtered columns that hold dates, which would keep out every newer patient."""
    columns = dict.fromkeys(rule.column for rule in bedside.recipe.filters)
    return [name for name in columns if is_period(name, bedside.recipe, bedside.metadata)]


def recheck(
    study: Study, version: Version, bedside: Bedside, newer: Newer, read: Reader | None = None
) -> Recheck:
    """Nothing is fitted. Patients whom the model learnt from, or was recalibrated on, are left out."""
    recipe = bedside.recipe
    if absent := [link.name for link in recipe.linked if link.name not in newer.sources]:
        raise InputError(f"The re-check also needs the newer export of {listed(absent)}.")

    def export(of: Newer, seen: list[Export]) -> Export:
        lifted = [
            find(name, [rule.column for rule in recipe.filters], "a filter to ignore") for name in of.lifted
        ]
        steps = recipe.changed(filters=[rule for rule in recipe.filters if rule.column not in lifted])
        sources = {name: like_the_studys(source, recipe, name) for name, source in of.sources.items()}
        return later_cohort(steps, bedside.cohort, sources, read or study.read, bedside.predictor.names, seen)

    return Recheck(bedside, export(newer, [export(earlier, []) for earlier in version.seen]))


def record_recheck(study: Study, version: Version, checked: Recheck) -> Version:
    """A failure goes with the version's risks until a later re-check is passed. An unclear one changes nothing."""
    now = datetime.now(UTC)
    if checked.failed:
        failure = f"This model failed its re-check on {now.astimezone():%d %b %Y}. {checked.verdict}"
        return update_version(study, version, rechecked=now, failure=failure)
    passed = {"failure": None} if checked.verdict.favourable else {}
    return update_version(study, version, rechecked=now, **passed)


def recalibrate(study: Study, version: Version, checked: Recheck, newer: Newer, name: str) -> Version:
    """A new version whose risks fit the re-check's patients. Its ranking of patients is unchanged."""
    if checked.why_not_recalibrate:
        raise InputError(checked.why_not_recalibrate)
    threshold, said = recalibrated_threshold(version, checked)
    evidence = (
        f'Recalibrated from "{version.name}" on {len(checked.held_out.y):,} newer rows with {checked.events:,} '
        f"events, which also gave its AUROC. The new risks have not been tested on other patients. {said}"
    )
    made = version.changed(
        name=name,
        auroc=checked.auroc,
        evidence=evidence,
        threshold=threshold,
        curve=checked.curve(),
        # They were not recalibrated with it.
        rivals=(),
        seen=[*version.seen, newer],
        rebuild_of=None,
        notice=None,
        rechecked=None,
        failure=None,
    )
    return add_version(study, made, folder_of(study, version))


def recalibrated_threshold(version: Version, checked: Recheck) -> tuple[float, str]:
    """The default threshold is the event rate, so it moves with it. One that the user chose is a risk, and stays."""
    old, rate = percent(version.threshold), checked.bedside.metadata.event_rate
    # Earlier versions rounded the default to a whole percent.
    if version.threshold not in (default_threshold(rate), min(max(round(rate, 2), 0.01), 0.99)):
        return version.threshold, f"The threshold stays at the chosen {old}."
    new = default_threshold(checked.event_rate)
    return new, f"The threshold follows the event rate, from {old} to {percent(new)}."
