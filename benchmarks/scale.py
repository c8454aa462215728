"""The default run at ten times the usual size, within 10 minutes and 4 GB."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.cohorts import OUTCOME
from benchmarks.runs import timed_run, where_the_time_went
from benchmarks.simulated import PATIENT, lab_results, patients, write_csv
from engine.models.warm_up import compile_kernels
from engine.recipe import Labs, Outcome, Recipe, Source

MOST_SECONDS, MOST_BYTES = 600, 4e9
# Patients, variables, classes and lab results.
CASES = {
    "36,840 x 118, three classes": (36_840, 118, 3, 0),
    "60,888 x 442": (60_888, 442, 2, 0),
    "40,000 patients with 17M lab results": (40_000, 12, 2, 17_000_000),
}


def export(folder: Path, n_rows: int, n_variables: int, n_classes: int, n_results: int) -> Recipe:
    source = Source(path=str(write_csv(patients(n_rows, n_variables, n_classes), folder / "patients.csv")))
    recipe = Recipe(source=source, patient=PATIENT, outcome=Outcome(column=OUTCOME, event="1"))
    if not n_results:
        return recipe
    source = Source(path=str(write_csv(lab_results(n_results, n_rows), folder / "labs.csv")))
    window = {"time": "Hour", "unit": "hours", "end": 48, "summaries": ("last", "minimum", "maximum")}
    return recipe.changed(labs=[Labs(name="labs", source=source, test="Test", value="Value", **window)])


def _run(recipe: Recipe, folder: Path) -> tuple[float, str]:
    run, seconds = timed_run(recipe, folder)
    return seconds, where_the_time_went(run)


def _resident_bytes() -> int:
    """Of every process below this one. Libraries that they share count once for each."""
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_info().rss
    return total


def measure(name: str) -> str:
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        job, peak = fresh.submit(_run, export(Path(folder), *CASES[name]), Path(folder)), 0
        while not job.done():
            peak = max(peak, _resident_bytes())
            time.sleep(0.1)
        seconds, note = job.result()
    missed = " MISSED" * (seconds > MOST_SECONDS or peak > MOST_BYTES)
    return f"{name}: {seconds:.0f} s and {peak / 1e9:.1f} GB{missed}. {note}"


def compare() -> Iterator[str]:
    compile_kernels()
    return map(measure, CASES)
