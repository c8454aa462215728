"""The largest table that is read."""

from engine.errors import InputError

MAX_BYTES = 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
# Empty and repeated cells take next to no room in a file, but as much as any other in memory.
MAX_CELLS = 100_000_000
# A file that is picked from is never held whole, and its picked columns are held as codes until the rows are.
MAX_BYTES_PICKING = 20 * 2**30
MAX_CELLS_PICKING = 300_000_000


def check_size(*, size: int = 0, rows: int = 0, columns: int = 0, picking: bool = False) -> None:
    fewer, export = "Pick the columns and rows to read.", "Export only what the study needs."
    for found, limit, unit, advice in (
        (
            size / 2**20,
            (MAX_BYTES_PICKING if picking else MAX_BYTES) // 2**20,
            "MB, uncompressed",
            export if picking else f"Pick the columns to read from a text file, or e{export[1:]}",
        ),
        (rows, MAX_ROWS, "rows", export),
        (columns, MAX_COLUMNS, "columns", "Pick the columns to read."),
        (
            rows * columns,
            MAX_CELLS_PICKING if picking else MAX_CELLS,
            "cells",
            "Pick fewer columns." if picking else fewer,
        ),
    ):
        if found > limit:
            raise InputError(f"it is over the limit of {limit:,} {unit}. {advice}")
