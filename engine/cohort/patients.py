"""Which rows are about the same patient, and so must stay in one fold."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine.cohort.linking import Assembly, patient_codes
from engine.cohort.names import words

# An identifier that covers more rows than this with one value names a centre or a batch.
_LARGEST_SHARE = 0.1
_PERSON = re.compile(
    r"^id$|\b(mrn|pt|pat|patient|subj|subject|person|participant|recipient) ?(id|code|no|number)?$"
)
# Different patients share these, so they count only where nothing else tells patients apart.
_SHARED = re.compile(r"\bdonor|(first|last|family|given|sur|fore) ?name")
_PLACE = re.compile(
    r"\b(cent(re|er)|ctr|site|hospital|hosp|clinic|ward|unit|surgeon|physician|provider|batch|study)\b"
)
_ROWS_A_PLACE = 5
# Identical rows are one patient only if chance would give a row a twin less often than this.
_CHANCE_OF_A_TWIN = 0.05
_DOUBLED_SHARE = 0.1


def patient_columns(assembly: Assembly) -> list[str]:
    """Every identifier that could be a patient's, the one that the user named first."""
    identifiers = [name for name, column in assembly.columns.items() if column.type == "identifier"]
    possible = [name for name in identifiers if _could_name_patients(words(name), assembly.frame[name])]
    own = [name for name in possible if not _SHARED.search(words(name))]
    if not assembly.patient:
        return own or possible
    # The column that links tables may number stays or transplants, of which one patient can have several.
    linked = len(assembly.readings) > 1
    return list(
        dict.fromkeys([assembly.patient, *(name for name in own if linked or _PERSON.search(words(name)))])
    )


def _could_name_patients(spelt: str, column: pd.Series) -> bool:
    rows = column.value_counts()
    if _PLACE.search(spelt) and rows.mean() >= _ROWS_A_PLACE and not _PERSON.search(spelt):
        return False
    return bool(
        rows.max() <= max(_LARGEST_SHARE * len(column), 4) or (_PERSON.search(spelt) and len(rows) > 2)
    )


def patients_of(frame: pd.DataFrame, columns: list[str]) -> NDArray[np.intp]:
    """A code for each row, from 0 in order of first appearance. Rows linked in any way share one."""
    return _connected(len(frame), [patient_codes(frame[name])[0] for name in columns if name in frame])


def with_twins(patients: NDArray[np.intp], X: NDArray[np.float64]) -> NDArray[np.intp]:
    return _connected(len(patients), [patients, _twins(X)])


def _connected(n_rows: int, links: list[NDArray[np.intp]]) -> NDArray[np.intp]:
    """Each link is a code for each row, or -1; a row is joined to the first row with its code."""
    edges = [np.empty((2, 0), np.intp)]
    for link in links:
        rows = np.flatnonzero(link >= 0)
        _, first, same = np.unique(link[rows], return_index=True, return_inverse=True)
        edges.append(np.array([rows, rows[first][same]]))
    ends = np.hstack(edges)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (n_rows, n_rows))
    return pd.factorize(connected_components(graph, directed=False)[1])[0]


def _twins(X: NDArray[np.float64]) -> NDArray[np.intp]:
    """A shared code for rows too alike to be two people, as when an export repeats under new numbers."""
    codes = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False))[0]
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
