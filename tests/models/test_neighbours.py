"""The compiled vote, against scikit-learn and against sorting every distance."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.spatial.distance import cdist
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from engine.models import NeighbourClassifier
from engine.models.neighbours import index
from engine.models.neighbours.index import NeighbourIndex
from engine.models.neighbours.score import NeighbourScore
from engine.models.training import Training

KINDS = ("smooth", "flags", "tenths", "outlier", "clusters", "constant")


def drawn(kind, n_rows, width, rng):
    X = rng.normal(size=(n_rows, width))
    if kind == "outlier":
        X[rng.integers(n_rows), 0] = 1e13
    if kind == "clusters":
        X += 1e4 * rng.integers(2, size=(n_rows, 1))
    return {"flags": (X > 0.5) * 1.0, "tenths": (X / 4).round(1), "constant": 0 * X}.get(kind, X)


def by_sorting(squares, y, weights, k):
    """`squares` is [query, row], infinite where a row may not vote."""
    votes = np.zeros((len(squares), y.max() + 1))
    for query, row in enumerate(squares):
        if places := min(k, np.isfinite(row).sum()):
            last = np.sort(row)[places - 1]
            tied = np.abs(row - last) <= 1e-9 * last
            closer = (row < last) & ~tied
            votes[query] = np.bincount(y, weights * (closer + tied * (places - closer.sum()) / tied.sum()))
    return votes


@pytest.mark.parametrize("k", [1, 5, 25, 101])
def test_votes_and_errors_are_scikit_learns_on_tie_free_data(k):
    rng = np.random.default_rng(k)
    X, y, columns = rng.normal(size=(900, 30)), rng.integers(3, size=900), np.arange(1, 30, 2)
    training = Training(X, y, np.ones(900), np.arange(900))
    score, folds = NeighbourScore(training, "error", 10, 0), PredefinedSplit(training.folds(10, 0))
    shares = cross_val_predict(KNeighborsClassifier(k), X[:, columns], y, cv=folds, method="predict_proba")
    labels = cross_val_predict(KNeighborsClassifier(k), X[:, columns], y, cv=folds)
    np.testing.assert_allclose(score.index.held_out_votes(k, columns), k * shares)
    assert round(900 * score(k, columns)) == np.count_nonzero(labels != y)


@settings(max_examples=300)
@given(
    kind=st.sampled_from(KINDS),
    n_rows=st.integers(1, 40) | st.integers(200, 500),
    width=st.integers(1, 12),
    k=st.integers(1, 3) | st.integers(1, 120) | st.just(10**9),
    n_classes=st.integers(1, 9),
    n_folds=st.sampled_from([1, 2, 3, 10, 1000]),
    n_threads=st.integers(1, 3),
    seed=st.integers(0, 2**31),
)
def test_votes_match_sorting_every_distance(kind, n_rows, width, k, n_classes, n_folds, n_threads, seed):
    rng = np.random.default_rng(seed)
    X, queries = np.split(drawn(kind, n_rows + 37, width, rng), [n_rows])
    y, weights = rng.integers(n_classes, size=n_rows), rng.uniform(0.1, 5, n_rows)
    folds = 7 * rng.integers(n_folds, size=n_rows) - 20
    columns = rng.permutation(width)[: rng.integers(1, width + 1)]
    squares = cdist(X[:, columns], X[:, columns], "sqeuclidean")
    squares[folds[:, None] == folds] = np.inf
    if kind == "outlier":
        queries[:, 0] = queries[:, 0].clip(-100, 100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "PAIRS_A_THREAD", 1)
        box = NeighbourIndex(X, y, weights, folds, n_threads)
        held_out, new = box.held_out_votes(k, columns), box.votes(queries, k)
    np.testing.assert_allclose(held_out, by_sorting(squares, y, weights, k), atol=1e-8)
    np.testing.assert_allclose(new, by_sorting(cdist(queries, X, "sqeuclidean"), y, weights, k), atol=1e-8)


def test_rows_tied_for_the_last_place_share_it():
    box = NeighbourIndex([[0.2], [0.1], [0.3], [0.3], [0.9]], [0, 0, 1, 1, 0])
    np.testing.assert_allclose(box.votes([[0.2]], 2), [[1 + 1 / 3, 2 / 3]])


@pytest.mark.parametrize("kind", ["flags", "tenths"])
@pytest.mark.parametrize("k", [1, 25])
def test_neither_row_order_nor_class_codes_change_a_vote(kind, k):
    rng = np.random.default_rng(0)
    X, y, folds = drawn(kind, 500, 4, rng), rng.integers(3, size=500), rng.integers(10, size=500)
    weights, order = rng.uniform(0.5, 3, 500), rng.permutation(500)
    votes = NeighbourIndex(X, y, weights, folds).held_out_votes(k)
    shuffled = NeighbourIndex(X[order], 2 - y[order], weights[order], folds[order]).held_out_votes(k)
    np.testing.assert_array_equal(shuffled, votes[order, ::-1])


def every_path():
    rng, votes = np.random.default_rng(0), []
    for kind in KINDS:
        for n_rows in (1, 7, 8, 9, 31, 32, 33, 700):
            X, y = drawn(kind, n_rows, 5, rng), rng.integers(3, size=n_rows)
            box = NeighbourIndex(X, y, rng.uniform(0.5, 3, n_rows), rng.integers(4, size=n_rows))
            for k in (1, 2, 25, 101, 1000):
                votes += [box.held_out_votes(k).ravel(), box.votes(X[:13] + 0.05, k).ravel()]
    return np.concatenate(votes)


def test_a_plain_cpu_with_bounds_checked_gives_the_same_votes(tmp_path):
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "1"}
    script = "import runpy, sys, numpy; numpy.save(sys.argv[2], runpy.run_path(sys.argv[1])['every_path']())"
    subprocess.run(
        [sys.executable, "-c", script, __file__, tmp_path / "votes.npy"],
        env=os.environ | plain | {"NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=Path(__file__).parents[2],
        check=True,
    )
    np.testing.assert_array_equal(np.load(tmp_path / "votes.npy"), every_path())


def test_a_vector_past_the_end_of_an_array_is_caught_when_bounds_are_checked():
    """Otherwise the test above would say nothing about the vector loads and stores."""
    from numba import njit

    from engine.models.simd import LANES, load, store

    copy = njit(boundscheck=True)(lambda values, source, target: store(values, target, load(values, source)))
    values = np.arange(4 * LANES, dtype=np.int32)[LANES : 3 * LANES]
    copy(values, LANES, 0)
    assert values[0] == 2 * LANES
    for source, target in ((LANES + 1, 0), (0, LANES + 1), (-1, 0)):
        with pytest.raises(IndexError):
            copy(values, source, target)


def test_what_the_kernel_cannot_check_is_refused_before_it():
    box = NeighbourIndex([[0.0], [1.0]], [0, 1], folds=[0, 1])
    with pytest.raises(IndexError):
        box.held_out_votes(1, [1])
    with pytest.raises(ValueError, match="at least 1"):
        box.held_out_votes(0)
    with pytest.raises(ValueError, match="needs 1 values"):
        box.votes([[0.0, 1.0]], 1)
    with pytest.raises(ValueError, match="impute first"):
        box.votes([[np.nan]], 1)
    with pytest.raises(ValueError, match="one class code"):
        NeighbourIndex([[0.0], [1.0]], [0, -1])


def test_the_correlation_cost_is_one_minus_pearsons(simulated):
    X, y = simulated(300, 3, [1.5], -2)
    score = NeighbourScore(Training(X, y, np.ones(300), np.arange(300)), "correlation", 10, 0)
    assert score(9) == pytest.approx(1 - np.corrcoef(score.index.held_out_votes(9)[:, 1], y)[0, 1])


def test_a_patients_other_rows_never_vote_for_them(simulated):
    X, y = (np.repeat(each, 3, axis=0) for each in simulated(200, 4))
    grouped, apart = (Training(X, y, np.ones(600), np.arange(600) // size) for size in (3, 1))
    assert NeighbourScore(apart, "error", 10, 0)(1) < 0.05
    assert NeighbourScore(grouped, "error", 10, 0)(1) > 0.4


def test_k_is_small_for_a_fine_pattern_and_large_for_a_weak_trend(simulated):
    X, y = simulated(900, 2, [0.7])
    chequered = (np.floor(2 * X).sum(axis=1) % 2).astype(int)
    assert NeighbourClassifier(random_state=0).fit(X, chequered).n_neighbors_ <= 9
    assert NeighbourClassifier(random_state=0).fit(X, y).n_neighbors_ >= 41
