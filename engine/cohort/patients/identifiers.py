"""Which rows are about the same patient, and so must stay in one fold."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine.arrays import Codes, Floats
from engine.cohort.assembly.linking import Assembly, patient_codes
from engine.cohort.patients.repeats import find_repeats, is_code, key_codes
from engine.cohort.questions import Question, setting
from engine.recipe import CohortRecipe
from engine.tables.lookup import find
from engine.text import listed, words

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


@dataclass(frozen=True)
class Identities:
    """Each row's patient, by the `identifiers` and by agreeing in the `key` columns."""

    codes: Codes
    identifiers: list[str]
    key: list[str]
    question: Question | None


def identities(recipe: CohortRecipe, assembly: Assembly, outcome: str, ignored: list[str]) -> Identities:
    """Repeated patients are looked for in the values, unless the user or a personal identifier has settled it."""
    frame, identifiers = assembly.frame, patient_columns(assembly)
    codes, question = patients_of(frame, identifiers), None
    key = [find(name, assembly.columns, "the patient") for name in recipe.same_patient or ()]
    settled = (recipe.patient and not recipe.linked) or any(
        _names_a_person(frame[name]) for name in identifiers
    )
    if recipe.same_patient is None and not settled:
        skipped = {
            *identifiers,
            *ignored,
            *(name for name, column in assembly.columns.items() if column.rounded),
        }
        names = [name for name in frame if name == outcome or name not in skipped]
        if found := find_repeats(frame[names][~pd.Series(codes).duplicated().to_numpy()], outcome):
            key = list(found.columns)
            merged = _connected(len(codes), [codes, key_codes(frame[key])]).max() + 1
            question = Question(
                topic="patient",
                columns=key,
                text=f"Are rows with the same {listed(key)} the same patient? They also agree in "
                f"{listed(found.evidence, 3)}.",
                meanwhile=f"Until then the {len(codes):,} rows count as {merged:,} patients.",
                answers={
                    "One patient": [setting("same_patient", to=key)],
                    "Different patients": [setting("same_patient", to=[])],
                },
                option="Name the patient's column with --id, or set same_patient in a recipe.",
            )
    if key:
        codes = _connected(len(codes), [codes, key_codes(frame[key])])
    if recipe.same_patient is None and not recipe.patient:
        question = question or _rival_identifiers(frame, identifiers, codes)
    return Identities(codes, identifiers, key, question)


def _rival_identifiers(frame: pd.DataFrame, identifiers: list[str], codes: Codes) -> Question | None:
    """Beside an identifier that never repeats, one that does may number patients, or only matched sets."""
    repeating = [name for name in identifiers if frame[name].dropna().duplicated().any()]
    unique = [name for name in identifiers if name not in repeating]
    if not repeating or not unique or any(_PERSON.search(words(name)) for name in repeating):
        return None
    return Question(
        topic="patient",
        columns=repeating,
        text=f'Are rows with the same "{repeating[0]}" the same patient? Each row has its own "{unique[0]}".',
        meanwhile=f"Until then the {len(codes):,} rows count as {codes.max() + 1:,} patients.",
        answers={
            "One patient": [setting("patient", to=repeating[0])],
            "Different patients": [setting("patient", to=unique[0])],
        },
        option="Name the patient's column with --id.",
    )


def code_column(found: Identities, assembly: Assembly) -> str | None:
    """The key, if it is a patient's number and so no variable."""
    return found.key[0] if len(found.key) == 1 and is_code(assembly.frame[found.key[0]]) else None


def _names_a_person(column: pd.Series) -> bool:
    """A bare "id", or a number that only counts the rows, may stand for a stay or a visit."""
    spelt, numbers = words(str(column.name)), pd.to_numeric(column.head(50), errors="coerce")
    return spelt != "id" and bool(_PERSON.search(spelt)) and not (numbers.diff().iloc[1:] == 1).all()


def patient_columns(assembly: Assembly) -> list[str]:
    """Every identifier that could be a patient's, the one that the user named first."""
    identifiers = [
        name
        for name, column in assembly.columns.items()
        if column.type == "identifier" and not column.rounded
    ]
    possible = [name for name in identifiers if _could_name_patients(words(name), assembly.frame[name])]
    own = [name for name in possible if not _SHARED.search(words(name))]
    if not assembly.patient or assembly.columns[assembly.patient].rounded:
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


def patients_of(frame: pd.DataFrame, columns: list[str]) -> Codes:
    """A code for each row, from 0 in order of first appearance. Rows linked in any way share one."""
    return _connected(len(frame), [patient_codes(frame[name])[0] for name in columns if name in frame])


def with_twins(patients: Codes, X: Floats) -> Codes:
    return _connected(len(patients), [patients, _twins(X)])


def _connected(n_rows: int, links: list[Codes]) -> Codes:
    """Each link is a code for each row, or -1; a row is joined to the first row with its code."""
    edges = [np.empty((2, 0), np.intp)]
    for link in links:
        rows = np.flatnonzero(link >= 0)
        _, first, same = np.unique(link[rows], return_index=True, return_inverse=True)
        edges.append(np.array([rows, rows[first][same]]))
    ends = np.hstack(edges)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (n_rows, n_rows))
    return pd.factorize(connected_components(graph, directed=False)[1])[0]


def _twins(X: Floats) -> Codes:
    """A shared code for rows too alike to be two people, as when an export repeats under new numbers."""
    codes = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False))[0]
    repeated = np.flatnonzero(np.bincount(codes)[codes] > 1)
    log_chance = np.full(len(repeated), np.log(len(X)))
    for column in X.T if len(repeated) else ():
        values, blank = pd.factorize(column, use_na_sentinel=False)[0], np.isnan(column)
        # Tests are done or skipped together, so neither sharing a blank nor having a value is a sign.
        shares = np.where(blank, 1.0, np.bincount(values)[values] / max(np.count_nonzero(~blank), 1))
        log_chance += np.log(shares[repeated])
    unlikely = repeated[log_chance < np.log(_CHANCE_OF_A_TWIN)]
    if len(unlikely) < _DOUBLED_SHARE * len(X):
        # Among many rows a few unlikely twins are expected, so a lone pair must be far less likely.
        unlikely = repeated[log_chance < np.log(_CHANCE_OF_A_TWIN / len(X))]
    twins = np.full(len(X), -1)
    twins[unlikely] = codes[unlikely]
    return twins
