"""The one way in: a source becomes a typed table, or a plain message."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from engine.errors import InputError
from engine.recipe.sources import ColumnSpec, Source
from engine.tables.columns import TypedColumn
from engine.tables.conventions import Conventions
from engine.tables.delimited import read_delimited
from engine.tables.grid import Field, Grid
from engine.tables.layout import EMPTY, tidy
from engine.tables.limits import MAX_CELLS, check_size
from engine.tables.pressures import pressure_parts
from engine.tables.receipt import account
from engine.tables.redcap import mend_redcap
from engine.tables.star import read_star
from engine.tables.table import Table
from engine.tables.typed_files import PACKAGE_FORMATS, read_package_file, read_parquet
from engine.tables.workbook import WORKBOOK_SUFFIXES, read_workbook

_READERS: dict[str, Callable[[Path, Source], Grid]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".gz"), read_delimited),
    **dict.fromkeys(WORKBOOK_SUFFIXES, read_workbook),
    **dict.fromkeys(PACKAGE_FORMATS, read_package_file),
    ".parquet": read_parquet,
    ".dat": read_star,
}
SUFFIXES = tuple(_READERS)


def read_table(source: Source, folder: Path = Path()) -> Table:
    """Raises InputError if the file is no table. A column that is in doubt has a `problem` instead."""
    grid = _read_grid(source, folder)
    # Arrow would hold on to the memory that the file's text took, several times the table's own.
    pa.default_memory_pool().release_unused()
    conventions = Conventions(grid, source)
    values, columns, receipt = {}, {}, list(grid.notes)
    for typed in _typed_columns(grid, source, conventions):
        field, spec = typed.field, typed.spec
        parsed, absent = typed.parse()
        accept = spec.unreadable_as_missing or source.unreadable_as_missing
        columns[field.name], notes = account(typed, parsed, absent, grid.rows, accept)
        values[field.name] = parsed.values.take(field.cells.codes)
        receipt += notes
    return Table(pd.DataFrame(values, index=pd.Index(grid.rows, name="row")), columns, tuple(receipt))


def _typed_columns(grid: Grid, source: Source, conventions: Conventions) -> Iterator[TypedColumn]:
    def typed(field: Field) -> TypedColumn:
        return TypedColumn(field, source.columns.get(field.name, ColumnSpec()), conventions)

    names = {field.name for field in grid.fields}
    for column in map(typed, grid.fields):
        yield column
        if column.pressure:
            yield from (
                typed(part) for part in pressure_parts(column.field, column.spec) if part.name not in names
            )


def _read_grid(source: Source, folder: Path) -> Grid:
    path = folder / source.path
    if source.names_file:
        source = source.changed(names_file=str(folder / source.names_file))
    try:
        if not path.is_file():
            raise InputError("there is no such file. Check its name and folder.")
        check_size(size=path.stat().st_size)
        if not path.stat().st_size:
            raise InputError(EMPTY)
        return mend_redcap(tidy(_READERS.get(path.suffix.lower(), read_delimited)(path, source)))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except PermissionError:
        raise InputError(f"{path.name}: it cannot be opened. Close it, or check who may read it.") from None
    except MemoryError:
        raise InputError(
            f"{path.name}: it does not fit in memory. Export only what the study needs."
        ) from None
    except Exception as error:
        if str(error).startswith("Cell limit exceeded"):
            raise InputError(
                f"{path.name}: a sheet is over the limit of {MAX_CELLS:,} cells. Delete any stray cell far "
                "from the table, or export only what the study needs."
            ) from None
        # Each format's library has errors of its own, and their text can quote a patient's row.
        raise InputError(
            f"{path.name}: it is damaged, protected by a password, or not a {path.suffix} table. "
            "Export it again, or save it as CSV."
        ) from None
