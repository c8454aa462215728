"""Work that several of a run's methods would each repeat on the same rows, done once."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from functools import wraps
from typing import Any

import numpy as np

from engine.models.training import Training

_results: ContextVar[dict[Any, Any] | None] = ContextVar("results", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Within this block, a `shared` function runs once for the same rows and settings. It changes no result."""
    token = _results.set({})
    try:
        yield
    finally:
        _results.reset(token)


def shared[*Settings, Result](
    work: Callable[[Training, *Settings], Result],
) -> Callable[[Training, *Settings], Result]:
    """Only settings that are whole numbers, or tuples of them, are shared: None as a seed means a new draw."""

    @wraps(work)
    def once(training: Training, *settings: *Settings) -> Result:
        results = _results.get()
        if results is None or not all(isinstance(each, int | tuple) for each in settings):
            return work(training, *settings)
        key = work, _digest(training), settings
        if key not in results:
            results[key] = work(training, *settings)
        return deepcopy(results[key])

    return once


def _digest(training: Training) -> bytes:
    digest = hashlib.sha256()
    for array in vars(training).values():
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()
