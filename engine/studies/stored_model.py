"""Fitted models, stored with skops. Nothing outside a fixed list of types is ever loaded."""

import warnings
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

# For its imports, which define every estimator that a method can hold.
import engine.models.catalogue  # noqa: F401
from engine.studies.files import replacing


def _own_estimators(base: type) -> set[str]:
    children: list[type] = base.__subclasses__()
    own = {f"{base.__module__}.{base.__name__}"} if base.__module__.startswith("engine.models.") else set()
    return own.union(*map(_own_estimators, children))


TRUSTED = [*sorted(_own_estimators(BaseEstimator)), "sklearn.tree._tree.Tree"]


def write_fitted(path: Path, fitted: Any) -> None:
    import skops.io

    with replacing(path) as scratch:
        skops.io.dump(fitted, scratch)


def read_fitted(path: Path) -> Any:
    import skops.io

    # scikit-learn warns of any change of version; whether it matters is checked on stored predictions.
    with warnings.catch_warnings(action="ignore"):
        return skops.io.load(path, trusted=TRUSTED)
