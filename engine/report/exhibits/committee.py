"""A committee's six questions, each with a short answer and one exhibit."""

from dataclasses import dataclass, replace
from datetime import datetime

from engine.bedside.external import ExternalValidation
from engine.exhibit import Exhibit
from engine.report.evidence import Evidence
from engine.report.exhibits import people, performance, recheck
from engine.report.small_cells import without_small_counts
from engine.text import listed
from engine.validation.decisions import percent

_MAIN_VARIABLES = 4


@dataclass(frozen=True)
class Answer:
    """`headline` is the answer in a few words, and `detail` is the rest of it."""

    question: str
    headline: str
    detail: str = ""
    exhibit: Exhibit | None = None


@dataclass(frozen=True)
class LastRecheck:
    """`failure` stands until a later re-check is passed. There are no `figures` unless the study holds the export."""

    when: datetime
    failure: str | None
    figures: ExternalValidation | None


def committee_answers(evidence: Evidence, rechecked: LastRecheck | None = None) -> list[Answer]:
    return [
        Answer("Who was studied?", evidence.population, evidence.credit or "", people.flow(evidence)),
        _prediction(evidence),
        # A failed re-check has the last answer to itself.
        _comparison(replace(evidence, failed_rechecks={}) if evidence.failed_rechecks else evidence),
        _calibration(evidence),
        _consequences(evidence),
        _still_holds(evidence, rechecked),
    ]


def standing_marks(evidence: Evidence) -> list[str]:
    """The few words that stand beside every answer, so that none is shown without them."""
    marks = {
        "Synthetic data": evidence.synthetic,
        "Provisional": evidence.provisional,
        "Superseded: the study has changed": evidence.superseded,
    }
    return [mark for mark, holds in marks.items() if holds]


def _prediction(evidence: Evidence) -> Answer:
    labels = [evidence.metadata.label_of(name) for name in evidence.focus.variables]
    # Each variable's name and its summary in each class, without the tests.
    width, rows = 1 + len(evidence.metadata.classes), people.characteristics(evidence, _MAIN_VARIABLES).rows
    table = Exhibit(
        "Its main variables, by outcome",
        "Median (quartiles), or count (% of those recorded), among patients whose outcome is known.",
        [dict(list(row.items())[:width]) for row in rows or ()],
    )
    uses = f"The model uses {listed(labels, _MAIN_VARIABLES)}." if labels else ""
    return Answer(
        "What is predicted, and when?", evidence.metadata.question, uses, table if labels and rows else None
    )


def _comparison(evidence: Evidence) -> Answer:
    verdict, shown = evidence.verdict, performance.beside(evidence, evidence.focus)
    unnamed = (
        []
        if evidence.score
        else ["No clinical score was named, so it is not compared with current practice."]
    )
    return Answer(
        "Is it better than the score we already use?",
        verdict.headline,
        " ".join([*verdict.sentences, *unnamed, *verdict.cautions]),
        performance.auroc_chart(evidence, shown=shown),
    )


def _calibration(evidence: Evidence) -> Answer:
    plot = performance.risks(evidence, evidence.focus, evidence.metadata.event)[0]
    headline, _, detail = plot.note.partition(". ")
    reading = f"Accurate risks lie on the diagonal. {detail}"
    return Answer(plot.title, f"{headline}.", exhibit=replace(plot, title="", note=reading))


def _consequences(evidence: Evidence) -> Answer:
    table, curve = performance.consequences(evidence, evidence.focus, evidence.metadata.event)
    # The table's own figures, without their intervals.
    flagged, caught, missed, false_alarms = (
        (table.rows or [])[0][name].split()[0] for name in ("Flagged", "Caught", "Missed", "False alarms")
    )
    headline = f"Flagging risks of {percent(evidence.threshold)} or more picks out {flagged} in 100 patients."
    detail = f"Of those, {caught} would have the event and {false_alarms} would not. It would miss {missed}."
    if not evidence.useful:
        detail += " The model has not been shown to help with any decision."
    return Answer("What would we do differently?", headline, detail, curve)


def _still_holds(evidence: Evidence, rechecked: LastRecheck | None) -> Answer:
    question, split = "Does it still hold for our patients now?", evidence.recipe.split
    if rechecked:
        when, figures = f"{rechecked.when.astimezone():%d %b %Y}", rechecked.figures
        headline, said = (
            f"It was re-checked on {when}.",
            "The study does not hold that export, so its figures are not here.",
        )
        if rechecked.failure:
            headline, said = "It failed its re-check.", rechecked.failure
        elif figures:
            headline = figures.verdict.headline
            said = " ".join([f"Re-checked on {when}:", *figures.verdict.sentences])
        plot = recheck.performance(figures)[-1:] if figures else []
        return Answer(question, headline, without_small_counts(said, evidence.smallest), *plot)
    advice = "To find out, freeze the model and re-check it on a newer export."
    if split is None:
        return Answer(
            question, "Not known: it has not been tried on later patients.", f"{evidence.design} {advice}"
        )
    return Answer(
        question,
        "It was tested on separate patients, and has not been re-checked since.",
        f"{evidence.design} {advice}",
        performance.risks(evidence, evidence.focus, evidence.metadata.event)[2],
    )
