"""Picks columns and rows, so that a file too large to hold can still be studied."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.errors import InputError
from engine.recipe.sources import Filter, Source
from engine.tables.categories import as_categories, level_key
from engine.text import quoted


def picked_positions(names: Sequence[str], source: Source) -> list[int]:
    """The columns to read: those picked, and those that the rows are picked by."""
    if not source.keep_columns:
        return list(range(len(names)))
    keys = [level_key(name) for name in names]
    wanted = {
        level_key(name): name for name in (*source.keep_columns, *(rule.column for rule in source.keep_rows))
    }
    if absent := [name for key, name in wanted.items() if key not in keys]:
        raise InputError(
            f"it has no column {', '.join(map(quoted, absent))} to read. Pick from its own columns."
        )
    return [at for at, key in enumerate(keys) if key in wanted]


def is_among(column: pd.Series, values: tuple[str, ...]) -> NDArray[np.bool_]:
    """Whether each cell is one of the values, however either is spelt."""
    categories, keys = as_categories(column).array, {level_key(value) for value in values}
    return np.array([*(level_key(level) in keys for level in categories.categories), False])[categories.codes]


def passing(column: pd.Series, rule: Filter) -> NDArray[np.bool_]:
    """A blank cell never passes."""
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
