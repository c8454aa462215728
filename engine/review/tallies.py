"""A variable sorted once, so that any grouping of its rows can be counted by value at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import Variable

# Whole numbers with no more values than this are codes or grades, and are counted like categories.
_FEW_VALUES = 6
# The share of rows that may repeat a patient before a test that takes rows as independent is withheld.
_REPEATS_ALLOWED = 0.02


def has_repeats(patients: Codes) -> bool:
    return int(np.count_nonzero(np.bincount(patients))) < (1 - _REPEATS_ALLOWED) * len(patients)


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's group, or -1 to leave it out. Only the first `compared` groups are tested."""

    codes: Codes
    names: list[str]
    patients: Codes
    compared: int

    @cached_property
    def sizes(self) -> Codes:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))

    @cached_property
    def repeated(self) -> bool:
        return has_repeats(self.patients[self.codes >= 0])

    def patients_among(self, rows: Mask) -> Codes:
        """In each group. Small cells are counted in patients, not rows."""
        pairs = np.unique((self.patients * len(self.names) + self.codes)[rows & (self.codes >= 0)])
        return np.bincount(pairs % len(self.names), minlength=len(self.names))


class Tally:
    """`values` are the distinct ones, ascending. `codes` places each row among them, and a blank after them."""

    def __init__(self, variable: Variable, column: Floats) -> None:
        # NumPy sorts far faster without NaN.
        values, codes = np.unique(np.where(np.isnan(column), np.inf, column), return_inverse=True)
        self.variable, self.values, self.codes = variable, values[np.isfinite(values)], codes.astype(np.int32)

    @property
    def discrete(self) -> bool:
        few = len(self.values) <= _FEW_VALUES and not np.any(self.values % 1)
        return self.variable.kind == "category" or few

    def counts(self, grouping: Grouping) -> tuple[Floats, Floats]:
        """The rows by [group, value], and the blanks in each group."""
        width = len(self.values) + 1
        counts = np.bincount(
            (grouping.codes + 1) * width + self.codes, minlength=(len(grouping.names) + 1) * width
        )
        table = counts.reshape(-1, width)[1:].astype(float)
        return table[:, :-1], table[:, -1]
