"""Keeping single patients out of curves and running totals."""

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Mask


def masked_count(count: int, smallest: int) -> str:
    return f"<{smallest}" if 0 < count < smallest else f"{count:,}"


def spaced(counts: ArrayLike, total: float, smallest: int) -> Mask:
    """Which running counts to show, earlier ones first, so that no two differ by a small number.

    Zero and the `total` are taken as known. If the total is itself small, none is shown.
    """
    counts = np.asarray(counts)
    known, shown = {0, total}, np.zeros(len(counts), bool)
    for at, count in enumerate(counts.tolist()):
        shown[at] = not any(0 < abs(count - other) < smallest for other in known)
        if shown[at]:
            known.add(count)
    return shown
