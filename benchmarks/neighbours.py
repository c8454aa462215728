"""The ant colony's search, for each subset that it scores, against scikit-learn on the same cores."""

import time
from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.released import OURS
from benchmarks.timing import Comparison, median_seconds, short
from engine.arrays import Codes, Floats
from engine.models.neighbours.problem import N_FOLDS
from engine.models.published.ant_colony import PUBLISHED, AntColonySelector
from engine.models.simd import LANES
from engine.models.training import Training

# Rows, variables, classes, and k, which by default grows with the rows to 25.
GRID = (
    (300, 40, 2, None),
    (1_200, 200, 4, None),
    (2_500, 60, 4, None),
    (5_000, 40, 3, None),
    (850, 80, 2, 101),
    (700, 30, 6, 1),
    (2_000, 118, 2, 5),
    (4_000, 75, 4, 51),
)
_SAMPLE = 12
# Neither our kernel nor the peer's libraries may then use more than AVX2.
_WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def _search(name: str, selector: AntColonySelector, n_rows: int, width: int, n_classes: int) -> Comparison:
    """Our time is the whole fit over the distinct subsets. The peer scores some of those, to the same votes."""
    X, y = make_classification(
        n_rows, width, n_informative=10, n_classes=n_classes, flip_y=0.2, random_state=0
    )
    problem = selector.problem(Training(X, y, np.ones(n_rows), np.arange(n_rows)))
    # The same search, untimed, to compile and to see which subsets it asks for.
    selector.fit(X[:50], y[:50])
    selector._search(problem)
    supports = problem.best_supports(1)
    start = time.perf_counter()
    selector.fit(X, y, groups=np.arange(n_rows))
    ours = (time.perf_counter() - start) / len(supports)

    rows, folds = problem.training.X, PredefinedSplit(problem.training.folds(N_FOLDS, 0))

    def shares(columns: Codes) -> Floats:
        peer = KNeighborsClassifier(problem.k)
        return cross_val_predict(peer, rows[:, columns], y, cv=folds, method="predict_proba")

    sample = [
        problem.columns(support) for support in np.random.default_rng(0).permutation(supports)[:_SAMPLE]
    ]
    votes = problem.score.index.held_out_votes(problem.k, sample[0])
    np.testing.assert_allclose(votes, problem.k * shares(sample[0]))
    theirs = median_seconds(lambda: [shares(columns) for columns in sample], 1 if short() else 3) / len(
        sample
    )
    job = f"{name}, {n_rows:,} x {width}, {n_classes} classes, k {problem.k}"
    return Comparison(job, "scikit-learn", theirs, ours, f"Each of {len(supports):,} subsets.")


def _figures() -> Iterator[Comparison | str]:
    ratios = []
    for *shape, k in GRID[: 4 if short() else None]:
        selector = AntColonySelector(n_iterations=10 if short() else 50, random_state=0, n_neighbors=k)
        yield (found := _search("Defaults", selector, *shape))
        ratios.append(found.peer_seconds / found.our_seconds)
    yield f"{geometric_mean(ratios):6.1f}x  The geometric mean, from {min(ratios):.1f}x to {max(ratios):.1f}x."
    if not short():
        yield _search(
            "The lung paper's search", AntColonySelector(random_state=0, **PUBLISHED), 3_684, 118, 3
        )


def compare() -> Iterator[Comparison | str]:
    yield from _figures()
    if LANES > 8:
        yield "Without AVX-512, on both sides:"
        yield OURS.python("-m", "benchmarks.neighbours", **_WITHOUT_AVX512).rstrip()


if __name__ == "__main__":
    print(*_figures(), sep="\n")
