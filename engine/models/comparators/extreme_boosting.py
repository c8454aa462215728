"""XGBoost, which is not needed to load its trees or to predict."""

import json
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.models.boosting import BINS, COLUMN_SHARE, DEPTH, ROW_SHARE, BoostedClassifier
from engine.models.sparsity import SparseColumns, sparse_columns
from engine.models.training import Seed, Training, generator
from engine.models.trees import single

SETTINGS = {
    "max_depth": DEPTH,
    "subsample": ROW_SHARE,
    "colsample_bytree": COLUMN_SHARE,
    "max_bin": BINS,
    "nthread": 1,
}


class XGBoostClassifier(BoostedClassifier):
    """A `BoostedClassifier` whose trees are grown by XGBoost.

    Parameters
    ----------
    n_estimators, random_state, learning_rate
        As for `BoostedClassifier`.

    Attributes
    ----------
    nodes_, values_, roots_, intercepts_
        As for `BoostedClassifier`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> model = XGBoostClassifier(40, random_state=0).fit(X, X[:, 2] > 0)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    def __init__(
        self, n_estimators: int = 250, random_state: Seed = None, learning_rate: float = 0.03
    ) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.learning_rate = learning_rate

    def _fit(self, training: Training) -> None:
        sparse = sparse_columns(training.X)
        booster = self.booster(training, sparse)
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        sizes = [len(tree["left_children"]) for tree in model["trees"]]

        def joined(field: str) -> Any:
            return np.array([each for tree in model["trees"] for each in tree[field]])

        # In a leaf, this field holds the leaf's value. A row that equals a condition goes right.
        conditions = joined("split_conditions").astype(np.float32)
        column, left, right = map(joined, ("split_indices", "left_children", "right_children"))
        threshold, first = np.nextafter(conditions, -np.inf), training.X[:1]
        if sparse:
            # XGBoost took a column's usual value for a gap, and sent it the node's default way.
            usual, rare = sparse.usual[column], sparse.rare[column]
            threshold = np.where(np.isnan(usual), threshold, (usual + rare) / 2)
            swapped = np.where(joined("default_left"), usual > rare, usual < rare)
            left, right = np.where(swapped, [right, left], [left, right])
        outputs = np.eye(max(model["tree_info"]) + 1)[np.repeat(model["tree_info"], sizes)]
        values = outputs * conditions[:, None]
        self._keep(sizes, values=values, column=column, threshold=threshold, left=left, right=right)
        # How the starting margin is stored has changed between versions, so it is measured.
        margin = booster.inplace_predict(
            sparse.matrix[:1] if sparse else single(first), predict_type="margin"
        )
        self.intercepts_ = margin - self._sums(first)

    def booster(self, training: Training, sparse: SparseColumns | None = None) -> Any:
        # Slow to import, so only when it is asked for.
        try:
            import xgboost
        except Exception:  # It raises its own errors when its compiled library does not load.
            raise InputError("XGBoost cannot be loaded. On a Mac, run: brew install libomp") from None

        n_classes = len(training.prior)
        goal: dict[str, Any] = {"objective": "binary:logistic"}
        if n_classes > 2:
            goal = {"objective": "multi:softprob", "num_class": n_classes}
        X = sparse.matrix if sparse else single(training.X)
        rows = xgboost.QuantileDMatrix(
            X, training.y, weight=training.weights, max_bin=SETTINGS["max_bin"], nthread=1
        )
        seed = int(generator(self.random_state).integers(2**31))
        settings = SETTINGS | goal | {"seed": seed, "learning_rate": self.learning_rate}
        return xgboost.train(settings, rows, self.n_estimators, verbose_eval=False)
