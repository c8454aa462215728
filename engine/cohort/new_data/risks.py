"""A column that holds somebody else's predicted risks."""

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.errors import InputError
from engine.text import name_rows


def as_risks(column: pd.Series) -> Floats:
    """From 0 to 1, with NaN where blank. A column that goes above 1 holds percentages."""
    if column.dtype.kind != "f" or column.isna().all():
        raise InputError(f'"{column.name}" cannot be the published risks: it does not hold numbers.')
    values = column.to_numpy(float)
    if (wrong := (values < 0) | (values > 100)).any():
        raise InputError(
            f'"{column.name}" is not a risk in {name_rows(column.index[wrong].tolist())}. A risk runs from 0 to 1, '
            "or from 0 to 100."
        )
    if 0 < np.mean(values[~np.isnan(values)] > 1) < 0.05:
        raise InputError(
            f'"{column.name}" is above 1 only in {name_rows(column.index[values > 1].tolist())}, so it could be '
            "proportions or percentages. Give every risk as a proportion from 0 to 1."
        )
    return values / 100 if in_percent(column) else values


def in_percent(column: pd.Series) -> bool:
    return bool(column.max() > 1) or "%" in str(column.name)
