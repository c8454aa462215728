"""A discriminant formula found by genetic programming, and its written forms."""

from engine.models.published.discriminant.classifier import PAPER_GENERATIONS, PUBLISHED, GeneticDiscriminant
from engine.models.published.discriminant.formula import Formula

__all__ = ["PAPER_GENERATIONS", "PUBLISHED", "Formula", "GeneticDiscriminant"]
