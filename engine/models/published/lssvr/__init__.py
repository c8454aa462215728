"""Log least-squares support vector regression, tuned by a particle swarm."""

from engine.models.published.lssvr.estimators import FULL, QUICK, LogLSSVRClassifier, LogLSSVRRegressor
from engine.models.published.lssvr.surface import ErrorSurface

__all__ = ["FULL", "QUICK", "ErrorSurface", "LogLSSVRClassifier", "LogLSSVRRegressor"]
