"""The exhibit of sensitivity, specificity and predictive values."""

from engine.exhibit import Exhibit
from engine.report.evidence import Evidence
from engine.report.exhibits.performance import beside
from engine.validation.accuracy import accuracy_at
from engine.validation.comparison import ValidationResult
from engine.validation.decisions import percent


def accuracy_table(evidence: Evidence, model: ValidationResult, code: int) -> Exhibit:
    threshold = evidence.threshold_for(code)
    rows = [
        {"Model": result.method.label}
        | {
            name: format(share.times(100), ".1f") if share else "No such patients"
            for name, share in accuracy_at(result.held_out, code, threshold).items()
        }
        for result in beside(evidence, model)
    ]
    title = f"Sensitivity, specificity and predictive values at a threshold of {percent(threshold)}"
    note = "Percentages in held-out patients, with 95% intervals. Predictive values hold only at this event rate."
    return Exhibit(evidence.naming(title, code), note, rows)
