"""A forest of extremely randomised survival trees, for the event and each competing event at once."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from engine.arrays import Codes, Floats
from engine.cohort.outcomes.observed import EVENT
from engine.models.survival.hazards import HazardModel, follow_up_of, per_patient
from engine.models.survival.timeline import baseline_steps
from engine.models.training import Seed, Training, generator
from engine.models.trees import Singles, TreeClassifier, single

_IN_BAG = 0.632
_LEAST_LEAF, _MOST_LEAVES = 5, 250
# In expected events: how much a node's hazard ratio leans on its parent's, and a period's on the node's own.
_TO_PARENT, _TO_CONSTANT = 2.0, 4.0


@dataclass(eq=False, repr=False)
class SurvivalForest(HazardModel, TreeClassifier):
    """Trees that split by log-rank statistics, and whose leaves hold observed over expected events.

    Whole patients are left out of each tree, and those out-of-bag ratios give the calibration and the baseline.

    Parameters
    ----------
    horizon
        The time by which `predict_proba` gives the risk of the event.
    n_causes
        One for the event, and one for each competing event.
    n_estimators
        How many trees to grow.
    calibrate
        Whether to rescale the log hazard ratios by an out-of-bag slope.
    random_state
        Seeds the bags and the splits.

    Attributes
    ----------
    nodes_, roots_, values_
        The trees, and each node's log hazard ratios.
    baseline_, ends_, cuts_, slopes_, last_time_
        As in `CoxHazards`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 3))
    >>> time = rng.exponential(np.exp(-np.abs(X[:, 0])))
    >>> model = SurvivalForest(0.5, random_state=0).fit(X, np.c_[time.clip(max=2), time < 2])
    >>> low, middle, high = model.predict_proba([[-2, 0, 0], [0, 0, 0], [2, 0, 0]])[:, 1]
    >>> bool(middle < min(low, high))
    True
    """

    horizon: float = 1.0
    n_causes: int = 1
    n_estimators: int = 300
    calibrate: bool = True
    random_state: Seed = None

    def _fit(self, training: Training) -> None:
        rng, (n_rows, n_columns) = generator(self.random_state), training.X.shape
        counts = self._observed_and_expected(training)
        early = np.r_[0, self.cuts_] < self.horizon
        # Splits are judged on each cause over all of follow-up, and again on the event up to the horizon.
        judged = np.concatenate([counts.sum(axis=2), counts[:, :, early, :1].sum(axis=2)], axis=2)
        judged = np.ascontiguousarray(judged.reshape(n_rows, -1).T, np.float32)
        columns, n_patients = np.ascontiguousarray(single(training.X).T), len(np.unique(training.groups))
        least = max(_LEAST_LEAF * n_rows // n_patients, int(_IN_BAG * n_rows / _MOST_LEAVES))
        candidates = int(np.ceil(np.sqrt(n_columns)))
        self._bag_seed = int(rng.integers(2**31))
        trees = [
            _grow(columns, judged, counts, np.flatnonzero(bag), least, candidates, int(rng.integers(2**31)))
            for bag in self._bags(training)
        ]
        column, threshold, left, ratios = map(np.concatenate, zip(*trees, strict=True))
        self._keep(
            [len(tree[0]) for tree in trees],
            values=np.log(ratios).reshape(len(left), -1).astype(np.float32),
            column=column,
            threshold=threshold,
            left=left,
            right=left + 1,
        )

    def _observed_and_expected(self, training: Training) -> Floats:
        """[row, observed or expected, period, cause]: events, and those that the cohort's own hazard implies."""
        time, cause = follow_up_of(training)
        weights, n_periods = per_patient(training), len(self.cuts_) + 1
        times, steps = baseline_steps(
            time, cause, weights, np.zeros((len(time), 1, self.n_causes)), np.empty(0)
        )
        in_period = np.eye(n_periods)[np.searchsorted(self.cuts_, times), :, None]
        at = np.searchsorted(times, time)
        observed = in_period[at] * (cause[:, None, None] == EVENT + np.arange(self.n_causes))
        expected = (in_period * steps[:, None]).cumsum(axis=0)[at]
        return np.stack([observed, expected], axis=1) * weights[:, None, None, None]

    def _bags(self, training: Training) -> np.ndarray:
        """[tree, row]. They are drawn again when needed, and not stored."""
        rng, patients = (
            np.random.default_rng(self._bag_seed),
            np.unique(training.groups, return_inverse=True)[1],
        )
        return np.array(
            [(rng.random(patients.max() + 1) < _IN_BAG)[patients] for _ in range(self.n_estimators)]
        )

    def _log_ratios(self, X: Floats) -> Floats:
        return self._sums(X).reshape(len(X), -1, self.n_causes) / len(self.roots_)

    def _held_out(self, training: Training) -> Floats:
        out = ~self._bags(training)
        means = self._sums(training.X, out) / np.maximum(out.sum(axis=0), 1)[:, None]
        return means.reshape(len(means), -1, self.n_causes)

    _training_log_ratios = _held_out


@njit(nogil=True, cache=True)
def _grow(
    columns: Singles, judged: Singles, counts: Floats, rows: Codes, least: int, candidates: int, seed: int
) -> tuple[Codes, Floats, Codes, Floats]:
    """One tree: each node's column, threshold, left child (the right follows it), and hazard ratios."""
    np.random.seed(seed)  # noqa: NPY002
    size, n_periods, n_causes = 2 * (len(rows) // least) + 1, counts.shape[2], counts.shape[3]
    column, threshold, left = np.zeros(size, np.intp), np.zeros(size), np.full(size, -1)
    spans, parent, n_nodes, node = np.zeros((size, 2), np.intp), np.zeros(size, np.intp), 1, 0
    spans[0, 1], order = len(rows), np.arange(len(columns))
    values, gathered = np.empty(len(rows), np.float32), np.empty((len(judged), len(rows)), np.float32)
    while node < n_nodes:
        first, last = spans[node]
        own = rows[first:last]
        best, cut = _best_split(columns, judged, own, least, candidates, order, values, gathered)
        if best >= 0:
            goes_left = columns[best][own] <= cut
            middle = first + goes_left.sum()
            own[:] = np.concatenate((own[goes_left], own[~goes_left]))
            column[node], threshold[node], left[node] = best, cut, n_nodes
            spans[n_nodes], spans[n_nodes + 1] = (first, middle), (middle, last)
            parent[n_nodes : n_nodes + 2] = node
            n_nodes += 2
        node += 1

    flat = counts.reshape(len(counts), -1)
    sums = np.zeros((n_nodes, flat.shape[1]))
    for node in range(n_nodes - 1, 0, -1):
        for row in rows[spans[node, 0] : spans[node, 1] if left[node] < 0 else 0]:
            for at in range(flat.shape[1]):
                sums[node, at] += flat[row, at]
        for at in range(flat.shape[1]):
            sums[parent[node], at] += sums[node, at]
    totals = sums.reshape(n_nodes, 2, n_periods, n_causes)
    overall, ratios = np.ones((n_nodes, n_causes)), np.ones((n_nodes, n_periods, n_causes))
    for node in range(1, n_nodes):
        for code in range(n_causes):
            observed, expected = totals[node, 0, :, code], totals[node, 1, :, code]
            ratio = (observed.sum() + _TO_PARENT * overall[parent[node], code]) / (
                expected.sum() + _TO_PARENT
            )
            overall[node, code] = ratio
            for period in range(n_periods):
                ratios[node, period, code] = (observed[period] + _TO_CONSTANT * ratio) / (
                    expected[period] + _TO_CONSTANT
                )
    return column[:n_nodes], threshold[:n_nodes], left[:n_nodes], ratios


@njit(nogil=True, cache=True, fastmath=True)
def _best_split(
    columns: Singles,
    judged: Singles,
    rows: Codes,
    least: int,
    candidates: int,
    order: Codes,
    values: Singles,
    gathered: Singles,
) -> tuple[int, np.float32]:
    """Of some columns, each cut at random, the one with the greatest sum of log-rank statistics; else -1."""
    n_rows, n_tests = len(rows), len(judged) // 2
    best, best_cut, best_score = -1, np.float32(0), 0.0
    if n_rows < 2 * least:
        return best, best_cut
    totals = np.zeros(len(judged))
    for series in range(len(judged)):
        for at in range(n_rows):
            gathered[series, at] = judged[series, rows[at]]
        totals[series] = gathered[series, :n_rows].sum()
    # A column that cannot be cut here is passed over, up to a point.
    for tried in range(min(len(order), 3 * candidates)):
        swap = np.random.randint(tried, len(order))  # noqa: NPY002
        order[tried], order[swap] = order[swap], order[tried]
        source = columns[order[tried]]
        for at in range(n_rows):
            values[at] = source[np.uintp(rows[at])]
        cut = _random_cut(values[:n_rows])
        n_left = 0
        for at in range(n_rows):
            n_left += values[at] <= cut
        if not least <= n_left <= n_rows - least:
            continue
        score = 0.0
        for test in range(n_tests):
            observed, expected = np.float32(0), np.float32(0)
            events, exposures = gathered[test], gathered[n_tests + test]
            for at in range(n_rows):
                goes_left = np.float32(values[at] <= cut)
                observed += goes_left * events[at]
                expected += goes_left * exposures[at]
            share = expected / max(totals[n_tests + test], 1e-9)
            score += (observed - share * totals[test]) ** 2 / (totals[test] * abs(share * (1 - share)) + 0.1)
        if score > best_score:
            best, best_cut, best_score = order[tried], cut, score
        if (candidates := candidates - 1) == 0:
            break
    return best, best_cut


@njit(inline="always")
def _random_cut(values: Singles) -> np.float32:
    """Somewhere between a random row's value and the next that differs from it, so a rare flag can be cut."""
    start = np.random.randint(len(values))  # noqa: NPY002
    for step in range(1, len(values)):
        other = values[(start + step) % len(values)]
        if other != values[start]:
            return np.float32(values[start] + np.random.random() * (other - values[start]))  # noqa: NPY002
    return values[start]
