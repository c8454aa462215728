"""A Word document of headings, paragraphs and exhibits, with its tables and figures numbered."""

import io
import re
from collections import Counter
from typing import Any

import docx
import numpy as np
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Mm, Pt, RGBColor

from engine.exhibit import Exhibit, Rows
from engine.figures.printing import PRINTED_INCHES, image

_FONT = "Calibri"
_TALLEST_INCHES = 8.3
# Enough for a wide font, in case the reader lacks ours.
_PADDING_INCHES, _INCHES_A_LETTER = 0.2, 0.072
# XML, and so Word, has no place for these.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _clean(text: object) -> str:
    return _CONTROL.sub(" ", str(text))


def _add(parent: Any, tag: str, **attributes: str) -> Any:
    parent.append(
        element := OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})
    )
    return element


def _widths(lines: list[list[str]]) -> list[Inches]:
    """Room for each column's longest word, and the rest shared by the length of its cells."""
    columns = list(zip(*lines, strict=True))
    words = np.array([max(map(len, " ".join(column).split()), default=1) for column in columns]).clip(max=14)
    least = _PADDING_INCHES + _INCHES_A_LETTER * words
    wanted = (np.array([max(map(len, column[1:])) for column in columns]).clip(max=90) - words).clip(1)
    widths = least + max(PRINTED_INCHES - least.sum(), 0) * wanted / wanted.sum()
    return [Inches(each) for each in widths * PRINTED_INCHES / widths.sum()]


class WordDocument:
    """`figures` gathers each figure as SVG, by file name. `mark` goes on every page and every figure."""

    def __init__(self, title: str, mark: str = "") -> None:
        self.document, self.mark = docx.Document(), mark
        self.figures: dict[str, bytes] = {}
        self.prefix = ""
        self._counts: Counter[str] = Counter()
        about = self.document.core_properties
        about.title, about.author, about.comments = _clean(title)[:255], "", ""
        self._set_styles()
        page = self.document.sections[0]
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = Mm((210 - 25.4 * PRINTED_INCHES) / 2)
        page.top_margin = page.bottom_margin = Mm(22)
        footer = page.footer.paragraphs[0]
        footer.add_run(f"{mark}\t\t")
        _add(_add(_add(footer._p, "fldSimple", instr="PAGE"), "r"), "t").text = "1"
        self.heading(title, 0)

    def _set_styles(self) -> None:
        styles = self.document.styles
        for name in ("Table text", "Note"):
            styles.add_style(name, styles["Normal"].type).base_style = styles["Normal"]
        # Size, and the space before and after, in points.
        for name, (size, before, after) in {
            "Normal": (11, 0, 8),
            "Title": (18, 0, 12),
            "Heading 1": (14, 18, 6),
            "Heading 2": (12, 12, 4),
            "Caption": (10, 12, 4),
            "Table text": (8.5, 2, 2),
            "Note": (8.5, 4, 12),
        }.items():
            style = styles[name]
            style.font.name, style.font.size, style.font.color.rgb = _FONT, Pt(size), RGBColor(0, 0, 0)
            style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
        styles["Caption"].paragraph_format.keep_with_next = True
        styles["Table text"].paragraph_format.line_spacing = 1

    def heading(self, text: str, level: int = 1, new_page: bool = False) -> None:
        self.document.add_heading(_clean(text), level).paragraph_format.page_break_before = new_page

    def paragraph(self, text: str, opening: str = "", style: str | None = None) -> None:
        """The `opening` is bold. Anything in double square brackets is for the author, and is highlighted."""
        paragraph = self.document.add_paragraph(style=style)
        if opening:
            paragraph.add_run(f"{_clean(opening)} ").bold = True
        for at, part in enumerate(re.split(r"\[(\[.*?\])\]", _clean(text))):
            paragraph.add_run(part).font.highlight_color = WD_COLOR_INDEX.YELLOW if at % 2 else None

    def next_label(self, exhibit: Exhibit) -> str:
        """What the exhibit would be called if it came next, such as "Figure 2"."""
        kind = "Figure" if exhibit.figure else "Table" if exhibit.rows else "Equation"
        return f"{kind} {self.prefix}{self._counts[kind + self.prefix] + 1}"

    def exhibit(self, exhibit: Exhibit) -> None:
        label = self.next_label(exhibit)
        self._counts[label.split()[0] + self.prefix] += 1
        self.paragraph(f"{label}. {exhibit.title}", style="Caption")
        if exhibit.figure:
            self.figures[f"{label.lower().replace(' ', '-')}.svg"] = image(exhibit.figure, "svg", self.mark)
            self._picture(image(exhibit.figure, "png", self.mark), exhibit.title)
        elif exhibit.rows:
            self._table(exhibit.rows, exhibit.lead)
        else:
            self.document.add_paragraph(style="Table text").add_run(
                _clean(exhibit.formula)
            ).font.name = "Courier New"
        self.paragraph(exhibit.note, style="Note")

    def _picture(self, png: bytes, description: str) -> None:
        paragraph = self.document.add_paragraph(style="Table text")
        paragraph.paragraph_format.keep_with_next = True
        picture = paragraph.add_run().add_picture(io.BytesIO(png), width=Inches(PRINTED_INCHES))
        if (excess := picture.height.inches / _TALLEST_INCHES) > 1:
            picture.width, picture.height = Inches(PRINTED_INCHES / excess), Inches(_TALLEST_INCHES)
        picture._inline.docPr.set("descr", _clean(description))

    def _table(self, rows: Rows, lead: int | None) -> None:
        """Ruled above, below and under the header, as journals ask. The header repeats on each page."""
        lines = [[*map(_clean, line)] for line in (rows[0], *map(dict.values, rows))]
        widths = _widths(lines)
        table = self.document.add_table(0, len(widths))
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        # By its id, since python-docx searches every style each time that it is given one.
        style, short = self.document.styles["Table text"].style_id, len(lines) < 16
        for at, line in enumerate(lines):
            row = table.add_row()
            for flag in ("cantSplit", "tblHeader") if at == 0 else ("cantSplit",):
                _add(row._tr.get_or_add_trPr(), flag)
            sides = ("top", "bottom") if at == 0 else ("bottom",) if at == len(rows) else ()
            for cell, text in zip(row.cells, line, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = style
                paragraph.paragraph_format.keep_with_next = short or at == 0 or None
                paragraph.add_run(text).bold = at == 0 or at - 1 == lead or None
                if sides:
                    borders = _add(cell._tc.get_or_add_tcPr(), "tcBorders")
                    for side in sides:
                        _add(borders, side, val="single", sz="6")

    def content(self) -> bytes:
        self.document.save(content := io.BytesIO())
        return content.getvalue()
