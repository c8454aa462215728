"""A model's probabilities along paths from background patients to one patient, one variable at a time.

Predicting every step of a path afresh costs the square of the number of variables. A linear score changes
by one term a step, a Gaussian kernel by one factor, and a tree changes leaf only a few times along a whole path,
so these models need far less.
"""

from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numba import njit
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from engine.arrays import Codes, Floats
from engine.models import (
    AdditiveClassifier,
    BayesForestClassifier,
    BlendClassifier,
    BoostedClassifier,
    CalibratedClassifier,
    ClinicalPipeline,
    ForestClassifier,
    LogLSSVRClassifier,
    TunedLogisticClassifier,
    XGBoostClassifier,
)
from engine.models.calibration import rescaled
from engine.models.comparators.naive_bayes import against_the_likeliest
from engine.models.selection.consensus import ConsensusPipeline
from engine.models.survival.cox import CoxHazards
from engine.models.survival.forest import SurvivalForest
from engine.models.survival.pipeline import SurvivalPipeline
from engine.models.trees import Nodes, Singles, TreeClassifier, child, single

# In kernel widths.
_REACH = 25.0
# Paths that descend a tree together: as many as start from one background patient.
_BUNDLE = 16


class NoShortcutError(Exception):
    """The model has no quicker way along a path than to predict each step."""


@dataclass(frozen=True)
class Paths:
    """Path i starts at `rows[origins[i]]` and ends at `rows[-1]`, in `n_steps` steps after its start.

    `switches` is [path, column]: the step, from 1, at which the column takes the patient's value.
    """

    rows: Floats
    origins: Codes
    switches: Codes
    n_steps: int

    def through(self, rows: Floats, columns: Codes) -> Paths:
        """The same paths after a transformation, each of whose columns is made from one of `columns`."""
        return replace(self, rows=rows, switches=self.switches.take(columns, axis=1))


@runtime_checkable
class Wrapper(Protocol):
    """A model around another, which knows how to follow a path through it."""

    def probabilities_along(self, paths: Paths) -> Floats: ...


def probabilities_along(model: Any, paths: Paths) -> Floats:
    """[path and step, class]. Types are matched exactly, since a subclass may predict in another way."""
    if isinstance(model, Wrapper):
        return model.probabilities_along(paths)
    if type(model) not in _SHORTCUTS:
        raise NoShortcutError
    return _SHORTCUTS[type(model)](model, paths)


def _calibrated(model: CalibratedClassifier, paths: Paths) -> Floats:
    own = probabilities_along(model.estimator_, paths)
    return rescaled(own, model.slope_, model.offsets_, model.softening_, model.floor_)


def by_time_along(model: Any, paths: Paths, time: float) -> Floats:
    """`probabilities_along` for the event by this time, from a model with a curve."""
    if type(model) is not SurvivalPipeline or type(hazards := model.classifier_) not in _LOG_RATIOS:
        raise NoShortcutError
    log_ratios = _LOG_RATIOS[type(hazards)](hazards, _encoded(model, paths))
    by_period = log_ratios.reshape(len(log_ratios), -1, hazards.n_causes)
    risk = hazards.incidence_from(by_period, np.array([time]))[:, 0, 0]
    return np.c_[1 - risk, risk]


def _pipeline(model: ClinicalPipeline, paths: Paths) -> Floats:
    return probabilities_along(model.classifier_, _encoded(model, paths))


def _encoded(model: ClinicalPipeline, paths: Paths) -> Paths:
    # An imputer can fill one variable from another.
    if model.imputer_ is not None:
        raise NoShortcutError
    columns = model.chosen_[np.r_[model.encoder_.variable_, model.encoder_.flagged_]]
    return paths.through(model.encoded(paths.rows), columns)


def _linear(model: LogisticRegression, paths: Paths) -> Floats:
    return _softmax(_linear_scores(model.coef_, model.intercept_, paths))


def _linear_scores(coefficients: Floats, intercepts: Floats | float, paths: Paths) -> Floats:
    """[path and step, output], from coefficients by [output, column]."""
    changes = np.zeros((len(paths.origins), paths.n_steps + 1, len(coefficients)))
    changes[:, 0] = (paths.rows @ coefficients.T + intercepts)[paths.origins]
    _add_terms(np.ascontiguousarray(coefficients), paths.rows, paths.origins, paths.switches, changes)
    return _totals(changes)


def _cox(model: CoxHazards, paths: Paths) -> Floats:
    n_columns = model.n_features_in_
    bent = [np.full(mixing.shape[1], column) for column, _, mixing in model.splines_]
    expanded = paths.through(model._expanded(paths.rows), np.concatenate([np.arange(n_columns), *bent]))
    by_period = np.repeat(model.coef_[:, None], len(model.trend_), axis=1)
    by_period[:n_columns] += model.trend_ * model.drift_[:, None]
    return _linear_scores(by_period.reshape(len(by_period), -1).T, 0.0, expanded)


def _additive(model: AdditiveClassifier, paths: Paths) -> Floats:
    widths = [mixing.shape[1] for mixing in model.mixing_]
    columns = np.r_[np.arange(model.n_features_in_), np.repeat(model.bent_, widths)].astype(np.intp)
    return probabilities_along(model.model_, paths.through(model._expanded(paths.rows), columns))


def _bayes_forest(model: BayesForestClassifier, paths: Paths) -> Floats:
    """With shared variances, the classes' log likelihoods differ by a linear score."""
    bayes = model.bayes_.bayes_
    if not (model.out_of_fold and model.bayes_.pooled and bayes.var_.all()):
        raise NoShortcutError
    slopes = bayes.theta_ / bayes.var_
    intercepts = np.log(bayes.class_prior_) - (slopes * bayes.theta_).sum(axis=1) / 2
    scores = _linear_scores(slopes, intercepts, replace(paths, rows=model.scaler_.transform(paths.rows)))
    return model.forest_.predict_proba(model._informative(against_the_likeliest(scores)))


def _lssvr(model: LogLSSVRClassifier, paths: Paths) -> Floats:
    """A Gaussian kernel is a product over the columns, so a step multiplies it by its columns' factors."""
    width = np.sqrt(model.sigma2_)
    rows, centres = model.encoder_.transform(paths.rows) / width, model.centres_ / width
    # Further from a centre, a product could round to 0 and never come back.
    if (
        np.linalg.norm(np.maximum(rows.max(axis=0) - centres, centres - rows.min(axis=0)), axis=1).max()
        > _REACH
    ):
        raise NoShortcutError
    logs = np.empty((len(paths.origins), paths.n_steps + 1, model.gamma_.shape[1]))
    by_column, gamma = np.ascontiguousarray(centres.T), np.ascontiguousarray(model.gamma_.T)
    arrived = (rows[-1, :, None] - by_column) ** 2
    for origin, row in enumerate(rows[:-1]):
        squares, own = (row[:, None] - by_column) ** 2, np.flatnonzero(paths.origins == origin)
        _kernel_sums(
            np.exp(-squares.sum(axis=0)), np.exp(squares - arrived), gamma, own, paths.switches, logs
        )
    return model._risks(model._from_logs(logs.reshape(-1, len(gamma)) + model.intercept_))


def _blend(model: BlendClassifier, paths: Paths) -> Floats:
    return np.mean([probabilities_along(member, paths) for member in model.members_], axis=0)


def _leaf_sums(model: TreeClassifier, paths: Paths) -> Floats:
    # An origin's paths are dealt into bundles, the last of which is filled up with repeats.
    own = (np.flatnonzero(paths.origins == origin) for origin in np.unique(paths.origins))
    bundles = np.vstack([np.resize(each, (-(-len(each) // _BUNDLE), _BUNDLE)) for each in own])
    switches = np.ascontiguousarray(paths.switches[bundles].mT, np.int32)
    # One more step, at which the last leaves are taken off again.
    changes = np.zeros((len(bundles), model.values_.shape[1], paths.n_steps + 2, _BUNDLE))
    spans = np.empty((len(model.nodes_) + 2, 2, _BUNDLE), np.int32)
    trees = model.nodes_, model.values_, model.roots_
    _add_leaves(*trees, single(paths.rows), paths.origins[bundles[:, 0]], switches, spans, changes)
    by_path = np.empty((len(paths.origins), paths.n_steps + 1, changes.shape[1]))
    by_path[bundles] = changes[:, :, :-1].transpose(0, 3, 2, 1)
    return _totals(by_path)


def _forest(model: ForestClassifier, paths: Paths) -> Floats:
    return model.by_class(_leaf_sums(model, paths).clip(0), len(model.roots_)) / len(model.roots_)


def _boosted(model: BoostedClassifier, paths: Paths) -> Floats:
    return _softmax(_leaf_sums(model, paths) + model.intercepts_)


def _totals(changes: Floats) -> Floats:
    return changes.cumsum(axis=1).reshape(-1, changes.shape[2])


def _softmax(margins: Floats) -> Floats:
    """A single margin is the log odds of the second class."""
    by_class = margins.T if margins.shape[1] > 1 else np.array([np.zeros(len(margins)), margins[:, 0]])
    odds = np.exp(by_class - by_class.max(axis=0))
    return (odds / odds.sum(axis=0)).T


_SHORTCUTS: dict[type, Any] = {
    CalibratedClassifier: _calibrated,
    ClinicalPipeline: _pipeline,
    ConsensusPipeline: _pipeline,
    SurvivalPipeline: lambda model, paths: by_time_along(model, paths, model.classifier_.horizon),
    LogisticRegression: _linear,
    TunedLogisticClassifier: lambda model, paths: _linear(model.model_, paths),
    AdditiveClassifier: _additive,
    BayesForestClassifier: _bayes_forest,
    LogLSSVRClassifier: _lssvr,
    BlendClassifier: _blend,
    ForestClassifier: _forest,
    BoostedClassifier: _boosted,
    XGBoostClassifier: _boosted,
}
_LOG_RATIOS: dict[type, Any] = {
    CoxHazards: _cox,
    SurvivalForest: lambda model, paths: _leaf_sums(model, paths) / len(model.roots_),
}


def compile_kernels() -> None:
    """Ahead of need, so that a first patient's explanation does not wait for it."""
    X, y = np.arange(24.0).reshape(12, 2), np.arange(12) % 2
    paths = Paths(X[:2], np.zeros(1, np.intp), np.array([[1, 2]], np.intp), 2)
    for model in (BlendClassifier(1, 0), LogLSSVRClassifier(1.0, 1.0)):
        probabilities_along(model.fit(X, y), paths)


@njit(nogil=True, cache=True)
def _add_terms(coefficients: Floats, rows: Floats, origins: Codes, switches: Codes, changes: Floats) -> None:
    for path, origin in enumerate(origins):
        for column in range(rows.shape[1]):
            moved = rows[-1, column] - rows[origin, column]
            for output in range(len(coefficients)):
                changes[path, switches[path, column], output] += coefficients[output, column] * moved


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _kernel_sums(
    start: Floats, factors: Floats, gamma: Floats, own: Codes, switches: Codes, sums: Floats
) -> None:
    """Fills `sums` for one origin's `own` paths. `factors` is [column, centre], and `gamma` [output, centre]."""
    kernel, first, following = (
        np.empty(len(start)),
        np.empty(sums.shape[1], np.int64),
        np.empty(len(factors), np.int64),
    )
    for path in own:
        # Each step's columns, as a linked list.
        for step in range(len(first)):
            first[step] = -1
        for column in range(len(factors)):
            following[column], first[switches[path, column]] = first[switches[path, column]], column
        for centre in range(len(start)):
            kernel[centre] = start[centre]
        for step in range(len(first)):
            column = first[step]
            while column >= 0:
                for centre in range(len(start)):
                    kernel[centre] *= factors[column, centre]
                column = following[column]
            for output in range(len(gamma)):
                total = 0.0
                for centre in range(len(start)):
                    total += kernel[centre] * gamma[output, centre]
                sums[path, step, output] = total


@njit(nogil=True, cache=True)
def _add_leaves(
    nodes: Nodes,
    values: Floats,
    roots: Codes,
    rows: Singles,
    origins: Codes,
    switches: NDArray[np.int32],
    spans: NDArray[np.int32],
    changes: Floats,
) -> None:
    """Adds each leaf's value at the step where a path enters it, and takes it off where the path leaves.

    A bundle of paths from one origin descends a tree together, and parts only where that origin and the patient
    do. `switches` is [bundle, column, path] and `changes` [bundle, output, step, path]. `spans` is a stack of
    the first step and the end of each path's stay in a node.
    """
    patient, waiting = rows[-1], np.empty(len(spans), np.uint32)
    for root in roots:
        for bundle in range(len(origins)):
            origin, top, waiting[0] = rows[origins[bundle]], 0, root
            for path in range(_BUNDLE):
                spans[0, 0, path], spans[0, 1, path] = 0, changes.shape[2] - 1
            while top >= 0:
                at = waiting[top]
                while nodes[at].left:
                    node = nodes[at]
                    at, after = child(node, origin[node.column]), child(node, patient[node.column])
                    if at == after:
                        continue
                    any_before = any_after = False
                    for path in range(_BUNDLE):
                        first, end = spans[top, 0, path], spans[top, 1, path]
                        switch = min(max(switches[bundle, node.column, path], first), end)
                        spans[top, 0, path], spans[top + 1, 0, path], spans[top + 1, 1, path] = (
                            switch,
                            first,
                            switch,
                        )
                        any_before, any_after = any_before | (first < switch), any_after | (switch < end)
                    if not any_before:
                        at = after
                    elif any_after:
                        waiting[top], top = after, top + 1
                    else:
                        for path in range(_BUNDLE):
                            spans[top, 0, path] = spans[top + 1, 0, path]
                for output in range(values.shape[1]):
                    value, own = values[at, output], changes[bundle, output]
                    for path in range(_BUNDLE):
                        own[np.uint32(spans[top, 0, path]), path] += value
                        own[np.uint32(spans[top, 1, path]), path] -= value
                top -= 1
