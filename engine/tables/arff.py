"""Weka's ARFF files, in which many public cohorts are published."""

import csv
import re

import numpy as np
import pyarrow as pa

from engine.errors import InputError
from engine.tables.grid import Cells, Field, Grid
from engine.tables.limits import check_size

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", re.IGNORECASE)


def is_arff(start: str) -> bool:
    return bool(re.match(r"(?:\s|%[^\r\n]*+)*+@relation\s", start, re.IGNORECASE))


def read_arff(text: str) -> Grid:
    names: list[str] = []
    lines: dict[int, str] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if attribute := _ATTRIBUTE.match(line):
            names.append("".join(attribute.groups("")))
        elif line and not line.startswith(("%", "@")):
            lines[number] = line
    check_size(rows=len(lines), columns=len(names))
    rows = []
    for number, line in lines.items():
        quote = '"' if re.search(r'(^|,)\s*"', line) else "'"
        cells = next(csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True))
        if len(cells) != len(names) or line.startswith("{"):
            raise InputError(f"row {number} does not have one value for each attribute. Save it as CSV.")
        rows.append(cells)
    columns = (pa.array([cells[at] for cells in rows], pa.string()) for at in range(len(names)))
    fields = [Field(name, Cells.of(column), stored=True) for name, column in zip(names, columns, strict=True)]
    return Grid(fields, np.array(list(lines), dtype=int))
