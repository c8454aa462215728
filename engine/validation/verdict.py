"""The comparison's answer in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan

from engine.catalogue.methods import BASELINE, CLINICAL_SCORE
from engine.cohort.metadata import CohortMetadata
from engine.text import listed
from engine.validation.calibration import calibration
from engine.validation.comparison import SelectedModel, ValidationResult
from engine.validation.estimates import Interval

# A single hold-out says little with fewer events than this.
EVENTS_FOR_A_HOLD_OUT = 100


@dataclass(frozen=True)
class Verdict:
    """Only a `favourable` verdict is shown in green. Its `cautions` are shown wherever it is."""

    headline: str
    sentences: list[str]
    favourable: bool = False
    cautions: Sequence[str] = ()

    def __str__(self) -> str:
        return " ".join([f"{self.headline}.", *self.sentences, *self.cautions])

    def provisional(self, unconfirmed: list[str]) -> Verdict:
        """The same verdict, while nobody has confirmed that these variables are known in time."""
        waiting = (
            f"Nobody has yet confirmed that {listed(unconfirmed, 3)} {'are' if unconfirmed[1:] else 'is'} "
            "known at the moment of prediction."
        )
        return replace(
            self,
            headline=f"Provisional. {self.headline}",
            sentences=[*self.sentences, waiting],
            favourable=False,
        )


def judge(difference: Interval) -> str:
    return "Better" if difference.low > 0 else "Worse" if difference.high < 0 else "No clear difference"


def lead_in_words(lead: Interval) -> str:
    return "Too few patients have the score" if isnan(lead.value) else f"{lead:+z.3f}. {judge(lead)}"


def _against(score: ValidationResult, name: str, lead: Interval) -> str:
    """The end of a sentence about a model's AUROC."""
    if isnan(lead.value):
        return f"; {name} is recorded for too few patients with each outcome"
    auroc = score.among(score.recorded).auroc.value
    where = "" if score.recorded is None else f"where {name} was recorded, "
    return f", against {auroc:.2f} for {name}: {where}a difference of {lead:+z.3f}"


def is_useful(pick: SelectedModel, results: list[ValidationResult], code: int) -> bool:
    """Whether, for this class, it ranks better than chance and gives better risks than the cohort's rate."""
    ours = pick.for_class(code)
    baselines = (result.for_class(code) for result in results if result.method.name == BASELINE)
    return ours.beats_chance and all(map(ours.beats_rate, baselines))


def risks_of(result: ValidationResult, cohort: CohortMetadata, code: int) -> str:
    """How a sentence names a model's risks of one class."""
    risks = "its recalibrated risks" if result.method.name == CLINICAL_SCORE else "its risks"
    return f'{risks} of "{cohort.classes[code]}"' if len(cohort.classes) > 2 else risks


def _figure(pick: SelectedModel, cohort: CohortMetadata) -> str:
    value, low, high = pick.for_class(cohort.event).auroc
    figure = f"{value:.2f} (95% CI {low:.2f} to {high:.2f}) on patients that it had not seen"
    if len(cohort.classes) == 2:
        return f"an AUROC of {figure}"
    return f'an AUROC for "{cohort.classes[cohort.event]}" of {figure}'


def verdict(results: list[ValidationResult], pick: SelectedModel | None, cohort: CohortMetadata) -> Verdict:
    """What the figures alone say: a sentence on how the model ranks patients, and one on its risks.

    With more than two classes, it judges the event against the rest.
    """
    models = [result for result in results if result.method.name != BASELINE]
    if not models:
        return Verdict("No model to compare", ["Only the no-model baseline has a result."])
    held_out = models[0].held_out
    if pick is None:
        few = f"The smallest outcome group has {held_out.rarest} held-out patients"
        return Verdict(
            "Too few events to tell",
            [f"{few}, so any ranking of the models would be mostly chance. None is recommended."],
        )
    named = {result.method.name: result.for_class(cohort.event) for result in results}
    score, ours = named.get(CLINICAL_SCORE), pick.for_class(cohort.event)
    score_name, is_score = cohort.label_of(cohort.score or ""), ours.result is score
    name, lead = ours.result.method.label, ours.lead_over(score) if score and not is_score else None
    ranking = f"has {_figure(pick, cohort)}{_against(score, score_name, lead) if score and lead else ''}."
    risks, useful = calibration(pick.result.held_out, cohort.event), is_useful(pick, results, cohort.event)
    remarks = [risks.said_of(risks_of(pick.result, cohort, cohort.event))]
    opening = f"{score_name if is_score else name}, the {'recommended' if useful else 'leading'} model,"
    if not ours.beats_chance:
        headline = "No better than chance"
        remarks = [
            "An AUROC of 0.50 is a coin toss, so these data do not show that it can tell patients apart."
        ]
    elif not useful:
        headline = "Not clearly better than using no model"
        remarks = ["Its risks are not clearly more accurate than giving every patient the same risk."]
    elif is_score:
        headline = f"No model is clearly better than {score_name}"
        opening = f"{score_name} is recommended, and"
    elif lead and isnan(lead.value):
        headline = f"Cannot be compared with {score_name}"
    elif lead:
        headline = f"{judge(lead)} {'from' if judge(lead).startswith('No') else 'than'} {score_name}"
    else:
        headline, opening = f"Recommended: {name}", "It"
    if held_out.variance_inflation == 1 and held_out.rarest < EVENTS_FOR_A_HOLD_OUT:
        too_few = (
            f"The test set's smallest outcome group has {held_out.rarest} patients, and a firm answer needs "
            f"{EVENTS_FOR_A_HOLD_OUT}."
        )
        question = f"whether a model beats {score_name}" if score else "how well the model does"
        faults = remarks if risks.faults or not useful else []
        sentences = [f"{score_name if is_score else name}, the leading model, {ranking}", too_few, *faults]
        return Verdict(f"Cannot tell yet {question}", sentences)
    ahead = lead.low > 0 if lead else score is None
    return Verdict(headline, [f"{opening} {ranking}", *remarks], useful and ahead and not risks.faults)
