"""Measurements that hospitals report in more than one unit."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.cohort.assembly.derived import unit_key
from engine.cohort.measurements import recognise
from engine.cohort.metadata import Variable
from engine.scores import measurements as shared
from engine.scores.score import Input

_IN_BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]")


@dataclass(frozen=True)
class Quantity:
    """`most` is the highest possible value, in the first unit.

    `medians` is given only where the units lie so far apart that a cohort's median tells which it is in.
    """

    item: Input
    most: float
    medians: tuple[float, float] | None = None

    @property
    def units(self) -> list[str]:
        return list(self.item.units)

    def named(self, unit: str | None) -> str | None:
        return next((each for each in self.units if unit_key(each) == unit_key(unit or "")), None)

    def convert[Values: (float, np.ndarray, pd.Series)](
        self, values: Values, given: str, wanted: str
    ) -> Values:
        if given == wanted:
            return values
        zero, one = self.item.units[wanted](np.array([0.0, 1.0]))
        # Rounded, so that 88.4 µmol/L falls on the same side of a tree's split as 1 mg/dL.
        return np.round((self.item.units[given](values) - zero) / (one - zero), 9)  # type: ignore[arg-type, return-value]


def _lab(units: dict[str, float], most: float, medians: tuple[float, float] | None = None) -> Quantity:
    return Quantity(Input("", "", units=shared.per(units)), most, medians)


QUANTITIES = {
    "Creatinine": Quantity(shared.CREATININE, 45, (0.2, 15)),
    "Bilirubin": Quantity(shared.BILIRUBIN, 145),
    "Albumin": Quantity(shared.ALBUMIN, 8, (1.5, 5.5)),
    "Urea nitrogen": Quantity(shared.UREA_NITROGEN, 500),
    "Glucose": _lab({"mg/dL": 1, "mmol/L": 1 / 18.016}, 3000, (60, 400)),
    "Lactate": _lab({"mmol/L": 1, "mg/dL": 9.008}, 50),
    "Haemoglobin": _lab({"g/dL": 1, "g/L": 10}, 28),
    "CRP": _lab({"mg/L": 1, "mg/dL": 0.1}, 1500),
    "Temperature": Quantity(shared.TEMPERATURE, 47, (34, 40)),
    "Weight": Quantity(shared.WEIGHT, 700),
    "Height": Quantity(shared.HEIGHT, 280),
}


_ALL_UNITS = {unit_key(unit) for quantity in QUANTITIES.values() for unit in quantity.units}


def quantity_named(name: str) -> Quantity | None:
    known = recognise(without_unit(name))
    return QUANTITIES.get(known.name) if known else None


def without_unit(name: str) -> str:
    """Other brackets stay: "Creatinine (donor)" is not the recipient's."""
    return _IN_BRACKETS.sub(lambda found: "" if unit_key(found[1]) in _ALL_UNITS else found[0], name)


def unit_in(name: str, quantity: Quantity) -> str | None:
    return next(filter(None, map(quantity.named, _IN_BRACKETS.findall(name))), None)


def units_of(variable: Variable) -> tuple[Quantity, str] | None:
    """The variable's quantity and unit, if the unit is stated or plain, and its values bear that out."""
    quantity = quantity_named(variable.test or variable.name) or quantity_named(variable.label)
    if quantity is None or variable.usual is None or variable.two_valued:
        return None
    medians = {unit: quantity.convert(variable.usual[1], unit, quantity.units[0]) for unit in quantity.units}
    low, high = quantity.medians or (0, quantity.most)
    plausible = [unit for unit, median in medians.items() if low < median < high]
    unit = (
        quantity.named(variable.unit) or unit_in(variable.name, quantity) or unit_in(variable.label, quantity)
    )
    if quantity.medians and not variable.unit and not _IN_BRACKETS.search(variable.name + variable.label):
        unit = next(iter(plausible), None)
    return (quantity, unit) if unit and unit in plausible else None
