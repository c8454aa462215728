"""Which rows are about the same patient, and so must stay in one fold."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.cohort.linking import Assembly, patient_codes

# An identifier that covers more rows than this with one value names a centre or a batch.
_LARGEST_SHARE = 0.1
# Identical rows are one patient only if chance would give a row a twin less often than this.
_CHANCE_OF_A_TWIN = 0.05
_DOUBLED_SHARE = 0.1


def patient_columns(assembly: Assembly) -> list[str]:
    """The column that the user named, or else every identifier that could be a patient's."""
    if assembly.patient:
        return [assembly.patient]
    largest = max(_LARGEST_SHARE * len(assembly.frame), 4)
    identifiers = [name for name, column in assembly.columns.items() if column.type == "identifier"]
    return [name for name in identifiers if assembly.frame[name].value_counts().max() <= largest]


def patients_of(
    frame: pd.DataFrame, columns: list[str], X: NDArray[np.float64] | None = None
) -> NDArray[np.intp]:
    """A code for each row, from 0 in order of first appearance. Rows linked in any way share one."""
    links = [patient_codes(frame[name])[0] for name in columns if name in frame and not frame[name].is_unique]
    if X is not None:
        links.append(_twins(X))
    patients, rows = np.arange(len(frame)), np.arange(len(frame))
    while True:
        before = patients
        for link in links:
            key = np.where(link < 0, -1 - rows, link)
            patients = pd.Series(patients).groupby(key).transform("min").to_numpy()
        if np.array_equal(before, patients):
            return pd.factorize(patients)[0]


def _twins(X: NDArray[np.float64]) -> NDArray[np.intp]:
    """A shared code for rows too alike to be two people, as when an export repeats under new numbers."""
    codes = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X), index=False))[0]
    repeated = np.flatnonzero(np.bincount(codes)[codes] > 1)
    log_chance = np.full(len(repeated), np.log(len(X)))
    for column in X.T if len(repeated) else ():
        values = pd.factorize(column, use_na_sentinel=False)[0]
        # Blanks come in runs, so sharing them is no sign of being one person.
        shares = np.where(np.isnan(column), 1.0, np.bincount(values)[values] / len(X))
        log_chance += np.log(shares[repeated])
    unlikely = repeated[log_chance < np.log(_CHANCE_OF_A_TWIN)]
    if len(unlikely) < _DOUBLED_SHARE * len(X):
        # Among many rows a few unlikely twins are expected, so a lone pair must be far less likely.
        unlikely = repeated[log_chance < np.log(_CHANCE_OF_A_TWIN / len(X))]
    twins = np.full(len(X), -1)
    twins[unlikely] = codes[unlikely]
    return twins
