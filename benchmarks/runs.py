"""Whole runs against PyCaret's comparison of models, on the same files and cores."""

import json
import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.cohorts import OUTCOME, tables
from benchmarks.fitting import run_seconds
from benchmarks.released import OURS
from benchmarks.timing import Comparison, Unavailable
from engine.execution import spares
from engine.models.warm_up import compile_kernels
from engine.recipe import Recipe
from engine.studies.run import Run
from engine.studies.start import prepare_study
from engine.validation.comparison import recommend

NO_SEARCH = ("logistic", "penalised-logistic", "random-forest", "blend")
_SECONDS_TO_IMPORT = 4


@dataclass(frozen=True)
class PeerRun:
    """`seconds` leaves out Python's start and the imports; `cold_seconds` is the whole process."""

    seconds: float
    risks: list[float]
    cold_seconds: float


def run_peer(peer: str, training: pd.DataFrame, new: pd.DataFrame) -> PeerRun:
    """PyCaret or AutoGluon, each in an environment of its own."""
    if not (python := os.environ.get(variable := f"GRAFTWISE_{peer.upper()}")):
        raise Unavailable(f"set {variable} to a Python that has {peer}; see docs/performance.md")
    with TemporaryDirectory() as name:
        folder, script = Path(name), Path(__file__).with_name(f"{peer.lower()}_peer.py")
        training.to_csv(folder / "training.csv", index=False)
        new.to_csv(folder / "new.csv", index=False)
        # Run from its own folder, where it leaves its log; -P keeps ours from shadowing its libraries.
        command = [Path(python).absolute(), "-P", script, OUTCOME, "training.csv", "new.csv", "answer.json"]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)  # type: ignore[arg-type]
        cold_seconds = time.perf_counter() - start
        return PeerRun(**json.loads((folder / "answer.json").read_text()), cold_seconds=cold_seconds)


def timed_run(recipe: Recipe, folder: Path) -> tuple[Run, float]:
    """From reading the files to the recommendation. As on the dashboard, the workers have done their imports."""
    with spares.ready():
        time.sleep(_SECONDS_TO_IMPORT)
        start = time.perf_counter()
        run = prepare_study(recipe, folder, folder / "study")
        try:
            run.start()
            finished = run.wait().state == "finished"
        finally:
            run.cancel()
    if not finished or run.failures():
        sys.exit(f"The run did not finish: {run.failures()}")
    recommend(run.results())
    return run, time.perf_counter() - start


def where_the_time_went(run: Run) -> str:
    spent: Counter[str] = Counter()
    for task in run.tasks:
        spent[task.method] += (run.task_record(task) or {})["seconds"]
    most = ", ".join(f"{name} {seconds:.1f}" for name, seconds in spent.most_common(3))
    return f"{len(run.tasks)} tasks took {spent.total():.1f} core-seconds: {most}."


def compare() -> Iterator[Comparison]:
    compile_kernels()
    jobs = {"Models that need no search": NO_SEARCH, "Default run": ()}
    found: dict[str, list[Comparison]] = defaultdict(list)
    for table in tables():
        peer = run_peer("PyCaret", table.frame, table.frame.head())
        for job, methods in jobs.items():
            with TemporaryDirectory() as folder:
                run, seconds = timed_run(table.recipe(Path(folder)).changed(methods=methods), Path(folder))
                warm = Comparison(
                    f"{job}, {table.name}", "PyCaret", peer.seconds, seconds, where_the_time_went(run)
                )
            with TemporaryDirectory() as folder:
                seconds = run_seconds(table, OURS, Path(folder), methods)
                cold = Comparison(f"{job}, as a command, {table.name}", "PyCaret", peer.cold_seconds, seconds)
            found[job].append(warm)
            found[f"{job}, as a command"].append(cold)
            yield from (warm, cold)
    for job, each in found.items():
        theirs, ours = sum(one.peer_seconds for one in each), sum(one.our_seconds for one in each)
        yield Comparison(f"{job}, all six cohorts", "PyCaret", theirs, ours)
