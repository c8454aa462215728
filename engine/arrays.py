"""Names for the array types that the engine passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# Class codes, patient and fold numbers, and positions.
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
