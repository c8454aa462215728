"""Compiling the kernels ahead of need. Numba keeps them on disk, so this is slow only once."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
from numba.core import event

from engine.models import (
    BoostedClassifier,
    ForestStepwiseSelector,
    GeneticDiscriminant,
    NeighbourClassifier,
    NeighbourEnsembleClassifier,
)
from engine.models.survival.forest import SurvivalForest


class _Listener(event.Listener):
    def __init__(self, tell: Callable[[], object]) -> None:
        self.tell = tell

    def on_start(self, _: event.Event) -> None:
        self.tell()

    def on_end(self, _: event.Event) -> None:
        pass


def on_compiling(tell: Callable[[], object]) -> AbstractContextManager[object]:
    """Call `tell` whenever this block has to compile a kernel, and cannot load it from disk."""
    return event.install_listener("numba:compile", _Listener(tell))


def compile_kernels() -> None:
    X, y = np.arange(24.0).reshape(12, 2), np.arange(12) % 2
    NeighbourClassifier(random_state=0).fit(X, y).predict(X)
    NeighbourEnsembleClassifier(random_state=0).fit(X, y).predict(X)
    SurvivalForest(5, n_estimators=1).fit(X, np.c_[np.arange(12), y]).predict(X)
    GeneticDiscriminant(8, 2, 0).fit(X, y).predict(X)
    ForestStepwiseSelector(1, 2, 0).fit(X, y)
    BoostedClassifier(1, 0).fit(X, y)


if __name__ == "__main__":
    compile_kernels()
