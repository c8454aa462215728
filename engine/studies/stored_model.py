"""Fitted models, stored with skops. Nothing outside a fixed list of types is ever loaded."""

import warnings
from pathlib import Path
from typing import Any

from engine import models
from engine.studies.files import replacing

_ESTIMATORS = [getattr(models, name) for name in models.__all__]
TRUSTED = [
    *(f"{estimator.__module__}.{estimator.__name__}" for estimator in _ESTIMATORS),
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
]


def write_fitted(path: Path, fitted: Any) -> None:
    import skops.io

    with replacing(path) as scratch:
        skops.io.dump(fitted, scratch)


def read_fitted(path: Path) -> Any:
    import skops.io

    # scikit-learn warns of any change of version; whether it matters is checked on stored predictions.
    with warnings.catch_warnings(action="ignore"):
        return skops.io.load(path, trusted=TRUSTED)
