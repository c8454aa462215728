"""Hiding counts so small that they could point to a patient, and whatever would give them away."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.cohort.metadata import Stage

HIDDEN = "hidden"
_COUNT = re.compile(r"(?<![\w.,])(\d+) ((?:held-out )?(?:patient|row|event|value|cell))s?\b")


def hidden(counts: ArrayLike, smallest: int) -> NDArray[np.bool_]:
    """Which of these counts to hide, given that their total is published.

    A lone hidden count is the total less the rest, so the next smallest go too, until the hidden ones
    are several and add up to at least `smallest`.
    """
    counts = np.asarray(counts)
    hide = (counts > 0) & (counts < smallest)
    for at in np.argsort(np.where(counts > 0, counts, np.inf), kind="stable"):
        if not hide.any() or (hide.sum() > 1 and counts[hide].sum() >= smallest):
            break
        hide[at] = True
    return hide


def without_small_counts(sentence: str, smallest: int) -> str:
    """The sentence with "<5 patients" for "3 patients"."""
    return _COUNT.sub(
        lambda count: f"<{smallest} {count[2]}s" if 0 < int(count[1]) < smallest else count[0], sentence
    )


def has_small_step(flow: tuple[Stage, ...], smallest: int) -> bool:
    """Whether subtracting one stage of the flow from another would give a small count."""
    counts = np.array([(stage.rows, stage.patients, stage.events) for stage in flow], float)
    steps = np.abs(np.diff(np.c_[counts, counts[:, 0] - counts[:, 2]], axis=0))
    return bool(((steps > 0) & (steps < smallest)).any())
