"""The committee pack: one offline HTML file with no patient-level data, and a workbook of its tables."""

import base64
from bisect import bisect
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import accumulate

import jinja2
from plotly.offline import get_plotlyjs

from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.report.documents import prose
from engine.report.documents.workbook import workbook
from engine.report.evidence import Evidence
from engine.report.exhibits import people, performance, robustness
from engine.report.exhibits.time_to_event import survival

SMALLEST_CELL = 5
# Characters. Page one shrinks to fit its cautions, and with more would be too small to read.
_MOST_CAUTION_TEXT = 3_000


@dataclass(frozen=True)
class Pack:
    html: bytes
    workbook: bytes


def sections(evidence: Evidence) -> dict[str, list[Exhibit]]:
    """Drivers and controls are shown for every model that has them, the recommended one first."""
    model, event = evidence.focus, evidence.metadata.event
    models = list(dict.fromkeys([model, *evidence.models, *evidence.forms]))
    groupings = dict.fromkeys([*evidence.groupings, *evidence.demographics])
    found = {
        "The cohort": [
            people.flow(evidence),
            people.characteristics(evidence),
            people.blanked(evidence),
            *people.left_out(evidence),
        ],
        "Telling patients apart": [
            performance.league(evidence),
            *performance.ranking(evidence, performance.beside(evidence, model), event),
            *performance.head_to_head(evidence),
        ],
        "Can its risks be trusted?": performance.risks(evidence, model, event),
        "What would we do differently?": performance.consequences(evidence, model, event),
        "Time to the event": survival(evidence, model),
        "Which variables matter": [
            *(exhibit for each in models for exhibit in robustness.drivers(evidence, each, event)),
            *robustness.shorter_forms(evidence),
            *robustness.selection_stability(evidence),
        ],
        "Checks on optimism": [
            *robustness.optimism_gap(evidence),
            *(exhibit for each in models for exhibit in robustness.control(evidence, each, event)),
        ],
        "Subgroups": [robustness.by_subgroup(evidence, model, name, event) for name in groupings],
    }
    return {
        title: shown
        for title, exhibits in found.items()
        if (shown := [each for each in exhibits if each.rows or each.figure])
    }


def make_pack(evidence: Evidence) -> Pack:
    if not evidence.models:
        raise InputError("No model has been validated yet, so there is nothing to report.")
    evidence = replace(evidence, smallest=SMALLEST_CELL)
    body, tripod = sections(evidence), prose.tripod(evidence)
    provenance = Exhibit(
        "Provenance", rows=[{"What": name, "Value": value} for name, value in evidence.provenance.items()]
    )
    tables = [
        each for exhibits in body.values() for each in exhibits if each.rows and each.title != "Table 1"
    ]
    book = workbook(
        [_standing(evidence), people.characteristics(evidence, everything=True), *tables, tripod, provenance],
        evidence.synthetic,
    )
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(
        files(__package__).joinpath("pack.html").read_text("utf-8")
    )
    fitting = bisect(list(accumulate(map(len, evidence.cautions))), _MOST_CAUTION_TEXT)
    html = template.render(
        cautions=evidence.cautions[:fitting],
        evidence=evidence,
        superseded=prose.superseded(evidence),
        headline=performance.headline(evidence),
        consequences=performance.consequences(evidence, evidence.focus, evidence.metadata.event)[0],
        sections=body,
        not_for=prose.not_for(evidence),
        limits=prose.limits(evidence),
        methods=prose.methods(evidence),
        closing=[tripod, provenance],
        smallest=SMALLEST_CELL,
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
