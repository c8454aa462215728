"""Widgets whose value lives in the study's recipe, so that a refresh or a second tab loses nothing."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from engine.recipe import Recipe
from engine.studies import Study
from engine.text import number
from pages.state import editing
from pages.widgets import notices

_BLANK = "\N{EM DASH} Leave blank"


def edit(study: Study, change: Callable[[Recipe], Recipe]) -> None:
    """For callbacks: a refused change is explained, and the screen still shows the recipe as it stands."""
    with editing.explained():
        study.edit(change)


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

    # With a default, Streamlit would give an emptied box its minimum.
    needed = (
        getattr(widget, "__name__", "") == "number_input" and "value" not in options and value is not None
    )
    if needed:
        options["value"] = None

    def store() -> None:
        new = st.session_state[key]
        if new is None and needed:
            notices.post("Not changed", f"{label} cannot be empty, so it is still {number(value, 10)}.")
        edit(study, lambda recipe: save(recipe, None if new == _BLANK else new))

    if getattr(widget, "__name__", "") in ("selectbox", "multiselect"):
        choices, *rest = args
        stored = value if isinstance(value, list) else [] if value is None else [value]
        # A stored choice that the data no longer offer stays in sight, so that it can be changed.
        extra = [each for each in stored if each not in choices]
        if widget.__name__ == "selectbox":
            optional = not options.pop("required", False) and options.get("index", 0) is None
            if value is not None:
                # Escape empties a list that has no default, so each gets one, and blank is a choice.
                options["index"] = 0
                extra += [_BLANK] if optional else []
        spell = options.get("format_func", str)
        options["format_func"] = lambda each: str(each) if each in extra else spell(each)
        args = ([*choices, *extra], *rest)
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
