"""The largest table that is read."""

from engine.errors import InputError

MAX_BYTES = 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
# Empty and repeated cells take next to no room in a file, but as much as any other in memory.
MAX_CELLS = 100_000_000


def check_size(*, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for found, limit, unit in (
        (size / 2**20, MAX_BYTES // 2**20, "MB, uncompressed"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if found > limit:
            raise InputError(f"it is over the limit of {limit:,} {unit}. Export only what the study needs.")
