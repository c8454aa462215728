"""Small synthetic cohorts made straight from arrays, and budgets to match."""

import numpy as np
import pandas as pd

from engine.cohort.metadata import Cohort, CohortMetadata, Variable
from engine.cohort.outcomes.observed import Outcomes

_BUDGETS = {"n_estimators": 10, "n_ants": 5, "n_iterations": 4, "n_generations": 8, "n_widths": 3}


def small(model):
    """The same method on a tiny budget."""
    nested = {name: name.rpartition("__")[2] for name in model.get_params()}
    return model.set_params(**{name: _BUDGETS[last] for name, last in nested.items() if last in _BUDGETS})


def cohort_of(X, y, *, weights=None, groups=None, categorical=(), names=None, classes=None, score=False):
    weights = np.ones(len(y)) if weights is None else weights
    groups = np.arange(len(y)) if groups is None else groups
    names = names or [f"Marker {at}" for at in range(X.shape[1])]
    classes = classes or tuple(f"Grade {code}" for code in range(y.max() + 1))
    variables = [
        Variable(name=name, label=name, kind="category", levels=tuple("ABCD"))
        if at in categorical
        else Variable(name=name, label=name, kind="number")
        for at, name in enumerate(names)
    ]
    metadata = CohortMetadata(
        question="What is the grade?",
        outcome="Grade",
        event_value=classes[1],
        event_label=classes[1],
        classes=classes,
        event=1,
        counts=np.bincount(y[weights > 0]).tolist(),
        unknown=int(np.sum(weights == 0)),
        event_rate=np.average(y == 1, weights=weights),
        patients=len(np.unique(groups)),
        variables=variables,
        excluded=(),
        flow=(),
        score=names[0] if score else None,
    )
    context = pd.DataFrame({"Grade": pd.Categorical.from_codes(y, classes)})
    return Cohort(metadata, X, Outcomes(y, weights), groups, np.arange(len(y)) + 2, context)


def noise(n_rows, n_columns, seed):
    return cohort_of(np.random.default_rng(seed).normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2)


def _untidy(score=False):
    """Three classes, weights and repeated patients, with columns that are constant or empty in a fold."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(48, 7))
    X[:, 1], X[:, 2], X[:, 3], X[:, 4] = 5, np.nan, np.arange(48) == 0, rng.integers(4, size=48)
    X[1:, 5], X[::5, 0], X[::7, 4] = np.nan, np.nan, np.nan
    patients, weights = np.arange(48) // 2, rng.uniform(1, 3, 48)
    return cohort_of(X, patients % 3, weights=weights, groups=patients, categorical=[4], score=score)


def _few_events(n_events, X):
    return lambda score=False: cohort_of(X, (np.arange(len(X)) < n_events).astype(int), score=score)


AWKWARD = {
    "untidy": _untidy,
    "four events and one variable": _few_events(4, np.random.default_rng(0).normal(size=(30, 1))),
    "two events and nothing that varies": _few_events(2, np.tile([1.0, np.nan], (12, 1))),
}
