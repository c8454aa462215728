"""Performance within groups of patients."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import pdtr, pdtrc

from engine.arrays import Mask
from engine.cohort.holdout import MAX_CENTRES
from engine.cohort.measurements import recognise
from engine.cohort.metadata import FEW_PATIENTS, Cohort, count_patients
from engine.review.patterns import periods
from engine.tables import as_categories
from engine.text import words
from engine.validation.calibration import observed_over_expected
from engine.validation.estimates import HeldOut, Interval, auroc

_MOST_VALUES = 12
# Enough for every centre of a split.
MOST_GROUPS = MAX_CENTRES


@dataclass(frozen=True)
class Subgroup:
    """With too few patients in a class there are no figures. `patients` are those without the event, and with."""

    name: str
    rows: int
    events: int
    patients: tuple[int, int]
    auroc: Interval | None
    observed_over_expected: Interval | None


def grouping_columns(cohort: Cohort) -> list[str]:
    """Sex and age come first, where the cohort has them."""
    metadata = cohort.metadata
    later = {found.column for found in metadata.excluded if found.kind in ("leak", "question")} | {
        metadata.outcome
    }
    names = dict.fromkeys([*metadata.names, *(str(name) for name in cohort.context if name not in later)])
    return sorted(names, key=lambda name: not is_demographic(name, cohort))


def is_demographic(name: str, cohort: Cohort) -> bool:
    spelt = words(cohort.metadata.label_of(name))
    known = recognise(spelt)
    is_sex = spelt.removeprefix("recipient ") in ("sex", "gender")
    return is_sex or (bool(known and known.name == "Age") and not spelt.startswith(("donor", "dage")))


def groups_by(cohort: Cohort, name: str) -> pd.Categorical:
    """Categories as they are, dates by period, and other numbers in thirds."""
    column = cohort.column(name)
    if column.dtype.kind == "M":
        return periods(column)
    if column.dtype.kind != "f" or column.nunique() <= _MOST_VALUES:
        return as_categories(column).array
    cuts = np.unique([float(f"{cut:.3g}") for cut in column.quantile([1 / 3, 2 / 3])])
    names = [
        f"up to {cuts[0]:g}",
        *(f"over {low:g}, up to {high:g}" for low, high in pairwise(cuts)),
        f"over {cuts[-1]:g}",
    ]
    return pd.cut(column, [-np.inf, *cuts, np.inf], labels=names).array


def _part(held_out: HeldOut, members: Mask) -> HeldOut:
    """A group's predictions under its own IPCW, since one era or centre is followed for longer than another."""
    tested = members & (held_out.folds[0] >= 0)
    outcomes = held_out.outcomes.reweighted(np.where(tested, 0, -1))
    # All are 0 if the longest followed left early. The cohort's weights are then the best that there is.
    return (replace(held_out, outcomes=outcomes) if outcomes.known[tested].any() else held_out).among(members)


def subgroups(held_out: HeldOut, code: int, groups: pd.Categorical) -> list[Subgroup]:
    """The largest groups, and the rows with no value. Every figure is for this class against the rest."""
    largest = np.sort(
        np.argsort(-np.bincount(groups.codes + 1, minlength=len(groups.categories) + 1)[1:])[:MOST_GROUPS]
    )
    held_out, found = held_out.against_rest(code), []
    for at, name in [*((at, str(groups.categories[at])) for at in largest), (-1, "not recorded")]:
        part = replace(_part(held_out, groups.codes == at), even_folds=False)
        if rows := np.count_nonzero(part.scored[0]):
            cases = part.scored[0] & (part.y == 1)
            patients = (
                count_patients(part.groups[part.scored[0] & ~cases]),
                count_patients(part.groups[cases]),
            )
            figures = (
                (auroc(part).proportion_interval(), observed_over_expected(part, 1))
                if part.rarest >= FEW_PATIENTS
                else (None, None)
            )
            found.append(Subgroup(name, int(rows), int(cases.sum()), patients, *figures))
    return found


def miscalibrated(held_out: HeldOut, code: int, groups: pd.Categorical) -> dict[str, float]:
    """Observed / expected, in each group of 10 or more patients where it differs from 1 beyond chance."""
    held_out, found = held_out.against_rest(code), {}
    for at, name in enumerate(groups.categories):
        part = _part(held_out, groups.codes == at)
        rows = part.scored[0]
        if count_patients(part.groups[rows]) < FEW_PATIENTS:
            continue
        ratio = observed_over_expected(part, 1)
        differs = not ratio.low <= 1 <= ratio.high
        if part.rarest < FEW_PATIENTS:
            # The interval needs events, yet two where fifteen were expected is a fault: Poisson's test.
            weights = part.weights[rows] / part.weights[rows].mean()
            observed, expected = round(weights @ part.y[rows]), weights @ part.probabilities[0, rows, 1]
            differs = min(pdtr(observed, expected), pdtrc(observed - 1, expected) if observed else 1) < 0.025
        if differs:
            found[str(name)] = ratio.value
    return found
