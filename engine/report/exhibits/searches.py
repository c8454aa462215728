"""What the searches for variables agree on, from the steps that they recorded."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.cohort.metadata import CohortMetadata
from engine.exhibit import Exhibit
from engine.figures.selection import MAJORITY, agreement, convergence, growth
from engine.optimizers.progress import Step, by_round
from engine.text import counted
from engine.validation.comparison import ValidationResult


@dataclass(frozen=True, eq=False)
class Searches:
    """One method's finished searches. `votes` is [variable label, search]: whether that search chose it."""

    label: str
    votes: pd.DataFrame


def searches_of(
    label: str, histories: Iterable[list[Step]], result: ValidationResult | None, metadata: CohortMetadata
) -> Searches | None:
    """Each round of each fit is a search. Where no subsets were recorded, each fold's model stands for one."""
    ends = [
        step["chosen"]
        for history in histories
        for step in history
        if "chosen" in step and step["iteration"] == step["of"]
    ]
    if result and not ends:
        ends = [[*map(metadata.names.index, names)] for names in result.fold_variables]
    if not ends:
        return None
    votes = np.zeros((len(metadata.names), len(ends)), bool)
    for at, chosen in enumerate(ends):
        votes[chosen, at] = True
    rows = list(metadata.predictors)
    return Searches(label, pd.DataFrame(votes[rows], [metadata.variables[at].label for at in rows]))


def shares_of(searches: list[Searches]) -> pd.DataFrame:
    """[variable label, method]: the share of its searches that chose the variable, the agreed ones first."""
    shares = np.column_stack([each.votes.to_numpy().mean(axis=1) for each in searches])
    order = np.lexsort((-shares.mean(axis=1), shares.min(axis=1) <= MAJORITY))
    return pd.DataFrame(shares, searches[0].votes.index, [each.label for each in searches]).iloc[order]


def agreed_variables(searches: list[Searches]) -> list[str]:
    """The labels of those that every method chose in most of its searches."""
    shares = shares_of(searches)
    return shares.index[shares.min(axis=1) > MAJORITY].tolist()


def agreement_exhibit(searches: list[Searches]) -> Exhibit:
    note = "The searches share many patients, so agreement shows a steady choice, not a cause."
    return Exhibit("How often each variable was chosen", note, figure=agreement(shares_of(searches)))


def growth_exhibit(searches: Searches) -> Exhibit:
    note = (
        f"One line for each variable, which climbs whenever a search of {searches.label} chooses it. Each "
        "search sees a different sample of the patients."
    )
    return Exhibit("How agreement grows", note, figure=growth(searches.votes))


def convergence_exhibit(label: str, history: list[Step]) -> Exhibit:
    ends = [steps[-1] for steps in by_round(history)]
    ends = [step for step in ends if "random" in step and step["iteration"] == step["of"]]
    wins = sum(step["best"] < step["random"] for step in ends)
    against = f"It beat random search in {wins} of {counted(len(ends), 'round')}. " if ends else ""
    note = f"{against}This is a search score, not performance: the search steers by it, so it flatters."
    return Exhibit(f"Convergence of {label}", note, figure=convergence(history))
