"""Record linkage: whether rows of two exports that share a patient number are about the same patient.

Two hospitals that each count from 1 share numbers and not patients, so the values must bear a match out.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from engine.arrays import Codes, Floats, Mask

# Fellegi and Sunter's m: how often a value is the same in two exports of one record.
_UNCHANGED = 0.9
# The chance of taking unrelated files for related ones.
_FALSE_LINK = 0.01
# Two numbers agree if they lie within this share of the patients of each other.
_NEAR = 0.1
_LEAST_KAPPA = 0.5
_FEW_PAIRS, _MOST_PAIRS, _SHUFFLES = 30, 2_000, 10


def borne_out(earlier: Floats, later: Floats, pairs: Codes, categorical: list[int]) -> Mask:
    """For each (earlier row, later row) with one number, whether it is one patient.

    A pair may prove itself, as a record exported again does. A patient who returns has new results, so the
    other pairs are judged together: they stand if some variable, such as sex or age, agrees far beyond chance.
    """
    proven = _log_likelihood_ratios(earlier, later, pairs) > np.log(max(len(pairs), 1) / _FALSE_LINK)
    rest = pairs[~proven]
    too_few_to_doubt = len(rest) < _FEW_PAIRS and len(rest) <= proven.sum()
    return proven | (
        too_few_to_doubt or _agree_beyond_chance(earlier, later, rest[:_MOST_PAIRS], categorical)
    )


def _log_likelihood_ratios(earlier: Floats, later: Floats, pairs: Codes) -> Floats:
    total, differing, compared = np.zeros((3, len(pairs)))
    for then, now in zip(earlier.T, later.T, strict=True):
        a, b = then[pairs[:, 0]], now[pairs[:, 1]]
        both = ~np.isnan(a) & ~np.isnan(b)
        shares = pd.Series(np.r_[then, now]).value_counts(normalize=True)
        chance = shares.reindex(a[both]).to_numpy().clip(max=_UNCHANGED)
        total[both] += np.log(
            np.where(a[both] == b[both], _UNCHANGED / chance, (1 - _UNCHANGED) / (1 - chance))
        )
        differing += both & (a != b)
        compared += both
    # Variables that go together overstate the ratio, so most of the values must be equal as well.
    return np.where(4 * differing <= compared, total, -np.inf)


def _agree_beyond_chance(earlier: Floats, later: Floats, pairs: Codes, categorical: list[int]) -> bool:
    rng = np.random.default_rng(0)
    # With enough pairs, strangers are drawn from among them, since low numbers may share a year or a ward.
    pools = pairs.T if len(pairs) >= _FEW_PAIRS else (np.arange(len(earlier)), np.arange(len(later)))
    strangers = np.column_stack([rng.choice(pool, _SHUFFLES * _MOST_PAIRS) for pool in pools])
    for at in range(earlier.shape[1]):
        values, reach = np.r_[earlier[:, at], later[:, at]], 0.0
        if at not in categorical:
            values, reach = pd.Series(values).rank(pct=True).to_numpy(), _NEAR
        gaps = (np.abs(values[each[:, 0]] - values[len(earlier) + each[:, 1]]) for each in (pairs, strangers))
        matched, by_chance = (gap[~np.isnan(gap)] <= reach for gap in gaps)
        if not (len(matched) and len(by_chance)):
            continue
        chance = by_chance.mean()
        strong = matched.mean() - chance >= _LEAST_KAPPA * (1 - chance)
        if strong and bdtrc(matched.sum() - 1, len(matched), chance) < _FALSE_LINK / earlier.shape[1]:
            return True
    return False
