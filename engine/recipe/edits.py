"""What the user adds to the data without touching the file: corrected cells and new variables."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, StringConstraints, model_validator

from engine.recipe.base import Spec

Operation = Literal["ratio", "difference", "product", "sum", "logarithm", "interval", "bands", "regroup"]
TimeUnit = Literal["hours", "days", "months", "years"]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]

OF_ONE_COLUMN = ("logarithm", "bands", "regroup")


class Correction(Spec):
    """One cell that holds `was` and should hold `value`; None is a blank.

    Its row is found by `key`, a digest of its cells in the main table's columns `by`, so that the recipe
    holds no identifier. `copies` counts the rows that no column could tell apart.
    """

    column: str
    by: tuple[str, ...]
    key: str
    was: str | None = None
    value: str | None = None
    reason: Words
    copies: int = Field(1, ge=1)


class NewVariable(Spec):
    """A column computed from `parts`.

    An interval runs from the first date to the second, in `unit`. Bands part at `cuts`, and a value on a cut
    goes to the band `on_cut`. `groups` merges values under new names; the others keep their own.
    """

    column: Words
    operation: Operation
    parts: tuple[str, ...]
    unit: TimeUnit = "days"
    cuts: tuple[FiniteFloat, ...] = Field((), max_length=20)
    on_cut: Literal["above", "below"] = "above"
    groups: dict[Words, tuple[str, ...]] = {}

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        wanted = 1 if self.operation in OF_ONE_COLUMN else 2
        if len(self.parts) != wanted or len(set(self.parts)) != wanted:
            raise ValueError(
                f"this variable needs {'one column' if wanted == 1 else 'two different columns'}"
            )
        if self.operation == "bands" and not (self.cuts and all(a < b for a, b in pairwise(self.cuts))):
            raise ValueError("bands need one or more cut points, in rising order")
        if self.operation == "regroup" and not self.groups:
            raise ValueError("name at least one group of values")
        return self
