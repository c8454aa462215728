"""A validated model in use: raw inputs in, and a risk with all that belongs beside it out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.cohort.description import Cohort, Description, Variable
from engine.cohort.names import words
from engine.cohort.new_patients import Patients, raw_inputs, read_patients, typed_patients
from engine.explain.assessment import Assessment, assess
from engine.explain.likeness import Likeness
from engine.explain.predictor import Predictor
from engine.explain.refits import risk_range
from engine.models.training import Floats
from engine.recipe import Recipe
from engine.validation.estimates import Interval

Values = Mapping[str, Any]
"""Raw inputs by column name, in the cohort's units: a number, a category's name, or None if not measured."""

_DONOR_WORDS = {"donor", "don", "dage", "dtype", "kdri", "kdpi"}
_WHAT_IF_STEPS = 41


@dataclass(frozen=True, eq=False)
class Bedside:
    """`cohort` holds the rows that the model learnt from, and `score` is the clinical score's own model.

    `refits` is empty until they have been made. `cautions` go with every answer.
    """

    recipe: Recipe
    cohort: Cohort
    predictor: Predictor
    label: str
    auroc: Interval
    refits: list[Any]
    score: Predictor | None = None
    cautions: tuple[str, ...] = ()

    @property
    def about(self) -> Description:
        return self.predictor.cohort

    @cached_property
    def fields(self) -> list[Variable]:
        """The model's raw inputs, most influential first, with a score's parts in its place."""
        return self.fields_of(self.predictor)

    def fields_of(self, predictor: Predictor) -> list[Variable]:
        known = {variable.name: variable for variable in (*self.about.variables, *self.about.parts)}
        return [known[name] for name in raw_inputs(self.recipe, self.about, predictor.names)[1]]

    def donor_fields(self, marked: Iterable[str] | None) -> list[Variable]:
        """Those `marked`, or if nobody has said, those whose names point to the donor."""
        if marked is not None:
            return [field for field in self.fields if field.name in marked]
        return [
            field for field in self.fields if _DONOR_WORDS & {*words(f"{field.name} {field.label}").split()}
        ]

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.predictor, self.cohort)

    def typed(self, values: Values) -> Assessment:
        return self._assess(self._patients(self.predictor, values))

    def from_file(
        self, path: Path, tables: Mapping[str, Path] | None = None, donor: Values | None = None
    ) -> Assessment:
        shared = _blanks_as_nan(donor or {})
        return self._assess(
            read_patients(self.recipe, self.about, self.predictor.names, path, tables or {}, shared)
        )

    def by_another(self, predictor: Predictor, values: Values) -> Assessment:
        """The same patient through another model of the study."""
        return assess(predictor, self._patients(predictor, values))

    def ranges(self, assessed: Assessment, code: int) -> Floats | None:
        """[row, low or high], or None until the refits have been made."""
        if not self.refits:
            return None
        spans, scored = np.full((len(assessed.rows), 2), np.nan), ~assessed.refused
        if scored.any():
            spans[scored] = risk_range(self.predictor, self.refits, assessed.rows[scored], code).T
        return spans

    def what_if(self, values: Values, field: Variable, code: int) -> tuple[list[Any], Floats]:
        """The risk as one input runs over the cohort's usual values, with any score that it feeds."""
        grid: list[Any] = list(field.levels) or [field.low, field.high]
        if field.kind == "number" and not field.two_valued:
            own = [] if values.get(field.name) is None else [values[field.name]]
            reach = [*(field.usual if field.usual and np.ptp(field.usual) else grid), *own]
            grid = sorted({*np.linspace(min(reach), max(reach), _WHAT_IF_STEPS).tolist(), *own})
        varied = self._patients(self.predictor, {**values, field.name: grid}, len(grid))
        return grid, assess(self.predictor, varied).probabilities[:, code]

    def _patients(self, predictor: Predictor, values: Values, n_rows: int = 1) -> Patients:
        given = _blanks_as_nan({field.name: values.get(field.name) for field in self.fields_of(predictor)})
        return typed_patients(self.recipe, self.about, predictor.names, pd.DataFrame(given, range(n_rows)))

    def _assess(self, patients: Patients) -> Assessment:
        assessed = assess(self.predictor, patients)
        if self.predictor.names and not assessed.refused.all():
            unlike = np.zeros(len(assessed.rows), bool)
            unlike[~assessed.refused] = self.likeness.unlike(assessed.rows[~assessed.refused])
            assessed.warn(unlike, "This patient is unlike 99 in 100 of the cohort, so the risk is less sure.")
        return assessed


def _blanks_as_nan(values: Values) -> dict[str, Any]:
    return {
        name: np.nan if value is None else float(value) if isinstance(value, int) else value
        for name, value in values.items()
    }
