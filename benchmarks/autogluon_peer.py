"""AutoGluon's bagged ensemble, without its neural models. This file runs alone, in an environment of its own.

Arguments: the outcome, a file to train on, a file to predict, and the JSON file to write. The last column of
the training file holds the rows' weights.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

MODELS = ("GBM", "CAT", "XGB", "RF", "XT", "LR")


def main(outcome: str, training: str, new: str, answer: str) -> None:
    start, rows = time.perf_counter(), pd.read_csv(training)
    predictor = TabularPredictor(outcome, eval_metric="log_loss", sample_weight=rows.columns[-1], verbosity=0)
    predictor.fit(
        rows,
        hyperparameters={name: {} for name in MODELS},
        num_bag_folds=3,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    seconds = time.perf_counter() - start
    risks = predictor.predict_proba(pd.read_csv(new))[1]
    Path(answer).write_text(json.dumps({"seconds": seconds, "risks": risks.tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
