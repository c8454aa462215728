"""One patient's answer in words, as the screen and the printed summary both give it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.bedside.assessment import Assessment
from engine.bedside.curves import Curves, curves_of
from engine.bedside.model import Bedside, Values
from engine.bedside.wording import against_threshold, drivers_sentence, in_hundred, range_in_hundred
from engine.explain.predictor import Predictor
from engine.explain.shapley import Explanation, explain

NOT_A_DEVICE = "Decision support for research and review. It is not an approved medical device."
NOT_AN_ALLOCATION = (
    "This informs a discussion, and is no allocation policy. The model saw only patients who were "
    "transplanted, so it cannot say who would gain most."
)
NOT_CAUSES = "This describes the model: changing a value by treatment need not change the outcome."


@dataclass(frozen=True, eq=False)
class Answer:
    """The risk of class `code`. Nothing but `faults` and `enough` may be read unless it is `given`."""

    bedside: Bedside
    values: Values
    code: int
    threshold: float
    _by_time: dict[float, Explanation] = field(default_factory=dict, init=False)

    @cached_property
    def assessed(self) -> Assessment:
        return self.bedside.typed(self.values)

    @property
    def row(self) -> Floats:
        return self.assessed.rows[0]

    @property
    def enough(self) -> float:
        """From 0 to 1, how near the entered values come to supporting a risk."""
        predictor = self.bedside.predictor
        covered = predictor.coverage(self.assessed.rows)[0]
        if np.isnan(self.row).all():
            return 0.0
        return float(covered / predictor.least_coverage) if self.assessed.thin[0] else 1.0

    @property
    def faults(self) -> list[str]:
        return self.assessed.patients.faults.get(0, [])

    @property
    def given(self) -> bool:
        return not self.assessed.refused[0]

    @property
    def risk(self) -> float:
        return float(self.assessed.probabilities[0, self.code])

    @property
    def outcome(self) -> str:
        metadata = self.bedside.metadata
        return (
            metadata.event_label
            if self.code == metadata.event
            else f"{metadata.outcome} = {metadata.classes[self.code]}"
        )

    @cached_property
    def span(self) -> Floats | None:
        spans = self.bedside.ranges(self.assessed, self.code)
        return None if spans is None else spans[0]

    @cached_property
    def facts(self) -> dict[str, str]:
        """What belongs beside the risk, by name."""
        bedside, metadata = self.bedside, self.bedside.metadata
        facts = {} if self.span is None else {"Range": range_in_hundred(*self.span)}
        if self.code == metadata.event:
            facts["Cohort"] = in_hundred(metadata.event_rate, about=False)
        else:
            rate = np.average(bedside.cohort.y == self.code, weights=bedside.cohort.weights)
            facts["Cohort"] = in_hundred(float(rate), about=False)
        if bedside.score:
            by_score, variable = bedside.by_another(bedside.score, self.values), bedside.score.variables[0]
            if by_score.refused[0]:
                facts[f"By {variable.label} alone"] = "needs its values"
            else:
                score = variable.spell(by_score.rows[0, 0])
                facts[f"By {variable.label} ({score}) alone"] = in_hundred(
                    by_score.probabilities[0, self.code]
                )
        if self.code == metadata.event:
            facts[f"Threshold of {in_hundred(self.threshold, about=False)}"] = against_threshold(
                self.risk, self.threshold, self.span
            )
        return facts

    @property
    def by_class(self) -> dict[str, str]:
        """Empty unless there are more than two outcomes."""
        classes = self.bedside.metadata.classes
        risks = map(in_hundred, self.assessed.probabilities[0])
        return dict(zip(classes, risks, strict=True)) if len(classes) > 2 else {}

    @property
    def warnings(self) -> list[str]:
        """About this patient. The model's own are `bedside.cautions`."""
        return self.assessed.warnings[0]

    @cached_property
    def why(self) -> Explanation:
        return explain(self.bedside.predictor, self.row, self.code)

    @cached_property
    def curves(self) -> Curves | None:
        return curves_of(self.bedside)

    def why_by(self, time: float | None) -> Explanation:
        """The explanation of the risk by this time; with none, by the horizon."""
        if self.curves is None or time is None or time == self.curves.horizon:
            return self.why
        if time not in self._by_time:
            self._by_time[time] = explain(self.curves.predictor_by(time), self.row)
        return self._by_time[time]

    @property
    def drivers(self) -> str:
        return drivers_sentence(self.bedside.predictor.variables, self.row, self.why.contributions)

    def by_another(self, predictor: Predictor, provisional: bool = False) -> tuple[str, str]:
        """Another model's risk or why it gives none, and how many of its variables it has."""
        other = self.bedside.by_another(predictor, self.values)
        entered = f"{np.count_nonzero(~np.isnan(other.rows))} of {other.rows.size}"
        if other.refused[0]:
            return "Too little entered" if other.thin[0] else other.warnings[0][0], entered
        risk = in_hundred(other.probabilities[0, self.code]).capitalize()
        return f"{risk} (provisional)" if provisional else risk, entered
