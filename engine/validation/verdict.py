"""The comparison's answer in plain words."""

from dataclasses import dataclass
from math import isnan

from engine.cohort.description import Description
from engine.cohort.names import listed
from engine.models.catalogue import BASELINE, CLINICAL_SCORE
from engine.validation.calibration import calibration
from engine.validation.comparison import Pick, Validated
from engine.validation.estimates import Interval

# A single hold-out says little with fewer events than this.
EVENTS_FOR_A_HOLD_OUT = 100


@dataclass(frozen=True)
class Verdict:
    headline: str
    sentences: list[str]
    favourable: bool = False

    def __str__(self) -> str:
        return " ".join([f"{self.headline}.", *self.sentences])


def judge(difference: Interval) -> str:
    return "Better" if difference.low > 0 else "Worse" if difference.high < 0 else "No clear difference"


def lead_in_words(lead: Interval) -> str:
    return "Too few patients have the score" if isnan(lead.value) else f"{lead:+z.3f}. {judge(lead)}"


def _against(score: Validated, name: str, lead: Interval) -> str:
    if isnan(lead.value):
        return f"{name} is recorded for too few patients with each outcome."
    where, auroc = "Its", score.among(score.recorded).auroc.value
    if score.recorded is not None:
        where = f"{name} has gaps. Where it was recorded, the model's"
    return f"{where} lead over {name}, which has {auroc:.2f}, is {lead:+z.3f}."


def verdict(results: list[Validated], pick: Pick | None, cohort: Description) -> Verdict:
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
    score = next((result for result in models if result.method.name == CLINICAL_SCORE), None)
    score_name = cohort.label_of(cohort.score or "")
    name, (value, low, high) = score_name if pick.result is score else pick.result.method.label, pick.auroc
    allowing = ", allowing for its having been picked" if pick.optimism else ""
    figure = (
        f"an AUROC of {value:.2f} (95% interval {low:.2f} to {high:.2f}) on patients that it had not "
        f"seen{allowing}"
    )
    lead = pick.lead_over(score) if score and pick.result is not score else None
    against = [_against(score, score_name, lead)] if score and lead else []
    if not pick.beats_chance:
        coin = "0.50 is a coin toss, so these data do not show that it can tell patients apart."
        headline, sentences = "No better than chance", [f"The rule picks {name}, with {figure}.", coin]
    elif pick.result is score:
        headline = f"No clear gain on {score_name}"
        sentences = [
            f"Recommended: {name} itself, recalibrated to your patients, with {figure}.",
            "No model's risks were clearly more accurate.",
        ]
    elif lead and isnan(lead.value):
        headline, sentences = (
            f"Cannot be compared with {score_name}",
            [f"Recommended: {name}, with {figure}."],
        )
    elif lead:
        headline = f"{judge(lead)} {'from' if judge(lead).startswith('No') else 'than'} {score_name}"
        sentences = [f"Recommended: {name}, with {figure}."]
    else:
        headline, sentences = f"Recommended: {name}", [f"It has {figure}."]
    risks = calibration(pick.result.held_out, cohort.event)
    sentences += [*against, risks.in_words]
    if cohort.overridden:
        kept = listed([found.column for found in cohort.overridden], 3)
        sentences.append(f"This holds only if {kept} can be known in time, which the leak guard doubted.")
    if held_out.overlap == 1 and held_out.rarest < EVENTS_FOR_A_HOLD_OUT:
        wants = (
            f"The test set has {held_out.rarest} patients in its smallest outcome group, and wants "
            f"{EVENTS_FOR_A_HOLD_OUT}."
        )
        return Verdict(f"Cannot tell yet. {headline}", [*sentences, wants])
    ahead = lead.low > 0 if lead else score is None
    return Verdict(headline, sentences, pick.beats_chance and ahead and not risks.faults)
