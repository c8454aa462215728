"""Exhibits of how well the models do: ranking, calibration and decisions."""

from dataclasses import replace
from math import isnan

import numpy as np

from engine.catalogue.methods import BASELINE
from engine.cohort.metadata import FEW_PATIENTS
from engine.exhibit import Exhibit
from engine.figures import performance as figures
from engine.report.evidence import Evidence
from engine.validation import curves, estimates
from engine.validation.calibration import UNKNOWN_SLOPE, Calibration, calibration
from engine.validation.comparison import ValidationResult, rule_in_words
from engine.validation.confusion import label_metrics
from engine.validation.decisions import decisions, event_rate, net_benefit, percent
from engine.validation.verdict import lead_in_words, risks_of


def _digits(value: float) -> str:
    """The format for a log loss or Brier score, which is tiny for a rare event."""
    return ".3f" if value >= 0.01 else ".5f"


def _aurocs(result: ValidationResult, evidence: Evidence | None, code: int | None) -> dict[str, str]:
    several = result.held_out.probabilities.shape[2] > 2
    if evidence is None or code is None:
        return {f"{'Mean AUROC' if several else 'AUROC'} (95% interval)": str(result.auroc)}
    cells = {f"{evidence.naming('AUROC', code)} (95% interval)": str(evidence.auroc_of(result, code))}
    selected = evidence.selected(result)
    if several:
        cells["Mean of all outcomes"] = f"{selected.auroc.value:.2f}"
    if evidence.score and evidence.score.recorded is not None:
        # Filling the score's gaps handicaps it, so this is the fair comparison.
        fair = result.for_class(code).among(evidence.score.recorded)
        enough = fair.held_out.rarest >= FEW_PATIENTS
        figure = f"{fair.auroc.value - selected.optimism:.2f}" if enough else "Too few"
        cells[f"Where {evidence.score_name} was recorded"] = figure
    return cells


def models_table(
    results: list[ValidationResult],
    title: str = "Every model",
    evidence: Evidence | None = None,
    code: int | None = None,
) -> Exhibit:
    """With `evidence` and a class, AUROC is that class's, and the recommended model leads."""
    ranked = sorted(results, key=lambda result: result.loss.value)
    rows = [
        {
            "Model": result.method.label,
            **_aurocs(result, evidence, code),
            "Log loss": format(result.loss.value, _digits(result.loss.value)),
            "Variables": len(result.variables),
        }
        for result in ranked
    ]
    chosen = evidence.pick.result if evidence and evidence.pick else None
    return Exhibit(title, rows=rows, lead=ranked.index(chosen) if chosen in ranked else None)


def league(evidence: Evidence, code: int | None = None) -> Exhibit:
    """Every model. The class is by default the event."""
    table = models_table(
        evidence.results, evidence=evidence, code=evidence.metadata.event if code is None else code
    )
    rule = rule_in_words(evidence.focus.held_out) if evidence.models else ""
    return replace(table, note=f"{_how_to_read(evidence)} {evidence.design} {rule}")


def auroc_chart(
    evidence: Evidence, code: int | None = None, shown: list[ValidationResult] | None = None
) -> Exhibit:
    """Each model's AUROC with its interval, against the clinical score's. By default, every model."""
    code, score = evidence.metadata.event if code is None else code, evidence.score
    aurocs = {result: evidence.auroc_of(result, code) for result in shown or evidence.models}
    ranked = [result for result in aurocs if not isnan(aurocs[result].value)]
    ranked.sort(key=lambda result: -aurocs[result].value)
    note = "Further right is better, and 0.5 is chance."
    if evidence.pick and ranked[:1] != [evidence.pick.result]:
        note += " The recommendation goes by the accuracy of the risks and by simplicity, not by AUROC alone."
    if score and score.recorded is not None:
        note += f" {evidence.score_name} has gaps, so its AUROC is from fewer patients than the models'."
    recommended = evidence.pick.result if evidence.pick else None
    chart = figures.auroc_intervals({result: aurocs[result] for result in ranked}, recommended, evidence.role)
    title = f"The models against {evidence.score_name}" if score else "The models side by side"
    return Exhibit(evidence.naming(title, code), note, figure=chart, half=False)


def headline(evidence: Evidence) -> Exhibit:
    """The model in question beside its yardsticks, for the pack's first page."""
    shown = [*beside(evidence, evidence.focus), *filter(None, [evidence.named(BASELINE)])]
    table = models_table(shown, "The model beside its yardsticks", evidence, evidence.metadata.event)
    return replace(table, note=_how_to_read(evidence))


def _how_to_read(evidence: Evidence) -> str:
    over = " over all the outcomes" if len(evidence.metadata.classes) > 2 else ""
    note = (
        "AUROC is the chance that a patient with the event is ranked above one without: 0.5 is a coin toss. "
        f"Log loss is the error in the risks{over}: lower is better."
    )
    if evidence.pick and evidence.pick.optimism:
        note += f" The {evidence.role} model's AUROC is corrected for the optimism of choosing among several."
    if evidence.score and evidence.score.recorded is not None:
        note += f" {evidence.score_name} has gaps, so compare models with it by their AUROC where it was recorded."
    return note


def beside(evidence: Evidence, model: ValidationResult) -> list[ValidationResult]:
    """The model in question, then the two that it must beat."""
    return list(dict.fromkeys(filter(None, (model, evidence.score, evidence.named("logistic")))))


def ranking(evidence: Evidence, shown: list[ValidationResult], code: int) -> list[Exhibit]:
    rows = [
        {
            "Model": result.method.label,
            "AUROC": str(evidence.auroc_of(result, code)),
        }
        | {"Average precision": str(curves.average_precision(result.held_out, code))}
        for result in shown
    ]
    classes = evidence.metadata.classes
    one = f" These are for {classes[code]} against the other outcomes." if len(classes) > 2 else ""
    exhibits = [
        Exhibit(
            "Cases caught against false alarms",
            "The ROC curve. Nearer the top left is better.",
            figure=figures.roc_curves(shown, code),
        ),
        Exhibit(
            "How often a flag is right",
            "The precision-recall curve. Higher is better.",
            figure=figures.precision_recall_curves(shown, code),
        ),
        Exhibit(
            "Areas under these curves",
            f"With 95% intervals. With no model, average precision equals the event rate.{one}",
            rows,
        ),
    ]
    exhibits = evidence.for_class(exhibits, code)
    if evidence.metadata.ordered and len(evidence.metadata.classes) > 2:
        exhibits.append(_by_grade(evidence, shown[0]))
    return exhibits


def _by_grade(evidence: Evidence, model: ValidationResult) -> Exhibit:
    rows = []
    for code, name in list(enumerate(evidence.metadata.classes))[1:]:
        merged = model.held_out.at_least(code)
        rows.append(
            {"Outcome": f"{name} or beyond", "Rows": evidence.count(sum(evidence.metadata.counts[code:]))}
            | {
                "AUROC": str(estimates.auroc(merged).proportion_interval()),
                "Calibration slope": _slope(calibration(merged, 1)),
            }
        )
    return Exhibit(
        "Each grade or beyond", f"The classes in order: {', '.join(evidence.metadata.classes)}.", rows
    )


def _slope(found: Calibration) -> str:
    return "Too little spread" if found.slope is UNKNOWN_SLOPE else str(found.slope)


def risks(evidence: Evidence, model: ValidationResult, code: int) -> list[Exhibit]:
    each = {result: calibration(result.held_out, code) for result in beside(evidence, model)}
    rows = [
        {"Model": result.method.label, "Slope": _slope(found), "Intercept": str(found.intercept)}
        | {
            "Observed / expected": str(found.observed_over_expected),
            "Brier score": format(found.brier, _digits(found.brier.value)),
        }
        for result, found in each.items()
    ]
    ideal = (
        "With 95% intervals. Ideal are a slope of 1 (below it, risks are too extreme), an intercept of 0 and as many "
        "events as expected. The Brier score is the mean squared error of the risks."
    )
    if evidence.recipe.split is None:
        ideal += " Random folds share one event rate, so only a hold-out tests observed / expected."
    recalibrated = _recalibrated(evidence, code)
    of_plot = each[model].said_of(risks_of(model, evidence.metadata, code))
    spread = "The less the two groups overlap, the more the model tells you."
    if evidence.smallest:
        spread += f" Bars of under {evidence.smallest} rows are left out."
    exhibits = [
        Exhibit(
            "If it says 20%, do 20% have the event?",
            f"{of_plot} The band is a 95% interval.{recalibrated if model is evidence.score else ''}",
            figure=figures.calibration_plot(model, code),
        ),
        Exhibit(
            "Risks given, by what happened",
            spread,
            figure=figures.risk_by_outcome(model, code, evidence.smallest),
        ),
        Exhibit("Calibration in figures", ideal + recalibrated, rows),
    ]
    return evidence.for_class(exhibits, code)


def _recalibrated(evidence: Evidence, code: int) -> str:
    """A note that the score's figures are not those of its own risks."""
    metadata, cohort = evidence.metadata, evidence.cohort
    if evidence.score is None or metadata.score is None:
        return ""
    note = (
        f" {evidence.score_name} was recalibrated to your patients, so these figures do not show "
        "whether its own risks are right."
    )
    at = metadata.names.index(metadata.score)
    variable, values = metadata.variables[at], cohort.X[:, at]
    rows = evidence.score.held_out.scored[0] & ~np.isnan(values)
    like_risks = variable.kind == "number" and not variable.two_valued and values[rows].any()
    if like_risks and code == metadata.event and values[rows].min() >= 0 and values[rows].max() <= 1:
        ratio = cohort.weights[rows] @ (cohort.y[rows] == code) / (cohort.weights[rows] @ values[rows])
        note += f" If its values are risks of this event, their observed / expected is {ratio:.2f}."
    return note


def consequences(evidence: Evidence, model: ValidationResult, code: int) -> list[Exhibit]:
    threshold, shown, rows = evidence.threshold_for(code), beside(evidence, model), []
    digits = ".1f" if event_rate(model.held_out, code) >= 0.01 else ".3f"
    for result in shown:
        made = decisions(result.held_out, code, threshold)
        shares = {
            "Flagged": made.flagged,
            "Caught": made.caught,
            "Missed": made.missed,
            "False alarms": made.false_alarms,
        }
        rows.append(
            {"Model": result.method.label}
            | {name: format(share.proportion_interval().times(100), digits) for name, share in shares.items()}
            | {"Net benefit": format(100 * net_benefit(result.held_out, code, threshold).value, digits)}
        )
    odds = (1 - threshold) / threshold
    price = (
        f"A threshold of {percent(threshold)} says that catching one case is worth "
        f"{odds:{'.2g' if odds < 10 else ',.0f'}} false alarms."
    )
    higher = (
        "The decision curve: cases caught, less false alarms at the threshold's price. A model helps "
        "where it is highest."
    )
    exhibits = [
        Exhibit(
            f"For each 100 patients, flagging risks of {percent(threshold)} or more",
            f"With 95% intervals. {price}",
            rows,
        ),
        Exhibit(
            "Is acting on it better than flagging everyone, or nobody?",
            higher,
            figure=figures.decision_curves(shown, code, threshold),
        ),
    ]
    return evidence.for_class(exhibits, code)


def head_to_head(evidence: Evidence, code: int | None = None) -> list[Exhibit]:
    code = evidence.metadata.event if code is None else code
    yardsticks = {
        evidence.score_name: evidence.score,
        "logistic regression": evidence.named("logistic"),
        "no model": evidence.named(BASELINE),
    }
    rivals = dict(list({name: rival for name, rival in yardsticks.items() if rival}.items())[:2])
    rows = []
    for result in evidence.models:
        row = {"Model": result.method.label}
        for name, rival in rivals.items():
            lead = evidence.selected(result).for_class(code).lead_over(rival.for_class(code))
            row[f"AUROC against {name}"] = (
                "" if result is rival else lead_in_words(lead) if evidence.pick else "Too few events to tell"
            )
        rows.append(row)
    paired = "Differences on the same patients, with 95% intervals. Among many models, one may look better by chance."
    labelled = (
        "Each patient is given their likeliest class. Precision, recall and F1 are for "
        f'"{evidence.metadata.class_labels[code]}", and are 0 if nobody is given it. With a rare event, accuracy is '
        "high even with no model."
    )
    exhibits = [
        Exhibit("Is each model really better?", paired, rows),
        Exhibit("The papers' metrics", labelled, [_paper_metrics(each, code) for each in evidence.results]),
    ]
    return evidence.for_class(exhibits, code)


def _paper_metrics(result: ValidationResult, code: int) -> dict[str, str]:
    held_out = result.held_out
    repeats, rows = np.nonzero(held_out.scored)
    likeliest = held_out.probabilities[repeats, rows].argmax(axis=1)
    metrics = label_metrics(held_out.y[rows], likeliest, held_out.weights[rows], code)
    return {"Model": result.method.label} | {name: f"{value:z.2f}" for name, value in metrics.items()}
