"""Columns whose values give the outcome away more than any real predictor could."""

import numpy as np
from scipy import special

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import Exclusion
from engine.statistics import auroc_of_counts

# No measurement taken beforehand separates outcomes this well; a clinical score reaches about 0.9.
COPY_AUROC = 0.99
# A column this strong may be honest, but only the user can say.
STRIKING_AUROC = 0.9
_FORETELLS_CENSORING = 0.8
_LEAST_A_SIDE = 4
_FEW_LEVELS = 30
# Standard errors from chance. Hundreds of columns are tested, so the bar is high.
_BEYOND_CHANCE = 3.3
_STRONGLY_BEYOND_CHANCE = 5.0
_UNLIKELY = 1e-4


def tabulate(values: Floats, y: Codes) -> Floats:
    """Counts rows by the column's value, ascending, and by class. `values` are numbers or category codes."""
    filled = ~np.isnan(values)
    levels = np.unique(values[filled], return_inverse=True)[1]
    n_classes = int(y.max()) + 1
    cells = np.bincount(levels * n_classes + y[filled], minlength=(levels.max(initial=0) + 1) * n_classes)
    return cells.reshape(-1, n_classes).astype(float)


def suspect_by_values(name: str, table: Floats, filled: Mask, event: Mask) -> Exclusion | None:
    """For the rows whose outcome is known: their `table`, and which have a value and the event."""
    findings = (_copy(separation(table)), _presence(filled, event), _one_sided(table))
    found = sorted((finding for finding in findings if finding), key=lambda finding: finding[1])
    return (
        Exclusion.model_validate({"column": name, "reason": found[0][0], "kind": found[0][1]})
        if found
        else None
    )


def suspect_by_censoring(name: str, table: Floats) -> Exclusion | None:
    """`table` sets the event-free against those who left early.

    Among recent transplants only events have a known outcome, so the year would seem to predict them.
    """
    if separation(table, any_order=False) < _FORETELLS_CENSORING:
        return None
    reason = (
        "It is linked to shorter follow-up, as a recent date is, so it could be mistaken for a risk factor."
    )
    return Exclusion(column=name, reason=reason, kind="question")


def separation(table: Floats, any_order: bool = True) -> float:
    """The best AUROC for one class against the rest, or 0.5 if chance could explain it."""
    rows = table @ np.ones(table.shape[1])
    n, strongest = rows.sum(), 0.5
    for cases in table.T[: 1 if table.shape[1] == 2 else None]:
        others = rows - cases
        pairs = cases.sum() * others.sum()
        if min(cases.sum(), others.sum()) < _LEAST_A_SIDE:
            continue
        # Putting many levels in their best order would make noise look strong.
        few = len(table) <= max(min(_FEW_LEVELS, n / 5), min(cases.sum(), others.sum()) / 2)
        order = np.argsort(cases / rows) if few and any_order else slice(None)
        auroc = auroc_of_counts(cases[order], others[order])
        untied = 1 - (rows * (rows * rows - 1)).sum() / (n**3 - n)
        if abs(auroc - 0.5) > _BEYOND_CHANCE * np.sqrt(untied * (n + 1) / (12 * pairs)):
            strongest = max(strongest, auroc, 1 - auroc)
    return strongest


def _copy(strongest: float) -> tuple[str, str] | None:
    if strongest >= COPY_AUROC:
        return (
            f"On its own it gives the outcome away (AUROC {strongest:.2f}).",
            "leak",
        )
    if strongest >= STRIKING_AUROC:
        return (
            f"On its own it has an AUROC of {strongest:.2f}, which is unusually high for a baseline variable.",
            "question",
        )
    return None


def _presence(filled: Mask, event: Mask) -> tuple[str, str] | None:
    if filled.all() or not filled.any():
        return None
    with_event, without = filled[event].mean(), filled[~event].mean()
    shares = f"{with_event:.0%} of patients with the event and {without:.0%} of the rest"
    n_filled, n_cases = np.count_nonzero(filled), np.count_nonzero(filled & event)
    only_cases = n_filled >= _LEAST_A_SIDE and n_cases >= 0.95 * n_filled and without < with_event / 20
    if only_cases and special.bdtrc(n_cases - 1, n_filled, event.mean()) < _UNLIKELY:
        return f"It is recorded almost only where the event happened: in {shares}.", "leak"
    error = np.sqrt(filled.var() * (1 / event.sum() + 1 / (~event).sum()))
    if abs(with_event - without) < _STRONGLY_BEYOND_CHANCE * error:
        return None
    gap, rarer = abs(with_event - without), min(with_event, without, 1 - with_event, 1 - without)
    if gap >= 0.4 or (gap >= 0.2 and gap >= 3 * rarer):
        return f"Whether it was recorded depends strongly on the outcome: it is in {shares}.", "question"
    return None


def _one_sided(table: Floats) -> tuple[str, str] | None:
    """Death at any time, say, when the outcome is death by day 30."""
    if table.shape != (2, 2):
        return None
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    common = table.sum(axis=1, keepdims=True) >= 0.1 * table.sum()
    if (common & (table == 0) & (expected >= 40)).any():
        return (
            "Every patient with one of its values has the same outcome, so it may be recorded afterwards.",
            "question",
        )
    return None
