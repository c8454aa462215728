"""Synthetic follow-up for which R's results are pinned. It uses no random generator, so it never changes."""

import numpy as np
import pandas as pd


def followed(n_rows=240):
    """Whole days, so there are ties, with events on day 0, two causes, weights and repeated patients."""
    a, b, c, d, e = (np.arange(1, n_rows + 1) * np.sqrt(prime) % 1 for prime in (2, 3, 5, 7, 11))
    marker, group = np.round(4 * a - 2, 2), (3 * b).astype(int)
    event, other = -np.log(c) * 30 / np.exp(0.5 * marker + 0.4 * group), -np.log(d) * 60
    times = np.array([70 * e, event, other])
    return pd.DataFrame(
        {
            "marker": marker,
            "group": group,
            "time": np.floor(times.min(axis=0)),
            "cause": times.argmin(axis=0),
            "weight": 0.5 + np.arange(n_rows) % 4,
            "patient": np.arange(n_rows) // 3,
        }
    )
