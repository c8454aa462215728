"""The held-out error over C and sigma^2, which the searches minimise."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import make_interp_spline

from engine.models.lssvr.system import KernelSystem
from engine.models.training import Floats

# For a row of average weight.
C_RANGE = (1e-2, 1e4)
# In units of the mean squared distance between two rows; the widest kernel is all but linear.
SIGMA2_RANGE = (1 / 16, 64)
N_PENALTIES = 19

_TINY = 1e-300


class ErrorSurface:
    """The root of the weighted sum of squared held-out residuals, on the unit square.

    The axes are log C and log sigma^2, between the rows of `bounds`; a value that is given does not vary
    along its axis. The error is computed at `n_widths` values of sigma^2 by `N_PENALTIES` of C, with one
    factorisation a width, and a bicubic spline joins them: any number of searches and plots then cost
    nothing more. With `n_widths=None`, every candidate has a factorisation of its own.
    """

    def __init__(
        self, system: KernelSystem, n_widths: int | None, C: float | None = None, sigma2: float | None = None
    ) -> None:
        self.system = system
        X, shares = system.training.X, system.shares
        typical_distance = 2 * (shares @ (X - shares @ X) ** 2).sum() or 1.0
        self.bounds = np.c_[
            np.divide(C_RANGE, system.training.weights.mean()) if C is None else [C, C],
            np.multiply(SIGMA2_RANGE, typical_distance) if sigma2 is None else [sigma2, sigma2],
        ]
        self._log_errors = None
        if n_widths is not None:
            low, high = self.bounds
            Cs = np.geomspace(low[0], high[0], N_PENALTIES if C is None else 1)
            widths = np.geomspace(low[1], high[1], n_widths if sigma2 is None else 1)
            self._log_errors = np.log(np.transpose([self.errors(Cs, width) for width in widths]) + _TINY)
            self._splines = [_spline_weights(len(Cs)), _spline_weights(len(widths))]

    def __call__(self, points: Floats) -> Floats:
        """The error at each [candidate, 2] point of the unit square."""
        if self._log_errors is None:
            return np.array([self.errors(np.array([C]), width)[0] for C, width in self.natural(points)])
        by_C, by_width = (spline(axis) for spline, axis in zip(self._splines, points.T, strict=True))
        return np.exp((by_C @ self._log_errors * by_width).sum(axis=1))

    def natural(self, points: Floats) -> Floats:
        """(C, sigma^2) for points of the unit square, along the last axis."""
        low, high = self.bounds
        return low * (high / low) ** points

    def grid(self, n_points: int = 60) -> tuple[Floats, Floats, Floats]:
        """Values of C, values of sigma^2, and the error [sigma^2, C], to draw."""
        axis = np.linspace(0, 1, n_points)
        errors = self(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2))
        Cs, widths = self.natural(np.c_[axis, axis]).T
        return Cs, widths, errors.reshape(n_points, n_points)

    def errors(self, Cs: Floats, sigma2: float) -> Floats:
        """Computed, never interpolated."""
        return root_sum_of_squares(self.system, self.system.factorise(sigma2).held_out_residuals(Cs))


def root_sum_of_squares(system: KernelSystem, residuals: Floats) -> Floats:
    """One error for each C, from [row, C, target] residuals."""
    return np.sqrt(system.training.weights @ np.einsum("rct,rct->rc", residuals, residuals))


def _spline_weights(n_knots: int) -> Callable[[Floats], Floats]:
    """What each evenly spaced knot contributes at a position from 0 to 1."""
    if n_knots == 1:
        return lambda positions: np.ones((len(positions), 1))
    return make_interp_spline(np.linspace(0, 1, n_knots), np.eye(n_knots), k=min(3, n_knots - 1))
