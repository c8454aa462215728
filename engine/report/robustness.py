"""Exhibits of whether the result holds up: subgroups, shorter forms, stability, controls and optimism."""

from engine.figures import overview as overviews
from engine.figures.panels import optimism
from engine.figures.performance import by_length
from engine.figures.selection import stability
from engine.report.evidence import Evidence, Exhibit
from engine.validation.comparison import Validated
from engine.validation.subgroups import groups_by, subgroups


def by_subgroup(evidence: Evidence, model: Validated, column: str) -> Exhibit:
    label = evidence.about.label_of(column)
    rows = [
        {label: group.name, "Rows": evidence.count(group.rows), "Events": evidence.count(group.events)}
        | {
            "AUROC (95% interval)": str(group.auroc or "Too few events to tell"),
            "Observed / expected": str(group.observed_over_expected or ""),
        }
        for group in subgroups(model.held_out, evidence.about.event, groups_by(evidence.cohort, column))
        if group.rows >= evidence.smallest
    ]
    note = (
        "Observed / expected above 1 means that the group's risks are too low. Within a group, AUROC is "
        "often lower than overall."
    )
    return Exhibit(f"By {label}", note, rows)


def shorter_forms(evidence: Evidence) -> list[Exhibit]:
    if not evidence.forms or evidence.pick is None:
        return []
    full, short = evidence.pick, evidence.short_form
    note = "No shorter form keeps up with the recommended model."
    if short:
        names = ", ".join(map(evidence.about.label_of, short.result.variables))
        note = (
            f"A form of {len(short.result.variables)} variables is not clearly worse, with an AUROC of {short.auroc}, "
            f"allowing for its having been picked. It asks for: {names}."
        )
    forms = [form for form in evidence.forms if len(form.variables) < len(full.result.variables)]
    return (
        [Exhibit("Performance against number of variables", note, figure=by_length(forms, full.result))]
        if forms
        else []
    )


def selection_stability(evidence: Evidence) -> list[Exhibit]:
    labels = {variable.name: variable.label for variable in evidence.about.variables}
    note = "Each fold repeats the choice without its held-out patients. Rare picks may be chance."
    searches = [result for result in evidence.results if result.method.selects]
    return [
        Exhibit(
            f"Variables chosen by {result.method.label}",
            note,
            figure=stability(result.times_chosen(), len(result.fold_variables), result.variables, labels),
        )
        for result in searches + ([evidence.short_form.result] if evidence.short_form else [])
    ]


def control(evidence: Evidence, model: Validated) -> list[Exhibit]:
    shuffled = evidence.controls.get(model.method.name)
    if shuffled is None:
        return []
    rows = [
        {"Outcomes": name, "AUROC (95% interval)": str(result.auroc)}
        for name, result in (("As recorded", model), ("Shuffled", shuffled))
    ]
    clean = "With outcomes dealt out at random the whole method finds nothing, as it should."
    doubtful = (
        "The shuffled figure is above chance. That happens by luck about 1 time in 40; otherwise, "
        "distrust this validation."
    )
    return [Exhibit("The shuffled-outcome control", doubtful if shuffled.auroc.low > 0.5 else clean, rows)]


def optimism_gap(evidence: Evidence) -> list[Exhibit]:
    if not evidence.gaps:
        return []
    rows = [
        {
            "Method": gap.label,
            "As published": f"{gap.published_auroc:.2f}",
            "Validated": f"{gap.validated_auroc.value:.2f}",
            "Why they differ": gap.reason,
        }
        for gap in evidence.gaps
    ]
    note = "Both are AUROC on this cohort. Only validated models give patients' risks."
    return [
        Exhibit("Each paper's own protocol beside validation", figure=optimism(evidence.gaps)),
        Exhibit("The optimism gap", note, rows),
    ]


def drivers(evidence: Evidence, model: Validated) -> list[Exhibit]:
    found = evidence.overviews.get(model.method.name)
    if found is None:
        return []
    note = f"Mean size of the SHAP values of {len(found.rows)} random patients. It describes the model, not causes."
    return [Exhibit("What moves the risk most", note, figure=overviews.importance(found, evidence.cohort))]
