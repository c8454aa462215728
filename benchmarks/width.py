"""Everything around the models, on a small export and a large one."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.runs import timed_run
from benchmarks.scale import export
from benchmarks.simulated import patients, write_csv
from benchmarks.timing import duration, median_seconds
from engine.catalogue.methods import CATALOGUE
from engine.cohort.assembly.steps import assemble
from engine.cohort.build import build_cohort
from engine.recipe import Recipe, Source
from engine.report.documents.pack import make_pack
from engine.studies.evidence import evidence_of
from engine.tables import read_table
from engine.validation.tasks import Task, fit_task

_EXPORTS = ((700, 40), (60_888, 442))
_STUDY, _SCORED = (2_000, 100), 100_000
# About as many rows as explaining one patient asks of a model.
_MANY = 48_000


def _timed(job: str, work: Callable[[], object], repeats: int = 1) -> str:
    return f"{duration(median_seconds(work, repeats)):>9}  {job}"


def _command(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "engine.cli", *map(str, arguments)], check=True, capture_output=True
    )


def _preparing(folder: Path, n_rows: int, n_variables: int) -> Iterator[str]:
    recipe, size = export(folder, n_rows, n_variables, 2, 0), f"{n_rows:,} x {n_variables}"
    frame = patients(n_rows, n_variables)
    frame.to_parquet(folder / "patients.parquet")
    if n_rows < 10_000:
        frame.to_excel(folder / "patients.xlsx", index=False, engine="xlsxwriter")
    for path in sorted(folder.glob("patients.*")):
        yield _timed(f"Read {path.suffix}, {size}", partial(read_table, Source(path=str(path))))
    assembly = assemble(recipe, read_table)
    yield _timed(f"Build the cohort, {size}", partial(build_cohort, recipe, assembly))
    yield _timed(f"graftwise inspect, {size}", partial(_command, "inspect", folder / "patients.csv"))


def _using(folder: Path) -> Iterator[str]:
    run = timed_run(export(folder, *_STUDY, 2, 0), folder)[0]
    study, new = folder / "study", write_csv(patients(_SCORED, _STUDY[1], seed=1), folder / "new.csv")
    yield _timed("Make the committee pack", lambda: make_pack(evidence_of(run)))
    yield _timed("graftwise report", partial(_command, "report", study, "-o", folder / "pack.html"))
    yield _timed(
        f"graftwise predict, {_SCORED:,} patients", partial(_command, "predict", study, new, "--json")
    )
    # Each value from another patient, since a model may answer identical rows only once.
    donors = np.random.default_rng(0).integers(len(run.cohort.X), size=(_MANY, run.cohort.X.shape[1]))
    many = np.take_along_axis(run.cohort.X, donors, axis=0)
    for name in [
        *(name for name, method in CATALOGUE.items() if method.default),
        "xgboost",
        "knn",
        "svm",
        "pnn",
    ]:
        predict = fit_task(Task(name), run.cohort, run.splits, Recipe()).model.predict_proba
        one = duration(median_seconds(partial(predict, many[:1]), 21))
        yield _timed(f"Predict {_MANY:,} rows with {name}; one row takes {one}", partial(predict, many))


def compare() -> Iterator[str]:
    for size in _EXPORTS:
        with TemporaryDirectory() as folder:
            yield from _preparing(Path(folder), *size)
    with TemporaryDirectory() as folder:
        yield from _using(Path(folder))
