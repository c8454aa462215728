"""Checking a model from elsewhere on one's own patients: a model file, or a column of its risks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.additive.form import HazardsForm
from engine.arrays import Codes, Floats, Mask
from engine.bedside.external import OutsideValidation, Shift, fit_update, lesser_shift, one_hold_out
from engine.bedside.portable.matching import ColumnMatch, Matched, matched
from engine.bedside.portable.model_file import ModelFile, ModelInput, fingerprint
from engine.bedside.portable.scoring import FileRisks, on_another_scale, score_rows
from engine.cohort.assembly.cleaning import without_outcome_words
from engine.cohort.assembly.steps import assemble
from engine.cohort.metadata import Cohort, Variable
from engine.cohort.new_data.risks import as_risks, in_percent
from engine.cohort.outcomes.classes import code_outcomes, unrecorded
from engine.cohort.outcomes.follow_up import stated_time_unit
from engine.cohort.outcomes.observed import FIRST_COMPETING, Outcomes
from engine.cohort.patients.identifiers import identities
from engine.cohort.questions import open_questions
from engine.errors import InputError
from engine.recipe import CohortRecipe, Outcome, Source
from engine.recipe.cohort import converted
from engine.statistics import standardised_difference
from engine.tables import Table, as_categories, level_key
from engine.tables.lookup import find
from engine.text import amount, counted, listed
from engine.validation.decisions import default_threshold
from engine.validation.estimates import HeldOut, Interval
from engine.validation.verdict import Verdict

_YES, _NO = {"1", "yes", "y", "true", "t"}, {"0", "no", "n", "false", "f"}
_UNSEEN = "If the model learnt from some of these patients, the figures flatter it. Its file cannot tell."
# The 5th and 95th percentiles of a normal variable are this many standard deviations apart.
_USUAL_WIDTH = 3.29


def _scorable(risks: Floats, outcomes: Outcomes, groups: Codes, rows: Mask) -> HeldOut:
    """Censoring is weighted among these rows alone."""
    if not rows.any():
        raise InputError("No row has both a risk and an outcome.")
    outcomes = outcomes.take(rows).reweighted()
    if not outcomes.known.any():
        raise InputError("Nobody was followed to the model's horizon. Check the follow-up's unit.")
    return one_hold_out(risks[rows], outcomes, pd.factorize(groups[rows])[0])


@dataclass(frozen=True, eq=False)
class RiskColumnCheck(OutsideValidation):
    """The published risks that a cohort holds in `column`, which no model of the study sees."""

    cohort: Cohort
    column: str
    chosen_threshold: float | None = None

    @cached_property
    def _given(self) -> pd.Series:
        return self.cohort.context[find(self.column, self.cohort.context.columns, "the published risks")]

    @cached_property
    def held_out(self) -> HeldOut:
        risks, cohort = as_risks(self._given), self.cohort
        event = (cohort.y == cohort.metadata.event).astype(np.intp)
        outcomes = Outcomes(**vars(cohort.outcomes) | {"y": event})
        return _scorable(risks, outcomes, cohort.groups, ~np.isnan(risks))

    @property
    def threshold(self) -> float:
        return self.chosen_threshold or default_threshold(self.cohort.metadata.event_rate)

    @property
    def notes(self) -> list[str]:
        unit = "percentages" if in_percent(self._given) else "shares"
        notes = [f'"{self._given.name}" was read as {unit}: risks of {self.cohort.metadata.event_label}.']
        if blank := int(self._given.isna().sum()):
            notes.append(f"Left out {counted(blank, 'row')} with no risk.")
        return notes


@dataclass(frozen=True, eq=False)
class FileCheck(OutsideValidation):
    """A model file on an export. `outcomes` has class -1 in a row that has none."""

    model: ModelFile
    found: Matched
    scored: FileRisks
    outcomes: Outcomes
    groups: Codes
    remarks: list[str]

    @cached_property
    def _kept(self) -> Mask:
        return ~self.scored.refused & (self.outcomes.y >= 0)

    @cached_property
    def held_out(self) -> HeldOut:
        if self.scored.refused.all():
            raise InputError(f"No row could be scored. In the first: {' '.join(self.scored.warnings[0][:3])}")
        return _scorable(self.scored.risks, self.outcomes, self.groups, self._kept)

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self.scored.rows[self.outcomes.y >= 0])

    @cached_property
    def verdict(self) -> Verdict:
        usual = super().verdict
        if self._fingerprint not in self.model.fitted_on:
            return usual
        advice = "These figures flatter it, and are no validation. Check it on other patients."
        return Verdict("It was fitted or recalibrated on these same patients", [*usual.sentences[:2], advice])

    @property
    def validated(self) -> Interval | None:
        return Interval(*self.model.figures["auroc"]) if "auroc" in self.model.figures else None

    @property
    def earlier_rate(self) -> float | None:
        return self.model.event_rate

    @property
    def threshold(self) -> float:
        return self.model.threshold or default_threshold(self.event_rate) or 0.01

    @property
    def notes(self) -> list[str]:
        notes = [*self.remarks, *self.found.notes]
        if len(refused := np.flatnonzero(self.scored.refused)):
            first = f"row {self.found.table.frame.index[refused[0]]}: {self.scored.warnings[refused[0]][-1]}"
            notes.append(f"Left out {counted(len(refused), 'row')} that got no risk, such as {first}")
        return [*notes, _UNSEEN]

    @cached_property
    def shifts(self) -> list[Shift]:
        strange: list[list[str]] = [[] for _ in self.model.inputs]
        for _, at, text in self.found.strange:
            strange[at].append(text)
        return sorted(map(_shift, self.model.inputs, self.found.rows.T, strange, strict=True), key=Shift.rank)

    def recalibrated(self, with_slope: bool = True) -> ModelFile:
        """The model with risks that fit these patients. It ranks them as before."""
        if self.why_not_recalibrate:
            raise InputError(self.why_not_recalibrate)
        model, update = self.model, self.updates[1 + with_slope]
        slope, offset, rows = update.slope, update.offset, self.scored.rows[self._kept]
        if isinstance(model.form, HazardsForm):
            slope, offset = fit_update(
                lambda *curve: model.form.rescaled(*curve).risk(rows), self.held_out.outcomes, with_slope
            )
        evidence = (
            f'Recalibrated from "{model.name}" (slope {slope:.3g}, intercept {offset:+.3g}) on {len(rows):,} rows '
            f"with {self.events:,} events, which also gave its AUROC. The new risks have not been tested on "
            "other patients."
        )
        # The default threshold is the event rate, so it moves with it. One that was chosen is a risk, and stays.
        follows = model.threshold in (None, default_threshold(model.event_rate or 0))
        return model.changed(
            name=f"{model.name}, recalibrated",
            made=date.today(),
            form=model.form.rescaled(slope, offset),
            event_rate=round(self.event_rate, 4),
            threshold=default_threshold(self.event_rate) if follows else model.threshold,
            evidence=evidence,
            fitted_on=[*model.fitted_on, self._fingerprint],
            figures={"auroc": self.auroc},
        ).with_checks()


def _shift(item: ModelInput, column: Floats, strange: list[str]) -> Shift:
    now, before, after, difference = column[~np.isnan(column)], "", "", 0.0
    blank = (len(column) - len(now) - len(strange)) / len(column)
    missing = (blank if item.gaps is None else item.gaps, blank)
    if item.levels and len(now):
        shares = np.bincount(now.astype(int), minlength=len(item.levels)) / len(now)
        at = int(np.abs(shares - (item.shares or 0)).argmax())
        after = f"{shares[at]:.0%} {item.levels[at]}"
        if item.shares:
            pair, before = np.array([item.shares[at], shares[at]]), f"{item.shares[at]:.0%} {item.levels[at]}"
            difference = standardised_difference(pair, np.maximum(pair * (1 - pair), 1e-3))
    elif len(now):
        low, median, high = np.quantile(now, [0.05, 0.5, 0.95])
        after = item.spell(float(f"{median:.4g}"))
        if item.usual:
            spreads = np.array([item.usual[2] - item.usual[0], high - low]) / _USUAL_WIDTH
            before = item.spell(item.typical)
            difference = standardised_difference([item.typical, median], np.maximum(spreads**2, 1e-12))
    remark, suspect = lesser_shift(missing, difference, 2 / max(len(now), 1)), False
    if strange:
        remark = f"New codes in {counted(len(strange), 'row')}: {listed(dict.fromkeys(strange), 4)}"
        suspect = len(strange) > len(now) / 2
    elif on_another_scale(item, column):
        remark, suspect = "Its values are not on the model's scale. Is the unit the same?", True
    variable = Variable(name=item.name, label=item.label, kind="category" if item.levels else "number")
    return Shift(variable, (before, after), missing, difference, remark, suspect)


def outcome_for(model: ModelFile, table: Table, said: Mapping[str, Any]) -> Outcome:
    """How an export records the model's outcome: as the user `said`, and otherwise as the model's study did.

    A `horizon` is in the follow-up's unit.
    """
    own = model.outcome or Outcome(column="")
    if not (named := said.get("column") or own.column):
        raise InputError("Name the column that holds the outcome.")
    column = find(named, table.columns, "the outcome")
    held = set(map(level_key, as_categories(table.frame[column]).cat.categories))
    same_column, event = level_key(column) == level_key(own.column), level_key(own.event or "")
    # Under another header, a bare code such as 2 may mean something else. So may any, if the event is another.
    alike = (
        same_column or (event in held and not event.isdigit() and event not in _YES | _NO)
    ) and level_key(said.get("event") or event) == event
    fields: dict[str, Any] = {"column": column}
    if alike:
        roles = ("same_as_event", "competing", "censored")
        restated = {level_key(value) for role in roles for value in said.get(role, ())}
        present = (held | set(map(level_key, own.groups))) - restated
        fields |= {"event": own.event, "groups": own.groups}
        fields |= {
            role: [each for each in getattr(own, role) if level_key(each) in present] for role in roles
        }
    elif model.outcome and not said.get("event") and event not in _YES:
        raise InputError(f'Say which value of "{column}" is the event. The model predicts {model.event}.')
    timed = own.time if same_column and level_key(own.time or "") in map(level_key, table.columns) else None
    if time := said.get("time", timed):
        fields |= _follow_up(model, table, find(time, table.columns, "the follow-up time"), said)
    elif said.get("horizon"):
        raise InputError("A horizon needs the column that holds the follow-up time.")
    else:
        fields |= {"competing": (), "censored": ()}
    return Outcome(**fields | {key: said[key] for key in said.keys() - {"column", "time", "horizon", "unit"}})


def _follow_up(model: ModelFile, table: Table, time: str, said: Mapping[str, Any]) -> dict[str, Any]:
    unit = said.get("unit") or stated_time_unit(table.columns[time]) or model.time_unit or "days"
    if said.get("horizon"):
        return {"time": time, "unit": unit, "horizon": said["horizon"], "horizon_unit": unit}
    if model.horizon is None:
        raise InputError("This model states no horizon. Give the time by which it predicts the event.")
    return {"time": time, "unit": unit, "horizon": model.horizon, "horizon_unit": model.time_unit}


def at_horizon(model: ModelFile, outcome: Outcome) -> ModelFile:
    """The model as it predicts by the outcome's horizon. Only one with a curve can move its own."""
    if not (outcome.horizon_time and model.horizon and model.time_unit):
        return model
    horizon = converted(outcome.horizon_time, outcome.unit, model.time_unit)
    # Five years may be written as 1,825 or 1,826 days.
    if np.isclose(horizon, model.horizon, rtol=0.002):
        return model
    if not isinstance(model.form, HazardsForm):
        raise InputError(
            f"This model predicts by {amount(model.horizon, model.time_unit)}, and no other time."
        )
    model.curves(model.check_rows, [horizon])
    own, new = (amount(time, model.time_unit) for time in (model.horizon, horizon))
    words = {"event": model.event.replace(own, new), "question": model.question.replace(own, new)}
    unknown: dict[str, object] = {"figures": {}, "event_rate": None, "threshold": None}
    return model.changed(horizon=horizon, form=model.form.changed(horizon=horizon), **words, **unknown)


def check_model_file(
    model: ModelFile,
    source: Source,
    read: Callable[[Source], Table],
    said: Mapping[str, Any],
    matches: Mapping[str, ColumnMatch],
    patient: str | None = None,
) -> FileCheck:
    """Nothing is fitted. `said` is as for `outcome_for`, and `patient` names the column that identifies one."""
    found = matched(model, source, read, matches)
    outcome = outcome_for(model, found.table, said)
    model, recipe = at_horizon(model, outcome), CohortRecipe(source=source, patient=patient, outcome=outcome)
    assembly = without_outcome_words(assemble(recipe, lambda _: found.table), outcome.column)
    everyone = np.ones(len(assembly.frame), bool)
    coding = code_outcomes(assembly, outcome, everyone)
    outcomes = coding.outcomes
    if len(coding.classes) > 2:
        raise InputError(
            f'"{outcome.column}" has more than two values: {listed(coding.classes)}. Name the follow-up time '
            "and say what each means, or keep one value for the event and one for the rest."
        )
    who = identities(recipe, assembly, outcome.column, [outcome.time] if outcome.time else [])
    unit = f', with "{outcome.time}" in {outcome.unit}' if outcome.time else ""
    remarks = [f"The model predicts {model.event}. It was checked against {coding.event_label}{unit}."]
    if model.horizon and not outcome.time:
        remarks.append("With no follow-up time, that column must give the outcome at the model's horizon.")
    competed = outcomes.cause is not None and (outcomes.cause >= FIRST_COMPETING).any()
    if competed and isinstance(model.form, HazardsForm) and len(model.form.causes) == 1:
        remarks.append("The model ignores competing events, which makes its risks somewhat high here.")
    if blank := int((outcomes.y < 0).sum()):
        remarks.append(f"Left out {counted(blank, 'row')} with no outcome.")
    remarks += unrecorded(assembly, outcome, outcomes, everyone)
    remarks += open_questions((*coding.questions, *filter(None, [who.question])))
    return FileCheck(model, found, score_rows(model, found.rows, found), outcomes, who.codes, remarks)
