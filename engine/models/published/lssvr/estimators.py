"""Log least-squares SVR as a regressor and as a classifier."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags, gen_batches

from engine.arrays import Floats
from engine.models.base import Classifier, Learner
from engine.models.calibration import fit_curve
from engine.models.distances import squared_distances
from engine.models.encoding import Encoder, Scaling
from engine.models.published.lssvr.surface import ErrorSurface, root_sum_of_squares
from engine.models.published.lssvr.system import KernelSystem, gaussian
from engine.models.training import Seed, Training, checked_rows, checked_training, fit_on, generator
from engine.optimizers.genetic_algorithm import GeneticAlgorithm
from engine.optimizers.particle_swarm import ParticleSwarm
from engine.optimizers.progress import Step

Optimizer = Literal["cautious-pso", "pso", "ga"]

QUICK: dict[str, Any] = {"n_iterations": 30, "n_widths": 7, "exact_rows": 400, "n_landmarks": 300}
FULL: dict[str, Any] = {"n_iterations": 200, "n_widths": 16, "exact_rows": 1500, "n_landmarks": 600}
"""The paper's 200 iterations; these are the defaults."""

_PREDICTION_BATCH = 4096


class LogLSSVR(Learner):
    """Least-squares SVR of log y with a Gaussian kernel, tuned by cautious PSO (Chan et al., 2018).

    Whichever of `C` and `sigma2` is None is searched for. Departures from the paper:

    - The kernel reads standardised columns (`scaling`). The search is over log C and log sigma^2, in the
      ranges of `ErrorSurface`. The swarm's size and coefficients are ours: the paper gives none.
    - The paper does not say which rows its fitness is measured on. Here it is the root sum of squared
      residuals of log y, each patient held out in turn, in closed form.
    - That error is computed on a lattice with `n_widths` values of sigma^2, and interpolated for the search;
      None computes it for every candidate. The final fit and `cost_` are never interpolated.
    - Above `exact_rows` rows, the kernel is the Nystroem approximation through `n_landmarks` random rows.
    - A row's weight multiplies its squared error.

    After fitting: `C_`, `sigma2_`, `cost_`, `history_`, and `positions_`, which holds (C, sigma^2) by
    [iteration, particle]. `tuning_scores_` are the held-out outputs at the tuned values, for the outcomes
    `tuning_y_` with `tuning_weights_`. They steered the search, so they are not a validation.
    """

    def __init__(
        self,
        C: float | None = None,
        sigma2: float | None = None,
        *,
        optimizer: Optimizer = "cautious-pso",
        caution: float = 0.6,
        n_particles: int = 20,
        n_iterations: int = FULL["n_iterations"],
        n_widths: int | None = FULL["n_widths"],
        exact_rows: int = FULL["exact_rows"],
        n_landmarks: int = FULL["n_landmarks"],
        scaling: Scaling = "standard",
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.sigma2 = sigma2
        self.optimizer = optimizer
        self.caution = caution
        self.n_particles = n_particles
        self.n_iterations = n_iterations
        self.n_widths = n_widths
        self.exact_rows = exact_rows
        self.n_landmarks = n_landmarks
        self.scaling = scaling
        self.random_state = random_state

    def search(self) -> ParticleSwarm | GeneticAlgorithm:
        """The optimizer that `fit` uses."""
        if self.optimizer == "ga":
            return GeneticAlgorithm(self.n_particles, self.n_iterations)
        if self.optimizer not in ("cautious-pso", "pso"):
            raise ValueError(f'optimizer must be "cautious-pso", "pso" or "ga", not {self.optimizer!r}.')
        caution = 1.0 if self.optimizer == "pso" else self.caution
        return ParticleSwarm(self.n_particles, self.n_iterations, caution)

    def surface(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> ErrorSurface:
        """What `fit` minimises on these rows, to draw or to share between searches. Changes nothing here."""
        twin = clone(self)
        training, _ = checked_training(twin, X, y, sample_weight, groups)
        system = twin._system(training, generator(self.random_state))
        return ErrorSurface(system, self.n_widths, self.C, self.sigma2)

    def _system(self, training: Training, rng: np.random.Generator) -> KernelSystem:
        if any(value is not None and not 0 < value < np.inf for value in (self.C, self.sigma2)):
            raise ValueError("C and sigma2 must be above 0, or None to have them tuned.")
        if self.n_landmarks < 1 or (self.n_widths is not None and self.n_widths < 2):
            raise ValueError("The kernel needs at least one landmark and two widths.")
        if len(training) < 2:
            raise ValueError("1 sample is too few: a row must be held out from the others.")
        self.encoder_ = fit_on(Encoder(scaling=self.scaling), training)
        scaled = replace(training, X=self.encoder_.transform(training.X), y=self._log_targets(training))
        if len(training) <= max(self.exact_rows, self.n_landmarks):
            return KernelSystem(scaled)
        return KernelSystem(scaled, rng.choice(len(training), self.n_landmarks, replace=False))

    def _fit(self, training: Training) -> None:
        search, rng = self.search(), generator(self.random_state)
        system = self._system(training, rng)
        self.history_: list[Step] = []
        self.positions_ = np.empty((0, self.n_particles, 2))
        if self.C is None or self.sigma2 is None:
            surface = ErrorSurface(system, self.n_widths, self.C, self.sigma2)
            best = search.minimise(surface, 2, rng)
            self.history_, self.positions_ = best.history, surface.natural(best.positions)
            self.C_, self.sigma2_ = surface.natural(best.point).tolist()
        else:
            self.C_, self.sigma2_ = float(self.C), float(self.sigma2)

        factorisation = system.factorise(self.sigma2_)
        self.centres_ = system.centres
        self.gamma_, self.intercept_ = factorisation.solve(self.C_)
        residuals = factorisation.held_out_residuals(np.array([self.C_]))
        self.cost_ = float(root_sum_of_squares(system, residuals)[0])
        self.tuning_y_, self.tuning_weights_ = training.y, training.weights
        self.tuning_scores_ = self._from_logs(system.training.y - residuals[:, 0])

    def _outputs(self, X: Floats) -> Floats:
        scaled = self.encoder_.transform(X)
        logs = [
            gaussian(squared_distances(scaled[rows], self.centres_), self.sigma2_) @ self.gamma_
            for rows in gen_batches(len(X), _PREDICTION_BATCH)
        ]
        return self._from_logs(np.concatenate(logs) + self.intercept_)

    def _log_targets(self, training: Training) -> Floats:
        raise NotImplementedError

    def _from_logs(self, logs: Floats) -> Floats:
        raise NotImplementedError


class LogLSSVRRegressor(RegressorMixin, LogLSSVR):
    """Log least-squares SVR for a positive outcome, such as a length of stay. See `LogLSSVR`.

    It predicts 10 to the fitted logarithm, which is a geometric mean and lies below the arithmetic one.

    Parameters
    ----------
    C, sigma2
        The penalty on errors and the squared width of the kernel. Whichever is None is searched for.
    optimizer, caution, n_particles, n_iterations
        The search: "cautious-pso", "pso" or "ga", its threshold, and its budget.
    n_widths, exact_rows, n_landmarks, scaling
        The approximations and scaling that `LogLSSVR` describes.
    random_state
        Seeds every random choice.

    Attributes
    ----------
    C_, sigma2_, cost_
        The values in use, and their held-out error.
    centres_, gamma_, intercept_
        The kernel expansion.
    history_
        One `Step` for each iteration of the search.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 2, 40)[:, None]
    >>> model = LogLSSVRRegressor(n_iterations=10, random_state=0).fit(X, 10 ** X[:, 0])
    >>> model.predict([[1.0]]).round().tolist()
    [10.0]
    """

    def predict(self, X: ArrayLike) -> Floats:
        return self._outputs(checked_rows(self, X))

    def _log_targets(self, training: Training) -> Floats:
        if training.y.min() <= 0:
            raise ValueError("The outcome must be above 0 in every row, since its logarithm is modelled.")
        return np.log10(training.y.astype(float))[:, None]

    def _from_logs(self, logs: Floats) -> Floats:
        return 10 ** logs[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class LogLSSVRClassifier(Classifier, LogLSSVR):
    """Log least-squares SVR for classes. It departs from the paper as `LogLSSVR` does, and in two more ways.

    - 0 has no logarithm, so each class is coded 2 against 1 for the rest. With two classes, this ranks
      patients exactly as an ordinary LS-SVM does. All classes share one factorisation, C and sigma^2.
    - The paper's output, `scores`, is no probability: `predict_proba` is a logistic curve fitted to the
      held-out scores.

    Parameters
    ----------
    C, sigma2
        The penalty on errors and the squared width of the kernel. Whichever is None is searched for.
    optimizer, caution, n_particles, n_iterations
        The search: "cautious-pso", "pso" or "ga", its threshold, and its budget.
    n_widths, exact_rows, n_landmarks, scaling
        The approximations and scaling that `LogLSSVR` describes.
    random_state
        Seeds every random choice.

    Attributes
    ----------
    C_, sigma2_, cost_
        The values in use, and their held-out error.
    centres_, gamma_, intercept_
        The kernel expansion.
    history_
        One `Step` for each iteration of the search.
    slope_, offsets_
        The curve from scores to probabilities.
    held_out_proba_
        Each training row's probabilities with its patient held out, at the tuned values.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = LogLSSVRClassifier(n_iterations=10, random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    def scores(self, X: ArrayLike) -> Floats:
        """The paper's Y(x) for each class: near 2 for its members and near 1 for the rest."""
        return self._outputs(checked_rows(self, X))

    def _fit(self, training: Training) -> None:
        super()._fit(training)
        self.prior_ = training.prior
        self.slope_, self.offsets_ = fit_curve(self._lifts(self.tuning_scores_), training, self.prior_)
        self.held_out_proba_ = self._risks(self.tuning_scores_)

    def _probabilities(self, X: Floats) -> Floats:
        return self._risks(self._outputs(X))

    def _risks(self, scores: Floats) -> Floats:
        return softmax(self.slope_ * self._lifts(scores) + self.offsets_, axis=1)

    def _lifts(self, scores: Floats) -> Floats:
        """Each class's log probability, to first order and less a constant, so the curve's slope is near 1."""
        return np.log2(scores) / self.prior_

    def _log_targets(self, training: Training) -> Floats:
        return np.log10(1 + np.eye(len(self.classes_))[training.y])

    def _from_logs(self, logs: Floats) -> Floats:
        return 10**logs
