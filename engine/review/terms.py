"""A regression's terms: numbers per a round amount, and categories against a reference level."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.cohort.metadata import Variable
from engine.errors import InputError
from engine.review.time_scale import round_amount
from engine.tables import level_key
from engine.text import listed

MOST_LEVELS = 30
_ABSENT = ("no", "n", "0", "false", "f", "none", "absent", "negative", "never")
_PRESENT = ("yes", "y", "1", "true", "t", "present", "positive", "ever")


@dataclass(frozen=True)
class Term:
    """One coefficient: that of `per` more of a number, or of a `level` against the `reference`."""

    variable: Variable
    per: float = 1
    level: str | None = None
    reference: str | None = None

    @property
    def label(self) -> str:
        if self.level is None:
            return f"{self.variable.label}, per {self.variable.spell(self.per)}"
        return f"{self.variable.label}: {self.level} against {self.reference}"


def terms_of(
    variable: Variable, values: Floats, reference: str | None = None, per: float | None = None
) -> tuple[list[Term], Floats]:
    """A variable's terms, and a column for each with NaN in its gaps. Refuses one that can have no ratio.

    By default the amount is round and near the standard deviation. The reference is "No" of No and Yes, the
    lower of two numbers, and otherwise the commonest level.
    """
    recorded = ~np.isnan(values)
    distinct, counts = np.unique(values[recorded], return_counts=True)
    if len(distinct) < 2:
        raise InputError(f"{variable.label} has {'only one value' if len(distinct) else 'no values'} here.")
    if variable.kind == "number" and not (variable.two_valued and per is None):
        if reference is not None:
            raise InputError(f"{variable.label} holds numbers, so it has no reference level.")
        least = 1 if (distinct % 1 == 0).all() else 0
        per = per or max(round_amount(values[recorded].std()), least)
        return [Term(variable, per)], ((values - values[recorded].mean()) / per)[:, None]
    if per is not None:
        raise InputError(f"{variable.label} holds categories, so its ratios are not per an amount.")
    if len(distinct) > MOST_LEVELS:
        raise InputError(
            f"{variable.label} has {len(distinct):,} categories, and ratios are given for at most {MOST_LEVELS}."
        )
    levels = [variable.spell(value) for value in distinct]
    base = _reference(variable, levels, int(counts.argmax()), reference)
    others = [at for at in range(len(levels)) if at != base]
    step = float(distinct[others[0]] - distinct[base]) if variable.kind == "number" else 1
    columns = np.where(recorded[:, None], values[:, None] == distinct[others], np.nan)
    return [Term(variable, step, levels[at], levels[base]) for at in others], columns


def _reference(variable: Variable, levels: list[str], commonest: int, chosen: str | None) -> int:
    keys = [level_key(level) for level in levels]
    if chosen is not None:
        if level_key(chosen) not in keys:
            raise InputError(
                f'{variable.label} has no value "{chosen}" here. Its values are {listed(levels)}.'
            )
        return levels.index(chosen) if chosen in levels else keys.index(level_key(chosen))
    if variable.kind == "number":
        return 0
    absent = [at for at, key in enumerate(keys) if key in _ABSENT]
    return absent[0] if absent and any(key in _PRESENT for key in keys) else int(commonest)
