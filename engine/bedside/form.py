"""What a patient's form asks for: its groups, each field's hint and units, and reading what was typed."""

import math

import numpy as np

from engine.bedside.model import Bedside
from engine.cohort.assembly.linking import MAIN
from engine.cohort.metadata import Variable
from engine.cohort.new_data.coding import only_answers
from engine.cohort.new_data.new_patients import raw_inputs
from engine.cohort.units import units_of, without_unit
from engine.errors import InputError
from engine.tables import level_key
from engine.tables.numbers import typed_number

_FIRST_FIELDS = 12

Groups = dict[str, list[Variable]]


def grouped(bedside: Bedside, donor: list[Variable]) -> tuple[Groups, Groups]:
    """The most influential fields and the rest, each by whom or what they are about."""
    scores, _ = raw_inputs(bedside.recipe, bedside.metadata, bedside.predictor.names)
    feeds = {
        name: f"Parts of {score.column}"
        for score in reversed(scores)
        for name in raw_inputs(bedside.recipe, bedside.metadata, [score.column])[1]
    }
    fields = bedside.fields
    n_leading = len(fields) if len(fields) <= _FIRST_FIELDS + 3 else _FIRST_FIELDS
    donors = {field.name for field in donor}
    first: Groups = {}
    rest: Groups = {}
    for at, field in enumerate(fields):
        origin = field.origin and ("Test results" if field.test else f"From {field.origin}")
        title = "Donor" if field.name in donors else feeds.get(field.name) or origin or "Patient"
        # A score is no use without all its parts, so they stay together.
        together = field.name in feeds and title in first
        (first if at < n_leading or together else rest).setdefault(title, []).append(field)
    return first, rest


def options(field: Variable) -> list[str]:
    """Empty for a number that is typed."""
    return only_answers(field) or list(field.levels)


def unit_choice(field: Variable) -> list[str]:
    """The cohort's unit first; empty if only that one is accepted."""
    known = units_of(field)
    return list(dict.fromkeys([known[1], *known[0].units])) if known else []


def title(field: Variable) -> str:
    return without_unit(field.label) if unit_choice(field) else field.title


def hint(field: Variable, unit: str | None) -> str:
    if field.usual is None:
        return "Not measured"
    low, high = (_converted(field, value, None, unit) for value in field.usual[::2])
    return "Usually " + " to ".join(dict.fromkeys(_roughly(end, high - low) for end in (low, high)))


def _roughly(value: float, span: float) -> str:
    """To two digits of the span, and at least one of its own: 0.9 to 21, or 7.21 to 7.56."""
    places = [
        digits - 1 - math.floor(math.log10(abs(each))) for each, digits in ((value, 1), (span, 2)) if each
    ]
    return np.format_float_positional(round(value, max(places) if span else 2), trim="-")


def value_of(bedside: Bedside, field: Variable, text: str | None, unit: str | None) -> float | str | None:
    """What was typed or chosen, in the cohort's unit."""
    if text is None or not text.strip():
        return None
    if field.kind == "category":
        return text
    reading = bedside.metadata.readings[MAIN].get(field.name)
    if reading and level_key(text) in map(level_key, reading.missing):
        return None
    try:
        return _converted(field, typed_number(text, bool(reading and reading.graded)), unit, None)
    except InputError as error:
        raise InputError(f"{field.label}: {error}") from None


def text_of(field: Variable, value: float | str, unit: str | None) -> str:
    """A value in the cohort's unit, as it would be typed in `unit`."""
    return value if isinstance(value, str) else f"{_converted(field, value, None, unit):.15g}"


def _converted(field: Variable, value: float, given: str | None, wanted: str | None) -> float:
    """None stands for the cohort's unit."""
    known = units_of(field)
    return float(known[0].convert(value, given or known[1], wanted or known[1])) if known else value
