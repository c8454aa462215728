"""Twenty people on the Patient screen while a run fills the cores: how long each waits for a risk.

Each person is a WebSocket that speaks Streamlit's protocol, since twenty browsers would be the greater load.
A wait runs from sending a patient's values to receiving the risk, and so leaves out the browser's drawing.
"""

import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.server import serving
from engine.recipe import Recipe
from engine.studies import library
from engine.studies.in_use import freeze
from engine.studies.run import Run
from engine.studies.study import Study

PEOPLE, TARGET_SECONDS = 20, 2.0
_RISK = re.compile(r"\d+ in 100")


@dataclass
class Screen:
    """What one drawing showed, and the seconds until its risk and until its end."""

    fields: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    risk: str | None = None
    risk_seconds: float = float("nan")
    seconds: float = float("nan")


def synthetic_study(rows: int, columns: int, **settings: Any) -> Study:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 10, (rows, columns)).round(2)).add_prefix("Marker ")
    table["Died"] = ((table.iloc[:, :3].sum(axis=1) - 160) / 10 + rng.logistic(size=rows) > 0).astype(int)
    recipe = Recipe.model_validate({"source": {"path": "a.csv"}, "outcome": {"column": "Died", "event": 1}})
    study = library.new_study("Crowd", synthetic=True)
    with TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "a.csv"), index=False)
        study.adopt(recipe.changed(**settings), Path(folder))
    return study


def long_run(study: Study) -> Run:
    """Of the same study, and far longer than the crowd stays."""
    settings = {
        "methods": ["aco-knn", "random-forest"],
        "preset": "full",
        "validation": {"folds": 20, "repeats": 20},
    }
    run = study.prepare(study.recipe.changed(**settings), latest=False)
    run.start()
    while not (progress := run.progress()).done and progress.state == "running":
        time.sleep(0.1)
    return run


def _draw(socket: ClientConnection, study: Study, values: dict[str, str]) -> Screen:
    request, screen = BackMsg(), Screen()
    request.rerun_script.page_name, request.rerun_script.query_string = "patient", f"study={study.id}"
    for widget, value in values.items():
        request.rerun_script.widget_states.widgets.add(id=widget, string_value=value)
    start = time.perf_counter()
    socket.send(request.SerializeToString())
    while True:
        message = ForwardMsg.FromString(socket.recv(120, decode=False))
        element, kind = message.delta.new_element, message.delta.new_element.WhichOneof("type")
        if kind == "text_input" and element.text_input.label.startswith("Marker"):
            screen.fields.append(element.text_input.id)
        elif kind == "exception" or (kind == "alert" and element.alert.format == Alert.ERROR):
            screen.errors.append(str(element))
        elif kind == "heading" and _RISK.search(element.heading.body):
            screen.risk, screen.risk_seconds = element.heading.body, time.perf_counter() - start
        if (
            message.HasField("script_finished")
            and message.script_finished != message.FINISHED_EARLY_FOR_RERUN
        ):
            screen.seconds = time.perf_counter() - start
            return screen


def _person(link: str, study: Study, seed: int, patients: int, pause: float) -> list[Screen]:
    rng, screens = np.random.default_rng(seed), []
    with connect(
        urlsplit(link)._replace(scheme="ws", path="/_stcore/stream").geturl(),
        proxy=None,
        max_size=None,
        open_timeout=120,
        ping_interval=None,
    ) as socket:
        form = _draw(socket, study, {})
        for _ in range(patients):
            time.sleep(rng.uniform(0, 2 * pause))
            screens.append(_draw(socket, study, {each: f"{rng.uniform(40, 65):.1f}" for each in form.fields}))
            screens[-1].errors += form.errors
    return screens


def crowd(link: str, study: Study, people: int, patients: int, pause: float = 0) -> list[Screen]:
    """Everyone opens the form together, then enters patients with a mean `pause` in seconds before each."""
    with ThreadPoolExecutor(people) as pool:
        seen = pool.map(lambda seed: _person(link, study, seed, patients, pause), range(people))
        return [screen for screens in seen for screen in screens]


def _report(name: str, screens: list[Screen]) -> str:
    risks, wholes = [screen.risk_seconds for screen in screens], [screen.seconds for screen in screens]
    failed = sum(bool(screen.errors) or screen.risk is None for screen in screens)
    median, high, longest = np.nanpercentile(risks, [50, 95, 100])
    return (
        f"{name}: risk in {median:.2f} s (median), {high:.2f} s (95th percentile), {longest:.2f} s (longest), "
        f"against {TARGET_SECONDS:g} s; with SHAP {np.percentile(wholes, 95):.2f} s (95th percentile); "
        f"{failed} of {len(screens)} failed"
    )


def compare() -> Iterator[str]:
    with (
        TemporaryDirectory() as home,
        mock.patch.dict(os.environ, GRAFTWISE_HOME=home),
        serving(Path(home)) as link,
    ):
        study = synthetic_study(2_000, 12, methods=["random-forest"], validation={"repeats": 1})
        (first := study.prepare()).start()
        first.wait()
        freeze(first, "random-forest", "Ward model")
        crowd(link, study, 1, 1)
        run = long_run(study)
        try:
            yield _report(
                f"{PEOPLE} people, a patient every 5 s each", crowd(link, study, PEOPLE, 6, pause=5)
            )
            yield _report(f"{PEOPLE} people, all without a pause", crowd(link, study, PEOPLE, 3))
            yield f"The run was {run.progress().state} at the end."
        finally:
            run.cancel()
