"""What each panel of the Review screen is given, and showing a view so that it can be pinned to the pack."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from engine.exhibit import Exhibit
from engine.recipe import AnyView, CohortRecipe, Pin, Recipe, Scope
from engine.report import SMALLEST_CELL, publishable
from engine.review import Reviewed, under_review
from engine.studies import Study
from pages.state import loaded
from pages.widgets.bound import edit
from pages.widgets.exhibits import show

_STEPS = {*CohortRecipe.ASSEMBLY, "same_patient", "filters", "outcome"}


@dataclass(frozen=True)
class View:
    """`key` stands for the rows in view, in caches."""

    study: Study
    recipe: Recipe
    data: Reviewed

    @property
    def key(self) -> str:
        return f"{_key(self.study, self.recipe)}:{self.data.scope.model_dump_json()}"

    def within(self, scope: Scope) -> View:
        return replace(self, data=self.data.within(scope))

    def state(self, name: str) -> str:
        """A widget's key."""
        return f"{self.study.id}:review:{name}"

    def kept(self, name: str) -> dict[str, Any]:
        """Options for a widget whose value outlasts a visit to another tab or screen."""
        return {"key": self.state(name), "persist_state": "session"}


def _key(study: Study, recipe: Recipe) -> str:
    return f"{study.folder}:{recipe.model_dump_json(include=_STEPS)}"


@st.cache_resource(max_entries=3, show_spinner="Looking through the rows")
def _reviewed(key: str, _study: Study, _recipe: Recipe) -> Reviewed:
    return under_review(_recipe, loaded.assembly(_study, _recipe))


def view_of(study: Study, recipe: Recipe) -> View:
    return View(study, recipe, replace(_reviewed(_key(study, recipe), study, recipe), recipe=recipe))


def show_view(view: View, spec: AnyView | None, exhibits: list[Exhibit], **options: Any) -> None:
    """With a `spec`, it can be pinned. The `options` are those of `show`."""
    show(
        *exhibits,
        beside=partial(_pin_button, view, Pin(view=spec, scope=view.data.scope)) if spec else None,
        **options,
    )


def unpinned(pin: Pin) -> Callable[[Recipe], Recipe]:
    return lambda recipe: recipe.changed(pins=[each for each in recipe.pins if each != pin])


def _pin_button(view: View, pin: Pin) -> None:
    def pinned(recipe: Recipe) -> Recipe:
        publishable(view.data, SMALLEST_CELL)
        return recipe.changed(pins=[*unpinned(pin)(recipe).pins, pin])

    is_pinned = pin in view.recipe.pins
    st.button(
        "Unpin" if is_pinned else "Pin to the pack",
        key=view.state(f"pin:{pin.view.kind}:{is_pinned}"),
        help=f"In the pack it has no point for a patient, and counts under {SMALLEST_CELL} are hidden.",
        icon=":material/keep_off:" if is_pinned else ":material/keep:",
        type="tertiary",
        on_click=edit,
        args=(view.study, unpinned(pin) if is_pinned else pinned),
    )
