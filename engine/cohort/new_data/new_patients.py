"""New patients, typed or in a file, taken through the same steps as the cohort was."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from engine.cohort.assembly.linking import MAIN, Assembly, require_column
from engine.cohort.assembly.new_variables import with_intervals
from engine.cohort.assembly.steps import add_derived, assemble
from engine.cohort.metadata import CohortMetadata, Variable
from engine.cohort.new_data import row_checks
from engine.cohort.new_data.coding import respelt
from engine.cohort.new_data.rereading import like_the_studys, read_like
from engine.errors import InputError
from engine.recipe import CohortRecipe, DerivedScore, Join, Labs, Source
from engine.recipe.cohort import Derived
from engine.tables import Column, Table, level_key
from engine.tables.lookup import find
from engine.text import listed

_BY_DAY = re.compile(r"_day_-?\d+$")
_MOST_NAME_COLUMNS = 4

Remarks = dict[int, list[str]]


@dataclass(frozen=True)
class Patients:
    """`frame` has the needed variables and their parts. By position, `faults` refuse a row and `notes` do not.

    `names` holds the file's columns that say who each row is, the identifier first.
    """

    frame: pd.DataFrame
    faults: Remarks
    notes: Remarks
    names: pd.DataFrame


def typed_patients(
    recipe: CohortRecipe, cohort: CohortMetadata, needed: list[str], values: pd.DataFrame
) -> Patients:
    """`values` has a column for each raw input, in the cohort's units."""
    main = _with_values(Table(values[[]], {}, ()), cohort, values)
    return _through_recipe(recipe, cohort, needed, {MAIN: main}, "The form")


def read_patients(
    recipe: CohortRecipe,
    cohort: CohortMetadata,
    needed: list[str],
    path: Path,
    tables: Mapping[str, Path],
    shared: Mapping[str, object] | None = None,
    others: bool = False,
) -> Patients:
    """One patient for each row of the file. `shared` values, such as a donor's, go to every row.

    A variable from a linked table comes from that table's new file in `tables`, or else ready made from
    the main file. With `others`, the frame also has whichever other variables the files hold.
    """
    links = {link.name: link for link in recipe.linked}
    paths = {MAIN: path} | {find(name, links, "a table of this study"): tables[name] for name in tables}
    read = {
        name: read_like(
            like_the_studys(Source(path=str(file), keep_bad_rows=True), recipe, name), cohort.readings[name]
        )
        for name, file in paths.items()
    }
    read[MAIN] = _with_values(read[MAIN], cohort, pd.DataFrame(dict(shared or {}), read[MAIN].frame.index))
    return _through_recipe(recipe, cohort, needed, read, path.name, others)


def raw_inputs(
    recipe: CohortRecipe, cohort: CohortMetadata, needed: list[str], at_hand: Collection[str] = ()
) -> tuple[list[Derived], list[str]]:
    """The scores and new variables to compute, and the columns to be given.

    One `at_hand` stands only if its parts are not. A time between dates is given, since a form takes no dates.
    """
    scores: list[Derived] = []
    inputs = list(needed)
    # Last first, since one score can be a part of the next.
    for score in reversed(recipe.derived):
        if score.column in inputs and (isinstance(score, DerivedScore) or score.operation != "interval"):
            parts = [find(part, cohort.readings[MAIN], score.column) for part in score.parts]
            if score.column not in at_hand or all(part in at_hand for part in parts):
                scores.insert(0, score)
                at = inputs.index(score.column)
                inputs = list(dict.fromkeys(inputs[:at] + parts + inputs[at + 1 :]))
    return scores, inputs


def variables_of(cohort: CohortMetadata) -> dict[str, Variable]:
    """Every variable and every part of a score, by name."""
    return {variable.name: variable for variable in (*cohort.variables, *cohort.parts)}


def _with_values(table: Table, cohort: CohortMetadata, values: pd.DataFrame) -> Table:
    known = variables_of(cohort)
    columns = {
        name: Column(name=name, label=name, type=known[name].kind, unit=known[name].unit) for name in values
    }
    frame = table.frame.drop(columns=values.columns, errors="ignore")
    return replace(table, frame=pd.concat([frame, values], axis=1), columns=table.columns | columns)


def _through_recipe(
    recipe: CohortRecipe,
    cohort: CohortMetadata,
    needed: list[str],
    read: dict[str, Table],
    origin: str,
    others: bool = False,
) -> Patients:
    given = [link.changed(source=Source(path=link.name)) for link in recipe.linked if link.name in read]
    read[MAIN] = with_intervals(read[MAIN], recipe)
    scores, inputs = raw_inputs(recipe, cohort, needed, read[MAIN].columns)
    known, names = variables_of(cohort), _names(read[MAIN], recipe, cohort)
    computed = [score.column for score in scores]
    read[MAIN] = replace(
        read[MAIN],
        frame=read[MAIN].frame.drop(columns=computed, errors="ignore"),
        columns={name: column for name, column in read[MAIN].columns.items() if name not in computed},
    )
    unreadable = {}
    for name, table in read.items():
        read[name], unreadable[name] = row_checks.set_aside_unreadable(table)
    again = CohortRecipe(
        source=Source(path=MAIN),
        patient=recipe.patient if given else None,
        time_zero=recipe.time_zero,
        # Every row of the file gets one answer, matched or not.
        joins=[link.changed(required=False, keep="nearest") for link in given if isinstance(link, Join)],
        labs=[link for link in given if not isinstance(link, Join)],
    )
    as_given = _assembled(again, read, cohort, inputs, origin)
    assembly = (
        _assembled(again.changed(plausible=recipe.plausible), read, cohort, inputs, origin)
        if recipe.plausible
        else as_given
    )

    variables = [known[name] for name in inputs]
    dates = [find(recipe.time_zero, cohort.readings[MAIN], "time zero")] if given and recipe.time_zero else []
    faults = [
        (at, f"{name}: {fault}")
        for name in (*inputs, *dates)
        for at, fault in unreadable[MAIN].get(name, {}).items()
    ]
    faults += [(read[MAIN].frame.index.get_loc(row), why) for row, why in read[MAIN].bad_rows.items()]
    faults += row_checks.bad_values(as_given.frame, variables)
    links: list[Join | Labs] = [*again.joins, *again.labs]
    for link in links:
        theirs = [variable for variable in variables if as_given.origin.get(variable.name) == link.name]
        if theirs:
            faults += row_checks.bad_linked_rows(
                as_given, read[link.name], link, unreadable[link.name], theirs
            )
    notes = list(row_checks.blanked(as_given.frame, assembly.frame, variables if recipe.plausible else ()))
    if any(as_given.origin.get(name) for name in inputs):
        notes += row_checks.undated(as_given.frame, dates, unreadable[MAIN])
    for score in scores:
        if isinstance(score, DerivedScore):
            faults += row_checks.set_aside_unknown_options(assembly, score, known)
        add_derived(assembly, [score], recipe.plausible)
    notes += row_checks.ineligible(assembly, recipe, cohort)
    held = [
        name for name, column in assembly.columns.items() if others and name in known and not column.problem
    ]
    return Patients(
        assembly.frame[list(dict.fromkeys([*needed, *inputs, *held]))], _by_row(faults), _by_row(notes), names
    )


def _assembled(
    recipe: CohortRecipe, read: dict[str, Table], cohort: CohortMetadata, inputs: list[str], origin: str
) -> Assembly:
    """With every input present and trusted, and its categories spelt as the cohort's."""
    assembly = assemble(recipe, lambda source: read[source.path], as_given=True)
    for name in inputs:
        if name not in assembly.columns:
            _find_among_labs(assembly, name, cohort.origins.get(name), recipe)
    # A linked table's "Age" must not stand in for the main table's.
    if absent := [
        name
        for name in inputs
        if name not in assembly.columns or assembly.origin.get(name) not in (None, cohort.origins.get(name))
    ]:
        raise InputError(
            f"{origin} lacks {listed(absent)}, which the model needs. Add each column, with blank cells "
            "where it was not measured."
        )
    for name in inputs:
        require_column(name, assembly, "a variable")
    for name, variable in variables_of(cohort).items():
        if variable.kind == "category" and name in assembly.columns:
            assembly.frame[name] = respelt(variable, assembly.frame[name])
    return assembly


def _names(main: Table, recipe: CohortRecipe, cohort: CohortMetadata) -> pd.DataFrame:
    """The identifiers, then whatever else tells the rows apart and is no variable, whatever its header."""
    variables = variables_of(cohort)

    def names_rows(name: str) -> bool:
        kind, column = main.columns[name].type, main.frame[name]
        worded = kind in ("text", "category") and name != cohort.outcome
        apart = name not in variables and 2 * column.nunique() > column.count()
        return kind == "identifier" or (apart and (worded or name not in cohort.readings[MAIN]))

    def rank(name: str) -> tuple[bool, ...]:
        kind = main.columns[name].type
        # A column with no header only counts the rows.
        return name != recipe.patient, name == "Column 1", kind != "identifier", kind in ("number", "date")

    return main.frame[sorted(filter(names_rows, main.columns), key=rank)[:_MOST_NAME_COLUMNS]]


def _by_row(findings: Iterable[tuple[int, str]]) -> Remarks:
    remarks = defaultdict(list)
    for at, remark in dict.fromkeys(findings):
        remarks[at].append(remark)
    return dict(remarks)


def _find_among_labs(assembly: Assembly, name: str, origin: str | None, recipe: CohortRecipe) -> None:
    """A long table may spell a test in another case, and a test or day that nobody had is not measured."""
    for labs in recipe.labs:
        if labs.name == origin and (labs.test or _BY_DAY.search(name)):
            spellings = (name, name.removesuffix(f" ({origin})"))
            theirs = [other for other, table in assembly.origin.items() if table == origin]
            alike = [other for other in theirs if level_key(other) in map(level_key, spellings)]
            values = assembly.frame.reindex(columns=alike[:1] or [name])
            assembly.add(values, [Column(name=name, label=name, type="number")], labs.name)
