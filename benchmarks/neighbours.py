"""Scoring subsets at the size of the lung paper, against scikit-learn on the same cores."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.timing import Comparison, median_seconds
from engine.arrays import Mask
from engine.models.neighbours.problem import N_FOLDS, SelectionProblem
from engine.models.published.ant_colony import PUBLISHED, AntColonySelector
from engine.models.training import Codes, Floats, Training, fit_on

PEER = "scikit-learn"
_ANTS, _ITERATIONS, _SAMPLE = 118, 50, 40


def _training(n_rows: int) -> Training:
    X, y = make_classification(n_rows, 118, n_informative=10, n_classes=3, flip_y=0.2, random_state=0)
    return Training(X, y, np.ones(n_rows), np.arange(n_rows))


def _selector() -> AntColonySelector:
    return AntColonySelector(20, _ANTS, _ITERATIONS, 0, **PUBLISHED)


def _peer_errors(problem: SelectionProblem, k: int) -> Callable[[Codes], int]:
    rows = problem.training
    folds = PredefinedSplit(rows.folds(N_FOLDS, 0))

    def errors(columns: Codes) -> int:
        labels = cross_val_predict(KNeighborsClassifier(k), rows.X[:, columns], rows.y, cv=folds)
        return int(np.count_nonzero(labels != rows.y))

    return errors


def _check_errors(problem: SelectionProblem, k: int, columns: Codes, theirs: int) -> None:
    ours = round(len(problem.training) * problem.score(k, columns))
    assert ours == theirs, f"{ours} errors against {theirs} for {PEER}"


def _one_subset(n_rows: int, k: int) -> Comparison:
    problem, columns = _selector().problem(_training(n_rows)), np.arange(20) * 5
    peer = partial(_peer_errors(problem, k), columns)
    _check_errors(problem, k, columns, peer())
    times = median_seconds(peer, 75), median_seconds(partial(problem.score, k, columns), 1001)
    return Comparison(f"Score one subset, {n_rows:,} x 20, k {k}, 10 folds", PEER, *times, "The same errors.")


def _whole_search() -> Comparison:
    training, selector = _training(3684), _selector()
    ours = median_seconds(lambda: fit_on(selector, training), 1)

    # The same search again, untimed, to see which subsets it asks for.
    problem, asked = selector.problem(training), list[Mask]()
    costs = problem.costs

    def recording(masks: Mask) -> Floats:
        asked.extend(masks)
        return costs(masks)

    vars(problem)["costs"] = recording
    selector._search(problem)
    distinct = np.unique(asked, axis=0)
    sample = [np.flatnonzero(mask) for mask in np.random.default_rng(0).permutation(distinct)[:_SAMPLE]]
    errors = _peer_errors(problem, problem.k)
    for columns in sample:
        _check_errors(problem, problem.k, columns, errors(columns))
    each = median_seconds(lambda: [errors(columns) for columns in sample], 1) / len(sample)

    # Errors accrue evenly over the rows, so this much of a subset is scored before it is certain to lose.
    by_iteration = costs(np.array(asked)).reshape(_ITERATIONS, _ANTS)
    needed = np.mean(by_iteration.min(axis=1, keepdims=True) / by_iteration)
    note = (
        f"The peer's time is scaled from {len(sample)} of the {len(asked):,} subsets, with the same errors. "
        f"{len(distinct):,} are distinct; a peer that remembered repeats would take {each * len(distinct):.3g} s. "
        f"Abandoning hopeless subsets could save at most about {1 - needed:.0%} of the rows."
    )
    return Comparison(
        "The lung paper's search, 118 ants x 50 iterations", PEER, each * len(asked), ours, note
    )


def compare() -> list[Comparison]:
    return [_one_subset(3684, 5), _one_subset(850, 25), _one_subset(850, 101), _whole_search()]
