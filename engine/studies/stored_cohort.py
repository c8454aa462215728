"""A run's cohort and splits, as Parquet and JSON."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.cohort.description import Cohort, Description, as_matrix
from engine.studies.files import read_json, replacing, write_json


def write_table(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as scratch:
        frame.to_parquet(scratch, index=False)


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
    write_json(folder / "cohort.json", cohort.description.model_dump(mode="json"))


def read_description(folder: Path) -> Description:
    return Description.model_validate(read_json(folder / "cohort.json"))


def read_cohort(folder: Path) -> Cohort:
    description = read_description(folder)
    rows = {name: values.to_numpy() for name, values in pd.read_parquet(folder / "rows.parquet").items()}
    variables = pd.read_parquet(folder / "variables.parquet")
    for variable in description.variables:
        if variable.kind == "category":
            variables[variable.name] = variables[variable.name].cat.set_categories(variable.levels)
    return Cohort(
        description,
        as_matrix(variables),
        rows["class"],
        rows["weight"],
        rows["patient"],
        rows["row"],
        pd.read_parquet(folder / "context.parquet"),
        rows.get("time"),
        rows.get("status"),
    )


def read_splits(folder: Path) -> NDArray[np.intp]:
    return pd.read_parquet(folder / "splits.parquet").to_numpy().T
