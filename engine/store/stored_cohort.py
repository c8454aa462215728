"""A run's cohort and splits, as Parquet and JSON."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from engine.arrays import Codes, Floats
from engine.cohort.metadata import Cohort, CohortMetadata, as_matrix
from engine.cohort.outcomes.classes import causes_of
from engine.cohort.outcomes.observed import EVENT, Outcomes
from engine.recipe import Outcome
from engine.store.files import read_json, reading, replacing, write_json

# Begins the name of a column of held-out risks by a time, which follows it.
BY_TIME = "risk_by_"
_BY_CLASS = "class_"


def write_table(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as scratch:
        frame.to_parquet(scratch, index=False, write_page_checksum=True)


def read_table(path: Path) -> pd.DataFrame:
    with reading(path):
        return _read(path).to_pandas(use_threads=False)


def write_numbers(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    """Without pandas, whose fixed costs add up over a run's hundreds of small files."""
    with replacing(path) as scratch:
        pq.write_table(pa.table(columns), scratch, write_page_checksum=True)


def read_numbers(path: Path) -> dict[str, np.ndarray]:
    with reading(path):
        table = _read(path)
    return {name: column.to_numpy() for name, column in zip(table.column_names, table.columns, strict=True)}


def _read(path: Path) -> pa.Table:
    with pq.ParquetFile(path, page_checksum_verification=True) as stored:
        return stored.read(use_threads=False)


def by_class(probabilities: Floats) -> dict[str, Floats]:
    """[row, class] as the columns that `probabilities_in` reads."""
    return {f"{_BY_CLASS}{code}": column for code, column in enumerate(probabilities.T)}


def probabilities_in(columns: Mapping[str, np.ndarray]) -> Floats:
    return np.column_stack([column for name, column in columns.items() if name.startswith(_BY_CLASS)])


def write_cohort(folder: Path, cohort: Cohort, splits: Codes) -> None:
    rows: dict[str, np.ndarray] = {
        "row": cohort.row,
        "patient": cohort.groups,
        "class": cohort.y,
        "weight": cohort.weights,
    }
    if cohort.time is not None and cohort.outcomes.cause is not None:
        rows |= {"time": cohort.time, "cause": cohort.outcomes.cause}
    write_numbers(folder / "rows.parquet", rows)
    write_table(folder / "variables.parquet", cohort.variables_frame())
    write_table(folder / "context.parquet", cohort.context)
    write_table(folder / "splits.parquet", pd.DataFrame(splits.T).add_prefix("repeat_"))
    write_json(folder / "cohort.json", cohort.metadata.model_dump(mode="json"))


def read_metadata(folder: Path) -> CohortMetadata:
    with reading(folder / "cohort.json") as path:
        return CohortMetadata.model_validate(read_json(path))


def read_cohort(folder: Path, outcome: Outcome | None) -> Cohort:
    metadata = read_metadata(folder)
    rows = read_numbers(folder / "rows.parquet")
    variables = read_table(folder / "variables.parquet")
    for variable in metadata.variables:
        if variable.kind == "category":
            variables[variable.name] = variables[variable.name].cat.set_categories(variable.levels)
    context = read_table(folder / "context.parquet")
    if outcome and "status" in rows:
        # Format 1 stored only whether the event happened, but kept the outcome's column.
        causes = causes_of(context[metadata.outcome], outcome, metadata.event_value)
        rows["cause"] = np.where(rows["status"], EVENT, causes)
    outcomes = Outcomes(rows["class"], rows["weight"], rows.get("time"), rows.get("cause"))
    return Cohort(metadata, as_matrix(variables), outcomes, rows["patient"], rows["row"], context)


def read_splits(folder: Path) -> Codes:
    return read_table(folder / "splits.parquet").to_numpy().T


def same_to_models(one: Cohort, other: Cohort) -> bool:
    """Whether every model would learn the same from both. Their notes and open questions may differ."""

    def layout(metadata: CohortMetadata) -> tuple[object, ...]:
        variables = [(variable.name, variable.kind, variable.levels) for variable in metadata.variables]
        return variables, metadata.classes, metadata.event, metadata.score, metadata.score_reserved

    def arrays(cohort: Cohort) -> list[np.ndarray]:
        outcomes = [each for each in vars(cohort.outcomes).values() if each is not None]
        return [*outcomes, cohort.groups, cohort.row, cohort.X]

    same = partial(np.array_equal, equal_nan=True)
    return layout(one.metadata) == layout(other.metadata) and all(
        map(same, arrays(one), arrays(other), strict=False)
    )
