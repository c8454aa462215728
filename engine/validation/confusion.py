"""The papers' metrics, which judge a predicted class and ignore how sure the prediction was."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics


def label_metrics(
    y: ArrayLike, predicted: ArrayLike, weights: ArrayLike | None = None, code: int | None = None
) -> dict[str, float]:
    """Precision, recall and F1 are those of the class `code`.

    Without one they are averaged over classes by their size, as the kidney paper does, and recall is then
    only accuracy again.
    """
    # Each cell of the confusion matrix once, since every metric would check and tally all the rows again.
    pairs = np.array([y, predicted], np.intp)
    shape = (pairs.max() + 1,) * 2
    cells, places = np.unique(np.ravel_multi_index(tuple(pairs), shape), return_inverse=True)
    (y, predicted), weights = (
        np.unravel_index(cells, shape),
        np.bincount(places, None if weights is None else np.asarray(weights)),
    )
    labels = None if code is None else [code]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, predicted, labels=labels, average="weighted", sample_weight=weights, zero_division=0
    )
    # Predicting one class for everyone is a result here, and scores 0.
    with warnings.catch_warnings(action="ignore"):
        return {
            "Accuracy": float(metrics.accuracy_score(y, predicted, sample_weight=weights)),
            "Precision": float(precision),
            "Recall": float(recall),
            "F1": float(f1),
            "MCC": float(metrics.matthews_corrcoef(y, predicted, sample_weight=weights)),
            "Kappa": float(metrics.cohen_kappa_score(y, predicted, sample_weight=weights)),
        }
