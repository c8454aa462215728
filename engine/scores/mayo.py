"""The Mayo risk score for primary biliary cholangitis."""

import numpy as np

from engine.scores.measurements import AGE, ALBUMIN, BILIRUBIN
from engine.scores.score import Input, Score


def _mayo(
    bilirubin: np.ndarray,
    albumin: np.ndarray,
    age: np.ndarray,
    prothrombin_time: np.ndarray,
    oedema: np.ndarray,
) -> np.ndarray:
    labs = 0.871 * np.log(bilirubin) - 2.53 * np.log(albumin) + 2.38 * np.log(prothrombin_time)
    return labs + 0.039 * age + 0.859 * oedema


MAYO = Score(
    name="mayo-pbc",
    label="Mayo PBC score",
    citation="Dickson et al., Hepatology 1989",
    clamps="Oedema is 0 for none, 0.5 if untreated or resolved by diuretics, and 1 if it persists despite them.",
    inputs=(
        BILIRUBIN,
        ALBUMIN,
        AGE,
        # The lower limit keeps an INR from passing for a time.
        Input("prothrombin_time", "Prothrombin time in seconds", possible=(6, np.inf)),
        Input("oedema", "Oedema, as 0, 0.5 or 1", possible=(0, 1)),
    ),
    formula=_mayo,
)
