"""Writing the files that a command was asked for."""

from pathlib import Path

from engine.cli.terminal import Document, lines_of
from engine.studies.files import replacing


def write_files(files: dict[Path, bytes]) -> Document:
    for path, content in files.items():
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return {"written": [str(path) for path in files]}


def written_text(document: Document) -> str:
    return lines_of(*(f"Wrote {path}" for path in document["written"]))
