"""The papers' metrics, which judge a predicted class and ignore how sure the prediction was."""

import warnings

from numpy.typing import ArrayLike
from sklearn import metrics


def label_metrics(y: ArrayLike, predicted: ArrayLike, weights: ArrayLike | None = None) -> dict[str, float]:
    """Precision, recall and F1 are averaged over classes by their size, as the kidney paper does."""
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, predicted, average="weighted", sample_weight=weights, zero_division=0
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
