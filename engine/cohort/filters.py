"""Who is eligible."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.cohort.linking import Assembly, trusted
from engine.cohort.names import listed
from engine.errors import InputError
from engine.recipe import Filter
from engine.tables import as_categories, level_key


def is_among(column: pd.Series, values: tuple[str, ...]) -> NDArray[np.bool_]:
    """Whether each cell is one of the values, however either is spelt."""
    categories, keys = as_categories(column).array, {level_key(value) for value in values}
    return np.array([*(level_key(level) in keys for level in categories.categories), False])[categories.codes]


def passes(assembly: Assembly, rule: Filter) -> NDArray[np.bool_]:
    """A blank cell never passes."""
    column = trusted(rule.column, assembly, "a filter")
    kept = is_among(column, rule.values) if rule.values else column.notna().to_numpy()
    if rule.low is None and rule.high is None:
        return kept
    if column.dtype.kind not in "fM":
        raise InputError(
            f'The filter on "{rule.column}" has a range, but its values are not numbers or dates.'
        )
    values = column.dt.normalize() if column.dtype.kind == "M" else column
    if rule.low is not None:
        kept = kept & (values >= _bound(rule.low, column)).to_numpy()
    if rule.high is not None:
        kept = kept & (values <= _bound(rule.high, column)).to_numpy()
    return kept


def _bound(bound: float | str, column: pd.Series) -> float | pd.Timestamp:
    dated = column.dtype.kind == "M"
    try:
        return pd.Timestamp.fromisoformat(str(bound)) if dated else float(bound)
    except ValueError:
        wanted = "a date such as 2020-12-31" if dated else "a number"
        raise InputError(f'The filter on "{column.name}" needs {wanted}, not "{bound}".') from None


def describe(rule: Filter) -> str:
    low, high = (f"{bound:.12g}" if isinstance(bound, float) else bound for bound in (rule.low, rule.high))
    conditions = [f"{'one of ' * (len(rule.values) > 1)}{listed(rule.values)}"] if rule.values else []
    if low and high:
        conditions.append(f"from {low} to {high}")
    elif low or high:
        conditions.append(f"at least {low}" if low else f"at most {high}")
    return f"{rule.column} is {' and '.join(conditions) or 'recorded'}"
