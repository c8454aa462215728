"""Each variable sorted once, so that any subset of rows can be counted by value and outcome at once."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from engine.arrays import Floats, Mask
from engine.cohort.metadata import Cohort

Rows = Mask


class Tallies:
    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self._n_classes = len(cohort.metadata.classes)
        with ThreadPoolExecutor(cpu_count()) as pool:
            self._sorted = list(pool.map(self._sort, cohort.X.T))

    def _sort(self, column: Floats) -> tuple[Floats, NDArray[np.int32]]:
        # NumPy sorts far faster without NaN.
        values, codes = np.unique(np.where(np.isnan(column), np.inf, column), return_inverse=True)
        return values[np.isfinite(values)], (codes * self._n_classes + self.cohort.y).astype(np.int32)

    def of(self, variable: int, rows: Mask) -> tuple[Floats, Floats, Floats]:
        """Its distinct values ascending, their counts by [class, value], and the blanks in each class."""
        values, cells = self._sorted[variable]
        counts = np.bincount(cells, rows, (len(values) + 1) * self._n_classes).reshape(-1, self._n_classes)
        return values, np.ascontiguousarray(counts[:-1].T), counts[-1]
