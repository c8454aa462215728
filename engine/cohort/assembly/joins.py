"""Adding another table's columns, by patient and optionally by date."""

import numpy as np
import pandas as pd

from engine.cohort.assembly.linking import Assembly, pair_rows, require_column, time_since_zero
from engine.cohort.metadata import Exclusion
from engine.errors import InputError
from engine.recipe import Join
from engine.tables import MAX_ROWS, Column, Table
from engine.text import counted

# With more patients repeated than this, the table is a series of visits and not a slip in the export.
_MOST_REPEATED = 0.2


def join(assembly: Assembly, table: Table, link: Join) -> None:
    pairs, patient = pair_rows(assembly, table, link)
    added = [column for column in table.columns.values() if column.name != patient]
    values = table.frame[[column.name for column in added]].reset_index(drop=True)
    if link.date:
        pairs = _near_in_time(assembly, table, link, pairs)
    elif link.days_before or link.days_after:
        assembly.notes.append(f"{link.name}: no date column is named, so its rows match whatever their date.")
    _report_matches(assembly, len(values), link, pairs)

    matched = values.iloc[pairs["other"]].set_axis(pairs["main"])
    if link.date and (link.days_before or link.days_after):
        name = f"Days from {link.name} to time zero"
        matched[name] = -pairs["gap"].to_numpy()
        added.append(Column(name=name, label=name, type="number"))
    if not link.date or link.keep == "nearest":
        matched = _one_row_each(assembly, matched, link)
    kept = pd.DataFrame(index=np.arange(len(assembly.frame)))
    matched = kept.join(matched, how="inner" if link.required else "left", sort=True)
    if len(matched) > MAX_ROWS:
        raise InputError(f"Joining {link.name} would give over {MAX_ROWS:,} rows. Narrow the dates.")
    if not matched.index.equals(kept.index):
        assembly.dropped.append((assembly.frame, f"Matched with {link.name}"))
        assembly.frame = assembly.frame.iloc[matched.index]

    names = assembly.add(matched, added, link.name)
    if link.date and (pairs["gap"] > 0).any():
        reason = f"Some rows of {link.name} are dated after time zero, when the prediction is made."
        assembly.doubts |= {name: Exclusion(column=name, reason=reason, kind="question") for name in names}


def _near_in_time(assembly: Assembly, table: Table, link: Join, pairs: pd.DataFrame) -> pd.DataFrame:
    dates = require_column(link.date or "", table, f"the date in {link.name}")
    pairs = pairs.assign(gap=time_since_zero(assembly, dates, pairs, "days", link))
    days = time_since_zero(assembly, dates, pairs, "days", link, by_date=True)
    pairs = pairs[(days >= -link.days_before) & (days <= link.days_after)]
    if link.keep == "all":
        return pairs
    # Of two rows equally near, the earlier is the one that was known.
    distance = pairs["gap"].abs() + 1e-9 * (pairs["gap"] > 0)
    return pairs[distance == distance.groupby(pairs["main"]).transform("min")]


def _one_row_each(assembly: Assembly, matched: pd.DataFrame, link: Join) -> pd.DataFrame:
    """Repeated rows are merged; where they disagree, no value is picked."""
    repeated = matched.index.duplicated(keep=False)
    if not repeated.any():
        return matched
    by_row = matched[repeated].groupby(level=0)
    disagree = by_row.nunique() > 1
    if not link.date and disagree.any(axis=1).sum() > max(2, _MOST_REPEATED * matched.index.nunique()):
        raise InputError(
            f"{link.name} has several different rows for most patients. Match it by date as well, or add it "
            "as repeated measurements."
        )
    assembly.notes.append(
        f"{link.name}: repeated entries were merged for {counted(len(disagree), 'row')}, leaving blank "
        f"{counted(int(disagree.to_numpy().sum()), 'cell')} in which they disagreed."
    )
    return pd.concat([matched[~repeated], by_row.first().mask(disagree)])


def _report_matches(assembly: Assembly, n_other: int, link: Join, pairs: pd.DataFrame) -> None:
    n_main, matched, used = len(assembly.frame), pairs["main"].nunique(), pairs["other"].nunique()
    fate = "Left out" if link.required else "Kept with blanks in its columns"
    unmatched = f" {fate}: the other {n_main - matched:,}." if matched < n_main else ""
    unused = f" Not used: {n_other - used:,} of its {counted(n_other, 'row')}." if used < n_other else ""
    assembly.notes.append(
        f"{link.name}: {matched:,} of {counted(n_main, 'row')} found a match.{unmatched}{unused}"
    )
