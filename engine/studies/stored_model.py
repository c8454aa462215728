"""Fitted models, stored with skops. Nothing outside a fixed list of types is ever loaded."""

from dataclasses import fields
from pathlib import Path

from engine import models
from engine.cohort.description import Description
from engine.explain.predictor import Predictor
from engine.studies.files import replacing

_ESTIMATORS = [getattr(models, name) for name in models.__all__]
TRUSTED = [
    *(f"{estimator.__module__}.{estimator.__name__}" for estimator in _ESTIMATORS),
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
]


def write_model(path: Path, predictor: Predictor) -> None:
    import skops.io

    state = {
        field.name: getattr(predictor, field.name) for field in fields(predictor) if field.name != "cohort"
    }
    with replacing(path) as scratch:
        skops.io.dump(state, scratch)


def read_model(path: Path, cohort: Description) -> Predictor:
    import skops.io

    return Predictor(cohort, **skops.io.load(path, trusted=TRUSTED))
