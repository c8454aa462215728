"""A discriminant formula found by genetic programming, and its written forms."""

from engine.models.discriminant.classifier import FULL, PUBLISHED, QUICK, GeneticDiscriminant
from engine.models.discriminant.formula import DIVISION_NOTE, Formula

__all__ = ["DIVISION_NOTE", "FULL", "PUBLISHED", "QUICK", "Formula", "GeneticDiscriminant"]
