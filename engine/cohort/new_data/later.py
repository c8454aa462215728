"""A second export, with outcomes, taken through an existing cohort's recipe and coded as that cohort is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from engine.arrays import Codes, Mask
from engine.cohort.assembly.linking import MAIN, Assembly, require_column
from engine.cohort.assembly.steps import Reader, assemble
from engine.cohort.build import build_cohort
from engine.cohort.metadata import Cohort, CohortMetadata, Variable
from engine.cohort.new_data.coding import coded
from engine.cohort.new_data.matching import borne_out
from engine.cohort.new_data.rereading import read_like
from engine.cohort.patients.identifiers import patient_columns, patients_of, with_twins
from engine.cohort.patients.repeats import key_codes
from engine.errors import InputError
from engine.recipe import CohortRecipe, Source
from engine.tables import Table, level_key
from engine.tables.lookup import find
from engine.text import listed


@dataclass(frozen=True)
class Export:
    """`cohort` has the first cohort's variables and classes, and `frame` the same rows as they were read."""

    cohort: Cohort
    frame: pd.DataFrame
    assembly: Assembly
    already_seen: int = 0
    conversions: tuple[str, ...] = ()


def later_cohort(
    recipe: CohortRecipe,
    first: Cohort,
    sources: dict[str, Source],
    read: Reader,
    needed: list[str],
    also_seen: Sequence[Export] = (),
) -> Export:
    """`sources` holds the new files by table name. Patients of the first cohort, or `also_seen`, are left out."""
    steps = CohortRecipe(**{field: getattr(recipe, field) for field in CohortRecipe.model_fields})
    later = _export(steps, first, sources, read, needed)
    earlier = assemble(steps, read)
    own = Export(first, earlier.frame[~earlier.frame.index.duplicated()].loc[first.row], earlier)
    asked = [question.columns for question in first.metadata.questions if question.topic == "patient"]
    key = [
        find(name, earlier.columns, "the patient") for name in recipe.same_patient or next(iter(asked), ())
    ]
    new = ~np.any([_already_in(seen, later, key) for seen in (own, *also_seen)], axis=0)
    if not new.any():
        left_out = " A filter may be leaving out the newer ones." if recipe.filters else ""
        raise InputError(f"Every patient in this export is one that the model was trained on.{left_out}")
    cohort = later.cohort.take(new).reweighted()
    if not cohort.known.any():
        raise InputError("None of the new patients in this export has been followed to the horizon yet.")
    return replace(later, cohort=cohort, frame=later.frame[new], already_seen=int(np.count_nonzero(~new)))


def _export(
    steps: CohortRecipe, first: Cohort, sources: dict[str, Source], read: Reader, needed: list[str]
) -> Export:
    metadata = first.metadata
    own = dict(zip([MAIN, *(link.name for link in steps.linked)], steps.sources, strict=True))

    @cache
    def table(name: str) -> Table:
        return read_like(sources[name], metadata.readings[name], read) if name in sources else read(own[name])

    # An identifier alone may be another hospital's patient's, so only corrections that rest on more are kept.
    fixes = [fix for fix in steps.corrections if len(fix.by) > 1]
    by_name = steps.with_sources([Source(path=name) for name in own]).changed(corrections=fixes)
    assembly = assemble(by_name, lambda source: table(source.path))
    names = {name: str(require_column(name, assembly, "a variable of the model").name) for name in needed}
    # Numbered by position, so that the cohort's rows can be found again in the table.
    numbered = replace(assembly, frame=assembly.frame.reset_index(drop=True))
    doubtful = [name for name, column in assembly.columns.items() if column.problem]
    later = build_cohort(
        steps.changed(exclude=doubtful, known=list(names.values()), clinical_score=None), numbered
    )
    frame = assembly.frame.iloc[later.row].rename(columns={theirs: ours for ours, theirs in names.items()})
    blank = pd.Series(np.nan, frame.index)
    columns = [
        coded(each, frame[each.name] if _comparable(each, frame) else blank) for each in metadata.variables
    ]
    cohort = replace(
        later,
        metadata=metadata,
        X=np.column_stack(columns),
        outcomes=replace(later.outcomes, y=_classes(later.metadata, metadata)[later.y]),
        row=frame.index.to_numpy(),
        context=frame.reindex(columns=first.context.columns).reset_index(drop=True),
    )
    notes = [note.sentence for name in sources for note in table(name).receipt if note.kind == "converted"]
    return Export(cohort, frame, assembly, conversions=tuple(notes))


def _comparable(variable: Variable, frame: pd.DataFrame) -> bool:
    return variable.name in frame and (variable.kind == "category" or frame[variable.name].dtype.kind == "f")


def _classes(later: CohortMetadata, first: CohortMetadata) -> Codes:
    """The first cohort's code for each of the later one's classes."""
    if len(later.classes) == len(first.classes) == 2:
        return np.arange(2)
    codes = {level_key(name): code for code, name in enumerate(first.classes)}
    if unknown := [name for name in later.classes if level_key(name) not in codes]:
        raise InputError(f"The new export has outcomes that the model does not know: {listed(unknown)}.")
    return np.array([codes[level_key(name)] for name in later.classes])


def _already_in(seen: Export, later: Export, key: list[str]) -> Mask:
    """Which later rows are about a patient who was seen before, by equal values or a number that they bear out.

    `key` names the columns that together identify a patient, where no identifier does.
    """
    both = {}
    for name in patient_columns(seen.assembly):
        named = name == seen.assembly.patient
        if named or name in later.frame:
            theirs = find(name, later.assembly.columns, "the patient")
            # Two exports that each number their rows from 1 share numbers, and not patients.
            if named or not (
                _counts_rows(later.assembly.frame[theirs]) and _counts_rows(seen.assembly.frame[name])
            ):
                columns = [seen.frame[name].astype(object), later.frame[theirs].astype(object)]
                both[name] = pd.concat(columns, ignore_index=True)
    if key and set(key) <= set(later.frame):
        codes = key_codes(pd.concat([seen.frame[key], later.frame[key]], ignore_index=True))
        both[" + ".join(key)] = pd.Series(codes).where(codes >= 0)
    n_seen = len(seen.frame)
    identified = patients_of(pd.DataFrame(both, index=range(n_seen + len(later.frame))), list(both))
    shared, *rows = np.intersect1d(identified[:n_seen], identified[n_seen:], return_indices=True)
    same = borne_out(seen.cohort.X, later.cohort.X, np.column_stack(rows), seen.cohort.metadata.categorical)
    strangers = np.isin(identified, shared[~same]) & (np.arange(len(identified)) >= n_seen)
    identified = np.where(strangers, identified + len(identified), identified)
    patients = with_twins(identified, np.vstack([seen.cohort.X, later.cohort.X]))
    return np.isin(patients[n_seen:], patients[:n_seen])


def _counts_rows(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
