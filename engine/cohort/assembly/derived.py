"""Clinical scores computed from a cohort's columns."""

import unicodedata

import numpy as np

from engine.arrays import Floats
from engine.cohort.assembly.linking import Assembly
from engine.errors import InputError
from engine.recipe import DerivedScore, ScoreInput
from engine.scores import SCORES, Input
from engine.tables import Column, as_categories, level_key
from engine.tables.lookup import find
from engine.tables.picking import is_among
from engine.text import listed

YES_NO = ("no", "yes")
Meaning = dict[str, tuple[str, ...]]
_USUAL_MEANING: Meaning = {"no": ("0", "no", "n", "false", "f"), "yes": ("1", "yes", "y", "true", "t")}
# For sex, 0 and 1 could be either way round.
_USUAL_SEX: Meaning = {"no": ("m", "male"), "yes": ("f", "female")}


def add_score(assembly: Assembly, derived: DerivedScore) -> None:
    if derived.score not in SCORES:
        raise InputError(f'There is no score "{derived.score}". The scores are {", ".join(SCORES)}.')
    score = SCORES[derived.score]
    if derived.column in assembly.columns:
        raise InputError(
            f'There is already a column "{derived.column}". Give the derived score another name.'
        )
    items = {item.name: item for item in score.inputs}
    values, units, parts = {}, {}, []
    for name, given in derived.inputs.items():
        item = items[find(name, items, f"a part of {score.label}")]
        column = assembly.columns[find(given.column, assembly.columns, f"{item.label} in {score.label}")]
        parts.append(column)
        if item.kind != "number":
            values[item.name] = _options(assembly, item, column.name, given)
            continue
        if column.type != "number":
            raise InputError(
                f'{score.label} needs numbers for {item.label}, and "{column.name}" does not hold numbers.'
            )
        values[item.name] = assembly.frame[column.name].to_numpy()
        if unit := given.unit or stated_unit(item, column):
            units[item.name] = next((each for each in item.units if unit_key(each) == unit_key(unit)), unit)
            if not column.unit and f"({unit_key(unit)})" not in unit_key(column.label):
                assembly.columns[column.name] = column.changed(unit=units[item.name])
        elif item.units:
            raise InputError(f'{score.label}: say whether "{column.name}" is in {" or ".join(item.units)}.')
    computed = score.compute(values, units)
    problem = next((part.problem for part in parts if part.problem), None)
    assembly.frame = assembly.frame.assign(**{derived.column: computed})
    assembly.columns[derived.column] = Column(
        name=derived.column, label=derived.column, type="number", problem=problem
    )
    assembly.parts[derived.column] = tuple(part.name for part in parts)
    assembly.notes.append(
        f"{derived.column}: computed for {np.isfinite(computed).sum():,} of {len(computed):,} rows; a missing or "
        f"impossible part gives no score. {score.clamps}"
    )


def stated_unit(item: Input, column: Column) -> str | None:
    """The unit, where the column states it or nothing else is plausible. A lab's unit is never guessed."""
    for unit in item.units:
        if unit_key(unit) == unit_key(column.unit or "") or f"({unit_key(unit)})" in unit_key(column.name):
            return unit
    alike = len({float(convert(np.ones(1))[0]) for convert in item.units.values()}) == 1
    return next(iter(item.units)) if alike or item.name == "age" else None


def usual_meaning(item: Input) -> Meaning:
    if item.kind == "choice":
        return {option: (option,) for option in item.options}
    return _USUAL_SEX if item.name == "female" else _USUAL_MEANING


def unit_key(unit: str) -> str:
    return unicodedata.normalize("NFKC", unit).casefold().replace("μ", "u").replace("°", "").replace(" ", "")


def _options(assembly: Assembly, item: Input, name: str, given: ScoreInput) -> Floats:
    """Each row's option. Where only "yes" is listed, any other value is a no."""
    column, options = assembly.frame[name], item.options or YES_NO
    meaning = {level_key(option): values for option, values in (given.meaning or usual_meaning(item)).items()}
    if unknown := set(meaning) - {level_key(option) for option in options}:
        raise InputError(f'{item.label} has no option "{min(unknown)}". Its options are {listed(options)}.')
    codes = np.where(column.notna() & (set(meaning) == {"yes"}), 0.0, np.nan)
    for code, option in enumerate(options):
        codes[is_among(column, meaning.get(level_key(option), ()))] = code
    unexplained = as_categories(column)[np.isnan(codes) & column.notna().to_numpy()].unique()
    # Left blank, an optional part would count as its default: haemodialysis as no dialysis.
    half_said = item.optional or not given.meaning or not (item.options or all(meaning.values()))
    if len(unexplained) and half_said:
        raise InputError(f'{item.label}: say what the values {listed(list(unexplained))} of "{name}" mean.')
    return codes
