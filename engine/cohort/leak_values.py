"""Columns whose values give the outcome away more than any real predictor could."""

import numpy as np
from numpy.typing import NDArray

from engine.cohort.description import Exclusion

# No measurement taken beforehand separates outcomes this well; a clinical score reaches about 0.9.
COPY_AUROC = 0.99
NEAR_COPY_AUROC = 0.94
_FEW_LEVELS = 30
# Standard errors from chance. Hundreds of columns are tested, so the bar is high.
_BEYOND_CHANCE = 3.3
_STRONGLY_BEYOND_CHANCE = 5.0


def suspect_by_values(
    name: str, values: NDArray[np.float64], y: NDArray[np.intp], event: int
) -> Exclusion | None:
    """`values` are numbers or category codes, for rows whose outcome `y` is known."""
    filled = ~np.isnan(values)
    levels = np.unique(values[filled], return_inverse=True)[1]
    n_classes = int(y.max()) + 1
    cells = np.bincount(levels * n_classes + y[filled], minlength=(levels.max(initial=0) + 1) * n_classes)
    table = cells.reshape(-1, n_classes).astype(float)
    findings = (_copy(table), _presence(filled, y == event), _one_sided(table))
    found = sorted((finding for finding in findings if finding), key=lambda finding: finding[1])
    return (
        Exclusion.model_validate({"column": name, "reason": found[0][0], "kind": found[0][1]})
        if found
        else None
    )


def _copy(table: NDArray[np.float64]) -> tuple[str, str] | None:
    """`table` counts rows by the column's value, ascending, and by class."""
    few = len(table) <= min(_FEW_LEVELS, table.sum() / 5)
    strongest = 0.5
    for cases in table.T:
        others = table.sum(axis=1) - cases
        pairs = cases.sum() * others.sum()
        if not pairs:
            continue
        order = np.argsort(cases / (cases + others)) if few else slice(None)
        auroc = cases[order] @ (others[order].cumsum() - others[order] / 2) / pairs
        if abs(auroc - 0.5) > _BEYOND_CHANCE * np.sqrt((table.sum() + 1) / (12 * pairs)):
            strongest = max(strongest, auroc, 1 - auroc)
    if strongest >= COPY_AUROC:
        return f"On its own it gives the outcome away (AUROC {strongest:.2f}), as a copy would.", "leak"
    if len(table) == 2 and strongest >= NEAR_COPY_AUROC:
        return "It agrees with the outcome for nearly every patient, as a second record would.", "question"
    return None


def _presence(filled: NDArray[np.bool_], event: NDArray[np.bool_]) -> tuple[str, str] | None:
    if filled.all() or not filled.any():
        return None
    with_event, without = filled[event].mean(), filled[~event].mean()
    error = np.sqrt(filled.var() * (1 / event.sum() + 1 / (~event).sum()))
    if abs(with_event - without) < _STRONGLY_BEYOND_CHANCE * error:
        return None
    shares = f"{with_event:.0%} of patients with the event and {without:.0%} of the rest"
    if filled.sum() >= 5 and event[filled].mean() >= 0.95 and without < with_event / 20:
        return f"It is filled in almost only for cases: {shares}.", "leak"
    gap, rarer = abs(with_event - without), min(with_event, without, 1 - with_event, 1 - without)
    if gap >= 0.4 or (gap >= 0.2 and gap >= 3 * rarer):
        return f"Whether it was recorded depends strongly on the outcome: {shares}.", "question"
    return None


def _one_sided(table: NDArray[np.float64]) -> tuple[str, str] | None:
    """Death at any time, say, when the outcome is death by day 30."""
    if table.shape != (2, 2):
        return None
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    common = table.sum(axis=1, keepdims=True) >= 0.1 * table.sum()
    if (common & (table == 0) & (expected >= 40)).any():
        return "One of its values settles the outcome without exception, as a later record would.", "question"
    return None
