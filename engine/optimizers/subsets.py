"""What the searches over subsets share."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.arrays import Floats, Mask
from engine.optimizers.progress import Step

SubsetCost = Callable[[Mask], Floats]
"""The cost of each row of a [candidate, item] mask."""


@dataclass(frozen=True)
class BestSubset:
    """The result of a search over subsets."""

    mask: Mask
    cost: float
    history: list[Step]


def diversity(masks: Mask) -> float:
    """The share of one candidate's items that another lacks, on average."""
    if len(masks) < 2:
        return 0.0
    counts = masks.sum(axis=0)
    return float((counts * (len(masks) - counts)).sum() / ((len(masks) - 1) * counts.sum()))
