"""The committee pack: one offline HTML file with no patient-level data, and a workbook of its tables."""

import base64
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import jinja2
from plotly.offline import get_plotlyjs

from engine.exhibit import Exhibit
from engine.report.documents import prose
from engine.report.documents.contents import (
    SMALLEST_CELL as SMALLEST_CELL,
    for_readers,
    provenance_table,
    sections,
)
from engine.report.documents.workbook import workbook
from engine.report.evidence import Evidence
from engine.report.exhibits import people, performance
from engine.report.exhibits.committee import LastRecheck, committee_answers, standing_marks

# Characters. Page one shrinks to fit its cautions, and with more would be too small to read.
_MOST_CAUTION_TEXT = 3_000


@dataclass(frozen=True)
class Pack:
    html: bytes
    workbook: bytes


def make_pack(
    evidence: Evidence, written: Sequence[Exhibit] = (), rechecked: LastRecheck | None = None
) -> Pack:
    """`written` is the model written down."""
    evidence = for_readers(evidence)
    body, tripod = sections(evidence, written), prose.tripod(evidence, written)
    provenance = provenance_table(evidence)
    tables = [
        each for exhibits in body.values() for each in exhibits if each.rows and each.title != "Table 1"
    ]
    book = workbook(
        [_standing(evidence), people.characteristics(evidence, most=None), *tables, tripod, provenance],
        evidence.synthetic,
    )
    templates = jinja2.PackageLoader(__name__, ".")
    template = jinja2.Environment(loader=templates, autoescape=True, trim_blocks=True).get_template(
        "pack.html"
    )
    fitting = bisect(list(accumulate(map(len, evidence.cautions))), _MOST_CAUTION_TEXT)
    html = template.render(
        cautions=evidence.cautions[:fitting],
        evidence=evidence,
        superseded=prose.superseded(evidence),
        picture=performance.auroc_chart(evidence, shown=performance.beside(evidence, evidence.focus)),
        headline=performance.headline(evidence),
        answers=committee_answers(evidence, rechecked),
        marks=standing_marks(evidence),
        consequences=performance.consequences(evidence, evidence.focus, evidence.metadata.event)[0],
        sections=body,
        not_for=prose.not_for(evidence),
        limits=prose.limits(evidence),
        methods=prose.methods(evidence),
        closing=[tripod, provenance],
        smallest=evidence.smallest,
        tried=prose.tried(evidence),
        workbook=base64.b64encode(book).decode(),
        plotly=get_plotlyjs(),
        is_wide=_is_wide,
    )
    return Pack(html.encode(), book)


def _standing(evidence: Evidence) -> Exhibit:
    """The verdict as a table, so that the workbook's figures never travel without it."""
    return Exhibit("Verdict", rows=[{"Verdict": line} for line in prose.standing(evidence)])


def _is_wide(exhibit: Exhibit, among: list[Exhibit]) -> bool:
    """Figures stand two to a row, where they come in pairs."""
    at = next(at for at, each in enumerate(among) if each is exhibit)
    return exhibit.figure is None or not any(
        each.figure for each in (*among[max(at - 1, 0) : at], *among[at + 1 : at + 2])
    )
