"""Repeated measurements, summarised over a window into columns of the main table."""

import numpy as np
import pandas as pd

from engine.cohort.assembly.cleaning import impossible
from engine.cohort.assembly.linking import (
    Assembly,
    by_calendar_day,
    outside,
    pair_rows,
    require_column,
    rules_on,
    time_since_zero,
)
from engine.cohort.measurements import recognise
from engine.cohort.outcomes.follow_up import stated_time_unit
from engine.cohort.questions import Path, Question, setting
from engine.errors import InputError
from engine.recipe import Labs, Range
from engine.recipe.cohort import DAYS_IN, Summary, TimeUnit
from engine.tables import MAX_COLUMNS, Column, Table, as_categories, level_key
from engine.tables.lookup import find
from engine.text import amount, counted, listed


def add_labs(assembly: Assembly, table: Table, labs: Labs, plausible: dict[str, Range], place: Path) -> None:
    """`place` is where `labs` stands in the recipe."""
    results = _before_the_event(assembly, table, labs, results_in_window(assembly, table, labs), place)
    tests = results["test"].cat.categories
    scales = [name for name, column in table.columns.items() if column.graded]
    graded = list(tests) if labs.value in scales else _unified(scales, labs)
    results = _plausible_results(assembly, labs, results, plausible, graded)
    n_rows = len(assembly.frame)
    assembly.notes.append(
        f"{labs.name}: the window, {describe_window(labs)}, holds {counted(len(results), 'result')} for "
        f"{results['main'].nunique():,} of {counted(n_rows, 'row')}."
    )
    days = results["time"].to_numpy() * DAYS_IN[labs.unit]
    cells = results["main"].to_numpy() * len(tests) + results["test"].cat.codes.to_numpy()
    series = results[["moment", "value"]].assign(cell=cells, day=days)
    values, columns = [], []
    for summary in labs.summaries:
        for title, by_cell in _summarise(series, summary, len(tests)).items():
            grid = np.full(n_rows * len(tests), np.nan)
            grid[by_cell.index] = by_cell
            values.append(grid.reshape(n_rows, len(tests)))
            columns += [
                Column(
                    name=f"{test}_{title.replace(' ', '_')}",
                    label=f"{test}, {title}",
                    type="number",
                    graded=test in graded,
                )
                for test in tests
            ]
    if columns:
        order = np.arange(len(columns)).reshape(-1, len(tests)).T.ravel()
        names = assembly.add(
            pd.DataFrame(np.hstack(values)[:, order]), [columns[at] for at in order], labs.name
        )
        levels = [
            (name, at) for name, at in zip(names, order, strict=True) if not name.endswith("trend_per_day")
        ]
        assembly.tests |= {name: tests[at % len(tests)] for name, at in levels}


def _plausible_results(
    assembly: Assembly, labs: Labs, results: pd.DataFrame, plausible: dict[str, Range], graded: list[str]
) -> pd.DataFrame:
    """The results within their test's plausible range, or failing one, within what is possible."""
    wrong = np.zeros(len(results), bool)
    for test, rows in results.groupby("test", observed=False).indices.items():
        values, rules = results["value"].iloc[rows], rules_on(test, assembly, plausible)
        for limits in rules:
            wrong[rows] |= (outliers := outside(values, limits).to_numpy())
            assembly.notes.append(
                f"{labs.name}: dropped {counted(outliers.sum(), 'implausible result')} of {test}."
            )
            assembly.note_implausible(test, int(outliers.sum()))
        if assembly.findings and not rules:
            column = Column(name=test, label=test, type="number", graded=test in graded)
            wrong[rows] = impossible(column, values, (), assembly.findings)
    return results[~wrong] if wrong.any() else results


def _before_the_event(
    assembly: Assembly, table: Table, labs: Labs, results: pd.DataFrame, place: Path
) -> pd.DataFrame:
    """Without the results on the day of time zero that have no time of day, unless the user vouches for them."""
    times, same_day = require_column(labs.time, table, "the time"), (results["time"] == 0).to_numpy()
    if labs.end != 0 or labs.day_zero or not same_day.any():
        return results
    if times.dtype.kind == "M":
        vague = by_calendar_day(times, require_column(assembly.time_zero or "", assembly, "time zero"))
    else:
        vague = clock_unit(table, labs) == "days" and not (times % 1 > 0).any()
    if not vague:
        return results
    if labs.day_zero is None and assembly.findings:
        question = Question(
            topic="timing",
            columns=[f"{labs.name} on day 0"],
            text=f"Were the {counted(same_day.sum(), 'result')} in {labs.name} on the day of time zero taken "
            "before the prediction is made? Some could be from after the operation.",
            meanwhile="Until then they are left out.",
            answers={
                "All were before": [setting(*place, "day_zero", to=True)],
                "Leave them out": [setting(*place, "day_zero", to=False)],
            },
            option="In the recipe, set day_zero to true or false for this table.",
        )
        assembly.findings.questions.append(question)
    return results[~same_day]


def clock_unit(table: Table, labs: Labs) -> TimeUnit:
    """The unit of a lab table's times, where they are numbers."""
    name = find(labs.time, table.columns, f"the time in {labs.name}")
    in_hours = any(note.column == name and note.kind == "hours" for note in table.receipt)
    return labs.time_unit or ("hours" if in_hours else stated_time_unit(table.columns[name])) or labs.unit


def describe_window(labs: Labs) -> str:
    def moment(time: float) -> str:
        return f"{amount(abs(time), labs.unit)} {'after' if time > 0 else 'before'} " if time else ""

    if labs.start is None:
        return f"up to {moment(labs.end)}time zero"
    return f"from {moment(labs.start) or 'time zero '}to {moment(labs.end)}time zero"


def results_in_window(assembly: Assembly, table: Table, labs: Labs) -> pd.DataFrame:
    """One row for each result: the `main` row's position, `test`, `time` and `value`.

    `moment` counts days on the table's own clock, which orders results even within a calendar day.
    """
    pairs, patient = pair_rows(assembly, table, labs)
    times = require_column(labs.time, table, f"the time in {labs.name}")
    since = time_since_zero(assembly, times, pairs, labs.unit, labs)
    unit = labs.unit if times.dtype.kind == "M" else clock_unit(table, labs)
    if unit != labs.unit:
        since = np.round(since * DAYS_IN[unit] / DAYS_IN[labs.unit], 9)
    inside = (since <= labs.end) & (since >= (-np.inf if labs.start is None else labs.start))
    main, other, since = pairs["main"].to_numpy()[inside], pairs["other"].to_numpy()[inside], since[inside]
    del pairs
    clock = times - times.min()
    moments = clock / pd.Timedelta(days=1) if times.dtype.kind == "M" else clock * DAYS_IN[unit]
    moment = moments.to_numpy()[other]
    ignored = {level_key(name) for name in (*labs.ignore, patient, str(times.name))}
    if labs.test and labs.value:
        values = require_column(labs.value, table, f"the value in {labs.name}")
        if values.dtype.kind != "f":
            raise InputError(f'"{values.name}" in {labs.name} must be a column of numbers.')
        tests = as_categories(require_column(labs.test, table, f"the test in {labs.name}")).array
        names, codes, found = list(tests.categories), tests.codes[other], values.to_numpy()[other]
    else:
        offered = [column for column in table.columns.values() if level_key(column.name) not in ignored]
        names = [column.name for column in offered if column.type == "number"]
        if skipped := [column.name for column in offered if column.type != "number"]:
            assembly.notes.append(f"{labs.name}: only numbers are summarised, so not {listed(skipped)}.")
        grid = np.array([require_column(name, table, "a test") for name in names]).reshape(
            len(names), len(times)
        )
        codes, at = np.nonzero(~np.isnan(grid[:, other]))
        main, since, moment, found = main[at], since[at], moment[at], grid[codes, other[at]]

    unified = [
        None if {level_key(old), level_key(new)} & ignored else new
        for old, new in zip(names, _unified(names, labs), strict=True)
    ]
    tests = pd.Categorical(unified).take(codes, allow_fill=True)
    return pd.DataFrame(
        {"main": main, "test": tests, "time": since, "moment": moment, "value": found}, copy=False
    ).dropna()


def _unified(names: list[str], labs: Labs) -> list[str]:
    """A test that already has a new name, but in another letter case, joins it too."""
    renamed = {level_key(new): new for new in labs.rename.values()}
    renamed |= {level_key(old): renamed[level_key(new)] for old, new in labs.rename.items()}
    return [renamed.get(level_key(name), name) for name in names]


def likely_synonyms(tests: list[str]) -> dict[str, str]:
    """Tests whose names mean the same measurement, each with the name that they could share."""
    # Troponin I and T share a name and a possible range, but are different assays.
    meanings = {test: found.name for test in tests if (found := recognise(test)) and found.name != "Troponin"}
    return {test: name for test, name in meanings.items() if list(meanings.values()).count(name) > 1}


def _summarise(series: pd.DataFrame, summary: Summary, n_tests: int) -> dict[str, pd.Series]:
    """Each summary's title, and its value for every (row, test) cell that has one."""
    by_cell = series.groupby("cell")
    if summary == "last":
        # Results with the same time are averaged, so the order of the file's rows decides nothing.
        latest = series[series["moment"] == by_cell["moment"].transform("max")]
        return {"last": latest.groupby("cell")["value"].mean()}
    if summary == "trend":
        days = series["moment"] - by_cell["moment"].transform("mean")
        sums = pd.DataFrame({"xy": days * series["value"], "xx": days**2}).groupby(series["cell"]).sum()
        return {"trend per day": (sums["xy"] / sums["xx"]).where(sums["xx"] > 1e-12)}
    if summary == "day":
        by_day = series.groupby(np.floor(series["day"].round(9)))
        if by_day.ngroups * n_tests > MAX_COLUMNS:
            raise InputError(f"A column for each day would give over {MAX_COLUMNS:,}. Shorten the window.")
        return {f"day {day:zg}": part.groupby("cell")["value"].mean() for day, part in by_day}
    return {summary: by_cell["value"].agg({"minimum": "min", "maximum": "max"}.get(summary, "mean"))}
