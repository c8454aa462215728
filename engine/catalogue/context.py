"""What a method's builder may know: the variables' names and kinds, and the user's choices. No outcomes."""

import re
from dataclasses import dataclass
from typing import Any

from engine.cohort.measurements import recognise
from engine.cohort.metadata import CohortMetadata
from engine.errors import InputError
from engine.recipe import Analysis, Recipe
from engine.tables.lookup import find
from engine.text import words

# Rows times variables in one quick fit. It keeps a worker on a national registry under 1.5 GB.
QUICK_CELLS = 10_000_000
_ROWS_FOR_CHEAP_TREES = 2_000

_SEVERITY_SCORE = re.compile(r"\b(meld|ukeld|peld|saps|apache|sofa)(?![a-z])")


@dataclass(frozen=True)
class FitContext:
    """What a method is built for. `final` marks the fit on every patient, whose search is the one on show."""

    cohort: CohortMetadata
    analysis: Analysis
    seed: int
    final: bool = False

    def budget(self, quick: Any, full: Any) -> Any:
        return quick if self.analysis.preset == "quick" else full

    def trees(self, usual: int) -> int:
        """A forest's size. The final model gives patients their risks, so it gets enough to hide its seed."""
        return 4 * usual if self.final and self.cohort.rows < _ROWS_FOR_CHEAP_TREES else usual

    @property
    def max_cells(self) -> int | None:
        return self.budget(QUICK_CELLS, None)

    def follow_up(self) -> dict[str, Any]:
        """The horizon and the number of causes, for a model with a curve."""
        outcome = self.analysis.outcome if isinstance(self.analysis, Recipe) else None
        if outcome is None or outcome.horizon_time is None:
            raise InputError("Cox regression and survival trees need an outcome with a follow-up time.")
        return {"horizon": outcome.horizon_time, "n_causes": 1 + len(outcome.competing)}

    def positions(self, names: tuple[str, ...]) -> list[int]:
        known = self.cohort.names
        for left_out in self.cohort.excluded:
            if left_out.column in names:
                raise InputError(f'"{left_out.column}" is not among the variables. {left_out.reason}')
        return [known.index(find(name, known, "a variable")) for name in names]

    def score(self) -> int:
        if self.cohort.score is None:
            raise InputError("Name the column that holds the clinical score, to compare with it.")
        return self.cohort.names.index(self.cohort.score)

    def severity(self) -> int | None:
        """The variable whose bands guide imputation: the clinical score, or else one named like a score."""
        numbers = [at for at in self.cohort.predictors if self.cohort.variables[at].kind == "number"]
        named = [at for at in numbers if self.cohort.names[at] == self.cohort.score]
        alike = [at for at in numbers if _SEVERITY_SCORE.search(words(self.cohort.names[at]))]
        return next(iter(named + alike), None)

    def directions(self) -> dict[str, str]:
        """Which way each number is worse: as the user says, or else as is known of that measurement."""
        directions: dict[str, str] = {}
        for variable in self.cohort.variables:
            if variable.kind == "number":
                known = recognise(variable.test or variable.name) or recognise(variable.label)
                usual = known.worse if known and known.name != "Age" else "both"
                directions[variable.name] = self.analysis.directions.get(variable.name, usual)
        return directions
