"""Turns the errors of the formats' libraries into a cause and a remedy."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from python_calamine import PasswordError

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables.limits import MAX_CELLS

_ZIP, _COMPOUND = b"PK", b"\xd0\xcf\x11\xe0"
# Advice that needs a reading setting, and what can be done to the file in its place.
_IN_THE_FILE = {
    r"Mark (that word|those words) as missing, or correct the file": "Correct or empty those cells",
    r"Correct the file, or treat those dates as missing|Choose the date order|Say whether to swap them back": (
        "Write the dates as 2024-12-31"
    ),
    r"Choose the decimal mark": "Write it with a decimal point and no thousands separator",
    r"Choose its encoding[^.]*": "Save it as CSV UTF-8",
    r", or set the header row [^.]*": "",
    r"Pick (the|fewer) columns[^.]*": "Export only what is needed",
}


def advising_for(source: Source, message: str) -> str:
    for control, remedy in () if source.adjustable else _IN_THE_FILE.items():
        message = re.sub(control, remedy, message)
    return message


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def is_text(path: Path) -> bool:
    """It starts as no workbook does."""
    return not _start(path).startswith((_ZIP, _COMPOUND))


@contextmanager
def refusing(path: Path, source: Source) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # A library's own text is never passed on, since it can quote a patient's row.
        raise InputError(advising_for(source, f"{path.name}: {_cause(error, path)}")) from None


def _cause(error: Exception, path: Path) -> str:
    said, suffix = str(error).lower(), path.suffix.lower()
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        return f"it cannot be opened ({error.strerror}). Close it, or check who may read it."
    if isinstance(error, MemoryError):
        return "it does not fit in memory. Pick fewer columns to read."
    if said.startswith("cell limit exceeded"):
        return (
            f"a sheet is over the limit of {MAX_CELLS:,} cells. Delete any stray cell far from the table, "
            "or export only what the study needs."
        )
    if isinstance(error, UnicodeError) or "encoding" in said or "character set" in said:
        return (
            "its text is not in the encoding that was tried. Choose its encoding, such as Western European."
        )
    if isinstance(error, PasswordError):
        return "it is protected by a password. Open it in Excel, and save a copy without one."
    if "straddl" in said or "field limit" in said:
        return 'a row is longer than 16 MB, as when a quotation mark (") never closes. Correct that row.'
    if isinstance(error, EOFError) or (_start(path).startswith(_ZIP) and not zipfile.is_zipfile(path)):
        return "it is cut short, as when a copy or download stops early. Copy it again."
    return f"it is damaged, or not a {suffix} file. Export it again, or save it as CSV."
