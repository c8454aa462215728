"""Corrections for a rare outcome. They touch training rows only, and calibration undoes their bias."""

from dataclasses import replace
from typing import Literal

import numpy as np

from engine.models.training import Seed, Training

Balancing = Literal["none", "undersample", "smote", "class-weights"]

_SMOTE_NEIGHBOURS = 5


def balanced(training: Training, balancing: Balancing, seed: Seed) -> Training:
    if balancing == "none":
        return training
    if balancing == "class-weights":
        prior = training.prior
        return replace(training, weights=training.weights / (len(prior) * prior[training.y]))

    from imblearn.over_sampling import SMOTE
    from imblearn.under_sampling import RandomUnderSampler

    if balancing == "undersample":
        sampler = RandomUnderSampler(random_state=seed)
        sampler.fit_resample(np.zeros((len(training), 1)), training.y)
        return training.take(np.sort(sampler.sample_indices_))
    n_neighbours = min(_SMOTE_NEIGHBOURS, int(np.bincount(training.y).min()) - 1)
    if n_neighbours < 1:
        return training
    X, y = SMOTE(k_neighbors=n_neighbours, random_state=seed).fit_resample(training.X, training.y)
    # SMOTE appends its rows; each is a new patient with its class's mean weight.
    added = y[len(training) :]
    mean_weight = np.bincount(training.y, training.weights) / np.bincount(training.y)
    groups = np.r_[training.groups, training.groups.max() + 1 + np.arange(len(added))]
    return Training(X, y, np.r_[training.weights, mean_weight[added]], groups)
