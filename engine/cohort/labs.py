"""Repeated measurements, summarised over a window into columns of the main table."""

import numpy as np
import pandas as pd

from engine.cohort.linking import Assembly, outside, pair_rows, rules_on, time_since_zero, trusted
from engine.cohort.measurements import recognise
from engine.cohort.names import amount, listed
from engine.errors import InputError
from engine.recipe import Labs, Range
from engine.recipe.cohort import DAYS_IN, Summary
from engine.tables import MAX_COLUMNS, Column, Table, as_categories, level_key
from engine.tables.table import counted


def add_labs(assembly: Assembly, table: Table, labs: Labs, plausible: dict[str, Range]) -> None:
    results = results_in_window(assembly, table, labs)
    tests = results["test"].cat.categories
    for test in tests:
        for limits in rules_on(test, assembly, plausible):
            wrong = (results["test"] == test) & outside(results["value"], limits)
            assembly.notes.append(
                f"{labs.name}: dropped {counted(wrong.sum(), 'implausible result')} of {test}."
            )
            results = results[~wrong]
    n_rows = len(assembly.frame)
    assembly.notes.append(
        f"{labs.name}: the window, {describe_window(labs)}, holds {counted(len(results), 'result')} for "
        f"{results['main'].nunique():,} of {n_rows:,} rows."
    )
    days = results["time"].to_numpy() * DAYS_IN[labs.unit]
    cells = results["main"].to_numpy() * len(tests) + results["test"].cat.codes.to_numpy()
    series = results[["moment", "value"]].assign(cell=cells, day=days)
    scales = [name for name, column in table.columns.items() if column.graded]
    graded = list(tests) if labs.value in scales else _unified(scales, labs)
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
    times = trusted(labs.time, table, f"the time in {labs.name}")
    since = time_since_zero(assembly, times, pairs, labs.unit, labs)
    inside = (since <= labs.end) & (since >= (-np.inf if labs.start is None else labs.start))
    main, other, since = pairs["main"].to_numpy()[inside], pairs["other"].to_numpy()[inside], since[inside]
    del pairs
    clock = times - times.min()
    moments = clock / pd.Timedelta(days=1) if times.dtype.kind == "M" else clock * DAYS_IN[labs.unit]
    moment = moments.to_numpy()[other]
    ignored = {level_key(name) for name in (*labs.ignore, patient, str(times.name))}
    if labs.test and labs.value:
        values = trusted(labs.value, table, f"the value in {labs.name}")
        if values.dtype.kind != "f":
            raise InputError(f'"{values.name}" in {labs.name} must be a column of numbers.')
        tests = as_categories(trusted(labs.test, table, f"the test in {labs.name}")).array
        names, codes, found = list(tests.categories), tests.codes[other], values.to_numpy()[other]
    else:
        offered = [column for column in table.columns.values() if level_key(column.name) not in ignored]
        names = [column.name for column in offered if column.type == "number"]
        if skipped := [column.name for column in offered if column.type != "number"]:
            assembly.notes.append(f"{labs.name}: only numbers are summarised, so not {listed(skipped)}.")
        grid = np.array([trusted(name, table, "a test") for name in names]).reshape(len(names), len(times))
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
