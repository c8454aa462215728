"""One or two variables, with the chart, summary and test that suit their types.

Under the small-cell rules no chart has a point for a patient, and no table a minimum or a maximum.
"""

from dataclasses import replace

import numpy as np

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import Variable
from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.figures.distributions import (
    Scale,
    bin_edges,
    box_plots,
    count_bars,
    drawn_rows,
    histogram,
    scatter_plot,
    share_bars,
)
from engine.recipe.views import VariablesView
from engine.report.exhibits.describing import NO_TESTS, grouped_table, grouping_by, scope_note
from engine.report.small_cells import HIDDEN, hidden, without_small_counts
from engine.review.comparisons import correlation, moments
from engine.review.reviewed import Reviewed, groups_of, pooled
from engine.review.table_one import number_speller, percent, quantiles, summarised
from engine.review.tallies import Grouping, Tally
from engine.text import counted, number, p_statement, p_value

_MOST_LEVELS = 30
_TREND_PARTS, _LEAST_IN_A_PART = 8, 10


def variable_exhibits(data: Reviewed, view: VariablesView, smallest: int = 0) -> list[Exhibit]:
    """A chart, titled with its finding, and then a table. Counts under `smallest` are hidden."""
    names = list(dict.fromkeys(data.named(name) for name in (view.variable, view.by) if name))
    recorded = data.rows & data.assembly.frame[names].notna().all(axis=1).to_numpy()
    if data.count_patients(recorded) < max(2 * smallest, 1):
        who = "Too few patients have" if smallest else "No row in view has"
        raise InputError(f"{who} a value of {' and of '.join(map(data.label, names))}.")
    numbers = [name for name in names if data.is_continuous(name)]
    columns = {name: data.assembly.frame[name][data.rows].dropna().to_numpy() for name in numbers}
    scales = [Scale.suiting(data.title(name), values, view.logarithmic) for name, values in columns.items()]
    match numbers, [name for name in names if name not in numbers]:
        case [measured], []:
            exhibits = _one_number(data, measured, scales[0], recorded, smallest)
        case [], [category]:
            exhibits = _one_category(data, category, smallest)
        case [measured], [category]:
            exhibits = _number_by_group(data, measured, category, scales[0], smallest)
        case [y, x], []:
            exhibits = _two_numbers(data, x, y, (scales[1], scales[0]), recorded, smallest)
        case _:
            exhibits = _category_by_group(data, names[0], names[1], smallest)
    notes = [exhibits[0].note, scope_note(data), _gaps(data, names, smallest)]
    if view.logarithmic and not all(scale.logarithmic for scale in scales):
        notes.append("Negative values cannot go on a log scale.")
    return [replace(exhibits[0], note=" ".join(filter(None, notes))), *exhibits[1:]]


def _gaps(data: Reviewed, names: list[str], smallest: int) -> str:
    gaps = {name: int(np.sum(data.rows & data.assembly.frame[name].isna().to_numpy())) for name in names}
    said = ", ".join(
        f"{data.label(name)} in {counted(count, 'row')}" for name, count in gaps.items() if count
    )
    return (
        without_small_counts(f"Missing: {said}, of {data.rows.sum():,}.", smallest)
        if said
        else "No value is missing."
    )


def _points(data: Reviewed, recorded: Mask, smallest: int, *columns: Floats) -> tuple[Codes, Codes, str]:
    """The rows to draw, every row's number in the file, and what to say if they are a sample."""
    rows = drawn_rows(np.flatnonzero(recorded & (smallest == 0)), *columns)
    note = (
        f" Only {len(rows):,} rows are drawn: the extremes and a random sample."
        if 0 < len(rows) < recorded.sum()
        else ""
    )
    return rows, data.assembly.frame.index.to_numpy(), note


def _number_rows(
    tally: Tally, grouping: Grouping, head: str, smallest: int
) -> tuple[list[dict[str, str]], Floats]:
    """A row of figures for each group, and its quartiles. Those of a handful are patients' own values."""
    counts, blanks = tally.counts(grouping)
    values, (means, variances) = tally.values, moments(tally.values, counts)
    spell, fine = (number_speller(values, counts.sum(axis=0), recorded) for recorded in (True, False))
    spreads = np.array([quantiles(values, each, [0, 0.25, 0.5, 0.75, 1]) for each in counts])
    few = (
        grouping.patients_among(tally.codes < len(values)) < 2 * smallest
        if smallest
        else np.zeros(len(counts), bool)
    )
    rows = []
    for at, (least, low, middle, high, most) in enumerate(spreads):
        row = {
            "Rows": f"{counts[at].sum():,.0f}",
            "Missing": f"{blanks[at]:,.0f}",
            "Median": spell(middle),
            "Quartiles": f"{spell(low)} to {spell(high)}",
            "Mean": fine(means[at]),
            "SD": fine(np.sqrt(variances[at])),
            "Range": f"{number(least, 6)} to {number(most, 6)}",
        }
        if smallest:
            del row["Range"], row["Missing"]
        if few[at] or np.isnan(middle):
            row |= {
                name: HIDDEN if few[at] else "" for name in row if few[at] or name not in ("Rows", "Missing")
            }
        rows.append({head: grouping.names[at]} | row)
    return rows, np.where(few[:, None], np.nan, spreads[:, 1:4])


def _one_number(data: Reviewed, name: str, scale: Scale, recorded: Mask, smallest: int) -> list[Exhibit]:
    values = data.numbers(name)
    placed = scale.placed(values[recorded])
    edges = bin_edges(placed)
    bins = np.full(len(values), -1)
    bins[recorded] = np.digitize(placed, edges[1:-1])
    grouping = Grouping(bins, [""] * (len(edges) - 1), data.patients, 0)
    counts, note = grouping.sizes.astype(float), ""
    if smallest and (hide := hidden(grouping.patients_among(recorded), smallest)).any():
        counts[hide], note = 0, "Bars of very few patients are left out."
        # An empty stretch of axis would show where the farthest patient lies.
        first, last = np.flatnonzero(counts)[[0, -1]] if counts.any() else (0, 0)
        counts, edges = counts[first : last + 1], edges[first : last + 2]
    rows, numbers, sampled = _points(data, recorded, smallest, values)
    (row,), _ = _number_rows(data.tally(name), grouping_by(data, None), "", smallest)
    title = f"{data.title(name)}: median {row['Median']}, quartiles {row['Quartiles']}"
    return [
        Exhibit(
            title, (note + sampled).strip(), figure=histogram(edges, counts, scale, values, rows, numbers)
        ),
        Exhibit(f"{data.title(name)}, in figures", rows=[{key: cell for key, cell in row.items() if key}]),
    ]


def _one_category(data: Reviewed, name: str, smallest: int) -> list[Exhibit]:
    groups = pooled(data, groups_of(data, name, _MOST_LEVELS), smallest)
    levels, counts = list(groups.categories), np.bincount(groups.codes[groups.codes >= 0])
    shares, top = [percent(count, int(counts.sum())) for count in counts.tolist()], counts.argmax()
    rows = [
        {"Value": level, "Rows": int(count), "Share of those recorded": share}
        for level, count, share in zip(levels, counts, shares, strict=True)
    ]
    bars = count_bars(
        levels, counts, [f"{count:,} ({share})" for count, share in zip(counts, shares, strict=True)]
    )
    return [
        Exhibit(f"{data.title(name)}: the commonest is {levels[top]}, at {shares[top]}", figure=bars),
        Exhibit(f"{data.title(name)}, in figures", rows=rows),
    ]


def _tested(title: str, p: float | None, test: str) -> str:
    return title if p is None else f"{title}: {p_statement(p)} ({test})"


def _number_by_group(data: Reviewed, name: str, by: str, scale: Scale, smallest: int) -> list[Exhibit]:
    tally, grouping, values = data.tally(name), grouping_by(data, by, smallest), data.numbers(name)
    table, spreads = _number_rows(tally, grouping, f"{data.label(by)} ", smallest)
    rows, numbers, sampled = _points(data, data.rows & ~np.isnan(values), smallest, values)
    title, summary = f"{data.title(name)} by {data.label(by)}", summarised(tally, grouping)
    note = f"A box spans the quartiles, with a line at the median.{sampled}"
    if grouping.repeated:
        note += f" {NO_TESTS}"
    p = None if HIDDEN in str(table) else summary.p
    boxes = box_plots(grouping.names, spreads, scale, values, grouping.codes, rows, numbers)
    return [
        Exhibit(_tested(title, p, summary.test), note, figure=boxes),
        Exhibit(f"{title}, in figures", rows=table),
    ]


def _category_by_group(data: Reviewed, name: str, by: str, smallest: int) -> list[Exhibit]:
    levels, grouping = pooled(data, groups_of(data, name), smallest), grouping_by(data, by, smallest)
    variable = Variable(name=name, label=data.label(name), kind="category", levels=list(levels.categories))
    tally = Tally(variable, np.where(levels.codes < 0, np.nan, levels.codes))
    title = f"{data.title(name)} by {data.label(by)}"
    table = grouped_table([tally], grouping, smallest, every_level=True)
    rows = [
        {key: cell for key, cell in row.items() if key not in ("SMD", "p", "Test", "Missing")}
        for row in table.rows or []
    ]
    if any(HIDDEN in row.values() for row in rows):
        return [replace(table, title=title, rows=rows)]
    summary = summarised(tally, grouping)
    bars = share_bars(grouping.names, list(variable.levels), tally.counts(grouping)[0], data.label(name))
    return [
        Exhibit(_tested(title, summary.p, summary.test), NO_TESTS if grouping.repeated else "", figure=bars),
        Exhibit(f"{title}, in figures", "Count (% of those recorded in the group).", rows),
    ]


def _two_numbers(
    data: Reviewed, across: str, up: str, scales: tuple[Scale, Scale], recorded: Mask, smallest: int
) -> list[Exhibit]:
    x, y = data.numbers(across), data.numbers(up)
    shares = np.linspace(
        0, 1, 1 + np.clip(data.count_patients(recorded) // (2 * _LEAST_IN_A_PART), 1, _TREND_PARTS)
    )
    part = np.digitize(x, np.unique(np.quantile(x[recorded], shares[1:-1])), right=True)
    members = [recorded & (part == at) for at in np.unique(part[recorded])]
    medians = [
        (np.median(x[rows]), np.median(y[rows]))
        for rows in members
        if data.count_patients(rows) >= 2 * smallest
    ]
    rows, numbers, sampled = _points(data, recorded, smallest, x, y)
    title, table = f"{data.title(up)} against {data.title(across)}", []
    heading, note = title, f"The line is the running median.{sampled}"
    for name, ranks in (("Spearman, of ranks", True), ("Pearson, of the values as recorded", False)):
        if found := correlation(x[recorded], y[recorded], ranks):
            row = {"Correlation": name, "Rows": int(recorded.sum()), "Value": f"{found.value:z.2f}"}
            sure = {"95% interval": f"{found.low:z.2f} to {found.high:z.2f}", "p": p_value(found.p)}
            table.append(row if data.repeated else row | sure)
    if table:
        heading += f": Spearman's correlation {table[0]['Value']}"
    if data.repeated:
        note += f" {NO_TESTS}"
    plot = scatter_plot(scales, x, y, np.reshape(medians, (-1, 2)), rows, numbers)
    return [
        Exhibit(heading, note, figure=plot),
        *([Exhibit(f"{title}, in figures", rows=table)] if table else []),
    ]
