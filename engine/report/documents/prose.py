"""The pack's paragraphs: limits, methods, and the TRIPOD+AI table."""

from collections.abc import Sequence

from engine.bedside.portable.writing import why_not_additive
from engine.catalogue.context import QUICK_CELLS
from engine.exhibit import Exhibit
from engine.models.calibration import INNER_FOLDS
from engine.report.evidence import Evidence
from engine.review.sample_size import riley_sample_size
from engine.validation.comparison import rule_in_words
from engine.validation.decisions import percent

NOT_FOR = (
    "Allocating organs or beds, or withholding treatment. It saw only patients who were treated, so "
    "it cannot say who benefits.",
    "Patients unlike this cohort, or another hospital or era, until it has been checked there.",
    "Deciding what to treat. Its explanations describe the model, and not causes.",
    "Replacing clinical judgement. It is decision support for research and review, and not an approved medical device.",
)
_CURVES = (
    "Models with a curve instead fitted a cause-specific hazard for the event and for each competing event to all "
    "of follow-up, were calibrated by a slope on held-out log hazard ratios, and combined the hazards into "
    "cumulative incidence. Their AUC, Brier score and calibration at other times were weighted for censoring. "
)
STAND_IN = "The selected model has no equation, so the best model that has one is written down in its place."
NOT_WRITTEN = "This report holds no equation for the model, so a reader cannot compute its risks from it."


def superseded(evidence: Evidence) -> str:
    return " ".join(["Superseded. The study has changed.", *evidence.superseded])


def standing(evidence: Evidence) -> list[str]:
    """The verdict and all that qualifies it, a line each, for the files that go with the pack."""
    verdict, stale = evidence.verdict, [superseded(evidence)] if evidence.superseded else []
    return [*stale, f"{verdict.headline}.", *verdict.sentences, *verdict.cautions]


def not_for(evidence: Evidence) -> list[str]:
    unproven = "Any decision about a patient. It has not been shown to do better than the cohort's own rate."
    return list(NOT_FOR) if evidence.useful else [unproven, *NOT_FOR]


def limits(evidence: Evidence) -> list[str]:
    metadata, size, split = (
        evidence.metadata,
        riley_sample_size(evidence.parts[0], evidence.recipe.r_squared),
        evidence.recipe.split,
    )
    found = [evidence.credit] if evidence.synthetic and evidence.credit else []
    found += evidence.cautions
    if not size.enough:
        found.append(size.verdict[1])
    if split is None:
        found.append(
            "Validation was internal. It does not show that the model holds at another time or place."
        )
    elif split.kind != "external":
        found.append(
            "The final model is refitted on all the patients, so it is not exactly the one that was tested."
        )
    if evidence.recipe.preset == "quick" and metadata.rows * len(metadata.variables) > QUICK_CELLS:
        sample = QUICK_CELLS // len(metadata.variables)
        which = "Each model without a curve" if any(each.curves for each in evidence.models) else "Each model"
        found.append(
            f"{which} learnt from a sample of at most {sample:,} rows. The full preset lifts that cap."
        )
    if metadata.unknown:
        found.append("Patients lost before the horizon are assumed to be like those who stayed in follow-up.")
    if metadata.overridden:
        found.append(
            f"The user overrode the leak guard for: {', '.join(each.column for each in metadata.overridden)}."
        )
    if (scored := evidence.cohort.scored_rows) is not None:
        found.append(
            f"The clinical score was missing in {evidence.count(int((~scored).sum()))} of the rows. Leads over it "
            "leave those out; its curves and decisions fill them in, which handicaps it."
        )
    return [
        *found,
        _known_in_time(evidence),
        f"{tried(evidence)} Trying several outcomes, windows or settings and reporting the best flatters in a way that "
        "no figure here allows for.",
    ]


def tried(evidence: Evidence) -> str:
    if evidence.attempts == 1:
        return "This is the only attempt recorded in the study."
    return (
        f"This is one of {evidence.attempts} attempts in the study, with different data, settings or models."
    )


def _known_in_time(evidence: Evidence) -> str:
    doubt = "No rule finds every value that is recorded after the moment of prediction."
    if evidence.provisional:
        names = ", ".join(map(evidence.metadata.label_of, evidence.unconfirmed))
        return f"{doubt} The result is provisional until someone who knows the data confirms: {names}."
    return f"{doubt} The author has confirmed that the model's main variables are known in time."


def methods(evidence: Evidence) -> str:
    metadata = evidence.metadata
    censoring = (
        " Rows censored before the horizon were weighted by the inverse probability of censoring."
        if metadata.unknown
        else ""
    )
    widened = (
        " and widened for overlapping training sets" if evidence.focus.held_out.variance_inflation > 1 else ""
    )
    both = ", with the external file," if len(evidence.parts) > 1 else ""
    return (
        f"{metadata.question} The cohort{both} had {metadata.rows:,} rows from {metadata.patients:,} patients, "
        f"{evidence.count(metadata.events)} events and "
        f"{len(metadata.predictors)} candidate variables.{censoring} The models were: "
        f"{'; '.join(each.method.label for each in evidence.models)}. "
        f"{evidence.design} All of a patient's rows stayed together. Imputation, scaling, variable "
        "selection, tuning and calibration "
        "were repeated within each training set. Risks were calibrated by logistic regression on "
        "predictions for training rows that the "
        f"model had not fitted (out of bag, or from up to {INNER_FOLDS} refits of the whole method). "
        f"{_CURVES if any(each.curves for each in evidence.models) else ''}"
        "AUROC was computed within folds; its "
        f"interval uses DeLong's influence values, summed by patient{widened}. "
        f"{rule_in_words(evidence.focus.held_out)} Its AUROC was corrected "
        "for that choice by bootstrapping "
        f"the held-out predictions. The seed was {evidence.recipe.seed}. {tried(evidence)}"
    )


def tripod(evidence: Evidence, written: Sequence[Exhibit] = ()) -> Exhibit:
    """`written` is the model written down, without which item 22 is not met."""
    metadata, model, size = (
        evidence.metadata,
        evidence.focus,
        riley_sample_size(evidence.parts[0], evidence.recipe.r_squared),
    )
    split = evidence.recipe.split.kind if evidence.recipe.split else None
    dates = [
        f"{name}: {column.min():%Y} to {column.max():%Y}"
        for name, column in evidence.cohort.context.items()
        if name == evidence.recipe.time_zero and column.dtype.kind == "M"
    ]
    auroc = evidence.auroc_of(model, metadata.event)
    by_centre = "See Subgroups." if split == "centre" else ""
    filled, drafted, author = "Filled", "Draft", "Author"
    specified = (filled, f'See "{written[0].title}".') if written else (author, NOT_WRITTEN)
    if written and why_not_additive(model.method, len(metadata.classes)):
        specified = author, f'{STAND_IN} See "{written[0].title}".'
    items = [
        ("1", "Title", drafted, f"Development and validation of a model for {metadata.event_label}."),
        ("2", "Abstract", drafted, str(evidence.verdict)),
        ("3a-c", "Context, target population, inequalities", author, ""),
        ("4", "Objectives", drafted, metadata.question),
        ("5a", "Source of the data", author, evidence.credit or ""),
        ("5b", "Dates", filled, "; ".join(dates)),
        ("6a, 6c", "Setting and treatments", author, ""),
        ("6b", "Eligibility", filled, "; ".join(stage.step for stage in metadata.flow[1:]) + "."),
        ("7", "Data preparation", filled, "The recipe in the statistician's download holds every step."),
        ("8a", "Outcome", drafted, f"{metadata.event_label}, from the column {metadata.outcome}."),
        ("8b, 8c", "Outcome assessors and blinding", author, ""),
        (
            "9a, 9b",
            "Predictors",
            drafted,
            f"{len(metadata.predictors)} columns; see Table 1. Left out: {len(metadata.excluded)}.",
        ),
        ("9c", "Predictor assessors", author, ""),
        ("10", "Sample size", drafted, size.verdict[1]),
        (
            "11",
            "Missing data",
            filled,
            "Filled in within each training set; Table 1 counts the gaps. Penalised logistic regression and the "
            "blend also use a gap itself as a predictor.",
        ),
        ("12a", "Use of the data", filled, evidence.design),
        (
            "12b",
            "Handling of predictors",
            filled,
            "Numbers were scaled and kept continuous; categories were coded as indicators.",
        ),
        ("12c", "Model, tuning and validation", filled, "See Methods."),
        ("12d, 23b", "Differences between centres", filled, by_centre),
        (
            "12e",
            "Measures",
            filled,
            "AUROC, average precision, log loss, Brier score, calibration, net benefit, sensitivity, specificity and "
            "predictive values.",
        ),
        ("12f, 24", "Updating", filled, "None."),
        ("12g", "How predictions were made", filled, "By each fold's own fitted and calibrated model."),
        (
            "13",
            "Class imbalance",
            filled,
            "Any balancing touched training rows only, and risks were then recalibrated.",
        ),
        ("14", "Fairness", drafted, "See Subgroups."),
        (
            "15",
            "Output and thresholds",
            drafted,
            f"A risk; consequences are shown for a threshold of {percent(evidence.threshold)}.",
        ),
        ("16, 20c", "Development against evaluation data", drafted, evidence.design),
        ("17", "Ethical approval", author, ""),
        ("18a-e", "Funding, conflicts, protocol, registration, data sharing", author, ""),
        ("18f", "Code", drafted, "Graftwise, at the versions under Provenance."),
        ("19", "Patient and public involvement", author, ""),
        ("20a, 20b", "Flow and characteristics", filled, "See the flow diagram and Table 1."),
        (
            "21",
            "Numbers in each analysis",
            filled,
            f"{metadata.rows:,} rows and {evidence.count(metadata.events)} events; see each table.",
        ),
        ("22", "The model", *specified),
        (
            "23a",
            "Performance",
            filled,
            f"{evidence.naming('AUROC', metadata.event)}: {auroc}; see the results and Subgroups.",
        ),
        ("25", "Interpretation", author, ""),
        ("26", "Limitations", drafted, "See Limits."),
        (
            "27a",
            "Poor or missing inputs",
            drafted,
            "Gaps are filled in and shown, unusual values are flagged, and impossible ones are refused.",
        ),
        ("27b", "Users' expertise", drafted, "A clinician enters the values and interprets the risk."),
        ("27c", "Next steps", author, ""),
    ]
    rows = [
        {"Item": item, "Topic": topic, "Status": status if text else author, "Here": text}
        for item, topic, status, text in items
    ]
    return Exhibit("TRIPOD+AI", "A blank is for the author to fill.", rows)
