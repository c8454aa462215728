"""The choices behind Review's statistics. An `outcome` left unset is the study's own."""

from typing import Annotated, Literal

from pydantic import Field

from engine.recipe.base import Spec
from engine.recipe.cohort import Outcome

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class IncidenceView(Spec):
    """Survival or cumulative incidence, in the groups of the column `by`.

    Follow-up is cut at `until`, and estimates are given at `times`; both are in the follow-up's unit.
    """

    kind: Literal["incidence"] = "incidence"
    outcome: Outcome | None = None
    by: str | None = None
    until: _Positive | None = None
    times: tuple[Annotated[float, Field(ge=0, allow_inf_nan=False)], ...] = ()


class RatiosView(Spec):
    """Crude and adjusted odds ratios, or hazard ratios if the outcome has a follow-up time.

    By variable, `references` gives the level that others are compared with, and `per` the amount of a number.
    """

    kind: Literal["ratios"] = "ratios"
    outcome: Outcome | None = None
    variables: tuple[str, ...] = ()
    references: dict[str, str] = {}
    per: dict[str, _Positive] = {}
    until: _Positive | None = None


class AuditView(Spec):
    """Observed against expected events, in the groups of the column `by`.

    The CUSUM follows patients in the order of the column `order`: those of one `group`, or else all.
    """

    kind: Literal["audit"] = "audit"
    by: str | None = None
    order: str | None = None
    group: str | None = None
