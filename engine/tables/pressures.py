"""Pressures written as 120/80, which are two numbers in one cell."""

import re
from dataclasses import replace

import pyarrow as pa

from engine.recipe.sources import ColumnSpec
from engine.tables.grid import Cells, Field, matches

# A monitor adds the mean pressure in brackets.
_PAIR = r"(\d{1,3}(?:[.,]\d)?) ?[/\\] ?(\d{1,3}(?:[.,]\d)?)(?: ?\(\d+\))?(?: ?(?i:mm ?hg))?"
_NAME = re.compile(r"press|presi|tensi|druck|(^|[^a-z])((ni|[ani])?bp|pap?|ta|rr)($|[^a-z])", re.IGNORECASE)


def holds_pressures(field: Field) -> bool:
    """Most numbers come in falling pairs, of an artery's size unless the header names a pressure."""
    texts = field.cells.texts
    paired = matches(texts, _PAIR)
    if not paired.any() or 2 * field.cells.count(paired) <= field.cells.count(matches(texts, r".*\d.*")):
        return False
    pairs = texts[paired].str.replace(",", ".").str.extract(_PAIR).astype(float)
    high, low = pairs.median()
    arterial = 50 <= high <= 220 and 25 <= low <= 130
    return bool((pairs[0] > pairs[1]).mean() >= 0.8 and (arterial or _NAME.search(field.name)))


def pressure_parts(field: Field, spec: ColumnSpec) -> list[Field]:
    """A number alone is the systolic pressure. Any other text goes to both parts, to be judged there."""
    texts = field.cells.texts
    halves = {
        "systolic": texts.str.replace(f"^{_PAIR}$", r"\1", regex=True),
        "diastolic": texts.mask(matches(texts, r"\d+"), "").str.replace(f"^{_PAIR}$", r"\2", regex=True),
    }
    label = spec.label or field.label
    return [
        replace(
            field,
            name=f"{field.name} {half}",
            label=label and f"{label} {half}",
            cells=Cells.of(pa.array(values).take(field.cells.codes)),
            type="number",
            unit=spec.unit or field.unit,
            missing=field.missing + spec.missing,
            part_of=field.name,
        )
        for half, values in halves.items()
    ]
