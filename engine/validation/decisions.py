"""What would happen if every patient at or above a threshold were flagged."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.validation.estimates import Estimate, HeldOut, mean_of


@dataclass(frozen=True)
class Decisions:
    """Each is a share of all patients."""

    caught: Estimate
    missed: Estimate
    false_alarms: Estimate
    flagged: Estimate


def decisions(held_out: HeldOut, code: int, threshold: float) -> Decisions:
    flagged, event = held_out.probabilities[..., code] >= threshold, held_out.y == code
    return Decisions(
        *(mean_of(held_out, each) for each in (flagged & event, ~flagged & event, flagged & ~event, flagged))
    )


def net_benefit(held_out: HeldOut, code: int, threshold: float) -> Estimate:
    """Cases caught, less false alarms at the price that the threshold implies."""
    worth = np.where(held_out.y == code, 1.0, -threshold / (1 - threshold))
    return mean_of(held_out, (held_out.probabilities[..., code] >= threshold) * worth)


def event_rate(held_out: HeldOut, code: int) -> float:
    return mean_of(held_out, held_out.y == code).value


def default_threshold(rate: float) -> float:
    """The event rate, rounded: flag whoever is at more than average risk."""
    return min(round(rate, 2), 0.99) if rate >= 0.01 else float(f"{rate:.1g}")


def percent(share: float) -> str:
    """A threshold, with decimals only where it has them: "20%", "0.06%"."""
    return f"{100 * share:.3g}%"


def sensible_thresholds(rate: float) -> Floats:
    """Up to four times the odds of the event; nobody would wait for a higher risk than that."""
    return np.linspace(0, 4 * rate / (1 + 3 * rate), 41)[1:]
