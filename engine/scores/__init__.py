"""Clinical scores as pure formulas. A new score is one module and one entry here."""

from engine.scores.apache import APACHE_II
from engine.scores.bmi import BMI
from engine.scores.egfr import EGFR
from engine.scores.epts import EPTS
from engine.scores.gcs import GCS
from engine.scores.kdri import KDRI, KDRI_UNCAPPED
from engine.scores.mayo import MAYO
from engine.scores.meld import MELD, MELD_3, MELD_NA
from engine.scores.saps import SAPS_II
from engine.scores.score import Input, Score

SCORES: dict[str, Score] = {
    score.name: score
    for score in (MELD, MELD_NA, MELD_3, MAYO, EGFR, BMI, GCS, APACHE_II, SAPS_II, KDRI, KDRI_UNCAPPED, EPTS)
}

__all__ = ["SCORES", "Input", "Score"]
