"""Euclidean distances for the kernel methods."""

import numpy as np

from engine.arrays import Floats

# Any further out, every kernel value is 0 already, and squares could overflow.
_FAR = 1e100


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    # scikit-learn's version checks its input on each call, which costs more than one patient's sums.
    rows = rows.clip(-_FAR, _FAR)
    distances = rows @ (-2 * centres.T)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", centres, centres)
    return np.maximum(distances, 0, out=distances)
