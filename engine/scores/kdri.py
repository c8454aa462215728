"""The Kidney Donor Risk Index of a deceased donor: the raw index, not a percentile."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.scores.measurements import AGE, CREATININE, DIABETES, HEIGHT, WEIGHT
from engine.scores.score import Input, Score


def _kdri(most_creatinine: float, /, **given: np.ndarray) -> np.ndarray:
    age, creatinine = given["age"], np.minimum(given["creatinine"], most_creatinine)
    # Each term, with its coefficient from 31 October 2024 and before.
    terms = (
        (age - 40, 0.0092, 0.0128),
        (np.minimum(age - 18, 0), 0.0113, -0.0194),
        (np.maximum(age - 50, 0), 0.0067, 0.0107),
        ((given["height"] - 170) / 10, -0.0557, -0.0464),
        (np.minimum(given["weight"] - 80, 0) / 5, -0.0333, -0.0199),
        (given["hypertension"], 0.1106, 0.126),
        (given["diabetes"], 0.2577, 0.130),
        (given["stroke"], 0.0743, 0.0881),
        (creatinine - 1, 0.2128, 0.220),
        (np.maximum(creatinine - 1.5, 0), -0.2199, -0.209),
        (given["dcd"], 0.1966, 0.133),
    )
    current = sum(term * weight for term, weight, _ in terms)
    earlier = sum(term * weight for term, _, weight in terms)
    earlier += 0.179 * given["black"] + 0.240 * given["hepatitis_c"]
    return np.exp(np.where(given["version"] == 1, earlier, current))


KDRI = Score(
    name="kdri",
    label="KDRI",
    citation="Rao et al., Transplantation 2009; refitted by OPTN in 2024",
    clamps=(
        "Creatinine is at most 8 mg/dL. The raw index, by the formula of 31 October 2024 unless the earlier "
        "one is chosen, which also needs race and hepatitis C."
    ),
    inputs=(
        *(replace(item, label=f"Donor {item.name}") for item in (AGE, HEIGHT, WEIGHT, CREATININE, DIABETES)),
        Input("hypertension", "Donor hypertension", "yes-no"),
        Input("stroke", "Death from stroke", "yes-no"),
        Input("dcd", "Donation after circulatory death", "yes-no"),
        Input("version", "Formula", "choice", options=("From 31 October 2024", "Earlier"), optional=True),
        Input("black", "Black donor (earlier formula)", "yes-no", optional=True),
        Input("hepatitis_c", "Donor hepatitis C (earlier formula)", "yes-no", optional=True),
    ),
    formula=partial(_kdri, 8),
)
KDRI_UNCAPPED = replace(
    KDRI,
    name="kdri-uncapped",
    label="Uncapped KDRI",
    clamps="As KDRI, but without OPTN's limit of 8 mg/dL on creatinine.",
    formula=partial(_kdri, np.inf),
)
