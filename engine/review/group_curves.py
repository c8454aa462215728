"""Survival or cumulative incidence in groups of patients."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.cohort.outcomes.observed import EVENT
from engine.errors import InputError
from engine.review.endpoint import Endpoint
from engine.review.time_scale import TimeScale, time_scale
from engine.statistics.group_tests import gray_test, log_rank
from engine.statistics.incidence import Incidence, aalen_johansen, median_follow_up
from engine.statistics.regression import ChiSquared
from engine.text import counted

EVERYONE = "All patients"


@dataclass(frozen=True)
class GroupCurves:
    """Each group's cumulative incidence, and the test that they are alike. `endpoint` holds the rows counted."""

    endpoint: Endpoint
    curves: dict[str, Incidence]
    test: ChiSquared | None
    median_follow_up: float | None
    scale: TimeScale

    @property
    def competes(self) -> bool:
        return bool((self.endpoint.cause > EVENT).any())

    @property
    def test_name(self) -> str:
        return "Gray's test" if self.competes else "Log-rank test"

    def quoted_times(self, times: tuple[float, ...]) -> Floats:
        return np.array(times) if times else self.scale.landmarks


def group_curves(
    endpoint: Endpoint, groups: pd.Categorical | None, until: float | None = None
) -> GroupCurves:
    """`groups` covers the whole table. The median follow-up is of all the follow-up, past `until` too."""
    endpoint, paired = _independent_rows(endpoint, groups)
    if groups is None:
        names, codes = [EVERYONE], np.zeros(len(endpoint.rows), np.intp)
    else:
        names, codes = list(map(str, groups.categories)), groups.codes[endpoint.rows]
        if (codes < 0).all():
            raise InputError("No patient has both a group and a follow-up.")
        if ungrouped := np.count_nonzero(codes < 0):
            endpoint = endpoint.take(codes >= 0).noting(
                f"Left out {counted(ungrouped, 'patient')} with no group."
            )
            codes = codes[codes >= 0]
    followed, endpoint = median_follow_up(endpoint.follow_up, endpoint.cause), endpoint.until(until)
    time, cause = endpoint.follow_up, endpoint.cause
    curves = {
        names[code]: aalen_johansen(time[codes == code], cause[codes == code]) for code in np.unique(codes)
    }
    compare = gray_test if (cause > EVENT).any() else log_rank
    test = compare(time, cause, codes) if len(curves) > 1 and not paired else None
    return GroupCurves(endpoint, curves, test, followed, time_scale(time.max(), endpoint.unit))


def _independent_rows(endpoint: Endpoint, groups: pd.Categorical | None) -> tuple[Endpoint, bool]:
    """Each patient's first row, and whether it had to be their first in each group.

    It must where a group is mostly of later rows with outcomes of their own, such as second grafts or other eyes.
    """
    first = endpoint.first_rows()
    if groups is None or first is endpoint or endpoint.echoes:
        return first, False
    codes = groups.codes[endpoint.rows] + 1
    own = ~pd.DataFrame({"patient": endpoint.patients, "group": codes}).duplicated().to_numpy()
    members = np.bincount(codes[own])
    if (2 * np.bincount(groups.codes[first.rows] + 1, minlength=len(members)) > members)[1:][
        members[1:] > 0
    ].all():
        return first, False
    note = (
        "Patients are in more than one group, by their first row in each, so there is no test. "
        "Hazard ratios allow for this."
    )
    return endpoint.take(own).noting(note), True
