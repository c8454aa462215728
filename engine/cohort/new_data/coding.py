"""Values from a later file or a form, coded as the cohort's were."""

import numpy as np
import pandas as pd

from engine.arrays import Floats, Mask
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
    answers = _answers(variable)
    either = {word: answers[answer] for word, answer in _ANSWERS.items()} if len(answers) == 2 else {}
    position = level_finder(variable.levels)

    def code(text: str) -> float:
        return either.get(level_key(text), np.nan) if (at := position(text)) is None else at

    places, given = pd.factorize(column)
    return np.array([*(code(str(level)) for level in given), np.nan])[places]


def respelt(variable: Variable, column: pd.Series) -> pd.Series:
    """A category in the cohort's own spelling, so that "N" is its "No". Other values stay as they are."""
    spellings = pd.Series(coded(variable, column), column.index).map(dict(enumerate(variable.levels)))
    return spellings.astype(object).where(spellings.notna(), column.astype(object)).astype("category")


def only_answers(variable: Variable) -> list[str]:
    """The two values of a yes/no variable; empty for any other variable."""
    if variable.two_valued:
        return [f"{variable.low:g}", f"{variable.high:g}"]
    return list(variable.levels) if len(variable.levels) == len(_answers(variable)) == 2 else []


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


def _answers(variable: Variable) -> dict[bool, int]:
    keys = map(level_key, variable.levels)
    return {_ANSWERS[key]: code for code, key in enumerate(keys) if key in _ANSWERS}
