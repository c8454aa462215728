"""Clinical scores computed from a cohort's columns."""

from engine.cohort.linking import Assembly
from engine.recipe import DerivedScore


def add_score(assembly: Assembly, derived: DerivedScore) -> None:
    raise NotImplementedError
