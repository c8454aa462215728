"""Exhibits of whether the result holds up: subgroups, shorter forms, stability, controls and optimism."""

from functools import partial

import numpy as np

from engine.exhibit import Exhibit
from engine.figures import overview as overviews
from engine.figures.panels import optimism
from engine.figures.performance import by_length
from engine.figures.selection import stability
from engine.report.evidence import Evidence
from engine.report.small_cells import HIDDEN, hidden
from engine.validation.comparison import SelectedModel, ValidationResult
from engine.validation.subgroups import MOST_GROUPS, groups_by, subgroups
from engine.validation.verdict import lead_in_words

IMPROVED = "The validated form also refines the paper's method, so it can score higher."


def by_subgroup(evidence: Evidence, model: ValidationResult, column: str, code: int) -> Exhibit:
    label, members = evidence.metadata.label_of(column), groups_by(evidence.cohort, column)
    groups = subgroups(model.held_out, code, members)
    hide = np.any(
        [hidden(side, evidence.smallest) for side in zip(*(each.patients for each in groups), strict=True)],
        axis=0,
    )
    rows = [
        {
            label: group.name,
            "Rows": HIDDEN if small else group.rows,
            "Events": HIDDEN if small else group.events,
        }
        | {
            "AUROC (95% interval)": str(group.auroc or "Too few events to tell"),
            "Observed / expected": str(group.observed_over_expected or ""),
        }
        for group, small in zip(groups, hide, strict=True)
        if sum(group.patients) >= evidence.smallest
    ]
    note = (
        "Observed / expected above 1 means that the group's risks are too low. Within a group, AUROC is "
        "often lower than overall."
    )
    if len(members.categories) > MOST_GROUPS:
        note += f" These are the {MOST_GROUPS} largest of {len(members.categories):,} groups."
    if hide.any():
        note += " Hidden counts are very small, or would give such a count away."
    return Exhibit(evidence.naming(f"By {label}", code), note, rows)


def shorter_forms(evidence: Evidence, code: int | None = None) -> list[Exhibit]:
    full, short, score = evidence.pick, evidence.short_form, evidence.score
    forms = [form for form in evidence.forms if full and len(form.variables) < len(full.result.variables)]
    if full is None or not forms or not full.beats_chance:
        return []
    note = "Each length was validated with its choice of variables repeated in every fold."
    title = "Performance against number of variables"
    if short is None:
        note = f"No shorter form keeps up with the recommended model. {note}"
    if len(evidence.metadata.classes) > 2:
        note += " A form is offered by its mean AUROC over all the outcomes."
    code = evidence.metadata.event if code is None else code
    auroc = partial(evidence.auroc_of, code=code)
    chart = by_length(forms, full.result, score, auroc)
    quoted = [auroc(form).value for form in forms]
    forms, longest = [form.for_class(code) for form in forms], full.result.for_class(code)
    score = score.for_class(code) if score else None
    exhibits = [
        *([_short_form(evidence, short.for_class(code), score)] if short else []),
        Exhibit(title, note, figure=chart),
        _each_form(evidence, dict(zip(forms, quoted, strict=True)), longest, score),
    ]
    return evidence.for_class(exhibits, code)


def _each_form(
    evidence: Evidence,
    forms: dict[ValidationResult, float],
    full: ValidationResult,
    score: ValidationResult | None,
) -> Exhibit:
    """Each with its AUROC. A form that trails the best model may still be far ahead of the score in use."""
    metadata, rows = evidence.metadata, []
    rivals = {"the recommended model": full}
    if score:
        rivals[evidence.score_name] = score
    for form, auroc in forms.items():
        asks = "; ".join(map(metadata.label_of, form.variables))
        rows.append(
            {"Variables": len(form.variables), "It asks for": asks, "AUROC": f"{auroc:.2f}"}
            | {
                f"Against {name}": lead_in_words(SelectedModel(form).lead_over(rival))
                for name, rival in rivals.items()
            }
        )
    note = (
        "Differences in AUROC, with 95% intervals, not corrected for choosing the best row. Any of these "
        "forms can be chosen on the Patient screen."
    )
    return Exhibit("Each shorter form", note, rows)


def _short_form(evidence: Evidence, short: SelectedModel, score: ValidationResult | None) -> Exhibit:
    metadata, variables = evidence.metadata, short.result.variables
    row = {
        "It asks for": "; ".join(map(metadata.label_of, variables)),
        "AUROC (95% interval)": str(short.auroc),
    }
    note = "Its figures are corrected for the optimism of choosing among several lengths."
    if score:
        name = evidence.score_name
        row[f"Against {name}"] = lead_in_words(short.lead_over(score))
        if metadata.score in variables:
            note += f" It needs {name} itself; for a form that replaces the score, leave that out of the variables."
    return Exhibit(f"A form of {len(variables)} variables is not clearly worse", note, [row])


def selection_stability(evidence: Evidence) -> list[Exhibit]:
    labels = {variable.name: variable.label for variable in evidence.metadata.variables}
    note = "Each fold repeats the choice without its held-out patients. Rare picks may be chance."
    searches = [result for result in evidence.results if result.method.selects]
    return [
        Exhibit(
            f"Variables chosen by {result.method.label}",
            note,
            figure=stability(result.times_chosen(), len(result.fold_variables), result.variables, labels),
        )
        for result in searches + ([evidence.short_form.result] if evidence.short_form else [])
        if len(result.fold_variables) > 1
    ]


def control(evidence: Evidence, model: ValidationResult, code: int) -> list[Exhibit]:
    shuffled = evidence.controls.get(model.method.name)
    if shuffled is None:
        return []
    shuffled = shuffled.for_class(code)
    rows = [
        {"Outcomes": name, "AUROC (95% interval)": str(auroc)}
        for name, auroc in (("As recorded", evidence.auroc_of(model, code)), ("Shuffled", shuffled.auroc))
    ]
    clean = "With outcomes dealt out at random the whole method finds nothing, as it should."
    doubtful = (
        "The shuffled figure is above chance. That happens by luck about 1 time in 40; otherwise, "
        "distrust this validation."
    )
    title = evidence.naming(f"The shuffled-outcome control of {model.method.label}", code)
    return [Exhibit(title, doubtful if shuffled.auroc.low > 0.5 else clean, rows)]


def as_published_rows(evidence: Evidence) -> str:
    """A caution for wherever a paper's own protocol is shown beside a hold-out."""
    caution = (
        "The papers' own protocols use every row, the held-out ones included, so the two figures also differ "
        "in whom they were tested on. "
    )
    return caution if evidence.recipe.split else ""


def optimism_gap(evidence: Evidence) -> list[Exhibit]:
    if not evidence.gaps:
        return []
    rows = [
        {
            "Method": gap.label,
            "Paper's protocol": f"{gap.published_auroc:.2f}",
            "Validated": f"{gap.validated_auroc.value:.2f}",
            "Why they differ": gap.reason,
        }
        for gap in evidence.gaps
    ]
    metric = "the mean AUROC over all the outcomes" if len(evidence.metadata.classes) > 2 else "AUROC"
    note = (
        f"Both are {metric} on this cohort, not the paper's own figure. {as_published_rows(evidence)}"
        f"{IMPROVED} Only validated models give patients' risks."
    )
    return [
        Exhibit("Each paper's own protocol beside validation", figure=optimism(evidence.gaps)),
        Exhibit("The optimism gap", note, rows),
    ]


def drivers(evidence: Evidence, model: ValidationResult, code: int) -> list[Exhibit]:
    found = evidence.overview(model, code)
    if found is None:
        return []
    note = f"Mean size of the SHAP values of {len(found.rows)} random patients. It describes the model, not causes."
    title = evidence.naming(f"What moves the risk most in {model.method.label}", code)
    return [Exhibit(title, note, figure=overviews.importance(found, evidence.cohort))]
