"""What a clinician waits for in Chromium, on a small demo, the synthetic lung cohort and a demo with curves."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urljoin

from playwright.sync_api import Page

from benchmarks.driving import CLICK, IDLE, SCREENS, chromium_page, line, patient_waits, switch, wait
from benchmarks.server import serving
from benchmarks.timing import duration
from engine.demos import DEMOS


def _demo(page: Page, link: str, demo: str) -> Iterator[str]:
    study = DEMOS[demo].create()
    page.goto(urljoin(link, f"data?study={study.id}"))
    button = page.get_by_role("button", name="Run").element_handle()
    wait(page, IDLE, 0)
    page.wait_for_timeout(3_000)
    start = time.perf_counter()
    button.evaluate(CLICK)
    point = wait(page, "document.querySelector('.scatterlayer .trace path')", start)
    yield f"{duration(point):>9}  {demo}: first convergence point after Run, target 3 s"
    switch(page, "Compare models", drawn=False)
    first = wait(page, "document.querySelector('[data-testid=stTable] tbody tr:nth-child(2)')", start)
    yield f"{duration(first):>9}  {demo}: first results after Run, target 15 s"
    run = study.latest_run
    assert run is not None
    run.wait()
    names = [method.name for method in run.methods if method.default]
    for state in ("idle", "during a run"):
        other = study.prepare(
            study.recipe.changed(preset="full", validation={"folds": 20, "repeats": 20}), latest=False
        )
        if state != "idle":
            other.start()
        try:
            switches = [switch(page, screen) for screen in SCREENS * 3]
            yield line(f"{demo}, {state}: first visit to a screen", switches[: len(SCREENS)], 0.4)
            yield line(f"{demo}, {state}: later switches", switches[len(SCREENS) :], 0.4)
            risks, explained = patient_waits(page, run, names)
            yield line(f"{demo}, {state}: risk", risks, 0.25)
            yield line(f"{demo}, {state}: risk with its chart", explained, 0.5)
        finally:
            other.cancel()
            run.cancel()


def compare() -> Iterator[str]:
    home, launches = Path(os.environ["GRAFTWISE_HOME"]), []
    with chromium_page() as page:
        for _ in range(6):
            start = time.perf_counter()
            with serving(home) as link:
                page.goto(link)
                launches.append(wait(page, "document.body.innerText.includes('Try a demo')", start))
        yield line("first page after a warm launch", launches[1:], 3)
        with serving(home) as link:
            # As long as a user takes to choose a demo.
            page.goto(link)
            page.wait_for_timeout(5_000)
            for demo in ("icu-paper", "lung", "marrow"):
                yield from _demo(page, link, demo)
