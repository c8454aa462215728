"""Exhibits of whether a marker adds anything."""

from dataclasses import dataclass

from engine.errors import InputError
from engine.exhibit import Exhibit, Rows
from engine.figures.performance import forest
from engine.recipe.markers import MarkerQuestion
from engine.report.evidence import Evidence
from engine.text import counted, listed
from engine.validation.accuracy import brier_score
from engine.validation.added_value import AddedValue, added_value
from engine.validation.decisions import net_benefit, percent
from engine.validation.estimates import Interval, auroc

_MOST_IN_BASE = 10


@dataclass(frozen=True)
class MarkerAnswer:
    """The answer in a few sentences, and the exhibits behind it."""

    words: str
    exhibits: list[Exhibit]


def marker_question(evidence: Evidence) -> MarkerQuestion:
    """The recipe's question, among this run's variables and with its base spelt out."""
    asked, metadata = evidence.recipe.added_value, evidence.metadata
    markers = [name for name in dict.fromkeys(asked.markers) if name in metadata.names]
    choices = (asked.base, [metadata.score], evidence.focus.variables[:_MOST_IN_BASE])
    bases = (
        [name for name in dict.fromkeys(each) if name in metadata.names and name not in markers]
        for each in choices
    )
    base = next(filter(None, bases), [])
    logarithmic = [name for name in asked.logarithmic if name in (*markers, *base)]
    return MarkerQuestion(markers=markers, base=base, logarithmic=logarithmic)


def marker_answer(evidence: Evidence, code: int) -> MarkerAnswer:
    question, metadata, outcome = marker_question(evidence), evidence.metadata, evidence.recipe.outcome
    if not (question.markers and question.base and outcome):
        raise InputError("Choose a marker, and at least one other variable to add it to.")
    found = added_value(evidence.cohort, evidence.results[0].held_out, outcome, question, code)
    markers, base = (
        listed([*map(metadata.label_of, each)], 10) for each in (question.markers, question.base)
    )
    changes, gain = _changes(found, evidence.threshold_for(code))

    test = f"likelihood-ratio χ² {found.test.statistic:.2f} on {found.freedom} df, {_p(found.test.p)}"
    if found.test.p < 0.05:
        words = f"Adding {markers} to {base} gives information beyond chance ({test})."
    else:
        words = f"Adding {markers} to {base} gives no clear information ({test}). That does not prove there is none."
    size = (
        "a clear gain" if gain.low > 0 else "a clear loss" if gain.high < 0 else "within the margin of chance"
    )
    words += f" In held-out patients the AUROC changes by {gain:+z.3f}, which is {size}."
    known = {name.casefold() for name in evidence.recipe.known}
    if unconfirmed := [metadata.label_of(name) for name in question.markers if name.casefold() not in known]:
        words += f" This holds only if {listed(unconfirmed)} can be known at the moment of prediction."

    rows, whole = len(found.cohort.y), len(evidence.cohort.y)
    gaps = (
        f" Rows left out for a missing value in these variables: {evidence.count(whole - rows)}."
        if rows < whole
        else ""
    )
    refitted = (
        "With 95% intervals. Both models are logistic regressions, refitted in each of the study's training sets and "
        f"tested on the same patients.{gaps} Trying several markers and reporting the best flatters it."
    )
    exhibits = [
        *_ratios(evidence, found, question, base),
        Exhibit("With and without the marker", refitted, changes),
    ]
    return MarkerAnswer(words, evidence.for_class(exhibits, code))


def marker_exhibits(evidence: Evidence) -> list[Exhibit]:
    """For a document: nothing if no marker was chosen, and the reason if its question has no answer."""
    if not marker_question(evidence).markers:
        return []
    try:
        answer = marker_answer(evidence, evidence.metadata.event)
    except InputError as error:
        answer = MarkerAnswer(f"It could not be worked out. {error}", [])
    return [Exhibit("The marker's added value", rows=[{"Answer": answer.words}]), *answer.exhibits]


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _changes(found: AddedValue, threshold: float) -> tuple[Rows, Interval]:
    """The table's rows, and the change in AUROC."""
    pair = found.base, found.extended
    benefit = f"Net benefit per 100, at {percent(threshold)}"
    measures = {
        "AUROC": ([auroc(each) for each in pair], 1, ".3f"),
        "Brier score (lower is better)": ([brier_score(each, 1) for each in pair], 1, ".4f"),
        benefit: ([net_benefit(each, 1, threshold) for each in pair], 100, ".2f"),
    }
    rows = [
        {
            "Measure": name,
            "Without": format(scale * before.value, digits),
            "With": format(scale * after.value, digits),
            "Change": format((after - before).interval().times(scale), f"+z{digits}"),
        }
        for name, ((before, after), scale, digits) in measures.items()
    ]
    before, after = measures["AUROC"][0]
    return rows, (after - before).interval()


def _ratios(evidence: Evidence, found: AddedValue, question: MarkerQuestion, base: str) -> list[Exhibit]:
    ratios, endpoint = found.ratios, found.ratios.endpoint
    rows, labels, intervals = [], [], []
    for each in ratios.terms:
        variable = each.term.variable
        # A rare category's very name can point to a patient.
        if variable.name not in question.markers or each.own.patients < evidence.smallest:
            continue
        label = (
            f"{variable.label}, per doubling" if variable.name in question.logarithmic else each.term.label
        )
        crude, adjusted = (ratio and Interval(*ratio[:3]) for ratio in (each.crude, each.adjusted))
        spelt = (format(ratio, ".2f") if ratio else "No finite estimate" for ratio in (crude, adjusted))
        rows.append(dict(zip(("Marker", "Alone", "Adjusted"), (label, *spelt), strict=True)))
        if adjusted:
            labels.append(label)
            intervals.append(adjusted)
    model = "Logistic regression" if endpoint.time is None else "Cox regression over the whole follow-up"
    if endpoint.time is not None and endpoint.competing:
        model = f"Cause-specific {model}"
    size = f"{counted(len(endpoint.rows), 'patient')} with {evidence.count(int(endpoint.event.sum()))} events"
    if 0 < evidence.metadata.patients - len(endpoint.rows) < evidence.smallest:
        size = "nearly every patient"
    others = " and the other markers" if len(question.markers) > 1 else ""
    note = " ".join(
        [
            f"{model}, in {size}, adjusted for {base}{others}. With 95% intervals.",
            *(["Each patient counts once, by their first row."] if endpoint.notes else []),
            *ratios.cautions,
        ]
    )
    table = Exhibit(f"{ratios.measure}s of the marker", note, rows, half=True)
    if not labels:
        return [table]
    chart = forest(labels, intervals, f"{ratios.measure}, with 95% interval", 1, log=True)
    if max(each.high for each in intervals) < 4 * min(1, *(each.low for each in intervals)):
        chart.update_xaxes(tickvals=None)
    return [Exhibit(f"The marker's adjusted {ratios.measure.lower()}", figure=chart), table]
