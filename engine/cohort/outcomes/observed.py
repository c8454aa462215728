"""Each row's outcome: its class, follow-up time, cause and inverse-probability-of-censoring weight (IPCW)."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Codes, Floats, Mask

# Why follow-up ended. The recipe's competing events are numbered in order from FIRST_COMPETING.
CENSORED, EVENT, FIRST_COMPETING = 0, 1, 2


@dataclass(frozen=True)
class Outcomes:
    """What became of each row.

    `y` is the class at the horizon, and `weights` its IPCW, which is 0 where follow-up ended too early to
    know it. `time` and `cause` tell of the whole follow-up, past the horizon too, if the study has one.
    """

    y: Codes
    weights: Floats
    time: Floats | None = None
    cause: Codes | None = None

    @property
    def known(self) -> Mask:
        """The rows whose class at the horizon is known."""
        return self.weights > 0

    @property
    def follow_up(self) -> tuple[Floats, Codes]:
        """`time` and `cause`, for code that needs them."""
        if self.time is None or self.cause is None:
            raise ValueError("The outcome has no follow-up time.")
        return self.time, self.cause

    def take(self, rows: Mask | Codes) -> Outcomes:
        """Some of the rows, with the weights that they have here."""
        return Outcomes(*(None if each is None else each[rows] for each in vars(self).values()))  # type: ignore[arg-type]

    def followed_by(self, other: Outcomes) -> Outcomes:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Outcomes(*(None if ours is None else np.r_[ours, theirs] for ours, theirs in pairs))  # type: ignore[arg-type]

    def reweighted(self, parts: Codes | None = None) -> Outcomes:
        """With the IPCW estimated afresh, within each of `parts` if given. Rows of a negative part keep theirs.

        Recent patients, and some centres, are followed for less long. Under the whole cohort's weights, such
        a part's events would be counted and its survivors not.
        """
        if self.time is None:
            return self
        parts, weights = np.zeros(len(self.y), np.intp) if parts is None else parts, self.weights.copy()
        for part in np.unique(parts[parts >= 0]):
            rows = parts == part
            weights[rows] = ipcw(self.time[rows], ~self.known[rows])
        return replace(self, weights=weights)


def outcomes_by(time: Floats, cause: Codes, horizon: float) -> Outcomes:
    """Whether the event came by the horizon. The weights are 1, or 0 if unknown, until it is `reweighted`."""
    unknown = (cause == CENSORED) & (time < horizon)
    return Outcomes(((cause == EVENT) & (time <= horizon)).astype(np.intp), 1.0 - unknown, time, cause)


class HasOutcomes:
    """Shorthands for a class that holds `outcomes`."""

    outcomes: Outcomes

    @property
    def y(self) -> Codes:
        return self.outcomes.y

    @property
    def weights(self) -> Floats:
        return self.outcomes.weights

    @property
    def known(self) -> Mask:
        return self.outcomes.known

    @property
    def time(self) -> Floats | None:
        return self.outcomes.time


def ipcw(time: Floats, censored: Mask) -> Floats:
    """1 / the Kaplan-Meier chance of being still followed just before each row's time; 0 if censored.

    An event comes before a censoring at the same time, so that the weighted risk is Kaplan-Meier's. All are
    0 if the longest followed was censored, since nobody is left to stand for them.
    """
    if censored[time == time.max()].any():
        return np.zeros(len(time))
    _, at = np.unique(time, return_inverse=True)
    lost, later = np.bincount(at, censored), len(time) - np.bincount(at).cumsum()
    followed = np.cumprod(np.r_[1.0, later[:-1] / (later + lost)[:-1]])
    return np.where(censored, 0.0, 1 / followed[at])
