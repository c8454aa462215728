"""What is wrong with single rows of new patients. Each check names its rows, so that the others are scored."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.cohort import filters
from engine.cohort.assembly.derived import usual_meaning
from engine.cohort.assembly.labs import results_in_window
from engine.cohort.assembly.linking import MAIN, Assembly, pair_rows
from engine.cohort.metadata import CohortMetadata, Variable
from engine.cohort.new_data.coding import coded, impossible, only_answers
from engine.recipe import CohortRecipe, DerivedScore, Join, Labs
from engine.scores import SCORES
from engine.tables import Table, level_key
from engine.tables.lookup import find
from engine.text import number, quoted

Findings = Iterator[tuple[int, str]]
"""A row's position among the patients, and what to say about it."""

_IMPOSSIBLE = "is not a possible value. Check it and its unit."


def set_aside_unreadable(table: Table) -> tuple[Table, dict[str, dict[int, str]]]:
    """The table trusted but for its unreadable cells, and for each column what is wrong with those, by position."""
    bad = {
        name: column
        for name, column in table.columns.items()
        if column.problem and (column.unreadable or column.ambiguous)
    }
    cells = {}
    for name, column in bad.items():
        said = {row: f"{quoted(text)} is not a {column.type}." for row, text in column.unreadable.items()}
        advice = (
            "Write it as 2024-12-31." if column.type == "date" else "Write it without a thousands separator."
        )
        said |= {
            row: f"{quoted(text)} can be read in two ways. {advice}" for row, text in column.ambiguous.items()
        }
        cells[name] = {int(np.searchsorted(table.frame.index, row)): fault for row, fault in said.items()}
    mended = {name: column.changed(problem=None) for name, column in bad.items()}
    return replace(table, columns=table.columns | mended), cells


def bad_values(frame: pd.DataFrame, variables: Iterable[Variable]) -> Findings:
    """Impossible measurements, and third answers to a yes/no question."""
    for variable in (each for each in variables if each.kind == "number" or only_answers(each)):
        column = frame[variable.name]
        values = coded(variable, column)
        if answers := only_answers(variable):
            for at in np.flatnonzero(np.isnan(values) & ~column.array.isna()).tolist():
                value = column.iat[at]
                given = quoted(value) if isinstance(value, str) else number(value, 6)
                yield (
                    at,
                    f"{variable.label}: {given} is neither {answers[0]} nor {answers[1]}.",
                )
        else:
            for at in np.flatnonzero(impossible(variable, values)).tolist():
                yield at, f"{variable.label}: {variable.spell(values[at])} {_IMPOSSIBLE}"


def set_aside_unknown_options(
    assembly: Assembly, score: DerivedScore, known: dict[str, Variable]
) -> Findings:
    """Blanks each answer to which the score can give no meaning, such as "Unknown" for dialysis."""
    items = {item.name: item for item in SCORES[score.score].inputs}
    for part, given in score.inputs.items():
        item, name = (
            items[find(part, items, score.column)],
            find(given.column, assembly.columns, score.column),
        )
        meaning = given.meaning or usual_meaning(item)
        # Where only "yes" is listed, any other value is a no.
        if item.kind == "number" or set(map(level_key, meaning)) == {"yes"}:
            continue
        column = assembly.frame[name]
        understood = (*(value for values in meaning.values() for value in values), *known[name].levels)
        unknown = column.notna().to_numpy() & ~filters.is_among(column, understood)
        assembly.frame = assembly.frame.assign(**{name: column.mask(unknown)})
        if not only_answers(known[name]):
            for at in np.flatnonzero(unknown).tolist():
                yield (
                    at,
                    f"{known[name].label}: {score.column} has no meaning for {quoted(str(column.iat[at]))}.",
                )


def bad_linked_rows(
    assembly: Assembly,
    table: Table,
    link: Join | Labs,
    cells: dict[str, dict[int, str]],
    variables: list[Variable],
) -> Findings:
    """The patients for whom a linked table's unreadable or impossible cell would have been used."""
    pairs = pair_rows(assembly, table, link)[0]

    def said(column: str, other: int) -> str:
        return f"{link.name}, row {table.frame.index[other]}, {column}: {cells[column][other]}"

    def whoever_has(columns: Iterable[str | None], rows: pd.DataFrame) -> Findings:
        keys = {level_key(name) for name in columns if name}
        for column in (name for name in cells if level_key(name) in keys):
            for main, other in rows[rows["other"].isin(list(cells[column]))].to_numpy().tolist():
                yield main, said(column, other)

    for main, other in (
        pairs[table.frame.index[pairs["other"]].isin(list(table.bad_rows))].to_numpy().tolist()
    ):
        yield main, f"{link.name}: {table.bad_rows[table.frame.index[other]]}"
    if isinstance(link, Join):
        yield from whoever_has(
            [link.date, *(each.name.removesuffix(f" ({link.name})") for each in variables)], pairs
        )
        return
    tests = {level_key(each.test or each.name.rpartition("_trend")[0]): each for each in variables}

    def used(frame: pd.DataFrame, window: Labs = link) -> pd.DataFrame:
        results = results_in_window(replace(assembly, notes=[]), replace(table, frame=frame), window)
        results["test"] = results["test"].astype(object).map(level_key)
        return results[results["test"].isin(list(tests))]

    for test, results in used(table.frame).groupby("test"):
        variable = tests[str(test)]
        for main, value in results[impossible(variable, results["value"].to_numpy())][
            ["main", "value"]
        ].values:
            yield int(main), f"{link.name}, {variable.test}: {number(value, 6)} {_IMPOSSIBLE}"

    # Each unreadable result is marked by its position, and sent through the window as a result would be.
    time = find(link.time, table.columns, "the time")
    values = [name for name, column in table.columns.items() if column.type == "number" and name != time]
    for column in (
        name for name in values if name in cells and level_key(link.value or name) == level_key(name)
    ):
        marks = np.full(len(table.frame), np.nan)
        marks[list(cells[column])] = list(cells[column])
        marked = table.frame.assign(**dict.fromkeys(values, np.nan) | {column: marks})
        for main, other in used(marked)[["main", "value"]].to_numpy(int).tolist():
            yield main, said(column, other)
    yield from whoever_has([time], pairs)


def blanked(before: pd.DataFrame, after: pd.DataFrame, variables: Iterable[Variable]) -> Findings:
    """The values that the study's plausible ranges kept from the model."""
    for variable in (each for each in variables if each.kind == "number"):
        was, now = before[variable.name].to_numpy(float), after[variable.name].to_numpy(float)
        for at in np.flatnonzero(~np.isnan(was) & (was != now)).tolist():
            what = "a result" if variable.origin and not np.isnan(now[at]) else number(was[at], 6)
            yield at, f"{variable.label}: {what} is outside this study's plausible range, so it was not used."


def undated(frame: pd.DataFrame, dates: list[str], unreadable: dict[str, dict[int, str]]) -> Findings:
    """The patients with no time zero, from which linked rows are counted."""
    for name in (name for name in dates if name in frame):
        for at in np.flatnonzero(frame[name].isna()).tolist():
            if at not in unreadable.get(name, {}):
                yield at, f"{name} is blank, so no dated result could be used."


def is_period(column: str, recipe: CohortRecipe, cohort: CohortMetadata) -> bool:
    """Whether a filter on this column picks by date, and so would keep out every newer patient."""
    readings = cohort.readings[MAIN]
    return column == recipe.time_zero or readings[find(column, readings, "a filter")].type == "date"


def ineligible(assembly: Assembly, recipe: CohortRecipe, cohort: CohortMetadata) -> Findings:
    """The patients whom the study's filters would have left out, as far as their values tell."""
    for rule in recipe.filters:
        name = find(rule.column, cohort.readings[MAIN], "a filter")
        column = assembly.columns.get(name)
        if column and not column.problem and not is_period(rule.column, recipe, cohort):
            out = ~filters.passes(assembly, rule) & assembly.frame[name].notna().to_numpy()
            for at in np.flatnonzero(out).tolist():
                yield (
                    at,
                    f"The study would have left this patient out: it took only those where {filters.describe(rule)}.",
                )
