"""A fitted study in use: risks, explanations and frozen models, against an earlier commit."""

import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import simulated
from benchmarks.cohorts import OUTCOME, tables
from benchmarks.released import OURS, Checkout, checkouts, side_by_side
from benchmarks.timing import Comparison, duration, short

# The documented Python interface, which both commits have.
_EXPLAIN_ONE = """
import sys, time
from pathlib import Path
from engine.studies.answers import model_named, predictions
from engine.studies.study import Study
bedside = model_named(Study(sys.argv[1]), "penalised-logistic")[1]
patient = bedside.from_file(Path(sys.argv[2]))
start = time.perf_counter()
predictions(bedside, patient, explained=True)
print(time.perf_counter() - start)
"""
_LIBRARIES = "import gc; gc.disable(); import numba, pandas, sklearn, skops.io; gc.freeze()"
_FROZEN = ("logistic", "random-forest", "blend", "aco-knn", "bayes-forest", "stepwise-forest", "llssvr-crpso")


def compare() -> Iterator[Comparison | str]:
    both = checkouts()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)

        @cache
        def study(checkout: Checkout, export: str, methods: str) -> Path:
            out = folder / f"{export}-{both.index(checkout)}"
            chosen = ("--methods", methods) if methods else ()
            checkout.seconds(
                "run", folder / export, "--outcome", OUTCOME, "--event", 1, "--out", out, *chosen
            )
            return out

        def predict(
            patients: str, model: str, options: tuple[str, ...], checkout: Checkout, _: Path
        ) -> float:
            fitted = study(checkout, "icu.csv", "penalised-logistic,blend")
            return checkout.seconds(
                "predict", fitted, folder / patients, "--model", model, "--json", *options
            )

        icu = next(table for table in tables() if table.name == "icu-surgical").frame
        for name, rows in (("icu.csv", icu), ("one.csv", icu[:1]), ("200.csv", icu[:200])):
            rows.to_csv(folder / name, index=False)
        one = partial(predict, "one.csv", "penalised-logistic", ())
        yield side_by_side("predict, one patient", one, 5)

        start = time.perf_counter()
        OURS.python("-c", _LIBRARIES)
        yield f"Importing only the libraries that load a model takes {duration(time.perf_counter() - start)}."

        model_file = folder / "model.json"
        OURS.seconds(
            "publish",
            study(OURS, "icu.csv", "penalised-logistic,blend"),
            "--model",
            "penalised-logistic",
            "-o",
            model_file,
        )

        def from_file(checkout: Checkout, empty: Path) -> float:
            ours = checkout is OURS
            return OURS.seconds("predict", model_file, folder / "one.csv") if ours else one(checkout, empty)

        yield side_by_side("predict, one patient, ours from a model file", from_file, 5)
        for model in ("penalised-logistic",) if short() else ("penalised-logistic", "blend"):
            explain = partial(predict, "200.csv", model, ("--explain",))
            yield side_by_side(f"predict --explain, 200 x 112, {model}", explain)
        if short():
            return

        def explain_one(export: str, checkout: Checkout, _: Path) -> float:
            fitted = study(checkout, export, "penalised-logistic")
            return float(checkout.python("-c", _EXPLAIN_ONE, fitted, folder / f"one-{export}").split()[-1])

        for width in (475, 1_900):
            wide = simulated.patients(400, width)
            simulated.write_csv(wide, folder / f"{width}.csv")
            simulated.write_csv(wide[:1], folder / f"one-{width}.csv")
            yield side_by_side(
                f"SHAP for one patient, {width:,} variables", partial(explain_one, f"{width}.csv")
            )

        simulated.write_csv(simulated.patients(240, 20), folder / "small.csv")
        theirs, ours = (_frozen_megabytes(checkout, study(checkout, "small.csv", "")) for checkout in both)
        sizes = f"{ours:.1f} MB against {theirs:.1f} MB"
        yield f"{theirs / ours:6.1f}x  Seven frozen models of 240 patients, with the run: {sizes}."


def _frozen_megabytes(checkout: Checkout, study: Path) -> float:
    for method in _FROZEN:
        checkout.seconds("freeze", study, f"Frozen {method}", "--model", method)
    files = {
        each.st_ino: each.st_size for path in study.rglob("*") if path.is_file() and (each := path.stat())
    }
    return sum(files.values()) / 1e6
