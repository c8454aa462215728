"""Each job through the command line, Python and the browser, on a study of the usual size and one ten times it."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

from benchmarks import driving
from benchmarks.cohorts import OUTCOME
from benchmarks.released import OURS
from benchmarks.runs import where_the_time_went
from benchmarks.server import serving
from benchmarks.simulated import PATIENT, followed, write_csv
from benchmarks.timing import duration
from engine import studies
from engine.models.warm_up import compile_kernels
from engine.studies import Run, Study, archive
from engine.studies.library import library

SIZES, VARIABLES = (3_684, 36_840), 118
# A model with a curve, which can also be written down.
MODEL = "cox"
_OUTCOME = ("--outcome", OUTCOME, "--event", 1, "--time", "Days", "--id", PATIENT)


def _commands(folder: Path, study: Path) -> dict[str, tuple[object, ...]]:
    export, later, model = folder / "export.csv", folder / "later.csv", ("--model", MODEL)
    ratios = ("--variables", ",".join(f"Marker {at}" for at in range(8)))
    return {
        "inspect": ("inspect", export),
        "describe": ("describe", export, *_OUTCOME, "--by", "Marker 3", *ratios),
        "run": ("run", export, *_OUTCOME, "--horizon", 365, "--out", study),
        "predict": ("predict", study, later, *model, "--times", "90,365", "--json"),
        "predict, as a workbook": ("predict", study, later, *model, "-o", folder / "risks.xlsx"),
        "report, the pack": ("report", study, "-o", folder / "pack.html"),
        "report, the manuscript": ("report", study, "-o", folder / "paper.docx"),
        "freeze": ("freeze", study, "Frozen", *model),
        "recheck": ("recheck", study, later, "--model", "Frozen"),
        "publish": ("publish", study, *model, "-o", folder / "model.json"),
        "predict, from the model file": ("predict", folder / "model.json", later, "--json"),
        "recheck, the model file": ("recheck", folder / "model.json", later, *_OUTCOME),
        "export": ("export", study, "-o", folder / "study.zip"),
        "import": ("import", folder / "study.zip"),
    }


def _calls(folder: Path, study: Study, run: Run) -> dict[str, Callable[[], object]]:
    def predict() -> object:
        bedside = studies.model_named(study, MODEL)[1]
        return studies.predictions(bedside, bedside.from_file(folder / "later.csv"), times=[90, 365])

    return {
        "summary": partial(studies.summary, run),
        "predict": predict,
        "the pack": lambda: studies.pack_of(run, studies.evidence_of(run)),
        "publish": partial(studies.published_model, study, MODEL),
        "export": partial(archive.export_study, study, folder / "again.zip"),
    }


def _in_the_browser(study: Study, run: Run) -> Iterator[str]:
    with driving.chromium_page() as page, serving(Path(os.environ["GRAFTWISE_HOME"])) as link:
        page.goto(link)
        page.wait_for_timeout(5_000)
        start = time.perf_counter()
        page.goto(urljoin(link, f"data?study={study.id}"))
        drawn = f"document.querySelector('[role=tab]') && {driving.IDLE}"
        yield f"{duration(driving.wait(page, drawn, start)):>9}  Open the study"
        for screen in driving.SCREENS[1:]:
            first, tabs = driving.switch(page, screen), driving.tab_waits(page)
            spelt = "".join(f"; {title} {duration(seconds)}" for title, seconds in tabs.items())
            yield f"{duration(first):>9}  First visit to {screen}{spelt}"
        page.goto(urljoin(link, f"data?study={study.id}"))
        driving.wait(page, drawn, start)
        risks, charts = driving.patient_waits(page, run, [each.name for each in run.methods if each.default])
        yield driving.line("A risk", risks, 0.25)
        yield driving.line("A risk with its chart", charts, 0.5)
    run.cancel()


def measure(n_rows: int, folder: Path) -> Iterator[str]:
    """The later export is a quarter as long."""
    write_csv(followed(n_rows, VARIABLES), folder / "export.csv")
    write_csv(followed(n_rows // 4, VARIABLES, seed=4), folder / "later.csv")
    place = library() / f"features-{n_rows}"
    for name, arguments in _commands(folder, place).items():
        yield f"{duration(OURS.seconds(*arguments)):>9}  graftwise {name}"
    run = studies.latest_run(study := Study(place))
    yield where_the_time_went(run)
    for name, call in _calls(folder, study, run).items():
        start = time.perf_counter()
        call()
        yield f"{duration(time.perf_counter() - start):>9}  In Python, {name}"
    yield from _in_the_browser(study, run)


def compare() -> Iterator[str]:
    compile_kernels()
    for n_rows in SIZES:
        yield f"A synthetic {n_rows:,} x {VARIABLES}, with follow-up"
        with TemporaryDirectory() as folder:
            yield from measure(n_rows, Path(folder))
