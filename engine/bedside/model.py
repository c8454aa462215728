"""A validated model in use: raw inputs in, and a risk with all that belongs beside it out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.bedside.applicability import ApplicabilityDomain
from engine.bedside.assessment import Assessment, assess
from engine.bedside.disagreement import warn_of_disagreement
from engine.bedside.refits import risk_range
from engine.cohort.filters import describe
from engine.cohort.metadata import Cohort, CohortMetadata, Variable
from engine.cohort.new_data.new_patients import (
    Patients,
    raw_inputs,
    read_patients,
    typed_patients,
    variables_of,
)
from engine.cohort.new_data.row_checks import is_period
from engine.explain.predictor import Predictor
from engine.recipe import Recipe
from engine.tables import level_key
from engine.text import listed, words
from engine.validation.estimates import Interval

Values = Mapping[str, Any]
"""Raw inputs by column name, in the cohort's units: a number, a category's name, or None if not measured."""

_DONOR_WORDS = {"donor", "don", "dage", "dtype", "kdri", "kdpi"}
_WHAT_IF_STEPS = 41


@dataclass(frozen=True, eq=False)
class Bedside:
    """`cohort` holds the rows that the model learnt from, and `score` is the clinical score's own model.

    `refits` is empty until they have been made. `alerts` are faults of the model itself, and `failure` is what
    its last re-check found wrong. It is provisional while any variable is `unconfirmed`.
    """

    recipe: Recipe
    cohort: Cohort
    predictor: Predictor
    label: str
    auroc: Interval
    refits: list[Any]
    score: Predictor | None = None
    alerts: tuple[str, ...] = ()
    failure: str | None = None
    unconfirmed: tuple[str, ...] = ()
    # The labelled models that validated as well.
    rivals: tuple[tuple[str, Predictor], ...] = ()

    @property
    def serious(self) -> list[str]:
        """The reasons to distrust every risk."""
        return [*self.alerts, *filter(None, [self.failure])]

    @property
    def provisional(self) -> str | None:
        if not self.unconfirmed:
            return None
        names = listed([self.metadata.label_of(name) for name in self.unconfirmed], 3)
        return f"This risk is provisional: nobody has confirmed that {names} would be known in time."

    @property
    def study_cautions(self) -> list[str]:
        """The study's warnings and open questions, and whom it was for."""
        rules = [
            rule for rule in self.recipe.filters if not is_period(rule.column, self.recipe, self.metadata)
        ]
        scope = (
            [f"The model is only for patients where {' and '.join(map(describe, rules))}."] if rules else []
        )
        return [*self.metadata.cautions, *scope]

    @property
    def cautions(self) -> list[str]:
        """All that goes with every risk, the most serious first."""
        return [*self.serious, *filter(None, [self.provisional]), *self.study_cautions]

    @property
    def metadata(self) -> CohortMetadata:
        return self.predictor.cohort

    @cached_property
    def fields(self) -> list[Variable]:
        """The model's raw inputs, most influential first, with a score's parts in its place."""
        return self.fields_of(self.predictor)

    def fields_of(self, predictor: Predictor) -> list[Variable]:
        known = variables_of(self.metadata)
        return [known[name] for name in raw_inputs(self.recipe, self.metadata, predictor.names)[1]]

    def donor_fields(self, marked: Iterable[str] | None) -> list[Variable]:
        """Those `marked`, or if nobody has said, those whose names point to the donor."""
        if marked is not None:
            return [field for field in self.fields if field.name in marked]
        return [
            field for field in self.fields if _DONOR_WORDS & {*words(f"{field.name} {field.label}").split()}
        ]

    @cached_property
    def domain(self) -> ApplicabilityDomain:
        return ApplicabilityDomain(self.predictor, self.cohort)

    def typed(self, values: Values, n_rows: int = 1) -> Assessment:
        """With several rows, a value may be a list that has one for each."""
        return self._assess(self._patients(self.predictor, values, n_rows))

    def from_file(
        self, path: Path, tables: Mapping[str, Path] | None = None, donor: Values | None = None
    ) -> Assessment:
        shared = _blanks_as_nan(donor or {})
        return self._assess(
            read_patients(self.recipe, self.metadata, self.predictor.names, path, tables or {}, shared)
        )

    def as_form_values(self, path: Path, tables: Mapping[str, Path]) -> Patients:
        """A file's raw inputs, with any that it holds for other models."""
        names = [field.name for field in self.fields]
        recipe = self.recipe.changed(plausible={})
        return read_patients(recipe, self.metadata, names, path, tables, others=True)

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
        return grid, self.varied(values, field, grid).probabilities[:, code]

    def varied(self, values: Values, field: Variable, grid: list[Any]) -> Assessment:
        """The same patient once for each of these values of one input."""
        return assess(self.predictor, self._patients(self.predictor, {**values, field.name: grid}, len(grid)))

    def _patients(self, predictor: Predictor, values: Values, n_rows: int = 1) -> Patients:
        # A value that this model does not use may still show that the study's filters would not pass the patient.
        filtered = {level_key(rule.column) for rule in self.recipe.filters}
        names = [field.name for field in self.fields_of(predictor)]
        names += [
            name for name in variables_of(self.metadata) if name in values and level_key(name) in filtered
        ]
        given = _blanks_as_nan({name: values.get(name) for name in names})
        return typed_patients(self.recipe, self.metadata, predictor.names, pd.DataFrame(given, range(n_rows)))

    def _assess(self, patients: Patients) -> Assessment:
        assessed = assess(self.predictor, patients)
        if self.predictor.names and not assessed.refused.all():
            unlike = np.zeros(len(assessed.rows), bool)
            unlike[~assessed.refused] = self.domain.unlike(assessed.rows[~assessed.refused])
            assessed.warn(unlike, "This patient is unlike 99 in 100 of the cohort, so the risk is less sure.")
            warn_of_disagreement(assessed, self.predictor, self.rivals)
        return assessed


def _blanks_as_nan(values: Values) -> dict[str, Any]:
    return {
        name: np.nan if value is None else float(value) if isinstance(value, int) else value
        for name, value in values.items()
    }
