"""What the searches over subsets share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.optimizers.progress import Step

Masks = NDArray[np.bool_]
SubsetCost = Callable[[Masks], NDArray[np.float64]]
"""The cost of each row of a [candidate, item] mask."""


@dataclass(frozen=True)
class BestSubset:
    mask: Masks
    cost: float
    history: list[Step]


def diversity(masks: Masks) -> float:
    """The share of one candidate's items that another lacks, on average."""
    if len(masks) < 2:
        return 0.0
    counts = masks.sum(axis=0)
    return float((counts * (len(masks) - counts)).sum() / ((len(masks) - 1) * counts.sum()))
