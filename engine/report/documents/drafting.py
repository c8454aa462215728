"""The manuscript's paragraphs, drafted from the recipe and the results. [[This]] is left for the author."""

from engine.cohort.assembly.labs import describe_window
from engine.report.documents import prose
from engine.report.evidence import Evidence
from engine.review.sample_size import riley_sample_size
from engine.scores import SCORES
from engine.text import amount, counted, listed
from engine.validation.calibration import UNKNOWN_SLOPE, calibration
from engine.validation.comparison import SelectedModel
from engine.validation.decisions import percent

_MOST_NAMED = 40


def abstract(evidence: Evidence) -> dict[str, str]:
    return {
        "Objective.": f"To develop and validate a model for this question. {evidence.metadata.question}",
        "Methods.": f"[[Setting and dates.]] There were {evidence.population} {evidence.design}",
        "Results.": performance(evidence),
        "Conclusions.": f"{evidence.verdict.headline}. [[What this means for practice.]]",
    }


def methods(evidence: Evidence) -> dict[str, str]:
    """By heading."""
    return {
        "Data and participants": _participants(evidence),
        "Outcome": _outcome(evidence),
        "Predictors": _predictors(evidence),
        "Sample size": _sample_size(evidence),
        "Statistical analysis": prose.methods(evidence),
        "Measures of performance": (
            "Discrimination was measured by the area under the ROC curve (AUROC); calibration by its slope, "
            "intercept, the ratio of observed to expected events and a smoothed curve; overall accuracy by log loss "
            "and the Brier score; and clinical utility by net benefit. Sensitivity, specificity and predictive "
            f"values are for a threshold of {percent(evidence.threshold)}. [[Why this threshold.]] Intervals are 95%. "
            f"The software was {evidence.provenance.get('Versions', 'Graftwise')}."
        ),
        "Ethics": "[[Approval, and consent or its waiver.]]",
    }


def _participants(evidence: Evidence) -> str:
    recipe, steps = evidence.recipe, [stage.step for stage in evidence.metadata.flow[1:]]
    said = [evidence.credit or "[[Source of the data.]]", "[[Setting, centres, dates and treatments.]]"]
    if steps:
        said.append(f"Records were kept if they passed these steps: {'; '.join(steps)}.")
    if recipe.time_zero:
        said.append(f'The moment of prediction (time zero) was given by "{recipe.time_zero}".')
    if recipe.joins:
        said.append(f"Records were linked by patient to {listed([each.name for each in recipe.joins], 10)}.")
    if recipe.corrections:
        said.append(
            f"The authors corrected {counted(len(recipe.corrections), 'value')} by hand. [[Against what source.]]"
        )
    return " ".join(said)


def _outcome(evidence: Evidence) -> str:
    metadata, outcome = evidence.metadata, evidence.recipe.outcome
    said = [f'The outcome was {metadata.event_label}, as recorded in "{metadata.outcome}".']
    if len(metadata.classes) > 2:
        said.append(f"Its classes were {listed(metadata.classes, _MOST_NAMED)}.")
    if outcome and outcome.horizon:
        horizon = amount(outcome.horizon, outcome.horizon_unit or outcome.unit)
        said.append(f'Follow-up was taken from "{outcome.time}", and risk was predicted at {horizon}.')
        roles = {
            "the event too": outcome.same_as_event,
            "competing events": outcome.competing,
            "censoring": outcome.censored,
        }
        said += [f"Treated as {role}: {listed(values, 10)}." for role, values in roles.items() if values]
    return " ".join([*said, "[[Who assessed it, and whether blind to the predictors.]]"])


def _predictors(evidence: Evidence) -> str:
    recipe, metadata = evidence.recipe, evidence.metadata
    names = [metadata.variables[at].title for at in metadata.predictors]
    said = [f"The candidates were {listed(names, _MOST_NAMED)}."]
    said += [
        f"Repeated measurements ({labs.name}) were taken {describe_window(labs)}, and summarised as: "
        f"{', '.join(labs.summaries)}."
        for labs in recipe.labs
    ]
    if recipe.scores:
        said.append(
            f"{listed([SCORES[each.score].label for each in recipe.scores], 10)} came from their parts."
        )
    said += [
        f'"{each.column}" was derived from {listed(each.parts)} ({each.operation}).'
        for each in recipe.new_variables
    ]
    if metadata.score:
        said.append(f"The comparator was {evidence.score_name}, recalibrated in each training set.")
    if late := [each.column for each in metadata.excluded if each.kind in ("leak", "question")]:
        said.append(
            f"Left out, as perhaps known only after the moment of prediction: {listed(late, _MOST_NAMED)}."
        )
    if blanked := [each.column for each in metadata.blanked]:
        said.append(
            f"Impossible values and codes for missing were treated as missing in {listed(blanked, 10)}."
        )
    return " ".join(
        [*said, "Missing values were filled in from each training set alone. [[How each was measured.]]"]
    )


def _sample_size(evidence: Evidence) -> str:
    size = riley_sample_size(evidence.parts[0], evidence.recipe.r_squared)
    return (
        f"For {counted(size.parameters, 'candidate parameter')} and an assumed Cox-Snell R² of {size.r_squared:.2g}, "
        f"the criteria of Riley and colleagues ask for "
        f"{size.needed:,} patients, and {size.patients:,} had a known outcome. [[How the size was arrived at.]]"
    )


def performance(evidence: Evidence) -> str:
    model, event = evidence.focus, evidence.metadata.event
    pick, found = (evidence.pick or SelectedModel(model)).for_class(event), calibration(model.held_out, event)
    which = (
        "The selected model was"
        if evidence.pick
        else "With too few events to select a model, figures are for"
    )
    corrected = ", corrected for its selection," if evidence.pick and len(evidence.models) > 1 else ""
    slope = "could not be estimated" if found.slope is UNKNOWN_SLOPE else f"was {found.slope}"
    said = (
        f'{which} "{model.method.label}", with {counted(len(model.variables), "variable")}. Its '
        f"{evidence.naming('AUROC', event)}{corrected} was {evidence.auroc_of(model, event)}. "
        f"The calibration slope {slope}, and the ratio "
        f"of observed to expected events was {found.observed_over_expected}."
    )
    if evidence.pick and evidence.score and evidence.score is not model:
        lead = pick.lead_over(evidence.score.for_class(event))
        if lead.low <= lead.high:
            name = evidence.score_name
            said += f" Its AUROC differed from that of {name} by {lead:+z.3f}, in the patients who had that score."
    return said
