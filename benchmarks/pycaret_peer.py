"""PyCaret's choice of model. It pins old libraries, so this file runs alone, in an environment of its own.

Arguments: the outcome, a file to train on, a file to predict, and the JSON file to write.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from pycaret.classification import ClassificationExperiment

# LightGBM slows it three- to tenfold on two cores, and the other two give no probabilities.
LEFT_OUT = ["lightgbm", "svm", "ridge"]


def main(outcome: str, training: str, new: str, answer: str) -> None:
    start, experiment = time.perf_counter(), ClassificationExperiment()
    experiment.setup(pd.read_csv(training), target=outcome, session_id=0, verbose=False, html=False)
    model = experiment.finalize_model(experiment.compare_models(exclude=LEFT_OUT, sort="AUC", verbose=False))
    seconds = time.perf_counter() - start
    risks = model.predict_proba(pd.read_csv(new).drop(columns=outcome))[:, 1]
    Path(answer).write_text(json.dumps({"seconds": seconds, "risks": risks.tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
