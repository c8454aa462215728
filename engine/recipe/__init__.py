"""The typed description of a study."""

from engine.recipe.analyses import AuditView, IncidenceView, RatiosView
from engine.recipe.cohort import (
    DAYS_IN,
    UNOS_FUNCTIONAL_STATUS,
    CohortRecipe,
    Derived,
    DerivedScore,
    Join,
    Labs,
    Outcome,
    Range,
    ScoreInput,
    Summary,
    TimeUnit,
)
from engine.recipe.edits import Correction, NewVariable, Operation
from engine.recipe.sources import ColumnSpec, ColumnType, Filter, Source
from engine.recipe.study import Analysis, Preset, Recipe, Selection, Split, Validation, plainly, read_recipe
from engine.recipe.views import STUDY_OUTCOME, AnyView, Pin, Scope, TableOneView, VariablesView

__all__ = [
    "DAYS_IN",
    "STUDY_OUTCOME",
    "UNOS_FUNCTIONAL_STATUS",
    "Analysis",
    "AnyView",
    "AuditView",
    "CohortRecipe",
    "ColumnSpec",
    "ColumnType",
    "Correction",
    "Derived",
    "DerivedScore",
    "Filter",
    "IncidenceView",
    "Join",
    "Labs",
    "NewVariable",
    "Operation",
    "Outcome",
    "Pin",
    "Preset",
    "Range",
    "RatiosView",
    "Recipe",
    "Scope",
    "ScoreInput",
    "Selection",
    "Source",
    "Split",
    "Summary",
    "TableOneView",
    "TimeUnit",
    "Validation",
    "VariablesView",
    "plainly",
    "read_recipe",
]
