"""Describing a column as a model's input: its levels, or its range."""

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.cohort.assembly.cleaning import possible_range
from engine.cohort.assembly.linking import Assembly
from engine.cohort.metadata import Variable
from engine.tables import Column


def variable_of(column: Column, values: pd.Series, assembly: Assembly) -> Variable:
    origin, test = assembly.origin.get(column.name), assembly.tests.get(column.name)
    named = Variable(
        name=column.name, label=column.label, unit=column.unit, kind="number", origin=origin, test=test
    )
    if column.type == "category":
        return named.changed(kind="category", levels=list(values.cat.categories))
    low, high = values.min(), values.max()
    limits = possible_range(column.changed(name=test) if test else column, values.to_numpy())
    return named.changed(
        low=low,
        high=high,
        usual=_usual(values.to_numpy()),
        two_valued=(low, high) in ((0, 1), (1, 2), (-1, 1))
        and not values.between(low, high, "neither").any(),
        # Values beyond the limits are still here only if the user has called them real.
        possible_low=limits[0] if limits and low >= limits[0] else None,
        possible_high=limits[1] if limits and high <= limits[1] < np.inf else None,
    )


def _usual(values: Floats) -> list[float] | None:
    known = values[~np.isnan(values)]
    # A few thousand, evenly spread, place a percentile well enough for a form's hint.
    return np.quantile(known[:: 1 + len(known) // 4000], [0.05, 0.5, 0.95]).tolist() if len(known) else None
