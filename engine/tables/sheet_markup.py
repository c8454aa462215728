"""What the workbook library does not tell: which cells show a percentage, or a formula with no saved value."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from engine.errors import InputError
from engine.text import quoted

Place = tuple[int, int]

_CELL = rb'c (?=[^>]*?\br="([A-Z]+)(\d+)")'
# From the private-use block, so that no one has typed it.
PERCENT = "\ue025"
_BUILT_IN_PERCENT = {"9", "10"}
# The library lays a sheet out as one rectangle, which costs memory for each cell, empty or not.
_SMALL_AREA = 2_000_000
_LEAST_FILLED_SHARE = 0.005


@dataclass(frozen=True)
class Markup:
    """One sheet of an .xlsx workbook. A sheet of any other format has none."""

    xml: bytes = b""
    percent_styles: tuple[int, ...] = ()

    @classmethod
    def of(cls, archive: zipfile.ZipFile, sheet: str) -> Markup:
        def elements(member: str, path: str) -> list[ElementTree.Element]:
            present = member in archive.namelist()
            return ElementTree.fromstring(archive.read(member)).findall(path) if present else []

        links = {
            value
            for element in elements("xl/workbook.xml", "{*}sheets/{*}sheet")
            for key, value in element.items()
            if element.get("name") == sheet and key.endswith("}id")
        }
        targets = (
            e.get("Target", "") for e in elements("xl/_rels/workbook.xml.rels", "*") if e.get("Id") in links
        )
        member = str(PurePosixPath("/xl", next(targets, ""))).lstrip("/")
        if member not in archive.namelist():
            return cls()
        percent = _BUILT_IN_PERCENT | {
            element.get("numFmtId", "")
            for element in elements("xl/styles.xml", "{*}numFmts/{*}numFmt")
            if _multiplies(element.get("formatCode", ""))
        }
        styles = enumerate(elements("xl/styles.xml", "{*}cellXfs/{*}xf"))
        xml = archive.read(member)
        if prefix := re.search(rb"<(\w+:)sheetData", xml[: 2**16]):
            xml = xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
        return cls(xml, tuple(at for at, style in styles if style.get("numFmtId") in percent))

    def percentages(self) -> Iterator[Place]:
        styles = "|".join(map(str, self.percent_styles)).encode()
        return self._places(rb'[^>]*?\bs="(?:%b)"' % styles) if styles else iter(())

    def unsaved_formulas(self) -> Iterator[Place]:
        if not re.search(rb"<f[ >]", self.xml):
            return iter(())
        return self._places(rb'(?![^>]*t="str")[^>]*><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')

    def check_for_stray_cells(self, sheet: str) -> None:
        declared = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)', self.xml[: 2**12])
        # The declared extent counts cells that are only formatted, so it can clear a sheet but not condemn it.
        if declared and (_column(declared[1]) + 1) * int(declared[2]) <= max(_SMALL_AREA, len(self.xml)):
            return
        filled = list(self._places(rb"[^>]*(?<!/)>(?!</c>)"))
        rows, columns = (max((place[axis] for place in filled), default=0) + 1 for axis in (0, 1))
        if rows * columns > max(_SMALL_AREA, len(filled) / _LEAST_FILLED_SHARE):
            row, column = max(filled, key=lambda place: (place[0] + 1) * (place[1] + 1))
            raise InputError(
                f"the sheet {quoted(sheet)} has a stray cell at {_letters(column)}{row + 1}, far from the table. "
                "Delete that cell, or copy the table to a new workbook."
            )

    def _places(self, pattern: bytes) -> Iterator[Place]:
        return (
            (int(row) - 1, _column(letters)) for letters, row in re.findall(b"<" + _CELL + pattern, self.xml)
        )


def _column(letters: bytes) -> int:
    return (_column(letters[:-1]) + 1) * 26 + letters[-1] - ord("A") if letters else -1


def _letters(column: int) -> str:
    return _letters(column // 26 - 1) + chr(ord("A") + column % 26) if column >= 0 else ""


def _multiplies(number_format: str) -> bool:
    """Whether a format shows a percentage. A quoted or escaped sign is only printed."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format)


def xls_percentages(path: Path, sheet: str) -> list[Place]:
    """The cells that show a percentage in a workbook of Excel 97 to 2003."""
    import xlrd

    with xlrd.open_workbook(
        path, io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    ) as book:
        formats = {key for key, each in book.format_map.items() if _multiplies(each.format_str or "")}
        styles = {at for at, style in enumerate(book.xf_list) if style.format_key in formats}
        if not styles:
            return []
        rows = enumerate(book.sheet_by_name(sheet).get_rows())
        return [(row, at) for row, cells in rows for at, cell in enumerate(cells) if cell.xf_index in styles]


def with_percent_signs(archive: zipfile.ZipFile) -> io.BytesIO | None:
    """A copy of an OpenDocument workbook in which each percentage is a text: its fraction, then `PERCENT`."""
    content = archive.read("content.xml")
    cell = rb'office:value-type="percentage"([^>]*?)office:value="([^"]*)"'
    marked = rb'office:value-type="string"\1office:string-value="\2%b"' % PERCENT.encode()
    content, count = re.subn(cell, marked, content)
    if not count:
        return None
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as changed:
        for name in archive.namelist():
            changed.writestr(name, content if name == "content.xml" else archive.read(name))
    copy.seek(0)
    return copy
