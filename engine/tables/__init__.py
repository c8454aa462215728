"""From a file to a typed table, with a receipt for everything that was changed on the way."""

from engine.tables.categories import as_categories, level_finder, level_key
from engine.tables.limits import MAX_BYTES, MAX_COLUMNS, MAX_ROWS
from engine.tables.lookup import find
from engine.tables.names_file import NAMES_SUFFIXES, names_file_beside
from engine.tables.numbers import typed_number
from engine.tables.reader import SUFFIXES, column_names, read_table
from engine.tables.star import starts_like_star
from engine.tables.table import Answer, Ask, Column, Note, Table
from engine.tables.texts import ENCODINGS
from engine.tables.workbook import sheet_names

__all__ = [
    "ENCODINGS",
    "MAX_BYTES",
    "MAX_COLUMNS",
    "MAX_ROWS",
    "NAMES_SUFFIXES",
    "SUFFIXES",
    "Answer",
    "Ask",
    "Column",
    "Note",
    "Table",
    "as_categories",
    "column_names",
    "find",
    "level_finder",
    "level_key",
    "names_file_beside",
    "read_table",
    "sheet_names",
    "starts_like_star",
    "typed_number",
]
