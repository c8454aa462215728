"""Exhibits of a model's external validation: a frozen one's re-check, or somebody else's model."""

from collections.abc import Sequence

from engine.bedside.external import ExternalValidation, OutsideValidation
from engine.bedside.portable.checking import FileCheck, RiskColumnCheck
from engine.catalogue.methods import Method
from engine.exhibit import Exhibit
from engine.figures.performance import calibration_plot, decision_curves
from engine.report.evidence import Evidence
from engine.report.small_cells import without_small_counts
from engine.validation.comparison import ValidationResult
from engine.validation.decisions import percent


def _result(checked: ExternalValidation, label: str) -> ValidationResult:
    return ValidationResult(Method("", label, ""), checked.held_out, [], [], 0)


def performance(checked: ExternalValidation) -> list[Exhibit]:
    if not checked.measurable:
        return []
    found, then, rate = checked.calibration, checked.validated, checked.earlier_rate
    figures = [
        ("AUROC", str(checked.auroc), f"{then} in validation" if then else "0.5 by chance"),
        *([("Change in AUROC", f"{checked.change:+}", "0")] if then else []),
        (
            "Events in 100 patients",
            f"{100 * checked.event_rate:.1f}",
            f"{100 * rate:.1f} before" if rate else "",
        ),
        ("Observed / expected", str(found.observed_over_expected), "1"),
        ("Calibration slope", str(found.slope), "1"),
        ("Calibration intercept", str(found.intercept), "0"),
    ]
    where = "here" if isinstance(checked, OutsideValidation) else "now"
    rows = [
        {"Figure": name, f"{where.capitalize()} (95% interval)": value, "Compare with": ideal}
        for name, value, ideal in figures
    ]
    return [
        Exhibit(
            f"How it does {where}",
            "Observed / expected above 1 means that its risks are too low; a slope under 1, that they are too extreme.",
            rows,
            half=True,
        ),
        Exhibit(
            "If it says 20%, do 20% have the event?",
            "The band is a 95% interval.",
            figure=calibration_plot(_result(checked, "On these patients"), checked.code),
        ),
    ]


def updating(checked: OutsideValidation) -> list[Exhibit]:
    """The untouched model's net benefit, and what a new intercept or slope would gain."""
    if not checked.measurable:
        return []
    untouched, rows = checked.updates[0], []
    for each in checked.updates:
        same = each is untouched
        rows.append(
            {
                "Model": each.name,
                "Log odds": "L"
                if same
                else f"{each.slope:.2f} × L {'−' if each.offset < 0 else '+'} {abs(each.offset):.2f}",
                "Brier score": f"{each.brier.value:.4f}",
                "Its change": "" if same else f"{(each.brier - untouched.brier).interval():+z.4f}",
                "Net benefit": f"{100 * each.net_benefit.value:z.1f}",
                "Gain": ""
                if same
                else f"{(each.net_benefit - untouched.net_benefit).interval().times(100):+z.1f}",
            }
        )
    note = (
        "L is the model's own log odds. The updates are cross-validated, with 95% intervals. A lower Brier score is "
        "better. Net benefit is cases caught per 100 patients, less false alarms, at a threshold of "
        f"{percent(checked.threshold)}. AUROC does not change."
    )
    return [
        Exhibit("What updating it would gain", note, rows),
        Exhibit(
            "Is acting on it better than flagging everyone, or nobody?",
            "The decision curve of the untouched model. It helps where it is highest.",
            figure=decision_curves([_result(checked, "Untouched")], 1, checked.threshold),
        ),
    ]


def published_check(evidence: Evidence) -> RiskColumnCheck | None:
    """Of the column that the recipe names as somebody else's risks."""
    column = evidence.recipe.risk
    return RiskColumnCheck(evidence.cohort, column, evidence.recipe.threshold) if column else None


def published_risks(evidence: Evidence) -> list[Exhibit]:
    """For a report, with the verdict as a table so that it reaches the workbook too."""
    if (checked := published_check(evidence)) is None:
        return []
    said = [without_small_counts(line, evidence.smallest) for line in (str(checked.verdict), *checked.notes)]
    verdict = Exhibit("The published model, untouched", rows=[{"Verdict": line} for line in said])
    return [verdict, *performance(checked), *updating(checked)]


def shifts(checked: ExternalValidation, conversions: Sequence[str] = ()) -> Exhibit:
    if isinstance(checked, FileCheck) and not checked.model.knows_typical:
        used = [
            {"Variable": shift.variable.label, "Now": shift.typical[1]}
            | {"Missing": f"{shift.missing[1]:.0%}", "Note": shift.remark}
            for shift in checked.shifts
        ]
        note = "Medians, or shares of those recorded. Compare them with the paper's, in case a unit differs."
        return Exhibit("The values that it was given", note, used)
    rows = [
        {"Variable": shift.variable.label, "Before": shift.typical[0], "Now": shift.typical[1]}
        | {
            "Difference": f"{min(shift.difference, 99):.2f}" if shift.typical[0] else "",
            "Missing": "{:.0%}, now {:.0%}".format(*shift.missing),
            "Note": shift.remark,
        }
        for shift in checked.shifts
    ]
    note = "Medians, or shares of those recorded. Difference is standardised: above 0.2 is worth a look."
    return Exhibit("What has shifted", " ".join([note, *conversions]), rows)
