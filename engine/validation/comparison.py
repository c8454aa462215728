"""The models side by side, and which one to use."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.arrays import Codes, Floats, Mask
from engine.catalogue.methods import BASELINE, CLINICAL_SCORE, YARDSTICKS, Method
from engine.cohort.metadata import FEW_PATIENTS
from engine.validation import estimates
from engine.validation.estimates import Estimate, HeldOut, Interval

# A shorter form may always give up this much AUROC, however many patients make the loss measurable.
NEGLIGIBLE_AUROC = 0.01
# Removing less than this share of no model's log loss is of no use, however many patients make it measurable.
NEGLIGIBLE_GAIN = 0.01
# A gap in log loss of this many plain standard errors is significant at 5%, given overlapping training sets.
# Another deal of the folds moves a small cohort's gap by about one, so a margin of one would let the seed choose.
CLEAR_GAP = 2.5
# Two models whose held-out risks never differ by more than this offer no second opinion on each other.
_SAME_MODEL = 0.05
_MOST_RIVALS = 2
# A mean risk is inflated if it is this many times what it should be, and this many standard errors above it.
_INFLATED_RATIO, _INFLATED_ERRORS = 1.2, 4


@dataclass(frozen=True, eq=False)
class ValidationResult:
    """One method's finished validation. `variables` are the final model's, most influential first.

    A clinical score with gaps is compared with others only on the rows where it was `recorded`.
    """

    method: Method
    held_out: HeldOut
    variables: list[str]
    fold_variables: list[list[str]]
    seconds: float
    recorded: Mask | None = None
    # For a model with a curve: its held-out risks by each time, as [repeat, row].
    curves: dict[float, Floats] = field(default_factory=dict)

    def among(self, rows: Mask | None) -> ValidationResult:
        if rows is None:
            return self
        return replace(self, held_out=self.held_out.among(rows))

    def for_class(self, code: int) -> ValidationResult:
        """With more than two classes, the same result for one of them against the rest."""
        return self._by_class[code] if self.held_out.probabilities.shape[2] > 2 else self

    @cached_property
    def _by_class(self) -> list[ValidationResult]:
        codes = range(self.held_out.probabilities.shape[2])
        return [replace(self, held_out=self.held_out.against_rest(code)) for code in codes]

    @cached_property
    def discrimination(self) -> Estimate:
        return estimates.auroc(self.held_out)

    @cached_property
    def loss(self) -> Estimate:
        return estimates.log_loss(self.held_out)

    @property
    def auroc(self) -> Interval:
        return self.discrimination.proportion_interval()

    @cached_property
    def learnt_censoring(self) -> bool:
        """Whether it mistakes short follow-up for risk, as it can from the year of transplant.

        Those with a known outcome are weighted to stand for everyone, so both should get the same mean risk.
        A model with a curve learns from the censored patients too, and is not misled.
        """
        held_out, tested = self.held_out, self.held_out.folds[0] >= 0
        if self.method.has_curve or held_out.time is None or held_out.known[tested].all():
            return False
        risks, weights = held_out.probabilities[0, tested, 1], held_out.weights[tested]
        shift = 1 / len(weights) - weights / weights.sum()
        everyone, error = risks.mean(), np.linalg.norm(shift * (risks - risks.mean()))
        excess = shift @ risks
        return bool(everyone > _INFLATED_RATIO * (everyone - excess) and excess > _INFLATED_ERRORS * error)

    def times_chosen(self) -> Counter[str]:
        """In how many folds each variable was chosen."""
        return Counter(name for chosen in self.fold_variables for name in chosen)


@dataclass(frozen=True)
class SelectedModel:
    """A model picked by a rule, and the optimism that choosing among several adds to its AUROC."""

    result: ValidationResult
    optimism: float = 0.0

    @property
    def auroc(self) -> Interval:
        return self.result.auroc.less(self.optimism)

    @property
    def beats_chance(self) -> bool:
        return self.auroc.low > 0.5

    def for_class(self, code: int) -> SelectedModel:
        return replace(self, result=self.result.for_class(code))

    def beats_rate(self, baseline: ValidationResult) -> bool:
        """Whether its risks are clearly more accurate than giving every patient the cohort's rate."""
        gain = baseline.loss - self.result.loss
        chance = 1.96 * gain.plain_error
        return bool(gain.value > max(chance, NEGLIGIBLE_GAIN * baseline.loss.value))

    def lead_over(self, other: ValidationResult) -> Interval:
        """The paired difference in AUROC; NaN if too few patients have the score."""
        rows = self.result.recorded if other.recorded is None else other.recorded
        ours, theirs = self.result.among(rows), other.among(rows)
        if rows is not None and theirs.held_out.rarest < FEW_PATIENTS:
            return Interval(np.nan, np.nan, np.nan)
        return (ours.discrimination - theirs.discrimination).interval().less(self.optimism)


Rule = Callable[[Floats, Floats], Codes]
"""From log losses and AUROCs by [sample, candidate], the candidate picked in each sample."""


def recommend(results: list[ValidationResult]) -> SelectedModel | None:
    """The simplest model whose log loss is not clearly above the lowest.

    With too few patients in a class there is no winner.
    """
    candidates = [result for result in results if result.method.name != BASELINE]
    if not candidates or candidates[0].held_out.rarest < FEW_PATIENTS:
        return None
    if candidates[0].held_out.revision > 0:
        candidates = [result for result in candidates if not result.learnt_censoring] or candidates
    baseline = next((result for result in results if result.method.name == BASELINE), None)
    margins = np.array([[_margin(best, other, baseline) for other in candidates] for best in candidates])
    preferences = [_preference(result.method) for result in candidates]
    ranks = np.array([sorted(preferences).index(each) for each in preferences])

    def rule(losses: Floats, _: Floats) -> Codes:
        gaps = losses - losses.min(axis=1, keepdims=True)
        kept = gaps <= margins[losses.argmin(axis=1)]
        return np.where(kept, ranks + gaps / (1 + gaps), np.inf).argmin(axis=1)

    return _pick(candidates, rule)


def _preference(method: Method) -> tuple[int, ...]:
    """Lowest first: the score in use, then models with a curve, and within each kind the simplest.

    The additive model is the penalised logistic one unless the data show a bend, so it leads its equals.
    """
    return method.name != CLINICAL_SCORE, not method.has_curve, method.complexity, method.name != "additive"


def _margin(best: ValidationResult, other: ValidationResult, baseline: ValidationResult | None) -> float:
    """How far the other's log loss may lie above the best's, and it still be recommended."""
    error = (other.loss - best.loss).plain_error
    # A wide margin for the clinical score would hide a real gain on current practice.
    if best.held_out.revision == 0 or other.method.name == CLINICAL_SCORE:
        return error
    # Nor is simplicity worth a third of a clear gain on no model.
    if baseline and (gain := baseline.loss - best.loss).value > CLEAR_GAP * gain.plain_error:
        return float(np.clip(gain.value / 3, error, CLEAR_GAP * error))
    return CLEAR_GAP * error


def rule_in_words(held_out: HeldOut) -> str:
    """The rule that a run with these predictions follows, as a sentence."""
    if held_out.revision == 0:
        return "The recommended model is the simplest within one standard error of the lowest log loss."
    curve = "" if held_out.time is None else ", with a preference for one that gives a curve over time"
    return f"The recommended model is the simplest whose log loss is not clearly above the lowest{curve}."


def rivals(model: ValidationResult, results: list[ValidationResult]) -> list[ValidationResult]:
    """The best one or two other models that validated as well, from no other variables, and whose risks differ.

    As well means a log loss at most one standard error above the model's.
    """

    def differ(first: ValidationResult, second: ValidationResult) -> bool:
        gaps = abs(first.held_out.probabilities - second.held_out.probabilities)[first.held_out.scored]
        return bool(gaps.max() > _SAME_MODEL)

    found = [model]
    for other in sorted(results, key=lambda result: result.loss.value):
        gap = other.loss - model.loss
        sound = other.method.name not in YARDSTICKS and not other.learnt_censoring
        as_good = sound and gap.value <= gap.plain_error
        if (
            as_good
            and set(other.variables) <= set(model.variables)
            and all(differ(other, each) for each in found)
        ):
            found.append(other)
    return found[1 : 1 + _MOST_RIVALS]


def shortest_form(forms: list[ValidationResult], full: SelectedModel) -> SelectedModel | None:
    """The shortest whose AUROC is within one standard error, or 0.01, of the recommended model's."""
    shorter = [form for form in forms if len(form.variables) < len(full.result.variables)]
    candidates = [*sorted(shorter, key=lambda form: len(form.variables)), full.result]
    errors = [(form.discrimination - full.result.discrimination).plain_error for form in candidates]
    margins = np.maximum(errors, NEGLIGIBLE_AUROC)
    picked = _pick(candidates, lambda _, aurocs: (aurocs >= aurocs[:, -1:] - margins).argmax(axis=1))
    return None if picked.result is full.result else picked


def _pick(candidates: list[ValidationResult], rule: Rule) -> SelectedModel:
    """Repeats the choice on bootstrap samples of patients, and scores each on the patients left out.

    This is Tsamardinos, Greasidou and Borboudakis's bootstrap bias-corrected cross-validation (BBC-CV).
    A figure under other patient weights follows from the influences, so nothing is refitted or even re-ranked.
    """
    held_out = candidates[0].held_out
    losses, aurocs = [result.loss for result in candidates], [result.discrimination for result in candidates]
    counts = np.array(list(estimates.resamples(held_out)))
    left_out = (counts == 0) / np.maximum((counts == 0).mean(axis=1, keepdims=True), 1e-12)

    def under(weights: Floats, figures: list[Estimate]) -> Floats:
        influence = np.array([figure.influence.mean(axis=0) for figure in figures]).T
        return np.array([figure.value for figure in figures]) + (weights - 1) @ influence

    everyone = np.ones((1, counts.shape[1]))
    picked = rule(under(everyone, losses), under(everyone, aurocs))[0]
    picks = rule(under(counts, losses), under(counts, aurocs))
    fresh = under(left_out, aurocs)
    # Against the same model on the same left-out patients, so that a rule with no choice costs exactly 0.
    optimism = np.mean(fresh[:, picked] - fresh[np.arange(len(picks)), picks])
    return SelectedModel(candidates[picked], max(0.0, float(np.nan_to_num(optimism))))
