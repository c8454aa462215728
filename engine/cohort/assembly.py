"""The steps that apply to past and new patients alike: corrections, joins, lab windows and scores."""

from collections.abc import Callable, Iterable

from engine.cohort.derived import add_score
from engine.cohort.joins import join
from engine.cohort.labs import add_labs
from engine.cohort.linking import MAIN, Assembly, outside, rules_on
from engine.cohort.names import find
from engine.errors import InputError
from engine.recipe import CohortRecipe, ColumnSpec, DerivedScore, Join, Labs, Range, Source
from engine.tables import Column, Table
from engine.tables.table import counted

Reader = Callable[[Source], Table]


def start(recipe: CohortRecipe, main: Table) -> Assembly:
    identifiers = [name for name, column in main.columns.items() if column.type == "identifier"]
    patient = find(recipe.patient, main.columns, "the patient") if recipe.patient else None
    if patient is None and recipe.linked and identifiers:
        wanted = [link.patient for link in recipe.linked]
        patient = next((name for name in identifiers if name in wanted), identifiers[0])
    return Assembly(main.frame, dict(main.columns), patient, recipe.time_zero)


def assemble(recipe: CohortRecipe, read: Reader) -> Assembly:
    if recipe.source is None:
        raise InputError("The study has no data yet.")
    assembly = start(recipe, read(recipe.source))
    for link in recipe.linked:
        table = read(link.source)
        assembly.readings[link.name] = _readings(table.columns, link.source)
        if isinstance(link, Labs):
            add_labs(assembly, table, link, recipe.plausible)
        elif isinstance(link, Join):
            join(assembly, table, link)
    blank_implausible(assembly, recipe.plausible, assembly.columns)
    add_scores(assembly, recipe.scores, recipe.plausible)
    # With the added columns too, since a new patient's file may hold them ready made.
    assembly.readings[MAIN] = _readings(assembly.columns, recipe.source)
    for name, origin in assembly.origin.items():
        if name in assembly.readings.get(origin, {}):
            assembly.readings[MAIN][name] = assembly.readings[origin][name]
    return assembly


def _readings(columns: dict[str, Column], source: Source) -> dict[str, ColumnSpec]:
    specs = {
        name: column.as_spec(source.columns.get(name)).changed(unit=column.unit)
        for name, column in columns.items()
    }
    if source.unreadable_as_missing:
        return {name: spec.changed(unreadable_as_missing=True) for name, spec in specs.items()}
    return specs


def add_scores(assembly: Assembly, scores: Iterable[DerivedScore], plausible: dict[str, Range]) -> None:
    for score in scores:
        add_score(assembly, score)
        blank_implausible(assembly, plausible, [score.column])


def blank_implausible(assembly: Assembly, plausible: dict[str, Range], names: Iterable[str]) -> None:
    assembly.frame = assembly.frame.copy(deep=False)
    for name in (name for name in names if assembly.columns[name].type == "number"):
        for limits in rules_on(name, assembly, plausible):
            wrong = outside(assembly.frame[name], limits)
            assembly.frame[name] = assembly.frame[name].mask(wrong.to_numpy())
            assembly.notes.append(f"{name}: blanked {counted(wrong.sum(), 'implausible value')}.")
