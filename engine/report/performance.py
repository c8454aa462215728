"""Exhibits of how well the models do: ranking, calibration and decisions."""

from dataclasses import replace

import numpy as np

from engine.figures import performance as figures
from engine.models.catalogue import BASELINE
from engine.report.evidence import Evidence, Exhibit
from engine.validation import curves, estimates
from engine.validation.calibration import UNKNOWN_SLOPE, Calibration, calibration
from engine.validation.comparison import Pick, Validated
from engine.validation.confusion import label_metrics
from engine.validation.decisions import decisions, net_benefit
from engine.validation.verdict import lead_in_words


def models_table(
    results: list[Validated], chosen: Validated | None = None, title: str = "Every model"
) -> Exhibit:
    ranked = sorted(results, key=lambda result: result.loss.value)
    rows = [
        {
            "Model": result.method.label,
            "AUROC (95% interval)": str(result.auroc),
            "Log loss": f"{result.loss.value:.3f}",
            "Variables": len(result.variables),
            "Time": f"{result.seconds:.1f} s",
        }
        for result in ranked
    ]
    return Exhibit(title, rows=rows, lead=ranked.index(chosen) if chosen in ranked else None)


def league(evidence: Evidence) -> Exhibit:
    table = models_table(evidence.results, evidence.focus if evidence.pick else None)
    averaged = ", averaged over each outcome against the rest" if len(evidence.about.classes) > 2 else ""
    note = (
        f"AUROC is the chance that a patient with the event is ranked above one without{averaged}: 0.5 is a coin "
        f"toss. Log loss is the error in the risks: lower is better. {evidence.design} The rule recommends the "
        f"simplest model whose log loss is within one standard error of the lowest.{_cautions(evidence)}"
    )
    return replace(table, note=note)


def headline(evidence: Evidence) -> Exhibit:
    """The model in question beside its yardsticks, for the pack's first page."""
    table = models_table(beside(evidence, evidence.focus), evidence.focus if evidence.pick else None)
    note = (
        "AUROC is the chance that a patient with the event is ranked above one without: 0.5 is a coin toss, and "
        f"1 is perfect. Log loss is the error in the risks: lower is better.{_cautions(evidence)}"
    )
    rows = [{name: cell for name, cell in row.items() if name != "Time"} for row in table.rows or []]
    return Exhibit("The model beside its yardsticks", note, rows, lead=table.lead)


def _cautions(evidence: Evidence) -> str:
    picked = " The table's AUROC does not allow for a model's having been picked; the verdict's does."
    gaps = " Here the score's gaps are filled in, which handicaps it; leads over it leave those rows out."
    has_gaps = evidence.score is not None and evidence.score.recorded is not None
    return picked * bool(evidence.pick and len(evidence.models) > 1) + gaps * has_gaps


def beside(evidence: Evidence, model: Validated) -> list[Validated]:
    """The model in question, then the two that it must beat."""
    return list(dict.fromkeys(filter(None, (model, evidence.score, evidence.named("logistic")))))


def ranking(evidence: Evidence, shown: list[Validated], code: int) -> list[Exhibit]:
    rows = [
        {
            "Model": result.method.label,
            "AUROC": str(estimates.class_auroc(result.held_out, code).proportion_interval()),
        }
        | {"Average precision": str(curves.average_precision(result.held_out, code))}
        for result in shown
    ]
    classes = evidence.about.classes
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
    if evidence.about.ordered and len(evidence.about.classes) > 2:
        exhibits.append(_by_grade(evidence, shown[0]))
    return exhibits


def _by_grade(evidence: Evidence, model: Validated) -> Exhibit:
    rows = []
    for code, name in list(enumerate(evidence.about.classes))[1:]:
        merged = model.held_out.at_least(code)
        rows.append(
            {"Outcome": f"{name} or beyond", "Rows": evidence.count(sum(evidence.about.counts[code:]))}
            | {
                "AUROC": str(estimates.auroc(merged).proportion_interval()),
                "Calibration slope": _slope(calibration(merged, 1)),
            }
        )
    return Exhibit(
        "Each grade or beyond", f"The classes in order: {', '.join(evidence.about.classes)}.", rows
    )


def _slope(found: Calibration) -> str:
    return "Too little spread" if found.slope is UNKNOWN_SLOPE else str(found.slope)


def risks(evidence: Evidence, model: Validated, code: int) -> list[Exhibit]:
    each = {result: calibration(result.held_out, code) for result in beside(evidence, model)}
    rows = [
        {"Model": result.method.label, "Slope": _slope(found), "Intercept": str(found.intercept)}
        | {"Observed / expected": str(found.observed_over_expected), "Brier score": f"{found.brier:.3f}"}
        for result, found in each.items()
    ]
    ideal = (
        "With 95% intervals. Ideal are a slope of 1 (below it, risks are too extreme), an intercept of 0 and as many "
        "events as expected. The Brier score is the mean squared error of the risks."
    )
    spread = "The less the two groups overlap, the more the model tells you."
    if evidence.smallest:
        spread += f" Bars of under {evidence.smallest} rows are left out."
    return [
        Exhibit(
            "If it says 20%, do 20% have the event?",
            f"{each[model].in_words} The band is a 95% interval.",
            figure=figures.calibration_plot(model, code),
        ),
        Exhibit(
            "Risks given, by what happened",
            spread,
            figure=figures.risk_by_outcome(model, code, evidence.smallest),
        ),
        Exhibit("Calibration in figures", ideal, rows),
    ]


def consequences(evidence: Evidence, model: Validated, code: int) -> list[Exhibit]:
    threshold, shown, rows = evidence.threshold, beside(evidence, model), []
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
            | {name: f"{share.proportion_interval().times(100):.1f}" for name, share in shares.items()}
            | {"Net benefit": f"{100 * net_benefit(result.held_out, code, threshold).value:.1f}"}
        )
    price = (
        f"A threshold of {threshold:.0%} says that catching one case is worth "
        f"{(1 - threshold) / threshold:.2g} false alarms."
    )
    higher = (
        "The decision curve: cases caught, less false alarms at the threshold's price. A model helps "
        "where it is highest."
    )
    return [
        Exhibit(
            f"For each 100 patients, flagging risks of {threshold:.0%} or more",
            f"With 95% intervals. {price}",
            rows,
        ),
        Exhibit(
            "Is acting on it better than flagging everyone, or nobody?",
            higher,
            figure=figures.decision_curves(shown, code, threshold),
        ),
    ]


def head_to_head(evidence: Evidence) -> list[Exhibit]:
    yardsticks = {
        "the clinical score": evidence.score,
        "logistic regression": evidence.named("logistic"),
        "no model": evidence.named(BASELINE),
    }
    rivals = dict(list({name: rival for name, rival in yardsticks.items() if rival}.items())[:2])
    rows = []
    for result in evidence.models:
        row = {"Model": result.method.label}
        for name, rival in rivals.items():
            lead = Pick(result).lead_over(rival)
            row[f"AUROC against {name}"] = (
                "" if result is rival else lead_in_words(lead) if evidence.pick else "Too few events to tell"
            )
        rows.append(row)
    paired = "Differences on the same patients, with 95% intervals. Among many models, one may look better by chance."
    labelled = (
        "Each patient is given their likeliest class; precision, recall and F1 are averaged by class size. With a rare "
        "event, accuracy is high even with no model."
    )
    return [
        Exhibit("Is it really better?", paired, rows),
        Exhibit("The papers' metrics", labelled, [_paper_metrics(each) for each in evidence.results]),
    ]


def _paper_metrics(result: Validated) -> dict[str, str]:
    held_out = result.held_out
    repeats, rows = np.nonzero(held_out.scored)
    metrics = label_metrics(
        held_out.y[rows], held_out.probabilities[repeats, rows].argmax(axis=1), held_out.weights[rows]
    )
    return {"Model": result.method.label} | {name: f"{value:z.2f}" for name, value in metrics.items()}
