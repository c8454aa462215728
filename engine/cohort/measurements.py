"""Common measurements: how exports name them, which direction is worse, and what is possible."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from engine.arrays import Floats
from engine.text import words

# Words around a name that leave the measurement the same.
_QUALIFIERS = re.compile(
    r"\b(last|first|mean|min(imum)?|max(imum)?|worst|day|serum|plasma|blood|arterial|total|level|count"
    r"|recipient|donor|don|tcr|trr|tx|init|final|at|diagnosis|transplant|admission|listing"
    r"|years?|yrs?|kg|cm|c|[mu]?g|dl|l|ml|[mu]mol|meq|mm|hg|mmhg|bpm|u)\b|(?<!o)\d+\b"
)


@dataclass(frozen=True)
class Measurement:
    """The limits are wide enough for any living patient, and for every common unit of a lab test."""

    name: str
    spellings: str
    worse: Literal["high", "low", "both"]
    low: float = 0.0
    high: float = np.inf

    def limits_for(self, values: Floats) -> tuple[float, float] | None:
        """None if most values lie outside them: the column is then on another scale."""
        known = values[~np.isnan(values)]
        inside = (known >= self.low) & (known <= self.high)
        return (self.low, self.high) if len(known) and inside.mean() >= 0.8 else None


MEASUREMENTS = (
    Measurement("Age", "age|[dr]age", "high", 0, 120),
    Measurement("Weight", "weight|wt|wgt|wtkilo|body (mass|weight)", "both", 0.2, 900),
    Measurement("Height", "height|hgt", "both", 20, 260),
    Measurement("BMI", "bmi|body mass index", "both", 7, 150),
    Measurement("Temperature", "temp|(body )?temperature", "both", 12, 46),
    Measurement("Heart rate", "hr|hrt|heart ?rate|hrtrate|pulse", "both", 0, 350),
    Measurement("Respiratory rate", "rr|resp ?rate|respiratory rate", "both", 0, 150),
    Measurement("Systolic pressure", "sbp|systolic( bp| pressure)?|(ni ?)?sys ?abp", "both", 0, 350),
    Measurement("Diastolic pressure", "dbp|diastolic( bp| pressure)?|(ni ?)?dias ?abp", "both", 0, 250),
    Measurement("Mean arterial pressure", "(ni)?map|meanbp", "both", 0, 300),
    Measurement("GCS", "gcs|glasgow coma (scale|score)", "low", 3, 15),
    Measurement("Oxygen saturation", "s[ap] ?o2|oxygen saturation", "low", 0, 100),
    Measurement("pH", "ph", "both", 6.2, 8.1),
    Measurement("Sodium", "na|sod|sodium", "both", 80, 220),
    Measurement("Potassium", "k|pot|potassium", "both", 0.5, 15),
    Measurement("Magnesium", "mg|magnesium", "both"),
    Measurement("Bicarbonate", "hco3|bicarb(onate)?", "low", 0, 80),
    Measurement("Creatinine", "creatinine|creat|crea|cre|scr", "high", 0, 4000),
    Measurement("Urea", "urea", "high"),
    Measurement("Urea nitrogen", "bun|urea nitrogen", "high"),
    Measurement("Bilirubin", "t? ?bili(rubin)?|t ?bil", "high", 0, 2500),
    Measurement("INR", "inr|pt inr|international normali[sz]ed ratio", "high", 0.3, 30),
    Measurement("Prothrombin time", "protime|prothrombin time", "high"),
    Measurement("Albumin", "alb(umin)?", "low", 0, 80),
    Measurement("AST", "ast|s?got|aspartate (amino)?trans\\w+", "high"),
    Measurement("ALT", "alt|s?gpt|alanine (amino)?trans\\w+", "high"),
    Measurement("Alkaline phosphatase", "alp|alk ?phos|alkaline phosphatase", "high"),
    Measurement("Lactate", "lactate|lactic acid", "high"),
    Measurement("CRP", "crp|reactive protein", "high"),
    Measurement("Troponin", "troponin ?[it]?", "high"),
    Measurement("Glucose", "glu(cose)?", "both"),
    Measurement("Platelets", "plt|platelets?", "low"),
    Measurement("Lymphocytes", "lymph(ocytes?)?", "low"),
    Measurement("White cells", "wbc|wblc|white cells?|leu[ck]ocytes", "both"),
    Measurement("Haemoglobin", "hg?b|ha?emoglobin", "low", 0, 280),
    Measurement("Haematocrit", "hct|ha?ematocrit", "low", 0, 90),
    Measurement("eGFR", "e?gfr", "low"),
)


@lru_cache(maxsize=4096)
def recognise(name: str) -> Measurement | None:
    spelt = words(re.sub(r"\(.*?\)", "", name))
    bare = " ".join(_QUALIFIERS.sub(" ", spelt).split())
    for candidate in (bare, spelt.split(" ")[0] if not bare else ""):
        for measurement in MEASUREMENTS:
            if re.fullmatch(measurement.spellings, candidate):
                return measurement
    return None
