"""Formats that declare their own columns: Parquet, SPSS, SAS and Stata."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.recipe.sources import Source
from engine.tables.grid import Cells, Field, Grid
from engine.tables.limits import check_size
from engine.tables.names_file import names_file_beside

PACKAGE_FORMATS = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_parquet(path: Path, source: Source) -> Grid:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        meta = file.metadata
        size = sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
        check_size(size=size, rows=meta.num_rows, columns=meta.num_columns)
        table = file.read()
    # pandas stores an unnamed index as a column of this name.
    names = ["rownames" if name == "__index_level_0__" else name for name in table.column_names]
    fields = [Field(name, _cells(values), stored=True) for name, values in zip(names, table, strict=True)]
    return Grid(fields, np.arange(1, table.num_rows + 1))


def read_package_file(path: Path, source: Source) -> Grid:
    import pyreadstat

    kind = PACKAGE_FORMATS[path.suffix.lower()]
    read = getattr(pyreadstat, f"read_{kind}")
    _, meta = read(path, metadataonly=True)
    check_size(rows=meta.number_rows or 0, columns=meta.number_columns)
    # SPSS's declared missing values are kept for now, so that the receipt counts them.
    options: dict[str, Any] = {"user_missing": True} if kind == "sav" else {}
    catalogue = source.names_file or names_file_beside(path)
    frame, meta = read(path, **options)
    if kind == "sas7bdat" and catalogue:
        formats = pyreadstat.read_sas7bcat(catalogue)[1].value_labels
        meta.variable_value_labels = {
            name: formats.get(key, {}) for name, key in meta.variable_to_label.items()
        }
    fields = []
    for name, values in frame.items():
        labels = meta.variable_value_labels.get(name, {})
        declared = [values[values.between(gap["lo"], gap["hi"])] for gap in meta.missing_ranges.get(name, [])]
        fields.append(
            Field(
                name,
                _cells(pa.array(values, from_pandas=True)),
                label=meta.column_names_to_labels.get(name),
                value_labels={_code(code): label for code, label in labels.items()},
                missing=tuple(_code(code) for codes in declared for code in codes.unique()),
                stored=True,
            )
        )
    return Grid(fields, np.arange(1, len(frame) + 1))


def _code(value: float | str) -> str:
    return value.strip() if isinstance(value, str) else _cells(pa.array([value])).texts.iat[0]


def _cells(values: pa.Array | pa.ChunkedArray) -> Cells:
    kind = values.type
    if pa.types.is_duration(kind):
        values = pa.array(values.to_pandas() / pd.Timedelta(hours=1))
    elif pa.types.is_nested(kind):
        values = pa.array(
            [None if value is None else str(value) for value in values.to_pylist()], pa.string()
        )
    texts = values.cast(pa.string())
    if pa.types.is_floating(kind):
        # Long ids are stored as floats, and must not come out as 1.2345678901e+10.
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e18))
        texts = pc.coalesce(pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string()), texts)
    return Cells.of(texts)
