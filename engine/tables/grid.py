"""What every file format is reduced to: named columns of text, each distinct spelling held once."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.recipe.sources import ColumnType, DateOrder
from engine.tables.table import Ask, Note

# Spaces of every width, control characters, zero-width marks and the byte-order mark.
PADDING = "".join(map(chr, [*range(0x21), *range(0x7F, 0xA1), *range(0x2000, 0x2010)])) + "\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Cells:
    """One column: row `i` holds `texts[codes[i]]`. Parsing `texts` parses the column."""

    texts: pd.Series
    codes: np.ndarray
    counts: np.ndarray
    trimmed: int = 0

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> Cells:
        if not pa.types.is_dictionary(column.type):
            column = pc.fill_null(column, "").dictionary_encode()
        encoded = pa.chunked_array(column).combine_chunks()
        raw, codes = encoded.dictionary, encoded.indices.to_numpy()
        texts = pc.utf8_trim(raw, PADDING)
        if pc.any(pc.starts_with(texts, '="')).as_py():
            # Exports write ="007" to stop a spreadsheet dropping the zeros.
            texts = pc.replace_substring_regex(texts, '^="(.*)"$', r"\1")
        counts = np.bincount(codes, minlength=len(raw))
        trimmed = int(counts[pc.not_equal(raw, texts).to_numpy(zero_copy_only=False)].sum())
        return cls(pd.Series(texts, dtype="str"), codes, counts, trimmed)

    def at(self, row: int) -> str:
        return self.texts.iat[self.codes[row]]

    def among(self, texts: object) -> np.ndarray:
        """For each row, whether it holds one of these texts."""
        return self.texts.isin(texts).to_numpy()[self.codes]

    def take(self, keep: np.ndarray) -> Cells:
        codes = self.codes[keep]
        counts = np.bincount(codes, minlength=len(self.texts))
        used = counts > 0
        renumbered = (used.cumsum() - 1).astype(codes.dtype)
        return Cells(self.texts[used].reset_index(drop=True), renumbered[codes], counts[used], self.trimmed)

    def count(self, which: np.ndarray) -> int:
        """How many cells hold the texts picked by this mask."""
        return int(self.counts[which].sum())


@dataclass(frozen=True)
class Field:
    """A column under its header, with whatever the file declares about it."""

    name: str
    cells: Cells
    label: str | None = None
    type: ColumnType | None = None
    value_labels: dict[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    unit: str | None = None
    date_order: DateOrder | None = None
    # The file stores real numbers here, so a point is always a decimal point.
    stored: bool = False
    part_of: str | None = None
    ask: Ask | None = None


@dataclass(frozen=True)
class Grid:
    """`rows` holds the number under which the user sees each row."""

    fields: list[Field]
    rows: np.ndarray
    notes: list[Note] = field(default_factory=list)
    delimiter: str | None = None
    bad_rows: dict[int, str] = field(default_factory=dict)
    other_sheets: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of_names(cls, names: list[str]) -> Grid:
        return cls([Field(name, Cells.of(pa.array([], pa.string()))) for name in names], np.arange(0))

    def take(self, keep: np.ndarray) -> Grid:
        if keep.all():
            return self
        fields = [replace(each, cells=each.cells.take(keep)) for each in self.fields]
        return replace(self, fields=fields, rows=self.rows[keep])


def matches(texts: pd.Series, pattern: str) -> np.ndarray:
    """Which texts match as a whole, in any letter case."""
    found = pc.match_substring_regex(pa.array(texts), f"^(?:{pattern})$", ignore_case=True)
    return found.to_numpy(zero_copy_only=False).copy()
