"""Riley's minimum sample size for a prediction model of a yes/no outcome."""

from dataclasses import dataclass
from math import ceil, exp, log

from engine.cohort.metadata import CohortMetadata
from engine.text import counted

SHRINKAGE = 0.9
_OPTIMISM = 0.05
_MARGIN = 0.05
# With no earlier model to go by, assume that the variables explain this share of what could be explained.
_ASSUMED_SHARE = 0.15


def largest_r_squared(rate: float) -> float:
    return 1 - exp(2 * (rate * log(rate) + (1 - rate) * log(1 - rate)))


def _patients_a_parameter(r_squared: float, rate: float) -> float:
    shrinkages = (SHRINKAGE, r_squared / (r_squared + _OPTIMISM * largest_r_squared(rate)))
    return max(1 / ((each - 1) * log(1 - r_squared / each)) for each in shrinkages)


def _patients_for_the_rate(rate: float) -> float:
    return (1.96 / _MARGIN) ** 2 * rate * (1 - rate)


def patients_needed(r_squared: float, parameters: int, rate: float) -> int:
    """`r_squared` is the Cox-Snell value expected beforehand, never a model's own apparent fit."""
    return ceil(max(parameters * _patients_a_parameter(r_squared, rate), _patients_for_the_rate(rate)))


@dataclass(frozen=True)
class SampleSize:
    patients: int
    parameters: int
    needed: int
    supported: int
    r_squared: float
    largest: float

    @property
    def enough(self) -> bool:
        return self.patients >= self.needed

    @property
    def verdict(self) -> tuple[str, str]:
        detail = (
            f"By Riley's criteria, a model with {counted(self.parameters, 'parameter')} needs {self.needed:,} "
            f"patients. You have {self.patients:,}, which support about {counted(self.supported, 'parameter')}."
        )
        if self.enough:
            return "Enough patients", detail
        advice = "Expect wide intervals and an unstable choice of variables. Leaving out unlikely ones helps."
        return "Too few patients for this many variables", f"{detail} {advice}"


def riley_sample_size(cohort: CohortMetadata, r_squared: float | None = None) -> SampleSize:
    """With more than two classes, the rarest is judged against the rest.

    An `r_squared` beyond what this event rate allows is taken at the largest that the criteria can use.
    """
    rate = cohort.event_rate if len(cohort.classes) == 2 else min(cohort.counts) / sum(cohort.counts)
    largest = largest_r_squared(rate)
    r_squared = min(r_squared or _ASSUMED_SHARE * largest, largest)
    parameters = sum(max(1, len(cohort.variables[at].levels) - 1) for at in cohort.predictors)
    patients = min(cohort.patients, sum(cohort.counts))
    supported = int(patients / _patients_a_parameter(r_squared, rate))
    return SampleSize(
        patients, parameters, patients_needed(r_squared, parameters, rate), supported, r_squared, largest
    )
