"""What a clinical score is: named inputs with their units, and a formula over whole columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from engine.errors import InputError

Conversion = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Input:
    """A yes-no input is 0 or 1, and a choice is the position of its option.

    `units` maps each accepted unit to its conversion into the first, which the formula uses.
    """

    name: str
    label: str
    kind: Literal["number", "yes-no", "choice"] = "number"
    units: Mapping[str, Conversion] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    optional: bool = False
    possible: tuple[float, float] = (0, np.inf)

    def convert(self, values: ArrayLike, unit: str | None) -> np.ndarray:
        """Values in the formula's unit. One that cannot be real, such as a code of -1, becomes NaN."""
        if unit and unit not in self.units:
            accepted = f"Choose {' or '.join(self.units)}" if self.units else "It takes no unit"
            raise InputError(f'{self.label}: "{unit}" is not an accepted unit. {accepted}.')
        numbers = np.asarray(values, dtype=float)
        if unit:
            # Rounding keeps 102.2 °F on the 39 °C edge of its band.
            numbers = self.units[unit](numbers).round(9)
        if self.kind == "number":
            real = np.isfinite(numbers) & (numbers >= self.possible[0]) & (numbers <= self.possible[1])
        else:
            real = np.isin(numbers, range(len(self.options) or 2))
        return np.where(real, numbers, np.nan)


@dataclass(frozen=True)
class Score:
    """`formula` takes one keyword array for each input; `clamps` tells the user what it does to them.

    A `forecast` is a yardstick for models. Others, such as BMI, are only inputs.
    """

    name: str
    label: str
    citation: str
    clamps: str
    inputs: tuple[Input, ...]
    formula: Callable[..., np.ndarray]
    forecast: bool = True

    def compute(self, values: Mapping[str, ArrayLike], units: Mapping[str, str]) -> np.ndarray:
        """The score of each row; NaN where a required input is missing. An unnamed unit is the first."""
        names = [item.name for item in self.inputs]
        if unknown := sorted({*values, *units} - {*names}):
            raise InputError(f'{self.label} has no input "{unknown[0]}". Its inputs are {", ".join(names)}.')
        if absent := [item.label for item in self.inputs if not item.optional and item.name not in values]:
            raise InputError(f"{self.label} also needs: {'; '.join(absent)}. Choose a column for each.")
        arrays = np.broadcast_arrays(
            *(item.convert(values.get(item.name, np.nan), units.get(item.name)) for item in self.inputs)
        )
        required = [array for item, array in zip(self.inputs, arrays, strict=True) if not item.optional]
        scores = self.formula(**dict(zip(names, arrays, strict=True)))
        return np.where(np.isnan(required).any(axis=0), np.nan, scores)


def bands(values: np.ndarray, below: float, from_bounds: dict[float, float]) -> np.ndarray:
    """Points by band: `below` under the first bound, then each lower bound's points."""
    points = np.array([below, *from_bounds.values()], dtype=float)
    return np.where(np.isnan(values), np.nan, points[np.digitize(values, list(from_bounds))])
