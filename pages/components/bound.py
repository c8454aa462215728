"""Widgets whose value lives in the study's recipe, so that a refresh or a second tab loses nothing."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from pydantic import ValidationError

from engine.errors import InputError
from engine.recipe import Recipe
from engine.recipe.study import plainly
from engine.studies.study import Study
from pages.components.text import literal


def edit(study: Study, change: Callable[[Recipe], Recipe]) -> None:
    """For callbacks: a refused change is explained, and the screen still shows the recipe as it stands."""
    try:
        study.edit(change)
    except (InputError, ValidationError) as error:
        st.error(literal(plainly(error)), title="Not changed")


def bound(
    widget: Callable[..., Any],
    label: str,
    study: Study,
    value: Any,
    save: Callable[[Recipe, Any], Recipe],
    /,
    *args: Any,
    scope: str = "",
    **options: Any,
) -> Any:
    """Show the stored value, and on a change store `save(latest recipe, new value)`."""
    key = f"{study.id}:{scope}:{label}"
    st.session_state[key] = value

    def store() -> None:
        edit(study, lambda recipe: save(recipe, st.session_state[key]))

    return widget(label, *args, key=key, on_change=store, **options)


def setting(*path: str | int) -> Callable[[Recipe, Any], Recipe]:
    """A `save` that sets one field, however deep in the recipe."""

    def put(holder: Any, steps: tuple[str | int, ...], value: Any) -> Any:
        if not steps:
            return value
        step, rest = steps[0], steps[1:]
        if isinstance(step, int):
            return [put(item, rest, value) if at == step else item for at, item in enumerate(holder)]
        return holder.changed(**{step: put(getattr(holder, step), rest, value)})

    return lambda recipe, value: put(recipe, path, value)
