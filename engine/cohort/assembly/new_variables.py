"""Variables that the user builds from a menu. Nothing that is typed is ever evaluated."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.cohort.assembly.linking import Assembly, elapsed
from engine.cohort.metadata import Exclusion
from engine.errors import InputError
from engine.recipe import CohortRecipe, NewVariable
from engine.recipe.cohort import DAYS_IN
from engine.recipe.edits import Operation
from engine.tables import Column, Table, as_categories, level_key
from engine.tables.lookup import find
from engine.text import counted

_ARITHMETIC = {
    "ratio": np.divide,
    "difference": np.subtract,
    "product": np.multiply,
    "sum": np.add,
    "logarithm": np.log,
}
_SIGNS = {"ratio": "/", "difference": "minus", "product": "x", "sum": "+"}


def part_types(operation: Operation) -> tuple[str, ...]:
    """The types of column that an operation takes."""
    return {"interval": ("date",), "regroup": ("category", "number")}.get(operation, ("number",))


def usual_name(operation: Operation, parts: list[str], unit: str) -> str:
    """A name that says what the variable is."""
    if operation in _SIGNS:
        return f" {_SIGNS[operation]} ".join(parts)
    if operation == "interval":
        return f"{unit.capitalize()} from {' to '.join(parts)}"
    return {"logarithm": "log {}", "bands": "{} band", "regroup": "{} group"}[operation].format(*parts)


def add_variable(assembly: Assembly, new: NewVariable) -> None:
    if level_key(new.column) in map(level_key, assembly.columns):
        raise InputError(f'There is already a column "{new.column}". Give the new variable another name.')
    parts = [
        assembly.columns[find(name, assembly.columns, f'a part of "{new.column}"')] for name in new.parts
    ]
    for part in parts:
        if part.type not in (wanted := part_types(new.operation)):
            raise InputError(f'"{new.column}" needs a {wanted[0]}, and "{part.name}" is read as {part.type}.')
    names = [part.name for part in parts]
    values = _computed(new, [assembly.frame[name] for name in names])
    assembly.frame = assembly.frame.assign(**{new.column: values})
    assembly.columns[new.column] = Column(
        name=new.column,
        label=new.column,
        type="category" if isinstance(values, pd.Categorical) else "number",
        unit=_unit(new, parts),
        problem=next((part.problem for part in parts if part.problem), None),
    )
    assembly.parts[new.column] = tuple(names)
    blank = pd.isna(values)
    note = f"{new.column}: computed for {np.sum(~blank):,} of {counted(len(values), 'row')}."
    if undefined := int(np.sum(blank & assembly.frame[names].notna().all(axis=1).to_numpy())):
        why = "a value of 0 or less" if new.operation == "logarithm" else "a division by 0"
        note += f" Left blank for {why}: {counted(undefined, 'row')}."
    if new.operation == "interval":
        if backwards := int(np.sum(np.asarray(values) < 0)):
            note += f" It is negative in {counted(backwards, 'row')}: check those dates."
        if late := [name for name in names if not _known_by_time_zero(assembly, name)]:
            reason = f'It is computed from "{late[-1]}", which may come after the prediction is made.'
            assembly.doubts[new.column] = Exclusion(column=new.column, reason=reason, kind="question")
    assembly.notes.append(note)


def doubts_from_outcome(assembly: Assembly, name: str, certain: bool = True) -> dict[str, Exclusion]:
    """The columns that an outcome or its follow-up is computed from. A sole part gives it away for certain."""
    parts = assembly.parts.get(name, ())
    certain = certain and len(parts) == 1
    doubts: dict[str, Exclusion] = {}
    for part in parts:
        doubts |= doubts_from_outcome(assembly, part, certain)
        reason = "The outcome is computed from it."
        doubts[part] = Exclusion(column=part, reason=reason, kind="leak" if certain else "question")
    return doubts


def with_intervals(table: Table, recipe: CohortRecipe) -> Table:
    """New patients' table, with each time between dates whose dates it holds. A form asks for the time itself."""
    for new in recipe.new_variables:
        dates = [
            column for name, column in table.columns.items() if name in new.parts and column.type == "date"
        ]
        if new.operation != "interval" or len(dates) < 2:
            continue
        column = Column(
            name=new.column,
            label=new.column,
            type="number",
            unit=new.unit,
            problem=dates[0].problem or dates[1].problem,
            unreadable=dates[0].unreadable | dates[1].unreadable,
            ambiguous=dates[0].ambiguous | dates[1].ambiguous,
        )
        frame = table.frame.assign(**{new.column: _computed(new, [table.frame[name] for name in new.parts])})
        table = replace(table, frame=frame, columns=table.columns | {new.column: column})
    return table


def _computed(new: NewVariable, parts: list[pd.Series]) -> Floats | pd.Categorical:
    if new.operation == "regroup":
        return _regrouped(new, as_categories(parts[0]).array)
    if new.operation == "interval":
        if new.unit == "hours":
            return elapsed(parts[0], parts[1], "hours")
        return elapsed(parts[0], parts[1], "days") / DAYS_IN[new.unit]
    numbers = [part.to_numpy(float) for part in parts]
    if new.operation == "bands":
        # Rounded, so that a computed 0.3 / 0.1 lies on a cut at 3.
        return banded(numbers[0].round(10), new.cuts, new.on_cut)
    with np.errstate(all="ignore"):
        values = _ARITHMETIC[new.operation](*numbers)
    return np.where(np.isfinite(values), values, np.nan)


def banded(values: Floats, cuts: tuple[float, ...], on_cut: str) -> pd.Categorical:
    """Each value's band, named so that nobody need wonder where a value on a cut went."""
    ends = [f"{cut:.10g}" for cut in cuts]
    first, middle, last = (
        ("under {}", "{} to under {}", "{} or more")
        if on_cut == "above"
        else ("{} or less", "over {} to {}", "over {}")
    )
    names = [first.format(ends[0]), *(middle.format(*pair) for pair in pairwise(ends)), last.format(ends[-1])]
    codes = np.digitize(values, cuts, right=on_cut == "below")
    return pd.Categorical.from_codes(np.where(np.isnan(values), -1, codes), names)


def _regrouped(new: NewVariable, values: pd.Categorical) -> pd.Categorical:
    group_of: dict[str, str] = {}
    for group, members in new.groups.items():
        for member in members:
            if group_of.setdefault(level_key(member), group) != group:
                raise InputError(f'"{member}" is in two groups of "{new.column}". Put each value in one.')
    spelt = {level_key(group): group for group in new.groups}
    names = [group_of.get(key := level_key(level), spelt.get(key, level)) for level in values.categories]
    levels = list(dict.fromkeys([*new.groups, *names]))
    return pd.Categorical.from_codes(np.array([*map(levels.index, names), -1])[values.codes], levels)


def _unit(new: NewVariable, parts: list[Column]) -> str | None:
    if new.operation == "interval":
        return new.unit
    units = {part.unit for part in parts}
    if new.operation not in ("difference", "sum"):
        return None
    if len(units - {None}) > 1:
        raise InputError(
            f'"{new.column}" mixes {parts[0].unit} with {parts[1].unit}. Choose two columns in the same unit.'
        )
    return units.pop() if len(units) == 1 else None


def _known_by_time_zero(assembly: Assembly, name: str) -> bool:
    zero = assembly.frame.get(assembly.time_zero)
    return (
        zero is not None
        and zero.dtype.kind == "M"
        and not (elapsed(zero, assembly.frame[name], "days") > 0).any()
    )
