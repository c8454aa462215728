"""Estimated Post-Transplant Survival of a kidney candidate: the raw score, not a percentile."""

import numpy as np

from engine.scores.measurements import AGE, DIABETES, YEARS
from engine.scores.score import Input, Score


def _epts(
    age: np.ndarray, diabetes: np.ndarray, prior_transplant: np.ndarray, dialysis_years: np.ndarray
) -> np.ndarray:
    return (
        (0.047 - 0.015 * diabetes) * np.maximum(age - 25, 0)
        + (0.398 - 0.237 * diabetes) * prior_transplant
        + (0.315 - 0.099 * diabetes) * np.log1p(dialysis_years)
        + (0.130 - 0.348 * diabetes) * (dialysis_years == 0)
        + 1.262 * diabetes
    )


EPTS = Score(
    name="epts",
    label="EPTS",
    citation="OPTN kidney allocation policy",
    clamps="An age under 25 counts as 25. The raw score; lower means longer expected survival.",
    inputs=(
        AGE,
        DIABETES,
        Input("prior_transplant", "Previous solid organ transplant", "yes-no"),
        Input("dialysis_years", "Time on dialysis", units=YEARS, possible=(0, 80)),
    ),
    formula=_epts,
)
