"""Exhibits of who is in the cohort."""

from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import numpy as np

from engine.arrays import Codes, Mask
from engine.cohort.holdout import described_part
from engine.cohort.metadata import Cohort, CohortMetadata, Stage
from engine.figures.flow import flow_diagram
from engine.report.evidence import Evidence, Exhibit, Rows
from engine.report.exhibits.time_to_event import p_value
from engine.report.small_cells import HIDDEN, has_small_step, hidden
from engine.review.table_one import Line, table_one_lines
from engine.review.tallies import Tallies

TABLE_ONE_NOTE = (
    "Median (quartiles), or count (% of those recorded). Difference is standardised: above 0.2 is worth a look. "
    "Among many variables, 1 in 20 has p below 0.05 by chance."
)
_MOST_VARIABLES = 40


def flow(evidence: Evidence) -> Exhibit:
    """It ends with the rows that Table 1 describes."""
    stages, notes = evidence.metadata.flow, []
    if evidence.metadata.unknown:
        known = described_part(evidence.cohort, evidence.cohort.known)
        step = "With a known outcome at the horizon"
        stages += (Stage(step=step, rows=known.rows, patients=known.patients, events=known.events),)
        notes.append("Patients who stayed in follow-up are weighted to stand for those who left it early.")
    if rounded := has_small_step(stages, evidence.smallest):
        notes.append("Earlier stages are rounded, because one step concerns very few patients.")
    return Exhibit(
        "Who is in the cohort", " ".join(notes), figure=flow_diagram(stages, evidence.count, rounded)
    )


def table_one_rows(lines: list[Line], metadata: CohortMetadata, sizes: list[str]) -> Rows:
    classes = [f"{name}, n = {size}" for name, size in zip(metadata.class_labels, sizes, strict=True)]
    return [
        {"Variable": line.label, **dict(zip(classes, line.cells, strict=True))}
        | {
            "Difference": line.difference,
            "p": p_value(line.p),
            "Test": line.test or "",
            "Missing": line.missing,
        }
        for line in lines
    ]


def characteristics(evidence: Evidence, everything: bool = False) -> Exhibit:
    """Table 1. For print, a wide cohort shows only the variables that matter most to the model."""
    cohort, metadata = evidence.cohort, evidence.metadata
    ranked = [
        metadata.names.index(name) for name in dict.fromkeys([*evidence.focus.variables, *metadata.names])
    ]
    shown = set(ranked if everything else ranked[:_MOST_VARIABLES])
    lines = []
    for at, own in groupby(
        table_one_lines(Tallies(cohort), np.ones(len(cohort.y), bool)), attrgetter("variable")
    ):
        if at in shown:
            lines += _discreet(list(own), cohort, evidence.smallest)
    rows = table_one_rows(lines, metadata, [evidence.count(count) for count in metadata.counts])
    for row, line in zip(rows, lines, strict=True):
        row["Difference"] = "" if line.difference is None else f"{line.difference:.2f}"
        row["Missing"] = "" if line.missing is None else evidence.count(line.missing)
    note = TABLE_ONE_NOTE
    if metadata.unknown:
        note += (
            f" It describes the {sum(metadata.counts):,} rows whose outcome is known, unweighted; "
            f"{evidence.count(metadata.unknown)} more left follow-up before the horizon."
        )
    if len(evidence.parts) > 1:
        note += " It covers both files together."
    if any(HIDDEN in line.cells for line in lines):
        note += " A hidden cell describes very few patients, or would give such a cell away."
    if len(shown) < len(ranked):
        note += f" The workbook has all {len(ranked)} variables."
    return Exhibit("Table 1", note, rows)


def _discreet(lines: list[Line], cohort: Cohort, smallest: int) -> list[Line]:
    """One variable's lines, without its small cells or anything that they could be worked out from."""
    first, values = lines[0], cohort.X[:, lines[0].variable]
    recorded, n_classes = ~np.isnan(values) & cohort.known, len(cohort.metadata.classes)

    def patients(rows: Mask) -> Codes:
        """The patients in each class. Small cells are counted in patients, not rows."""
        return np.bincount(
            np.unique((cohort.groups * n_classes + cohort.y)[rows & recorded]) % n_classes,
            minlength=n_classes,
        )

    if first.level is None:
        counts = patients(recorded)[None]
        # The quartiles of a handful are patients' own values.
        hide = (counts > 0) & (counts < 2 * smallest)
    else:
        counts = np.array([patients(values == line.level) for line in lines])
        unlisted = patients(~np.isin(values, np.array([line.level for line in lines])))
        hide = np.array([hidden(each, smallest)[:-1] for each in np.vstack([counts, unlisted]).T]).T
    # A rare category's very name can point to a patient.
    kept = [
        Line(line.variable, line.label, np.where(cells, HIDDEN, line.cells).tolist(), line.level)
        for line, cells, behind in zip(lines, hide, counts, strict=True)
        if behind.sum() >= smallest
    ]
    if kept:
        tested = {} if hide.any() else {"p": first.p, "test": first.test, "difference": first.difference}
        kept[0] = replace(kept[0], missing=first.missing, **tested)  # type: ignore[arg-type]
    return kept


def blanked(evidence: Evidence) -> Exhibit:
    rows = [
        {"Column": found.column, "Values": evidence.count(found.count), "Why": found.reason}
        for found in evidence.metadata.blanked
    ]
    return Exhibit("Values treated as missing", "No model saw these values.", rows)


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
