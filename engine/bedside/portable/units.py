"""A measurement's units, as the plain factors that a model file holds."""

from engine.bedside.portable.model_file import Unit
from engine.cohort.units import Quantity


def accepted_units(quantity: Quantity, own: str) -> list[Unit]:
    """The model's own first."""
    # Far apart, since a conversion is rounded to nine decimals.
    far, units = 1e6, []
    for name in dict.fromkeys([own, *quantity.units]):
        zero, end = (float(quantity.convert(value, name, own)) for value in (0.0, far))
        units.append(Unit(name=name, factor=(end - zero) / far, offset=zero))
    return units
