"""Harrell's concordance, without listing the pairs."""

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Codes, Floats, Mask


def harrell_concordance(time: Floats, event: ArrayLike, hazard: Floats) -> float:
    """The share of comparable pairs in which the earlier event had the higher hazard; NaN if there are none.

    Tied hazards count half. A patient censored at an event's time outlived it.
    """
    event = np.asarray(event, bool)
    order = 2 * np.unique(time, return_inverse=True)[1] + ~event
    ranks = np.unique(hazard, return_inverse=True)[1]
    zeros = np.zeros(len(order), np.intp)
    pairs, tied = _later(zeros, zeros[event], order, event), _later(ranks, ranks[event], order, event)
    # A lower rank shares its leading bits with the higher one, and then has 0 where that has 1.
    lower = 0
    for bit in range(int(ranks.max(initial=0)).bit_length()):
        prefix = ranks >> bit
        higher = event & (prefix & 1 == 1)
        lower += _later(prefix, prefix[higher] - 1, order, higher)
    return (lower + tied / 2) / pairs if pairs else np.nan


def _later(kinds: Codes, wanted: Codes, order: Codes, asking: Mask) -> int:
    """Summed over the rows that are `asking`, how many later rows are of the kind that each wants."""
    span = order.max(initial=0) + 1
    keys, after = np.sort(kinds * span + order), np.sort(wanted * span + order[asking])
    return int(
        (np.searchsorted(keys, (after // span + 1) * span) - np.searchsorted(keys, after, "right")).sum()
    )
