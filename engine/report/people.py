"""Exhibits of who is in the cohort."""

import numpy as np

from engine.cohort.description import Description
from engine.figures.flow import flow_diagram
from engine.report.evidence import Evidence, Exhibit, Rows
from engine.report.time_to_event import p_value
from engine.review.table_one import Line, table_one
from engine.review.tallies import Tallies

TABLE_ONE_NOTE = (
    "Median (quartiles), or count (% of those recorded). Difference is standardised: above 0.2 is worth a look. "
    "Among many variables, 1 in 20 has p below 0.05 by chance."
)
_MOST_VARIABLES = 40


def flow(evidence: Evidence) -> Exhibit:
    return Exhibit("Who is in the cohort", figure=flow_diagram(evidence.about.flow, evidence.count))


def table_one_rows(lines: list[Line], about: Description, sizes: list[str]) -> Rows:
    classes = [f"{name}, n = {size}" for name, size in zip(about.class_labels, sizes, strict=True)]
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
    cohort, about = evidence.cohort, evidence.about
    ranked = [about.names.index(name) for name in dict.fromkeys([*evidence.focus.variables, *about.names])]
    shown = set(ranked if everything else ranked[:_MOST_VARIABLES])
    lines = [
        line for line in table_one(Tallies(cohort), np.ones(len(cohort.y), bool)) if line.variable in shown
    ]
    recorded = np.array(
        [
            (~np.isnan(cohort.X[(cohort.y == code) & (cohort.weights > 0)])).sum(axis=0)
            for code in range(len(about.classes))
        ]
    )
    lines = [line for line in lines if sum(line.counts) >= evidence.smallest]
    rows = table_one_rows(lines, about, [evidence.count(count) for count in about.counts])
    for row, line in zip(rows, lines, strict=True):
        variable = about.variables[line.variable]
        # A count gives away its complement too, and quartiles of a handful are patients' own values.
        if variable.kind == "category" or variable.two_valued:
            small = [
                any(0 < n < evidence.smallest for n in (count, total - count))
                for count, total in zip(line.counts, recorded[:, line.variable], strict=True)
            ]
        else:
            small = [0 < count < 2 * evidence.smallest for count in line.counts]
        row.update({name: "hidden" for name, hide in zip(list(row)[1:], small, strict=False) if hide})
        row["Difference"] = "" if line.difference is None or any(small) else f"{line.difference:.2f}"
        row["p"] = "" if any(small) else row["p"]
        row["Missing"] = "" if line.missing is None else evidence.count(line.missing)
    rest = "" if len(shown) == len(ranked) else f" The workbook has all {len(ranked)} variables."
    return Exhibit("Table 1", TABLE_ONE_NOTE + rest, rows)


def left_out(evidence: Evidence) -> list[Exhibit]:
    about = evidence.about
    rows = [
        {"Column": found.column, "Decision": "Left out", "Why": found.reason}
        for found in about.excluded
        if found.kind != "unusable"
    ]
    rows += [
        {
            "Column": found.column,
            "Decision": "Kept: the user said that it is known in time",
            "Why": found.reason,
        }
        for found in about.overridden
    ]
    return [Exhibit("Columns that may be known only afterwards", rows=rows)] if rows else []
