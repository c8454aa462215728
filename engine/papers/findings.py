"""What a paper's protocol or experiment found, as plain data that any screen can draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from engine.catalogue.context import FitContext
from engine.cohort.metadata import Cohort
from engine.recipe.base import Spec
from engine.validation.comparison import ValidationResult


class Finding(Spec):
    """The stored numbers behind one exhibit. `engine.figures.panels.as_exhibit` draws them in today's style."""

    title: str
    note: str = ""


class Lines(Finding):
    """Each series is its x values and its y values."""

    kind: Literal["lines"] = "lines"
    x: str
    y: str
    series: dict[str, tuple[list[float], list[float]]]
    ticks: list[str] = []


class Bars(Finding):
    kind: Literal["bars"] = "bars"
    x: str
    labels: list[str]
    values: list[float]


class Heatmap(Finding):
    """Labelled rows and columns, or numbers on logarithmic axes with `points` drawn over them."""

    kind: Literal["heatmap"] = "heatmap"
    x: str = ""
    y: str = ""
    z: str
    columns: list[str] | list[float]
    rows: list[str] | list[float]
    values: list[list[float]]
    points: dict[str, tuple[list[float], list[float]]] = {}


class Grid(Finding):
    kind: Literal["table"] = "table"
    rows: list[dict[str, Any]]


class Equation(Finding):
    kind: Literal["formula"] = "formula"
    latex: str | None = None
    text: str


class Workbook(Finding):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    kind: Literal["workbook"] = "workbook"
    content: bytes


AnyFinding = Annotated[Lines | Bars | Heatmap | Grid | Equation | Workbook, Field(discriminator="kind")]


class Findings(Spec):
    """`auroc` and the paper's own `headline` metric are set by an as-published protocol."""

    auroc: float | None = None
    headline: float | None = None
    panels: list[AnyFinding] = []


Protocol = Callable[[Cohort, FitContext], Findings]


@dataclass(frozen=True)
class Paper:
    """`published` follows the paper's own steps and evaluation, and `why` says how those differ.

    `title` is its method's short name. `validated_headline` gives the paper's own metric from validated
    predictions, at the same class mix. `comparisons` names, under each heading, the methods to validate
    beside the paper's.
    """

    name: str
    title: str
    method: str
    citation: str
    why: str
    metric: str
    published: Protocol
    validated_headline: Callable[[ValidationResult, Cohort], float]
    experiments: Protocol
    comparisons: Callable[[FitContext], dict[str, list[str]]]
    from_validation: Callable[[ValidationResult, Cohort], list[AnyFinding]] = lambda result, cohort: []
