"""What a clinician waits for in Chromium, on a small demo, the synthetic lung cohort and a demo with curves."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urljoin

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.server import serving
from benchmarks.timing import Unavailable, duration
from engine.bedside import form
from engine.demos import DEMOS
from engine.studies.in_use import bedside_of
from engine.studies.run import Run

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_SCREENS = ("Data", "Review", "Feature selection", "Compare models", "Patient", "Report", "Published methods")
_IDLE = "document.querySelector('[data-test-script-state=notRunning]')"
# The SHAP waterfall, or for a model with a curve, the curve.
_CHART = "document.querySelector('.st-key-answer .js-plotly-plot :is(.bartext, .js-fill)')"
_FRESH_RISK = "document.querySelector('.st-key-answer [data-stale=false] h2')"
_ANSWERED = (f"!{_IDLE}", _FRESH_RISK, _CHART, _IDLE)
_CLICK = "element => element.click()"


def _wait(page: Page, condition: str, since: float) -> float:
    # Not wait_for_function, which needs an eval that the app's Content-Security-Policy forbids.
    page.evaluate(
        f"""async () => {{
            for (const start = Date.now(); !({condition}); await new Promise(next => setTimeout(next, 5)))
                if (Date.now() - start > 60_000) throw new Error("The screen never came.");
        }}"""
    )
    return time.perf_counter() - since


def _after(page: Page, act: Callable[[], object], *conditions: str) -> list[float]:
    """Seconds from the act until each condition has held in turn."""
    start = time.perf_counter()
    act()
    return [_wait(page, condition, start) for condition in conditions]


def _line(job: str, seconds: list[float], target: float) -> str:
    median, high = np.percentile(seconds, [50, 95])
    return (
        f"{duration(high):>9}  {job}: 95th percentile of {len(seconds)}, median {duration(median)}, target "
        f"{target:g} s"
    )


def _switch(page: Page, screen: str, drawn: bool = True) -> float:
    link = page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen).element_handle()
    titled = f"document.querySelector('[data-stale=false] h1')?.textContent === '{screen}'"
    seconds = _after(page, partial(link.evaluate, _CLICK), titled, *[_IDLE] * drawn)[-1]
    page.wait_for_timeout(400)
    return seconds


def _patients(page: Page, run: Run, names: list[str]) -> tuple[list[float], list[float]]:
    """Each model's form is filled in but for its first field, which is then typed three times."""
    risks, explained = [], []
    _switch(page, "Patient")
    for name in names:
        bedside = bedside_of(run, name)
        box = page.get_by_role("combobox", name="Model")
        box.click()
        box.fill(bedside.label)
        page.get_by_role("option").filter(has_text=bedside.label).first.click()
        page.wait_for_timeout(500)
        _wait(page, _IDLE, 0)
        page.get_by_role("button", name="Load from a file").click()
        if not page.get_by_role("button", name="Put in the form").count():
            page.locator("input[type=file]").first.set_input_files(
                run.study_folder / run.recipe.sources[0].path
            )
        load = page.get_by_role("button", name="Put in the form").element_handle()
        waits = [_after(page, partial(load.evaluate, _CLICK), *_ANSWERED)]
        page.keyboard.press("Escape")
        field = next(
            (field for field in bedside.fields[:12] if not form.options(field) and field.usual), None
        )
        for value in field.usual if field and field.usual else ():
            entry = page.get_by_role("textbox", name=form.title(field), exact=True)  # type: ignore[arg-type]
            entry.fill(f"{value:.4f}")
            waits.append(_after(page, partial(page.keyboard.press, "Enter"), *_ANSWERED))
            page.wait_for_timeout(400)
        risks += [each[1] for each in waits]
        explained += [each[3] for each in waits]
    return risks, explained


def _demo(page: Page, link: str, demo: str) -> Iterator[str]:
    study = DEMOS[demo].create()
    page.goto(urljoin(link, f"data?study={study.id}"))
    button = page.get_by_role("button", name="Run").element_handle()
    _wait(page, _IDLE, 0)
    page.wait_for_timeout(3_000)
    start = time.perf_counter()
    button.evaluate(_CLICK)
    point = _wait(page, "document.querySelector('.scatterlayer .trace path')", start)
    yield f"{duration(point):>9}  {demo}: first convergence point after Run, target 3 s"
    _switch(page, "Compare models", drawn=False)
    first = _wait(page, "document.querySelector('[data-testid=stTable] tbody tr:nth-child(2)')", start)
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
            switches = [_switch(page, screen) for screen in _SCREENS * 3]
            yield _line(f"{demo}, {state}: first visit to a screen", switches[: len(_SCREENS)], 0.4)
            yield _line(f"{demo}, {state}: later switches", switches[len(_SCREENS) :], 0.4)
            risks, explained = _patients(page, run, names)
            yield _line(f"{demo}, {state}: risk", risks, 0.25)
            yield _line(f"{demo}, {state}: risk with its chart", explained, 0.5)
        finally:
            other.cancel()
            run.cancel()


def compare() -> Iterator[str]:
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        raise Unavailable("Chromium is not on PATH")
    home, launches = Path(os.environ["GRAFTWISE_HOME"]), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=_QUIET).new_page()
        for _ in range(6):
            start = time.perf_counter()
            with serving(home) as link:
                page.goto(link)
                launches.append(_wait(page, "document.body.innerText.includes('Try a demo')", start))
        yield _line("first page after a warm launch", launches[1:], 3)
        with serving(home) as link:
            # As long as a user takes to choose a demo.
            page.goto(link)
            page.wait_for_timeout(5_000)
            for demo in ("icu-paper", "lung", "marrow"):
                yield from _demo(page, link, demo)
