"""Exhibits of who is in the cohort."""

from collections import Counter
from dataclasses import replace

import numpy as np

from engine.cohort.holdout import described_part
from engine.cohort.metadata import Stage
from engine.figures.flow import flow_diagram
from engine.report.evidence import Evidence, Exhibit
from engine.report.exhibits.describing import grouped_table
from engine.report.small_cells import has_small_step
from engine.review.tallies import Grouping, Tally

_MOST_VARIABLES = 40
# A column of fewer would be mostly hidden cells, each of which hides the overall figure too.
_FEWEST_CENSORED = 30


def flow(evidence: Evidence) -> Exhibit:
    """It ends with the rows whose outcome is known."""
    stages, notes = evidence.metadata.flow, []
    if evidence.metadata.unknown:
        known = described_part(evidence.cohort, evidence.cohort.known)
        step = "With a known outcome at the horizon"
        stages += (Stage(step=step, rows=known.rows, patients=known.patients, events=known.events),)
        notes.append("Patients who stayed in follow-up are weighted to stand for those who left it early.")
    if rounded := has_small_step(stages, evidence.smallest):
        notes.append("Earlier stages are rounded, because one step concerns very few patients.")
    diagram = flow_diagram(stages, evidence.count, rounded, censored=bool(evidence.metadata.unknown))
    return Exhibit("Who is in the cohort", " ".join(notes), figure=diagram)


def characteristics(evidence: Evidence, most: int | None = _MOST_VARIABLES) -> Exhibit:
    """Table 1, of the `most` variables that matter most to the model, or with None of them all."""
    cohort, metadata = evidence.cohort, evidence.metadata
    ranked = [
        metadata.names.index(name) for name in dict.fromkeys([*evidence.focus.variables, *metadata.names])
    ]
    shown = set(ranked[:most])
    everyone, compared = metadata.unknown >= _FEWEST_CENSORED, len(metadata.classes)
    codes = np.where(cohort.known, cohort.y, compared if everyone else -1)
    names = [*metadata.class_labels, *(["Censored"] if everyone else [])]
    grouping = Grouping(codes, names, cohort.groups, compared)
    tallies = (Tally(metadata.variables[at], cohort.X[:, at]) for at in sorted(shown))
    table = grouped_table(tallies, grouping, evidence.smallest)
    note = table.note
    if everyone:
        note += " Censored patients left follow-up before the horizon. The figures are unweighted."
    elif metadata.unknown:
        note += (
            f" It describes the {sum(metadata.counts):,} rows whose outcome is known, unweighted; "
            f"{evidence.count(metadata.unknown)} more left follow-up before the horizon."
        )
    if len(evidence.parts) > 1:
        note += " It covers both files together."
    if len(shown) < len(ranked):
        note += f" The workbook has all {len(ranked)} variables."
    return replace(table, note=note)


def blanked(evidence: Evidence) -> Exhibit:
    rows = [
        {"Column": found.column, "Values": evidence.count(found.count), "Why": found.reason}
        for found in evidence.metadata.blanked
    ]
    return Exhibit("Values treated as missing", "No model saw these values.", rows)


def corrections_made(evidence: Evidence) -> Exhibit:
    """Only how many there are: a correction's values and reason are about one patient."""
    counts = Counter(fix.column for fix in evidence.recipe.corrections)
    rows = [{"Column": name, "Cells corrected": count} for name, count in counts.items()]
    note = "The study's history has each one with its reason. The export itself is unchanged."
    return Exhibit("Corrections by the author", note, rows)


def left_out(evidence: Evidence) -> list[Exhibit]:
    metadata = evidence.metadata
    decisions = [
        *((found, "Left out") for found in metadata.excluded if found.kind in ("leak", "question")),
        *((found, "Kept: the author says that it is known in time") for found in metadata.overridden),
    ]
    later = [{"Column": found.column, "Decision": made, "Why": found.reason} for found, made in decisions]
    chosen = ", ".join(found.column for found in metadata.excluded if found.kind == "chosen")
    return [
        Exhibit("Columns that may be known only afterwards", rows=later),
        Exhibit("Columns that the author chose to leave out", rows=[{"Columns": chosen}] if chosen else []),
    ]
