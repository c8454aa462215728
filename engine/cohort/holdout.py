"""A study's cohort, with the rows that it is tested on: later patients, each centre, or a second file."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.arrays import Codes, Mask
from engine.cohort.assembly.linking import MAIN, Assembly, require_column
from engine.cohort.assembly.steps import Reader, assemble
from engine.cohort.build import MIN_PATIENTS_A_CLASS, build_cohort
from engine.cohort.filters import passes
from engine.cohort.metadata import Cohort, CohortMetadata, Stage, count_patients
from engine.cohort.new_data.later import later_cohort
from engine.errors import InputError
from engine.recipe import Filter, Recipe, Split
from engine.tables import Column, as_categories
from engine.tables.lookup import find
from engine.text import counted, listed

# Fold numbers of rows that are only ever trained on, and of rows that are neither trained nor tested on.
NEVER_HELD_OUT, SET_ASIDE = -1, -2

MAX_CENTRES = 30
_EARLIER_SHARE = 0.75
_LACKING = {
    "temporal": "To test on later patients, name the column that dates them",
    "centre": "To test on each centre, name the column that holds the centre",
    "external": "To test on a second file, add that file",
}


def study_cohort(recipe: Recipe, read: Reader, assembly: Assembly | None = None) -> Cohort:
    assembly, split = assembly or assemble(recipe, read), recipe.split
    if split is None:
        return build_cohort(recipe, assembly)
    if not (split.source or split.column):
        raise InputError(f"{_LACKING[split.kind]}, or else test on random folds.")
    if split.source:
        return _checked(_with_external(recipe, build_cohort(recipe, assembly), split, read))
    column = require_column(split.column or "", assembly, "the split")
    name = str(column.name)
    # A model cannot use a date or a centre that it never saw.
    cohort = build_cohort(recipe.changed(exclude=[*recipe.exclude, name]), assembly)
    values = column[~column.index.duplicated()].loc[cohort.row].reset_index(drop=True)
    folds = _temporal(values, cohort, split) if split.kind == "temporal" else _by_centre(values, cohort)
    reason = {"reason": "It splits the patients for validation.", "kind": "unusable"}
    excluded = [
        found.changed(**reason) if found.column == name else found for found in cohort.metadata.excluded
    ]
    context = cohort.context.assign(**{name: as_categories(values) if split.kind == "centre" else values})
    metadata = cohort.metadata.changed(excluded=excluded)
    return _checked(_reweighted(replace(cohort, metadata=metadata, context=context, folds=folds), name))


def _reweighted(cohort: Cohort, column: str) -> Cohort:
    """Each part of the split, the training part too, gets censoring weights of its own."""
    parts = np.asarray(cohort.folds) - NEVER_HELD_OUT
    cohort = cohort.reweighted(parts)
    if len(empty := np.setdiff1d(parts[parts >= 0], parts[cohort.known])):
        raise InputError(
            f'Split by "{column}", one part ({counted(np.sum(parts == empty[0]), "row")}) has nobody who was '
            "followed to the horizon. Shorten the horizon, test from an earlier date, or filter those rows out."
        )
    return cohort


def _temporal(dates: pd.Series, cohort: Cohort, split: Split) -> Codes:
    """A returning patient's later rows are set aside: they are neither new patients nor the past."""
    if dates.dtype.kind not in "fM":
        raise InputError(f'"{dates.name}" must hold dates or numbers, to tell earlier patients from later.')
    later = (dates > dates.quantile(_EARLIER_SHARE, interpolation="lower")).to_numpy()
    if split.start is not None:
        name = str(dates.name)
        one = Assembly(dates.to_frame(), {name: _column(dates)}, None, None)
        later = passes(one, Filter(column=name, low=split.start))
    earlier = dates.notna().to_numpy() & ~later
    return np.where(
        earlier,
        NEVER_HELD_OUT,
        np.where(later & ~np.isin(cohort.groups, cohort.groups[earlier]), 0, SET_ASIDE),
    )


def cut_off(cohort: Cohort, folds: Codes, split: Split) -> str:
    """Where a temporal split's test set begins, as in "from 2021-01-01" or "after 2019"."""
    if split.start is not None:
        return f"from {split.start}"
    dates = cohort.context[find(split.column or "", cohort.context.columns, "the split")]
    last = dates[folds == NEVER_HELD_OUT].max()
    return f"after {last:%Y-%m-%d}" if dates.dtype.kind == "M" else f"after {last:.10g}"


def described_part(cohort: Cohort, rows: Mask) -> CohortMetadata:
    """The cohort's description, with the counts and event rate of these rows alone."""
    metadata, part = cohort.metadata, cohort.outcomes.take(rows)
    return metadata.changed(
        counts=np.bincount(part.y[part.known], minlength=len(metadata.classes)).tolist(),
        unknown=int(np.count_nonzero(~part.known)),
        patients=count_patients(cohort.groups[rows]),
        event_rate=float(np.average(part.y == metadata.event, weights=part.weights)),
    )


def _column(dates: pd.Series) -> Column:
    return Column(
        name=str(dates.name), label=str(dates.name), type="date" if dates.dtype.kind == "M" else "number"
    )


def _by_centre(centres: pd.Series, cohort: Cohort) -> Codes:
    """A patient seen at two centres counts under the first. Rows with no centre are set aside."""
    codes = as_categories(centres).cat.remove_unused_categories().cat.codes
    if not 2 <= codes.max() + 1 <= MAX_CENTRES:
        raise InputError(
            f'"{centres.name}" has {codes.max() + 1:,} different values, and there must be 2 to {MAX_CENTRES} centres.'
        )
    return codes.mask(codes < 0).groupby(cohort.groups).transform("first").fillna(SET_ASIDE).to_numpy(np.intp)


def _with_external(recipe: Recipe, first: Cohort, split: Split, read: Reader) -> Cohort:
    metadata = first.metadata
    later = later_cohort(recipe, first, {MAIN: split.source} if split.source else {}, read, metadata.names)
    second = later.cohort
    outcomes = first.outcomes.followed_by(second.outcomes)
    known, patients = outcomes.known, metadata.patients + second.groups.max() + 1
    counts = np.bincount(outcomes.y[known])
    note = (
        f"The external file adds {counted(len(second.y), 'row')}. Left out, as patients already in the cohort: "
        f"{later.already_seen:,}."
    )
    blank = [name for name, values in zip(metadata.names, second.X.T, strict=True) if np.isnan(values).all()]
    gaps = f"The external file has no values of {listed(blank)}, so the models are tested without them."
    metadata = metadata.changed(
        warnings=[*metadata.warnings, gaps] if blank else metadata.warnings,
        counts=counts.tolist(),
        unknown=int(np.count_nonzero(~known)),
        patients=patients,
        flow=[
            *metadata.flow,
            Stage(
                step="With the external file",
                rows=len(known),
                patients=patients,
                events=counts[metadata.event],
            ),
        ],
        notes=[*metadata.notes, note],
    )
    context = pd.concat([first.context, second.context], ignore_index=True)
    return replace(
        first,
        metadata=metadata,
        X=np.r_[first.X, second.X],
        outcomes=outcomes,
        row=np.r_[first.row, second.row],
        groups=np.r_[first.groups, second.groups + metadata.patients],
        context=context.apply(lambda column: column if column.dtype.kind in "fM" else as_categories(column)),
        folds=np.repeat([NEVER_HELD_OUT, 0], [len(first.y), len(second.y)]),
    )


def _checked(cohort: Cohort) -> Cohort:
    folds, known = np.asarray(cohort.folds), cohort.known
    tested = np.unique(folds[folds >= 0])
    for code, name in enumerate(cohort.metadata.class_labels):
        members = known & (cohort.y == code)
        if not any(
            0 < np.count_nonzero(members & (folds == fold)) < np.count_nonzero(known & (folds == fold))
            for fold in tested
        ):
            raise InputError(
                f'With this split, no test set holds both "{name}" and another outcome. Split another way.'
            )
        for fold in tested:
            if (
                count_patients(cohort.groups[members & (folds != fold) & (folds != SET_ASIDE)])
                < MIN_PATIENTS_A_CLASS
            ):
                raise InputError(
                    f'With this split, under {MIN_PATIENTS_A_CLASS} patients with "{name}" are left to train on.'
                )
    if aside := np.count_nonzero(folds == SET_ASIDE):
        note = (
            f"Not used in validation: {counted(aside, 'row')} with no date or centre to split by, or from a "
            "patient whose earlier row trains the model."
        )
        return replace(cohort, metadata=cohort.metadata.changed(notes=[*cohort.metadata.notes, note]))
    return cohort
