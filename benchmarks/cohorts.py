"""The public cohorts of the benchmarks. They are no part of the project: see `docs/performance.md`."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tomli_w
from sklearn.model_selection import StratifiedKFold

from benchmarks.timing import Unavailable
from engine.arrays import Codes
from engine.cohort.assembly.steps import assemble
from engine.cohort.build import build_cohort
from engine.cohort.metadata import Cohort
from engine.recipe import Outcome, Recipe, Source
from engine.tables import read_table

OUTCOME, TIME = "Event", "Time"


@dataclass(frozen=True)
class Table:
    """A cohort's predictors and `OUTCOME`, 0 or 1, as every tool is given them.

    With a `horizon`, the outcome is the status at `TIME`. `own_folds` are those that came with the cohort.
    """

    name: str
    frame: pd.DataFrame
    horizon: float | None = None
    own_folds: Codes | None = None

    @property
    def outcome(self) -> Outcome:
        return Outcome(column=OUTCOME, event="1", time=TIME if self.horizon else None, horizon=self.horizon)

    @property
    def predictors(self) -> pd.DataFrame:
        return self.frame.drop(columns=[OUTCOME, TIME] if self.horizon else OUTCOME)

    @property
    def folds(self) -> Codes:
        """The fold that scores each row, as in the peers' figures."""
        if self.own_folds is not None:
            return self.own_folds
        folds = np.empty(len(self.frame), np.intp)
        splits = StratifiedKFold(5, shuffle=True, random_state=0).split(folds, self.frame[OUTCOME])
        for fold, (_, held) in enumerate(splits):
            folds[held] = fold
        return folds

    def recipe(self, folder: Path) -> Recipe:
        """Writes the table there. Its columns are vouched for, so that the leak guard asks about none."""
        path = folder / f"{self.name}.csv"
        self.frame.to_csv(path, index=False)
        return Recipe(source=Source(path=str(path)), outcome=self.outcome, known=tuple(self.predictors))

    def recipe_file(self, folder: Path) -> Path:
        """Writes the table and its recipe there, for the command line."""
        settings = self.recipe(folder).model_dump(mode="json", exclude_defaults=True)
        (path := folder / "recipe.toml").write_text(tomli_w.dumps(settings), "utf-8")
        return path

    def cohort(self) -> Cohort:
        with TemporaryDirectory() as folder:
            recipe = self.recipe(Path(folder))
            return build_cohort(recipe, assemble(recipe, read_table))


def data_folder() -> Path:
    if not (folder := os.environ.get("GRAFTWISE_COHORTS")):
        raise Unavailable("set GRAFTWISE_COHORTS to the folder of public cohorts")
    return Path(folder)


def follow_up_tables() -> Iterator[Table]:
    """Fifteen cohorts with censoring, each at its median event time."""
    for path in sorted((data_folder() / "follow-up").glob("*.csv")):
        frame = pd.read_csv(path).rename(columns={"event": OUTCOME, "time": TIME})
        folds, horizon = frame.pop("fold").to_numpy(), frame.loc[frame[OUTCOME] == 1, TIME].median()
        yield Table(path.stem, frame, horizon, folds)


def tables() -> Iterator[Table]:
    """Six cohorts, without identifiers, other models' scores, or anything known only afterwards."""

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(data_folder() / f"{name}.csv")

    def table(name: str, frame: pd.DataFrame, event: pd.Series, *left_out: str) -> Table:
        return Table(
            name, frame.drop(columns=[event.name, *left_out]).copy().assign(**{OUTCOME: event.astype(int)})
        )

    frame = read("liver-cancer")
    yield table("liver-cancer", frame, frame["1_survives_0_dies"] == 0)
    frame = read("marrow-children")
    later = frame.loc[:, "ANC_recovery":"survival_time"]
    yield table("marrow-children", frame, frame["survival_status"] == 1, *later)
    frame = read("kidney-graft")
    failed = ((frame["tcens"] == 1) & (frame["tsurv"] <= 30)).rename("tcens")
    yield table("kidney-graft", frame, failed, "tsurv", "patient", "centre")
    frame = read("icu-surgical")
    yield table("icu-surgical", frame, frame["In-hospital_death"] == 1, "RecordID", "SAPS-I", "SOFA")
    frame = read("infarction")
    later = [*frame.loc[:, "FIBR_PREDS":"P_IM_STEN"], *frame.filter(regex="_[123]_n$")]
    yield table("infarction", frame, frame["LET_IS"] > 0, "ID", *later)
    frame = read("icu-catheter")
    later = ["dschdte", "dthdte", "lstctdte", "death", "t3d30", "adld3p"]
    yield table(
        "icu-catheter",
        frame,
        frame["dth30"] == "Yes",
        frame.columns[0],
        "ptid",
        "sadmdte",
        "surv2md1",
        *later,
    )
