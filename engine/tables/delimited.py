"""CSV and TSV files, plain or gzipped."""

import csv
import gzip
import io
import re
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables import limits
from engine.tables.grid import Cells, Field, Grid
from engine.tables.layout import HEAD_ROWS, find_header, skipped
from engine.tables.table import Note, counted, name_rows

ENCODINGS = {
    "utf_8": "Unicode (UTF-8)",
    "utf_16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows)",
    "latin_1": "Western European (Latin-1)",
    "mac_roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Chinese (simplified)",
    "big5": "Chinese (traditional)",
    "cp949": "Korean",
}
_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 2**21
_SNIFFED_CHARACTERS = 2**13


def read_text(path: Path, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        # Measured before it is kept, since a small archive can unpack to more than the memory.
        file.seek(limits.MAX_BYTES)
        if file.read(1):
            limits.check_size(size=file.tell())
        file.seek(0)
        data = file.read()
    candidates = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    # Lab symbols look like noise to the library's ranking, so it is lenient and UTF-8 comes first.
    found = from_bytes(data, cp_isolation=candidates, threshold=np.inf if encoding else 0.5)
    match = min(found, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise InputError(
            f"it is not a table of {encoding or 'Unicode or Western European'} text. "
            "Choose its encoding, or save it as CSV UTF-8."
        )
    return str(match)


def read_delimited(path: Path, source: Source) -> Grid:
    text = read_text(path, source.encoding)
    start = text[:_HEAD_CHARACTERS]
    if start.count("\0") > len(start) / 500 or re.match(
        r'\s*(\{\s*"|\[\s*[\[{]|<[?!a-z]+[ >]|%PDF|\{\\rtf)', start
    ):
        raise InputError("it is not a table of rows and columns. Save it as CSV or as an Excel workbook.")
    declared = re.match(r"sep=(.)\s", start)
    delimiter = declared[1] if declared else _delimiter(start)
    wanted = max(HEAD_ROWS, source.header_row or 0)
    head = list(islice(csv.reader(io.StringIO(start, newline=""), delimiter=delimiter), wanted))
    if declared:
        head[0] = []
    header = find_header(head, source.header_row)
    columns, rows, notes = split_rows(text, delimiter, len(head[header]), skip=header + 1)
    fields = [Field(name, cells) for name, cells in zip(head[header], columns, strict=True)]
    return Grid(fields, rows, skipped(range(1, header + 1), "above the column names") + notes, delimiter)


def _delimiter(start: str) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    lines = start.splitlines()[:HEAD_ROWS]
    if lines[1:] and "," not in lines[0] and all(re.fullmatch(r"[-\d,]*", line) for line in lines[1:]):
        return ";"  # one column, with decimal commas
    sample = "\n".join(line[: _SNIFFED_CHARACTERS // 16] for line in lines)
    dialects = {mark: SimpleDialect(mark, '"', "") for mark in _DELIMITERS if mark in sample}
    if len(dialects) < 2:
        return next(iter(dialects), ",")
    scores = ConsistencyDetector().compute_consistency_scores(sample, list(dialects.values()))
    return max(dialects, key=lambda mark: scores[dialects[mark]].Q or 0)


def split_rows(
    text: str, delimiter: str, width: int, skip: int = 0, quotes: bool = True
) -> tuple[list[Cells], np.ndarray, list[Note]]:
    """The columns and row numbers of all but the first `skip` rows."""
    limits.check_size(columns=width)
    if _lines(text) * width > limits.MAX_CELLS or _lines(text) > limits.MAX_ROWS:
        limits.check_size(rows=_lines(re.sub('"[^"]*"', "", text) if quotes else text) - skip, columns=width)
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    # An unclosed quote swallows this last empty row, which is how it is noticed.
    ending = ("" if text.endswith(("\n", "\r")) else "\n") + delimiter * (width - 1) + "\n"
    batches, total = [], 0
    for batch in arrow_csv.open_csv(
        pa.BufferReader(text.encode() + ending.encode()),
        # Arrow numbers the ragged rows only when it reads on one thread.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            quote_char='"' if quotes else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ):
        batches.append(batch)
        total += batch.num_rows
        limits.check_size(rows=total + len(ragged) - skip - 1, columns=width)
    last = total + len(ragged)
    if last in ragged or batches[-1].column(width - 1)[-1].as_py():
        raise InputError(f'a quotation mark (") opens in row {last} and never closes. Correct that row.')
    table = pa.Table.from_batches(batches)
    numbers = np.arange(1, last + 1)
    order = np.concatenate([np.delete(numbers, [row - 1 for row in ragged]), np.fromiter(ragged, int)])
    mended, notes = _mend({row: line for row, line in ragged.items() if row > skip}, delimiter, width)
    if mended:
        padded = [mended.get(row, [""] * width) for row in ragged]
        extra = pa.table([pa.array(column) for column in zip(*padded, strict=True)], names=names)
        table = pa.concat_tables([table, extra]).take(order.argsort()[skip:-1])
    else:
        table = table.slice(skip - len(ragged), last - skip - 1)
    return [Cells.of(column) for column in table.columns], numbers[skip:-1], notes


def _lines(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _mend(ragged: dict[int, str], delimiter: str, width: int) -> tuple[dict[int, list[str]], list[Note]]:
    """Some programs drop or add empty cells at the end of a row; any other surplus has shifted values."""
    mended, short = {}, []
    for row, cells in zip(ragged, csv.reader(ragged.values(), delimiter=delimiter), strict=True):
        if "".join(cells[width:]).strip():
            raise InputError(
                f"row {row} has {len(cells)} cells but there are {counted(width, 'column name')}. Put "
                f"quotation marks around any value that contains {delimiter!r}, or add the missing name."
            )
        if 1 < len(cells) < width:
            short.append(row)
        mended[row] = (cells + [""] * width)[:width]
    sentence = f"Filled the end of {counted(len(short), 'short row')} with blanks ({name_rows(short)})."
    return mended, [Note(kind="short-rows", count=len(short), sentence=sentence)] if short else []
