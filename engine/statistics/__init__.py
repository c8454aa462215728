"""Classical statistics on plain arrays: regression, time to event, imputation and outcome monitoring."""

from engine.statistics.shares import (
    auroc_of_counts,
    placements,
    share_below,
    standardised_difference,
    weighted_auroc,
    wilson_interval,
)

__all__ = [
    "auroc_of_counts",
    "placements",
    "share_below",
    "standardised_difference",
    "weighted_auroc",
    "wilson_interval",
]
