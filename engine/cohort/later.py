"""A second export, with outcomes, taken through an existing cohort's recipe and coded as that cohort is."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.cohort.assembly import Reader, assemble
from engine.cohort.build import build_cohort
from engine.cohort.description import Cohort, Description, Variable
from engine.cohort.linking import MAIN, Assembly, trusted
from engine.cohort.names import find, listed
from engine.cohort.patients import patient_columns, patients_of, with_twins
from engine.errors import InputError
from engine.recipe import CohortRecipe, Source
from engine.tables import as_categories, level_key


@dataclass(frozen=True)
class Later:
    """`cohort` has the first cohort's variables and classes, and `frame` the same rows as they were read."""

    cohort: Cohort
    frame: pd.DataFrame
    already_seen: int


def coded(variable: Variable, column: pd.Series) -> NDArray[np.float64]:
    """A column as the cohort stores it. A category that the cohort never had becomes a blank."""
    if variable.kind == "number":
        return column.to_numpy(float, na_value=np.nan)
    known, given = (
        {level_key(level): code for code, level in enumerate(variable.levels)},
        as_categories(column).array,
    )
    return np.array([*(known.get(level_key(level), np.nan) for level in given.categories), np.nan])[
        given.codes
    ]


def later_cohort(
    recipe: CohortRecipe, first: Cohort, sources: dict[str, Source], read: Reader, needed: list[str]
) -> Later:
    """`sources` holds the new files by table name. Patients of the first cohort are left out."""
    about = first.description
    tables = [MAIN, *(link.name for link in recipe.linked)]
    own = dict(zip(tables, recipe.sources, strict=False))
    newer = [
        sources[name].changed(columns=about.readings[name]) if name in sources else own[name]
        for name in tables
    ]
    steps = CohortRecipe(**{field: getattr(recipe, field) for field in CohortRecipe.model_fields})
    assembly = assemble(steps.with_sources(newer), read)
    names = {name: str(trusted(name, assembly, "a variable of the model").name) for name in needed}
    # Numbered by position, so that the cohort's rows can be found again in the table.
    numbered = replace(assembly, frame=assembly.frame.reset_index(drop=True))
    doubtful = [name for name, column in assembly.columns.items() if column.problem]
    later = build_cohort(
        steps.changed(exclude=doubtful, known=list(names.values()), clinical_score=None), numbered
    )
    frame = assembly.frame.iloc[later.row].rename(columns={theirs: ours for ours, theirs in names.items()})
    blank = pd.Series(np.nan, frame.index)
    X = np.column_stack(
        [coded(each, frame[each.name] if _comparable(each, frame) else blank) for each in about.variables]
    )

    earlier = assemble(steps, read)
    patients = _same_patients(earlier, first, assembly, frame, X)
    new = ~np.isin(patients[len(first.y) :], patients[: len(first.y)])
    if not new.any():
        raise InputError("Every patient in this export is one that the model was trained on.")
    cohort = Cohort(
        about,
        X[new],
        _classes(later.description, about)[later.y[new]],
        later.weights[new],
        pd.factorize(later.groups[new])[0],
        frame.index.to_numpy()[new],
        frame.reindex(columns=first.context.columns)[new].reset_index(drop=True),
        None if later.time is None else later.time[new],
        None if later.status is None else later.status[new],
    )
    return Later(cohort, frame[new], int(np.count_nonzero(~new)))


def _comparable(variable: Variable, frame: pd.DataFrame) -> bool:
    return variable.name in frame and (variable.kind == "category" or frame[variable.name].dtype.kind == "f")


def _classes(later: Description, first: Description) -> NDArray[np.intp]:
    """The first cohort's code for each of the later one's classes."""
    if len(later.classes) == len(first.classes) == 2:
        return np.arange(2)
    codes = {level_key(name): code for code, name in enumerate(first.classes)}
    if unknown := [name for name in later.classes if level_key(name) not in codes]:
        raise InputError(f"The new export has outcomes that the model does not know: {listed(unknown)}.")
    return np.array([codes[level_key(name)] for name in later.classes])


def _same_patients(
    earlier: Assembly, first: Cohort, assembly: Assembly, frame: pd.DataFrame, X: NDArray[np.float64]
) -> NDArray[np.intp]:
    """A patient code for the first cohort's rows and then the later ones, by identifier or by equal values."""
    before = earlier.frame[~earlier.frame.index.duplicated()].loc[first.row]
    both = {}
    for name in patient_columns(earlier):
        if earlier.patient or name in frame:
            theirs = find(name, assembly.columns, "the patient")
            # Two exports that each number their rows from 1 share numbers, and not patients.
            if earlier.patient or not (
                _counts_rows(assembly.frame[theirs]) and _counts_rows(earlier.frame[name])
            ):
                both[name] = pd.concat(
                    [before[name].astype(object), frame[theirs].astype(object)], ignore_index=True
                )
    identified = patients_of(pd.DataFrame(both, index=range(len(before) + len(frame))), list(both))
    return with_twins(identified, np.vstack([first.X, X]))


def _counts_rows(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
