"""Text for a terminal."""

import re
from typing import Any

Document = dict[str, Any]


def lines_of(*lines: str) -> str:
    # A file's own text must not send control codes to the terminal.
    return re.sub(r"[^\S \n]|[\x00-\x08\x0e-\x1f\x7f-\x9f]", " ", "\n".join(lines))


def table_of(header: list[str], rows: list[list[Any]]) -> str:
    cells = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells)
