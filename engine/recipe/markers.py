"""The question of whether some variables add to what is already known."""

from engine.recipe.base import Spec


class MarkerQuestion(Spec):
    """Do the `markers` add to the `base` variables? Those named in `logarithmic` count per doubling.

    With no `base`, it is the clinical score, or else the recommended model's main variables.
    """

    markers: tuple[str, ...] = ()
    base: tuple[str, ...] = ()
    logarithmic: tuple[str, ...] = ()
