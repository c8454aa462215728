"""The text of a file, plain or packed, whole or a stretch at a time."""

import codecs
import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np

from engine.errors import InputError
from engine.tables import limits
from engine.tables.table import Note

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
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".arff")
STRETCH = 2**24


@dataclass(frozen=True)
class Text:
    """`start` is the whole text, unless the rest is still to be read from `streamed`."""

    start: str
    encoding: str
    streamed: Path | None = None

    def stretches(self) -> Iterator[str]:
        """The whole text, in parts that end where a line does."""
        if self.streamed is None:
            yield self.start
            return
        encoding = "utf_8_sig" if self.encoding == "utf_8" else self.encoding
        with _unpacked(self.streamed) as file, io.TextIOWrapper(file, encoding, newline="") as text:
            size = 0
            while stretch := text.read(STRETCH) + text.readline(STRETCH):
                size += len(stretch)
                limits.check_size(size=size, picking=True)
                yield stretch

    def notes(self) -> list[Note]:
        if self.encoding.startswith("utf"):
            return []
        name = ENCODINGS.get(self.encoding, self.encoding)
        sentence = f"Read the text as {name}. If words look garbled, choose another encoding."
        return [Note(kind="encoding", count=1, sentence=sentence)]


def codec_name(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f'there is no encoding called "{encoding}". Name one such as cp1252.') from None


def read_text(path: Path, encoding: str | None, stream: bool = False) -> Text:
    from charset_normalizer import from_bytes

    with _unpacked(path) as file:
        if not stream:
            # Measured before it is kept, since a small archive can unpack to more than the memory.
            file.seek(limits.MAX_BYTES)
            if file.read(1):
                limits.check_size(size=file.tell())
            file.seek(0)
        data = file.read(STRETCH if stream else -1)
        more = bool(file.read(1))
    if more:
        # Cut after a line, and not inside a character.
        data = data[: data.rfind(b"\n") + 1 + data.startswith(b"\xff\xfe") or None]
    candidates = [codec_name(encoding)] if encoding else ["utf_8", "utf_16", "cp1252"]
    # Lab symbols look like noise to the library's ranking, so it is lenient and UTF-8 comes first.
    found = from_bytes(data, cp_isolation=candidates, threshold=np.inf if encoding else 0.5)
    match = min(found, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise InputError(
            f"it is not a table of {encoding or 'Unicode or Western European'} text. "
            "Choose its encoding, or save it as CSV UTF-8."
        )
    return Text(str(match), match.encoding, path if more else None)


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            yield cast(IO[bytes], file)
        return
    with zipfile.ZipFile(path) as archive:
        # A Mac adds hidden files of its own.
        members = [m for m in archive.infolist() if not m.is_dir() and Path(m.filename).name[:1] != "."]
        if len(members) != 1 or Path(members[0].filename).suffix.lower() not in TEXT_SUFFIXES:
            raise InputError("it does not hold just one CSV file. Unzip it, and use the files inside.")
        if members[0].flag_bits & 1:
            raise InputError("it is protected by a password. Unzip it, and use the file inside.")
        with archive.open(members[0]) as member:
            yield member
