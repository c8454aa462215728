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
from engine.recipe.markers import MarkerQuestion
from engine.recipe.sources import Source
from engine.recipe.views import Pin
from engine.text import number, words

Preset = Literal["quick", "full"]
Direction = Literal["high", "low", "both"]

# By pydantic's type of error.
_REASONS = {
    "extra_forbidden": "there is no such setting",
    "missing": "this is needed",
    "too_short": "choose at least {min_length}",
    "too_long": "give at most {max_length}",
    "string_too_short": "this cannot be empty",
    "string_too_long": "keep it to {max_length} characters",
    "greater_than": "it must be more than {gt}",
    "greater_than_equal": "it must be at least {ge}",
    "less_than": "it must be less than {lt}",
    "less_than_equal": "it must be at most {le}",
    "literal_error": "it must be {expected}",
    "union_tag_invalid": "its kind must be one of {expected_tags}",
    "union_tag_not_found": "its kind is needed",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "it must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "it must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "it must be true or false"),
    **dict.fromkeys(("tuple_type", "list_type"), "it must be a list"),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "it must be a table of settings"),
    "finite_number": "it must be a finite number",
    "string_type": "it must be text",
}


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

    def check(self) -> None:
        """Not a validator, since a study stored with such limits must still open."""
        if len(self.force) > self.max_variables:
            raise InputError(
                f"{len(self.force)} variables are always included, but a model may have at most "
                f"{self.max_variables}. Raise the most variables in a subset, or include fewer."
            )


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
    """`windows` lists lab windows, each a start and an end, to compare by validated AUROC.

    `r_squared` is the Cox-Snell value that Riley's sample size assumes.
    """

    # These only change how results are shown.
    PRESENTATION: ClassVar[set[str]] = {
        "name",
        "threshold",
        "subgroups",
        "donor",
        "pins",
        "added_value",
        "r_squared",
    }

    name: str = "Untitled study"
    threshold: float | None = Field(None, gt=0, lt=1)
    subgroups: tuple[str, ...] = ()
    donor: tuple[str, ...] | None = None
    added_value: MarkerQuestion = MarkerQuestion()
    pins: tuple[Pin, ...] = ()
    r_squared: float | None = Field(None, gt=0, lt=1)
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
        raise InputError(f"{path.name}: {plainly(error, keys=True)}") from error


def plainly(error: InputError | ValidationError, keys: bool = False) -> str:
    """Each setting that was refused and why, without pydantic's links and type codes.

    A setting is named in words, or by its `keys` for someone who has to find it in a file.
    """
    if isinstance(error, InputError):
        return str(error)
    faults = []
    for fault in error.errors():
        names = [words(step).capitalize() for step in fault["loc"] if isinstance(step, str)]
        where = ".".join(map(str, fault["loc"])) if keys else "".join(names[-1:])
        template = _REASONS.get(fault["type"])
        limits = {
            name: number(limit) if isinstance(limit, float) else limit
            for name, limit in fault.get("ctx", {}).items()
        }
        reason = template.format(**limits) if template else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{where}: {reason}." if where else f"{reason[0].upper()}{reason[1:]}.")
    return " ".join(dict.fromkeys(faults))
