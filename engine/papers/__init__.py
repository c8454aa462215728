"""The five papers' own protocols and experiments. Nothing here reaches a patient's risk."""

from dataclasses import dataclass

from engine.cohort.metadata import Cohort
from engine.papers import icu, kidney, liver, lung, thrombosis
from engine.papers.findings import Findings, Paper
from engine.validation.comparison import ValidationResult
from engine.validation.estimates import Interval

PAPERS = {module.PAPER.name: module.PAPER for module in (lung, kidney, liver, icu, thrombosis)}


@dataclass(frozen=True)
class OptimismGap:
    """One method's as-published figures beside its validated ones."""

    paper: Paper
    label: str
    published_auroc: float
    validated_auroc: Interval
    published_headline: float
    validated_headline: float

    @property
    def reason(self) -> str:
        if self.published_auroc > self.validated_auroc.high:
            return f"Optimistic. {self.paper.why}"
        if self.published_auroc < self.validated_auroc.low:
            return f"Lower by the paper's protocol, on this cohort. {self.paper.why}"
        return f"No clear gap here. {self.paper.why}"


def gap(paper: Paper, published: Findings, result: ValidationResult, cohort: Cohort) -> OptimismGap:
    if published.auroc is None or published.headline is None:
        raise ValueError("These are not the findings of an as-published protocol.")
    headline = paper.validated_headline(result, cohort)
    return OptimismGap(
        paper, result.method.label, published.auroc, result.auroc, published.headline, headline
    )
