"""SAPS II points, from the values of the first 24 hours in intensive care that score the most."""

from dataclasses import replace

import numpy as np

from engine.scores import measurements as shared
from engine.scores.score import Input, Score, bands

_CHRONIC = {"None": 0, "Metastatic cancer": 9, "Haematological malignancy": 10, "AIDS": 17}
_ADMISSION = {"Scheduled surgical": 0, "Medical": 6, "Unscheduled surgical": 8}
_BANDS: dict[str, tuple[float, dict[float, float]]] = {
    "age": (0, {40: 7, 60: 12, 70: 15, 75: 16, 80: 18}),
    "heart_rate": (11, {40: 2, 70: 0, 120: 4, 160: 7}),
    "systolic_pressure": (13, {70: 5, 100: 0, 200: 2}),
    "temperature": (0, {39: 3}),
    "urine": (11, {500: 4, 1000: 0}),
    "bun": (0, {28: 6, 84: 10}),
    "wbc": (12, {1: 0, 20: 3}),
    "potassium": (3, {3: 0, 5: 3}),
    "sodium": (5, {125: 0, 145: 1}),
    "bicarbonate": (6, {15: 3, 20: 0}),
    "bilirubin": (0, {4: 4, 6: 9}),
    "gcs": (26, {6: 13, 9: 7, 11: 5, 14: 0}),
    "chronic_disease": (0, dict(enumerate(_CHRONIC.values()))),
    "admission": (0, dict(enumerate(_ADMISSION.values()))),
}


def _saps(**given: np.ndarray) -> np.ndarray:
    typed = given["pao2_fio2"]
    ratio = np.where(np.isnan(typed), (given["pao2"] / given["fio2"]).round(9), typed)
    lungs = np.where(given["ventilated"] == 1, bands(ratio, 11, {100: 9, 200: 6}), 0)
    return lungs + sum(bands(given[name], *table) for name, table in _BANDS.items())


SAPS_II = Score(
    name="saps-ii",
    label="SAPS II",
    citation="Le Gall et al., JAMA 1993",
    clamps=(
        "Points only, 0-163. PaO2/FiO2, as given or from its two parts, is needed and counted only for a "
        "patient who is ventilated or on CPAP."
    ),
    inputs=(
        shared.AGE,
        shared.HEART_RATE,
        Input("systolic_pressure", "Systolic pressure", units=shared.MMHG),
        shared.TEMPERATURE,
        Input("ventilated", "Ventilated or on CPAP", "yes-no"),
        replace(shared.PAO2, name="pao2_fio2", label="PaO2/FiO2"),
        shared.PAO2,
        replace(shared.FIO2, optional=True),
        Input("urine", "Urine output", units=shared.per({"mL/day": 1, "L/day": 0.001})),
        shared.UREA_NITROGEN,
        shared.WBC,
        shared.POTASSIUM,
        shared.SODIUM,
        shared.BICARBONATE,
        shared.BILIRUBIN,
        shared.GCS_TOTAL,
        Input("chronic_disease", "Chronic disease that scores the most", "choice", options=(*_CHRONIC,)),
        Input("admission", "Type of admission", "choice", options=(*_ADMISSION,)),
    ),
    formula=_saps,
)
