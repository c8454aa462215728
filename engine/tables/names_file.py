"""Formats that keep their column names or value labels in a second file."""

from pathlib import Path

_NAMES_FOR = {".dat": (".htm", ".html"), ".sas7bdat": (".sas7bcat",)}
NAMES_SUFFIXES = tuple(suffix for suffixes in _NAMES_FOR.values() for suffix in suffixes)


def names_file_beside(path: Path) -> Path | None:
    suffixes = _NAMES_FOR.get(path.suffix.lower(), ())
    siblings = sorted(path.parent.iterdir()) if suffixes else []
    alike = (each for each in siblings if each.stem.lower() == path.stem.lower())
    return next((each for each in alike if each.suffix.lower() in suffixes), None)
