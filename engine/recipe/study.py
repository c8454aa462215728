"""The recipe: everything needed to run a study again."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from engine.errors import InputError
from engine.recipe.base import Spec
from engine.recipe.cohort import CohortRecipe
from engine.recipe.sources import Source

Preset = Literal["quick", "full"]
Direction = Literal["high", "low", "both"]


class Validation(Spec):
    """Repeated cross-validation. Without `repeats`, small cohorts get more of them."""

    folds: int = Field(5, ge=2, le=20)
    repeats: int | None = Field(None, ge=1, le=20)


class Split(Spec):
    """In place of random folds: test on later patients, on each centre in turn, or on an external file.

    Later patients are those from `start` (a number or an ISO date), by default the latest quarter.
    """

    kind: Literal["temporal", "centre", "external"]
    column: str | None = None
    start: str | None = None
    source: Source | None = None

    @field_validator("start", mode="before")
    @classmethod
    def _dates_as_text(cls, start: Any) -> Any:
        return start.isoformat() if hasattr(start, "isoformat") else start

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.column if self.kind == "external" else self.source) is not None:
            raise ValueError("an external split takes a source, and any other takes a column")
        return self


class Selection(Spec):
    """Limits on every variable search. `force` names variables that each subset must hold."""

    max_variables: int = Field(20, ge=1)
    fixed_size: bool = False
    force: tuple[str, ...] = ()


class Analysis(Spec):
    """How a cohort is modelled. No `methods` means the catalogue's defaults.

    `directions` says which way a variable is worse, for score-band imputation. `subset` is a chosen set of
    variables, such as routine tests, that the papers' experiments compare with all of them.
    """

    methods: tuple[str, ...] = ()
    preset: Preset = "quick"
    seed: int = Field(0, ge=0, lt=2**31)
    validation: Validation = Validation()
    selection: Selection = Selection()
    directions: dict[str, Direction] = {}
    missed_case_penalty: float | None = Field(None, gt=0, allow_inf_nan=False)
    subset: tuple[str, ...] = ()


class Recipe(Analysis, CohortRecipe):
    """`windows` lists lab windows, each a start and an end, to compare by validated AUROC."""

    # These only change how results are shown.
    PRESENTATION: ClassVar[set[str]] = {"name", "threshold", "subgroups", "donor"}

    name: str = "Untitled study"
    threshold: float | None = Field(None, gt=0, lt=1)
    subgroups: tuple[str, ...] = ()
    donor: tuple[str, ...] | None = None
    split: Split | None = None
    windows: tuple[tuple[float, float], ...] = ()

    @property
    def sources(self) -> list[Source]:
        return super().sources + ([self.split.source] if self.split and self.split.source else [])

    def with_sources(self, sources: list[Source]) -> Self:
        if self.split and self.split.source:
            return super().with_sources(sources[:-1]).changed(split=self.split.changed(source=sources[-1]))
        return super().with_sources(sources)

    @property
    def fingerprint(self) -> str:
        """Changes whenever a model's results could. Adding a method leaves the others' results valid."""
        # Defaults are left out so that a new setting does not put stored results out of date.
        settings = self.model_dump(
            mode="json", exclude={"methods", "subset", "windows", *self.PRESENTATION}, exclude_defaults=True
        )
        if self.outcome and self.outcome.groups:
            # Sorting the keys would hide the classes' order.
            settings["outcome"]["groups"] = list(self.outcome.groups.items())
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name} is not a TOML file in UTF-8: {error}.") from error
    except ValidationError as error:
        raise InputError(f"{path.name}: {plainly(error)}") from error


def plainly(error: InputError | ValidationError) -> str:
    """Each setting that was refused and why, without pydantic's links and type codes."""
    if isinstance(error, InputError):
        return str(error)
    faults = []
    for fault in error.errors():
        reason = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        where = ".".join(map(str, fault["loc"]))
        faults.append(f"{where}{': ' if where else ''}{reason.removeprefix('Value error, ')}.")
    return " ".join(faults)
