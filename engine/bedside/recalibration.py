"""A recalibration as plain data, which a frozen version stores."""

from engine.recipe.base import Spec


class Recalibration(Spec):
    """A second calibration, on top of a model's own, for patients with this event rate."""

    slope: float
    offsets: tuple[float, ...]
    event_rate: float
    # The defaults are those of every curve that was stored without them.
    softening: float = 0.002
    floor: float = 0.001
