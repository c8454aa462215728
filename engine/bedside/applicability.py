"""How a new patient compares with the cohort: whether they are unlike it, and who is most like them."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import Cohort
from engine.explain.predictor import Predictor
from engine.models.encoding import Encoder

_MOST_ROWS = 4_000
# Towards no correlation: an unmeasured value is filled in, and must not look odd beside its measured twin.
_SHRINKAGE = 0.3
_UNUSUAL_SHARE = 0.01
MOST_SIMILAR = 30


@dataclass(frozen=True)
class Similar:
    """`counts` holds the patients with each outcome, and `typical` their median of each of the model's inputs."""

    counts: Codes
    unknown: int
    typical: Floats

    @property
    def patients(self) -> int:
        return int(self.counts.sum()) + self.unknown


class ApplicabilityDomain:
    def __init__(self, predictor: Predictor, cohort: Cohort) -> None:
        self._predictor, self._cohort, self._X = predictor, cohort, cohort.X[:, predictor.inputs]
        self._categorical = [at for at, each in enumerate(predictor.variables) if each.kind == "category"]
        sample = self._X[np.random.default_rng(0).permutation(len(self._X))[:_MOST_ROWS]]
        self._encoder = Encoder(self._categorical, "robust").fit(sample)
        # The limit comes from patients who did not shape the covariance, as a new one did not.
        shaping, measuring = np.array_split(self._encoder.transform(sample), 2)
        self._centre = shaping.mean(axis=0)
        covariance = (1 - _SHRINKAGE) * np.atleast_2d(np.cov(shaping, rowvar=False))
        self._precision = np.linalg.inv(covariance + _SHRINKAGE * np.eye(len(covariance)))
        self._limit = np.quantile(self._distances(measuring), 1 - _UNUSUAL_SHARE, method="higher")

    def _distances(self, columns: Floats) -> Floats:
        columns = columns - self._centre
        return ((columns @ self._precision) * columns).sum(axis=1)

    def unlike(self, rows: Floats) -> Mask:
        """Further from the centre, by Mahalanobis distance, than 99 in 100 of the cohort."""
        return self._distances(self._encoder.transform(rows)) > self._limit * (1 + 1e-9)

    def similar(self, row: Floats) -> Similar:
        """The nearest patients on the variables that were measured, each weighted by its influence."""
        cohort, variable = self._cohort, self._encoder.variable_
        gaps = (self._encoder.transform(self._X) - self._encoder.transform(row[None])) ** 2
        # A value that a past patient lacks counts as an average difference, and not as a match.
        gaps = np.where(np.isnan(self._X)[:, variable], gaps.mean(axis=0), gaps)
        distances = gaps @ (self._predictor.importance * ~np.isnan(row))[variable]
        # Files are often sorted by outcome, so ties are not settled by their order.
        order = np.lexsort((np.random.default_rng(0).random(len(distances)), distances))
        one_each = order[np.sort(np.unique(cohort.groups[order], return_index=True)[1])]
        nearest = one_each[: min(MOST_SIMILAR, max(5, len(one_each) // 5))]
        outcomes = cohort.outcomes.take(nearest)
        return Similar(
            np.bincount(outcomes.y[outcomes.known], minlength=len(cohort.metadata.classes)),
            int(np.count_nonzero(~outcomes.known)),
            np.array(
                [_typical(column, at in self._categorical) for at, column in enumerate(self._X[nearest].T)]
            ),
        )


def _typical(column: Floats, is_category: bool) -> float:
    known = column[~np.isnan(column)]
    if not len(known):
        return np.nan
    return float(np.bincount(known.astype(int)).argmax() if is_category else f"{np.median(known):.3g}")
