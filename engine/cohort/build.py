"""From assembled tables to a cohort: eligibility, outcome, patients and variables."""

from dataclasses import replace

import numpy as np

from engine.arrays import Codes, Mask
from engine.cohort import filters
from engine.cohort.assembly.cleaning import without_outcome_words
from engine.cohort.assembly.corrections import lapsed_warnings
from engine.cohort.assembly.linking import Assembly, Findings, require_column
from engine.cohort.assembly.new_variables import doubts_from_outcome
from engine.cohort.leakage.guard import Observed, screen
from engine.cohort.metadata import (
    FEW_PATIENTS,
    Cohort,
    CohortMetadata,
    Exclusion,
    Stage,
    as_matrix,
    count_patients,
)
from engine.cohort.new_data.risks import as_risks
from engine.cohort.outcomes.classes import OutcomeCoding, code_outcomes, unrecorded
from engine.cohort.patients.identifiers import code_column, identities, patients_of, with_twins
from engine.cohort.variables import variable_of
from engine.errors import InputError
from engine.recipe import CohortRecipe, Outcome
from engine.recipe.cohort import DAYS_IN
from engine.tables import Column, level_key
from engine.tables.lookup import find
from engine.tables.picking import is_among
from engine.text import amount, counted, listed

# Fewer could not be both held out and learnt from, with inner folds.
MIN_PATIENTS_A_CLASS = 4


def build_cohort(recipe: CohortRecipe, assembly: Assembly) -> Cohort:
    outcome = _named(recipe)
    target = find(outcome.column, assembly.columns, "the outcome")
    assembly, coding, steps = coded_steps(recipe, assembly)
    eligible = steps[len(recipe.filters)][1]
    cautions = unrecorded(assembly, outcome, coding.outcomes, eligible) + lapsed_warnings(assembly)
    kept = steps[-1][1]
    _check_follow_up(coding, kept, outcome)
    frame, outcomes = assembly.frame[kept], coding.outcomes.take(kept).reweighted()
    y, known, time = outcomes.y, outcomes.known, outcomes.time
    roles = roles_of(assembly, outcome)
    if recipe.risk:
        as_risks(risks := require_column(recipe.risk, assembly, "the published risks")[kept])
        roles[str(risks.name)] = "It holds a published model's risks."
    who = identities(recipe, assembly, target, list(roles))
    if code := code_column(who, assembly):
        roles[code] = "It identifies the patient."
    _check_classes(coding, y[known], who.codes[kept][known], outcome)

    observed = Observed(frame, y, coding.event, known, who.codes[kept], time)
    recipe = recipe.changed(exclude=[*recipe.exclude, *_not_chosen(recipe, assembly, roles)])
    doubts = assembly.doubts | doubts_from_outcome(assembly, target)
    if outcome.time:
        doubts |= doubts_from_outcome(assembly, find(outcome.time, assembly.columns, "the follow-up time"))
    assembly = replace(assembly, doubts=doubts)
    screening = screen(assembly, recipe, outcome, observed, roles)
    excluded, findings = screening.excluded, assembly.findings or Findings()
    left_out = {found.column for found in excluded} | {target}
    _check_columns([column for name, column in assembly.columns.items() if name not in left_out], excluded)
    score = _clinical_score(recipe, assembly, excluded, left_out)
    unused = left_out - {target, score} - {name for name, role in roles.items() if "follow-up" in role}
    columns = [column for name, column in assembly.columns.items() if name not in left_out or name == score]

    variables = frame[[column.name for column in columns]]
    for name in variables.select_dtypes("category"):
        # A level that was filtered out is one that the model has never seen.
        variables[name] = variables[name].cat.remove_unused_categories()
    X = as_matrix(variables)
    groups, n_patients = (
        with_twins(who.codes[kept], np.column_stack([X, y if time is None else time])),
        len(np.unique(who.codes[kept])),
    )
    if not who.identifiers:
        n_patients = int(groups.max()) + 1
    elif copies := n_patients - (groups.max() + 1):
        cautions.append(
            f"Possible duplicates: {counted(copies, 'patient')} with exactly the same values as another, under a "
            "different identifier. Each pair stays in one fold."
        )
    warnings = _check_classes(coding, y[known], groups[known], outcome)
    warnings += cautions + _doubtful_settings(recipe, assembly, excluded, target)
    warnings += [
        f"Not yet answered: {column.ask.text}"
        for name, column in assembly.columns.items()
        if column.ask and name not in recipe.exclude
    ]
    notes = list(assembly.notes)
    if outcome.ordered and len(coding.classes) > 2:
        notes.append(f"The classes run in this order: {listed(coding.classes, 12)}. Group them to change it.")
    if coding.time is None and _landmark(recipe) > 0:
        notes.append(
            "The lab window ends after time zero, so the cohort should hold only patients who were still at "
            "risk when it ended."
        )
    blanked = [found for found in findings.blanked if _matters(found.column, assembly, unused)]
    if n_patients < len(groups):
        notes.append(f"{len(groups):,} rows come from {n_patients:,} patients; each stays in one fold.")
    if not known.all():
        notes.append(
            f"Follow-up ended before the horizon in {counted(int(np.sum(~known)), 'row')}. These are censored, "
            "and allowed for by inverse probability of censoring weights."
        )
    metadata = CohortMetadata(
        question=_question(recipe, coding),
        outcome=target,
        event_value=coding.event_value,
        event_label=coding.event_label,
        classes=coding.classes,
        event=coding.event,
        counts=np.bincount(y[known]).tolist(),
        unknown=np.count_nonzero(~known),
        event_rate=float(np.average(y == coding.event, weights=outcomes.weights)),
        patients=n_patients,
        ordered=outcome.ordered,
        variables=[variable_of(column, variables[column.name], assembly) for column in columns],
        parts=[
            variable_of(assembly.columns[name], frame[name], assembly)
            for name in dict.fromkeys(part for parts in assembly.parts.values() for part in parts)
            if name not in variables and assembly.columns[name].type != "date"
        ],
        excluded=excluded,
        overridden=screening.overridden,
        flow=_flow(assembly, steps, coding, who.identifiers, who.codes),
        notes=notes,
        warnings=warnings,
        questions=[
            *filter(None, [who.question]),
            *coding.questions,
            *screening.questions,
            *(
                each
                for each in findings.questions
                if any(_matters(name, assembly, unused) for name in each.columns)
            ),
        ],
        blanked=blanked,
        score=score,
        score_reserved=score in left_out,
        readings=assembly.readings,
        origins=assembly.origin,
    )
    aside = [
        found.column
        for found in excluded
        if assembly.columns[found.column].type not in ("identifier", "text")
    ]
    context = frame[[target, *(name for name in aside if name not in (assembly.patient, code))]].reset_index(
        drop=True
    )
    return Cohort(metadata, X, outcomes, groups, frame.index.to_numpy(), context)


def coded_steps(
    recipe: CohortRecipe, assembly: Assembly
) -> tuple[Assembly, OutcomeCoding, list[tuple[str, Mask]]]:
    """The outcome, and the rows that are left after each step, of which the last are the cohort's."""
    outcome = _named(recipe)
    target = find(outcome.column, assembly.columns, "the outcome")
    assembly = without_outcome_words(assembly, target)
    steps = eligibility(recipe, assembly)
    coding = code_outcomes(assembly, outcome, steps[-1][1])
    steps.append(("Outcome recorded", steps[-1][1] & (coding.y >= 0)))
    landmark = _landmark(recipe)
    if coding.time is not None and landmark > 0:
        if landmark >= (outcome.horizon_time or 0) * DAYS_IN[outcome.unit]:
            raise InputError("The lab window reaches the outcome's horizon. End the window earlier.")
        # Whoever left before the last lab could not have had a prediction made then.
        followed = coding.time * DAYS_IN[outcome.unit] > landmark
        steps.append(("Still followed when the lab window ends", steps[-1][1] & followed))
    return assembly, coding, steps


def _named(recipe: CohortRecipe) -> Outcome:
    if recipe.outcome is None:
        raise InputError("Name the outcome to predict.")
    return recipe.outcome


def _landmark(recipe: CohortRecipe) -> float:
    """The days from time zero to the end of the last lab window."""
    return max((labs.end * DAYS_IN[labs.unit] for labs in recipe.labs), default=0)


def _not_chosen(recipe: CohortRecipe, assembly: Assembly, roles: dict[str, str]) -> list[str]:
    """The variables that `only` leaves out."""
    only, split = set(map(level_key, recipe.only)), {column.part_of for column in assembly.columns.values()}
    return [
        name
        for name, column in assembly.columns.items()
        if only
        and column.type in ("number", "category")
        and name not in {*roles, *split}
        and level_key(name) not in only
    ]


def roles_of(assembly: Assembly, outcome: Outcome | None) -> dict[str, str]:
    """Why each column that has another job is no variable."""
    named = {
        "It identifies the patient.": (assembly.patient, "the patient"),
        "It is time zero.": (assembly.time_zero, "time zero"),
        "It is the follow-up time.": (outcome and outcome.time, "the follow-up time"),
    }
    return {find(name, assembly.columns, role): reason for reason, (name, role) in named.items() if name}


def _matters(name: str, assembly: Assembly, unused: set[str]) -> bool:
    """Whether a column's values reach a model or the outcome."""
    return name not in unused or any(name in parts for parts in assembly.parts.values())


def eligibility(recipe: CohortRecipe, assembly: Assembly) -> list[tuple[str, Mask]]:
    first = assembly.dropped[-1][1] if assembly.dropped else "In the file"
    steps = [(first, np.ones(len(assembly.frame), bool))]
    for rule in recipe.filters:
        steps.append((filters.describe(rule), steps[-1][1] & filters.passes(assembly, rule)))
    for step, rows in steps:
        if not rows.any():
            raise InputError(f"No rows are left after this step: {step}.")
    return steps


def _doubtful_settings(
    recipe: CohortRecipe, assembly: Assembly, excluded: list[Exclusion], target: str
) -> list[str]:
    warnings = [
        f'The plausible range for "{name}" was not applied: no column of numbers or lab test has that name.'
        for name in recipe.plausible
        if name not in assembly.ruled
    ]
    keys = set(map(level_key, assembly.columns))
    if absent := [name for name in recipe.only if level_key(name) not in keys]:
        warnings.append(f"Among the only variables to use, there is no column {listed(absent)}.")
    later = [found.column for found in excluded if found.kind == "leak"]
    if recipe.outcome and recipe.outcome.time:
        later += [find(recipe.outcome.time, assembly.columns, "the follow-up time"), target]
    for rule in recipe.filters:
        column = require_column(rule.column, assembly, "a filter")
        if absent := [value for value in rule.values if not is_among(column, (value,)).any()]:
            warnings.append(f'The filter on "{column.name}" names {listed(absent)}, which no row has.')
        if column.name in later:
            warnings.append(
                f'The filter on "{column.name}" picks patients by what happened later, which biases the risk.'
            )
    return warnings


def _flow(
    assembly: Assembly,
    steps: list[tuple[str, Mask]],
    coding: OutcomeCoding,
    identifiers: list[str],
    patients: Codes,
) -> list[Stage]:
    names = ["In the file", *(step for _, step in assembly.dropped)]
    flow = [
        Stage(step=step, rows=len(frame), patients=patients_of(frame, identifiers).max() + 1)
        for step, (frame, _) in zip(names, assembly.dropped, strict=False)
    ]
    for step, rows in steps:
        events = np.count_nonzero(coding.y[rows] == coding.event)
        flow.append(Stage(step=step, rows=rows.sum(), patients=count_patients(patients[rows]), events=events))
    return flow


def _check_follow_up(coding: OutcomeCoding, kept: Mask, outcome: Outcome) -> None:
    if coding.time is None or outcome.horizon_time is None or not kept.any():
        return
    longest = coding.time[kept].max()
    if longest < outcome.horizon_time and not coding.known[kept].all():
        horizon = amount(outcome.horizon or 0, outcome.horizon_unit or outcome.unit)
        raise InputError(
            f"Nobody was followed to the horizon of {horizon}; the longest follow-up is "
            f"{amount(round(longest, 2), outcome.unit)}. Shorten the horizon, or correct the units."
        )


def _check_classes(coding: OutcomeCoding, y: Codes, groups: Codes, outcome: Outcome) -> list[str]:
    """Refuses a class too small to validate on, and warns of one too small to judge models by."""
    warnings = []
    for code, name in enumerate(coding.classes):
        patients = count_patients(groups[y == code])
        size = f'"{name}" in "{outcome.column}" has only {counted(patients, "patient")}'
        if patients < MIN_PATIENTS_A_CLASS:
            remedy = (
                "Merge it with another value, filter it out,"
                if len(coding.classes) > 2
                else "Widen the cohort"
            )
            raise InputError(
                f"{size}, and validation needs at least {MIN_PATIENTS_A_CLASS}. {remedy} or add data."
            )
        if patients < FEW_PATIENTS:
            warnings.append(f"{size}: too few to tell models apart, so none will be recommended.")
    return warnings


def _check_columns(columns: list[Column], excluded: list[Exclusion]) -> None:
    if not columns:
        reasons = " ".join(f'"{found.column}": {found.reason}' for found in excluded[:5])
        raise InputError(f"No column is left to predict from. {reasons}".strip())
    problems = [column.problem for column in columns if column.problem]
    if problems:
        more = [f"And {counted(len(problems) - 5, 'more column')} like these."] if len(problems) > 5 else []
        raise InputError("\n".join(problems[:5] + more))


def _clinical_score(
    recipe: CohortRecipe, assembly: Assembly, excluded: list[Exclusion], left_out: set[str]
) -> str | None:
    """A score that the user left out of the models can still be compared with them."""
    if recipe.clinical_score is None:
        return None
    name = str(require_column(recipe.clinical_score, assembly, "the clinical score").name)
    found = next((found for found in excluded if found.column == name), None)
    published = level_key(name) == level_key(recipe.risk or "")
    if name in left_out and not (found and (found.kind == "chosen" or published)):
        raise InputError(
            f'"{name}" cannot be the clinical score. {found.reason if found else "It is the outcome."}'
        )
    if assembly.columns[name].type not in ("number", "category"):
        raise InputError(f'"{name}" cannot be the clinical score. It is neither numbers nor categories.')
    return name


def _question(recipe: CohortRecipe, coding: OutcomeCoding) -> str:
    who = " and ".join(map(filters.describe, recipe.filters))
    latest = max(recipe.labs, key=lambda labs: labs.end * DAYS_IN[labs.unit], default=None)
    when = f", from what is known at {recipe.time_zero}" if recipe.time_zero else ""
    if latest and latest.end > 0:
        when = (
            f", from what is known {amount(latest.end, latest.unit)} after {recipe.time_zero or 'time zero'}"
        )
    among = f" (one of {len(coding.classes)} outcomes)" if len(coding.classes) > 2 else ""
    opening = f"Where {who}, what" if who else "What"
    return f"{opening} is a patient's risk of {coding.event_label}{among}{when}?"
