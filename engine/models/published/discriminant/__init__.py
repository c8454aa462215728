"""A discriminant formula found by genetic programming, and its written forms."""

from engine.models.published.discriminant.classifier import FULL, PUBLISHED, QUICK, GeneticDiscriminant
from engine.models.published.discriminant.formula import DIVISION_NOTE, Formula

__all__ = ["DIVISION_NOTE", "FULL", "PUBLISHED", "QUICK", "Formula", "GeneticDiscriminant"]
