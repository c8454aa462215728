"""Values from a later file or a form, coded as the cohort's were."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import Variable
from engine.cohort.units import units_of
from engine.tables import level_finder, level_key

_ANSWERS = dict.fromkeys(("yes", "y", "true", "t"), True) | dict.fromkeys(("no", "n", "false", "f"), False)


def coded(variable: Variable, column: pd.Series) -> Floats:
    """A column as the cohort stores it. A category or yes/no code that the cohort never had becomes a blank."""
    if variable.kind == "number":
        values = column.to_numpy(float, na_value=np.nan)
        if variable.two_valued:
            return np.where((values == variable.low) | (values == variable.high), values, np.nan)
        return values
    places, given = _distinct(column)
    return np.array([*map(_coder(tuple(variable.levels)), map(str, given)), np.nan])[places]


def respelt(variable: Variable, column: pd.Series) -> pd.Categorical:
    """A category in the cohort's own spelling, so that "N" is its "No". Other values stay as they are."""
    (places, given), code = _distinct(column), _coder(tuple(variable.levels))
    codes = np.array([*map(code, map(str, given)), -1], float)
    others = [given[at] for at in np.flatnonzero(np.isnan(codes))]
    codes[np.isnan(codes)] = len(variable.levels) + np.arange(len(others))
    kind = pd.CategoricalDtype([*variable.levels, *others]) if others else _kind(tuple(variable.levels))
    return pd.Categorical.from_codes(codes.astype(np.intp)[places], dtype=kind, validate=False)


@lru_cache(maxsize=4_096)
def _kind(levels: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(levels))


def _distinct(column: pd.Series) -> tuple[Codes, list[Any]]:
    """Each row's place among the column's distinct values, or -1 for a blank, and those values."""
    values = column.array
    if isinstance(values, pd.Categorical):
        return values.codes, values.categories.to_numpy().tolist()
    places, given = values.factorize()
    return places, given.to_numpy().tolist()


@lru_cache(maxsize=4_096)
def _coder(levels: tuple[str, ...]) -> Callable[[str], float]:
    answers, position = _answers(levels), level_finder(levels)
    either = {word: answers[answer] for word, answer in _ANSWERS.items()} if len(answers) == 2 else {}
    return lambda text: either.get(level_key(text), np.nan) if (at := position(text)) is None else at


def only_answers(variable: Variable) -> list[str]:
    """The two values of a yes/no variable; empty for any other variable."""
    if variable.two_valued:
        return [f"{variable.low:g}", f"{variable.high:g}"]
    return list(variable.levels) if len(variable.levels) == 2 == len(_answers(variable.levels)) else []


def impossible(variable: Variable, values: Floats) -> Mask:
    """The values that no living patient has, in the cohort's unit."""
    least, most = possible_values(variable)
    return (values < least) | (values > most) | np.isinf(values)


def possible_values(variable: Variable) -> tuple[float, float]:
    least = -np.inf if variable.possible_low is None else variable.possible_low
    most = np.inf if variable.possible_high is None else variable.possible_high
    if known := units_of(variable):
        quantity, unit = known
        in_unit = quantity.convert(float(quantity.most), quantity.units[0], unit)
        # With no limit stored, a cohort beyond this one holds values that the user has called real.
        if variable.possible_high is not None or (variable.high or 0) <= in_unit:
            most = min(most, in_unit)
    return least, float(most)


def _answers(levels: Sequence[str]) -> dict[bool, int]:
    keys = map(level_key, levels)
    return {_ANSWERS[key]: code for code, key in enumerate(keys) if key in _ANSWERS}
