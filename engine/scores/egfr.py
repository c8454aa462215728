"""Estimated glomerular filtration rate, in mL/min/1.73 m²."""

import numpy as np

from engine.scores.measurements import AGE, CREATININE, FEMALE
from engine.scores.score import Score


def _egfr(creatinine: np.ndarray, age: np.ndarray, female: np.ndarray) -> np.ndarray:
    ratio = creatinine / np.where(female == 1, 0.7, 0.9)
    power = np.where(ratio > 1, -1.200, np.where(female == 1, -0.241, -0.302))
    return np.where(age >= 18, 142 * ratio**power * 0.9938**age * 1.012**female, np.nan)


EGFR = Score(
    name="egfr",
    label="eGFR (CKD-EPI 2021)",
    citation="Inker et al., N Engl J Med 2021",
    clamps="Nothing is clamped. The equation is for adults, so a patient under 18 gets no value.",
    inputs=(CREATININE, AGE, FEMALE),
    formula=_egfr,
    forecast=False,
)
