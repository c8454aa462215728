"""Each view of the Review screen, from a click to the finished page on the server."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streamlit.testing.v1 import AppTest

from benchmarks.simulated import OUTCOME, PATIENT, patients
from benchmarks.timing import duration
from engine.recipe import Outcome, Source
from engine.studies import library

# Rows, variables, and the seconds within which a view should answer.
_SIZES = ((5_000, 100, 0.3), (60_000, 440, 1.0))
# The tab, and the widgets that are set. Each asks for columns that no earlier one did.
_VIEWS: dict[str, tuple[str, dict[str, Any]]] = {
    "A number by outcome": ("Variables", {"variable": "Marker 61"}),
    "Two numbers": ("Variables", {"variable": "Marker 66", f"against:{OUTCOME}": "Marker 71"}),
    "Two categories": ("Variables", {"variable": "Marker 63", f"against:{OUTCOME}": "Marker 68"}),
    "One number": ("Variables", {"variable": "Marker 76", f"against:{OUTCOME}": ""}),
    "Table 1 by outcome, a page of 40 variables": ("Table 1", {}),
    "Table 1 by five groups": ("Table 1", {f"groups:{OUTCOME}": "Marker 73"}),
    "Rows": ("Rows", {}),
    "Rows, searched and sorted": ("Rows", {"search": "50", "sort": "Marker 81"}),
    "Missing values": ("Checks", {}),
    "Implausible values": ("Checks", {"check": "Implausible values"}),
    "Correlations": ("Checks", {"check": "Correlations"}),
}


def _screen() -> None:
    import runpy

    import streamlit as st

    from pages.state import editing, session

    st.page_link = lambda *_, **__: None  # type: ignore[assignment]
    if study := session.current_study():
        with editing.showing(study):
            runpy.run_module("pages.review")


def _drawn(app: AppTest) -> tuple[float, float]:
    """Seconds on the clock, and of the processor."""
    clock, processor = time.perf_counter(), time.process_time()
    app.run()
    if app.exception:
        raise RuntimeError(app.exception[0].message)
    return time.perf_counter() - clock, time.process_time() - processor


def _views(folder: Path, n_rows: int, n_variables: int, target: float) -> Iterator[str]:
    patients(n_rows, n_variables).to_parquet(path := folder / "patients.parquet")
    study = library.new_study("Review")
    source, outcome = study.keep_source(Source(path=path.name), folder), Outcome(column=OUTCOME, event="1")
    study.edit(lambda recipe: recipe.changed(source=source, patient=PATIENT, outcome=outcome))
    app = AppTest.from_function(_screen, default_timeout=600)
    app.session_state["study"] = study.id
    yield f"{n_rows:,} x {n_variables}, against {duration(target)}. Reading it and opening: {duration(_drawn(app)[0])}"
    for job, (tab, widgets) in _VIEWS.items():
        app.session_state["review-tab"] = tab
        for name, value in widgets.items():
            app.session_state[f"{study.id}:review:{name}"] = value
        clock, processor = _drawn(app)
        sent = sum(
            each.proto.ByteSize() for kind in ("dataframe", "table", "plotly_chart") for each in app.get(kind)
        )
        yield f"{duration(clock):>9}  {job} ({duration(processor)} of processor, {sent / 1000:.0f} kB sent)"


def compare() -> Iterator[str]:
    for size in _SIZES:
        with TemporaryDirectory() as folder:
            yield from _views(Path(folder), *size)
