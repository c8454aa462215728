"""New patients' risks from a model file, with a warning wherever the model is out of its depth.

Nothing here imports a fitted estimator's libraries, so the command line answers at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Floats, Mask
from engine.bedside.portable.matching import Matched
from engine.bedside.portable.model_file import ModelFile, ModelInput, outside
from engine.cohort.metadata import FEW_PATIENTS
from engine.text import listed, quoted

_TOO_LITTLE = "Too little is given for a risk: most of what the model relies on is missing."
_ROWS_A_BATCH = 20_000


@dataclass(frozen=True)
class FileRisks:
    """`rows` are the values that were used. `risks` is NaN in a row that was refused; its `warnings` say why."""

    rows: Floats
    risks: Floats
    warnings: list[list[str]]

    @property
    def refused(self) -> Mask:
        return np.isnan(self.risks)


def score_rows(model: ModelFile, rows: Floats, matched: Matched | None = None) -> FileRisks:
    """`rows` are in the model's units. `matched` adds what was wrong with the cells of a file."""
    result = FileRisks(rows := rows.copy(), np.zeros(len(rows)), [[] for _ in rows])

    def say(row: int, message: str, refuse: bool = False) -> None:
        result.warnings[row].append(message)
        if refuse:
            result.risks[row] = np.nan

    for row, fault in matched.faults if matched else ():
        say(row, fault, True)
    for row, at, text in matched.strange if matched else ():
        item = model.inputs[at]
        say(row, f"{item.label}: {quoted(text)} is none of {listed(item.levels, 6)}.", item.closed)
    undefined = np.zeros(rows.shape, bool)
    for term in (term for predictor in model.form.predictors for term in predictor.terms):
        undefined[:, term.column] |= ~np.isfinite(term.effect(rows[:, term.column]))
    for at, item in enumerate(model.inputs):
        values = rows[:, at]
        impossible = outside(values, item.possible) | (undefined[:, at] & ~np.isnan(values))
        implausible = outside(values, item.plausible) & ~impossible
        for where, words, refuse in (
            (impossible, "is not a possible value. Check it and its unit.", True),
            (implausible, "is outside the study's plausible range, so it was not used.", False),
            (far_out(item, values) & ~impossible & ~implausible, _far(item), False),
        ):
            for row in np.flatnonzero(where).tolist():
                say(row, f"{item.label}: {item.spell(values[row])} {words}", refuse)
        values[impossible | implausible] = np.nan

    missing, labels = np.isnan(rows), np.array([item.label for item in model.inputs], object)
    required = np.isin(np.arange(len(labels)), model.required)
    coverage = 1 - missing @ [item.influence for item in model.inputs]
    for row in np.flatnonzero(missing.any(axis=1) & ~result.refused).tolist():
        if (needed := missing[row] & required).any():
            say(row, f"This model gives no risk without {listed(labels[needed], 5)}.", True)
        elif missing[row].all() or coverage[row] < model.least_coverage:
            say(row, _TOO_LITTLE, True)
        else:
            say(row, f"Not measured, so filled in as the study did: {listed(labels[missing[row]], 5)}.")
    scored = np.flatnonzero(~result.refused)
    for batch in np.array_split(scored, 1 + len(scored) // _ROWS_A_BATCH):
        result.risks[batch] = model.form.risk(rows[batch])
    return result


def far_out(item: ModelInput, values: Floats) -> Mask:
    """Beyond the usual range by more than its width, or under a third of it where that would be below 0.

    The file holds no extreme value to compare with.
    """
    if not item.usual or item.usual[0] == item.usual[2]:
        return np.zeros(len(values), bool)
    low, _, high = item.usual
    least = max(2 * low - high, low / 3) if low > 0 else 2 * low - high
    return outside(values, (least, 2 * high - low))


def _far(item: ModelInput) -> str:
    usual = f"{item.usual[0]:g} to {item.usual[2]:g}" if item.usual else ""
    return f"is far outside the usual {usual}. Check it and its unit."


def on_another_scale(item: ModelInput, values: Floats) -> bool:
    """Whether a whole column lies so far from the usual values that its unit is in doubt."""
    known = values[~np.isnan(values)]
    if item.levels or len(known) < FEW_PATIENTS:
        return False
    if outside(known, item.possible).mean() > 0.5 or not item.usual:
        return bool(outside(known, item.possible).mean() > 0.5)
    (low, median, high), (first, middle, third) = item.usual, np.quantile(known, [0.1, 0.5, 0.9])
    fivefold = min(median, middle) > 0 and not 0.2 < middle / median < 5
    return bool(first > high or third < low or (fivefold and not low <= middle <= high))


def unit_doubts(model: ModelFile, matched: Matched) -> list[str]:
    return [
        f"{item.label}: this file's values are not on the model's scale. Check their unit."
        for item, values in zip(model.inputs, matched.rows.T, strict=True)
        if on_another_scale(item, values)
    ]


def log_odds_ratios(model: ModelFile, at: int, values: Floats) -> Floats:
    """How far each value of one input moves the log odds, in a patient who is otherwise typical."""
    rows = np.tile(model.typical, (len(values) + 1, 1))
    rows[1:, at] = values
    risks = model.form.risk(rows).clip(1e-12, 1 - 1e-12)
    log_odds = np.log(risks / (1 - risks))
    return log_odds[1:] - log_odds[0]


def contributions(model: ModelFile, rows: Floats) -> Floats:
    """[row, input]: log odds ratios against a typical patient or, in a typed model, the bare terms."""
    if model.knows_typical:
        return np.column_stack([log_odds_ratios(model, at, values) for at, values in enumerate(rows.T)])
    return model.form.predictors[0].contributions(rows)


def file_predictions(
    model: ModelFile, matched: Matched, scored: FileRisks, times: list[float] | None, explained: bool
) -> dict[str, Any]:
    """What `graftwise predict` prints, with the keys that it has for a study's model."""
    answers: list[dict[str, Any]] = [
        {"risk": None if np.isnan(risk) else risk, "warnings": warnings}
        for risk, warnings in zip(scored.risks.tolist(), scored.warnings, strict=True)
    ]
    if times is not None:
        curves = model.curves(scored.rows, times)
        events, others = curves[:, :, 0].tolist(), curves[:, :, 1:].sum(axis=2).tolist()
        for answer, event, competing in zip(answers, events, others, strict=True):
            curve = {"times": times, "event": event, "competing": competing}
            answer["curve"] = None if answer["risk"] is None else curve
    if explained:
        names = [item.name for item in model.inputs]
        for answer, parts in zip(answers, contributions(model, scored.rows).tolist(), strict=True):
            answer["terms"] = None if answer["risk"] is None else dict(zip(names, parts, strict=True))
    return {
        "model": model.name,
        "provisional": bool(model.unconfirmed),
        "synthetic": model.synthetic,
        "event": model.event,
        "cohort_risk": model.event_rate,
        "cautions": [*unit_doubts(model, matched), *model.cautions],
        "conversions": matched.notes,
        "predictions": answers,
    }
