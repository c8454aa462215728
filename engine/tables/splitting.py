"""Splits delimited text into columns with Arrow, a stretch at a time, keeping only the columns wanted."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables import limits
from engine.tables.grid import Cells, Field, Grid
from engine.tables.picking import picked_positions
from engine.tables.table import Note
from engine.text import counted, name_rows

_LONGEST_ROW = 2**24
csv.field_size_limit(_LONGEST_ROW)


class _OpenQuote(Exception):
    """Holds the number of the row in which a quotation mark opens."""


@dataclass
class Splitter:
    """Reads one text. Its first `skip` rows are the header and what stands above it."""

    names: list[str]
    delimiter: str
    source: Source
    skip: int = 0
    quotes: bool = True
    _done: int = 0
    _short: list[int] = field(default_factory=list)
    _bad: dict[int, str] = field(default_factory=dict)

    def grid(self, stretches: Iterable[str]) -> Grid:
        kept = picked_positions(self.names, self.source)
        limits.check_size(columns=len(kept))
        parts: list[list[pa.Array]] = [[] for _ in kept]
        pending, opened = "", 0
        for stretch in stretches:
            try:
                table = self._split(pending + stretch, kept)
            except _OpenQuote as quote:
                # A cell with line breaks may run on into the next stretch, but no further.
                if opened == quote.args[0]:
                    break
                pending, opened = pending + stretch, quote.args[0]
                continue
            pending = ""
            for part, column in zip(parts, table.columns, strict=True):
                part += column.dictionary_encode().chunks
        if pending:
            raise InputError(
                f'a quotation mark (") opens in row {opened} and never closes. Correct that row.'
            )
        kind = pa.dictionary(pa.int32(), pa.string())
        fields = [Field(self.names[at], Cells.of(pa.chunked_array(parts.pop(0), kind))) for at in kept]
        short = self._short
        sentence = f"Filled the end of {counted(len(short), 'short row')} with blanks ({name_rows(short)})."
        notes = [Note(kind="short-rows", count=len(short), sentence=sentence)] if short else []
        return Grid(fields, np.arange(self.skip, self._done) + 1, notes, self.delimiter, self._bad)

    def _check(self, rows: int, columns: int) -> None:
        limits.check_size(
            rows=self._done + rows - self.skip, columns=columns, picking=bool(self.source.keep_rows)
        )

    def _split(self, text: str, kept: list[int]) -> pa.Table:
        if _lines(text) * len(kept) > limits.MAX_CELLS or _lines(text) > limits.MAX_ROWS:
            self._check(_lines(re.sub('"[^"]*"', "", text) if self.quotes else text), len(kept))
        ragged: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number] = row.text
            return "skip"

        width = len(self.names)
        wanted, final = [str(at) for at in kept], str(width - 1)
        # An unclosed quote swallows this last empty row, which is how it is noticed.
        ending = ("" if text.endswith(("\n", "\r")) else "\n") + self.delimiter * (width - 1) + "\n"
        types = dict.fromkeys([*wanted, final], pa.string())
        batches, total = [], 0
        for batch in arrow_csv.open_csv(
            pa.BufferReader(text.encode() + ending.encode()),
            # Arrow numbers the ragged rows only when it reads on one thread.
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(width))), use_threads=False, block_size=_LONGEST_ROW
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char='"' if self.quotes else False,
                newlines_in_values=self.quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
        ):
            batches.append(batch)
            total += batch.num_rows
            self._check(total + len(ragged) - 1, len(kept))
        last = total + len(ragged)
        if last in ragged or batches[-1].column(final)[-1].as_py():
            raise _OpenQuote(self._done + last)
        table, skip = pa.Table.from_batches(batches).select(wanted), max(self.skip - self._done, 0)
        if any(row > skip for row in ragged):
            rows = [self._mended(self._done + row, line) for row, line in ragged.items()]
            extra = pa.table([pa.array([cells[at] for cells in rows]) for at in kept], names=wanted)
            places = np.fromiter(ragged, int) - 1
            order = np.concatenate([np.delete(np.arange(last), places), places])
            table = pa.concat_tables([table, extra]).take(order.argsort()[skip:-1])
        else:
            table = table.slice(skip - len(ragged), last - skip - 1)
        self._done += last - 1
        return table

    def _mended(self, row: int, line: str) -> list[str]:
        """Some programs drop or add empty cells at the end of a row; any other surplus has shifted values."""
        width = len(self.names)
        cells = (
            next(csv.reader([line], delimiter=self.delimiter)) if self.quotes else line.split(self.delimiter)
        )
        if row > self.skip and "".join(cells[width:]).strip():
            fault = (
                f"row {row} has {len(cells)} cells but there are {counted(width, 'column name')}. Put "
                f"quotation marks around any value that contains {self.delimiter!r}, or add the missing name."
            )
            if not self.source.keep_bad_rows:
                raise InputError(fault)
            self._bad[row], cells = f"R{fault[1:]}", cells[:1]
        if row > self.skip and 1 < len(cells) < width:
            self._short.append(row)
        return (cells + [""] * width)[:width]


def _lines(text: str) -> int:
    return text.count("\n") or text.count("\r")
