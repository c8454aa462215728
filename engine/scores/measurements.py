"""Inputs that several scores share, with the units in which hospitals report them."""

import numpy as np

from engine.scores.score import Conversion, Input


def per(divisors: dict[str, float]) -> dict[str, Conversion]:
    """Units from how many of each make one of the first."""

    def divide_by(divisor: float) -> Conversion:
        return lambda values: values / divisor

    return {unit: divide_by(divisor) for unit, divisor in divisors.items()}


# Exports write 0 for "not measured", and no living patient has none of these.
POSITIVE = (1e-9, np.inf)
YEARS = per({"years": 1, "months": 12, "days": 365.25})
MMHG = per({"mmHg": 1, "kPa": 0.133322})
PER_MINUTE = per({"/min": 1})
ELECTROLYTE = per({"mmol/L": 1, "mEq/L": 1})

AGE = Input("age", "Age", units=YEARS, possible=(0, 125))
FEMALE = Input("female", "Female", "yes-no")
DIABETES = Input("diabetes", "Diabetes", "yes-no")
HEIGHT = Input("height", "Height", units=per({"cm": 1, "m": 0.01, "in": 1 / 2.54}), possible=(20, 280))
WEIGHT = Input("weight", "Weight", units=per({"kg": 1, "lb": 1 / 0.45359237}), possible=(0.2, 700))
CREATININE = Input("creatinine", "Creatinine", units=per({"mg/dL": 1, "µmol/L": 88.4}), possible=POSITIVE)
BILIRUBIN = Input("bilirubin", "Bilirubin", units=per({"mg/dL": 1, "µmol/L": 17.1}), possible=POSITIVE)
ALBUMIN = Input("albumin", "Albumin", units=per({"g/dL": 1, "g/L": 10}), possible=(0.1, 10))
UREA_NITROGEN = Input(
    "bun",
    "Blood urea nitrogen (mg/dL) or urea (mmol/L)",
    units=per({"mg/dL": 1, "mmol/L": 0.3571}),
    possible=POSITIVE,
)
SODIUM = Input("sodium", "Sodium", units=ELECTROLYTE, possible=(70, 250))
POTASSIUM = Input("potassium", "Potassium", units=ELECTROLYTE, possible=(0.5, 20))
BICARBONATE = Input("bicarbonate", "Bicarbonate", units=ELECTROLYTE, possible=POSITIVE)
WBC = Input("wbc", "White cell count", units=per({"10^9/L": 1, "/µL": 1000}))
HEART_RATE = Input("heart_rate", "Heart rate", units=PER_MINUTE, possible=(0, 400))
GCS_TOTAL = Input("gcs", "Glasgow Coma Scale", possible=(3, 15))
PAO2 = Input("pao2", "PaO2", units=MMHG, optional=True, possible=POSITIVE)
FIO2 = Input("fio2", "FiO2", units=per({"fraction": 1, "%": 100}), possible=(0.2, 1))
TEMPERATURE = Input(
    "temperature",
    "Temperature",
    units={**per({"°C": 1}), "°F": lambda values: (values - 32) / 1.8},
    possible=(10, 47),
)
