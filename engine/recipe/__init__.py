"""The typed description of a study."""

from engine.recipe.cohort import CohortRecipe, DerivedScore, Join, Labs, Outcome, Range, ScoreInput
from engine.recipe.edits import Correction, NewVariable
from engine.recipe.sources import ColumnSpec, ColumnType, Filter, Source
from engine.recipe.study import Analysis, Preset, Recipe, Selection, Split, Validation, read_recipe

__all__ = [
    "Analysis",
    "CohortRecipe",
    "ColumnSpec",
    "ColumnType",
    "Correction",
    "DerivedScore",
    "Filter",
    "Join",
    "Labs",
    "NewVariable",
    "Outcome",
    "Preset",
    "Range",
    "Recipe",
    "ScoreInput",
    "Selection",
    "Source",
    "Split",
    "Validation",
    "read_recipe",
]
