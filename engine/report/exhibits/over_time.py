"""Exhibits of how follow-up ended, and of how well the models' curves hold over time."""

import numpy as np

from engine.arrays import Codes, Floats, Mask
from engine.cohort.outcomes.classes import cause_names
from engine.cohort.outcomes.observed import CENSORED, EVENT
from engine.exhibit import Exhibit
from engine.figures.over_time import calibration_by_time, figure_by_time, observed_and_predicted
from engine.report.evidence import Evidence
from engine.report.pooling import spaced
from engine.report.small_cells import HIDDEN, hidden, without_small_counts
from engine.review.endpoint import cohort_endpoint
from engine.review.time_scale import TimeScale, time_scale
from engine.statistics.incidence import aalen_johansen, median_follow_up
from engine.text import amount
from engine.validation.comparison import ValidationResult
from engine.validation.over_time import AtTime, concordance, figures_over_time, quoted_times


def how_follow_up_ended(evidence: Evidence) -> list[Exhibit]:
    """The event and each competing event, named and counted, with the median follow-up."""
    outcome, cohort = evidence.recipe.outcome, evidence.cohort
    if outcome is None or (horizon := outcome.horizon_time) is None:
        return []
    patients = cohort_endpoint(cohort, outcome).first_rows()
    time, cause = cohort.outcomes.take(patients.rows).follow_up
    event, *competing = cause_names(outcome, evidence.metadata)
    names = {EVENT: (event, "The event")}
    names |= {code: (name, "Competing event") for code, name in enumerate(competing, EVENT + 1)}
    names[CENSORED] = ("Event-free when last seen", "Censored")
    early = np.where(cause == CENSORED, time < horizon, time <= horizon)

    def counts(rows: Mask) -> Codes:
        return np.bincount(cause[rows], minlength=len(names))[list(names)]

    before, after = counts(early), counts(~early)
    hide_before, hide_after = hidden(before, evidence.smallest), hidden(after, evidence.smallest)
    # The event's total is given elsewhere, so a hidden part of it would show by subtraction.
    hide_before[0] = hide_after[0] = hide_before[0] or hide_after[0]
    when, rows = time_scale(horizon, outcome.unit).spell(horizon), []
    for at, (code, (name, role)) in enumerate(names.items()):
        risks = aalen_johansen(time, cause, of=code).at([horizon])[:, 0] if code != CENSORED else None
        risk = "" if risks is None else "{:.1%} ({:.1%} to {:.1%})".format(*risks)
        rows.append(
            {
                "Follow-up ended in": name,
                "Counted as": role,
                f"Within {when}": HIDDEN if hide_before[at] else f"{before[at]:,}",
                "Later": HIDDEN if hide_after[at] else f"{after[at]:,}",
                f"Risk by {when} (95% interval)": HIDDEN if hide_before[at] and risk else risk,
            }
        )
    note = f"{_median(time, cause, time_scale(time.max(), outcome.unit))} Risks are Aalen-Johansen estimates."
    if competing:
        note += " A patient with a competing event can no longer have the event."
    note = " ".join([note, *(without_small_counts(each, evidence.smallest) for each in patients.notes)])
    return [Exhibit("How follow-up ended", note, rows)]


def _median(time: Floats, cause: Codes, scale: TimeScale) -> str:
    def spelt(value: float) -> str:
        own = time_scale(value, scale.given)
        return amount(round(own.shown(value), 1), own.unit)

    observed = f"half of the patients were observed for {spelt(float(np.median(time)))} or more"
    if (median := median_follow_up(time, cause)) is None:
        return (
            f"So few were censored that the reverse Kaplan-Meier median follow-up is not reached; {observed}."
        )
    return f"Median follow-up is {spelt(median)} (reverse Kaplan-Meier); {observed}."


def over_time(evidence: Evidence, model: ValidationResult | None = None) -> list[Exhibit]:
    """For `model`, by default the recommended one; if that has no curve, for the best that has."""
    outcome, model = evidence.recipe.outcome, model or evidence.focus
    if outcome is None or outcome.horizon_time is None:
        return []
    curved = [each for each in dict.fromkeys([model, *evidence.models]) if each.curves]
    figures = {
        each.method.label: found
        for each in curved
        if (found := figures_over_time(each.held_out, _shown(evidence, each, outcome.horizon_time)))
    }
    if not figures:
        return [_concordance(evidence)]
    label, own = next(iter(figures.items()))
    scale = time_scale(own[-1].time, outcome.unit)
    quoted = quoted_times(scale, outcome.horizon_time)
    aucs = {name: {then.time: then.auc for then in each} for name, each in figures.items()}
    briers = {name: {then.time: then.calibration.brier for then in each} for name, each in figures.items()}
    return [
        Exhibit(
            "AUC over time",
            f"How well the risks by each time tell who has the event by then. The band is 95%, for {label}.",
            figure=figure_by_time(aucs, {then.time: 0.5 for then in own}, scale, "Time-dependent AUC"),
        ),
        Exhibit(
            "Brier score over time",
            "The squared error of the risks, weighted for censoring. Lower is better.",
            figure=figure_by_time(briers, {then.time: then.null_brier for then in own}, scale, "Brier score"),
        ),
        Exhibit(
            f"Calibration at each time: {label}",
            "A curve on the dotted line means that the risks by that time can be taken at face value.",
            figure=calibration_by_time([then for then in own if then.time in quoted] or own[-1:], scale),
        ),
        Exhibit(
            f"Observed and predicted risk: {label}",
            "The share who had the event by each time, with its 95% band, beside the mean risk given.",
            figure=observed_and_predicted(own, scale),
        ),
        Exhibit(
            f"Figures over time: {label}",
            "On patients that it had not seen, with 95% intervals. A time with few events or few at risk is left "
            "out. Unlike the verdict's AUROC, these are not corrected for choosing among several models.",
            [_row(then, scale) for then in own],
            lead=next((at for at, then in enumerate(own) if then.time == outcome.horizon_time), None),
        ),
        _concordance(evidence),
    ]


def _shown(evidence: Evidence, model: ValidationResult, horizon: float) -> dict[float, Floats]:
    """Its held-out risks, less any time so few events from another that the observed risk would show them."""
    time, cause = model.held_out.outcomes.follow_up
    events = np.sort(time[(cause == EVENT) & (model.held_out.folds[0] >= 0)])
    times = np.array(sorted(model.curves, key=lambda each: (each != horizon, each)))
    kept = times[spaced(np.searchsorted(events, times, "right"), len(events), evidence.smallest)]
    return {each: model.curves[each] for each in sorted(kept.tolist())}


def _row(then: AtTime, scale: TimeScale) -> dict[str, str]:
    risks = then.calibration
    return {
        "By": scale.spell(then.time),
        "AUC": str(then.auc),
        "Brier score": f"{risks.brier:.3f}",
        "Brier, no model": f"{then.null_brier:.3f}",
        "Observed / expected": str(risks.observed_over_expected),
        "Calibration slope": str(risks.slope) if np.isfinite(risks.slope.value) else "Too little spread",
    }


def _concordance(evidence: Evidence) -> Exhibit:
    # A clinical score with gaps would be judged partly on filled-in values.
    models = [each for each in evidence.models if each.recorded is None]
    rows = [
        {
            "Model": each.method.label,
            "Concordance": f"{concordance(each.held_out):.3f}",
            "Gives": "The whole curve" if each.curves else "The risk at the horizon",
        }
        for each in models
    ]
    note = (
        "Harrell's C on held-out patients, over all of follow-up: how often the patient with the higher risk at the "
        "horizon has the event sooner. 0.5 is a coin toss. A competing event counts as never having the event."
    )
    return Exhibit("Concordance", note, rows)
