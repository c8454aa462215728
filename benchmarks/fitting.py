"""`graftwise run` as a whole process, against an earlier commit."""

import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import simulated
from benchmarks.cohorts import Table, tables
from benchmarks.released import OURS, Checkout, checkouts, side_by_side
from benchmarks.timing import Comparison, duration, short

_REGISTRY_METHODS = ("penalised-logistic", "random-forest", "blend")


def _arguments(table: Table, folder: Path, *options: str) -> tuple[object, ...]:
    return "run", table.recipe_file(folder), "--out", folder / "study", *options


def run_seconds(table: Table, checkout: Checkout, folder: Path, methods: tuple[str, ...] = ()) -> float:
    return checkout.seconds(
        *_arguments(table, folder, *(("--methods", ",".join(methods)) if methods else ()))
    )


def _first_run(table: Table) -> Comparison:
    """Until the first AUROC is printed, with no kernel compiled. Bytecode is, as pip leaves it."""
    whole = {}

    def job(checkout: Checkout, folder: Path) -> float:
        arguments, start = _arguments(table, folder), time.perf_counter()
        with checkout.start(
            "-m", "engine.cli", *arguments, NUMBA_CACHE_DIR=str(folder / "kernels")
        ) as process:
            waits = [time.perf_counter() - start for line in process.stdout or () if "AUROC" in line]
        whole[checkout is OURS] = duration(time.perf_counter() - start)
        return waits[0]

    found = side_by_side(f"First results after installing, {table.name}", job)
    return found.noting(f"The whole run takes {whole[True]}, against {whole[False]}.")


def _registry() -> Comparison:
    table, accuracy = Table("admissions", simulated.admissions(55_000)), {}

    def job(checkout: Checkout, folder: Path) -> float:
        arguments = _arguments(table, folder, "--methods", ",".join(_REGISTRY_METHODS), "--json")
        start, printed = time.perf_counter(), checkout.python("-m", "engine.cli", *arguments)
        seconds, models = time.perf_counter() - start, json.loads(printed.splitlines()[-1])["models"]
        accuracy[checkout is OURS] = ", ".join(
            f"{model['auroc']:.3f} and {model['log_loss']:.4f}"
            for model in models
            if model["name"] in _REGISTRY_METHODS
        )
        return seconds

    found = side_by_side("Penalised logistic, forest and blend, on a synthetic 55,000 x 44", job)
    return found.noting(f"AUROC and log loss: {accuracy[True]}; against {accuracy[False]}.")


def compare() -> Iterator[Comparison]:
    checkouts()
    by_name = {table.name: table for table in tables()}
    liver = by_name["liver-cancer"]
    yield side_by_side(
        "Logistic regression on 165 rows", partial(run_seconds, liver, methods=("logistic",)), 5
    )
    cohorts = {"liver-cancer": 3, "icu-surgical": 3} | ({} if short() else {"icu-catheter": 1})
    for name, repeats in cohorts.items():
        yield side_by_side(f"Default run, {name}", partial(run_seconds, by_name[name]), repeats)
    yield _first_run(liver)
    if not short():
        yield _registry()
