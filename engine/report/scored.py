"""Many patients' risks as a table, in the order of their file."""

import numpy as np

from engine.explain.answer import NOT_A_DEVICE
from engine.explain.assessment import Assessment
from engine.explain.bedside import Bedside
from engine.explain.drivers import quick_contributions
from engine.explain.wording import main_drivers
from engine.models.calibration import RISK_FLOOR
from engine.report.evidence import Exhibit, Rows

RISK = "Risk, in 100"


def scored_table(bedside: Bedside, assessed: Assessment) -> Exhibit:
    about, predictor, patients = bedside.about, bedside.predictor, assessed.patients
    scored, contributions = ~assessed.refused, np.zeros(assessed.rows.shape)
    if scored.any():
        contributions[scored] = quick_contributions(predictor, assessed.rows[scored], about.event)
    drivers = [
        main_drivers(predictor.variables, *each) for each in zip(assessed.rows, contributions, strict=True)
    ]
    columns: dict[str, list] = {"Row": patients.frame.index.tolist()}
    if patients.names is not None:
        columns["Patient"] = patients.names.astype("str").fillna("").tolist()
    columns[RISK] = _in_hundred(assessed.probabilities[:, about.event])
    if (spans := bedside.ranges(assessed, about.event)) is not None:
        columns |= {"Range from": _in_hundred(spans[:, 0]), "Range to": _in_hundred(spans[:, 1])}
    for code, name in enumerate(about.classes if len(about.classes) > 2 else ()):
        columns[f"Outcome {name}, in 100"] = _in_hundred(assessed.probabilities[:, code])
    columns["Raised most by"] = ["; ".join(raising) for raising, _ in drivers]
    columns["Lowered most by"] = ["; ".join(lowering) for _, lowering in drivers]
    columns["Warnings"] = [" ".join(warnings) for warnings in assessed.warnings]
    rows: Rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    note = " ".join([f"From {bedside.label}.", *bedside.cautions, NOT_A_DEVICE])
    return Exhibit(f"Risk of {about.event_label}", note, rows)


def _in_hundred(risks: np.ndarray) -> list[str]:
    return [
        "" if risk != risk else f"{100 * risk:.1f}"
        for risk in risks.clip(RISK_FLOOR, 1 - RISK_FLOOR).tolist()
    ]
