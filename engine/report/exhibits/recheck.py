"""Exhibits of a frozen model's re-check."""

from engine.bedside.recheck import Recheck
from engine.catalogue.methods import Method
from engine.exhibit import Exhibit
from engine.figures.performance import calibration_plot
from engine.validation.comparison import ValidationResult


def performance(checked: Recheck) -> list[Exhibit]:
    if not checked.measurable:
        return []
    found, then, metadata = checked.calibration, checked.bedside.auroc, checked.bedside.metadata
    figures = [
        ("AUROC", str(checked.auroc), f"{then} in validation"),
        ("Change in AUROC", f"{checked.change:+}", "0"),
        (
            "Events in 100 patients",
            f"{100 * checked.event_rate:.1f}",
            f"{100 * metadata.event_rate:.1f} before",
        ),
        ("Observed / expected", str(found.observed_over_expected), "1"),
        ("Calibration slope", str(found.slope), "1"),
        ("Calibration intercept", str(found.intercept), "0"),
    ]
    rows = [
        {"Figure": name, "Now (95% interval)": now, "Compare with": ideal} for name, now, ideal in figures
    ]
    result = ValidationResult(Method("", "On the newer patients", ""), checked.held_out, [], [], 0)
    return [
        Exhibit(
            "How it does now",
            "Observed / expected above 1 means that its risks are too low; a slope under 1, that they are too extreme.",
            rows,
        ),
        Exhibit(
            "If it says 20%, do 20% have the event?",
            "The band is a 95% interval.",
            figure=calibration_plot(result, metadata.event),
        ),
    ]


def shifts(checked: Recheck) -> Exhibit:
    rows = [
        {"Variable": shift.variable.label, "Before": shift.typical[0], "Now": shift.typical[1]}
        | {
            "Difference": f"{min(shift.difference, 99):.2f}",
            "Missing": "{:.0%}, now {:.0%}".format(*shift.missing),
            "Note": shift.remark,
        }
        for shift in checked.shifts
    ]
    note = "Medians, or shares of those recorded. Difference is standardised: above 0.2 is worth a look."
    return Exhibit("What has shifted", " ".join([note, *checked.export.conversions]), rows)
