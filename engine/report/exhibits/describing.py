"""Table 1 as an exhibit, by any group, under the small-cell rules where it is to be published."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from engine.exhibit import Exhibit
from engine.figures.style import clipped
from engine.recipe.views import STUDY_OUTCOME, TableOneView
from engine.report.pooling import masked_count
from engine.report.small_cells import HIDDEN, hidden
from engine.review.reviewed import OTHER, Reviewed, groups_of, pooled
from engine.review.table_one import VariableSummary, summarised
from engine.review.tallies import Grouping, Tally
from engine.text import p_value

NOT_RECORDED = "Not recorded"
NO_TESTS = "No p-values, since patients have several rows. Filter can keep each patient's first row."


def table_one_exhibit(data: Reviewed, view: TableOneView, smallest: int = 0) -> Exhibit:
    """Counts under `smallest` are hidden, with whatever would give them away."""
    by = view.by and data.named(view.by)
    tallies = map(data.tally, table_one_variables(data, view))
    table = grouped_table(tallies, grouping_by(data, by, smallest), smallest, view.means)
    title = f"Table 1, by {data.label(by)}" if by else "Table 1"
    return replace(table, title=title, note=f"{scope_note(data)} {table.note}".strip())


def table_one_variables(data: Reviewed, view: TableOneView) -> list[str]:
    """A chosen date is left out, and so is the column that makes the groups."""
    names = [data.named(name) for name in view.variables] or data.variables
    by = view.by and data.named(view.by)
    if by == STUDY_OUTCOME and data.recipe.outcome and not view.variables:
        names = [name for name in names if name not in (data.recipe.outcome.column, data.recipe.outcome.time)]
    return [name for name in names if name != by and data.kind(name) != "date"]


def scope_note(data: Reviewed) -> str:
    """Which rows a view shows, so that a saved or pinned one is not taken for the whole cohort."""
    where = [f"Only where {' and '.join(data.conditions)}."] if data.conditions else []
    return " ".join(where + (["Each patient's first row."] if data.scope.first_rows else []))


def grouping_by(data: Reviewed, name: str | None, smallest: int = 0) -> Grouping:
    """The rows in view, in a column's groups. Those with no value make a last group, which no test counts."""
    if name is None:
        return Grouping(np.where(data.rows, 0, -1), ["All"], data.patients, 0)
    groups = groups_of(data, name)
    blank = "Outcome unknown" if name == STUDY_OUTCOME else NOT_RECORDED
    while blank in groups.categories:
        blank += " (blank)"
    if (gaps := data.rows & groups.isna()).any():
        codes = np.where(gaps, len(groups.categories), groups.codes)
        groups = pd.Categorical.from_codes(codes, [*groups.categories, blank])
    shown = pooled(data, groups, smallest) if smallest else groups
    names = list(shown.categories)
    # A pool of unlike groups is not compared, and neither are the blanks.
    uncompared = (blank in names) + (shown is not groups)
    if (
        not any(character.isalpha() for each in groups.categories if each != blank for character in each)
        and data.kind(name) != "date"
    ):
        # A bare 0 or 1 says little at the head of a column.
        names = [
            each if each in (blank, OTHER) else f"{clipped(data.label(name), 20)} {each}" for each in names
        ]
    return Grouping(shown.codes.astype(np.intp), names, data.patients, len(names) - uncompared)


def grouped_table(
    tallies: Iterable[Tally],
    grouping: Grouping,
    smallest: int = 0,
    means: bool = False,
    every_level: bool = False,
) -> Exhibit:
    count = partial(masked_count, smallest=smallest)
    overall = f"Overall, n = {count(int(grouping.sizes.sum()))}"
    heads = [f"{name}, n = {count(size)}" for name, size in zip(grouping.names, grouping.sizes, strict=True)]
    compared, rows = grouping.compared > 1, []
    for tally in tallies:
        summary = summarised(tally, grouping, means, every_level)
        if smallest:
            summary = _discreet(summary, tally, grouping, smallest)
        evidence = (
            {"SMD": "" if summary.difference is None else f"{summary.difference:.2f}"} if compared else {}
        )
        if compared and not grouping.repeated:
            evidence |= {"p": p_value(summary.p), "Test": summary.test}
        evidence["Missing"] = count(summary.missing)
        for at, line in enumerate(summary.lines):
            cells = dict(zip(heads, line.cells, strict=False)) if grouping.names != ["All"] else {}
            rest = dict.fromkeys(evidence, "") if at else evidence
            rows.append({"Variable": line.label, **cells, overall: line.cells[-1], **rest})
    notes = [f"{'Mean (SD)' if means else 'Median (quartiles)'}, or count (% of those recorded)."]
    if compared:
        widest = ", between the two groups that differ most" if grouping.compared > 2 else ""
        notes.append(f"SMD is the standardised mean difference{widest}: above 0.2 is worth a look.")
        notes.append(
            NO_TESTS if grouping.repeated else "Among many variables, 1 in 20 has p below 0.05 by chance."
        )
        if aside := grouping.names[grouping.compared :]:
            notes.append(f"Not compared: {', '.join(aside)}.")
    elif grouping.repeated:
        notes.append("It counts rows, and some patients have several.")
    if any(HIDDEN in row.values() for row in rows):
        notes.append("A hidden cell describes very few patients, or would give such a cell away.")
    return Exhibit("Table 1", " ".join(notes), rows)


def _discreet(summary: VariableSummary, tally: Tally, grouping: Grouping, smallest: int) -> VariableSummary:
    """One variable's lines, without its small cells or anything that they could be worked out from."""
    recorded = tally.codes < len(tally.values)
    if summary.lines[0].levels:
        members = [np.isin(tally.codes, line.levels) for line in summary.lines]
        counts = np.array([grouping.patients_among(rows) for rows in members])
        unlisted = grouping.patients_among(recorded & ~np.any(members, axis=0))
        hide = np.array([hidden(each, smallest)[:-1] for each in np.vstack([counts, unlisted]).T]).T
    else:
        counts = grouping.patients_among(recorded)[None]
        # The quartiles of a handful are patients' own values.
        hide = (counts > 0) & (counts < 2 * smallest)
    # The overall figure, less the other groups', would give a hidden one back.
    hide = np.c_[hide, hide.any(axis=1)]
    # A rare category's very name can point to a patient.
    lines = [
        replace(line, cells=np.where(cells, HIDDEN, line.cells).tolist())
        for line, cells, behind in zip(summary.lines, hide, counts, strict=True)
        if behind.sum() >= smallest
    ]
    return VariableSummary(lines, summary.missing) if hide.any() else replace(summary, lines=lines)
