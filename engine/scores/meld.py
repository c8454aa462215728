"""The Model for End-Stage Liver Disease, in its three allocation versions."""

import numpy as np

from engine.scores.measurements import ALBUMIN, BILIRUBIN, CREATININE, FEMALE, POSITIVE, SODIUM
from engine.scores.score import Input, Score

_LABS = (BILIRUBIN, Input("inr", "INR", possible=POSITIVE), CREATININE)
_DIALYSIS = Input("dialysis", "Dialysis twice, or 24 h of CVVHD, in the past week", "yes-no", optional=True)


def _whole(score: np.ndarray) -> np.ndarray:
    return np.clip(np.floor(score + 0.5), 6, 40)


def _log(lab: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(lab, 1))


def _log_creatinine(creatinine: np.ndarray, dialysis: np.ndarray, cap: float) -> np.ndarray:
    return _log(np.where(dialysis == 1, cap, np.minimum(creatinine, cap)))


def _sodium_deficit(sodium: np.ndarray) -> np.ndarray:
    return 137 - np.clip(sodium, 125, 137)


def _meld(bilirubin: np.ndarray, inr: np.ndarray, creatinine: np.ndarray, dialysis: np.ndarray) -> np.ndarray:
    kidney = _log_creatinine(creatinine, dialysis, cap=4)
    return _whole(10 * (0.957 * kidney + 0.378 * _log(bilirubin) + 1.120 * _log(inr) + 0.643))


def _meld_na(sodium: np.ndarray, **others: np.ndarray) -> np.ndarray:
    meld, deficit = _meld(**others), _sodium_deficit(sodium)
    return np.where(meld > 11, _whole(meld + 1.32 * deficit - 0.033 * meld * deficit), meld)


def _meld_3(**given: np.ndarray) -> np.ndarray:
    liver = _log(given["bilirubin"])
    kidney = _log_creatinine(given["creatinine"], given["dialysis"], cap=3)
    sodium = _sodium_deficit(given["sodium"])
    albumin = 3.5 - np.clip(given["albumin"], 1.5, 3.5)
    constant = np.where(given["adolescent"] == 1, 7.33, 6 + 1.33 * given["female"])
    labs = 4.56 * liver + 0.82 * sodium + 9.09 * _log(given["inr"]) + 11.14 * kidney + 1.85 * albumin
    return _whole(constant + labs - 0.24 * sodium * liver - 1.83 * albumin * kidney)


def _clamps(creatinine_cap: int, more: str = "") -> str:
    return (
        f"Bilirubin, INR and creatinine under 1 count as 1; creatinine is at most {creatinine_cap} mg/dL, "
        f"and {creatinine_cap} on dialysis (unrecorded counts as none); {more}"
        "the score is rounded and held to 6-40. For ages 12 and over."
    )


MELD = Score(
    name="meld",
    label="MELD",
    citation="Kamath et al., Hepatology 2001, as used by OPTN",
    clamps=_clamps(4),
    inputs=(*_LABS, _DIALYSIS),
    formula=_meld,
)
MELD_NA = Score(
    name="meld-na",
    label="MELD-Na",
    citation="Kim et al., N Engl J Med 2008, as used by OPTN from 2016",
    clamps=_clamps(4, "sodium is held to 125-137 and counts only when MELD is over 11; "),
    inputs=(*_LABS, SODIUM, _DIALYSIS),
    formula=_meld_na,
)
MELD_3 = Score(
    name="meld-3",
    label="MELD 3.0",
    citation="Kim et al., Gastroenterology 2021",
    clamps=_clamps(3, "sodium is held to 125-137 and albumin to 1.5-3.5 g/dL; "),
    inputs=(
        *_LABS,
        SODIUM,
        ALBUMIN,
        FEMALE,
        _DIALYSIS,
        Input("adolescent", "Registered at age 12 to 17", "yes-no", optional=True),
    ),
    formula=_meld_3,
)
