"""The history that every search keeps, and how a caller watches or cancels one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import groupby
from typing import Any, NotRequired, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike


class Step(TypedDict):
    """One iteration: the best cost so far, the population's mean cost, and its spread from 0 to 1.

    A caller may add the `round` of a repeated search, the items of the best subset so far (`chosen`), and
    the best cost that a `random` search has reached on the same budget.
    """

    iteration: int
    of: int
    best: float
    mean: float
    diversity: float
    round: NotRequired[int]
    chosen: NotRequired[list[int]]
    random: NotRequired[float]


Watcher = Callable[[Step], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Send each step of any search in this block to `watcher`, which may raise to cancel it.

    A context variable reaches a search at any depth of a pipeline, with no parameter to pass down.
    """
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def annotated(more: Callable[[], dict[str, Any]] = dict, **fields: Any) -> AbstractContextManager[None]:
    """Add the fields, and what `more` returns, to each step in this block, if somebody is watching."""
    watcher = _watcher.get()
    return watching(watcher and (lambda step: watcher(cast(Step, step | fields | more()))))


def by_round(history: list[Step]) -> list[list[Step]]:
    """A history split into its rounds."""
    return [list(steps) for _, steps in groupby(history, lambda step: step.get("round"))]


def record(history: list[Step], of: int, costs: ArrayLike, diversity: float, iteration: int = 0) -> None:
    """Add an iteration's costs to the history, and tell the watcher. Iterations count from 1."""
    costs = np.asarray(costs, float)
    best = min(costs.min(), history[-1]["best"]) if history else costs.min()
    step = Step(
        iteration=iteration or len(history) + 1,
        of=of,
        best=float(best),
        mean=float(costs.mean()),
        diversity=float(diversity),
    )
    history.append(step)
    if watcher := _watcher.get():
        watcher(step)
