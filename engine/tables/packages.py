"""Files of the statistical packages: SPSS, SAS and Stata."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.recipe.sources import ColumnSpec, Source
from engine.tables.grid import Cells, Field, Grid, matches
from engine.tables.limits import check_size
from engine.tables.names_file import names_file_beside
from engine.tables.numbers import is_plain
from engine.tables.picking import picked_positions
from engine.tables.table import Note
from engine.tables.texts import codec_name
from engine.tables.typed_files import cells_of
from engine.text import counted

PACKAGE_FORMATS = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}

# A date or a duration is stored as a plain number, and only its display format says what it counts.
# Each pattern gives the unit, and the day from which a date counts; a duration has none.
_SAS = (
    (
        r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(E|B|IS)8601D[NTXZ]|NLDATM\w*|EURDFDT",
        "s",
        "1960-01-01",
    ),
    (r"TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(E|B|IS)8601(T[MXZ]|LZ)|NLTIM(E|AP)", "s", None),
    (
        r"(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|DATE|DAY|DOWNAME|JUL(DAY|IAN)|MON(NAME|TH|YY)|QTRR?|YEAR"
        r"|YYMON|(WEEK|WORD)DAT[EX]|WEEKDAY|(E|B|IS)8601DA|NLDATE\w*|EURDF(DD|DE|MY|WDX|WKX)",
        "D",
        "1960-01-01",
    ),
)
_IN_AN_HOUR = {"s": 3_600, "ms": 3_600_000}
_CLOCKS = {
    "sav": (("[AEJS]?DATE|DATETIME|YMDHMS|(Q|MO|WK)YR", "s", "1582-10-14"), ("[DM]?TIME", "s", None)),
    "dta": (
        (r"%-?t[cC][HhMmSs:._aApP]+", "ms", None),
        (r"%-?t[cC].*", "ms", "1960-01-01"),
        (r"%-?t?d.*", "D", "1960-01-01"),
        (r"%-?tm.*", "M", "1960-01"),
        (r"%-?tq.*", "3M", "1960-01"),
        (r"%-?th.*", "6M", "1960-01"),
    ),
    "sas7bdat": _SAS,
    "xport": _SAS,
}


def read_package_file(path: Path, source: Source, names_only: bool = False) -> Grid:
    import pyreadstat

    kind = PACKAGE_FORMATS[path.suffix.lower()]
    read = getattr(pyreadstat, f"read_{kind}")
    encoding = source.encoding and codec_name(source.encoding).replace("mac-roman", "macintosh")
    _, meta = read(path, metadataonly=True, encoding=encoding)
    names = [meta.column_names[at] for at in picked_positions(meta.column_names, source)]
    if names_only:
        return Grid.of_names(names)
    check_size(rows=meta.number_rows or 0, columns=len(names), picking=bool(source.keep_rows))
    # SPSS's declared missing values are kept for now, so that the receipt counts them.
    options: dict[str, Any] = {"user_missing": True} if kind == "sav" else {}
    frame, meta = read(path, encoding=encoding, usecols=names, disable_datetime_conversion=True, **options)
    formats = {name: _without_width(text or "") for name, text in meta.original_variable_types.items()}
    value_labels = meta.variable_value_labels
    if kind == "sas7bdat" and (catalogue := source.names_file or names_file_beside(path)):
        listed = pyreadstat.read_sas7bcat(catalogue, encoding=encoding)[1].value_labels
        by_format = {_without_width(key).upper(): labels for key, labels in listed.items()}
        value_labels = {name: by_format.get(key.upper(), {}) for name, key in formats.items()}
    fields, notes = [], []
    for name, values in frame.items():
        # Widened to double precision, a stored 7.33 would be 7.3299999 and fall in another band of a score.
        number = np.float32 if meta.readstat_variable_types[name] == "float" else np.float64
        gaps = meta.missing_ranges.get(name, [])
        declared = [code for gap in gaps for code in values[values.between(gap["lo"], gap["hi"])].unique()]
        field = Field(
            name,
            cells_of(
                pa.array(values.astype(number) if values.dtype.kind == "f" else values, from_pandas=True)
            ),
            label=meta.column_names_to_labels.get(name),
            value_labels={_code(code, number): label for code, label in value_labels.get(name, {}).items()},
            missing=tuple(_code(code, number) for code in declared),
            stored=True,
        )
        clock = next((each[1:] for each in _CLOCKS[kind] if re.fullmatch(each[0], formats[name])), None)
        if clock and not isinstance(values.dtype, pd.StringDtype):
            counts = values.mask(values.isin(declared)).to_numpy(dtype=float, na_value=np.nan)
            unit, epoch = clock
            if epoch is None:
                hours = counts / _IN_AN_HOUR[unit]
                field = replace(field, cells=cells_of(pa.array(hours, from_pandas=True)), missing=())
                count = int(np.count_nonzero(~np.isnan(hours)))
                sentence = f"{name}: read {counted(count, 'cell')} as a number of hours."
                notes.append(Note(column=name, kind="hours", count=count, sentence=sentence))
            elif source.columns.get(name, ColumnSpec()).type != "number":
                field = replace(field, cells=_dates(counts, unit, epoch), type="date", missing=())
        elif kind == "dta":
            field = replace(field, missing=_lettered_missing(field.cells.texts))
        fields.append(field)
    return Grid(fields, np.arange(1, len(frame) + 1), notes)


def _without_width(display_format: str) -> str:
    return display_format.rstrip("0123456789.")


def _code(value: float | str, number: type) -> str:
    return (
        value.strip()
        if isinstance(value, str)
        else cells_of(pa.array(np.array([value], number))).texts.iat[0]
    )


def _dates(counts: np.ndarray, unit: str, epoch: str) -> Cells:
    """A count beyond any calendar still gets a text, which is then named as no date."""
    codes, distinct = pd.factorize(counts)
    steps = np.floor(distinct.clip(-1e14, 1e14)).astype(np.int64).astype(f"timedelta64[{unit}]")
    texts = np.datetime_as_string(np.datetime64(epoch) + steps, "s" if unit.endswith("s") else "D")
    return Cells.of(pa.array(texts, pa.string()).take(pa.array(codes, mask=codes < 0)))


def _lettered_missing(texts: pd.Series) -> tuple[str, ...]:
    """Stata's missing values .a to .z, which some programs write into a column of numbers as bare letters."""
    letters, numbers = matches(texts, "(?-i:[a-z])"), is_plain(texts)
    numeric = (letters | numbers | texts.eq("")).all() and numbers.sum() > 3 * letters.sum()
    return tuple(texts[letters]) if numeric else ()
