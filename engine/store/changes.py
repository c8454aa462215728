"""What differs between two recipes, in plain words."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from engine.errors import InputError
from engine.recipe import Correction, Recipe, Source
from engine.recipe.base import Spec
from engine.recipe.cohort import LinkedTable
from engine.recipe.views import Pin

# A setting that is not here goes by its own name.
_TITLES = {
    "source": "main table",
    "joins": "linked tables",
    "labs": "repeated measurements",
    "patient": "patient identifier",
    "plausible": "plausible ranges",
    "scores": "computed scores",
    "exclude": "columns left out",
    "risk": "published risks",
    "only": "the only variables to use",
    "pins": "views pinned to the pack",
    "r_squared": "assumed R-squared",
    "known": "columns known in time",
    "methods": "models",
    "preset": "search effort",
    "selection": "variable search",
    "split": "test patients",
    "donor": "donor variables",
    "windows": "lab windows to compare",
    "path": "file",
    "time": "time column",
    "label": "wording",
    "missing": "missing codes",
    "force": "variables always included",
    "max_variables": "most variables",
}
_MOST_NAMED = 3


def file_name(source: Source) -> str:
    return PurePosixPath(source.path).name


def changed_parts(before: Spec, after: Spec) -> list[str]:
    return [part for part, value in before if value != getattr(after, part)]


def recipe_changes(before: Recipe, after: Recipe) -> list[str]:
    """One sentence for each thing that differs."""
    parts = [part for part in changed_parts(before, after) if part not in ("joins", "labs")]
    found = [
        line for part in parts for line in _differences(_title(part), _part(before, part), _part(after, part))
    ]
    old, new = ({link.name: link for link in recipe.linked} for recipe in (before, after))
    for name in old | new:
        found += _differences(f'table "{name}"', old.get(name), new.get(name))
    return [f"{line[0].upper()}{line[1:]}." for line in found]


def titles(before: Recipe, after: Recipe) -> list[str]:
    """The changed parts that bear on results. No value is quoted, so a pack may show them."""
    aside = {"methods", "subset", "windows", *Recipe.PRESENTATION}
    return [_title(part) for part in changed_parts(before, after) if part not in aside]


def summary(sentences: list[str]) -> str:
    more = [f"And {len(sentences) - _MOST_NAMED} more."] if len(sentences) > _MOST_NAMED else []
    return " ".join(sentences[:_MOST_NAMED] + more) or "The order of a list changed."


def _part(recipe: Recipe, part: str) -> Any:
    """A recipe that names no models runs the usual ones, so naming one removes the rest."""
    if part != "methods":
        return getattr(recipe, part)
    # Only now, since the catalogue imports scikit-learn.
    from engine.catalogue.methods import YARDSTICKS, default_methods

    names = recipe.methods or default_methods(recipe)
    return tuple(_model(name) for name in names if name not in YARDSTICKS)


def _model(name: str) -> str:
    from engine.catalogue.methods import method_named

    try:
        return method_named(name).label
    except InputError:
        return name


def _title(field: str) -> str:
    return _TITLES.get(field, field.replace("_", " "))


def _differences(title: str, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, Source) and isinstance(new, Source) and old.path != new.path:
        other = "another file of that name" if file_name(old) == file_name(new) else _spelt(new)
        yield f"{title}: {_spelt(old)} replaced by {other}"
    elif isinstance(old, Spec) and type(old) is type(new) and _column(old) == _column(new):
        for part in changed_parts(old, new):
            inner = title if part in ("source", "columns") else f"{title}, {_title(part)}"
            yield from _differences(inner, getattr(old, part), getattr(new, part))
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(f'{title}, "{key}"', old.get(key), new.get(key))
    elif isinstance(old, tuple) and isinstance(new, tuple):
        yield f"{title}: {_members(old, new)}"
    elif isinstance(new, bool):
        yield f"{title}: {'yes' if new else 'no'}"
    elif old is None:
        yield f"{title}: set to {_spelt(new)}"
    elif new is None:
        yield f"{title}: removed {_spelt(old)}"
    elif isinstance(new, LinkedTable):
        yield f"{title}: now holds another kind of data"
    else:
        yield f"{title}: {_spelt(new)} in place of {_spelt(old)}"


def _members(old: tuple[Any, ...], new: tuple[Any, ...]) -> str:
    added, removed = [each for each in new if each not in old], [each for each in old if each not in new]
    said = [
        f"{verb} {_spelt(tuple(each))}" for verb, each in (("added", added), ("removed", removed)) if each
    ]
    return "; ".join(said) or "put in another order"


def _column(setting: Spec) -> str | None:
    return getattr(setting, "column", None)


def _spelt(value: Any) -> str:
    if source := (value if isinstance(value, Source) else getattr(value, "source", None)):
        return f'"{file_name(source)}"'
    if isinstance(value, Pin):
        return value.summary
    if isinstance(value, Correction):
        return f'"{value.column}" from {value.was or "blank"} to {value.value or "blank"} ({value.reason})'
    if isinstance(value, Spec):
        given = value.model_dump(exclude_defaults=True)
        return _spelt(_column(value) or given or "automatic")
    if isinstance(value, dict):
        return ", ".join(f"{_title(str(field))} {_spelt(each)}" for field, each in value.items())
    if isinstance(value, tuple):
        more = f" and {len(value) - _MOST_NAMED} more" if len(value) > _MOST_NAMED else ""
        return ", ".join(map(_spelt, value[:_MOST_NAMED])) + more
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.10g}" if isinstance(value, int | float) else f'"{value}"'
