"""What the pack and the manuscript both show, section by section."""

from collections.abc import Sequence
from dataclasses import replace

from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.report.evidence import Evidence
from engine.report.exhibits import people, performance, robustness
from engine.report.exhibits.accuracy import accuracy_table
from engine.report.exhibits.markers import marker_exhibits
from engine.report.exhibits.over_time import how_follow_up_ended, over_time
from engine.report.exhibits.pinned import pinned_exhibits
from engine.report.exhibits.recheck import published_risks
from engine.report.exhibits.time_to_event import survival

SMALLEST_CELL = 5


def for_readers(evidence: Evidence) -> Evidence:
    """The evidence as it may leave the study, with its small counts hidden."""
    if not evidence.models:
        raise InputError("No model has been validated yet, so there is nothing to report.")
    return replace(evidence, smallest=SMALLEST_CELL)


def sections(evidence: Evidence, written: Sequence[Exhibit] = ()) -> dict[str, list[Exhibit]]:
    """Drivers and controls are shown for every model that has them, the recommended one first."""
    model, event = evidence.focus, evidence.metadata.event
    models = list(dict.fromkeys([model, *evidence.models, *evidence.forms]))
    groupings = dict.fromkeys([*evidence.groupings, *evidence.demographics])
    found = {
        "The cohort": [
            people.flow(evidence),
            *how_follow_up_ended(evidence),
            people.characteristics(evidence),
            people.blanked(evidence),
            people.corrections_made(evidence),
            *people.left_out(evidence),
        ],
        "Views chosen by the author": pinned_exhibits(evidence),
        "Telling patients apart": [
            performance.league(evidence),
            *performance.ranking(evidence, performance.beside(evidence, model), event),
            *performance.head_to_head(evidence),
        ],
        "Can its risks be trusted?": performance.risks(evidence, model, event),
        "What would we do differently?": [
            *performance.consequences(evidence, model, event),
            accuracy_table(evidence, model, event),
        ],
        "The published model": published_risks(evidence),
        "Does a marker add anything?": marker_exhibits(evidence),
        "Does it hold over time?": over_time(evidence, model),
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
        "The model, written down": list(written),
    }
    return {
        title: shown
        for title, exhibits in found.items()
        if (shown := [each for each in exhibits if each.rows or each.figure or each.formula])
    }


def provenance_table(evidence: Evidence) -> Exhibit:
    return Exhibit(
        "Provenance", rows=[{"What": name, "Value": value} for name, value in evidence.provenance.items()]
    )
