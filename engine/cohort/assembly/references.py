"""The settings of a recipe that name a column: finding those that the data lack, and mending them."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from engine.cohort.assembly.linking import Assembly
from engine.cohort.assembly.steps import Reader, assemble
from engine.errors import InputError
from engine.recipe import Recipe
from engine.recipe.views import STUDY_OUTCOME
from engine.tables import level_key

Location = tuple[str | int, ...]
# Which columns a name must be among: those of the file at a location, or one of these.
Scope = Location | str
_ASSEMBLED, _MEASURED, _VARIABLES = "assembled", "measured", "variables"
_BEFORE_LABS, _REVIEWED = "before labs", "reviewed"
_MAIN_FILE: Location = ("source",)
_OWN_FILE = "own file"


@dataclass(frozen=True)
class _Setting:
    """In `path`, * is each item, and @ each key. What comes before | is dropped together with the name.

    So no question changes unsaid: an outcome goes with its follow-up time, and a table with its dates.
    """

    path: str
    role: str
    scope: Scope = _ASSEMBLED
    blocking: bool = True


_SETTINGS = (
    _Setting("patient", "the patient identifier", _MAIN_FILE),
    _Setting("same_patient|*", "a column that tells patients apart"),
    _Setting("time_zero", "time zero", _BEFORE_LABS),
    _Setting("joins.*|patient", "a linked table's patient", _OWN_FILE),
    _Setting("joins.*|date", "a linked table's date", _OWN_FILE),
    _Setting("labs.*|patient", "a linked table's patient", _OWN_FILE),
    _Setting("labs.*|time", "the time of a test", _OWN_FILE),
    _Setting("labs.*|test", "the name of a test", _OWN_FILE),
    _Setting("labs.*|value", "the result of a test", _OWN_FILE),
    _Setting("source.columns.@", "a corrected column", _MAIN_FILE, blocking=False),
    _Setting("joins.*.source.columns.@", "a corrected column", _OWN_FILE, blocking=False),
    _Setting("labs.*.source.columns.@", "a corrected column", _OWN_FILE, blocking=False),
    _Setting("plausible.@", "a column with a plausible range", _MEASURED, blocking=False),
    _Setting("scores.*|inputs.*.column", "a part of a score"),
    _Setting("new_variables.*|parts.*", "a part of a new variable"),
    _Setting("corrections.*|column", "a column with a corrected cell", blocking=False),
    _Setting("corrections.*|by.*", "a column that identifies a corrected row", _MAIN_FILE, blocking=False),
    _Setting("filters.*|column", "a filter"),
    _Setting("outcome|column", "the outcome"),
    _Setting("outcome|time", "the follow-up time"),
    _Setting("exclude.*", "a column to leave out"),
    _Setting("only.*", "one of the only variables to use", blocking=False),
    _Setting("known.*", "a column known in time"),
    _Setting("clinical_score", "the clinical score"),
    _Setting("risk", "the published risks"),
    _Setting("split.column", "the column that picks the test patients"),
    _Setting("selection.force.*", "a variable that is always included", _VARIABLES, blocking=False),
    _Setting("directions.@", "a variable whose worse direction is set", _VARIABLES, blocking=False),
    _Setting("subset.*", "a variable of the chosen subset", _VARIABLES, blocking=False),
    *(
        _Setting(f"pins.*|{path}", "in a view pinned to the pack", _REVIEWED, blocking=False)
        for path in (
            "scope.where.*.column",
            "scope.lacking.*",
            "view.variable",
            "view.by",
            "view.variables.*",
            "view.order",
            "view.outcome.column",
            "view.outcome.time",
            "view.references.@",
            "view.per.@",
        )
    ),
)


@dataclass(frozen=True)
class _Reference:
    name: str
    setting: _Setting
    location: Location

    @property
    def scope(self) -> Scope:
        return (*self.location[:2], "source") if self.setting.scope == _OWN_FILE else self.setting.scope

    @property
    def dropped(self) -> Location:
        return self.location[: self.setting.path.partition("|")[0].count(".") + 1]


@dataclass(frozen=True)
class Absent:
    """A name that settings use as `roles`, and the columns that could take its place in all of them.

    If it is `blocking`, no cohort can be built until it is mended.
    """

    name: str
    roles: tuple[str, ...]
    candidates: tuple[str, ...]
    blocking: bool
    scopes: frozenset[Scope]


def absent_columns(
    recipe: Recipe,
    read: Reader,
    assembled: Callable[[Recipe], Assembly] | None = None,
    variables: Callable[[], Collection[str]] | None = None,
) -> list[Absent]:
    """Names in what cannot be built yet are not judged, so mending these can bring others to light.

    `assembled` may serve assemblies from a cache, and `variables` gives the cohort's.
    """
    columns = _columns(recipe, read, assembled or (lambda steps: assemble(steps, read)))
    references = list(_references(recipe.model_dump(mode="json")))
    if variables and any(each.scope == _VARIABLES for each in references):
        with suppress(InputError):
            columns[_VARIABLES] = list(variables())
    keys = {scope: set(map(level_key, names)) for scope, names in columns.items()}
    lacking: dict[str, list[_Reference]] = {}
    for each in references:
        if each.scope in keys and level_key(each.name) not in keys[each.scope]:
            lacking.setdefault(each.name, []).append(each)
    return [
        Absent(
            name,
            tuple(dict.fromkeys(each.setting.role for each in uses)),
            tuple(
                other
                for other in columns[uses[0].scope]
                if all(level_key(other) in keys[each.scope] for each in uses)
            ),
            any(each.setting.blocking for each in uses),
            frozenset(each.scope for each in uses),
        )
        for name, uses in lacking.items()
    ]


def _columns(recipe: Recipe, read: Reader, assembled: Callable[[Recipe], Assembly]) -> dict[Scope, list[str]]:
    files = {_MAIN_FILE: recipe.source} | {
        (kind, at, "source"): link.source
        for kind in ("joins", "labs")
        for at, link in enumerate(getattr(recipe, kind))
    }
    columns: dict[Scope, list[str]] = {}
    for scope, source in files.items():
        with suppress(InputError):
            columns[scope] = list(read(source).columns) if source else []
    # Time zero is needed to assemble, so until then it is judged by the files that it could come from.
    joined = [scope for scope in files if scope[0] != "labs"]
    if all(scope in columns for scope in joined):
        columns[_BEFORE_LABS] = list(dict.fromkeys(name for scope in joined for name in columns[scope]))
    # The second try leaves out the computed columns, which may be what names an absent column.
    for steps in (recipe, recipe.changed(scores=[], new_variables=[])):
        with suppress(InputError):
            assembly = assembled(steps)
            names = list(dict.fromkeys([*assembly.columns, *(each.column for each in recipe.derived)]))
            measured = list(dict.fromkeys([*names, *assembly.tests.values(), *assembly.ruled]))
            return (
                columns
                | dict.fromkeys((_BEFORE_LABS, _ASSEMBLED, _VARIABLES), names)
                | {_MEASURED: measured, _REVIEWED: [*names, STUDY_OUTCOME]}
            )
    return columns


def mended(recipe: Recipe, absent: Absent, instead: str | None) -> Recipe:
    """The recipe with another column in place of an absent one or, with None, without those settings."""
    document: Any = recipe.model_dump(mode="json")
    uses = [
        each for each in _references(document) if each.name == absent.name and each.scope in absent.scopes
    ]
    if instead is None:
        # From the end, so that no deletion moves what is still to be deleted.
        for *outer, last in sorted({each.dropped for each in uses}, reverse=True):
            del reduce(getitem, outer, document)[last]
        return Recipe.model_validate(document)
    for each in uses:
        *outer, last = each.location
        holder = reduce(getitem, outer, document)
        if each.setting.path.endswith("@"):
            holder.setdefault(instead, holder.pop(last))
        else:
            holder[last] = instead
    for *outer, last in {
        each.location[:-1]
        for each in uses
        if each.setting.path.endswith("*") and not each.setting.path.endswith(("parts.*", "by.*"))
    }:
        holder = reduce(getitem, outer, document)
        holder[last] = list(dict.fromkeys(holder[last]))
    return Recipe.model_validate(document)


def _references(document: dict[str, Any]) -> Iterator[_Reference]:
    for setting in _SETTINGS:
        for location, name in _names(document, setting.path.replace("|", ".").split("."), ()):
            yield _Reference(name, setting, location)


def _names(node: Any, steps: list[str], location: Location) -> Iterator[tuple[Location, str]]:
    if node is None:
        return
    if not steps:
        yield location, node
    elif steps[0] == "@":
        yield from (((*location, key), key) for key in node)
    else:
        keys = [steps[0]] if steps[0] != "*" else node if isinstance(node, dict) else range(len(node))
        for key in keys:
            # Views of different kinds have different fields.
            inner = node.get(key) if isinstance(node, dict) else node[key]
            yield from _names(inner, steps[1:], (*location, key))
