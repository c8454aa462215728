"""Driving the dashboard in Chromium, and timing what a clinician waits for."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import Unavailable, duration
from engine.bedside import form
from engine.studies.in_use import bedside_of
from engine.studies.run import Run

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SCREENS = ("Data", "Review", "Feature selection", "Compare models", "Patient", "Report", "Published methods")
IDLE = "document.querySelector('[data-test-script-state=notRunning]')"
# The SHAP waterfall, or for a model with a curve, the curve.
_CHART = "document.querySelector('.st-key-answer .js-plotly-plot :is(.bartext, .js-fill)')"
_FRESH_RISK = "document.querySelector('.st-key-answer [data-stale=false] h2')"
# Not merely a busy page, which the range's progress makes too.
_ASKED = "document.querySelector('.st-key-answer [data-stale=true]')"
_ANSWERED = (_ASKED, _FRESH_RISK, _CHART, IDLE)
CLICK = "element => element.click()"


@contextmanager
def chromium_page() -> Iterator[Page]:
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        raise Unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET).new_page()


def wait(page: Page, condition: str, since: float) -> float:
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
    return [wait(page, condition, start) for condition in conditions]


def line(job: str, seconds: list[float], target: float) -> str:
    median, high = np.percentile(seconds, [50, 95])
    return (
        f"{duration(high):>9}  {job}: 95th percentile of {len(seconds)}, median {duration(median)}, target "
        f"{target:g} s"
    )


def switch(page: Page, screen: str, drawn: bool = True) -> float:
    link = page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen).element_handle()
    titled = f"document.querySelector('[data-stale=false] h1')?.textContent === '{screen}'"
    seconds = _after(page, partial(link.evaluate, CLICK), titled, *[IDLE] * drawn)[-1]
    page.wait_for_timeout(400)
    return seconds


def tab_waits(page: Page) -> dict[str, float]:
    """Each of the screen's main tabs but the open one, in turn."""
    seconds = {}
    for title in page.get_by_role("tablist").first.get_by_role("tab").all_inner_texts()[1:]:
        tab = page.get_by_role("tab", name=title, exact=True).first.element_handle()
        seconds[title] = _after(page, partial(tab.evaluate, CLICK), f"!{IDLE}", IDLE)[-1]
        page.wait_for_timeout(400)
    return seconds


def patient_waits(page: Page, run: Run, names: list[str]) -> tuple[list[float], list[float]]:
    """Each model's form is filled in but for its first field, which is then typed three times."""
    risks, explained = [], []
    switch(page, "Patient")
    for name in names:
        bedside = bedside_of(run, name)
        box = page.get_by_role("combobox", name="Model")
        box.click()
        box.fill(bedside.label)
        page.get_by_role("option").filter(has_text=bedside.label).first.click()
        page.wait_for_timeout(500)
        wait(page, IDLE, 0)
        page.get_by_role("button", name="Load from a file").click()
        if not page.get_by_role("button", name="Put in the form").count():
            page.locator("input[type=file]").first.set_input_files(
                run.study_folder / run.recipe.sources[0].path
            )
        load = page.get_by_role("button", name="Put in the form").element_handle()
        waits = [_after(page, partial(load.evaluate, CLICK), *_ANSWERED)]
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
