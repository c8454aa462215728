"""scikit-survival's forest, on one thread. This file runs alone, in an environment of its own.

Its arguments are those of `survival_peer.R`.
"""

import sys
import time

import numpy as np
import pandas as pd
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv


def main(_: str, horizon: str, file: str, answer: str) -> None:
    rows = pd.read_csv(file)
    y, folds = Surv.from_arrays(rows.pop("event") == 1, rows.pop("time")), rows.pop("fold").to_numpy()
    X, risks = rows.to_numpy(), np.zeros(len(rows))
    for fold in np.unique(folds):
        held, start = (folds == fold) & (fold >= 0), time.process_time()
        model = RandomSurvivalForest(100, min_samples_leaf=15, random_state=0).fit(X[~held], y[~held])
        seconds = time.process_time() - start
        if held.any():
            hazards = model.predict_cumulative_hazard_function(X[held], return_array=True)
            risks[held] = hazards[
                :, max(np.searchsorted(model.unique_times_, float(horizon), "right") - 1, 0)
            ]
    pd.DataFrame({"risk": risks, "seconds": seconds}).to_csv(answer, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
