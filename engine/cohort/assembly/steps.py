"""The steps that apply to past and new patients alike: corrections, joins, lab windows and computed columns."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from engine.cohort.assembly.cleaning import impossible, without_codes
from engine.cohort.assembly.corrections import apply_corrections
from engine.cohort.assembly.derived import add_score
from engine.cohort.assembly.joins import join
from engine.cohort.assembly.labs import add_labs
from engine.cohort.assembly.linking import MAIN, Assembly, Findings, outside, rules_on
from engine.cohort.assembly.new_variables import add_variable
from engine.cohort.questions import Path
from engine.errors import InputError
from engine.recipe import CohortRecipe, ColumnSpec, DerivedScore, Range, Source
from engine.recipe.cohort import Derived
from engine.tables import Column, Table
from engine.tables.lookup import find
from engine.text import counted

Reader = Callable[[Source], Table]


def start(recipe: CohortRecipe, main: Table) -> Assembly:
    identifiers = [name for name, column in main.columns.items() if column.type == "identifier"]
    patient = find(recipe.patient, main.columns, "the patient") if recipe.patient else None
    if patient is None and recipe.linked and identifiers:
        wanted = [link.patient for link in recipe.linked]
        patient = next((name for name in identifiers if name in wanted), identifiers[0])
    return Assembly(main.frame, dict(main.columns), patient, recipe.time_zero, as_read=main.frame)


def assemble(recipe: CohortRecipe, read: Reader, as_given: bool = False) -> Assembly:
    """The tables put together. New patients' values are taken `as_given`, to be refused and not blanked."""
    if recipe.source is None:
        raise InputError("The study has no data yet.")
    findings, sources = None if as_given else Findings(), {}

    def cleaned(name: str, source: Source, place: Path, table: Table | None = None) -> Table:
        table = table or read(source)
        if findings:
            table, codes = without_codes(table, place, findings)
            source = _with_missing(source, codes)
        sources[name] = source
        return table

    assembly = start(recipe, main := read(recipe.source))
    # First, so that a corrected value is judged, and links other tables, as if the file held it.
    apply_corrections(assembly, (fix for fix in recipe.corrections if fix.column in main.columns))
    assembly.frame = cleaned(MAIN, recipe.source, ("source",), replace(main, frame=assembly.frame)).frame
    assembly.notes += [note.sentence for note in main.receipt if note.kind == "picked"]
    assembly.findings = findings
    for at, joined in enumerate(recipe.joins):
        table = cleaned(joined.name, joined.source, ("joins", at, "source"))
        assembly.readings[joined.name] = _readings(table.columns, sources[joined.name])
        join(assembly, table, joined)
    _blank_impossible(assembly, recipe.plausible, sources)
    for at, labs in enumerate(recipe.labs):
        table = cleaned(labs.name, labs.source, ("labs", at, "source"))
        assembly.readings[labs.name] = _readings(table.columns, sources[labs.name])
        add_labs(assembly, table, labs, recipe.plausible, ("labs", at))
    blank_implausible(assembly, recipe.plausible, assembly.columns)
    apply_corrections(assembly, (fix for fix in recipe.corrections if fix.column not in main.columns))
    add_derived(assembly, recipe.derived, recipe.plausible)
    # With the added columns too, since a new patient's file may hold them ready made.
    assembly.readings[MAIN] = _readings(assembly.columns, sources[MAIN])
    for name, origin in assembly.origin.items():
        if name in assembly.readings.get(origin, {}):
            assembly.readings[MAIN][name] = assembly.readings[origin][name]
    return assembly


def _with_missing(source: Source, codes: dict[str, tuple[str, ...]]) -> Source:
    specs = {name: source.columns.get(name, ColumnSpec()) for name in codes}
    marked = {name: spec.changed(missing=(*spec.missing, *codes[name])) for name, spec in specs.items()}
    return source.changed(columns=source.columns | marked)


def _blank_impossible(assembly: Assembly, plausible: dict[str, Range], sources: dict[str, Source]) -> None:
    """A column's own plausible range replaces the general limits."""
    assembly.frame = assembly.frame.copy(deep=False)
    for name, column in assembly.columns.items():
        if assembly.findings and column.type == "number" and not rules_on(name, assembly, plausible):
            real = sources[assembly.origin.get(name, MAIN)].columns.get(name, ColumnSpec()).real
            if (wrong := impossible(column, assembly.frame[name], real, assembly.findings)).any():
                assembly.frame[name] = assembly.frame[name].mask(wrong)


def _readings(columns: dict[str, Column], source: Source) -> dict[str, ColumnSpec]:
    specs = {
        name: column.as_spec(source.columns.get(name)).changed(unit=column.unit)
        for name, column in columns.items()
    }
    if source.unreadable_as_missing:
        return {name: spec.changed(unreadable_as_missing=True) for name, spec in specs.items()}
    return specs


def add_derived(assembly: Assembly, derived: Iterable[Derived], plausible: dict[str, Range]) -> None:
    for each in derived:
        if isinstance(each, DerivedScore):
            add_score(assembly, each)
        else:
            add_variable(assembly, each)
        blank_implausible(assembly, plausible, [each.column])


def blank_implausible(assembly: Assembly, plausible: dict[str, Range], names: Iterable[str]) -> None:
    assembly.frame = assembly.frame.copy(deep=False)
    for name in (name for name in names if assembly.columns[name].type == "number"):
        for limits in rules_on(name, assembly, plausible):
            wrong = outside(assembly.frame[name], limits)
            assembly.frame[name] = assembly.frame[name].mask(wrong.to_numpy())
            assembly.notes.append(f"{name}: {counted(wrong.sum(), 'implausible value')} treated as missing.")
            assembly.note_implausible(name, int(wrong.sum()))
