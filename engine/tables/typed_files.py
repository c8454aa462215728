"""Parquet files, and the text of any typed column."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.recipe.sources import Source
from engine.tables.grid import Cells, Field, Grid
from engine.tables.limits import check_size
from engine.tables.picking import picked_positions


def read_parquet(path: Path, source: Source, names_only: bool = False) -> Grid:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        meta, stored = file.metadata, file.schema_arrow.names
        # pandas stores an unnamed index as a column of this name.
        names = ["rownames" if name == "__index_level_0__" else name for name in stored]
        if names_only:
            return Grid.of_names(names)
        kept = picked_positions(names, source)
        size = sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
        check_size(size=size * len(kept) // max(len(names), 1))
        check_size(rows=meta.num_rows, columns=len(kept), picking=bool(source.keep_rows))
        table = file.read([stored[at] for at in kept] if source.keep_columns else None)
    fields = [_field(names[at], values) for at, values in zip(kept, table, strict=True)]
    return Grid(fields, np.arange(1, table.num_rows + 1))


def _field(name: str, values: pa.ChunkedArray) -> Field:
    try:
        return Field(name, cells_of(values), stored=True)
    except pa.ArrowInvalid:
        # Bytes that are no text are a UUID or a hash.
        spelt = [None if value is None else value.hex() for value in values.cast(pa.binary()).to_pylist()]
        return Field(name, Cells.of(pa.array(spelt, pa.string())), type="identifier")


def cells_of(values: pa.Array | pa.ChunkedArray) -> Cells:
    kind = values.type
    if pa.types.is_duration(kind):
        values = pa.array(values.to_pandas() / pd.Timedelta(hours=1))
    elif pa.types.is_nested(kind) or isinstance(kind, pa.UuidType):
        values = pa.array(
            [None if value is None else str(value) for value in values.to_pylist()], pa.string()
        )
    texts = values.cast(pa.string())
    if pa.types.is_floating(kind):
        # Long ids are stored as floats, and must not come out as 1.2345678901e+10.
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e18))
        texts = pc.coalesce(pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string()), texts)
    return Cells.of(texts)
