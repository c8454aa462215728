"""The papers' metrics, which judge a predicted class and ignore how sure the prediction was."""

import warnings

from numpy.typing import ArrayLike
from sklearn import metrics


def label_metrics(
    y: ArrayLike, predicted: ArrayLike, weights: ArrayLike | None = None, code: int | None = None
) -> dict[str, float]:
    """Precision, recall and F1 are those of the class `code`.

    Without one they are averaged over classes by their size, as the kidney paper does, and recall is then
    only accuracy again.
    """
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
