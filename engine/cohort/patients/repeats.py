"""Finding repeated patients from a table's values, whatever its columns are called.

A patient's key is a column, or a pair of columns, whose repeated values fix other things about the row, such
as age, height and outcome. Rows with the nearest different key are the control, so that a column which is
merely computed from the key, as BMI is from weight and height, counts for nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special
from scipy.spatial import KDTree

from engine.arrays import Codes, Floats, Mask
from engine.cohort.measurements import recognise
from engine.text import words

_MOST_ROWS, _MOST_PAIRS, _LEAST_PAIRS = 20_000, 400, 8
_LEAST_PATIENTS = 12
_LARGEST_SHARE = 0.1
_COLUMNS_PAIRED = 7
# In quantiles. An age moves this little between one patient's admissions.
_NEAR = 0.03
_LEAST_KAPPA = 0.8
_UNLIKELY = 1e-6
# Without a fixed outcome, the fixed columns must tell this much about a row, and a key must cover few rows.
_LEAST_BITS, _MOST_ROWS_A_KEY = 3.0, 15


@dataclass(frozen=True)
class Repeats:
    """Rows that agree in `columns` seem to be one patient's, because they also agree in `evidence`."""

    columns: tuple[str, ...]
    evidence: tuple[str, ...]


def find_repeats(frame: pd.DataFrame, outcome: str) -> Repeats | None:
    """The likeliest key of a table whose rows are otherwise taken for different patients."""
    table = _Table(frame.head(_MOST_ROWS), outcome)
    singles = [(at,) for at in table.repeating]
    finest = sorted(table.repeating, key=lambda at: -table.codes[:, at].max())[:_COLUMNS_PAIRED]
    for keys in (singles, combinations(finest, 2)):
        if found := max(table.judged(keys), key=lambda each: each[0], default=None):
            return found[1]
    return None


def is_code(column: pd.Series) -> bool:
    """Whether the values could only be labels, and not a measurement that happens to tell patients apart."""
    if column.dtype.kind != "f":
        return True
    values = column.dropna().unique()
    if recognise(str(column.name)) or np.any(values % 1):
        return False
    return bool(values.max() > 300 or values.min() <= 10)


def key_codes(frame: pd.DataFrame) -> Codes:
    """One code for each combination of values, and -1 where any is blank."""
    return frame.groupby(list(frame), sort=False, observed=True).ngroup().fillna(-1).to_numpy(np.intp)


class _Table:
    """`codes` numbers each column's values in order, and `places` puts them at their mid-quantiles."""

    def __init__(self, frame: pd.DataFrame, outcome: str) -> None:
        self.frame, self.names = frame, [str(name) for name in frame]
        self.outcome = self.names.index(outcome)
        self.codes = np.empty(frame.shape, np.intp, order="F")
        self.places = np.empty(frame.shape, np.float32, order="F")
        self.repeating = []
        for at, (_, column) in enumerate(frame.items()):
            codes = self.codes[:, at] = pd.factorize(column, sort=True)[0]
            counts = np.bincount(codes[codes >= 0])
            self.places[:, at] = np.r_[(counts.cumsum() - counts / 2) / max(int(counts.sum()), 1), np.nan][
                codes
            ]
            if at != self.outcome and self._could_be_patients(counts):
                self.repeating.append(at)
        self.places = np.ascontiguousarray(self.places)
        self.near = np.array([_NEAR if dtype.kind == "f" else 0.0 for dtype in frame.dtypes])
        self.near[self.outcome] = 0.0
        self.ages = [at for at, name in enumerate(self.names) if _is_own_age(name)]
        self.chance = self._agreement(*np.random.default_rng(0).integers(len(frame), size=(2, 2_000)))[0]

    def _could_be_patients(self, counts: Codes) -> bool:
        return bool(
            len(counts) >= _LEAST_PATIENTS
            and np.count_nonzero(counts > 1) >= _LEAST_PAIRS
            and counts.max() <= max(_LARGEST_SHARE * len(self.frame), 2 * counts.mean())
            and 2 * counts.sum() >= len(self.frame)
        )

    def _agreement(self, first: Codes, second: Codes) -> tuple[Floats, Codes]:
        """For each column, the share of these pairs of rows that agree, and how many have both values."""
        gaps = np.abs(self.places[first] - self.places[second])
        pairs = np.count_nonzero(~np.isnan(gaps), axis=0)
        return np.count_nonzero(gaps <= self.near, axis=0) / np.maximum(pairs, 1), pairs

    def judged(self, keys: Iterator[tuple[int, ...]] | list[tuple[int]]) -> Iterator[tuple[tuple, Repeats]]:
        """Each key that marks patients, after what ranks it."""
        for key in keys:
            parts = self.codes[:, list(key)]
            rows = np.flatnonzero((parts >= 0).all(axis=1))
            codes = np.ravel_multi_index(tuple(parts[rows].T), (len(self.frame),) * len(key))
            order = np.argsort(codes, kind="stable")
            _, starts, counts = np.unique(codes[order], return_index=True, return_counts=True)
            if self._could_be_patients(counts):
                yield from self._judge(key, rows[order[starts]], rows[order[starts + counts - 1]])

    def _judge(self, key: tuple[int, ...], first: Codes, last: Codes) -> Iterator[tuple[tuple, Repeats]]:
        """`first` and `last` are the first and last row with each value of the key."""
        repeated = np.flatnonzero(first != last)
        repeated = repeated[:: 1 + len(repeated) // _MOST_PAIRS]
        agree, pairs = self._agreement(first[repeated], last[repeated])
        agree[list(key)] = 0
        if not _fixed(agree, pairs, self.chance).any():
            return
        places = self.places[first][:, list(key)]
        neighbours = KDTree(places).query(places[repeated], k=2)[1][:, 1]
        chance = np.maximum(self.chance, self._agreement(first[repeated], first[neighbours])[0])
        fixed = _fixed(agree, pairs, chance)
        if not fixed.any() or any(
            pairs[at] >= _LEAST_PAIRS and agree[at] < 0.5 for at in {*self.ages} - {*key}
        ):
            return
        code = len(key) == 1 and is_code(self.frame.iloc[:, key[0]])
        bits = float(-np.log2(chance[fixed].clip(0.02)).sum())
        informative = bits >= _LEAST_BITS and len(self.frame) <= _MOST_ROWS_A_KEY * len(first)
        if (fixed[self.outcome] and (code or fixed.sum() > 1)) or (code and informative):
            evidence = [at for at in np.argsort(chance).tolist() if fixed[at]]
            # Two patients can share a weight, but hardly a weight and all that goes with it.
            same = self.codes[first[repeated]] == self.codes[last[repeated]]
            exact = [] if code else [at for at in evidence if at != self.outcome and self._exact(at, same)]
            columns = tuple(self.names[at] for at in sorted([*key, *exact[:3]]))
            others = tuple(self.names[at] for at in evidence if self.names[at] not in columns)
            yield (code, round(agree[fixed].mean(), 2), len(first), bits), Repeats(columns, others)

    def _exact(self, at: int, same: Mask) -> bool:
        return bool(same[:, at].mean() >= _LEAST_KAPPA and self.codes[:, at].min() >= 0)


def _fixed(agree: Floats, pairs: Codes, chance: Floats) -> Mask:
    """The columns whose agreement is nearly perfect by Cohen's kappa, and far beyond luck."""
    luck = special.bdtrc(np.round(agree * pairs) - 1, pairs, chance.clip(0.02, 1))
    return (pairs >= _LEAST_PAIRS) & (agree - chance >= _LEAST_KAPPA * (1 - chance)) & (luck < _UNLIKELY)


def _is_own_age(name: str) -> bool:
    """Rows whose ages are far apart share a centre, a diagnosis or a donor, and are not one patient's."""
    known = recognise(name)
    return bool(known and known.name == "Age") and not {"donor", "don", "dage"} & {*words(name).split()}
