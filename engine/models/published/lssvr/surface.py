"""The held-out error over C and sigma^2, which the searches minimise."""

import numpy as np
from scipy.interpolate import pchip_interpolate
from scipy.ndimage import map_coordinates

from engine.arrays import Floats
from engine.models.published.lssvr.system import KernelSystem

# For a row of average weight.
C_RANGE = (1e-2, 1e4)
# In units of the mean squared distance between two rows; the widest kernel is all but linear.
SIGMA2_RANGE = (1 / 16, 64)
N_PENALTIES = 25

_TINY = 1e-300
_STEPS_BETWEEN_KNOTS = 16


class ErrorSurface:
    """The root of the weighted sum of squared held-out residuals, on the unit square.

    The axes are log C and log sigma^2, between the rows of `bounds`; a value that is given does not vary
    along its axis. The error is computed at `n_widths` values of sigma^2 by `N_PENALTIES` of C, with one
    factorisation a width, and interpolated between them: any number of searches and plots then cost nothing
    more. It never dips below the computed values, so a search that converges ends at one of them. With
    `n_widths=None`, every candidate has a factorisation of its own.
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
            logs = np.log([self.errors(Cs, width) + _TINY for width in widths])
            self._log_errors = _refined(_refined(logs).T)

    def __call__(self, points: Floats) -> Floats:
        """The error at each [candidate, 2] point of the unit square."""
        if self._log_errors is None:
            return np.array([self.errors(np.array([C]), width)[0] for C, width in self.natural(points)])
        cells = points * (np.array(self._log_errors.shape) - 1)
        return np.exp(map_coordinates(self._log_errors, cells.T, order=1, mode="nearest"))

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
        """The error for each C at one width: computed, never interpolated."""
        return root_sum_of_squares(self.system, self.system.factorise(sigma2).held_out_residuals(Cs))


def root_sum_of_squares(system: KernelSystem, residuals: Floats) -> Floats:
    """One error for each C, from [row, C, target] residuals."""
    return np.sqrt(system.training.weights @ np.einsum("rct,rct->rc", residuals, residuals))


def _refined(table: Floats) -> Floats:
    """More rows, by monotone cubics. A spline would ring beside a steep wall and invent a false minimum."""
    if len(table) == 1:
        return table
    knots = np.arange(len(table)) * _STEPS_BETWEEN_KNOTS
    return pchip_interpolate(knots, table, np.arange(knots[-1] + 1))
