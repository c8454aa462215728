"""Many patients' risks as a table, in the order of their file."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
from joblib import cpu_count

from engine.arrays import Floats
from engine.bedside.answer import NOT_A_DEVICE, NOT_AN_ALLOCATION
from engine.bedside.assessment import Assessment
from engine.bedside.curves import Curves, curves_of
from engine.bedside.model import Bedside, Values
from engine.bedside.wording import main_drivers, spelt
from engine.exhibit import Exhibit, Rows
from engine.explain.shapley import Explanation, explain
from engine.tables import as_categories

RISK = "Risk, in 100"
DRIVERS = ("Raised most by", "Lowered most by")
# SHAP takes thousands of predictions a row, so the rest of a long file is explained only on request.
EXPLAINED_AT_ONCE = 100
NOT_EXPLAINED = "Not worked out"
_MOST_THREADS = 4


@dataclass(frozen=True, eq=False)
class Scored:
    """A file's risks, with the SHAP values worked out so far. `donor` holds the values given to every row.

    A model with a curve also gives the risks by `times`, which by default are those usually quoted.
    """

    bedside: Bedside
    assessed: Assessment
    donor: Values = field(default_factory=dict)
    explained: dict[int, Explanation] = field(default_factory=dict)
    times: Sequence[float] | None = None
    made_up: bool = False

    def why(self, at: int) -> Explanation:
        if at not in self.explained:
            self.explained[at] = explain(self.bedside.predictor, self.assessed.rows[at])
        return self.explained[at]

    def explaining(self, rows: Sequence[int]) -> Iterator[int]:
        """Explains these rows on several cores, and says after each how many are done."""
        n_threads = min(cpu_count(), _MOST_THREADS)
        with ThreadPoolExecutor(n_threads) as pool:
            yield from (done for done, _ in enumerate(pool.map(self.why, rows, buffersize=2 * n_threads), 1))

    def unexplained(self, among_first: int | None = None) -> list[int]:
        scored = np.flatnonzero(~self.assessed.refused)[:among_first].tolist()
        return [at for at in scored if at not in self.explained]

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """The first is "Patient"; the others keep their headers."""
        return {
            f"{name} (in the file)" if number else "Patient": as_categories(column)
            .astype("str")
            .fillna("")
            .tolist()
            for number, (name, column) in enumerate(self.assessed.patients.names.items())
        }

    @cached_property
    def spans(self) -> Floats | None:
        return self.bedside.ranges(self.assessed, self.bedside.metadata.event)

    @cached_property
    def curves(self) -> Curves | None:
        return curves_of(self.bedside)

    def _over_time(self, curves: Curves) -> dict[str, list[str]]:
        times = self.times or curves.quoted
        by_cause = zip(curves.causes, curves.of_everyone(self.assessed, times).T, strict=True)
        return {
            f"{cause} by {curves.scale.spell(time)}, in 100": _in_hundred(risks)
            for cause, by_time in by_cause
            for time, risks in zip(times, by_time, strict=True)
        }

    @property
    def mark(self) -> str:
        """A few words that stand beside each risk, so that a row copied elsewhere keeps them."""
        bedside = self.bedside
        marks = {
            "made-up example": self.made_up,
            "provisional": bedside.unconfirmed,
            "failed its re-check": bedside.failure,
            "see the caution": bedside.alerts,
        }
        return "; ".join(mark for mark, holds in marks.items() if holds).capitalize()

    def drivers(self, at: int) -> list[str]:
        """What most raises the risk and what most lowers it, by the waterfall's own values."""
        if at not in self.explained:
            return ["" if self.assessed.refused[at] else NOT_EXPLAINED] * 2
        variables, row = self.bedside.predictor.variables, self.assessed.rows[at]
        return ["; ".join(names) for names in main_drivers(variables, row, self.explained[at].contributions)]

    def table(self) -> Exhibit:
        metadata, assessed = self.bedside.metadata, self.assessed
        columns: dict[str, list] = {"Row": assessed.patients.frame.index.tolist(), **self.names}
        columns[RISK] = _in_hundred(assessed.probabilities[:, metadata.event])
        if mark := self.mark:
            columns["Model"] = ["" if refused else mark for refused in assessed.refused]
        if self.spans is not None:
            columns |= {
                "Range from": _in_hundred(self.spans[:, 0]),
                "Range to": _in_hundred(self.spans[:, 1]),
            }
        for code, name in enumerate(metadata.classes if len(metadata.classes) > 2 else ()):
            columns[f"Outcome {name}, in 100"] = _in_hundred(assessed.probabilities[:, code])
        if self.curves:
            columns |= self._over_time(self.curves)
        columns["Warnings"] = [" ".join(warnings) for warnings in assessed.warnings]
        columns |= zip(
            DRIVERS, map(list, zip(*map(self.drivers, range(len(assessed.rows))), strict=True)), strict=True
        )
        rows: Rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        return Exhibit(f"Risk of {metadata.event_label}", " ".join(self._note()), rows)

    def _note(self) -> Iterator[str]:
        bedside = self.bedside
        yield f"From {bedside.label}, on {datetime.now():%d %b %Y at %H:%M}."
        if self.donor:
            values = (
                f"{each.label} {spelt(each, self.donor[each.name])}"
                for each in bedside.fields
                if each.name in self.donor
            )
            yield f"The donor: {'; '.join(values)}. {NOT_AN_ALLOCATION}"
        yield from (*bedside.cautions, NOT_A_DEVICE)


def _in_hundred(risks: Floats) -> list[str]:
    """To one decimal, and further where that would show 0 or 100."""

    def spell(risk: float) -> str:
        nearest = max(min(risk, 100 - risk), 1e-5)
        decimals = 1 if nearest >= 0.1 else min(6, 1 - math.floor(math.log10(nearest)))
        return f"{min(max(risk, 1e-5), 100 - 1e-5):.{decimals}f}"

    return ["" if math.isnan(risk) else spell(risk) for risk in (100 * risks).tolist()]
