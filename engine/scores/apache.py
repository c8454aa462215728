"""APACHE II points, from the worst values of the first 24 hours in intensive care."""

from dataclasses import replace

import numpy as np

from engine.scores import measurements as shared
from engine.scores.score import Input, Score, bands

_BANDS: dict[str, tuple[float, dict[float, float]]] = {
    "temperature": (4, {30: 3, 32: 2, 34: 1, 36: 0, 38.5: 1, 39: 3, 41: 4}),
    "mean_pressure": (4, {50: 2, 70: 0, 110: 2, 130: 3, 160: 4}),
    "heart_rate": (4, {40: 3, 55: 2, 70: 0, 110: 2, 140: 3, 180: 4}),
    "respiratory_rate": (4, {6: 2, 10: 1, 12: 0, 25: 1, 35: 3, 50: 4}),
    "sodium": (4, {111: 3, 120: 2, 130: 0, 150: 1, 155: 2, 160: 3, 180: 4}),
    "potassium": (4, {2.5: 2, 3.0: 1, 3.5: 0, 5.5: 1, 6.0: 3, 7.0: 4}),
    "haematocrit": (4, {20: 2, 30: 0, 46: 1, 50: 2, 60: 4}),
    "wbc": (4, {1: 2, 3: 0, 15: 1, 20: 2, 40: 4}),
    "age": (0, {45: 2, 55: 3, 65: 5, 75: 6}),
}
_CHRONIC = {"None": 0, "Yes, after elective surgery": 2, "Yes, non-operative or after emergency surgery": 5}


def _oxygenation(given: dict[str, np.ndarray]) -> np.ndarray:
    fio2, pao2, typed = given["fio2"], given["pao2"], given["aa_gradient"]
    gradient = np.where(np.isnan(typed), 713 * fio2 - given["paco2"] / 0.8 - pao2, typed)
    by_pao2 = np.where(pao2 > 70, 0, bands(pao2, 4, {55: 3, 61: 1}))
    return np.where(fio2 >= 0.5, bands(gradient, 0, {200: 2, 350: 3, 500: 4}), by_pao2)


def _acidity(ph: np.ndarray, bicarbonate: np.ndarray) -> np.ndarray:
    by_ph = bands(ph, 4, {7.15: 3, 7.25: 2, 7.33: 0, 7.50: 1, 7.60: 3, 7.70: 4})
    return np.where(np.isnan(ph), bands(bicarbonate, 4, {15: 3, 18: 2, 22: 0, 32: 1, 41: 3, 52: 4}), by_ph)


def _apache(**given: np.ndarray) -> np.ndarray:
    kidney = bands(given["creatinine"], 2, {0.6: 0, 1.5: 2, 2.0: 3, 3.5: 4})
    return (
        sum(bands(given[name], *table) for name, table in _BANDS.items())
        + _oxygenation(given)
        + _acidity(given["ph"], given["bicarbonate"])
        + kidney * np.where(given["acute_renal_failure"] == 1, 2, 1)
        + (15 - given["gcs"])
        + bands(given["chronic_health"], 0, dict(enumerate(_CHRONIC.values())))
    )


APACHE_II = Score(
    name="apache-ii",
    label="APACHE II",
    citation="Knaus et al., Crit Care Med 1985",
    clamps=(
        "Points only, 0-71. Oxygenation needs PaO2 when FiO2 is under 0.5, and otherwise the A-a gradient, "
        "as given or from PaO2 and PaCO2 at sea level; bicarbonate stands in for a missing pH; creatinine "
        "points double in acute renal failure (unrecorded counts as none)."
    ),
    inputs=(
        shared.AGE,
        shared.TEMPERATURE,
        Input("mean_pressure", "Mean arterial pressure", units=shared.MMHG),
        shared.HEART_RATE,
        Input("respiratory_rate", "Respiratory rate", units=shared.PER_MINUTE),
        shared.FIO2,
        shared.PAO2,
        replace(shared.PAO2, name="paco2", label="PaCO2"),
        Input("aa_gradient", "A-a gradient", units=shared.MMHG, optional=True),
        Input("ph", "Arterial pH", optional=True, possible=(6, 8.5)),
        replace(shared.BICARBONATE, optional=True),
        shared.SODIUM,
        shared.POTASSIUM,
        shared.CREATININE,
        Input("acute_renal_failure", "Acute renal failure", "yes-no", optional=True),
        Input("haematocrit", "Haematocrit", units=shared.per({"%": 1, "L/L": 0.01}), possible=(1, 100)),
        shared.WBC,
        shared.GCS_TOTAL,
        Input("chronic_health", "Severe organ failure or immunocompromise", "choice", options=(*_CHRONIC,)),
    ),
    formula=_apache,
)
