"""A draft paper for Word, with no patient-level data, and its figures as SVG files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.exhibit import Exhibit
from engine.report.documents import drafting, prose
from engine.report.documents.contents import for_readers, provenance_table, sections
from engine.report.documents.word import WordDocument
from engine.report.evidence import Evidence
from engine.report.exhibits import people, performance
from engine.report.exhibits.accuracy import accuracy_table
from engine.text import listed

# What a journal would take in the body of a paper. The rest goes in the supplement.
_MOST_VARIABLES, _MOST_ROWS = 25, 25


@dataclass(frozen=True)
class Manuscript:
    """`figures` holds each figure as SVG, by file name."""

    document: bytes
    figures: dict[str, bytes]


def make_manuscript(evidence: Evidence, written: Sequence[Exhibit] = ()) -> Manuscript:
    """`written` is the model written down. Whatever else the pack shows is the supplement."""
    evidence = for_readers(evidence)
    title = f"{evidence.recipe.name}: development and validation of a prediction model"
    paper = WordDocument(title, "Synthetic data" if evidence.synthetic else "")
    paper.paragraph(
        "A draft by Graftwise. Check every statement, and fill in [[what is highlighted]]. It holds no patient's own "
        f"data, and hides counts under {evidence.smallest}.",
        style="Note",
    )
    paper.paragraph(" ".join(prose.standing(evidence)), "Where the result stands.", "Note")
    paper.heading("Abstract")
    for opening, text in drafting.abstract(evidence).items():
        paper.paragraph(text, opening)
    paper.heading("Introduction")
    paper.paragraph(
        "[[The clinical context, existing models, who would use this one, and any known inequalities.]]"
    )
    paper.heading("Methods")
    for heading, text in drafting.methods(evidence).items():
        paper.heading(heading, 2)
        paper.paragraph(text)

    body = sections(evidence, written)
    shown = _results(paper, evidence, [each for each in written if each.rows or each.figure or each.formula])
    paper.heading("Discussion")
    paper.paragraph("[[Interpretation, comparison with earlier work, and next steps.]]")
    for heading, points in (
        ("Limits", prose.limits(evidence)),
        ("It must not be used for", prose.not_for(evidence)),
    ):
        paper.heading(heading, 2)
        for point in points:
            paper.paragraph(point, style="List Bullet")

    paper.heading("Supplement", new_page=True)
    paper.prefix = "S"
    if len(evidence.metadata.names) > _MOST_VARIABLES:
        body["The cohort"].insert(0, replace(_table_one(evidence, None), title="Every variable, by outcome"))
    body |= {
        "Reporting checklist and provenance": [prose.tripod(evidence, written), provenance_table(evidence)]
    }
    for heading, exhibits in body.items():
        if rest := [
            each for each in exhibits if (each.title, each.note) not in shown and each.title != "Table 1"
        ]:
            paper.heading(heading, 2)
            for exhibit in rest:
                paper.exhibit(exhibit)
    return Manuscript(paper.content(), paper.figures)


def _table_one(evidence: Evidence, most: int | None) -> Exhibit:
    """The tests are named under it, which leaves the figures room on the page."""
    table = people.characteristics(evidence, most)
    rows = [{name: cell for name, cell in row.items() if name != "Test"} for row in table.rows or []]
    chosen = f"These are the {most} variables that matter most to the model. Table S1 has all"
    note = table.note.replace("The workbook has all", chosen)
    if tests := dict.fromkeys(row["Test"] for row in table.rows or [] if row.get("Test")):
        note += f" Tests: {', '.join(tests)}."
    return Exhibit("Characteristics of the participants, by outcome", note, rows)


def _results(paper: WordDocument, evidence: Evidence, written: list[Exhibit]) -> set[tuple[str, str]]:
    """Returns the titles and notes that its exhibits have in the pack."""
    model, event, shown = evidence.focus, evidence.metadata.event, set()

    def show(exhibit: Exhibit, caption: str = "") -> None:
        shown.add((exhibit.title, exhibit.note))
        paper.exhibit(replace(exhibit, title=caption or exhibit.title))

    paper.heading("Results")
    paper.heading("Participants", 2)
    paper.paragraph(
        f"There were {evidence.population} Figure 1 shows their selection, and Table 1 describes them."
    )
    show(people.flow(evidence), "Flow of participants")
    show(_table_one(evidence, _MOST_VARIABLES))

    paper.heading("Performance", 2)
    paper.paragraph(f"{drafting.performance(evidence)} See Tables 2 to 4 and Figures 2 to 4.")
    league, (plot, _, in_figures, *_) = (
        performance.league(evidence),
        performance.risks(evidence, model, event),
    )
    untimed = [{name: cell for name, cell in row.items() if name != "Time"} for row in league.rows or []]
    show(replace(league, rows=untimed), "Held-out performance of each model")
    show(in_figures, evidence.naming("Calibration", event))
    show(accuracy_table(evidence, model, event))
    roc = performance.ranking(evidence, performance.beside(evidence, model), event)[0]
    show(roc, evidence.naming("Receiver operating characteristic curves", event))
    show(plot, evidence.naming("Calibration curve", event))
    show(performance.consequences(evidence, model, event)[1], evidence.naming("Decision curves", event))

    paper.heading("The model", 2)
    if not written:
        names = ", ".join(map(evidence.metadata.label_of, model.variables))
        paper.paragraph(f"It used: {names}. {prose.NOT_WRITTEN} [[Say how readers can obtain it.]]")
    if long := [each.title for each in written if len(each.rows or ()) > _MOST_ROWS]:
        paper.paragraph(f"The longer tables are in the supplement: {listed(long)}.")
    for exhibit in written:
        if exhibit.title not in long:
            show(exhibit)
    return shown
