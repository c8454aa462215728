"""A run's cohort and splits, as Parquet and JSON."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.cohort.metadata import Cohort, CohortMetadata, as_matrix
from engine.store.files import read_json, reading, replacing, write_json


def write_table(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as scratch:
        frame.to_parquet(scratch, index=False, write_page_checksum=True)


def read_table(path: Path) -> pd.DataFrame:
    with reading(path):
        return pd.read_parquet(path, page_checksum_verification=True)


def write_cohort(folder: Path, cohort: Cohort, splits: NDArray[np.intp]) -> None:
    rows: dict[str, np.ndarray] = {
        "row": cohort.row,
        "patient": cohort.groups,
        "class": cohort.y,
        "weight": cohort.weights,
    }
    if cohort.time is not None and cohort.status is not None:
        rows |= {"time": cohort.time, "status": cohort.status}
    write_table(folder / "rows.parquet", pd.DataFrame(rows))
    write_table(folder / "variables.parquet", cohort.variables_frame())
    write_table(folder / "context.parquet", cohort.context)
    write_table(folder / "splits.parquet", pd.DataFrame(splits.T).add_prefix("repeat_"))
    write_json(folder / "cohort.json", cohort.metadata.model_dump(mode="json"))


def read_metadata(folder: Path) -> CohortMetadata:
    with reading(folder / "cohort.json") as path:
        return CohortMetadata.model_validate(read_json(path))


def read_cohort(folder: Path) -> Cohort:
    metadata = read_metadata(folder)
    rows = {name: values.to_numpy() for name, values in read_table(folder / "rows.parquet").items()}
    variables = read_table(folder / "variables.parquet")
    for variable in metadata.variables:
        if variable.kind == "category":
            variables[variable.name] = variables[variable.name].cat.set_categories(variable.levels)
    return Cohort(
        metadata,
        as_matrix(variables),
        rows["class"],
        rows["weight"],
        rows["patient"],
        rows["row"],
        read_table(folder / "context.parquet"),
        rows.get("time"),
        rows.get("status"),
    )


def read_splits(folder: Path) -> NDArray[np.intp]:
    return read_table(folder / "splits.parquet").to_numpy().T


def same_to_models(one: Cohort, other: Cohort) -> bool:
    """Whether every model would learn the same from both. Their notes and open questions may differ."""

    def layout(metadata: CohortMetadata) -> tuple[object, ...]:
        variables = [(variable.name, variable.kind, variable.levels) for variable in metadata.variables]
        return variables, metadata.classes, metadata.event, metadata.score, metadata.score_reserved

    def same(field: str) -> bool:
        ours, theirs = getattr(one, field), getattr(other, field)
        if ours is None or theirs is None:
            return ours is theirs
        return np.array_equal(ours, theirs, equal_nan=True)

    arrays = ("y", "weights", "groups", "row", "time", "status", "X")
    return layout(one.metadata) == layout(other.metadata) and all(map(same, arrays))
