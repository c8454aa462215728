"""Tables written as text: CSV, TSV and columns lined up with spaces."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables import asks
from engine.tables.arff import is_arff, read_arff
from engine.tables.grid import Grid
from engine.tables.identifiers import named_as_identifier
from engine.tables.layout import HEAD_ROWS, VALUE, find_header
from engine.tables.splitting import Splitter
from engine.tables.texts import Text, read_text

_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 2**21
_SNIFFED_CHARACTERS = 2**13
_WORD = re.compile(r'"[^"]*"|\S+')
_COUNTER_NAME = re.compile(r"|#|n[º°o]?\.?|num(ber|ero)?|index|seq|row|s\.? ?no\.?", re.IGNORECASE)


def read_delimited(path: Path, source: Source, names_only: bool = False) -> Grid:
    text = read_text(path, source.encoding, stream=source.picks or names_only)
    start = text.start[:_HEAD_CHARACTERS]
    _check_is_table(start)
    if is_arff(start):
        return read_arff("".join(text.stretches()))
    stretches = text.stretches()
    if declared := re.match(r"sep=(.)\s", start):
        delimiter = declared[1]
    elif width := _aligned_width(start, path):
        delimiter, stretches = "\t", _with_tabs(text, width)
        start = "\n".join("\t".join(_WORD.findall(line)) for line in _first_lines(start))
    else:
        delimiter = _delimiter(start)
    wanted = max(HEAD_ROWS, source.header_row or 0)
    head = list(islice(csv.reader(io.StringIO(start, newline=""), delimiter=delimiter), wanted))
    if declared:
        head[0] = []
    header = find_header(head, source.header_row)
    body = [row for row in head[header.rows :] if row]
    row_names = _has_row_names(header.names, body) if source.row_names is None else source.row_names
    names = ["", *header.names] if row_names else header.names
    grid = Splitter(names, delimiter, source, header.rows).grid([] if names_only else stretches)
    if (
        row_names
        and source.row_names is None
        and not source.keep_columns
        and not grid.fields[-1].cells.texts.any()
    ):
        grid.fields[0] = replace(grid.fields[0], ask=asks.row_names(header.names[0]))
    return replace(grid, notes=[*([] if source.encoding else text.notes()), *header.notes, *grid.notes])


def _check_is_table(start: str) -> None:
    if re.match(r"\s*<[?!a-z]+[ >]", start, re.IGNORECASE):
        raise InputError(
            "it is a web page or XML, not a table of rows and columns. Open it in Excel, and save it as an "
            "Excel Workbook (.xlsx)."
        )
    if start.count("\0") > len(start) / 500 or re.match(r'\s*(\{\s*"|\[\s*[\[{]|%PDF|\{\\rtf)', start):
        raise InputError("it is not a table of rows and columns. Save it as CSV or as an Excel workbook.")


def _first_lines(start: str) -> list[str]:
    return re.split("\r\n?|\n", start, maxsplit=HEAD_ROWS)[:HEAD_ROWS]


def _delimiter(start: str) -> str:
    lines = start.splitlines()[:HEAD_ROWS]
    if lines[1:] and "," not in lines[0] and all(re.fullmatch(r"[-\d,]*", line) for line in lines[1:]):
        return ";"  # one column, with decimal commas
    sample = "\n".join(line[: _SNIFFED_CHARACTERS // 16] for line in lines)
    if len(marks := [mark for mark in _DELIMITERS if mark in sample]) < 2:
        return next(iter(marks), ",")
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = {mark: SimpleDialect(mark, '"', "") for mark in marks}
    scores = ConsistencyDetector().compute_consistency_scores(sample, list(dialects.values()))
    return max(dialects, key=lambda mark: scores[dialects[mark]].Q or 0)


def _aligned_width(start: str, path: Path) -> int:
    """The number of cells in a row, if only spaces part them; otherwise 0."""
    lines = [line for line in _first_lines(start) if line.strip()]
    if len(lines) < 2 or any(mark in lines[0] for mark in _DELIMITERS):
        return 0
    names, *rows = map(_WORD.findall, lines)
    # "Heart rate" over "70 bpm" is one column.
    fewest = 3 if path.suffix.lower() == ".csv" else 2
    width = max(map(len, rows))
    regular = 2 * sum(len(row) == width for row in rows) > len(rows)
    numeric = any(VALUE.fullmatch(cell) for cell in rows[0])
    return width if regular and numeric and len(names) >= fewest and width - len(names) in (0, 1) else 0


def _with_tabs(text: Text, width: int) -> Iterator[str]:
    number, named = 0, False
    for stretch in text.stretches():
        rows = [_WORD.findall(line) for line in stretch.splitlines()]
        for row in rows:
            number += 1
            if row and named and len(row) != width:
                raise InputError(
                    f"its columns are separated by spaces, and row {number} has {len(row)} values where the others "
                    f"have {width}. Write NA in each empty cell, or save it as CSV."
                )
            named = named or bool(row)
        yield "\n".join(map("\t".join, rows)) + "\n"


def _has_row_names(names: list[str], body: list[list[str]]) -> bool:
    """R writes a row's name before its values, and no header above it."""
    if len(body) < 3 or any(len(row) != len(names) + 1 for row in body):
        return False
    firsts = [row[0].strip() for row in body]
    counting = all(first.isdecimal() and len(first) < 10 for first in firsts) and all(
        int(one) < int(other) for one, other in pairwise(firsts)
    )
    # The first name may well head these values, with the name that is missing further along.
    first = names[0].strip()
    if _COUNTER_NAME.fullmatch(first) or named_as_identifier(first, pd.Series(firsts, dtype="str")):
        return False
    if any(row[-1].strip() for row in body):
        return counting or (len(set(firsts)) == len(firsts) and not any(map(VALUE.fullmatch, firsts)))
    # Other programs end each row with a delimiter, so only R's own numbering counts.
    return counting and int(firsts[0]) <= 1
