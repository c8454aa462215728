"""The least-squares SVR equations, factorised once for each kernel width and then solved for any C."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from engine.arrays import Codes, Floats
from engine.models.distances import squared_distances
from engine.models.training import Training

# A wide kernel is singular in floating point; this is far below the least ridge that is searched.
_JITTER = 1e-9
# Patients are left out in batches of about this many numbers, which bounds the memory.
_BATCH = 2_000_000


def gaussian(distances: Floats, sigma2: float) -> Floats:
    kernel = distances / -sigma2
    return np.exp(kernel, out=kernel)


class KernelSystem:
    """The LS-SVR equations [K + diag(1 / (C w)), 1; 1', 0] [gamma; b] = [y; 0], for each column of y.

    With `landmarks`, K is its Nystroem approximation through those rows.
    """

    def __init__(self, training: Training, landmarks: Codes | None = None) -> None:
        self.training, self.landmarks = training, landmarks
        self.centres = training.X if landmarks is None else training.X[landmarks]
        self.distances = squared_distances(training.X, self.centres)
        self.shares = training.weights / training.weights.sum()
        self.roots = np.sqrt(training.weights)[:, None]
        self.targets = self.roots * (training.y - self.shares @ training.y)
        self.patients = _rows_by_patient(training.groups)

    def factorise(self, sigma2: float) -> Factorisation:
        """The system factorised at one width. Centring the kernel's features takes out the intercept."""
        kernel = gaussian(self.distances, sigma2)
        means = self.shares @ kernel
        if self.landmarks is None:
            kernel -= means + means[:, None] - means @ self.shares
            eigenvalues, vectors = np.linalg.eigh(self.roots * kernel * self.roots.T)
            eigenvalues = np.maximum(eigenvalues, 0)
            return Factorisation(self, vectors * np.sqrt(eigenvalues), eigenvalues, means, None)
        factor = cholesky(kernel[self.landmarks] + _JITTER * np.eye(len(means)), lower=True)
        kernel -= means
        kernel *= self.roots
        features = solve_triangular(factor, kernel.T, lower=True, overwrite_b=True, check_finite=False).T
        eigenvalues, vectors = np.linalg.eigh(features.T @ features)
        to_gamma = solve_triangular(factor, vectors, lower=True, trans="T", check_finite=False)
        return Factorisation(self, features @ vectors, np.maximum(eigenvalues, 0), means, to_gamma)


@dataclass(frozen=True)
class Factorisation:
    """Ridge regression on `basis`, whose columns are orthogonal with squared lengths `eigenvalues`."""

    system: KernelSystem
    basis: Floats
    eigenvalues: Floats
    kernel_means: Floats
    to_gamma: Floats | None

    def solve(self, C: float) -> tuple[Floats, Floats]:
        """gamma [centre, target] and b [target]."""
        system = self.system
        slopes = self.basis.T @ system.targets / (self.eigenvalues[:, None] + 1 / C)
        if self.to_gamma is None:
            gamma = C * system.roots * (system.targets - self.basis @ slopes)
        else:
            gamma = self.to_gamma @ slopes
        return gamma, system.shares @ system.training.y - self.kernel_means @ gamma

    def held_out_residuals(self, Cs: Floats) -> Floats:
        """The residuals of a refit without each row's patient, by [row, C, target].

        For a patient's rows that is (I - H)^-1 times their residuals, H being their block of the hat matrix.
        """
        system = self.system
        gains = 1 / (self.eigenvalues[:, None] + 1 / Cs)
        slopes = gains[:, :, None] * (self.basis.T @ system.targets)[:, None]
        residuals = system.targets[:, None] - np.tensordot(self.basis, slopes, 1)
        # The intercept is one more column of the basis, never shrunk.
        gains = np.r_[gains, np.ones((1, len(Cs)))]
        for patients in system.patients:
            size = patients.shape[1]
            batch = max(1, _BATCH // (size * len(gains) * min(size, len(Cs))))
            for rows in np.split(patients, range(batch, len(patients), batch)):
                basis = np.concatenate([self.basis[rows], np.sqrt(system.shares[rows, None])], axis=2)
                residuals[rows] = _left_out(basis, gains, residuals[rows])
        return residuals / system.roots[:, None]


def _left_out(basis: Floats, gains: Floats, residuals: Floats) -> Floats:
    """Held-out residuals, from [patient, row, column], [column, C] and [patient, row, C, target]."""
    _, size, width = basis.shape
    if size == 1:
        return residuals / (1 - basis[:, 0] ** 2 @ gains)[:, None, :, None]
    if size <= gains.shape[1]:
        hats = np.tensordot(basis[:, :, None] * basis[:, None], gains, 1).transpose(0, 3, 1, 2)
        residuals[:] = np.linalg.solve(np.eye(size) - hats, residuals.swapaxes(1, 2)).swapaxes(1, 2)
        return residuals
    for each, gain in zip(np.moveaxis(residuals, 2, 0), gains.T, strict=True):
        half = basis * np.sqrt(gain)
        if size <= width:
            each[:] = np.linalg.solve(np.eye(size) - half @ half.mT, each)
        else:
            # Woodbury's identity keeps a group of thousands of rows from being cubic in them.
            each += half @ np.linalg.solve(np.eye(width) - half.mT @ half, half.mT @ each)
    return residuals


def _rows_by_patient(groups: Codes) -> list[Codes]:
    """One [patient, row] table for each number of rows that a patient has."""
    order = groups.argsort(kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    if len(sizes) == 1:
        # Leaving out the only patient would leave nothing to fit.
        return [order[:, None]]
    return [order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]
