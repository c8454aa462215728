"""Tuning LLS-SVR at the size of its paper, against the same swarm scored by cross-validated KernelRidge."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.timing import Comparison, median_seconds
from engine.models.published.lssvr import FULL, LogLSSVRClassifier
from engine.models.training import Floats, generator


@threadpool_limits.wrap(limits=1)
def compare() -> list[Comparison]:
    X, y = make_classification(695, 22, n_informative=8, weights=[0.75], flip_y=0.2, random_state=0)
    X, logs = scale(X), np.log10(1 + y)
    logs -= logs.mean()
    # The peer's time grows with the iterations and ours barely does, so a short search favours the peer.
    model = LogLSSVRClassifier(n_particles=20, n_iterations=15, scaling="none", random_state=0)
    surface = model.set_params(n_widths=None).surface(X, y)
    found: list[Floats] = []

    def cross_validated(points: Floats) -> Floats:
        ridges = [KernelRidge(1 / C, kernel="rbf", gamma=1 / width) for C, width in surface.natural(points)]
        return np.array([np.linalg.norm(logs - cross_val_predict(ridge, X, logs, cv=10)) for ridge in ridges])

    peer = median_seconds(
        lambda: found.append(model.search().minimise(cross_validated, 2, generator(0)).point), 1
    )
    model.set_params(n_widths=FULL["n_widths"])
    ours = median_seconds(lambda: model.fit(X, y), 3)
    peer_cost = surface(found[0][None])[0]
    note = f"Leave-one-out error at the chosen values: {model.cost_:.4f} against {peer_cost:.4f}."
    return [Comparison("Tune LLS-SVR, 695 x 22, 300 candidates", "10-fold KernelRidge", peer, ours, note)]
