"""The one way in: a source becomes a typed table, or a plain message."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.errors import InputError
from engine.recipe.sources import ColumnSpec, Source
from engine.tables.categories import level_key
from engine.tables.columns import TypedColumn
from engine.tables.conventions import Conventions
from engine.tables.delimited import read_delimited
from engine.tables.grid import Field, Grid
from engine.tables.layout import EMPTY, tidy
from engine.tables.limits import check_size
from engine.tables.packages import PACKAGE_FORMATS, read_package_file
from engine.tables.picking import passing
from engine.tables.pressures import pressure_parts
from engine.tables.receipt import account
from engine.tables.redcap import mend_redcap
from engine.tables.refusals import is_text, refusing
from engine.tables.star import read_star
from engine.tables.table import Column, Note, Table
from engine.tables.texts import TEXT_SUFFIXES
from engine.tables.typed_files import read_parquet
from engine.tables.workbook import WORKBOOK_SUFFIXES, read_workbook
from engine.text import counted, name_rows, quoted

# With its last argument true, a reader need give only the column names.
Reader = Callable[[Path, Source, bool], Grid]

_READERS: dict[str, Reader] = {
    **dict.fromkeys((*TEXT_SUFFIXES, ".gz", ".zip"), read_delimited),
    **dict.fromkeys(WORKBOOK_SUFFIXES, read_workbook),
    **dict.fromkeys(PACKAGE_FORMATS, read_package_file),
    ".parquet": read_parquet,
    ".dat": read_star,
}
SUFFIXES = tuple(_READERS)
_SLOW_BYTES = 2**28


def read_table(source: Source, folder: Path = Path()) -> Table:
    """Raises InputError if the file is no table. A column that is in doubt has a `problem` instead."""
    path, source = _located(source, folder)
    with refusing(path, source):
        grid = mend_redcap(_read_grid(path, source), source)
        grid = _picked_rows(grid, source)
        check_size(rows=len(grid.rows), columns=len(grid.fields))
    # Arrow would hold on to the memory that the file's text took, several times the table's own.
    pa.default_memory_pool().release_unused()
    values, columns, receipt = {}, {}, list(grid.notes)
    for typed in _typed_columns(grid, source):
        values[typed.field.name], columns[typed.field.name], notes = _read_column(typed, grid, source)
        receipt += notes
    frame = pd.DataFrame(values, index=pd.Index(grid.rows, name="row"))
    return Table(frame, columns, tuple(receipt), grid.bad_rows, grid.other_sheets)


def column_names(source: Source, folder: Path = Path()) -> list[str]:
    """The names to pick from, without reading the rows of a large file."""
    path, source = _located(source.changed(keep_columns=(), keep_rows=()), folder)
    with refusing(path, source):
        names = (" ".join(field.name.split()) for field in _reader(path)(path, source, True).fields)
        return list(dict.fromkeys(filter(None, names)))


def _located(source: Source, folder: Path) -> tuple[Path, Source]:
    return folder / source.path, source.changed(
        names_file=source.names_file and str(folder / source.names_file)
    )


def _reader(path: Path) -> Reader:
    if not path.is_file():
        raise InputError("there is no such file. Check its name and folder.")
    if not path.stat().st_size:
        raise InputError(EMPTY)
    # Hospital systems give this name to anything that Excel opens.
    if path.suffix.lower() == ".xls" and is_text(path):
        return read_delimited
    return _READERS.get(path.suffix.lower(), read_delimited)


def _read_grid(path: Path, source: Source) -> Grid:
    reader, stat = _reader(path), path.stat()
    check_size(size=stat.st_size, picking=source.picks and reader is not read_workbook)
    if source.picks and stat.st_size > _SLOW_BYTES and reader in (read_star, read_delimited):
        settings = source.model_dump_json(
            exclude={"columns", "date_order", "decimal", "unreadable_as_missing"}
        )
        return _last_streamed(path.resolve(), settings, (stat.st_mtime_ns, stat.st_size))
    return tidy(reader(path, source, False))


@lru_cache(maxsize=1)
def _last_streamed(path: Path, settings: str, version: tuple[int, int]) -> Grid:
    """Kept so that correcting a column does not mean another pass over a national file."""
    return tidy(_reader(path)(path, Source.model_validate_json(settings), False))


def _typed(field: Field, conventions: Conventions) -> TypedColumn:
    return TypedColumn(field, conventions.source.columns.get(field.name, ColumnSpec()), conventions)


def _typed_columns(grid: Grid, source: Source) -> Iterator[TypedColumn]:
    conventions, names = Conventions(grid, source), {field.name for field in grid.fields}
    for field in grid.fields:
        yield (column := _typed(field, conventions))
        for part in pressure_parts(field, column.spec) if column.pressure else ():
            if part.name not in names:
                yield _typed(part, conventions)


def _read_column(typed: TypedColumn, grid: Grid, source: Source) -> tuple[np.ndarray, Column, list[Note]]:
    parsed, absent = typed.parse()
    accept = typed.spec.unreadable_as_missing or source.unreadable_as_missing
    return parsed.values.take(typed.field.cells.codes), *account(typed, parsed, absent, grid.rows, accept)


def _picked_rows(grid: Grid, source: Source) -> Grid:
    if not source.keep_rows:
        return grid
    conventions, keep = Conventions(grid, source), np.ones(len(grid.rows), dtype=bool)
    fields = {level_key(field.name): field for field in grid.fields}
    unreadable: set[int] = set()
    for rule in source.keep_rows:
        if (field := fields.get(level_key(rule.column))) is None:
            raise InputError(f"it has no column {quoted(rule.column)} to pick rows by.")
        values, column, _ = _read_column(_typed(field, conventions), grid, source)
        unreadable |= column.unreadable.keys()
        if column.ambiguous:
            raise InputError(f"its rows cannot be filtered yet. {column.problem}")
        keep &= passing(pd.Series(values, name=field.name), rule)
    by = " and ".join(dict.fromkeys(rule.column for rule in source.keep_rows))
    if not keep.any():
        raise InputError(f"no row passes the filter on {by}. Widen the filter.")
    sentence = f"Kept {keep.sum():,} of {counted(len(keep), 'row')}, picked by {by}."
    if unreadable:
        sentence += f" Among those left out, that value is unreadable in {name_rows(sorted(unreadable))}."
    note = Note(kind="picked", count=int((~keep).sum()), sentence=sentence)
    return replace(grid.take(keep), notes=[*grid.notes, note])
