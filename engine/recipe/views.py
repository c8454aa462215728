"""Views of the Review screen, described so that one can be pinned to the pack and drawn again."""

from typing import Annotated, Literal

from pydantic import Field

from engine.recipe.analyses import AuditView, IncidenceView, RatiosView
from engine.recipe.base import Spec
from engine.recipe.sources import Filter
from engine.text import listed

STUDY_OUTCOME = "Study outcome"
"""In a view, the name of the outcome as the models see it: grouped, or at the horizon."""


class VariablesView(Spec):
    """One variable, or one against a second. With `logarithmic`, positive numbers get a log axis."""

    kind: Literal["variables"] = "variables"
    variable: str
    by: str | None = None
    logarithmic: bool = False


class TableOneView(Spec):
    """No `variables` means all. With `means`, numbers are given as mean (SD), not median (quartiles)."""

    kind: Literal["table-one"] = "table-one"
    by: str | None = None
    variables: tuple[str, ...] = ()
    means: bool = False


AnyView = Annotated[
    VariablesView | TableOneView | IncidenceView | RatiosView | AuditView, Field(discriminator="kind")
]
_TITLES = {
    "variables": "Chart",
    "table-one": "Table 1",
    "incidence": "Survival",
    "ratios": "Ratios",
    "audit": "Observed against expected",
}


class Scope(Spec):
    """The eligible rows that a view looks at: those that pass `where` and have no value in the columns `lacking`.

    With `first_rows`, only each patient's first of those.
    """

    where: tuple[Filter, ...] = ()
    lacking: tuple[str, ...] = ()
    first_rows: bool = False


class Pin(Spec):
    """A view that goes into the pack."""

    view: AnyView
    scope: Scope = Scope()

    @property
    def summary(self) -> str:
        """What it shows, with no value of any filter."""
        fields = self.view.model_dump()
        names = [fields.get("variable"), *fields.get("variables", ())]
        named = [name for name in names if name]
        said = _TITLES[self.view.kind] + (f" of {listed(named, 3)}" if named else "")
        said += f' by "{fields["by"]}"' if fields.get("by") else ""
        filtered = [*(rule.column for rule in self.scope.where), *self.scope.lacking]
        return f"{said}, filtered by {listed(filtered)}" if filtered else said
